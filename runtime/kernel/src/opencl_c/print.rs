//! `printf`, whose format and strings must be literals. Each vector is printed as its components.

use super::Lacking;
use super::addresses::fixed_address;
use super::expressions::{literal, signed, type_name};
use super::function::Writer;
use crate::analysis::constant_offset;
use crate::ir::{Allocation, Space, Type, Value};
use crate::printf::{self, Piece};

/// A string literal. Whatever could end it, or mean more than itself, is escaped.
fn quoted(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

impl Writer<'_> {
    pub fn print(&mut self, value: Value) -> Result<(), Lacking> {
        let args = &self.function[value].args;
        let failure = literal(Type::I32, u32::MAX.into());
        let mut expression = String::new();
        for (test, format) in self.strings(args[0])? {
            let call = self.call(&format, &args[1..])?;
            expression += &format!("{test} ? {} : ", call.as_ref().unwrap_or(&failure));
        }
        self.line(format!("{value:?} = {expression}{failure};"));
        Ok(())
    }

    /// The constant strings that `pointer` may be, each after the test for it.
    fn strings(&self, pointer: Value) -> Result<Vec<(String, Vec<u8>)>, Lacking> {
        let (base, offset) = constant_offset(self.function, pointer);
        let offset = if self.function[base].op.is_floating() { offset } else { 0 };
        let mut strings = Vec::new();
        for home in self.homes(pointer) {
            if let (Allocation::Global(id), Space::Constant) = (home.allocation, home.space) {
                let bytes = self.module.globals[id.index()].initial.iter().skip(offset as usize);
                let address = fixed_address(home.allocation, home.space).wrapping_add(offset);
                let test = format!("{} == {}", self.operand(pointer), literal(Type::I64, address));
                strings.push((test, bytes.copied().take_while(|&byte| byte != 0).collect()));
            }
        }
        if strings.is_empty() {
            Err("a string in printf that is not a literal")
        } else {
            Ok(strings)
        }
    }

    /// `None` if the values do not suit the format.
    fn call(&self, format: &[u8], values: &[Value]) -> Result<Option<String>, Lacking> {
        let Some(pieces) = printf::pieces(format) else { return Ok(None) };
        let (mut text, mut operands, mut values) = (Vec::new(), String::new(), values.iter());
        for piece in pieces {
            let conversion = match piece {
                Piece::Byte(byte) => {
                    text.extend(std::iter::repeat_n(byte, if byte == b'%' { 2 } else { 1 }));
                    continue;
                }
                Piece::Value(conversion) => conversion,
            };
            let Some(&value) = values.next() else { return Ok(None) };
            let (ty, x, letter) =
                (self.function[value].ty, self.operand(value), char::from(conversion.letter));
            let narrow = conversion.integer_type(ty);
            let cut = format!("({}){x}", type_name(narrow));
            let (ending, operand) = match letter {
                'd' | 'i' if ty.is_int() => {
                    (format!("l{letter}"), format!("(long){}", signed(narrow, &cut)))
                }
                'o' | 'u' | 'x' | 'X' if ty.is_int() => {
                    (format!("l{letter}"), format!("(ulong){cut}"))
                }
                'c' if ty.is_int() => (letter.into(), format!("(int)(uchar){x}")),
                'p' if ty.is_ptr() || ty == Type::I64 => ("lx".into(), x),
                's' if ty.is_ptr() => {
                    let mut choices = self.strings(value)?;
                    let last = choices.pop().map(|(_, string)| quoted(&string)).unwrap_or_default();
                    let choices =
                        choices.iter().map(|(test, it)| format!("{test} ? {} : ", quoted(it)));
                    (letter.into(), String::from_iter(choices) + &last)
                }
                _ if !"fFeEgGaA".contains(letter) || !ty.is_float() => return Ok(None),
                _ if ty == Type::F16 => (letter.into(), format!("from_half({x})")),
                _ => (letter.into(), x),
            };
            let base = if letter == 'p' { "#" } else { "" };
            text.extend(format!("%{base}{}{ending}", conversion.layout()).bytes());
            operands += &format!(", {operand}");
        }
        // Some drivers count the characters, as C does.
        Ok(Some(format!("(uint)min(printf({}{operands}), 0)", quoted(&text))))
    }
}
