//! The commands of a kernel's last launch, which spare a like one its checks and its recording.
//!
//! They keep their memory objects alive, so they are dropped when the program releases one.

use std::sync::{Arc, Mutex, Weak};

use super::kernel::{Given, Kernel};
use super::queue::Queue;
use super::work::Frozen;
use crate::handle::{Object, Shared};
use crate::lock;

/// The global offset, the global size and the local size. Those that are not given are empty.
pub type Sizes<'a> = [&'a [usize]; 3];

/// A launch with the arguments that its kernel still has.
pub struct LastLaunch {
    queue: Weak<Object<Queue>>,
    sizes: [[Option<usize>; 3]; 3],
    work: Option<Arc<Frozen>>,
}

impl LastLaunch {
    fn is(&self, queue: &Shared<Queue>, sizes: Sizes<'_>) -> bool {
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

/// The kernels that may keep a launch on a memory object.
#[derive(Default)]
pub struct Keepers(Mutex<Vec<Weak<Object<Kernel>>>>);

impl Keepers {
    fn add(&self, kernel: Weak<Object<Kernel>>) {
        let mut all = lock(&self.0);
        all.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&kernel));
        all.push(kernel);
    }

    pub fn let_go(&self) {
        let all = std::mem::take(&mut *lock(&self.0));
        all.iter().filter_map(Weak::upgrade).for_each(|kernel| kernel.change(|_| ()));
    }
}

impl Object<Kernel> {
    /// Notes a launch, and says what is known of it.
    pub fn recall(&self, queue: &Shared<Queue>, sizes: Sizes<'_>) -> Recall {
        let mut arguments = self.arguments();
        if let Some(last) = arguments.last.as_ref().filter(|last| last.is(queue, sizes)) {
            return last.work.clone().map_or(Recall::Again, Recall::Kept);
        }
        let new = LastLaunch { queue: Arc::downgrade(queue), sizes: owned(sizes), work: None };
        let _older = arguments.last.replace(new);
        drop(arguments);
        Recall::New
    }

    /// Keeps `work` for a launch, if that is still the last.
    pub fn keep(self: &Arc<Self>, queue: &Shared<Queue>, sizes: Sizes<'_>, work: &Arc<Frozen>) {
        let mut arguments = self.arguments();
        let mut is_held = true;
        for given in arguments.given.iter().flatten() {
            if let Given::Memory(memory) = given {
                // In this order, a release on another thread is either seen here or sees this.
                let memory = memory.upgrade();
                memory.iter().for_each(|memory| memory.keepers.add(Arc::downgrade(self)));
                is_held &= memory.is_some_and(|memory| memory.is_held());
            }
        }
        if let Some(last) = arguments.last.as_mut().filter(|last| is_held && last.is(queue, sizes))
        {
            last.work.get_or_insert_with(|| work.clone());
        }
    }
}
