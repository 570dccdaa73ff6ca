//! Reads a config file, and changes one key of it while every other byte stays.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use toml_edit::{Document, Value};

use super::Config;
use super::keys::{self, ConfigKey};
use crate::{Error, Result};

const VERSION: &str = "1";
const BYTE_ORDER_MARK: &str = "\u{feff}";
/// No config comes near this many bytes.
const MOST_BYTES: u64 = 1 << 20;

/// The text of a config file.
#[derive(Clone, Debug)]
pub struct ConfigFile {
    path: PathBuf,
    text: String,
    has_mark: bool,
}

/// A key and its value, with where each stands in the text.
struct Entry {
    name: String,
    value: Value,
    start: usize,
    value_span: Range<usize>,
}

/// Raddle's part of the XDG folder that `variable` names, and that is usually `in_home`.
fn users_folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    let folder = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(folder(variable).or_else(|| Some(folder("HOME")?.join(in_home)))?.join("raddle"))
}

impl ConfigFile {
    /// The user's file: `RADDLE_CONFIG`, or else `raddle/config.toml` in the XDG config folder.
    /// `None` if there is no home folder either.
    pub fn default_path() -> Option<PathBuf> {
        let usual = || Some(users_folder("XDG_CONFIG_HOME", ".config")?.join("config.toml"));
        raddle_mux::env::CONFIG.get().map(PathBuf::from).or_else(usual)
    }

