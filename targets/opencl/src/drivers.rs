//! Finding the platforms: through the system's loader, or through the vendors' own libraries.

use std::ffi::{OsStr, OsString, c_char, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use libloading::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;
use raddle_mux::{Error, ErrorKind, Result};

use crate::api::{self, Api, Functions, ask};

/// Where the loader may be. Android has only the name without a version.
const LOADERS: &[&str] = if cfg!(target_os = "macos") {
    &["/System/Library/Frameworks/OpenCL.framework/OpenCL"]
} else {
    &["libOpenCL.so.1", "libOpenCL.so"]
};
const VENDORS: &str = "/etc/OpenCL/vendors";
/// Its devices are ours already.
const OWN_PLATFORM: &str = "Raddle";
pub const OCLGRIND: &str = "Oclgrind";

static BYPASSES_LOADER: AtomicBool = AtomicBool::new(false);

/// Has the target find drivers by their `.icd` files, and never call the system's loader. It is for
/// code that the loader may be calling, such as an OpenCL driver, and must come before the target
/// is first opened.
pub fn bypass_loader() {
    BYPASSES_LOADER.store(true, Ordering::Relaxed);
}

#[derive(Clone)]
pub struct Platform {
    pub api: &'static Api,
    pub id: cl_platform_id,
    pub name: String,
}

// SAFETY: any thread may use a platform.
unsafe impl Send for Platform {}
// SAFETY: as above.
unsafe impl Sync for Platform {}

/// Each platform but our own, or why it cannot be used.
pub fn platforms() -> &'static [Result<Platform>] {
    static PLATFORMS: OnceLock<Vec<Result<Platform>>> = OnceLock::new();
    PLATFORMS.get_or_init(|| {
        let mut all =
            if BYPASSES_LOADER.load(Ordering::Relaxed) { of_vendors() } else { of_loader() };
        // Two files may name one library.
        let mut seen = std::collections::HashSet::new();
        all.retain(|it| {
            it.as_ref().map_or(true, |it| it.name != OWN_PLATFORM && seen.insert(it.id))
        });
        all
    })
}

impl Platform {
    /// # Safety
    /// `id` is a platform, which `functions` serve.
    pub unsafe fn new(functions: Functions, id: cl_platform_id) -> Result<Self> {
        let mut api = Api::new(functions);
        // SAFETY: the caller vouches for the platform.
        let name = unsafe { ask!(text, &api, clGetPlatformInfo(id, CL_PLATFORM_NAME)) }?;
        api.turns = (name == OCLGRIND).then(Mutex::default);
        Ok(Self { api: Box::leak(Box::new(api)), id, name })
    }

    pub fn devices(&self) -> Result<Vec<cl_device_id>> {
        let name = "clGetDeviceIDs";
        self.api.with(name, self.api.functions.clGetDeviceIDs, |get| {
            // SAFETY: the platform is live, and the room is as stated.
            handles(name, CL_DEVICE_NOT_FOUND, |room, first, count| unsafe {
                get(self.id, CL_DEVICE_TYPE_ALL, room, first, count)
            })
        })
    }
}

/// The platforms or devices that `list` gives. It has the status `none` if there are none.
fn handles(
    function: &str,
    none: cl_int,
    list: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> cl_int,
) -> Result<Vec<*mut c_void>> {
    let mut count = 0;
    let status = list(0, null_mut(), &mut count);
    if status == none || status == CL_SUCCESS && count == 0 {
        return Ok(Vec::new());
    }
    api::check(function, status)?;
    let mut handles = vec![null_mut(); count as usize];
    api::check(function, list(count, handles.as_mut_ptr(), null_mut()))?;
    handles.retain(|handle| !handle.is_null());
    Ok(handles)
}

type ListPlatforms = unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;

/// # Safety
/// `list` is `clGetPlatformIDs`, or a driver's twin of it.
unsafe fn platform_ids(list: ListPlatforms) -> Result<Vec<cl_platform_id>> {
    // SAFETY: the room is as stated.
    let list = |room, first, count| unsafe { list(room, first, count) };
    handles("clGetPlatformIDs", CL_PLATFORM_NOT_FOUND_KHR, list)
}

fn open(name: &OsStr) -> std::result::Result<ManuallyDrop<Library>, libloading::Error> {
    // SAFETY: whoever installed a driver or a loader vouches for it.
    unsafe { Library::new(name) }.map(ManuallyDrop::new)
}

