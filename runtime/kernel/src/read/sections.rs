//! Sorts a module's instructions by what they describe, and refuses what cannot be run.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, LinkageType, Op};

use super::capabilities::{check_capability, is_for_shaders};
use super::error::{AVOID_EXTENSION, Result, damaged, too_large, unsupported};
use super::notes::Note;
use super::words::{self, Id, Instruction};
use crate::ir::SourceLine;
use crate::launch::SUB_GROUP_SIZE;

/// Far more than there are kinds of decoration. It bounds the cost of a look-up.
const MAX_DECORATIONS: usize = 256;

pub const MAX_GROUP_DECORATIONS: usize = 16;

/// Longer names are cut, since one name may be copied to many places.
const MAX_NAME_WORDS: usize = 256;

/// A module's instructions, by their role.
#[derive(Default)]
pub struct Sections<'w> {
    /// Whether its entry points are Vulkan's shaders rather than OpenCL's kernels.
    pub is_shader: bool,
    /// Whether it has entry points for graphics, which are left out.
    pub has_graphics: bool,
    pub entry_points: Vec<EntryPoint<'w>>,
    /// Types, constants and variables, in order.
    pub declarations: Vec<Instruction<'w>>,
    pub functions: FxHashMap<Id, FunctionText<'w>>,
    pub instruction_sets: FxHashMap<Id, String>,
    /// By kernel.
    notes: FxHashMap<(Note, String), String>,
    strings: FxHashMap<Id, Arc<str>>,
    /// Each holds from an offset in the module on.
    lines: Vec<(usize, Option<SourceLine>)>,
    function_order: Vec<Id>,
    names: FxHashMap<Id, &'w [u32]>,
    decorations: FxHashMap<Id, Decorations<'w>>,
    /// These two go by a struct and the index of a member.
    member_names: FxHashMap<(Id, u32), &'w [u32]>,
    member_decorations: FxHashMap<(Id, u32), Decorations<'w>>,
    linkage: FxHashMap<Id, (String, bool)>,
}

type Decorations<'w> = Vec<(Decoration, &'w [u32])>;

pub struct EntryPoint<'w> {
    pub name: String,
    pub function: Id,
    pub contraction_off: bool,
    pub sub_group_size: Option<u32>,
    /// The execution mode that fixes the local size.
    pub local_size: Option<Instruction<'w>>,
}

/// The instructions of one function.
pub struct FunctionText<'w> {
    pub result_type: Id,
    /// Each parameter's type and id.
    pub parameters: Vec<(Id, Id)>,
    /// Empty for an import.
    pub body: Vec<Instruction<'w>>,
}

impl<'w> Sections<'w> {
    pub fn new(words: &'w [u32]) -> Result<Self> {
        let instructions = words::instructions(words)?;
        let mut sections = Self { has_graphics: has_graphics(&instructions)?, ..Self::default() };
        let mut open = None;
        let mut modes = FxHashMap::<Id, Vec<_>>::default();
        let (mut has_memory_model, mut is_library) = (false, false);
        for instruction in instructions {
            match instruction.op {
                Op::ExecutionMode | Op::ExecutionModeId => {
                    modes.entry(instruction.word(0)?).or_default().push(instruction);
                }
                op => {
                    has_memory_model |= op == Op::MemoryModel;
                    is_library |= op == Op::Capability
                        && instruction.operands == [Capability::Linkage as u32];
                    sections.sort(instruction, &mut open).map_err(|e| e.at(&instruction))?;
                }
            }
        }
        if open.is_some() || !has_memory_model {
            return Err(damaged("it is cut off"));
        }
        if sections.entry_points.is_empty() && (!is_library || sections.is_shader) {
            return Err(damaged("it holds no kernel, so it may be cut off"));
        }
        let mut names = FxHashSet::default();
        for entry in &mut sections.entry_points {
            if !sections.functions.contains_key(&entry.function) {
                let problem = format!("kernel {:?} has no code, so it may be cut off", entry.name);
                return Err(damaged(problem));
            }
            if !names.insert(entry.name.clone()) {
                return Err(damaged(format!("two kernels are named {:?}", entry.name)));
            }
            let modes = modes.get(&entry.function).map_or(&[][..], Vec::as_slice);
            if modes.len() > MAX_DECORATIONS {
                return Err(damaged("a kernel has hundreds of execution modes"));
            }
            modes.iter().try_for_each(|mode| entry.set_mode(mode).map_err(|e| e.at(mode)))?;
        }
        let defined = |id: &Id| sections.functions.contains_key(id);
        let variables = sections.declarations.iter().filter(|i| i.op == Op::Variable);
        let variables: FxHashSet<_> = variables.filter_map(|i| i.word(1).ok()).collect();
        let missing = sections
            .linkage
            .iter()
            .filter(|(id, (_, imported))| !imported && !defined(id) && !variables.contains(id));
        match missing.map(|(_, (name, _))| name).min() {
            Some(name) => {
                Err(damaged(format!("it lacks its export {name:?}, so it may be cut off")))
            }
            None => Ok(sections),
        }
    }