    /// Reads the file at `path`. One that does not exist is empty.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let mut file = Self { path: path.as_ref().into(), text: String::new(), has_mark: false };
        let mut bytes = Vec::new();
        let read = std::fs::File::open(&file.path)
            .and_then(|it| it.take(MOST_BYTES).read_to_end(&mut bytes));
        match read {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) => {}
            Err(error) => return Err(file.error(None, format!("it cannot be read: {error}"))),
            Ok(length) if length as u64 == MOST_BYTES => {
                return Err(file.error(None, "it is too large to be a config".into()));
            }
            Ok(_) => {}
        }
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text
            .ok_or_else(|| file.error(None, "it is not UTF-8; save it in that encoding".into()))?;
        file.has_mark = text.starts_with(BYTE_ORDER_MARK);
        file.text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text).into();
        Ok(file)
    }

    /// Where it lies.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the file sets, and the defaults. That of `profile` lies in the XDG state folder.
    pub fn config(&self) -> Result<Config> {
        let (mut config, mut seen) = (Config::default(), Vec::<(&str, usize)>::new());
        config.profile =
            users_folder("XDG_STATE_HOME", ".local/state").map(|it| it.join("profile.json"));
        for Entry { name, value, start, .. } in self.entries()? {
            let wrong = |problem| self.error(Some(start), format!("`{name}` {problem}"));
            let key = keys::find(&name).map_err(wrong)?;
            if let Some(&(_, first)) = seen.iter().find(|(earlier, _)| *earlier == key.name) {
                return Err(wrong(format!("is set on line {} too; keep one", self.line_of(first))));
            }
            seen.push((key.name, start));
            (key.set)(&mut config, &value).map_err(wrong)?;
        }
        let folder = self.path.parent().unwrap_or(Path::new(""));
        let in_home = |path: &Path| Some(std::env::home_dir()?.join(path.strip_prefix("~").ok()?));
        config.profile = config.profile.map(|it| in_home(&it).unwrap_or_else(|| folder.join(it)));
        Ok(config)
    }

    /// Whether the file sets `key`.
    pub fn sets(&self, key: &ConfigKey) -> bool {
        self.entries()
            .is_ok_and(|entries| entries.iter().any(|entry| keys::means(&entry.name, key.name)))
    }

    /// Gives a key a value, which is written as in the file, or with no quotes.
    pub fn set(&mut self, key: &ConfigKey, value: &str) -> Result<()> {
        let mut config = Config::default();
        let mut set = |value: Value| (key.set)(&mut config, &value);
        let as_toml = value.trim().parse().is_ok_and(|value| set(value).is_ok());
        if !as_toml {
            set(value.into())
                .map_err(|problem| Error::Setting { key: key.name.into(), problem })?;
        }
        let value = config.get(key);
        if let Some(entry) = self.entry(key)? {
            self.text.replace_range(entry.value_span, &value);
            return Ok(());
        }
        let end = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        if self.text.is_empty() {
            self.text = format!("version = {VERSION}{end}");
        } else if !self.text.ends_with('\n') {
            self.text += end;
        }
        self.text += &format!("{} = {value}{end}", key.name);
        Ok(())
    }

    /// Takes a key out, so that its default holds. A comment beside it stays.
    pub fn unset(&mut self, key: &ConfigKey) -> Result<()> {
        while let Some(Entry { start, value_span, .. }) = self.entry(key)? {
            let rest = self.text[value_span.end..].trim_start_matches([' ', '\t']);
            let rest = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n')).unwrap_or(rest);
            self.text.replace_range(start..self.text.len() - rest.len(), "");
        }
        Ok(())
    }

    /// Writes it, whole or not at all.
    pub fn save(&self) -> Result<()> {
        let write = || -> io::Result<()> {
            // A link stays a link, as in a folder of the user's settings.
            let path = self.path.canonicalize().or_else(|_| std::path::absolute(&self.path))?;
            let (folder, old) = (path.parent().unwrap_or(&path), path.metadata().ok());
            if old.as_ref().is_some_and(|old| !old.is_file()) {
                return Err(io::Error::other("it is not a plain file"));
            }
            std::fs::create_dir_all(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            write!(draft, "{}{}", if self.has_mark { BYTE_ORDER_MARK } else { "" }, self.text)?;
            old.map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()))?;
            draft.as_file().sync_all()?;
            draft.persist(&path).map(drop).map_err(|error| error.error)
        };
        write().map_err(|error| Error::ConfigNotSaved {
            path: self.path.clone(),
            cause: error.to_string(),
        })
    }

    fn entry(&self, key: &ConfigKey) -> Result<Option<Entry>> {
        Ok(self.entries()?.into_iter().find(|entry| keys::means(&entry.name, key.name)))
    }

    /// All but the version, which is checked first.
    fn entries(&self) -> Result<Vec<Entry>> {
        let document = Document::parse(&*self.text).map_err(|error| {
            let at = error.span().map(|span| span.start);
            let line = at.and_then(|at| self.text.lines().nth(self.line_of(at) - 1));
            let quoted = line.map_or(String::new(), |line| format!("`{:.60}` is ", line.trim()));
            self.error(
                at,
                format!("{quoted}not TOML: {}", error.message().trim().replace('\n', "; ")),
            )
        })?;
        let start_of = |name| document.key(name).and_then(|key| key.span()).map(|span| span.start);
        let is_version = |name: &str| keys::means(name, "version");
        for (name, item) in document.iter().filter(|(name, _)| is_version(name)) {
            let version = item.as_value().map(keys::text).unwrap_or_default();
            if version != VERSION {
                let problem = format!(
                    "`{name}` is {version:?}, but this release of Raddle reads version {VERSION}"
                );
                return Err(self.error(start_of(name), problem));
            }
        }
        let entries = document.iter().filter(|(name, _)| !is_version(name)).map(|(name, item)| {
            let (start, value) = (start_of(name), item.as_value());
            match (start, value, item.span()) {
                (Some(start), Some(value), Some(value_span)) => {
                    Ok(Entry { name: name.into(), value: value.clone(), start, value_span })
                }
                _ => Err(self.error(
                    start,
                    format!("`{name}` is a table, but the file has none; write each key by itself"),
                )),
            }
        });
        entries.collect()
    }

    fn line_of(&self, at: usize) -> usize {
        self.text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1
    }

    fn error(&self, at: Option<usize>, problem: String) -> Error {
        Error::Config { path: self.path.clone(), line: at.map(|at| self.line_of(at)), problem }
    }
}
