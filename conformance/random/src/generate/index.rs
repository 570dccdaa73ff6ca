//! Integers whose range is known, and indices made of them.

use super::expression::Want;
use super::{Feature, Generator};
use crate::types::Scalar::{self, *};

/// An integer expression that lies in `least..=most`. One of an unsigned type holds that value
/// modulo the type's range.
#[derive(Clone, Debug)]
pub(super) struct Bounded {
    pub text: String,
    pub least: i64,
    pub most: i64,
    pub uniform: bool,
}

impl Bounded {
    /// One that lies in `0..count`.
    pub fn below(text: impl Into<String>, count: usize, uniform: bool) -> Self {
        Self { text: text.into(), least: 0, most: count as i64 - 1, uniform }
    }
}

impl Generator {
    /// An id, a loop counter or a small argument. It is never negative.
    pub(super) fn atom(&mut self, want: Want) -> Bounded {
        let counter = self.chance(40);
        let usable = |atom: &&Bounded| atom.uniform || !want.uniform;
        let mut atoms: Vec<_> = self.scope.counters.iter().filter(usable).collect();
        if atoms.is_empty() || !counter {
            atoms = self.scope.bounded.iter().filter(usable).collect();
        }
        atoms[self.rng.usize(..atoms.len())].clone()
    }

    /// An atom, or a function of one that is affine only in stretches.
    fn term(&mut self, want: Want) -> Bounded {
        let atom = self.atom(want);
        let (text, k) = (&atom.text, self.pick(&[2, 3, 4, 8, 16]));
        let (text, least, most) = match self.rng.u32(..30) {
            0 => (format!("({text} / {k})"), 0, atom.most / k),
            1 => (format!("({text} % {k})"), 0, k - 1),
            2 => (format!("min((int){text}, {k})"), 0, k),
            3 => (format!("({text} ^ 1)"), 0, atom.most | 1),
            4 => (format!("abs((int){text} - {k})"), 0, atom.most.max(k)),
            5..9 if self.has(Feature::Narrow) => {
                let (ty, least, most) = self.pick(&[
                    (Uchar, 0, 255),
                    (Char, -128, 127),
                    (Uchar, 0, 255),
                    (Ushort, 0, 65_535),
                    (Short, -32_768, 32_767),
                ]);
                let base = if want.uniform || self.chance(70) { text } else { "get_global_id(0)" };
                let (step, start) =
                    (self.pick(&[1, 1, 1, -1, 3]), most - self.rng.i64(..20).rem_euclid(20));
                (format!("({ty})((uint){base} * {step} + {start})"), least, most)
            }
            _ => return atom,
        };
        Bounded { text, least, most, uniform: want.uniform }
    }

    /// A sum of multiples of terms, computed in `ty`, which has at least 32 bits.
    pub(super) fn affine(&mut self, ty: Scalar, want: Want) -> Bounded {
        let width = self.shape.global[0] as i64;
        let (mut parts, mut least, mut most) = (Vec::new(), 0, 0);
        for _ in 0..self.pick(&[1, 1, 1, 2, 2, 3]) {
            let term = self.term(want);
            let factor = self.pick(&[1, 1, 1, 1, 1, 1, 1, -1, -1, 2, 3, 4, -2, 16, 17, width]);
            let (scale, factor) = match factor {
                1 => (String::new(), 1),
                3 if self.rng.bool() => (format!(" * ({ty})three"), 3),
                _ => (format!(" * {factor}"), factor),
            };
            parts.push(format!("({ty}){}{scale}", term.text));
            least += (term.least * factor).min(term.most * factor);
            most += (term.least * factor).max(term.most * factor);
        }
        let shift = self.pick(&[0, 0, 0, 1, -1, -3, 5]);
        parts.extend((shift != 0).then(|| shift.to_string()));
        let text = format!("({})", parts.join(" + "));
        Bounded { text, least: least + shift, most: most + shift, uniform: want.uniform }
    }

    pub(super) fn index_type(&mut self) -> Scalar {
        self.pick(&[Int, Int, Int, Uint, Uint, Long, Ulong])
    }

    /// An index in `0..count`.
    pub(super) fn index(&mut self, count: usize, mut want: Want) -> String {
        want.uniform |= self.chance(15);
        let (ty, last) = (self.index_type(), count as i64 - 1);
        if self.chance(15) {
            return format!("({} % {count}u)", self.scalar(Uint, want.shallower()));
        }
        let mut sum = self.affine(ty, want);
        if sum.most - sum.least > last {
            sum = self.affine(ty, want);
        }
        let Bounded { text, least, most, .. } = sum;
        let room = last - (most - least);
        if room >= 0 && self.chance(85) {
            let anywhere = self.rng.i64(0..=room);
            return format!("({text} + {})", self.pick(&[0, room, anywhere]) - least);
        }
        match self.rng.u32(..5) {
            0 | 1 => format!("clamp((int){text}, 0, {last})"),
            2 => format!("((uint){text} % {count}u)"),
            3 => format!("({text} & {})", (1 << count.ilog2()) - 1),
            _ => format!("min((uint){text}, {last}u)"),
        }
    }

    /// An index that may lie far outside `0..count`, and the test that it does not.
    pub(super) fn wild_index(&mut self, count: usize, want: Want) -> (String, String) {
        let ty = self.index_type();
        let index = match self.rng.u32(..5) {
            0 => self.scalar(ty, want.shallower()),
            1 => format!(
                "({} ? ({ty})0x7ffffff0 : ({ty}){})",
                self.condition(want.shallower()),
                self.atom(want).text
            ),
            _ => self.affine(ty, want).text,
        };
        let guard = match self.rng.bool() {
            true => format!("{index} >= 0 && {index} < {count}"),
            false => format!("({}){index} < {count}", ty.unsigned()),
        };
        (index, guard)
    }
}
