//! Takes any function. Leaves no node or block parameter that nothing needs.

use crate::ir::{Function, Value};

/// Removes what is dead, and says whether that was anything. The function's own parameters stay.
pub fn remove_dead(function: &mut Function) -> bool {
    let blocks = function.reachable_blocks();
    let mut passed_to: Vec<Vec<Value>> = vec![Vec::new(); function.value_count()];
    let mut work: Vec<Value> = function[Function::ENTRY].params.clone();
    for &block in &blocks {
        let data = &function[block];
        work.extend(data.body.iter().filter(|&&value| function[value].op.has_effect()));
        work.extend(data.exit.operands());
        for edge in data.exit.edges() {
            for (param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                passed_to[param.index()].push(arg);
            }
        }
    }
    let mut live = vec![false; function.value_count()];
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut live[value.index()], true) {
            work.extend(&function[value].args);
            work.extend(&passed_to[value.index()]);
        }
    }
    for &block in &blocks {
        let mut exit = std::mem::take(&mut function[block].exit);
        for edge in exit.edges_mut() {
            let mut params = function[edge.to].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|param| live[param.index()]));
        }
        function[block].exit = exit;
    }
    let mut changed = false;
    for &block in &blocks {
        let data = &mut function[block];
        for values in [&mut data.params, &mut data.body] {
            let before = values.len();
            values.retain(|value| live[value.index()]);
            changed |= values.len() != before;
        }
    }
    changed
}
