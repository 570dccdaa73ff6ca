//! Barriers, fences, atomics and the instructions of groups.

use smallvec::smallvec;
use spirv::{GroupOperation, MemorySemantics, Op as Spv};

use super::{Body, Scalars};
use crate::ir::{AtomicOp, BinaryOp, Fences, Op, Reduction, Scope, Type, Value};
use crate::read::error::{AVOID_EXTENSION, Result, damaged, unsupported};
use crate::read::library::groups::{self, Collective, Extent};
use crate::read::library::{atomics, copies};
use crate::read::types::Shape;
use crate::read::words::Instruction;

const ORDERING: MemorySemantics = MemorySemantics::ACQUIRE
    .union(MemorySemantics::RELEASE)
    .union(MemorySemantics::ACQUIRE_RELEASE)
    .union(MemorySemantics::SEQUENTIALLY_CONSISTENT);

fn atomic_update(op: Spv) -> Option<BinaryOp> {
    use BinaryOp::*;
    Some(match op {
        Spv::AtomicIAdd | Spv::AtomicIIncrement => Add,
        Spv::AtomicISub | Spv::AtomicIDecrement => Sub,
        Spv::AtomicSMin => SMin,
        Spv::AtomicUMin => UMin,
        Spv::AtomicSMax => SMax,
        Spv::AtomicUMax => UMax,
        Spv::AtomicAnd => And,
        Spv::AtomicOr => Or,
        Spv::AtomicXor => Xor,
        Spv::AtomicFAddEXT => FAdd,
        Spv::AtomicFMinEXT => FMin,
        Spv::AtomicFMaxEXT => FMax,
        _ => return None,
    })
}

fn group_combination(op: Spv) -> Option<BinaryOp> {
    use BinaryOp::*;
    Some(match op {
        Spv::GroupIAdd | Spv::GroupNonUniformIAdd => Add,
        Spv::GroupFAdd | Spv::GroupNonUniformFAdd => FAdd,
        Spv::GroupIMulKHR | Spv::GroupNonUniformIMul => Mul,
        Spv::GroupFMulKHR | Spv::GroupNonUniformFMul => FMul,
        Spv::GroupSMin | Spv::GroupNonUniformSMin => SMin,
        Spv::GroupUMin | Spv::GroupNonUniformUMin => UMin,
        Spv::GroupFMin | Spv::GroupNonUniformFMin => FMin,
        Spv::GroupSMax | Spv::GroupNonUniformSMax => SMax,
        Spv::GroupUMax | Spv::GroupNonUniformUMax => UMax,
        Spv::GroupFMax | Spv::GroupNonUniformFMax => FMax,
        Spv::GroupBitwiseAndKHR | Spv::GroupNonUniformBitwiseAnd => And,
        Spv::GroupLogicalAndKHR | Spv::GroupNonUniformLogicalAnd => And,
        Spv::GroupBitwiseOrKHR | Spv::GroupNonUniformBitwiseOr => Or,
        Spv::GroupLogicalOrKHR | Spv::GroupNonUniformLogicalOr => Or,
        Spv::GroupBitwiseXorKHR | Spv::GroupNonUniformBitwiseXor => Xor,
        Spv::GroupLogicalXorKHR | Spv::GroupNonUniformLogicalXor => Xor,
        _ => return None,
    })
}

/// The instructions of groups that have no `GroupOperation`.
fn plain_collective(op: Spv) -> Option<Collective> {
    use Collective::*;
    let all = Extent::Scan(Reduction::All);
    Some(match op {
        Spv::GroupAll | Spv::GroupNonUniformAll => Logical(BinaryOp::And, all),
        Spv::GroupAny | Spv::GroupNonUniformAny => Logical(BinaryOp::Or, all),
        Spv::GroupBroadcast | Spv::GroupNonUniformBroadcast | Spv::GroupNonUniformShuffle => {
            Shuffle
        }
        Spv::GroupNonUniformElect => Elect,
        Spv::GroupNonUniformAllEqual => AllEqual,
        Spv::GroupNonUniformBroadcastFirst => BroadcastFirst,
        Spv::GroupNonUniformBallot => Ballot,
        Spv::GroupNonUniformInverseBallot => InverseBallot,
        Spv::GroupNonUniformBallotBitExtract => BitExtract,
        Spv::GroupNonUniformBallotFindLSB => LowestBit,
        Spv::GroupNonUniformBallotFindMSB => HighestBit,
        Spv::GroupNonUniformShuffleXor => ShuffleBy(BinaryOp::Xor),
        Spv::GroupNonUniformShuffleUp => ShuffleBy(BinaryOp::Sub),
        Spv::GroupNonUniformShuffleDown => ShuffleBy(BinaryOp::Add),
        Spv::GroupNonUniformRotateKHR => Rotate,
        Spv::GroupNonUniformQuadBroadcast => QuadBroadcast,
        Spv::GroupNonUniformQuadSwap => QuadSwap,
        _ => return None,
    })
}

