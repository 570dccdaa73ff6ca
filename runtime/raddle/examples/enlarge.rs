//! Enlarges an image of 2 by 2 texels through a linear sampler, and prints it.
//!
//! `cargo run -p raddle --example enlarge`

use raddle::{
    Addressing, ChannelOrder, ChannelType, Filter, Format, Image, ImageKind, Module, Sampler,
};

const SOURCE: &str = "
    kernel void resize(write_only image2d_t out, read_only image2d_t in, sampler_t sampler) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        float2 place = (convert_float2(at) + 0.5f) / convert_float2(get_image_dim(out));
        write_imagef(out, at, read_imagef(in, sampler, place));
    }";
const GREY: Format = Format::new(ChannelOrder::R, ChannelType::Unorm8).unwrap();
const SIZE: [usize; 2] = [48, 16];

pub(crate) fn main() -> raddle::Result<()> {
    let device = raddle::device("host")?;
    let resize = Module::from_source(&device, SOURCE)?.kernel("resize")?;
    let small = Image::new(&device, ImageKind::D2, GREY, [2, 2])?;
    let large = Image::new(&device, ImageKind::D2, GREY, SIZE)?;
    small.block().write(&[0u8, 255, 255, 0])?;

    let smooth =
        Sampler { normalized: true, addressing: Addressing::ClampToEdge, filter: Filter::Linear };
    resize.launch(SIZE).arg(&large).arg(&small).arg(smooth).run()?.wait()?;

    let texels = large.block().to_vec::<u8>()?;
    assert_eq!([texels[0], texels[SIZE[0] - 1]], [0, 255]);
    for row in texels.chunks(SIZE[0]) {
        let shade = |&texel: &u8| char::from(b" .:-=+*#"[usize::from(texel / 32)]);
        println!("{}", String::from_iter(row.iter().map(shade)));
    }
    Ok(())
}
