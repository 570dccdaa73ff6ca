//! `--touches`: the bytes of a buffer that each work-item keeps to, as the user states them.

use std::ops::Range;
use std::str::FromStr;

use raddle::reflect::{ParameterKind, Signature};
use raddle::scheduler::Job;

use super::bind::Bindings;
use crate::outcome::{Result, wrong};
use crate::program::{Sizes, position};

const FORM: &str = "give NAME=X[,Y[,Z]][+MARGIN] in bytes, as in out=4 or in=4,4096+4096";

#[derive(Clone)]
pub struct Touches {
    name: String,
    /// The bytes from one work-item's to the next one's, in each dimension.
    steps: Vec<usize>,
    /// How much further each reaches, on both sides.
    margin: usize,
}

impl FromStr for Touches {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (name, bytes) = text.split_once('=').ok_or(FORM)?;
        let (steps, margin) = bytes.split_once('+').unwrap_or((bytes, "0"));
        match (steps.parse(), margin.trim().parse()) {
            (Ok(Sizes(steps)), Ok(margin)) => Ok(Self { name: name.trim().into(), steps, margin }),
            _ => Err(FORM),
        }
    }
}

impl Touches {
    /// The same, checked against a launch of so many dimensions.
    pub fn bind(
        &self,
        signature: &Signature,
        bindings: &Bindings,
        dimensions: usize,
    ) -> Result<Stated> {
        let name = &self.name;
        let argument = position(signature, name, |kind| matches!(kind, ParameterKind::Buffer(_)));
        let (argument, size) = argument
            .and_then(|argument| Some((argument, bindings.size_of(argument)?)))
            .ok_or_else(|| wrong!("--touches: no argument `{name}` is given a buffer"))?;
        if self.steps.len() != dimensions {
            return Err(wrong!(
                "--touches {name}: give a step for each dimension of --global, which has {dimensions}"
            ));
        }
        Ok(Stated { touches: self.clone(), argument, size })
    }
}

#[derive(Clone)]
pub struct Stated {
    touches: Touches,
    argument: usize,
    size: usize,
}

impl Stated {
    pub fn add_to(&self, job: Job) -> Job {
        let stated = self.clone();
        job.touches(self.argument, move |items| stated.bytes(items))
    }

    /// Cut to the buffer, since a kernel may guard its last work-items and its edges.
    fn bytes(&self, items: &[Range<usize>; 3]) -> Range<usize> {
        let Touches { steps, margin, .. } = &self.touches;
        let place = |id: fn(&Range<usize>) -> usize| {
            let terms = items.iter().zip(steps).map(|(ids, step)| id(ids).saturating_mul(*step));
            terms.fold(0, usize::saturating_add)
        };
        let own = steps.iter().copied().filter(|&step| step > 0).min().unwrap_or(0);
        let start = place(|ids| ids.start).saturating_sub(*margin);
        let end = place(|ids| ids.end - 1).saturating_add(own).saturating_add(*margin);
        start.min(self.size)..end.min(self.size)
    }
}
