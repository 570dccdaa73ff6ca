//! Writes merged instructions as one module, in the order that SPIR-V asks for.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{AddressingModel, Capability, MemoryModel, Op, StorageClass};

use super::merge::Merged;
use super::{Id, Instruction, Word};
use crate::ReadError;
use crate::read::too_large;

/// From this version on, an entry point lists all the variables that it may use.
const LISTS_ALL_VARIABLES: u32 = 0x0001_0400;

fn with_literals(op: Op, literals: &[u32]) -> Instruction {
    Instruction { op, operands: literals.iter().copied().map(Word::Literal).collect() }
}

pub(super) fn write(mut merged: Merged) -> Result<Vec<u8>, ReadError> {
    let linkage = with_literals(Op::Capability, &[Capability::Linkage as u32]);
    if !merged.preamble.contains(&linkage) {
        merged.preamble.push(linkage);
    }
    merged.preamble.sort_by_key(|it| (it.op != Op::Capability, it.op != Op::Extension));
    let model = [AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32];
    merged.preamble.push(with_literals(Op::MemoryModel, &model));
    list_variables(&mut merged);
    merged.functions.sort_by_key(|text| text.iter().any(|it| it.op == Op::Label));

    let code: Vec<&Instruction> = in_order(&merged.declarations)
        .into_iter()
        .chain(merged.functions.iter().flatten())
        .collect();
    let mut live: Vec<Id> = code.iter().flat_map(|instruction| instruction.ids()).collect();
    live.sort_unstable();
    live.dedup();
    let annotations = live.iter().filter_map(|id| merged.annotations.get(id)).flatten();
    let (names, decorations): (Vec<_>, Vec<_>) = annotations.partition(|it| it.op.is_debug());
    let all = (merged.preamble.iter())
        .chain(merged.entry_points.iter().map(|(_, entry)| entry))
        .chain(&merged.modes)
        .chain(&merged.strings)
        .chain(names)
        .chain(decorations)
        .chain(code);

    let mut words = vec![spirv::MAGIC_NUMBER, merged.version, 0, 0, 0];
    for instruction in all {
        let length = u16::try_from(instruction.operands.len() + 1).map_err(|_| {
            too_large("the modules have more variables than an entry point can list")
        })?;
        words.push(u32::from(length) << 16 | instruction.op as u32);
        words.extend(instruction.operands.iter().map(|word| word.bits()));
    }
    const BOUND: usize = 3;
    words[BOUND] = merged.new_id();
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// Gives each entry point every variable as its interface: it may now use those of any module.
fn list_variables(merged: &mut Merged) {
    let is_listed = |it: &&Instruction| {
        it.op == Op::Variable
            && (merged.version >= LISTS_ALL_VARIABLES || it.word(2) == StorageClass::Input as u32)
    };
    let variables = merged.declarations.iter().filter(is_listed);
    let variables: Vec<Word> = variables.map(|variable| Word::Id(variable.declared())).collect();
    for (_, entry) in &mut merged.entry_points {
        let name = entry.operands.iter().skip(2).take_while(|word| word.id().is_none()).count();
        entry.operands.truncate(2 + name);
        entry.operands.extend(&variables);
    }
}

/// Each declaration after those that it names, as far as cycles allow.
fn in_order(declarations: &[Instruction]) -> Vec<&Instruction> {
    let (mut order, others): (Vec<_>, Vec<_>) =
        declarations.iter().partition(|it| it.op == Op::TypeForwardPointer);
    let announced: FxHashSet<Id> = order.iter().map(|pointer| pointer.word(0)).collect();
    let mut unseen: FxHashMap<Id, &Instruction> =
        others.iter().map(|&it| (it.declared(), it)).collect();
    for root in others {
        let Some(root) = unseen.remove(&root.declared()) else { continue };
        let mut path = vec![(root, root.ids())];
        while let Some((current, needs)) = path.last_mut() {
            match needs.next() {
                Some(id) if current.op == Op::TypeStruct && announced.contains(&id) => {}
                Some(id) => path.extend(unseen.remove(&id).map(|next| (next, next.ids()))),
                None => order.extend(path.pop().map(|(done, _)| done)),
            }
        }
    }
    order
}
