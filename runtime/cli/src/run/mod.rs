//! `raddle run`: everything that can be checked is checked before the launch, and no file changes
//! unless the launch succeeds.

mod argument;
mod assignment;
mod bind;
mod findings;
mod progress;
mod report;
mod scheduling;
mod touches;

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use raddle::scheduler::{self, Event, Job};
use raddle::{Kernel, Launch, Mode, Module, Recorder, Scheduler};

use crate::outcome::{Failure, Result, remark, wrong};
use crate::placement::Placement;
use crate::program::{Program, Sizes};
use bind::Bindings;
use findings::Findings;
use progress::Progress;
use report::{DivertedOutput, Report};
use scheduling::{Scheduling, Sharing};
use touches::Stated;

const ARGUMENTS: &str = "\
Each ARG is one of these, in the order of the kernel's parameters:
  0.5  -3  1,2,3,4      a number, or those of a vector or a struct
  in=FILE               a buffer, read from a file
  out=FILE:TYPE:SHAPE   a buffer of zeros, saved afterwards, as in out=c.npy:f32:1024x1024
  inout=FILE:RESULT     a buffer, read from FILE and saved to RESULT
  local=BYTES           local memory for each work-group
  sampler=WORD,...      nearest or linear; edge, clamp, repeat or mirror; normalized or texels
  null                  a null pointer
NAME=ARG gives one by name, as in x=in=x.npy; the others go to the parameters that are left.
An image is given as a buffer is. A shader's uniform buffer may be given as its numbers.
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
    /// Fail if a launch takes longer
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    scheduling: Scheduling,
    /// The kernel's arguments
    #[arg(value_name = "ARG")]
    arguments: Vec<OsString>,
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
    seconds.filter(|it| !it.is_zero()).ok_or("give a number of seconds above 0")
}

pub fn run(options: &Options, json: bool) -> Result<()> {
    let start = Instant::now();
    let placement = Placement::new(&options.program.device, options.scheduling.is_wanted())?;
    let Some(scheduler) = &placement.scheduler else {
        return run_on(&placement, options, start, None, json);
    };
    options.scheduling.strategy.inspect(|&strategy| scheduler.set_strategy(strategy));
    let events = scheduler.subscribe();
    let outcome = run_on(&placement, options, start, None, json);
    scheduler.save_profile();
    for event in
        events.try_iter().filter(|it| matches!(it, Event::Warning(_) | Event::DeviceLost { .. }))
    {
        remark(format_args!("warning: {event}\n"));
    }
    outcome
}

/// `raddle check`.
pub fn check(mut options: Options, json: bool) -> Result<()> {
    let is_elsewhere = |name: &String| !matches!(&name[..], "reference" | "reference:0");
    if options.scheduling.is_wanted() || options.program.device.iter().any(is_elsewhere) {
        return Err(wrong!(
            "`check` runs on the reference device alone; leave out --device and the options for several"
        ));
    }
    (options.program.keeps_lines, options.repeat) = (true, NonZeroU32::MIN);
    let placement = Placement::new(&["reference".into()], false)?;
    run_on(&placement, &options, Instant::now(), Some(Findings::listen()), json)
}

fn run_on(
    placement: &Placement,
    options: &Options,
    start: Instant,
    findings: Option<Findings>,
    json: bool,
) -> Result<()> {
    let (program, scheduler) = (&options.program, placement.scheduler.as_ref());
    let kernel = match program.builtin(&placement.device)? {
        Some(kernel) => kernel,
        None => choose(&program.load(&placement.device)?.module, program.kernel.as_deref())?,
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
    let stated = options.scheduling.touches.iter();
    let stated = stated.map(|it| it.bind(kernel.signature(), &bindings, options.global.0.len()));
    let stated = stated.collect::<Result<Vec<_>>>()?;
    let records = options.scheduling.records(|output| bindings.writes_to(output))?;

    let start = Instant::now();
    launch.prepare(program.mode())?;
    let compiling = loading + start.elapsed();

    bindings.load()?;
    scheduler.inspect(|scheduler| records.begin(scheduler));
    let mut last = None;
    let diverted = json.then(DivertedOutput::new).transpose()?;
    let launches = Progress::during(options.repeat.get(), |progress| {
        let once = |number| {
            if number > 0 {
                bindings.reset()?;
            }
            let start = Instant::now();
            match scheduler {
                Some(scheduler) => last = share(scheduler, &launch, &stated, options, progress)?,
                None => run_whole(&launch, options, progress)?,
            }
            Ok(start.elapsed())
        };
        (0..options.repeat.get()).map(once).collect::<Result<Vec<_>>>()
    });
    drop(diverted);
    if let Some(findings) = findings {
        findings.report(launches.map(drop), json)?;
        return bindings.save().map(drop);
    }

    let (launches, saved) = (launches?, bindings.save()?);
    scheduler.map(|scheduler| records.save(scheduler)).transpose()?;
    let report = Report {
        kernel: &kernel.signature().name,
        device: kernel.device(),
        global: &options.global.0,
        local: &launch.local_size()?[..options.global.0.len()],
        mode: program.mode(),
        compiling,
        launches,
        saved,
        sharing: last
            .zip(scheduler)
            .map(|(last, it)| Sharing { last, statistics: it.statistics() }),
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

fn run_whole(launch: &Launch, options: &Options, progress: &Progress) -> Result<()> {
    let pending = match options.program.mode() {
        // SAFETY: by asking for this, the user vouches for the kernel.
        Mode::Unchecked => unsafe { launch.run_unchecked() },
        _ => launch.run(),
    }?;
    let followed = pending.clone();
    progress.follow(move || followed.progress());
    if let Some(timeout) = options.timeout
        && !pending.wait_timeout(timeout)?
    {
        // On a device that cannot stop it, it ends with the process.
        let _ = pending.cancel().and_then(|()| pending.wait());
        return Err(timed_out(timeout));
    }
    Ok(pending.wait()?)
}

fn timed_out(timeout: Duration) -> Failure {
    Failure::Work(format!(
        "the launch did not end within {timeout:?}; look for an endless loop, or raise --timeout"
    ))
}

/// Gives no report of a launch that has no work-items.
fn share(
    scheduler: &Scheduler,
    launch: &Launch,
    stated: &[Stated],
    options: &Options,
    progress: &Progress,
) -> Result<Option<scheduler::Report>> {
    let mut recorder = Recorder::new(scheduler.device());
    match options.program.mode() {
        // SAFETY: as above.
        Mode::Unchecked => unsafe { recorder.launch_unchecked(launch) },
        _ => recorder.launch(launch),
    }?;
    let job = stated.iter().fold(Job::commands(recorder), |job, stated| stated.add_to(job));
    let submitted = scheduler.submit(&job)?;
    let followed = submitted.clone();
    progress.follow(move || followed.progress());
    if let Some(timeout) = options.timeout
        && !submitted.wait_timeout(timeout)?
    {
        submitted.cancel();
        return Err(timed_out(timeout));
    }
    submitted.wait()?;
    Ok(submitted.reports().pop())
}
