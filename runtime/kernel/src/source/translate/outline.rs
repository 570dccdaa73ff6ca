//! Finds the parts of a module of LLVM IR, without reading into them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::{Cursor, text};

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub types: FxHashMap<&'a str, Cursor<'a>>,
    pub metadata: FxHashMap<&'a str, Cursor<'a>>,
    /// Each variable's name, and what follows its `=`.
    pub variables: Vec<(&'a str, Cursor<'a>)>,
    pub functions: Vec<Function<'a>>,
}

pub(super) struct Function<'a> {
    pub name: &'a str,
    pub head: Cursor<'a>,
    /// Empty if the function is only declared.
    pub blocks: Vec<Block<'a>>,
}

pub(super) struct Block<'a> {
    /// As it is spelled where it is defined: with no `%`.
    pub label: &'a str,
    pub instructions: Vec<Cursor<'a>>,
    /// For each, the metadata node of its place in the source, or nothing.
    pub locations: Vec<&'a str>,
}

impl<'a> Outline<'a> {
    pub fn new(llvm: &'a str) -> Self {
        let mut outline = Self::default();
        let mut rest = llvm;
        while !rest.is_empty() {
            let mut end = rest.find('\n').unwrap_or(rest.len());
            if rest.trim_start_matches(' ').starts_with("switch ") {
                let last = rest.find("\n  ]").map_or(0, |at| at + 1);
                end = rest[last..].find('\n').map_or(rest.len(), |length| last + length);
            }
            outline.add(&rest[..end]);
            rest = rest.get(end + 1..).unwrap_or_default();
        }
        outline
    }

    fn add(&mut self, line: &'a str) {
        let mut cursor = Cursor(line);
        if line.starts_with(' ') {
            let block = self.functions.last_mut().and_then(|function| function.blocks.last_mut());
            let (instruction, location) = line.rsplit_once(", !dbg ").unwrap_or((line, ""));
            if let Some(block) = block {
                block.instructions.push(Cursor(instruction));
                block.locations.push(Cursor(location).next());
            }
            return;
        }
        let first = cursor.next();
        if cursor.eat(":") {
            let block = Block { label: first, instructions: Vec::new(), locations: Vec::new() };
            if let Some(function) = self.functions.last_mut() {
                function.blocks.push(block);
            }
        } else if matches!(first, "define" | "declare") {
            let name = { cursor }.tokens().find(|token| token.starts_with('@')).unwrap_or_default();
            self.functions.push(Function { name, head: cursor, blocks: Vec::new() });
        } else if cursor.eat("=") {
            if first.starts_with('%') && cursor.eat("type") {
                self.types.insert(first, cursor);
            } else if first.starts_with('!') {
                self.metadata.insert(first, cursor);
            } else if first.starts_with('@') && !first.starts_with("@llvm.") {
                self.variables.push((first, cursor));
            }
        }
    }

    /// The tokens of the metadata node that is attached to `function` as `key`.
    pub fn attached(&self, function: &Function<'a>, key: &str) -> Vec<&'a str> {
        let node = function.head.after(key).and_then(|mut at| self.metadata.get(at.next()));
        node.map_or_else(Vec::new, |&(mut node)| node.tokens().collect())
    }

    /// The strings in that node.
    pub fn strings(&self, function: &Function<'a>, key: &str) -> Vec<String> {
        let tokens = self.attached(function, key).into_iter();
        tokens.filter(|token| token.starts_with("!\"")).map(text).collect()
    }
}

impl<'a> Block<'a> {
    /// The labels that it may branch to, each once.
    pub fn successors(&self) -> Vec<&'a str> {
        let (mut labels, mut seen) = (Vec::new(), FxHashSet::default());
        let mut rest = self.instructions.last().copied();
        while let Some(mut at) = rest.and_then(|rest| rest.after("label")) {
            let label = at.next().trim_start_matches('%');
            labels.extend(seen.insert(label).then_some(label));
            rest = Some(at);
        }
        labels
    }
}
