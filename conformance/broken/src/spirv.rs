//! The flaws that lie in what kernels compute. Each changes a module before the reference reads it.

use crate::flaws::Flaw::{self, *};

const HEADER: usize = 5;
const DECORATE: u32 = 71;
const LINKAGE: u32 = 41;
const ORDERED_LESS: u32 = 184;
const UNORDERED_LESS: u32 = 185;
const SHIFT_RIGHT_LOGICAL: u32 = 194;
const SHIFT_RIGHT_ARITHMETIC: u32 = 195;

/// `spirv` is a valid module in the host's byte order.
pub fn break_module(flaw: Flaw, spirv: &[u8]) -> Vec<u8> {
    let words: Vec<_> = spirv.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect();
    let (mut broken, mut rest) = (words[..HEADER].to_vec(), &words[HEADER..]);
    while let Some(&first) = rest.first() {
        let (mut opcode, mut operands) = (first & 0xffff, rest[1..first as usize >> 16].to_vec());
        rest = &rest[1 + operands.len()..];
        match (flaw, opcode) {
            (LogicalShifts, SHIFT_RIGHT_ARITHMETIC) => opcode = SHIFT_RIGHT_LOGICAL,
            (NanIsLess, ORDERED_LESS) => opcode = UNORDERED_LESS,
            (_, DECORATE) if operands[1] == LINKAGE => rename_import(flaw, &mut operands),
            _ => {}
        }
        broken.push((1 + operands.len() as u32) << 16 | opcode);
        broken.extend(operands);
    }
    broken.into_iter().flat_map(u32::to_ne_bytes).collect()
}

/// The operands are the function, the decoration, the name, and the kind of linkage.
fn rename_import(flaw: Flaw, operands: &mut Vec<u32>) {
    let (from, to) = match flaw {
        NoBarriers => ("_Z7barrier", "_Z9mem_fence"),
        AtomicOr => ("_Z8atom_xor", "_Z7atom_or"),
        OddExponential => ("_Z5expm1", "_Z4sinh"),
        _ => return,
    };
    let place = 2..operands.len() - 1;
    let name: Vec<_> = operands[place.clone()].iter().flat_map(|word| word.to_le_bytes()).collect();
    let name = String::from_utf8_lossy(&name).trim_end_matches('\0').replace(from, to) + "\0\0\0\0";
    operands.splice(place, name.as_bytes().as_chunks().0.iter().map(|&w| u32::from_le_bytes(w)));
}
