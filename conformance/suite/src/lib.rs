//! The tests that every target must pass. Each cites the rules of the specification that it holds.
//!
//! In a target's own tests, [`conformance_test!`] runs them all. A program runs them with a
//! [`Suite`], which starts worker processes that call [`serve`], so that a target that hangs or
//! crashes fails one test and no more.
//!
//! The tests are in `tests`. They reach a device through the API, with a `Context`, or call its
//! target directly, with `direct`.

mod check;
mod context;
mod direct;
mod harness;
mod report;
mod rules;
mod supervisor;
mod tests;
mod worker;

use check::Outcome;
use context::Context;
#[doc(hidden)]
pub use harness::run_as_test;
use raddle_mux::Capabilities;
pub use report::{Report, TestResult, Verdict};
pub use rules::Rule;
pub use supervisor::{Error, Suite};
pub use worker::serve;

struct Test {
    /// Its function's path, from the crate's root.
    path: &'static str,
    rules: &'static [&'static str],
    /// A device that lacks any of these skips it. Nothing else does.
    needs: Capabilities,
    run: fn(&Context) -> Outcome,
}

impl Test {
    fn name(&self) -> &'static str {
        self.path.split_once("::tests::").map_or(self.path, |(_, name)| name)
    }
}

/// A [`Test`], from its function, its rules and the capabilities that it needs.
macro_rules! test_of {
    ($function:ident, $rules:expr $(, $($capability:ident)|+)? $(,)?) => {
        $crate::Test {
            path: concat!(module_path!(), "::", stringify!($function)),
            rules: &$rules,
            needs: raddle_mux::Capabilities::empty()
                $($(.union(raddle_mux::Capabilities::$capability))+)?,
            run: $function,
        }
    };
}
use test_of as test;
