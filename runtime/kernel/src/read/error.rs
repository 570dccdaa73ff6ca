//! Why a module is refused.

use std::fmt;

pub(super) type Result<T, E = ReadError> = std::result::Result<T, E>;

/// Why a module could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The bytes are something else.
    #[error(
        "this is not a SPIR-V module, for it does not start with SPIR-V's magic number; give a \
         binary module, as made by `clang -c --target=spirv64` or `spirv-as`"
    )]
    NotSpirv,
    /// The module is cut off, or breaks a rule of SPIR-V.
    #[error(
        "the SPIR-V module is damaged{place}: {problem}; build it again, or check it with \
         spirv-val"
    )]
    Damaged {
        /// What is wrong.
        problem: String,
        /// Where.
        place: Box<Place>,
    },
    /// The module needs something that Raddle lacks.
    #[error("{feature} is not supported{place}; {cure}")]
    Unsupported {
        /// What it needs.
        feature: String,
        /// What to do instead.
        cure: &'static str,
        /// Where.
        place: Box<Place>,
    },
    /// The module uses a function or a variable that it only declares.
    #[error(
        "the imported {} {symbol:?} is not defined{place}; define it in the module, or link the \
         module with one that does",
        if *.is_function { "function" } else { "variable" }
    )]
    Undefined {
        /// Its linkage name.
        symbol: String,
        /// Whether it is a function.
        is_function: bool,
        /// Where it is used.
        place: Box<Place>,
    },
    /// The module passes one of the reader's limits.
    #[error("{problem}{place}; keep large data in buffers, and reach it through pointers")]
    TooLarge {
        /// Which limit.
        problem: String,
        /// Where.
        place: Box<Place>,
    },
    /// A value was given for a specialization constant that the module lacks.
    #[error("the module has no specialization constant with id {id}; {}", list_ids(.known))]
    UnknownSpecConstant {
        /// The id that was given.
        id: u32,
        /// The ids that the module has.
        known: Vec<u32>,
    },
    /// A value of another size was given for a specialization constant.
    #[error("specialization constant {id} takes {expected} byte(s), but {given} given")]
    SpecConstantSize {
        /// Its id.
        id: u32,
        /// Its size.
        expected: usize,
        /// The size of the value.
        given: usize,
    },
}

fn list_ids(ids: &[u32]) -> String {
    if ids.is_empty() { "it has none, so give none".into() } else { format!("its ids are {ids:?}") }
}

/// A place in a module, as far as it is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The function's name.
    pub function: Option<String>,
    /// The instruction's name, and its offset in words from the module's start.
    pub instruction: Option<(String, usize)>,
}

/// Shows as a parenthesis with a space before it, or as nothing.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.instruction, &self.function) {
            (Some((name, word)), Some(function)) => {
                write!(f, " ({name} at word {word}, in function {function:?})")
            }
            (Some((name, word)), None) => write!(f, " ({name} at word {word})"),
            (None, Some(function)) => write!(f, " (in function {function:?})"),
            (None, None) => Ok(()),
        }
    }
}

impl ReadError {
    pub(super) fn placed(mut self, fill: impl FnOnce(&mut Place)) -> Self {
        if let Self::Damaged { place, .. }
        | Self::Unsupported { place, .. }
        | Self::Undefined { place, .. }
        | Self::TooLarge { place, .. } = &mut self
        {
            fill(place);
        }
        self
    }

    pub(super) fn in_function(self, name: &str) -> Self {
        self.placed(|place| {
            place.function.get_or_insert_with(|| name.to_owned());
        })
    }
}

pub(super) fn damaged(problem: impl Into<String>) -> ReadError {
    ReadError::Damaged { problem: problem.into(), place: Box::default() }
}

pub(super) fn unsupported(feature: impl Into<String>, cure: &'static str) -> ReadError {
    ReadError::Unsupported { feature: feature.into(), cure, place: Box::default() }
}

pub(super) fn undefined(symbol: &str, is_function: bool) -> ReadError {
    let symbol = super::linkage_name(symbol).to_owned();
    ReadError::Undefined { symbol, is_function, place: Box::default() }
}

pub(crate) fn too_large(problem: impl Into<String>) -> ReadError {
    ReadError::TooLarge { problem: problem.into(), place: Box::default() }
}

/// Fails unless the operands of an instruction or a call are as they must be.
pub(super) fn require(operands_fit: bool) -> Result<()> {
    if operands_fit { Ok(()) } else { Err(mistyped()) }
}

pub(super) fn mistyped() -> ReadError {
    damaged("the operands or the result are of the wrong number or type")
}

pub(super) const ONE_LEVEL: &str = "use an image of one level, with one sample a texel";
pub(super) const USE_LAUNCHES: &str = "use buffers, and launch each kernel from the host";
pub(super) const COMPUTE_ONLY: &str = "keep to what OpenCL kernels and compute shaders have";
pub(super) const AVOID_EXTENSION: &str = "build the module without the feature that needs it";
