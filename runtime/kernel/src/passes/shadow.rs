//! Computes companions beside values, through selects and block parameters.

use rustc_hash::FxHashMap;

use super::edit::prepend;
use crate::analysis::floating_uses;
use crate::ir::{Builder, Function, Op, Type, Value};

/// Gives each chosen value `N` companions of type `ty`, such as the bounds of a pointer.
pub trait Shadow<const N: usize> {
    /// The type of each companion.
    const TYPE: Type;

    /// Whether `value` has companions.
    fn follows(&self, function: &Function, value: Value) -> bool;

    /// Builds the companions of a chosen value that is no select or block parameter, just after it.
    fn derive(&mut self, builder: &mut Builder<'_>, value: Value, known: &Shadows<N>)
    -> [Value; N];

    /// Sees each node of a body just before it is put back.
    fn visit(&mut self, builder: &mut Builder<'_>, value: Value, known: &Shadows<N>);
}

/// The companions of the values so far.
pub type Shadows<const N: usize> = FxHashMap<Value, [Value; N]>;

/// Runs `shadow` over `function`. The companions that nothing uses are left for `remove_dead`.
pub fn cast_shadows<const N: usize, S: Shadow<N>>(function: &mut Function, shadow: &mut S) {
    let blocks = function.reachable_blocks();
    let mut known = Shadows::<N>::default();
    let mut sources = floating_uses(function);
    sources.extend(&function[Function::ENTRY].params);
    sources.retain(|&value| shadow.follows(function, value));
    let first = std::mem::take(&mut function[Function::ENTRY].body);
    prepend(function, Function::ENTRY, |builder| {
        for value in sources {
            known.insert(value, shadow.derive(builder, value, &known));
        }
    });

    let mut followed_params: Vec<Vec<usize>> = vec![Vec::new(); function.block_count()];
    for &block in &blocks[1..] {
        for (index, param) in function[block].params.clone().into_iter().enumerate() {
            if shadow.follows(function, param) {
                known.insert(param, [(); N].map(|()| function.add_param(block, S::TYPE)));
                followed_params[block.index()].push(index);
            }
        }
    }
    let mut first = Some(first);
    for block in blocks {
        let body = first.take().unwrap_or_else(|| std::mem::take(&mut function[block].body));
        let builder = &mut Builder::new(function, block);
        for value in body {
            shadow.visit(builder, value, &known);
            builder.function[block].body.push(value);
            if !shadow.follows(builder.function, value) {
                continue;
            }
            let companions = match (builder.function[value].op, &builder.function[value].args[..]) {
                (Op::Select, &[condition, yes, no]) => std::array::from_fn(|i| {
                    builder.select(condition, known[&yes][i], known[&no][i])
                }),
                _ => shadow.derive(builder, value, &known),
            };
            known.insert(value, companions);
        }
        for edge in function[block].exit.edges_mut() {
            for &index in &followed_params[edge.to.index()] {
                edge.args.extend(known[&edge.args[index]]);
            }
        }
    }
}
