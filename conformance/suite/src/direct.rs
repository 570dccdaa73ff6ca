//! Calling a target with nothing between, as the runtime does.
//!
//! The runtime hides some faults of a target, since it keeps its own record of semaphores and
//! failures. A test that comes this way must itself keep to valid usage.

use std::collections::{BTreeSet, HashMap};
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex};

use bytemuck::Pod;
use raddle_mux::abi::Proxy;
use raddle_mux::cpu::Memory;
use raddle_mux::{
    Argument, BufferHandle, Callback, Capabilities, Command, CommandsHandle, Completion,
    DeviceInfo, Error, ErrorKind, Flush, Grid, ImageHandle, ImageInfo, KernelHandle, Launch, List,
    MemoryKind, ModuleHandle, Pitched, Point, Region, Result, SemaphoreHandle, Specialization,
    Target,
};

use crate::Context;
use crate::check::{Outcome, blame, equal, holds};

/// The kernels that the tests of the contract launch.
pub const KERNELS: &[u8] = include_bytes!("tests/contract.spv");

/// Makes a call on the target of a [`Direct`].
macro_rules! call {
    ($direct:expr, $call:ident($($argument:expr),*)) => {{
        // SAFETY: the tests keep to valid usage, and a `Direct` keeps their objects alive.
        let result = unsafe { raddle_mux::Target::$call($direct.target $(, $argument)*) };
        $crate::check::blame(concat!("the call `", stringify!($call), "`"), result)
    }};
}
pub(crate) use call;

/// A device, and the objects that a test has made on it. They are destroyed with it, unless the
/// test has failed with work still running.
pub struct Direct<'a> {
    pub target: &'a Proxy,
    pub index: u32,
    pub info: DeviceInfo,
    objects: Mutex<Vec<Object>>,
    dispatches: Mutex<Vec<Done>>,
    /// The kinds of command in each command buffer, for the report of a failure.
    kinds: Mutex<HashMap<CommandsHandle, String>>,
}

enum Object {
    Buffer(BufferHandle),
    Image(ImageHandle),
    Module(ModuleHandle),
    Kernel(KernelHandle),
    Commands(CommandsHandle),
    Semaphore(SemaphoreHandle),
    SubDevice(u32),
    Host { _memory: Box<dyn Send> },
}

impl<'a> Direct<'a> {
    pub fn new(cx: &'a Context) -> Self {
        Self::at(cx.device.driver(), cx.device.index(), *cx.device.info())
    }

    fn at(target: &'a Proxy, index: u32, info: DeviceInfo) -> Self {
        let (objects, dispatches, kinds) = Default::default();
        Self { target, index, info, objects, dispatches, kinds }
    }

    /// The same device, for objects that are to be destroyed sooner.
    pub fn borrowed(&self) -> Self {
        Self::at(self.target, self.index, self.info)
    }

