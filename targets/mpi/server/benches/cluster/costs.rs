//! What a launch and a copy cost, beside MPI's own calls between the same cores.

use std::time::Instant;

use mpi::traits::{Communicator, Destination, Source};
use raddle::{Buffer, Device, Module, Recorder};

use crate::report::{self, median};
use crate::timing::{heading, medians, row};
use crate::{Result, Role};

const ROUNDS: usize = 5;
const LAUNCHES: usize = 5000;
const COPIES: usize = 7;
const LARGE: usize = 128 << 20;
/// About the size of a dispatch's message.
const SMALL: usize = 48;

/// Medians, in seconds.
pub struct Costs {
    /// From making a new launch to hearing of its end.
    pub launch: f64,
    /// For each of many such launches that are not waited for.
    pub dispatch: f64,
    /// From one server to another.
    pub bytes_a_second: f64,
}

pub fn measure() -> Result<Costs> {
    let figures = medians(ROUNDS, || {
        let printed = [Role::PlainMpi, Role::OneServer, Role::TwoServers].map(Role::run);
        let printed = printed.into_iter().collect::<Result<String>>()?;
        let figures = printed
            .split_whitespace()
            .map(str::parse)
            .collect::<std::result::Result<Vec<f64>, _>>()?;
        Ok(figures.try_into().map_err(|_| format!("the jobs printed {printed:?}"))?)
    })?;
    let [trip, send, again, launch, dispatch, write, read, direct] = figures;

    let mut rows = heading(&["One work-item, waited for", "µs", "Added"]);
    for (what, time) in [
        ("MPI's round trip", trip),
        ("One launch, run again", again),
        ("A new launch each time", launch),
    ] {
        rows.push(row(what, [time * 1e6, (time - trip) * 1e6]));
    }
    report::print("A remote launch", &rows);
    println!("\nNew launches that are not waited for take {:.2} µs each", dispatch * 1e6);

    let mut rows = heading(&["Copy", "GB/s", "Share of MPI's"]);
    for (what, time) in [
        ("MPI_Send", send),
        ("To a server", write),
        ("From a server", read),
        ("Between servers", direct),
    ] {
        rows.push(row(what, [LARGE as f64 / time / 1e9, send / time]));
    }
    report::print(&format!("A copy of {} MiB", LARGE >> 20), &rows);
    Ok(Costs { launch, dispatch, bytes_a_second: LARGE as f64 / direct })
}

/// The median seconds of `work`.
fn time(times: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let once = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed().as_secs_f64())
    };
    Ok(median((0..times).map(once).collect::<Result<_>>()?))
}

/// Memory of the kind that a device's buffers have, with its pages touched.
fn large(device: &Device) -> Result<Buffer<u8>> {
    let buffer = Buffer::zeroed(device, LARGE)?;
    buffer.fill(1)?;
    Ok(buffer)
}

/// Prints a round trip, and a large message with its acknowledgement.
pub fn of_plain_mpi() -> Result<()> {
    let universe = mpi::initialize().ok_or("MPI is running")?;
    let (world, mut answer) = (universe.world(), [0u8; 8]);
    let (is_first, other) = (world.rank() == 0, world.process_at_rank(1 - world.rank()));
    let mut exchange = |times, bytes: &mut [u8]| {
        time(times, || {
            if is_first {
                other.send(&*bytes);
                other.receive_into(&mut answer[..]);
            } else {
                other.receive_into(bytes);
                other.send(&answer[..]);
            }
            Ok(())
        })
    };
    let trip = exchange(LAUNCHES, &mut [0; SMALL])?;
    // The process's own registry would look for servers.
    let mut registry = raddle::Registry::new();
    registry.link::<raddle_host::Host>();
    let send = large(&registry.device("host")?)?.map_mut(|bytes| exchange(COPIES, bytes))??;
    if is_first {
        println!("{trip} {send}");
    }
    Ok(())
}

/// Prints a launch that is run again, a new one, one of a stream, a write and a read.
pub fn of_one_server() -> Result<()> {
    let device = raddle::device("mpi")?;
    let source = "kernel void count(global int *x) { x[0] += 1; }";
    let (kernel, x) = (
        Module::from_source(&device, source)?.kernel("count")?,
        Buffer::<i32>::zeroed(&device, 1)?,
    );
    let launch = kernel.launch(1).arg(&x);
    let again = time(LAUNCHES, || Ok(launch.run()?.wait()?))?;
    let new = time(LAUNCHES, || Ok(kernel.launch(1).arg(&x).run()?.wait()?))?;
    let stream = time(LAUNCHES / 100, || {
        (1..100).try_for_each(|_| kernel.launch(1).arg(&x).run().map(drop))?;
        Ok(kernel.launch(1).arg(&x).run()?.wait()?)
    })?;
    if x.to_vec()? != [3 * LAUNCHES as i32] {
        return Err("some launches did not run".into());
    }
    let theirs = large(&device)?;
    large(&raddle::device("host")?)?.map_mut(|ours| {
        let write = time(COPIES, || Ok(theirs.write(0, ours)?))?;
        let read = time(COPIES, || Ok(theirs.read(0, ours)?))?;
        println!("{again} {new} {} {write} {read}", stream / 100.0);
        Ok(())
    })?
}

/// Prints a copy from one to the other.
pub fn of_two_servers() -> Result<()> {
    let (from, to) = (large(&raddle::device("mpi:0")?)?, large(&raddle::device("mpi:1")?)?);
    let mut recorder = Recorder::new(to.device());
    recorder.copy(&from, &to)?;
    let commands = recorder.finish();
    println!("{}", time(COPIES, || Ok(to.device().queue().submit(&commands, &[], &[])?.wait()?))?);
    Ok(())
}
