//! Compiled kernels on disk, a file each.
//!
//! A file is written whole under another name and then renamed, and holds a digest of its key and
//! contents. So processes need no lock, and a file that is cut off or damaged is just a miss. A
//! cache that cannot be read or written costs time, and is never an error.

mod store;

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub use store::Store;

/// The format and its version. The digest follows, then the contents.
const HEADER: &[u8] = b"raddle kernel 1\n";
/// How the name of a file starts until it is whole.
const DRAFT: &str = ".raddle-draft";
/// Past this size, the files that were used longest ago are removed.
const MAX_BYTES: u64 = 256 << 20;
/// One store in this many looks at the size.
const TRIM_EVERY: u8 = 64;
/// A file's time of use is kept to within this.
const TIME_GRAIN: Duration = Duration::from_secs(24 * 3600);

/// A digest of all that an entry depends on.
pub type Key = [u8; 32];

/// One section of the kernel cache.
#[derive(Debug)]
pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// The folder `section` of the cache that the environment names, if it names any.
    pub fn from_environment(section: &str) -> Option<Self> {
        let absolute = |path: PathBuf| path.is_absolute().then_some(path);
        let xdg = || std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).and_then(absolute);
        let default = || xdg().or_else(|| Some(absolute(std::env::home_dir()?)?.join(".cache")));
        let named = std::env::var_os("RADDLE_CACHE_DIR").filter(|folder| !folder.is_empty());
        let root = named.map(PathBuf::from).or_else(|| Some(default()?.join("raddle")))?;
        Some(Self { folder: root.join(section) })
    }

    /// Where its entries lie.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Fails if no entry could be stored.
    pub fn probe(&self) -> io::Result<()> {
        self.draft()?.write_all(HEADER)
    }

    fn draft(&self) -> io::Result<tempfile::NamedTempFile> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        self.check_private()?;
        tempfile::Builder::new().prefix(DRAFT).tempfile_in(&self.folder)
    }

    fn check_private(&self) -> io::Result<()> {
        // A cache may lie in a folder such as `/tmp`, where nobody can move what is another's.
        let is_open = |root: Metadata| root.mode() & 0o1002 == 0o002;
        let root = self.folder.parent().map(Path::metadata).transpose()?;
        if is_trusted(&self.folder.metadata()?) && !root.is_some_and(is_open) {
            return Ok(());
        }
        Err(io::Error::other("other users can write to it"))
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(blake3::Hash::from_bytes(*key).to_hex().as_str())
    }

    /// What was stored under `key`, if it is still there and whole.
    pub fn load(&self, key: &Key) -> Option<Vec<u8>> {
        self.check_private().ok()?;
        let mut file =
            File::options().read(true).custom_flags(libc::O_NONBLOCK).open(self.path(key)).ok()?;
        let metadata = file.metadata().ok().filter(|it| it.is_file() && is_trusted(it))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (digest, contents) = bytes.strip_prefix(HEADER)?.split_first_chunk::<32>()?;
        if metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > TIME_GRAIN)) {
            let _ = file.set_modified(SystemTime::now());
        }
        (blake3::keyed_hash(key, contents) == *digest).then(|| contents.to_vec())
    }

    /// Keeps `contents`, if it can.
    pub fn store(&self, key: &Key, contents: &[u8]) {
        let write = || -> io::Result<()> {
            let mut file = self.draft()?;
            file.write_all(
                &[HEADER, blake3::keyed_hash(key, contents).as_bytes(), contents].concat(),
            )?;
            file.persist(self.path(key))?;
            Ok(())
        };
        if write().is_ok() && key[0].is_multiple_of(TRIM_EVERY) {
            trim(&self.folder, MAX_BYTES);
        }
    }
}

/// An entry is run as code, so nobody but this user or the administrator may have written it.
fn is_trusted(metadata: &Metadata) -> bool {
    // SAFETY: the call cannot fail.
    let user = unsafe { libc::geteuid() };
    [user, 0].contains(&metadata.uid()) && metadata.mode() & 0o022 == 0
}

