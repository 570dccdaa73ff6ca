//! Images in kernels: formats, samplers, kinds and queries.

use std::array::from_fn;

use raddle_core::{Argument, Buffer, Capabilities, Image, ImageAccess, Module};
use raddle_kernel::image::{
    Addressing, ChannelOrder, ChannelType, ColorClass, Filter, Format, ImageKind, Sampler,
};

use super::Run;
use super::texels::{Picture, fields};
use crate::check::{Outcome, holds, same};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(every_format_is_read, ["texel.read"], SPIRV | IMAGES),
    test!(every_format_is_written, ["texel.write"], SPIRV | IMAGES),
    test!(every_kind_is_copied_and_described, ["texel.place", "texel.queries"], SPIRV | IMAGES),
    test!(every_sampler_works, ["sampler.addressing", "sampler.filter"], SPIRV | IMAGES),
    test!(every_kind_is_sampled, ["sampler.filter", "sampler.layer"], SPIRV | IMAGES),
    test!(the_border_follows_the_format, ["sampler.border", "sampler.constant"], SPIRV | IMAGES),
    test!(a_group_sees_its_own_writes, ["texel.both"], SPIRV | IMAGES),
    test!(no_coordinate_leaves_an_image, ["texel.checked"], SPIRV | IMAGES | CHECKED),
];

/// Each kind, with its name in OpenCL C and a size.
const KINDS: [(ImageKind, &str, [usize; 3]); 6] = [
    (ImageKind::D2, "image2d", [13, 5, 1]),
    (ImageKind::D1, "image1d", [26, 1, 1]),
    (ImageKind::D1Array, "image1d_array", [13, 3, 1]),
    (ImageKind::D2Array, "image2d_array", [13, 3, 4]),
    (ImageKind::D3, "image3d", [13, 4, 3]),
    (ImageKind::D1Buffer, "image1d_buffer", [39, 1, 1]),
];
const PLANE: [usize; 3] = KINDS[0].2;
const GROUP: usize = 13;
const SAMPLES: usize = 20 * GROUP;

/// Hardware keeps 8 bits of a weight. This is their error on three axes, for colours from 0 to 1.
const FILTER_TOLERANCE: f64 = 3.0 / 256.0;

const UNORM: Format = Format::new(ChannelOrder::Rgba, ChannelType::Unorm8).unwrap();
const BYTES: Format = Format::new(ChannelOrder::Rgba, ChannelType::U8).unwrap();

fn module(cx: &Context) -> Outcome<Module> {
    Ok(Module::new(&cx.device, include_bytes!("images.spv"))?)
}

fn upload(cx: &Context, picture: &Picture) -> Outcome<Image> {
    let &Picture { kind, format, size: [width, height, depth], .. } = picture;
    if kind == ImageKind::D1Buffer {
        let block = Buffer::from_slice(&cx.device, &picture.bytes)?.block([picture.bytes.len()])?;
        return Ok(Image::over(&block, kind, format)?);
    }
    let image = Image::new(&cx.device, kind, format, [width, height, depth])?;
    image.block().write(&picture.bytes)?;
    Ok(image)
}

/// The formats of planes that allow `access`. Depth has types of image of its own.
fn formats(cx: &Context, access: ImageAccess) -> Outcome<Vec<Format>> {
    let mut formats = Vec::new();
    for format in Format::all().filter(|format| format.order() != ChannelOrder::Depth) {
        if cx.device.image_access(ImageKind::D2, format)?.contains(access) {
            formats.push(format);
        }
    }
    Ok(formats)
}

/// Colours are passed as their bits.
fn untyped(colors: &Buffer<u32>) -> Argument {
    colors.region().with_element(None).into()
}

fn value(class: ColorClass, bits: u32) -> f64 {
    match class {
        ColorClass::Float => f32::from_bits(bits).into(),
        ColorClass::Signed => bits.cast_signed().into(),
        ColorClass::Unsigned => bits.into(),
    }
}

fn near(what: impl std::fmt::Display, expected: f64, tolerance: f64, found: f64) -> Outcome {
    holds(what, found, format_args!("{expected:?}, within {tolerance:e}"), |&found| {
        (found - expected).abs() <= tolerance || found.is_nan() && expected.is_nan()
    })
}

/// Runs a kernel of `class` on every texel of `picture`, with a colour for each.
fn convert(
    cx: &Context,
    module: &Module,
    verb: &str,
    picture: &Picture,
    colors: &Buffer<u32>,
) -> Outcome<Image> {
    let (image, places) = (upload(cx, picture)?, picture.places());
    let at = Buffer::from_slice(&cx.device, places.as_flattened())?;
    let kernel = module.kernel(&format!("{verb}_{}", picture.format.class()))?;
    cx.run(
        &kernel.launch([places.len()]).local([GROUP]).arg(untyped(colors)).arg(&at).arg(&image),
    )?;
    Ok(image)
}

