//! Expressions without effects. None overflows a signed type or depends on a NaN's bits.

use super::{Feature, Generator};
use crate::types::Element;
use crate::types::Scalar::{self, *};

/// What an expression must be.
#[derive(Clone, Copy)]
pub(super) struct Want {
    /// The same throughout the group.
    pub uniform: bool,
    /// As in [`Context`](super::Context).
    pub sharing: bool,
    pub depth: u32,
}

impl Want {
    pub fn shallower(self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self }
    }
}

// The placeholders are listed at `Generator::fill`.
const INTEGER: &[&str] = &[
    "($W)$a + ($W)$b",
    "($W)$a + ($W)$b",
    "($W)$a - ($W)$b",
    "($W)$a * ($W)$b",
    "($W)$a * $k + ($W)$b",
    "-($W)$a",
    "$a & $b",
    "$a | $b",
    "$a ^ $b",
    "~$a",
    "($W)$a << $i",
    "($W)$a << $k",
    "$a >> $i",
    "$a >> $k",
    "$a / $k",
    "$a % $k",
    "$b != 0 && $b != ($T)-1 ? $a / $b : $a",
    "$b > 0 ? $a % $b : $k",
    "$p ? $a : $b",
    "$p ? $a : $b",
    "$p",
    "-(int)$p",
    "$x",
    "$x",
    "$n",
    "$n",
    "min($a, $b)",
    "max($a, $b)",
    "clamp($a, ($T)1, ($T)($k * 9))",
    "abs(($T)($a | 1))",
    "abs_diff($a, $b)",
    "add_sat($a, $b)",
    "sub_sat($a, $b)",
    "hadd($a, $b)",
    "rhadd($a, $b)",
    "mul_hi($a, $b)",
    "rotate($a, $b)",
    "clz($a)",
    "ctz($a)",
    "popcount($a)",
    "bitselect($a, $b, $c)",
    "convert_$T_sat($x)",
];

const FROM_FLOAT: &[&str] =
    &["convert_$T_sat($f)", "convert_$T_sat_rte($f)", "$f >= 0 && $f < 100 ? ($T)$f : ($T)$k"];

const FLOAT: &[&str] = &[
    "$a + $b",
    "$a + $b",
    "$a - $b",
    "$a * $b",
    "$a * $b + $c",
    "$a / $b",
    "$a / $k",
    "-$a",
    "$p ? $a : $b",
    "$a < $b ? $a : $b",
    "$x",
    "$x",
    "$n",
    "$f",
    "fma($a, $b, $c)",
    "fabs($a)",
    "sqrt(fabs($a))",
    "floor($a)",
    "ceil($a)",
    "trunc($a)",
    "rint($a)",
    "round($a)",
    "fmin($a, $b)",
    "fmax($a, $b)",
    "copysign($a, ($T)$x)",
];

const HALF: &[&str] = &["(half)$a", "(half)$a * (half)$b", "(half)$a + (half)$k"];

const VECTOR: &[&str] = &[
    "$a < $b ? $a : $c",
    "$p ? $a : $b",
    "select($a, $b, $a > $c)",
    "shuffle($a, convert_$U_sat($b))",
];
const WRAPPING_VECTOR: &[&str] = &["$a + $b", "$a - $b", "$a * $b"];
const INTEGER_VECTOR: &[&str] = &["$a ^ $b", "$a >> $b", "min($a, $b)", "add_sat($a, $b)", "~$a"];
const FLOAT_VECTOR: &[&str] = &["$a * $b + $c", "fmax($a, $b)", "$a / $b", "floor($a)"];

const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];

impl Generator {
    /// Expands `template`. A placeholder that occurs twice stands for the same text.
    ///
    /// `$a`, `$b`, `$c`: values of `ty`. `$p`, `$q`: conditions. `$i`: a `uint`. `$x`: any integer.
    /// `$f`: any float. `$n`: a small affine integer. `$k`: a constant from 1 to 9. `$T`: `ty`.
    /// `$U`: the unsigned type of its size. `$W`: the type in which it wraps.
    pub(super) fn fill(&mut self, template: &str, ty: Element, want: Want) -> String {
        let (scalar, suffix) = match ty {
            Element::Vector(scalar, count) => (scalar, count.to_string()),
            _ => (ty.fields()[0].1, String::new()),
        };
        let mut text = template.to_owned();
        while let Some(at) = text.find('$') {
            let placeholder = text[at..at + 2].to_owned();
            let value = match &placeholder[1..] {
                "a" | "b" | "c" => self.value(ty, want),
                "p" | "q" => self.condition(want),
                "i" => self.scalar(Uint, want),
                "x" => {
                    let ty = self.integer_type();
                    self.scalar(ty, want)
                }
                "f" => {
                    let ty =
                        if self.has(Feature::Doubles) && self.rng.bool() { Double } else { Float };
                    self.scalar(ty, want)
                }
                "n" => self.affine(Int, want).text,
                "k" => self.rng.u32(1..10).to_string(),
                "T" => ty.to_string(),
                "U" => format!("{}{suffix}", scalar.unsigned()),
                "W" => scalar.wrapping().to_string(),
                other => unreachable!("no placeholder is named {other}"),
            };
            text = text.replace(&placeholder, &value);
        }
        text
    }

