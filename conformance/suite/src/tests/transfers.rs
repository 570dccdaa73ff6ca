//! Reads, writes, copies and fills, and the command buffers that hold them.

use raddle_mux::{Command, ErrorKind};

use crate::check::{Outcome, same};
use crate::direct::{Direct, Part, copy, fill, noise, read, write};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(what_is_written_is_read, ["write.bytes", "read.bytes"]),
    test!(reads_take_any_offset_and_size, ["read.bytes", "memory.exact"]),
    test!(writes_take_any_offset_and_size, ["write.bytes", "memory.exact"]),
    test!(copies_take_any_offset_and_size, ["copy.bytes", "memory.exact"]),
    test!(copies_stay_within_one_buffer, ["copy.bytes"]),
    test!(fills_take_any_offset_and_pattern, ["fill.pattern", "memory.exact"]),
    test!(large_transfers_are_whole, ["read.bytes", "write.bytes", "copy.bytes", "fill.pattern"]),
    test!(far_offsets_do_not_wrap, ["memory.exact", "buffer.distinct"]),
    test!(random_lists_take_effect_in_order, ["order.commands"]),
    test!(the_host_is_touched_when_commands_run, ["memory.host", "commands.inert"]),
    test!(lists_are_only_lent, ["call.lends"]),
    test!(lists_may_be_empty_or_long, ["commands.length"]),
];

const ROOM: usize = 4400;

/// Sizes around the widths of words, vectors and pages, each with two offsets. Some end at `ROOM`.
fn spans() -> impl Iterator<Item = (usize, usize, usize)> {
    let sizes = [1, 2, 3, 4, 7, 8, 15, 16, 17, 63, 64, 65, 255, 257, 4095, 4096, 4097];
    sizes.into_iter().flat_map(|size| {
        let offsets = [(0, 0), (1, 0), (0, 3), (5, 130), (128, 4), (ROOM - size, ROOM - size)];
        offsets.map(|(from, to)| (from, to, size))
    })
}

fn moved(source: &[u8], destination: &[u8], (from, to, size): (usize, usize, usize)) -> Vec<u8> {
    [&destination[..to], &source[from..from + size], &destination[to + size..]].concat()
}

fn what_is_written_is_read(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    for kind in t.kinds() {
        let (bytes, buffer) = (noise(1, 256), t.buffer_in(kind, 256)?);
        t.run(&[write(t.host(&bytes), buffer)])?;
        same(format_args!("a {kind:?} buffer, written and read"), &bytes, &t.contents(buffer)?)?;
    }
    Ok(())
}

fn reads_take_any_offset_and_size(cx: &Context) -> Outcome {
    let (t, source, before) = (Direct::new(cx), noise(1, ROOM), noise(2, ROOM));
    let buffer = t.buffer_of(&source)?;
    for span @ (from, to, size) in spans() {
        let host = t.host(&before);
        t.run(&[read(buffer.part(from, size), host.part(to, size))])?;
        let what = format!("the host's bytes after a read of {size} from {from} to {to}");
        same(what, &moved(&source, &before, span), &host.get())?;
    }
    same("the buffer that was read", &source, &t.contents(buffer)?)
}

fn writes_take_any_offset_and_size(cx: &Context) -> Outcome {
    let (t, source, before) = (Direct::new(cx), noise(1, ROOM), noise(2, ROOM));
    let host = t.host(&source);
    for span @ (from, to, size) in spans() {
        let buffer = t.buffer_of(&before)?;
        t.run(&[write(host.part(from, size), buffer.part(to, size))])?;
        let what = format!("the buffer after a write of {size} bytes from {from} to {to}");
        same(what, &moved(&source, &before, span), &t.contents(buffer)?)?;
    }
    same("the host's bytes that were written", &source, &host.get())
}

fn copies_take_any_offset_and_size(cx: &Context) -> Outcome {
    let (t, source, before) = (Direct::new(cx), noise(1, ROOM), noise(2, ROOM));
    let (first, kinds) = (t.buffer_of(&source)?, t.kinds());
    for (span @ (from, to, size), &kind) in spans().zip(kinds.iter().cycle()) {
        let second = t.buffer_in(kind, ROOM)?;
        t.run(&[write(t.host(&before), second)])?;
        t.run(&[copy(first.part(from, size), second.part(to, size))])?;
        let what = format!("a {kind:?} buffer after a copy of {size} bytes from {from} to {to}");
        same(what, &moved(&source, &before, span), &t.contents(second)?)?;
    }
    same("the buffer that was copied", &source, &t.contents(first)?)
}

fn copies_stay_within_one_buffer(cx: &Context) -> Outcome {
    let (t, before) = (Direct::new(cx), noise(1, 300));
    for span @ (from, to, size) in [(0, 1, 1), (1, 150, 149), (151, 2, 149), (299, 0, 1)] {
        let buffer = t.buffer_of(&before)?;
        t.run(&[copy(buffer.part(from, size), buffer.part(to, size))])?;
        let what = format!("the buffer after a copy of {size} bytes from {from} to {to}");
        same(what, &moved(&before, &before, span), &t.contents(buffer)?)?;
    }
    Ok(())
}

fn fills_take_any_offset_and_pattern(cx: &Context) -> Outcome {
    let (t, before) = (Direct::new(cx), noise(0, ROOM));
    for length in [1, 2, 3, 4, 5, 8, 12, 16, 31, 128, 129, 1000] {
        let (pattern, most) = (noise(length, length), (ROOM - 1) / length);
        for (offset, count) in [(0, 1), (1, 2), (7, 3), (256, 4), (ROOM - most * length, most)] {
            let (buffer, size) = (t.buffer_of(&before)?, count * length);
            t.run(&[fill(buffer.part(offset, size), &pattern)])?;
            same(
                format_args!("the buffer after a fill of {count} patterns of {length} at {offset}"),
                &moved(&pattern.repeat(count), &before, (0, offset, size)),
                &t.contents(buffer)?,
            )?;
        }
    }
    Ok(())
}

