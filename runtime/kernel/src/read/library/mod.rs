//! The built-in functions of OpenCL C, expanded to the IR's operations.
//!
//! An instruction of `OpenCL.std` and an import with a mangled name both become a [`Call`] by its
//! name in OpenCL C. The expansions have no branches, since they are vectorized across work-items.
//! They may be given operands of the wrong types, and leave most of those to the verifier.

pub mod atomics;
pub mod convert;
pub mod copies;
pub mod float;
pub mod geometric;
pub mod glsl;
pub mod groups;
pub mod images;
pub mod integer;
pub mod matrices;
pub mod relational;
pub mod vectors;
pub mod work_items;

use smallvec::SmallVec;
use smallvec::smallvec;

use super::error::{
    ONE_LEVEL, ReadError, Result, USE_LAUNCHES, mistyped, require, undefined, unsupported,
};
use super::mangling;
use crate::ir::{Builder, Op, Space, Type, Value};
pub use convert::parse_type_name;
use mangling::Mangled;

/// The scalars of one SPIR-V value.
pub type Scalars = SmallVec<[Value; 4]>;

/// A call of a built-in function.
pub struct Call<'a> {
    pub name: &'a str,
    pub args: Vec<Scalars>,
    /// The type and number of the result's components, if it has any.
    pub result: Option<(Type, usize)>,
    /// Whether the first argument, or what it points to, is a signed integer.
    pub signed: bool,
    /// The types of the arguments, if the name was mangled.
    pub types: &'a [Mangled],
}

impl Call<'_> {
    fn result(&self) -> Result<(Type, usize)> {
        self.result.ok_or_else(mistyped)
    }

    fn arg(&self, index: usize) -> Result<&Scalars> {
        self.args.get(index).ok_or_else(mistyped)
    }

    /// An argument that is one scalar, of a type that `fits`.
    fn single(&self, b: &Builder<'_>, index: usize, fits: fn(Type) -> bool) -> Result<Value> {
        match self.arg(index)?[..] {
            [value] if fits(b.ty(value)) => Ok(value),
            _ => Err(mistyped()),
        }
    }

    /// An unsigned argument, as an `I64`.
    fn size(&self, b: &mut Builder<'_>, index: usize) -> Result<Value> {
        let value = self.single(b, index, Type::is_int)?;
        Ok(widen_index(b, value, false))
    }

    /// An argument's value, if it is there and constant.
    fn known(&self, b: &Builder<'_>, index: usize) -> Option<u64> {
        b.function.as_constant(*self.args.get(index)?.first()?)
    }
}

