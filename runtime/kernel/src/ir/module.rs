//! A module: functions, variables and kernels.

use super::{Function, FunctionId, GlobalId, Op, Slot, SlotId, Space};
use crate::reflect::{Signature, SpecConstant};

/// All that one SPIR-V module holds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Module {
    /// Its functions, by [`FunctionId`].
    pub functions: Vec<Function>,
    /// Its variables, by [`GlobalId`].
    pub globals: Vec<Global>,
    /// Its entry points.
    pub kernels: Vec<Kernel>,
    /// The functions that it offers to other modules, by their linkage names, if it has no kernels.
    pub exports: Vec<(String, FunctionId)>,
    /// Its specialization constants. Their values are already in the functions.
    pub spec_constants: Vec<SpecConstant>,
}

/// An entry point.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// What it takes.
    pub signature: Signature,
    /// A function with no parameters and no results, which nothing calls. It alone reads the
    /// kernel's arguments.
    pub function: FunctionId,
}

/// A variable outside any function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Global {
    /// Its name, where the module kept it.
    pub name: Option<String>,
    /// `Local` (one for each work-group, undefined at first), `Global` (one for the module, kept
    /// from launch to launch) or `Constant`.
    pub space: Space,
    /// Its size in bytes.
    pub size: u64,
    /// Its alignment, a power of two.
    pub align: u64,
    /// Its first bytes at the start; the rest are zero.
    pub initial: Vec<u8>,
    /// The pointers among those bytes.
    pub relocations: Vec<Relocation>,
}

impl Global {
    /// One of zeros, with no name.
    pub fn new(space: Space, size: u64, align: u64) -> Self {
        Self { name: None, space, size, align, initial: Vec::new(), relocations: Vec::new() }
    }

    /// How many of its first bytes may start as other than zero.
    pub(crate) fn initial_size(&self) -> u64 {
        let ends = self.relocations.iter().map(|relocation| relocation.at + 8);
        ends.fold(self.initial.len() as u64, u64::max)
    }

    /// Puts its first value into at least [`initial_size`](Self::initial_size) zeros. `address`
    /// says where the variables lie that it points to.
    pub(crate) fn initialize(&self, bytes: &mut [u8], address: impl Fn(GlobalId) -> u64) {
        bytes[..self.initial.len()].copy_from_slice(&self.initial);
        for &Relocation { at, target, addend } in &self.relocations {
            let pointer = address(target).wrapping_add_signed(addend);
            bytes[at as usize..][..8].copy_from_slice(&pointer.to_le_bytes());
        }
    }
}

/// A pointer in a variable's initial value.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    /// Where its 8 bytes lie in the variable.
    pub at: u64,
    /// The variable that it points into, which is not a local one.
    pub target: GlobalId,
    /// Its distance in bytes from that variable's start.
    pub addend: i64,
}

/// A piece of memory that pointers come from, and that bounds their accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Allocation {
    /// The buffer or local argument with this index.
    Argument(u32),
    /// A variable of the module.
    Global(GlobalId),
    /// A private variable.
    Slot(SlotId),
}

impl Allocation {
    /// The allocation whose address `op` gives.
    pub fn of(op: Op) -> Option<Self> {
        match op {
            Op::Argument(index) => Some(Self::Argument(index)),
            Op::Global(id) => Some(Self::Global(id)),
            Op::Slot(id) => Some(Self::Slot(id)),
            _ => None,
        }
    }

    /// A number for it that a kernel can compute with. 0 stands for no allocation.
    pub fn code(self) -> u64 {
        match self {
            Self::Argument(index) => u64::from(index) << 2 | 1,
            Self::Global(id) => (id.index() as u64) << 2 | 2,
            Self::Slot(id) => (id.index() as u64) << 2 | 3,
        }
    }

    /// The allocation that has this [`code`](Self::code).
    pub fn from_code(code: u64) -> Option<Self> {
        let index = (code >> 2) as usize;
        match code & 3 {
            1 => Some(Self::Argument(index as u32)),
            2 => Some(Self::Global(GlobalId::new(index))),
            3 => Some(Self::Slot(SlotId::new(index))),
            _ => None,
        }
    }
}

impl Module {
    /// One with nothing but these variables.
    pub fn of_globals(globals: Vec<Global>) -> Self {
        Self { globals, ..Self::default() }
    }

    /// The kernel with this name.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.signature.name == name)
    }

    /// Names an allocation for an error. `slots` are those of the function that it may be in.
    pub fn describe(&self, allocation: Allocation, kernel: &Signature, slots: &[Slot]) -> String {
        let variable = |space: Space, name: &Option<String>| match name {
            Some(name) => format!("the {space} variable {name:?}"),
            None => format!("a {space} variable"),
        };
        match allocation {
            Allocation::Argument(index) => match &kernel.parameters[index as usize].name {
                Some(name) => format!("argument {index} ({name:?})"),
                None => format!("argument {index}"),
            },
            Allocation::Global(id) => {
                let global = &self.globals[id.index()];
                variable(global.space, &global.name)
            }
            Allocation::Slot(id) => variable(Space::Private, &slots[id.index()].name),
        }
    }
}
