//! The table that a target's library exports, and the proxy that calls through it.

use std::any::Any;
use std::ffi::c_void;
use std::mem::{MaybeUninit, offset_of};
use std::path::Path;
use std::sync::Arc;

use super::{Calls, Reply, answer, ask};
use crate::{Capabilities, Error, ErrorKind, List, Open, Result, Target};

/// The version of the ABI.
pub const VERSION: u32 = 1;

/// All that a target offers.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[repr(C)]
pub struct Table {
    /// The [`VERSION`] that it was built for.
    pub version: u32,
    /// Its size in bytes. Calls past the end count as null.
    pub size: u32,
    /// [`Open::NAME`].
    pub name: List<'static, u8>,
    /// [`Open::open`]. It replies with the pointer that every other call takes first.
    pub open: Option<unsafe extern "C" fn(reply: &Reply) -> u32>,
    /// The rest.
    pub calls: Calls,
}

/// Why a table cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TableError {
    /// There is none.
    #[error("its entry point returned no table")]
    Null,
    /// It is of another version.
    #[error(
        "it was built for version {0} of the target ABI, but this is version {VERSION}; rebuild it \
         for this release of Raddle"
    )]
    Version(u32),
    /// Its size is not that of a whole number of calls.
    #[error("its table gives its size as {0} bytes, which no table has")]
    Size(u32),
    /// A required call is null, or past its end.
    #[error("its table lacks the required call `{0}`")]
    Missing(&'static str),
    /// Its name could not be used to select a device.
    #[error(
        "its name {0:?} cannot be selected; use lower-case letters, digits, `-` and `_`, and not \
         \"all\""
    )]
    Name(String),
}

impl Table {
    /// The table of `T`.
    pub const fn of<T: Open>() -> Self {
        unsafe extern "C" fn open<T: Open>(reply: &Reply) -> u32 {
            answer(reply, || Ok(Box::into_raw(Box::new(T::open()?)).cast_const().cast::<c_void>()))
        }
        Self {
            version: VERSION,
            size: size_of::<Self>() as u32,
            name: List::new(T::NAME.as_bytes()),
            open: Some(open::<T>),
            calls: Calls::of::<T>(),
        }
    }

    /// Copies and checks a table that may be older or newer than ours.
    ///
    /// # Safety
    /// `table` is null or points to a version, which, if it is ours, begins a table of the size
    /// that it states. Its name and its functions live for ever.
    pub unsafe fn read(table: *const Self) -> std::result::Result<Self, TableError> {
        if table.is_null() {
            return Err(TableError::Null);
        }
        // SAFETY: every version of the table begins with its version.
        let version = unsafe { table.cast::<u32>().read() };
        if version != VERSION {
            return Err(TableError::Version(version));
        }
        // SAFETY: in this version, the size comes next.
        let size = unsafe { table.cast::<u32>().add(1).read() };
        let bytes = size as usize;
        if bytes < offset_of!(Self, calls) || !bytes.is_multiple_of(size_of::<usize>()) {
            return Err(TableError::Size(size));
        }
        let mut copy = MaybeUninit::<Self>::zeroed();
        // SAFETY: both hold the bytes that are copied, which are whole fields; zero is valid in
        // the other fields.
        let copy = unsafe {
            table.cast::<u8>().copy_to(copy.as_mut_ptr().cast(), bytes.min(size_of::<Self>()));
            copy.assume_init()
        };
        if let Some(call) = copy.open.map_or(Some("open"), |_| copy.calls.missing()) {
            return Err(TableError::Missing(call));
        }
        let allowed = |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        if copy.name.is_empty() || !copy.name.iter().all(allowed) || *copy.name == *b"all" {
            return Err(TableError::Name(copy.name.text().into_owned()));
        }
        Ok(copy)
    }
}

/// An opened target, called through its table.
#[derive(Debug)]
pub struct Proxy {
    pub(crate) target: *const c_void,
    pub(crate) calls: Calls,
    _owner: Option<Arc<dyn Any + Send + Sync>>,
}

// SAFETY: a target may be called from any thread.
unsafe impl Send for Proxy {}
// SAFETY: a target may be called from many threads at once.
unsafe impl Sync for Proxy {}

impl Proxy {
    /// Opens the target of `table`.
    ///
    /// # Safety
    /// The table's functions belong together, and keep the contract of [`Target`].
    pub unsafe fn open(table: &Table) -> Result<Self> {
        let open = table.open.ok_or_else(|| Error::not_offered("open"))?;
        // SAFETY: the caller vouches for the function.
        Ok(Self { target: ask(|reply| unsafe { open(reply) })?, calls: table.calls, _owner: None })
    }

    /// Calls a target that is open already, and keeps it alive.
    #[doc(hidden)]
    pub fn of<T: Target>(target: Arc<T>) -> Self {
        Self { target: Arc::as_ptr(&target).cast(), calls: Calls::of::<T>(), _owner: Some(target) }
    }

    /// What `open` gave, and the calls that take it, for the conformance suite.
    #[doc(hidden)]
    pub fn parts(&self) -> (*const c_void, &Calls) {
        (self.target, &self.calls)
    }

    /// Fails if the table lacks a call that a device with these capabilities must have.
    pub fn check(&self, capabilities: Capabilities) -> Result<()> {
        macro_rules! needs {
            ($($capability:ident: $($call:ident),*;)*) => {$($(
                if capabilities.contains(Capabilities::$capability) && self.calls.$call.is_none() {
                    return Err(Error::new(ErrorKind::NotOffered, concat!(
                        "a device declares ", stringify!($capability), ", but its table lacks `",
                        stringify!($call), "`; add the call, or leave out the capability"
                    )));
                }
            )*)*};
        }
        needs! {
            SPIRV: create_module, destroy_module, create_kernel, destroy_kernel;
            HOST_VISIBLE: buffer_address;
            WRAPPING: wrap_buffer;
            SHARED_ADDRESSES: buffer_address;
            IMAGES: image_access, create_image, destroy_image;
            BUILTINS: builtins, create_kernel, destroy_kernel;
            COUNTERS: counters;
            SUB_DEVICES: create_sub_device, destroy_sub_device;
            CANCELLING: cancel;
        }
        Ok(())
    }
}

/// The function that the library at `path` must export: `libmy-gpu.so.1` has
/// `my_gpu_raddle_target`.
pub fn entry_point_name(path: &Path) -> String {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = file.split('.').next().unwrap_or_default();
    let name = stem.strip_prefix(std::env::consts::DLL_PREFIX).unwrap_or(stem);
    format!("{}_raddle_target", name.replace('-', "_"))
}
