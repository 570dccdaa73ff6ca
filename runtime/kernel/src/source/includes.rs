//! The files that a run of clang depended on, so that its output is kept only while they last.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Options;

/// With one of these, the output depends on more than the files that were read.
const FICKLE: [&[u8]; 4] = [b"__has_include", b"__has_embed", b"__DATE__", b"__TIME"];

pub(super) fn is_fickle(text: &[u8]) -> bool {
    let mut starts = (0..text.len()).filter(|&at| text[at] == b'_');
    starts.any(|at| FICKLE.iter().any(|word| text[at..].starts_with(word)))
}

/// The digest of a file, or zeros if there is none.
fn state(path: &Path) -> [u8; 32] {
    let text = path.is_file().then(|| std::fs::read(path).ok()).flatten();
    text.map_or([0; 32], |text| blake3::hash(&text).into())
}

/// Records the files that a `rule` for `make` lists, and each place where a file of the same name
/// might be found first: for each, its [`state`], its path and a zero. `None` if one may have
/// changed since `start`, or is fickle.
pub(super) fn record(rule: &[u8], options: &Options, start: SystemTime) -> Option<Vec<u8>> {
    let read = prerequisites(rule);
    let parents = read.iter().filter_map(|file| Some(file.parent()?.to_owned()));
    let folders: BTreeSet<_> =
        options.search_path().chain(parents).chain([PathBuf::new()]).collect();
    let mut paths = BTreeSet::new();
    for file in &read {
        let is_header =
            options.headers.iter().any(|(name, _)| file.ends_with(plain(name.as_ref())));
        if !is_header && is_fickle(&std::fs::read(file).ok()?) {
            return None;
        }
        for name in folders.iter().filter_map(|folder| file.strip_prefix(plain(folder)).ok()) {
            paths.extend(folders.iter().map(|folder| folder.join(name)));
        }
    }
    let mut record = Vec::new();
    for path in paths {
        record.extend([&state(&path), path.as_os_str().as_bytes(), &[0]].concat());
        let changed = |file: std::fs::Metadata| {
            SystemTime::UNIX_EPOCH + Duration::new(file.ctime() as u64, file.ctime_nsec() as u32)
        };
        if path.metadata().is_ok_and(|file| file.is_file() && changed(file) > start) {
            return None;
        }
    }
    Some(record)
}

/// Whether each file of a [`record`] is as it was.
pub(super) fn are_unchanged(mut record: &[u8]) -> bool {
    while let Some((was, rest)) = record.split_first_chunk() {
        let end = rest.iter().position(|&byte| byte == 0).unwrap_or(rest.len());
        if state(OsStr::from_bytes(&rest[..end]).as_ref()) != *was {
            return false;
        }
        record = rest.get(end + 1..).unwrap_or_default();
    }
    true
}

/// `path` as clang lists it, with no `./` in front.
fn plain(path: &Path) -> &Path {
    path.strip_prefix(".").unwrap_or(path)
}

fn prerequisites(rule: &[u8]) -> Vec<PathBuf> {
    let mut rest = rule.splitn(2, |&byte| byte == b':').nth(1).unwrap_or_default();
    let mut words = vec![Vec::new()];
    loop {
        let (byte, after) = match rest {
            [] => break,
            [b'\\', b'\n', after @ ..] | [b' ' | b'\n', after @ ..] => (None, after),
            [b'\\', byte @ (b' ' | b'#'), after @ ..] | [b'$', byte @ b'$', after @ ..] => {
                (Some(*byte), after)
            }
            [byte, after @ ..] => (Some(*byte), after),
        };
        match (byte, words.last_mut()) {
            (Some(byte), Some(word)) => word.push(byte),
            _ => words.push(Vec::new()),
        }
        rest = after;
    }
    words
        .into_iter()
        .filter(|word| !word.is_empty())
        .map(|w| OsString::from_vec(w).into())
        .collect()
}
