//! The rules that every function keeps. The interpreter and the passes rely on them.

use super::cfg::Cfg;
use super::{
    AtomicOp, BinaryOp, Block, Conversion, Exit, Function, GroupOp, ImageOp, Module, Node, Op,
    Predicate, Scope, Space, Type, UnaryOp, Value,
};
use crate::image::ImageKind;

/// A broken rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in function {function:?}, {problem}")]
pub struct VerifyError {
    function: String,
    problem: String,
}

/// Checks that each value of `function` is defined before its uses and has the type that they ask
/// for. `module` holds the functions and variables that it names.
pub fn verify(module: &Module, function: &Function) -> Result<(), VerifyError> {
    check(module, function)
        .map_err(|problem| VerifyError { function: function.name.clone(), problem })
}

fn check(module: &Module, function: &Function) -> Result<(), String> {
    let cfg = Cfg::new(function);
    let mut home: Vec<Option<Block>> = vec![None; function.value_count()];
    let types = |values: &[Value]| values.iter().map(|&v| function[v].ty).collect::<Vec<_>>();
    for &block in &cfg.order {
        let data = &function[block];
        let usable = |home: &[Option<Block>], value: Value| {
            let node = &function[value];
            if node.op.is_floating() && is_well_typed(module, function, node, &[])
                || home[value.index()].is_some_and(|home| cfg.dominates(home, block))
            {
                Ok(())
            } else {
                Err(format!(
                    "{value:?} ({:?}) is used in {block:?}, where it is not defined",
                    node.op
                ))
            }
        };
        for (index, &value) in data.params.iter().chain(&data.body).enumerate() {
            let node = &function[value];
            node.args.iter().try_for_each(|&arg| usable(&home, arg))?;
            let misplaced =
                node.op.is_floating() || (node.op == Op::Param) != (index < data.params.len());
            if misplaced || home[value.index()].replace(block).is_some() {
                return Err(format!("{value:?} does not belong in {block:?}"));
            }
            let args = types(&node.args);
            if !is_well_typed(module, function, node, &args) {
                return Err(format!("{:?} cannot take {args:?} and give {:?}", node.op, node.ty));
            }
        }
        data.exit.uses().try_for_each(|value| usable(&home, value))?;
        let edges_fit = data.exit.edges().iter().all(|edge| {
            edge.to != Function::ENTRY && types(&edge.args) == types(&function[edge.to].params)
        });
        let operands_fit = match &data.exit {
            Exit::Branch(condition, _) => function[*condition].ty == Type::Bool,
            Exit::Return(values) => types(values) == function.results,
            Exit::Jump(_) | Exit::Unreachable => true,
        };
        if !edges_fit || !operands_fit {
            return Err(format!("{block:?} ends with values of the wrong types"));
        }
    }
    Ok(())
}

fn is_arithmetic_float(ty: Type) -> bool {
    matches!(ty, Type::F32 | Type::F64)
}

fn is_storable(ty: Type) -> bool {
    !matches!(ty, Type::Void | Type::Bool)
}

fn binary_takes(op: BinaryOp, ty: Type) -> bool {
    use BinaryOp::*;
    match op {
        And | Or | Xor => ty.is_int() || ty == Type::Bool,
        FAdd | FSub | FMul | FDiv | FMin | FMax | CopySign => is_arithmetic_float(ty),
        _ => ty.is_int(),
    }
}

fn converts(conversion: Conversion, from: Type, to: Type) -> bool {
    use Conversion::*;
    match conversion {
        Truncate => from.is_int() && to.is_int() && to.bits() < from.bits(),
        ZeroExtend | SignExtend => {
            (from.is_int() || from == Type::Bool) && to.is_int() && to.bits() > from.bits()
        }
        Float => from.is_float() && to.is_float() && (from == Type::F32) != (to == Type::F32),
        SignedToFloat | UnsignedToFloat => from.is_int() && is_arithmetic_float(to),
        FloatToSigned | FloatToUnsigned => is_arithmetic_float(from) && to.is_int(),
        Bitcast => {
            let float_and_pointer =
                from.is_float() && to.is_ptr() || from.is_ptr() && to.is_float();
            is_storable(from) && from.bits() == to.bits() && !float_and_pointer
        }
    }
}

fn atomic_takes(op: AtomicOp, ty: Type, operands: &[Type]) -> bool {
    use BinaryOp::*;
    let fits = |ty: Type| ty.bits() >= 32 && !ty.is_ptr();
    match (op, operands) {
        (AtomicOp::Load, []) => fits(ty),
        (AtomicOp::Store, &[value]) => fits(value) && ty == Type::Void,
        (AtomicOp::Exchange, &[value]) => fits(ty) && value == ty,
        (AtomicOp::CompareExchange, _) => fits(ty) && ty.is_int() && operands == [ty, ty],
        (
            AtomicOp::Update(
                op @ (Add | Sub | And | Or | Xor | UMin | UMax | SMin | SMax | FAdd | FMin | FMax),
            ),
            &[value],
        ) => fits(ty) && value == ty && binary_takes(op, ty),
        _ => false,
    }
}

