//! Random programs, which must give on a scheduler what they give on one device.

use std::sync::OnceLock;

use fastrand::Rng;
use raddle::scheduler::{Job, Strategy};
use raddle::{
    Argument, Buffer, Device, Launch, MemoryKind, Module, Recorder, Scheduler, Semaphore, source,
};

const LENGTH: usize = 1200;
const BUFFERS: usize = 4;

/// How many programs each case runs. For a long run, set `RADDLE_TEST_PROGRAMS`.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("RADDLE_TEST_PROGRAMS").map_or(usual, |count| count.parse().unwrap())
}

struct Program<'a> {
    random: Rng,
    device: &'a Device,
    scheduler: Option<&'a Scheduler>,
    module: Module,
    buffers: Vec<Buffer<u32>>,
    uses_builtins: bool,
}

impl Program<'_> {
    /// Slices of different buffers.
    fn slices<const N: usize>(&mut self, lengths: [usize; N]) -> [Buffer<u32>; N] {
        self.random.shuffle(&mut self.buffers);
        std::array::from_fn(|index| {
            let start = self.random.usize(..=LENGTH - lengths[index]);
            self.buffers[index].slice(start..start + lengths[index]).unwrap()
        })
    }

    fn launch(&mut self) -> Launch {
        let (n, local, a) = (
            self.random.usize(1..LENGTH / 2),
            [1, 8, 13][self.random.usize(..3)],
            self.random.u32(..),
        );
        let [width, height] = [(); 2].map(|()| self.random.usize(1..34));
        let [out, from] = self.slices([n, n]);
        if self.uses_builtins {
            return self.device.builtin("sort_u32").unwrap().launch(n).arg(&out);
        }
        let module = self.module.clone();
        let line = |name| module.kernel(name).unwrap().launch(n).local(local);
        let plane = |name| module.kernel(name).unwrap().launch([width, height]).local([local, 2]);
        let places = |seed| Buffer::from_slice(self.device, &shuffled(n as u32, seed)).unwrap();
        match self.random.usize(..13) {
            0 => line("axpy").arg(&out).arg(&from).arg(a),
            1 => line("axpy").arg(&out).arg(&out).arg(a),
            2 => line("odd").arg(&out).arg(&from).arg(self.random.u32(..=n as u32)),
            3 => line("gather").arg(&out).arg(&from).arg(&places(a.into())),
            4 => line("scatter").arg(&out).arg(&from).arg(&places(a.into())),
            5 => line("bump").arg(&out).arg(&places(a.into())),
            6 => line("blocks").arg(&out).arg(&from).arg(Argument::local::<u32>(local)),
            7 => line("sum").arg(&out.slice(..1).unwrap()).arg(&from),
            8 => line("evens").arg(&self.slices([2 * n])[0]).arg(a),
            9 => {
                let groups = n.div_ceil(local);
                let first = self.random.usize(..groups);
                line("axpy")
                    .groups(first, self.random.usize(1..=groups - first))
                    .arg(&out)
                    .arg(&from)
                    .arg(a)
            }
            10 => plane("ids").offset([3, a as usize % 5]).arg(&self.slices([width * height])[0]),
            other => {
                let [out, from] = self.slices([width * height; 2]);
                plane(if other == 11 { "blur" } else { "flip" })
                    .arg(&out)
                    .arg(&from)
                    .arg(width as i32)
                    .arg(height as i32)
            }
        }
    }

    fn record(&mut self) -> raddle::Result<Recorder> {
        let mut recorder = Recorder::new(self.device);
        for _ in 0..self.random.usize(1..4) {
            let n = self.random.usize(1..LENGTH);
            let [to, from] = self.slices([n, n]);
            match self.random.usize(..9) {
                0 => recorder.copy(&from, &to)?,
                1 => recorder.fill(&to, self.random.u32(..))?,
                2 => recorder.write(&to, &shuffled(n as u32, 1))?,
                3 => {
                    let [to, from] = self.slices([400, 400]);
                    recorder.copy_block(
                        &from.pitched([7, 9], [40, 0])?,
                        &to.pitched([7, 9], [11, 0])?,
                    )?;
                }
                _ => recorder.launch(&self.launch())?,
            }
        }
        Ok(recorder)
    }

    /// Gives all that it read.
    fn run(&mut self) -> raddle::scheduler::Result<Vec<Vec<u32>>> {
        let (queue, mut seen) = (self.device.queue(), Vec::new());
        for _ in 0..14 {
            let n = self.random.usize(1..LENGTH);
            match self.random.usize(..8) {
                0 => seen.push(self.slices([n])[0].to_vec()?),
                1 => self.slices([n])[0].map_mut(|all| all.reverse())?,
                2 => self.scheduler.into_iter().for_each(|it| drop(it.end_frame())),
                3 => {
                    // A chain of command buffers, as an in-order queue makes them.
                    self.buffers.iter().try_for_each(|buffer| buffer.read(0, &mut [0]))?;
                    self.settle()?;
                    let (turn, mut readbacks) = (Semaphore::new(), Vec::new());
                    for step in 0..4 {
                        let mut recorder = self.record()?;
                        readbacks.push(recorder.read(&self.slices([n / 8 + 1])[0])?);
                        drop(queue.submit(
                            &recorder.finish(),
                            &[turn.at(step)],
                            &[turn.at(step + 1)],
                        )?);
                    }
                    turn.at(4).wait()?;
                    seen.extend(readbacks.iter().map(|it| it.to_vec().unwrap()));
                }
                4 | 5 => {
                    let (recorder, priority) = (self.record()?, self.random.i32(-1..2));
                    match self.scheduler {
                        Some(scheduler) => {
                            drop(scheduler.submit(&Job::commands(recorder).priority(priority))?)
                        }
                        None => {
                            self.settle()?;
                            queue.submit(&recorder.finish(), &[], &[])?.wait()?;
                        }
                    }
                }
                _ => drop(self.launch().run()?),
            }
        }
        for buffer in &self.buffers {
            seen.push(buffer.to_vec()?);
        }
        self.settle()?;
        Ok(seen)
    }

    /// Waits for all work so far.
    fn settle(&self) -> raddle::Result<()> {
        match self.scheduler {
            Some(scheduler) => scheduler.end_frame().wait(),
            None => self.buffers.iter().try_for_each(|buffer| buffer.map(|_| ())),
        }
    }
}

