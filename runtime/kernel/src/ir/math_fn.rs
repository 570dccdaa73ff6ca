//! The maths functions that are more than a few exact operations.

use super::Type;

macro_rules! math_functions {
    ($($shape:ident: $($variant:ident $name:literal),+;)+) => {
        /// A maths function on `F32` or `F64`, within OpenCL's error bound for it. One with two
        /// results in OpenCL is two functions here.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum MathFn {
            $($(#[doc = concat!("`", $name, "`")] $variant,)+)+
        }

        impl MathFn {
            /// Every function.
            pub const ALL: &[Self] = &[$($(Self::$variant,)+)+];

            /// Its name, which is OpenCL's where OpenCL has it.
            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$variant => $name,)+)+
                }
            }

            fn shape(self) -> Shape {
                match self {
                    $($(Self::$variant)|+ => Shape::$shape,)+
                }
            }
        }
    };
}

enum Shape {
    One,
    Two,
    WithInt,
    OneToInt,
    TwoToInt,
}

math_functions! {
    One: Acos "acos", Acosh "acosh", Acospi "acospi", Asin "asin", Asinh "asinh", Asinpi "asinpi",
        Atan "atan", Atanh "atanh", Atanpi "atanpi", Cbrt "cbrt", Cos "cos", Cosh "cosh",
        Cospi "cospi", Erf "erf", Erfc "erfc", Exp "exp", Exp2 "exp2", Exp10 "exp10",
        Expm1 "expm1", FrexpFraction "frexp_fraction", Lgamma "lgamma", Log "log", Log2 "log2",
        Log10 "log10", Log1p "log1p", Logb "logb", Rsqrt "rsqrt", Sin "sin", Sinh "sinh",
        Sinpi "sinpi", Tan "tan", Tanh "tanh", Tanpi "tanpi", Tgamma "tgamma";
    Two: Atan2 "atan2", Atan2pi "atan2pi", Fmod "fmod", Hypot "hypot", Pow "pow", Powr "powr",
        Remainder "remainder";
    WithInt: Ldexp "ldexp", Pown "pown", Rootn "rootn";
    OneToInt: FrexpExponent "frexp_exponent", Ilogb "ilogb", LgammaSign "lgamma_sign";
    TwoToInt: RemquoQuotient "remquo_quotient";
}

impl MathFn {
    /// The types of the arguments and of the result, when the first argument is a `float`.
    pub fn signature(self, float: Type) -> (Vec<Type>, Type) {
        match self.shape() {
            Shape::One => (vec![float], float),
            Shape::Two => (vec![float, float], float),
            Shape::WithInt => (vec![float, Type::I32], float),
            Shape::OneToInt => (vec![float], Type::I32),
            Shape::TwoToInt => (vec![float, float], Type::I32),
        }
    }
}
