//! NumPy's `.npy` files: versions 1 to 3, either order of axes and of bytes, numbers and records.

use std::io::{self, Read, Write};

use super::layout::{Element, Layout, NATIVE};
use super::literal::Literal;
use crate::number::Number;
use crate::outcome::{Failure, Result, wrong};

const MAGIC: &[u8] = b"\x93NUMPY";
/// What the header of a file says.
pub struct Header {
    pub layout: Layout,
    /// The bytes before the data.
    pub size: u64,
    column_major: bool,
    swap: Swap,
}

/// What makes the bytes of one element native.
enum Swap {
    Nothing,
    /// Reverse each run of this many bytes.
    Each(usize),
    /// For each field: its size with all repeats, the size of one, and what that needs.
    Fields(Vec<(usize, usize, Swap)>),
}

impl Swap {
    /// `bytes` holds whole elements of `size`.
    fn apply(&self, bytes: &mut [u8], size: usize) {
        match self {
            Self::Nothing => {}
            Self::Each(width) => bytes.chunks_mut(*width).for_each(<[u8]>::reverse),
            Self::Fields(fields) => bytes.chunks_mut(size.max(1)).for_each(|mut record| {
                for (total, size, swap) in fields {
                    let (field, rest) = std::mem::take(&mut record).split_at_mut(*total);
                    swap.apply(field, *size);
                    record = rest;
                }
            }),
        }
    }
}

fn damaged() -> Failure {
    wrong!("its header is damaged; save it again with numpy.save")
}

impl Header {
    pub fn read(file: &mut impl Read) -> Result<Self> {
        let mut next = |count: u64| {
            let mut bytes = Vec::new();
            file.take(count).read_to_end(&mut bytes).map_err(|error| wrong!("{error}"))?;
            if (bytes.len() as u64) < count {
                Err(wrong!("it is cut off in its header"))
            } else {
                Ok(bytes)
            }
        };
        if !next(6).is_ok_and(|start| start == MAGIC) {
            return Err(wrong!("it is not a .npy file; raw bytes need a name with another ending"));
        }
        let version = next(2)?;
        let width = match version[..] {
            [1, 0] => 2,
            [2 | 3, 0] => 4,
            _ => {
                return Err(wrong!(
                    "it has version {}.{} of the format, and only 1.0 to 3.0 are known",
                    version[0],
                    version[1]
                ));
            }
        };
        let length =
            next(width)?.iter().rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
        let text = match next(length)? {
            utf8 if version[0] == 3 => String::from_utf8(utf8).map_err(|_| damaged())?,
            latin1 => latin1.into_iter().map(char::from).collect(),
        };
        let header = Literal::parse(&text).ok_or_else(damaged)?;
        let (element, swap) = element(header.get("descr").ok_or_else(damaged)?)?;
        let shape = header.get("shape").and_then(Literal::as_sizes).ok_or_else(damaged)?;
        let column_major = match header.get("fortran_order").map(Literal::to_string).as_deref() {
            Some("True") => true,
            Some("False") => false,
            _ => return Err(damaged()),
        };
        Ok(Self {
            layout: Layout::new(element, shape)?,
            size: 8 + width + length,
            column_major,
            swap,
        })
    }

    /// Reads the data that follows the header.
    pub fn read_data(&self, file: &mut impl Read, bytes: &mut [u8]) -> io::Result<()> {
        if self.column_major && !bytes.is_empty() {
            self.transpose(file, bytes)?;
        } else {
            file.read_exact(bytes)?;
        }
        self.swap.apply(bytes, self.layout.element.size);
        Ok(())
    }

    /// In the file, the first axis runs fastest.
    fn transpose(&self, file: &mut impl Read, bytes: &mut [u8]) -> io::Result<()> {
        let Layout { element: Element { size, .. }, shape } = &self.layout;
        let strides = shape.iter().scan(bytes.len(), |stride, length| {
            *stride /= length;
            Some(*stride)
        });
        let mut axes: Vec<_> =
            strides.zip(shape).map(|(stride, &length)| (0, length, stride)).collect();
        let (mut file, mut offset) = (io::BufReader::with_capacity(1 << 20, file), 0);
        for _ in 0..bytes.len() / size {
            file.read_exact(&mut bytes[offset..][..*size])?;
            for (index, length, stride) in &mut axes {
                *index += 1;
                offset += *stride;
                if index < length {
                    break;
                }
                *index = 0;
                offset -= *length * *stride;
            }
        }
        Ok(())
    }
}

