//! Arrays as images.

use raddle::image::ImageType;
use raddle::reflect::DataType;
use raddle::{ChannelOrder, ChannelType, Format, Type};

use super::Layout;
use crate::outcome::{Result, wrong};

/// What a file is opened as for an image: four channels to a pixel, of whatever numbers it holds.
pub const ANY_TEXEL: DataType = DataType::Vector(Type::Bool, 4);

impl Layout {
    /// The format and the size of the image that it is.
    pub fn as_image(&self, ty: ImageType) -> Result<(Format, Vec<usize>)> {
        let number = self.element.number.filter(|number| number.size() == self.element.size);
        let channel_type = match number.map(|number| (number.ty, number.signed)) {
            Some((Type::I8, false)) => ChannelType::Unorm8,
            Some((Type::I16, false)) => ChannelType::Unorm16,
            Some((Type::I32, false)) => ChannelType::U32,
            Some((Type::I8, true)) => ChannelType::I8,
            Some((Type::I16, true)) => ChannelType::I16,
            Some((Type::I32, true)) => ChannelType::I32,
            Some((Type::F16, _)) => ChannelType::F16,
            Some((Type::F32, _)) => ChannelType::F32,
            _ => {
                return Err(wrong!(
                    "an image holds numbers of up to 32 bits, not {}",
                    self.element
                ));
            }
        };
        let axes = ty.kind.coordinates();
        let order = match self.shape.get(axes..) {
            Some([] | [1]) if ty.depth => Some(ChannelOrder::Depth),
            Some([] | [1]) => Some(ChannelOrder::R),
            Some([2]) if !ty.depth => Some(ChannelOrder::Rg),
            Some([4]) if !ty.depth => Some(ChannelOrder::Rgba),
            _ => None,
        };
        let format = order.and_then(|order| Format::new(order, channel_type)).ok_or_else(|| {
            let rest = if ty.depth { "of u16 or f32" } else { "and then maybe 1, 2 or 4 channels" };
            wrong!("its shape must be {axes} size(s), {rest}, but it is {self}")
        })?;
        // The same integers may stand for themselves or for fractions, and a shader says which.
        let is_float =
            |it: Format| matches!(it.channel_type(), ChannelType::F16 | ChannelType::F32);
        let key = |it: Format| (it.order(), it.size(), is_float(it));
        let format = ty.format.filter(|&declared| key(declared) == key(format)).unwrap_or(format);
        Ok((format, self.shape[..axes].iter().rev().copied().collect()))
    }
}
