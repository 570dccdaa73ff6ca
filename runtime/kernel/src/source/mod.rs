//! OpenCL C to SPIR-V, by way of a `clang` process.
//!
//! Clang stops at LLVM IR, which is translated here: clang's own SPIR-V back end miscompiles
//! built-in functions and accesses to structures. Each built-in becomes an import (`rt._Z...`) that
//! the reader resolves, so the result is for Raddle, not for other drivers.

mod clang;
mod features;
mod translate;

use std::ffi::OsString;
use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};

use clang::Clang;
pub use features::FEATURES;

/// What the preprocessor is told.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Macros, each as a name and a value.
    pub defines: Vec<(String, String)>,
    /// Folders that `#include` searches, in order.
    pub include_folders: Vec<PathBuf>,
}

impl Options {
    /// Adds a macro.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.defines.push((name.into(), value.into()));
        self
    }

    /// Adds a folder for `#include` to search.
    #[must_use]
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_folders.push(folder.into());
        self
    }

    fn arguments(&self) -> Result<Vec<OsString>, SourceError> {
        let mut arguments = Vec::new();
        for (name, value) in &self.defines {
            if !is_macro_head(name) || value.contains(['\n', '\r', '\0']) {
                return Err(SourceError::BadDefine { name: name.clone() });
            }
            arguments.push(format!("-D{name}={value}").into());
        }
        for folder in &self.include_folders {
            arguments.extend(["-I".into(), as_operand(folder).into()]);
        }
        Ok(arguments)
    }
}

/// Why OpenCL C did not become SPIR-V.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    /// The source file cannot be read.
    #[error("cannot read {}: {cause}", .path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A macro of the [`Options`] is malformed.
    #[error(
        "cannot define {name:?}: a macro needs a C identifier as its name, and a value of one line"
    )]
    BadDefine {
        /// The macro's name.
        name: String,
    },
    /// There is no clang that will do.
    #[error(
        "OpenCL C needs clang 15 or later, but {reason}; install it (on Debian and Ubuntu, \
         `apt install clang-22`), set RADDLE_CLANG to its path, or give a SPIR-V module instead"
    )]
    NoClang {
        /// What was found in its place.
        reason: String,
    },
    /// The source is wrong.
    #[error("{name} does not compile:\n{diagnostics}")]
    Invalid {
        /// The source's name.
        name: String,
        /// Clang's messages, with file and line.
        diagnostics: String,
    },
    /// The source is valid, but holds something that cannot be written as SPIR-V.
    #[error("{name} compiles, but cannot be turned into SPIR-V: {reason}")]
    Untranslatable {
        /// The source's name.
        name: String,
        /// What stands in the way.
        reason: String,
    },
    /// The system did not let clang run to its end.
    #[error("cannot run clang: {0}")]
    Process(#[source] io::Error),
}

/// Compiles the OpenCL C 3.0 file at `path`.
pub fn compile(path: &Path, options: &Options) -> Result<Vec<u8>, SourceError> {
    let unreadable = |cause| SourceError::Unreadable { path: path.to_owned(), cause };
    if path.metadata().map_err(unreadable)?.is_file() {
        std::fs::File::open(path).map_err(unreadable)?;
        compile_input(&path.display().to_string(), &as_operand(path), b"", options)
    } else {
        // A pipe of this process is not one that clang can open.
        let text = std::fs::read_to_string(path).map_err(unreadable)?;
        compile_text(&path.display().to_string(), &text, options)
    }
}

/// Compiles OpenCL C 3.0 text. Errors call it `name`.
pub fn compile_text(name: &str, text: &str, options: &Options) -> Result<Vec<u8>, SourceError> {
    let mut input = String::from("#line 1 \"");
    for byte in name.bytes() {
        let _ = write!(input, "\\{byte:03o}");
    }
    input.push_str("\"\n");
    input.push_str(text.trim_start_matches('\u{feff}'));
    compile_input(name, Path::new("-"), input.as_bytes(), options)
}

fn compile_input(
    name: &str,
    file: &Path,
    stdin: &[u8],
    options: &Options,
) -> Result<Vec<u8>, SourceError> {
    let arguments = options.arguments()?;
    let llvm = Clang::find()?.to_llvm(name, file, stdin, &arguments)?;
    translate::translate(&llvm)
        .map_err(|reason| SourceError::Untranslatable { name: name.to_owned(), reason })
}

/// `path`, spelled so that clang takes it for neither an option nor a file of options.
fn as_operand(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes().first() {
        None | Some(b'-' | b'@' | b'=' | b'$') => Path::new(".").join(path),
        Some(_) => path.to_owned(),
    }
}

/// Whether `head` is `NAME` or `NAME(PARAMETERS)`.
fn is_macro_head(head: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (name, parameters) = match head.strip_suffix(')') {
        Some(open) => open.split_once('(').unwrap_or_default(),
        None => (head, ""),
    };
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(is_word)
        && parameters.chars().all(|c| is_word(c) || ", .".contains(c))
}
