//! Kernels that follow the host's pointers.

use raddle_mux::{Argument, Command, Flush, Launch, List, MemoryKind, Region};

use crate::check::{Outcome, same};
use crate::direct::{Direct, Host, Part, grid};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(pointers_in_a_buffer_are_followed, ["memory.shared"], SPIRV | SHARED_ADDRESSES),
    test!(addresses_reach_other_buffers, ["argument.address"], SPIRV | SHARED_ADDRESSES),
    test!(any_memory_is_reached, ["argument.system"], SPIRV | SYSTEM_ADDRESSES),
];

const NODE: usize = 16;

/// Links `nodes` in order, with the values 1, 2, 3 and so on, and has a kernel sum them.
fn follow(t: &Direct<'_>, nodes: &[Host], head: Argument<'_>, shared: &[Region]) -> Outcome {
    shared.iter().try_for_each(|&region| t.flush(region, Flush::ToHost))?;
    for (index, node) in nodes.iter().enumerate() {
        let next = nodes.get(index + 1).map_or(0, |next| next.address().addr());
        node.set(&[next as u64, index as u64 + 1]);
    }
    shared.iter().try_for_each(|&region| t.flush(region, Flush::ToDevice))?;
    t.run(&[Command::Launch(Launch {
        kernel: t.kernels("follow")?[0],
        grid: grid(&[1], &[1]),
        arguments: List::new(&[head]),
        reached: List::new(shared),
    })])?;
    shared.iter().try_for_each(|&region| t.flush(region, Flush::ToHost))?;
    let sums: Vec<_> = nodes.iter().map(|node| node.get::<u64>()[1]).collect();
    same("the running sums of a linked list", &[1, 3, 6, 10], &sums)
}

fn pointers_in_a_buffer_are_followed(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let buffer = t.buffer_in(MemoryKind::Shared, 8 * NODE)?;
    let mapping = t.mapping(buffer)?;
    let nodes = [0, 7, 2, 5].map(|index| mapping.part(index * NODE, NODE));
    follow(&t, &nodes, Argument::Buffer(buffer), &[buffer])
}

fn addresses_reach_other_buffers(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let buffer = || t.buffer_in(MemoryKind::Shared, 4 * NODE);
    let buffers = [buffer()?, buffer()?];
    let mappings = [t.mapping(buffers[0])?, t.mapping(buffers[1])?];
    let nodes = [3, 0, 1, 2].map(|index| mappings[index % 2].part(index * NODE, NODE));
    follow(&t, &nodes, Argument::Address(nodes[0].address()), &buffers)
}

fn any_memory_is_reached(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let nodes = [(); 4].map(|()| t.host(&[0u8; NODE]));
    follow(&t, &nodes, Argument::Address(nodes[0].address()), &[])
}
