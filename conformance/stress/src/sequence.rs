//! Calls in a random order from several threads, held to a model that is plain vectors.
//!
//! A call may fail only once a fault has been injected. A result that is given must be right.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use raddle::scheduler::{Config, Strategy};
use raddle::{
    Buffer, Capabilities, Device, Error, Launch, MemoryKind, Module, Pending, Recorder, Result,
    Scheduler, Semaphore, source,
};
use raddle_reference::Reference;
use raddle_scheduling::Disguise;

use crate::faulty::{Fault, Plan};

const SOURCE: &str = "
    kernel void axpy(global uint *y, global const uint *x, uint a) {
        y[get_global_id(0)] = 3 * y[get_global_id(0)] + a * x[get_global_id(0)];
    }
    kernel void count(global uint *total) { atomic_inc(total); }
    kernel void spin(volatile global uint *x) { for (;;) x[get_global_id(0)]++; }";
/// The elements of the table that all threads read, and the most of any buffer.
const LENGTH: usize = 1 << 10;
const MOST_BUFFERS: usize = 4;
/// How many bytes choose one step.
pub const STEP_BYTES: usize = 4;
/// How many kinds of step there are.
pub const STEPS: u8 = 13;
/// How many arrangements of devices there are.
pub const ARRANGEMENTS: u8 = 6;

/// A device, and what the threads share on it.
pub struct World {
    plan: Arc<Plan>,
    _scheduler: Option<Scheduler>,
    module: Module,
    /// Each element is its index.
    table: Buffer<u32>,
    total: Buffer<u32>,
    /// How many work-items have been sent to add to `total`, and how many are known to have.
    counted: [AtomicU32; 2],
}

fn module(device: &Device) -> Result<Module> {
    static SPIRV: LazyLock<Vec<u8>> =
        LazyLock::new(|| source::compile_text("k.cl", SOURCE, &Default::default()).unwrap());
    Module::new(device, &SPIRV)
}

impl World {
    /// Fails only if a fault was injected.
    pub fn new(arrangement: u8, plan: &Arc<Plan>) -> Result<Self> {
        let part = |of: &str, name| {
            let whole = raddle::device(of).unwrap();
            plan.in_front_of(
                whole.partition(&[whole.info().compute_units]).unwrap().remove(0),
                name,
            )
        };
        let gpu = |name| plan.in_front_of(Disguise::GPU.wear::<Reference>(name).device, name);
        let (devices, strategy) = match arrangement % ARRANGEMENTS {
            0 => (vec![part("host", "a")], None),
            1 => (vec![part("reference", "a")], None),
            2 => (vec![gpu("a")], None),
            3 => (vec![part("host", "a"), part("reference", "b")], Some(Strategy::Sfr)),
            4 => (vec![part("host", "a"), gpu("b")], Some(Strategy::Hybrid)),
            _ => (vec![gpu("a"), gpu("b")], Some(Strategy::Sfr)),
        };
        let scheduler = strategy.map(|strategy| {
            let mut config = Config::default();
            config.strategy = strategy;
            Scheduler::new(&devices, &config).unwrap()
        });
        let device = scheduler.as_ref().map_or(&devices[0], Scheduler::device);
        Ok(Self {
            plan: plan.clone(),
            module: module(device)?,
            table: Buffer::from_slice(device, &Vec::from_iter(0..LENGTH as u32))?,
            total: Buffer::zeroed(device, 1)?,
            counted: Default::default(),
            _scheduler: scheduler,
        })
    }

    /// Takes each list of steps on a thread of its own. Gives how many steps succeeded.
    pub fn run(&self, lists: &[&[u8]]) -> usize {
        let succeeded = std::thread::scope(|scope| {
            let threads = lists.iter().map(|steps| scope.spawn(|| self.take_steps(steps)));
            Vec::from_iter(threads).into_iter().map(|thread| thread.join().unwrap()).sum()
        });
        if let Some(total) = self.excused(self.total.to_vec()) {
            let [sent, known] = self.counted.each_ref().map(|count| count.load(SeqCst));
            assert!((known..=sent).contains(&total[0]), "{total:?} is not in {known}..={sent}");
        }
        succeeded
    }

