//! Calls from many threads, and from inside a completion.

use std::sync::{Barrier, mpsc};

use raddle_mux::{Argument, List, Point, Target};

use crate::check::{Failure, Outcome, same};
use crate::direct::{Direct, Done, Part, call, copy, fill, grid, launch, noise, value};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(threads_make_use_and_destroy_at_once, ["threads.any"]),
    test!(threads_share_a_kernel, ["threads.any"], SPIRV),
    test!(a_completion_may_dispatch_and_destroy, ["threads.completion"]),
];

const THREADS: usize = 4;

fn on_threads(work: impl Fn(usize) -> Outcome + Sync) -> Outcome {
    let (start, work) = (&Barrier::new(THREADS), &work);
    std::thread::scope(|scope| {
        let threads: [_; THREADS] = std::array::from_fn(|thread| {
            scope.spawn(move || {
                start.wait();
                work(thread)
            })
        });
        threads.into_iter().try_for_each(|thread| thread.join().expect("a thread of the test ends"))
    })
}

fn threads_make_use_and_destroy_at_once(cx: &Context) -> Outcome {
    let (shared, bytes) = (Direct::new(cx), noise(1, 1000));
    let (source, ready) = (shared.buffer_of(&bytes)?, shared.point()?);
    let empty = shared.commands(&[])?;
    shared.submit(&shared.ballast()?, &[], &[ready])?;
    on_threads(|thread| {
        (1..=100).try_for_each(|size| {
            let (t, offset) = (Direct::new(cx), 200 * thread + size);
            let (mine, copied) = (t.buffer(size)?, t.point()?);
            t.submit(&[copy(source.part(offset, size), mine)], &[ready], &[copied])?;
            t.dispatch(empty, &[copied], &[])?.wait()?;
            same(
                format_args!("copy {size} of thread {thread}"),
                &bytes[offset..][..size],
                &t.contents(mine)?,
            )?;
            t.close()
        })
    })?;
    shared.close()
}

fn threads_share_a_kernel(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let kernel = t.kernel("advance")?;
    on_threads(|thread| {
        (0..25).try_for_each(|turn| {
            let (x, by) = (t.buffer(256)?, 100 * thread as u32 + turn);
            t.run(&[launch(kernel, grid(&[64], &[16]), &[Argument::Buffer(x), value(&by)])])?;
            same(format_args!("launch {turn} of thread {thread}"), &[by; 64], &t.contents(x)?)
        })
    })
}

fn a_completion_may_dispatch_and_destroy(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (kept, empty) = (t.buffer(4)?, t.commands(&[])?);
    let follow_up = t.commands(&[fill(kept, &[2])])?;

    // These are not `t`'s to destroy.
    let buffer = call!(t, create_buffer(t.index, 4, raddle_mux::MemoryKind::DeviceLocal))?;
    let list = [fill(raddle_mux::Region { buffer, offset: 0, size: 4 }, &[1])];
    let commands = call!(t, create_commands(t.index, List::new(&list)))?;
    let signal = Point { semaphore: call!(t, create_semaphore(t.index))?, value: 1 };

    let (device, (sender, outcome), gate) = (cx.device.clone(), mpsc::channel(), t.point()?);
    let inside = move || {
        let (target, (done, completion)) = (device.driver(), Done::new(|| ()));
        // SAFETY: the first three objects were those of the finished dispatch alone, and the test
        // keeps `follow_up` until `done`.
        unsafe {
            target.destroy_commands(commands)?;
            target.destroy_buffer(buffer)?;
            target.destroy_semaphore(signal.semaphore)?;
            target.destroy_semaphore(target.create_semaphore(device.index())?)?;
            target.dispatch(
                device.index(),
                follow_up,
                List::new(&[]),
                List::new(&[]),
                completion,
            )?;
        }
        raddle_mux::Result::Ok(done)
    };
    t.submit(&t.ballast()?, &[], &[gate])?;
    t.dispatch_then(commands, &[gate], &[signal], move || drop(sender.send(inside())))?;
    t.dispatch(empty, &[gate], &[])?;
    outcome
        .recv()
        .map_err(|_| Failure::new("the completion", "it is called", "it was lost"))??
        .wait()?;
    same("bytes that were set from a completion", &[2u8; 4], &t.contents(kept)?)?;
    t.close()
}
