//! The kernel's text: its declarations, and its blocks joined by `goto`.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::addresses::{self, Home, MAX_CODE, MAX_SIZE};
use super::expressions::{self, HALF_FUNCTIONS, literal, type_name};
use super::launch::{self, Takes, answer, fact};
use super::{KERNEL_NAME, Lacking, Options, Written};
use crate::analysis::floating_uses;
use crate::ir::{
    Allocation, Block, Edge, Exit, Function, Global, GlobalId, Module, Op, Query, Space, Type,
    Value,
};
use crate::portable::interface::{BUFFER_OFFSET, LAUNCH, UNREACHABLE, little_endian};
use crate::portable::pointers::{self, Pointer};
use crate::portable::{Interface, MAX_ALIGNMENT, scratch_argument};
use crate::reflect::{ParameterKind, Signature};

/// A bound on what is spelled out in the text. Devices hold far less.
const MAX_CONSTANT_BYTES: u64 = 256 << 20;

const BOTH_FENCES: &str = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";
const GROUP_SIZE: &str = "(uint)(get_local_size(0) * get_local_size(1) * get_local_size(2))";

pub struct Writer<'a> {
    pub module: &'a Module,
    pub signature: &'a Signature,
    pub function: &'a Function,
    pub options: &'a Options,
    pub pointers: FxHashMap<Value, Pointer>,
    pub interface: Interface,
    /// All that a pointer of unknown origin may point into.
    pub reachable: Vec<Allocation>,
    /// The allocations that are accessed, by their codes.
    pub accessed: BTreeMap<u64, Home>,
    pub extensions: BTreeSet<&'static str>,
    /// The declarations of the values.
    variables: String,
    body: String,
    /// If its barriers have been joined, where each turn of the loop round the one barrier starts.
    turn: Option<Block>,
    has_halves: bool,
}

pub fn write(
    module: &Module,
    signature: &Signature,
    function: &Function,
    turn: Option<Block>,
    options: &Options,
) -> Result<Written, Lacking> {
    let mut writer = Writer {
        module,
        signature,
        function,
        options,
        pointers: FxHashMap::default(),
        interface: Interface::new(signature, function),
        reachable: reachable(module, signature, function),
        accessed: BTreeMap::new(),
        extensions: BTreeSet::new(),
        variables: String::new(),
        body: String::new(),
        turn,
        has_halves: false,
    };
    let fits = |&it: &Allocation| {
        it.code() < MAX_CODE && writer.home(it).size.is_none_or(|size| size < MAX_SIZE)
    };
    if !writer.reachable.iter().all(fits) {
        return Err("millions of variables, or one of 64 GiB");
    }
    let constants = module.globals.iter().filter(|global| global.space == Space::Constant);
    if constants.map(Global::initial_size).fold(0, u64::saturating_add) > MAX_CONSTANT_BYTES {
        return Err("constants of more than 256 MiB");
    }
    let alignment = |allocation| match writer.home(allocation).is_buffer() {
        true => 1 << options.alignment.max(1).trailing_zeros().min(MAX_ALIGNMENT.ilog2()),
        false => MAX_ALIGNMENT,
    };
    writer.pointers = pointers::trace(function, alignment);
    writer.blocks()?;
    Ok(writer.finish())
}

fn reachable(module: &Module, signature: &Signature, function: &Function) -> Vec<Allocation> {
    let named =
        floating_uses(function).into_iter().filter_map(|it| Allocation::of(function[it].op));
    let named = named.filter(|&it| it != Allocation::Argument(scratch_argument(signature)));
    let arguments = signature.parameters.iter().zip(0..);
    let arguments = arguments
        .filter(|(it, _)| matches!(it.kind, ParameterKind::Buffer(_) | ParameterKind::Local));
    let globals = module.globals.iter().enumerate().filter(|(_, it)| it.space != Space::Local);
    let mut all: Vec<Allocation> = named
        .chain(arguments.map(|(_, index)| Allocation::Argument(index)))
        .chain(globals.map(|(index, _)| Allocation::Global(GlobalId::new(index))))
        .collect();
    all.sort_unstable_by_key(|allocation| allocation.code());
    all.dedup();
    all
}

