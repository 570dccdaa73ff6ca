//! Finding clang, running it, and keeping what it wrote.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use super::process::{locate, run};
use super::{Options, SourceError, includes, line_directive};
use crate::cache::{Cache, Key};

const OLDEST: u32 = 15;
/// The one that Raddle is developed with comes first.
const NAMES: [&str; 9] = [
    "clang-22", "clang", "clang-21", "clang-20", "clang-19", "clang-18", "clang-17", "clang-16",
    "clang-15",
];
const ARGUMENTS: &str = "--target=spir64 -O0 -fno-discard-value-names -fno-color-diagnostics \
    -fno-crash-diagnostics -x cl -S -emit-llvm -fgnu89-inline -cl-kernel-arg-info \
    -D__OPENCL_VERSION__=300";
/// These would have clang search folders that the cache knows nothing of.
const HIDDEN_VARIABLES: [&str; 2] = ["CPATH", "C_INCLUDE_PATH"];

/// The cache's section, and the version of its entries. Each is the sizes of its first two parts,
/// as 8 little-endian bytes each, and then the record of its includes, the warnings and the IR.
const SECTION: &str = "clang";
const ENTRY_VERSION: u32 = 1;

/// What is compiled.
#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    File(&'a Path),
    Text(&'a [u8]),
}

/// What clang wrote.
pub(super) struct Output {
    /// Unoptimized LLVM IR.
    pub llvm: String,
    pub warnings: String,
}

/// A clang that is new enough.
pub(super) struct Clang {
    program: PathBuf,
    version: u32,
    /// Changes when the program does.
    identity: Key,
}

impl Clang {
    /// The one that `RADDLE_CLANG` names, or else the first on the `PATH`.
    pub fn find() -> Result<Self, SourceError> {
        if let Some(name) = std::env::var_os("RADDLE_CLANG").filter(|name| !name.is_empty()) {
            let problem = match Self::named(name.as_ref()) {
                Ok(clang) if clang.version >= OLDEST => return Ok(clang),
                Ok(old) => format!("is clang {}", old.version),
                Err(problem) => problem,
            };
            let reason = format!("RADDLE_CLANG names {}, which {problem}", name.display());
            return Err(SourceError::NoClang { reason });
        }
        let mut reason = "none is on the PATH".to_owned();
        for name in NAMES {
            match Self::named(name.as_ref()) {
                Ok(clang) if clang.version >= OLDEST => return Ok(clang),
                Ok(old) => reason = format!("`{name}` on the PATH is clang {}", old.version),
                Err(_) => {}
            }
        }
        Err(SourceError::NoClang { reason })
    }

    /// The program, or what is wrong with it. Starting clang takes most of a small compile's time,
    /// so it is asked for its version only where neither its name nor the cache tells.
    fn named(name: &Path) -> Result<Self, String> {
        let unusable = |error: io::Error| format!("cannot be run: {error}");
        let program = locate(name).map_err(unusable)?;
        let file = program.metadata().map_err(unusable)?;
        let facts = (ENTRY_VERSION, file.ino(), file.size(), file.mtime(), file.mtime_nsec());
        let identity = blake3::hash(format!("{program:?} {facts:?}").as_bytes()).into();
        let in_name = name.to_str().and_then(|name| name.strip_prefix("clang-")?.parse().ok());
        let cache = Cache::from_environment(SECTION);
        let cached = || Some(u32::from_le_bytes(cache.as_ref()?.load(&identity)?.try_into().ok()?));
        if let Some(version) = in_name.or_else(cached) {
            return Ok(Self { program, version, identity });
        }
        let (_, text) = run(Command::new(&program).arg("--version"), b"").map_err(unusable)?;
        let version: u32 = (text.split_once("clang version "))
            .and_then(|(_, rest)| rest.split('.').next()?.parse().ok())
            .ok_or("is not clang")?;
        cache.inspect(|cache| cache.store(&identity, &version.to_le_bytes()));
        Ok(Self { program, version, identity })
    }

