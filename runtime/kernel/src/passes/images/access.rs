//! From coordinates to texels.
//!
//! A sampler is a value here, so that one which the kernel chooses as it runs works too. Nearly
//! always it is a constant, and the modes that it lacks fold away.

use super::convert;
use crate::image::{Addressing, ColorClass, Format, ImageKind, MAX_EXTENT, Sampler};
use crate::ir::BinaryOp::*;
use crate::ir::{
    AtomicOp, Builder, Conversion, Edge, Exit, ImageOp, Op, Predicate, Type, UnaryOp, Value,
};

/// An image argument.
pub struct Image {
    pub kind: ImageKind,
    pub format: Format,
    pub base: Value,
    /// `I32`, each from 1 to [`MAX_EXTENT`].
    pub extent: [Value; 3],
    /// `I64`.
    pub pitch: [Value; 2],
    pub srgb_table: Value,
}

/// What a sampler asks for, each as a `Bool`.
struct Modes {
    normalized: Value,
    border: Value,
    repeat: Value,
    mirror: Value,
    linear: Value,
}

impl Modes {
    fn of(b: &mut Builder<'_>, sampler: Value) -> Self {
        let mut is = |mask: u32, flags: u32| match b.function.as_constant(sampler) {
            Some(bits) => b.constant(Type::Bool, (bits as u32 & mask == flags).into()),
            None => {
                let field = b.binary_with(And, sampler, mask.into());
                b.compare_with(Predicate::Eq, field, flags.into())
            }
        };
        Self {
            normalized: is(Sampler::NORMALIZED, Sampler::NORMALIZED),
            border: is(Sampler::ADDRESSING, Addressing::Clamp.flag()),
            repeat: is(Sampler::ADDRESSING, Addressing::Repeat.flag()),
            mirror: is(Sampler::ADDRESSING, Addressing::MirroredRepeat.flag()),
            linear: is(Sampler::LINEAR, Sampler::LINEAR),
        }
    }
}

/// The two texels round a coordinate, and the weight of the second.
type Between = ([Value; 2], Value);

impl Image {
    /// The results of `op`.
    pub fn lower(&self, b: &mut Builder<'_>, op: ImageOp, operands: &[Value]) -> Vec<Value> {
        let code = |b: &mut Builder<'_>, code: u32| vec![b.constant(Type::I32, code.into())];
        let (components, color) = match op {
            ImageOp::Read(components) => {
                let no_border = b.constant(Type::Bool, 0);
                (components, self.fetch(b, operands, no_border))
            }
            ImageOp::Sample(components) => {
                let (modes, at) = (Modes::of(b, operands[0]), &operands[1..]);
                let is_whole = b.ty(at[0]).is_int();
                let color = if is_whole {
                    self.fetch(b, at, modes.border)
                } else {
                    self.sample(b, at, &modes)
                };
                (components, color)
            }
            ImageOp::Write(_) => {
                let (at, color) = operands.split_at(self.kind.coordinates());
                self.write(b, at, color);
                return Vec::new();
            }
            ImageOp::Atomic(op) => return vec![self.atomic(b, op, operands)],
            ImageOp::Extent(axis) => return vec![self.extent[usize::from(axis)]],
            ImageOp::ChannelOrder => return code(b, self.format.order().code()),
            ImageOp::ChannelType => return code(b, self.format.channel_type().code()),
        };
        color.map(|component| b.bitcast(components.ty(), component)).into()
    }

    /// Whether each of `at` lies within its axis.
    fn holds(&self, b: &mut Builder<'_>, at: &[Value]) -> Value {
        let all = b.constant(Type::Bool, 1);
        at.iter().zip(self.extent).fold(all, |all, (&index, extent)| {
            let is_within = b.compare(Predicate::ULt, index, extent);
            b.binary(And, is_within, all)
        })
    }

    /// The address of a texel that the image holds.
    fn texel(&self, b: &mut Builder<'_>, at: &[Value]) -> Value {
        let size = b.constant(Type::I64, self.format.size() as u64);
        let steps = at.iter().zip([size, self.pitch[0], self.pitch[1]]);
        steps.rev().fold(self.base, |pointer, (&index, step)| {
            let index = b.resize(Type::I64, index, false);
            let bytes = b.binary(Mul, index, step);
            b.ptr_add(pointer, bytes)
        })
    }

    fn write(&self, b: &mut Builder<'_>, at: &[Value], color: &[Value]) {
        let [inside, after] = [(); 2].map(|()| b.function.add_block());
        let holds = self.holds(b, at);
        b.exit(Exit::Branch(holds, [Edge::new(inside, &[]), Edge::new(after, &[])]));
        b.block = inside;
        let texel = self.texel(b, at);
        convert::store(b, self.format, texel, color);
        b.jump(after, &[]);
        b.block = after;
    }

    fn atomic(&self, b: &mut Builder<'_>, op: AtomicOp, operands: &[Value]) -> Value {
        let (zero, (at, operands)) =
            (b.constant(Type::I32, 0), operands.split_at(self.kind.coordinates()));
        if self.format.size() != 4 {
            return zero;
        }
        let [inside, after] = [(); 2].map(|()| b.function.add_block());
        let (holds, result) = (self.holds(b, at), b.function.add_param(after, Type::I32));
        b.exit(Exit::Branch(holds, [Edge::new(inside, &[]), Edge::new(after, &[zero])]));
        b.block = inside;
        let args = [&[self.texel(b, at)], operands].concat();
        let old = b.push(Op::Atomic { op, relaxed: false }, Type::I32, &args);
        b.jump(after, &[old]);
        b.block = after;
        result
    }

