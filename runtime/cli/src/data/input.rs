//! A file that fills a buffer.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use raddle::reflect::DataType;

use super::layout::{Element, Layout, number_type};
use super::{Format, npy, picture};
use crate::number::Number;
use crate::outcome::{Result, wrong};

trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

/// An open file whose header has been read.
pub struct Input {
    path: PathBuf,
    source: Box<dyn Source>,
    contents: Contents,
}

enum Contents {
    Npy(npy::Header),
    Png(Layout),
    Raw(Layout),
}

/// All of a file or a pipe. A device such as `/dev/zero` would have no end.
pub fn read_whole(path: &Path) -> io::Result<Vec<u8>> {
    if path.metadata()?.file_type().is_char_device() {
        return Err(io::Error::other("it is a device, not a file"));
    }
    std::fs::read(path)
}

impl Input {
    /// Opens the file for a parameter that holds, or points to, `data`.
    pub fn open(path: &Path, data: &DataType) -> Result<Self> {
        let unreadable = |error| wrong!("cannot read {}: {error}", path.display());
        let mut source: Box<dyn Source> = match path.metadata().map_err(unreadable)? {
            file if file.is_file() => Box::new(File::open(path).map_err(unreadable)?),
            _ => Box::new(Cursor::new(read_whole(path).map_err(unreadable)?)),
        };
        let length = source.seek(SeekFrom::End(0)).map_err(unreadable)?;
        source.rewind().map_err(unreadable)?;
        let contents = Contents::read(Format::of(path), &mut source, length, data);
        let contents = contents
            .map_err(|failure| failure.within(format_args!("cannot use {}", path.display())))?;
        if let Contents::Npy(header) = &contents {
            header.layout.fits(data, path.display())?;
        }
        Ok(Self { path: path.to_owned(), source, contents })
    }

    pub fn layout(&self) -> &Layout {
        match &self.contents {
            Contents::Npy(npy::Header { layout, .. })
            | Contents::Png(layout)
            | Contents::Raw(layout) => layout,
        }
    }

    /// Reads the data, from its start. `bytes` has the size of the layout.
    pub fn read_into(&mut self, bytes: &mut [u8]) -> Result<()> {
        let source = &mut self.source;
        let result = match &self.contents {
            Contents::Npy(header) => source
                .seek(SeekFrom::Start(header.size))
                .and_then(|_| header.read_data(source, bytes)),
            Contents::Png(layout) => {
                source.rewind().and_then(|()| picture::read(source, layout, bytes))
            }
            Contents::Raw(_) => source.rewind().and_then(|()| source.read_exact(bytes)),
        };
        result.map_err(|error| wrong!("cannot read {}: {error}", self.path.display()))
    }
}

impl Contents {
    fn read(
        format: Format,
        source: &mut impl Source,
        length: u64,
        data: &DataType,
    ) -> Result<Self> {
        match format {
            Format::Png => picture::layout(source, data).map(Self::Png),
            Format::Npy => {
                let header = npy::Header::read(source)?;
                let (layout, held) = (&header.layout, length.saturating_sub(header.size));
                if held < layout.bytes() as u64 {
                    return Err(wrong!(
                        "it is cut off: {layout} take {} bytes, and it has {held}",
                        layout.bytes()
                    ));
                }
                Ok(Self::Npy(header))
            }
            Format::Raw => {
                let number = number_type(data).map_or(Number::BYTE, Number::unsigned);
                if !length.is_multiple_of(number.ty.size()) {
                    return Err(wrong!(
                        "its {length} raw bytes are not a whole number of {}",
                        number.ty
                    ));
                }
                let count = usize::try_from(length / number.ty.size()).unwrap_or(usize::MAX);
                Layout::new(Element::number(number), vec![count]).map(Self::Raw)
            }
        }
    }
}
