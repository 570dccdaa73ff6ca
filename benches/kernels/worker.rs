//! The process that holds one workload on one runtime.
//!
//! It launches once and replies with the runtime's name. Then it answers each line of its input:
//!
//! | Request | Reply |
//! |---|---|
//! | `launch COUNT SECONDS` | The seconds of each launch, after at least so many and so long. With `--beside`, they come in pairs |
//! | `save PATH` | Nothing, once the results are in that file |
//! | `peak` | The most bytes that the process has held |

use std::fs::File;
use std::io::Write;
use std::time::Instant;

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
    /// Launches it, and waits for the end.
    fn launch(&self) -> Result<()>;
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

    fn launch(&self) -> Result<()> {
        let pending = if self.checked {
            self.launch.run()
        } else {
            // SAFETY: the workloads stay within their buffers, as their tests show with checks on.
            unsafe { self.launch.run_unchecked() }
        };
        Ok(pending?.wait()?)
    }

    fn save(&self, file: &mut File) -> Result<()> {
        self.results.iter().try_for_each(|buffer| Ok(buffer.map(|bytes| file.write_all(bytes))??))
    }
}

pub fn serve(task: &Task) -> Result<()> {
    if !task.core.is_empty() {
        crate::scaling::pin(&task.core)?;
    }
    let all = Workload::all(if task.tenfold { Size::Tenfold } else { Size::Usual });
    let mut workload = all.into_iter().find(|it| it.name == task.kernel).ok_or("no such kernel")?;
    if task.single {
        workload.global.iter_mut().chain(&mut workload.local).for_each(|size| *size = 1);
    }
    let mut sides: Vec<Box<dyn Bound>> = Vec::new();
    if !task.opencl {
        let device = raddle::device(if task.beside { "opencl" } else { "host" })?;
        let module = Module::new(&device, &task.producer.compile(workload.source)?)?;
        let (launch, results) = workload.bind(&module)?;
        sides.push(Box::new(OnRaddle { module, launch, results, checked: task.checked }));
    }
    if task.opencl || task.beside {
        sides.push(Box::new(opencl::bind(&workload, task.producer)?));
    }
    sides.iter().try_for_each(|side| side.launch())?;
    println!("{REPLY}{}", sides[sides.len() - 1].runtime()?);
    for request in std::io::stdin().lines() {
        println!("{REPLY}{}", answer(&sides, &request?)?);
    }
    Ok(())
}

fn answer(sides: &[Box<dyn Bound + '_>], request: &str) -> Result<String> {
    match request.split_once(' ') {
        Some(("launch", amounts)) => {
            let (count, seconds) = amounts.split_once(' ').ok_or("too few amounts")?;
            let (count, seconds): (usize, f64) = (count.parse()?, seconds.parse()?);
            let (start, mut times) = (Instant::now(), Vec::new());
            while times.len() < count || start.elapsed().as_secs_f64() < seconds {
                for side in sides {
                    let start = Instant::now();
                    side.launch()?;
                    times.push(start.elapsed().as_secs_f64());
                }
            }
            Ok(times.iter().map(|time| format!("{time} ")).collect())
        }
        Some(("save", path)) => sides[0].save(&mut File::create(path)?).map(|()| String::new()),
        None if request == "peak" => {
            let kibibytes = crate::report::system_fact("/proc/self/status", "VmHWM")
                .ok_or("the system does not tell")?;
            Ok((kibibytes.trim_end_matches(" kB").parse::<u64>()? * 1024).to_string())
        }
        _ => Err(format!("unknown request {request:?}").into()),
    }
}
