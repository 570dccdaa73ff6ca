//! Data files: `.npy`, `.png`, and raw bytes. They stream to and from a buffer, with no second copy.

mod input;
mod layout;
mod literal;
mod npy;
mod output;
mod picture;
mod texels;
mod unnamed;

use std::path::Path;

pub use input::{Input, read_whole};
pub use layout::{Element, Layout};
pub use output::Output;
pub use texels::ANY_TEXEL;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Npy,
    Png,
    Raw,
}

impl Format {
    fn of(path: &Path) -> Self {
        match path.extension().map(|ending| ending.to_ascii_lowercase()) {
            Some(ending) if ending == "npy" => Self::Npy,
            Some(ending) if ending == "png" => Self::Png,
            _ => Self::Raw,
        }
    }
}
