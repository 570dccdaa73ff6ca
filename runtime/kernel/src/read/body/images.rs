//! The instructions on images, and their types.

use smallvec::smallvec;
use spirv::{ImageOperands, Op as Spv};

use super::{Body, Scalars};
use crate::image::{ChannelOrder, ChannelType};
use crate::ir::{BinaryOp, Components, ImageOp, Type, Value};
use crate::read::error::{COMPUTE_ONLY, Result, mistyped, unsupported};
use crate::read::library::{images::Image, vectors};
use crate::read::types::Shape;
use crate::read::words::{Id, Instruction};

/// What the image operands of an instruction say.
struct Operands {
    /// The sign of integers.
    integers: Components,
    /// Texels to add to the coordinates; for a gather, perhaps an offset for each of the four.
    offsets: Option<Id>,
}

impl Operands {
    /// Those from `index` on. With no mipmaps, whatever chooses a level chooses the only one.
    fn read(instruction: &Instruction<'_>, index: usize) -> Result<Self> {
        use ImageOperands as Flag;
        let mask = instruction.operands.get(index).copied().unwrap_or(0);
        let (mut all, mut next) =
            (Self { integers: Components::Integer, offsets: None }, index + 1);
        for flag in (0..u32::BITS).map(|bit| Flag::from_bits_retain(mask & 1 << bit)) {
            match flag {
                Flag::NONE | Flag::NONTEMPORAL | Flag::NON_PRIVATE_TEXEL | Flag::VOLATILE_TEXEL => {
                }
                Flag::LOD
                | Flag::MIN_LOD
                | Flag::MAKE_TEXEL_AVAILABLE
                | Flag::MAKE_TEXEL_VISIBLE => {
                    next += 1;
                }
                Flag::GRAD => next += 2,
                Flag::OFFSET | Flag::CONST_OFFSET | Flag::CONST_OFFSETS => {
                    (all.offsets, next) = (Some(instruction.word(next)?), next + 1);
                }
                Flag::SIGN_EXTEND => all.integers = Components::Signed,
                Flag::ZERO_EXTEND => all.integers = Components::Unsigned,
                _ => {
                    let feature = format!("the image operand {:#x}", flag.bits());
                    return Err(unsupported(feature, COMPUTE_ONLY));
                }
            }
        }
        Ok(all)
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
            Spv::ImageRead
            | Spv::ImageFetch
            | Spv::ImageSampleExplicitLod
            | Spv::ImageSampleProjExplicitLod => self.read_image(instruction)?,
            Spv::ImageGather => self.gather(instruction)?,
            Spv::ImageSampleDrefExplicitLod
            | Spv::ImageSampleProjDrefExplicitLod
            | Spv::ImageDrefGather => {
                let cure = "sample the depth, and compare it in the shader";
                return Err(unsupported("a sampler that compares depths", cure));
            }
            Spv::ImageQueryLevels => {
                smallvec![self.b.constant(self.result_type(instruction)?.components()?.0, 1)]
            }
            Spv::ImageWrite => {
                let (image, _) = self.image_operand(instruction, 0)?;
                let (at, color) = (self.operand(instruction, 1)?, self.operand(instruction, 2)?);
                image.write(&mut self.b, &at, &color, Operands::read(instruction, 3)?.integers)?;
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

    fn read_image(&mut self, instruction: &Instruction<'_>) -> Result<Scalars> {
        let (image, sampler) = self.image_operand(instruction, 2)?;
        let (mut at, sampler) = (self.operand(instruction, 3)?, sampler.first().copied());
        let Operands { integers, offsets } = Operands::read(instruction, 4)?;
        if instruction.op == Spv::ImageSampleProjExplicitLod {
            let divisor: Value = *at.get(image.ty.kind.dimensions()).ok_or_else(mistyped)?;
            at.iter_mut().for_each(|x| *x = self.b.binary(BinaryOp::FDiv, *x, divisor));
        }
        if let Some(offset) = offsets {
            let offset = self.scalars(offset)?;
            image.shift(&mut self.b, sampler, &mut at, &offset)?;
        }
        let result = self.result_type(instruction)?.components()?;
        image.read(&mut self.b, sampler, &at, result, integers)
    }

    fn gather(&mut self, instruction: &Instruction<'_>) -> Result<Scalars> {
        let (image, sampler) = self.image_operand(instruction, 2)?;
        let (at, &sampler) = (self.operand(instruction, 3)?, sampler.first().ok_or_else(mistyped)?);
        let component = self.single(instruction, 4, Type::is_int)?;
        let Operands { integers, offsets } = Operands::read(instruction, 5)?;
        let offsets = offsets.map(|id| self.scalars(id)).transpose()?.unwrap_or_default();
        let (ty, _) = self.result_type(instruction)?.components()?;
        let colors = image.gather(&mut self.b, sampler, &at, &offsets, (ty, 4), integers)?;
        Ok(colors.iter().map(|color| vectors::pick(&mut self.b, color, component)).collect())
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
