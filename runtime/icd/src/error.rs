//! OpenCL's codes, each with a sentence, and who is told the sentence.

use std::cell::Cell;
use std::ffi::{CString, c_char, c_void};

use opencl_sys::*;
use raddle::TargetErrorKind;

use crate::user_data::UserData;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Error {
    pub code: cl_int,
    pub message: String,
}

impl Error {
    pub fn new(code: cl_int, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }
}

/// Returns an error with this code and this formatted sentence.
macro_rules! refuse {
    ($code:expr, $($message:tt)+) => {
        return Err($crate::error::Error::new($code, format_args!($($message)+)))
    };
}

/// Returns an error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $code:expr, $($message:tt)+) => {
        if !$condition {
            $crate::error::refuse!($code, $($message)+);
        }
    };
}

pub(crate) use {ensure, refuse};

impl From<raddle::Error> for Error {
    fn from(error: raddle::Error) -> Self {
        use raddle::Error::*;
        let code = match &error {
            OutOfMemory { .. } => CL_OUT_OF_HOST_MEMORY,
            Target { kind: TargetErrorKind::OutOfMemory, .. } => CL_MEM_OBJECT_ALLOCATION_FAILURE,
            Incapable { .. } | InCallback | Pointer { .. } => CL_INVALID_OPERATION,
            Overlap => CL_MEM_COPY_OVERLAP,
            Block { .. } | Range { .. } | Pattern { .. } | SizeMismatch { .. } => CL_INVALID_VALUE,
            Argument { .. } | ArgumentCount { .. } | Unbound { .. } => CL_INVALID_KERNEL_ARGS,
            Grid { .. } => CL_INVALID_GLOBAL_WORK_SIZE,
            LocalSize { .. } => CL_INVALID_WORK_GROUP_SIZE,
            Cancelled(_) | Abandoned => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            _ => CL_OUT_OF_RESOURCES,
        };
        Self::new(code, error)
    }
}

pub type ListenerFunction = unsafe extern "C" fn(*const c_char, *const c_void, usize, UserData);

/// A context's callback.
#[derive(Clone, Copy)]
pub struct Listener {
    pub function: ListenerFunction,
    pub data: UserData,
}

thread_local! {
    /// That of the first context that the call on this thread has met.
    pub static LISTENER: Cell<Option<Listener>> = const { Cell::new(None) };
}

impl Listener {
    /// Has it told if the call on this thread fails, unless another will be.
    pub fn attend(self) {
        LISTENER.set(LISTENER.get().or(Some(self)));
    }

    pub fn tell(self, sentence: &str) {
        let sentence = CString::new(sentence.replace('\0', " ")).unwrap_or_default();
        // SAFETY: the program gave this function and its data for this.
        unsafe { (self.function)(sentence.as_ptr(), std::ptr::null(), 0, self.data) }
    }
}
