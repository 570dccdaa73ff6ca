//! A SPIR-V module under construction.

use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, Op};

use super::Result;

pub(super) type Id = u32;

/// The parts of a module, in the order in which they are written.
#[derive(Clone, Copy)]
pub(super) enum Section {
    Capabilities,
    Preamble,
    EntryPoints,
    Modes,
    Strings,
    Names,
    Decorations,
    Globals,
    Imports,
    Functions,
    /// The variables of the function at hand.
    Variables,
    /// The rest of the function at hand.
    Body,
}

#[derive(Default)]
pub(super) struct Writer {
    sections: [Vec<u32>; 12],
    last_id: Id,
    /// Types and constants, by their opcode and operands.
    known: FxHashMap<Vec<u32>, Id>,
    overlong: Option<Op>,
}

impl Writer {
    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn write(&mut self, section: Section, op: Op, operands: &[u32]) {
        let length = u16::try_from(operands.len() + 1).unwrap_or_else(|_| {
            self.overlong = Some(op);
            0
        });
        let words = &mut self.sections[section as usize];
        words.push(u32::from(length) << 16 | op as u32);
        words.extend(operands);
    }

    /// Writes an instruction that has a result.
    pub fn compute(&mut self, section: Section, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.write(section, op, &[&[ty, id], operands].concat());
        id
    }

    /// Writes a type, or a constant of the type `ty`, unless it is there already.
    pub fn intern(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let key = [&[op as u32], ty.as_slice(), operands].concat();
        if let Some(&id) = self.known.get(&key) {
            return id;
        }
        let id = self.id();
        self.write(Section::Globals, op, &[ty.as_slice(), &[id], operands].concat());
        self.known.insert(key, id);
        id
    }

    pub fn structure(&mut self, members: &[Id], packed: bool) -> Id {
        if !packed {
            return self.intern(Op::TypeStruct, None, members);
        }
        let id = self.id();
        self.write(Section::Globals, Op::TypeStruct, &[&[id], members].concat());
        self.decorate(id, Decoration::CPacked, &[]);
        id
    }

    pub fn require(&mut self, capability: Capability) {
        let words = &self.sections[Section::Capabilities as usize];
        if !words.chunks(2).any(|instruction| instruction[1] == capability as u32) {
            self.write(Section::Capabilities, Op::Capability, &[capability as u32]);
        }
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        let operands = [&[id, decoration as u32], operands].concat();
        self.write(Section::Decorations, Op::Decorate, &operands);
    }

    pub fn name(&mut self, id: Id, name: &str) {
        self.write(Section::Names, Op::Name, &[vec![id], string(name)].concat());
    }

    pub fn link(&mut self, id: Id, name: &str, linkage: spirv::LinkageType) {
        self.decorate(
            id,
            Decoration::LinkageAttributes,
            &[string(name), vec![linkage as u32]].concat(),
        );
    }

    /// Moves the function at hand to the end of the module.
    pub fn end_function(&mut self) {
        self.write(Section::Body, Op::FunctionEnd, &[]);
        for part in [Section::Variables, Section::Body] {
            let words = std::mem::take(&mut self.sections[part as usize]);
            self.sections[Section::Functions as usize].extend(words);
        }
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        if let Some(op) = self.overlong {
            return Err(format!("an Op{op:?} would be longer than SPIR-V allows"));
        }
        const VERSION: u32 = 0x0001_0200;
        let header = [spirv::MAGIC_NUMBER, VERSION, 0, self.last_id + 1, 0];
        Ok(header
            .iter()
            .chain(self.sections.iter().flatten())
            .flat_map(|w| w.to_le_bytes())
            .collect())
    }
}

/// The words of a literal string.
pub(super) fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(bytes.len() / 4 * 4 + 4, 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}
