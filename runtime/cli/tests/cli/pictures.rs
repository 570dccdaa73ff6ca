use png::{BitDepth, ColorType};

use crate::sandbox::{Sandbox, npy};

/// A picture of one row.
fn picture(width: u32, colour: ColorType, depth: BitDepth, data: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, 1);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    if colour == ColorType::Indexed {
        encoder.set_palette(&[10, 20, 30, 40, 50, 60][..]);
    }
    encoder.write_header().unwrap().write_image_data(data).unwrap();
    file
}

pub fn decode(file: &[u8]) -> (png::OutputInfo, Vec<u8>) {
    let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    let mut samples = vec![0; reader.output_buffer_size().unwrap()];
    (reader.next_frame(&mut samples).unwrap(), samples)
}

#[test]
fn a_picture_takes_the_type_that_the_kernel_asks_for() {
    use {BitDepth::*, ColorType::*};
    let sandbox = Sandbox::new();
    let cases = [
        ("keep_bytes", picture(2, Grayscale, Eight, &[1, 2]), npy("|u1", "(1, 2)", &[1u8, 2])),
        ("keep_bytes", picture(2, Grayscale, One, &[0x40]), npy("|u1", "(1, 2)", &[0u8, 255])),
        (
            "keep_bytes",
            picture(2, Indexed, Eight, &[1, 0]),
            npy("|u1", "(1, 2, 3)", &[40u8, 50, 60, 10, 20, 30]),
        ),
        (
            "keep_pixels",
            picture(1, Rgb, Eight, &[1, 2, 3]),
            npy("|u1", "(1, 1, 4)", &[1u8, 2, 3, 255]),
        ),
        (
            "keep_pixels",
            picture(1, GrayscaleAlpha, Eight, &[1, 2]),
            npy("|u1", "(1, 1, 4)", &[1u8, 1, 1, 2]),
        ),
        (
            "keep_floats",
            picture(2, Grayscale, Eight, &[51, 255]),
            npy("<f4", "(1, 2)", &[0.2f32, 1.0]),
        ),
        (
            "keep_triples",
            picture(1, Grayscale, Sixteen, &[51, 51]),
            npy("<f4", "(1, 1, 4)", &[0.2f32, 0.2, 0.2, 1.0]),
        ),
        ("count", picture(1, Grayscale, Sixteen, &[1, 2]), npy("<u4", "(1, 1)", &[258u32])),
    ];
    for (at, (kernel, file, expected)) in cases.into_iter().enumerate() {
        sandbox.write("in.png", file);
        sandbox.succeeds(&format!(
            "run k.spv --kernel {kernel} --global 1 --device reference inout=in.png:out.npy"
        ));
        assert_eq!(sandbox.read("out.npy"), expected, "case {at}");
    }
}

#[test]
fn numbers_become_samples_and_any_loss_is_told() {
    let sandbox = Sandbox::new();
    let cases = [
        (npy("|u1", "(1, 1, 3)", &[1u8, 2, 3]), &[1u8, 2, 3][..], "(1x1x3 u8)"),
        (npy("<u2", "(2, 1)", &[258u16, 65535]), &[1, 2, 255, 255], "(2x1 u16)"),
        (npy("<i4", "(1, 2)", &[3, 200]), &[3, 200], "(1x2 i32)"),
        (npy("<i4", "(1, 3)", &[0, 200, 1000]), &[0, 51, 255], "the values 0 to 1000 were scaled"),
        (
            npy("<f4", "(2, 2)", &[0.2f32, -1.0, 7.0, f32::NAN]),
            &[51, 0, 255, 0],
            "3 values outside 0 to 1 were clamped",
        ),
    ];
    for (file, samples, words) in cases {
        sandbox.write("in.npy", file);
        sandbox
            .succeeds(
                "run k.spv --kernel keep_any --global 1 --device reference inout=in.npy:out.PNG",
            )
            .expect(0, &[words]);
        assert_eq!(decode(&sandbox.read("out.PNG")).1, samples, "{words}");
    }
}

#[test]
fn a_shape_is_height_then_width() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("run k.spv --kernel count --global 6 out=o.png:u8:2x3x4");
    let (info, _) = decode(&sandbox.read("o.png"));
    assert_eq!((info.height, info.width, info.color_type), (2, 3, ColorType::Rgba));
}

#[test]
fn a_bad_picture_or_shape_is_refused() {
    let sandbox = Sandbox::new();
    let whole = picture(200, ColorType::Grayscale, BitDepth::Eight, &Vec::from_iter(0..200));
    for length in [0, 20, whole.len() - 20, whole.len() - 5] {
        sandbox.write("cut.png", &whole[..length]);
        sandbox.fails(
            "run k.spv --kernel keep_bytes --global 1 in=cut.png",
            2,
            &["cut.png", "not a whole PNG"],
        );
    }
    for shape in ["16", "2x2x5", "1x1x1x1"] {
        sandbox.fails(
            &format!("run k.spv --kernel keep_bytes --global 1 out=o.png:u8:{shape}"),
            2,
            &["HEIGHTxWIDTH"],
        );
    }
}
