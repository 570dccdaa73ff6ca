//! The types of values.

use std::fmt;

/// Where a pointer points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Space {
    /// Memory of one work-item.
    Private,
    /// Memory of one work-group.
    Local,
    /// Buffers and program-scope variables.
    Global,
    /// Like `Global`, but only read.
    Constant,
    /// Private, local or global: known only at run time.
    Generic,
}

/// The type of a value. Integers have no sign; operations have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// The type of an operation that has only an effect.
    Void,
    /// True or false. Never loaded or stored: memory holds an `I8`.
    Bool,
    /// An 8-bit integer.
    I8,
    /// A 16-bit integer.
    I16,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// A half. It is moved, selected, bit-cast and converted to and from `F32`; arithmetic is
    /// done in a wider type and rounded back.
    F16,
    /// A float.
    F32,
    /// A double.
    F64,
    /// A 64-bit address.
    Ptr(Space),
}

impl Type {
    /// The integer type of this many bytes, which is 1, 2, 4 or 8.
    pub fn int_of_size(bytes: u64) -> Self {
        match bytes {
            1 => Self::I8,
            2 => Self::I16,
            4 => Self::I32,
            _ => Self::I64,
        }
    }

    /// Bits that a value has.
    pub fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 | Self::F16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Ptr(_) => 64,
        }
    }

    /// Bytes that a value takes in memory.
    pub fn size(self) -> u64 {
        self.bits().div_ceil(8).into()
    }

    /// A value with all its bits set. Values are held in a `u64` whose other bits are zero.
    pub fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits()).unwrap_or(0)
    }

    /// `bits` read as a signed integer of this width.
    pub fn signed(self, bits: u64) -> i64 {
        let spare = (64 - self.bits()) % 64;
        (bits << spare) as i64 >> spare
    }

    /// Whether this is `I8`, `I16`, `I32` or `I64`.
    pub fn is_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is `F16`, `F32` or `F64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether this is a pointer.
    pub fn is_ptr(self) -> bool {
        matches!(self, Self::Ptr(_))
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ptr(space) => write!(f, "{space}*"),
            _ => f.write_str(&format!("{self:?}").to_lowercase()),
        }
    }
}
