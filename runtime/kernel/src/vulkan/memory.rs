//! Needs a kernel whose accesses are as the reader made them. Leaves only aligned accesses of
//! integers: to a device address, or to a whole cell of an array by way of an [`Op::Address`].

use rustc_hash::FxHashMap;

use super::faults::{Failure, cell_pointer};
use super::layout::{Layout, MAX_ARRAY_BYTES, OFFSET_BIAS, SPARE, ZONE_SHIFT, zone};
use super::words::{self, REPORT};
use super::{REPORT_BYTES, print};
use crate::ir::BinaryOp::*;
use crate::ir::{
    Allocation, AtomicOp, Builder, Conversion, Edge, Exit, Function, Op, Predicate, Space, Type,
    Value,
};
use crate::passes::edit::{Rewrite, rewrite};
use crate::passes::shadow::{Shadow, Shadows, cast_shadows};
use crate::portable::interface::MISALIGNED;

/// Lowers the accesses, the checks and the calls of `printf`.
pub fn lower(
    function: &mut Function,
    layout: &Layout<'_>,
    failure: Option<&Failure>,
) -> print::Sites {
    let mut finder = Finder { layout, sites: FxHashMap::default() };
    cast_shadows(function, &mut finder);
    let mut printed = print::Sites::default();
    rewrite(function, |b, value| {
        let node = b.function[value].clone();
        match (node.op, &node.args[..]) {
            (Op::Check { writes }, &[offset, size, limit, code]) => {
                failure.inspect(|it| it.check(b, [offset, size, limit, code], writes));
                Rewrite::Remove
            }
            (Op::PointsInto(space), &[pointer]) => Rewrite::Replace(points_into(b, pointer, space)),
            (Op::Print, args) => Rewrite::Replace(printed.lower(b, layout.module, failure, args)),
            _ => match finder.sites.get(&value) {
                Some(site) => {
                    site.lower(b, layout, failure, value).map_or(Rewrite::Remove, Rewrite::Replace)
                }
                None => Rewrite::Keep,
            },
        }
    });
    printed
}

fn points_into(b: &mut Builder<'_>, pointer: Value, space: Space) -> Value {
    let address = b.bitcast(Type::I64, pointer);
    let top = b.binary_with(UShr, address, ZONE_SHIFT);
    if matches!(space, Space::Private | Space::Local) {
        return b.compare_with(Predicate::Eq, top, zone(space));
    }
    let others =
        [Space::Private, Space::Local].map(|it| b.compare_with(Predicate::Ne, top, zone(it)));
    let is_some = b.compare_with(Predicate::Ne, address, 0);
    others.into_iter().fold(is_some, |all, next| b.binary(And, all, next))
}

/// Builds `if condition { arm(true) } else { arm(false) }`, where each gives a `ty` or nothing.
fn either(
    b: &mut Builder<'_>,
    condition: Value,
    ty: Type,
    mut arm: impl FnMut(&mut Builder<'_>, bool) -> Option<Value>,
) -> Option<Value> {
    let [yes, no, after] = [(); 3].map(|()| b.function.add_block());
    b.exit(Exit::Branch(condition, [Edge::new(yes, &[]), Edge::new(no, &[])]));
    for block in [yes, no] {
        b.block = block;
        let result = arm(b, block == yes);
        b.jump(after, result.as_slice());
    }
    b.block = after;
    (ty != Type::Void).then(|| b.function.add_param(after, ty))
}

/// What is known of the pointer of an access.
struct Site {
    spaces: Vec<Space>,
    alignment: u64,
    /// The byte that it points to in its array, if it points into one.
    place: Value,
}

/// Runs that place beside each pointer. Most pointers into arrays are then never needed.
struct Finder<'a> {
    layout: &'a Layout<'a>,
    sites: FxHashMap<Value, Site>,
}

