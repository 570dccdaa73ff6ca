//! The types of numbers in files and on the command line.

use std::fmt;

use half::f16;
use raddle::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub ty: Type,
    pub signed: bool,
}

const TYPES: [Type; 7] =
    [Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64];

impl Number {
    pub const BYTE: Self = Self::unsigned(Type::I8);

    pub const fn unsigned(ty: Type) -> Self {
        Self { ty, signed: false }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let signed = TYPES.into_iter().filter(|ty| ty.is_int()).map(|ty| Self { ty, signed: true });
        signed.chain(TYPES.map(Self::unsigned))
    }

    /// `i`, `u` or `f`, as both Rust and NumPy have it.
    pub fn letter(self) -> char {
        match self.signed {
            _ if self.ty.is_float() => 'f',
            true => 'i',
            false => 'u',
        }
    }

    pub fn size(self) -> usize {
        self.ty.size() as usize
    }

    /// The value of one number in memory.
    pub fn load(self, bytes: &[u8]) -> f64 {
        let mut word = [0; 8];
        word[low_bytes(self.size())].copy_from_slice(bytes);
        let bits = u64::from_ne_bytes(word);
        match self.ty {
            Type::F16 => f16::from_bits(bits as u16).into(),
            Type::F32 => f32::from_bits(bits as u32).into(),
            Type::F64 => f64::from_bits(bits),
            _ if self.signed => self.ty.signed(bits) as f64,
            _ => bits as f64,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.letter(), self.ty.bits())
    }
}

fn low_bytes(count: usize) -> std::ops::Range<usize> {
    if cfg!(target_endian = "big") { 8 - count..8 } else { 0..count }
}

/// Writes the low end of `bits` to `bytes`.
pub fn store(bits: u64, bytes: &mut [u8]) {
    bytes.copy_from_slice(&bits.to_ne_bytes()[low_bytes(bytes.len())]);
}

/// The bits of the float of type `ty` that is nearest to `value`.
pub fn float_bits(ty: Type, value: f64) -> u64 {
    match ty {
        Type::F16 => f16::from_f64(value).to_bits().into(),
        Type::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// The bits of `text` as a `ty`. An integer may be written with a sign or without.
pub fn parse(ty: Type, text: &str) -> Result<u64, String> {
    let text = text.trim();
    if ty.is_float() {
        return parse_float(ty, text);
    }
    if ty == Type::Bool && matches!(text, "true" | "false") {
        return Ok((text == "true").into());
    }
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => digits.parse(),
    };
    let range = -(1i128 << (ty.bits() - 1))..=ty.mask().into();
    match magnitude.map(|magnitude| sign * i128::from(magnitude)) {
        Ok(value) if range.contains(&value) => Ok(value as u64 & ty.mask()),
        _ => Err(format!(
            "`{text}` is not an {ty}, a whole number from {} to {}",
            range.start(),
            range.end()
        )),
    }
}

fn parse_float(ty: Type, text: &str) -> Result<u64, String> {
    let bits = match ty {
        // By way of a double, it would be rounded twice.
        Type::F32 => text.parse::<f32>().map(|value| value.to_bits().into()),
        _ => text.parse().map(|value| float_bits(ty, value)),
    };
    let bits =
        bits.map_err(|_| format!("`{text}` is not an {ty}, a number such as 0.5 or -1e-3"))?;
    let infinite = [f64::INFINITY, f64::NEG_INFINITY].map(|value| float_bits(ty, value));
    if infinite.contains(&bits) && text.contains(|c: char| c.is_ascii_digit()) {
        return Err(format!("{text} is too large for an {ty}; write `inf` if that is meant"));
    }
    Ok(bits)
}
