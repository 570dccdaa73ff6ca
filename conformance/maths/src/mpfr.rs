//! Numbers of high precision, from the system's MPFR.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_long, c_void};
use std::ops::{Add, Div, Mul, Sub};
use std::sync::LazyLock;

use libloading::Library;

const TO_NEAREST: c_int = 0;

/// Bits for a function's value: far more than the comparison with a double needs.
const PRECISION: c_long = 128;
/// Bits that hold any sum of doubles and their products exactly.
pub const EXACT: c_long = 4400;

static MPFR: LazyLock<Library> = LazyLock::new(|| {
    // SAFETY: MPFR does nothing when it is loaded.
    unsafe { Library::new("libmpfr.so.6") }.expect("MPFR is needed (Debian's libmpfr6)")
});

/// The address of `mpfr_NAME`.
fn address(name: &'static str) -> *const c_void {
    thread_local!(static KNOWN: RefCell<BTreeMap<&'static str, *const c_void>> = RefCell::default());
    // SAFETY: the symbol is taken as a bare address.
    let find = || unsafe { MPFR.get::<*const c_void>(format!("mpfr_{name}").as_bytes()) };
    KNOWN.with_borrow_mut(|known| {
        *known.entry(name).or_insert_with(|| *find().expect("MPFR 4.2 or later is needed"))
    })
}

/// Calls `mpfr_NAME`, whose parameters and result must have the types given.
macro_rules! call {
    ($name:expr, fn($($ty:ty),*) -> $result:ty, $($argument:expr),*) => {{
        type Function = unsafe extern "C" fn($($ty),*) -> $result;
        // SAFETY: each use states the signature in MPFR's manual, and passes initialized numbers.
        unsafe { std::mem::transmute::<*const c_void, Function>(address($name))($($argument),*) }
    }};
}

/// An `mpfr_t`. A result is rounded to the greatest precision among its operands.
#[repr(C)]
pub struct Number {
    precision: c_long,
    sign: c_int,
    exponent: c_long,
    limbs: *mut c_void,
}

type In = *const Number;
type Out = *mut Number;

impl Number {
    fn blank(bits: c_long) -> Self {
        let mut number = Self { precision: 0, sign: 0, exponent: 0, limbs: std::ptr::null_mut() };
        call!("init2", fn(Out, c_long) -> (), &mut number, bits);
        number
    }

    pub fn new(value: f64) -> Self {
        Self::with_bits(value, PRECISION)
    }

    pub fn with_bits(value: f64, bits: c_long) -> Self {
        let mut out = Self::blank(bits);
        call!("set_d", fn(Out, f64, c_int) -> c_int, &mut out, value, TO_NEAREST);
        out
    }

    /// The nearest number of this precision.
    pub fn rounded(&self, bits: c_long) -> Self {
        let mut out = Self::blank(bits);
        call!("set", fn(Out, In, c_int) -> c_int, &mut out, self, TO_NEAREST);
        out
    }

    pub fn to_f64(&self) -> f64 {
        call!("get_d", fn(In, c_int) -> f64, self, TO_NEAREST)
    }

    /// The `e` for which 2^e <= |self| < 2^(e + 1), unless it is zero, infinite or NaN.
    pub fn exponent(&self) -> Option<i64> {
        (call!("regular_p", fn(In) -> c_int, self) != 0).then(|| self.exponent - 1)
    }

    /// `name` is that of an MPFR function of one number.
    pub fn unary(&self, name: &'static str) -> Self {
        let mut out = Self::blank(self.precision);
        call!(name, fn(Out, In, c_int) -> c_int, &mut out, self, TO_NEAREST);
        out
    }

    /// `name` is that of an MPFR function of two numbers.
    pub fn binary(&self, name: &'static str, other: &Self) -> Self {
        let mut out = Self::blank(self.precision.max(other.precision));
        call!(name, fn(Out, In, In, c_int) -> c_int, &mut out, self, other, TO_NEAREST);
        out
    }

    /// `name` is that of an MPFR function of a number and a `long`.
    pub fn with_integer(&self, name: &'static str, n: i64) -> Self {
        let mut out = Self::blank(self.precision);
        call!(name, fn(Out, In, c_long, c_int) -> c_int, &mut out, self, n, TO_NEAREST);
        out
    }

    /// The logarithm of the gamma function's magnitude, and its sign.
    pub fn lgamma(&self) -> (Self, c_int) {
        let (mut out, mut sign) = (Self::blank(self.precision), 0);
        type Sign = *mut c_int;
        call!("lgamma", fn(Out, Sign, In, c_int) -> c_int, &mut out, &mut sign, self, TO_NEAREST);
        (out, sign)
    }

    /// The remainder, and the low bits of the quotient with its sign.
    pub fn remquo(&self, y: &Self) -> (Self, c_long) {
        let (mut out, mut low) = (Self::blank(self.precision), 0);
        type Low = *mut c_long;
        call!(
            "remquo",
            fn(Out, Low, In, In, c_int) -> c_int,
            &mut out,
            &mut low,
            self,
            y,
            TO_NEAREST
        );
        (out, low)
    }
}

impl Clone for Number {
    fn clone(&self) -> Self {
        self.rounded(self.precision)
    }
}

impl Drop for Number {
    fn drop(&mut self) {
        call!("clear", fn(Out) -> (), self);
    }
}

/// An operator on numbers, owned or borrowed, with a double allowed on the right.
macro_rules! operator {
    ($trait:ident $method:ident) => {
        operator!($trait $method, Number);
        operator!($trait $method, &Number);
    };
    ($trait:ident $method:ident, $left:ty) => {
        operator!($trait $method, $left, &Number, |right| right);
        operator!($trait $method, $left, Number, |right| &right);
        operator!($trait $method, $left, f64, |right| &Number::new(right));
    };
    ($trait:ident $method:ident, $left:ty, $right:ty, |$name:ident| $number:expr) => {
        impl $trait<$right> for $left {
            type Output = Number;

            fn $method(self, $name: $right) -> Number {
                self.binary(stringify!($method), $number)
            }
        }
    };
}

operator!(Add add);
operator!(Sub sub);
operator!(Mul mul);
operator!(Div div);
