//! Making, mapping and wrapping buffers, and the lives of objects.

use std::collections::HashSet;

use raddle_mux::{Argument, Capabilities, Flush, MemoryKind};

use crate::check::{Outcome, equal, same};
use crate::direct::{Direct, Part, copy, fill, grid, launch, noise, value, write};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(new_buffers_are_zero_in_used_memory, ["buffer.zeroed"]),
    test!(buffers_share_no_bytes, ["buffer.distinct"]),
    test!(handles_are_distinct_and_never_zero, ["call.handles"]),
    test!(destroying_leaves_the_others, ["call.destroys"]),
    test!(addresses_are_aligned_and_stay, ["buffer.address", "buffer.aligned"], HOST_VISIBLE),
    test!(kernels_see_buffers_aligned, ["buffer.aligned"], SPIRV),
    test!(mapped_memory_is_the_buffer, ["memory.mapped"], HOST_VISIBLE),
    test!(wrapped_memory_is_the_buffer, ["buffer.wrapped"], WRAPPING),
    test!(kernels_use_wrapped_memory, ["buffer.wrapped"], WRAPPING | SPIRV),
];

const SIZES: [usize; 7] = [1, 3, 128, 129, 4097, 70_000, 300_001];

fn new_buffers_are_zero_in_used_memory(cx: &Context) -> Outcome {
    for _ in 0..3 {
        let t = Direct::new(cx);
        for (kind, size) in t.kinds().into_iter().flat_map(|kind| SIZES.map(|size| (kind, size))) {
            let buffer = t.buffer_in(kind, size)?;
            let what = format!("a new {kind:?} buffer");
            same(what, &vec![0u8; size], &t.contents(buffer)?)?;
            t.run(&[fill(buffer, &[0xff])])?;
        }
    }
    Ok(())
}

fn buffers_share_no_bytes(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let sizes = SIZES.into_iter().cycle().take(21).chain([16 << 20]);
    let buffers = sizes.map(|size| t.buffer(size)).collect::<Result<Vec<_>, _>>()?;
    for (&buffer, byte) in buffers.iter().zip(1..) {
        t.run(&[fill(buffer, &[byte])])?;
    }
    for (&buffer, byte) in buffers.iter().zip(1u8..) {
        let expected = vec![byte; buffer.size as usize];
        same(
            format_args!("buffer {byte}, after all were filled"),
            &expected,
            &t.contents(buffer)?,
        )?;
    }
    Ok(())
}

fn handles_are_distinct_and_never_zero(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let distinct = |kind: &str, make: &dyn Fn(u8) -> raddle_mux::Result<u64>| {
        let mut handles = (1..=8).map(make).collect::<Result<HashSet<_>, _>>()?;
        handles.remove(&0);
        equal(format_args!("distinct handles but 0 among 8 {kind}"), 8, handles.len())
    };
    let buffer = t.buffer(1)?;
    distinct("buffers", &|_| Ok(t.buffer(1)?.buffer.0))?;
    distinct("semaphores", &|_| Ok(t.semaphore()?.0))?;
    distinct("command buffers", &|byte| Ok(t.commands(&[fill(buffer, &[byte])])?.0))
}

fn destroying_leaves_the_others(cx: &Context) -> Outcome {
    let (lasting, bytes) = (Direct::new(cx), noise(1, 1000));
    let kept = lasting.buffer_of(&bytes)?;
    for _ in 0..10 {
        let t = Direct::new(cx);
        t.submit(&[copy(kept, t.buffer(1000)?)], &[], &[t.point()?])?.wait()?;
        t.commands(&[fill(kept, &[0])])?;
        t.semaphore()?;
        if t.has(Capabilities::SPIRV) {
            t.kernel("advance")?;
        }
        t.close()?;
    }
    same("a buffer that outlived others", &bytes, &lasting.contents(kept)?)?;
    lasting.close()
}

fn addresses_are_aligned_and_stay(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    for (&kind, size) in t.kinds()[1..].iter().flat_map(|kind| SIZES.map(|size| (kind, size))) {
        let buffer = t.buffer_in(kind, size)?;
        let address = t.mapping(buffer)?.address();
        equal(format_args!("the address of {size} bytes, modulo 128"), 0, address.addr() % 128)?;
        t.run(&[fill(buffer, &[1])])?;
        equal("the address after a dispatch", address, t.mapping(buffer)?.address())?;
    }
    Ok(())
}

fn kernels_see_buffers_aligned(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (kernel, out) = (t.kernels("where")?[0], t.buffer(16)?);
    for size in SIZES {
        let arguments = [Argument::Buffer(out), Argument::Buffer(t.buffer(size)?)];
        t.run(&[launch(kernel, grid(&[1], &[1]), &arguments)])?;
        let address = t.contents::<u64>(out)?[1];
        equal(format_args!("a kernel's pointer to {size} bytes, modulo 128"), 0, address % 128)?;
    }
    Ok(())
}

fn mapped_memory_is_the_buffer(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let buffer = t.buffer_in(MemoryKind::HostVisible, 5000)?;
    let mut expected = vec![0; 5000];
    for (seed, (offset, size)) in
        [(0, 5000), (1, 1), (127, 4000), (4999, 1)].into_iter().enumerate()
    {
        let (part, by_host, by_device) =
            (buffer.part(offset, size), noise(seed, size), noise(9, size));
        t.flush(part, Flush::ToHost)?;
        t.mapping(part)?.set(&by_host);
        t.flush(part, Flush::ToDevice)?;
        expected[offset..][..size].copy_from_slice(&by_host);
        same(
            format_args!("a buffer, after the host set {size} bytes at {offset}"),
            &expected,
            &t.contents(buffer)?,
        )?;

        t.run(&[write(t.host(&by_device), part)])?;
        t.flush(part, Flush::ToHost)?;
        expected[offset..][..size].copy_from_slice(&by_device);
        same(
            format_args!("a mapping, after a write of {size} bytes at {offset}"),
            &by_device,
            &t.mapping(part)?.get(),
        )?;
    }
    Ok(())
}

fn wrapped_memory_is_the_buffer(cx: &Context) -> Outcome {
    let owner = Direct::new(cx);
    for (offset, size) in [(0, 4096), (1, 1), (3, 5001)] {
        let (t, mut expected) = (Direct::new(cx), noise(size, 6000));
        let host = owner.host(&expected);
        let buffer = t.wrap(host.part(offset, size))?;
        let address = host.part(offset, size).address();
        equal("the address of a wrapped buffer", address, t.mapping(buffer)?.address())?;
        same("a wrapped buffer", &expected[offset..][..size], &t.contents(buffer)?)?;
        t.run(&[fill(buffer, &[0])])?;
        t.flush(buffer, Flush::ToHost)?;
        t.close()?;
        expected[offset..][..size].fill(0);
        same(
            format_args!("memory whose {size} bytes at {offset} were wrapped and filled"),
            &expected,
            &host.get(),
        )?;
    }
    Ok(())
}

fn kernels_use_wrapped_memory(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let host = t.host(&[1u32; 66]);
    let buffer = t.wrap(host.part(4, 256))?;
    let arguments = [Argument::Buffer(buffer), value(&2u32)];
    t.run(&[launch(t.kernel("advance")?, grid(&[64], &[16]), &arguments)])?;
    t.flush(buffer, Flush::ToHost)?;
    same("wrapped memory after a launch", &[&[1u32][..], &[5; 64], &[1]].concat(), &host.get())
}