    fn take_steps(&self, steps: &[u8]) -> usize {
        let mut own = Own { world: self, module: self.module.clone(), buffers: Vec::new() };
        let last = [[1, 0, 0, 0]];
        let take = |&&step: &&[u8; STEP_BYTES]| {
            let succeeded = self.excused(own.step(step)).is_some();
            if !succeeded {
                // What failed work writes is unspecified.
                own.buffers.clear();
            }
            succeeded
        };
        steps.as_chunks().0.iter().chain(&last).filter(take).count()
    }

    fn excused<T>(&self, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| assert!(self.plan.injected() > 0, "with no fault: {error}")).ok()
    }
}

/// One thread's buffers, each with what it should hold.
struct Own<'w> {
    world: &'w World,
    module: Module,
    buffers: Vec<(Buffer<u32>, Vec<u32>)>,
}

impl Own<'_> {
    fn step(&mut self, [kind, which, size, number]: [u8; STEP_BYTES]) -> Result<()> {
        let (world, device) = (self.world, self.module.device().clone());
        let (size, number) = (1 + usize::from(size) * LENGTH / 256, u32::from(number));
        if kind % STEPS == 0 || self.buffers.is_empty() {
            let values = vec![number; size];
            let buffer = match which % 3 {
                0 if device.info().capabilities.contains(Capabilities::WRAPPING) => {
                    Buffer::wrap(&device, values.clone())?
                }
                1 => Buffer::from_slice(&device, &values)?,
                _ => Buffer::zeroed_in(&device, size, MemoryKind::DeviceLocal)
                    .and_then(|buffer| buffer.fill(number).map(|()| buffer))?,
            };
            self.buffers.insert(0, (buffer, values));
            self.buffers.truncate(MOST_BUFFERS);
        }
        let index = usize::from(which) % self.buffers.len();
        let (module, (whole, model)) = (&self.module, &mut self.buffers[index]);
        let start = number as usize % model.len();
        let range = start..model.len().min(start + size);
        let (y, model, queue) = (whole.slice(range.clone())?, &mut model[range], device.queue());
        let axpy = |length: usize| -> Result<Launch> {
            Ok(module
                .kernel("axpy")?
                .launch(length)
                .local(16)
                .arg(&y)
                .arg(&world.table)
                .arg(number))
        };
        let apply = |model: &mut [u32]| {
            (0..).zip(model).for_each(|(x, y)| *y = y.wrapping_mul(3).wrapping_add(number * x));
        };
        let recorded = |launch: &Launch| {
            let mut recorder = Recorder::new(&device);
            recorder.launch(launch).map(|()| recorder.finish())
        };
        match kind % STEPS {
            0 => {}
            1 => {
                for (buffer, model) in &self.buffers {
                    assert_eq!(buffer.to_vec()?, *model);
                }
            }
            2 => {
                model.reverse();
                y.write(0, model)?;
            }
            3 => y.map_mut(|seen| {
                assert_eq!(seen, model);
                [seen, model].into_iter().for_each(|values| values.rotate_left(1));
            })?,
            // Launches that only their buffer orders.
            4 | 5 => {
                let launch = axpy(y.len())?;
                let all: Vec<_> = (0..=which % 3).map(|_| launch.run()).collect();
                all.iter().for_each(|_| apply(model));
                settle(all)?;
            }
            // A chain whose waits are submitted before their signals.
            6 => {
                let (turn, commands) = (Semaphore::new(), recorded(&axpy(y.len())?)?);
                let mut last = Recorder::new(&device);
                let seen = last.read(&y)?;
                let links = [(&last.finish(), 3), (&commands, 2), (&commands, 1)];
                let all =
                    links.map(|(link, at)| queue.submit(link, &[turn.at(at)], &[turn.at(at + 1)]));
                match all.iter().all(Result::is_ok) {
                    true => turn.signal(1)?,
                    false => turn.fail("a link is missing"),
                }
                settle(all.into())?;
                (0..2).for_each(|_| apply(model));
                assert_eq!(seen.to_vec()?, model);
            }
            7 => {
                let mut recorder = Recorder::new(&device);
                recorder.copy(&world.table.slice(..y.len())?, &y)?;
                recorder.fill(&y.slice(..1)?, number)?;
                queue.submit(&recorder.finish(), &[], &[])?.wait()?;
                (0..).zip(model).for_each(|(x, y)| *y = if x == 0 { number } else { x });
            }
            8 => {
                let launch = module.kernel("count")?.launch(32).local(16).arg(&world.total);
                world.counted[0].fetch_add(32, SeqCst);
                launch.run()?.wait()?;
                world.counted[1].fetch_add(32, SeqCst);
            }
            // Work that must fail, and that leaves its buffer alone.
            9 => {
                let gate = Semaphore::new();
                let held = queue.submit(&recorded(&axpy(y.len())?)?, &[gate.at(1)], &[])?;
                gate.fail("never mind");
                fails(held.wait(), "never mind")?;
                fails(axpy(y.len())?.arg(0u8).run().map(drop), "but 4 given")?;
            }
            // Work that must fail, and that may spoil it.
            10 => {
                let overrun = queue.submit(&recorded(&axpy(y.len() + 1)?)?, &[], &[])?;
                fails(overrun.wait(), "out of bounds")?;
                y.write(0, model)?;
            }
            11 if device.info().capabilities.contains(Capabilities::CANCELLING) => {
                let endless = module.kernel("spin")?.launch(y.len()).local(16).arg(&y).run()?;
                fails(endless.wait_or_cancel(Duration::from_micros(number.into())), "cancelled")?;
                y.write(0, model)?;
            }
            _ if which < 32 => self.module = self::module(&device)?,
            _ => drop(self.buffers.remove(index)),
        }
        Ok(())
    }
}