/// For an older instruction of sub-groups, which has no scope, the one that has replaced it.
fn successor(op: Spv) -> Option<Spv> {
    Some(match op {
        Spv::SubgroupAllKHR => Spv::GroupNonUniformAll,
        Spv::SubgroupAnyKHR => Spv::GroupNonUniformAny,
        Spv::SubgroupAllEqualKHR => Spv::GroupNonUniformAllEqual,
        Spv::SubgroupBallotKHR => Spv::GroupNonUniformBallot,
        Spv::SubgroupFirstInvocationKHR => Spv::GroupNonUniformBroadcastFirst,
        Spv::SubgroupReadInvocationKHR => Spv::GroupNonUniformBroadcast,
        _ => return None,
    })
}

fn is_within_group(scope: u64) -> bool {
    (spirv::Scope::Workgroup as u64..=spirv::Scope::Invocation as u64).contains(&scope)
}

impl Body<'_, '_> {
    /// Lowers an instruction of this family; false if it is of another.
    pub(super) fn synchronization(&mut self, instruction: &Instruction<'_>) -> Result<bool> {
        match instruction.op {
            Spv::ControlBarrier => {
                let fences = self.leaves_group(instruction, 1)? && self.orders(instruction, 2)?;
                let scope = self.scope(instruction, 0)?;
                // Shaders put `memoryBarrierShared` before each `barrier`.
                let body = &mut self.b.function[self.b.block].body;
                let is_needless = |last: &mut Value| self.group_fences.contains(last);
                while scope == Scope::WorkGroup && body.pop_if(is_needless).is_some() {}
                let barrier = atomics::barrier(&mut self.b, scope, fences);
                // A shader's fences are instructions of their own.
                let semantics = self.known(instruction, 2)?;
                if let Some(bits) = semantics.filter(|_| !self.reader.sections.is_shader) {
                    let has = |memory: MemorySemantics| bits as u32 & memory.bits() != 0;
                    let local = has(MemorySemantics::WORKGROUP_MEMORY);
                    let global = has(MemorySemantics::CROSS_WORKGROUP_MEMORY);
                    self.b.function.remarks.fences.push((barrier, Fences { local, global }));
                }
            }
            Spv::MemoryBarrier => {
                let own = self.known(instruction, 0)? == Some(spirv::Scope::Invocation as u64);
                if !own && self.known(instruction, 1)? != Some(0) {
                    let fence = self.b.push(Op::Fence, Type::Void, &[]);
                    if !self.leaves_group(instruction, 0)? {
                        self.group_fences.insert(fence);
                    }
                }
            }
            Spv::GroupWaitEvents => {
                let scope = self.scope(instruction, 0)?;
                atomics::barrier(&mut self.b, scope, false);
            }
            Spv::AtomicStore | Spv::AtomicFlagClear => {
                let relaxed = !self.orders(instruction, 2)?;
                let value = match instruction.op {
                    Spv::AtomicStore => self.single(instruction, 3, |_| true)?,
                    _ => self.b.constant(Type::I32, 0),
                };
                let ty = self.b.ty(value);
                self.access(instruction, 0, AtomicOp::Store, ty, &[value], relaxed)?;
            }
            _ => {
                let scalars = match self.atomic(instruction)? {
                    None => self.group(instruction)?,
                    found => found,
                };
                let Some(scalars) = scalars else { return Ok(false) };
                self.define(instruction, scalars)?;
            }
        }
        Ok(true)
    }

    /// An integer operand's value, if it is constant.
    fn known(&mut self, instruction: &Instruction<'_>, index: usize) -> Result<Option<u64>> {
        let value = self.single(instruction, index, Type::is_int)?;
        Ok(self.b.function.as_constant(value))
    }

    /// Whether the memory scope at `index`, and the semantics after it, may concern other groups.
    fn leaves_group(&mut self, instruction: &Instruction<'_>, index: usize) -> Result<bool> {
        let shared = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
        let is_local = |bits: u64| bits as u32 & shared.bits() == 0;
        Ok(!(self.known(instruction, index)?.is_some_and(is_within_group)
            || self.reader.sections.is_shader
                && self.known(instruction, index + 1)?.is_some_and(is_local)))
    }

    /// Whether an operand of memory semantics may be other than relaxed.
    fn orders(&mut self, instruction: &Instruction<'_>, index: usize) -> Result<bool> {
        Ok(self.known(instruction, index)?.is_none_or(|bits| bits as u32 & ORDERING.bits() != 0))
    }

    fn scope(&mut self, instruction: &Instruction<'_>, index: usize) -> Result<Scope> {
        match self.known(instruction, index)?.and_then(|scope| spirv::Scope::from_u32(scope as u32))
        {
            Some(spirv::Scope::Workgroup) => Ok(Scope::WorkGroup),
            Some(spirv::Scope::Subgroup) => Ok(Scope::SubGroup),
            Some(scope) => Err(unsupported(
                format!("the execution scope {scope:?}"),
                "synchronize a work-group or a sub-group, or end the kernel and launch another",
            )),
            None => Err(damaged("its execution scope is not a known constant")),
        }
    }

