//! Runs the kernels that `table.h` makes.

use raddle_core::Module;

use super::Run;
use super::numbers::Number;
use crate::Context;
use crate::check::{Failure, Outcome};

pub const GROUP: usize = 64;

/// What one work-item works on.
#[derive(Clone, Copy)]
pub struct Input {
    pub ty: Number,
    /// Those of `a`, `b` and `c`.
    pub bits: [u64; 3],
    /// The global id.
    pub index: usize,
}

impl Input {
    pub fn n(self) -> i32 {
        (self.index % 19) as i32 - 9
    }
}

/// What a row must give.
#[derive(Clone, Copy)]
pub enum Expect {
    /// OpenCL leaves it open.
    Any,
    Integer(i128),
    /// A float of this type within so many ulps of this, or the nearest if that is 0.
    Real(Number, f64, f64),
}

/// The source and the module of some tables.
#[derive(Clone, Copy)]
pub struct Tables {
    pub source: &'static str,
    pub spirv: &'static [u8],
}

impl Tables {
    /// Holds each row of the table `name`, for each of `types`, to what `oracle` says of its text.
    pub fn check(
        self,
        cx: &Context,
        name: &str,
        types: &[Number],
        oracle: impl Fn(&str, Input) -> Expect,
    ) -> Outcome {
        let (module, rows) = (Module::new(&cx.device, self.spirv)?, self.rows(name));
        for &ty in types {
            let inputs = ty.inputs();
            let run = Run::new(cx, &module, &format!("{name}_{}", ty.name), inputs.len(), GROUP)?;
            let found = run.buffer(inputs.as_flattened())?.results(rows.len() * inputs.len())?;
            for (row, found) in rows.iter().zip(found.chunks(inputs.len())) {
                for (index, (&bits, &found)) in inputs.iter().zip(found).enumerate() {
                    let input = Input { ty, bits, index };
                    compare(row, input, oracle(row, input), found)?;
                }
            }
        }
        Ok(())
    }

    fn rows(self, name: &str) -> Vec<&'static str> {
        let head = format!("#define {name} ");
        let lines = self.source.lines().skip_while(|line| !line.contains(&head));
        let row = |line: &'static str| Some(line.split_once("ROW(")?.1.rsplit_once(')')?.0);
        let rows: Vec<_> = lines.take_while(|line| !line.is_empty()).filter_map(row).collect();
        assert!(!rows.is_empty(), "the table {name} has no rows");
        rows
    }
}

fn compare(row: &str, input: Input, expected: Expect, found: u64) -> Outcome {
    let (expected, found) = match expected {
        Expect::Integer(value) if value as u64 != found => {
            let found =
                if value > i64::MAX.into() { found.into() } else { i128::from(found as i64) };
            (value.to_string(), found.to_string())
        }
        Expect::Real(ty, value, ulps) if !ty.is_near(ty.real(found), value, ulps) => {
            (format!("{value:?} as a {}, within {ulps} ulps", ty.name), ty.show(found))
        }
        _ => return Ok(()),
    };
    let (name, [a, b, c]) = (input.ty.name, input.bits.map(|bits| input.ty.show(bits)));
    let what =
        format!("`{row}`, with the {name}s a = {a}, b = {b}, c = {c}, and n = {}", input.n());
    Err(Failure::new(what, expected, found))
}
