//! Other OpenCL drivers: finding them, and running a workload on one.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device, get_all_devices};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::platform::Platform;
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use raddle_producers::Producer;
use raddle_workloads::{Argument, Workload};

use crate::worker::Bound;
use crate::{Options, Result};

/// The `.icd` file of each driver in `folders`, or, with none, in the usual places.
pub fn drivers(folders: &[PathBuf]) -> Vec<PathBuf> {
    let mut folders = folders.to_vec();
    if folders.is_empty() {
        let variable = |name| std::env::var_os(name).map(PathBuf::from);
        folders.push(variable("OCL_ICD_VENDORS").unwrap_or("/etc/OpenCL/vendors".into()));
        let peers = variable("HOME").unwrap_or_default().join(".cache/opencl-peers");
        folders.extend(entries(&peers).iter().map(|prefix| prefix.join("etc/OpenCL/vendors")));
    }
    let mut libraries = std::collections::HashSet::new();
    let mut files: Vec<_> = folders.iter().flat_map(|folder| entries(folder)).collect();
    files.retain(|file| {
        file.extension().is_some_and(|ending| ending == "icd")
            && std::fs::read(file).is_ok_and(|library| libraries.insert(library))
    });
    files
}

/// Writes an `.icd` file for Raddle's driver, which Cargo builds beside this program.
pub fn raddle() -> Result<PathBuf> {
    let library = std::env::current_exe()?.with_file_name("libraddle_icd.so");
    let icd = library.with_extension("icd");
    std::fs::write(&icd, library.as_os_str().as_encoded_bytes())?;
    Ok(icd)
}

/// Raddle's driver, and then those that it is compared with.
pub fn all(options: &Options) -> Result<Vec<PathBuf>> {
    let others = if options.alone { Vec::new() } else { drivers(&options.drivers) };
    if others.is_empty() && !options.alone {
        eprintln!("No other OpenCL driver was found; scripts/install-peers installs two.");
    }
    Ok([vec![raddle()?], others].concat())
}

pub fn keep_caches_in(folder: &Path, command: &mut Command) {
    command.env("RADDLE_CACHE_DIR", folder).env("POCL_CACHE_DIR", folder);
}

/// Has a command's loader find one driver alone, with its usual settings and empty caches.
pub fn offer_only(icd: &Path, command: &mut Command, folder: &Path) -> Result<()> {
    std::fs::copy(icd, folder.join("only.icd"))?;
    keep_caches_in(folder, command.env("OCL_ICD_VENDORS", folder));
    for variable in ["OCL_ICD_FILENAMES", "RADDLE_CHECK", "RADDLE_DEVICES", "RADDLE_HOST_DEVICES"] {
        command.env_remove(variable);
    }
    Ok(())
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub struct OnDriver<'a> {
    workload: &'a Workload,
    device: Device,
    kernel: Kernel,
    buffers: Vec<Buffer<u8>>,
    queue: CommandQueue,
    /// The time from the program's creation to the kernel's.
    pub building: Duration,
}

/// Readies a workload on the loader's first CPU. `Producer::Source` hands the driver OpenCL C.
pub fn bind(workload: &Workload, producer: Producer) -> Result<OnDriver<'_>> {
    let device =
        Device::new(*get_all_devices(CL_DEVICE_TYPE_CPU)?.first().ok_or("it has no CPU device")?);
    let context = Context::from_device(&device)?;
    let flags = if workload.needs_opencl_c_3 { "-cl-std=CL3.0" } else { "" };
    let spirv = match producer {
        Producer::Source => None,
        _ if !device.il_version().is_ok_and(|forms| forms.contains("SPIR-V")) => {
            return Err("it takes no SPIR-V".into());
        }
        _ => Some(producer.compile(workload.source)?),
    };
    let start = Instant::now();
    let program = match spirv {
        None => Program::create_and_build_from_source(&context, workload.source, flags)?,
        Some(spirv) => Program::create_and_build_from_il(&context, &spirv, "")?,
    };
    let (kernel, building) = (Kernel::create(&program, workload.name)?, start.elapsed());
    let queue = CommandQueue::create_default_with_properties(&context, 0, 0)?;
    let mut buffers = Vec::new();
    for (at, argument) in (0..).zip(&workload.arguments) {
        // SAFETY: the workload's arguments have the kernel's types, and the one write blocks.
        unsafe {
            match argument {
                Argument::Int(value) => kernel.set_arg(at, value)?,
                Argument::Float(value) => kernel.set_arg(at, value)?,
                Argument::Double(value) => kernel.set_arg(at, value)?,
                Argument::Local(bytes) => kernel.set_arg_local_buffer(at, *bytes)?,
                Argument::Buffer(array) => {
                    let mut bytes = vec![0; array.bytes()];
                    array.fill(&mut bytes);
                    let mut buffer =
                        Buffer::create(&context, CL_MEM_READ_WRITE, bytes.len(), null_mut())?;
                    queue.enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, &bytes, &[])?;
                    kernel.set_arg(at, &buffer.get())?;
                    buffers.push(buffer);
                }
            }
        }
    }
    Ok(OnDriver { workload, device, kernel, buffers, queue, building })
}

impl Bound for OnDriver<'_> {
    fn runtime(&self) -> Result<String> {
        Ok(format!(
            "{} {}",
            Platform::new(self.device.platform()?).name()?,
            self.device.driver_version()?
        ))
    }

    fn launch(&self, times: usize) -> Result<()> {
        let Workload { global, local, .. } = self.workload;
        let (kernel, dimensions) = (self.kernel.get(), global.len() as u32);
        let local = if local.is_empty() { std::ptr::null() } else { local.as_ptr() };
        // SAFETY: every argument is set, and each size that is given has this many dimensions.
        (0..times).try_for_each(|_| unsafe {
            self.queue
                .enqueue_nd_range_kernel(
                    kernel,
                    dimensions,
                    std::ptr::null(),
                    global.as_ptr(),
                    local,
                    &[],
                )
                .map(drop)
        })?;
        Ok(self.queue.finish()?)
    }

    fn save(&self, file: &mut File) -> Result<()> {
        for buffer in &self.buffers[..self.workload.results] {
            let mut bytes = vec![0; buffer.size()?];
            // SAFETY: the read blocks, and fills exactly `bytes`.
            unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut bytes, &[])? };
            file.write_all(&bytes)?;
        }
        Ok(())
    }
}
