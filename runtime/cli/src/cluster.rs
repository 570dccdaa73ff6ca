//! The command as a rank of an MPI job. It links no MPI: rank 0 loads the target, and the others
//! become the server.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use raddle::env::{TARGET_PATH, launcher_rank};

use crate::outcome::{Failure, Result, wrong};

const SERVER: &str = "raddle-serve";

#[derive(clap::Args, Default)]
pub struct Serving {
    /// TARGET, TARGET:INDEX or all; may be repeated [default: all]
    #[arg(long, value_name = "D")]
    device: Vec<String>,
}

/// Becomes the server, so it returns only if that cannot start.
pub fn serve(serving: &Serving) -> Result<()> {
    let server = beside_command(SERVER)?;
    let devices = serving.device.iter().map(|device| format!("--device={device}"));
    let error = Command::new(&server).args(devices).exec();
    Err(Failure::Work(format!("cannot run {}: {error}", server.display())))
}

/// Under a launcher, becomes the server or, on rank 0, sees to it that this process and its children
/// find the target. No other thread may have been started.
pub fn take_part() -> Result<()> {
    let Some(rank) = launcher_rank() else { return Ok(()) };
    // Every rank looks for both files, so that none is left waiting for one that has failed.
    beside_command(SERVER)?;
    let library = format!("{DLL_PREFIX}raddle_mpi{DLL_SUFFIX}");
    let mut paths = Vec::from_iter(TARGET_PATH.get().iter().flat_map(std::env::split_paths));
    if !paths
        .iter()
        .any(|path| path.ends_with(&library) && path.is_file() || path.join(&library).is_file())
    {
        paths.push(beside_command(&library)?);
        let paths = std::env::join_paths(&paths).map_err(|_| {
            wrong!("{} cannot hold the paths {paths:?}; move {library}", TARGET_PATH.name)
        })?;
        // SAFETY: there is no other thread.
        unsafe { std::env::set_var(TARGET_PATH.name, paths) };
    }
    if rank == 0 { Ok(()) } else { serve(&Serving::default()) }
}

/// Under a launcher, opens the target. Only one process of rank 0 can.
pub fn join() -> Result<()> {
    match launcher_rank().map(|_| raddle::device("mpi")) {
        Some(Err(raddle::Error::NoSuchDevice { .. })) => {
            let skipped: String =
                raddle::registry().skipped().iter().map(|it| format!("; {it}")).collect();
            Err(Failure::Work(format!("the other ranks of the job show no device{skipped}")))
        }
        Some(Err(error)) => Err(error.into()),
        _ => Ok(()),
    }
}

/// Fails in place of a child that was to join the job, so that the other ranks do not wait for it.
pub fn join_to_fail<T>(failure: Failure) -> Result<T> {
    join().and(Err(failure))
}

fn beside_command(name: &str) -> Result<PathBuf> {
    let command = std::env::current_exe().unwrap_or_default();
    Some(command.with_file_name(name)).filter(|path| path.is_file()).ok_or_else(|| {
        Failure::Work(format!(
            "an MPI job needs {name} beside {}; install MPI, build it with `cargo build --release \
             -p raddle-mpi -p raddle-server`, and copy it there",
            command.display()
        ))
    })
}