fn element(descr: &Literal) -> Result<(Element, Swap)> {
    let Literal::List(fields) = descr else { return plain(descr.as_text().ok_or_else(damaged)?) };
    let (mut size, mut native, mut swaps) = (0usize, Vec::new(), Vec::new());
    for field in fields {
        let Literal::Tuple(parts) = field else { return Err(damaged()) };
        let (field, swap) = element(parts.get(1).ok_or_else(damaged)?)?;
        let repeats =
            parts.get(2).map_or(Some(Vec::new()), Literal::as_sizes).ok_or_else(damaged)?;
        let total = Layout::new(field.clone(), repeats)?.bytes();
        size = size.checked_add(total).ok_or_else(damaged)?;
        swaps.push((total, field.size, swap));
        let mut parts = parts.clone();
        parts[1] = field.descr;
        native.push(Literal::Tuple(parts));
    }
    let is_native = swaps.iter().all(|(_, _, swap)| matches!(swap, Swap::Nothing));
    let swap = if is_native { Swap::Nothing } else { Swap::Fields(swaps) };
    Ok((Element { size, number: None, descr: Literal::List(native) }, swap))
}

/// An element that NumPy spells as in `<f4`.
fn plain(spelling: &str) -> Result<(Element, Swap)> {
    let foreign = spelling.starts_with(if NATIVE == '<' { '>' } else { '<' });
    let code = spelling.trim_start_matches(['<', '>', '|', '=']);
    let unusable = || {
        wrong!(
            "it holds NumPy's type {spelling:?}, which no kernel can take; convert it to numbers with astype"
        )
    };
    let (letter, count) = code.split_at_checked(1).ok_or_else(damaged)?;
    // A time has its unit in brackets.
    let size: usize =
        count.split('[').next().and_then(|size| size.parse().ok()).ok_or_else(unusable)?;
    let (letter, width) = match letter {
        "i" | "m" | "M" => ('i', size),
        "u" | "b" => ('u', size),
        "f" => ('f', size),
        "c" if size.is_multiple_of(2) => ('f', size / 2),
        "V" | "S" => {
            return Ok((
                Element { size, number: None, descr: Literal::text(&format!("|{letter}{size}")) },
                Swap::Nothing,
            ));
        }
        _ => return Err(unusable()),
    };
    let number = Number::all().find(|number| number.letter() == letter && number.size() == width);
    let number = Some(number.ok_or_else(unusable)?);
    let descr = Literal::text(&format!("{}{code}", if width == 1 { '|' } else { NATIVE }));
    Ok((Element { size, number, descr }, if foreign { Swap::Each(width) } else { Swap::Nothing }))
}

/// Writes the oldest version that can hold the header, as NumPy does.
pub fn write(file: &mut impl Write, layout: &Layout, bytes: &[u8]) -> io::Result<()> {
    let shape =
        Literal::Tuple(layout.shape.iter().map(|size| Literal::Word(size.to_string())).collect());
    let header = format!(
        "{{'descr': {}, 'fortran_order': False, 'shape': {shape}, }}",
        layout.element.descr
    );
    let (version, width) = match header.len() {
        _ if !header.is_ascii() => (3, 4),
        ..65_000 => (1, 2),
        _ => (2, 4),
    };
    let length = (8 + width + header.len() + 1).next_multiple_of(64) - 8 - width;
    let padding = " ".repeat(length - header.len() - 1) + "\n";
    let parts = [
        MAGIC,
        &[version, 0],
        &length.to_le_bytes()[..width],
        header.as_bytes(),
        padding.as_bytes(),
        bytes,
    ];
    parts.into_iter().try_for_each(|part| file.write_all(part))
}
