//! The module around the instructions: its declarations, its variables and its control flow.
//!
//! Block parameters, the aim, and values that are used outside the construct that made them go
//! through variables, which every driver turns back into SSA.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op::*;

use super::assembler::Operand::{self, Named, Number, Text, Wide};
use super::assembler::{Assembler, Section, named};
use super::layout::Layout;
use super::structure::Statement;
use super::words::TWO;
use crate::analysis::floating_uses;
use crate::ir::{Block, Function, Op, Query, Space, Type, Value};

const NONE: Operand = Named(0, "None");

/// An optional feature of Vulkan's, with the capability that it allows.
pub type Feature = (&'static str, Operand);

pub struct Emitter<'a> {
    pub function: &'a Function,
    pub layout: &'a Layout<'a>,
    pub assembler: Assembler,
    pub glsl: Operand,
    pub features: Vec<Feature>,
    ids: Vec<Option<Operand>>,
    /// The variables of the values that outlive their constructs.
    kept: FxHashMap<Value, Operand>,
    /// The variables through which parameters are passed.
    passed: FxHashMap<Value, Operand>,
    arrays: FxHashMap<Space, Operand>,
    /// The variables outside the function.
    interface: Vec<Operand>,
    /// The variables that have been stored to, in order.
    stored: Vec<(Operand, Type)>,
    /// The word [`TWO`], if loops need decoys.
    two: Option<Operand>,
    /// Whether the last block has no terminator yet.
    is_open: bool,
}

/// An open if or loop.
enum Construct {
    If { otherwise: Option<Operand>, merge: Operand },
    Loop { header: Operand, next_turn: Operand, merge: Operand, decoy: Option<Decoy> },
}

/// A way out of a loop that is never taken, and sets all the loop's variables to 0. It makes a phi
/// of each, for a driver that does not [keep](super::Habits::keeps_values) other values.
#[derive(Clone, Copy)]
struct Decoy {
    label: Operand,
    /// How many stores came before the loop.
    earlier: usize,
}

/// Gives the module, and the optional features that it needs. `words` are the numbers of those that
/// the function reads, of which `pushed` are pushed as they are.
pub fn emit(
    function: &Function,
    statements: &[Statement],
    layout: &Layout<'_>,
    words: &[u32],
    pushed: usize,
) -> (Assembler, Vec<&'static str>) {
    let mut assembler = Assembler::default();
    let glsl = assembler.make(Section::Heading, ExtInstImport, None, &[Text("GLSL.std.450")]);
    let (features, kept, passed, arrays, interface, stored, two) = Default::default();
    let (ids, is_open) = (vec![None; function.value_count()], true);
    let mut emitter = Emitter {
        function,
        layout,
        assembler,
        glsl,
        features,
        ids,
        kept,
        passed,
        arrays,
        interface,
        stored,
        two,
        is_open,
    };
    let void = emitter.ty(Type::Void);
    let signature = emitter.assembler.declare(TypeFunction, None, &[void]);
    let main = emitter.assembler.make(
        Section::Variables,
        spirv::Op::Function,
        Some(void),
        &[NONE, signature],
    );
    emitter.assembler.make(Section::Variables, Label, None, &[]);
    emitter.floating(words, pushed);
    for value in outliving(function, statements) {
        let variable = emitter.variable(function[value].ty);
        emitter.kept.insert(value, variable);
    }
    emitter.statements(statements);
    emitter.heading(main)
}

