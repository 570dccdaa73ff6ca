//! Functions and kernels: their parameters, blocks and instructions.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{
    Capability, Decoration, FunctionParameterAttribute, LinkageType, MemoryAccess, Op, StorageClass,
};

use super::constant::alignment;
use super::cursor::{Cursor, text};
use super::operation::{find, is_operation, skip_attributes};
use super::outline::{Block, Function};
use super::types::{Kind, Type, starts_type};
use super::writer::{Id, Section};
use super::{Result, Translator, Value, image};

/// What newer clangs put before a kernel's name to name its body.
const KERNEL_BODY: &str = "__clang_ocl_kern_imp_";

const ATOMICS: [(&str, Op); 10] = [
    ("xchg", Op::AtomicExchange),
    ("add", Op::AtomicIAdd),
    ("sub", Op::AtomicISub),
    ("and", Op::AtomicAnd),
    ("or", Op::AtomicOr),
    ("xor", Op::AtomicXor),
    ("max", Op::AtomicSMax),
    ("min", Op::AtomicSMin),
    ("umax", Op::AtomicUMax),
    ("umin", Op::AtomicUMin),
];

pub(super) struct Callee<'a> {
    function: &'a Function<'a>,
    /// Given when it is first asked for.
    id: Option<Id>,
}

struct Parameter<'a> {
    name: &'a str,
    ty: Type,
    /// The type and alignment of what it points to, if that is passed by value.
    by_value: Option<(Type, u32)>,
}

/// The blocks of a function that can be reached.
struct Flow<'a> {
    /// Each after those that dominate it.
    order: Vec<&'a Block<'a>>,
    blocks: FxHashMap<&'a str, (Id, &'a Block<'a>)>,
    predecessors: FxHashMap<&'a str, Vec<&'a str>>,
    /// What a predecessor hands to a phi, by the names of both.
    incoming: FxHashMap<(&'a str, &'a str), Id>,
}

impl<'a> Translator<'a> {
    pub(super) fn write_functions(&mut self) -> Result<()> {
        let all = &self.outline.functions;
        self.functions =
            all.iter().map(|function| (function.name, Callee { function, id: None })).collect();
        let context = |function: &Function, why| {
            format!("in {}, {why}", text(function.name).trim_start_matches(KERNEL_BODY))
        };
        for function in all.iter().filter(|function| !function.blocks.is_empty()) {
            if function.head.after("spir_kernel").is_some() {
                let id = self.out.id();
                self.function(function, id, true).map_err(|why| context(function, why))?;
            } else if is_exported(function) {
                self.callee(function.name)?;
            }
        }
        while let Some(name) = self.wanted.pop() {
            let (id, function) = (self.callee(name)?, self.functions[name].function);
            self.function(function, id, false).map_err(|why| context(function, why))?;
        }
        Ok(())
    }

    /// The id to call a function by. A kernel that is called is written a second time.
    pub(super) fn callee(&mut self, name: &'a str) -> Result<Id> {
        let callee =
            self.functions.get_mut(name).ok_or_else(|| format!("{name} is not declared"))?;
        Ok(*callee.id.get_or_insert_with(|| {
            self.wanted.push(name);
            self.out.id()
        }))
    }

    fn signature(&mut self, function: &Function<'a>) -> Result<(Type, Vec<Parameter<'a>>)> {
        let mut cursor = function.head;
        cursor.skip_words(starts_type);
        let result = self.parse_type(&mut cursor)?;
        cursor.next();
        cursor.expect("(")?;
        let mut parameters = Vec::new();
        while !cursor.eat(")") {
            let ty = self.parse_type(&mut cursor)?;
            let attributes = cursor;
            skip_attributes(&mut cursor);
            let attributes = Cursor(&attributes.0[..attributes.0.len() - cursor.0.len()]);
            let by_value = match attributes.after("byval") {
                Some(mut at) => {
                    at.expect("(")?;
                    Some((self.parse_type(&mut at)?, alignment(attributes)))
                }
                None => None,
            };
            let name = if cursor.peek().starts_with('%') { cursor.next() } else { "" };
            parameters.push(Parameter { name, ty, by_value });
            cursor.eat(",");
        }
        Ok((result, parameters))
    }

