//! Everything that can go wrong.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use raddle_mux::ErrorKind;

use crate::Strategy;

/// The result of a call on a scheduler.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. It shows as whole sentences that give the cause and the cure, so it has no `source`.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum Error {
    /// A device, or the work that it was given, failed.
    #[error("{0}")]
    Runtime(Box<raddle_core::Error>),

    /// No strategy has this name or number.
    #[error("there is no strategy {name:?}; the strategies are {}", Strategy::list())]
    #[non_exhaustive]
    NoSuchStrategy { name: String },

    /// A scheduler cannot be made of these devices.
    #[error("cannot make a scheduler: {problem}")]
    #[non_exhaustive]
    Devices { problem: String },

    /// A device is not one of the scheduler's.
    #[error("{device} is not one of the scheduler's devices, which are {}", .known.join(", "))]
    #[non_exhaustive]
    NotAMember { device: String, known: Vec<String> },

    /// A job allows no device.
    #[error("the job's device mask is empty; name a device, or give no mask")]
    EmptyMask,

    /// No device may take a launch.
    #[error("no device can run {kernel:?}: {problem}")]
    #[non_exhaustive]
    NoDevice { kernel: String, problem: String },

    /// A strategy cannot place a launch.
    #[error("the strategy {strategy} cannot run {kernel:?}: {problem}")]
    #[non_exhaustive]
    Strategy { strategy: Strategy, kernel: String, problem: &'static str },

    /// The jobs of a graph, numbered from 0 as they were added, wait for each other.
    #[error("the jobs {jobs:?} of the graph wait for each other in a cycle; remove one order")]
    #[non_exhaustive]
    Cycle { jobs: Vec<usize> },

    /// A graph was given an order for a job of another graph.
    #[error("the graph has no job {job}; order the jobs that its `add` returned")]
    #[non_exhaustive]
    NoSuchJob { job: usize },

    /// The ranges that a job states make no sense.
    #[error("the range stated for argument {argument} of {kernel:?} {problem}")]
    #[non_exhaustive]
    Stated { kernel: String, argument: usize, problem: String },

    /// A splitter failed, panicked or broke a rule.
    #[error("the splitter of {kernel:?} {problem}")]
    #[non_exhaustive]
    Splitter { kernel: String, problem: String },

    /// A splitter cannot be unregistered.
    #[error("no such splitter is registered")]
    SplitterNotFound,

    /// The queue has no room.
    #[error("{limit} jobs are unfinished; wait for one, or raise `queue_limit`")]
    #[non_exhaustive]
    Full { limit: usize },

    /// The program cancelled a job.
    #[error("the job was cancelled")]
    Cancelled,

    /// A job or a task did not begin in time.
    #[error("the work had not begun by its deadline, and was not run")]
    Deadline,

    /// The smallest part of a launch needs more memory than a device has.
    #[error("{kernel:?} needs {bytes} bytes at once, but {device} has room for {room}; {cure}")]
    #[non_exhaustive]
    DoesNotFit { kernel: String, bytes: u64, device: String, room: u64, cure: String },

    /// The host has too little memory.
    #[error("the host has no room for {bytes} more bytes; free some memory")]
    #[non_exhaustive]
    OutOfMemory { bytes: usize },

    /// A config file is wrong.
    #[error("{}{}: {problem}", .path.display(), .line.map_or(String::new(), |line| format!(":{line}")))]
    #[non_exhaustive]
    Config { path: PathBuf, line: Option<usize>, problem: String },

    /// A config file could not be written.
    #[error("cannot write {}: {cause}", .path.display())]
    #[non_exhaustive]
    ConfigNotSaved { path: PathBuf, cause: String },

    /// A setting, or what was said of a task, makes no sense.
    #[error("`{key}` {problem}")]
    #[non_exhaustive]
    Setting { key: String, problem: String },

    /// No GPU executor has the name that was given.
    #[error("{0}")]
    NoSuchExecutor(String),

    /// The GPU was chosen for a task, but no executor took it.
    #[error("{task} cannot go to a GPU: {problem}")]
    #[non_exhaustive]
    NoGpu { task: String, why: Unavailable, problem: String },

    /// A task's body failed or panicked, or the work that it queued failed.
    #[error("{task} failed on {place}: {cause}")]
    #[non_exhaustive]
    Task { task: String, place: String, cause: String },

    /// A task did not end in time.
    #[error("{task} had not ended after its timeout of {timeout:?}")]
    #[non_exhaustive]
    TimedOut { task: String, timeout: Duration },

    /// Data is gone with a device.
    #[error(
        "bytes {bytes:?} of {buffer} were lost with {device}, which held their only copy or was \
         changing them; write them again"
    )]
    #[non_exhaustive]
    DataLost { buffer: String, bytes: Range<u64>, device: String },

    /// A checked part with stated ranges made a bad access.
    #[error(
        "a stated range may be too small: a part was given only the bytes {stated}, and counting \
         from their start, {fault}"
    )]
    #[non_exhaustive]
    BeyondStated { stated: String, fault: String },
}

