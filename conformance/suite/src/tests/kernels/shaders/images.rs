//! Storage images, texel buffers and sampled images.

use bytemuck::Pod;
use raddle_core::{Buffer, Image};
use raddle_kernel::image::{
    Addressing, ChannelOrder, ChannelType, Filter, Format, ImageKind, Sampler,
};

use super::super::random;
use super::{near, shader};
use crate::check::{Outcome, same};
use crate::{Context, Test, test};

pub const TESTS: &[Test] = &[
    test!(storage_images_are_read_written_and_updated, ["shader.storage-images"], SPIRV | IMAGES),
    test!(
        texel_buffers_are_fetched_and_written,
        ["shader.storage-images"],
        SPIRV | IMAGES | BUFFER_IMAGES
    ),
    test!(
        textures_are_sampled_and_gathered,
        ["shader.sampled-images", "shader.arguments"],
        SPIRV | IMAGES
    ),
];

const WIDTH: usize = 8;
const HEIGHT: usize = 4;
const TEXELS: usize = WIDTH * HEIGHT;

const UNORM: Format = Format::new(ChannelOrder::Rgba, ChannelType::Unorm8).unwrap();
const FLOATS: Format = Format::new(ChannelOrder::Rgba, ChannelType::F32).unwrap();
const FLOAT: Format = Format::new(ChannelOrder::R, ChannelType::F32).unwrap();
const WORD: Format = Format::new(ChannelOrder::R, ChannelType::U32).unwrap();

fn image(cx: &Context, format: Format, size: &[usize], texels: &[impl Pod]) -> Outcome<Image> {
    let kind = if size.len() == 2 { ImageKind::D2 } else { ImageKind::D2Array };
    let image = Image::new(&cx.device, kind, format, size)?;
    image.block().write(texels)?;
    Ok(image)
}

fn noise() -> Vec<[u8; 4]> {
    random(TEXELS, u32::MAX).into_iter().map(u32::to_le_bytes).collect()
}

fn storage_images_are_read_written_and_updated(cx: &Context) -> Outcome {
    let texels = noise();
    let source = image(cx, UNORM, &[WIDTH, HEIGHT], &texels)?;
    let layers = image(cx, FLOATS, &[WIDTH, HEIGHT, 2], &[[0f32; 4]; 2 * TEXELS])?;
    let sums = image(cx, WORD, &[2, 2], &[0u32; 4])?;
    let launch = shader(cx, include_bytes!("storage.spv"))?.launch([WIDTH, HEIGHT]);
    cx.run(&launch.arg(&source).arg(&layers).arg(&sums))?;
    let turned = texels.iter().rev().map(|&[r, g, b, a]| [a, b, g, r].map(f32::from));
    let expected = Vec::from_iter([[0.0; 4]; TEXELS].into_iter().chain(turned));
    same("the layers", &expected, &layers.block().to_vec()?)?;
    let sum = |first| texels.iter().skip(first).step_by(2).map(|texel| u32::from(texel[0])).sum();
    same("the sums", &[sum(1), sum(0), 21, 0], &sums.block().to_vec::<u32>()?)
}

fn texel_buffers_are_fetched_and_written(cx: &Context) -> Outcome {
    let values = Vec::from_iter((0..16u8).map(f32::from));
    let (to, from) =
        (Buffer::<f32>::zeroed(&cx.device, 16)?, Buffer::from_slice(&cx.device, &values)?);
    let over = |buffer: &Buffer<f32>| Image::over(&buffer.block(16)?, ImageKind::D1Buffer, FLOAT);
    cx.run(
        &shader(cx, include_bytes!("texels.spv"))?.launch(16).arg(&over(&to)?).arg(&over(&from)?),
    )?;
    same("the texels", &Vec::from_iter(values.iter().rev().map(|x| 2.0 * x)), &to.to_vec()?)
}

fn textures_are_sampled_and_gathered(cx: &Context) -> Outcome {
    let texels = noise();
    let picture = image(cx, UNORM, &[WIDTH, HEIGHT], &texels)?;
    let plain = image(cx, UNORM, &[WIDTH, HEIGHT], &[[51u8; 4]; TEXELS])?;
    let sampler = |filter| Sampler { normalized: true, addressing: Addressing::Repeat, filter };
    let out = Buffer::<f32>::zeroed(&cx.device, 16 * TEXELS)?;
    let launch = shader(cx, include_bytes!("sampled.spv"))?.launch([WIDTH, HEIGHT]).arg(&out);
    let launch = launch.arg(&picture).arg(sampler(Filter::Nearest));
    cx.run(&launch.arg(&plain).arg(&picture).arg(sampler(Filter::Linear)))?;
    let at = |x: usize, y: usize, channel: usize| {
        f64::from(texels[y % HEIGHT * WIDTH + x % WIDTH][channel]) / 255.0
    };
    let gather =
        |x, y, channel| [(0, 1), (1, 1), (1, 0), (0, 0)].map(|(i, j)| at(x + i, y + j, channel));
    for (texel, found) in out.to_vec()?.chunks(16).enumerate() {
        let (x, y) = (texel % WIDTH, texel / WIDTH);
        let blended = gather(x, y, 0).iter().sum::<f64>() / 4.0;
        let expected = [
            [at(x, y, 0), at(x + 2, y + HEIGHT - 1, 0), at(x, y, 0), 1.0],
            [at(x / 2 + 1, y / 2 + 2, 0), at(x / 2 + 1, y / 2 + 2, 1), blended, 0.2],
            gather(x, y, 1),
            gather(x + WIDTH - 1, y + 1, 0),
        ];
        for (index, (&expected, &found)) in expected.as_flattened().iter().zip(found).enumerate() {
            // A filter may work in as few bits as the texels have, so this allows two steps.
            near(
                format_args!("an eighth of result {index} at ({x}, {y})"),
                expected / 8.0,
                found / 8.0,
            )?;
        }
    }
    Ok(())
}
