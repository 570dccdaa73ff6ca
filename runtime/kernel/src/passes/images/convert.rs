//! From the bytes of a texel to a colour, and back.

use crate::image::{Channel, ColorClass, Encoding, Format, srgb};
use crate::ir::BinaryOp::{self, *};
use crate::ir::Type::{F16, F32, I16, I32, I64};
use crate::ir::{Builder, Conversion, MathFn, Predicate, Type, UnaryOp, Value};

/// The type of the pieces that a texel is moved in. No channel lies in two of them.
fn word_type(format: Format) -> Type {
    Type::int_of_size(1 << format.size().trailing_zeros().min(2))
}

fn component_type(format: Format) -> Type {
    if format.class() == ColorClass::Float { F32 } else { I32 }
}

/// The colour of the texel at `texel`.
pub fn load(b: &mut Builder<'_>, format: Format, texel: Value, srgb_table: Value) -> [Value; 4] {
    let ty = word_type(format);
    let mut words = Vec::new();
    for offset in (0..format.size() as u64).step_by(ty.size() as usize) {
        let pointer = b.ptr_offset(texel, offset);
        let word = b.load(ty, pointer);
        words.push(b.resize(I32, word, false));
    }
    let mut color = format.blank().map(|bits| b.constant(component_type(format), bits.into()));
    for channel in format.channels() {
        let (word, shift) =
            (words[(channel.shift / ty.bits()) as usize], channel.shift % ty.bits());
        let bits = if channel.range().0 < 0 {
            let topmost = b.binary_with(Shl, word, (32 - shift - channel.bits).into());
            b.binary_with(SShr, topmost, (32 - channel.bits).into())
        } else {
            let lowest = b.binary_with(UShr, word, shift.into());
            b.binary_with(And, lowest, channel.mask().into())
        };
        color[channel.component] = decode(b, channel, bits, srgb_table);
    }
    format.spread(color)
}

/// Stores `color` in the texel at `texel`.
pub fn store(b: &mut Builder<'_>, format: Format, texel: Value, color: &[Value]) {
    let ty = word_type(format);
    let mut words = vec![b.constant(I32, 0); format.size() / ty.size() as usize];
    for channel in format.channels() {
        let component = b.bitcast(component_type(format), color[channel.component]);
        let bits = encode(b, channel, component);
        let bits = b.binary_with(And, bits, channel.mask().into());
        let placed = b.binary_with(Shl, bits, (channel.shift % ty.bits()).into());
        let word = &mut words[(channel.shift / ty.bits()) as usize];
        *word = b.binary(Or, placed, *word);
    }
    for (word, place) in words.into_iter().zip(0..) {
        let (pointer, word) = (b.ptr_offset(texel, place * ty.size()), b.resize(ty, word, false));
        b.store(pointer, word);
    }
}

fn with(b: &mut Builder<'_>, op: BinaryOp, x: Value, number: f64) -> Value {
    let y = b.float(F32, number);
    b.binary(op, x, y)
}

/// `x` within the bounds. A NaN becomes `least`.
pub fn clamp(b: &mut Builder<'_>, x: Value, least: f64, greatest: f64) -> Value {
    let raised = with(b, FMax, x, least);
    with(b, FMin, raised, greatest)
}

/// `bits` has been extended to an `I32`.
fn decode(b: &mut Builder<'_>, channel: Channel, bits: Value, srgb_table: Value) -> Value {
    match channel.encoding {
        Encoding::Unorm => b.fraction(bits, channel.bits, channel.range().1),
        Encoding::Snorm => {
            let number = b.fraction(bits, channel.bits, channel.range().1);
            with(b, FMax, number, -1.0)
        }
        Encoding::Srgb => {
            let index = b.resize(I64, bits, false);
            let entry = b.ptr_index(srgb_table, index, F32.size());
            b.load(F32, entry)
        }
        Encoding::Signed | Encoding::Unsigned => bits,
        Encoding::Float if channel.bits == 16 => {
            let bits = b.resize(I16, bits, false);
            let half = b.bitcast(F16, bits);
            b.convert(Conversion::Float, F32, half)
        }
        Encoding::Float => b.bitcast(F32, bits),
    }
}

/// The channel's bits, as the low ones of an `I32`.
fn encode(b: &mut Builder<'_>, channel: Channel, component: Value) -> Value {
    let (least, greatest) = channel.range();
    let scaled = |b: &mut Builder<'_>, number| {
        let product = with(b, FMul, number, greatest as f64);
        let bounded = clamp(b, product, least as f64, greatest as f64);
        let whole = b.unary(UnaryOp::RoundEven, bounded);
        b.convert(Conversion::FloatToSigned, I32, whole)
    };
    match channel.encoding {
        Encoding::Unorm => scaled(b, component),
        Encoding::Snorm => {
            let is_nan = b.compare(Predicate::FUnordered, component, component);
            let (zero, bits) = (b.constant(I32, 0), scaled(b, component));
            b.select(is_nan, zero, bits)
        }
        Encoding::Srgb => {
            let curved = srgb_curve(b, component);
            scaled(b, curved)
        }
        Encoding::Signed => {
            let raised = b.binary_with(SMax, component, least as u64);
            b.binary_with(SMin, raised, greatest as u64)
        }
        Encoding::Unsigned => b.binary_with(UMin, component, greatest as u64),
        Encoding::Float if channel.bits == 16 => {
            let half = b.convert(Conversion::Float, F16, component);
            let bits = b.bitcast(I16, half);
            b.resize(I32, bits, false)
        }
        Encoding::Float => b.bitcast(I32, component),
    }
}

fn srgb_curve(b: &mut Builder<'_>, linear: Value) -> Value {
    let [knee, exponent] = [srgb::KNEE, 1.0 / srgb::GAMMA].map(|x| b.float(F32, x.into()));
    let dark = with(b, FMul, linear, srgb::SLOPE.into());
    let power = b.math(MathFn::Powr, &[linear, exponent]);
    let stretched = with(b, FMul, power, srgb::SCALE.into());
    let light = with(b, FSub, stretched, srgb::OFFSET.into());
    let is_dark = b.compare(Predicate::FLt, linear, knee);
    b.select(is_dark, dark, light)
}
