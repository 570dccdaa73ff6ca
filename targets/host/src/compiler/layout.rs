//! Where a group's private and local variables lie in its scratch memory.

use raddle_kernel::analysis::floating_uses;
use raddle_kernel::ir::{GlobalId, Op, Space};

use super::regions::Regions;
use crate::abi::SCRATCH_ALIGN;

const CACHE_LINE: u64 = 64;

pub struct Layout {
    offsets: Vec<Option<u64>>,
    /// Private variables lie before this, and local ones after.
    pub local_start: u64,
    pub bytes: u64,
}

impl Layout {
    pub fn new(regions: &Regions) -> Self {
        let globals = &regions.module.globals;
        let mut is_used = vec![false; globals.len()];
        for function in regions.all.iter().map(|region| &region.function) {
            for value in floating_uses(function) {
                if let Op::Global(id) = function[value].op {
                    is_used[id.index()] = true;
                }
            }
        }
        regions.cells.iter().for_each(|(id, _)| is_used[id.index()] = false);
        let mut layout = Self { offsets: vec![None; globals.len()], local_start: 0, bytes: 0 };
        for space in [Space::Private, Space::Local] {
            layout.local_start = layout.bytes;
            for (index, global) in
                globals.iter().enumerate().filter(|(index, g)| is_used[*index] && g.space == space)
            {
                // Generated code itself rounds up to an alignment beyond that of the scratch.
                let slack = global.align.saturating_sub(SCRATCH_ALIGN);
                layout.offsets[index] =
                    Some(place(&mut layout.bytes, global.size.saturating_add(slack), global.align));
            }
        }
        layout
    }

    /// The offset of a variable, if it is in scratch.
    pub fn offset(&self, id: GlobalId) -> Option<u64> {
        self.offsets[id.index()]
    }
}

/// Adds `size` bytes after `end`, and gives their offset. A gap follows, so that a pointer just
/// past them is not a pointer into what comes next.
pub fn place(end: &mut u64, size: u64, align: u64) -> u64 {
    let start =
        end.checked_next_multiple_of(align.clamp(CACHE_LINE, SCRATCH_ALIGN)).unwrap_or(u64::MAX);
    *end = start.saturating_add(size).saturating_add(1);
    start
}