    fn atomic(&mut self, instruction: &Instruction<'_>) -> Result<Option<Scalars>> {
        // SPIR-V gives the new value of a compare-exchange before the expected one.
        let (op, operands): (_, &[usize]) = match (instruction.op, atomic_update(instruction.op)) {
            (Spv::AtomicIIncrement | Spv::AtomicIDecrement, Some(op)) => {
                (AtomicOp::Update(op), &[])
            }
            (_, Some(op)) => (AtomicOp::Update(op), &[5]),
            (Spv::AtomicLoad, _) => (AtomicOp::Load, &[]),
            (Spv::AtomicExchange, _) => (AtomicOp::Exchange, &[5]),
            (Spv::AtomicFlagTestAndSet, _) => (AtomicOp::Exchange, &[]),
            (Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak, _) => {
                (AtomicOp::CompareExchange, &[7, 6])
            }
            _ => return Ok(None),
        };
        let (ty, _) = self.result_type(instruction)?.components()?;
        let mut relaxed = !self.orders(instruction, 4)?;
        if op == AtomicOp::CompareExchange {
            relaxed &= !self.orders(instruction, 5)?;
        }
        if instruction.op == Spv::AtomicFlagTestAndSet {
            let pointer = self.single(instruction, 2, Type::is_ptr)?;
            return Ok(Some(smallvec![atomics::test_and_set(&mut self.b, pointer, relaxed)?]));
        }
        let operands = operands.iter().map(|&index| self.single(instruction, index, |_| true));
        let mut operands = operands.collect::<Result<Scalars>>()?;
        if operands.is_empty() && op != AtomicOp::Load {
            operands.push(self.b.constant(ty, 1));
        }
        Ok(Some(smallvec![self.access(instruction, 2, op, ty, &operands, relaxed)?]))
    }

    /// An atomic through the operand with the index `pointer`.
    fn access(
        &mut self,
        instruction: &Instruction<'_>,
        pointer: usize,
        op: AtomicOp,
        ty: Type,
        operands: &[Value],
        relaxed: bool,
    ) -> Result<Value> {
        if let Some((image, at)) = self.pointee(instruction.word(pointer)?).texel {
            return image.atomic(&mut self.b, op, ty, &at, operands);
        }
        let pointer = self.single(instruction, pointer, Type::is_ptr)?;
        atomics::access(&mut self.b, op, ty, pointer, operands, relaxed)
    }

    fn group(&mut self, instruction: &Instruction<'_>) -> Result<Option<Scalars>> {
        let (op, newer) = (instruction.op, successor(instruction.op));
        let (collective, first_operand) = if let Some(collective) = newer.and_then(plain_collective)
        {
            (collective, 2)
        } else if let Some(collective) = plain_collective(op) {
            (collective, 3)
        } else if let Some(combine) = group_combination(op) {
            (Collective::Combine(combine, extent(instruction.word(3)?)?), 4)
        } else if op == Spv::GroupNonUniformBallotBitCount {
            match extent(instruction.word(3)?)? {
                Extent::Scan(reduction) => (Collective::BitCount(reduction), 4),
                Extent::Cluster => return Err(damaged("bits cannot be counted by clusters")),
            }
        } else if op == Spv::GroupAsyncCopy {
            return self.async_copy(instruction).map(Some);
        } else {
            return Ok(None);
        };
        let scope = if newer.is_some() { Scope::SubGroup } else { self.scope(instruction, 2)? };
        let args = self.vectors(instruction.rest(first_operand))?;
        let (ty, _) = self.result_type(instruction)?.components()?;
        groups::lower(&mut self.b, scope, collective, &args, ty).map(Some)
    }

    fn async_copy(&mut self, instruction: &Instruction<'_>) -> Result<Scalars> {
        // Clang 22 may pass the address of an array for that of its first element.
        let mut element = self.reader.types.pointee(&*self.type_of(instruction.word(3)?)?)?;
        while let Shape::Row { element: inner, is_vector: false, .. } = &element.shape {
            element = inner.clone();
        }
        let copy = copies::AsyncCopy {
            scope: self.scope(instruction, 2)?,
            to: self.single(instruction, 3, Type::is_ptr)?,
            from: self.single(instruction, 4, Type::is_ptr)?,
            count: self.index(instruction, 5, false)?,
            stride: self.index(instruction, 6, false)?,
            element: element.components()?,
        };
        copy.lower(&mut self.b);
        Ok(smallvec![self.b.constant(self.result_type(instruction)?.components()?.0, 1)])
    }
}

fn extent(operation: u32) -> Result<Extent> {
    match GroupOperation::from_u32(operation) {
        Some(GroupOperation::Reduce) => Ok(Extent::Scan(Reduction::All)),
        Some(GroupOperation::InclusiveScan) => Ok(Extent::Scan(Reduction::Inclusive)),
        Some(GroupOperation::ExclusiveScan) => Ok(Extent::Scan(Reduction::Exclusive)),
        Some(GroupOperation::ClusteredReduce) => Ok(Extent::Cluster),
        _ => Err(unsupported(format!("the group operation {operation}"), AVOID_EXTENSION)),
    }
}
