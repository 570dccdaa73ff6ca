//! Orders arithmetic so that its values fit in the registers.
//!
//! The components of a wide vector type are chains that never meet, and the source takes a step of
//! each in turn. A few at a time overlap as well as all do, and do not spill.

use raddle_kernel::ir::{Function, Value};
use rustc_hash::FxHashMap;

/// A shorter chain saves no more than its own loads and stores.
const LONG: usize = 8;

/// A chain is taken to keep two values live.
pub fn batch_chains(function: &mut Function, registers: usize) {
    for block in function.reachable_blocks() {
        let mut body = std::mem::take(&mut function[block].body);
        let is_pure = |&value: &Value| function[value].op.is_pure();
        for run in body.chunk_by_mut(|x, y| is_pure(x) && is_pure(y)) {
            if run.len() > LONG * registers / 2 {
                batch(function, run, registers);
            }
        }
        function[block].body = body;
    }
}

fn batch(function: &Function, run: &mut [Value], registers: usize) {
    let places: FxHashMap<Value, usize> = run.iter().copied().zip(0..).collect();
    let firsts = firsts_of_chains(function, run, &places);
    let mut lengths = vec![0; run.len()];
    firsts.iter().for_each(|&first| lengths[first] += 1);
    let long = Vec::from_iter((0..run.len()).filter(|&first| lengths[first] >= LONG));
    if 2 * long.len() > registers {
        let together = long.len().div_ceil(long.len().div_ceil(3 * registers / 8));
        run.sort_by_cached_key(|value| {
            long.partition_point(|&first| first < firsts[places[value]]) / together
        });
    }
}

/// For each place in `run`, the first place that is joined to it by uses.
fn firsts_of_chains(
    function: &Function,
    run: &[Value],
    places: &FxHashMap<Value, usize>,
) -> Vec<usize> {
    let mut earlier = Vec::from_iter(0..run.len());
    let first_of = |earlier: &mut [usize], mut at: usize| {
        while earlier[at] != at {
            earlier[at] = earlier[earlier[at]];
            at = earlier[at];
        }
        at
    };
    for (at, &value) in run.iter().enumerate() {
        for &used in function[value].args.iter().filter_map(|arg| places.get(arg)) {
            let [x, y] = [at, used].map(|each| first_of(&mut earlier, each));
            earlier[x.max(y)] = x.min(y);
        }
    }
    (0..run.len()).map(|at| first_of(&mut earlier, at)).collect()
}
