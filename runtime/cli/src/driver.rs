//! `raddle icd` and `raddle exec`: the two ways to show the OpenCL driver to a loader.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::{Args, Subcommand};
use raddle::env::OPENCL_VENDORS;
use serde_json::json;

use crate::outcome::{Failure, Result, print, print_json, wrong};

const VENDORS: &str = "/etc/OpenCL/vendors";
const ENTRY: &str = "raddle.icd";

#[derive(Subcommand)]
pub enum Registration {
    /// Let every OpenCL program find the driver
    Install {
        #[command(flatten)]
        library: Library,
        #[command(flatten)]
        folder: Folder,
    },
    /// Undo `install`
    Uninstall(Folder),
}

#[derive(Args)]
pub struct Library {
    /// The driver [default: the one beside this command]
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
}

#[derive(Args)]
pub struct Folder {
    /// Where the loader looks for drivers
    #[arg(long, default_value = VENDORS)]
    folder: PathBuf,
}

#[derive(Args)]
pub struct Execution {
    #[command(flatten)]
    library: Library,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    words: Vec<OsString>,
}

impl Library {
    /// Its absolute path.
    fn find(&self) -> Result<PathBuf> {
        let existing = |path: &Path| std::path::absolute(path).ok().filter(|path| path.is_file());
        if let Some(given) = &self.library {
            return existing(given).ok_or_else(|| wrong!("there is no file {}", given.display()));
        }
        let name = format!("{DLL_PREFIX}raddle_icd{DLL_SUFFIX}");
        let command = std::env::current_exe().unwrap_or_default();
        let packaged = || existing(&command.ancestors().nth(2)?.join("lib/raddle").join(&name));
        existing(&command.with_file_name(&name)).or_else(packaged).ok_or_else(|| {
            Failure::Work(format!(
                "there is no {name} beside {}; build it with `cargo build --release`, and copy it \
                 there or name it with --library",
                command.display()
            ))
        })
    }
}

pub fn register(registration: &Registration, json: bool) -> Result<()> {
    let (Registration::Install { folder: Folder { folder }, .. }
    | Registration::Uninstall(Folder { folder })) = registration;
    let file = folder.join(ENTRY);
    let failed = |error: io::Error| {
        let is_denied = error.kind() == ErrorKind::PermissionDenied;
        let cure = if is_denied { "; run this as root, or use `raddle exec`" } else { "" };
        Failure::Work(format!("cannot change {}: {error}{cure}", file.display()))
    };
    let shown = file.display().to_string();
    let (report, text) = match registration {
        Registration::Install { library, .. } => {
            let path = library.find()?;
            let Some(library) = path.to_str().filter(|path| !path.contains(['\n', '\r'])) else {
                return Err(wrong!("a loader cannot read the path {path:?}; move the driver"));
            };
            write_entry(folder, library).map_err(failed)?;
            (json!({ "file": shown, "library": library }), format!("{shown} names {library}\n"))
        }
        Registration::Uninstall(_) => {
            let removed = match fs::remove_file(&file) {
                Err(error) if error.kind() == ErrorKind::NotFound => false,
                result => result.map(|()| true).map_err(failed)?,
            };
            let done = if removed { "removed" } else { "there was no" };
            (json!({ "file": shown, "removed": removed }), format!("{done} {shown}\n"))
        }
    };
    if json { print_json(&report) } else { print(&text) }
}

/// Whether the system's loader finds the driver, and if not, what to do.
pub fn registration() -> std::result::Result<String, String> {
    let file = Path::new(VENDORS).join(ENTRY);
    match (fs::read_to_string(&file), Library { library: None }.find()) {
        (Ok(named), _) if Path::new(named.trim()).is_file() => {
            Ok(format!("{} names {}", file.display(), named.trim()))
        }
        (_, Ok(library)) => Err(format!(
            "{} is not registered; run `raddle icd install` as root, or use `raddle exec`",
            library.display()
        )),
        (_, Err(Failure::Input(why) | Failure::Work(why))) => Err(why),
    }
}

/// A loader that starts meanwhile finds the whole file, or none.
fn write_entry(folder: &Path, library: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{library}")?;
    file.as_file().set_permissions(Permissions::from_mode(0o644))?;
    file.persist(folder.join(ENTRY)).map(drop).map_err(|error| error.error)
}

/// Becomes the program, so it returns only if that cannot start.
pub fn execute(Execution { library, words }: &Execution) -> Result<()> {
    let library = library.find()?;
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let others = set("OCL_ICD_FILENAMES");
    let listed = [library.clone()].into_iter().chain(others.iter().flat_map(std::env::split_paths));
    let listed = std::env::join_paths(listed)
        .map_err(|_| wrong!("a loader cannot read the path {library:?}; move the driver"))?;
    let vendors = OPENCL_VENDORS.get().or(set("OCL_ICD_VENDORS")).unwrap_or(VENDORS.into());
    // The ocl-icd loader takes a library in place of its folder. That of Khronos has a list.
    let error = Command::new(&words[0])
        .args(&words[1..])
        .env("OCL_ICD_VENDORS", library)
        .env("OCL_ICD_FILENAMES", listed)
        .env(OPENCL_VENDORS.name, vendors)
        .exec();
    Err(wrong!("cannot run {}: {error}", words[0].display()))
}