    pub(super) fn value(&mut self, ty: Element, want: Want) -> String {
        match ty {
            Element::Scalar(ty) => self.scalar(ty, want),
            Element::Half => format!("(half){}", self.scalar(Float, want)),
            Element::Vector(ty, count) => self.vector(ty, count, want),
            Element::Record | Element::Packed => {
                let flat = Want { depth: 0, ..want };
                let fields: Vec<_> = ty.fields().iter().map(|f| self.scalar(f.1, flat)).collect();
                format!("(({ty}){{{}}})", fields.join(", "))
            }
        }
    }

    pub(super) fn scalar(&mut self, ty: Scalar, mut want: Want) -> String {
        want.uniform |= self.chance(8);
        if want.depth == 0 || self.chance(20) {
            return self.leaf(ty, want);
        }
        if self.chance(25)
            && let Some((text, found)) = self.load(want.shallower())
        {
            return convert(&text, found, ty);
        }
        let table = if ty.is_float() {
            if self.has(Feature::Halves) && self.chance(15) { HALF } else { FLOAT }
        } else if self.has(Feature::Floats) && self.chance(8) {
            FROM_FLOAT
        } else {
            INTEGER
        };
        let template = self.pick(table);
        format!("({ty})({})", self.fill(template, Element::Scalar(ty), want.shallower()))
    }

    fn leaf(&mut self, ty: Scalar, want: Want) -> String {
        let kind = self.rng.u32(..20);
        if kind < 4 {
            return convert(&self.atom(want).text, Int, ty);
        }
        if kind == 4 {
            return convert(&self.query(want), Ulong, ty);
        }
        let exact = self.chance(70);
        let usable = |v: &super::Variable| v.uniform || !want.uniform;
        let variable = self
            .variable(|v| usable(v) && exact && v.ty == Element::Scalar(ty))
            .or_else(|| self.variable(usable));
        match variable {
            Some(variable) if kind < 17 => {
                let (field, found) = self.field(variable.ty, want);
                convert(&format!("{}{field}", variable.name), found, ty)
            }
            _ => self.constant(ty),
        }
    }

    /// Selects one number of an element, at times by a computed index.
    pub(super) fn field(&mut self, element: Element, want: Want) -> (String, Scalar) {
        match element {
            Element::Vector(ty, count) if self.chance(15) => {
                (format!("[(uint){} % {count}]", self.atom(want).text), ty)
            }
            Element::Record if self.chance(15) => {
                (format!(".e[{} & 1]", self.atom(want).text), Float)
            }
            _ => self.pick(&element.fields()),
        }
    }

    fn query(&mut self, want: Want) -> String {
        const UNIFORM: [&str; 7] = [
            "get_group_id(#)",
            "get_local_size(#)",
            "get_enqueued_local_size(#)",
            "get_global_size(#)",
            "get_num_groups(#)",
            "get_global_offset(#)",
            "get_work_dim()",
        ];
        const VARYING: [&str; 5] = [
            "get_global_id(#)",
            "get_global_id(#)",
            "get_local_id(#)",
            "get_local_linear_id()",
            "get_global_linear_id()",
        ];
        const SUB_GROUP: [&str; 4] = [
            "get_sub_group_id()",
            "get_sub_group_local_id()",
            "get_sub_group_size()",
            "get_num_sub_groups()",
        ];
        let table: &[&str] = match self.rng.u32(..3) {
            _ if want.uniform => &UNIFORM,
            0 => &UNIFORM,
            1 if self.has(Feature::SubGroup) => &SUB_GROUP,
            _ => &VARYING,
        };
        self.pick(table).replace('#', &self.rng.usize(..=self.shape.dimensions.min(2)).to_string())
    }

    fn constant(&mut self, ty: Scalar) -> String {
        let bits = ty.random(&mut self.rng);
        let value = match ty {
            Float => f32::from_bits(bits as u32).into(),
            Double => f64::from_bits(bits),
            _ if bits < 100 => return format!("({ty}){bits}"),
            _ => return format!("({ty}){bits:#x}"),
        };
        match ty {
            _ if !value.is_finite() => format!("({ty})INFINITY"),
            Float => format!("({:?}f)", value as f32),
            _ => format!("({value:?})"),
        }
    }