fn of_loader() -> Vec<Result<Platform>> {
    let Some(loader) = LOADERS.iter().find_map(|name| open(name.as_ref()).ok()) else {
        return Vec::new();
    };
    // SAFETY: the library is a loader, which stays loaded, and the platforms are its own.
    unsafe {
        let functions = Functions::of_loader(&loader);
        let list = loader.get("clGetPlatformIDs").map_err(|_| api::missing("clGetPlatformIDs"));
        match list.and_then(|list| platform_ids(*list)) {
            Ok(ids) => ids.into_iter().map(|id| Platform::new(functions, id)).collect(),
            Err(error) => vec![Err(error)],
        }
    }
}

fn of_vendors() -> Vec<Result<Platform>> {
    let platforms = |library: OsString| {
        let ids = vendor_platform_ids(&library).map_err(|error| {
            Error::new(error.kind, format!("{}: {error}", Path::new(&library).display()))
        });
        match ids {
            // SAFETY: a driver listed them.
            Ok(ids) => ids.into_iter().map(|id| unsafe { of_table(id) }).collect(),
            Err(error) => vec![Err(error)],
        }
    };
    vendor_libraries().into_iter().flat_map(platforms).collect()
}

/// The libraries that a loader would open.
fn vendor_libraries() -> Vec<OsString> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let listed = variable("OCL_ICD_FILENAMES").unwrap_or_default();
    let mut libraries = Vec::from_iter(std::env::split_paths(&listed).map(PathBuf::into_os_string));
    let place = raddle_mux::env::OPENCL_VENDORS.get().or(variable("OCL_ICD_VENDORS"));
    let place = PathBuf::from(place.unwrap_or(VENDORS.into()));
    let is_icd = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "icd");
    let mut files = Vec::new();
    match place.read_dir() {
        Ok(entries) => files.extend(entries.flatten().map(|entry| entry.path()).filter(is_icd)),
        Err(_) if is_icd(&place) => files.push(Path::new(VENDORS).join(place)),
        Err(_) => libraries.extend(place.is_file().then(|| place.into())),
    }
    files.sort();
    let texts = files.iter().filter(|file| file.is_file()).flat_map(std::fs::read_to_string);
    libraries.extend(texts.map(|text| text.lines().next().unwrap_or_default().trim().into()));
    libraries.retain(|library| !library.is_empty());
    libraries
}

fn vendor_platform_ids(library: &OsStr) -> Result<Vec<cl_platform_id>> {
    type Find = unsafe extern "C" fn(*const c_char) -> Option<ListPlatforms>;
    let library = open(library).map_err(|error| {
        let cause =
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
        Error::new(ErrorKind::Other, format!("the driver cannot be loaded: {cause}"))
    })?;
    // SAFETY: functions of these names have these types, and the library stays loaded.
    unsafe {
        let find = library.get::<Find>("clGetExtensionFunctionAddress");
        let list = find.ok().and_then(|find| find(c"clIcdGetPlatformIDsKHR".as_ptr()));
        platform_ids(list.ok_or_else(|| api::missing("clIcdGetPlatformIDsKHR"))?)
    }
}

/// # Safety
/// `id` is a platform of an installable driver.
unsafe fn of_table(id: cl_platform_id) -> Result<Platform> {
    // SAFETY: such a platform starts with its table, which is as long as its version says.
    unsafe {
        let table = *id.cast::<*const cl_icd_dispatch>();
        let get = (*table).clGetPlatformInfo.ok_or_else(|| api::missing("clGetPlatformInfo"))?;
        let stated = api::text(|size, room, needed| {
            api::check("clGetPlatformInfo", get(id, CL_PLATFORM_VERSION, size, room, needed))
        })?;
        Platform::new(Functions::of_table(table, version(&stated)? >= (2, 1)), id)
    }
}

/// The numbers in `OpenCL 3.0 ...`, if they are at least 1.2.
pub fn version(stated: &str) -> Result<(u32, u32)> {
    let numbers = stated.split(' ').nth(1).and_then(|numbers| numbers.split_once('.'));
    let numbers = numbers.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
    numbers.filter(|&numbers| numbers >= (1, 2)).ok_or_else(|| {
        let message = format!("a driver offers {stated:?}; install one of OpenCL 1.2 or later");
        Error::new(ErrorKind::Unsupported, message)
    })
}
