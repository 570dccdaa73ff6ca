//! How a target reports failure.

use std::any::Any;

/// The result of a call on a target.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure: its kind for programs, and a sentence for people.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// What sort of failure it is.
    pub kind: ErrorKind,
    /// The cause and, if there is one, the cure.
    pub message: String,
}

/// The sorts of failure. Each number is the status that crosses the ABI, where 0 is success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum ErrorKind {
    /// None of the others.
    Other = 1,
    /// The device lacks a feature.
    Unsupported = 2,
    /// The device or the host has too little memory.
    OutOfMemory = 3,
    /// A kernel could not be compiled.
    Compile = 4,
    /// A work-item broke a rule, such as a buffer's bounds.
    Fault = 5,
    /// The device can do no more work.
    DeviceLost = 6,
    /// An environment variable has a value that makes no sense.
    Configuration = 7,
    /// The target leaves out this optional call.
    NotOffered = 8,
    /// A callback of the host's said that it failed.
    Callback = 9,
    /// The dispatch was stopped by [`cancel`](crate::Target::cancel).
    Cancelled = 10,
}

impl Error {
    /// An error of `kind` that reads as `message`.
    pub fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// How a dispatch ends that was cancelled.
    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the work was cancelled")
    }

    pub(crate) fn not_offered(call: &str) -> Self {
        Self::new(ErrorKind::NotOffered, format!("the target does not offer `{call}`"))
    }

    pub(crate) fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        Self::new(
            ErrorKind::DeviceLost,
            format!("the target panicked: {}", panic_message(&*payload)),
        )
    }

    /// The error that a status other than 0 stands for. A newer target may know more kinds.
    pub fn from_status(status: u32, message: String) -> Self {
        use ErrorKind::*;
        let kinds = [
            Unsupported,
            OutOfMemory,
            Compile,
            Fault,
            DeviceLost,
            Configuration,
            NotOffered,
            Callback,
            Cancelled,
        ];
        let kind = kinds.into_iter().find(|&kind| kind as u32 == status).unwrap_or(Other);
        if message.is_empty() {
            return Self::new(kind, format!("the target failed with status {status}"));
        }
        Self { kind, message }
    }
}

/// What a caught panic said.
#[doc(hidden)]
pub fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
