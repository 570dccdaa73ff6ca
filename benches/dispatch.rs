//! What the runtime itself costs on the host device: chains of dependent dispatches, and a launch
//! on a loaded target beside one on a linked target. The kernel has one work-item.

use std::sync::{Arc, Barrier, LazyLock};
use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use raddle::{
    Buffer, CommandBuffer, Device, Launch, Module, Recorder, Registry, Result, Semaphore, source,
};

static SPIRV: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let text = "kernel void count(global ulong *x) { ++*x; }";
    source::compile_text("count.cl", text, &source::Options::default()).expect("clang compiles it")
});
const LENGTHS: [u64; 3] = [1_000, 10_000, 100_000];
/// Where a device's thread and memory happen to lie changes its speed by more than loading does. So
/// two targets are compared on many new devices, which take short turns.
const DEVICES: usize = 100;
const TURNS: usize = 10;
const LAUNCHES_IN_A_TURN: u64 = 200;

/// What the first dispatch of a chain waits for while the rest are submitted.
#[derive(Clone, Copy, Debug)]
enum Start {
    /// Nothing: the chain runs as it is submitted.
    Streamed,
    /// Earlier work: the whole chain lies in the device's queue.
    Queued,
    /// A signal from the host: the whole chain is held in the core.
    Held,
}

struct Counter {
    device: Device,
    count: Buffer<u64>,
    launch: Launch,
    commands: CommandBuffer,
}

impl Counter {
    fn new(device: Device) -> Result<Self> {
        let count = Buffer::zeroed(&device, 1)?;
        let launch = Module::new(&device, &SPIRV)?.kernel("count")?.launch(1).arg(&count);
        let mut recorder = Recorder::new(&device);
        recorder.launch(&launch)?;
        launch.run()?.wait()?;
        Ok(Self { device, count, launch, commands: recorder.finish() })
    }

    /// The same on a new device of the same target and size.
    fn renewed(&self) -> Result<Self> {
        Self::new(self.device.partition(&[self.device.info().compute_units])?.remove(0))
    }

    /// Times `work`, which must run the kernel `times` times.
    fn time(&self, times: u64, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        self.count.write(0, &[0])?;
        let start = Instant::now();
        work()?;
        let time = start.elapsed();
        assert_eq!(self.count.to_vec()?, [times]);
        Ok(time)
    }

    /// Launches and waits, `times` times.
    fn round_trips(&self, times: u64) -> Result<Duration> {
        self.time(times, || (0..times).try_for_each(|_| self.launch.run()?.wait()))
    }

    /// Submits a chain, calls `submitted`, and then waits once, for the end.
    fn chain(&self, start: Start, length: u64, submitted: impl FnOnce()) -> Result<Duration> {
        let (queue, turn, gate) =
            (self.device.queue(), Semaphore::new(), Arc::new(Barrier::new(2)));
        self.time(length, || {
            match start {
                Start::Streamed => turn.signal(1)?,
                Start::Queued => {
                    let (mut blocker, gate) = (Recorder::new(&self.device), gate.clone());
                    blocker.call(move || {
                        gate.wait();
                        Ok(())
                    })?;
                    drop(queue.submit(&blocker.finish(), &[], &[turn.at(1)])?);
                }
                Start::Held => {}
            }
            for step in 1..=length {
                drop(queue.submit(&self.commands, &[turn.at(step)], &[turn.at(step + 1)])?);
            }
            submitted();
            match start {
                Start::Streamed => {}
                Start::Queued => _ = gate.wait(),
                Start::Held => turn.signal(1)?,
            }
            turn.at(length + 1).wait()
        })
    }
}

