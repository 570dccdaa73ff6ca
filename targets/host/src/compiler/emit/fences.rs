//! Keeps LLVM from joining two instructions into one, where version 22 does so wrongly on x86.
//! The tests in `runtime/raddle/tests/hazards` have the kernels that it gets wrong.

use super::body::Body;
use super::writer::{Element, Operand, Ty, Writer};

impl Body<'_> {
    /// Stores every lane of `data`, side by side, from `bytes` past `pointer`.
    pub fn store_vector(&mut self, pointer: Operand, bytes: usize, data: Operand) {
        let data = self.storable(data);
        self.w.store_at(pointer, bytes, data);
    }

    /// What to give a store of a whole vector, in place of `data`.
    ///
    /// With AVX-512, if it has just been narrowed, and its mask proves to be a constant with one lane
    /// on, LLVM stores that lane at its old size, over its neighbours. A store with no mask is at
    /// risk too, since LLVM makes a mask of a choice between new values and those that were there.
    pub fn storable(&mut self, data: Operand) -> Operand {
        let is_at_risk = self.isa.has_bit_masks() && matches!(data.ty.element, Element::Int(..64));
        if is_at_risk { self.w.fence(data) } else { data }
    }
}

impl Writer {
    /// If both factors of a product of 64 bits or more fit a short, and it is shifted right by over
    /// 16 and narrowed to a short, LLVM uses `pmulhw` and loses the sign.
    pub fn multiply(&mut self, x: Operand, y: Operand) -> Operand {
        if x.ty.lanes == 1 || x.ty.bits() != 64 {
            return self.binary("mul", x, y);
        }
        let (x, y) = if x.as_constant().is_some() { (y, x) } else { (x, y) };
        match y.as_constant() {
            // Most are the steps of addresses, which gain from staying in sight.
            Some(bits) if bits.is_power_of_two() => self.binary_with("shl", x, bits.ilog2().into()),
            Some(bits) if !(-0x8000..=0xffff).contains(&(bits as i64)) => self.binary("mul", x, y),
            _ => {
                let product = self.binary("mul", x, y);
                self.fence(product)
            }
        }
    }

    /// The high half of a product, which runs the same risk.
    pub fn multiply_high(&mut self, x: Operand, y: Operand, signed: bool) -> Operand {
        let bits = x.ty.bits();
        let [x, y] = [x, y].map(|factor| self.resize(factor, 2 * bits, signed));
        let product = self.binary("mul", x, y);
        let high = self.binary_with("lshr", product, bits.into());
        let high = self.resize(high, bits, false);
        if bits >= 32 { self.fence(high) } else { high }
    }

    /// The integers `x`, with nothing known of how they were made. It takes no instruction.
    fn fence(&mut self, x: Operand) -> Operand {
        if x.ty.lanes == 1 || x.as_constant().is_some() {
            return x;
        }
        // LLVM has such a fence only for floats.
        let lanes = x.ty.lanes.next_multiple_of(32u32.div_ceil(x.ty.bits()));
        if lanes > x.ty.lanes {
            let padded = self.shuffle([x; 2], 0..lanes);
            let padded = self.fence(padded);
            return self.shuffle([padded; 2], 0..x.ty.lanes);
        }
        let ty = Ty { element: Element::Float, lanes: lanes * x.ty.bits() / 32 };
        let floats = self.value(ty, format_args!("bitcast {x:#} to {ty}"));
        let floats = self.operate("arithmetic.fence", &[floats]);
        self.value(x.ty, format_args!("bitcast {floats:#} to {}", x.ty))
    }
}