fn large_transfers_are_whole(cx: &Context) -> Outcome {
    const SIZE: usize = 7 * 1_234_567;
    let (t, bytes, pattern) = (Direct::new(cx), noise(1, SIZE), noise(2, 7));
    let (first, second) = (t.buffer(SIZE + 2)?, t.buffer(SIZE + 4)?);
    t.run(&[write(t.host(&bytes), first.part(1, SIZE))])?;
    t.run(&[copy(first.part(1, SIZE), second.part(3, SIZE))])?;
    t.run(&[fill(first.part(1, SIZE), &pattern)])?;
    same("a large write and copy", &[&[0; 3], &bytes[..], &[0]].concat(), &t.contents(second)?)?;
    same("a large fill", &[&[0], &pattern.repeat(SIZE / 7)[..], &[0]].concat(), &t.contents(first)?)
}

fn far_offsets_do_not_wrap(cx: &Context) -> Outcome {
    const FAR: usize = 1 << 32;
    let (t, bytes) = (Direct::new(cx), noise(1, 8));
    let large = (t.info.max_buffer_bytes > FAR as u64 + 32).then(|| t.buffer(FAR + 32));
    let buffer = match large {
        Some(Err(error)) if error.kind != ErrorKind::OutOfMemory => return Err(error.into()),
        Some(Ok(buffer)) => buffer,
        _ => t.buffer(16 << 20)?,
    };
    let end = buffer.part(buffer.size as usize - 32, 32);
    t.run(&[
        write(t.host(&bytes), end.part(0, 8)),
        copy(end.part(0, 8), end.part(8, 8)),
        fill(end.part(16, 16), &bytes),
    ])?;
    same(
        format_args!("the end of a buffer of {} bytes", buffer.size),
        &bytes.repeat(4),
        &t.contents(end)?,
    )?;
    same("its start", &[0u8; 32], &t.contents(buffer.part(0, 32))?)
}

fn random_lists_take_effect_in_order(cx: &Context) -> Outcome {
    const SIZE: usize = 96;
    let (t, patterns) = (Direct::new(cx), noise(0, 200));
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut model = [noise(1, SIZE), noise(2, SIZE), noise(3, SIZE)];
        let (buffers, host) =
            ([t.buffer_of(&model[0])?, t.buffer_of(&model[1])?], t.host(&model[2]));
        let mut step = |pattern| -> Command<'_> {
            let (size, one) = (random.usize(1..SIZE), random.usize(..2));
            let span @ (from, to, _) =
                (random.usize(..=SIZE - size), random.usize(..=SIZE - size), size);
            let (source, destination) =
                (buffers[one].part(from, size), buffers[1 - one].part(to, size));
            let (command, bytes, changed) = match random.u8(..4) {
                0 => (read(source, host.part(to, size)), model[one].clone(), 2),
                1 => (write(host.part(from, size), destination), model[2].clone(), 1 - one),
                2 => (copy(source, destination), model[one].clone(), 1 - one),
                _ => (fill(destination, pattern), pattern.repeat(SIZE), 1 - one),
            };
            model[changed] = moved(&bytes, &model[changed], span);
            command
        };
        let count = [2, 5, 20, 200][seed as usize % 4];
        t.run(&patterns.chunks(1).take(count).map(&mut step).collect::<Vec<_>>())?;
        let actual = [t.contents(buffers[0])?, t.contents(buffers[1])?, host.get::<u8>()].concat();
        let what = format!("two buffers and the host after {count} commands of seed {seed}");
        same(what, &model.concat(), &actual)?;
    }
    Ok(())
}

fn the_host_is_touched_when_commands_run(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (source, buffer, destination) = (t.host(&[1u8; 9]), t.buffer(9)?, t.host(&[2u8; 9]));
    let commands = t.commands(&[write(source, buffer), read(buffer, destination)])?;
    same("a buffer before its write is dispatched", &[0u8; 9], &t.contents(buffer)?)?;
    same("the host before its read is dispatched", &[2u8; 9], &destination.get())?;
    for byte in [3u8, 4] {
        source.set(&[byte; 9]);
        t.dispatch(commands, &[], &[])?.wait()?;
        same("bytes that were set after recording", &[byte; 9], &destination.get())?;
    }
    Ok(())
}

fn lists_are_only_lent(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (buffer, mut pattern) = (t.buffer(8)?, [1, 2]);
    let mut list = [fill(buffer.part(0, 4), &pattern)];
    let commands = t.commands(&list)?;
    list[0] = fill(buffer, &[9]);
    std::hint::black_box(&list);
    pattern.fill(7);
    std::hint::black_box(&pattern);
    t.dispatch(commands, &[], &[])?.wait()?;
    let what = "a fill whose list and pattern were changed after `create_commands`";
    same(what, &[1u8, 2, 1, 2, 0, 0, 0, 0], &t.contents(buffer)?)
}

fn lists_may_be_empty_or_long(cx: &Context) -> Outcome {
    let (t, bytes) = (Direct::new(cx), noise(1, 20_000));
    t.run(&[])?;
    let buffer = t.buffer(bytes.len())?;
    let fills = bytes.chunks(1).enumerate().map(|(at, byte)| fill(buffer.part(at, 1), byte));
    t.run(&fills.collect::<Vec<_>>())?;
    same("20,000 fills of a byte", &bytes, &t.contents(buffer)?)
}