impl Writer<'_> {
    pub fn line(&mut self, statement: impl AsRef<str>) {
        self.body.extend(["    ", statement.as_ref(), "\n"]);
    }

    /// `value` as it is held, which for a pointer may be an offset.
    pub fn held(&self, value: Value) -> String {
        let node = &self.function[value];
        match node.op {
            Op::Const(bits) => literal(node.ty, bits),
            op if Allocation::of(op).is_some() => literal(Type::I64, 0),
            _ => format!("{value:?}"),
        }
    }

    /// `value`, which for a pointer is its address.
    pub fn operand(&self, value: Value) -> String {
        match self.pointers.get(&value).and_then(Pointer::origin) {
            Some(Some(origin)) => format!("({} + {})", self.home(origin).address, self.held(value)),
            _ => self.held(value),
        }
    }

    /// `value` in the form that `holder` has.
    fn held_by(&self, holder: Value, value: Value) -> String {
        let is_offset = self.pointers.get(&holder).is_some_and(|it| it.origin().is_some());
        if is_offset { self.held(value) } else { self.operand(value) }
    }

    /// A statement that ends the work-item with a fault that has no more to it than its code.
    pub fn fail(&self, code: u64) -> String {
        match self.options.checked {
            true => format!("{{ code = {code}; goto fault; }}"),
            false => "goto end;".into(),
        }
    }

    fn define(&mut self, value: Value) {
        let ty = self.function[value].ty;
        if ty == Type::F64 {
            self.extensions.insert("cl_khr_fp64");
        }
        self.has_halves |= ty == Type::F16;
        let is_literal = |op| matches!(op, Op::Const(_)) || Allocation::of(op).is_some();
        if ty != Type::Void && !is_literal(self.function[value].op) {
            // A work-item that has ended goes on copying values that it never set.
            let start = if self.turn.is_some() { " = 0" } else { "" };
            self.variables += &format!("    {} {value:?}{start};\n", type_name(ty));
        }
    }

    fn blocks(&mut self) -> Result<(), Lacking> {
        let function = self.function;
        for value in floating_uses(function) {
            self.node(value)?;
        }
        for block in function.reachable_blocks() {
            if block != Function::ENTRY {
                self.body += &format!("{block:?}:\n");
            }
            if self.turn == Some(block) {
                self.line("if (has_ended) goto meet;");
            }
            function[block].params.iter().for_each(|&param| self.define(param));
            function[block].body.iter().try_for_each(|&value| self.node(value))?;
            self.line(match &function[block].exit {
                Exit::Jump(edge) => self.edge(edge),
                Exit::Branch(condition, [yes, no]) => {
                    format!(
                        "if ({}) {} else {}",
                        self.held(*condition),
                        self.edge(yes),
                        self.edge(no)
                    )
                }
                Exit::Return(_) => "goto end;".into(),
                Exit::Unreachable => self.fail(UNREACHABLE),
            });
        }
        Ok(())
    }

    /// All the arguments are read before any parameter is set, since they may be the same.
    fn edge(&self, edge: &Edge) -> String {
        let (mut reads, mut writes) = (String::new(), String::new());
        for (&param, &arg) in self.function[edge.to].params.iter().zip(&edge.args) {
            let ty = type_name(self.function[param].ty);
            reads += &format!("{ty} next_{param:?} = {}; ", self.held_by(param, arg));
            writes += &format!("{param:?} = next_{param:?}; ");
        }
        format!("{{ {reads}{writes}goto {:?}; }}", edge.to)
    }

    fn node(&mut self, value: Value) -> Result<(), Lacking> {
        self.define(value);
        let (function, node) = (self.function, &self.function[value]);
        let args: Vec<String> = node.args.iter().map(|&arg| self.operand(arg)).collect();
        let (ty, from) = (node.ty, node.args.first().map_or(node.ty, |&arg| function[arg].ty));
        let expression = match node.op {
            Op::Const(_) | Op::Slot(_) | Op::Global(_) | Op::Argument(_) => return Ok(()),
            Op::ArgumentSize(index) => self.home(Allocation::Argument(index)).size_text,
            Op::ArgumentField { argument, offset } => self.field(argument, offset as usize, ty),
            Op::Query(query) => answer(query, self.options.plain),
            Op::Unary(op) => expressions::unary(op, ty, &args[0]),
            Op::Binary(op) => expressions::binary(op, ty, &args[0], &args[1]),
            Op::Compare(predicate) => expressions::compare(predicate, from, &args[0], &args[1]),
            Op::Fma => format!("fma({})", args.join(", ")),
            Op::Select => {
                let [yes, no] = [1, 2].map(|index| self.held_by(value, node.args[index]));
                format!("{} ? {yes} : {no}", args[0])
            }
            Op::Convert(_) if ty.is_ptr() => self.held_by(value, node.args[0]),
            Op::Convert(how) => expressions::convert(how, from, ty, &args[0], self.options.checked),
            Op::Math(function) => expressions::math(function, &args),
            Op::PtrAdd => format!("{} + {}", self.held_by(value, node.args[0]), args[1]),
            Op::PointsInto(space) => self.points_into(node.args[0], space),
            _ => return self.effect(value, &args),
        };
        self.line(format!("{value:?} = {expression};"));
        Ok(())
    }

    fn effect(&mut self, value: Value, args: &[String]) -> Result<(), Lacking> {
        match (self.function[value].op, args) {
            (Op::Load { .. } | Op::Store { .. } | Op::Atomic { relaxed: true, .. }, _) => {
                self.access(value)
            }
            (Op::Atomic { .. }, _) => {
                self.line(format!("mem_fence({BOTH_FENCES});"));
                self.access(value);
                self.line(format!("mem_fence({BOTH_FENCES});"));
            }
            (Op::Fence, _) => self.line(format!("mem_fence({BOTH_FENCES});")),
            (Op::Check { writes }, [offset, size, limit, code]) => self.line(format!(
                "if ({size} > {limit} || {offset} > {limit} - {size}) {{ code = {code}; \
                 offset = {offset}; size = {size}; limit = {limit}; writes = {}; goto fault; }}",
                u8::from(writes)
            )),
            (Op::Barrier(_), _) if self.turn.is_some() => {
                self.body += &format!("meet:\n    barrier({BOTH_FENCES});\n");
                self.line(format!("is_over = ended >= {GROUP_SIZE};"));
                self.line("barrier(CLK_LOCAL_MEM_FENCE);");
                self.line("if (is_over) return;");
            }
            (Op::Barrier(_), _) => self.line(format!("barrier({BOTH_FENCES});")),
            (Op::Print, _) => self.print(value)?,
            (op, _) => unreachable!("no pass before the writer leaves {op:?}"),
        }
        Ok(())
    }

    /// A field of an argument, which may lie across two words of the facts.
    fn field(&self, argument: u32, offset: usize, ty: Type) -> String {
        let (word, shift) =
            (self.interface.words[argument as usize] + offset / 8, offset as u32 % 8 * 8);
        let mut bits = format!("{} >> {shift}", fact(word));
        if shift + ty.bits() > 64 {
            bits += &format!(" | {} << {}", fact(word + 1), 64 - shift);
        }
        format!("as_{}(({})({bits}))", type_name(ty), type_name(Type::int_of_size(ty.size())))
    }

    /// What follows the blocks. Where barriers are joined, all of a group meet at the one, those that
    /// have ended too, and leave together. A fault ends the whole group there.
    fn ending(&self) -> String {
        let mut text = String::new();
        if self.options.checked {
            let [x, y, z] = [0, 1, 2].map(|d| answer(Query::GlobalId(d), self.options.plain));
            let number = fact(LAUNCH);
            text += &format!(
                "fault:
    if (atomic_cmpxchg((volatile global uint *)report, 0, (uint){number}) == 0) {{
        report[1] = {x};
        report[2] = {y};
        report[3] = {z};
        report[4] = code; report[5] = offset; report[6] = size; report[7] = limit; report[8] = writes;
    }}\n"
            );
            text.extend(self.turn.map(|_| format!("    atomic_add(&ended, {GROUP_SIZE});\n")));
        }
        text + match self.turn {
            Some(_) => "end:\n    atomic_inc(&ended);\n    has_ended = true;\n    goto meet;\n",
            None => "end:;\n",
        }
    }

    fn parameters(&self) -> Vec<(Takes, String)> {
        let mut all = Vec::new();
        for (parameter, index) in self.signature.parameters.iter().zip(0..) {
            let ty = match parameter.kind {
                ParameterKind::Value | ParameterKind::Image(_) | ParameterKind::Sampler => continue,
                ParameterKind::Buffer(_) => "global uchar *",
                ParameterKind::Local => "local ulong *",
            };
            all.push((Takes::Argument(index), format!("{ty}arg{index}")));
        }
        let scratch = scratch_argument(self.signature);
        if self.accessed.contains_key(&Allocation::Argument(scratch).code()) {
            all.push((Takes::Scratch, format!("local ulong *arg{scratch}")));
        }
        if self.accessed.values().any(|home| home.space == Space::Global && !home.is_buffer()) {
            all.push((Takes::Variables, "global uchar *variables".into()));
        }
        if self.options.checked {
            all.push((Takes::Report, "global ulong *report".into()));
        }
        all
    }

    /// The declarations of the allocations: those outside the kernel, and those inside.
    ///
    /// A compiler may give a value that was never stored one meaning in a check and another in the
    /// access, so a checked kernel clears what it declares.
    fn allocations(&self) -> [String; 2] {
        let (mut outside, mut inside, mut clearing) = (String::new(), String::new(), String::new());
        let offsets: FxHashMap<GlobalId, u64> = launch::variable_offsets(self.module).collect();
        let own = answer(Query::LocalLinearId, self.options.plain);
        for Home { allocation, name, space, size, .. } in self.accessed.values() {
            let words = size.unwrap_or(0).div_ceil(8).max(1);
            match (*allocation, space) {
                (Allocation::Argument(_), _) if self.options.plain || *space == Space::Local => {}
                (Allocation::Argument(index), _) => {
                    let offset = fact(self.interface.words[index as usize] + BUFFER_OFFSET);
                    inside += &format!("    {name} += {offset};\n");
                }
                (Allocation::Global(id), Space::Global) => {
                    inside +=
                        &format!("    global uchar *{name} = variables + {}UL;\n", offsets[&id]);
                }
                (Allocation::Global(id), Space::Constant) => {
                    let size = self.module.globals[id.index()].initial_size();
                    let mut bytes = vec![0; size.max(1) as usize];
                    addresses::initialize(self.module, id, &mut bytes);
                    let numbers = bytes.chunks(8).map(little_endian);
                    let numbers: String =
                        numbers.map(|word| format!("\n    {word:#x}UL,")).collect();
                    outside += &format!("constant ulong {name}[{words}] = {{{numbers}\n}};\n");
                }
                (_, Space::Local) => {
                    inside += &format!("    local ulong {name}[{words}];\n");
                    // PoCL miscompiles such a loop if work-items take different turns of it.
                    clearing += &format!(
                        "    for (size_t i = 0; i < {words}; i += {GROUP_SIZE}) \
                         if (i + {own} < {words}) {name}[i + {own}] = 0;\n"
                    );
                }
                _ if self.options.checked => {
                    inside += &format!("    ulong {name}[{words}] = {{0}};\n")
                }
                _ => inside += &format!("    ulong {name}[{words}];\n"),
            }
        }
        if self.options.checked {
            inside += "    ulong code = 0, offset = 0, size = 0, limit = 0, writes = 0;\n";
        } else {
            clearing.clear();
        }
        if self.turn.is_some() {
            inside += "    local uint ended;\n    bool has_ended = false, is_over;\n";
            clearing += &format!("    if ({own} == 0) ended = 0;\n");
        }
        if !clearing.is_empty() {
            inside += &(clearing + "    barrier(CLK_LOCAL_MEM_FENCE);\n");
        }
        [outside, inside]
    }

    fn finish(self) -> Written {
        let mut parameters = self.parameters();
        let [outside, inside] = self.allocations();
        let mut code =
            [&inside, "    int second;\n", &self.variables, &self.body, &self.ending()].concat();
        let facts = launch::facts_in(&code, self.interface.count());
        if 8 * (parameters.len() + facts.len()) <= self.options.parameter_bytes {
            parameters.extend(
                facts
                    .iter()
                    .map(|&word| (Takes::Fact(word as u32), format!("ulong {}", fact(word)))),
            );
        } else {
            parameters.push((Takes::Facts, "global const ulong *facts".into()));
            let loads =
                facts.iter().map(|&word| format!("    ulong {} = facts[{word}];\n", fact(word)));
            code.insert_str(0, &String::from_iter(loads));
        }
        let (takes, parameters): (Vec<_>, Vec<_>) = parameters.into_iter().unzip();
        let mut text = String::from("#pragma OPENCL FP_CONTRACT OFF\n");
        for extension in &self.extensions {
            text += &format!("#pragma OPENCL EXTENSION {extension} : enable\n");
        }
        let double = self.extensions.contains("cl_khr_fp64").then_some("double");
        for ty in ["uchar", "ushort", "uint", "ulong", "float"].into_iter().chain(double) {
            text += &format!("typedef {ty} __attribute__((may_alias)) {ty}_a;\n");
            text += &format!("typedef {ty} __attribute__((may_alias, aligned(1))) {ty}_u;\n");
        }
        if self.has_halves {
            text += HALF_FUNCTIONS;
        }
        let parameters = parameters.join(", ");
        text += &format!("{outside}\nkernel void {KERNEL_NAME}({parameters}) {{\n{code}}}\n");
        Written {
            text,
            parameters: takes,
            extensions: self.extensions.into_iter().collect(),
            interface: self.interface,
        }
    }
}
