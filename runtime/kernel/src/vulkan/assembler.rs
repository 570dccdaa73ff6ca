//! A module of SPIR-V in the making, which comes out as words or as text.

use std::fmt;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op;

const VERSION_1_5: u32 = 0x0001_0500;
/// The least bound that SPIR-V lets a driver set.
const MAX_IDS: u32 = 4_194_303;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Id(u32),
    Number(u32),
    Wide(u64),
    Text(&'static str),
    /// A number of SPIR-V's, with its name.
    Named(u32, &'static str),
}

/// The operand for a variant of one of the enums in the crate `spirv`.
macro_rules! named {
    ($kind:ident::$name:ident) => {
        $crate::vulkan::assembler::Operand::Named(spirv::$kind::$name as u32, stringify!($name))
    };
}
pub(super) use named;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Instruction {
    op: Op,
    ty: Option<Operand>,
    result: Option<Operand>,
    operands: SmallVec<[Operand; 3]>,
}

/// The parts of a module, in order.
#[derive(Clone, Copy)]
pub enum Section {
    Capabilities,
    /// Imports, the memory model, the entry point and its modes.
    Heading,
    Decorations,
    Declarations,
    /// The start of the one function, with its variables.
    Variables,
    Code,
}

#[derive(Default)]
pub struct Assembler {
    sections: [Vec<Instruction>; 6],
    declared: FxHashMap<Instruction, Operand>,
    last_id: u32,
}

impl Assembler {
    pub fn id(&mut self) -> Operand {
        self.last_id += 1;
        Operand::Id(self.last_id)
    }

    pub fn has_too_many_ids(&self) -> bool {
        self.last_id >= MAX_IDS
    }

    pub fn add(
        &mut self,
        section: Section,
        op: Op,
        ty: Option<Operand>,
        result: Option<Operand>,
        operands: &[Operand],
    ) {
        self.sections[section as usize].push(Instruction {
            op,
            ty,
            result,
            operands: operands.into(),
        });
    }

    /// Adds an instruction with no result.
    pub fn state(&mut self, section: Section, op: Op, operands: &[Operand]) {
        self.add(section, op, None, None, operands);
    }

    /// Adds an instruction with a new result.
    pub fn make(
        &mut self,
        section: Section,
        op: Op,
        ty: Option<Operand>,
        operands: &[Operand],
    ) -> Operand {
        let result = self.id();
        self.add(section, op, ty, Some(result), operands);
        result
    }

    /// The module's one type or constant like this.
    pub fn declare(&mut self, op: Op, ty: Option<Operand>, operands: &[Operand]) -> Operand {
        let key = Instruction { op, ty, result: None, operands: operands.into() };
        if let Some(&known) = self.declared.get(&key) {
            return known;
        }
        let result = self.make(Section::Declarations, op, ty, operands);
        self.declared.insert(key, result);
        result
    }

    pub fn words(&self) -> Vec<u32> {
        let mut words = vec![spirv::MAGIC_NUMBER, VERSION_1_5, 0, self.last_id + 1, 0];
        for Instruction { op, ty, result, operands } in self.sections.iter().flatten() {
            let start = words.len();
            words.push(*op as u32);
            for operand in ty.iter().chain(result).chain(operands) {
                match *operand {
                    Operand::Id(word) | Operand::Number(word) | Operand::Named(word, _) => {
                        words.push(word)
                    }
                    Operand::Wide(bits) => words.extend([bits as u32, (bits >> 32) as u32]),
                    Operand::Text(text) => {
                        let bytes = [text.as_bytes(), &[0; 4]].concat();
                        words.extend(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
                    }
                }
            }
            words[start] |= ((words.len() - start) as u32) << 16;
        }
        words
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "%{id}"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Wide(number) => write!(f, "{number}"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Named(_, name) => f.write_str(name),
        }
    }
}

impl fmt::Display for Assembler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Instruction { op, ty, result, operands } in self.sections.iter().flatten() {
            let result = result.map_or(String::new(), |result| format!("{result} ="));
            write!(f, "{result:>9} Op{op:?}")?;
            ty.iter().chain(operands).try_for_each(|operand| write!(f, " {operand}"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}
