//! The intermediate representation: scalar SSA with block parameters and byte-addressed memory.
//!
//! Every value is one number or pointer. The reader splits vectors, structs and arrays, and turns
//! their layouts into byte offsets, so nothing after it knows an aggregate. No operation makes
//! poison or traps: [`eval`] gives each one's result for every input.
//!
//! [`Op`] lists the operations, [`Function`] holds them, [`Builder`] makes them, and [`verify`]
//! states the rules.

mod builder;
pub mod eval;
mod function;
mod math_fn;
mod module;
mod op;
mod print;
mod remarks;
mod types;
mod verify;

pub use builder::Builder;
pub use function::{Block, BlockData, Edge, Exit, Function, Node, Slot, SlotId, Value};
pub use math_fn::MathFn;
pub use module::{Allocation, FunctionId, Global, GlobalId, Kernel, Module, Relocation};
pub use op::{
    AtomicOp, BinaryOp, Components, Conversion, GroupOp, ImageOp, Op, Predicate, Query, Reduction,
    Scope, UnaryOp,
};
pub use remarks::SourceLine;
pub(crate) use remarks::{Fences, Remarks};
pub use types::{Space, Type};
pub use verify::{VerifyError, verify};

/// Declares a typed index into one of the IR's arenas.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// The handle of the entry at `index`.
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// The entry's place in its arena.
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }
    };
}
use handle;
