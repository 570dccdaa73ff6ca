//! Writes the maths library's `coefficients.h`.

mod formulas;
mod minimax;

use std::fmt::{self, Write};

use crate::format::{DOUBLE, FLOAT, Format};
use crate::mpfr::{EXACT, Number};
use formulas::Polynomial;

/// The working precision in bits. The normal equations lose about 200.
const BITS: i64 = 384;
const LINE_WIDTH: usize = 100;

const PREAMBLE: &str = "\
// The constants and polynomials of the routines, with the lowest coefficient first. Written by
// `cargo run -p raddle-maths fit`.
//
// The figure after a formula is its relative error, before any rounding in the evaluation. X_LO is
// what X or X_HI lacks of the true value. X_HI is cut short, so that its product with an exponent
// is exact.
#pragma once
";

fn number(value: f64) -> Number {
    Number::with_bits(value, BITS)
}

fn pi() -> Number {
    number(-1.0).unary("acos")
}

pub fn header() -> String {
    let [float, double] = [FLOAT, DOUBLE].map(|format| {
        let mut section = Section { format, text: String::new() };
        section.write().expect("a string takes any text");
        section.text
    });
    format!("{PREAMBLE}\n#if BITS == 32\n\n{float}\n#else\n\n{double}\n#endif\n")
}

/// The part of the header for one type.
struct Section {
    format: Format,
    text: String,
}

impl Section {
    fn write(&mut self) -> fmt::Result {
        self.constants()?;
        writeln!(self.text)?;
        for Polynomial { name, formula, terms, range, target } in formulas::polynomials(self.format)
        {
            let (coefficients, error) = minimax::fit(&target, &range, terms, self.format.digits);
            self.reals(&format!("{formula}: 2^{:.1}", error.log2()), name, &coefficients)?;
        }
        let (above, below) = (number(2.0).unary("cbrt"), number(0.5).unary("cbrt"));
        let parabola = [number(1.0), (&below - &above) / 2.0, (below + above) / 2.0 - 1.0];
        self.reals("2^(-n/3) = p(n), for n = -1, 0 and 1", "INVERSE_CBRT_2", &parabola)?;
        self.bits_of_two_over_pi()
    }

    fn constants(&mut self) -> fmt::Result {
        let of = |name, x| number(x).unary(name);
        self.define(&["LN2"], of("log", 2.0))?;
        self.define_cut("LN2", of("log", 2.0))?;
        self.define_cut("LOG10_2", of("log10", 2.0))?;
        self.define(&["LOG2_10"], of("log2", 10.0))?;
        self.define(&["LOG2_E", "LOG2_E_LO"], of("exp", 1.0).unary("log2"))?;
        self.define(&["LOG10_E", "LOG10_E_LO"], of("exp", 1.0).unary("log10"))?;
        self.define(&["HALF_PI", "HALF_PI_LO", "HALF_PI_LAST"], pi() / 2.0)?;
        self.define(&["INVERSE_PI", "INVERSE_PI_LO"], number(1.0) / pi())?;
        self.define(&["SQRT_HALF"], of("sqrt", 0.5))?;
        self.define(&["TWO_THIRDS", "TWO_THIRDS_LO"], number(2.0) / 3.0)?;
        writeln!(self.text, "#define ERFC_SHIFT {}", formulas::erfc_shift(self.format))?;
        writeln!(self.text, "// (ln(2 pi) - 1) / 2.")?;
        self.define(&["STIRLING_CONSTANT"], ((pi() * 2.0).unary("log") - 1.0) / 2.0)
    }

    fn round(&self, value: &Number) -> f64 {
        value.rounded(self.format.digits.into()).to_f64()
    }

    /// Each name stands for what those before it lack of `value`.
    fn define(&mut self, names: &[&str], mut value: Number) -> fmt::Result {
        for name in names {
            let part = self.round(&value);
            writeln!(self.text, "#define {name} {}", literal(part))?;
            value = value - part;
        }
        Ok(())
    }

    fn define_cut(&mut self, name: &str, value: Number) -> fmt::Result {
        let exponent_bits = self.format.top.ilog2() + 2;
        let spare_bits = f64::MANTISSA_DIGITS - self.format.digits as u32 + exponent_bits;
        let high = f64::from_bits(value.to_f64().to_bits() >> spare_bits << spare_bits);
        self.define(&[&format!("{name}_HI")], number(high))?;
        self.define(&[&format!("{name}_LO")], value - high)
    }

    fn reals(&mut self, comment: &str, name: &str, values: &[Number]) -> fmt::Result {
        let items = values.iter().map(|value| literal(self.round(value))).collect();
        self.array(comment, &format!("real {name}"), items)
    }

    /// Enough to reduce the largest number.
    fn bits_of_two_over_pi(&mut self) -> fmt::Result {
        let (width, words) = if self.format == FLOAT { (32, 8) } else { (64, 20) };
        let mut rest = number(2.0) / Number::with_bits(-1.0, EXACT).unary("acos");
        let mut items = vec![format!("0x{}", "0".repeat(width / 4))];
        for _ in 1..words {
            let mut word = String::from("0x");
            for _ in 0..width / 4 {
                rest = rest * 16.0;
                write!(word, "{:x}", rest.unary("rint_floor").to_f64() as u8)?;
                rest = rest.unary("frac");
            }
            items.push(word);
        }
        self.array("2/pi in binary, with one word before the point", "word TWO_OVER_PI_BITS", items)
    }

    fn array(&mut self, comment: &str, declaration: &str, items: Vec<String>) -> fmt::Result {
        writeln!(self.text, "// {comment}.")?;
        let head = format!("static constant {declaration}[] = {{");
        let whole = format!("{head}{}}};", items.join(", "));
        if whole.len() <= LINE_WIDTH {
            return writeln!(self.text, "{whole}");
        }
        let mut line = head;
        for (index, item) in items.iter().enumerate() {
            if index == 0 || line.len() + item.len() + 2 > LINE_WIDTH {
                writeln!(self.text, "{line}")?;
                line = "   ".into();
            }
            write!(line, " {item},")?;
        }
        writeln!(self.text, "{line}\n}};")
    }
}

/// A normal number in C's hexadecimal form, which is exact.
fn literal(x: f64) -> String {
    let fraction = format!(".{:013x}", x.to_bits() & ((1 << 52) - 1));
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{}0x1{fraction}p{:+}", if x < 0.0 { "-" } else { "" }, libm::ilogb(x))
}

#[test]
fn the_checked_in_coefficients_are_those_of_the_fit() {
    let kept = std::fs::read_to_string(crate::COEFFICIENTS).unwrap();
    assert!(header() == kept, "run `cargo run -p raddle-maths fit`, then scripts/build-maths");
}