impl Shadow<1> for Finder<'_> {
    const TYPE: Type = Type::I32;

    fn follows(&self, function: &Function, value: Value) -> bool {
        function[value].ty.is_ptr()
    }

    fn derive(&mut self, b: &mut Builder<'_>, pointer: Value, known: &Shadows<1>) -> [Value; 1] {
        let node = b.function[pointer].clone();
        let place = match (node.op, Allocation::of(node.op)) {
            (Op::PtrAdd, _) => {
                let bytes = b.resize(Type::I32, node.args[1], false);
                b.binary(Add, known[&node.args[0]][0], bytes)
            }
            (Op::Convert(Conversion::Bitcast), _)
                if let Some(&[same]) = known.get(&node.args[0]) =>
            {
                same
            }
            (_, Some(allocation)) if self.layout.space(allocation) == Space::Global => {
                b.constant(Type::I32, 0)
            }
            (_, Some(allocation)) => words::place(b, self.layout, allocation),
            _ => {
                let address = b.bitcast(Type::I64, pointer);
                let upper = b.binary_with(UShr, address, 32);
                let start = b.binary_with(And, upper, MAX_ARRAY_BYTES - 1);
                let offset = b.binary_with(Sub, address, OFFSET_BIAS);
                b.binary(Add, start, offset)
            }
        };
        [b.resize(Type::I32, place, false)]
    }

    fn visit(&mut self, b: &mut Builder<'_>, value: Value, known: &Shadows<1>) {
        let node = &b.function[value];
        // The variables that keep a fault were not traced, and are left to be promoted.
        if matches!(node.op, Op::Load { .. } | Op::Store { .. } | Op::Atomic { .. })
            && let Some(pointer) = self.layout.pointers.get(&node.args[0])
        {
            let spaces = self.layout.spaces(b.function, node.args[0]);
            let site =
                Site { spaces, alignment: pointer.alignment, place: known[&node.args[0]][0] };
            self.sites.insert(value, site);
        }
    }
}

impl Site {
    fn lower(
        &self,
        b: &mut Builder<'_>,
        layout: &Layout<'_>,
        failure: Option<&Failure>,
        access: Value,
    ) -> Option<Value> {
        let (node, size) = (b.function[access].clone(), b.function.accessed_type(access).size());
        if let (Op::Atomic { .. }, Some(failure)) = (node.op, failure)
            && self.alignment < size
            && self.spaces != [Space::Private]
        {
            let is_aligned =
                Spot { layout, space: Space::Global, at: node.args[0] }.is_aligned(b, size);
            failure.require(b, is_aligned, MISALIGNED);
        }
        let is_sound = failure.map(|failure| failure.is_sound(b));
        self.among(b, &self.spaces, &node.args, node.ty, &mut |b, space| {
            let mut at = if space == Space::Global { node.args[0] } else { self.place };
            if let Some(is_sound) = is_sound {
                let spare = match space {
                    Space::Global => words::pointer(b, REPORT, REPORT_BYTES - 8),
                    _ => b.constant(Type::I32, SPARE),
                };
                let spare = b.bitcast(b.ty(at), spare);
                at = b.select(is_sound, at, spare);
            }
            Spot { layout, space, at }.access(b, node.op, node.ty, &node.args[1..], self.alignment)
        })
    }

    /// Makes the access in whichever of `spaces` its pointer is in. It is valid, or has been
    /// checked, so the last needs no test.
    fn among(
        &self,
        b: &mut Builder<'_>,
        spaces: &[Space],
        args: &[Value],
        ty: Type,
        access: &mut dyn FnMut(&mut Builder<'_>, Space) -> Option<Value>,
    ) -> Option<Value> {
        match *spaces {
            [] => (ty != Type::Void).then(|| b.constant(ty, 0)),
            [only] => access(b, only),
            [first, ref rest @ ..] => {
                let is_there = points_into(b, args[0], first);
                either(b, is_there, ty, |b, is_there| match is_there {
                    true => access(b, first),
                    false => self.among(b, rest, args, ty, access),
                })
            }
        }
    }
}

/// A byte of one space.
#[derive(Clone, Copy)]
struct Spot<'a> {
    layout: &'a Layout<'a>,
    space: Space,
    /// A pointer in global memory, and else a place in an array.
    at: Value,
}

