//! Built-in kernels that are Rust functions.

use std::ops::Range;

use super::{Argument, Pool};
use crate::{Error, ErrorKind, Result};

/// A built-in kernel.
#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    signature: &'static str,
    pub(super) run: unsafe fn(&Call<'_>) -> Result<()>,
}

impl Builtin {
    /// A kernel with this line of [`Target::builtins`](crate::Target::builtins). `run` is called
    /// with arguments that suit the line.
    pub const fn new(signature: &'static str, run: unsafe fn(&Call<'_>) -> Result<()>) -> Self {
        Self { signature, run }
    }

    pub(super) fn signature(&self) -> &'static str {
        self.signature
    }

    pub(super) fn name(&self) -> &'static str {
        self.signature.split('(').next().unwrap_or_default()
    }
}

/// A launch of a built-in kernel.
pub struct Call<'a> {
    pub(super) name: &'static str,
    pub(super) arguments: &'a [Argument],
    /// The global size.
    pub global: [usize; 3],
    /// The device's threads.
    pub pool: &'a Pool,
}

impl Call<'_> {
    /// The value of an argument.
    ///
    /// # Safety
    /// Any bits are a valid `T`.
    ///
    /// # Panics
    /// If the argument is not a value of that size.
    pub unsafe fn value<T: Copy>(&self, index: usize) -> T {
        match &self.arguments[index] {
            // SAFETY: the sizes are equal, and the caller vouches for the bits.
            Argument::Value(bytes) if bytes.len() == size_of::<T>() => unsafe {
                bytes.as_ptr().cast::<T>().read_unaligned()
            },
            other => panic!("argument {index} of {:?} is {other:?}", self.name),
        }
    }

    /// The start of a buffer, as an array of this shape. It is a fault if the buffer is shorter.
    ///
    /// # Safety
    /// The parameter is a buffer of `T`, for which any bits are valid.
    pub unsafe fn input<T>(&self, index: usize, shape: &[usize]) -> Result<&[T]> {
        let (first, count) = self.elements(index, shape)?;
        // SAFETY: the elements are in bounds and aligned, and `output` lends none of them.
        Ok(unsafe { std::slice::from_raw_parts(first, count) })
    }

    /// The same, to write to. It is also a fault if the buffer overlaps another argument.
    ///
    /// # Safety
    /// As for [`input`](Self::input), and the argument is asked for in no other call.
    #[expect(clippy::mut_from_ref, reason = "the caller asks for each argument once")]
    pub unsafe fn output<T>(&self, index: usize, shape: &[usize]) -> Result<&mut [T]> {
        let (first, count) = self.elements(index, shape)?;
        let own = self.addresses(index);
        let overlaps = |&other: &usize| {
            let Range { start, end } = self.addresses(other);
            other != index && own.start.max(start) < own.end.min(end)
        };
        if let Some(other) = (0..self.arguments.len()).find(overlaps) {
            return Err(self.fault(format!(
                "writes argument {index}, which overlaps argument {other}; give it a buffer of its own"
            )));
        }
        // SAFETY: the elements are in bounds and aligned, and belong to no other argument.
        Ok(unsafe { std::slice::from_raw_parts_mut(first, count) })
    }

    fn elements<T>(&self, index: usize, shape: &[usize]) -> Result<(*mut T, usize)> {
        let count = shape.iter().fold(1, |count: usize, &side| count.saturating_mul(side));
        let held = self.addresses(index).len() / size_of::<T>();
        match self.arguments[index] {
            _ if count == 0 => Ok((std::ptr::dangling_mut(), 0)),
            Argument::Buffer { address, .. } if count <= held => Ok((address.cast(), count)),
            _ => Err(self.fault(format!(
                "needs {count} elements in argument {index}, but it holds {held}; make it larger, \
                 or the grid smaller"
            ))),
        }
    }

    fn addresses(&self, index: usize) -> Range<usize> {
        match self.arguments[index] {
            Argument::Buffer { address, size } => address.addr()..address.addr() + size,
            _ => 0..0,
        }
    }

    fn fault(&self, problem: String) -> Error {
        Error::new(ErrorKind::Fault, format!("the built-in kernel {:?} {problem}", self.name))
    }
}
