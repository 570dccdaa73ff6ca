//! Extents and positions.

use std::array::from_fn;
use std::fmt;

use smallvec::SmallVec;

/// An extent or a position, made from a `usize`, or from an array or a slice of 1 to 3 of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Size(pub(crate) SmallVec<[u64; 3]>);

impl From<&[usize]> for Size {
    fn from(sizes: &[usize]) -> Self {
        Self(sizes.iter().map(|&size| size as u64).collect())
    }
}

impl<const N: usize> From<[usize; N]> for Size {
    fn from(sizes: [usize; N]) -> Self {
        sizes[..].into()
    }
}

impl From<usize> for Size {
    fn from(size: usize) -> Self {
        [size].into()
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }
}

impl Size {
    /// Its three components, with `unused` for those that it lacks. `None` unless it has 1 to 3.
    pub(crate) fn padded(&self, unused: usize) -> Option<[usize; 3]> {
        let sizes = self.in_dimensions(self.0.len().max(1), unused as u64)?;
        Some(sizes.map(|size| size as usize))
    }

    /// Its three components, with `unused` for those that it lacks. `None` unless it gives one for
    /// each of `dimensions`, and `unused` for any beyond.
    pub(crate) fn in_dimensions(&self, dimensions: usize, unused: u64) -> Option<[u64; 3]> {
        let fits =
            self.0.len() <= 3 && self.0.get(dimensions..)?.iter().all(|&size| size == unused);
        fits.then(|| from_fn(|d| self.0.get(d).copied().unwrap_or(unused)))
    }
}