/// Keeps the entries that were used last, up to `bytes` in all. A draft counts as one, since its
/// writer may have been killed. Other files are left alone.
fn trim(folder: &Path, bytes: u64) {
    let describe = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        (name.starts_with(DRAFT) || blake3::Hash::from_hex(name).is_ok()).then_some(())?;
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut entries: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe).collect();
    entries.sort();
    let mut total = 0;
    for (_, size, path) in entries.iter().rev() {
        total += size;
        if total > bytes {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn cache() -> (Cache, tempfile::TempDir) {
        let root = tempfile::tempdir().unwrap();
        (Cache { folder: root.path().join("new/host") }, root)
    }

    #[test]
    fn an_entry_comes_back_under_its_own_key_alone() {
        let (cache, _root) = cache();
        cache.store(&[1; 32], b"code");
        assert_eq!(cache.load(&[1; 32]).as_deref(), Some(&b"code"[..]));
        fs::copy(cache.path(&[1; 32]), cache.path(&[2; 32])).unwrap();
        assert_eq!(cache.load(&[2; 32]), None);
    }

    #[test]
    fn a_cut_off_or_damaged_entry_is_a_miss() {
        let (cache, _root) = cache();
        cache.store(&[1; 32], b"some machine code");
        let (path, whole) = (cache.path(&[1; 32]), fs::read(cache.path(&[1; 32])).unwrap());
        for at in 0..whole.len() {
            fs::write(&path, &whole[..at]).unwrap();
            assert_eq!(cache.load(&[1; 32]), None, "cut at {at}");
            let mut damaged = whole.clone();
            damaged[at] ^= 1;
            fs::write(&path, damaged).unwrap();
            assert_eq!(cache.load(&[1; 32]), None, "damaged at {at}");
        }
    }

    #[test]
    fn an_entry_that_others_may_write_is_a_miss() {
        let (cache, _root) = cache();
        cache.store(&[1; 32], b"code");
        fs::set_permissions(cache.path(&[1; 32]), fs::Permissions::from_mode(0o666)).unwrap();
        assert_eq!(cache.load(&[1; 32]), None);
    }

    #[test]
    fn a_folder_that_others_may_write_is_neither_read_nor_written() {
        for (is_root, mode, is_used) in
            [(false, 0o770, false), (true, 0o777, false), (true, 0o1777, true)]
        {
            let (cache, _root) = cache();
            cache.store(&[1; 32], b"code");
            let folder = cache.folder.ancestors().nth(is_root.into()).unwrap();
            fs::set_permissions(folder, fs::Permissions::from_mode(mode)).unwrap();
            cache.store(&[2; 32], b"code");
            let found = (cache.load(&[1; 32]).is_some(), cache.path(&[2; 32]).exists());
            assert_eq!((found, cache.probe().is_ok()), ((is_used, is_used), is_used), "{mode:o}");
        }
    }

    #[test]
    fn a_folder_that_cannot_be_made_is_no_error() {
        let (cache, root) = cache();
        fs::write(root.path().join("new"), "a file is in the way").unwrap();
        cache.store(&[1; 32], b"code");
        assert_eq!(cache.load(&[1; 32]), None);
    }

    #[test]
    fn readers_see_whole_entries_while_writers_race() {
        let (cache, _root) = cache();
        cache.store(&[1; 32], &[0; 50_000]);
        std::thread::scope(|scope| {
            for byte in 0..4 {
                let cache = &cache;
                scope.spawn(move || {
                    for _ in 0..50 {
                        cache.store(&[1; 32], &[byte; 50_000]);
                        let seen = cache.load(&[1; 32]).unwrap();
                        assert_eq!(seen, [seen[0]; 50_000]);
                    }
                });
            }
        });
    }

    #[test]
    fn trimming_removes_the_oldest_entries_and_nothing_else() {
        let (cache, _root) = cache();
        for age in 1..=4 {
            cache.store(&[age; 32], &[0; 1000]);
            let time = SystemTime::now() - Duration::from_secs(age.into());
            File::open(cache.path(&[age; 32])).unwrap().set_modified(time).unwrap();
        }
        fs::write(cache.folder.join("notes"), [0; 5000]).unwrap();
        let (mut draft, left) = cache.draft().unwrap().keep().unwrap();
        draft.write_all(HEADER).and_then(|()| draft.set_modified(SystemTime::UNIX_EPOCH)).unwrap();
        trim(&cache.folder, 2500);
        assert!(!left.exists());
        assert_eq!(
            [1, 2, 3, 4].map(|age| cache.load(&[age; 32]).is_some()),
            [true, true, false, false]
        );
        assert!(cache.folder.join("notes").exists());
    }
}
