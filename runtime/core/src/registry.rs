//! Finding targets and their devices.

use std::env::consts::DLL_EXTENSION;
use std::error::Error as _;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use libloading::Library;
use raddle_mux::abi::{Proxy, Table, entry_point_name};
use raddle_mux::{ErrorKind, Open, Target};

use crate::{Device, Error, Result, elf, fork};

/// A set of targets. Each is opened when its devices are first asked for.
///
/// A target that cannot be added or opened is left out, and is listed in
/// [`problems`](Self::problems).
#[derive(Debug, Default)]
pub struct Registry {
    targets: Vec<Entry>,
    skipped: Vec<Error>,
}

#[derive(Debug)]
struct Entry {
    name: String,
    /// The library that it came from, with links resolved.
    library: Option<PathBuf>,
    table: Table,
    devices: OnceLock<Result<Vec<Device>>>,
}

impl Registry {
    /// A registry with no targets.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a target that is linked into the program.
    pub fn link<T: Open>(&mut self) {
        // SAFETY: the table is whole, and is made of `T`'s functions, which keep the contract.
        if let Err(problem) = unsafe { self.add(&Table::of::<T>(), None) } {
            let origin = format!("the linked target {:?}", T::NAME);
            self.skipped
                .push(Error::target(origin, raddle_mux::Error::new(ErrorKind::Other, problem)));
        }
    }

    /// Adds the target of the library at `path`, which is never unloaded.
    ///
    /// # Safety
    /// Loading runs the library's code. If it has the entry point of a target, that target keeps
    /// the contract.
    pub unsafe fn load_library(&mut self, path: &Path) {
        // SAFETY: the conditions are the same.
        if let Err(problem) = unsafe { self.load(path) } {
            self.skipped.push(Error::Library { path: path.to_owned(), problem });
        }
    }

    /// Adds the target of each shared library in `folder`, in order of name. An empty path names no
    /// folder, not the current one.
    ///
    /// # Safety
    /// As for [`load_library`](Self::load_library), for each of them.
    pub unsafe fn load_folder(&mut self, folder: &Path) {
        if folder.as_os_str().is_empty() {
            return;
        }
        let entries =
            folder.read_dir().and_then(|entries| entries.map(|e| Ok(e?.path())).collect());
        let mut paths: Vec<PathBuf> = entries.unwrap_or_else(|error| {
            let problem = format!("it cannot be read as a folder: {error}");
            self.skipped.push(Error::Library { path: folder.to_owned(), problem });
            Vec::new()
        });
        paths.retain(|path| path.extension().is_some_and(|extension| extension == DLL_EXTENSION));
        paths.sort();
        for path in paths {
            // SAFETY: the caller vouches for it.
            unsafe { self.load_library(&path) };
        }
    }

    /// Every device of every target that opens.
    pub fn devices(&self) -> Vec<Device> {
        self.targets.iter().flat_map(Entry::devices).flatten().cloned().collect()
    }