    fn sort(
        &mut self,
        instruction: Instruction<'w>,
        open: &mut Option<(Id, FunctionText<'w>)>,
    ) -> Result<()> {
        let word = |index| instruction.word(index);
        match (instruction.op, &mut *open) {
            // Glslang puts these even before a function's first block.
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, Some(_))
                if self.instruction_sets.get(&word(2)?).is_some_and(|set| is_debug_set(set)) => {}
            (Op::Nop, _) => {}
            (Op::Line, _) => {
                let (file, number) = (self.strings.get(&word(0)?).cloned(), word(1)?);
                self.lines.push((instruction.offset, file.map(|file| SourceLine { file, number })));
            }
            (Op::NoLine, _) => self.lines.push((instruction.offset, None)),
            (Op::Function, None) => {
                let text = FunctionText { result_type: word(0)?, parameters: vec![], body: vec![] };
                *open = Some((word(1)?, text));
            }
            (Op::FunctionParameter, Some((_, text))) => text.parameters.push((word(0)?, word(1)?)),
            (Op::FunctionEnd, _) => {
                let (id, text) = open.take().ok_or_else(|| damaged("no function has begun"))?;
                if self.functions.insert(id, text).is_some() {
                    return Err(damaged(format!("%{id} is defined twice")));
                }
                self.function_order.push(id);
                self.lines.push((instruction.offset, None));
            }
            (Op::Function, Some(_)) => return Err(damaged("the function before has no end")),
            (_, Some((_, text))) => text.body.push(instruction),

            (Op::Capability, None) => check_capability(word(0)?)?,
            (Op::MemoryModel, None) => self.is_shader = is_for_shaders(word(0)?)?,
            (Op::ExtInstImport, None) => {
                self.instruction_sets.insert(word(0)?, instruction.string(1));
            }
            (Op::EntryPoint, None) if !computes(word(0)?) => {}
            (Op::EntryPoint, None) => {
                if self.is_shader != (word(0)? == ExecutionModel::GLCompute as u32) {
                    return Err(damaged("its execution model does not suit the addressing model"));
                }
                let name = instruction.rest(2);
                self.names.insert(word(1)?, &name[..name.len().min(MAX_NAME_WORDS)]);
                self.entry_points.push(EntryPoint {
                    name: instruction.string(2),
                    function: word(1)?,
                    contraction_off: false,
                    sub_group_size: None,
                    local_size: None,
                });
            }
            (Op::Name, None) => {
                let name = instruction.rest(1);
                self.names.insert(word(0)?, &name[..name.len().min(MAX_NAME_WORDS)]);
            }
            (Op::MemberName, None) => {
                let name = instruction.rest(2);
                let name = &name[..name.len().min(MAX_NAME_WORDS)];
                self.member_names.insert((word(0)?, word(1)?), name);
            }
            // A kernel's layouts are those of C, whatever it is decorated with.
            (Op::MemberDecorate, None) if self.is_shader => {
                if let Some(decoration) = Decoration::from_u32(word(2)?) {
                    let all = self.member_decorations.entry((word(0)?, word(1)?)).or_default();
                    add_decoration(all, word(0)?, decoration, instruction.rest(3))?;
                }
            }
            (Op::GroupMemberDecorate, None) if self.is_shader => {
                let group = self.group(word(0)?)?;
                for &[target, member] in instruction.rest(1).as_chunks().0 {
                    let all = self.member_decorations.entry((target, member)).or_default();
                    for &(kind, words) in &group {
                        add_decoration(all, target, kind, words)?;
                    }
                }
            }
            (Op::String, None) => {
                let string = instruction.string(1);
                if let Some((note, kernel, text)) = Note::read(&string) {
                    self.notes.insert((note, kernel.to_owned()), text.to_owned());
                }
                self.strings.insert(word(0)?, string.into());
            }
            (Op::Decorate, None) => {
                if let Some(decoration) = Decoration::from_u32(word(1)?) {
                    self.decorate(word(0)?, decoration, instruction.rest(2))?;
                }
            }
            (Op::GroupDecorate, None) => {
                let group = self.group(word(0)?)?;
                for &target in instruction.rest(1) {
                    group
                        .iter()
                        .try_for_each(|&(kind, words)| self.decorate(target, kind, words))?;
                }
            }
            (
                Op::Extension
                | Op::Source
                | Op::SourceContinued
                | Op::SourceExtension
                | Op::ModuleProcessed
                | Op::MemberDecorate
                | Op::MemberDecorateString
                | Op::GroupMemberDecorate
                | Op::DecorateId
                | Op::DecorateString
                | Op::DecorationGroup
                | Op::TypeForwardPointer
                | Op::ExtInst
                | Op::ExtInstWithForwardRefsKHR,
                None,
            ) => {}
            (_, None) => self.declarations.push(instruction),
        }
        Ok(())
    }

