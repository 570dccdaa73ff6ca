//! Gathers the instructions of several modules under one set of ids, with equal types as one.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use super::operands::find_ids;
use super::{Id, Instruction, Word};
use crate::ReadError;
use crate::read::{self, words};

/// The instructions of the modules so far, by their role.
#[derive(Default)]
pub(super) struct Merged {
    /// The header's word for the latest version.
    pub version: u32,
    /// Capabilities, extensions and instruction sets.
    pub preamble: Vec<Instruction>,
    /// Each with the index of its module.
    pub entry_points: Vec<(usize, Instruction)>,
    pub modes: Vec<Instruction>,
    pub strings: Vec<Instruction>,
    /// The names and decorations of each id.
    pub annotations: FxHashMap<Id, Vec<Instruction>>,
    /// Types, constants and variables.
    pub declarations: Vec<Instruction>,
    /// Each from its `OpFunction` to its `OpFunctionEnd`.
    pub functions: Vec<Vec<Instruction>>,
    /// The first id of each module.
    first_ids: Vec<Id>,
    last_id: Id,
    /// What modules may share, without its own id, by itself and its decorations.
    shared: FxHashMap<(Instruction, Vec<Vec<u32>>), Id>,
}

impl Merged {
    pub fn new_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    /// The index of the module that brought `id`.
    pub fn module_of(&self, id: Id) -> usize {
        self.first_ids.partition_point(|&first| first <= id).saturating_sub(1)
    }

    pub fn add(&mut self, module: usize, spirv: &[u8]) -> Result<(), ReadError> {
        let words = words::decode(spirv)?;
        read::screen(&words)?;
        self.version = self.version.max(words[1]);
        self.first_ids.push(self.last_id + 1);
        let instructions = words::instructions(&words)?;
        let mut source = Source::new(self, &instructions);
        let mut in_function = false;
        let mut later = Vec::new();
        // Declarations go first, since one can be shared only if nothing has named it yet.
        for instruction in &instructions {
            in_function |= instruction.op == Op::Function;
            match instruction.op {
                _ if source.is_left_out(instruction) => {}
                Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId => later.push(instruction),
                _ if in_function => later.push(instruction),
                _ => source.declare(instruction),
            }
            in_function &= instruction.op != Op::FunctionEnd;
        }
        for instruction in later {
            let renumbered = source.renumber(instruction.op, instruction.operands);
            let merged = &mut *source.merged;
            match (instruction.op, merged.functions.last_mut()) {
                (Op::EntryPoint, _) => merged.entry_points.push((module, renumbered)),
                (Op::ExecutionMode | Op::ExecutionModeId, _) => merged.modes.push(renumbered),
                (Op::Function, _) | (_, None) => merged.functions.push(vec![renumbered]),
                (_, Some(function)) => function.push(renumbered),
            }
        }
        source.annotate();
        Ok(())
    }
}

/// One module, as it is being added.
struct Source<'a, 'w> {
    merged: &'a mut Merged,
    ids: FxHashMap<u32, Id>,
    /// The names and decorations of each of its ids, with their operands after the target.
    annotations: FxHashMap<u32, Vec<(Op, &'w [u32])>>,
    /// The ids that stand for what an earlier declaration has annotated.
    shared: FxHashSet<u32>,
    /// The instruction sets that mean nothing to a kernel.
    debug_sets: FxHashSet<u32>,
    /// The values that are 64-bit integers.
    wide: FxHashSet<u32>,
}

fn is_annotation(op: Op) -> bool {
    op.is_annotation() || matches!(op, Op::Name | Op::MemberName | Op::DecorateId)
}

impl<'a, 'w> Source<'a, 'w> {
    fn new(merged: &'a mut Merged, instructions: &[words::Instruction<'w>]) -> Self {
        let mut annotations = FxHashMap::<u32, Vec<_>>::default();
        let (mut debug_sets, mut wide_types, mut wide) =
            <(FxHashSet<_>, FxHashSet<_>, FxHashSet<_>)>::default();
        for instruction in instructions {
            match (instruction.op, instruction.operands) {
                (Op::GroupDecorate, [group, targets @ ..]) => {
                    let mut group = annotations.get(group).cloned().unwrap_or_default();
                    group.retain(|&(op, _): &(Op, _)| op == Op::Decorate);
                    group.truncate(read::MAX_GROUP_DECORATIONS);
                    for &target in targets {
                        annotations.entry(target).or_default().extend(&group);
                    }
                }
                (Op::DecorationGroup | Op::GroupMemberDecorate, _) => {}
                (op, [target, rest @ ..]) if is_annotation(op) => {
                    annotations.entry(*target).or_default().push((op, rest));
                }
                (Op::ExtInstImport, [id, name @ ..])
                    if read::is_debug_set(&words::string(name)) =>
                {
                    debug_sets.insert(*id);
                }
                (Op::TypeInt, [id, 64, ..]) => _ = wide_types.insert(*id),
                (op, [ty, id, ..]) if wide_types.contains(ty) && !op.is_debug() => {
                    wide.insert(*id);
                }
                _ => {}
            }
        }
        let (ids, shared) = Default::default();
        Self { merged, ids, annotations, shared, debug_sets, wide }
    }

