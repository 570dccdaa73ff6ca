//! Finds accesses at a constant stride that are best made together.

use raddle_kernel::ir::{Function, Op, Value};
use rustc_hash::FxHashMap;

use super::schedule::Schedule;
use super::shapes::{Form, Shapes};
use crate::isa::Isa;

/// The longest stride, in elements, at which loading all and picking some beats loading each.
pub const MAX_SHUFFLED_STRIDE: i64 = 4;
/// Fewer fields than this are woven into one store.
pub const MAX_WOVEN: usize = 8;
/// So many fields are transposed, in loads too.
const TRANSPOSED: [usize; 2] = [8, 16];
/// The fields of a longer stride would not fit in the registers.
const MAX_GROUPED_STRIDE: i64 = 64;

/// Runs of loads, or of stores, that between them cover every byte of their stride.
#[derive(Default)]
pub struct AccessGroups {
    /// The first load or the last store of a run has all of the run, by address. The others have
    /// none.
    pub members: FxHashMap<Value, Vec<Value>>,
}

impl AccessGroups {
    pub fn new(function: &Function, schedule: &Schedule, shapes: &Shapes, isa: &Isa) -> Self {
        let mut groups = Self::default();
        for block in function.reachable_blocks() {
            let mut run: Vec<Value> = Vec::new();
            let has_all_lanes = shapes.waiting(schedule.position(block)).is_empty();
            for &value in &function[block].body {
                let op = function[value].op;
                let in_stores = run.first().is_some_and(|&first| function[first].op.has_effect());
                // A store may be put off until after a check, but no load may come before its own.
                let may_pass = matches!(op, Op::Check { .. }) && in_stores;
                if op.is_pure() || matches!(op, Op::Address(_)) || may_pass {
                    continue;
                }
                let Some(fields) =
                    field_count(function, shapes, value, has_all_lanes && isa.shuffles_by_parts())
                else {
                    run.clear();
                    continue;
                };
                if run.first().is_some_and(|&first| !are_alike(function, shapes, first, value)) {
                    run.clear();
                }
                run.push(value);
                if run.len() == fields {
                    let leader = if op.has_effect() { value } else { run[0] };
                    groups.add(function, leader, std::mem::take(&mut run));
                }
            }
        }
        groups
    }

    pub fn contains(&self, access: Value) -> bool {
        self.members.contains_key(&access)
    }

    fn add(&mut self, function: &Function, leader: Value, mut run: Vec<Value>) {
        let displacement = |access: Value| match function[function[access].args[0]].op {
            Op::Address(displacement) => i64::from(displacement),
            _ => 0,
        };
        run.sort_by_key(|&access| displacement(access));
        let size = function.accessed_type(leader).size() as i64;
        if run.windows(2).all(|pair| displacement(pair[1]) - displacement(pair[0]) == size) {
            self.members.extend(run.iter().map(|&access| (access, Vec::new())));
            self.members.insert(leader, run);
        }
    }
}

/// How many accesses like `value` would cover its stride, if so many make a group.
fn field_count(
    function: &Function,
    shapes: &Shapes,
    value: Value,
    takes_fours: bool,
) -> Option<usize> {
    let is_store = match function[value].op {
        Op::Load { volatile: false } => false,
        Op::Store { volatile: false } => true,
        _ => return None,
    };
    let pointer = function[value].args[0];
    let (Op::Address(_), Form::Affine(stride) | Form::Likely(stride)) =
        (function[pointer].op, shapes.of(pointer).form)
    else {
        return None;
    };
    let size = function.accessed_type(value).size() as i64;
    let fields = usize::try_from(stride / size)
        .ok()
        .filter(|_| stride % size == 0 && stride <= MAX_GROUPED_STRIDE)?;
    (TRANSPOSED.contains(&fields)
        || takes_fours && fields == 4 && size >= 4
        || is_store && (2..MAX_WOVEN).contains(&fields))
    .then_some(fields)
}

fn are_alike(function: &Function, shapes: &Shapes, x: Value, y: Value) -> bool {
    let key = |access: Value| {
        (
            function[access].op,
            &function[function[access].args[0]].args,
            function.accessed_type(access),
            shapes.of(access).by_row,
        )
    };
    key(x) == key(y)
}
