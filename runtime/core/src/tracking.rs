//! Collects the work that a piece of the program leaves running on a device.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use crate::{Device, Pending, lock};

/// `None` once the work has been collected.
#[derive(Clone, Debug)]
pub(crate) struct Log(Arc<Mutex<Option<Vec<Pending>>>>);

thread_local! {
    static TRACKED: RefCell<Option<(Device, Log)>> = const { RefCell::new(None) };
}

impl Log {
    /// That of the innermost [`Device::track`] on this thread, if it is `device`'s.
    pub fn current(device: &Device) -> Option<Self> {
        let of_device = |tracked: &RefCell<Option<(Device, Self)>>| {
            tracked
                .borrow()
                .as_ref()
                .filter(|(theirs, _)| theirs == device)
                .map(|(_, log)| log.clone())
        };
        TRACKED.try_with(of_device).ok()?
    }

    pub fn add(&self, pending: &Pending) {
        if let Some(all) = &mut *lock(&self.0) {
            if all.len() == all.capacity() {
                all.retain(Pending::matters);
                all.reserve(all.len());
            }
            all.push(pending.clone());
        }
    }

    /// Calls `body` with a new log, which is this thread's for `device` meanwhile.
    pub fn collect<R>(device: &Device, body: impl FnOnce(Self) -> R) -> (R, Vec<Pending>) {
        struct Outer(Option<(Device, Log)>);

        impl Drop for Outer {
            fn drop(&mut self) {
                drop(TRACKED.replace(self.0.take()));
            }
        }

        let log = Log(Arc::new(Mutex::new(Some(Vec::new()))));
        let _outer = Outer(TRACKED.replace(Some((device.clone(), log.clone()))));
        let result = body(log.clone());
        let mut all = lock(&log.0).take().unwrap_or_default();
        all.retain(Pending::matters);
        (result, all)
    }
}
