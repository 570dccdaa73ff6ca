//! Finding and dividing devices.

use opencl_sys::*;

use super::call::status;
use super::platform::{check_listing, chosen};
use super::pointer::{In, Out};
use crate::error::{Result, ensure, refuse};
use crate::handle::{Handle, Shared};
use crate::objects::device::Device;
use crate::objects::platform::Platform;
use crate::objects::progress::now;

/// The platform's devices of these types.
pub fn of_type(platform: &Platform, types: cl_device_type) -> Result<Vec<Shared<Device>>> {
    const KNOWN: cl_device_type = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    let is_valid = types == CL_DEVICE_TYPE_ALL || types != 0 && types & !KNOWN == 0;
    ensure!(is_valid, CL_INVALID_DEVICE_TYPE, "{types:#x} is no type of device");
    let wanted = |(index, device): &(usize, &Shared<Device>)| {
        types & device.kind() != 0 || *index == 0 && types & CL_DEVICE_TYPE_DEFAULT != 0
    };
    let devices = platform.devices().iter().enumerate().filter(wanted);
    let devices: Vec<_> = devices.map(|(_, device)| device.clone()).collect();
    ensure!(!devices.is_empty(), CL_DEVICE_NOT_FOUND, "there is no device of type {types:#x}");
    Ok(devices)
}

pub extern "C" fn clGetDeviceIDs(
    platform: Handle<Platform>,
    types: cl_device_type,
    room: cl_uint,
    devices: Out<Handle<Device>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        let platform = chosen(platform)?;
        check_listing(room, devices, count)?;
        count.set(0);
        let found = of_type(&platform, types)?;
        devices.fill(room as usize, found.iter().map(|device| device.handle()));
        count.set(found.len() as cl_uint);
        Ok(())
    })
}

/// The compute units of each part that `properties` ask for, and the list up to its end.
fn parts(
    device: &Device,
    properties: In<'_, cl_device_partition_property>,
) -> Result<(Vec<u32>, Vec<cl_device_partition_property>)> {
    let has = device.info().compute_units;
    let units = |count: &isize| match u32::try_from(*count) {
        Ok(count) if count <= has => Ok(count),
        _ => {
            refuse!(CL_INVALID_DEVICE_PARTITION_COUNT, "a part cannot have {count} of {has} units")
        }
    };
    ensure!(device.is_divisible(), CL_INVALID_VALUE, "{} cannot be divided", device.name());
    let list = properties.terminated(1);
    match list {
        [CL_DEVICE_PARTITION_EQUALLY, each, 0] => {
            let each = units(each)?;
            ensure!(each < has, CL_DEVICE_PARTITION_FAILED, "one part would be the whole device");
            Ok((vec![each; (has / each) as usize], list.into()))
        }
        [CL_DEVICE_PARTITION_BY_COUNTS, counts @ .., 0] => {
            let counts = counts.iter().map(units).collect::<Result<Vec<_>>>()?;
            let total: u64 = counts.iter().map(|&count| u64::from(count)).sum();
            let fits = (1..=has.into()).contains(&total);
            ensure!(
                fits,
                CL_INVALID_DEVICE_PARTITION_COUNT,
                "the parts have {total} of {has} units"
            );
            Ok((counts, [list, &[0]].concat()))
        }
        _ => refuse!(CL_INVALID_VALUE, "a device is divided equally or by counts"),
    }
}

pub extern "C" fn clCreateSubDevices(
    device: Handle<Device>,
    properties: In<cl_device_partition_property>,
    room: cl_uint,
    devices: Out<Handle<Device>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        let device = device.get()?;
        let (units, partition) = parts(&device, properties)?;
        if !devices.is_null() {
            let (room, parts) = (room as usize, units.len());
            ensure!(
                parts <= room,
                CL_INVALID_VALUE,
                "there are {parts} parts, but room for {room}"
            );
            devices
                .fill(room, Device::divide(&device, &units, &partition)?.iter().map(|d| d.give()));
        }
        count.set(units.len() as cl_uint);
        Ok(())
    })
}

pub extern "C" fn clRetainDevice(device: Handle<Device>) -> cl_int {
    status(|| if device.get()?.parent.is_some() { device.retain() } else { Ok(()) })
}

pub extern "C" fn clReleaseDevice(device: Handle<Device>) -> cl_int {
    let is_whole = || device.get().is_ok_and(|device| device.parent.is_none());
    status(|| if is_whole() { Ok(()) } else { device.release() })
}

pub extern "C" fn clGetDeviceAndHostTimer(
    device: Handle<Device>,
    on_device: Out<cl_ulong>,
    on_host: Out<cl_ulong>,
) -> cl_int {
    status(|| {
        device.get()?;
        ensure!(!on_device.is_null() && !on_host.is_null(), CL_INVALID_VALUE, "a result is null");
        let time = now();
        on_device.set(time);
        on_host.set(time);
        Ok(())
    })
}

pub extern "C" fn clGetHostTimer(device: Handle<Device>, on_host: Out<cl_ulong>) -> cl_int {
    clGetDeviceAndHostTimer(device, on_host, on_host)
}
