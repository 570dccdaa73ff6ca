//! Everything that can go wrong.

use std::path::PathBuf;
use std::sync::Arc;

use raddle_kernel::ir::Type;
use raddle_kernel::reflect::Binding;
use raddle_kernel::source::SourceError;
use raddle_kernel::{LinkError, ReadError};
use raddle_mux::ErrorKind;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. It shows as whole sentences that give the cause and the cure, so it has no `source`.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum Error {
    /// No device has this name.
    #[error("there is no device {name:?}; {}", choices("devices", .known))]
    #[non_exhaustive]
    NoSuchDevice { name: String, known: Vec<String> },

    /// A target's library, or a folder of them, cannot be used.
    #[error("skipped {}: {problem}", .path.display())]
    #[non_exhaustive]
    Library { path: PathBuf, problem: String },

    /// A target or one of its devices, named by `origin`, failed.
    #[error("{origin}: {message}")]
    #[non_exhaustive]
    Target { origin: String, kind: ErrorKind, message: String },

    /// The device lacks a capability.
    #[error("{device} cannot {action}; {cure}")]
    #[non_exhaustive]
    Incapable { device: String, action: &'static str, cure: &'static str },

    /// A file cannot be read.
    #[error("cannot read {}: {problem}", .path.display())]
    #[non_exhaustive]
    File { path: PathBuf, problem: String },

    /// OpenCL C or GLSL did not compile.
    #[error("{0}")]
    Source(Arc<SourceError>),

    /// A SPIR-V module is damaged, or needs what Raddle lacks.
    #[error("{0}")]
    Module(ReadError),

    /// Modules cannot be linked.
    #[error("{0}")]
    Link(LinkError),

    /// A specialization constant was given a value of another type.
    #[error("specialization constant {id} has type {expected}, but a value of {given} was given")]
    #[non_exhaustive]
    ConstantType { id: u32, expected: Type, given: Type },

    /// A specialization constant was given two values.
    #[error("specialization constant {id} was given twice; give it one value")]
    #[non_exhaustive]
    ConstantTwice { id: u32 },

    /// The module has no kernel of this name.
    #[error("the module has no kernel {name:?}; {}", choices("kernels", .known))]
    #[non_exhaustive]
    NoSuchKernel { name: String, known: Vec<String> },

    /// The device has no built-in kernel of this name.
    #[error("{device} has no built-in kernel {name:?}; {}", choices("built-in kernels", .known))]
    #[non_exhaustive]
    NoSuchBuiltin { device: String, name: String, known: Vec<String> },

    /// The device has no counter of this name.
    #[error("the device has no counter {name:?}; {}", choices("counters", .known))]
    #[non_exhaustive]
    NoSuchCounter { name: String, known: Vec<String> },

    /// A new argument is for a launch that was not recorded.
    #[error("there is no launch {nth}: {launches} recorded, and they count from 0")]
    #[non_exhaustive]
    NoSuchLaunch { nth: usize, launches: usize },

    /// A new argument is for a parameter that the kernel lacks.
    #[error("{kernel:?} has no argument {index}: it takes {parameters}, and they count from 0")]
    #[non_exhaustive]
    NoSuchArgument { kernel: String, index: usize, parameters: usize },

    /// Bytes are not those of a saved module.
    #[error("cannot load the saved module: {problem}")]
    #[non_exhaustive]
    Saved { problem: String },

    /// A checked launch was asked of a module that takes none.
    #[error(
        "the module came from `without_checks`; launch it unchecked, or use the one that it was \
         made from"
    )]
    NeverChecked,

    /// A launch cannot follow raw pointers.
    #[error("cannot launch {kernel:?} with raw pointers: {problem}")]
    #[non_exhaustive]
    Pointer { kernel: String, problem: String },

    /// A block does not fit its memory, or the other side of its copy.
    #[error("cannot use the block: {problem}")]
    #[non_exhaustive]
    Block { problem: String },

    /// An image cannot be made, or does not suit its command.
    #[error("cannot use the image: {problem}")]
    #[non_exhaustive]
    Image { problem: String },

    /// The host asked for the address of memory that it cannot see.
    #[error(
        "the host cannot see device-local memory; make the buffer in `MemoryKind::HostVisible`"
    )]
    DeviceLocal,

    /// A device cannot be divided in this way.
    #[error(
        "cannot divide {device} into parts of {units:?} compute units: there must be a part, each \
         needs at least 1, and it has {has} in all"
    )]
    #[non_exhaustive]
    Partition { device: String, units: Vec<u32>, has: u32 },

    /// A launch has too many arguments, or too few.
    #[error("kernel {kernel:?} takes {expected} argument(s), but {given} given: {parameters}")]
    #[non_exhaustive]
    ArgumentCount { kernel: String, expected: usize, given: usize, parameters: String },

    /// An argument was given by a name that no parameter has.
    #[error("{kernel:?} has no parameter {name:?}; {}", choices("named parameters", .known))]
    #[non_exhaustive]
    NoSuchParameter { kernel: String, name: String, known: Vec<String> },

    /// A binding or a push constant of a shader was given nothing.
    #[error("argument {index}{} of {kernel:?}, {binding}, is not bound; give it {expected}", aside(.name))]
    #[non_exhaustive]
    Unbound {
        kernel: String,
        index: usize,
        name: Option<String>,
        binding: Binding,
        expected: String,
    },

    /// An argument does not suit its parameter.
    #[error("argument {index}{} of {kernel:?} is {expected}, but {given} was given", aside(.name))]
    #[non_exhaustive]
    Argument { kernel: String, index: usize, name: Option<String>, expected: String, given: String },

    /// A launch's global size, offset or range of groups makes no sense.
    #[error("cannot launch {kernel:?}: {problem}")]
    #[non_exhaustive]
    Grid { kernel: String, problem: String },

    /// A launch's local size is not one that the kernel or the device takes.
    #[error("cannot launch {kernel:?} with the local size {local:?}: {problem}")]
    #[non_exhaustive]
    LocalSize { kernel: String, local: Vec<u64>, problem: String },

    /// Something needs more memory than the device allows.
    #[error("{what} needs {bytes} bytes, but {device} allows {limit}; {cure}")]
    #[non_exhaustive]
    TooLarge { what: String, bytes: u128, device: String, limit: u64, cure: &'static str },

    /// The host has too little memory.
    #[error("the host has no room for {bytes} more bytes; free some memory")]
    #[non_exhaustive]
    OutOfMemory { bytes: usize },

    /// A range does not lie within its buffer.
    #[error("the range {start}..{end} does not lie within a buffer of length {length}")]
    #[non_exhaustive]
    Range { start: u128, end: u128, length: usize },

    /// Bytes cannot be viewed as elements of a type.
    #[error("cannot make a buffer of `{element}`: {problem}")]
    #[non_exhaustive]
    Element { element: &'static str, problem: String },

    /// The two sides of a copy or a write differ in size.
    #[error("cannot copy {from} bytes to a region of {to}; slice the larger one")]
    #[non_exhaustive]
    SizeMismatch { from: usize, to: usize },

    /// The two sides of a copy overlap.
    #[error("the source and the destination of a copy overlap; copy through another buffer")]
    Overlap,

    /// A fill's region is not a whole number of patterns.
    #[error(
        "cannot fill {size} bytes with a pattern of {pattern}: it must fit a whole number of times"
    )]
    #[non_exhaustive]
    Pattern { size: usize, pattern: usize },

    /// An object of one device was used with another.
    #[error("{what} belongs to {owner}, but was used on {device}; make one there")]
    #[non_exhaustive]
    WrongDevice { what: String, owner: String, device: String },

    /// A thread used a buffer that it has mapped, and would have waited for itself.
    #[error("this thread has the buffer mapped; return from `map` or `map_mut` before using it")]
    Mapped,

    /// A signal would not raise its semaphore.
    #[error("a semaphore only rises, so it cannot be signalled to {value} after {reached}")]
    #[non_exhaustive]
    Signal { value: u64, reached: u64 },

    /// The end of other work was given as a signal.
    #[error("the point of a `Pending` can only be waited for; signal a `Semaphore` of your own")]
    WaitOnly,

    /// A callback in a command buffer failed or panicked, for this reason.
    #[error("a callback failed: {0}")]
    Callback(String),

    /// A callback would have waited for work that may be waiting for the callback.
    #[error(
        "a callback cannot wait for work, since its device may be waiting for it; record a read \
         before it, or hand the rest to another thread"
    )]
    InCallback,

    /// Work waited for a semaphore that nothing can signal any more.
    #[error(
        "the work waited for a semaphore that was dropped first; keep it until it is signalled"
    )]
    Abandoned,

    /// The program cancelled the work or failed a semaphore, for this reason.
    #[error("{0}")]
    Cancelled(String),

    /// The process is a fork of one that had begun to run work.
    #[error(
        "this process was forked after Raddle had begun to run work, and its threads were left \
         behind; fork before the first launch, or start a new program"
    )]
    Forked,
}

