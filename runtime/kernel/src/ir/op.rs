//! The operations. Each variant's comment gives its arguments in order.

use super::{FunctionId, GlobalId, MathFn, SlotId, Space, Type};
use crate::image::{ImageKind, ImageType};

/// What a [`Node`](super::Node) does.
///
/// Those up to `Query` are *floating*: they take no arguments, belong to no block, and are made
/// once a function by [`Function::floating`](super::Function::floating).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// These bits. An undefined value is zero.
    Const(u64),
    /// The address of a private variable of this function.
    Slot(SlotId),
    /// The address of a variable of the module.
    Global(GlobalId),
    /// The address of the kernel's buffer or local argument with this index.
    Argument(u32),
    /// The size in bytes (`I64`) of that argument.
    ArgumentSize(u32),
    /// A field of an argument that is passed by value. A sampler has one, an `I64` at offset 0.
    ArgumentField {
        /// The argument's index.
        argument: u32,
        /// The field's offset in bytes.
        offset: u32,
    },
    /// A fact (`I64`) about the work-item or the launch.
    Query(Query),

    /// A parameter of a block. Those of the entry block are the function's.
    Param,

    /// `(x)`, of the result's type.
    Unary(UnaryOp),
    /// `(x, y)`, both of the result's type.
    Binary(BinaryOp),
    /// `(x, y)` of one type, to `Bool`. Pointers are compared as integers, after a bit-cast.
    Compare(Predicate),
    /// `(x, y, z)`: `x * y + z` with one rounding.
    Fma,
    /// `(condition, if true, if false)`.
    Select,
    /// `(x)`, to the result's type.
    Convert(Conversion),
    /// A maths function, on the arguments that [`MathFn::signature`] gives.
    Math(MathFn),
    /// `(pointer, bytes: I64)`. It wraps, and keeps the pointer's allocation.
    PtrAdd,
    /// `(allocation, offset: I32)`: the pointer that lies the signed offset and this displacement
    /// into the allocation. It stays beside the one access that uses it. No reader makes it.
    Address(i32),
    /// `(generic pointer)`: whether it points into this space. Null points into none.
    PointsInto(Space),

    /// `(pointer)`, at any alignment.
    Load {
        /// Whether another work-item may change the memory at any time.
        volatile: bool,
    },
    /// `(pointer, value)`, at any alignment.
    Store {
        /// Whether another work-item may read the memory at any time.
        volatile: bool,
    },
    /// `(to, from, bytes: I64)`. The two do not overlap, unless they are the same.
    Copy,
    /// `(pointer, operands...)` on 32 or 64 bits, sequentially consistent unless `relaxed`. All
    /// but `Store` give the old value.
    Atomic {
        /// The update.
        op: AtomicOp,
        /// Whether it orders no other access.
        relaxed: bool,
    },
    /// Orders this work-item's accesses as other work-groups see them.
    Fence,
    /// `(offset, size, limit, allocation)`, all `I64`: fails the launch unless the `size` bytes at
    /// `offset` lie within `limit` bytes. `allocation` is an [`Allocation`](super::Allocation)'s
    /// code. Only the bounds pass makes it.
    Check {
        /// Whether the access that it guards writes.
        writes: bool,
    },

    /// Waits for the work-items of the scope that have not returned, and orders their accesses.
    Barrier(Scope),
    /// An operation among the work-items of the scope that reach it together.
    Group(Scope, GroupOp),

    /// `(image: I64, operands...)`. An image is the index of the kernel's argument that holds it,
    /// which is a constant once calls are inlined, unless the kernel chooses among images. If that
    /// argument is no image that [suits](ImageOp::suits) the operation, the launch fails.
    Image(ImageOp, ImageKind),

    /// `(arguments...)`, of type `Void`; its `Result` nodes follow it directly. Never recursive.
    Call(FunctionId),
    /// `(call)`: the value with this index of those that a call or a read of an image gave.
    Result(u32),
    /// `(format, values...)` to `I32`: OpenCL's `printf`, with each vector as its components.
    Print,
}