/// Waits for all that was submitted, and gives the first failure.
fn settle(all: Vec<Result<Pending>>) -> Result<()> {
    let outcomes: Vec<_> = all.into_iter().map(|pending| pending?.wait()).collect();
    outcomes.into_iter().collect()
}

/// Gives any other error than the one that says `words`.
#[track_caller]
fn fails(result: Result<()>, words: &str) -> Result<()> {
    let error: Error = result.expect_err(words);
    if error.to_string().contains(words) { Ok(()) } else { Err(error) }
}

/// Every kind of step, twice.
pub fn standard_steps() -> Vec<u8> {
    (0..2 * STEPS).flat_map(|kind| [kind, kind, 40, 3]).collect()
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let steps = standard_steps().repeat(3);
    (0..ARRANGEMENTS).map(|arrangement| [&[arrangement, 2, 0, 0], &steps[..]].concat()).collect()
}

/// The bytes are the arrangement, the threads, the kind of a fault and its call, and then steps.
pub(crate) fn run_bytes(bytes: &[u8]) {
    let &[arrangement, threads, fault, call, ref steps @ ..] = bytes else { return };
    let faults = [None, Some(Fault::OutOfMemory), Some(Fault::Lost), Some(Fault::Panic)];
    let call = u64::from(fault / 4 % 4) << 8 | u64::from(call);
    let plan = Plan::new(move |now| faults[usize::from(fault % 4)].filter(|_| now == call));
    let share = steps.len().div_ceil(1 + usize::from(threads % 4)).next_multiple_of(STEP_BYTES);
    match World::new(arrangement, &plan) {
        Ok(world) => _ = world.run(&Vec::from_iter(steps.chunks(share.max(1)))),
        Err(error) => assert!(plan.injected() > 0, "with no fault: {error}"),
    }
}
