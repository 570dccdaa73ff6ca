//! Images and their commands. What kernels do with them is tested among the kernels.

use std::array::from_fn;

use raddle_kernel::image::{ChannelOrder as Order, ChannelType as Type};
use raddle_mux::{
    Capabilities, Command, Format, ImageAccess, ImageHandle, ImageInfo, ImageKind, List, Place,
};

use super::blocks::{Layout, copy_block};
use crate::check::{Outcome, holds, same};
use crate::direct::{Direct, call, noise, write};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(the_required_formats_are_there, ["image.formats"], IMAGES),
    test!(new_images_are_zero_in_used_memory, ["image.zeroed"], IMAGES),
    test!(every_format_keeps_its_bytes, ["block.texels"], IMAGES),
    test!(blocks_go_to_and_from_the_host_and_buffers, ["block.texels"], IMAGES),
    test!(blocks_go_between_images, ["block.texels"], IMAGES),
    test!(the_longest_sides_can_be_used, ["block.texels", "device.limits"], IMAGES),
    test!(fills_set_their_block_alone, ["fill.texels"], IMAGES),
    test!(an_image_may_lie_in_a_buffer, ["image.storage"], IMAGES | BUFFER_IMAGES),
];

const fn rgba(channel_type: Type, bytes: u32) -> Format {
    Format { order: Order::Rgba as u32, channel_type: channel_type as u32, bytes }
}

pub(super) fn raw_format(format: raddle_kernel::image::Format) -> Format {
    let (order, channel_type) = (format.order().code(), format.channel_type().code());
    Format { order, channel_type, bytes: format.size() as u32 }
}

const BYTES: Format = rgba(Type::U8, 4);
const HALVES: Format = rgba(Type::F16, 8);
const FLOATS: Format = rgba(Type::F32, 16);
const REQUIRED: [Format; 11] = [
    rgba(Type::Unorm8, 4),
    rgba(Type::Unorm16, 8),
    rgba(Type::I8, 4),
    rgba(Type::I16, 8),
    rgba(Type::I32, 16),
    BYTES,
    rgba(Type::U16, 8),
    rgba(Type::U32, 16),
    HALVES,
    FLOATS,
    Format { order: Order::Bgra as u32, ..rgba(Type::Unorm8, 4) },
];

/// A kind, a size, and the origin and the extent of a block.
type Shape = (ImageKind, [usize; 3], [usize; 3], [usize; 3]);

/// Each kind that needs no storage.
const SHAPES: [Shape; 5] = [
    (ImageKind::D1, [37, 1, 1], [5, 0, 0], [31, 1, 1]),
    (ImageKind::D1Array, [9, 5, 1], [2, 1, 0], [7, 3, 1]),
    (ImageKind::D2, [13, 7, 1], [1, 4, 0], [5, 3, 1]),
    (ImageKind::D2Array, [6, 5, 4], [3, 1, 2], [2, 3, 2]),
    (ImageKind::D3, [7, 3, 5], [1, 1, 1], [5, 2, 3]),
];

#[derive(Clone, Copy, Debug)]
struct Image {
    handle: ImageHandle,
    info: ImageInfo,
}

impl Image {
    fn new(t: &Direct<'_>, kind: ImageKind, format: Format, size: [usize; 3]) -> Outcome<Self> {
        let info = ImageInfo { kind, format, size: size.map(|size| size as u64) };
        Ok(Self { handle: t.image(&info, None)?, info })
    }

    fn size(self) -> [usize; 3] {
        self.info.size.map(|size| size as usize)
    }

    fn at(self, origin: [usize; 3]) -> Place {
        Place::Image { image: self.handle, origin: origin.map(|at| at as u64) }
    }

    /// An extent, with its rows in bytes.
    fn in_bytes(self, [x, y, z]: [usize; 3]) -> [usize; 3] {
        [x * self.info.format.bytes as usize, y, z]
    }

    fn packed(self) -> Layout {
        Layout::spaced(self.in_bytes(self.size()), [0; 3])
    }