/// The bytes that the process has from `malloc`.
fn heap() -> f64 {
    // SAFETY: it only reads.
    let info = unsafe { libc::mallinfo2() };
    (info.uordblks + info.hblkhd) as f64
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn microseconds(time: Duration, count: u64) -> f64 {
    time.as_secs_f64() * 1e6 / count as f64
}

/// Measures each sort of chain, and gives a row of the table for each.
fn chains(criterion: &mut Criterion, counter: &Counter) -> Result<Vec<String>> {
    let mut group = criterion.benchmark_group("chain");
    group.sampling_mode(SamplingMode::Flat);
    let mut rows = Vec::new();
    for start in [Start::Streamed, Start::Queued, Start::Held] {
        for length in LENGTHS {
            let mut times = Vec::new();
            group.throughput(Throughput::Elements(length));
            group.bench_function(BenchmarkId::new(format!("{start:?}"), length), |bencher| {
                bencher.iter_custom(|chains| {
                    let run = |_| counter.chain(start, length, || ()).expect("the chain runs");
                    (0..chains)
                        .map(run)
                        .inspect(|&time| times.push(microseconds(time, length)))
                        .sum()
                });
            });
            // A filter on the command line may have left it out.
            if times.is_empty() {
                continue;
            }
            let (before, mut in_flight) = (heap(), 0.0);
            counter.chain(start, length, || in_flight = heap() - before)?;
            let (time, bytes) = (median(times), in_flight.max(0.0) / length as f64);
            rows.push(format!("| {start:?} | {length} | {time:.2} | {bytes:.0} |"));
        }
    }
    Ok(rows)
}

/// Gives a row of the table that sets the two beside each other. A second linked device shows how
/// much of a difference is noise.
fn compare(
    name: &str,
    [linked, loaded]: &[Counter; 2],
    time: impl Fn(&Counter) -> Result<Duration>,
) -> Result<String> {
    let mut turns = Vec::new();
    for _ in 0..DEVICES {
        let counters = [linked.renewed()?, loaded.renewed()?, linked.renewed()?];
        for _ in 0..TURNS {
            let mut times = [0.0; 3];
            for index in (0..3).map(|place| (place + turns.len()) % 3) {
                times[index] = microseconds(time(&counters[index])?, LAUNCHES_IN_A_TURN);
            }
            turns.push(times);
        }
    }
    let of = |figure: fn(&[f64; 3]) -> f64| median(turns.iter().map(figure).collect());
    let (ratio, noise) = (of(|times| times[1] / times[0]), of(|times| times[2] / times[0]));
    let (linked, loaded) = (of(|times| times[0]), of(|times| times[1]));
    Ok(format!("| {name} | {linked:.2} | {loaded:.2} | {ratio:.3} | {noise:.3} |"))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut libraries = Registry::new();
    // SAFETY: Cargo has built this workspace's own library beside this program.
    unsafe {
        libraries.load_library(&std::env::current_exe()?.with_file_name("libraddle_host.so"))
    };
    if let Some(problem) = libraries.problems().pop() {
        return Err(problem.into());
    }
    let pair = [Counter::new(raddle::device("host")?)?, Counter::new(libraries.device("host")?)?];

    let criterion = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200));
    let mut criterion = criterion.measurement_time(Duration::from_secs(2)).configure_from_args();
    let chains = chains(&mut criterion, &pair[0])?;
    for (name, counter) in ["launch/linked", "launch/loaded"].into_iter().zip(&pair) {
        criterion.bench_function(name, |bencher| {
            bencher.iter_custom(|times| counter.round_trips(times).expect("the launch runs"));
        });
    }

    let info = pair[0].device.info();
    println!("{}, {} threads\n", info.name, info.compute_units);
    println!("| Chain | Dispatches | µs each | Bytes each, in flight |\n|---|---|---|---|");
    println!("{}\n", chains.join("\n"));
    println!(
        "| µs a launch | Linked | Loaded | Loaded over linked | Linked over linked |\n|---|---|---|---|---|"
    );
    println!("{}", compare("Launch and wait", &pair, |c| c.round_trips(LAUNCHES_IN_A_TURN))?);
    let queued = |counter: &Counter| counter.chain(Start::Queued, LAUNCHES_IN_A_TURN, || ());
    println!("{}", compare("In a queued chain", &pair, queued)?);
    Ok(())
}
