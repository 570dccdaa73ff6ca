//! Rust's numbers, as kernels see them.

use std::any::TypeId;

use bytemuck::Pod;
use half::f16;
use raddle_kernel::ir::Type;

/// An integer or a float that a kernel can take.
pub trait Number: Pod + sealed::Sealed {
    /// Its type in a kernel, where integers have a width but no sign.
    const TYPE: Type;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! numbers {
    ($($number:ty: $type:expr),*) => {
        $(
            impl sealed::Sealed for $number {}

            impl Number for $number {
                const TYPE: Type = $type;
            }
        )*

        /// The type of the numbers in `T`, if it is a number, or an array as long as some vector.
        pub(crate) fn element_type<T: 'static>() -> Option<Type> {
            $(if is_made_of::<T, $number>() {
                return Some($type);
            })*
            None
        }
    };
}

const WORD: Type = if usize::BITS == 64 { Type::I64 } else { Type::I32 };

numbers! {
    i8: Type::I8, i16: Type::I16, i32: Type::I32, i64: Type::I64, isize: WORD,
    u8: Type::I8, u16: Type::I16, u32: Type::I32, u64: Type::I64, usize: WORD,
    f16: Type::F16, f32: Type::F32, f64: Type::F64
}

fn is_made_of<T: 'static, N: 'static>() -> bool {
    let shapes = [
        TypeId::of::<N>(),
        TypeId::of::<[N; 2]>(),
        TypeId::of::<[N; 3]>(),
        TypeId::of::<[N; 4]>(),
        TypeId::of::<[N; 8]>(),
        TypeId::of::<[N; 16]>(),
    ];
    shapes.contains(&TypeId::of::<T>())
}

/// The value of a specialization constant. It is made from a number or a `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    pub(crate) ty: Type,
    pub(crate) bits: u64,
}

impl Constant {
    /// The value of type `ty` that has the low bits of `bits`.
    pub fn from_bits(ty: Type, bits: u64) -> Self {
        Self { ty, bits: bits & ty.mask() }
    }
}

impl<N: Number> From<N> for Constant {
    fn from(number: N) -> Self {
        let mut bytes = [0; 8];
        bytes[..size_of::<N>()].copy_from_slice(bytemuck::bytes_of(&number));
        Self::from_bits(N::TYPE, u64::from_le_bytes(bytes))
    }
}

impl From<bool> for Constant {
    fn from(value: bool) -> Self {
        Self::from_bits(Type::Bool, value.into())
    }
}
