//! Writes the value of a specialization constant into its module.

use spirv::{Decoration, Op};

use super::error::{ReadError, Result, damaged};
use super::sections::Sections;
use super::words;

/// The same module, in which the specialization constant `id` has the little-endian `value` as its
/// default. A `bool` takes one byte. The module may still import what it needs.
pub fn specialize(spirv: &[u8], id: u32, value: &[u8]) -> Result<Vec<u8>, ReadError> {
    let words = words::decode(spirv)?;
    let sections = Sections::new(&words)?;
    let (mut changed, mut known) = (words.clone(), Vec::new());
    for constant in &sections.declarations {
        let is_bool = matches!(constant.op, Op::SpecConstantTrue | Op::SpecConstantFalse);
        if !is_bool && constant.op != Op::SpecConstant {
            continue;
        }
        let own = sections.literal(constant.word(1)?, Decoration::SpecId);
        known.extend(own);
        if own != Some(id) {
            continue;
        }
        let ty = constant.word(0)?;
        let mut types = sections.declarations.iter().filter(|it| it.op.is_type());
        let width = types.find(|it| it.word(0) == Ok(ty)).and_then(|ty| ty.word(1).ok());
        let expected = width.map_or(1, |bits| bits as usize / 8);
        if value.len() != expected {
            return Err(ReadError::SpecConstantSize { id, expected, given: value.len() });
        }
        if is_bool {
            let is_set = value.iter().any(|&byte| byte != 0);
            let op = if is_set { Op::SpecConstantTrue } else { Op::SpecConstantFalse };
            changed[constant.offset] = words[constant.offset] & !0xffff | op as u32;
        } else if constant.rest(2).len() == expected.div_ceil(4) {
            for (word, bytes) in changed[constant.offset + 3..].iter_mut().zip(value.chunks(4)) {
                *word = bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
            }
        } else {
            return Err(damaged("a constant is not as wide as its type").at(constant));
        }
    }
    if !known.contains(&id) {
        known.sort_unstable();
        known.dedup();
        return Err(ReadError::UnknownSpecConstant { id, known });
    }
    Ok(changed.into_iter().flat_map(u32::to_le_bytes).collect())
}
