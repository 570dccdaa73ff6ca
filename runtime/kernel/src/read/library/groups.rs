//! The functions of work-groups and sub-groups.

use smallvec::smallvec;
use spirv::BuiltIn;

use super::work_items::{self, has_bit, lane};
use super::{Call, Scalars, convert, integer, widen_index};
use crate::ir::BinaryOp::{self, *};
use crate::ir::{
    Builder, GroupOp, Op, Predicate, Query, Reduction, Scope, Type, UnaryOp, Value, eval,
};
use crate::read::error::{Result, damaged, mistyped, require};

/// An operation among work-items. The comments give the arguments.
#[derive(Clone, Copy)]
pub enum Collective {
    /// `(value)`, then the size of a cluster.
    Combine(BinaryOp, Extent),
    /// As `Combine`, on truth values that may be integers.
    Logical(BinaryOp, Extent),
    /// `(value, id...)`.
    Shuffle,
    /// `(value, distance)`, from the work-item whose id is this one's `op` the distance.
    ShuffleBy(BinaryOp),
    /// `(value, distance)`, then the size of a cluster.
    Rotate,
    /// `(value, index)`, from that one of the four work-items that this one is among.
    QuadBroadcast,
    /// `(value, direction)`, from the one that is across, below or diagonal in those four.
    QuadSwap,
    BroadcastFirst,
    Elect,
    AllEqual,
    Ballot,
    /// These take a ballot.
    InverseBallot,
    BitExtract,
    BitCount(Reduction),
    LowestBit,
    HighestBit,
}

#[derive(Clone, Copy)]
pub enum Extent {
    Scan(Reduction),
    Cluster,
}

fn parse(name: &str, signed: bool, is_float: bool) -> Option<Collective> {
    use Collective::*;
    let all = Extent::Scan(Reduction::All);
    let name = name.strip_prefix("non_uniform_").unwrap_or(name);
    let extents = [
        ("reduce_", all),
        ("scan_inclusive_", Extent::Scan(Reduction::Inclusive)),
        ("scan_exclusive_", Extent::Scan(Reduction::Exclusive)),
        ("clustered_reduce_", Extent::Cluster),
    ];
    if let Some((op, extent)) = extents.iter().find_map(|&(p, e)| Some((name.strip_prefix(p)?, e)))
    {
        return Some(match op {
            "add" => Combine(if is_float { FAdd } else { Add }, extent),
            "mul" => Combine(if is_float { FMul } else { Mul }, extent),
            "min" => Combine(if is_float { FMin } else { integer::minimum(signed) }, extent),
            "max" => Combine(if is_float { FMax } else { integer::maximum(signed) }, extent),
            "and" => Combine(And, extent),
            "or" => Combine(Or, extent),
            "xor" => Combine(Xor, extent),
            "logical_and" => Logical(And, extent),
            "logical_or" => Logical(Or, extent),
            "logical_xor" => Logical(Xor, extent),
            _ => return None,
        });
    }
    Some(match name {
        "all" => Logical(And, all),
        "any" => Logical(Or, all),
        "broadcast" | "shuffle" => Shuffle,
        "shuffle_xor" => ShuffleBy(Xor),
        "shuffle_up" => ShuffleBy(Sub),
        "shuffle_down" => ShuffleBy(Add),
        "rotate" | "clustered_rotate" => Rotate,
        "broadcast_first" => BroadcastFirst,
        "elect" => Elect,
        "all_equal" => AllEqual,
        "ballot" => Ballot,
        "inverse_ballot" => InverseBallot,
        "ballot_bit_extract" => BitExtract,
        "ballot_bit_count" => BitCount(Reduction::All),
        "ballot_inclusive_scan" => BitCount(Reduction::Inclusive),
        "ballot_exclusive_scan" => BitCount(Reduction::Exclusive),
        "ballot_find_lsb" => LowestBit,
        "ballot_find_msb" => HighestBit,
        _ => return None,
    })
}

