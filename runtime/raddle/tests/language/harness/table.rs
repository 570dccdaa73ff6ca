//! Tests many expressions of `a`, `b` and `c` in one kernel, component by component.

use std::fmt::Write;

use super::numbers::{Kind, Number};
use super::{Producer, Subject};

/// What a component of a result must be.
#[derive(Clone, Copy, Debug)]
pub enum Expect {
    /// OpenCL leaves it open.
    Any,
    /// This, wrapped to the result's type.
    Integer(i128),
    /// These bits, or any NaN for a NaN.
    Bits(u64),
    /// The float nearest to this.
    Real(f64),
    /// This, give or take so many epsilons of it, or of 1 if it is smaller.
    Near(f64, f64),
}

impl Expect {
    pub fn admits(self, ty: Number, found: u64) -> bool {
        let is_nan = |bits| ty.kind == Kind::Float && ty.real(bits).is_nan();
        match self {
            Self::Any => true,
            Self::Integer(value) => found == ty.wrap(value),
            Self::Bits(bits) => found == bits || is_nan(found) && is_nan(bits),
            Self::Real(value) => Self::Bits(ty.nearest(value)).admits(ty, found),
            Self::Near(value, epsilons) => {
                Self::Real(value).admits(ty, found)
                    || value.is_finite()
                        && (ty.real(found) - value).abs()
                            <= epsilons * ty.epsilon() * value.abs().max(1.0)
            }
        }
    }
}

struct Row {
    expression: String,
    result: Number,
    expected: Box<dyn Fn([u64; 3]) -> Expect>,
}

pub struct Table {
    pub ty: Number,
    pub width: usize,
    inputs: Vec<[u64; 3]>,
    rows: Vec<Row>,
}

impl Table {
    /// A table whose operands are vectors of `width` components, filled from `inputs`.
    pub fn new(ty: Number, width: usize, mut inputs: Vec<[u64; 3]>) -> Self {
        inputs.resize(inputs.len().next_multiple_of(width), inputs[0]);
        Self { ty, width, inputs, rows: Vec::new() }
    }

    /// Adds an expression. It may use `T` for the operands' type, and `I` and `U` for the signed
    /// and unsigned integers of that size; `t` and `n` are variables of type `T` and of `int`s.
    pub fn row(
        &mut self,
        expression: impl Into<String>,
        result: Number,
        expected: impl Fn([u64; 3]) -> Expect + 'static,
    ) {
        self.rows.push(Row { expression: expression.into(), result, expected: Box::new(expected) });
    }

    /// Adds a comparison, which is 1 in a scalar and -1 in a vector where it holds.
    pub fn condition(&mut self, expression: &str, holds: impl Fn([u64; 3]) -> bool + 'static) {
        let (result, truth) =
            if self.width == 1 { (super::numbers::INT, 1) } else { (self.ty.signed(), -1) };
        self.row(expression, result, move |x| Expect::Integer(truth * i128::from(holds(x))));
    }

    fn source(&self, name: &str) -> String {
        let Self { ty, width, .. } = *self;
        let [whole, signed, unsigned] = [ty, ty.signed(), ty.unsigned()].map(|ty| ty.name(width));
        let mut text = format!(
            "kernel void {name}(global ulong *out, global const ulong *in) {{
            typedef {whole} T; typedef {signed} I; typedef {unsigned} U;
            T t; {} n;
            in += get_global_id(0) * {};
            out += get_global_id(0) * {};\n",
            super::numbers::INT.name(width),
            3 * width,
            self.rows.len() * width,
        );
        for (place, operand) in ["a", "b", "c"].into_iter().enumerate() {
            let (scalar, bits) = (ty.name(1), ty.unsigned().name(1));
            let part = |lane| format!("as_{scalar}(({bits})in[{}])", 3 * lane + place);
            let parts: Vec<String> = (0..width).map(part).collect();
            writeln!(text, "T {operand} = (T)({});", parts.join(", ")).unwrap();
        }
        for (index, row) in self.rows.iter().enumerate() {
            write!(text, "{{ {} r = ({});", row.result.name(width), row.expression).unwrap();
            for lane in 0..width {
                let part = if width == 1 { "r".into() } else { format!("r.s{lane:x}") };
                let (place, bits) = (lane * self.rows.len() + index, row.result.unsigned().name(1));
                write!(text, " out[{place}] = as_{bits}({part});").unwrap();
            }
            text.push_str(" }\n");
        }
        text + "}\n"
    }

    /// The first wrong result of each expression.
    fn faults(&self, subject: &Subject, name: &str) -> Vec<String> {
        let launch = subject.launch(name, [self.inputs.len() / self.width], [13]);
        let found: Vec<u64> =
            launch.buffer(&self.inputs).results(self.inputs.len() * self.rows.len());
        let faults = self.rows.iter().enumerate().filter_map(|(index, row)| {
            let column = found[index..].iter().step_by(self.rows.len());
            self.inputs.iter().zip(column).find_map(|(&input, &found)| {
                let expected = (row.expected)(input);
                (!expected.admits(row.result, found)).then(|| {
                    let (text, ty) = (&row.expression, self.ty.name(self.width));
                    format!("`{text}` on {ty} {input:x?} is {found:#x}, not {expected:x?}")
                })
            })
        });
        faults.collect()
    }
}

/// Checks every row of `tables`, as each of `producers` builds them.
pub fn check(producers: &[Producer], tables: impl IntoIterator<Item = Table>) {
    let named: Vec<_> =
        tables.into_iter().zip(0..).map(|(t, n)| (t, format!("table{n}"))).collect();
    let source: String = named.iter().map(|(table, name)| table.source(name)).collect();
    super::check(&source, producers, |subject| {
        let faults: Vec<_> =
            named.iter().flat_map(|(table, name)| table.faults(subject, name)).collect();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    });
}
