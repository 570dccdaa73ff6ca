//! Copies of 2-D and 3-D blocks, and the model that they and images are held to.

use raddle_mux::{Command, Pitched, Place, Region};

use crate::check::{Outcome, same};
use crate::direct::{Direct, Host, Part, noise};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(blocks_are_read, ["block.rows"], BLOCK_COPIES),
    test!(blocks_are_written, ["block.rows"], BLOCK_COPIES),
    test!(blocks_are_copied, ["block.rows"], BLOCK_COPIES),
    test!(blocks_may_interleave_in_one_buffer, ["block.rows"], BLOCK_COPIES),
];

/// A block of bytes in some memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub offset: usize,
    /// The bytes of a row, the rows, and the slices.
    pub extent: [usize; 3],
    pub pitches: [usize; 2],
}

impl Layout {
    /// With `gaps` before the block, after each row, and after each slice.
    pub fn spaced(extent: [usize; 3], gaps: [usize; 3]) -> Self {
        let row = extent[0] + gaps[1];
        Self { offset: gaps[0], extent, pitches: [row, row * extent[1] + gaps[2]] }
    }

    /// Where each row starts.
    pub fn rows(self) -> impl Iterator<Item = usize> {
        let Self { offset, extent, pitches } = self;
        (0..extent[2]).flat_map(move |z| {
            (0..extent[1]).map(move |y| offset + y * pitches[0] + z * pitches[1])
        })
    }

    pub fn end(self) -> usize {
        self.rows().last().unwrap_or(0) + self.extent[0]
    }

    pub fn pitched(self, buffer: Region) -> Pitched {
        let region = buffer.part(self.offset, self.end() - self.offset);
        Pitched { region, pitches: self.pitches.map(|pitch| pitch as u64) }
    }

    pub fn in_buffer(self, buffer: Region) -> Place {
        Place::Buffer(self.pitched(buffer))
    }

    pub fn on_host(self, host: Host) -> Place {
        let address = host.part(self.offset, self.end() - self.offset).address();
        Place::Host { address, pitches: self.pitches.map(|pitch| pitch as u64) }
    }

    /// `destination`, after this block of `source` is copied to its block `to`.
    pub fn copied(self, source: &[u8], to: Self, destination: &[u8]) -> Vec<u8> {
        let (mut result, row) = (destination.to_vec(), self.extent[0]);
        for (from, to) in self.rows().zip(to.rows()) {
            result[to..to + row].copy_from_slice(&source[from..from + row]);
        }
        result
    }
}

pub(super) fn copy_block(
    source: Place,
    destination: Place,
    extent: [usize; 3],
) -> Command<'static> {
    Command::CopyBlock { source, destination, extent: extent.map(|size| size as u64) }
}

/// Copies blocks of many shapes, with the host on the sides that say so.
fn check(cx: &Context, from_host: bool, to_host: bool) -> Outcome {
    let t = Direct::new(cx);
    let extents =
        [[1, 1, 1], [33, 1, 1], [1, 9, 1], [1, 1, 5], [7, 5, 3], [64, 4, 2], [1025, 70, 3]];
    let gaps = [[0, 0, 0], [1, 3, 0], [5, 0, 7], [128, 64, 1]];
    for (index, extent) in extents.into_iter().enumerate() {
        for turn in 0..gaps.len() {
            let [from, to] =
                [turn, turn + index].map(|at| Layout::spaced(extent, gaps[at % gaps.len()]));
            let (source, before) = (noise(1, from.end()), noise(2, to.end() + turn));
            let (host, buffer) = (t.host(&before), t.buffer_of(&before)?);
            t.run(&[copy_block(
                if from_host {
                    from.on_host(t.host(&source))
                } else {
                    from.in_buffer(t.buffer_of(&source)?)
                },
                if to_host { to.on_host(host) } else { to.in_buffer(buffer) },
                extent,
            )])?;
            let actual = if to_host { host.get() } else { t.contents(buffer)? };
            same(
                format_args!("a copy from {from:?} to {to:?}"),
                &from.copied(&source, to, &before),
                &actual,
            )?;
        }
    }
    Ok(())
}

fn blocks_are_read(cx: &Context) -> Outcome {
    check(cx, false, true)
}

fn blocks_are_written(cx: &Context) -> Outcome {
    check(cx, true, false)
}

fn blocks_are_copied(cx: &Context) -> Outcome {
    check(cx, false, false)
}

fn blocks_may_interleave_in_one_buffer(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let [left, right] = [0, 5].map(|offset| Layout::spaced([5, 4, 3], [offset, 6, 2]));
    for (from, to) in [(left, right), (right, left)] {
        let before = noise(1, right.end());
        let buffer = t.buffer_of(&before)?;
        t.run(&[copy_block(from.in_buffer(buffer), to.in_buffer(buffer), from.extent)])?;
        let expected = from.copied(&before, to, &before);
        same(format_args!("a copy from {from:?} to {to:?}"), &expected, &t.contents(buffer)?)?;
    }
    Ok(())
}
