//! What can be told of a value from the few nodes just above it.

use crate::ir::{BinaryOp, Conversion, Function, Op, Query, Value};

/// How far up each question looks, which keeps its cost constant.
const DEPTH: u32 = 8;

/// How many low bits of the integer `value` are surely zero.
pub fn trailing_zeros(function: &Function, value: Value) -> u32 {
    zeros_within(function, value, DEPTH)
}

fn zeros_within(function: &Function, value: Value, depth: u32) -> u32 {
    use BinaryOp::*;
    let node = &function[value];
    let of = |index: usize| zeros_within(function, node.args[index], depth - 1);
    let zeros = match node.op {
        Op::Const(bits) => bits.trailing_zeros(),
        _ if depth == 0 => 0,
        Op::Binary(Add | Sub | Or | Xor) => match of(1) {
            0 => 0,
            zeros => zeros.min(of(0)),
        },
        Op::Binary(Mul) => of(0) + of(1),
        Op::Binary(And) => of(0).max(of(1)),
        Op::Binary(Shl) => of(0),
        Op::Select => of(1).min(of(2)),
        Op::Convert(Conversion::Truncate | Conversion::ZeroExtend | Conversion::SignExtend) => {
            of(0)
        }
        _ => 0,
    };
    zeros.min(node.ty.bits())
}

/// `pointer` as another pointer and a constant number of bytes from it, seen through casts.
pub fn constant_offset(function: &Function, mut pointer: Value) -> (Value, u64) {
    let mut offset = 0u64;
    for _ in 0..4 * DEPTH {
        let node = &function[pointer];
        match node.op {
            Op::PtrAdd => match function.as_constant(node.args[1]) {
                Some(bytes) => offset = offset.wrapping_add(bytes),
                None => break,
            },
            Op::Convert(Conversion::Bitcast) if function[node.args[0]].ty.is_ptr() => {}
            _ => break,
        }
        pointer = node.args[0];
    }
    (pointer, offset)
}

/// Upper bounds of unsigned values.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    /// A size that no group exceeds, if one is known.
    pub local_size: Option<[u32; 3]>,
}

impl Bounds {
    /// A number that the integer `value`, read as unsigned, never exceeds.
    pub fn upper(&self, function: &Function, value: Value) -> u64 {
        self.upper_within(function, value, DEPTH)
    }

    fn upper_within(&self, function: &Function, value: Value, depth: u32) -> u64 {
        use BinaryOp::*;
        let node = &function[value];
        let any = node.ty.mask();
        let of = |index: usize| self.upper_within(function, node.args[index], depth - 1);
        let constant = || function.as_constant(node.args[1]);
        let bound = match node.op {
            Op::Const(bits) => Some(bits),
            Op::Query(Query::LocalId(d)) => {
                self.local_size.map(|size| u64::from(size[usize::from(d)]) - 1)
            }
            Op::Query(Query::LocalLinearId) => {
                self.local_size.map(|size| size.map(u64::from).iter().product::<u64>() - 1)
            }
            _ if depth == 0 => None,
            Op::Binary(op @ (Add | Mul)) => match of(1) {
                right if right == any => None,
                right if op == Add => of(0).checked_add(right),
                right => of(0).checked_mul(right),
            },
            Op::Binary(And | UMin) => Some(of(0).min(of(1))),
            Op::Binary(UShr) => {
                constant().map(|count| of(0) >> (count % u64::from(node.ty.bits())))
            }
            Op::Binary(UDiv) => constant().map(|divisor| of(0) / divisor.max(1)),
            Op::Binary(URem) => constant().map(|divisor| divisor.max(1) - 1),
            Op::Select => Some(of(1).max(of(2))),
            Op::Convert(Conversion::Truncate | Conversion::ZeroExtend) => Some(of(0)),
            Op::Convert(Conversion::SignExtend) => {
                Some(of(0)).filter(|&bound| bound <= function[node.args[0]].ty.mask() >> 1)
            }
            _ => None,
        };
        bound.unwrap_or(any).min(any)
    }
}
