//! Needs a kernel with no calls, after any bounds checks. Leaves no image operation: each becomes
//! arithmetic, loads and stores, for a target whose images lie in plain memory.
//!
//! The code is made for the formats and samplers of one launch, its [`Bindings`], so it has no
//! branch on either. It takes each image as a buffer, and the extents and pitches from the
//! arguments that [`Descriptors`] adds. It stays within each image whatever the coordinates.

mod access;
mod convert;

use rustc_hash::FxHashMap;

use super::edit::{Rewrite, replace_floating, rewrite};
use crate::image::{ChannelOrder, ChannelType, Format, ImageKind, SRGB_TO_LINEAR, Sampler};
use crate::ir::{Builder, Edge, Exit, Function, ImageOp, Op, Predicate, Space, Type, Value};
use crate::launch::Argument;
use crate::reflect::{ParameterKind, Signature};
use access::Image;

/// The formats and samplers among the arguments of a launch, each with its argument's index.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bindings {
    formats: Vec<(u32, Format)>,
    samplers: Vec<(u32, Sampler)>,
}

impl Bindings {
    /// Those of a launch.
    pub fn of(arguments: &[Argument<'_>]) -> Self {
        let mut bindings = Self::default();
        for (argument, index) in arguments.iter().zip(0..) {
            match *argument {
                Argument::Image { layout, .. } => bindings.formats.push((index, layout.format)),
                Argument::Sampler(sampler) => bindings.samplers.push((index, sampler)),
                _ => {}
            }
        }
        bindings
    }

    /// The format of each image, in order.
    pub(crate) fn formats(&self) -> impl Iterator<Item = Format> {
        self.formats.iter().map(|&(_, format)| format)
    }

    /// Some that suit a kernel, to show its code with: texels of floats, and plain samplers.
    pub fn example(signature: &Signature) -> Self {
        let mut bindings = Self::default();
        for (parameter, index) in signature.parameters.iter().zip(0..) {
            match parameter.kind {
                ParameterKind::Image(ty) => {
                    let order = if ty.depth { ChannelOrder::Depth } else { ChannelOrder::Rgba };
                    let format = Format::new(order, ChannelType::F32);
                    bindings.formats.extend(format.map(|format| (index, format)));
                }
                ParameterKind::Sampler => bindings.samplers.push((index, Sampler::PLAIN)),
                _ => {}
            }
        }
        bindings
    }
}

/// What lowered code must be given after the kernel's own arguments.
pub struct Descriptors(Vec<u8>);

/// A descriptor is five 64-bit numbers: the extents, then the pitches.
pub(crate) const DESCRIPTOR_BYTES: u32 = 5 * 8;
pub(crate) const PITCHES_AT: u32 = 3 * 8;

impl Descriptors {
    /// Those of the images among `arguments`.
    pub fn of(arguments: &[Argument<'_>]) -> Self {
        let mut bytes = Vec::new();
        for argument in arguments {
            if let Argument::Image { layout, .. } = argument {
                let fields = layout.extent.map(u64::from).into_iter().chain(layout.pitch);
                bytes.extend(fields.flat_map(u64::to_le_bytes));
            }
        }
        Self(bytes)
    }

    /// The descriptors.
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// The arguments to add: none if there is no image, or else the descriptors as a value, and a
    /// table as a buffer that is only read. Moving `self` moves neither.
    pub fn arguments(&self) -> impl Iterator<Item = Argument<'_>> {
        let both = || {
            let table: &[f32] = &*SRGB_TO_LINEAR;
            let (address, size) = (table.as_ptr().cast_mut().cast(), size_of_val(table));
            [Argument::Value(&self.0), Argument::Buffer { address, size }]
        };
        (!self.0.is_empty()).then(both).into_iter().flatten()
    }
}

/// Lowers the images and samplers of `function`, the kernel that `signature` describes, and says
/// whether it had any. What it leaves is meant to be [optimized](super::optimize).
pub fn lower_images(signature: &Signature, bindings: &Bindings, function: &mut Function) -> bool {
    let is_image = |value: Value| matches!(function[value].op, Op::Image(..));
    if bindings.samplers.is_empty() && !function.body().any(is_image) {
        return false;
    }
    replace_floating(function, |b, op| {
        let Op::ArgumentField { argument, .. } = op else { return None };
        let (_, sampler) = bindings.samplers.iter().find(|(index, _)| *index == argument)?;
        Some(b.constant(Type::I64, sampler.bits().into()))
    });
    let lowering = Lowering { signature, bindings };
    let mut colors: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    rewrite(function, |b, value| match b.function[value].op {
        Op::Image(op, kind) => {
            let args = b.function[value].args.clone();
            let results = lowering.on_any_image(b, op, kind, args[0], &args[1..]);
            if b.ty(value) != Type::Void {
                return Rewrite::Replace(results[0]);
            }
            colors.insert(value, results);
            Rewrite::Remove
        }
        Op::Result(index) => Rewrite::Replace(colors[&b.function[value].args[0]][index as usize]),
        _ => Rewrite::Keep,
    });
    true
}

struct Lowering<'a> {
    signature: &'a Signature,
    bindings: &'a Bindings,
}

impl Lowering<'_> {
    /// Branches to a copy of the operation for each argument that `handle` may be. If it is none
    /// of them, the code is unreachable.
    fn on_any_image(
        &self,
        b: &mut Builder<'_>,
        op: ImageOp,
        kind: ImageKind,
        handle: Value,
        operands: &[Value],
    ) -> Vec<Value> {
        let after = b.function.add_block();
        let types: &[Type] = match op {
            ImageOp::Read(components) | ImageOp::Sample(components) => &[components.ty(); 4],
            ImageOp::Write(_) => &[],
            _ => &[Type::I32],
        };
        let results = types.iter().map(|&ty| b.function.add_param(after, ty)).collect();
        let known = b.function.as_constant(handle);
        for (&(index, format), place) in self.bindings.formats.iter().zip(0..) {
            let parameter = self.signature.parameters[index as usize].kind;
            if !matches!(parameter, ParameterKind::Image(ty) if op.suits(kind, ty))
                || known.is_some_and(|known| known != u64::from(index))
            {
                continue;
            }
            let [this, other] = [(); 2].map(|()| b.function.add_block());
            let is_this = b.compare_with(Predicate::Eq, handle, index.into());
            b.exit(Exit::Branch(is_this, [Edge::new(this, &[]), Edge::new(other, &[])]));
            b.block = this;
            let values = self.image(b, index, place, kind, format).lower(b, op, operands);
            b.jump(after, &values);
            b.block = other;
        }
        b.block = after;
        results
    }

    /// The argument `index`, which has the descriptor with this `place`.
    fn image(
        &self,
        b: &mut Builder<'_>,
        index: u32,
        place: u32,
        kind: ImageKind,
        format: Format,
    ) -> Image {
        let descriptors = self.signature.parameters.len() as u32;
        let mut field = |field: u32, ty| {
            let offset = place * DESCRIPTOR_BYTES + field * 8;
            b.function.floating(Op::ArgumentField { argument: descriptors, offset }, ty)
        };
        let extent = [0, 1, 2].map(|axis| field(axis, Type::I32));
        let pitch = [3, 4].map(|axis| field(axis, Type::I64));
        let [base, srgb_table] = [index, descriptors + 1]
            .map(|index| b.function.floating(Op::Argument(index), Type::Ptr(Space::Global)));
        Image { kind, format, base, extent, pitch, srgb_table }
    }
}