    fn function(&mut self, function: &'a Function<'a>, id: Id, kernel: bool) -> Result<()> {
        let (result, parameters) = self.signature(function)?;
        let name = text(function.name);
        let [spellings, accesses, names] =
            ["!kernel_arg_base_type", "!kernel_arg_access_qual", "!kernel_arg_name"]
                .map(|key| self.outline.strings(function, key));
        self.locals.clear();
        let mut types = vec![self.facts(result).id];
        let mut values = Vec::new();
        for (at, parameter) in parameters.iter().enumerate() {
            let pointee = match parameter.by_value {
                _ if !kernel => None,
                Some((ty, _)) => Some(ty),
                None => spellings.get(at).and_then(|spelling| self.pointee(spelling)),
            };
            let handle = spellings.get(at).zip(accesses.get(at)).filter(|_| kernel);
            let handle = handle.and_then(|(spelling, access)| match &**spelling {
                "sampler_t" => Some(Kind::Sampler),
                _ => image::spelled(spelling, access).map(Kind::Image),
            });
            let (ty, pointee) = match (self.facts(parameter.ty).kind.clone(), pointee) {
                // Clang 15 and 16 pass an image or a sampler as a pointer, which each use casts it to.
                (Kind::Pointer(_), _) if let Some(kind) = handle => {
                    let ty = self.ty(kind);
                    (self.facts(ty).id, Some(self.facts(ty).id))
                }
                (Kind::Pointer(class), Some(pointee)) => {
                    let pointee = self.facts(pointee).id;
                    (self.pointer_to(class, pointee), Some(pointee))
                }
                _ => (self.facts(parameter.ty).id, None),
            };
            types.push(ty);
            values.push(Value { id: self.out.id(), ty: parameter.ty, pointee });
        }
        let section =
            if function.blocks.is_empty() { Section::Imports } else { Section::Variables };
        let ty = self.out.intern(Op::TypeFunction, None, &types);
        self.out.write(section, Op::Function, &[types[0], id, 0, ty]);
        for (value, &ty) in values.iter().zip(&types[1..]) {
            self.out.write(section, Op::FunctionParameter, &[ty, value.id]);
        }
        if function.blocks.is_empty() {
            let prefix = if name.starts_with("_Z") { "rt." } else { "" };
            self.out.link(id, &format!("{prefix}{name}"), LinkageType::Import);
            self.out.write(section, Op::FunctionEnd, &[]);
            return Ok(());
        }
        self.out.name(id, name.trim_start_matches(KERNEL_BODY));
        if kernel {
            self.entry_point(function, id);
        } else if is_exported(function) {
            self.out.link(id, &name, LinkageType::Export);
        }

        let mut flow = self.flow(function);
        let entry = flow.blocks[flow.order[0].label].0;
        self.out.write(Section::Variables, Op::Label, &[entry]);
        for (at, (parameter, mut value)) in parameters.iter().zip(values).enumerate() {
            if let Some(name) = names.get(at).filter(|_| kernel) {
                self.out.name(value.id, name);
            }
            match parameter.by_value {
                Some(_) if kernel => {
                    let by_value = FunctionParameterAttribute::ByVal as u32;
                    self.out.decorate(value.id, Decoration::FuncParamAttr, &[by_value]);
                }
                Some((ty, align)) => {
                    let copy = self.private(parameter.name, ty, align);
                    let operands = [self.plain(copy).id, value.id, self.long(self.facts(ty).size)];
                    self.out.write(Section::Body, Op::CopyMemorySized, &operands);
                    value = copy;
                }
                None => {}
            }
            self.locals.insert(parameter.name, value);
        }
        for block in flow.order.clone() {
            let label = flow.blocks[block.label].0;
            if label != entry {
                self.out.write(Section::Body, Op::Label, &[label]);
            }
            let (&last, others) = block.instructions.split_last().ok_or("a block is empty")?;
            for (&instruction, location) in others.iter().zip(&block.locations) {
                self.line(location);
                self.instruction(instruction, block, &mut flow)?;
            }
            self.feed_phis(block, &mut flow)?;
            self.terminator(last, &flow)?;
        }
        self.out.end_function();
        Ok(())
    }