fn every_format_is_read(cx: &Context) -> Outcome {
    let module = module(cx)?;
    for format in formats(cx, ImageAccess::READ)? {
        let (picture, fields) = (Picture::noise(ImageKind::D2, format, PLANE), fields(format));
        let colors = Buffer::zeroed(&cx.device, 4 * picture.places().len())?;
        convert(cx, &module, "read", &picture, &colors)?;
        for (&[x, y, ..], found) in picture.places().iter().zip(colors.to_vec()?.chunks(4)) {
            for (i, expected) in picture.color([x.into(), y.into(), 0]).into_iter().enumerate() {
                let field = fields.iter().find(|field| field.components.contains(&i));
                let is_end = [0.0, 1.0].contains(&expected.abs());
                let tolerance =
                    field.filter(|_| !is_end).map_or(0.0, |field| field.tolerance(expected));
                let what = format_args!("component {i} of texel ({x}, {y}) of {format}");
                near(what, expected, tolerance, value(format.class(), found[i]))?;
            }
        }
    }
    Ok(())
}

fn every_format_is_written(cx: &Context) -> Outcome {
    let (module, mut random) = (module(cx)?, fastrand::Rng::with_seed(2));
    for format in formats(cx, ImageAccess::WRITE)? {
        let picture = Picture::noise(ImageKind::D2, format, PLANE);
        let component = |index: usize| match format.class() {
            ColorClass::Float if index < 20 => {
                [0.0, 1.0, -1.0, 900.0, f32::NAN][index % 5].to_bits()
            }
            ColorClass::Float => ((random.i32(-1200..1200) as f32 + 0.37) / 1000.0).to_bits(),
            _ => (random.i32(..) >> random.u32(..32)).cast_unsigned(),
        };
        let colors: Vec<u32> = (0..4 * picture.places().len()).map(component).collect();
        let image =
            convert(cx, &module, "write", &picture, &Buffer::from_slice(&cx.device, &colors)?)?;
        let (bytes, fields) = (image.block().to_vec::<u8>()?, fields(format));
        for (texel, color) in bytes.chunks(format.size()).zip(colors.chunks(4)) {
            for (place, field) in fields.iter().enumerate() {
                let given = value(format.class(), color[field.components[0]]);
                let (expected, tolerance) = field.written(given);
                let what = format_args!("channel {place} of {format}, once {given:?} is written");
                near(what, expected, tolerance, field.stored(texel))?;
            }
        }
    }
    Ok(())
}

fn every_kind_is_copied_and_described(cx: &Context) -> Outcome {
    let module = module(cx)?;
    for (kind, name, size) in KINDS {
        if kind == ImageKind::D1Buffer && !cx.has(Capabilities::BUFFER_IMAGES) {
            continue;
        }
        let picture = Picture::noise(kind, BYTES, size);
        let (from, to) = (upload(cx, &picture)?, upload(cx, &picture)?);
        let codes = [BYTES.order().code(), BYTES.channel_type().code()];
        let description = size.map(|side| side as u32).into_iter().chain(codes);
        Run::new(cx, &module, &format!("describe_{name}"), 1, 1)?.arg(&from).gives(description)?;
        if !cx.device.image_access(kind, BYTES)?.contains(ImageAccess::WRITE) {
            continue;
        }
        // The first row's worth of texels is left as it is.
        let places = &picture.places()[GROUP..];
        let at = Buffer::from_slice(&cx.device, places.as_flattened())?;
        cx.run(
            &Run::new(cx, &module, &format!("copy_{name}"), places.len(), GROUP)?
                .arg(&from)
                .arg(&to)
                .onto(&at),
        )?;
        let mut expected = picture.bytes;
        expected.chunks_mut(4).skip(GROUP).for_each(<[u8]>::reverse);
        same(format_args!("the bytes of a {kind}"), &expected, &to.block().to_vec()?)?;
    }
    Ok(())
}

/// Coordinates for `sampler`, from well before the image to well past it, and off the borders of
/// texels. With no addressing they stay inside.
fn coordinates(picture: &Picture, sampler: Sampler) -> Vec<[f32; 4]> {
    let mut random = fastrand::Rng::with_seed(sampler.bits().into());
    let mut coordinate = |axis: usize| {
        let size = picture.size.get(axis).map_or(1, |&size| size as i32);
        if axis >= picture.kind.dimensions() {
            return random.i32(-4..4 * size + 4) as f32 / 4.0;
        }
        let sixteenths = match sampler.addressing {
            Addressing::None => 8..16 * size - 8,
            _ if random.bool() => -24..16 * size + 24,
            _ => -40 * size..56 * size,
        };
        (random.i32(sixteenths) as f32 + 0.5)
            / 16.0
            / if sampler.normalized { size as f32 } else { 1.0 }
    };
    (0..SAMPLES).map(|_| from_fn(&mut coordinate)).collect()
}

fn compare(picture: &Picture, sampler: Sampler, at: [f32; 4], found: &[f32]) -> Outcome {
    let (&Picture { kind, format, size, .. }, expected) = (picture, picture.sample(sampler, at));
    let tolerance = if sampler.filter == Filter::Linear { FILTER_TOLERANCE } else { 1e-6 };
    let at = &at[..kind.coordinates()];
    (0..4).try_for_each(|i| {
        let what =
            format_args!("component {i} at {at:?} of a {kind} of {size:?} {format} ({sampler})");
        near(what, expected[i], tolerance, found[i].into())
    })
}

