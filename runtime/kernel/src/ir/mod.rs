//! The intermediate representation: scalar SSA with block parameters and byte-addressed memory.
//!
//! Every value is one number or pointer. The reader splits vectors, structs and arrays, and turns
//! their layouts into byte offsets, so nothing after it knows an aggregate. No operation makes
//! poison or traps: [`eval`] gives each one's result for every input.
//!
//! [`Op`] lists the operations, [`Function`] holds them, [`Builder`] makes them, and [`verify`]
//! states the rules. A later release adds an operation only for modules that this one refuses, so a
//! compiler should refuse any that it does not know.

mod builder;
pub(crate) mod cfg;
pub mod eval;
mod function;
mod handles;
mod math_fn;
mod module;
mod op;
mod print;
mod remarks;
mod verify;

pub use crate::types::{Space, Type};
pub use builder::Builder;
pub use function::{BlockData, Edge, Exit, Function, Node, Slot};
pub use handles::{Block, FunctionId, GlobalId, SlotId, Value};
pub use math_fn::MathFn;
pub use module::{Allocation, Global, Kernel, Module, Relocation};
pub use op::{
    AtomicOp, BinaryOp, Components, Conversion, GroupOp, ImageOp, Op, Predicate, Query, Reduction,
    Scope, UnaryOp,
};
pub use remarks::SourceLine;
pub(crate) use remarks::{Fences, Remarks};
pub use verify::{VerifyError, verify};
