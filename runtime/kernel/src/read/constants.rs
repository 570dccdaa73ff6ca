//! Constants: as trees, as scalars, as the bytes of a variable, and as the results of operations.

use std::rc::Rc;

use super::Budget;
use super::error::{ReadError, Result, damaged, unsupported};
use super::types::Layout;
use crate::ir::{
    BinaryOp, Conversion, Function, Global, GlobalId, Op, Predicate, Relocation, Space, Type,
    Value, eval,
};

/// A constant's value. Its type is kept beside it.
#[derive(Clone)]
pub enum Constant {
    /// All zero, of any type. What is undefined is zero too.
    Zero,
    Scalar(Scalar),
    Composite(Rc<[Constant]>),
}

#[derive(Clone, Copy)]
pub enum Scalar {
    Bits(u64),
    /// This many bytes into a variable.
    Address(GlobalId, u64),
}

impl Constant {
    /// Calls `each` with the offset, place among the scalars and type of those that are stated.
    fn visit(
        &self,
        ty: &Layout,
        (offset, place): (u64, u64),
        budget: &mut Budget,
        each: &mut impl FnMut(u64, u64, Type, Scalar, &mut Budget) -> Result<()>,
    ) -> Result<()> {
        match (self, ty.leaf()) {
            (Self::Zero, _) => Ok(()),
            (Self::Scalar(scalar), Some(leaf)) => each(offset, place, leaf, *scalar, budget),
            (Self::Composite(parts), None) => {
                budget.spend(parts.len() as u64)?;
                parts.iter().zip(0..).try_for_each(|(part, index)| {
                    let member = ty.member(index)?;
                    let start = (offset + member.offset, place + member.first_scalar);
                    part.visit(&member.ty, start, budget, each)
                })
            }
            _ => Err(damaged("a constant does not fit its type")),
        }
    }

    /// Each scalar in order, with its type.
    pub fn scalars(&self, ty: &Layout, budget: &mut Budget) -> Result<Vec<(Type, Scalar)>> {
        let leaves = ty.leaves(budget)?.into_iter();
        let mut all: Vec<_> = leaves.map(|(_, ty)| (ty, Scalar::Bits(0))).collect();
        self.visit(ty, (0, 0), budget, &mut |_, place, _, scalar, _| {
            all[place as usize].1 = scalar;
            Ok(())
        })?;
        Ok(all)
    }

    /// The constant of type `ty` that has these scalars, of which there are as many as it needs.
    pub fn from_scalars(ty: &Layout, scalars: &[Scalar]) -> Result<Self> {
        match scalars {
            [] => Ok(Self::Zero),
            &[scalar] if ty.leaf().is_some() => Ok(Self::Scalar(scalar)),
            _ => (0..ty.member_count())
                .map(|index| {
                    let member = ty.member(index)?;
                    let own = &scalars[member.first_scalar as usize..];
                    Self::from_scalars(&member.ty, &own[..member.ty.scalars as usize])
                })
                .collect::<Result<_>>()
                .map(Self::Composite),
        }
    }

    /// Makes this the initial value of the variable `id`, which is as large as `ty`.
    pub fn initialize(
        &self,
        ty: &Layout,
        id: GlobalId,
        globals: &mut [Global],
        budget: &mut Budget,
    ) -> Result<()> {
        let (mut bytes, mut relocations) = (Vec::new(), Vec::new());
        self.visit(ty, (0, 0), budget, &mut |at, _, leaf, scalar, budget| {
            match scalar {
                Scalar::Bits(0) => {}
                Scalar::Bits(bits) => {
                    let (start, size) = (at as usize, leaf.size() as usize);
                    budget.spend(start.saturating_sub(bytes.len()) as u64 / 64)?;
                    bytes.resize(bytes.len().max(start + size), 0);
                    bytes[start..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
                }
                Scalar::Address(target, addend) => {
                    if leaf.size() != 8 || globals[target.index()].space == Space::Local {
                        return Err(unfoldable());
                    }
                    relocations.push(Relocation { at, target, addend: addend as i64 });
                }
            }
            Ok(())
        })?;
        globals[id.index()].initial = bytes;
        globals[id.index()].relocations = relocations;
        Ok(())
    }
}

fn unfoldable() -> ReadError {
    unsupported(
        "a constant expression that is not a number or an address with an offset",
        "compute the value in the kernel",
    )
}

/// The values of `results` in a verified function of one block.
pub fn fold(function: &Function, results: &[Value]) -> Result<Vec<Scalar>> {
    use Scalar::{Address, Bits};
    let mut known: Vec<Scalar> = Vec::with_capacity(function.value_count());
    // Nodes are made after their arguments.
    for index in 0..function.value_count() {
        let node = &function[Value::new(index)];
        let args: Vec<Scalar> = node.args.iter().map(|arg| known[arg.index()]).collect();
        let from = node.args.first().map_or(node.ty, |&arg| function[arg].ty);
        known.push(match (node.op, &args[..]) {
            (Op::Const(bits), []) => Bits(bits),
            (Op::Global(id), []) => Address(id, 0),
            (Op::Unary(op), &[Bits(x)]) => Bits(eval::unary(op, from, x)),
            (Op::Binary(op), &[Bits(x), Bits(y)]) => Bits(eval::binary(op, from, x, y)),
            (Op::Compare(test), &[Bits(x), Bits(y)]) => {
                Bits(eval::compare(test, from, x, y).into())
            }
            (Op::Convert(how), &[Bits(x)]) => Bits(eval::convert(how, from, node.ty, x)),
            (Op::Math(crate::ir::MathFn::Fmod), &[Bits(x), Bits(y)]) => {
                Bits(eval::from_f64(from, eval::to_f64(from, x) % eval::to_f64(from, y)))
            }
            (Op::Select, &[Bits(condition), yes, no]) => [yes, no][usize::from(condition == 0)],
            (Op::PtrAdd, &[Bits(x), Bits(y)]) => Bits(x.wrapping_add(y)),
            (Op::Convert(Conversion::Bitcast), &[address]) => address,
            (Op::PtrAdd | Op::Binary(BinaryOp::Add), &[Address(id, x), Bits(y)])
            | (Op::Binary(BinaryOp::Add), &[Bits(y), Address(id, x)]) => {
                Address(id, x.wrapping_add(y))
            }
            (Op::Binary(BinaryOp::Sub), &[Address(id, x), Bits(y)]) => {
                Address(id, x.wrapping_sub(y))
            }
            (Op::Binary(BinaryOp::Sub), &[Address(a, x), Address(b, y)]) if a == b => {
                Bits(x.wrapping_sub(y))
            }
            (Op::Compare(test @ (Predicate::Eq | Predicate::Ne)), &[Address(..), Bits(0)]) => {
                Bits((test == Predicate::Ne).into())
            }
            _ => return Err(unfoldable()),
        });
    }
    Ok(results.iter().map(|result| known[result.index()]).collect())
}