    /// Where a block lies in the packed texels.
    fn block(self, origin: [usize; 3], extent: [usize; 3]) -> Layout {
        let ([x, y, z], pitches) = (self.in_bytes(origin), self.packed().pitches);
        Layout {
            offset: x + y * pitches[0] + z * pitches[1],
            extent: self.in_bytes(extent),
            pitches,
        }
    }

    /// Sets all of it to noise, which is returned.
    fn scramble(self, t: &Direct<'_>, seed: usize) -> Outcome<Vec<u8>> {
        let bytes = noise(seed, self.packed().end());
        t.run(&[copy_block(self.packed().on_host(t.host(&bytes)), self.at([0; 3]), self.size())])?;
        Ok(bytes)
    }

    fn holds(self, t: &Direct<'_>, when: &str, expected: &[u8]) -> Outcome {
        let host = t.host(&vec![0xa5u8; self.packed().end()]);
        t.run(&[copy_block(self.at([0; 3]), self.packed().on_host(host), self.size())])?;
        same(format_args!("the bytes of {:?} {when}", self.info), expected, &host.get())
    }
}

fn the_required_formats_are_there(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let buffer = t.has(Capabilities::BUFFER_IMAGES).then_some(ImageKind::D1Buffer);
    for kind in SHAPES.map(|shape| shape.0).into_iter().chain(buffer) {
        let mut least = ImageAccess::READ;
        least.set(ImageAccess::WRITE, kind != ImageKind::D3);
        for format in REQUIRED {
            let access = call!(t, image_access(t.index, kind, &format))?;
            let what = format!("the access to {kind:?} images of {format:?}");
            holds(what, access, format_args!("at least {least:?}"), |access| {
                access.contains(least)
            })?;
        }
    }
    Ok(())
}

fn new_images_are_zero_in_used_memory(cx: &Context) -> Outcome {
    for _ in 0..3 {
        let t = Direct::new(cx);
        for (kind, size, ..) in SHAPES {
            let image = Image::new(&t, kind, FLOATS, size)?;
            image.holds(&t, "when new", &vec![0; image.packed().end()])?;
            image.scramble(&t, 1)?;
        }
        t.close()?;
    }
    Ok(())
}

fn every_format_keeps_its_bytes(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    for format in raddle_kernel::image::Format::all().map(raw_format) {
        if !call!(t, image_access(t.index, ImageKind::D2, &format))?.is_empty() {
            let image = Image::new(&t, ImageKind::D2, format, [5, 3, 1])?;
            image.holds(&t, "after a write", &image.scramble(&t, 1)?)?;
        }
    }
    Ok(())
}

fn blocks_go_to_and_from_the_host_and_buffers(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    for (kind, size, origin, extent) in SHAPES {
        for (format, gaps) in [(BYTES, [0, 0, 0]), (HALVES, [1, 3, 5]), (FLOATS, [16, 32, 0])] {
            let image = Image::new(&t, kind, format, size)?;
            let (inside, outside) =
                (image.block(origin, extent), Layout::spaced(image.in_bytes(extent), gaps));
            let bytes = noise(2, outside.end() + 3);
            for on_host in [true, false] {
                let (host, buffer) = (t.host(&bytes), t.buffer_of(&bytes)?);
                let place = if on_host { outside.on_host(host) } else { outside.in_buffer(buffer) };
                let block = format!("{extent:?} at {origin:?}");

                let texels = image.scramble(&t, 1)?;
                t.run(&[copy_block(place, image.at(origin), extent)])?;
                let when = format!("after a copy from {place:?} to {block}");
                image.holds(&t, &when, &outside.copied(&bytes, inside, &texels))?;

                let texels = image.scramble(&t, 3)?;
                t.run(&[copy_block(image.at(origin), place, extent)])?;
                same(
                    format_args!("{place:?} after a copy from {block} of {:?}", image.info),
                    &inside.copied(&texels, outside, &bytes),
                    &if on_host { host.get() } else { t.contents(buffer)? },
                )?;
            }
        }
    }
    Ok(())
}

