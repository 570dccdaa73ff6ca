//! A file that a buffer is saved to, whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::unnamed::Unnamed;
use super::{Format, Layout, npy, picture};
use crate::number::Number;
use crate::outcome::{Failure, Result, wrong};

pub struct Output {
    path: PathBuf,
    /// The file to replace, behind any links. `None` for a pipe or a device, which is just written.
    target: Option<PathBuf>,
}

/// A result that is written in full, but does not have its name yet.
pub struct Draft<'a> {
    output: &'a Output,
    file: Option<Unnamed>,
}

impl Output {
    /// Makes sure now, before the work, that data of this layout can be saved to `path`.
    pub fn new(path: &Path, layout: &Layout) -> Result<Self> {
        if Format::of(path) == Format::Png {
            picture::check(layout)?;
        }
        Self::anywhere(path)
    }

    /// Makes sure now, before the work, that a file can be written at `path`.
    pub fn anywhere(path: &Path) -> Result<Self> {
        let target =
            target(path).map_err(|error| wrong!("cannot write {}: {error}", path.display()))?;
        Ok(Self { path: path.to_owned(), target })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn collides_with(&self, other: &Self) -> bool {
        self.target.is_some() && self.target == other.target
    }

    /// Whether `layout` is plain bytes, in a format that claims no type for them.
    pub fn takes_as_bytes(&self, layout: &Layout) -> bool {
        Format::of(&self.path) != Format::Npy && layout.element.number == Some(Number::BYTE)
    }

    /// Writes `bytes`. Also says how values were changed to fit the format, if they were.
    pub fn draft(&self, layout: &Layout, bytes: &[u8]) -> Result<(Draft<'_>, Option<String>)> {
        self.draft_with(|file| self.encode(file, layout, bytes))
    }

    /// Saves `text` as it is, whatever the file's name.
    pub fn save_text(&self, text: &str) -> Result<()> {
        self.draft_with(|mut file| file.write_all(text.as_bytes()))?.0.commit()
    }

    fn draft_with<T>(&self, encode: impl Fn(&File) -> io::Result<T>) -> Result<(Draft<'_>, T)> {
        let write = || {
            let Some(target) = &self.target else {
                return Ok((None, encode(&File::options().append(true).open(&self.path)?)?));
            };
            let file = Unnamed::beside(target)?;
            if let Ok(older) = target.metadata() {
                // Some file systems keep no permissions.
                let _ = file.as_file().set_permissions(older.permissions());
            }
            let note = encode(file.as_file())?;
            file.as_file().sync_all()?;
            Ok((Some(file), note))
        };
        let (file, note) = write().map_err(|error| self.failure(&error))?;
        Ok((Draft { output: self, file }, note))
    }

    fn encode(&self, file: &File, layout: &Layout, bytes: &[u8]) -> io::Result<Option<String>> {
        let mut file = BufWriter::new(file);
        let note = match Format::of(&self.path) {
            Format::Png => picture::write(&mut file, layout, bytes)?,
            Format::Npy => npy::write(&mut file, layout, bytes).map(|()| None)?,
            Format::Raw => file.write_all(bytes).map(|()| None)?,
        };
        file.flush().map(|()| note)
    }

    fn failure(&self, error: &io::Error) -> Failure {
        Failure::Work(format!("cannot write {}: {error}", self.path.display()))
    }
}

impl Draft<'_> {
    pub fn commit(self) -> Result<()> {
        match (self.file, &self.output.target) {
            (Some(file), Some(target)) => {
                file.name(target).map_err(|error| self.output.failure(&error))
            }
            _ => Ok(()),
        }
    }
}

fn target(path: &Path) -> io::Result<Option<PathBuf>> {
    let target = match path.metadata() {
        Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => return Ok(None),
        // Such as `/dev/stdout`, when the shell has opened a file for it.
        Ok(_)
            if path.is_symlink()
                && (path.starts_with("/dev/fd") || path.parent() == Some("/dev".as_ref())) =>
        {
            return Ok(None);
        }
        Ok(_) => {
            // Renaming would replace a file that is marked as not to be written.
            File::options().write(true).open(path)?;
            path.canonicalize()?
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        Err(_) if let Ok(link) = path.read_link() => {
            return target(&path.with_file_name("").join(link));
        }
        Err(error) => {
            let path = std::path::absolute(path)?;
            let is_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
            let (folder, name) =
                path.parent().zip(path.file_name()).filter(|_| !is_folder).ok_or(error)?;
            let missing =
                |error| io::Error::other(format!("its folder {}: {error}", folder.display()));
            folder.canonicalize().map_err(missing)?.join(name)
        }
    };
    Unnamed::beside(&target)?;
    Ok(Some(target))
}
