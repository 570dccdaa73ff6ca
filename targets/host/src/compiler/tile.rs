//! The work-items that run at once.

use super::shapes::Among;

/// The work-items that run at once: `width` neighbours in each of `rows` rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub width: u32,
    pub rows: u32,
}

impl Tile {
    pub const SCALAR: Self = Self { width: 1, rows: 1 };

    pub fn among(self) -> Among {
        match self {
            Self::SCALAR => Among::One,
            Self { rows: 1, .. } => Among::Row,
            _ => Among::Rows,
        }
    }
}
