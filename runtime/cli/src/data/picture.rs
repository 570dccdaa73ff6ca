//! `.png` files, as rows, columns and channels of samples.

use std::io::{self, BufReader, Read, Seek, Write};

use png::{BitDepth, ColorType, DecodingError, Reader, Transformations};
use raddle::Type;
use raddle::reflect::DataType;

use super::layout::{Element, Layout, number_type};
use crate::number::{self, Number};
use crate::outcome::{Result, wrong};

/// The longest side that the format allows.
const MOST_PIXELS: usize = i32::MAX as usize;
const COLOURS: [ColorType; 4] =
    [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];

/// A decoder whose samples have 8 or 16 bits, with no palette.
fn open<F: Read + Seek>(file: F) -> io::Result<Reader<BufReader<F>>> {
    let mut decoder = png::Decoder::new(BufReader::new(file));
    decoder.set_transformations(Transformations::EXPAND);
    decoder.read_info().map_err(not_a_picture)
}

fn not_a_picture(error: DecodingError) -> io::Error {
    io::Error::other(format!("it is not a whole PNG picture ({error})"))
}

/// What the picture becomes for a parameter that points to `data`: each sample one of its numbers,
/// and each pixel red, green, blue and alpha if it points to vectors of three or four.
pub fn layout(file: impl Read + Seek, data: &DataType) -> Result<Layout> {
    let reader = open(file).map_err(|error| wrong!("{error}"))?;
    let (colour, depth) = reader.output_color_type();
    let stored = if depth == BitDepth::Sixteen { Type::I16 } else { Type::I8 };
    let channels = if matches!(data, DataType::Vector(_, 3 | 4)) { 4 } else { colour.samples() };
    let mut shape = vec![reader.info().height as usize, reader.info().width as usize];
    shape.extend((channels > 1).then_some(channels));
    Layout::new(Element::number(Number::unsigned(number_type(data).unwrap_or(stored))), shape)
}

pub fn read(file: impl Read + Seek, layout: &Layout, bytes: &mut [u8]) -> io::Result<()> {
    let mut reader = open(file)?;
    let (colour, depth) = reader.output_color_type();
    let (ty, size) = (layout.element.number.unwrap_or(Number::BYTE).ty, layout.element.size);
    let (width, most) = if depth == BitDepth::Sixteen { (2, u16::MAX) } else { (1, 255) };
    let bits_of: Vec<u64> = (0..=most)
        .map(|sample| match ty {
            Type::I8 => u64::from(sample) >> (8 * (width - 1)),
            _ if ty.is_int() => sample.into(),
            _ => number::float_bits(ty, f64::from(sample) / f64::from(most)),
        })
        .collect();
    // For each channel of the buffer, that of the file; one that the file lacks is opaque.
    let sources: &[usize] = match (colour.samples(), channels(layout)) {
        (1 | 2, 4) => &[0, 0, 0, 1],
        (_, channels) => &[0, 1, 2, 3][..channels],
    };
    let convert = |from: &[u8], to: &mut [u8]| {
        for (from, to) in
            from.chunks(colour.samples() * width).zip(to.chunks_mut(sources.len() * size))
        {
            for (source, to) in sources.iter().zip(to.chunks_mut(size)) {
                let sample = from.get(source * width..(source + 1) * width);
                let sample = sample.map_or(most.into(), |bytes| {
                    bytes.iter().fold(0, |sum, &b| sum << 8 | usize::from(b))
                });
                number::store(bits_of[sample], to);
            }
        }
    };
    if reader.info().interlaced {
        let mut frame = Vec::new();
        let length = reader.output_buffer_size().unwrap_or(usize::MAX);
        frame.try_reserve_exact(length)?;
        frame.resize(length, 0);
        reader.next_frame(&mut frame).map_err(not_a_picture)?;
        convert(&frame, bytes);
    } else {
        for to in bytes.chunks_mut(layout.bytes() / layout.shape[0]) {
            let row =
                reader.next_row().map_err(not_a_picture)?.ok_or(io::ErrorKind::UnexpectedEof)?;
            convert(row.data(), to);
        }
    }
    reader.finish().map_err(not_a_picture)
}

fn channels(layout: &Layout) -> usize {
    layout.shape.get(2).copied().unwrap_or(1)
}

/// Checks that data of this layout can be written as a picture.
pub fn check(layout: &Layout) -> Result<()> {
    let is_number =
        layout.element.number.is_some_and(|number| number.size() == layout.element.size);
    match layout.shape[..] {
        [1..=MOST_PIXELS, 1..=MOST_PIXELS] | [1..=MOST_PIXELS, 1..=MOST_PIXELS, 1..=4]
            if is_number =>
        {
            Ok(())
        }
        _ => Err(wrong!(
            "a picture is numbers in the shape HEIGHTxWIDTH, or HEIGHTxWIDTHxCHANNELS with 1 to 4 channels, \
             but this is {layout}; change the shape, or save it as .npy"
        )),
    }
}

/// Writes `u16` with 16 bits and all else with 8. Says how values were changed, if any did not fit.
pub fn write(file: impl Write, layout: &Layout, bytes: &[u8]) -> io::Result<Option<String>> {
    let number = layout.element.number.unwrap_or(Number::BYTE);
    let deep = number == Number::unsigned(Type::I16);
    let values = || bytes.chunks(number.size()).map(|bytes| number.load(bytes));
    let (black, white, note) = if number.ty.is_float() {
        let outside = values().filter(|value| !(0.0..=1.0).contains(value)).count();
        (0.0, 1.0, (outside > 0).then(|| format!("{outside} values outside 0 to 1 were clamped")))
    } else {
        let (least, most) =
            values().fold((0f64, 255f64), |(least, most), v| (least.min(v), most.max(v)));
        let scaled = !deep && (least, most) != (0.0, 255.0);
        (
            least,
            most,
            scaled.then(|| format!("the values {least} to {most} were scaled to 0 to 255")),
        )
    };

    let mut encoder = png::Encoder::new(file, layout.shape[1] as u32, layout.shape[0] as u32);
    encoder.set_color(COLOURS[channels(layout) - 1]);
    encoder.set_depth(if deep { BitDepth::Sixteen } else { BitDepth::Eight });
    let mut writer = encoder.write_header()?;
    let mut stream = writer.stream_writer_with_size(1 << 16)?;
    let mut samples = Vec::new();
    for row in bytes.chunks(layout.bytes() / layout.shape[0]) {
        let values = row.chunks(number.size()).map(|bytes| number.load(bytes));
        samples.clear();
        if deep {
            samples.extend(values.flat_map(|value| (value as u16).to_be_bytes()));
        } else {
            samples.extend(
                values.map(|value| ((value - black) / (white - black) * 255.0 + 0.5) as u8),
            );
        }
        stream.write_all(&samples)?;
    }
    stream.finish()?;
    writer.finish()?;
    Ok(note)
}