    fn is_left_out(&self, instruction: &words::Instruction<'_>) -> bool {
        let is_debug_set =
            |index| instruction.word(index).is_ok_and(|id| self.debug_sets.contains(&id));
        match instruction.op {
            Op::ExtInstImport => is_debug_set(0),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => is_debug_set(2),
            // Reflection reads these.
            Op::String => read::Note::read(&instruction.string(1)).is_none(),
            Op::Nop | Op::MemoryModel | Op::NoLine | Op::ModuleProcessed => true,
            op => op.is_debug() || is_annotation(op),
        }
    }

    fn id(&mut self, old: u32) -> Id {
        *self.ids.entry(old).or_insert_with(|| self.merged.new_id())
    }

    fn renumber(&mut self, op: Op, operands: &[u32]) -> Instruction {
        self.renumber_but(op, operands, None)
    }

    /// The operand `own` is made 0.
    fn renumber_but(&mut self, op: Op, operands: &[u32], own: Option<usize>) -> Instruction {
        let ids = find_ids(op, operands, &|value| self.wide.contains(&value));
        let operands =
            operands.iter().zip(ids).enumerate().map(|(index, (&word, is_id))| match is_id {
                _ if own == Some(index) => Word::Id(0),
                true => Word::Id(self.id(word)),
                false => Word::Literal(word),
            });
        Instruction { op, operands: operands.collect() }
    }

    /// Adds what stands outside functions, unless the same is there already.
    fn declare(&mut self, &words::Instruction { op, operands, .. }: &words::Instruction<'_>) {
        let own = match op {
            Op::TypeForwardPointer => None,
            Op::ExtInstImport => Some(0),
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantNull => Some(1),
            _ => op.is_type().then_some(0),
        };
        let own = own.filter(|&own| operands.get(own).is_some_and(|id| !self.ids.contains_key(id)));
        let mut instruction = self.renumber_but(op, operands, own);
        if let Some(own) = own {
            let old = operands[own];
            let annotations = self.annotations.get(&old).into_iter().flatten();
            let decorations = annotations.filter(|(op, _)| !op.is_debug());
            let key = (instruction.clone(), decorations.map(|(_, words)| words.to_vec()).collect());
            if let Some(&id) = self.merged.shared.get(&key) {
                self.ids.insert(old, id);
                self.shared.insert(old);
                return;
            }
            let id = self.id(old);
            instruction.operands[own] = Word::Id(id);
            self.merged.shared.insert(key, id);
        }
        let merged = &mut *self.merged;
        match op {
            Op::Capability | Op::Extension | Op::ExtInstImport => {
                if merged.shared.insert((instruction.clone(), Vec::new()), 0).is_none() {
                    merged.preamble.push(instruction);
                }
            }
            Op::String => merged.strings.push(instruction),
            _ => merged.declarations.push(instruction),
        }
    }

    /// Adds the names and decorations of all that has been added.
    fn annotate(mut self) {
        let mut annotations: Vec<_> = std::mem::take(&mut self.annotations).into_iter().collect();
        annotations.retain(|(old, _)| self.ids.contains_key(old) && !self.shared.contains(old));
        annotations.sort_unstable_by_key(|&(old, _)| old);
        for (old, all) in annotations {
            let all = all.iter().map(|&(op, rest)| self.renumber(op, &[&[old], rest].concat()));
            let all = all.collect();
            self.merged.annotations.insert(self.ids[&old], all);
        }
    }
}
