//! PoCL behind functions that follow a script.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard};

use opencl_sys::*;
use raddle_core::Device;

use crate::api::Functions;
use crate::drivers::{self, Platform};
use crate::{OpenCl, lock};

#[derive(Default)]
pub struct Script {
    /// Answers about a device, in place of the true ones.
    pub answers: Vec<(cl_device_info, Vec<u8>)>,
    /// What is built, in place of the source or the built-in kernel that was asked for.
    pub source: Option<&'static CStr>,
    /// The status of each new buffer.
    pub buffers: cl_int,
    /// The status of the next call that enqueues a launch.
    pub next_launch: cl_int,
    /// The status that the next launch ends with, and whether all else fails from then on.
    pub next_ending: Option<(cl_int, bool)>,
    /// While this is set, a wait for a launch does not return.
    pub holds_launches: bool,
    /// The form of each program that was made.
    pub programs: Vec<&'static str>,
    /// The queue and the event of each launch.
    pub launches: Vec<(usize, usize)>,
    /// The event that has failed, how, and whether fatally.
    pub failed: Option<(usize, cl_int, bool)>,
}

static SCRIPT: LazyLock<Mutex<Script>> = LazyLock::new(Mutex::default);
static CHANGED: Condvar = Condvar::new();
static POCL: LazyLock<&Platform> = LazyLock::new(|| {
    let mut platforms = drivers::platforms().iter().flatten();
    platforms.find(|it| it.name == crate::describe::POCL).expect("PoCL; scripts/test installs it")
});

/// The driver, for one test at a time.
pub struct Driver {
    _alone: MutexGuard<'static, ()>,
}

impl Driver {
    pub fn new() -> Self {
        static ALONE: Mutex<()> = Mutex::new(());
        let driver = Self { _alone: lock(&ALONE) };
        driver.with(|script| *script = Script::default());
        // It is given no SPIR-V unless the test says so.
        driver.answer(CL_DEVICE_IL_VERSION, b"\0");
        driver
    }

    pub fn with<T>(&self, change: impl FnOnce(&mut Script) -> T) -> T {
        let result = change(&mut lock(&SCRIPT));
        CHANGED.notify_all();
        result
    }

    pub fn answer(&self, what: cl_device_info, answer: &[u8]) {
        self.with(|script| script.answers.insert(0, (what, answer.into())));
    }

    /// The forms of the programs that were made since the last call.
    pub fn programs(&self) -> Vec<&'static str> {
        self.with(|script| std::mem::take(&mut script.programs))
    }

    pub fn functions(&self) -> Functions {
        Functions {
            clGetDeviceInfo: Some(device_info),
            clCreateBuffer: Some(buffer),
            clCreateProgramWithSource: Some(of_source),
            clCreateProgramWithBinary: Some(of_binary),
            clCreateProgramWithIL: Some(of_spirv),
            clCreateProgramWithBuiltInKernels: Some(of_builtin),
            clCreateKernel: Some(kernel),
            clEnqueueNDRangeKernel: Some(launch),
            clWaitForEvents: Some(wait),
            clGetEventInfo: Some(event_info),
            ..POCL.api.functions
        }
    }

    pub fn platform(&self, functions: Functions) -> raddle_mux::Result<Platform> {
        // SAFETY: the functions are PoCL's, or stand for them.
        unsafe { Platform::new(functions, POCL.id) }
    }

    pub fn device(&self) -> Device {
        let target = OpenCl::of(&[self.platform(self.functions())]).unwrap();
        let device = Device::of_target("opencl", Arc::new(target)).unwrap().remove(0);
        self.programs();
        device
    }
}

/// Passes a call on, with arguments that are as valid as those that we were given.
macro_rules! real {
    ($name:ident($($argument:expr),*)) => {
        // SAFETY: the target's calls are valid.
        unsafe { POCL.api.functions.$name.unwrap()($($argument),*) }
    };
}

unsafe extern "C" fn device_info(
    device: cl_device_id,
    what: u32,
    size: usize,
    room: *mut c_void,
    needed: *mut usize,
) -> cl_int {
    let script = lock(&SCRIPT);
    let Some((_, answer)) = script.answers.iter().find(|answer| answer.0 == what) else {
        return real!(clGetDeviceInfo(device, what, size, room, needed));
    };
    // SAFETY: the target gives room for `size` bytes, or asks for the size.
    unsafe {
        match needed.as_mut() {
            Some(needed) => *needed = answer.len(),
            None => room.cast::<u8>().copy_from(answer.as_ptr(), size.min(answer.len())),
        }
    }
    CL_SUCCESS
}