/// Expands a call; `None` if no built-in function has its name.
pub fn lower(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Scalars>> {
    type Family = fn(&mut Builder<'_>, &Call<'_>) -> Result<Option<Scalars>>;
    const FAMILIES: [Family; 12] = [
        work_items::call,
        integer::call,
        float::call,
        geometric::call,
        relational::call,
        convert::call,
        vectors::call,
        atomics::call,
        copies::call,
        groups::call,
        images::call,
        pointers_and_printing,
    ];
    require(call.args.iter().all(|arg| !arg.is_empty()))?;
    FAMILIES.iter().find_map(|family| family(b, call).transpose()).transpose()
}

/// The error for an import that is not a built-in function.
pub fn unresolved(symbol: &str) -> ReadError {
    let (name, _) = mangling::demangle(symbol);
    let mentions = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let cure = if mentions(&["read_image", "write_image", "get_image_"]) {
        ONE_LEVEL
    } else if mentions(&["_pipe", "enqueue_", "ndrange_", "get_default_queue"]) {
        USE_LAUNCHES
    } else {
        return undefined(symbol, true);
    };
    unsupported(format!("the imported function {name:?}"), cure)
}

fn pointers_and_printing(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Scalars>> {
    let pointer = |b: &Builder<'_>| call.single(b, 0, Type::is_ptr);
    let value = match call.name.strip_prefix("__").unwrap_or(call.name) {
        "to_global" => cast_or_null(b, pointer(b)?, Space::Global),
        "to_local" => cast_or_null(b, pointer(b)?, Space::Local),
        "to_private" => cast_or_null(b, pointer(b)?, Space::Private),
        "get_fence" => fence_flags(b, pointer(b)?, [atomics::LOCAL_FENCE, atomics::GLOBAL_FENCE]),
        "printf" => {
            let args: Vec<Value> = call.args.iter().flatten().copied().collect();
            b.push(Op::Print, Type::I32, &args)
        }
        _ => return Ok(None),
    };
    Ok(Some(smallvec![value]))
}

/// A generic pointer as one into `space`, or null if it points elsewhere.
pub fn cast_or_null(b: &mut Builder<'_>, pointer: Value, space: Space) -> Value {
    let inside = b.push(Op::PointsInto(space), Type::Bool, &[pointer]);
    let (cast, null) = (b.bitcast(Type::Ptr(space), pointer), b.constant(Type::Ptr(space), 0));
    b.select(inside, cast, null)
}

/// The first of `flags` for a pointer into local memory, else the second.
pub fn fence_flags(b: &mut Builder<'_>, pointer: Value, flags: [u64; 2]) -> Value {
    let is_local = b.push(Op::PointsInto(Space::Local), Type::Bool, &[pointer]);
    let [local, global] = flags.map(|flag| b.constant(Type::I32, flag));
    b.select(is_local, local, global)
}

/// An integer as an `I64`. A constant stays one.
pub fn widen_index(b: &mut Builder<'_>, index: Value, signed: bool) -> Value {
    match b.function.as_constant(index) {
        Some(bits) if signed => b.constant(Type::I64, b.ty(index).signed(bits) as u64),
        Some(bits) => b.constant(Type::I64, bits),
        None => b.resize(Type::I64, index, signed),
    }
}

/// Expands one component of a function: it takes the arguments, and whether they are signed.
type Expand = fn(&mut Builder<'_>, &[Value], bool) -> Value;

/// A function that treats each component of its arguments alone. A scalar serves all components.
#[derive(Clone, Copy)]
pub struct Lanewise {
    /// A letter for each argument: `f` a float, `i` an integer, `b` an integer or a `Bool`, `a`
    /// any number, all of the first argument's type; `n` an integer of any type.
    takes: &'static str,
    /// Whether halves are widened to floats, and the result rounded back.
    widens: bool,
    expand: Expand,
}

impl Lanewise {
    pub fn exact(takes: &'static str, expand: Expand) -> Self {
        Self { takes, widens: false, expand }
    }

    pub fn widened(takes: &'static str, expand: Expand) -> Self {
        Self { takes, widens: true, expand }
    }

    pub fn apply(self, b: &mut Builder<'_>, args: &[Scalars], signed: bool) -> Result<Scalars> {
        each_lane(b, self.takes, self.widens, args, |b, lane| (self.expand)(b, lane, signed))
    }
}

/// Checks `args` against `takes`, and expands each component. See [`Lanewise`].
fn each_lane(
    b: &mut Builder<'_>,
    takes: &str,
    widens: bool,
    args: &[Scalars],
    mut expand: impl FnMut(&mut Builder<'_>, &[Value]) -> Value,
) -> Result<Scalars> {
    let count = args.iter().map(Scalars::len).max().unwrap_or(0);
    require(args.len() == takes.len() && args.iter().all(|arg| [1, count].contains(&arg.len())))?;
    let mut results = Scalars::new();
    for component in 0..count {
        let mut lane: Scalars = args.iter().map(|arg| arg[component % arg.len()]).collect();
        let first = b.ty(lane[0]);
        require(lane.iter().zip(takes.bytes()).all(|(&value, letter)| match letter {
            b'n' => b.ty(value).is_int(),
            _ if b.ty(value) != first => false,
            b'f' => first.is_float(),
            b'i' => first.is_int(),
            b'b' => first.is_int() || first == Type::Bool,
            _ => first.is_int() || first.is_float(),
        }))?;
        let widened = widens && first == Type::F16;
        if widened {
            lane.iter_mut().for_each(|value| *value = convert::widen(b, *value));
        }
        let result = expand(b, &lane);
        results.push(match b.ty(result) {
            Type::F32 if widened => convert::float_to_float(b, first, result, None),
            _ => result,
        });
    }
    Ok(results)
}

/// The integer type that is as wide as `ty`.
fn bits_type(ty: Type) -> Type {
    Type::int_of_size(ty.size())
}

fn bits_of(b: &mut Builder<'_>, x: Value) -> Value {
    b.bitcast(bits_type(b.ty(x)), x)
}

fn sign_bit(ty: Type) -> u64 {
    ty.mask() - (ty.mask() >> 1)
}

/// The bits of a float type's fraction.
fn fraction_bits(ty: Type) -> u32 {
    match ty {
        Type::F16 => 10,
        Type::F32 => 23,
        _ => 52,
    }
}

/// Whether the top bit of a number is set.
fn is_negative(b: &mut Builder<'_>, x: Value) -> Value {
    let bits = bits_of(b, x);
    b.compare_with(crate::ir::Predicate::SLt, bits, 0)
}
