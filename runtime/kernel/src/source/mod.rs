//! OpenCL C to SPIR-V, by way of a `clang` process; and GLSL, by way of glslang.
//!
//! Clang stops at LLVM IR, which is translated here: clang's own SPIR-V back end miscompiles
//! built-in functions and accesses to structures. Each built-in becomes an import (`rt._Z...`) that
//! the reader resolves, so the result is for Raddle, not for other drivers. Clang's output is
//! cached for as long as the files in `includes` stay as they were.

mod clang;
mod features;
mod glsl;
mod includes;
mod options;
mod process;
mod translate;

use std::io;
use std::path::{Path, PathBuf};

use clang::{Clang, Input};
pub use features::FEATURES;
pub use glsl::compile_glsl;
pub use options::Options;

/// A module, and what clang had to say of its source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The module.
    pub spirv: Vec<u8>,
    /// Clang's warnings, with file and line. It is empty if there are none.
    pub warnings: String,
}

/// Why source did not become SPIR-V.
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
    /// An option is unknown or malformed.
    #[error("cannot take the option {option:?}: {problem}")]
    BadOption {
        /// The option.
        option: String,
        /// What is wrong with it.
        problem: &'static str,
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
    /// Glslang is missing, or cannot be run.
    #[error(
        "GLSL needs glslang, but {reason}; install it (on Debian and Ubuntu, `apt install \
         glslang-tools`), set RADDLE_GLSLANG to its path, or give a SPIR-V module instead"
    )]
    NoGlslang {
        /// What was found in its place.
        reason: String,
    },
    /// The source is wrong.
    #[error("{name} does not compile:\n{diagnostics}")]
    Invalid {
        /// The source's name.
        name: String,
        /// The compiler's messages, with file and line.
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

/// Compiles the OpenCL C file at `path`.
pub fn compile(path: &Path, options: &Options) -> Result<Vec<u8>, SourceError> {
    let unreadable = |cause| SourceError::Unreadable { path: path.to_owned(), cause };
    let name = path.display().to_string();
    let compiled = if path.metadata().map_err(unreadable)?.is_file() {
        std::fs::File::open(path).map_err(unreadable)?;
        compile_input(&name, Input::File(&options::as_operand(path)), options)
    } else {
        // A pipe of this process is not one that clang can open.
        compile_bytes(&name, &std::fs::read(path).map_err(unreadable)?, options)
    };
    Ok(compiled?.spirv)
}

/// Compiles OpenCL C text. Errors call it `name`.
pub fn compile_text(name: &str, text: &str, options: &Options) -> Result<Vec<u8>, SourceError> {
    Ok(compile_bytes(name, text.as_bytes(), options)?.spirv)
}

/// Like [`compile_text`], for text that need not be UTF-8, and with the warnings.
pub fn compile_bytes(name: &str, text: &[u8], options: &Options) -> Result<Compiled, SourceError> {
    let all = FEATURES.iter().chain(&features::ASSUMED_BY_CLANG);
    let undefine = |feature| format!("#undef {feature}\n").into_bytes();
    let mut input: Vec<u8> =
        all.filter(|feature| !options.has(feature)).flat_map(undefine).collect();
    input.extend(line_directive(name, text));
    compile_input(name, Input::Text(&input), options)
}

fn compile_input(name: &str, input: Input<'_>, options: &Options) -> Result<Compiled, SourceError> {
    let clang::Output { llvm, warnings } = Clang::find()?.compile(name, input, options)?;
    let _mode = crate::DefaultFloatMode::enter();
    let spirv = translate::translate(&llvm, options.has_uniform_groups())
        .map_err(|reason| SourceError::Untranslatable { name: name.to_owned(), reason })?;
    Ok(Compiled { spirv, warnings })
}

/// `text`, after a line that has messages call it `name`.
fn line_directive(name: &str, text: &[u8]) -> Vec<u8> {
    let name: String = name.bytes().map(|byte| format!("\\{byte:03o}")).collect();
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    [format!("#line 1 \"{name}\"\n").as_bytes(), text].concat()
}
