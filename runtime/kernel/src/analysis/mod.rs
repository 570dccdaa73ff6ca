//! Facts about a function. Each holds until the function's control flow or values change.

mod bits;
mod cfg;
mod loops;
mod origins;

pub use bits::{Bounds, constant_offset, trailing_zeros};
pub use cfg::Cfg;
pub use loops::{Loop, Loops};
pub use origins::{Origins, pointer_sources};
