//! Finds where in a row the work-items of a region have nothing left to do, as those that fail
//! `if (local_id < step)`. The loop over the row can end there.

use raddle_kernel::analysis::Cfg;
use raddle_kernel::ir::{
    BinaryOp, Builder, Conversion, Exit, Function, GlobalId, Op, Predicate, Query, Type, Value,
};
use rustc_hash::FxHashMap;

/// How far above a branch its comparisons, and above those their limits, are looked for.
const DEPTH: u32 = 4;
/// No row is this long.
const ENDLESS: u64 = 1 << 20;

/// A limit that local ids are compared with.
struct Limit {
    value: Value,
    signed: bool,
    /// Whether the id that equals it still differs from those beyond.
    is_inclusive: bool,
}

/// Adds to the entry block an `I64`: the local id from which work-items do nothing but store to
/// `cells` what all others do.
pub fn find_first_idle(function: &mut Function, cells: &[(GlobalId, Type)]) -> Option<Value> {
    let mut far = FarItem { function, cells, limits: Vec::new(), passed: FxHashMap::default() };
    if !far.is_idle() {
        return None;
    }
    let limits = far.limits;
    let builder = &mut Builder::new(function, Function::ENTRY);
    let mut first = builder.constant(Type::I64, 0);
    for Limit { value, signed, is_inclusive } in limits {
        let limit = copy(builder, value);
        let limit = builder.resize(Type::I64, limit, signed);
        let limit = builder.binary_with(BinaryOp::UMin, limit, ENDLESS);
        let limit = builder.binary_with(BinaryOp::Add, limit, is_inclusive.into());
        first = builder.binary(BinaryOp::UMax, first, limit);
    }
    Some(builder.binary_with(BinaryOp::UMax, first, 1))
}

fn copy(builder: &mut Builder<'_>, value: Value) -> Value {
    let node = builder.function[value].clone();
    if node.op.is_floating() {
        return value;
    }
    let args: Vec<Value> = node.args.iter().map(|&arg| copy(builder, arg)).collect();
    builder.push(node.op, node.ty, &args)
}

/// Follows a work-item whose id is beyond every limit.
struct FarItem<'a> {
    function: &'a Function,
    cells: &'a [(GlobalId, Type)],
    limits: Vec<Limit>,
    /// What each parameter is given, or itself if that may be several things.
    passed: FxHashMap<Value, Value>,
}

impl FarItem<'_> {
    fn is_idle(&mut self) -> bool {
        let (function, cfg) = (self.function, Cfg::new(self.function));
        let mut reached = vec![false; function.block_count()];
        reached[Function::ENTRY.index()] = true;
        for &block in &cfg.order {
            if !reached[block.index()] {
                continue;
            }
            let data = &function[block];
            let taken = match &data.exit {
                _ if data.body.iter().any(|&value| self.has_effect(value)) => return false,
                Exit::Unreachable => return false,
                Exit::Branch(condition, edges)
                    if let Some(truth) = self.truth(*condition, DEPTH) =>
                {
                    std::slice::from_ref(&edges[usize::from(!truth)])
                }
                exit => exit.edges(),
            };
            for edge in taken {
                if cfg.position(edge.to) <= cfg.position(block) {
                    return false;
                }
                reached[edge.to.index()] = true;
                for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                    let arg = self.resolve(arg);
                    let known = self.passed.entry(param).or_insert(arg);
                    *known = if *known == arg { arg } else { param };
                }
            }
        }
        true
    }

    fn resolve(&self, value: Value) -> Value {
        self.passed.get(&value).copied().unwrap_or(value)
    }

    fn has_effect(&self, value: Value) -> bool {
        let (function, node) = (self.function, &self.function[value]);
        if node.op != (Op::Store { volatile: false }) {
            return node.op.has_effect();
        }
        let stored = &function[self.resolve(node.args[1])];
        // Only this work-item writes its part of a private array, and it has stored nothing yet.
        let is_put_back = stored.op == (Op::Load { volatile: false })
            && matches!(function[node.args[0]].op, Op::Address(_))
            && function[stored.args[0]] == function[node.args[0]]
            && function[node.args[0]].ty == Type::Ptr(raddle_kernel::ir::Space::Private);
        !is_put_back && !self.is_cell(node.args[0])
    }

    fn is_cell(&self, pointer: Value) -> bool {
        let node = &self.function[pointer];
        node.op == Op::Address(0)
            && self.cells.iter().any(|&(id, _)| self.function[node.args[0]].op == Op::Global(id))
    }

    fn truth(&mut self, condition: Value, depth: u32) -> Option<bool> {
        use Predicate::*;
        let node = &self.function[condition];
        match (node.op, node.args.as_slice()) {
            (Op::Const(bits), _) => Some(bits != 0),
            (Op::Binary(op), &[x, y]) if depth > 0 => {
                match (op, self.truth(x, depth - 1), self.truth(y, depth - 1)) {
                    (BinaryOp::And, Some(false), _) | (BinaryOp::And, _, Some(false)) => {
                        Some(false)
                    }
                    (BinaryOp::Or, Some(true), _) | (BinaryOp::Or, _, Some(true)) => Some(true),
                    (BinaryOp::And | BinaryOp::Or, Some(_), both) => both,
                    (BinaryOp::Xor, Some(x), Some(y)) => Some(x != y),
                    _ => None,
                }
            }
            (Op::Compare(predicate @ (Eq | Ne | ULt | ULe | SLt | SLe)), &[x, y]) => {
                let id_is_first = self.is_local_id(x);
                let (id, value) = if id_is_first { (x, y) } else { (y, x) };
                if !self.is_local_id(id) || !self.is_fixed(value, DEPTH) {
                    return None;
                }
                let is_inclusive =
                    matches!(predicate, Eq | Ne) || matches!(predicate, ULe | SLe) == id_is_first;
                self.limits.push(Limit {
                    value,
                    signed: matches!(predicate, SLt | SLe),
                    is_inclusive,
                });
                Some(predicate == Ne || predicate != Eq && !id_is_first)
            }
            _ => None,
        }
    }

    fn is_local_id(&self, value: Value) -> bool {
        let node = &self.function[value];
        let is_truncated = node.op == Op::Convert(Conversion::Truncate) && node.ty.bits() >= 16;
        self.function[if is_truncated { node.args[0] } else { value }].op
            == Op::Query(Query::LocalId(0))
    }

    /// Whether `value` is the same for the whole group, throughout the region.
    fn is_fixed(&self, value: Value, depth: u32) -> bool {
        let node = &self.function[value];
        match node.op {
            Op::Query(Query::LocalId(_) | Query::Lane) => false,
            Op::Load { .. } => self.is_cell(node.args[0]),
            op if op.is_pure() => {
                depth > 0 && node.args.iter().all(|&arg| self.is_fixed(arg, depth - 1))
            }
            op => op.is_floating(),
        }
    }
}