fn sample(cx: &Context, kinds: &[(ImageKind, &str, [usize; 3])], samplers: &[Sampler]) -> Outcome {
    let module = module(cx)?;
    for &(kind, name, size) in kinds {
        let picture = Picture::noise(kind, UNORM, size);
        let image = upload(cx, &picture)?;
        for &sampler in samplers {
            let at = coordinates(&picture, sampler);
            let run = Run::new(cx, &module, &format!("sample_{name}"), SAMPLES, GROUP)?;
            let found =
                run.buffer(at.as_flattened())?.arg(&image).arg(sampler).results(4 * SAMPLES)?;
            at.iter()
                .zip(found.chunks(4))
                .try_for_each(|(&at, found)| compare(&picture, sampler, at, found))?;
        }
    }
    Ok(())
}

fn samplers() -> Vec<Sampler> {
    (0..0x30).filter_map(Sampler::from_bits).filter(|sampler| sampler.is_valid()).collect()
}

const BORDERED: Sampler = Sampler { addressing: Addressing::Clamp, ..Sampler::PLAIN };
const TILED: Sampler =
    Sampler { normalized: true, addressing: Addressing::Repeat, filter: Filter::Linear };

fn every_sampler_works(cx: &Context) -> Outcome {
    sample(cx, &KINDS[..1], &samplers())
}

fn every_kind_is_sampled(cx: &Context) -> Outcome {
    let mirrored =
        Sampler { addressing: Addressing::MirroredRepeat, filter: Filter::Nearest, ..TILED };
    sample(cx, &KINDS[1..5], &[mirrored, Sampler { filter: Filter::Linear, ..BORDERED }, TILED])
}

fn the_border_follows_the_format(cx: &Context) -> Outcome {
    let (module, mut formats) = (module(cx)?, formats(cx, ImageAccess::READ)?);
    formats.retain(|format| {
        matches!(format.channel_type(), ChannelType::Unorm8 | ChannelType::Unorm565)
            && !format.order().to_string().starts_with('s')
    });
    for format in formats {
        let picture = Picture::noise(ImageKind::D2, format, PLANE);
        let at = coordinates(&picture, BORDERED);
        let run = Run::new(cx, &module, "constant_samplers", SAMPLES, GROUP)?;
        let found =
            run.buffer(at.as_flattened())?.arg(&upload(cx, &picture)?).results(8 * SAMPLES)?;
        for (&at @ [x, y, ..], found) in at.iter().zip(found.chunks(8)) {
            compare(&picture, BORDERED, at, &found[..4])?;
            let fractions = [x / PLANE[0] as f32, y / PLANE[1] as f32, 0.0, 0.0];
            compare(&picture, TILED, fractions, &found[4..])?;
        }
    }
    Ok(())
}

fn a_group_sees_its_own_writes(cx: &Context) -> Outcome {
    if !cx.device.image_access(ImageKind::D2, BYTES)?.contains(ImageAccess::READ_WRITE) {
        return Ok(());
    }
    let picture = Picture::noise(ImageKind::D2, BYTES, PLANE);
    let image = upload(cx, &picture)?;
    let launch = module(cx)?.kernel("add_neighbours")?.launch([PLANE[0] * PLANE[1]]);
    cx.run(&launch.local([PLANE[0]]).arg(&image))?;
    let sums = |row: &[u8]| {
        Vec::from_iter((0..row.len()).map(|i| row[i] / 2 + row[(i + 4) % row.len()] / 2))
    };
    let expected: Vec<u8> = picture.bytes.chunks(4 * PLANE[0]).flat_map(sums).collect();
    same("the bytes of a read_write image", &expected, &image.block().to_vec()?)
}

fn no_coordinate_leaves_an_image(cx: &Context) -> Outcome {
    // Each is wild as a float, as an integer, or as both.
    let wild = [f32::NAN, f32::INFINITY, f32::MIN, 3e9, -3e9, -0.0].map(f32::to_bits);
    let wild = wild.into_iter().chain([13, 65, 1 << 16, 1 << 30, u32::MAX >> 1, u32::MAX, 0]);
    let wild: Vec<f32> = wild.map(f32::from_bits).collect();
    let at: Vec<[f32; 4]> =
        wild.iter().flat_map(|&x| wild.iter().map(move |&y| [x, y, 0.0, 0.0])).collect();
    let (module, picture) = (module(cx)?, Picture::noise(ImageKind::D2, UNORM, PLANE));
    let (from, to) = (upload(cx, &picture)?, upload(cx, &picture)?);
    for sampler in [Sampler { filter: Filter::Linear, ..Sampler::PLAIN }, TILED] {
        let run = Run::new(cx, &module, "stray", at.len(), GROUP)?.buffer(at.as_flattened())?;
        run.arg(&from).arg(sampler).arg(&to).results::<f32>(4 * at.len())?;
    }
    let expected = [&[0xff; 4], &picture.bytes[4..]].concat();
    same("an image after writes outside it, and to (0, 0)", &expected, &to.block().to_vec()?)
}
