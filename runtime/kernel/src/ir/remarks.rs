//! What a module says of its operations that changes no result, but tells a right kernel from a
//! wrong one. They hold for a function as the reader left it, and no pass keeps them.

use std::fmt;
use std::sync::Arc;

use super::Value;

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SourceLine {
    /// The file, as the compiler was given it.
    pub file: Arc<str>,
    /// The first line is 1.
    pub number: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.replace(char::is_control, "\u{fffd}"), self.number)
    }
}

/// Which memory a barrier orders.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fences {
    pub local: bool,
    pub global: bool,
}

impl Fences {
    pub const ALL: Self = Self { local: true, global: true };
}

/// Each list is in the order of its nodes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Remarks {
    /// A line holds from its node up to the next line's.
    lines: Vec<(Value, Option<SourceLine>)>,
    pub alignments: Vec<(Value, u32)>,
    pub fences: Vec<(Value, Fences)>,
}

impl Remarks {
    pub fn start_line(&mut self, first: Value, line: Option<&SourceLine>) {
        if self.lines.last().and_then(|last| last.1.as_ref()) != line {
            self.lines.push((first, line.cloned()));
        }
    }

    pub fn line(&self, node: Value) -> Option<Box<SourceLine>> {
        self.lines[..self.lines.partition_point(|line| line.0 <= node)]
            .last()?
            .1
            .clone()
            .map(Box::new)
    }

    /// What the module promises of the address of an access.
    pub fn alignment(&self, access: Value) -> u32 {
        find(&self.alignments, access).unwrap_or(1)
    }

    pub fn fences(&self, barrier: Value) -> Fences {
        find(&self.fences, barrier).unwrap_or(Fences::ALL)
    }
}

fn find<T: Copy>(list: &[(Value, T)], node: Value) -> Option<T> {
    Some(list[list.binary_search_by_key(&node, |entry| entry.0).ok()?].1)
}
