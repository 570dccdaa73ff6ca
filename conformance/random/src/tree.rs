//! Source text as a tree of statements, so that a failing kernel can be cut down.

use std::fmt::Write;

/// A line of source, with the lines that it encloses.
#[derive(Clone, Debug)]
pub(crate) struct Statement {
    open: String,
    body: Vec<Statement>,
    close: String,
    /// Whether the kernel stays free of races and undefined behaviour without it, if it compiles.
    optional: bool,
}

impl Statement {
    pub fn line(text: impl Into<String>) -> Self {
        Self::block(text, Vec::new(), "")
    }

    /// A line that goes only with the block around it.
    pub fn fixed(text: impl Into<String>) -> Self {
        Self::line(text).required()
    }

    pub fn block(open: impl Into<String>, body: Vec<Self>, close: impl Into<String>) -> Self {
        Self { open: open.into(), body, close: close.into(), optional: true }
    }

    pub fn required(self) -> Self {
        Self { optional: false, ..self }
    }

    /// The statements in this one, itself included.
    fn count(&self) -> usize {
        1 + self.body.iter().map(Self::count).sum::<usize>()
    }
}

/// Source text, less some statements. A statement's number is its place in the whole text.
#[derive(Default)]
pub(crate) struct Rendering {
    pub text: String,
    /// The numbers of the optional statements that are left.
    pub optional: Vec<usize>,
}

impl Rendering {
    pub fn new(statements: &[Statement], dropped: &[usize]) -> Self {
        let mut rendering = Self::default();
        rendering.add(statements, dropped, 0, 0);
        rendering
    }

    fn add(
        &mut self,
        statements: &[Statement],
        dropped: &[usize],
        mut number: usize,
        depth: usize,
    ) {
        for statement in statements {
            if !(statement.optional && dropped.contains(&number)) {
                self.optional.extend(statement.optional.then_some(number));
                let indent = "  ".repeat(depth);
                let _ = writeln!(self.text, "{indent}{}", statement.open);
                self.add(&statement.body, dropped, number + 1, depth + 1);
                if !statement.close.is_empty() {
                    let _ = writeln!(self.text, "{indent}{}", statement.close);
                }
            }
            number += statement.count();
        }
    }
}
