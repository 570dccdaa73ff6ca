//! The text of LLVM IR, as clang writes it at `-O0`, to SPIR-V.
//!
//! LLVM's pointers have no pointee type and SPIR-V's have. Here every pointer points to bytes, is
//! moved by a byte offset and is cast for each access, so no type is ever guessed. Built-in
//! functions stay calls, to imports named `rt._Z...`, which the reader resolves.

mod call;
mod constant;
mod cursor;
mod entry;
mod function;
mod image;
mod lines;
mod operation;
mod outline;
mod types;
mod writer;

use rustc_hash::FxHashMap;
use spirv::{AddressingModel, Capability, MemoryModel, Op};

use cursor::Cursor;
use outline::Outline;
use types::{Facts, Kind, Type};
use writer::{Id, Section, Writer};

/// The error says what could not be translated.
type Result<T> = std::result::Result<T, String>;

/// How deeply types and constants may nest.
const MOST_DEPTH: u32 = 200;

#[derive(Clone, Copy)]
struct Value {
    id: Id,
    ty: Type,
    /// What `id` points to in SPIR-V, if that is not bytes.
    pointee: Option<Id>,
}

struct Translator<'a> {
    outline: &'a Outline<'a>,
    out: Writer,
    opencl_std: Id,
    types: Vec<Facts>,
    type_of_kind: FxHashMap<Kind, Type>,
    type_of_name: FxHashMap<&'a str, Type>,
    /// The variables that nothing has asked for yet.
    unwritten: FxHashMap<&'a str, Cursor<'a>>,
    variables: FxHashMap<&'a str, Value>,
    /// Constant arrays of one repeated byte, by that byte and their size.
    fills: FxHashMap<(u8, u64), Value>,
    functions: FxHashMap<&'a str, function::Callee<'a>>,
    /// Functions that are called or exported, and not yet written.
    wanted: Vec<&'a str>,
    /// The string of each source file that a line has named.
    files: FxHashMap<&'a str, Id>,
    /// The values of the function at hand.
    locals: FxHashMap<&'a str, Value>,
    /// Whether operations become instructions of a function, rather than constants.
    in_function: bool,
    depth: u32,
    uniform_groups: bool,
}

pub(super) fn translate(llvm: &str, uniform_groups: bool) -> Result<Vec<u8>> {
    let outline = Outline::new(llvm);
    let mut out = Writer::default();
    for capability in [Capability::Addresses, Capability::Linkage, Capability::Kernel] {
        out.require(capability);
    }
    let opencl_std = out.id();
    let import = [vec![opencl_std], writer::string("OpenCL.std")].concat();
    out.write(Section::Preamble, Op::ExtInstImport, &import);
    let model = [AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32];
    out.write(Section::Preamble, Op::MemoryModel, &model);
    let mut translator = Translator {
        outline: &outline,
        out,
        opencl_std,
        types: Vec::new(),
        type_of_kind: FxHashMap::default(),
        type_of_name: FxHashMap::default(),
        unwritten: outline.variables.iter().copied().collect(),
        variables: FxHashMap::default(),
        fills: FxHashMap::default(),
        functions: FxHashMap::default(),
        wanted: Vec::new(),
        files: FxHashMap::default(),
        locals: FxHashMap::default(),
        in_function: false,
        depth: 0,
        uniform_groups,
    };
    for &(name, _) in &outline.variables {
        translator.variable(name).map_err(|why| format!("in {}, {why}", cursor::text(name)))?;
    }
    translator.in_function = true;
    translator.write_functions()?;
    translator.out.finish()
}

impl Translator<'_> {
    /// Runs one level of a recursion whose depth the source decides.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MOST_DEPTH {
            return Err(format!("a type or an initializer is nested more than {MOST_DEPTH} deep"));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// Computes a value whose SPIR-V type is `ty`.
    fn compute(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        if self.in_function {
            return self.out.compute(Section::Body, op, ty, operands);
        }
        self.out.intern(Op::SpecConstantOp, Some(ty), &[&[op as u32], operands].concat())
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[u32]) -> Value {
        Value { id: self.compute(op, self.facts(ty).id, operands), ty, pointee: None }
    }

    /// `value` with the SPIR-V type of its LLVM type.
    fn plain(&mut self, value: Value) -> Value {
        let byte = self.ty(Kind::Int(8));
        match value.pointee {
            Some(pointee) if pointee != self.facts(byte).id => {
                self.apply(Op::Bitcast, value.ty, &[value.id])
            }
            _ => Value { pointee: None, ..value },
        }
    }

    /// `pointer` as a pointer to `ty`.
    fn typed(&mut self, pointer: Value, ty: Type) -> Result<Id> {
        let Kind::Pointer(class) = self.facts(pointer.ty).kind else {
            return Err("something other than a pointer is dereferenced".into());
        };
        let byte = self.ty(Kind::Int(8));
        let wanted = self.facts(ty).id;
        if pointer.pointee.unwrap_or(self.facts(byte).id) == wanted {
            return Ok(pointer.id);
        }
        let ty = self.pointer_to(class, wanted);
        Ok(self.compute(Op::Bitcast, ty, &[pointer.id]))
    }
}
