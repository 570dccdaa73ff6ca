//! Copies from the buffers of other devices.

use raddle_core::{Buffer, Recorder};
use raddle_mux::{Capabilities, Command};

use super::blocks::Layout;
use crate::check::{Outcome, same};
use crate::direct::{Direct, Part, copy, noise, write};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] =
    &[test!(a_copy_may_come_from_a_peer_alone, ["copy.peer", "usage.device"])];

const ROOM: usize = 300_000;

/// Whether a device has a peer depends on the machine, and not on a capability alone.
fn a_copy_may_come_from_a_peer_alone(cx: &Context) -> Outcome {
    let (ours, strangers) =
        (Buffer::<u8>::zeroed(&cx.device, 1)?, Buffer::<u8>::zeroed(&cx.other, 1)?);
    let refusal = Recorder::new(&cx.device).copy(&strangers, &ours);
    refused!("a copy from a device that is no peer", refusal, WrongDevice)?;

    let Some(peer) = Direct::new(cx).peer()? else { return Ok(()) };
    // The users of a buffer go before its owner.
    let t = Direct::new(cx);
    let (source, before) = (peer.buffer(ROOM)?, noise(1, ROOM));
    let mut blocks = vec![[1, 1, 1], [4097, 1, 1], [ROOM - 200, 1, 1]];
    if t.has(Capabilities::BLOCK_COPIES) && peer.has(Capabilities::BLOCK_COPIES) {
        blocks.extend([[1, 9, 1], [33, 7, 5]]);
    }
    for extent in blocks {
        let (from, to) = (Layout::spaced(extent, [5, 3, 0]), Layout::spaced(extent, [130, 0, 11]));
        let destination = t.buffer_of(&before)?;
        let commands = t.commands(&[match extent {
            [size, 1, 1] => copy(source.part(from.offset, size), destination.part(to.offset, size)),
            _ => Command::CopyBlock {
                source: from.in_buffer(source),
                destination: to.in_buffer(destination),
                extent: extent.map(|size| size as u64),
            },
        }])?;
        for seed in [2, 3] {
            let bytes = noise(seed, ROOM);
            peer.run(&[write(peer.host(&bytes), source)])?;
            t.dispatch(commands, &[], &[])?.wait()?;
            let what = format!("a buffer after a copy of {extent:?} from device {}", peer.index);
            same(what, &from.copied(&bytes, to, &before), &t.contents(destination)?)?;
        }
    }
    t.close()
}
