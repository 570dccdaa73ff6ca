//! Loads and stores. Each takes the cheapest way that its address allows, and touches no byte
//! outside the span of the lanes that are on.

use raddle_kernel::ir::{Op, Value};

use super::body::Body;
use super::guess::Guess;
use super::writer::{Operand, Ty};
use crate::compiler::access_groups::MAX_SHUFFLED_STRIDE;
use crate::compiler::shapes::Form;

/// The address of an access.
#[derive(Clone, Copy)]
pub struct Place {
    /// An allocation and a displacement, if `index` is an offset into it and not a pointer.
    base: Option<(Operand, i64)>,
    pub index: Value,
    pub form: Form,
}

impl Body<'_> {
    pub fn place(&self, access: Value) -> Place {
        let pointer = self.function[access].args[0];
        let (node, form) = (&self.function[pointer], self.form(pointer));
        match node.op {
            Op::Address(displacement) => Place {
                base: Some((self.held(node.args[0]), displacement.into())),
                index: node.args[1],
                form,
            },
            _ => Place { base: None, index: pointer, form },
        }
    }

    /// The address for a value of the place's index, which is a scalar or a vector.
    pub fn address(&mut self, place: Place, index: Operand) -> Operand {
        let Some((allocation, displacement)) = place.base else { return index };
        if index.ty.lanes > 1 {
            let start = self.w.offset_by(allocation, displacement);
            return self.w.offset(start, index);
        }
        // An offset that is itself accessed is not negative, and extending by zeros costs nothing.
        let is_accessed = displacement == 0 && (self.mask.is_none() || place.form == Form::Uniform);
        let offset = self.w.resize(index, 64, !is_accessed);
        let pointer = self.w.offset(allocation, offset);
        self.w.offset_by(pointer, displacement)
    }

    /// The place's guess, with the address of the first lane.
    pub fn guess_address(&mut self, place: Place) -> Option<Guess> {
        place.form.stride()?;
        let guess = self.guess(place.index)?;
        Some(Guess { first: self.address(place, guess.first), ..guess })
    }

    /// The place's index for [`each_lane`](Self::each_lane).
    pub fn indices(&mut self, place: Place) -> Operand {
        if place.form == Form::Uniform { self.held(place.index) } else { self.vector(place.index) }
    }

    pub fn load(&mut self, value: Value, volatile: bool) -> Operand {
        let (place, ty) = (self.place(value), self.ty(value));
        let load_one = |body: &mut Self, index: Operand| {
            let (pointer, ty) = (body.address(place, index), ty.scalar());
            let volatile = if volatile { "volatile " } else { "" };
            body.w.value(ty, format_args!("load {volatile}{ty}, {pointer:#}, align 1"))
        };
        let loaded = if place.form == Form::Uniform {
            Some(load_one(self, self.held(place.index)))
        } else if volatile {
            let indices = self.indices(place);
            self.each_lane(&[indices], |body, scalars| Some(load_one(body, scalars[0])))
        } else {
            self.load_in_group(value).or_else(|| self.load_vector(place, ty))
        };
        loaded.expect("each way of loading has a result")
    }

    fn load_vector(&mut self, place: Place, ty: Ty) -> Option<Operand> {
        let size = ty.bytes() as i64;
        let is_regular = |stride: i64| {
            stride % size == 0 && (-1..=MAX_SHUFFLED_STRIDE).contains(&(stride / size))
        };
        let guess = match place.form {
            Form::Affine(_) if self.mask.is_none() => self.guess_address(place),
            form if form.stride().is_some_and(is_regular) => self.guess_address(place),
            _ => None,
        };
        let Some(Guess { first, stride, holds }) = guess else {
            let by_instruction = self.isa.has_gather(ty.bytes())
                && (self.mask.is_some() || !self.isa.has_slow_gather);
            return Some(self.gather(place, ty, by_instruction));
        };
        let takes_a_mask = stride == 0 || stride == size && self.isa.has_masked_access(ty.bytes());
        let is_full = if takes_a_mask { None } else { self.is_full() };
        let usual = |body: &mut Self| match body.mask {
            Some(mask) if takes_a_mask && stride != 0 => {
                let args = [first, Ty::I32.constant(1), body.condition_of(mask), ty.constant(0)];
                body.w.intrinsic(format_args!("masked.load.{}.p0", ty.suffix()), Some(ty), &args)
            }
            _ => Some(body.load_strided(first, stride, ty)),
        };
        let condition = self.both(holds, is_full);
        self.either(condition, usual, |body| body.load_rarely(place, ty))
    }

    /// Small code for a path that is seldom taken.
    pub fn load_rarely(&mut self, place: Place, ty: Ty) -> Option<Operand> {
        if self.isa.has_gather(ty.bytes()) {
            return Some(self.gather(place, ty, true));
        }
        let indices = self.indices(place);
        self.each_lane(&[indices], |body, scalars| {
            let pointer = body.address(place, scalars[0]);
            Some(body.w.load(ty.scalar(), pointer))
        })
    }

    fn gather(&mut self, place: Place, ty: Ty, by_instruction: bool) -> Operand {
        let mut indices = self.vector(place.index);
        let on =
            self.mask.map_or(Ty::BOOL.times(ty.lanes).constant(1), |mask| self.condition_of(mask));
        if by_instruction {
            let pointers = self.address(place, indices);
            let args = [pointers, Ty::I32.constant(1), on, ty.constant(0)];
            let gathered = self.w.intrinsic(
                format_args!("masked.gather.{}.{}", ty.suffix(), pointers.ty.suffix()),
                Some(ty),
                &args,
            );
            return gathered.unwrap_or(args[3]);
        }
        // A lane that is off loads what one that is on does, which needs no branch.
        if let Some(mask) = self.mask {
            let lane = self.first_lane(mask);
            let safe = self.w.extract(indices, lane);
            let safe = self.w.splat(safe, ty.lanes);
            indices = self.w.select(on, indices, safe);
        }
        let pointers = self.addresses_of_lanes(place, indices);
        self.w.assemble(ty, |w, lane| w.load(ty.scalar(), pointers[lane as usize]))
    }

    fn addresses_of_lanes(&mut self, place: Place, indices: Operand) -> Vec<Operand> {
        let lanes = self.w.lanes(indices);
        lanes.into_iter().map(|index| self.address(place, index)).collect()
    }

    pub fn store(&mut self, value: Value, volatile: bool) {
        let (place, stored) = (self.place(value), self.function[value].args[1]);
        self.w.note_stores(1);
        if place.form == Form::Uniform {
            // The last work-item's value stays, as it would if they ran in turn.
            let mut last = self.held(stored);
            if self.form(stored) != Form::Uniform {
                let (all, lane) = (self.vector(stored), self.last_lane());
                last = self.w.extract(all, lane);
            }
            return self.store_one(place, self.held(place.index), last, volatile);
        }
        if volatile {
            return self.store_each(place, stored, true);
        }
        if self.store_in_group(value) {
            return;
        }
        let data = self.vector(stored);
        let size = data.ty.bytes() as i64;
        let guess = match place.form {
            Form::Affine(_) if self.mask.is_none() || !self.isa.has_scatter(data.ty.bytes()) => {
                self.guess_address(place)
            }
            form if form.stride().is_some_and(|stride| stride.unsigned_abs() == size as u64) => {
                self.guess_address(place)
            }
            _ => None,
        };
        let Some(Guess { first, stride, holds }) = guess else {
            let by_instruction = self.isa.has_scatter(data.ty.bytes())
                && (self.mask.is_some() || !self.isa.has_slow_gather);
            return self.scatter(place, stored, by_instruction);
        };
        let rarely = |body: &mut Self| {
            match body.isa.has_scatter(data.ty.bytes()) {
                true => body.scatter(place, stored, true),
                false => body.store_each(place, stored, false),
            }
            None
        };
        let usual = |body: &mut Self| {
            let takes_a_mask = stride == size && body.isa.has_masked_access(data.ty.bytes());
            let whole = |body: &mut Self| {
                body.store_strided(first, stride, data);
                None
            };
            let partial = |body: &mut Self| match body.mask {
                Some(mask) if takes_a_mask => {
                    let data = body.storable(data);
                    let args = [data, first, Ty::I32.constant(1), body.condition_of(mask)];
                    body.w.intrinsic(
                        format_args!("masked.store.{}.p0", data.ty.suffix()),
                        None,
                        &args,
                    )
                }
                _ => rarely(body),
            };
            if takes_a_mask && body.mask.is_some() && body.isa.has_bit_masks() {
                return partial(body);
            }
            // Without mask registers a masked store is slow, and most masks are full.
            let is_full = body.is_full();
            body.either(is_full, whole, partial)
        };
        self.either(holds, usual, rarely);
    }

    fn scatter(&mut self, place: Place, stored: Value, by_instruction: bool) {
        let (indices, data) = (self.vector(place.index), self.vector(stored));
        if by_instruction {
            let on = self
                .mask
                .map_or(Ty::BOOL.times(data.ty.lanes).constant(1), |mask| self.condition_of(mask));
            let pointers = self.address(place, indices);
            let args = [data, pointers, Ty::I32.constant(1), on];
            self.w.intrinsic(
                format_args!("masked.scatter.{}.{}", data.ty.suffix(), pointers.ty.suffix()),
                None,
                &args,
            );
        } else if self.mask.is_some() {
            self.store_each(place, stored, false);
        } else {
            for (pointer, lane) in self.addresses_of_lanes(place, indices).into_iter().zip(0..) {
                let element = self.w.lane(data, lane);
                self.w.store(pointer, element);
            }
            self.w.note_stores(data.ty.lanes);
        }
    }

    pub fn store_each(&mut self, place: Place, stored: Value, volatile: bool) {
        let inputs = [self.indices(place), self.vector(stored)];
        self.each_lane(&inputs, |body, scalars| {
            body.store_one(place, scalars[0], scalars[1], volatile);
            None
        });
    }

    fn store_one(&mut self, place: Place, index: Operand, value: Operand, volatile: bool) {
        let (pointer, volatile) =
            (self.address(place, index), if volatile { "volatile " } else { "" });
        self.w.line(format_args!("store {volatile}{value:#}, {pointer:#}, align 1"));
    }
}
