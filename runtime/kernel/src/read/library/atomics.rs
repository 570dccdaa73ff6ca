//! Barriers, fences, and the atomic functions of OpenCL 1.x and of C11.

use smallvec::smallvec;

use super::{Call, Scalars, bits_of, bits_type, float, integer};
use crate::ir::{
    AtomicOp, BinaryOp, Builder, Edge, Exit, Fences, Op, Predicate, Scope, Type, Value,
};
use crate::read::error::{Result, require, unsupported};

/// `CLK_LOCAL_MEM_FENCE`.
pub const LOCAL_FENCE: u64 = 1;
/// `CLK_GLOBAL_MEM_FENCE`.
pub const GLOBAL_FENCE: u64 = 2;
// The values that clang gives `memory_order` and `memory_scope`.
const ORDER_RELAXED: u64 = 0;
const SCOPE_WORK_ITEM: u64 = 0;
const SCOPE_WORK_GROUP: u64 = 1;
const SCOPE_SUB_GROUP: u64 = 4;

/// With `fences`, the barrier also orders accesses as other work-groups see them.
pub fn barrier(b: &mut Builder<'_>, scope: Scope, fences: bool) -> Value {
    let fence = |b: &mut Builder<'_>| fences.then(|| b.push(Op::Fence, Type::Void, &[]));
    fence(b);
    let barrier = b.push(Op::Barrier(scope), Type::Void, &[]);
    fence(b);
    barrier
}

/// An atomic operation on a `ty`. Pointers, and floats that are compared, go as their bits.
pub fn access(
    b: &mut Builder<'_>,
    op: AtomicOp,
    ty: Type,
    pointer: Value,
    operands: &[Value],
    relaxed: bool,
) -> Result<Value> {
    if ty.bits() < 32 {
        return Err(unsupported(format!("an atomic operation on {ty}"), "use 32 or 64 bits"));
    }
    let as_bits = ty.is_ptr() || op == AtomicOp::CompareExchange;
    let mut args: Scalars = smallvec![pointer];
    args.extend(operands.iter().map(|&x| if as_bits { bits_of(b, x) } else { x }));
    let node = Op::Atomic { op, relaxed };
    if op == AtomicOp::Store {
        return Ok(b.push(node, Type::Void, &args));
    }
    let old = b.push(node, if as_bits { bits_type(ty) } else { ty }, &args);
    Ok(b.bitcast(ty, old))
}

pub fn test_and_set(b: &mut Builder<'_>, pointer: Value, relaxed: bool) -> Result<Value> {
    let one = b.constant(Type::I32, 1);
    let old = access(b, AtomicOp::Exchange, Type::I32, pointer, &[one], relaxed)?;
    Ok(b.compare_with(Predicate::Ne, old, 0))
}

