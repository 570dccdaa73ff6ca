//! Facts about a function. Each holds until the function's control flow or values change.

mod cfg;

pub use cfg::Cfg;