    /// The colour of the nearest texel, or, if there is a `border`, of that.
    fn fetch(&self, b: &mut Builder<'_>, at: &[Value], border: Value) -> [Value; 4] {
        let clamp = |(&index, extent)| {
            let (natural, last) = (b.binary_with(SMax, index, 0), b.binary_with(Sub, extent, 1));
            b.binary(SMin, natural, last)
        };
        let nearest: Vec<Value> = at.iter().zip(self.extent).map(clamp).collect();
        let texel = self.texel(b, &nearest);
        let color = convert::load(b, self.format, texel, self.srgb_table);
        let holds = self.holds(b, &at[..self.kind.dimensions()]);
        let is_outside = b.not(holds);
        let is_border = b.binary(And, is_outside, border);
        std::array::from_fn(|i| {
            let outside = b.constant(b.ty(color[i]), self.format.border()[i].into());
            b.select(is_border, outside, color[i])
        })
    }

    fn sample(&self, b: &mut Builder<'_>, at: &[Value], modes: &Modes) -> [Value; 4] {
        let (within, layer) = at.split_at(self.kind.dimensions());
        let positions: Vec<Value> =
            within.iter().enumerate().map(|(axis, &s)| self.position(b, axis, s, modes)).collect();
        let mut nearest = Vec::new();
        for (axis, &position) in positions.iter().enumerate() {
            let whole = b.unary(UnaryOp::Floor, position);
            let index = integer(b, whole);
            nearest.push(self.wrap(b, axis, index, modes));
        }
        for &layer in layer {
            let whole = b.unary(UnaryOp::RoundEven, layer);
            nearest.push(integer(b, whole));
        }
        let color = self.fetch(b, &nearest, modes.border);
        if b.function.as_constant(modes.linear) == Some(0)
            || self.format.class() != ColorClass::Float
        {
            return color;
        }
        let between = |(axis, &position)| {
            let half = b.float(Type::F32, 0.5);
            let centred = b.binary(FSub, position, half);
            let whole = b.unary(UnaryOp::Floor, centred);
            let below = integer(b, whole);
            let indices = [below, b.binary_with(Add, below, 1)];
            (indices.map(|index| self.wrap(b, axis, index, modes)), b.binary(FSub, centred, whole))
        };
        let axes: Vec<Between> = positions.iter().enumerate().map(between).collect();
        let blended = self.blend(b, &mut nearest, &axes, modes.border);
        std::array::from_fn(|i| b.select(modes.linear, blended[i], color[i]))
    }

    /// A coordinate in texels.
    fn position(&self, b: &mut Builder<'_>, axis: usize, s: Value, modes: &Modes) -> Value {
        let extent = b.convert(Conversion::SignedToFloat, Type::F32, self.extent[axis]);
        let [half, two] = [0.5, 2.0].map(|number| b.float(Type::F32, number));
        let whole = b.unary(UnaryOp::Floor, s);
        let repeated = b.binary(FSub, s, whole);
        let halved = b.binary(FMul, s, half);
        let pairs = b.unary(UnaryOp::RoundEven, halved);
        let even = b.binary(FMul, pairs, two);
        let from_even = b.binary(FSub, s, even);
        let mirrored = b.unary(UnaryOp::FAbs, from_even);

        let fraction = b.select(modes.mirror, mirrored, s);
        let fraction = b.select(modes.repeat, repeated, fraction);
        let scaled = b.binary(FMul, fraction, extent);
        let tiles = b.binary(Or, modes.repeat, modes.mirror);
        let is_fraction = b.binary(Or, tiles, modes.normalized);
        b.select(is_fraction, scaled, s)
    }

    fn wrap(&self, b: &mut Builder<'_>, axis: usize, index: Value, modes: &Modes) -> Value {
        let extent = self.extent[axis];
        let is_before = b.compare_with(Predicate::SLt, index, 0);
        let is_past = b.compare(Predicate::SLe, extent, index);
        let (up, down) = (b.binary(Add, index, extent), b.binary(Sub, index, extent));
        let wrapped = b.select(is_past, down, index);
        let wrapped = b.select(is_before, up, wrapped);
        b.select(modes.repeat, wrapped, index)
    }

    /// Interpolates along each of `axes`, which replace the first coordinates of `at`.
    fn blend(
        &self,
        b: &mut Builder<'_>,
        at: &mut [Value],
        axes: &[Between],
        border: Value,
    ) -> [Value; 4] {
        let Some((&(indices, weight), inner)) = axes.split_last() else {
            return self.fetch(b, at, border);
        };
        let [low, high] = indices.map(|index| {
            at[inner.len()] = index;
            self.blend(b, at, inner, border)
        });
        let one = b.float(Type::F32, 1.0);
        let rest = b.binary(FSub, one, weight);
        std::array::from_fn(|i| {
            let (low, high) = (b.binary(FMul, low[i], rest), b.binary(FMul, high[i], weight));
            b.binary(FAdd, low, high)
        })
    }
}

/// A whole number as an index. One far outside any image, or a NaN, stays outside.
fn integer(b: &mut Builder<'_>, whole: Value) -> Value {
    let bounded = convert::clamp(b, whole, -2.0, MAX_EXTENT.into());
    b.convert(Conversion::FloatToSigned, Type::I32, bounded)
}
