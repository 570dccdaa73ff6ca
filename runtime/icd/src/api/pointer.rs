//! The pointers that a program passes.
//!
//! Only a C caller makes one of these, as an argument. OpenCL has it promise that the pointer is
//! null, or valid for the count that it passes beside it until the call returns.

use std::ffi::{CStr, c_char};

use opencl_sys::*;

use crate::error::{Result, ensure, refuse};
use crate::handle::{Handle, Kind, Shared};

/// What the call reads.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<'a, T>(*const T, std::marker::PhantomData<&'a T>);

impl<'a, T: Copy> In<'a, T> {
    pub const NULL: Self = Self(std::ptr::null(), std::marker::PhantomData);

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> *const T {
        self.0
    }

    /// The value, unless the pointer is null.
    pub fn get(self) -> Option<T> {
        // SAFETY: the caller of the entry point vouches for it.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    /// The value of the argument `name`, which may not be null.
    pub fn required(self, name: &str) -> Result<T> {
        let Some(value) = self.get() else { refuse!(CL_INVALID_VALUE, "{name} is null") };
        Ok(value)
    }

    /// The `count` elements that the program says there are, or none if the pointer is null.
    pub fn slice(self, count: usize) -> &'a [T] {
        // SAFETY: the caller of the entry point vouches for them.
        if self.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(self.0, count) } }
    }

    /// A list whose pointer is null just if its count is 0. Otherwise the call fails with `code`.
    pub fn list(self, count: cl_uint, code: cl_int, name: &str) -> Result<&'a [T]> {
        ensure!(count == 0 || !self.is_null(), code, "{name} is null, but its count is {count}");
        ensure!(count > 0 || self.is_null(), code, "{name} is not null, but its count is 0");
        Ok(self.slice(count as usize))
    }
}

impl<'a, T: Copy + Default + PartialEq> In<'a, T> {
    /// A list up to and with the first 0 at a multiple of `step`, or none if the pointer is null.
    /// Properties are such a list, with a step of 2.
    pub fn terminated(self, step: usize) -> &'a [T] {
        if self.is_null() {
            return &[];
        }
        // SAFETY: the caller of the entry point vouches for all up to the 0.
        let is_end = |index: &usize| unsafe { self.0.add(*index).read() } == T::default();
        self.slice((0..).step_by(step).find(is_end).map_or(0, |end| end + 1))
    }
}

impl<'a> In<'a, c_char> {
    /// A string that ends with a zero, unless the pointer is null.
    pub fn text(self) -> Option<&'a CStr> {
        // SAFETY: the caller of the entry point vouches for it.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }
}

impl<T: Kind> In<'_, Handle<T>> {
    /// The objects of a [`list`](Self::list). A list that is malformed is `CL_INVALID_VALUE`.
    pub fn objects(self, count: cl_uint, name: &str) -> Result<Vec<Shared<T>>> {
        self.list(count, CL_INVALID_VALUE, name)?.iter().map(|handle| handle.get()).collect()
    }
}

/// The pairs of a list of properties. A name that comes twice fails the call with `code`.
pub fn pairs<T: Copy + PartialEq + std::fmt::LowerHex>(
    list: &[T],
    code: cl_int,
) -> Result<&[[T; 2]]> {
    let pairs = list.as_chunks().0;
    for (index, [name, _]) in pairs.iter().enumerate() {
        let is_new = pairs[..index].iter().all(|[earlier, _]| earlier != name);
        ensure!(is_new, code, "the property {name:#x} is given twice");
    }
    Ok(pairs)
}

/// Where the call may put a result.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Clone for Out<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Out<T> {}

impl<T: Copy> Out<T> {
    /// For a result that the call has no argument for.
    pub const NOWHERE: Self = Self(std::ptr::null_mut());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> *mut T {
        self.0
    }

    /// Writes `value`, unless the pointer is null.
    pub fn set(self, value: T) {
        self.fill(1, [value]);
    }

    /// Writes as many of `values` as the program says there is room for, unless the pointer is null.
    pub fn fill(self, room: usize, values: impl IntoIterator<Item = T>) {
        let room = if self.is_null() { 0 } else { room };
        for (index, value) in values.into_iter().take(room).enumerate() {
            // SAFETY: the caller of the entry point vouches for the room.
            unsafe { self.0.add(index).write_unaligned(value) };
        }
    }
}