impl Spot<'_> {
    fn access(
        self,
        b: &mut Builder<'_>,
        op: Op,
        ty: Type,
        operands: &[Value],
        alignment: u64,
    ) -> Option<Value> {
        let moved = operands.first().map_or(ty, |&operand| b.ty(operand));
        let (size, bits) = (moved.size(), Type::int_of_size(moved.size()));
        let in_pieces = |b: &mut Builder<'_>, piece: u64| match (op, operands) {
            (Op::Load { volatile }, _) => Some(self.load(b, bits, piece, volatile)),
            (Op::Store { volatile }, &[value]) => {
                let value = b.bitcast(bits, value);
                self.store(b, value, piece, volatile);
                None
            }
            (Op::Atomic { op, .. }, _) => {
                let old = self.load(b, bits, piece, false);
                let new = updated(b, op, moved, old, operands);
                self.store(b, new, piece, false);
                Some(old).filter(|_| ty != Type::Void)
            }
            _ => None,
        };
        let result = match op {
            Op::Atomic { op, relaxed } if self.space != Space::Private => {
                Some(self.atomic(b, op, relaxed, moved, operands))
            }
            _ if alignment >= size => in_pieces(b, size),
            _ => {
                let (is_aligned, result) =
                    (self.is_aligned(b, size), if ty == Type::Void { ty } else { bits });
                either(b, is_aligned, result, |b, is| {
                    in_pieces(b, if is { size } else { alignment })
                })
            }
        };
        result.filter(|_| ty != Type::Void).map(|bits| b.bitcast(ty, bits))
    }

    fn is_aligned(self, b: &mut Builder<'_>, size: u64) -> Value {
        let number =
            if self.space == Space::Global { b.bitcast(Type::I64, self.at) } else { self.at };
        let rest = b.binary_with(And, number, size - 1);
        b.compare_with(Predicate::Eq, rest, 0)
    }

    fn plus(self, b: &mut Builder<'_>, bytes: u64) -> Self {
        let at = match self.space {
            Space::Global => b.ptr_offset(self.at, bytes),
            _ => b.binary_with(Add, self.at, bytes),
        };
        Self { at, ..self }
    }

    /// The type that memory is touched in, for an access of `ty`.
    fn unit(self, ty: Type) -> Type {
        if self.space == Space::Global { ty } else { self.layout.cell(self.space) }
    }

    fn pointer(self, b: &mut Builder<'_>) -> Value {
        if self.space == Space::Global { self.at } else { cell_pointer(b, self.space, self.at) }
    }

    /// The bits of `unit` that lie below an aligned `ty` here.
    fn shift(self, b: &mut Builder<'_>, unit: Type, ty: Type) -> Value {
        if unit == ty {
            return b.constant(unit, 0);
        }
        let bytes = b.binary_with(And, self.at, unit.size() - ty.size());
        let bits = b.binary_with(Mul, bytes, 8);
        b.resize(unit, bits, false)
    }

    fn extract(self, b: &mut Builder<'_>, cell: Value, ty: Type) -> Value {
        let shift = self.shift(b, b.ty(cell), ty);
        let lowered = b.binary(UShr, cell, shift);
        b.resize(ty, lowered, false)
    }

    /// The bits of a `unit` that are not those of `value`, and `value` in its place there.
    fn spread(self, b: &mut Builder<'_>, unit: Type, value: Value) -> [Value; 2] {
        let (shift, ones) =
            (self.shift(b, unit, b.ty(value)), b.constant(unit, b.ty(value).mask()));
        let (own, wide) = (b.binary(Shl, ones, shift), b.resize(unit, value, false));
        [b.not(own), b.binary(Shl, wide, shift)]
    }

    fn insert(self, b: &mut Builder<'_>, cell: Value, value: Value) -> Value {
        let [others, own] = self.spread(b, b.ty(cell), value);
        let kept = b.binary(And, cell, others);
        b.binary(Or, kept, own)
    }

    /// Each piece, of at most `piece` bytes, is aligned.
    fn load(self, b: &mut Builder<'_>, ty: Type, piece: u64, volatile: bool) -> Value {
        let piece = Type::int_of_size(piece.min(self.unit(ty).size()));
        let zero = b.constant(ty, 0);
        (0..ty.size()).step_by(piece.size() as usize).fold(zero, |so_far, offset| {
            let spot = self.plus(b, offset);
            let pointer = spot.pointer(b);
            let cell = b.push(Op::Load { volatile }, spot.unit(piece), &[pointer]);
            let bits = spot.extract(b, cell, piece);
            let wide = b.resize(ty, bits, false);
            let raised = b.binary_with(Shl, wide, 8 * offset);
            b.binary(Or, raised, so_far)
        })
    }

    fn store(self, b: &mut Builder<'_>, value: Value, piece: u64, volatile: bool) {
        let piece = Type::int_of_size(piece.min(self.unit(b.ty(value)).size()));
        for offset in (0..b.ty(value).size()).step_by(piece.size() as usize) {
            let (spot, lowered) = (self.plus(b, offset), b.binary_with(UShr, value, 8 * offset));
            let (pointer, unit) = (spot.pointer(b), spot.unit(piece));
            let mut bits = b.resize(piece, lowered, false);
            if unit != piece && self.space == Space::Local {
                // The rest of the cell may be another work-item's.
                for (op, operand) in [And, Or].into_iter().zip(spot.spread(b, unit, bits)) {
                    b.push(
                        Op::Atomic { op: AtomicOp::Update(op), relaxed: true },
                        unit,
                        &[pointer, operand],
                    );
                }
                continue;
            }
            if unit != piece {
                let cell = b.load(unit, pointer);
                bits = spot.insert(b, cell, bits);
            }
            b.push(Op::Store { volatile }, Type::Void, &[pointer, bits]);
        }
    }

    /// Gives the bits that were there, unless it only stores.
    fn atomic(
        self,
        b: &mut Builder<'_>,
        op: AtomicOp,
        relaxed: bool,
        ty: Type,
        operands: &[Value],
    ) -> Value {
        let bits = Type::int_of_size(ty.size());
        let (unit, pointer) = (self.unit(bits), self.pointer(b));
        if unit == bits && !(ty.is_float() && matches!(op, AtomicOp::Update(_))) {
            let mut args = vec![pointer];
            args.extend(operands.iter().map(|&operand| b.bitcast(bits, operand)));
            let result = if op == AtomicOp::Store { Type::Void } else { bits };
            return b.push(Op::Atomic { op, relaxed }, result, &args);
        }
        let first = b.push(Op::Atomic { op: AtomicOp::Load, relaxed }, unit, &[pointer]);
        if op == AtomicOp::Load {
            return self.extract(b, first, bits);
        }
        let [attempt, after] = [(); 2].map(|()| b.function.add_block());
        let cell = b.function.add_param(attempt, unit);
        b.jump(attempt, &[first]);
        b.block = attempt;
        let old = self.extract(b, cell, bits);
        let new = updated(b, op, ty, old, operands);
        let (new, pointer) = (self.insert(b, cell, new), self.pointer(b));
        let exchange = Op::Atomic { op: AtomicOp::CompareExchange, relaxed };
        let seen = b.push(exchange, unit, &[pointer, cell, new]);
        let is_done = b.compare(Predicate::Eq, seen, cell);
        b.exit(Exit::Branch(is_done, [Edge::new(after, &[]), Edge::new(attempt, &[seen])]));
        b.block = after;
        old
    }
}

/// The bits that an atomic on a `ty` leaves, where it finds the bits `old`.
fn updated(b: &mut Builder<'_>, op: AtomicOp, ty: Type, old: Value, operands: &[Value]) -> Value {
    let new = match (op, operands) {
        (AtomicOp::Update(op), &[operand]) => {
            let old = b.bitcast(ty, old);
            b.binary(op, old, operand)
        }
        (_, &[expected, new]) => {
            let is_expected = b.compare(Predicate::Eq, old, expected);
            b.select(is_expected, new, old)
        }
        (_, &[new]) => new,
        _ => old,
    };
    b.bitcast(b.ty(old), new)
}
