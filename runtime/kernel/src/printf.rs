//! OpenCL C's `printf`, for every target that formats on the CPU.

use std::io::Write;

use crate::Globals;
use crate::ir::{Type, eval};

/// The largest width or precision. C asks for conversions of up to 4095 characters.
const LONGEST_FIELD: usize = 4095;

/// Appends to `out` what `printf` prints for the format string at the address `format`, and gives
/// 0. Each component of a vector is one of `values`. If the format is not valid, or the values do
/// not suit it, it appends nothing and gives -1.
pub fn format(globals: &Globals, format: u64, values: &[(Type, u64)], out: &mut Vec<u8>) -> i32 {
    format_with(&|address| globals.string_at(address), format, values, out)
}

/// Gives the string at an address, if there is one.
type Strings<'a> = &'a dyn Fn(u64) -> Option<Vec<u8>>;

/// As [`format`], for addresses that are not the host's.
pub(crate) fn format_with(
    strings: Strings<'_>,
    format: u64,
    values: &[(Type, u64)],
    out: &mut Vec<u8>,
) -> i32 {
    let start = out.len();
    if append(strings, format, values, out).is_some() {
        return 0;
    }
    out.truncate(start);
    -1
}

/// Writes `text` to the process's standard output in one piece. If that is closed, it is lost.
pub fn emit(text: &[u8]) {
    let mut stdout = std::io::stdout().lock();
    let _ = stdout.write_all(text).and_then(|()| stdout.flush());
}

fn append(
    strings: Strings<'_>,
    format: u64,
    values: &[(Type, u64)],
    out: &mut Vec<u8>,
) -> Option<()> {
    let format = strings(format)?;
    let mut values = values.iter();
    for piece in pieces(&format)? {
        match piece {
            Piece::Byte(byte) => out.push(byte),
            Piece::Value(conversion) => {
                let &(ty, bits) = values.next()?;
                conversion.pad(conversion.field(strings, ty, bits)?, out);
            }
        }
    }
    Some(())
}

/// A part of what a format prints.
pub(crate) enum Piece<'a> {
    Byte(u8),
    /// The next value, which may be a component of a vector.
    Value(Conversion<'a>),
}

/// What `format` prints, in order, if it is valid.
pub(crate) fn pieces(mut format: &[u8]) -> Option<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' || take(&mut format, b"%") {
            pieces.push(Piece::Byte(byte));
            continue;
        }
        let conversion = Conversion::parse(&mut format)?;
        for component in 0..conversion.components {
            pieces.extend((component > 0).then_some(Piece::Byte(b',')));
            pieces.push(Piece::Value(conversion));
        }
    }
    Some(pieces)
}

fn take(rest: &mut &[u8], prefix: &[u8]) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

/// Takes a run of digits, which is 0 if it is empty.
fn take_number(rest: &mut &[u8]) -> Option<usize> {
    let digits = rest.split_off(..rest.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
    digits.iter().try_fold(0, |number, digit| {
        Some(number * 10 + usize::from(digit - b'0')).filter(|&number| number <= LONGEST_FIELD)
    })
}

/// What follows one `%`.
#[derive(Clone, Copy)]
pub(crate) struct Conversion<'a> {
    flags: &'a [u8],
    width: usize,
    precision: Option<usize>,
    components: usize,
    /// The integer type that the length modifier names.
    length: Option<Type>,
    pub letter: u8,
}

/// A converted value, before it is padded to its width.
#[derive(Default)]
struct Field {
    /// The sign and the base, which come before any zeros that pad.
    prefix: String,
    body: Vec<u8>,
    takes_zeros: bool,
}

impl<'a> Conversion<'a> {
    fn parse(rest: &mut &'a [u8]) -> Option<Self> {
        const LENGTHS: [(&[u8], Type); 5] = [
            (b"hh", Type::I8),
            (b"hl", Type::I32),
            (b"h", Type::I16),
            (b"ll", Type::I64),
            (b"l", Type::I64),
        ];
        let flags = rest.split_off(..rest.iter().take_while(|b| b"-+ #0".contains(b)).count())?;
        let width = take_number(rest)?;
        let precision = if take(rest, b".") { Some(take_number(rest)?) } else { None };
        let components = match take(rest, b"v") {
            true => take_number(rest).filter(|count| [2, 3, 4, 8, 16].contains(count))?,
            false => 1,
        };
        let length = LENGTHS.iter().find(|(text, _)| take(rest, text)).map(|&(_, ty)| ty);
        let letter = *rest.split_off_first()?;
        Some(Self { flags, width, precision, components, length, letter })
    }

    /// Its flags, its width and its precision, as a format spells them.
    pub fn layout(&self) -> String {
        let width = if self.width > 0 { self.width.to_string() } else { String::new() };
        let precision = self.precision.map_or_else(String::new, |digits| format!(".{digits}"));
        format!("{}{width}{precision}", String::from_utf8_lossy(self.flags))
    }

