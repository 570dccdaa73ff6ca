//! The platform.

use opencl_sys::*;

use super::call::status;
use super::info::{Value, unknown, version};
use super::pointer::Out;
use crate::error::{Result, ensure};
use crate::handle::{Handle, Shared};
use crate::objects::extensions::Version;
use crate::objects::platform::{PLATFORM, Platform};

pub const VENDOR: &str = "Raddle";
pub const PROFILE: &str = "FULL_PROFILE";
pub const VERSION: &str = concat!("OpenCL 3.0 Raddle ", env!("CARGO_PKG_VERSION"));
pub const NUMERIC_VERSION: Version = [3, 0, 0];

/// Those that every device has. A loader asks for them before any device may be opened.
const EXTENSIONS: [(&str, Version); 2] =
    [("cl_khr_icd", [1, 0, 0]), ("cl_khr_extended_versioning", [1, 0, 0])];

/// The platform that a handle names, which may be left null.
pub fn chosen(platform: Handle<Platform>) -> Result<Shared<Platform>> {
    if platform.is_null() { Ok(PLATFORM.clone()) } else { platform.get() }
}

/// Checks the last three arguments of a call that lists platforms or devices.
pub fn check_listing<T: Copy>(room: cl_uint, list: Out<T>, count: Out<cl_uint>) -> Result<()> {
    ensure!(room > 0 || list.is_null(), CL_INVALID_VALUE, "the list has no room");
    ensure!(!list.is_null() || !count.is_null(), CL_INVALID_VALUE, "nothing is asked for");
    Ok(())
}

pub extern "C" fn clGetPlatformIDs(
    room: cl_uint,
    platforms: Out<Handle<Platform>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        check_listing(room, platforms, count)?;
        platforms.set(PLATFORM.handle());
        count.set(1);
        Ok(())
    })
}

pub extern "C" fn clGetPlatformInfo(
    platform: Handle<Platform>,
    name: cl_platform_info,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        chosen(platform)?;
        let value: Value = match name {
            CL_PLATFORM_PROFILE => PROFILE.into(),
            CL_PLATFORM_VERSION => VERSION.into(),
            CL_PLATFORM_NUMERIC_VERSION => version(NUMERIC_VERSION).into(),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR | CL_PLATFORM_ICD_SUFFIX_KHR => VENDOR.into(),
            CL_PLATFORM_EXTENSIONS => Value::joined(EXTENSIONS, " "),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => Value::versioned(EXTENSIONS),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => 1u64.into(),
            _ => return Err(unknown(name)),
        };
        value.reply(room, to, size)
    })
}
