//! Reads, writes and queries of images.

use smallvec::smallvec;

use super::{Call, Scalars, convert, float};
use crate::image::{ImageType, Sampler};
use crate::ir::{
    AtomicOp, BinaryOp, Builder, Components, Conversion, ImageOp, Op, Predicate, Type, UnaryOp,
    Value,
};
use crate::read::error::{Result, damaged, mistyped, require, unsupported};

pub fn call(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Scalars>> {
    if call.name == "__translate_sampler_initializer" {
        let bits = call.size(b, 0)?;
        return Ok(Some(smallvec![b.bitcast(call.result()?.0, bits)]));
    }
    let Some(ty) = call.types.first().and_then(|first| first.image) else { return Ok(None) };
    let image = Image { ty, handle: handle(b, call, 0)? };
    let integers =
        if call.name.ends_with("ui") { Components::Unsigned } else { Components::Signed };
    Ok(Some(match (call.name, &call.args[1..]) {
        ("read_imagef" | "read_imageh" | "read_imagei" | "read_imageui", [at] | [_, at]) => {
            let sampler = (call.args.len() == 3).then(|| handle(b, call, 1)).transpose()?;
            image.read(b, sampler, at, call.result()?, integers)?
        }
        ("write_imagef" | "write_imageh" | "write_imagei" | "write_imageui", [at, color]) => {
            image.write(b, at, color, integers)?;
            Scalars::new()
        }
        ("get_image_width" | "get_image_dim", []) => image.extents(b, 0, call.result()?)?,
        ("get_image_height", []) => image.extents(b, 1, call.result()?)?,
        ("get_image_depth", []) => image.extents(b, 2, call.result()?)?,
        ("get_image_array_size", []) => image.extents(b, ty.kind.dimensions(), call.result()?)?,
        ("get_image_channel_order", []) => smallvec![image.query(b, ImageOp::ChannelOrder)],
        ("get_image_channel_data_type", []) => smallvec![image.query(b, ImageOp::ChannelType)],
        _ => return Ok(None),
    }))
}

/// An argument that is an image or a sampler, which older producers pass as a pointer.
fn handle(b: &mut Builder<'_>, call: &Call<'_>, index: usize) -> Result<Value> {
    let value = call.single(b, index, |ty| ty == Type::I64 || ty.is_ptr())?;
    Ok(b.bitcast(Type::I64, value))
}

/// An image that a function holds.
#[derive(Clone, Copy)]
pub struct Image {
    pub ty: ImageType,
    pub handle: Value,
}

impl Image {
    fn push(self, b: &mut Builder<'_>, op: ImageOp, ty: Type, operands: &[Value]) -> Value {
        b.push(Op::Image(op, self.ty.kind), ty, &[&[self.handle], operands].concat())
    }

    fn access(self, b: &mut Builder<'_>, op: ImageOp, operands: &[Value]) -> Result<Value> {
        if !op.suits(self.ty.kind, self.ty) {
            let verb = if matches!(op, ImageOp::Write(_)) { "written" } else { "read" };
            return Err(damaged(format!("a {} is {verb}", self.ty)));
        }
        Ok(self.push(b, op, Type::Void, operands))
    }

    /// The coordinates among `at`, which may have one more to fill a vector.
    fn coordinates(self, at: &[Value]) -> Result<&[Value]> {
        at.get(..self.ty.kind.coordinates()).ok_or_else(mistyped)
    }

    /// The first `count` components of a colour, as `ty`. Integers are taken for `integers`.
    pub fn read(
        self,
        b: &mut Builder<'_>,
        sampler: Option<Value>,
        at: &[Value],
        (ty, count): (Type, usize),
        integers: Components,
    ) -> Result<Scalars> {
        require(matches!(ty, Type::F16 | Type::F32 | Type::I32) && count <= 4)?;
        let components = if ty.is_float() { Components::Float } else { integers };
        let op = if sampler.is_some() { ImageOp::Sample } else { ImageOp::Read }(components);
        let read = self.access(b, op, &[sampler.as_slice(), self.coordinates(at)?].concat())?;
        let color: Scalars =
            (0..count as u32).map(|i| b.push(Op::Result(i), components.ty(), &[read])).collect();
        Ok(color.into_iter().map(|x| convert::float_to_float(b, ty, x, None)).collect())
    }

    /// How many texels a coordinate of `sampler` takes to grow by 1 along `axis`.
    fn scale(self, b: &mut Builder<'_>, sampler: Value, axis: usize) -> Value {
        let extent = self.query(b, ImageOp::Extent(axis as u8));
        let extent = b.convert(Conversion::SignedToFloat, Type::F32, extent);
        let flag = b.binary_with(BinaryOp::And, sampler, Sampler::NORMALIZED.into());
        let (is_normalized, one) =
            (b.compare_with(Predicate::Ne, flag, 0), b.float(Type::F32, 1.0));
        b.select(is_normalized, extent, one)
    }

    /// Moves the coordinates `at` by `offset` texels.
    pub fn shift(
        self,
        b: &mut Builder<'_>,
        sampler: Option<Value>,
        at: &mut [Value],
        offset: &[Value],
    ) -> Result<()> {
        require(offset.len() == self.ty.kind.dimensions())?;
        for (axis, (x, &texels)) in at.iter_mut().zip(offset).enumerate() {
            *x = match sampler.filter(|_| b.ty(*x).is_float()) {
                Some(sampler) => {
                    let texels = b.convert(Conversion::SignedToFloat, Type::F32, texels);
                    let scale = self.scale(b, sampler, axis);
                    let distance = b.binary(BinaryOp::FDiv, texels, scale);
                    b.binary(BinaryOp::FAdd, *x, distance)
                }
                None => b.binary(BinaryOp::Add, *x, texels),
            };
        }
        Ok(())
    }

    /// The four texels that a linear filter would blend, in Vulkan's order. `offsets` moves them by
    /// nothing, or all by one pair, or else gives each a pair from the first corner.
    pub fn gather(
        self,
        b: &mut Builder<'_>,
        sampler: Value,
        at: &[Value],
        offsets: &[Value],
        result: (Type, usize),
        integers: Components,
    ) -> Result<Vec<Scalars>> {
        require(self.ty.kind.dimensions() == 2 && matches!(offsets.len(), 0 | 2 | 8))?;
        let mut first: Scalars = self.coordinates(at)?.into();
        for (axis, x) in first.iter_mut().enumerate().take(2) {
            let scale = self.scale(b, sampler, axis);
            let position = b.binary(BinaryOp::FMul, *x, scale);
            let position = float::with(b, BinaryOp::FSub, position, 0.5);
            let index = b.unary(UnaryOp::Floor, position);
            let centre = float::with(b, BinaryOp::FAdd, index, 0.5);
            *x = b.binary(BinaryOp::FDiv, centre, scale);
        }
        let nearest = b.binary_with(BinaryOp::And, sampler, !u64::from(Sampler::LINEAR));
        let corners = [[0, 1], [1, 1], [1, 0], [0, 0]].into_iter().enumerate();
        let colors = corners.map(|(place, corner)| {
            let (mut at, corner) = (first.clone(), corner.map(|step| b.constant(Type::I32, step)));
            let own = offsets.get(2 * place..2 * place + 2).filter(|_| offsets.len() == 8);
            self.shift(b, Some(sampler), &mut at, own.unwrap_or(&corner))?;
            if offsets.len() == 2 {
                self.shift(b, Some(sampler), &mut at, offsets)?;
            }
            self.read(b, Some(nearest), &at, result, integers)
        });
        colors.collect()
    }

    pub fn write(
        self,
        b: &mut Builder<'_>,
        at: &[Value],
        color: &[Value],
        integers: Components,
    ) -> Result<()> {
        let &first = color.first().ok_or_else(mistyped)?;
        let components = if b.ty(first).is_float() { Components::Float } else { integers };
        let mut operands = self.coordinates(at)?.to_vec();
        for component in 0..4 {
            operands.push(match color.get(component) {
                Some(&value) => convert::widen(b, value),
                None => b.constant(components.ty(), 0),
            });
        }
        self.access(b, ImageOp::Write(components), &operands).map(drop)
    }

    /// An atomic on the texel at `at`, which holds a `ty`.
    pub fn atomic(
        self,
        b: &mut Builder<'_>,
        op: AtomicOp,
        ty: Type,
        at: &[Value],
        operands: &[Value],
    ) -> Result<Value> {
        if ty.bits() != 32 || ty.is_float() && matches!(op, AtomicOp::Update(_)) {
            let cure = "use an image of 32-bit integers, or a buffer";
            return Err(unsupported(format!("atomic arithmetic on texels of {ty}"), cure));
        }
        let mut args = self.coordinates(at)?.to_vec();
        args.extend(operands.iter().map(|&x| b.bitcast(Type::I32, x)));
        let op = if op == AtomicOp::Store { AtomicOp::Exchange } else { op };
        let old = self.push(b, ImageOp::Atomic(op), Type::I32, &args);
        Ok(b.bitcast(ty, old))
    }

    /// `count` extents as `ty`, starting with the axis `first`. Those that it lacks are 0.
    pub fn extents(
        self,
        b: &mut Builder<'_>,
        first: usize,
        (ty, count): (Type, usize),
    ) -> Result<Scalars> {
        require(ty.is_int() && count <= 4)?;
        let extent = |axis: usize| {
            if axis >= self.ty.kind.coordinates() {
                return b.constant(ty, 0);
            }
            let extent = self.query(b, ImageOp::Extent(axis as u8));
            b.resize(ty, extent, false)
        };
        Ok((first..first + count).map(extent).collect())
    }

    pub fn query(self, b: &mut Builder<'_>, op: ImageOp) -> Value {
        self.push(b, op, Type::I32, &[])
    }
}
