//! The types of images, and constant samplers.

use spirv::{AccessQualifier, Dim, ImageFormat};

use crate::image::{Access, Addressing, ChannelOrder, ChannelType, Filter, Format};
use crate::image::{ImageKind, ImageType, Sampler};
use crate::read::error::{COMPUTE_ONLY, ONE_LEVEL, Result, damaged, unsupported};
use crate::read::words::Instruction;

/// What the `Sampled` operand of an image's type is, for one that is read and written directly.
const STORAGE: u32 = 2;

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

/// Reads an `OpConstantSampler`, whose modes are in the order of OpenCL's.
pub fn sampler(instruction: &Instruction<'_>) -> Result<Sampler> {
    let addressing = Addressing::ALL.get(instruction.word(2)? as usize);
    let filter = Filter::ALL.get(instruction.word(4)? as usize);
    let (&addressing, &filter) =
        addressing.zip(filter).ok_or_else(|| damaged("a sampler's mode is unknown"))?;
    Ok(Sampler { normalized: instruction.word(3)? != 0, addressing, filter })
}
