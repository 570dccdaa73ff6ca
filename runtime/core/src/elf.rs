//! The system's loader maps a library without looking at its length, and the process dies of a bus
//! error if the file is cut off. So that is looked at first.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The start of a 64-bit, little-endian ELF file. The loader refuses any other unmapped.
const MAGIC: &[u8] = b"\x7fELF\x02\x01";

/// Whether it is an ELF file that ends before one of its segments does.
pub(crate) fn is_cut_off(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    let (length, mut magic) = (file.metadata()?.len(), [0; MAGIC.len()]);
    if file.read_exact_at(&mut magic, 0).is_err() || magic != MAGIC {
        return Ok(false);
    }
    let number = |at: u64, size: usize| {
        let mut bytes = [0; 8];
        file.read_exact_at(&mut bytes[..size], at).ok().map(|()| u64::from_le_bytes(bytes))
    };
    let end_of_segments = || {
        let (table, stride, count) = (number(0x20, 8)?, number(0x36, 2)?, number(0x38, 2)?);
        (0..count).try_fold(0, |end: u64, index| {
            let header = table.min(length) + index * stride;
            let (offset, size) = (number(header + 0x08, 8)?, number(header + 0x20, 8)?);
            Some(end.max(offset.saturating_add(size)))
        })
    };
    Ok(end_of_segments().is_none_or(|end| end > length))
}
