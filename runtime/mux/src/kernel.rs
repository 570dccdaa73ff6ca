//! A launch in the terms of `raddle-kernel`.

use raddle_kernel::image::{ChannelOrder, ChannelType, Format, ImageKind, ImageLayout, Sampler};
use raddle_kernel::launch;

use crate::cpu::Argument;
use crate::{Error, ErrorKind, Grid, ImageInfo, Result};

impl From<Grid> for launch::Grid {
    fn from(grid: Grid) -> Self {
        let Grid { dimensions, local, global, offset, first_group, group_count } = grid;
        Self { dimensions, global, local, offset, first_group, group_count }
    }
}

/// The layout with no gaps.
impl TryFrom<ImageInfo> for ImageLayout {
    type Error = Error;

    fn try_from(ImageInfo { kind, format, size }: ImageInfo) -> Result<Self> {
        let order = ChannelOrder::from_code(format.order);
        let format = order.zip(ChannelType::from_code(format.channel_type));
        let format = format.and_then(|(order, channel_type)| Format::new(order, channel_type));
        let (kind, format) =
            ImageKind::from_code(kind as u32).zip(format).ok_or_else(|| unknown("image"))?;
        Ok(Self::packed(kind, format, size.map(|side| side as u32)))
    }
}

impl TryFrom<crate::Sampler> for Sampler {
    type Error = Error;

    fn try_from(sampler: crate::Sampler) -> Result<Self> {
        Self::from_bits(sampler.0).ok_or_else(|| unknown("sampler"))
    }
}

impl<'a> TryFrom<&'a Argument> for launch::Argument<'a> {
    type Error = Error;

    fn try_from(argument: &'a Argument) -> Result<Self> {
        Ok(match *argument {
            Argument::Value(ref bytes) => Self::Value(bytes),
            Argument::Buffer { address, size } => Self::Buffer { address, size },
            Argument::Local(size) => Self::Local(size),
            Argument::Image { address, info, pitches } => {
                let pitch = pitches.map(|pitch| pitch as u64);
                Self::Image { address, layout: ImageLayout { pitch, ..info.try_into()? } }
            }
            Argument::Sampler(sampler) => Self::Sampler(sampler.try_into()?),
            Argument::Address(address) => Self::Address(address),
        })
    }
}

fn unknown(what: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("kernels know no such {what}"))
}
