//! The scheduler of every device at hand.

use std::sync::OnceLock;

use raddle_mux::ErrorKind;

use crate::scheduler::{self, Config};
use crate::{Device, DeviceKind, Error, Result, Scheduler};

/// The process's scheduler of the [`distinct`] devices of every target, with the user's
/// [config](Config::load).
pub fn all() -> scheduler::Result<&'static Scheduler> {
    static ALL: OnceLock<scheduler::Result<Scheduler>> = OnceLock::new();
    let make = || Scheduler::new(&distinct(&crate::devices()), &Config::load()?);
    ALL.get_or_init(make).as_ref().map_err(Clone::clone)
}

pub(crate) fn device() -> Result<Device> {
    let failed =
        |error| Error::target("all", raddle_mux::Error::new(ErrorKind::Configuration, error));
    all().map(|scheduler| scheduler.device().clone()).map_err(failed)
}

/// The devices that `names` come to, each once. `all` stands for the [`distinct`] ones.
pub fn named(names: &[impl AsRef<str>]) -> Result<Vec<Device>> {
    let mut devices = Vec::new();
    for name in names {
        let named = match name.as_ref() {
            "all" | "all:0" => distinct(&crate::devices()),
            name => vec![crate::device(name)?],
        };
        let new: Vec<_> = named.into_iter().filter(|device| !devices.contains(device)).collect();
        devices.extend(new);
    }
    Ok(devices)
}

/// Those of `devices` that count each core and each GPU once, leaving out `reference`.
///
/// A CPU is used through `host` if that is among them, or else through the first device that is one.
/// The CPU of another MPI rank is its own. Other hardware is used through the first device with its
/// UUID. A GPU whose OpenCL driver gives none is taken to be one of its vendor's that Vulkan has.
pub fn distinct(devices: &[Device]) -> Vec<Device> {
    let has_host = devices.iter().any(|device| device.target() == "host");
    let is_cpu = |device: &Device| device.info().kind == DeviceKind::CPU;
    let is_our_cpu = |device: &Device| is_cpu(device) && device.target() != "mpi";
    // Each, with whether another has been found to be the same.
    let mut kept = Vec::<(Device, bool)>::new();
    for device in devices {
        let uuid = device.info().uuid;
        let is_new = match device.target() {
            "reference" => false,
            "host" => true,
            "mpi" if is_cpu(device) => true,
            _ if is_cpu(device) => !has_host && !kept.iter().any(|(it, _)| is_our_cpu(it)),
            _ => {
                let sure =
                    kept.iter().position(|(it, _)| uuid != [0; 16] && it.info().uuid == uuid);
                let may_be =
                    |(it, is_paired): &(Device, bool)| !is_paired && seem_alike(it, device);
                let same = sure.or_else(|| kept.iter().position(may_be));
                same.map(|index| kept[index].1 = true).is_none()
            }
        };
        kept.extend(is_new.then(|| (device.clone(), false)));
    }
    kept.into_iter().map(|(device, _)| device).collect()
}

/// Whether they are OpenCL's and Vulkan's GPUs of one vendor, and no UUIDs tell them apart.
fn seem_alike(a: &Device, b: &Device) -> bool {
    let (targets, a, b) = ([a.target(), b.target()], a.info(), b.info());
    matches!(targets, ["opencl", "vulkan"] | ["vulkan", "opencl"])
        && [a.kind, b.kind] == [DeviceKind::GPU; 2]
        && [a.uuid, b.uuid].contains(&[0; 16])
        && a.vendor == b.vendor
}
