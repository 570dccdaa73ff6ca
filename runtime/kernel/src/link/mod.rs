//! Links SPIR-V modules into one.
//!
//! `merge` puts their instructions in one space of ids, with `operands` to tell ids from literals,
//! `symbols` joins each import to its export, and `write` puts the result in SPIR-V's order.

mod merge;
mod operands;
mod symbols;
mod write;

use spirv::Op;

use crate::ReadError;
use merge::Merged;

/// What [`link`] makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LinkOutput {
    /// A module that can be run: all that its kernels use is defined. It exports nothing.
    Executable,
    /// A module to link again. It keeps its exports, and the imports that are still open.
    Library,
}

/// Why modules could not be linked. A module is named by its index among those given.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    /// None was given.
    #[error("there is nothing to link; give one module or more")]
    NoModules,
    /// One is damaged, or needs what Raddle lacks.
    #[error("module {module} cannot be linked: {cause}")]
    Input {
        /// Which.
        module: usize,
        /// Why.
        cause: ReadError,
    },
    /// A kernel uses a function or a variable that none defines.
    #[error(
        "{symbol:?} is used in module {module}, but no module defines it; link one that does, \
         and where it is not static"
    )]
    Undefined {
        /// Its linkage name.
        symbol: String,
        /// The first module that imports it.
        module: usize,
    },
    /// Two define one function, variable or kernel.
    #[error(
        "{symbol:?} is defined in both module {} and module {}; remove one, or make it static",
        .modules[0], .modules[1]
    )]
    Duplicate {
        /// Its linkage name.
        symbol: String,
        /// The two.
        modules: [usize; 2],
    },
    /// A declaration does not suit its definition.
    #[error(
        "{symbol:?} is {declared} in module {}, but {defined} in module {}, which defines it; \
         give both the same declaration",
        .modules[0], .modules[1]
    )]
    Mismatch {
        /// Its linkage name.
        symbol: String,
        /// What the importer takes it for.
        declared: String,
        /// What it is.
        defined: String,
        /// The importer, and the exporter.
        modules: [usize; 2],
    },
    /// Together they make a module that cannot be run, such as one with recursion.
    #[error("the linked module is refused: {0}")]
    Output(#[source] ReadError),
}

/// Links modules of any producers and versions. Debug information is left out, but for names.
pub fn link(modules: &[&[u8]], output: LinkOutput) -> Result<Vec<u8>, LinkError> {
    if modules.is_empty() {
        return Err(LinkError::NoModules);
    }
    let mut merged = Merged::default();
    for (module, spirv) in modules.iter().enumerate() {
        merged.add(module, spirv).map_err(|cause| LinkError::Input { module, cause })?;
    }
    let open = symbols::resolve(&mut merged, output)?;
    let spirv = write::write(merged).map_err(LinkError::Output)?;
    if output == LinkOutput::Library {
        return Ok(spirv);
    }
    // The reader alone knows which of the open imports are built-in functions.
    match crate::read(&spirv, &[]) {
        Ok(_) => Ok(spirv),
        Err(ReadError::Undefined { symbol, .. }) if let Some(&module) = open.get(&symbol) => {
            Err(LinkError::Undefined { symbol, module })
        }
        Err(error) => Err(LinkError::Output(error)),
    }
}

/// An id of the linked module.
type Id = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Word {
    Id(Id),
    Literal(u32),
}

impl Word {
    fn id(self) -> Option<Id> {
        if let Self::Id(id) = self { Some(id) } else { None }
    }

    fn bits(self) -> u32 {
        let (Self::Id(bits) | Self::Literal(bits)) = self;
        bits
    }
}

/// An instruction whose ids are known from its literals.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Instruction {
    op: Op,
    operands: Vec<Word>,
}

impl Instruction {
    fn with_ids(op: Op, ids: &[Id]) -> Self {
        Self { op, operands: ids.iter().copied().map(Word::Id).collect() }
    }

    /// One operand, or 0, which is no id, if it is missing.
    fn word(&self, index: usize) -> u32 {
        self.operands.get(index).map_or(0, |word| word.bits())
    }

    /// The operands from `index` on.
    fn words(&self, index: usize) -> Vec<u32> {
        self.operands.iter().skip(index).map(|word| word.bits()).collect()
    }

    fn ids(&self) -> impl Iterator<Item = Id> + '_ {
        self.operands.iter().filter_map(|word| word.id())
    }

    /// The id that a type, a constant or a variable defines.
    fn declared(&self) -> Id {
        self.word(usize::from(!self.op.is_type()))
    }
}
