//! The instructions on images, and their types.

use smallvec::smallvec;
use spirv::{AccessQualifier, Dim, ImageFormat, ImageOperands, Op as Spv};

use super::{Body, Scalars};
use crate::image::{Access, Addressing, ChannelOrder, ChannelType, Filter, Format};
use crate::image::{ImageKind, ImageType, Sampler};
use crate::ir::{BinaryOp, Components, ImageOp, Type, Value};
use crate::read::error::{COMPUTE_ONLY, ONE_LEVEL, Result, damaged, mistyped, unsupported};
use crate::read::library::{images::Image, vectors};
use crate::read::types::Shape;
use crate::read::words::{Id, Instruction};

/// What the `Sampled` operand of an image's type is, for one that is read and written directly.
const STORAGE: u32 = 2;

/// Reads an `OpTypeImage`.
pub fn image_type(instruction: &Instruction<'_>, is_shader: bool) -> Result<ImageType> {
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
        (Some(Dim::DimCube), ..) => {
            return Err(unsupported("a cube map", "use a 2-D image array of its faces"));
        }
        _ => return Err(unsupported("an image of this shape", COMPUTE_ONLY)),
    };
    let access = match instruction.operands.get(8).map(|&word| AccessQualifier::from_u32(word)) {
        None if is_shader && word(6)? == STORAGE => Access::ReadWrite,
        None | Some(Some(AccessQualifier::ReadOnly)) => Access::Read,
        Some(Some(AccessQualifier::WriteOnly)) => Access::Write,
        Some(Some(AccessQualifier::ReadWrite)) => Access::ReadWrite,
        Some(None) => return Err(damaged("its access qualifier is unknown")),
    };
    let format = ImageFormat::from_u32(word(7)?).filter(|_| is_shader).and_then(format);
    Ok(ImageType { kind, depth, access, format })
}

/// `None` for one that is unknown, or that OpenCL lacks.
fn format(declared: ImageFormat) -> Option<Format> {
    let name = format!("{declared:?}");
    let (order, channel) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let order = match order {
        "R" => ChannelOrder::R,
        "Rg" => ChannelOrder::Rg,
        "Rgba" => ChannelOrder::Rgba,
        _ => return None,
    };
    let channel_type = match channel {
        "8" => ChannelType::Unorm8,
        "16" => ChannelType::Unorm16,
        "8Snorm" => ChannelType::Snorm8,
        "16Snorm" => ChannelType::Snorm16,
        "8i" => ChannelType::I8,
        "16i" => ChannelType::I16,
        "32i" => ChannelType::I32,
        "8ui" => ChannelType::U8,
        "16ui" => ChannelType::U16,
        "32ui" => ChannelType::U32,
        "16f" => ChannelType::F16,
        "32f" => ChannelType::F32,
        _ => return None,
    };
    Format::new(order, channel_type)
}

/// Reads an `OpConstantSampler`, whose modes are in the order of OpenCL's.
pub fn sampler(instruction: &Instruction<'_>) -> Result<Sampler> {
    let addressing = Addressing::ALL.get(instruction.word(2)? as usize);
    let filter = Filter::ALL.get(instruction.word(4)? as usize);
    let (&addressing, &filter) =
        addressing.zip(filter).ok_or_else(|| damaged("a sampler's mode is unknown"))?;
    Ok(Sampler { normalized: instruction.word(3)? != 0, addressing, filter })
}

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
