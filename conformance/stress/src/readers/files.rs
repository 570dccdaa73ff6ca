//! Data files.

use raddle::Type;
use raddle::reflect::DataType;

use super::scratch_file;
use crate::data::Input;

/// A file that claims more is opened, but not read.
const MOST_BYTES: usize = 1 << 20;

pub fn seeds() -> Vec<Vec<u8>> {
    let npy = |descr: &str, order: &str| {
        let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': (2, 3), }}\n");
        [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes(), &[7; 200]].concat()
    };
    let png = |colour, depth, row: usize| {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, 2, 2);
        encoder.set_color(colour);
        encoder.set_depth(depth);
        encoder.write_header().unwrap().write_image_data(&vec![9; 2 * row]).unwrap();
        file
    };
    vec![
        npy("'<f4'", "False"),
        npy("'>c8'", "True"),
        npy("[('a', '>i2', (3,)), ('b', [('c', '|V2'), (\"d\", '<M8[s]')])]", "True"),
        png(png::ColorType::Rgb, png::BitDepth::Eight, 6),
        png(png::ColorType::GrayscaleAlpha, png::BitDepth::Sixteen, 8),
    ]
}

pub fn read(bytes: &[u8]) {
    let path = scratch_file(if bytes.starts_with(b"\x89") { "in.png" } else { "in.npy" }, bytes);
    for data in [DataType::Scalar(Type::I8), DataType::Vector(Type::F32, 4)] {
        if let Ok(mut input) = Input::open(&path, &data)
            && let size @ ..MOST_BYTES = input.layout().bytes()
        {
            _ = input.layout().to_string();
            _ = input.read_into(&mut vec![0; size]);
        }
    }
}
