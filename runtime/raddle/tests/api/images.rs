//! Making images, their commands, and passing them to kernels.

use std::sync::LazyLock;

use raddle::{
    Addressing, Buffer, ChannelOrder, ChannelType, Error, Filter, Format, Image, ImageKind, Module,
    Recorder, Sampler,
};

use crate::blocks::indices;
use crate::harness::{compile, each, refused, run};

static SPIRV: LazyLock<Vec<u8>> = LazyLock::new(|| {
    compile(
        "kernel void shift(read_only image2d_t in, sampler_t sampler, write_only image2d_t out) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imagef(out, at, read_imagef(in, sampler, convert_float2(at) + (float2)(1, 0.5f)));
        }",
    )
});

const BYTES: Format = Format::new(ChannelOrder::Rgba, ChannelType::Unorm8).unwrap();
const FLOAT: Format = Format::new(ChannelOrder::R, ChannelType::F32).unwrap();
const LINEAR: Sampler =
    Sampler { normalized: false, addressing: Addressing::ClampToEdge, filter: Filter::Linear };

#[test]
fn every_kind_is_filled_and_copied_to_images_and_buffers() {
    each(|rig| {
        for &kind in ImageKind::ALL {
            let in_use = |sizes: [usize; 3], unused| {
                std::array::from_fn(|d| if d < kind.coordinates() { sizes[d] } else { unused })
            };
            let (size, origin, extent) =
                (in_use([5, 4, 3], 1), in_use([2, 1, 1], 0), in_use([3, 2, 2], 1));
            let count = size.iter().product();
            let [a, b] = [(); 2].map(|()| match kind {
                ImageKind::D1Buffer => {
                    Image::over(&rig.zeros::<u32>(5).block(5).unwrap(), kind, BYTES)
                }
                _ => Image::new(&rig.device, kind, BYTES, size),
            });
            let (a, b, out) = (a?, b?, rig.zeros::<u32>(count));
            let numbers: Vec<u32> = (1..=count as u32).collect();
            let mut recorder = Recorder::new(&rig.device);
            recorder
                .copy_block(&Buffer::from_slice(&rig.device, &numbers)?.block(size)?, &a.block())?;
            recorder.copy_block(&a.block().part(0, extent)?, &b.block().part(origin, extent)?)?;
            recorder.fill_image(&a.block().part(origin, extent)?, [1.0, 0.0, 0.2, 7.0])?;
            recorder.copy_block(&b.block(), &out.block(size)?)?;
            run(&recorder.finish())?;

            let (mut filled, mut copied) = (numbers.clone(), vec![0; count]);
            for (from, to) in
                indices(size, [0; 3], extent).into_iter().zip(indices(size, origin, extent))
            {
                (filled[to], copied[to]) = (u32::from_ne_bytes([255, 0, 51, 255]), numbers[from]);
            }
            assert_eq!((a.block().to_vec()?, out.to_vec()?), (filled, copied), "{kind}");
        }
        Ok(())
    });
}

#[test]
fn every_format_holds_its_bytes() {
    each(|rig| {
        let formats = rig.device.image_formats(ImageKind::D2)?;
        assert!(formats.iter().copied().eq(Format::all()));
        for format in formats {
            let image = Image::new(&rig.device, ImageKind::D2, format, [3, 2])?;
            let texels: Vec<_> = (1..=2 * format.size() as u8).collect();
            image.block().part([1, 0], [1, 2])?.write(&texels)?;
            let mut expected = vec![0; 6 * format.size()];
            for (row, texel) in
                expected.chunks_mut(3 * format.size()).zip(texels.chunks(format.size()))
            {
                row[format.size()..][..format.size()].copy_from_slice(texel);
            }
            assert_eq!(image.block().to_vec::<u8>()?, expected, "{format}");
        }
        Ok(())
    });
}

#[test]
fn a_kernel_samples_one_image_and_writes_one_that_lies_in_a_buffer() {
    each(|rig| {
        let input = Image::new(&rig.device, ImageKind::D2, FLOAT, [2, 2])?;
        input.block().write(&[1f32, 3.0, 10.0, 30.0])?;
        let buffer = rig.zeros::<f32>(6);
        let output =
            Image::over(&buffer.block([3, 2])?.part([1, 0], [2, 2])?, ImageKind::D2, FLOAT)?;
        let shift = Module::new(&rig.device, &SPIRV)?.kernel("shift")?;
        drop(shift.launch([2, 2]).arg(&input).arg(LINEAR).arg(&output).run()?);
        assert_eq!(buffer.to_vec()?, [0.0, 2.0, 3.0, 0.0, 20.0, 30.0]);

        let (mut recorder, column) = (Recorder::new(&rig.device), output.block().part(0, [1, 2])?);
        let of_buffer = |x| buffer.block([3, 2])?.part(x, [1, 2]);
        assert!(matches!(recorder.copy_block(&column, &of_buffer(1)?), Err(Error::Overlap)));
        recorder.copy_block(&column, &of_buffer(0)?)
    });
}

#[test]
fn wrong_images_and_samplers_are_refused() {
    each(|rig| {
        let new = |kind, format, size: [usize; 3]| Image::new(&rig.device, kind, format, size);
        for size in [[0, 1, 1], [1, 1, 2], [1 << 20, 1, 1], [usize::MAX; 3]] {
            refused(new(ImageKind::D2, BYTES, size), &["its size is", "2-D image"]);
        }
        refused(new(ImageKind::D2Array, BYTES, [1 << 16, 1 << 16, 1 << 12]), &["the image needs"]);
        refused(new(ImageKind::D1Buffer, BYTES, [1; 3]), &["Image::over"]);
        let odd = rig.zeros::<u8>(9).slice(1..)?.block(8)?;
        refused(Image::over(&odd, ImageKind::D1, BYTES), &["offset of 1 bytes"]);

        let (bytes, float) =
            (new(ImageKind::D2, BYTES, [1; 3])?, new(ImageKind::D2, FLOAT, [1; 3])?);
        let mut recorder = Recorder::new(&rig.device);
        refused(recorder.copy_block(&bytes.block(), &float.block()), &["convert it"]);
        refused(recorder.fill_image(&bytes.block(), [1u32; 4]), &["are f32", "u32"]);
        refused(recorder.fill_image(&odd, [1f32; 4]), &["in a buffer"]);

        let shift = Module::new(&rig.device, &SPIRV)?.kernel("shift")?.launch(1);
        let volume = new(ImageKind::D3, BYTES, [1; 3])?;
        let repeating = Sampler { addressing: Addressing::Repeat, ..LINEAR };
        let launch =
            |image: &Image, sampler| shift.clone().arg(image).arg(sampler).arg(&float).run();
        refused(launch(&volume, LINEAR), &["argument 0", "read_only image2d_t", "3-D image"]);
        refused(launch(&bytes, repeating), &["argument 1", "normalized"]);
        Ok(())
    });
}