pub fn call(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Scalars>> {
    let (scope, name) = match call.name.split_once("_group_") {
        Some(("work", name)) => (Scope::WorkGroup, name),
        Some(("sub", name)) => (Scope::SubGroup, name),
        _ => return Ok(None),
    };
    let is_float = call.result.is_some_and(|(ty, _)| ty.is_float());
    let Some(collective) = parse(name, call.signed, is_float) else { return Ok(None) };
    lower(b, scope, collective, &call.args, call.result()?.0).map(Some)
}

/// Expands an operation whose result has components of type `ty`.
pub fn lower(
    b: &mut Builder<'_>,
    scope: Scope,
    collective: Collective,
    args: &[Scalars],
    ty: Type,
) -> Result<Scalars> {
    use Collective::*;
    require(scope == Scope::SubGroup || matches!(collective, Combine(..) | Logical(..) | Shuffle))?;
    let arg = |index: usize| args.get(index).ok_or_else(mistyped);
    let number = |b: &mut Builder<'_>, index| Ok(widen_index(b, arg(index)?[0], false));
    let scalar = match collective {
        Combine(op, extent) => {
            let size = args.get(1).map(|size| size[0]);
            return arg(0)?.iter().map(|&x| combine(b, scope, op, extent, x, size)).collect();
        }
        Logical(op, extent) => {
            let flag = truth(b, arg(0)?[0]);
            combine(b, scope, op, extent, flag, args.get(1).map(|size| size[0]))?
        }
        Shuffle | ShuffleBy(_) | Rotate | QuadBroadcast | QuadSwap | BroadcastFirst => {
            let source = source(b, collective, args)?;
            return Ok(arg(0)?.iter().map(|&x| shuffle(b, scope, x, source)).collect());
        }
        Elect => {
            let (first, own) = (first_active(b), lane(b));
            b.compare(Predicate::Eq, first, own)
        }
        AllEqual => {
            let (first, mut same) = (first_active(b), b.constant(Type::Bool, 1));
            for &x in arg(0)? {
                let x = if b.ty(x) == Type::Bool { b.resize(Type::I8, x, false) } else { x };
                let x = convert::widen(b, x);
                let predicate = if b.ty(x).is_float() { Predicate::FEq } else { Predicate::Eq };
                let other = shuffle(b, scope, x, first);
                let equal = b.compare(predicate, x, other);
                same = b.binary(And, same, equal);
            }
            combine(b, scope, And, Extent::Scan(Reduction::All), same, None)?
        }
        Ballot => {
            let flag = truth(b, arg(0)?[0]);
            let mask = ballot(b, flag);
            let words = (0..4).map(|index| {
                let word = work_items::mask_word(b, mask, index);
                b.resize(ty, word, false)
            });
            return Ok(words.collect());
        }
        InverseBallot => {
            let (mask, own) = (join_words(b, arg(0)?, 0)?, lane(b));
            has_bit(b, mask, own)
        }
        BitExtract => {
            let (low, high) = (join_words(b, arg(0)?, 0)?, join_words(b, arg(0)?, 2)?);
            let index: Value = number(b, 1)?;
            let in_low = b.compare_with(Predicate::ULt, index, 64);
            let mask = b.select(in_low, low, high);
            has_bit(b, mask, index)
        }
        BitCount(_) | LowestBit | HighestBit => {
            let counted = match collective {
                BitCount(Reduction::Inclusive) => work_items::lane_mask(b, BuiltIn::SubgroupLeMask),
                BitCount(Reduction::Exclusive) => work_items::lane_mask(b, BuiltIn::SubgroupLtMask),
                // In a short sub-group too, the bits of a full one count.
                _ => {
                    let size = b.query(Query::SubGroupMaxSize);
                    work_items::low_bits(b, size)
                }
            };
            let mask = join_words(b, arg(0)?, 0)?;
            let mask = b.binary(And, mask, counted);
            match collective {
                LowestBit => b.unary(UnaryOp::TrailingZeros, mask),
                HighestBit => {
                    let zeros = b.unary(UnaryOp::LeadingZeros, mask);
                    b.binary_with(Xor, zeros, 63)
                }
                _ => b.unary(UnaryOp::CountOnes, mask),
            }
        }
    };
    Ok(smallvec![b.resize(ty, scalar, false)])
}

/// The linear id of the work-item that a shuffle reads from.
fn source(b: &mut Builder<'_>, collective: Collective, args: &[Scalars]) -> Result<Value> {
    let numbers = args.iter().skip(1).flatten().map(|&number| widen_index(b, number, false));
    let numbers: Scalars = numbers.collect();
    Ok(match (collective, &numbers[..]) {
        (Collective::BroadcastFirst, []) => first_active(b),
        (Collective::Shuffle, id @ ([_] | [_, _] | [_, _, _])) => {
            work_items::linear(b, id, Query::LocalSize)
        }
        (Collective::ShuffleBy(op), &[distance]) => {
            let own = lane(b);
            b.binary(op, own, distance)
        }
        (Collective::QuadBroadcast, &[index]) => {
            let (own, within) = (lane(b), b.constant(Type::I64, 3));
            super::relational::merge_bits(b, own, index, within)
        }
        (Collective::QuadSwap, &[direction]) => {
            let (own, flipped) = (lane(b), b.binary_with(Add, direction, 1));
            b.binary(Xor, own, flipped)
        }
        (Collective::Rotate, &[distance, ref cluster @ ..]) => {
            let size = cluster.first().copied().unwrap_or_else(|| b.query(Query::SubGroupMaxSize));
            let (own, within) = (lane(b), b.binary_with(Sub, size, 1));
            let moved = b.binary(Add, own, distance);
            super::relational::merge_bits(b, own, moved, within)
        }
        _ => return Err(mistyped()),
    })
}

fn truth(b: &mut Builder<'_>, x: Value) -> Value {
    if b.ty(x) == Type::Bool { x } else { b.compare_with(Predicate::Ne, x, 0) }
}

fn shuffle(b: &mut Builder<'_>, scope: Scope, x: Value, source: Value) -> Value {
    b.push(Op::Group(scope, GroupOp::Shuffle), b.ty(x), &[x, source])
}

fn ballot(b: &mut Builder<'_>, flag: Value) -> Value {
    b.push(Op::Group(Scope::SubGroup, GroupOp::Ballot), Type::I64, &[flag])
}

fn active_lanes(b: &mut Builder<'_>) -> Value {
    let yes = b.constant(Type::Bool, 1);
    ballot(b, yes)
}

fn first_active(b: &mut Builder<'_>) -> Value {
    let active = active_lanes(b);
    b.unary(UnaryOp::TrailingZeros, active)
}

/// Two of the four words of a ballot, from `first` on, as an `I64`.
fn join_words(b: &mut Builder<'_>, words: &[Value], first: usize) -> Result<Value> {
    require(words.len() == 4)?;
    let [low, high] = [first, first + 1].map(|index| b.resize(Type::I64, words[index], false));
    let high = b.binary_with(Shl, high, 32);
    Ok(b.binary(Or, high, low))
}

fn combine(
    b: &mut Builder<'_>,
    scope: Scope,
    op: BinaryOp,
    extent: Extent,
    x: Value,
    cluster_size: Option<Value>,
) -> Result<Value> {
    let wide = convert::widen(b, x);
    let ty = b.ty(wide);
    let combined = match extent {
        Extent::Scan(reduction) => {
            b.push(Op::Group(scope, GroupOp::Combine(op, reduction)), ty, &[wide])
        }
        Extent::Cluster => {
            let size = cluster_size.and_then(|size| b.function.as_constant(size));
            let size = size
                .filter(|size| size.is_power_of_two())
                .ok_or_else(|| damaged("the size of a cluster is not a constant power of two"))?;
            let (active, own, size) = (active_lanes(b), lane(b), size.min(64));
            let first = b.binary_with(And, own, !(size - 1));
            let start = b.constant(ty, eval::identity(op, ty));
            (0..size).fold(start, |so_far, place| {
                let source = b.binary_with(Add, first, place);
                let other = shuffle(b, scope, wide, source);
                let (joined, takes_part) =
                    (b.binary(op, so_far, other), has_bit(b, active, source));
                b.select(takes_part, joined, so_far)
            })
        }
    };
    Ok(convert::float_to_float(b, b.ty(x), combined, None))
}
