//! Contracts `a * b + c` to a fused multiply-add.

use rustc_hash::FxHashSet;

use crate::ir::{BinaryOp, Function, Op, UnaryOp, Value};

/// Fuses each sum or difference among `candidates` with a product among them that nothing else
/// uses. The candidates are the module's own operations: those of an expansion must stay exact.
pub fn fuse(function: &mut Function, candidates: &FxHashSet<Value>) {
    if candidates.is_empty() {
        return;
    }
    let blocks = function.reachable_blocks();
    let mut uses = vec![0u32; function.value_count()];
    for &block in &blocks {
        let args = function[block].body.iter().flat_map(|&value| &function[value].args);
        args.copied().chain(function[block].exit.uses()).for_each(|arg| uses[arg.index()] += 1);
    }
    let mut fused = FxHashSet::default();
    for &block in &blocks {
        for value in std::mem::take(&mut function[block].body) {
            let is_product = |arg: &Value| {
                function[*arg].op == Op::Binary(BinaryOp::FMul)
                    && uses[arg.index()] == 1
                    && candidates.contains(arg)
            };
            if let Op::Binary(op @ (BinaryOp::FAdd | BinaryOp::FSub)) = function[value].op
                && candidates.contains(&value)
                && let Some(side) = function[value].args.iter().position(is_product)
            {
                let (product, addend) =
                    (function[value].args[side], function[value].args[1 - side]);
                let mut args = [function[product].args[0], function[product].args[1], addend];
                if op == BinaryOp::FSub {
                    let negated = &mut args[if side == 0 { 2 } else { 0 }];
                    let ty = function[value].ty;
                    *negated = function.add_node(Op::Unary(UnaryOp::FNeg), ty, &[*negated]);
                    function[block].body.push(*negated);
                }
                function[value].op = Op::Fma;
                function[value].args = args[..].into();
                fused.insert(product);
            }
            function[block].body.push(value);
        }
    }
    for block in blocks {
        function[block].body.retain(|value| !fused.contains(value));
    }
}
