//! Passes that any target can use. Each opens with what it needs and what it leaves, takes close
//! to linear time, and never recurses on the depth of its input.
//!
//! [`inline`] makes one function of a kernel, [`optimize`] cleans it, and [`check_bounds`] makes
//! it safe.

mod bounds;
mod copies;
mod dead;
#[doc(hidden)]
pub mod edit;
mod flow;
mod fold;
pub mod images;
mod inline;
mod loop_form;
mod one_barrier;
mod promote;
mod reducible;
#[doc(hidden)]
pub mod shadow;
mod simplify;
mod unroll;

pub use bounds::check_bounds;
#[doc(hidden)]
pub use copies::lower_copies;
#[doc(hidden)]
pub use dead::remove_dead;
pub use inline::{TooLarge, inline};
#[doc(hidden)]
pub use loop_form::{passed_on, put_in_loop_form};
pub(crate) use one_barrier::join_barriers;
pub(crate) use promote::add_temporary;
#[doc(hidden)]
pub use promote::{demote, promote};
#[doc(hidden)]
pub use reducible::make_reducible;
pub use simplify::Context;
#[doc(hidden)]
pub use simplify::simplify;

use crate::ir::{Function, Module, verify};

/// A bound on rounds of promoting and unrolling. Each round opens up one more level of pointers
/// to pointers or of nested loops.
const ROUNDS: usize = 8;

/// Turns a function with no calls into reducible SSA with its variables in registers and its small
/// loops unrolled, whatever optimization its producer did or left out.
pub fn optimize(context: &Context<'_>, function: &mut Function) {
    let verify = |function: &Function, pass| debug_verify(context.module, function, pass);
    promote(function);
    verify(function, "promote");
    simplify(context, function);
    make_reducible(function);
    verify(function, "make_reducible");
    for _ in 0..ROUNDS {
        let mut changed = copies::split_small_copies(function);
        verify(function, "split_small_copies");
        changed |= promote(function);
        verify(function, "promote");
        if !changed {
            changed = unroll::unroll(function);
            verify(function, "unroll");
        }
        simplify(context, function);
        if !changed {
            break;
        }
    }
}

/// In a debug build, panics if `pass` has left `function` broken.
#[doc(hidden)]
pub fn debug_verify(module: &Module, function: &Function, pass: &str) {
    if cfg!(debug_assertions)
        && let Err(error) = verify(module, function)
    {
        panic!("after {pass}: {error}\n{function}");
    }
}
