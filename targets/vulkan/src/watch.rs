//! Has a shader that is handed over tell if the driver cut its loops short.
//!
//! Such a driver ends each later loop after a turn. So a new entry point calls the old one, goes
//! round a loop a few times, and sets a [`Flag`] if it could not.

use std::sync::Arc;

use ash::vk;
use raddle_mux::Result;
use raddle_mux::written::{all_instructions, is_string};
use spirv::{Decoration, Op, StorageClass};

use crate::descriptors::Descriptors;
use crate::gpu::Gpu;
use crate::loader::During;
use crate::memory::Buffer;

const HEADER_WORDS: usize = 5;
/// The turns of the last loop are the length of the flag's array, which no compiler can know. Two
/// would not do, since one may peel a turn, or count ahead by one.
const FLAG_BYTES: u64 = 4 * 4;

/// The one binding of a flag's set.
pub fn binding() -> vk::DescriptorSetLayoutBinding<'static> {
    vk::DescriptorSetLayoutBinding::default()
        .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
        .descriptor_count(1)
        .stage_flags(vk::ShaderStageFlags::COMPUTE)
}

/// A word that is zero between runs, and its descriptor. Like its slot, it is never destroyed.
pub struct Flag {
    buffer: Buffer,
    descriptors: Descriptors,
}

impl Flag {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let (buffer, binding) = (Buffer::mapped_zeros(gpu, FLAG_BYTES)?, [binding()]);
        let region = vk::DescriptorBufferInfo { buffer: buffer.raw, offset: 0, range: FLAG_BYTES };
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&binding);
        // SAFETY: the layout has one binding, which the buffer suits.
        let descriptors = unsafe {
            let layout = gpu.device.create_descriptor_set_layout(&info, None);
            let layouts = [layout.during("vkCreateDescriptorSetLayout")?];
            Descriptors::new(gpu, &layouts, &[(0, 0, binding[0].descriptor_type, region)])
        }?;
        Ok(Self { buffer, descriptors })
    }

    pub fn set(&self) -> vk::DescriptorSet {
        self.descriptors.sets[0]
    }

    /// Clears it, and says whether it was set.
    ///
    /// # Safety
    /// No run that has it is pending.
    pub unsafe fn take(&self) -> bool {
        // SAFETY: the buffer is mapped and aligned, and the caller vouches that it is idle.
        unsafe { self.buffer.host.cast::<u32>().replace(0) != 0 }
    }
}

type Instruction = (Op, Vec<u32>);

