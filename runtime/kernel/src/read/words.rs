//! Cuts a module into instructions, whose operands stay words until they are asked for.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use spirv::Op;

use super::ReadError;
use super::error::{Result, damaged, too_large, unsupported};

/// A SPIR-V `<id>`.
pub type Id = u32;

pub const HEADER_WORDS: usize = 5;

/// The largest module that is read.
const MAX_MODULE_BYTES: usize = 128 << 20;

/// The module's words in the host's byte order, once its header has been checked.
pub fn decode(bytes: &[u8]) -> Result<Vec<u32>> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let read = match chunks.first() {
        Some(&magic) if u32::from_le_bytes(magic) == spirv::MAGIC_NUMBER => u32::from_le_bytes,
        Some(&magic) if u32::from_be_bytes(magic) == spirv::MAGIC_NUMBER => u32::from_be_bytes,
        _ => return Err(ReadError::NotSpirv),
    };
    if bytes.len() > MAX_MODULE_BYTES {
        return Err(too_large(format!("the module is larger than {} MiB", MAX_MODULE_BYTES >> 20)));
    } else if !rest.is_empty() || chunks.len() < HEADER_WORDS {
        return Err(damaged(format!("it is cut off after {} bytes", bytes.len())));
    }
    let words: Vec<u32> = chunks.iter().map(|&chunk| read(chunk)).collect();
    let [_, major, minor, _] = words[1].to_be_bytes();
    if major != 1 || minor > 6 {
        return Err(unsupported(
            format!("SPIR-V {major}.{minor}"),
            "build the module for a version from 1.0 to 1.6",
        ));
    }
    Ok(words)
}

/// The bytes of a module's file. Of one that is too large, or has no end, just enough to refuse it.
pub fn module_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_MODULE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The instructions after the header.
pub fn instructions(words: &[u32]) -> Result<Vec<Instruction<'_>>> {
    let mut all = Vec::with_capacity(words.len() / 4);
    let mut offset = HEADER_WORDS;
    while let Some(&first) = words.get(offset) {
        let (length, code) = ((first >> 16) as usize, first & 0xffff);
        let op = Op::from_u32(code)
            .ok_or_else(|| damaged(format!("word {offset} holds the unknown opcode {code}")))?;
        let Some(operands) = words.get(offset + 1..offset + length) else {
            let problem = if length == 0 { "its length is 0" } else { "it is cut off" };
            return Err(damaged(problem).at(&Instruction { op, operands: &[], offset }));
        };
        all.push(Instruction { op, operands, offset });
        offset += length;
    }
    Ok(all)
}

/// One instruction.
#[derive(Clone, Copy)]
pub struct Instruction<'w> {
    pub op: Op,
    /// The words after the first, with the result's type and id where it has them.
    pub operands: &'w [u32],
    /// Words from the module's start.
    pub offset: usize,
}

impl<'w> Instruction<'w> {
    pub fn name(&self) -> String {
        format!("Op{:?}", self.op)
    }

    pub fn word(&self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().ok_or_else(|| damaged("an operand is missing").at(self))
    }

    /// The operands from `index` on, which may be none.
    pub fn rest(&self, index: usize) -> &'w [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    pub fn string(&self, index: usize) -> String {
        string(self.rest(index))
    }
}

/// The text that `words` start with.
pub fn string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
}

/// A literal number of one or two words.
pub fn number(words: &[u32]) -> Result<u64> {
    match *words {
        [low] => Ok(low.into()),
        [low, high] => Ok(u64::from(high) << 32 | u64::from(low)),
        _ => Err(damaged("a number is not of one or two words")),
    }
}

impl ReadError {
    pub(super) fn at(self, instruction: &Instruction<'_>) -> Self {
        self.placed(|place| {
            place.instruction.get_or_insert_with(|| (instruction.name(), instruction.offset));
        })
    }
}