impl Error {
    /// Whether the caller's input is at fault, rather than the work or the machine.
    pub fn is_invalid_input(&self) -> bool {
        match self {
            Self::Target { kind, .. } => *kind == ErrorKind::Configuration,
            Self::Source(error) => !matches!(
                **error,
                SourceError::NoClang { .. }
                    | SourceError::NoGlslang { .. }
                    | SourceError::Process(_)
            ),
            Self::OutOfMemory { .. }
            | Self::Abandoned
            | Self::Cancelled(_)
            | Self::Callback(_)
            | Self::Forked => false,
            _ => true,
        }
    }

    pub(crate) fn unless_same_size(from: usize, to: usize) -> Result<()> {
        if from == to { Ok(()) } else { Err(Self::SizeMismatch { from, to }) }
    }

    #[doc(hidden)]
    pub fn target(origin: impl ToString, error: raddle_mux::Error) -> Self {
        Self::Target { origin: origin.to_string(), kind: error.kind, message: error.message }
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        Self::Module(error)
    }
}

impl From<LinkError> for Error {
    fn from(error: LinkError) -> Self {
        Self::Link(error)
    }
}

impl From<SourceError> for Error {
    fn from(error: SourceError) -> Self {
        Self::Source(Arc::new(error))
    }
}

fn choices(plural: &str, known: &[String]) -> String {
    match known {
        [] => format!("there are no {plural} at all"),
        _ => format!("the {plural} are {}", known.join(", ")),
    }
}

fn aside(name: &Option<String>) -> String {
    name.as_ref().map_or(String::new(), |name| format!(" ({name:?})"))
}
