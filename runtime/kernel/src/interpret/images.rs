//! The operations on images, as the OpenCL C specification words them.

use super::Launch;
use super::frame::Frame;
use super::memory::Datum;
use crate::image::{Addressing, ColorClass, Filter, ImageKind, ImageLayout, Sampler};
use crate::ir::{ImageOp, Node, Type, eval};
use crate::launch::{Argument, Cause};
use crate::reflect::ParameterKind;

/// The bits of four components.
type Bits = [u32; 4];

/// The components that `node` reads, or else its value as the first.
pub(super) fn evaluate(
    launch: &Launch<'_>,
    frame: &Frame<'_>,
    node: &Node,
    op: ImageOp,
    kind: ImageKind,
) -> Result<Bits, Cause> {
    let index = frame[node.args[0]].bits as usize;
    let parameter = launch.kernel.signature.parameters.get(index).map(|parameter| parameter.kind);
    let image = match (parameter, launch.arguments.get(index)) {
        (Some(ParameterKind::Image(ty)), Some(&Argument::Image { address, layout }))
            if op.suits(kind, ty) =>
        {
            Image { address, layout }
        }
        _ => return Err(Cause::WildPointer),
    };
    let bits = |index: usize| frame[node.args[index]].bits as u32;
    let coordinates = |first: usize| {
        std::array::from_fn(|axis| if axis < kind.coordinates() { bits(first + axis) } else { 0 })
    };
    let integers = |first: usize| coordinates(first).map(|bits| i64::from(bits.cast_signed()));
    Ok(match op {
        ImageOp::Read(_) => image.fetch(integers(1), Addressing::None),
        ImageOp::Sample(_) => {
            let sampler = Sampler::nearest_to(bits(1).into());
            match frame.function[node.args[2]].ty {
                Type::I32 => image.fetch(integers(2), sampler.addressing),
                _ => image.sample(coordinates(2).map(f32::from_bits), sampler),
            }
        }
        ImageOp::Write(_) => {
            image.write(integers(1), std::array::from_fn(|i| bits(1 + kind.coordinates() + i)));
            [0; 4]
        }
        ImageOp::Atomic(op) if image.layout.format.size() == 4 && image.holds(integers(1), 3) => {
            let texel = Datum::trusted(image.texel(integers(1)).expose_provenance() as u64);
            let operand = |index: usize| bits(1 + kind.coordinates() + index).into();
            let update = |old| eval::atomic(op, Type::I32, old, operand);
            [launch.memory.atomic(texel, Type::I32, true, update)? as u32; 4]
        }
        ImageOp::Atomic(_) => [0; 4],
        ImageOp::Extent(axis) => [image.layout.extent[usize::from(axis)]; 4],
        ImageOp::ChannelOrder => [image.layout.format.order().code(); 4],
        ImageOp::ChannelType => [image.layout.format.channel_type().code(); 4],
    })
}

/// An argument of the launch, whose memory the caller of `interpret` vouches for.
struct Image {
    address: *mut u8,
    layout: ImageLayout,
}

/// The two texels round a coordinate, and the weight of the second.
type Between = ([i64; 2], f32);

impl Image {
    fn extent(&self, axis: usize) -> i64 {
        self.layout.extent[axis].into()
    }

    fn holds(&self, at: [i64; 3], axes: usize) -> bool {
        (0..axes).all(|axis| (0..self.extent(axis)).contains(&at[axis]))
    }

    /// The address of the texel that is nearest to `at`.
    fn texel(&self, at: [i64; 3]) -> *mut u8 {
        let ImageLayout { format, pitch: [row, slice], .. } = self.layout;
        let [x, y, z] = std::array::from_fn(|axis| at[axis].clamp(0, self.extent(axis) - 1) as u64);
        self.address.wrapping_add((x * format.size() as u64 + y * row + z * slice) as usize)
    }

    fn write(&self, at: [i64; 3], color: Bits) {
        if self.holds(at, 3) {
            let format = self.layout.format;
            let bytes = format.pack(color).to_le_bytes();
            // SAFETY: the texel lies in the image, and none is longer than `bytes`.
            unsafe { self.texel(at).copy_from(bytes.as_ptr(), format.size()) }
        }
    }

    fn fetch(&self, at: [i64; 3], addressing: Addressing) -> Bits {
        let ImageLayout { kind, format, .. } = self.layout;
        if addressing == Addressing::Clamp && !self.holds(at, kind.dimensions()) {
            return format.border();
        }
        let mut bytes = [0; 16];
        // SAFETY: the texel lies in the image, and none is longer than `bytes`.
        unsafe { self.texel(at).copy_to(bytes.as_mut_ptr(), format.size()) }
        format.unpack(u128::from_le_bytes(bytes))
    }

    fn sample(&self, at: [f32; 3], sampler: Sampler) -> Bits {
        let ImageLayout { kind, format, .. } = self.layout;
        let position = |axis| self.position(axis, at[axis], sampler);
        let mut nearest = at.map(|layer| integer(layer.round_ties_even()));
        for (axis, index) in nearest.iter_mut().enumerate().take(kind.dimensions()) {
            *index = self.wrap(axis, integer(position(axis).floor()), sampler);
        }
        if sampler.filter == Filter::Nearest || format.class() != ColorClass::Float {
            return self.fetch(nearest, sampler.addressing);
        }
        let between = |axis| {
            let centred = position(axis) - 0.5;
            let below = integer(centred.floor());
            ([below, below + 1].map(|i| self.wrap(axis, i, sampler)), centred - centred.floor())
        };
        let axes: Vec<Between> = (0..kind.dimensions()).map(between).collect();
        self.blend(nearest, &axes, sampler.addressing).map(f32::to_bits)
    }

    /// A coordinate in texels.
    fn position(&self, axis: usize, s: f32, sampler: Sampler) -> f32 {
        let extent = self.extent(axis) as f32;
        match sampler.addressing {
            Addressing::Repeat => (s - s.floor()) * extent,
            Addressing::MirroredRepeat => (s - (s * 0.5).round_ties_even() * 2.0).abs() * extent,
            _ if sampler.normalized => s * extent,
            _ => s,
        }
    }

    fn wrap(&self, axis: usize, index: i64, sampler: Sampler) -> i64 {
        match sampler.addressing {
            Addressing::Repeat if index < 0 => index + self.extent(axis),
            Addressing::Repeat if index >= self.extent(axis) => index - self.extent(axis),
            _ => index,
        }
    }

    /// Interpolates along each of `axes`, which replace the first coordinates of `at`.
    fn blend(&self, mut at: [i64; 3], axes: &[Between], addressing: Addressing) -> [f32; 4] {
        let Some((&(indices, weight), inner)) = axes.split_last() else {
            return self.fetch(at, addressing).map(f32::from_bits);
        };
        let [low, high] = indices.map(|index| {
            at[inner.len()] = index;
            self.blend(at, inner, addressing)
        });
        std::array::from_fn(|i| low[i] * (1.0 - weight) + high[i] * weight)
    }
}

/// A whole number as an index. One far outside any image, or a NaN, stays outside.
fn integer(whole: f32) -> i64 {
    if whole >= -2.0 { whole.min(crate::image::MAX_EXTENT as f32) as i64 } else { -2 }
}