impl Op {
    /// Whether the node belongs to no block.
    pub fn is_floating(self) -> bool {
        use Op::*;
        matches!(
            self,
            Const(_)
                | Slot(_)
                | Global(_)
                | Argument(_)
                | ArgumentSize(_)
                | ArgumentField { .. }
                | Query(_)
        )
    }

    /// Whether the result depends on the arguments alone, so that it may be computed anywhere.
    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(
            self,
            Unary(_)
                | Binary(_)
                | Compare(_)
                | Fma
                | Select
                | Convert(_)
                | Math(_)
                | PtrAdd
                | PointsInto(_)
        )
    }

    /// Whether the node must run even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        !(self.is_floating()
            || self.is_pure()
            || matches!(self, Op::Param | Op::Result(_) | Op::Load { volatile: false })
            || matches!(self, Op::Image(op, _) if !op.writes())
            || matches!(self, Op::Address(_)))
    }
}

/// A fact about a work-item or its launch. The number is a dimension, 0 to 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Query {
    /// The id in the grid, offset included.
    GlobalId(u8),
    /// The id in the group.
    LocalId(u8),
    /// The group's id.
    GroupId(u8),
    /// The size of the grid.
    GlobalSize(u8),
    /// The size of this group, which may be short.
    LocalSize(u8),
    /// The size of a group that is not short.
    EnqueuedLocalSize(u8),
    /// The number of groups in the grid.
    GroupCount(u8),
    /// The global id of the first work-item.
    GlobalOffset(u8),
    /// The number of dimensions.
    Dimensions,
    /// The local id as one number, with dimension 0 running fastest.
    LocalLinearId,
    /// The size of a sub-group that is not short. Sub-groups are runs of linear local ids.
    SubGroupMaxSize,
    /// The work-item's place among those that a vectorizer runs at once. No reader makes it.
    Lane,
}

/// An operation on one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum UnaryOp {
    /// Leading zero bits; the width for 0.
    LeadingZeros,
    /// Trailing zero bits; the width for 0.
    TrailingZeros,
    /// Bits that are set.
    CountOnes,
    /// Flips the sign bit.
    FNeg,
    /// Clears the sign bit.
    FAbs,
    /// The square root, correctly rounded.
    Sqrt,
    /// Rounds down.
    Floor,
    /// Rounds up.
    Ceil,
    /// Rounds toward zero.
    Trunc,
    /// Rounds to nearest, ties to even.
    RoundEven,
}

/// An operation on two values. Integers wrap. `And`, `Or` and `Xor` also take `Bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the plain ones have their usual meaning")]
#[non_exhaustive]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// The upper half of the unsigned product.
    UMulHigh,
    /// The upper half of the signed product.
    SMulHigh,
    /// A divisor of 0 counts as 1, in all four divisions.
    UDiv,
    SDiv,
    URem,
    /// Takes the sign of the dividend.
    SRem,
    And,
    Or,
    Xor,
    /// The count is taken modulo the width, in all shifts and the rotation.
    Shl,
    UShr,
    SShr,
    RotateLeft,
    UMin,
    UMax,
    SMin,
    SMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// `y` if `y < x` or `x` is NaN, else `x`.
    FMin,
    /// `y` if `x < y` or `x` is NaN, else `x`.
    FMax,
    CopySign,
}

/// A comparison. The others are these with the arguments swapped or the result negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the plain ones have their usual meaning")]
pub enum Predicate {
    Eq,
    Ne,
    ULt,
    ULe,
    SLt,
    SLe,
    /// False if either is NaN, as are `FLt` and `FLe`.
    FEq,
    FLt,
    FLe,
    /// Whether either is NaN.
    FUnordered,
}

/// A change of type. The reader builds saturation and the other rounding modes from these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Conversion {
    /// To a narrower integer.
    Truncate,
    /// From `Bool` or a narrower integer.
    ZeroExtend,
    /// From a narrower integer, or from `Bool` to 0 or -1.
    SignExtend,
    /// Between `F32` and either `F16` or `F64`, to nearest even.
    Float,
    /// To `F32` or `F64`, to nearest even.
    SignedToFloat,
    /// To `F32` or `F64`, to nearest even.
    UnsignedToFloat,
    /// From `F32` or `F64`, toward zero. Out of range, each target gives a value of its own.
    FloatToSigned,
    /// As `FloatToSigned`.
    FloatToUnsigned,
    /// The same bits. Pointer to pointer keeps the allocation. A pointer that is made from an
    /// integer, or loaded, belongs to the allocation that it then points into or just past.
    Bitcast,
}

