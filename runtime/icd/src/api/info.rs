//! The answers to `clGet...Info`. Each query is a `match` from a name to a [`Value`].

use opencl_sys::*;

use super::pointer::Out;
use crate::error::{Error, Result, ensure};
use crate::handle::{Handle, Object, Shared};
use crate::objects::extensions::Version;

/// The bytes of an answer.
#[derive(Default)]
pub struct Value(Vec<u8>);

impl Value {
    /// Hands it to the program, through the last three arguments of a query.
    pub fn reply(self, room: usize, to: Out<u8>, size: Out<usize>) -> Result<()> {
        let needed = self.0.len();
        let fits = to.is_null() || needed <= room;
        ensure!(
            fits,
            CL_INVALID_VALUE,
            "the answer has {needed} bytes, but there is room for {room}"
        );
        to.fill(room, self.0);
        size.set(needed);
        Ok(())
    }

    /// An array of `cl_name_version`.
    pub fn versioned<'a>(list: impl IntoIterator<Item = (&'a str, Version)>) -> Self {
        let entry = |(name, number): (&str, Version)| {
            let mut bytes = version(number).to_ne_bytes().to_vec();
            bytes.extend(name.bytes().take(CL_NAME_VERSION_MAX_NAME_SIZE - 1));
            bytes.resize(size_of::<cl_name_version>(), 0);
            bytes
        };
        Self(list.into_iter().flat_map(entry).collect())
    }

    /// The same names as one string.
    pub fn joined<'a>(list: impl IntoIterator<Item = (&'a str, Version)>, separator: &str) -> Self {
        Vec::from_iter(list.into_iter().map(|(name, _)| name)).join(separator).into()
    }
}

pub fn version([major, minor, patch]: Version) -> cl_version {
    make_version(major, minor, patch)
}

/// The error for a name that a query lacks.
pub fn unknown(name: cl_uint) -> Error {
    Error::new(CL_INVALID_VALUE, format_args!("there is no query {name:#x}"))
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Value {
            fn from(number: $number) -> Self {
                Self(number.to_ne_bytes().into())
            }
        }
    )*};
}

numbers!(i32, u32, u64, usize);

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        cl_bool::from(truth).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self([text.as_bytes(), &[0]].concat())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl<T: bytemuck::NoUninit> From<&[T]> for Value {
    fn from(elements: &[T]) -> Self {
        Self(bytemuck::cast_slice(elements).into())
    }
}

impl<T> From<Handle<T>> for Value {
    fn from(handle: Handle<T>) -> Self {
        handle.address().into()
    }
}

/// Its handle, or null.
impl<T> From<Option<&Shared<T>>> for Value {
    fn from(object: Option<&Shared<T>>) -> Self {
        object.map(|object| Object::handle(object)).unwrap_or_default().into()
    }
}

/// An array of values.
impl<V: Into<Value>> FromIterator<V> for Value {
    fn from_iter<I: IntoIterator<Item = V>>(values: I) -> Self {
        Self(values.into_iter().flat_map(|value| value.into().0).collect())
    }
}
