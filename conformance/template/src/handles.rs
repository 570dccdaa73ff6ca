//! Objects of one kind, by their handles.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use raddle_mux::{Error, ErrorKind, Result};

pub struct Handles<T> {
    objects: Mutex<HashMap<u64, Arc<T>>>,
    next: AtomicU64,
}

impl<T> Default for Handles<T> {
    fn default() -> Self {
        // No handle is 0.
        Self { objects: Mutex::default(), next: AtomicU64::new(1) }
    }
}

impl<T> Handles<T> {
    pub fn add(&self, object: T) -> u64 {
        let handle = self.next.fetch_add(1, Ordering::Relaxed);
        self.objects.lock().unwrap().insert(handle, Arc::new(object));
        handle
    }

    pub fn get(&self, handle: u64) -> Result<Arc<T>> {
        self.objects.lock().unwrap().get(&handle).cloned().ok_or_else(|| unknown(handle))
    }

    pub fn remove(&self, handle: u64) -> Result<()> {
        let object = self.objects.lock().unwrap().remove(&handle);
        object.map(drop).ok_or_else(|| unknown(handle))
    }
}

fn unknown(handle: u64) -> Error {
    Error::new(ErrorKind::Other, format!("{handle} is not a live handle"))
}
