//! Devices that run nothing, on a clock of their own. The scheduler above them is the real one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use raddle::scheduler::{Config, Scheduler};
use raddle::{Device, Point};
use raddle_mux::counted::{into_handle, object, release};
use raddle_mux::{
    BufferHandle, Capabilities, Command, CommandsHandle, Completion, DeviceInfo, DeviceKind, Error,
    ErrorKind, Grid, KernelHandle, List, MemoryKind, ModuleHandle, Name, Place, Result,
    SemaphoreHandle, Specialization, Target,
};

/// One simulated device. It has a memory of its own, and copies while it computes.
#[derive(Clone, Copy, Debug)]
pub struct Simulated {
    /// How many times as fast as the cost function's device it is.
    pub speed: f64,
    /// The seconds that each launch and each transfer takes beside its work.
    pub latency: f64,
    /// The speed of its link.
    pub bytes_a_second: f64,
    /// Its kind.
    pub kind: DeviceKind,
}

impl Simulated {
    /// A GPU with a latency of 20 µs and a link of 12 GB/s.
    pub fn gpu(speed: f64) -> Self {
        Self { speed, latency: 20e-6, bytes_a_second: 12e9, kind: DeviceKind::GPU }
    }
}

/// The machine that runs the scheduler of a cluster. Its devices are peers, and all that they move
/// to or from the host's memory shares its one link.
#[derive(Clone, Copy, Debug)]
pub struct Controller {
    /// The seconds that it spends on each dispatch, beside the scheduler's own work.
    pub dispatch: f64,
    /// The speed of its link.
    pub bytes_a_second: f64,
    /// Whether the real time of the scheduler's own work passes on the clock.
    pub is_timed: bool,
}

/// The seconds that the groups of a grid take at speed 1, given the kernel's name.
type Cost = Box<dyn Fn(&str, &Grid) -> f64 + Send + Sync>;

/// Some simulated devices under a scheduler. Without a [`Controller`], the scheduler's own work takes
/// no time on its clock.
pub struct Simulation {
    /// The scheduler.
    pub scheduler: Scheduler,
    world: Arc<World>,
}

struct World {
    cost: Cost,
    controller: Option<Controller>,
    state: Mutex<State>,
}

struct State {
    now: f64,
    /// Since when real time has been passing on the clock, if it is.
    timed_from: Option<Instant>,
    devices: Vec<Simulated>,
    /// For each device, when its kernels end and when its transfers do.
    free_at: Vec<[f64; 2]>,
    /// When the transfers over the controller's link end.
    link_free_at: f64,
    are_direct_links_cut: bool,
    /// By their time's bits, which order as the time does, and then by arrival.
    endings: BTreeMap<(u64, u64), (Completion, Result<()>)>,
    dispatches: u64,
}

impl State {
    fn now(&mut self) -> f64 {
        if let Some(from) = &mut self.timed_from {
            let last = std::mem::replace(from, Instant::now());
            self.now += (*from - last).as_secs_f64();
        }
        self.now
    }
}

/// What a command buffer asks for.
#[derive(Clone, Copy, Default)]
struct Demand {
    /// Seconds at speed 1.
    work: Option<f64>,
    host_bytes: u64,
    peer_bytes: u64,
}

impl Simulation {
    /// Begins one at time 0.
    pub fn new(
        devices: &[Simulated],
        config: &Config,
        cost: impl Fn(&str, &Grid) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self::begin(devices, None, config, Box::new(cost))
    }

    /// Begins one whose devices are on other machines.
    pub fn of_cluster(
        devices: &[Simulated],
        controller: Controller,
        config: &Config,
        cost: impl Fn(&str, &Grid) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self::begin(devices, Some(controller), config, Box::new(cost))
    }

    fn begin(
        devices: &[Simulated],
        controller: Option<Controller>,
        config: &Config,
        cost: Cost,
    ) -> Self {
        let (free_at, endings) = (vec![[0.0; 2]; devices.len()], BTreeMap::new());
        let state = Mutex::new(State {
            now: 0.0,
            timed_from: controller.filter(|it| it.is_timed).map(|_| Instant::now()),
            devices: devices.into(),
            free_at,
            link_free_at: 0.0,
            are_direct_links_cut: false,
            endings,
            dispatches: 0,
        });
        let world = Arc::new(World { cost, controller, state });
        let devices = Device::of_target("simulated", world.clone()).expect("they are described");
        let clock = world.clone();
        let clock = Box::new(move || clock.state.lock().unwrap().now());
        Self {
            scheduler: Scheduler::with_clock(&devices, config, clock).expect("there are devices"),
            world,
        }
    }

    /// The time on its clock, in seconds.
    pub fn now(&self) -> f64 {
        self.world.state.lock().unwrap().now()
    }

    /// Changes the speed of a device.
    pub fn set_speed(&self, device: usize, speed: f64) {
        self.world.state.lock().unwrap().devices[device].speed = speed;
    }

    /// Has each copy from a peer fail from now on.
    pub fn cut_direct_links(&self) {
        self.world.state.lock().unwrap().are_direct_links_cut = true;
    }

    /// Moves the clock on until `point` is settled, and gives the seconds that took.
    pub fn run_until(&self, point: &Point) -> raddle::Result<f64> {
        let start = self.now();
        while !point.wait_timeout(Duration::ZERO)? {
            let mut state = self.world.state.lock().unwrap();
            let Some(((time, _), (done, result))) = state.endings.pop_first() else {
                // Only a real thread has work, such as a merge.
                drop(state);
                std::thread::yield_now();
                continue;
            };
            state.now = state.now().max(f64::from_bits(time));
            drop(state);
            done.finish(&result);
        }
        Ok(self.now() - start)
    }
}