    fn flow(&mut self, function: &'a Function<'a>) -> Flow<'a> {
        let blocks: FxHashMap<_, _> =
            function.blocks.iter().map(|block| (block.label, (self.out.id(), block))).collect();
        let (mut order, mut predecessors) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        let entry = &function.blocks[0];
        let (mut seen, mut path) =
            (FxHashSet::from_iter([entry.label]), vec![(entry, entry.successors())]);
        while let Some((block, successors)) = path.last_mut() {
            let Some(label) = successors.pop() else {
                order.extend(path.pop().map(|(block, _)| block));
                continue;
            };
            predecessors.entry(label).or_default().push(block.label);
            if let (true, Some(&(_, next))) = (seen.insert(label), blocks.get(label)) {
                path.push((next, next.successors()));
            }
        }
        order.reverse();
        Flow { order, blocks, predecessors, incoming: FxHashMap::default() }
    }

    fn private(&mut self, name: &str, ty: Type, align: u32) -> Value {
        let (class, pointee) = (StorageClass::Function, self.facts(ty).id);
        let pointer = self.pointer_to(class, pointee);
        let id = self.out.compute(Section::Variables, Op::Variable, pointer, &[class as u32]);
        self.out.decorate(id, Decoration::Alignment, &[align]);
        self.out.name(id, text(name).trim_end_matches(".addr"));
        Value { id, ty: self.ty(Kind::Pointer(class)), pointee: Some(pointee) }
    }

    /// The type that memory holds for a value of `ty`.
    fn stored(&mut self, ty: Type) -> Type {
        if self.facts(ty).kind == Kind::Bool { self.ty(Kind::Int(8)) } else { ty }
    }

    fn instruction(
        &mut self,
        mut cursor: Cursor<'a>,
        block: &Block<'a>,
        flow: &mut Flow<'a>,
    ) -> Result<()> {
        let name = if cursor.peek().starts_with('%') { cursor.next() } else { "" };
        cursor.eat("=");
        cursor.eat("tail");
        let opcode = cursor.next();
        let volatile =
            if cursor.eat("volatile") { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
        let access = (volatile | MemoryAccess::ALIGNED).bits();
        let value = match opcode {
            "call" => self.call(&mut cursor)?,
            "alloca" => {
                let ty = self.parse_type(&mut cursor)?;
                if cursor.eat(",") && cursor.peek() != "align" {
                    return Err("private memory of a size that varies is not supported".into());
                }
                let ty = self.stored(ty);
                Some(self.private(name, ty, alignment(cursor)))
            }
            "load" | "store" if cursor.peek() == "atomic" => {
                return Err(
                    "an atomic variable is used as a plain one; use atomic_load and atomic_store"
                        .into(),
                );
            }
            "load" => {
                let ty = self.parse_type(&mut cursor)?;
                cursor.expect(",")?;
                let (pointer, stored) = (self.place(&mut cursor)?, self.stored(ty));
                let operands = [self.typed(pointer, stored)?, access, alignment(cursor)];
                let loaded = self.apply(Op::Load, stored, &operands);
                Some(self.cast(Op::UConvert, loaded, ty))
            }
            "store" => {
                let value = self.operand(&mut cursor)?;
                cursor.expect(",")?;
                let (pointer, stored) = (self.place(&mut cursor)?, self.stored(value.ty));
                let value = self.cast(Op::UConvert, value, stored).id;
                let operands = [self.typed(pointer, stored)?, value, access, alignment(cursor)];
                self.out.write(Section::Body, Op::Store, &operands);
                None
            }
            "atomicrmw" => Some(self.atomic(&mut cursor)?),
            "phi" => {
                cursor.skip_words(starts_type);
                let ty = self.parse_type(&mut cursor)?;
                let mut operands = Vec::new();
                for &from in flow.predecessors.get(block.label).into_iter().flatten() {
                    let id = *flow.incoming.entry((name, from)).or_insert_with(|| self.out.id());
                    operands.extend([id, flow.blocks[from].0]);
                }
                Some(self.apply(Op::Phi, ty, &operands))
            }
            _ if is_operation(opcode) => Some(self.operation(opcode, &mut cursor)?),
            _ => return Err(format!("LLVM's `{opcode}` is not supported")),
        };
        self.locals.extend(value.map(|value| (name, value)));
        Ok(())
    }

    fn atomic(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let name = cursor.next();
        let op =
            find(&ATOMICS, name).ok_or_else(|| format!("an atomic `{name}` is not supported"))?;
        let pointer = self.place(cursor)?;
        cursor.expect(",")?;
        let value = self.operand(cursor)?;
        if self.facts(value.ty).size == 8 {
            self.out.require(Capability::Int64Atomics);
        }
        let int = self.ty(Kind::Int(32));
        let scope = self.number(int, spirv::Scope::Device as u64).id;
        let order =
            self.number(int, spirv::MemorySemantics::SEQUENTIALLY_CONSISTENT.bits().into()).id;
        let operands = [self.typed(pointer, value.ty)?, scope, order, value.id];
        Ok(self.apply(op, value.ty, &operands))
    }

    /// Computes what `block` hands to the phis of its successors.
    fn feed_phis(&mut self, block: &Block<'a>, flow: &mut Flow<'a>) -> Result<()> {
        for label in block.successors() {
            let (_, successor) = *flow.blocks.get(label).ok_or("a branch has no target")?;
            for &(mut cursor) in &successor.instructions {
                let name = cursor.next();
                if !(cursor.eat("=") && cursor.eat("phi")) {
                    break;
                }
                cursor.skip_words(starts_type);
                let ty = self.parse_type(&mut cursor)?;
                let mut entry =
                    incoming_value(cursor, block.label).ok_or("a phi lacks a predecessor")?;
                let value = self.value(ty, &mut entry)?.id;
                let id = *flow.incoming.entry((name, block.label)).or_insert_with(|| self.out.id());
                self.out.write(Section::Body, Op::CopyObject, &[self.facts(ty).id, id, value]);
            }
        }
        Ok(())
    }

    fn terminator(&mut self, mut cursor: Cursor<'a>, flow: &Flow<'a>) -> Result<()> {
        let label = |cursor: &mut Cursor| {
            cursor.eat(",");
            cursor.expect("label")?;
            let block = flow.blocks.get(cursor.next().trim_start_matches('%'));
            block.map(|block| block.0).ok_or_else(|| "a branch has no target".to_owned())
        };
        let (op, operands) = match (cursor.next(), cursor.peek()) {
            ("unreachable", _) => (Op::Unreachable, vec![]),
            ("ret", "void") => (Op::Return, vec![]),
            ("ret", _) => (Op::ReturnValue, vec![self.operand(&mut cursor)?.id]),
            ("br", "label") => (Op::Branch, vec![label(&mut cursor)?]),
            ("br", _) => {
                let condition = self.operand(&mut cursor)?.id;
                (Op::BranchConditional, vec![condition, label(&mut cursor)?, label(&mut cursor)?])
            }
            ("switch", _) => {
                let selector = self.operand(&mut cursor)?;
                let size = self.facts(selector.ty).size;
                let mut operands = vec![selector.id, label(&mut cursor)?];
                cursor.expect("[")?;
                while !cursor.eat("]") {
                    let case =
                        self.literal_operand(&cursor).ok_or("a case is not a number")? as u64;
                    let case = case & u64::MAX >> (64 - size * 8);
                    cursor.tokens().nth(1);
                    operands
                        .extend(&[case as u32, (case >> 32) as u32][..size.div_ceil(4) as usize]);
                    operands.push(label(&mut cursor)?);
                }
                (Op::Switch, operands)
            }
            (other, _) => return Err(format!("LLVM's `{other}` is not supported")),
        };
        self.out.write(Section::Body, op, &operands);
        Ok(())
    }
}

fn is_exported(function: &Function) -> bool {
    !matches!(function.head.peek(), "internal" | "private" | "available_externally")
        && function.head.after("spir_kernel").is_none()
        && !function.name.contains(KERNEL_BODY)
}

/// The value that a phi's entries give for the predecessor `label`.
fn incoming_value<'a>(mut entries: Cursor<'a>, label: &str) -> Option<Cursor<'a>> {
    let (mut depth, mut value, mut last) = (0, entries, "");
    loop {
        let token = entries.next();
        match token {
            "" => return None,
            "[" if depth == 0 => (depth, value) = (1, entries),
            "[" => depth += 1,
            "]" if depth == 1 && last.trim_start_matches('%') == label => return Some(value),
            "]" => depth -= 1,
            _ => {}
        }
        last = token;
    }
}