    /// Compiles `input`, unless the cache has the output.
    pub fn compile(
        &self,
        name: &str,
        input: Input<'_>,
        options: &Options,
    ) -> Result<Output, SourceError> {
        let mut arguments: Vec<OsString> = ARGUMENTS.split(' ').map(OsString::from).collect();
        if self.version < 17 {
            // Some builds of these still give pointers a type.
            arguments.extend(["-Xclang".into(), "-opaque-pointers".into()]);
        }
        arguments.extend(options.arguments()?);
        let (file, text) = match input {
            Input::File(path) => (path, &[][..]),
            Input::Text(text) => (Path::new("-"), text),
        };
        arguments.push(file.into());

        let headers = options.headers.iter().flat_map(|(name, text)| [name.as_bytes(), text]);
        let words = arguments.iter().map(|word| word.as_encoded_bytes());
        let (mut hasher, mut cache) =
            (blake3::Hasher::new_keyed(&self.identity), Cache::from_environment(SECTION));
        hasher.update(&arguments.len().to_le_bytes());
        for part in words.chain(headers).chain([text]) {
            hasher.update(&part.len().to_le_bytes()).update(part);
            cache = cache.filter(|_| !includes::is_fickle(part));
        }
        let key = hasher.finalize().into();
        if let Some(output) = cache.as_ref().and_then(|cache| unpack(&cache.load(&key)?)) {
            return Ok(output);
        }

        let start = SystemTime::now();
        let (llvm, warnings, rule) =
            self.run(&arguments, text, options).map_err(SourceError::Process)?;
        let Some(llvm) = llvm else {
            return Err(SourceError::Invalid { name: name.to_owned(), diagnostics: warnings });
        };
        if let Some(cache) = cache
            && let Some(record) = rule.and_then(|rule| includes::record(&rule, options, start))
        {
            let sizes = [record.len(), warnings.len()].map(|size| (size as u64).to_le_bytes());
            let parts = [sizes.as_flattened(), &record, warnings.as_bytes(), llvm.as_bytes()];
            cache.store(&key, &parts.concat());
        }
        Ok(Output { llvm, warnings })
    }

    /// The IR unless it failed, its messages, and the rule for `make` that lists the files it read.
    fn run(
        &self,
        arguments: &[OsString],
        text: &[u8],
        options: &Options,
    ) -> io::Result<(Option<String>, String, Option<Vec<u8>>)> {
        let folder = tempfile::tempdir()?;
        let [llvm, rule] = ["out.ll", "out.d"].map(|name| folder.path().join(name));
        let mut command = Command::new(&self.program);
        command.args(arguments).arg("-o").arg(&llvm).args(["-MD", "-MT", "out", "-MF"]).arg(&rule);
        if !options.headers.is_empty() {
            command.arg("-ivfsoverlay").arg(overlay(folder.path(), &options.headers)?);
        }
        for variable in HIDDEN_VARIABLES {
            command.env_remove(variable);
        }
        let (status, mut messages) = run(&mut command, text)?;
        let failure = status.filter(|status| !status.success());
        if let Some(status) = failure.filter(|_| messages.is_empty()) {
            messages = format!("clang ended with {status}");
        }
        let llvm = fs::read(llvm).ok().filter(|_| failure.is_none());
        let llvm = llvm.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok((llvm, messages, fs::read(rule).ok()))
    }
}

/// The output in an entry of the cache, if the files that it came from are as they were.
fn unpack(entry: &[u8]) -> Option<Output> {
    let (record, rest) = entry.split_first_chunk()?;
    let (warnings, rest) = rest.split_first_chunk()?;
    let (record, rest) = rest.split_at_checked(u64::from_le_bytes(*record) as usize)?;
    let (warnings, llvm) = rest.split_at_checked(u64::from_le_bytes(*warnings) as usize)?;
    let [warnings, llvm] = [warnings, llvm].map(|text| String::from_utf8_lossy(text).into_owned());
    includes::are_unchanged(record).then_some(Output { llvm, warnings })
}

/// Writes `headers` under names of our own, with a map by which clang sees them in the current
/// folder. So no name, whatever it holds, leads to a write outside `folder`.
fn overlay(folder: &Path, headers: &[(String, Vec<u8>)]) -> io::Result<PathBuf> {
    let quoted = |path: &Path| {
        let escape = |c: char| match c {
            '"' | '\\' | ..' ' => format!("\\u{:04x}", u32::from(c)),
            _ => c.into(),
        };
        path.to_string_lossy().chars().map(escape).collect::<String>()
    };
    let mut map = r#"{"version": 0, "use-external-names": false, "roots": ["#.to_owned();
    for (index, (name, text)) in headers.iter().enumerate() {
        let file = std::path::absolute(folder.join(format!("{index}.h")))?;
        fs::write(&file, line_directive(name, text))?;
        let (name, file) = (quoted(&std::path::absolute(name)?), quoted(&file));
        let _ =
            write!(map, r#"{{"type": "file", "name": "{name}", "external-contents": "{file}"}},"#);
    }
    let path = folder.join("headers.yaml");
    fs::write(&path, map + "]}")?;
    Ok(path)
}
