//! The process that holds one workload on one runtime.
//!
//! It launches once and replies with the runtime's name. Then it answers each line of its input:
//!
//! | Request | Reply |
//! |---|---|
//! | `launch COUNT SECONDS` | The seconds of each launch, after at least so many and so long. With `--beside`, they come in pairs |
//! | `batch COUNT SECONDS` | The seconds a launch in each batch of so many, after at least so long |
//! | `first` | The seconds that a driver took to build the kernel and launch it once |
//! | `save PATH` | Nothing, once the results are in that file |
//! | `peak` | The most bytes that the process has held |

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Parser;
use raddle::{Buffer, Launch, Module};
use raddle_producers::Producer;
use raddle_workloads::{Size, Workload};

use crate::{Result, opencl};

/// The first argument of a worker.
pub const FLAG: &str = "--worker";
/// Sets a reply apart from what a driver prints.
pub const REPLY: &str = "reply:";

#[derive(Parser)]
pub struct Task {
    kernel: String,
    producer: Producer,
    #[arg(long)]
    tenfold: bool,
    #[arg(long)]
    small: bool,
    /// Launch one group of this file's kernel, which has the workload's name and parameters.
    #[arg(long)]
    source: Option<PathBuf>,
    /// Use the OpenCL driver that the loader finds, not Raddle.
    #[arg(long)]
    opencl: bool,
    /// Launch on that driver through Raddle and directly, in turn.
    #[arg(long)]
    beside: bool,
    /// Launch one work-item.
    #[arg(long)]
    single: bool,
    #[arg(long)]
    checked: bool,
    #[arg(long)]
    core: Vec<usize>,
}

/// A workload that is ready to run.
pub trait Bound {
    fn runtime(&self) -> Result<String>;
    /// Launches it so many times, and waits for the end.
    fn launch(&self, times: usize) -> Result<()>;
    fn save(&self, file: &mut File) -> Result<()>;
}

struct OnRaddle {
    module: Module,
    launch: Launch,
    results: Vec<Buffer<u8>>,
    checked: bool,
}

impl Bound for OnRaddle {
    fn runtime(&self) -> Result<String> {
        Ok(format!(
            "Raddle {} with {}",
            env!("CARGO_PKG_VERSION"),
            self.module.device().compiler()?
        ))
    }

    fn launch(&self, times: usize) -> Result<()> {
        let run = || match self.checked {
            true => self.launch.run(),
            // SAFETY: the workloads stay within their buffers, as their tests show with checks on.
            false => unsafe { self.launch.run_unchecked() },
        };
        (1..times).try_for_each(|_| run().map(drop))?;
        Ok(run()?.wait()?)
    }

    fn save(&self, file: &mut File) -> Result<()> {
        self.results.iter().try_for_each(|buffer| Ok(buffer.map(|bytes| file.write_all(bytes))??))
    }
}

pub fn serve(task: &Task) -> Result<()> {
    if !task.core.is_empty() {
        crate::scaling::pin(&task.core)?;
    }
    let size = if task.small { Size::Small } else { Size::Usual };
    let all = Workload::all(if task.tenfold { Size::Tenfold } else { size });
    let mut workload = all.into_iter().find(|it| it.name == task.kernel).ok_or("no such kernel")?;
    if task.single {
        workload.global.iter_mut().chain(&mut workload.local).for_each(|size| *size = 1);
    }
    if let Some(path) = &task.source {
        workload.source = std::fs::read_to_string(path)?.leak();
        workload.global.clone_from(&workload.local);
    }
    let (mut sides, mut first) = (Vec::<Box<dyn Bound>>::new(), Duration::ZERO);
    if !task.opencl {
        let device = raddle::device(if task.beside { "opencl" } else { "host" })?;
        let module = Module::new(&device, &task.producer.compile(workload.source)?)?;
        let (launch, results) = workload.bind(&module)?;
        sides.push(Box::new(OnRaddle { module, launch, results, checked: task.checked }));
    }
    if task.opencl || task.beside {
        let bound = opencl::bind(&workload, task.producer)?;
        first = bound.building;
        sides.push(Box::new(bound));
    }
    let start = Instant::now();
    sides.iter().try_for_each(|side| side.launch(1))?;
    first += start.elapsed();
    println!("{REPLY}{}", sides[sides.len() - 1].runtime()?);
    for request in std::io::stdin().lines() {
        println!("{REPLY}{}", answer(&sides, first, &request?)?);
    }
    Ok(())
}

fn answer(sides: &[Box<dyn Bound + '_>], first: Duration, request: &str) -> Result<String> {
    match request.split_once(' ') {
        Some((way @ ("launch" | "batch"), amounts)) => {
            let (count, seconds) = amounts.split_once(' ').ok_or("too few amounts")?;
            let (count, seconds): (usize, f64) = (count.parse()?, seconds.parse()?);
            let (count, batch) = if way == "batch" { (1, count) } else { (count, 1) };
            let (start, mut times) = (Instant::now(), Vec::new());
            while times.len() < count || start.elapsed().as_secs_f64() < seconds {
                for side in sides {
                    let start = Instant::now();
                    side.launch(batch)?;
                    times.push(start.elapsed().as_secs_f64() / batch as f64);
                }
            }
            Ok(times.iter().map(|time| format!("{time} ")).collect())
        }
        Some(("save", path)) => sides[0].save(&mut File::create(path)?).map(|()| String::new()),
        None if request == "first" => Ok(first.as_secs_f64().to_string()),
        None if request == "peak" => {
            let kibibytes = crate::report::system_fact("/proc/self/status", "VmHWM")
                .ok_or("the system does not tell")?;
            Ok((kibibytes.trim_end_matches(" kB").parse::<u64>()? * 1024).to_string())
        }
        _ => Err(format!("unknown request {request:?}").into()),
    }
}