    /// The names of its targets. It opens none.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.targets.iter().map(|entry| &*entry.name)
    }

    /// The devices of one target, if there is such a target and it opens. No other is opened.
    pub fn devices_of(&self, target: &str) -> Vec<Device> {
        let entries = self.targets.iter().filter(|entry| entry.name == target);
        entries.flat_map(Entry::devices).flatten().cloned().collect()
    }

    /// The device `TARGET:INDEX`, or the first device of `TARGET`.
    pub fn device(&self, name: &str) -> Result<Device> {
        let (target, index) = name.split_once(':').unwrap_or((name, "0"));
        if let Some(entry) = self.targets.iter().find(|entry| entry.name == target)
            && let Ok(index) = index.parse::<usize>()
            && let Some(device) = entry.devices()?.get(index)
        {
            return Ok(device.clone());
        }
        let known = self.devices().iter().map(Device::to_string).collect();
        Err(Error::NoSuchDevice { name: name.to_owned(), known })
    }

    /// Why each library or target could not be added. It opens none.
    pub fn skipped(&self) -> &[Error] {
        &self.skipped
    }

    /// Why each library or target that is left out is so. It opens all the targets.
    pub fn problems(&self) -> Vec<Error> {
        let unopened = self.targets.iter().filter_map(|entry| entry.devices().err());
        self.skipped.iter().cloned().chain(unopened).collect()
    }

    /// # Safety
    /// As for [`load_library`](Self::load_library).
    unsafe fn load(&mut self, path: &Path) -> Result<(), String> {
        // An absolute path keeps the system's loader from searching for it.
        let file = path.canonicalize().map_err(|error| error.to_string())?;
        if self.targets.iter().any(|entry| entry.library.as_ref() == Some(&file)) {
            return Ok(());
        }
        if !file.is_file() {
            return Err("it is not a file".into());
        }
        if elf::is_cut_off(&file).map_err(|error| format!("it cannot be read: {error}"))? {
            return Err("the library is cut off; copy or build it again".into());
        }
        // SAFETY: the caller vouches for its code.
        let library = unsafe { Library::new(&file) }.map(ManuallyDrop::new).map_err(|error| {
            let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
            format!("it cannot be loaded as a library: {cause}")
        })?;
        let name = entry_point_name(path);
        // SAFETY: a function of this name has this type.
        let entry_point = unsafe { library.get::<unsafe extern "C" fn() -> *const Table>(&name) }
            .map_err(|_| {
            format!(
                "it does not export `{name}`, so it is no target, or it was renamed after it \
                     was built"
            )
        })?;
        // SAFETY: the caller vouches for the target, and the library stays loaded.
        unsafe { self.add(entry_point(), Some(file)) }
    }

    /// # Safety
    /// As for [`Table::read`] and [`Proxy::open`].
    unsafe fn add(&mut self, table: *const Table, library: Option<PathBuf>) -> Result<(), String> {
        // SAFETY: the caller vouches for it.
        let table = unsafe { Table::read(table) }.map_err(|error| error.to_string())?;
        let name = table.name.text().into_owned();
        if let Some(first) = self.targets.iter().find(|entry| entry.name == name) {
            let origin = match &first.library {
                Some(path) => format!("was loaded from {}", path.display()),
                None => "is built in".into(),
            };
            return Err(format!("a target named {name:?} {origin} already; rename one of them"));
        }
        self.targets.push(Entry { name, library, table, devices: OnceLock::new() });
        Ok(())
    }
}

impl Entry {
    fn devices(&self) -> Result<&[Device]> {
        fork::check()?;
        let open = || self.open().map_err(|error| Error::target(&self.name, error));
        self.devices.get_or_init(open).as_deref().map_err(Clone::clone)
    }

    fn open(&self) -> raddle_mux::Result<Vec<Device>> {
        // SAFETY: whoever added the table vouched for it.
        list(&self.name, unsafe { Proxy::open(&self.table) }?)
    }
}

impl Device {
    /// The devices of a target that is in no registry, such as a scheduler's. It is dropped, on any
    /// thread, with the last of them and of their objects.
    #[doc(hidden)]
    pub fn of_target(name: &str, target: Arc<impl Target>) -> Result<Vec<Self>> {
        list(name, Proxy::of(target)).map_err(|error| Error::target(name, error))
    }
}

fn list(name: &str, proxy: Proxy) -> raddle_mux::Result<Vec<Device>> {
    let proxy = Arc::new(proxy);
    let device = |index| {
        // SAFETY: the index is below the count.
        let info = unsafe { proxy.device_info(index) }?;
        proxy.check(info.capabilities)?;
        Ok(Device::new(proxy.clone(), name, index, info))
    };
    // SAFETY: the call has no conditions.
    (0..unsafe { proxy.device_count() }?).map(device).collect()
}
