//! What Raddle's OpenCL driver costs: each kernel from source through PyOpenCL, in turn with the
//! Rust API.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use raddle_producers::Producer;
use raddle_workloads::{Argument, Size, Workload};

use crate::report::{self, geometric_mean, median, milliseconds};
use crate::runner::Runner;
use crate::{Options, Result, opencl};

/// Where a process's buffers happen to lie sways its times, so each side has several processes.
const PROCESSES: usize = 3;
const TURNS: usize = 6;
const SECONDS_A_TURN: f64 = 0.06;

pub fn measure(options: &Options) -> Result<()> {
    let icd = opencl::raddle()?;
    let mut rows = vec![["Kernel", "Rust API", "PyOpenCL", "Ratio"].map(String::from).to_vec()];
    let mut ratios = Vec::new();
    for workload in options.workloads(Size::Usual) {
        eprintln!("{}", workload.name);
        let (expected, mut turns) = (workload.expected(), Vec::new());
        for _ in 0..PROCESSES {
            let mut rust = Runner::raddle(&workload, options, &[])?.checked(&expected)?;
            let mut python = through_pyopencl(&workload, &icd, options)?.checked(&expected)?;
            for _ in 0..TURNS {
                let rust = median(rust.time(2, SECONDS_A_TURN)?);
                turns.push([rust, median(python.time(2, SECONDS_A_TURN)?)]);
            }
        }
        let [rust, python] =
            [0, 1].map(|side| milliseconds(median(turns.iter().map(|turn| turn[side]).collect())));
        let ratio = median(turns.iter().map(|[rust, python]| python / rust).collect());
        ratios.push(Some(ratio));
        rows.push(vec![workload.name.into(), rust, python, format!("{ratio:.2}")]);
    }
    let mean = geometric_mean(ratios).unwrap_or(f64::NAN);
    rows.push(["Geometric mean", "", "", &format!("{mean:.2}")].map(String::from).to_vec());
    report::print("Median milliseconds a launch, and the median ratio of a turn", &rows);
    Ok(())
}

fn through_pyopencl(workload: &Workload, icd: &Path, options: &Options) -> Result<Runner> {
    Runner::start(workload, Producer::Source, |command, folder| {
        let words = |sizes: &[usize]| sizes.iter().map(|size| format!("{size} ")).collect();
        *command = Command::new(&options.python);
        command.args(["-c", include_str!("pyopencl_worker.py"), workload.name, workload.source]);
        command.arg(if workload.needs_opencl_c_3 { "-cl-std=CL3.0" } else { "" });
        command.args([
            words(&workload.global),
            words(&workload.local),
            workload.results.to_string(),
        ]);
        for (index, argument) in workload.arguments.iter().enumerate() {
            command.arg::<OsString>(match argument {
                Argument::Int(value) => format!("int32={value}").into(),
                Argument::Float(value) => format!("float32={value}").into(),
                Argument::Double(value) => format!("float64={value}").into(),
                Argument::Local(bytes) => format!("local={bytes}").into(),
                Argument::Buffer(array) => {
                    let (path, mut bytes) =
                        (folder.join(index.to_string()), vec![0; array.bytes()]);
                    array.fill(&mut bytes);
                    std::fs::write(&path, bytes)?;
                    OsString::from_iter(["buffer=".as_ref(), path.as_os_str()])
                }
            });
        }
        opencl::offer_only(icd, command.env("PYOPENCL_NO_CACHE", "1"), folder)?;
        command.env("RADDLE_CHECK", u8::from(options.checked).to_string());
        Ok(())
    })
}