    /// The type that it prints an integer of type `ty` as.
    pub fn integer_type(&self, ty: Type) -> Type {
        let length = self.length.unwrap_or(if self.components > 1 { ty } else { Type::I32 });
        if length.bits() < ty.bits() { length } else { ty }
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> String {
        let choices = [(negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")];
        choices.iter().find(|choice| choice.0).map_or("", |choice| choice.1).to_owned()
    }

    fn field(&self, strings: Strings<'_>, ty: Type, bits: u64) -> Option<Field> {
        let body = match self.letter {
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' if ty.is_int() => {
                return Some(self.integer(ty, bits));
            }
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' if ty.is_float() => {
                return Some(self.float(eval::to_f64(ty, bits)));
            }
            _ if self.components > 1 => return None,
            b'c' if ty.is_int() => vec![bits as u8],
            b'p' if ty.is_ptr() || ty == Type::I64 => format!("{bits:#x}").into_bytes(),
            b's' if ty.is_ptr() => {
                let mut text = strings(bits)?;
                text.truncate(self.precision.unwrap_or(usize::MAX));
                text
            }
            _ => return None,
        };
        Some(Field { body, ..Field::default() })
    }

    fn integer(&self, ty: Type, bits: u64) -> Field {
        let ty = self.integer_type(ty);
        let (bits, signed) = (bits & ty.mask(), ty.signed(bits));
        let base = |text: &str| if self.has(b'#') && bits != 0 { text } else { "" }.to_owned();
        let (prefix, digits) = match self.letter {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'o' => (String::new(), format!("{bits:o}")),
            b'x' => (base("0x"), format!("{bits:x}")),
            b'X' => (base("0X"), format!("{bits:X}")),
            _ => (String::new(), bits.to_string()),
        };
        let digits = digits.trim_start_matches('0');
        let octal_mark = usize::from(self.letter == b'o' && self.has(b'#'));
        let least = self.precision.unwrap_or(1).max(digits.len() + octal_mark);
        let body = format!("{digits:0>least$}").into_bytes();
        Field { prefix, body, takes_zeros: self.precision.is_none() }
    }

    fn float(&self, number: f64) -> Field {
        let mut prefix = self.sign(number.is_sign_negative() && !number.is_nan());
        let (number, precision) = (number.abs(), self.precision.unwrap_or(6));
        let mut body = if number.is_finite() {
            let (mut digits, exponent) = match self.letter.to_ascii_lowercase() {
                b'f' => fixed(number, precision),
                b'e' => scientific(number, precision),
                b'g' => general(number, precision.max(1), self.has(b'#')),
                _ => {
                    prefix += "0x";
                    hexadecimal(number, self.precision)
                }
            };
            if self.has(b'#') && !digits.contains('.') {
                digits.push('.');
            }
            digits + &exponent
        } else {
            if number.is_nan() { "nan" } else { "inf" }.to_owned()
        };
        if self.letter.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            body.make_ascii_uppercase();
        }
        Field { prefix, body: body.into_bytes(), takes_zeros: number.is_finite() }
    }

    fn pad(&self, field: Field, out: &mut Vec<u8>) {
        let spare = self.width.saturating_sub(field.prefix.len() + field.body.len());
        let (before, zeros, after) = match (self.has(b'-'), self.has(b'0') && field.takes_zeros) {
            (true, _) => (0, 0, spare),
            (false, true) => (0, spare, 0),
            (false, false) => (spare, 0, 0),
        };
        out.extend(std::iter::repeat_n(b' ', before));
        out.extend(field.prefix.bytes());
        out.extend(std::iter::repeat_n(b'0', zeros));
        out.extend(field.body);
        out.extend(std::iter::repeat_n(b' ', after));
    }
}

/// A number's digits with their point, and its exponent with its letter.
type Notation = (String, String);

fn fixed(number: f64, precision: usize) -> Notation {
    (format!("{number:.precision$}"), String::new())
}

fn digits_and_exponent(number: f64, precision: usize) -> (String, isize) {
    let text = format!("{number:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

fn scientific(number: f64, precision: usize) -> Notation {
    let (digits, exponent) = digits_and_exponent(number, precision);
    (digits, format!("e{exponent:+03}"))
}

fn general(number: f64, significant: usize, keeps_zeros: bool) -> Notation {
    let (_, exponent) = digits_and_exponent(number, significant - 1);
    let (digits, exponent) = match (significant - 1).checked_add_signed(-exponent) {
        Some(precision) if exponent >= -4 => fixed(number, precision),
        _ => scientific(number, significant - 1),
    };
    (if keeps_zeros { digits } else { without_last_zeros(&digits) }, exponent)
}

fn without_last_zeros(digits: &str) -> String {
    match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    }
}

fn hexadecimal(number: f64, precision: Option<usize>) -> Notation {
    const FRACTION_DIGITS: usize = 13;
    let exponent = if number == 0.0 { 0 } else { libm::ilogb(number) };
    let kept = precision.unwrap_or(FRACTION_DIGITS).min(FRACTION_DIGITS);
    let rounded = libm::scalbn(number, 4 * kept as i32 - exponent).round_ties_even() as u64;
    let mut digits = format!("{rounded:00$x}", kept + 1);
    digits += &"0".repeat(precision.map_or(0, |precision| precision - kept));
    if kept > 0 {
        digits.insert(1, '.');
    }
    let digits = if precision.is_none() { without_last_zeros(&digits) } else { digits };
    (digits, format!("p{exponent:+}"))
}
