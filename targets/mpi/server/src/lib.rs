//! Serves this process's devices to rank 0 of an MPI job.
//!
//! One thread runs the `server`'s loop. It keeps the `objects` that rank 0 has made on each
//! `device`, and `answers` its questions. A command buffer becomes a `plan`, and each dispatch of it
//! a `task`, which waits its turn on this rank's own `semaphore`s.
//!
//! Rank 0's runtime has validated all that it sends. The server checks names and bounds again, and
//! then calls each device's target directly.

mod answers;
mod device;
mod objects;
mod output;
mod plan;
mod semaphore;
mod server;
mod task;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use raddle_mpi_wire::library::{self, Threading};
use raddle_mpi_wire::{CONTROLLER, Link, PULSE, lock};
use raddle_mux::{Error, ErrorKind, Result, panic_message};

use crate::server::Server;

/// Serves the devices that `find` gives, until the program on rank 0 ends. If that is an error,
/// rank 0 is told. Meanwhile, this process's standard output goes there too.
///
/// It starts and ends MPI, unless that is running. Then it must be called on a thread that may call
/// MPI, and below `MPI_THREAD_MULTIPLE` no other thread may do so meanwhile.
pub fn serve(find: impl FnOnce() -> raddle::Result<Vec<raddle::Device>>) -> Result<()> {
    let (patience, is_ours) = (raddle_mpi_wire::patience()?, !library::is_started()?);
    // SAFETY: MPI is started once, and is ended by the same thread, after the link is closed.
    unsafe {
        if is_ours {
            library::start(Threading::Serialized, patience);
        }
        let result = serve_in_job(patience, find);
        if is_ours {
            library::finish();
        }
        result
    }
}

/// # Safety
/// MPI is running.
unsafe fn serve_in_job(
    patience: Option<Duration>,
    find: impl FnOnce() -> raddle::Result<Vec<raddle::Device>>,
) -> Result<()> {
    let refused = |problem| Err(Error::new(ErrorKind::Configuration, problem));
    // SAFETY: MPI is running, and the rest is done only on a thread that may call it.
    let (link, takes_threads) = unsafe {
        let takes_threads = library::threading() >= Threading::Serialized;
        if !takes_threads && !library::is_main_thread() {
            return refused("MPI was started for the main thread alone; serve on that one");
        }
        match library::place() {
            (_, 1) => return refused(ALONE),
            (CONTROLLER, _) => library::abort(CONTROLLER, ON_RANK_0),
            _ => (Mutex::new(Link::open(patience)?), takes_threads),
        }
    };
    let (serving, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let link = &link;
        if takes_threads {
            // The loop pulses too, but not while it compiles. With no thread, that has to do.
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
                while ended.recv_timeout(PULSE) == Err(RecvTimeoutError::Timeout) {
                    lock(link).pulse();
                }
            });
        }
        let served = catch_unwind(AssertUnwindSafe(|| Server::new(link, find()).run()));
        drop(serving);
        served.unwrap_or_else(|panic| {
            lock(link).abort(format_args!("the server panicked: {}", panic_message(&*panic)))
        })
    });
    link.into_inner().unwrap_or_else(PoisonError::into_inner).close();
    Ok(())
}

const ALONE: &str = "a server is one rank of an MPI job, but this process is alone; start it as in \
                     `mpirun -n 1 PROGRAM : -n 2 raddle serve`";
const ON_RANK_0: &str = "rank 0 is for the program, and cannot serve; start the job as in \
                         `mpirun -n 1 PROGRAM : -n 2 raddle serve`";
