//! What the compiler is told, and OpenCL's spelling of it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{FEATURES, SourceError};

/// The values of `-cl-std`. Code for 1.0 is valid 1.1, and programs rely on that.
const VERSIONS: [(&str, u32); 5] =
    [("CL1.0", 110), ("CL1.1", 110), ("CL1.2", 120), ("CL2.0", 200), ("CL3.0", 300)];

const FINITE: [&str; 2] = ["-U__FINITE_MATH_ONLY__", "-D__FINITE_MATH_ONLY__=1"];

/// OpenCL's flags, and what clang is given for each. Those that allow less accuracy only define
/// their macros: clang would stop marking the products that may be fused.
const FLAGS: [(&str, &[&str]); 17] = [
    ("-cl-denorms-are-zero", &[]),
    ("-cl-fast-relaxed-math", &["-D__FAST_RELAXED_MATH__=1", FINITE[0], FINITE[1]]),
    ("-cl-finite-math-only", &FINITE),
    ("-cl-fp32-correctly-rounded-divide-sqrt", &[]),
    ("-cl-kernel-arg-info", &[]),
    ("-cl-mad-enable", &[]),
    ("-cl-no-signed-zeros", &[]),
    ("-cl-no-subgroup-ifp", &[]),
    ("-cl-opt-disable", &[]),
    ("-cl-single-precision-constant", &["-cl-single-precision-constant"]),
    ("-cl-strict-aliasing", &[]),
    ("-cl-unsafe-math-optimizations", &[]),
    ("-O0", &[]),
    ("-O1", &[]),
    ("-O2", &[]),
    ("-O3", &[]),
    ("-w", &["-w"]),
];

/// How source is compiled. The default is OpenCL C 3.0 with all the [`FEATURES`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Macros, each as a name and a value.
    pub defines: Vec<(String, String)>,
    /// Folders that `#include` searches, in order.
    pub include_folders: Vec<PathBuf>,
    /// Files that `#include` finds before any other, each as a name and its text.
    pub headers: Vec<(String, Vec<u8>)>,
    /// Those of the [`FEATURES`] that are off.
    pub lacking: Vec<String>,
    /// Sets [`Signature::uniform_groups`](crate::reflect::Signature::uniform_groups).
    pub uniform_groups: bool,
    /// Whether the module says from which line each operation comes, as `-g` asks.
    pub lines: bool,
    /// As in `__OPENCL_C_VERSION__`.
    version: Option<u32>,
    /// For clang.
    flags: Vec<String>,
}

impl Options {
    /// Reads the options of `clBuildProgram`. As there, the language is OpenCL C 1.2 unless
    /// `-cl-std` names another. Double quotes keep spaces in a word, and `\"` is a quote.
    pub fn parse(line: &str) -> Result<Self, SourceError> {
        let mut options = Self { version: Some(120), ..Self::default() };
        let mut words = split(line)?.into_iter();
        while let Some(word) = words.next() {
            let refuse = |problem| SourceError::BadOption { option: word.clone(), problem };
            let mut operand = |rest: &str| match rest {
                "" => words.next().ok_or_else(|| refuse("nothing follows it; give its value")),
                joined => Ok(joined.to_owned()),
            };
            if let Some((_, flags)) = FLAGS.iter().find(|row| row.0 == word) {
                options.flags.extend(flags.iter().map(|&flag| flag.to_owned()));
            } else if word == "-g" {
                options.lines = true;
            } else if word == "-cl-uniform-work-group-size" {
                options.uniform_groups = true;
            } else if let Some(name) = word.strip_prefix("-cl-std=") {
                let known = VERSIONS.iter().find(|row| row.0.eq_ignore_ascii_case(name));
                let problem = "the versions are CL1.1, CL1.2, CL2.0 and CL3.0";
                options.version = Some(known.ok_or_else(|| refuse(problem))?.1);
            } else if let Some(rest) = word.strip_prefix("-D") {
                let definition = operand(rest)?;
                let (name, value) = definition.split_once('=').unwrap_or((&definition, "1"));
                check_macro(name, value)?;
                options = options.define(name, value);
            } else if let Some(rest) = word.strip_prefix("-U") {
                let name = operand(rest)?;
                check_macro(&name, "")?;
                options.defines.retain(|(defined, _)| *defined != name);
                options.flags.push(format!("-U{name}"));
            } else if let Some(rest) = word.strip_prefix("-I") {
                options = options.include(operand(rest)?);
            } else if word.strip_prefix("-W").is_some_and(is_warning) {
                options.flags.push(word);
            } else {
                return Err(refuse("OpenCL has no such option; remove it"));
            }
        }
        Ok(options)
    }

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

    fn version(&self) -> u32 {
        self.version.unwrap_or(300)
    }

