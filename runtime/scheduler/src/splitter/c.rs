//! Splitters written in C. `spec/raddle_splitter.h` declares these types and functions, and the
//! OpenCL driver's library exports them.
//!
//! They are registered for the whole process. A scheduler asks them after its own.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::{Arc, Mutex};

use crate::{Output, Parts, Splitter, SplitterError, Work, lock};

/// `RADDLE_SPLITTER_OK`.
pub const OK: c_int = 0;
/// `RADDLE_SPLITTER_INVALID`: the descriptor or one of its callbacks is null.
pub const INVALID: c_int = -1;
/// `RADDLE_SPLITTER_NOT_FOUND`.
pub const NOT_FOUND: c_int = -2;

/// `raddle_splitter`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Descriptor {
    /// [`Splitter::analyze`]; not 0 takes the launch.
    pub analyze: Option<unsafe extern "C" fn(*const RawWork, *mut c_void) -> c_int>,
    /// [`Splitter::split`]; not 0 is a failure.
    pub split: Option<unsafe extern "C" fn(*const RawWork, *const RawParts, *mut c_void) -> c_int>,
    /// [`Splitter::merge`]; not 0 is a failure.
    pub merge:
        Option<unsafe extern "C" fn(*const RawWork, *const RawOutput, usize, *mut c_void) -> c_int>,
    /// Passed to each of them.
    pub user_data: *mut c_void,
}

// SAFETY: whoever registers it vouches that it may be called from any thread.
unsafe impl Send for Descriptor {}
// SAFETY: as above.
unsafe impl Sync for Descriptor {}

/// `raddle_work`. The header says what each field is.
#[repr(C)]
pub struct RawWork {
    kernel: *const c_char,
    global: [u64; 3],
    local: [u32; 3],
    axis: u32,
    slabs: u64,
    device_count: usize,
    device_names: *const *const c_char,
    argument_count: usize,
    arguments: *const RawArgument,
}

#[repr(C)]
struct RawArgument {
    value: *const u8,
    size: u64,
}

/// `raddle_parts`.
#[repr(C)]
pub struct RawParts {
    builder: *mut Parts,
    add: unsafe extern "C" fn(*const Self, usize, u64, u64),
    make_private: unsafe extern "C" fn(*const Self, usize),
}

/// `raddle_output`.
#[repr(C)]
pub struct RawOutput {
    argument: usize,
    size: usize,
    result: *mut u8,
    part_count: usize,
    parts: *const *const u8,
}

static REGISTERED: Mutex<Vec<Descriptor>> = Mutex::new(Vec::new());

pub(crate) fn registered() -> Vec<Arc<dyn Splitter>> {
    lock(&REGISTERED).iter().map(|&descriptor| Arc::new(Registered(descriptor)) as _).collect()
}

/// Keeps a copy of a descriptor, even if it has one like it.
///
/// # Safety
/// The pointer is null or valid. The callbacks keep to the header, on any thread, until the
/// descriptor is unregistered and the launches submitted before that have ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn raddle_register_splitter(descriptor: *const Descriptor) -> c_int {
    // SAFETY: the caller vouches for the pointer.
    match unsafe { descriptor.as_ref() } {
        Some(&whole @ Descriptor { analyze: Some(_), split: Some(_), merge: Some(_), .. }) => {
            lock(&REGISTERED).push(whole);
            OK
        }
        _ => INVALID,
    }
}

/// Removes the first descriptor that matches in all four fields.
///
/// # Safety
/// The pointer is null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn raddle_unregister_splitter(descriptor: *const Descriptor) -> c_int {
    // SAFETY: the caller vouches for the pointer.
    let Some(descriptor) = (unsafe { descriptor.as_ref() }) else { return INVALID };
    let fields = |it: &Descriptor| {
        let (analyze, split) = (it.analyze.map(|f| f as usize), it.split.map(|f| f as usize));
        (analyze, split, it.merge.map(|f| f as usize), it.user_data)
    };
    let mut registered = lock(&REGISTERED);
    let found = registered.iter().position(|it| fields(it) == fields(descriptor));
    found.map(|index| registered.remove(index)).map_or(NOT_FOUND, |_| OK)
}

/// A descriptor that its owner has vouched for, none of whose callbacks is null.
struct Registered(Descriptor);

impl Splitter for Registered {
    fn analyze(&self, work: &Work<'_>) -> bool {
        self.0.analyze.is_some_and(|analyze| {
            // SAFETY: the callback keeps to the header, and the work lives through the call.
            lend(work, |work| unsafe { analyze(work, self.0.user_data) }) != 0
        })
    }

    fn split(&self, work: &Work<'_>, parts: &mut Parts) -> Result<(), SplitterError> {
        unsafe extern "C" fn add(parts: *const RawParts, device: usize, first: u64, count: u64) {
            // SAFETY: it is the builder that `split` lent, during that call.
            unsafe { &mut *(*parts).builder }.add(device, first..first.saturating_add(count));
        }
        unsafe extern "C" fn make_private(parts: *const RawParts, argument: usize) {
            // SAFETY: as above.
            unsafe { &mut *(*parts).builder }.make_private(argument);
        }
        let parts = RawParts { builder: parts, add, make_private };
        // SAFETY: as in `analyze`.
        status(
            self.0
                .split
                .map(|split| lend(work, |work| unsafe { split(work, &parts, self.0.user_data) })),
        )
    }

    fn merge(&self, work: &Work<'_>, outputs: &mut [Output<'_>]) -> Result<(), SplitterError> {
        let copies: Vec<Vec<_>> =
            outputs.iter().map(|it| it.parts.iter().map(|part| part.as_ptr()).collect()).collect();
        let raw = |(output, parts): (&mut Output<'_>, &Vec<_>)| RawOutput {
            argument: output.argument,
            size: output.result.len(),
            result: output.result.as_mut_ptr(),
            part_count: parts.len(),
            parts: parts.as_ptr(),
        };
        let raw: Vec<_> = outputs.iter_mut().zip(&copies).map(raw).collect();
        status(self.0.merge.map(|merge| {
            // SAFETY: as in `analyze`.
            lend(work, |work| unsafe { merge(work, raw.as_ptr(), raw.len(), self.0.user_data) })
        }))
    }
}

fn status(returned: Option<c_int>) -> Result<(), SplitterError> {
    match returned.unwrap_or(INVALID) {
        OK => Ok(()),
        other => Err(format!("it returned {other}").into()),
    }
}

fn lend(work: &Work<'_>, call: impl FnOnce(*const RawWork) -> c_int) -> c_int {
    let text = |text: &str| CString::new(text).unwrap_or_default();
    let kernel = text(work.kernel());
    let names: Vec<_> = work.devices().iter().map(|device| text(&device.to_string())).collect();
    let device_names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let argument = |index| match work.value(index) {
        Some(bytes) => RawArgument { value: bytes.as_ptr(), size: bytes.len() as u64 },
        None => RawArgument { value: ptr::null(), size: work.buffer_size(index).unwrap_or(0) },
    };
    let arguments: Vec<_> = (0..work.launch.arguments.len()).map(argument).collect();
    call(&RawWork {
        kernel: kernel.as_ptr(),
        global: work.global(),
        local: work.local(),
        axis: work.axis() as u32,
        slabs: work.slabs(),
        device_count: device_names.len(),
        device_names: device_names.as_ptr(),
        argument_count: arguments.len(),
        arguments: arguments.as_ptr(),
    })
}
