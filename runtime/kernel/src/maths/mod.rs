//! The maths library: a routine of exact operations for each [`MathFn`], for compilers to inline.
//!
//! The sources are OpenCL C, in the crate's `maths` folder, and `scripts/build-maths` compiles
//! them. A routine touches no memory but constants of its own module, and those within bounds.

use std::sync::OnceLock;

use crate::ir::{FunctionId, MathFn, Module, Type};

/// The routines of one source file, for `F32` and for `F64`. Each module is read on first use.
struct Family {
    spirv: [&'static [u8]; 2],
    modules: [OnceLock<Module>; 2],
}

macro_rules! family {
    ($name:literal) => {{
        static FAMILY: Family = Family {
            spirv: [
                include_bytes!(concat!("../../maths/spirv/", $name, ".f32.spv")),
                include_bytes!(concat!("../../maths/spirv/", $name, ".f64.spv")),
            ],
            modules: [OnceLock::new(), OnceLock::new()],
        };
        &FAMILY
    }};
}

fn family_of(function: MathFn) -> &'static Family {
    use MathFn::*;
    match function {
        Erf | Erfc => family!("erf"),
        Exp | Exp2 | Exp10 | Expm1 => family!("exp"),
        FrexpExponent | FrexpFraction | Ilogb | Ldexp | Logb => family!("exponent"),
        Lgamma | LgammaSign | Tgamma => family!("gamma"),
        Acosh | Asinh | Atanh | Cosh | Sinh | Tanh => family!("hyperbolic"),
        Acos | Acospi | Asin | Asinpi | Atan | Atan2 | Atan2pi | Atanpi => family!("inverse_trig"),
        Log | Log2 | Log10 | Log1p => family!("log"),
        Pow | Pown | Powr | Rootn => family!("pow"),
        Fmod | Remainder | RemquoQuotient => family!("remainder"),
        Cbrt | Hypot | Rsqrt => family!("root"),
        Cos | Cospi | Sin | Sinpi | Tan | Tanpi => family!("trig"),
    }
}

/// The routine for `function` whose first argument is a `ty`, and the module that holds it. Its
/// types are those of [`MathFn::signature`].
///
/// # Panics
///
/// If `ty` is neither `F32` nor `F64`.
pub fn routine(function: MathFn, ty: Type) -> (&'static Module, FunctionId) {
    find(family_of(function), function.name(), ty)
}

/// The routine of `exact.cl` with this name, which does an exact operation on a `ty` by other means.
pub(crate) fn stand_in(name: &str, ty: Type) -> (&'static Module, FunctionId) {
    find(family!("exact"), name, ty)
}

fn find(family: &'static Family, function: &str, ty: Type) -> (&'static Module, FunctionId) {
    let width = match ty {
        Type::F32 => 0,
        Type::F64 => 1,
        _ => panic!("there is no {function} of {ty}"),
    };
    let module = family.modules[width]
        .get_or_init(|| crate::read(family.spirv[width], &[]).expect("the library is valid"));
    let is_named = |name: &str| name.strip_prefix("raddle_") == Some(function);
    let export = module.exports.iter().find(|(name, _)| is_named(name));
    (module, export.expect("the library has every function").1)
}