/// A buffer is known only by its device.
fn buffer_of(device: u32) -> BufferHandle {
    BufferHandle(u64::from(device) + 1)
}

// SAFETY: it touches no memory. The scheduler gives a device no waits, so it keeps no semaphores.
#[expect(clippy::undocumented_unsafe_blocks, reason = "each uses a live handle as its own type")]
unsafe impl Target for World {
    unsafe fn device_count(&self) -> Result<u32> {
        Ok(self.state.lock().unwrap().devices.len() as u32)
    }

    unsafe fn device_info(&self, device: u32) -> Result<DeviceInfo> {
        let mut info = raddle_mux::cpu::device_info("", "Nobody", 1);
        info.name = Name::new(&format!("simulated device {device}"));
        info.kind = self.state.lock().unwrap().devices[device as usize].kind;
        info.capabilities = Capabilities::SPIRV
            | Capabilities::CHECKED
            | Capabilities::GROUP_RANGES
            | Capabilities::BLOCK_COPIES;
        info.capabilities.set(Capabilities::PEER_COPIES, self.controller.is_some());
        Ok(info)
    }

    unsafe fn create_buffer(&self, device: u32, _: u64, _: MemoryKind) -> Result<BufferHandle> {
        Ok(buffer_of(device))
    }

    unsafe fn destroy_buffer(&self, _: BufferHandle) -> Result<()> {
        Ok(())
    }

    unsafe fn create_semaphore(&self, _: u32) -> Result<SemaphoreHandle> {
        Ok(SemaphoreHandle(1))
    }

    unsafe fn destroy_semaphore(&self, _: SemaphoreHandle) -> Result<()> {
        Ok(())
    }

    unsafe fn create_module(
        &self,
        _: u32,
        _: List<'_, u8>,
        _: List<'_, Specialization>,
        _: bool,
    ) -> Result<ModuleHandle> {
        Ok(ModuleHandle(1))
    }

    unsafe fn destroy_module(&self, _: ModuleHandle) -> Result<()> {
        Ok(())
    }

    unsafe fn create_kernel(
        &self,
        _: u32,
        _: ModuleHandle,
        name: List<'_, u8>,
    ) -> Result<KernelHandle> {
        Ok(KernelHandle(into_handle(name.text().into_owned())))
    }

    unsafe fn destroy_kernel(&self, kernel: KernelHandle) -> Result<()> {
        unsafe { release::<String>(kernel.0) }
    }

    unsafe fn create_commands(
        &self,
        device: u32,
        commands: List<'_, Command<'_>>,
    ) -> Result<CommandsHandle> {
        let mut demand = Demand::default();
        for command in commands.iter() {
            match command {
                Command::Launch(launch) => {
                    let name = unsafe { object::<String>(launch.kernel.0) };
                    *demand.work.get_or_insert(0.0) += (self.cost)(&name, &launch.grid);
                }
                Command::Read { source: region, .. }
                | Command::Write { destination: region, .. } => demand.host_bytes += region.size,
                Command::Copy { source, .. } if source.buffer != buffer_of(device) => {
                    demand.peer_bytes += source.size
                }
                Command::CopyBlock { source: Place::Buffer(source), extent, .. }
                    if source.region.buffer != buffer_of(device) =>
                {
                    demand.peer_bytes += extent.iter().product::<u64>()
                }
                Command::CopyBlock { extent, .. } => {
                    demand.host_bytes += extent.iter().product::<u64>()
                }
                _ => {}
            }
        }
        Ok(CommandsHandle(into_handle(demand)))
    }

    unsafe fn destroy_commands(&self, commands: CommandsHandle) -> Result<()> {
        unsafe { release::<Demand>(commands.0) }
    }

    unsafe fn dispatch(
        &self,
        device: u32,
        commands: CommandsHandle,
        waits: List<'_, raddle_mux::Point>,
        _: List<'_, raddle_mux::Point>,
        done: Completion,
    ) -> Result<()> {
        assert!(waits.is_empty(), "a simulated device is for a scheduler alone");
        let Demand { work, host_bytes, peer_bytes } = *unsafe { object::<Demand>(commands.0) };
        let state = &mut *self.state.lock().unwrap();
        let Simulated { speed, latency, bytes_a_second, .. } = state.devices[device as usize];
        state.now = state.now() + self.controller.map_or(0.0, |it| it.dispatch);
        let free_at = &mut state.free_at[device as usize][usize::from(work.is_none())];
        *free_at = free_at.max(state.now)
            + latency
            + work.unwrap_or(0.0) / speed
            + (host_bytes + peer_bytes) as f64 / bytes_a_second;
        if let Some(controller) = self.controller.filter(|_| host_bytes > 0) {
            let seconds = host_bytes as f64 / controller.bytes_a_second;
            state.link_free_at = state.link_free_at.max(state.now) + seconds;
            *free_at = free_at.max(state.link_free_at);
        }
        let result = match peer_bytes > 0 && state.are_direct_links_cut {
            true => Err(Error::new(ErrorKind::Other, "the cable is cut")),
            false => Ok(()),
        };
        state.dispatches += 1;
        state.endings.insert((free_at.to_bits(), state.dispatches), (done, result));
        Ok(())
    }
}
