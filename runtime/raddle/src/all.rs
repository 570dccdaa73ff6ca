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
/// UUID.
pub fn distinct(devices: &[Device]) -> Vec<Device> {
    let has_host = devices.iter().any(|device| device.target() == "host");
    let is_cpu = |device: &Device| device.info().kind == DeviceKind::CPU;
    let is_our_cpu = |device: &Device| is_cpu(device) && device.target() != "mpi";
    let mut kept = Vec::<Device>::new();
    for device in devices {
        let uuid = device.info().uuid;
        let is_new = match device.target() {
            "reference" => false,
            "host" => true,
            "mpi" if is_cpu(device) => true,
            _ if is_cpu(device) => !has_host && !kept.iter().any(is_our_cpu),
            _ => uuid == [0; 16] || kept.iter().all(|it| it.info().uuid != uuid),
        };
        kept.extend(is_new.then(|| device.clone()));
    }
    kept
}