/// An atomic update. `Load`, `Store` and `Exchange` take floats too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AtomicOp {
    /// No operand.
    Load,
    /// `(value)`, of type `Void`.
    Store,
    /// `(value)`.
    Exchange,
    /// `(expected, value)`, on integers. It never fails spuriously.
    CompareExchange,
    /// `(value)`: stores `old op value`, for `Add`, `Sub`, `And`, `Or`, `Xor`, `FAdd` and the
    /// six minima and maxima. In private memory it takes any operation, at any width.
    Update(BinaryOp),
}

/// Who takes part in a barrier or a group operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// A work-group.
    WorkGroup,
    /// A sub-group.
    SubGroup,
}

/// An operation among work-items. None takes `F16` but `Shuffle`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GroupOp {
    /// `(value)`, combined one by one in order of linear local id, starting with the first.
    Combine(BinaryOp, Reduction),
    /// `(value, id: I64)`: the value of the work-item with that linear id in the scope. If that
    /// one takes no part, each target gives a value of its own.
    Shuffle,
    /// `(Bool)` to `I64`, in a sub-group: a bit for each work-item that takes part and gave true.
    Ballot,
}

/// Which values a [`GroupOp::Combine`] takes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// All.
    All,
    /// Those up to the work-item's own.
    Inclusive,
    /// Those before the work-item's own; the first gets [`identity`](super::eval::identity).
    Exclusive,
}

/// An operation on an image. It takes as many coordinates as the image's kind has.
///
/// Outside the image, a write does nothing, and a read with no rule for it gives the nearest texel.
/// Components of another class than the format's are taken as their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ImageOp {
    /// `(coordinates: I32...)`, of type `Void`. `Result` nodes for the four components follow it.
    Read(Components),
    /// `(sampler: I64, coordinates...)`, with results as `Read` has. A sampler is its
    /// [`bits`](crate::image::Sampler::bits). The coordinates are all `F32` or all `I32`; those of
    /// `I32` are never normalized, repeated or filtered. Nor are integer formats filtered.
    Sample(Components),
    /// `(coordinates: I32..., red, green, blue, alpha)`.
    Write(Components),
    /// `(coordinates: I32..., operands: I32...)`: a sequentially consistent atomic other than `Store`
    /// on the bits of a texel of 4 bytes. On any other, or outside the image, it only gives 0.
    Atomic(AtomicOp),
    /// The texels (`I32`) along the coordinate with this index.
    Extent(u8),
    /// The [`code`](crate::image::ChannelOrder::code) (`I32`) of its channel order.
    ChannelOrder,
    /// The [`code`](crate::image::ChannelType::code) (`I32`) of its channel type.
    ChannelType,
}

impl ImageOp {
    /// Whether it may change the image, or order the changes of others.
    pub fn writes(self) -> bool {
        matches!(self, Self::Write(_) | Self::Atomic(_))
    }

    /// Whether it may be done, as to an image of `kind`, to a parameter of type `ty`.
    pub fn suits(self, kind: ImageKind, ty: ImageType) -> bool {
        ty.kind == kind
            && match self {
                Self::Read(_) | Self::Sample(_) => ty.access.reads(),
                Self::Write(_) => ty.access.writes(),
                Self::Atomic(op) => ty.access.writes() || op == AtomicOp::Load,
                Self::Extent(_) | Self::ChannelOrder | Self::ChannelType => true,
            }
    }
}

/// What a kernel takes the components of a colour for. The format alone decides how they are
/// converted, but a device's own images must be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Components {
    /// `F32`.
    Float,
    /// `I32` with a sign.
    Signed,
    /// `I32` with none.
    Unsigned,
    /// `I32`, of a module that does not say which.
    Integer,
}

impl Components {
    /// The type of each.
    pub fn ty(self) -> Type {
        if self == Self::Float { Type::F32 } else { Type::I32 }
    }
}