pub fn call(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Scalars>> {
    match call.name {
        "barrier" | "work_group_barrier" | "sub_group_barrier" => {
            let scope =
                if call.name.starts_with("sub") { Scope::SubGroup } else { Scope::WorkGroup };
            let within_group = call.args.len() < 2
                || matches!(
                    call.known(b, 1),
                    Some(SCOPE_WORK_ITEM | SCOPE_WORK_GROUP | SCOPE_SUB_GROUP)
                );
            let [local, global] = [LOCAL_FENCE, GLOBAL_FENCE]
                .map(|flag| call.known(b, 0).is_none_or(|flags| flags & flag != 0));
            let barrier = barrier(b, scope, global && !within_group);
            b.function.remarks.fences.push((barrier, Fences { local, global }));
        }
        "mem_fence" | "read_mem_fence" | "write_mem_fence" | "atomic_work_item_fence" => {
            let void = call.known(b, 0) == Some(0)
                || call.known(b, 1) == Some(ORDER_RELAXED)
                || call.known(b, 2) == Some(SCOPE_WORK_ITEM);
            if !void {
                b.push(Op::Fence, Type::Void, &[]);
            }
        }
        name => {
            return match name.strip_prefix("atomic_").or_else(|| name.strip_prefix("atom_")) {
                Some(name) => atomic(b, call, name),
                None => Ok(None),
            };
        }
    }
    Ok(Some(Scalars::new()))
}

fn update(name: &str, signed: bool, is_float: bool) -> Option<BinaryOp> {
    Some(match (name, is_float) {
        ("add" | "sub", true) => BinaryOp::FAdd,
        ("min", true) => BinaryOp::FMin,
        ("max", true) => BinaryOp::FMax,
        ("add" | "inc", _) => BinaryOp::Add,
        ("sub" | "dec", _) => BinaryOp::Sub,
        ("min", _) => integer::minimum(signed),
        ("max", _) => integer::maximum(signed),
        ("and", _) => BinaryOp::And,
        ("or", _) => BinaryOp::Or,
        ("xor", _) => BinaryOp::Xor,
        _ => return None,
    })
}

/// An atomic function, by its name after `atomic_` or `atom_`.
fn atomic(b: &mut Builder<'_>, call: &Call<'_>, name: &str) -> Result<Option<Scalars>> {
    let (name, explicit) =
        name.strip_suffix("_explicit").map_or((name, false), |name| (name, true));
    let is_float = call.result.is_some_and(|(ty, _)| ty.is_float());
    let fetch = name.strip_prefix("fetch_");
    let update = update(fetch.unwrap_or(name), call.signed, is_float).map(AtomicOp::Update);
    // OpenCL 1.x's functions order nothing; C11's are sequentially consistent unless told.
    let (op, operands, always_relaxed) = match (name, update) {
        ("inc" | "dec", Some(op)) => (op, 0, true),
        (_, Some(op)) => (op, 1, fetch.is_none()),
        ("xchg", _) => (AtomicOp::Exchange, 1, true),
        ("cmpxchg", _) => (AtomicOp::CompareExchange, 2, true),
        ("init", _) => (AtomicOp::Store, 1, true),
        ("load", _) => (AtomicOp::Load, 0, false),
        ("store", _) => (AtomicOp::Store, 1, false),
        ("exchange", _) => (AtomicOp::Exchange, 1, false),
        ("flag_clear", _) => (AtomicOp::Store, 0, false),
        ("flag_test_and_set", _) => (AtomicOp::Exchange, 0, false),
        ("compare_exchange_strong" | "compare_exchange_weak", _) => {
            (AtomicOp::CompareExchange, 2, false)
        }
        _ => return Ok(None),
    };
    let orders = if op == AtomicOp::CompareExchange { 2 } else { 1 };
    let relaxed = always_relaxed
        || explicit
            && (1..=orders).all(|order| call.known(b, operands + order) == Some(ORDER_RELAXED));
    let pointer = call.single(b, 0, Type::is_ptr)?;
    let operands = (1..=operands).map(|index| call.single(b, index, |_| true));
    let mut operands = operands.collect::<Result<Scalars>>()?;
    match name {
        "flag_test_and_set" => {
            let was_set = test_and_set(b, pointer, relaxed)?;
            return Ok(Some(smallvec![b.resize(call.result()?.0, was_set, false)]));
        }
        "compare_exchange_strong" | "compare_exchange_weak" => {
            let done = compare_exchange(b, pointer, operands[0], operands[1], relaxed)?;
            return Ok(Some(smallvec![b.resize(call.result()?.0, done, false)]));
        }
        "flag_clear" => operands.push(b.constant(Type::I32, 0)),
        "inc" | "dec" => operands.push(b.constant(call.result()?.0, 1)),
        "sub" | "fetch_sub" if is_float => operands[0] = float::negate(b, operands[0]),
        _ => {}
    }
    if op == AtomicOp::Store {
        access(b, op, b.ty(operands[0]), pointer, &operands, relaxed)?;
        return Ok(Some(Scalars::new()));
    }
    Ok(Some(smallvec![access(b, op, call.result()?.0, pointer, &operands, relaxed)?]))
}

/// C11's compare-exchange, which writes what it found to `expected` only if it fails.
fn compare_exchange(
    b: &mut Builder<'_>,
    pointer: Value,
    expected: Value,
    desired: Value,
    relaxed: bool,
) -> Result<Value> {
    require(b.ty(expected).is_ptr())?;
    let ty = b.ty(desired);
    let wanted = b.load(ty, expected);
    let found = access(b, AtomicOp::CompareExchange, ty, pointer, &[wanted, desired], relaxed)?;
    let [wanted_bits, found_bits] = [wanted, found].map(|x| bits_of(b, x));
    let done = b.compare(Predicate::Eq, wanted_bits, found_bits);
    let [after, failed] = [(); 2].map(|()| b.function.add_block());
    b.exit(Exit::Branch(done, [Edge::new(after, &[]), Edge::new(failed, &[])]));
    b.block = failed;
    b.store(expected, found);
    b.jump(after, &[]);
    b.block = after;
    Ok(done)
}
