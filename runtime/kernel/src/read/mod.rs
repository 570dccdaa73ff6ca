//! Reads SPIR-V into the IR: OpenCL's kernels, and Vulkan's compute shaders.
//!
//! `words` cuts the module into instructions and `sections` sorts them. `declarations` reads the
//! `types`, `constants` and variables. `body` lowers each function that an entry point reaches,
//! or an export if there is none, with `library` for the built-in functions. `kernels` wraps the
//! entry points.
//!
//! A shader has no parameters, only variables. Its functions take those as `captures`, which its
//! wrapper makes from the parameters of its `interface`.
//!
//! The input is never trusted: nothing recurses but on types, whose depth is limited, all growth
//! is charged to one budget, and each function is verified at the end.

mod body;
mod call_graph;
mod capabilities;
mod captures;
mod constants;
mod contract;
mod declarations;
mod error;
mod image_types;
mod interface;
mod kernels;
mod library;
mod mangling;
mod notes;
mod parameters;
mod sections;
mod specialize;
mod tables;
mod types;
pub(crate) mod words;

use rustc_hash::FxHashMap;

use crate::ir::{self, Function, FunctionId, GlobalId, Module};
use call_graph::CallGraph;
use constants::Constant;
use declarations::Declared;
pub(crate) use error::too_large;
pub use error::{Place, ReadError};
use error::{Result, damaged, unsupported};
pub(crate) use mangling::linkage_name;
pub(crate) use notes::Note;
use sections::Sections;
pub(crate) use sections::{CLANG_TWIN, MAX_GROUP_DECORATIONS, is_debug_set};
pub use specialize::specialize;
use types::{Layout, Types};
pub use words::module_bytes;
use words::{Id, Instruction};

/// Reads a SPIR-V module of either endianness. `specialization` gives the bits of specialization
/// constants by their `SpecId`.
pub fn read(spirv: &[u8], specialization: &[(u32, u64)]) -> Result<Module, ReadError> {
    let words = words::decode(spirv)?;
    let sections = Sections::new(&words)?;
    let mut reader = Reader {
        sections: &sections,
        types: Types::default(),
        declared: FxHashMap::default(),
        module: Module::default(),
        function_ids: FxHashMap::default(),
        requested: Vec::new(),
        tables: FxHashMap::default(),
        table_globals: FxHashMap::default(),
        group_size: sections.group_size(),
        evaluate: body::evaluate,
        budget: Budget::for_words(words.len()),
    };
    reader.declare_all(specialization)?;
    if sections.is_shader {
        reader.tables = tables::find(&reader);
    }

    let entries = sections.entry_points.iter().map(|entry| reader.function_id(entry.function));
    let entries = entries.collect::<Vec<_>>();
    for (name, id) in sections.exported_functions().filter(|_| entries.is_empty()) {
        let function = reader.function_id(id);
        reader.module.exports.push((name.to_owned(), function));
    }
    let (mut contractible, mut captures) = (Vec::new(), Vec::new());
    while let Some(&id) = reader.requested.get(reader.module.functions.len()) {
        let lowered = body::lower(&mut reader, id)?;
        reader.module.functions.push(lowered.function);
        contractible.push(lowered.contractible);
        captures.push(lowered.captures);
    }
    captures::pass_down(&mut reader.module.functions, &mut captures, &mut reader.budget)?;
    for (entry, &function) in sections.entry_points.iter().zip(&entries) {
        let kernel = match sections.is_shader {
            true => body::wrap_shader(&mut reader, entry, function, &captures[function.index()]),
            false => kernels::wrap(&mut reader, entry, function),
        };
        reader.module.kernels.push(kernel.map_err(|error| error.in_function(&entry.name))?);
    }

    let Reader { mut module, mut budget, .. } = reader;
    for function in &module.functions {
        ir::verify(&module, function).map_err(|error| damaged(error.to_string()))?;
    }
    let graph = CallGraph::new(&module)?;
    // A function is contracted if some kernel reaches it, and each one that does allows that.
    let mut contracts = vec![None; module.functions.len()];
    for (entry, kernel) in sections.entry_points.iter().zip(&mut module.kernels) {
        let reached = graph.reached_from(kernel.function, &mut budget)?;
        graph.fill_signature(kernel, &reached, &module.globals);
        for function in reached {
            *contracts[function.index()].get_or_insert(true) &= !entry.contraction_off;
        }
    }
    for (index, candidates) in contractible.iter().enumerate() {
        if contracts[index] == Some(true) {
            contract::fuse(&mut module.functions[index], candidates);
        }
    }
    Ok(module)
}

/// Fails unless `words` are a whole module of kernels that needs no capability which the reader
/// lacks.
pub(crate) fn screen(words: &[u32]) -> Result<()> {
    match Sections::new(words)?.is_shader {
        true => Err(unsupported("linking a shader", "load it as a module of its own")),
        false => Ok(()),
    }
}

/// What is known of the module so far.
struct Reader<'w> {
    sections: &'w Sections<'w>,
    types: Types,
    declared: FxHashMap<Id, Declared>,
    module: Module,
    function_ids: FxHashMap<Id, FunctionId>,
    /// The SPIR-V id of each function, by [`FunctionId`]. Those past the module's are yet to read.
    requested: Vec<Id>,
    /// The variables that only ever hold one constant, with that constant.
    tables: FxHashMap<Id, Id>,
    /// Where each constant lies that is needed in memory.
    table_globals: FxHashMap<Id, GlobalId>,
    /// The constant that gives every shader its local size.
    group_size: Option<words::Instruction<'w>>,
    budget: Budget,
    /// Gives the value of an `OpSpecConstantOp`, which takes all that lowers a function's body.
    evaluate: fn(&mut Reader<'_>, &Instruction<'_>, &Layout) -> Result<Constant>,
}

impl Reader<'_> {
    /// The handle that a function has, or will have once it is read.
    fn function_id(&mut self, id: Id) -> FunctionId {
        *self.function_ids.entry(id).or_insert_with(|| {
            self.requested.push(id);
            FunctionId::new(self.requested.len() - 1)
        })
    }

    fn add_function(&mut self, function: Function) -> FunctionId {
        self.module.functions.push(function);
        FunctionId::new(self.module.functions.len() - 1)
    }
}

/// How much more a module may grow, in units of about one node. A few words can stand for very
/// many scalars, so time and memory are bounded by this rather than by the input's length.
struct Budget(u64);

impl Budget {
    fn for_words(words: usize) -> Self {
        Self((4 << 20) + 32 * words as u64)
    }

    fn spend(&mut self, units: u64) -> Result<()> {
        self.0 = self.0.checked_sub(units).ok_or_else(|| {
            too_large("the module grows to millions of operations once its aggregates are split")
        })?;
        Ok(())
    }
}