    fn vector(&mut self, ty: Scalar, count: usize, want: Want) -> String {
        let element = Element::Vector(ty, count);
        if want.depth > 0 && self.chance(55) {
            let table = match self.rng.u32(..3) {
                0 => &VECTOR[..VECTOR.len() - usize::from(count == 3)],
                1 if ty.is_float() || ty == ty.unsigned() => WRAPPING_VECTOR,
                _ if ty.is_float() => FLOAT_VECTOR,
                _ => INTEGER_VECTOR,
            };
            let template = self.pick(table);
            return format!("({})", self.fill(template, element, want.shallower()));
        }
        let flat = Want { depth: 0, ..want };
        let saturate = if ty.is_float() { "" } else { "_sat" };
        if self.chance(35)
            && let Some(text) = self.load_vector(count, flat)
        {
            return format!("convert_{element}{saturate}({text})");
        }
        let usable = |v: &super::Variable| {
            matches!(v.ty, Element::Vector(..)) && (v.uniform || !want.uniform)
        };
        match self.variable(usable) {
            Some(other) if other.ty == element && self.chance(60) => other.name,
            Some(other) if self.chance(70) => {
                let lanes = other.ty.fields().len();
                let swizzle: String =
                    (0..count).map(|_| format!("{:x}", self.rng.usize(..lanes))).collect();
                format!("convert_{element}{saturate}({}.s{swizzle})", other.name)
            }
            _ => {
                let count = if count > 4 || self.chance(20) { 1 } else { count };
                let parts: Vec<_> = (0..count).map(|_| self.scalar(ty, flat)).collect();
                format!("(({element})({}))", parts.join(", "))
            }
        }
    }

    /// A truth value, in parentheses.
    pub(super) fn condition(&mut self, want: Want) -> String {
        let inner = want.shallower();
        let comparison = self.pick(&COMPARISONS);
        let text = match self.rng.u32(..20) {
            0..4 if want.depth > 0 => {
                let template = self.pick(&["$p && $q", "$p || $q", "!$p", "$p & $q", "$p != $q"]);
                self.fill(template, Element::Scalar(Int), inner)
            }
            // A bound that cuts through the range of an id, as guards and reductions have.
            4..10 => {
                let ty = self.pick(&[Int, Int, Uint, Long, Ulong]);
                let left = if self.rng.bool() { self.atom(want) } else { self.affine(Int, inner) };
                let right = if self.rng.bool() {
                    self.rng.i64(left.least..=left.most).to_string()
                } else {
                    self.atom(Want { uniform: true, ..inner }).text
                };
                format!("({ty}){} {comparison} ({ty})({right})", left.text)
            }
            10..14 => {
                let template = self.pick(&["($x & 1) != 0", "($x & $k) == 0", "$i % 3 != 0"]);
                self.fill(template, Element::Scalar(Int), inner)
            }
            14 if self.has(Feature::Vectors) => {
                let ty = self.vector_type();
                let test = self.pick(&["any", "all"]);
                self.fill(&format!("{test}($a {comparison} $b)"), ty, inner)
            }
            15 if self.has(Feature::Floats) => {
                let template = self.pick(&["isnan($a)", "isfinite($a)", "!($a < $b)"]);
                self.fill(template, Element::Scalar(Float), inner)
            }
            _ => {
                let ty = Element::Scalar(self.scalar_type());
                self.fill(&format!("$a {comparison} $b"), ty, inner)
            }
        };
        format!("({text})")
    }

    pub(super) fn vector_type(&mut self) -> Element {
        Element::Vector(self.scalar_type(), self.pick(&[2, 2, 3, 3, 4, 4, 4, 8, 16]))
    }
}

/// `text`, of type `from`, as a `to`.
pub(super) fn convert(text: &str, from: Scalar, to: Scalar) -> String {
    if from.is_float() && !to.is_float() {
        format!("convert_{to}_sat({text})")
    } else {
        format!("({to}){text}")
    }
}

/// A statement that mixes the value `text` into the work-item's result.
pub(super) fn observe(text: &str, ty: Scalar) -> String {
    match ty {
        Float => format!("{{ float t = {text}; h = h * 31 + (t == t ? as_uint(t) : 7); }}"),
        Double => format!(
            "{{ double t = {text}; ulong b = t == t ? as_ulong(t) : 7; h = h * 31 + (uint)(b ^ b >> 29); }}"
        ),
        Long | Ulong => format!("{{ ulong b = {text}; h = h * 31 + (uint)(b ^ b >> 29); }}"),
        _ => format!("h = h * 31 + (uint){text};"),
    }
}