impl Error {
    /// Whether the caller's input is at fault, rather than the work or the machine.
    pub fn is_invalid_input(&self) -> bool {
        match self {
            Self::Runtime(error) => error.is_invalid_input(),
            Self::NoGpu { why, .. } => {
                matches!(why, Unavailable::Unregistered | Unavailable::Unnamed)
            }
            Self::Splitter { .. }
            | Self::ConfigNotSaved { .. }
            | Self::Task { .. }
            | Self::TimedOut { .. }
            | Self::Full { .. }
            | Self::Cancelled
            | Self::Deadline
            | Self::DoesNotFit { .. }
            | Self::OutOfMemory { .. }
            | Self::BeyondStated { .. }
            | Self::DataLost { .. } => false,
            _ => true,
        }
    }

    /// The sort of failure, as a target would give it.
    pub(crate) fn kind(&self) -> ErrorKind {
        match self {
            Self::Runtime(error) => match **error {
                raddle_core::Error::Target { kind, .. } => kind,
                raddle_core::Error::Callback(_) => ErrorKind::Callback,
                raddle_core::Error::OutOfMemory { .. } => ErrorKind::OutOfMemory,
                raddle_core::Error::Incapable { .. } => ErrorKind::Unsupported,
                _ => ErrorKind::Other,
            },
            Self::Cancelled => ErrorKind::Cancelled,
            Self::BeyondStated { .. } => ErrorKind::Fault,
            Self::DoesNotFit { .. } | Self::OutOfMemory { .. } => ErrorKind::OutOfMemory,
            Self::NoDevice { .. } | Self::Strategy { .. } => ErrorKind::Unsupported,
            _ => ErrorKind::Other,
        }
    }
}

impl From<raddle_core::Error> for Error {
    fn from(error: raddle_core::Error) -> Self {
        Self::Runtime(Box::new(error))
    }
}

/// For the scheduler's own device, which is not lost when one of its members is.
impl From<Error> for raddle_mux::Error {
    fn from(error: Error) -> Self {
        // A kernel's fault reads the same whichever member met it.
        if let Error::Runtime(inner) = &error
            && let raddle_core::Error::Target { kind: ErrorKind::Fault, message, .. } = &**inner
        {
            return Self::new(ErrorKind::Fault, message);
        }
        let kind = Some(error.kind()).filter(|&kind| kind != ErrorKind::DeviceLost);
        Self::new(kind.unwrap_or(ErrorKind::Other), error)
    }
}

/// Why no GPU executor took a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unavailable {
    /// None is registered, or none of the name that the task gave; or, for a launch, none on one of
    /// the scheduler's devices.
    Unregistered,
    /// It has been stopped, or the scheduler has disabled its device.
    Stopped,
    /// Its device is lost.
    Failed,
    /// It holds as many tasks as it may.
    Full,
    /// The task had to name one, since several could take it or since its policy says so.
    Unnamed,
}