fn blocks_go_between_images(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    for (kind, size, from, most) in SHAPES {
        let source = Image::new(&t, kind, HALVES, size)?;
        let texels = source.scramble(&t, 1)?;
        for (kind, size, to, room) in SHAPES {
            let (image, extent) =
                (Image::new(&t, kind, HALVES, size)?, from_fn(|d| most[d].min(room[d])));
            let before = image.scramble(&t, 2)?;
            t.run(&[copy_block(source.at(from), image.at(to), extent)])?;
            let expected =
                source.block(from, extent).copied(&texels, image.block(to, extent), &before);
            let when =
                format!("after a copy of {extent:?} from {from:?} of {:?} to {to:?}", source.info);
            image.holds(&t, &when, &expected)?;
        }
        let (extent, beside) = ([3, size[1], size[2]], [3, 0, 0]);
        t.run(&[copy_block(source.at([0; 3]), source.at(beside), extent)])?;
        let expected =
            source.block([0; 3], extent).copied(&texels, source.block(beside, extent), &texels);
        source.holds(&t, "after a copy within it", &expected)?;
    }
    Ok(())
}

fn the_longest_sides_can_be_used(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    // Within these, an image fits the least memory that a device may have.
    let [side, volume, layers] =
        [t.info.max_image_side, t.info.max_volume_side, t.info.max_image_layers]
            .map(|limit| limit.min(1 << 17) as usize);
    for (kind, size) in [
        (ImageKind::D1, [side, 1, 1]),
        (ImageKind::D2, [1, side, 1]),
        (ImageKind::D3, [1, 1, volume]),
        (ImageKind::D2Array, [1, 1, layers]),
    ] {
        let image = Image::new(&t, kind, BYTES, size)?;
        image.holds(&t, "after a write", &image.scramble(&t, 1)?)?;
    }
    Ok(())
}

fn fills_set_their_block_alone(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    for (kind, size, origin, extent) in SHAPES {
        for format in [BYTES, HALVES, FLOATS] {
            let image = Image::new(&t, kind, format, size)?;
            let (before, texel) = (image.scramble(&t, 1)?, noise(2, format.bytes as usize));
            t.run(&[Command::FillImage {
                image: image.handle,
                origin: origin.map(|at| at as u64),
                extent: extent.map(|size| size as u64),
                texel: List::new(&texel),
            }])?;
            let (block, texels) =
                (image.block(origin, extent), texel.repeat(extent.iter().product()));
            let expected = Layout::spaced(block.extent, [0; 3]).copied(&texels, block, &before);
            image.holds(&t, &format!("after a fill of {extent:?} at {origin:?}"), &expected)?;
        }
    }
    Ok(())
}

fn an_image_may_lie_in_a_buffer(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let shapes = SHAPES.map(|(kind, size, ..)| (kind, size));
    for (kind, size @ [x, y, z]) in shapes.into_iter().chain([(ImageKind::D1Buffer, [100, 1, 1])]) {
        let layout = Layout::spaced([4 * x, y, z], [12, 8, 20]);
        let (before, buffer) = (noise(1, layout.end() + 4), t.buffer(layout.end() + 4)?);
        let info = ImageInfo { kind, format: BYTES, size: size.map(|size| size as u64) };
        let image = Image { handle: t.image(&info, Some(&layout.pitched(buffer)))?, info };
        t.run(&[write(t.host(&before), buffer)])?;
        let expected = layout.copied(&before, image.packed(), &vec![0; image.packed().end()]);
        image.holds(&t, &format!("over {layout:?}, after a write of the buffer"), &expected)?;
        let expected = image.packed().copied(&image.scramble(&t, 2)?, layout, &before);
        same(
            format_args!("{layout:?}, after a write of {info:?}"),
            &expected,
            &t.contents(buffer)?,
        )?;
    }
    t.close()
}