/// The values that are used after the construct in which they are made has been closed.
fn outliving(function: &Function, statements: &[Statement]) -> BTreeSet<Value> {
    let mut made_in = vec![0; function.value_count()];
    let (mut open, mut is_closed, mut found) = (vec![0], vec![false], BTreeSet::new());
    for statement in statements {
        let mut uses = Vec::new();
        match *statement {
            Statement::Body(block) => {
                for &value in function[block].params.iter().chain(&function[block].body) {
                    made_in[value.index()] = open[open.len() - 1];
                    uses.extend(&function[value].args);
                }
            }
            Statement::Pass(block, index) => uses.extend(&function[block].exit.edges()[index].args),
            Statement::If(condition, _) => uses.push(condition),
            _ => {}
        }
        found.extend(uses.into_iter().filter(|value: &Value| is_closed[made_in[value.index()]]));
        if matches!(statement, Statement::Else | Statement::End) {
            is_closed[open.pop().unwrap_or(0)] = true;
        }
        if matches!(
            statement,
            Statement::If(..) | Statement::IfAimed(_) | Statement::Else | Statement::Loop
        ) {
            open.push(is_closed.len());
            is_closed.push(false);
        }
    }
    found
}

impl Emitter<'_> {
    /// The type that a value is held in. One narrower than 32 bits has zeros above it.
    pub fn ty(&mut self, ty: Type) -> Operand {
        match ty {
            Type::Void => self.assembler.declare(TypeVoid, None, &[]),
            Type::Bool => self.assembler.declare(TypeBool, None, &[]),
            Type::F32 | Type::F64 => {
                if ty == Type::F64 {
                    self.need(("shaderFloat64", named!(Capability::Float64)));
                }
                self.assembler.declare(TypeFloat, None, &[Number(ty.bits())])
            }
            _ => self.integer(ty.bits().max(32)),
        }
    }

    pub fn integer(&mut self, bits: u32) -> Operand {
        self.assembler.declare(TypeInt, None, &[Number(bits), Number(0)])
    }

    pub fn pointer(&mut self, class: Operand, to: Operand) -> Operand {
        self.assembler.declare(TypePointer, None, &[class, to])
    }

    pub fn need(&mut self, feature: Feature) {
        if !self.features.contains(&feature) {
            self.features.push(feature);
        }
    }

    /// Of a `Bool`, an integer or a pointer.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Operand {
        let id = Some(self.ty(ty));
        match ty.bits() {
            1 => self.assembler.declare(
                if bits == 0 { ConstantFalse } else { ConstantTrue },
                id,
                &[],
            ),
            64 => self.assembler.declare(Constant, id, &[Wide(bits)]),
            _ => self.assembler.declare(Constant, id, &[Number(bits as u32)]),
        }
    }

    pub fn make(&mut self, op: spirv::Op, ty: Type, operands: &[Operand]) -> Operand {
        let ty = self.ty(ty);
        self.assembler.make(Section::Code, op, Some(ty), operands)
    }

    pub fn state(&mut self, op: spirv::Op, operands: &[Operand]) {
        self.assembler.state(Section::Code, op, operands);
    }

    pub fn get(&mut self, value: Value) -> Operand {
        match self.kept.get(&value) {
            Some(&variable) => self.make(Load, self.function[value].ty, &[variable]),
            None => self.ids[value.index()].expect("a value is made before it is used"),
        }
    }

    fn set(&mut self, value: Value, id: Operand) {
        self.ids[value.index()] = Some(id);
        if let Some(&variable) = self.kept.get(&value) {
            self.store(variable, self.function[value].ty, id);
        }
    }

    fn store(&mut self, variable: Operand, ty: Type, id: Operand) {
        self.stored.push((variable, ty));
        self.state(Store, &[variable, id]);
    }

    fn variable(&mut self, ty: Type) -> Operand {
        let ty = self.ty(ty);
        self.variable_of(named!(StorageClass::Function), ty)
    }

    fn variable_of(&mut self, class: Operand, ty: Operand) -> Operand {
        let pointer = Some(self.pointer(class, ty));
        if class == named!(StorageClass::Function) {
            return self.assembler.make(Section::Variables, Variable, pointer, &[class]);
        }
        let variable = self.assembler.make(Section::Declarations, Variable, pointer, &[class]);
        self.interface.push(variable);
        variable
    }

    fn parameter(&mut self, param: Value) -> Operand {
        let known = self.passed.get(&param).copied();
        let variable = known.unwrap_or_else(|| self.variable(self.function[param].ty));
        self.passed.insert(param, variable);
        variable
    }

    /// The pointer to the cell with this index in the array of `space`.
    pub fn cell(&mut self, space: Space, index: Operand) -> Operand {
        let (class, bytes) = match space {
            Space::Local => (named!(StorageClass::Workgroup), self.layout.local_bytes),
            _ => (named!(StorageClass::Function), self.layout.private_bytes),
        };
        let (cell, known) = (self.ty(self.layout.cell(space)), self.arrays.get(&space).copied());
        let array = known.unwrap_or_else(|| {
            let length = self.constant(Type::I32, bytes / self.layout.cell(space).size());
            let ty = self.assembler.declare(TypeArray, None, &[cell, length]);
            self.variable_of(class, ty)
        });
        self.arrays.insert(space, array);
        let pointer = self.pointer(class, cell);
        self.assembler.make(Section::Code, AccessChain, Some(pointer), &[array, index])
    }

    fn built_in(&mut self, which: Operand, ty: Operand) -> Operand {
        let variable = self.variable_of(named!(StorageClass::Input), ty);
        self.assembler.state(
            Section::Decorations,
            Decorate,
            &[variable, named!(Decoration::BuiltIn), which],
        );
        self.assembler.make(Section::Code, Load, Some(ty), &[variable])
    }

    /// Loads all `count` push constants.
    fn pushed(&mut self, count: usize) -> Vec<Operand> {
        if count == 0 {
            return Vec::new();
        }
        let (word, class) = (self.ty(Type::I64), named!(StorageClass::PushConstant));
        let block = self.assembler.declare(TypeStruct, None, &vec![word; count]);
        self.assembler.state(Section::Decorations, Decorate, &[block, named!(Decoration::Block)]);
        let (variable, pointer) = (self.variable_of(class, block), self.pointer(class, word));
        let load = |index: u32| {
            let place = [block, Number(index), named!(Decoration::Offset), Number(8 * index)];
            self.assembler.state(Section::Decorations, MemberDecorate, &place);
            let member = self.constant(Type::I32, index.into());
            let member =
                self.assembler.make(Section::Code, AccessChain, Some(pointer), &[variable, member]);
            self.make(Load, Type::I64, &[member])
        };
        (0..count as u32).map(load).collect()
    }

    fn floating(&mut self, words: &[u32], pushed: usize) {
        let constants = self.pushed(words.len().min(pushed + 1));
        let (int, mut group) = (self.ty(Type::I32), None);
        for value in floating_uses(self.function) {
            let ty = self.function[value].ty;
            let id = match self.function[value].op {
                // As bits, a NaN keeps its payload in the text too.
                Op::Const(bits) if matches!(ty, Type::F32 | Type::F64) => {
                    let bits = self.constant(Type::int_of_size(ty.size()), bits);
                    self.make(Bitcast, ty, &[bits])
                }
                Op::Const(bits) => self.constant(ty, bits),
                Op::ArgumentField { offset, .. } => {
                    match words.partition_point(|&it| it < offset / 8) {
                        index if index < pushed => constants[index],
                        index => {
                            let offset = self.constant(Type::I64, 8 * (index - pushed) as u64);
                            let address = self.make(IAdd, Type::I64, &[constants[pushed], offset]);
                            let pointer = self.device_pointer(address, Type::I64);
                            self.make(Load, ty, &[pointer, Named(2, "Aligned"), Number(8)])
                        }
                    }
                }
                Op::Query(Query::GroupId(d)) => {
                    let ids = *group.get_or_insert_with(|| {
                        let three = self.assembler.declare(TypeVector, None, &[int, Number(3)]);
                        self.built_in(named!(BuiltIn::WorkgroupId), three)
                    });
                    let id = self.make(CompositeExtract, Type::I32, &[ids, Number(d.into())]);
                    self.make(UConvert, ty, &[id])
                }
                Op::Query(Query::Lane) => {
                    let id = self.built_in(named!(BuiltIn::LocalInvocationIndex), int);
                    self.make(UConvert, ty, &[id])
                }
                op => unreachable!("no pass before the emitter leaves {op:?}"),
            };
            self.set(value, id);
        }
        if !self.layout.options.driver.habits.keeps_values
            && let Ok(index) = words.binary_search(&(TWO as u32))
        {
            self.two = Some(constants[index]);
        }
    }

    fn end_block(&mut self, op: spirv::Op, operands: &[Operand]) {
        if std::mem::take(&mut self.is_open) {
            self.state(op, operands);
        }
    }

    /// Ends any open block with a branch to `next`, and starts `label`.
    fn start(&mut self, next: Operand, label: Operand) {
        self.end_block(Branch, &[next]);
        self.assembler.add(Section::Code, Label, None, Some(label), &[]);
        self.is_open = true;
    }

    fn open_if(&mut self, condition: Operand, when: bool) -> Construct {
        let [then, otherwise, merge] = [(); 3].map(|()| self.assembler.id());
        let [yes, no] = if when { [then, otherwise] } else { [otherwise, then] };
        self.state(SelectionMerge, &[merge, NONE]);
        self.end_block(BranchConditional, &[condition, yes, no]);
        self.start(then, then);
        Construct::If { otherwise: Some(otherwise), merge }
    }

    /// Within one decoy's loop, a compiler knows its condition to be false. So each depth has its own.
    fn open_decoy(&mut self, two: Operand, depth: usize) -> Decoy {
        let other = self.constant(Type::I64, 3 + depth as u64);
        let never = self.make(IEqual, Type::Bool, &[two, other]);
        let [label, rest] = [(); 2].map(|()| self.assembler.id());
        self.state(SelectionMerge, &[rest, NONE]);
        self.end_block(BranchConditional, &[never, label, rest]);
        self.start(rest, rest);
        Decoy { label, earlier: self.stored.len() }
    }

    fn close_decoy(&mut self, Decoy { label, earlier }: Decoy, next_turn: Operand, merge: Operand) {
        self.start(next_turn, label);
        let mut seen = FxHashSet::default();
        for (variable, ty) in
            self.stored.split_off(earlier).into_iter().filter(|it| seen.insert(it.0))
        {
            let held = Some(self.ty(ty));
            let zero = self.assembler.declare(ConstantNull, held, &[]);
            self.store(variable, ty, zero);
        }
        self.end_block(Branch, &[merge]);
    }

    fn body(&mut self, block: Block) {
        let function = self.function;
        for &param in &function[block].params {
            let variable = self.parameter(param);
            let id = self.make(Load, function[param].ty, &[variable]);
            self.set(param, id);
        }
        for &value in &function[block].body {
            if let Some(id) = self.instruction(value) {
                self.set(value, id);
            }
        }
    }

    fn statements(&mut self, statements: &[Statement]) {
        let (function, aim, mut open) = (self.function, self.variable(Type::I32), Vec::new());
        let number = |block: Block| block.index() as u64;
        for statement in statements {
            match *statement {
                Statement::Body(block) => self.body(block),
                Statement::Pass(block, index) => {
                    let edge = &function[block].exit.edges()[index];
                    for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                        let (variable, id) = (self.parameter(param), self.get(arg));
                        self.store(variable, function[param].ty, id);
                    }
                    let target = self.constant(Type::I32, number(edge.to));
                    self.store(aim, Type::I32, target);
                }
                Statement::If(condition, when) => {
                    let condition = self.get(condition);
                    open.push(self.open_if(condition, when));
                }
                Statement::IfAimed(ref targets) => {
                    let (aim, never) =
                        (self.make(Load, Type::I32, &[aim]), self.constant(Type::Bool, 0));
                    let condition = targets.iter().fold(never, |earlier, &target| {
                        let target = self.constant(Type::I32, number(target));
                        let is_it = self.make(IEqual, Type::Bool, &[aim, target]);
                        self.make(LogicalOr, Type::Bool, &[earlier, is_it])
                    });
                    open.push(self.open_if(condition, true));
                }
                Statement::Else => {
                    if let Some(Construct::If { otherwise, merge }) = open.last_mut() {
                        otherwise.take().into_iter().for_each(|label| self.start(*merge, label));
                    }
                }
                Statement::Loop => {
                    let [header, inside, next_turn, merge] = [(); 4].map(|()| self.assembler.id());
                    self.start(header, header);
                    self.state(LoopMerge, &[merge, next_turn, NONE]);
                    self.start(inside, inside);
                    let decoy = self.two.map(|two| self.open_decoy(two, open.len()));
                    open.push(Construct::Loop { header, next_turn, merge, decoy });
                }
                Statement::End => match open.pop().expect("each end has its start") {
                    Construct::If { otherwise, merge } => {
                        otherwise
                            .into_iter()
                            .chain([merge])
                            .for_each(|label| self.start(merge, label));
                    }
                    Construct::Loop { header, next_turn, merge, decoy } => {
                        decoy
                            .into_iter()
                            .for_each(|decoy| self.close_decoy(decoy, next_turn, merge));
                        self.start(next_turn, next_turn);
                        self.start(header, merge);
                    }
                },
                Statement::Break | Statement::Continue => {
                    let target = open.iter().rev().find_map(|construct| match *construct {
                        Construct::Loop { merge, .. } if *statement == Statement::Break => {
                            Some(merge)
                        }
                        Construct::Loop { next_turn, .. } => Some(next_turn),
                        Construct::If { .. } => None,
                    });
                    self.end_block(Branch, target.as_slice());
                }
                Statement::Return => self.end_block(Return, &[]),
            }
        }
        self.end_block(Return, &[]);
        self.state(FunctionEnd, &[]);
    }

    fn heading(mut self, main: Operand) -> (Assembler, Vec<&'static str>) {
        let driver = &self.layout.options.driver;
        let has_doubles = self.features.iter().any(|feature| feature.0 == "shaderFloat64");
        let mut capabilities = vec![
            named!(Capability::Shader),
            named!(Capability::Int64),
            named!(Capability::PhysicalStorageBufferAddresses),
            named!(Capability::VulkanMemoryModel),
        ];
        capabilities.extend(self.features.iter().map(|feature| feature.1));
        let mut add =
            |op, operands: &[Operand]| self.assembler.state(Section::Heading, op, operands);
        add(
            MemoryModel,
            &[named!(AddressingModel::PhysicalStorageBuffer64), named!(MemoryModel::Vulkan)],
        );
        let name = Text(super::ENTRY_POINT.to_str().unwrap_or_default());
        add(
            EntryPoint,
            &[&[named!(ExecutionModel::GLCompute), main, name], &self.interface[..]].concat(),
        );
        let items = Number(self.layout.options.invocations() as u32);
        add(ExecutionMode, &[main, named!(ExecutionMode::LocalSize), items, Number(1), Number(1)]);
        macro_rules! float_mode {
            ($name:ident, $offered:expr) => {
                for (bits, _) in [(32, true), (64, has_doubles)]
                    .iter()
                    .zip($offered)
                    .filter(|(it, is)| it.1 && *is)
                {
                    capabilities.push(named!(Capability::$name));
                    add(ExecutionMode, &[main, named!(ExecutionMode::$name), Number(bits.0)]);
                }
            };
        }
        float_mode!(SignedZeroInfNanPreserve, driver.keeps_specials);
        float_mode!(RoundingModeRTE, driver.rounds_to_even);
        float_mode!(DenormPreserve, [false, driver.keeps_subnormal_doubles]);
        capabilities.dedup();
        for capability in capabilities {
            self.assembler.state(Section::Capabilities, Capability, &[capability]);
        }
        (self.assembler, self.features.iter().map(|feature| feature.0).collect())
    }
}
