//! The source lines of instructions, where clang was asked for them.

use spirv::Op;

use super::Translator;
use super::cursor::{Cursor, text};
use super::writer::{Id, Section, string};

impl<'a> Translator<'a> {
    /// Says that what follows comes from the metadata node `location`, if that names a line.
    pub(super) fn line(&mut self, location: &str) -> Option<()> {
        let node = *self.outline.metadata.get(location)?;
        let number = field(node, "line")?.parse().ok().filter(|&number| number > 0)?;
        let file = self.file(field(*self.outline.metadata.get(field(node, "scope")?)?, "file")?)?;
        self.out.write(Section::Body, Op::Line, &[file, number, 0]);
        Some(())
    }

    fn file(&mut self, node: &'a str) -> Option<Id> {
        let name = field(*self.outline.metadata.get(node)?, "filename")?;
        Some(*self.files.entry(name).or_insert_with(|| {
            let id = self.out.id();
            // The token has no sigil for `text` to drop.
            let operands = [vec![id], string(&text(&format!("!{name}")))].concat();
            self.out.write(Section::Strings, Op::String, &operands);
            id
        }))
    }
}

fn field<'a>(node: Cursor<'a>, key: &str) -> Option<&'a str> {
    let mut value = node.after(key)?;
    value.eat(":").then(|| value.next())
}
