//! What Raddle's OpenCL driver costs: each kernel from source through PyOpenCL, in turn with the
//! Rust API.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use raddle_producers::Producer;
use raddle_workloads::{Argument, Workload};

use crate::runner::Runner;
use crate::{Options, Result, opencl, pairs};

pub fn measure(options: &Options) -> Result<()> {
    let icd = opencl::raddle()?;
    pairs::compare(options, ["Rust API", "PyOpenCL"], |workload| {
        Ok([Runner::raddle(workload, options, &[])?, through_pyopencl(workload, &icd, options)?])
    })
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
