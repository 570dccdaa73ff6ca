//! Masks, which is how a `Bool` that varies is held, and the operations among lanes.
//!
//! Where the CPU has no mask registers a mask is a vector of 0 and -1. LLVM would hold a vector of
//! `i1` in narrower lanes between blocks, and pack and unpack it at each use.

use raddle_kernel::ir::Value;
use raddle_kernel::launch::SUB_GROUP_SIZE;
use smallvec::SmallVec;

use super::body::Body;
use super::writer::{Element, Operand, Ty};
use crate::compiler::shapes::Form;
use crate::isa::Isa;

pub fn mask_type(isa: &Isa, width: u32) -> Ty {
    if isa.has_bit_masks() || width == 1 { Ty::BOOL } else { Ty::I32 }.times(width)
}

impl Body<'_> {
    pub fn mask_type(&self) -> Ty {
        mask_type(self.isa, self.tile.width)
    }

    /// The result of a comparison, as a `Bool` is held.
    pub fn mask_of(&mut self, condition: Operand) -> Operand {
        if condition.ty.lanes == 1 {
            condition
        } else {
            self.w.resize(condition, self.mask_type().bits(), true)
        }
    }

    /// A `Bool` as LLVM's instructions take it.
    pub fn condition_of(&mut self, mask: Operand) -> Operand {
        if mask.ty.bits() == 1 { mask } else { self.w.compare_with("icmp slt", mask, 0) }
    }

    /// A bit for each lane.
    pub fn bits(&mut self, mask: Operand) -> Operand {
        let (condition, ty) = (self.condition_of(mask), Ty::int(mask.ty.lanes));
        if mask.ty.lanes == 1 {
            mask
        } else {
            self.w.value(ty, format_args!("bitcast {condition:#} to {ty}"))
        }
    }

    /// Folds a mask of several registers into one, and gives its bits.
    fn folded_bits(&mut self, op: &str, mut mask: Operand) -> Operand {
        while mask.ty.lanes > self.isa.lanes() {
            let half = mask.ty.lanes / 2;
            let [low, high] = [0, half].map(|first| self.w.shuffle([mask; 2], first..first + half));
            mask = self.w.binary(op, low, high);
        }
        self.bits(mask)
    }

    pub fn any(&mut self, mask: Operand) -> Operand {
        let bits = self.folded_bits("or", mask);
        self.w.compare_with("icmp ne", bits, 0)
    }

    pub fn all(&mut self, mask: Operand) -> Operand {
        let bits = self.folded_bits("and", mask);
        self.w.compare_with("icmp eq", bits, u64::MAX)
    }

    pub fn union(&mut self, masks: &[Operand]) -> Operand {
        masks[1..].iter().fold(masks[0], |union, &mask| self.w.binary("or", union, mask))
    }

    /// `mask` without the lanes that are off.
    pub fn where_on(&mut self, mask: Operand) -> Operand {
        self.mask.map_or(mask, |on| self.w.binary("and", mask, on))
    }

    /// Whether `mask` holds in all the lanes that are on.
    pub fn holds_where_on(&mut self, mask: Operand) -> Operand {
        let failing = self.w.not(mask);
        let failing = self.where_on(failing);
        let any = self.any(failing);
        self.w.not(any)
    }

    /// Whether all lanes are on, unless that is known.
    pub fn is_full(&mut self) -> Option<Operand> {
        self.mask.map(|mask| self.all(mask))
    }

    /// Both conditions, where none is a true one.
    pub fn both(&mut self, x: Option<Operand>, y: Option<Operand>) -> Option<Operand> {
        match (x, y) {
            (Some(x), Some(y)) => Some(self.w.binary("and", x, y)),
            _ => x.or(y),
        }
    }

    /// The first lane of a mask that is not empty.
    pub fn first_lane(&mut self, mask: Operand) -> Operand {
        let bits = self.bits(mask);
        let bits = self.w.resize(bits, 64, false);
        self.w.operate("cttz", &[bits, Ty::BOOL.constant(1)])
    }

    /// The last lane that is on.
    pub fn last_lane(&mut self) -> Operand {
        let Some(mask) = self.mask else { return Ty::I64.constant((self.tile.width - 1).into()) };
        let bits = self.bits(mask);
        let bits = self.w.resize(bits, 64, false);
        let zeros = self.w.operate("ctlz", &[bits, Ty::BOOL.constant(1)]);
        self.w.binary_with("xor", zeros, 63)
    }

    /// Runs `work` on the scalars of each lane that is on, in order, and collects its results.
    pub fn each_lane(
        &mut self,
        inputs: &[Operand],
        work: impl FnOnce(&mut Self, &[Operand]) -> Option<Operand>,
    ) -> Option<Operand> {
        let width = self.tile.width;
        if width == 1 {
            return work(self, inputs);
        }
        let mut spill = |(index, &input): (usize, &Operand)| {
            (input.ty.lanes > 1).then(|| {
                let local = self.w.reused_local(input.ty, index + 1);
                self.w.set(local, input);
                local.address
            })
        };
        let arrays: SmallVec<[Option<Operand>; 4]> =
            inputs.iter().enumerate().map(&mut spill).collect();
        let on = self.mask.map_or(Ty::int(width).constant(u64::MAX), |mask| self.bits(mask));
        let on = self.w.resize(on, 64, false);
        let remaining = self.w.local(Ty::I64);
        self.w.set(remaining, on);
        let (header, after) = (self.w.fall_into_block(), self.w.label());
        let bits = self.w.get(remaining);
        let lane = self.w.operate("cttz", &[bits, Ty::BOOL.constant(1)]);
        let mut scalars: SmallVec<[Operand; 4]> = inputs.into();
        for (scalar, array) in scalars.iter_mut().zip(arrays) {
            if let Some(array) = array {
                let element = self.element_of(array, scalar.ty, lane);
                *scalar = self.w.load(scalar.ty.scalar(), element);
            }
        }
        let results = work(self, &scalars).map(|result| {
            let results = self.w.reused_local(result.ty.times(width), 0);
            let element = self.element_of(results.address, result.ty, lane);
            self.w.store(element, result);
            results
        });
        let below = self.w.binary_with("sub", bits, 1);
        let rest = self.w.binary("and", bits, below);
        self.w.set(remaining, rest);
        let more = self.w.compare_with("icmp ne", rest, 0);
        self.w.branch(more, header, after);
        self.w.start(after);
        let results = self.w.get(results?);
        Some(self.w.value(results.ty, format_args!("freeze {results:#}")))
    }

    fn element_of(&mut self, array: Operand, ty: Ty, lane: Operand) -> Operand {
        let bytes = self.w.binary_with("mul", lane, ty.bytes());
        self.w.offset(array, bytes)
    }

    pub fn ballot(&mut self, vote: Value) -> Operand {
        let votes = self.vector(vote);
        let votes = self.where_on(votes);
        let bits = self.bits(votes);
        self.w.resize(bits, 64, false)
    }

    pub fn shuffle(&mut self, value: Value) -> Operand {
        let (x, id) = (self.function[value].args[0], self.function[value].args[1]);
        if self.form(x) == Form::Uniform {
            return self.held(x);
        }
        let (all, id) = (self.vector(x), self.held_like(id, value));
        let id = self.w.cast("trunc", id, Element::Int(32));
        let id = self.w.binary_with("and", id, (SUB_GROUP_SIZE - 1).into());
        if id.ty.lanes == 1 {
            let chosen = self.w.extract(all, id);
            return if self.ty(value) == Ty::BOOL { self.condition_of(chosen) } else { chosen };
        }
        self.w.assemble(all.ty, |w, lane| {
            let source = w.lane(id, lane);
            w.extract(all, source)
        })
    }
}
