//! A borrowed slice that C can read.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

/// A `&[T]` with a fixed layout: a pointer, then a count. Text is a list of UTF-8 bytes.
#[repr(C)]
pub struct List<'a, T> {
    first: *const T,
    count: usize,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: it is a shared slice.
unsafe impl<T: Sync> Send for List<'_, T> {}
// SAFETY: it is a shared slice.
unsafe impl<T: Sync> Sync for List<'_, T> {}

impl<'a, T> List<'a, T> {
    /// Borrows `items`.
    pub const fn new(items: &'a [T]) -> Self {
        Self { first: items.as_ptr(), count: items.len(), borrow: PhantomData }
    }

    /// The items. C may write an empty list with a null pointer.
    pub fn as_slice(self) -> &'a [T] {
        if self.first.is_null() {
            return &[];
        }
        // SAFETY: the fields came from a slice that lives for `'a`.
        unsafe { std::slice::from_raw_parts(self.first, self.count) }
    }
}

impl<'a> List<'a, u8> {
    /// The bytes as text.
    pub fn text(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.as_slice())
    }
}

impl<T> Clone for List<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<'_, T> {}

impl<T> Deref for List<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.as_slice()
    }
}

impl<T: fmt::Debug> fmt::Debug for List<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_slice().fmt(f)
    }
}