fn refuse(status: *mut cl_int, why: cl_int) -> *mut c_void {
    // SAFETY: the target always asks for the status.
    unsafe { status.write(why) };
    null_mut()
}

unsafe extern "C" fn buffer(
    context: cl_context,
    flags: u64,
    size: usize,
    host: *mut c_void,
    status: *mut cl_int,
) -> cl_mem {
    let scripted = lock(&SCRIPT).buffers;
    if scripted != CL_SUCCESS {
        return refuse(status, scripted);
    }
    real!(clCreateBuffer(context, flags, size, host, status))
}

fn note(form: &'static str) -> Option<&'static CStr> {
    let mut script = lock(&SCRIPT);
    script.programs.push(form);
    script.source
}

unsafe extern "C" fn of_source(
    context: cl_context,
    count: u32,
    texts: *mut *const c_char,
    sizes: *const usize,
    status: *mut cl_int,
) -> cl_program {
    match note("source") {
        Some(other) => {
            real!(clCreateProgramWithSource(context, 1, &mut other.as_ptr(), null(), status))
        }
        None => real!(clCreateProgramWithSource(context, count, texts, sizes, status)),
    }
}

unsafe extern "C" fn of_binary(
    context: cl_context,
    count: u32,
    devices: *const cl_device_id,
    sizes: *const usize,
    binaries: *mut *const u8,
    each: *mut cl_int,
    status: *mut cl_int,
) -> cl_program {
    note("binary");
    real!(clCreateProgramWithBinary(context, count, devices, sizes, binaries, each, status))
}

fn of_script(form: &'static str, context: cl_context, status: *mut cl_int) -> cl_program {
    match note(form) {
        Some(text) => {
            real!(clCreateProgramWithSource(context, 1, &mut text.as_ptr(), null(), status))
        }
        None => refuse(status, CL_INVALID_VALUE),
    }
}

unsafe extern "C" fn of_spirv(
    context: cl_context,
    _: *const c_void,
    _: usize,
    status: *mut cl_int,
) -> cl_program {
    of_script("SPIR-V", context, status)
}

unsafe extern "C" fn of_builtin(
    context: cl_context,
    _: u32,
    _: *const cl_device_id,
    _: *const c_char,
    status: *mut cl_int,
) -> cl_program {
    of_script("built-in", context, status)
}

unsafe extern "C" fn kernel(
    program: cl_program,
    name: *const c_char,
    status: *mut cl_int,
) -> cl_kernel {
    // SAFETY: the name ends in a zero.
    let name =
        if unsafe { CStr::from_ptr(name) } == c"pocl.add.i8" { c"add".as_ptr() } else { name };
    real!(clCreateKernel(program, name, status))
}

unsafe extern "C" fn launch(
    queue: cl_command_queue,
    kernel: cl_kernel,
    dimensions: u32,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    let mut script = lock(&SCRIPT);
    if script.next_launch != CL_SUCCESS {
        return std::mem::take(&mut script.next_launch);
    }
    let status = real!(clEnqueueNDRangeKernel(
        queue, kernel, dimensions, offset, global, local, count, waits, event
    ));
    // SAFETY: the target always asks for the event.
    let event = unsafe { event.read() }.addr();
    script.launches.push((queue.addr(), event));
    script.failed =
        script.next_ending.take().map(|(why, is_fatal)| (event, why, is_fatal)).or(script.failed);
    status
}

unsafe extern "C" fn wait(count: u32, events: *const cl_event) -> cl_int {
    // SAFETY: there is at least one.
    let event = unsafe { events.read() }.addr();
    let is_held = |script: &mut Script| {
        script.holds_launches && script.launches.iter().any(|it| it.1 == event)
    };
    drop(CHANGED.wait_while(lock(&SCRIPT), is_held));
    real!(clWaitForEvents(count, events))
}

unsafe extern "C" fn event_info(
    event: cl_event,
    what: u32,
    size: usize,
    room: *mut c_void,
    needed: *mut usize,
) -> cl_int {
    let status = real!(clGetEventInfo(event, what, size, room, needed));
    if let Some((failed, why, is_fatal)) = lock(&SCRIPT).failed
        && (is_fatal || failed == event.addr())
    {
        // SAFETY: the target asks only for an event's status.
        unsafe { room.cast::<cl_int>().write(why) };
    }
    status
}
