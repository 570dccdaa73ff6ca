//! The types of images. What is done with them is left to the built-in functions.

use spirv::{AccessQualifier, Capability, Dim, Op};

use super::cursor::Cursor;
use super::writer::Id;
use super::{Result, Translator};
use crate::image::{Access, ImageKind, ImageType};

/// Reads what follows the name in `target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)`.
pub(super) fn parse(mut cursor: Cursor<'_>) -> Result<[u32; 7]> {
    cursor.expect(",")?;
    cursor.expect("void")?;
    let mut operands = [0; 7];
    for operand in &mut operands {
        cursor.expect(",")?;
        *operand = cursor.number()? as u32;
    }
    Ok(operands)
}

/// The operands of the image that OpenCL C spells with this type and access qualifier.
pub(super) fn spelled(spelling: &str, access: &str) -> Option<[u32; 7]> {
    let (access, qualifier) = match access {
        "read_only" => (Access::Read, AccessQualifier::ReadOnly),
        "write_only" => (Access::Write, AccessQualifier::WriteOnly),
        "read_write" => (Access::ReadWrite, AccessQualifier::ReadWrite),
        _ => return None,
    };
    let ImageType { kind, depth, .. } = ImageType::named(spelling.strip_suffix("_t")?, access)?;
    let dim = match kind {
        ImageKind::D1 | ImageKind::D1Array => Dim::Dim1D,
        ImageKind::D1Buffer => Dim::DimBuffer,
        ImageKind::D2 | ImageKind::D2Array => Dim::Dim2D,
        ImageKind::D3 => Dim::Dim3D,
    };
    Some([dim as u32, depth.into(), kind.is_array().into(), 0, 0, 0, qualifier as u32])
}

impl Translator<'_> {
    pub(super) fn image_type(&mut self, void: Id, operands: [u32; 7]) -> Id {
        let [dim, .., access] = operands;
        let needs = [
            (true, Capability::ImageBasic),
            (dim == Dim::Dim1D as u32, Capability::Sampled1D),
            (dim == Dim::DimBuffer as u32, Capability::SampledBuffer),
            (access == AccessQualifier::ReadWrite as u32, Capability::ImageReadWrite),
        ];
        for (_, capability) in needs.into_iter().filter(|(needed, _)| *needed) {
            self.out.require(capability);
        }
        self.out.intern(Op::TypeImage, None, &[&[void][..], &operands].concat())
    }
}
