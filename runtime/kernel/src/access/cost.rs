//! What one pass through a block costs.

use super::Features;
use super::sites::{Site, Size};
use crate::ir::{Block, Exit, Function, GroupOp, Op, Query, Reduction};

/// What a copy of unknown length is taken to move.
const GUESSED_BYTES: u64 = 16;

/// Whether each value may differ within a work-group, by what it is computed from.
pub fn varying_values(function: &Function) -> Vec<bool> {
    let mut varies: Vec<bool> = (0..function.value_count())
        .map(|index| match function[crate::ir::Value::new(index)].op {
            Op::Query(query) => {
                matches!(query, Query::GlobalId(_) | Query::LocalId(_) | Query::LocalLinearId)
            }
            op => matches!(op, Op::Slot(_) | Op::Atomic { .. }),
        })
        .collect();
    let blocks = function.reachable_blocks();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &blocks {
            for &value in &function[block].body {
                let node = &function[value];
                if !matches!(node.op, Op::Group(_, GroupOp::Combine(_, Reduction::All))) {
                    varies[value.index()] |= node.args.iter().any(|arg| varies[arg.index()]);
                }
            }
            for edge in function[block].exit.edges() {
                for (param, arg) in function[edge.to].params.iter().zip(&edge.args) {
                    changed |=
                        varies[arg.index()] && !std::mem::replace(&mut varies[param.index()], true);
                }
            }
        }
    }
    varies
}

/// `sites` holds one site of each read and each write of the block.
pub fn of_block(function: &Function, block: Block, sites: &[Site], varies: &[bool]) -> Features {
    let mut cost = Features::default();
    for &value in &function[block].body {
        match function[value].op {
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select => cost.operations += 1.0,
            Op::Fma => cost.operations += 2.0,
            Op::Math(_) => cost.maths_calls += 1.0,
            Op::Barrier(_) | Op::Group(..) => cost.barriers += 1.0,
            _ => {}
        }
    }
    for site in sites {
        let bytes = match site.size {
            Size::Fixed(bytes) => bytes,
            Size::Computed(_) => GUESSED_BYTES,
        };
        cost.is_guess |= matches!(site.size, Size::Computed(_));
        *if site.writes { &mut cost.bytes_stored } else { &mut cost.bytes_loaded } += bytes as f64;
    }
    if matches!(function[block].exit, Exit::Branch(condition, _) if varies[condition.index()]) {
        cost.divergent_branches = 1.0;
    }
    cost
}

impl Features {
    pub(super) fn add(&mut self, times: f64, other: &Self) {
        self.operations += times * other.operations;
        self.maths_calls += times * other.maths_calls;
        self.bytes_loaded += times * other.bytes_loaded;
        self.bytes_stored += times * other.bytes_stored;
        self.barriers += times * other.barriers;
        self.divergent_branches += times * other.divergent_branches;
        self.is_guess |= other.is_guess;
    }
}
