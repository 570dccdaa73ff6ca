//! The C ABI of [`Target`](crate::Target).
//!
//! A library `libNAME.so` exports one function, `NAME_raddle_target`, which has no side effects
//! and returns a pointer to a [`Table`]. Each call in the table takes the opened target, the
//! trait's arguments and a [`Reply`], and returns 0 or an [`ErrorKind`](crate::ErrorKind).
//!
//! [`VERSION`] changes only when something is taken back. Otherwise the table, the commands and
//! [`DeviceInfo`](crate::DeviceInfo) grow at their ends, and each side uses the part that it knows.
//!
//! A linked target goes through its table too, so that it behaves as a loaded one does.

mod reply;
mod table;

pub use reply::Reply;
pub(crate) use reply::{answer, ask};
pub use table::{Proxy, Table, TableError, VERSION, entry_point_name};

pub use crate::target::Calls;

/// Exports a type that implements [`Open`](crate::Open) from a crate that is built as a `cdylib`.
#[macro_export]
macro_rules! export_target {
    ($target:ty) => {
        const _: () = {
            #[unsafe(export_name = concat!(env!("CARGO_CRATE_NAME"), "_raddle_target"))]
            extern "C" fn entry_point() -> *const $crate::abi::Table {
                static TABLE: $crate::abi::Table = $crate::abi::Table::of::<$target>();
                &TABLE
            }
        };
    };
}

/// Makes the trait from a list of calls, and hands the list on to make the ABI.
macro_rules! calls {
    (
        $(#[$doc:meta])*
        trait;
        required {$(
            $(#[$required_doc:meta])*
            fn $required:ident($($required_arg:ident: $required_type:ty),*) -> $required_result:ty;
        )*}
        optional {$(
            $(#[$optional_doc:meta])*
            fn $optional:ident($($optional_arg:ident: $optional_type:ty),*) -> $optional_result:ty;
        )*}
    ) => {
        $(#[$doc])*
        pub unsafe trait Target: Send + Sync + 'static {
            $(
                $(#[$required_doc])*
                ///
                /// # Safety
                /// The caller keeps to the trait's valid usage and lifetimes.
                unsafe fn $required(&self $(, $required_arg: $required_type)*)
                    -> Result<$required_result>;
            )*
            $(
                $(#[$optional_doc])*
                ///
                /// Optional: by default it is [`NotOffered`](crate::ErrorKind::NotOffered).
                ///
                /// # Safety
                /// The caller keeps to the trait's valid usage and lifetimes.
                unsafe fn $optional(&self $(, $optional_arg: $optional_type)*)
                    -> Result<$optional_result>
                {
                    $(let _ = $optional_arg;)*
                    Err($crate::Error::not_offered(stringify!($optional)))
                }
            )*
        }

        impl Calls {
            /// The first required call whose slot is null.
            pub(crate) fn missing(&self) -> Option<&'static str> {
                $(if self.$required.is_none() {
                    return Some(stringify!($required));
                })*
                None
            }
        }

        calls! {
            @abi
            $(fn $required($($required_arg: $required_type),*) -> $required_result;)*
            $(fn $optional($($optional_arg: $optional_type),*) -> $optional_result;)*
        }
    };

    (@abi $(fn $call:ident($($arg:ident: $type:ty),*) -> $result:ty;)*) => {
        /// The calls of [`Target`] as C functions. An optional one may be null.
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        #[repr(C)]
        pub struct Calls {$(
            #[doc = concat!("[`Target::", stringify!($call), "`].")]
            pub $call: Option<
                unsafe extern "C" fn(
                    target: *const std::ffi::c_void,
                    $($arg: $type,)*
                    reply: &$crate::abi::Reply,
                ) -> u32,
            >,
        )*}

        impl Calls {
            pub(crate) const fn of<T: Target>() -> Self {
                $(unsafe extern "C" fn $call<T: Target>(
                    target: *const std::ffi::c_void,
                    $($arg: $type,)*
                    reply: &$crate::abi::Reply,
                ) -> u32 {
                    // SAFETY: `target` is the `T` that this table's `open` made, and the caller
                    // keeps the trait's contract.
                    $crate::abi::answer(reply, || unsafe { (*target.cast::<T>()).$call($($arg),*) })
                })*
                Self { $($call: Some($call::<T>),)* }
            }
        }

        // SAFETY: each call is passed on to a target that keeps the contract.
        unsafe impl Target for $crate::abi::Proxy {$(
            unsafe fn $call(&self $(, $arg: $type)*) -> Result<$result> {
                let Some(call) = self.calls.$call else {
                    return Err($crate::Error::not_offered(stringify!($call)));
                };
                // SAFETY: the target belongs to this table, and our caller keeps the contract.
                $crate::abi::ask(|reply| unsafe { call(self.target, $($arg,)* reply) })
            }
        )*}
    };
}
pub(crate) use calls;