    fn decorate(&mut self, id: Id, decoration: Decoration, operands: &'w [u32]) -> Result<()> {
        if decoration == Decoration::LinkageAttributes {
            let imported = operands.last() == Some(&(LinkageType::Import as u32));
            self.linkage.insert(id, (words::string(operands), imported));
        }
        add_decoration(self.decorations.entry(id).or_default(), id, decoration, operands)
    }

    pub fn line_of(&self, instruction: &Instruction<'_>) -> Option<&SourceLine> {
        let after = self.lines.partition_point(|line| line.0 < instruction.offset);
        self.lines[..after].last()?.1.as_ref()
    }

    /// What a decoration group gives its targets.
    fn group(&self, id: Id) -> Result<Decorations<'w>> {
        let mut group = self.decorations.get(&id).cloned().unwrap_or_default();
        // A name cannot be shared, and the rest are few once repeats are gone.
        group.retain(|&(decoration, _)| decoration != Decoration::LinkageAttributes);
        if group.len() > MAX_GROUP_DECORATIONS {
            return Err(too_large(format!(
                "a decoration group has more than {MAX_GROUP_DECORATIONS} decorations"
            )));
        }
        Ok(group)
    }

    /// The operands of a decoration on a member of the struct `id`.
    pub fn member_decoration(&self, id: Id, member: u32, kind: Decoration) -> Option<&'w [u32]> {
        let all = self.member_decorations.get(&(id, member))?;
        all.iter().find(|(decoration, _)| *decoration == kind).map(|&(_, operands)| operands)
    }

    pub fn member_name(&self, id: Id, member: u32) -> Option<String> {
        let name = words::string(self.member_names.get(&(id, member))?);
        Some(name).filter(|name| !name.is_empty())
    }

    /// The operands of each decoration of this kind on `id`.
    pub fn decorations(&self, id: Id, kind: Decoration) -> impl Iterator<Item = &'w [u32]> {
        let all = self.decorations.get(&id).into_iter().flatten();
        all.filter(move |(decoration, _)| *decoration == kind).map(|&(_, operands)| operands)
    }

    pub fn has(&self, id: Id, kind: Decoration) -> bool {
        self.decorations(id, kind).next().is_some()
    }

    /// The first operand of a decoration.
    pub fn literal(&self, id: Id, kind: Decoration) -> Option<u32> {
        self.decorations(id, kind).find_map(|operands| operands.first().copied())
    }

    /// The constant that is decorated as the built-in `WorkgroupSize`.
    pub fn group_size(&self) -> Option<Instruction<'w>> {
        let is_size =
            |id| self.literal(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32);
        let is_composite = |op| matches!(op, Op::ConstantComposite | Op::SpecConstantComposite);
        let mut all = self.declarations.iter().copied();
        all.find(|it| self.is_shader && is_composite(it.op) && it.word(1).is_ok_and(is_size))
    }

    /// Whether a pointer parameter stands for a copy of what it points to.
    pub fn is_by_value(&self, parameter: Id) -> bool {
        let by_value = [spirv::FunctionParameterAttribute::ByVal as u32];
        self.decorations(parameter, Decoration::FuncParamAttr).any(|words| words == by_value)
    }

    pub fn name(&self, id: Id) -> Option<String> {
        self.names.get(&id).map(|words| words::string(words)).filter(|name| !name.is_empty())
    }

    pub fn note(&self, note: Note, kernel: &str) -> Option<&str> {
        self.notes.get(&(note, kernel.to_owned())).map(String::as_str)
    }

    /// The part of a note that is about each parameter.
    pub fn note_by_parameter(&self, note: Note, kernel: &str) -> impl Iterator<Item = &str> {
        self.note(note, kernel).into_iter().flat_map(|text| text.split_terminator(','))
    }

    /// The name under which `id` is imported, if it is.
    pub fn import(&self, id: Id) -> Option<&str> {
        self.linkage.get(&id).filter(|(_, imported)| *imported).map(|(name, _)| name.as_str())
    }

    /// A function's name for people: clang moves a kernel's code to a twin with a prefix.
    pub fn function_name(&self, id: Id) -> String {
        let name = self.name(id).or_else(|| self.linkage.get(&id).map(|(name, _)| name.clone()));
        let name = name.unwrap_or_else(|| format!("%{id}"));
        name.strip_prefix(CLANG_TWIN).map(str::to_owned).unwrap_or(name)
    }

    /// The exported functions, but for clang's twins of kernels, which would double the work.
    pub fn exported_functions(&self) -> impl Iterator<Item = (&str, Id)> {
        self.function_order.iter().filter_map(|id| match self.linkage.get(id) {
            Some((name, false)) if !name.starts_with(CLANG_TWIN) => Some((name.as_str(), *id)),
            _ => None,
        })
    }

    pub fn function(&self, id: Id) -> Result<&FunctionText<'w>> {
        let missing =
            || damaged(format!("function %{id} is missing, so the module may be cut off"));
        self.functions.get(&id).ok_or_else(missing)
    }
}