    /// Another device of the target whose buffers this one can copy from, if there is one.
    pub fn peer(&self) -> Result<Option<Self>> {
        for index in (0..call!(self, device_count())?).filter(|&index| index != self.index) {
            let other = Self::at(self.target, index, call!(self, device_info(index))?);
            if self.has(Capabilities::PEER_COPIES) && other.has(Capabilities::PEER_COPIES) {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }

    pub fn has(&self, capability: Capabilities) -> bool {
        self.info.capabilities.contains(capability)
    }

    fn keep<H: Copy>(&self, handle: H, object: fn(H) -> Object) -> H {
        self.objects.lock().unwrap().push(object(handle));
        handle
    }

    fn keep_on_host(&self, memory: Box<dyn Send>) {
        self.objects.lock().unwrap().push(Object::Host { _memory: memory });
    }

    /// The kinds of memory that the device has.
    pub fn kinds(&self) -> Vec<MemoryKind> {
        let kinds = [
            (MemoryKind::DeviceLocal, Capabilities::empty()),
            (MemoryKind::HostVisible, Capabilities::HOST_VISIBLE),
            (MemoryKind::Shared, Capabilities::SHARED_ADDRESSES),
        ];
        kinds.into_iter().filter(|&(_, needs)| self.has(needs)).map(|(kind, _)| kind).collect()
    }

    /// All of a new buffer.
    pub fn buffer(&self, size: usize) -> Result<Region> {
        self.buffer_in(MemoryKind::DeviceLocal, size)
    }

    pub fn buffer_in(&self, kind: MemoryKind, size: usize) -> Result<Region> {
        let buffer = call!(self, create_buffer(self.index, size as u64, kind))?;
        Ok(Region { buffer: self.keep(buffer, Object::Buffer), offset: 0, size: size as u64 })
    }

    pub fn buffer_of<T: Pod>(&self, contents: &[T]) -> Result<Region> {
        let region = self.buffer(size_of_val(contents))?;
        self.run(&[write(self.host(contents), region)])?;
        Ok(region)
    }

    pub fn wrap(&self, host: Host) -> Result<Region> {
        let buffer = call!(self, wrap_buffer(self.index, host.address(), host.size as u64))?;
        Ok(Region { buffer: self.keep(buffer, Object::Buffer), offset: 0, size: host.size as u64 })
    }

    pub fn mapping(&self, region: Region) -> Outcome<Host> {
        let address = call!(self, buffer_address(region.buffer))?;
        holds("the address of a buffer", address, "not null", |address| !address.is_null())?;
        let address = address.expose_provenance() + region.offset as usize;
        Ok(Host { address, size: region.size as usize })
    }

    pub fn flush(&self, region: Region, to: Flush) -> Result<()> {
        offered(call!(self, flush(&region, to))).map(drop)
    }

    /// A copy of `contents` in the host's memory, aligned to 128.
    pub fn host<T: Pod>(&self, contents: &[T]) -> Host {
        let memory = Memory::new(size_of_val(contents)).expect("room on the host");
        let host = Host { address: memory.address().expose_provenance(), size: memory.size() };
        host.set(contents);
        self.keep_on_host(Box::new(memory));
        host
    }

    /// What a region holds, by way of a `Read`.
    pub fn contents<T: Pod>(&self, region: Region) -> Result<Vec<T>> {
        let host = self.host(&vec![0xa5u8; region.size as usize]);
        self.run(&[read(region, host)])?;
        Ok(host.get())
    }

    pub fn image(&self, info: &ImageInfo, storage: Option<&Pitched>) -> Result<ImageHandle> {
        Ok(self.keep(call!(self, create_image(self.index, info, storage))?, Object::Image))
    }

    pub fn module(
        &self,
        spirv: &[u8],
        values: &[Specialization],
        checked: bool,
    ) -> Result<ModuleHandle> {
        let (spirv, values) = (List::new(spirv), List::new(values));
        let module = call!(self, create_module(self.index, spirv, values, checked))?;
        Ok(self.keep(module, Object::Module))
    }

    pub fn kernel_of(&self, module: ModuleHandle, name: &str) -> Result<KernelHandle> {
        let kernel = call!(self, create_kernel(self.index, module, List::new(name.as_bytes())))?;
        Ok(self.keep(kernel, Object::Kernel))
    }

    /// One of [`KERNELS`], checked if the device can check.
    pub fn kernel(&self, name: &str) -> Result<KernelHandle> {
        self.kernel_of(self.module(KERNELS, &[], self.has(Capabilities::CHECKED))?, name)
    }

    /// One of [`KERNELS`], unchecked, and then checked if the device can check.
    pub fn kernels(&self, name: &str) -> Result<Vec<KernelHandle>> {
        let modes =
            [false, true].into_iter().take(1 + usize::from(self.has(Capabilities::CHECKED)));
        modes.map(|checked| self.kernel_of(self.module(KERNELS, &[], checked)?, name)).collect()
    }

    pub fn semaphore(&self) -> Result<SemaphoreHandle> {
        Ok(self.keep(call!(self, create_semaphore(self.index))?, Object::Semaphore))
    }

    /// The value 1 of a new semaphore.
    pub fn point(&self) -> Result<Point> {
        Ok(Point { semaphore: self.semaphore()?, value: 1 })
    }

    pub fn sub_device(&self, first: u32, units: u32) -> Result<Direct<'_>> {
        let index = call!(self, create_sub_device(self.index, first, units))?;
        let info = call!(self, device_info(self.keep(index, Object::SubDevice)))?;
        Ok(Self::at(self.target, index, info))
    }

    pub fn callback<F: Fn() -> bool + Send + Sync + 'static>(&self, body: F) -> Command<'static> {
        unsafe extern "C" fn call<F: Fn() -> bool>(context: *const c_void) -> bool {
            // SAFETY: the context is the `F` that is kept below.
            unsafe { (*context.cast::<F>())() }
        }
        let body = Arc::new(body);
        let context = Arc::as_ptr(&body).cast();
        self.keep_on_host(Box::new(body));
        Command::Callback(Callback { context, call: call::<F> })
    }

    pub fn commands(&self, commands: &[Command<'_>]) -> Result<CommandsHandle> {
        let kinds =
            Vec::from_iter(commands.iter().map(name_of).collect::<BTreeSet<_>>()).join(", ");
        let handle = call!(self, create_commands(self.index, List::new(commands)));
        let handle = blame(format_args!("the call `create_commands`, of [{kinds}]"), handle)?;
        self.kinds.lock().unwrap().insert(handle, kinds);
        Ok(self.keep(handle, Object::Commands))
    }

    pub fn dispatch(
        &self,
        commands: CommandsHandle,
        waits: &[Point],
        signals: &[Point],
    ) -> Result<Done> {
        self.dispatch_then(commands, waits, signals, || ())
    }

    /// A dispatch whose completion calls `then`.
    pub fn dispatch_then(
        &self,
        commands: CommandsHandle,
        waits: &[Point],
        signals: &[Point],
        then: impl FnOnce() + Send + 'static,
    ) -> Result<Done> {
        let (mut done, completion) = Done::new(then);
        if let Some(kinds) = self.kinds.lock().unwrap().get(&commands) {
            done.name = format!("a dispatch of [{kinds}]");
        }
        self.dispatches.lock().unwrap().push(done.clone());
        let (waits, signals) = (List::new(waits), List::new(signals));
        call!(self, dispatch(self.index, commands, waits, signals, completion))?;
        Ok(done)
    }

    /// Makes a command buffer, and dispatches it.
    pub fn submit(
        &self,
        commands: &[Command<'_>],
        waits: &[Point],
        signals: &[Point],
    ) -> Result<Done> {
        self.dispatch(self.commands(commands)?, waits, signals)
    }

    pub fn run(&self, commands: &[Command<'_>]) -> Result<()> {
        self.submit(commands, &[], &[])?.wait()
    }

    /// Commands that keep any device busy for a while, and touch nothing else.
    pub fn ballast(&self) -> Result<Vec<Command<'static>>> {
        const HALF: usize = 1 << 20;
        let buffer = self.buffer(2 * HALF)?;
        let (left, right) = (buffer.part(0, HALF), buffer.part(HALF, HALF));
        Ok([copy(left, right), copy(right, left)].repeat(32))
    }

    /// Waits for every dispatch, and destroys every object.
    pub fn close(mut self) -> Outcome {
        let dispatches = self.dispatches.lock().unwrap().clone();
        dispatches.iter().for_each(|done| drop(done.wait()));
        blame("a `destroy_` call", self.destroy())?;
        dispatches.iter().try_for_each(|done| equal("calls of a completion", 1, done.calls()))
    }

    fn destroy(&mut self) -> Result<()> {
        let target = self.target;
        // SAFETY: no dispatch is unfinished, and an object refers only to earlier ones.
        let destroy = |object| unsafe {
            match object {
                Object::Buffer(buffer) => target.destroy_buffer(buffer),
                Object::Image(image) => target.destroy_image(image),
                Object::Module(module) => target.destroy_module(module),
                Object::Kernel(kernel) => target.destroy_kernel(kernel),
                Object::Commands(commands) => target.destroy_commands(commands),
                Object::Semaphore(semaphore) => target.destroy_semaphore(semaphore),
                Object::SubDevice(index) => target.destroy_sub_device(index),
                Object::Host { .. } => Ok(()),
            }
        };
        self.objects.get_mut().unwrap().drain(..).rev().try_for_each(destroy)
    }
}

impl Drop for Direct<'_> {
    fn drop(&mut self) {
        if self.dispatches.get_mut().unwrap().iter().all(|done| done.calls() > 0) {
            // The tests of destroying call `close`, which reports.
            let _ = self.destroy();
        } else {
            std::mem::forget(std::mem::take(&mut self.objects));
        }
    }
}

fn name_of(command: &Command<'_>) -> &'static str {
    match command {
        Command::Read { .. } => "Read",
        Command::Write { .. } => "Write",
        Command::Copy { .. } => "Copy",
        Command::Fill { .. } => "Fill",
        Command::Launch(_) => "Launch",
        Command::CopyBlock { .. } => "CopyBlock",
        Command::FillImage { .. } => "FillImage",
        Command::Callback(_) => "Callback",
        Command::Query { .. } => "Query",
        _ => "a newer command",
    }
}

/// `None` if the target leaves the call out.
pub fn offered<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind == ErrorKind::NotOffered => Ok(None),
        result => result.map(Some),
    }
}

/// The record of a completion.
#[derive(Clone)]
pub struct Done {
    record: Arc<Record>,
    name: String,
}

struct Record {
    /// For each call, its place among those of all completions, and what it said.
    calls: Mutex<Vec<(u64, Result<()>)>>,
    called: Condvar,
    then: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Done {
    /// The completion is made as C would make it, so that a second call is counted and is harmless.
    pub fn new(then: impl FnOnce() + Send + 'static) -> (Self, Completion) {
        #[repr(C)]
        struct Fields(*const Record, unsafe extern "C" fn(*const Record, u32, List<'_, u8>));

        unsafe extern "C" fn call(record: *const Record, status: u32, message: List<'_, u8>) {
            static CALLS: AtomicU64 = AtomicU64::new(0);
            let place = CALLS.fetch_add(1, Ordering::SeqCst);
            // SAFETY: the record is never freed.
            let record = unsafe { &*record };
            let then = record.then.lock().unwrap().take();
            if let Some(then) = then {
                then();
            }
            let result = match status {
                0 => Ok(()),
                _ => Err(Error::from_status(status, message.text().into_owned())),
            };
            record.calls.lock().unwrap().push((place, result));
            record.called.notify_all();
        }

        let then = Mutex::new(Some(Box::new(then) as Box<_>));
        let record = Arc::new(Record { calls: Mutex::default(), called: Condvar::new(), then });
        let fields = Fields(Arc::into_raw(record.clone()), call);
        let done = Self { record, name: "a dispatch".into() };
        // SAFETY: the ABI fixes this layout.
        (done, unsafe { std::mem::transmute::<Fields, Completion>(fields) })
    }

    fn first_call(&self) -> (u64, Result<()>) {
        let calls = self.record.calls.lock().unwrap();
        self.record.called.wait_while(calls, |calls| calls.is_empty()).unwrap()[0].clone()
    }

    pub fn wait(&self) -> Result<()> {
        blame(&self.name, self.first_call().1)
    }

    /// Waits for both, and says whether this one was called first.
    pub fn precedes(&self, other: &Self) -> bool {
        self.first_call().0 < other.first_call().0
    }

    pub fn calls(&self) -> usize {
        self.record.calls.lock().unwrap().len()
    }
}

/// Bytes of the host's, which live as long as the [`Direct`] that gave them.
#[derive(Clone, Copy, Debug)]
pub struct Host {
    address: usize,
    size: usize,
}

impl Host {
    pub fn address(self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address)
    }

    pub fn get<T: Pod>(self) -> Vec<T> {
        // SAFETY: the bytes are alive, and a test looks only when no command should write them.
        bytemuck::pod_collect_to_vec(unsafe {
            std::slice::from_raw_parts(self.address(), self.size)
        })
    }

    pub fn set<T: Pod>(self, contents: &[T]) {
        assert_eq!(size_of_val(contents), self.size);
        // SAFETY: the bytes are alive, and a test writes only when no command should use them.
        unsafe { self.address().copy_from(contents.as_ptr().cast(), self.size) }
    }
}

/// Bytes that can be sliced.
pub trait Part {
    fn part(self, offset: usize, size: usize) -> Self;
}

impl Part for Host {
    fn part(self, offset: usize, size: usize) -> Self {
        assert!(offset + size <= self.size);
        Self { address: self.address + offset, size }
    }
}

impl Part for Region {
    fn part(self, offset: usize, size: usize) -> Self {
        assert!(offset + size <= self.size as usize);
        Self { offset: self.offset + offset as u64, size: size as u64, ..self }
    }
}

pub fn read(source: Region, destination: Host) -> Command<'static> {
    assert_eq!(source.size, destination.size as u64);
    Command::Read { source, destination: destination.address() }
}

pub fn write(source: Host, destination: Region) -> Command<'static> {
    assert_eq!(source.size as u64, destination.size);
    Command::Write { source: source.address(), destination }
}

pub fn copy(source: Region, destination: Region) -> Command<'static> {
    assert_eq!(source.size, destination.size);
    Command::Copy { source, destination }
}

