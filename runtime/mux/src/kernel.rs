//! A launch in the terms of `raddle-kernel`.

use raddle_kernel::image::{ChannelOrder, ChannelType, Format, ImageKind, ImageLayout, Sampler};
use raddle_kernel::launch;

use crate::cpu::Argument;
use crate::{Error, ErrorKind, Grid, Result};

impl From<Grid> for launch::Grid {
    fn from(grid: Grid) -> Self {
        let Grid { dimensions, local, global, offset, first_group, group_count } = grid;
        Self { dimensions, global, local, offset, first_group, group_count }
    }
}

impl<'a> TryFrom<&'a Argument> for launch::Argument<'a> {
    type Error = Error;

    fn try_from(argument: &'a Argument) -> Result<Self> {
        convert(argument).ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, "kernels know no such image or sampler")
        })
    }
}

fn convert(argument: &Argument) -> Option<launch::Argument<'_>> {
    Some(match *argument {
        Argument::Value(ref bytes) => launch::Argument::Value(bytes),
        Argument::Buffer { address, size } => launch::Argument::Buffer { address, size },
        Argument::Local(size) => launch::Argument::Local(size),
        Argument::Image { address, info, pitches } => {
            let order = ChannelOrder::from_code(info.format.order)?;
            let layout = ImageLayout {
                kind: ImageKind::from_code(info.kind as u32)?,
                format: Format::new(order, ChannelType::from_code(info.format.channel_type)?)?,
                extent: info.size.map(|side| side as u32),
                pitch: pitches.map(|pitch| pitch as u64),
            };
            launch::Argument::Image { address, layout }
        }
        Argument::Sampler(sampler) => launch::Argument::Sampler(Sampler::from_bits(sampler.0)?),
        Argument::Address(address) => launch::Argument::Address(address),
    })
}
