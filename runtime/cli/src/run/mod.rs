//! `raddle run`: everything that can be checked is checked before the launch, and no file changes
//! unless the launch succeeds.

mod argument;
mod bind;
mod progress;
mod report;
mod value;

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use raddle::{Kernel, Launch, Mode, Module};

use crate::outcome::{Result, wrong};
use crate::program::{Program, Sizes};
use bind::Bindings;
use progress::Progress;
use report::{DivertedOutput, Report};

const ARGUMENTS: &str = "\
Each ARG is one of these, in the order of the kernel's parameters:
  0.5  -3  1,2,3,4      a number, or those of a vector or a struct
  in=FILE               a buffer, read from a file
  out=FILE:TYPE:SHAPE   a buffer of zeros, saved afterwards, as in out=c.npy:f32:1024x1024
  inout=FILE:RESULT     a buffer, read from FILE and saved to RESULT
  local=BYTES           local memory for each work-group
  sampler=WORD,...      nearest or linear; edge, clamp, repeat or mirror; normalized
  null                  a null pointer
An image is given as a buffer is.
A FILE is .npy, .png, or raw bytes under any other name.";

#[derive(clap::Args)]
#[command(after_help = ARGUMENTS)]
pub struct Options {
    #[command(flatten)]
    program: Program,
    /// The work-items in each dimension
    #[arg(long, value_name = "X[,Y[,Z]]")]
    global: Sizes,
    /// The first global id in each dimension
    #[arg(long, value_name = "X[,Y[,Z]]")]
    offset: Option<Sizes>,
    /// Time N launches, each from the same data
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    /// The kernel's arguments
    #[arg(value_name = "ARG")]
    arguments: Vec<OsString>,
}

pub fn run(options: &Options, json: bool) -> Result<()> {
    let (program, start) = (&options.program, Instant::now());
    let kernel = match program.builtin()? {
        Some(kernel) => kernel,
        None => choose(&program.load()?, program.kernel.as_deref())?,
    };
    let loading = start.elapsed();

    let mut launch = kernel.launch(&options.global.0[..]);
    if let Some(Sizes(local)) = &program.local {
        launch = launch.local(&local[..]);
    }
    if let Some(Sizes(offset)) = &options.offset {
        launch = launch.offset(&offset[..]);
    }
    let mut bindings = Bindings::new(kernel.device(), kernel.signature(), &options.arguments)?;
    let launch = launch.args(bindings.arguments());

    let start = Instant::now();
    launch.prepare(program.mode())?;
    let compiling = loading + start.elapsed();

    bindings.load()?;
    let diverted = json.then(DivertedOutput::new).transpose()?;
    let launches = Progress::during(options.repeat.get(), |progress| {
        let once = |number| {
            if number > 0 {
                bindings.reset()?;
            }
            time(&launch, program.mode(), progress)
        };
        (0..options.repeat.get()).map(once).collect::<Result<Vec<_>>>()
    });
    drop(diverted);

    let report = Report {
        kernel: &kernel.signature().name,
        device: kernel.device(),
        global: &options.global.0,
        local: &launch.local_size()?[..options.global.0.len()],
        mode: program.mode(),
        compiling,
        launches: launches?,
        saved: bindings.save()?,
    };
    report.print(json)
}

fn choose(module: &Module, name: Option<&str>) -> Result<Kernel> {
    match (name, module.signatures()) {
        (Some(name), _) => Ok(module.kernel(name)?),
        (None, [only]) => Ok(module.kernel(&only.name)?),
        (None, all) => {
            let names: Vec<_> = all.iter().map(|signature| signature.name.as_str()).collect();
            Err(wrong!(
                "the module has several kernels; choose one of {} with --kernel",
                names.join(", ")
            ))
        }
    }
}

fn time(launch: &Launch, mode: Mode, progress: &Progress) -> Result<Duration> {
    let start = Instant::now();
    let pending = match mode {
        // SAFETY: by asking for this, the user vouches for the kernel.
        Mode::Unchecked => unsafe { launch.run_unchecked() },
        _ => launch.run(),
    };
    progress.follow(pending?).wait()?;
    Ok(start.elapsed())
}
