//! The instructions on images, and their types.

use smallvec::smallvec;
use spirv::{AccessQualifier, Dim, ImageOperands, Op as Spv};

use super::{Body, Scalars};
use crate::image::{Access, Addressing, ChannelOrder, ChannelType, Filter};
use crate::image::{ImageKind, ImageType, Sampler};
use crate::ir::{BinaryOp, Components, ImageOp, Type};
use crate::read::error::{ONE_LEVEL, Result, USE_KERNELS, damaged, mistyped, unsupported};
use crate::read::library::images::Image;
use crate::read::types::Shape;
use crate::read::words::Instruction;

/// Reads an `OpTypeImage`.
pub fn image_type(instruction: &Instruction<'_>) -> Result<ImageType> {
    let word = |index| instruction.word(index);
    let (depth, is_array) = (word(3)? == 1, word(4)? != 0);
    if word(5)? != 0 {
        return Err(unsupported("a multisampled image", ONE_LEVEL));
    }
    let kind = match (Dim::from_u32(word(2)?), is_array, depth) {
        (Some(Dim::Dim1D), false, false) => ImageKind::D1,
        (Some(Dim::Dim1D), true, false) => ImageKind::D1Array,
        (Some(Dim::DimBuffer), false, false) => ImageKind::D1Buffer,
        (Some(Dim::Dim2D), false, _) => ImageKind::D2,
        (Some(Dim::Dim2D), true, _) => ImageKind::D2Array,
        (Some(Dim::Dim3D), false, false) => ImageKind::D3,
        _ => return Err(unsupported("an image of a shape that OpenCL lacks", USE_KERNELS)),
    };
    let access = match instruction.operands.get(8).map(|&word| AccessQualifier::from_u32(word)) {
        None | Some(Some(AccessQualifier::ReadOnly)) => Access::Read,
        Some(Some(AccessQualifier::WriteOnly)) => Access::Write,
        Some(Some(AccessQualifier::ReadWrite)) => Access::ReadWrite,
        Some(None) => return Err(damaged("its access qualifier is unknown")),
    };
    Ok(ImageType { kind, depth, access })
}

/// Reads an `OpConstantSampler`, whose modes are in the order of OpenCL's.
pub fn sampler(instruction: &Instruction<'_>) -> Result<Sampler> {
    let addressing = Addressing::ALL.get(instruction.word(2)? as usize);
    let filter = Filter::ALL.get(instruction.word(4)? as usize);
    let (&addressing, &filter) =
        addressing.zip(filter).ok_or_else(|| damaged("a sampler's mode is unknown"))?;
    Ok(Sampler { normalized: instruction.word(3)? != 0, addressing, filter })
}

/// What the image operands from `index` on say of the sign of integers.
fn integers(instruction: &Instruction<'_>, index: usize) -> Result<Components> {
    // With no mipmaps, the level of detail is 0.
    const HARMLESS: ImageOperands = ImageOperands::LOD.union(ImageOperands::NONTEMPORAL);
    let mask = instruction.operands.get(index).copied().unwrap_or(0);
    match ImageOperands::from_bits_retain(mask & !HARMLESS.bits()) {
        ImageOperands::NONE => Ok(Components::Integer),
        ImageOperands::SIGN_EXTEND => Ok(Components::Signed),
        ImageOperands::ZERO_EXTEND => Ok(Components::Unsigned),
        other => Err(unsupported(format!("the image operand {:#x}", other.bits()), USE_KERNELS)),
    }
}

impl Body<'_, '_> {
    /// Lowers an instruction of this family; false if it is of another.
    pub(super) fn image(&mut self, instruction: &Instruction<'_>) -> Result<bool> {
        let scalars = match instruction.op {
            Spv::SampledImage => {
                let image = self.single(instruction, 2, Type::is_int)?;
                smallvec![image, self.single(instruction, 3, Type::is_int)?]
            }
            Spv::Image => smallvec![self.image_operand(instruction, 2)?.0.handle],
            Spv::ImageRead | Spv::ImageFetch | Spv::ImageSampleExplicitLod => {
                let (image, sampler) = self.image_operand(instruction, 2)?;
                let at = self.operand(instruction, 3)?;
                let result = self.result_type(instruction)?.components()?;
                let sampler = sampler.first().copied();
                image.read(&mut self.b, sampler, &at, result, integers(instruction, 4)?)?
            }
            Spv::ImageWrite => {
                let (image, _) = self.image_operand(instruction, 0)?;
                let (at, color) = (self.operand(instruction, 1)?, self.operand(instruction, 2)?);
                image.write(&mut self.b, &at, &color, integers(instruction, 3)?)?;
                return Ok(true);
            }
            Spv::ImageQuerySize | Spv::ImageQuerySizeLod => {
                let (image, _) = self.image_operand(instruction, 2)?;
                image.extents(
                    &mut self.b,
                    0,
                    self.reader.types.get(instruction.word(0)?)?.components()?,
                )?
            }
            // SPIR-V counts these from 0.
            Spv::ImageQueryOrder | Spv::ImageQueryFormat => {
                let (op, first) = match instruction.op {
                    Spv::ImageQueryOrder => (ImageOp::ChannelOrder, ChannelOrder::R.code()),
                    _ => (ImageOp::ChannelType, ChannelType::Snorm8.code()),
                };
                let code = self.image_operand(instruction, 2)?.0.query(&mut self.b, op);
                smallvec![self.b.binary_with(BinaryOp::Sub, code, first.into())]
            }
            _ => return Ok(false),
        };
        self.define(instruction, scalars).map(|()| true)
    }

    /// An image, with its sampler if it is a sampled image.
    fn image_operand(
        &mut self,
        instruction: &Instruction<'_>,
        index: usize,
    ) -> Result<(Image, Scalars)> {
        let whole = self.type_of(instruction.word(index)?)?;
        let first = whole.member(0).map_or(whole, |member| member.ty);
        match (&first.shape, self.operand(instruction, index)?.split_first()) {
            (&Shape::Image(ty), Some((&handle, sampler))) => {
                Ok((Image { ty, handle }, sampler.into()))
            }
            _ => Err(mistyped()),
        }
    }
}