    /// OpenCL C had no short groups before 2.0.
    pub(super) fn has_uniform_groups(&self) -> bool {
        self.uniform_groups || self.version() < 200
    }

    pub(super) fn has(&self, feature: &str) -> bool {
        FEATURES.contains(&feature) && !self.lacking.iter().any(|lacking| lacking == feature)
    }

    /// The folders that clang searches. It finds the headers in the current one.
    pub(super) fn search_path(&self) -> impl Iterator<Item = PathBuf> {
        let headers = (!self.headers.is_empty()).then(|| ".".into());
        headers.into_iter().chain(self.include_folders.iter().map(|folder| as_operand(folder)))
    }

    pub(super) fn arguments(&self) -> Result<Vec<OsString>, SourceError> {
        let on = FEATURES.iter().filter(|feature| self.has(feature));
        let extensions: String = on.map(|feature| format!(",+{feature}")).collect();
        let mut arguments: Vec<OsString> = vec![
            format!("-cl-std=CL{}.{}", self.version() / 100, self.version() / 10 % 10).into(),
            "-Xclang".into(),
            format!("-cl-ext=-all{extensions}").into(),
        ];
        if !self.has("__opencl_c_images") {
            arguments.push("-U__IMAGE_SUPPORT__".into());
        }
        arguments.extend(self.lines.then(|| "-gline-tables-only".into()));
        arguments.extend(self.flags.iter().map(OsString::from));
        for (name, value) in &self.defines {
            check_macro(name, value)?;
            arguments.push(format!("-D{name}={value}").into());
        }
        arguments.extend(self.search_path().flat_map(|folder| ["-I".into(), folder.into()]));
        Ok(arguments)
    }
}

/// Cuts `line` at the white space that is not quoted. A single quote counts only where a path may
/// start, since a macro's value may be a character.
fn split(line: &str) -> Result<Vec<String>, SourceError> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut rest = line.chars().peekable();
    while let Some(c) = rest.next() {
        let opens = c == '"' || c == '\'' && matches!(word.as_deref(), None | Some("-I"));
        match quote {
            _ if c == '\\' => {
                let escaped = rest.next_if(|&next| matches!(next, '"' | '\\' | ' '));
                word.get_or_insert_default().push(escaped.unwrap_or(c));
            }
            Some(open) if c == open => quote = None,
            None if opens => (quote, word) = (Some(c), Some(word.unwrap_or_default())),
            None if c.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    if quote.is_some() {
        let (option, problem) = (word.unwrap_or_default(), "its quote is not closed; close it");
        return Err(SourceError::BadOption { option, problem });
    }
    words.extend(word);
    Ok(words)
}

/// `path`, spelled so that clang takes it for neither an option nor a file of options.
pub(super) fn as_operand(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes().first() {
        None | Some(b'-' | b'@' | b'=' | b'$') => Path::new(".").join(path),
        Some(_) => path.to_owned(),
    }
}

/// Whether `-W` with `name` after it is about warnings. With a comma it would pass on any option.
fn is_warning(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || "-=#".contains(c))
}

/// Fails unless `head` is `NAME` or `NAME(PARAMETERS)`, and `value` is one line.
pub(super) fn check_macro(head: &str, value: &str) -> Result<(), SourceError> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (name, parameters) = match head.strip_suffix(')') {
        Some(open) => open.split_once('(').unwrap_or_default(),
        None => (head, ""),
    };
    let is_valid = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(is_word)
        && parameters.chars().all(|c| is_word(c) || ", .".contains(c))
        && !value.contains(['\n', '\r', '\0']);
    if is_valid { Ok(()) } else { Err(SourceError::BadDefine { name: head.to_owned() }) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_keep_spaces_and_a_backslash_keeps_quotes() {
        let line = r#"-I "a b" -I"c d"/e -I 'f g' -Ih\ i
            -D A -DB="1 + 2" -D C='c' -DD=\"d\" -D "E(x)=x\n" -DF -U F"#;
        let options = Options::parse(line).unwrap();
        assert_eq!(options.include_folders, ["a b", "c d/e", "f g", "h i"].map(PathBuf::from));
        let defines = [("A", "1"), ("B", "1 + 2"), ("C", "'c'"), ("D", "\"d\""), ("E(x)", "x\\n")];
        assert_eq!(options.defines, defines.map(|(name, value)| (name.into(), value.into())));
    }

    #[test]
    fn a_wrong_option_is_named() {
        for (line, named) in [
            ("-w -o out", "-o"),
            ("-Wp,-MD,file", "-Wp,-MD,file"),
            ("@options", "@options"),
            ("-cl-std=CL9.9", "CL9.9"),
            ("-w -I", "-I"),
            ("-I \"open", "open"),
            ("-D 1st", "1st"),
        ] {
            let message = Options::parse(line).unwrap_err().to_string();
            assert!(message.contains(named), "{line}: {message}");
        }
    }
}
