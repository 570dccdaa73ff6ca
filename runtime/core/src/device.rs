//! A device, and the objects that its target makes.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, OnceLock};

use raddle_kernel::reflect::Signature;
use raddle_mux::abi::Proxy;
use raddle_mux::{
    BufferHandle, Capabilities, CommandsHandle, DeviceInfo, ErrorKind, ImageHandle, KernelHandle,
    ModuleHandle, SemaphoreHandle, Target,
};

use crate::{Error, Result, builtin, fork};

/// Something that runs kernels. Clones are the same device. It shows as `TARGET:INDEX`, and the
/// part `N` of a [`partition`](Self::partition) adds `.N`.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    family: Arc<Family>,
    /// What the target calls it.
    raw: u32,
    info: DeviceInfo,
    /// For a sub-device, what it was divided from, and its place among the parts.
    parent: Option<(Device, usize)>,
    builtins: OnceLock<Vec<Signature>>,
    counters: OnceLock<Vec<Counter>>,
}

/// What a device shares with its sub-devices.
struct Family {
    proxy: Arc<Proxy>,
    target: String,
    index: u32,
    lost: OnceLock<Error>,
    /// Held while work takes its place in the order of several buffers, so that they all agree.
    order: Mutex<()>,
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some((parent, _)) = &self.parent
            && fork::check().is_ok()
            // SAFETY: each object and sub-device of this one held it, so they are gone.
            && let Err(error) = unsafe { self.family.proxy.destroy_sub_device(self.raw) }
        {
            parent.failure(error);
        }
    }
}

impl Device {
    pub(crate) fn new(proxy: Arc<Proxy>, target: &str, index: u32, info: DeviceInfo) -> Self {
        let (lost, order) = Default::default();
        let family = Family { proxy, target: target.to_owned(), index, lost, order };
        Self::member(Arc::new(family), index, info, None)
    }

    fn member(
        family: Arc<Family>,
        raw: u32,
        info: DeviceInfo,
        parent: Option<(Self, usize)>,
    ) -> Self {
        let (builtins, counters) = Default::default();
        Self(Arc::new(Shared { family, raw, info, parent, builtins, counters }))
    }

    /// The name of its target.
    pub fn target(&self) -> &str {
        &self.0.family.target
    }

    /// Its place among its target's devices. A sub-device has that of its parent.
    pub fn index(&self) -> u32 {
        self.0.family.index
    }

    /// Its identity and limits.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// Names its compiler. The error says why it has none.
    pub fn compiler(&self) -> Result<String> {
        // SAFETY: the index is this device's.
        let name = self.optional(|target| unsafe { target.compiler(self.raw()) })?;
        Ok(name.unwrap_or_else(|| "not stated".into()))
    }

    /// Its target, for the conformance suite to call directly.
    #[doc(hidden)]
    pub fn driver(&self) -> &Proxy {
        &self.0.family.proxy
    }

    /// What each of its built-in kernels takes.
    pub fn builtins(&self) -> Result<&[Signature]> {
        if !self.has(Capabilities::BUILTINS) {
            return Ok(&[]);
        }
        let read = || {
            // SAFETY: the device has the capability.
            let list = self.call(|target| unsafe { target.builtins(self.raw()) })?;
            builtin::parse(&list)
                .map_err(|problem| self.failure(raddle_mux::Error::new(ErrorKind::Other, problem)))
        };
        Ok(get_or_make(&self.0.builtins, read)?)
    }

    /// What it counts.
    pub fn counters(&self) -> Result<&[Counter]> {
        if !self.has(Capabilities::COUNTERS) {
            return Ok(&[]);
        }
        let counter = |line: &str| {
            let (name, meaning) = line.split_once(':').unwrap_or((line, ""));
            Counter { name: name.trim().into(), meaning: meaning.trim().into() }
        };
        let read = || {
            // SAFETY: the device has the capability.
            let list = self.call(|target| unsafe { target.counters(self.raw()) })?;
            Ok(list.lines().map(counter).collect())
        };
        Ok(get_or_make(&self.0.counters, read)?)
    }

    /// Divides it into sub-devices with these numbers of its compute units. Each has a queue of its
    /// own, and the whole family can use each other's buffers, images and kernels.
    pub fn partition(&self, units: &[u32]) -> Result<Vec<Self>> {
        self.require(Capabilities::SUB_DEVICES, "be divided", "use it whole")?;
        let (total, has) =
            (units.iter().map(|&n| u64::from(n)).sum::<u64>(), self.info().compute_units);
        if units.is_empty() || units.contains(&0) || total > has.into() {
            return Err(Error::Partition { device: self.to_string(), units: units.into(), has });
        }
        let mut first = 0;
        let part = |(place, &units): (usize, &u32)| {
            // SAFETY: the device has the capability, and these units.
            let raw =
                self.call(|target| unsafe { target.create_sub_device(self.raw(), first, units) })?;
            first += units;
            let mut info = self.0.info;
            info.compute_units = units;
            Ok(Self::member(self.0.family.clone(), raw, info, Some((self.clone(), place))))
        };
        units.iter().enumerate().map(part).collect()
    }

    /// The device that it was divided from, if it is a sub-device.
    pub fn parent(&self) -> Option<&Self> {
        self.0.parent.as_ref().map(|(parent, _)| parent)
    }

