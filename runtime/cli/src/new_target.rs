//! `raddle new-target`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::outcome::{Failure, Result, print, print_json, wrong};

macro_rules! template {
    ($($path:literal),*) => { &[$(($path, include_str!(concat!("../template/", $path)))),*] };
}

/// In these, `template` stands for the name.
const FILES: &[(&str, &str)] = template![
    "src/lib.rs",
    "src/commands.rs",
    "src/handles.rs",
    "src/kernel.rs",
    "src/queue.rs",
    "tests/conformance.rs"
];

/// The names of devices, and those that would give the crate the name of one of Raddle's own.
const TAKEN: [&str; 10] =
    ["all", "conformance", "core", "host", "kernel", "mpi", "mux", "opencl", "reference", "vulkan"];
/// What leaves room in a device's name for the words around it.
const LONGEST: usize = 64;

#[derive(clap::Args)]
pub struct Options {
    /// What users will select the target by: lower-case letters, digits, `-` and `_`
    name: String,
    /// The folder to make [default: NAME]
    #[arg(long, value_name = "FOLDER")]
    path: Option<PathBuf>,
    /// Raddle's source, which the crate depends on [default: where this command was built]
    #[arg(long, value_name = "FOLDER")]
    raddle: Option<PathBuf>,
}

pub fn write(options: &Options, json: bool) -> Result<()> {
    let name = check(&options.name)?;
    let raddle = source(options.raddle.as_deref())?;
    let (folder, library) =
        (options.path.clone().unwrap_or(name.into()), format!("raddle_{}", name.replace('-', "_")));

    // In one pass, since the name may hold the word.
    let rename = |text: &str| {
        let pieces: Vec<_> =
            text.split("raddle_template").map(|p| p.replace("template", name)).collect();
        pieces.join(&library)
    };
    let mut files: Vec<_> = FILES.iter().map(|&(path, text)| (path, rename(text))).collect();
    files.extend([("Cargo.toml", manifest(name, &raddle)), (".gitignore", "/target\n".into())]);
    files.push(("rustfmt.toml", include_str!("../template/rustfmt.toml").into()));
    // The crate starts with the versions that Raddle is tested with.
    files.extend(
        fs::read_to_string(Path::new(&raddle).join("Cargo.lock")).map(|lock| ("Cargo.lock", lock)),
    );
    create(&folder, &files)?;

    let library = format!(
        "target/debug/{}{library}{}",
        std::env::consts::DLL_PREFIX,
        std::env::consts::DLL_SUFFIX
    );
    if json {
        let (library, folder) =
            (folder.join(library).display().to_string(), folder.display().to_string());
        return print_json(&json!({ "name": name, "folder": folder, "library": library }));
    }
    print(&format!(
        "wrote the target {name:?} to {}; in that folder, try\n\n  cargo build\n  raddle \
         conformance --library {library}\n\nIf CARGO_TARGET_DIR is set, it takes the place of `target`.\nThe guide is {raddle}/docs/targets.md\n",
        folder.display(),
    ))
}

fn check(name: &str) -> Result<&str> {
    let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
    if name.is_empty()
        || name.len() > LONGEST
        || name.starts_with('-')
        || !name.bytes().all(allowed)
    {
        return Err(wrong!(
            "{name:?} cannot name a target; use up to {LONGEST} lower-case letters, digits, `-` and \
             `_`, and do not start with `-`"
        ));
    }
    if TAKEN.contains(&name) {
        return Err(wrong!("the name {name:?} is taken by a part of Raddle; choose another"));
    }
    Ok(name)
}

/// The absolute path of Raddle's source, as text that a manifest can hold.
fn source(given: Option<&Path>) -> Result<String> {
    let built = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    let folder = given.or(built).unwrap_or(Path::new("."));
    let found = folder.canonicalize().ok().filter(|f| f.join("runtime/mux/Cargo.toml").is_file());
    let found = found.ok_or_else(|| {
        wrong!("Raddle's source is not in {}; give its folder with --raddle", folder.display())
    })?;
    found.into_os_string().into_string().map_err(|path| {
        wrong!("Cargo cannot depend on {}, which is not UTF-8; move it", path.display())
    })
}

fn manifest(name: &str, raddle: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\0'..' ' | '\u{7f}' => format!("\\u{:04x}", c as u32),
        _ => c.into(),
    };
    let raddle: String = raddle.chars().map(escape).collect();
    format!(
        r#"[package]
name = "raddle-{name}"
version = "0.1.0"
edition = "2024"

[lib]
crate-type = ["lib", "cdylib"]

[dependencies]
raddle-kernel = {{ path = "{raddle}/runtime/kernel" }}
raddle-mux = {{ path = "{raddle}/runtime/mux" }}

[dev-dependencies]
raddle-conformance = {{ path = "{raddle}/conformance/suite" }}

# The interpreter is too slow unoptimized.
[profile.dev]
opt-level = 1

[profile.dev.package."*"]
debug = false

# The crate stands alone, even inside another workspace's folder.
[workspace]
"#
    )
}

/// Makes `folder` with all of `files`, or leaves nothing.
fn create(folder: &Path, files: &[(&str, String)]) -> Result<()> {
    fs::create_dir(folder).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => {
            wrong!("{} is there already; choose another folder with --path", folder.display())
        }
        _ => wrong!("cannot make the folder {}: {error}", folder.display()),
    })?;
    let written = files.iter().try_for_each(|(path, text)| {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)
    });
    written.map_err(|error| {
        let _ = fs::remove_dir_all(folder);
        Failure::Work(format!("cannot write to {}: {error}", folder.display()))
    })
}
