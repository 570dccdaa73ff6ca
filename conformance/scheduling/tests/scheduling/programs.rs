//! Random programs must give what one device gives.

use std::process::Command;
use std::sync::Arc;

use fastrand::Rng;
use raddle::scheduler::{Config, Job, Strategy};
use raddle::{
    Argument, Buffer, Capabilities, Device, Launch, MemoryKind, Module, Recorder, Scheduler,
    Semaphore,
};
use raddle_scheduling::{Disguise, Fault};

use crate::harness::{AMD_GPU, Rig, module, shuffled};

#[path = "../../../../runtime/raddle/examples/sum/splitter.rs"]
#[expect(clippy::duplicate_mod, reason = "the example keeps its module private")]
pub mod splitter;

const LENGTH: usize = 1200;
const BUFFERS: usize = 4;

/// How many programs each case runs. For a long run, set `RADDLE_TEST_PROGRAMS`.
fn seeds(usual: u64) -> std::ops::Range<u64> {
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

fn run(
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

fn expected(seed: u64, uses_builtins: bool) -> Vec<Vec<u32>> {
    run(&raddle::device("reference").unwrap(), None, seed, uses_builtins).unwrap()
}

#[track_caller]
fn check(scheduler: &Scheduler, strategy: Strategy, seed: u64) {
    scheduler.set_strategy(strategy);
    let uses_builtins = strategy == Strategy::Ppl;
    let found = run(scheduler.device(), Some(scheduler), seed, uses_builtins);
    let found =
        found.unwrap_or_else(|error| panic!("{strategy}, seed {seed}, {scheduler:?}: {error}"));
    assert!(found == expected(seed, uses_builtins), "{strategy}, seed {seed}, {scheduler:?}");
}

fn rig(disguises: &[Disguise]) -> Rig {
    let rig = Rig::new(disguises);
    rig.scheduler.register_splitter(Arc::new(splitter::Sum));
    rig
}

/// A CPU with a memory of its own, as `rep` needs for kernels with atomics.
const APART: Disguise = Disguise { memory: Disguise::GPU.memory, ..Disguise::CPU };

#[test]
fn every_strategy_gives_the_result_of_one_device_on_separate_memories() {
    for strategy in Strategy::all() {
        let rig = rig(&[APART, AMD_GPU, APART, Disguise { slowdown: 2.0, ..AMD_GPU }]);
        seeds(12).for_each(|seed| {
            check(&rig.scheduler, strategy, seed + 1000 * u64::from(strategy.number()))
        });
        let statistics = rig.scheduler.statistics();
        let workers = statistics.devices.iter().filter(|it| it.groups > 0).count();
        assert!(workers > 1 || matches!(strategy, Strategy::Ppl), "{strategy}: {statistics}");
        let splits =
            matches!(strategy, Strategy::Sfr | Strategy::Hybrid | Strategy::Rep | Strategy::Custom);
        assert!(!splits || statistics.split > 0, "{strategy}: {statistics}");
    }
}

#[test]
fn so_it_does_when_some_devices_share_the_hosts_memory_or_run_no_parts() {
    let whole_only =
        Disguise { lacks: Capabilities::GROUP_RANGES | Capabilities::BLOCK_COPIES, ..AMD_GPU };
    for disguises in
        [&[Disguise::CPU, AMD_GPU, Disguise::CPU, whole_only][..], &[Disguise::CPU, Disguise::CPU]]
    {
        let rig = rig(disguises);
        for strategy in Strategy::all().filter(|&it| disguises.len() > 2 || it != Strategy::Rld) {
            seeds(4).for_each(|seed| {
                check(&rig.scheduler, strategy, seed + 77 * u64::from(strategy.number()))
            });
        }
    }
}

#[test]
fn so_it_does_when_the_data_does_not_fit() {
    // The largest launch that must run whole needs 9.6 kB. The buffers are 19 kB.
    let small = Disguise { memory: Some(11_000), ..Disguise::GPU };
    let crowded = Disguise { memory: Some(40_000), taken: 25_000, ..Disguise::GPU };
    let rig = rig(&[small, crowded]);
    for strategy in [Strategy::RoundRobin, Strategy::Sfr, Strategy::Hybrid, Strategy::Auto] {
        seeds(10).for_each(|seed| {
            check(&rig.scheduler, strategy, seed + 31 * u64::from(strategy.number()))
        });
    }
    assert!(rig.scheduler.statistics().devices.iter().all(|it| it.evictions > 0));
    assert_eq!(rig.members.iter().map(|it| it.bytes_held()).sum::<u64>(), 0);
}

#[test]
fn a_program_that_loses_a_device_is_right_or_says_what_was_lost() {
    let (mut right, mut lost) = (0, 0);
    for seed in seeds(80) {
        let mut random = Rng::with_seed(seed);
        let strategy = [Strategy::Sfr, Strategy::Hybrid, Strategy::RoundRobin, Strategy::Custom]
            [random.usize(..4)];
        let rig = rig(&[Disguise::GPU, Disguise::CPU, Disguise::GPU]).under(strategy);
        let fault = Fault {
            after: random.u64(..6),
            counts_launches: random.bool(),
            runs_first: random.bool(),
        };
        rig.members[random.usize(..3)].plan(fault);
        match run(rig.scheduler.device(), Some(&rig.scheduler), seed, false) {
            Ok(found) => {
                assert!(found == expected(seed, false), "seed {seed}");
                right += 1;
            }
            Err(error) => {
                assert!(error.to_string().contains("were lost with"), "seed {seed}: {error}");
                lost += 1;
            }
        }
    }
    assert!(right > 10 && lost > 10, "{right} right, {lost} lost");
}

/// The variables are read once, so this runs in a process of its own.
#[test]
fn so_it_does_on_two_host_devices_and_two_of_pocl() {
    if std::env::var_os("RADDLE_HOST_DEVICES").is_none() {
        let status = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "programs::so_it_does_on_two_host_devices_and_two_of_pocl"])
            .envs([("RADDLE_HOST_DEVICES", "2"), ("POCL_DEVICES", "basic basic")])
            .status();
        return assert!(status.unwrap().success());
    }
    let of = |target: &str| -> Vec<_> {
        raddle::devices().into_iter().filter(|it| it.target() == target).collect()
    };
    let is_pocl = |it: &Device| it.info().name.as_str().starts_with("basic");
    let (host, pocl) = (of("host"), of("opencl").into_iter().filter(is_pocl).collect::<Vec<_>>());
    assert_eq!((host.len(), pocl.len()), (2, 2), "install pocl-opencl-icd");
    assert_eq!(raddle::all().unwrap().devices(), host);
    for devices in [host.clone(), vec![host[0].clone(), pocl[0].clone()], pocl] {
        let scheduler = Scheduler::new(&devices, &Config::default()).unwrap();
        for (seed, strategy) in
            seeds(2).zip([Strategy::Sfr, Strategy::Hybrid, Strategy::Auto].into_iter().cycle())
        {
            check(&scheduler, strategy, seed / 2);
        }
        assert!(
            scheduler.statistics().devices.iter().all(|it| it.groups > 0),
            "{}",
            scheduler.statistics()
        );
    }
}