fn add_decoration<'w>(
    all: &mut Decorations<'w>,
    id: Id,
    decoration: Decoration,
    operands: &'w [u32],
) -> Result<()> {
    all.push((decoration, operands));
    if all.len() > MAX_DECORATIONS {
        return Err(damaged(format!("%{id} has hundreds of decorations")));
    }
    Ok(())
}

fn computes(model: u32) -> bool {
    model == ExecutionModel::Kernel as u32 || model == ExecutionModel::GLCompute as u32
}

/// Fails if graphics is all that there is, which says more than any capability that it needs.
fn has_graphics(instructions: &[Instruction<'_>]) -> Result<bool> {
    let entries = instructions.iter().filter(|instruction| instruction.op == Op::EntryPoint);
    let (compute, graphics): (Vec<&Instruction<'_>>, Vec<_>) =
        entries.partition(|entry| entry.word(0).is_ok_and(computes));
    let Some(first) = graphics.first().filter(|_| compute.is_empty()) else {
        return Ok(!graphics.is_empty());
    };
    let Some(stage) = ExecutionModel::from_u32(first.word(0)?) else {
        return Err(damaged("its execution model is unknown").at(first));
    };
    let stage = format!("{stage:?}").to_lowercase();
    Err(unsupported(
        format!("the graphics shader {:?}, of the {stage} stage,", first.string(2)),
        "give a compute shader",
    ))
}

/// What clang puts before a kernel's name, to name the function that has its code.
pub const CLANG_TWIN: &str = "__clang_ocl_kern_imp_";

/// Whether the instructions of the set with this name mean nothing to a kernel.
pub fn is_debug_set(name: &str) -> bool {
    matches!(name, "OpenCL.DebugInfo.100" | "DebugInfo" | "SPIRV.debug")
        || name.starts_with("NonSemantic.")
}

impl<'w> EntryPoint<'w> {
    fn set_mode(&mut self, instruction: &Instruction<'w>) -> Result<()> {
        use ExecutionMode::*;
        match ExecutionMode::from_u32(instruction.word(1)?) {
            Some(ContractionOff) => self.contraction_off = true,
            Some(LocalSize | LocalSizeId) => self.local_size = Some(*instruction),
            Some(FPFastMathDefault) => self.contraction_off = true,
            Some(SubgroupSize) if instruction.word(2)? != SUB_GROUP_SIZE => {
                let size = instruction.word(2)?;
                return Err(unsupported(
                    format!("a sub-group size of {size}, where ours is {SUB_GROUP_SIZE},"),
                    "remove the kernel's required sub-group size",
                ));
            }
            Some(SubgroupSize) => self.sub_group_size = Some(SUB_GROUP_SIZE),
            Some(mode @ (Initializer | Finalizer | SubgroupsPerWorkgroup)) => {
                return Err(unsupported(format!("the execution mode {mode:?}"), AVOID_EXTENSION));
            }
            _ => {}
        }
        Ok(())
    }
}