    /// Whether its command buffers can [copy](crate::Recorder::copy) straight from the buffers of
    /// `other`: both are of one target, and have [`PEER_COPIES`](Capabilities::PEER_COPIES).
    pub fn is_peer_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0.family.proxy, &other.0.family.proxy)
            && self.has(Capabilities::PEER_COPIES)
            && other.has(Capabilities::PEER_COPIES)
    }

    pub(crate) fn raw(&self) -> u32 {
        self.0.raw
    }

    pub(crate) fn order(&self) -> &Mutex<()> {
        &self.0.family.order
    }

    pub(crate) fn largest_allocation(&self) -> u64 {
        self.info().max_buffer_bytes.min(isize::MAX as u64)
    }

    pub(crate) fn has(&self, capability: Capabilities) -> bool {
        self.info().capabilities.contains(capability)
    }

    pub(crate) fn require(
        &self,
        capability: Capabilities,
        action: &'static str,
        cure: &'static str,
    ) -> Result<()> {
        if self.has(capability) {
            return Ok(());
        }
        Err(Error::Incapable { device: self.to_string(), action, cure })
    }

    /// Fails unless `what`, which belongs to `owner`, is of this device's family.
    pub(crate) fn shares(&self, owner: &Self, what: impl fmt::Display) -> Result<()> {
        if Arc::ptr_eq(&self.0.family, &owner.0.family) { Ok(()) } else { self.owns(owner, what) }
    }

    /// Fails unless `what`, which belongs to `owner`, is this very device's.
    pub(crate) fn owns(&self, owner: &Self, what: impl fmt::Display) -> Result<()> {
        if self == owner {
            return Ok(());
        }
        let (what, owner, device) = (what.to_string(), owner.to_string(), self.to_string());
        Err(Error::WrongDevice { what, owner, device })
    }

    /// Fails if `what` needs more bytes than `limit`.
    pub(crate) fn fits(
        &self,
        what: impl fmt::Display,
        bytes: u128,
        limit: u64,
        cure: &'static str,
    ) -> Result<()> {
        if bytes <= limit.into() {
            return Ok(());
        }
        Err(Error::TooLarge {
            what: what.to_string(),
            bytes,
            device: self.to_string(),
            limit,
            cure,
        })
    }

    /// Fails, with the cause, if it has been found to be lost.
    pub fn status(&self) -> Result<()> {
        self.call(|_| Ok(()))
    }

    /// Calls the target, unless the device is lost.
    pub(crate) fn call<T>(&self, call: impl FnOnce(&Proxy) -> raddle_mux::Result<T>) -> Result<T> {
        fork::check()?;
        if let Some(cause) = self.0.family.lost.get() {
            return Err(cause.clone());
        }
        call(&self.0.family.proxy).map_err(|error| self.failure(error))
    }

    /// Makes a call that the target may leave out.
    pub(crate) fn optional<T>(
        &self,
        call: impl FnOnce(&Proxy) -> raddle_mux::Result<T>,
    ) -> Result<Option<T>> {
        self.call(|target| match call(target) {
            Err(error) if error.kind == ErrorKind::NotOffered => Ok(None),
            result => result.map(Some),
        })
    }

    /// Takes in an error of the target's.
    pub(crate) fn failure(&self, error: raddle_mux::Error) -> Error {
        match error.kind {
            ErrorKind::DeviceLost => {
                self.0.family.lost.get_or_init(|| Error::target(self, error)).clone()
            }
            _ => Error::target(self, error),
        }
    }

    /// Makes an object with `create`, which returns a new handle of this device.
    pub(crate) fn create<H: Handle>(
        &self,
        create: impl FnOnce(&Proxy) -> raddle_mux::Result<H>,
    ) -> Result<Owned<H>> {
        Ok(Owned { handle: self.call(create)?, device: self.clone() })
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match &self.0.parent {
            Some((parent, place)) => format!("{parent}.{place}"),
            None => format!("{}:{}", self.target(), self.index()),
        })
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}

/// A target's name for an object.
pub(crate) trait Handle: Copy {
    /// # Safety
    /// The handle is a live one of `target`, and nothing refers to it.
    unsafe fn destroy(self, target: &Proxy) -> raddle_mux::Result<()>;
}

macro_rules! handles {
    ($($handle:ty: $destroy:ident),*) => {$(
        impl Handle for $handle {
            unsafe fn destroy(self, target: &Proxy) -> raddle_mux::Result<()> {
                // SAFETY: the conditions are the same.
                unsafe { target.$destroy(self) }
            }
        }
    )*};
}

handles! {
    BufferHandle: destroy_buffer,
    CommandsHandle: destroy_commands,
    ImageHandle: destroy_image,
    KernelHandle: destroy_kernel,
    ModuleHandle: destroy_module,
    SemaphoreHandle: destroy_semaphore
}

/// An object of a target, destroyed on drop. A struct lists it before the objects that it refers
/// to, so that it goes first.
pub(crate) struct Owned<H: Handle> {
    pub handle: H,
    pub device: Device,
}

impl<H: Handle> Drop for Owned<H> {
    fn drop(&mut self) {
        if fork::check().is_ok()
            // SAFETY: whatever refers to the object holds its owner.
            && let Err(error) = unsafe { self.handle.destroy(&self.device.0.family.proxy) }
        {
            self.device.failure(error);
        }
    }
}

/// The value in `cell`, made now if there is none. An error is not kept, and of two threads that
/// race, one drops what it made.
pub(crate) fn get_or_make<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

/// Something that a device counts. See [`Recorder::counter`](crate::Recorder::counter).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counter {
    /// What it is asked for by.
    pub name: String,
    /// What it counts.
    pub meaning: String,
}
