//! Which bytes of private and local memory have no value yet.
//!
//! Reading one is no mistake, since compilers copy padding and whole vectors. What was read has an
//! *origin*, which passes to all that is computed from it, and only using that is a mistake.

use rustc_hash::FxHashMap;

use super::Site;
use crate::interpret::memory::{DEFINED, Origin, Place};
use crate::ir::Space;

/// The mark of a byte that has not been written.
const UNWRITTEN: Origin = Origin::MAX;

#[derive(Default)]
pub struct Definedness {
    /// A mark for each byte of each region. Those past the end are unwritten.
    marks: Vec<Vec<Origin>>,
    sources: Vec<(Site, Place)>,
    origins: FxHashMap<Site, Origin>,
}

impl Definedness {
    pub fn forget(&mut self, regions: impl Iterator<Item = usize>) {
        regions.for_each(|region| self.marks.get_mut(region).into_iter().for_each(Vec::clear));
    }

    /// The first read that gave a value this origin.
    pub fn source(&self, origin: Origin) -> (Site, Place) {
        self.sources[usize::from(origin) - 1]
    }

    pub fn read(&mut self, place: Place, site: Site) -> Origin {
        let worst = self.marks(place).and_then(|marks| marks.iter().copied().max());
        match worst.unwrap_or(DEFINED) {
            UNWRITTEN => self.origin(site, place),
            origin => origin,
        }
    }

    /// Says whether `place` keeps marks.
    pub fn write(&mut self, place: Place, origin: Origin) -> bool {
        self.marks(place).map(|marks| marks.fill(origin)).is_some()
    }

    /// Gives the origin of what goes where no marks are kept. Bytes that are unwritten beside
    /// written ones are taken for padding.
    pub fn copy(&mut self, to: Place, from: Place, site: Site) -> Origin {
        let Some(copied) = self.marks(from).map(|marks| marks.to_vec()) else {
            self.write(to, DEFINED);
            return DEFINED;
        };
        if let Some(marks) = self.marks(to) {
            marks.copy_from_slice(&copied);
            return DEFINED;
        }
        let written = copied.into_iter().filter(|&mark| mark != UNWRITTEN).max();
        written.unwrap_or_else(|| self.read(from, site))
    }

    fn origin(&mut self, site: Site, place: Place) -> Origin {
        *self.origins.entry(site).or_insert_with(|| {
            // When the numbers run out, the last stands for all later reads.
            if self.sources.len() + 1 < usize::from(UNWRITTEN) {
                self.sources.push((site, place));
            }
            self.sources.len() as Origin
        })
    }

    fn marks(&mut self, place: Place) -> Option<&mut [Origin]> {
        let region =
            place.region.filter(|_| matches!(place.space, Space::Private | Space::Local))?;
        self.marks.resize_with(self.marks.len().max(region + 1), Vec::new);
        let (marks, end) = (&mut self.marks[region], (place.offset + place.size) as usize);
        marks.resize(marks.len().max(end), UNWRITTEN);
        Some(&mut marks[place.offset as usize..end])
    }
}
