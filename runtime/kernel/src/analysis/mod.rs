//! Facts about a function. Each holds until the function's control flow or values change.

mod bits;
mod loops;
mod origins;
mod uses;

pub use crate::ir::cfg::Cfg;
pub use bits::{Bounds, constant_offset, trailing_zeros};
pub use loops::{Loop, Loops};
pub use origins::{Origins, pointer_sources};
pub use uses::{floating_uses, uses, uses_in};
