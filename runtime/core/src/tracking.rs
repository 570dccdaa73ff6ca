//! Collects the work that a piece of the program leaves running on a device.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use crate::{Device, Pending, Queue, lock};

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
}

impl Device {
    /// Calls `body` with a queue. Gives the work that was submitted to that queue meanwhile, or begun
    /// on this device by calls such as [`Launch::run`](crate::Launch::run) on this thread; but not
    /// work that has succeeded, or whose failure the program has been told of.
    #[doc(hidden)]
    pub fn track<R>(&self, body: impl FnOnce(&Queue) -> R) -> (R, Vec<Pending>) {
        struct Outer(Option<(Device, Log)>);

        impl Drop for Outer {
            fn drop(&mut self) {
                drop(TRACKED.replace(self.0.take()));
            }
        }

        let log = Log(Arc::new(Mutex::new(Some(Vec::new()))));
        let _outer = Outer(TRACKED.replace(Some((self.clone(), log.clone()))));
        let result = body(&self.queue().logged(log.clone()));
        let mut all = lock(&log.0).take().unwrap_or_default();
        all.retain(Pending::matters);
        (result, all)
    }
}
