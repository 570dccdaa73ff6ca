//! The compiled code of one program: what it has used or been given, and behind that the cache.
//!
//! Saved, it is the line `raddle TARGET code 1`, and then each entry as its key, its size in 8
//! little-endian bytes, and its contents.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Cache, Key};

/// The compiled code of one module. A key covers the compiler and the device, so code for others is
/// just never asked for.
#[derive(Debug)]
pub struct Store {
    target: &'static str,
    entries: Mutex<BTreeMap<Key, Vec<u8>>>,
}

impl Store {
    /// An empty store, in front of the section of the cache that has the target's name.
    pub fn new(target: &'static str) -> Self {
        Self { target, entries: Mutex::default() }
    }

    /// The entry that it holds, or else the cache's.
    pub fn load(&self, key: &Key) -> Option<Vec<u8>> {
        let held = self.entries().get(key).cloned();
        held.or_else(|| {
            let contents = Cache::from_environment(self.target)?.load(key)?;
            self.entries().insert(*key, contents.clone());
            Some(contents)
        })
    }

    /// Holds an entry, and puts it in the cache.
    pub fn store(&self, key: &Key, contents: Vec<u8>) {
        if let Some(cache) = Cache::from_environment(self.target) {
            cache.store(key, &contents);
        }
        self.entries().insert(*key, contents);
    }

    /// All the entries that it holds.
    pub fn save(&self) -> Vec<u8> {
        let mut bytes = self.header();
        for (key, contents) in self.entries().iter() {
            bytes.extend([key, &(contents.len() as u64).to_le_bytes()[..], contents].concat());
        }
        bytes
    }

    /// Adds the entries of [`save`](Self::save). Another version of the format has none.
    pub fn restore(&self, saved: &[u8]) {
        let mut rest = saved.strip_prefix(&self.header()[..]).unwrap_or_default();
        let entry = || {
            let (key, tail) = rest.split_first_chunk()?;
            let (size, tail) = tail.split_first_chunk()?;
            let contents;
            (contents, rest) = tail.split_at_checked(u64::from_le_bytes(*size) as usize)?;
            Some((*key, contents.to_vec()))
        };
        self.entries().extend(std::iter::from_fn(entry));
    }

    fn header(&self) -> Vec<u8> {
        format!("raddle {} code 1\n", self.target).into_bytes()
    }

    fn entries(&self) -> MutexGuard<'_, BTreeMap<Key, Vec<u8>>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
