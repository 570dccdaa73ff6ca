//! A device, and the objects that its target makes.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, OnceLock};

use raddle_mux::abi::Proxy;
use raddle_mux::{
    BufferHandle, Capabilities, CommandsHandle, DeviceInfo, ErrorKind, KernelHandle, ModuleHandle,
    SemaphoreHandle, Target,
};

use crate::{Error, Queue, Result, fork};

/// Something that runs kernels. Clones are the same device, and it shows as `TARGET:INDEX`.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    proxy: Arc<Proxy>,
    target: String,
    index: u32,
    info: DeviceInfo,
    lost: OnceLock<Error>,
    /// Held while work takes its place in the order of several buffers, so that they all agree.
    order: Mutex<()>,
}

impl Device {
    pub(crate) fn new(proxy: Arc<Proxy>, target: &str, index: u32, info: DeviceInfo) -> Self {
        let (lost, order) = Default::default();
        Self(Arc::new(Shared { proxy, target: target.to_owned(), index, info, lost, order }))
    }

    /// The name of its target.
    pub fn target(&self) -> &str {
        &self.0.target
    }

    /// Its place among its target's devices.
    pub fn index(&self) -> u32 {
        self.0.index
    }

    /// Its identity and limits.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// Names its compiler. The error says why it has none.
    pub fn compiler(&self) -> Result<String> {
        // SAFETY: the index is this device's.
        let name = self.optional(|target| unsafe { target.compiler(self.index()) })?;
        Ok(name.unwrap_or_else(|| "not stated".into()))
    }

    /// Its queue.
    pub fn queue(&self) -> Queue {
        Queue::new(self.clone())
    }

    /// Its target, for the conformance suite to call directly.
    #[doc(hidden)]
    pub fn driver(&self) -> &Proxy {
        &self.0.proxy
    }

    pub(crate) fn order(&self) -> &Mutex<()> {
        &self.0.order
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

    /// Fails unless `what`, which belongs to `owner`, may be used here.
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

    /// Calls the target, unless the device is lost.
    pub(crate) fn call<T>(&self, call: impl FnOnce(&Proxy) -> raddle_mux::Result<T>) -> Result<T> {
        fork::check()?;
        if let Some(cause) = self.0.lost.get() {
            return Err(cause.clone());
        }
        call(&self.0.proxy).map_err(|error| self.failure(error))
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
            ErrorKind::DeviceLost => self.0.lost.get_or_init(|| Error::target(self, error)).clone(),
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
        f.pad(&format!("{}:{}", self.target(), self.index()))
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
            && let Err(error) = unsafe { self.handle.destroy(&self.device.0.proxy) }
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
