//! Which operands of an instruction are ids.

use spirv::{Op, OpenclStd100Op as Std};

/// Whether each of `operands` is an id, for any instruction that a kernel may hold. `is_wide` says
/// whether a value is a 64-bit integer.
pub(super) fn find_ids(op: Op, operands: &[u32], is_wide: &dyn Fn(u32) -> bool) -> Vec<bool> {
    let count = operands.len();
    let word = |index: usize| operands.get(index).copied().unwrap_or(0);
    let first = |ids: usize| (0..count).map(|index| index < ids).collect();
    let all_but = |literal: usize| (0..count).map(|index| index != literal).collect();
    match op {
        Op::Capability | Op::Extension | Op::MemoryModel | Op::LoopControlINTEL => first(0),
        Op::ExtInstImport
        | Op::String
        | Op::Name
        | Op::MemberName
        | Op::ExecutionMode
        | Op::Decorate
        | Op::DecorateString
        | Op::MemberDecorate
        | Op::MemberDecorateString
        | Op::TypeInt
        | Op::TypeFloat
        | Op::TypeOpaque
        | Op::TypePipe
        | Op::TypeForwardPointer
        | Op::SelectionMerge
        | Op::LifetimeStart
        | Op::LifetimeStop => first(1),
        Op::TypeVector
        | Op::TypeMatrix
        | Op::TypeImage
        | Op::Constant
        | Op::SpecConstant
        | Op::ConstantSampler
        | Op::LoopMerge => first(2),
        Op::CompositeExtract | Op::GenericCastToPtrExplicit | Op::BranchConditional => first(3),
        Op::CompositeInsert | Op::VectorShuffle | Op::SDot | Op::UDot | Op::SUDot => first(4),
        Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => first(5),
        Op::TypePointer | Op::ExecutionModeId | Op::DecorateId => all_but(1),
        Op::Variable | Op::Function => all_but(2),
        Op::ImageWrite => all_but(3),
        Op::ImageRead | Op::ImageFetch | Op::ImageSampleExplicitLod => all_but(4),
        // The memory operands that take ids belong to capabilities that are refused.
        Op::Store | Op::CopyMemory => first(2),
        Op::Load | Op::CopyMemorySized => first(3),
        Op::EntryPoint => {
            let name = operands.iter().skip(2).take_while(|word| *word >> 24 != 0).count() + 1;
            (0..count).map(|index| index == 1 || index >= 2 + name).collect()
        }
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
            let end = match Std::from_u32(word(3)) {
                Some(Std::vloadn | Std::vload_halfn | Std::vloada_halfn) => 6,
                Some(Std::vstore_half_r | Std::vstore_halfn_r | Std::vstorea_halfn_r) => 7,
                _ => count,
            };
            (0..count).map(|index| index != 3 && index < end).collect()
        }
        Op::Switch => {
            let case = if is_wide(word(0)) { 3 } else { 2 };
            (0..count).map(|index| index < 2 || (index - 2) % case == case - 1).collect()
        }
        Op::SpecConstantOp => match operands.get(2).and_then(|&inner| Op::from_u32(inner)) {
            Some(inner) if inner != op => {
                let operands = [&operands[..2], &operands[3..]].concat();
                let mut ids = find_ids(inner, &operands, is_wide);
                ids.insert(2, false);
                ids
            }
            _ => first(2),
        },
        _ if has_group_operation(op) => all_but(3),
        _ => first(count),
    }
}

fn has_group_operation(op: Op) -> bool {
    [
        (Op::GroupIAdd, Op::GroupSMax),
        (Op::GroupNonUniformBallotBitCount, Op::GroupNonUniformBallotBitCount),
        (Op::GroupNonUniformIAdd, Op::GroupNonUniformLogicalXor),
        (Op::GroupIMulKHR, Op::GroupLogicalXorKHR),
    ]
    .into_iter()
    .any(|(first, last)| (first as u32..=last as u32).contains(&(op as u32)))
}
