//! The compiled code of one program: what it has used or been given, and behind that the cache.
//!
//! Saved, it is [`HEADER`] and then each entry as its key, its size in 8 little-endian bytes, and
//! its contents. A key covers the compiler and the CPU, so code for others is just never asked for.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::cache::{Cache, Key};

const HEADER: &[u8] = b"raddle host code 1\n";

#[derive(Default)]
pub struct Store(Mutex<BTreeMap<Key, Vec<u8>>>);

impl Store {
    pub fn load(&self, key: &Key) -> Option<Vec<u8>> {
        let held = self.entries().get(key).cloned();
        held.or_else(|| {
            let contents = Cache::from_environment()?.load(key)?;
            self.entries().insert(*key, contents.clone());
            Some(contents)
        })
    }

    pub fn store(&self, key: &Key, contents: Vec<u8>) {
        if let Some(cache) = Cache::from_environment() {
            cache.store(key, &contents);
        }
        self.entries().insert(*key, contents);
    }

    pub fn save(&self) -> Vec<u8> {
        let mut bytes = HEADER.to_vec();
        for (key, contents) in self.entries().iter() {
            bytes.extend([key, &(contents.len() as u64).to_le_bytes()[..], contents].concat());
        }
        bytes
    }

    /// Adds the entries of [`save`](Self::save). Another version of the format has none.
    pub fn restore(&self, saved: &[u8]) {
        let mut rest = saved.strip_prefix(HEADER).unwrap_or_default();
        let entry = || {
            let (key, tail) = rest.split_first_chunk()?;
            let (size, tail) = tail.split_first_chunk()?;
            let contents;
            (contents, rest) = tail.split_at_checked(u64::from_le_bytes(*size) as usize)?;
            Some((*key, contents.to_vec()))
        };
        self.entries().extend(std::iter::from_fn(entry));
    }

    fn entries(&self) -> MutexGuard<'_, BTreeMap<Key, Vec<u8>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
