//! Makes one result of the copies that parts have left.

use std::slice;

use super::run::Copies;
use crate::bytes::length;
use crate::division::Division;
use crate::objects::Launch;
use crate::{Output, Result};

/// The bytes that are merged at a time, which stay in the first-level cache.
const BLOCK: usize = 4096;

/// # Safety
/// The copied arguments are valid at home, and nothing else touches them. The parts have ended.
pub(super) unsafe fn merge(
    launch: &Launch,
    division: &Division,
    parts: &[(u64, Copies)],
) -> Result<()> {
    let mut parts: Vec<_> = parts.iter().collect();
    parts.sort_by_key(|(first_slab, _)| *first_slab);
    let mut private = Vec::new();
    for (argument, span) in launch.memories().filter(|(index, _)| division.copied.contains(index)) {
        let size = length(&span.bytes) as usize;
        let copies =
            parts.iter().flat_map(|(_, copies)| copies).filter(|(index, _)| *index == argument);
        // SAFETY: each copy has the argument's size. Copied arguments that overlap are an obstacle,
        // and have no copies.
        let output = unsafe {
            let parts =
                copies.map(|(_, copy)| slice::from_raw_parts(copy.address(), size)).collect();
            Output {
                argument,
                result: slice::from_raw_parts_mut(span.store.at(span.bytes.start), size),
                parts,
            }
        };
        match &division.custom {
            Some(custom) if custom.private.contains(&argument) => private.push(output),
            _ => keep_changes(output.result, &output.parts),
        }
    }
    division.custom.as_ref().map_or(Ok(()), |custom| custom.merge(launch, &mut private))
}

/// Takes each byte from the last part that changed it.
fn keep_changes(result: &mut [u8], parts: &[&[u8]]) {
    for (index, result) in result.chunks_mut(BLOCK).enumerate() {
        let mut original = [0; BLOCK];
        let original = &mut original[..result.len()];
        original.copy_from_slice(result);
        for part in parts
            .iter()
            .map(|part| &part[index * BLOCK..][..original.len()])
            .filter(|part| part != &original)
        {
            for ((result, &theirs), &original) in result.iter_mut().zip(part).zip(&*original) {
                *result = if theirs == original { *result } else { theirs };
            }
        }
    }
}
