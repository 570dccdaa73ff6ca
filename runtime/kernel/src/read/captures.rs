//! Turns a shader's variables into parameters of its functions.
//!
//! In the IR only a kernel's own function sees the arguments, and no variable of the module is
//! private. So a function gets one more parameter for each variable that it or a callee names.

use rustc_hash::FxHashMap;

use super::Budget;
use super::error::Result;
use super::words::Id;
use crate::ir::{Function, Op, Type, Value};

/// One value that the entry point's wrapper must supply.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Capture {
    pub variable: Id,
    /// Which of an array of buffers.
    pub element: u32,
    /// Whether it is the buffer's size in bytes, rather than an address.
    pub is_size: bool,
}

impl Capture {
    pub fn address(variable: Id, element: u32) -> Self {
        Self { variable, element, is_size: false }
    }

    pub fn size(variable: Id, element: u32) -> Self {
        Self { variable, element, is_size: true }
    }
}

/// The last parameters of one function.
#[derive(Default)]
pub struct Captures {
    pub in_order: Vec<(Capture, Type)>,
    parameters: FxHashMap<Capture, Value>,
}

impl Captures {
    /// The parameter of `function` for `capture`, which is added if it is new.
    pub fn get(&mut self, function: &mut Function, capture: Capture, ty: Type) -> Value {
        *self.parameters.entry(capture).or_insert_with(|| {
            self.in_order.push((capture, ty));
            function.add_param(Function::ENTRY, ty)
        })
    }
}

/// Has each function capture what its callees do, and pass that on.
pub fn pass_down(
    functions: &mut [Function],
    captures: &mut [Captures],
    budget: &mut Budget,
) -> Result<()> {
    let mut work =
        Vec::from_iter((0..functions.len()).filter(|&at| !captures[at].in_order.is_empty()));
    if work.is_empty() {
        return Ok(());
    }
    let mut calls_of = vec![Vec::new(); functions.len()];
    for (caller, function) in functions.iter().enumerate() {
        for value in function.body() {
            if let Op::Call(callee) = function[value].op {
                calls_of[callee.index()].push((caller, value));
            }
        }
    }
    // How many of each function's captures its callers already pass.
    let mut passed = vec![0; functions.len()];
    while let Some(callee) = work.pop() {
        while let Some(&(capture, ty)) = captures[callee].in_order.get(passed[callee]) {
            passed[callee] += 1;
            budget.spend(calls_of[callee].len() as u64)?;
            for &(caller, call) in &calls_of[callee] {
                let argument = captures[caller].get(&mut functions[caller], capture, ty);
                functions[caller][call].args.push(argument);
                work.push(caller);
            }
        }
    }
    Ok(())
}