/// Runs the program of a seed on a device, which may be that of `scheduler`. Gives all that it read.
pub fn run(
    device: &Device,
    scheduler: Option<&Scheduler>,
    seed: u64,
    uses_builtins: bool,
) -> raddle::scheduler::Result<Vec<Vec<u32>>> {
    let mut random = Rng::with_seed(seed);
    let mut buffer = |index| {
        let elements: Vec<_> = (0..LENGTH).map(|_| random.u32(..)).collect();
        if index == 0 {
            return Buffer::wrap(device, elements);
        }
        let buffer = Buffer::zeroed_in(
            device,
            LENGTH,
            if index == 1 { MemoryKind::HostVisible } else { MemoryKind::DeviceLocal },
        )?;
        buffer.write(0, &elements).map(|()| buffer)
    };
    let buffers = (0..BUFFERS).map(&mut buffer).collect::<Result<_, _>>()?;
    Program { random, device, scheduler, module: module(device), buffers, uses_builtins }.run()
}

/// What it gives on the reference device.
pub fn expected(seed: u64, uses_builtins: bool) -> Vec<Vec<u32>> {
    run(&raddle::device("reference").unwrap(), None, seed, uses_builtins).unwrap()
}

/// Panics unless it gives that on `scheduler` too.
#[track_caller]
pub fn check(scheduler: &Scheduler, strategy: Strategy, seed: u64) {
    scheduler.set_strategy(strategy);
    let uses_builtins = strategy == Strategy::Ppl;
    let found = run(scheduler.device(), Some(scheduler), seed, uses_builtins);
    let found =
        found.unwrap_or_else(|error| panic!("{strategy}, seed {seed}, {scheduler:?}: {error}"));
    assert!(found == expected(seed, uses_builtins), "{strategy}, seed {seed}, {scheduler:?}");
}

/// The kernels that the programs launch.
pub fn module(device: &Device) -> Module {
    static SPIRV: OnceLock<Vec<u8>> = OnceLock::new();
    let options = source::Options::default();
    let compile = || source::compile_text("kernels.cl", include_str!("kernels.cl"), &options);
    Module::new(device, SPIRV.get_or_init(|| compile().unwrap())).unwrap()
}

/// The numbers below `count`, in an order that the seed fixes.
pub fn shuffled(count: u32, seed: u64) -> Vec<u32> {
    let mut all: Vec<_> = (0..count).collect();
    Rng::with_seed(seed).shuffle(&mut all);
    all
}