fn image_takes(op: ImageOp, kind: ImageKind, ty: Type, operands: &[Type]) -> bool {
    use Type::{F32, I32, I64, Void};
    let are = |types: &[Type], wanted| types == &[wanted; 3][..kind.coordinates()];
    match (op, operands) {
        (ImageOp::Read(_), at) => ty == Void && are(at, I32),
        (ImageOp::Sample(_), [I64, at @ ..]) => ty == Void && (are(at, I32) || are(at, F32)),
        (ImageOp::Write(components), _) => {
            operands.split_last_chunk().is_some_and(|(at, &color)| {
                ty == Void && are(at, I32) && color == [components.ty(); 4]
            })
        }
        (ImageOp::Atomic(op), _) => {
            operands.split_at_checked(kind.coordinates()).is_some_and(|(at, operands)| {
                ty == I32 && are(at, I32) && atomic_takes(op, ty, operands)
            })
        }
        (ImageOp::Extent(axis), []) => ty == I32 && usize::from(axis) < kind.coordinates(),
        (ImageOp::ChannelOrder | ImageOp::ChannelType, []) => ty == I32,
        _ => false,
    }
}

fn is_well_typed(module: &Module, function: &Function, node: &Node, args: &[Type]) -> bool {
    use Type::{Bool, I32, I64, Ptr, Void};
    let ty = node.ty;
    match (node.op, args) {
        (Op::Const(_) | Op::Param, []) => ty != Void,
        (Op::Slot(id), []) => id.index() < function.slots.len() && ty == Ptr(Space::Private),
        (Op::Global(id), []) => module.globals.get(id.index()).is_some_and(|g| ty == Ptr(g.space)),
        (Op::Argument(_), []) => ty.is_ptr(),
        (Op::ArgumentSize(_) | Op::Query(_), []) => ty == I64,
        (Op::ArgumentField { .. }, []) => is_storable(ty),
        (Op::Unary(UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::CountOnes), &[x]) => {
            x == ty && ty.is_int()
        }
        (Op::Unary(_), &[x]) => x == ty && is_arithmetic_float(ty),
        (Op::Binary(op), _) => args == [ty, ty] && binary_takes(op, ty),
        (Op::Compare(predicate), &[x, y]) => {
            use Predicate::{FEq, FLe, FLt, FUnordered};
            let on_floats = matches!(predicate, FEq | FLt | FLe | FUnordered);
            ty == Bool && x == y && if on_floats { is_arithmetic_float(x) } else { x.is_int() }
        }
        (Op::Fma, _) => args == [ty, ty, ty] && is_arithmetic_float(ty),
        (Op::Select, _) => args == [Bool, ty, ty] && ty != Void,
        (Op::Convert(conversion), &[x]) => converts(conversion, x, ty),
        (Op::Math(math), &[x, ..]) => {
            is_arithmetic_float(x) && math.signature(x) == (args.to_vec(), ty)
        }
        (Op::PtrAdd, &[pointer @ Ptr(_), I64]) => pointer == ty,
        (Op::Address(_), [Ptr(_), I32]) => ty.is_ptr(),
        (Op::PointsInto(_), [Ptr(_)]) => ty == Bool,
        (Op::Load { .. }, [Ptr(_)]) => is_storable(ty),
        (Op::Store { .. }, &[Ptr(_), value]) => is_storable(value) && ty == Void,
        (Op::Atomic { op: AtomicOp::Update(op), .. }, &[Ptr(Space::Private), value]) => {
            is_storable(ty) && value == ty && binary_takes(op, ty)
        }
        (Op::Atomic { op, .. }, [Ptr(_), operands @ ..]) => atomic_takes(op, ty, operands),
        (Op::Copy, [Ptr(_), Ptr(_), I64])
        | (Op::Fence | Op::Barrier(_), [])
        | (Op::Check { .. }, [I64, I64, I64, I64]) => ty == Void,
        (Op::Group(_, GroupOp::Combine(op, _)), &[x]) => x == ty && binary_takes(op, ty),
        (Op::Group(_, GroupOp::Shuffle), &[x, I64]) => x == ty && ty != Void,
        (Op::Group(Scope::SubGroup, GroupOp::Ballot), [Bool]) => ty == I64,
        (Op::Image(op, kind), [I64, operands @ ..]) => image_takes(op, kind, ty, operands),
        (Op::Call(id), _) => module.functions.get(id.index()).is_some_and(|callee| {
            let params = callee[Function::ENTRY].params.iter().map(|&param| callee[param].ty);
            ty == Void && params.eq(args.iter().copied())
        }),
        (Op::Result(index), [Void]) => match function[node.args[0]].op {
            Op::Call(id) => module.functions[id.index()].results.get(index as usize) == Some(&ty),
            Op::Image(ImageOp::Read(components) | ImageOp::Sample(components), _) => {
                index < 4 && ty == components.ty()
            }
            _ => false,
        },
        (Op::Print, [Ptr(_), values @ ..]) => ty == I32 && values.iter().all(|&v| is_storable(v)),
        _ => false,
    }
}
