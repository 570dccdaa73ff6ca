//! Instructions that only move scalars: in and out of composites, and between types.

use smallvec::smallvec;
use spirv::Op as Spv;

use super::{Body, Local, Scalars};
use crate::ir::{BinaryOp, Predicate, Type, Value};
use crate::read::constants::Constant;
use crate::read::error::{Result, mistyped, require};
use crate::read::library::vectors;
use crate::read::types::{Member, Ty};
use crate::read::words::{Id, Instruction};

/// A component of `OpVectorShuffle` that comes from neither vector.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

impl Body<'_, '_> {
    /// Lowers an instruction of this family; false if it is of another.
    pub(super) fn composite(&mut self, instruction: &Instruction<'_>) -> Result<bool> {
        let scalars = match instruction.op {
            Spv::Undef => {
                let leaves = self.leaves(&*self.result_type(instruction)?)?;
                leaves.into_iter().map(|(_, ty)| self.b.constant(ty, 0)).collect()
            }
            Spv::CopyObject | Spv::CopyLogical | Spv::ExpectKHR => self.operand(instruction, 2)?,
            Spv::CompositeConstruct => {
                let mut all = Scalars::new();
                for &part in instruction.rest(2) {
                    all.extend(self.scalars(part)?);
                }
                all
            }
            Spv::CompositeExtract => self.extract(instruction.word(2)?, instruction.rest(3))?,
            Spv::CompositeInsert => {
                let whole = instruction.word(3)?;
                let member = follow(self.type_of(whole)?, instruction.rest(4))?;
                let part = self.scalars_as(&member.ty, instruction.word(2)?)?;
                let mut all = self.scalars(whole)?;
                all[member.first_scalar as usize..][..part.len()].copy_from_slice(&part);
                all
            }
            Spv::VectorShuffle => {
                let mut both = self.operand(instruction, 2)?;
                both.extend(self.operand(instruction, 3)?);
                let zero = self.b.constant(self.result_type(instruction)?.components()?.0, 0);
                let pick = |&index: &u32| match index {
                    UNDEFINED_COMPONENT => Ok(zero),
                    _ => both.get(index as usize).copied().ok_or_else(mistyped),
                };
                instruction.rest(4).iter().map(pick).collect::<Result<_>>()?
            }
            Spv::VectorExtractDynamic => {
                let vector = self.operand(instruction, 2)?;
                let index = self.single(instruction, 3, Type::is_int)?;
                require(!vector.is_empty())?;
                smallvec![vectors::pick(&mut self.b, &vector, index)]
            }
            Spv::VectorInsertDynamic => {
                let vector = self.operand(instruction, 2)?;
                let new = self.single(instruction, 3, |_| true)?;
                let index = self.single(instruction, 4, Type::is_int)?;
                let components = vector.into_iter().zip(0..).map(|(old, place)| {
                    let here = self.b.compare_with(Predicate::Eq, index, place);
                    self.b.select(here, new, old)
                });
                components.collect()
            }
            Spv::Select => {
                let ty = self.result_type(instruction)?;
                let conditions = self.operand(instruction, 2)?;
                let yes = self.scalars_as(&ty, instruction.word(3)?)?;
                let no = self.scalars_as(&ty, instruction.word(4)?)?;
                require(conditions.len() == 1 || conditions.len() == yes.len())?;
                let triples = conditions.iter().cycle().zip(yes.into_iter().zip(no));
                triples.map(|(&condition, (yes, no))| self.b.select(condition, yes, no)).collect()
            }
            Spv::Bitcast => {
                let (ty, count) = self.result_type(instruction)?.components()?;
                let (from, _) = self.type_of(instruction.word(2)?)?.components()?;
                let scalars = self.operand(instruction, 2)?;
                self.regroup(&scalars, from, ty, count)?
            }
            _ => return Ok(false),
        };
        self.define(instruction, scalars).map(|()| true)
    }

    fn extract(&mut self, whole: Id, path: &[u32]) -> Result<Scalars> {
        let member = follow(self.type_of(whole)?, path)?;
        match self.locals.get(&whole) {
            Some(&(_, Local::InMemory(pointer))) => {
                let pointer = self.b.ptr_offset(pointer, member.offset);
                self.load(&member.ty, pointer, false)
            }
            Some((_, Local::Scalars(all))) => {
                Ok(all[member.first_scalar as usize..][..member.ty.scalars as usize].into())
            }
            None => {
                let (_, mut constant) = self.reader.constant(whole)?;
                for &index in path {
                    if let Constant::Composite(parts) = &constant {
                        constant = parts.get(index as usize).ok_or_else(mistyped)?.clone();
                    }
                }
                let scalars = constant.scalars(&member.ty, &mut self.reader.budget)?;
                scalars.into_iter().map(|(ty, scalar)| self.constant(ty, scalar)).collect()
            }
        }
    }

    /// The bits of `scalars` as `count` of type `to`, the first component lowest.
    pub(super) fn regroup(
        &mut self,
        scalars: &[Value],
        from: Type,
        to: Type,
        count: usize,
    ) -> Result<Scalars> {
        require(from.bits() as usize * scalars.len() == to.bits() as usize * count)?;
        let b = &mut self.b;
        if from == to || from.is_ptr() && to.is_ptr() {
            return Ok(scalars.into());
        }
        let integer = |ty: Type| if ty == Type::Bool { ty } else { Type::int_of_size(ty.size()) };
        let parts: Scalars = scalars.iter().map(|&x| b.bitcast(integer(from), x)).collect();
        let mut results = Scalars::new();
        if from.bits() >= to.bits() {
            for part in parts {
                for shift in (0..from.bits()).step_by(to.bits() as usize) {
                    let moved = match shift {
                        0 => part,
                        _ => b.binary_with(BinaryOp::UShr, part, shift.into()),
                    };
                    results.push(if to == Type::Bool {
                        let bit = b.binary_with(BinaryOp::And, moved, 1);
                        b.compare_with(Predicate::Ne, bit, 0)
                    } else {
                        b.resize(integer(to), moved, false)
                    });
                }
            }
        } else {
            for group in parts.chunks((to.bits() / from.bits()) as usize) {
                let mut whole = b.resize(integer(to), group[0], false);
                for (&part, place) in group.iter().zip(0..).skip(1) {
                    let wide = b.resize(integer(to), part, false);
                    let moved = b.binary_with(BinaryOp::Shl, wide, place * u64::from(from.bits()));
                    whole = b.binary(BinaryOp::Or, whole, moved);
                }
                results.push(whole);
            }
        }
        Ok(results.into_iter().map(|bits| b.bitcast(to, bits)).collect())
    }
}

/// The part of a `ty` that a path of indices leads to.
fn follow(ty: Ty, path: &[u32]) -> Result<Member> {
    path.iter().try_fold(Member { ty, offset: 0, first_scalar: 0 }, |outer, &index| {
        let inner = outer.ty.member(index.into())?;
        Ok(Member {
            ty: inner.ty,
            offset: outer.offset + inner.offset,
            first_scalar: outer.first_scalar + inner.first_scalar,
        })
    })
}
