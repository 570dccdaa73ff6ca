//! A target for each reader.

pub mod files;
pub mod modules;
pub mod settings;
pub mod stored;

use std::path::PathBuf;

/// A file of this thread's own, which holds `contents`.
fn scratch_file(name: &str, contents: &[u8]) -> PathBuf {
    thread_local!(static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap());
    let path = FOLDER.with(|folder| folder.path().join(name));
    std::fs::write(&path, contents).unwrap();
    path
}