pub fn fill(destination: Region, pattern: &[u8]) -> Command<'_> {
    assert!(destination.size.is_multiple_of(pattern.len() as u64));
    Command::Fill { destination, pattern: List::new(pattern) }
}

pub fn launch<'a>(kernel: KernelHandle, grid: Grid, arguments: &'a [Argument<'a>]) -> Command<'a> {
    Command::Launch(Launch {
        kernel,
        grid,
        arguments: List::new(arguments),
        reached: List::new(&[]),
    })
}

pub fn value(value: &impl Pod) -> Argument<'_> {
    Argument::Value(List::new(bytemuck::bytes_of(value)))
}

/// All the groups of a grid with no offset.
pub fn grid(global: &[u64], local: &[u32]) -> Grid {
    let dimensions = global.len() as u32;
    let global = std::array::from_fn(|d| global.get(d).copied().unwrap_or(1));
    let local = std::array::from_fn(|d| local.get(d).copied().unwrap_or(1));
    let group_count = std::array::from_fn(|d| global[d].div_ceil(local[d].into()));
    Grid { dimensions, local, global, offset: [0; 3], first_group: [0; 3], group_count }
}

/// Bytes that a seed fixes. None is 0, so none looks like new memory.
pub fn noise(seed: usize, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed as u64).fill(&mut bytes);
    bytes.iter_mut().for_each(|byte| *byte = (*byte).max(1));
    bytes
}
