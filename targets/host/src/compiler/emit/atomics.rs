//! Atomics, one lane after another. One thread runs a whole group, so those on its local and
//! private memory are plain updates.

use raddle_kernel::ir::{AtomicOp, BinaryOp, Space, Type, Value};
use smallvec::SmallVec;

use super::body::Body;
use super::ops::binary;
use super::writer::{Element, Operand, Ty, Writer};
use crate::compiler::shapes::Form;

impl Body<'_> {
    pub fn atomic(&mut self, value: Value, op: AtomicOp, relaxed: bool) -> Option<Operand> {
        let (node, place) = (&self.function[value], self.place(value));
        let ty = Ty::of(self.function.accessed_type(value));
        let is_plain =
            matches!(self.function[node.args[0]].ty, Type::Ptr(Space::Local | Space::Private));
        let ordering = if relaxed { "monotonic" } else { "seq_cst" };
        let is_used = self.plan.used[value.index()];
        let perform = |body: &mut Self, scalars: &[Operand]| {
            let pointer = body.address(place, scalars[0]);
            let old = match is_plain {
                true => plain(body.w, op, ty, pointer, &scalars[1..]),
                false => shared(body.w, op, ty, pointer, &scalars[1..], ordering),
            };
            old.filter(|_| is_used)
        };
        let mut inputs: SmallVec<[Operand; 3]> = SmallVec::from_slice(&[self.indices(place)]);
        if place.form == Form::Uniform
            && !is_used
            && let Some(total) = self.total(op, node.args.last().copied()?)
        {
            return perform(self, &[inputs[0], total]);
        }
        for &arg in &node.args[1..] {
            inputs.push(if self.form(arg) == Form::Uniform {
                self.held(arg)
            } else {
                self.vector(arg)
            });
        }
        if !is_plain || is_used {
            return self.each_lane(&inputs, perform);
        }
        // So little is done for a lane that counting the lanes would take most of the time.
        let unrolled = |body: &mut Self| {
            let lanes: Vec<Vec<Operand>> =
                inputs.iter().map(|&input| body.w.spilled_lanes(input)).collect();
            for lane in 0..body.tile.width as usize {
                let scalars: Vec<Operand> = lanes.iter().map(|all| all[lane % all.len()]).collect();
                perform(body, &scalars);
            }
            None
        };
        let is_full = self.is_full();
        self.either(is_full, unrolled, |body| body.each_lane(&inputs, perform))
    }

    /// The one operand that has the effect of those of all the lanes that are on.
    fn total(&mut self, op: AtomicOp, operand: Value) -> Option<Operand> {
        use BinaryOp::*;
        let AtomicOp::Update(op) = op else { return None };
        let name = match op {
            _ if self.tile.width == 1 => return None,
            Add | Sub => "add",
            And | Or | Xor | UMin | UMax | SMin | SMax => update_name(op)?,
            _ => return None,
        };
        let name = match name {
            "min" => "smin",
            "max" => "smax",
            other => other,
        };
        let mut lanes = self.vector(operand);
        if let Some(mask) = self.mask {
            let identity = raddle_kernel::ir::eval::identity(op, self.function[operand].ty);
            let on = self.condition_of(mask);
            lanes = self.w.select(on, lanes, lanes.ty.constant(identity));
        }
        self.w.intrinsic(
            format_args!("vector.reduce.{name}.{}", lanes.ty.suffix()),
            Some(lanes.ty.scalar()),
            &[lanes],
        )
    }
}

/// What `atomicrmw` calls an update, if it has it.
fn update_name(op: BinaryOp) -> Option<&'static str> {
    use BinaryOp::*;
    Some(match op {
        Add => "add",
        Sub => "sub",
        And => "and",
        Or => "or",
        Xor => "xor",
        UMin => "umin",
        UMax => "umax",
        SMin => "min",
        SMax => "max",
        _ => return None,
    })
}

fn plain(
    w: &mut Writer,
    op: AtomicOp,
    ty: Ty,
    pointer: Operand,
    operands: &[Operand],
) -> Option<Operand> {
    let old = w.load(ty, pointer);
    let new = match op {
        AtomicOp::Load => return Some(old),
        AtomicOp::Store | AtomicOp::Exchange => operands[0],
        AtomicOp::CompareExchange => {
            let is_expected = w.compare("icmp eq", old, operands[0]);
            w.select(is_expected, operands[1], old)
        }
        AtomicOp::Update(op) => binary(w, op, old, operands[0]),
        _ => unreachable!("{op:?} has no code"),
    };
    w.store(pointer, new);
    Some(old)
}

fn shared(
    w: &mut Writer,
    op: AtomicOp,
    ty: Ty,
    pointer: Operand,
    operands: &[Operand],
    ordering: &str,
) -> Option<Operand> {
    let (bits, align) = (ty.holding(Element::Int(ty.bits())), ty.bytes());
    let load = |w: &mut Writer| {
        w.value(bits, format_args!("load atomic {bits}, {pointer:#} {ordering}, align {align}"))
    };
    let exchange = |w: &mut Writer, expected: Operand, new: Operand| {
        let pair = w.value(
            bits,
            format_args!("cmpxchg {pointer:#}, {expected:#}, {new:#} {ordering} {ordering}"),
        );
        w.value(bits, format_args!("extractvalue {{{bits}, i1}} {pair}, 0"))
    };
    let update = |w: &mut Writer, name: &str| {
        let operand = w.reinterpret(operands[0], bits.element);
        w.value(bits, format_args!("atomicrmw {name} {pointer:#}, {operand:#} {ordering}"))
    };
    let old = match op {
        AtomicOp::Load => load(w),
        AtomicOp::Store => {
            w.line(format_args!(
                "store atomic {:#}, {pointer:#} {ordering}, align {align}",
                operands[0]
            ));
            return None;
        }
        AtomicOp::Exchange => update(w, "xchg"),
        AtomicOp::CompareExchange => exchange(w, operands[0], operands[1]),
        AtomicOp::Update(op) if let Some(name) = update_name(op) => update(w, name),
        AtomicOp::Update(op) => {
            let (retry, done) = (w.fall_into_block(), w.label());
            let expected = load(w);
            let old = w.reinterpret(expected, ty.element);
            let new = binary(w, op, old, operands[0]);
            let new = w.reinterpret(new, bits.element);
            let seen = exchange(w, expected, new);
            let succeeded = w.compare("icmp eq", seen, expected);
            w.expect(succeeded, done, retry);
            w.start(done);
            expected
        }
        _ => unreachable!("{op:?} has no code"),
    };
    Some(w.reinterpret(old, ty.element))
}
