//! The type and shape of the data in a buffer.

use std::fmt;

use raddle::Type;
use raddle::reflect::DataType;

use super::literal::Literal;
use crate::number::Number;
use crate::outcome::{Result, shape, wrong};

/// NumPy's mark for this machine's order of bytes.
pub const NATIVE: char = if cfg!(target_endian = "big") { '>' } else { '<' };

/// Elements in row-major order, with the bytes of each number in this machine's order.
#[derive(Clone)]
pub struct Layout {
    pub element: Element,
    pub shape: Vec<usize>,
}

#[derive(Clone)]
pub struct Element {
    pub(super) size: usize,
    /// The number that it is, or of which a complex element holds two. `None` for a record.
    pub(super) number: Option<Number>,
    /// What NumPy calls it.
    pub(super) descr: Literal,
}

impl Element {
    pub fn number(number: Number) -> Self {
        let order = if number.size() == 1 { '|' } else { NATIVE };
        let descr = Literal::text(&format!("{order}{}{}", number.letter(), number.size()));
        Self { size: number.size(), number: Some(number), descr }
    }
}

/// The type of all the numbers in `data`, if they have one.
pub(super) fn number_type(data: &DataType) -> Option<Type> {
    match data {
        DataType::Scalar(ty) | DataType::Vector(ty, _) => {
            Some(*ty).filter(|ty| ty.is_int() || ty.is_float())
        }
        DataType::Array(element, _) => number_type(element),
        _ => None,
    }
}

impl Layout {
    pub fn new(element: Element, sizes: Vec<usize>) -> Result<Self> {
        let bytes = sizes.iter().try_fold(element.size, |bytes, &size| bytes.checked_mul(size));
        if bytes.is_none_or(|bytes| bytes > isize::MAX as usize) {
            return Err(wrong!("{} elements are more than any memory holds", shape(&sizes)));
        }
        Ok(Self { element, shape: sizes })
    }

    pub fn bytes(&self) -> usize {
        self.shape.iter().fold(self.element.size, |bytes, size| bytes * size)
    }

    /// Checks that a kernel that expects elements of `data` will read these as they are meant.
    pub fn fits(&self, data: &DataType, subject: impl fmt::Display) -> Result<()> {
        let (element, wanted) = (&self.element, number_type(data));
        match (element.number, wanted) {
            // C lets a pointer to bytes stand for any other, and some compilers keep no other type.
            (_, Some(Type::I8)) => Ok(()),
            (Some(number), Some(wanted)) if number.ty != wanted => {
                let either =
                    if wanted.is_int() { format!(" or u{}", wanted.bits()) } else { String::new() };
                Err(wrong!(
                    "{subject} holds {element}, but the kernel takes {wanted}; make it {wanted}{either}"
                ))
            }
            (Some(_), _)
                if matches!(data, DataType::Vector(_, 3))
                    && self.shape.len() > 1
                    && self.shape.ends_with(&[3]) =>
            {
                Err(wrong!(
                    "{subject} has rows of 3, but a vector of 3 takes the room of 4; pad the rows to 4"
                ))
            }
            (None, _)
                if matches!(data, DataType::Struct { .. })
                    && data.size() != element.size as u64 =>
            {
                Err(wrong!(
                    "{subject} holds {element}, but the kernel's struct has {}; in NumPy, make the dtype with align=True",
                    data.size()
                ))
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.number {
            Some(number) if number.size() == self.size => number.fmt(f),
            Some(number) => write!(f, "complex {number}"),
            None => write!(f, "records of {} bytes", self.size),
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes = if self.shape.is_empty() { "1".to_owned() } else { shape(&self.shape) };
        write!(f, "{sizes} {}", self.element)
    }
}
