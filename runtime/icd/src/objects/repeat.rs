//! The commands of a kernel's last launch, which spare a like one its checks and its recording.
//!
//! They keep their memory objects alive, so they are dropped when the program releases one.

use std::sync::{Arc, Weak};

use super::queue::Queue;
use super::work::Frozen;
use crate::handle::{Object, Shared};

/// The global offset, the global size and the local size. Those that are not given are empty.
pub type Sizes<'a> = [&'a [usize]; 3];

/// A launch with the arguments that its kernel still has.
pub struct LastLaunch {
    queue: Weak<Object<Queue>>,
    sizes: [[Option<usize>; 3]; 3],
    pub work: Option<Arc<Frozen>>,
}

impl LastLaunch {
    pub fn new(queue: &Shared<Queue>, sizes: Sizes<'_>) -> Self {
        Self { queue: Arc::downgrade(queue), sizes: owned(sizes), work: None }
    }

    pub fn is(&self, queue: &Shared<Queue>, sizes: Sizes<'_>) -> bool {
        self.queue.as_ptr() == Arc::as_ptr(queue) && self.sizes == owned(sizes)
    }
}

fn owned(sizes: Sizes<'_>) -> [[Option<usize>; 3]; 3] {
    sizes.map(|size| std::array::from_fn(|d| size.get(d).copied()))
}

pub enum Recall {
    New,
    /// It is the second of its kind, and so worth [keeping](Object::keep).
    Again,
    Kept(Arc<Frozen>),
}