/// `module`, in which the shader `name` sets the flag of descriptor set `set`.
pub fn watched(module: &[u32], name: &str, set: u32) -> Option<Vec<u32>> {
    let (mut header, mut all) = (*module.first_chunk::<HEADER_WORDS>()?, Vec::<Instruction>::new());
    let keep =
        |op, operands: &[u32]| Op::from_u32(op).map(|op| all.push((op, operands.into()))).is_some();
    all_instructions(bytemuck::cast_slice(module), |_| true, keep).then_some(())?;
    let minor_version = header[1] >> 8 & 0xff;
    let ids = std::array::from_fn(|index| header[3].saturating_add(index as u32));
    let [new_word, new_truth, zero, one, words, block, to_block, to_word, flag, main, bound] = ids;
    header[3] = bound.checked_add(MAIN_IDS)?;

    let is_ours = |it: &&mut Instruction| it.0 == Op::EntryPoint && is_string(&it.1[2..], name);
    let (_, entry) = all.iter_mut().find(is_ours)?;
    let old_main = std::mem::replace(&mut entry[1], main);
    entry.extend((minor_version >= 4).then_some(flag));
    // An entry point cannot be called.
    if all.iter().any(|it| it.0 == Op::EntryPoint && it.1[1] == old_main) {
        return None;
    }
    for (_, mode) in all.iter_mut().filter(|it| it.0 == Op::ExecutionMode && it.1[0] == old_main) {
        mode[0] = main;
    }
    let (_, old) = all.iter().find(|it| it.0 == Op::Function && it.1[1] == old_main)?;
    let (void, signature) = (old[0], old[3]);

    let mut types = Vec::new();
    // A scalar type may be declared only once.
    let mut scalar = |op, id, operands: &[u32]| {
        let known = all.iter().find(|it| it.0 == op && it.1[1..] == *operands);
        types.extend(known.is_none().then(|| (op, [&[id], operands].concat())));
        known.map_or(id, |it| it.1[0])
    };
    let (word, truth) =
        (scalar(Op::TypeInt, new_word, &[32, 0]), scalar(Op::TypeBool, new_truth, &[]));
    let (class, kind) = match minor_version {
        ..3 => (StorageClass::Uniform as u32, Decoration::BufferBlock),
        _ => (StorageClass::StorageBuffer as u32, Decoration::Block),
    };
    types.extend([
        (Op::Constant, vec![word, zero, 0]),
        (Op::Constant, vec![word, one, 1]),
        (Op::TypeRuntimeArray, vec![words, word]),
        (Op::TypeStruct, vec![block, words]),
        (Op::TypePointer, vec![to_block, class, block]),
        (Op::TypePointer, vec![to_word, class, word]),
        (Op::Variable, vec![to_block, flag, class]),
    ]);
    let at = all.iter().position(|it| it.0 == Op::Function)?;
    all.splice(at..at, types);
    let at = all.iter().position(|it| is_past_annotations(it.0))?;
    let annotations = [
        (Op::Decorate, vec![words, Decoration::ArrayStride as u32, 4]),
        (Op::Decorate, vec![block, kind as u32]),
        (Op::MemberDecorate, vec![block, 0, Decoration::Offset as u32, 0]),
        (Op::Decorate, vec![flag, Decoration::DescriptorSet as u32, set]),
        (Op::Decorate, vec![flag, Decoration::Binding as u32, 0]),
    ];
    all.splice(at..at, annotations);

    let ids: [u32; MAIN_IDS as usize] = std::array::from_fn(|index| bound + index as u32);
    let [start, call, length, turn, before, turns, goes_on, after, is_cut, cut, place, end] = ids;
    all.extend([
        (Op::Function, vec![void, main, 0, signature]),
        (Op::Label, vec![start]),
        (Op::FunctionCall, vec![void, call, old_main]),
        (Op::ArrayLength, vec![word, length, flag, 0]),
        (Op::Branch, vec![turn]),
        (Op::Label, vec![turn]),
        (Op::Phi, vec![word, before, zero, start, turns, turn]),
        (Op::IAdd, vec![word, turns, before, one]),
        (Op::ULessThan, vec![truth, goes_on, turns, length]),
        (Op::LoopMerge, vec![after, turn, 0]),
        (Op::BranchConditional, vec![goes_on, turn, after]),
        (Op::Label, vec![after]),
        (Op::INotEqual, vec![truth, is_cut, turns, length]),
        (Op::SelectionMerge, vec![end, 0]),
        (Op::BranchConditional, vec![is_cut, cut, end]),
        (Op::Label, vec![cut]),
        (Op::AccessChain, vec![to_word, place, flag, zero, zero]),
        (Op::Store, vec![place, one]),
        (Op::Branch, vec![end]),
        (Op::Label, vec![end]),
        (Op::Return, vec![]),
        (Op::FunctionEnd, vec![]),
    ]);
    let encode = |(op, operands): Instruction| {
        [(operands.len() as u32 + 1) << 16 | op as u32].into_iter().chain(operands)
    };
    Some(header.into_iter().chain(all.into_iter().flat_map(encode)).collect())
}

/// The ids within the new entry point.
const MAIN_IDS: u32 = 12;

/// True of whatever may come first after them.
fn is_past_annotations(op: Op) -> bool {
    (Op::TypeVoid as u32..=Op::TypeForwardPointer as u32).contains(&(op as u32))
        || matches!(op, Op::Line | Op::NoLine)
}
