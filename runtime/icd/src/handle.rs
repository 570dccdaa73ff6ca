//! Handles, and the counts of references that programs hold.
//!
//! The loader reads a handle's first word before the driver sees it. So a handle is the address of
//! a slot in a pool that is never freed, and one that was released is caught until its slot is used
//! again. A slot is in use while its object lives, which other objects and work may prolong.

use std::any::Any;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use opencl_sys::cl_int;

use crate::error::{Error, Listener, Result, ensure};
use crate::lock;
use crate::user_data::UserData;

/// The slots of the first block. Each later one has twice as many.
const FIRST_BLOCK: usize = 512;
/// A freed slot is not used again before so many others have been.
const QUARANTINE: usize = 256;

/// The address of the table of calls, which is the first word of each handle.
pub static DISPATCH: OnceLock<usize> = OnceLock::new();
static BLOCKS: [OnceLock<Box<[Slot]>>; 32] = [const { OnceLock::new() }; 32];
static FREE: Mutex<VecDeque<&Slot>> = Mutex::new(VecDeque::new());

#[repr(C)]
struct Slot {
    dispatch: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    object: Option<Weak<dyn Any + Send + Sync>>,
    /// The program's references, and the hold on the object that they share.
    references: u32,
    held: Option<Arc<dyn Any + Send + Sync>>,
}

impl Slot {
    fn take() -> &'static Self {
        let mut free = lock(&FREE);
        if free.len() <= QUARANTINE {
            let index = BLOCKS.iter().take_while(|block| block.get().is_some()).count();
            let dispatch = *DISPATCH.get().expect("a loader begins with an exported call");
            let slots =
                (0..FIRST_BLOCK << index).map(|_| Self { dispatch, state: Mutex::default() });
            BLOCKS[index].get_or_init(|| slots.collect()).iter().for_each(|s| free.push_front(s));
        }
        free.pop_front().expect("the pool has grown")
    }

    /// Finds it by its address alone, since the handle may be another driver's, or nothing at all.
    fn at(address: usize) -> Option<&'static Self> {
        BLOCKS.iter().map_while(OnceLock::get).find_map(|block| {
            let offset = address.wrapping_sub(block.as_ptr().addr());
            block
                .get(offset / size_of::<Self>())
                .filter(|_| offset.is_multiple_of(size_of::<Self>()))
        })
    }
}

/// What a handle can stand for.
pub trait Kind: Any + Send + Sync + Sized {
    /// What it is called in messages.
    const NAME: &str;
    /// The code for a handle that is not one.
    const INVALID: cl_int;

    /// The callback of its context.
    fn listener(&self) -> Option<Listener>;

    /// Called when the program has given up its last reference.
    fn released(&self) {}
}

/// A handle from or for the program, which may stand for nothing.
#[repr(transparent)]
pub struct Handle<T>(usize, PhantomData<fn() -> T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Self::at(0)
    }
}

impl<T> Handle<T> {
    pub fn at(address: usize) -> Self {
        Self(address, PhantomData)
    }

    pub fn address(self) -> usize {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }
}

impl<T: Kind> Handle<T> {
    /// The object. From here on, the callback of its context is told if the call fails.
    pub fn get(self) -> Result<Shared<T>> {
        let slot = Slot::at(self.0).ok_or_else(|| self.invalid("is not one of Raddle's"))?;
        let forked = raddle::check_fork();
        // In a forked child, a thread that was left behind may have the lock.
        let state =
            if forked.is_ok() { Some(lock(&slot.state)) } else { slot.state.try_lock().ok() };
        let object = state.and_then(|state| state.object.as_ref()?.upgrade());
        let object = object.ok_or_else(|| self.invalid("has been released")).and_then(|object| {
            object.downcast::<Object<T>>().map_err(|_| self.invalid("is another kind of object"))
        });
        if let Some(listener) = object.as_ref().ok().and_then(|object| object.listener()) {
            listener.attend();
        }
        forked?;
        object
    }

    /// Like [`get`](Self::get), but with another code for a bad handle.
    pub fn get_or(self, code: cl_int) -> Result<Shared<T>> {
        self.get()
            .map_err(|error| if error.code == T::INVALID { Error { code, ..error } } else { error })
    }

    pub fn retain(self) -> Result<()> {
        self.get().map(|object| _ = object.give())
    }

    pub fn release(self) -> Result<()> {
        // A forked child tidies up what it has inherited, and that is no mistake.
        if raddle::check_fork().is_err() {
            return Ok(());
        }
        let object = self.get()?;
        let mut state = lock(&object.slot.state);
        ensure!(state.references > 0, T::INVALID, "the {} has been released", T::NAME);
        state.references -= 1;
        if state.references == 0 {
            state.held = None;
            drop(state);
            object.released();
        }
        Ok(())
    }

    fn invalid(self, problem: &str) -> Error {
        match self.0 {
            0 => Error::new(T::INVALID, format_args!("the {} is null", T::NAME)),
            address => {
                Error::new(T::INVALID, format_args!("the {} {address:#x} {problem}", T::NAME))
            }
        }
    }
}

/// The driver's own reference to an object, which the program's count leaves out.
pub type Shared<T> = Arc<Object<T>>;

pub type Destructor<T> = unsafe extern "C" fn(Handle<T>, UserData);

/// A value that has a handle.
pub struct Object<T> {
    slot: &'static Slot,
    destructors: Mutex<Vec<(Destructor<T>, UserData)>>,
    value: T,
}

impl<T: Kind> Object<T> {
    pub fn new(value: T) -> Shared<T> {
        let object = Arc::new(Self { slot: Slot::take(), destructors: Mutex::default(), value });
        lock(&object.slot.state).object = Some(Arc::downgrade(&object) as _);
        object
    }

    /// Its handle, with one more reference for the program.
    pub fn give(self: &Arc<Self>) -> Handle<T> {
        let mut state = lock(&self.slot.state);
        state.references = state.references.saturating_add(1);
        state.held.get_or_insert_with(|| self.clone());
        self.handle()
    }
}

impl<T> Object<T> {
    pub fn handle(&self) -> Handle<T> {
        Handle::at(std::ptr::from_ref(self.slot).expose_provenance())
    }

    /// How many references the program holds. Those of the driver count as one, if it holds none.
    pub fn references(&self) -> u32 {
        lock(&self.slot.state).references.max(1)
    }

    /// Whether the program has a reference.
    pub fn is_held(&self) -> bool {
        lock(&self.slot.state).references > 0
    }

    /// Has `function` called when the object ends, before any that was added earlier.
    pub fn on_destruction(&self, function: Destructor<T>, data: UserData) {
        lock(&self.destructors).push((function, data));
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> PartialEq for Object<T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl<T> Drop for Object<T> {
    fn drop(&mut self) {
        let destructors = std::mem::take(&mut *lock(&self.destructors));
        for (function, data) in destructors.into_iter().rev() {
            // SAFETY: the program gave this function and its data for this.
            unsafe { function(self.handle(), data) };
        }
        *lock(&self.slot.state) = State::default();
        lock(&FREE).push_back(self.slot);
    }
}
