//! Loads, stores and atomics.
//!
//! They go through the types `T_a` and, where alignment is not proved, `T_u`, which may alias any.

use super::addresses::{Home, LOCAL_ZONE, PRIVATE_ZONE, ZONE_SHIFT, fixed_address};
use super::expressions::{binary, literal, signed, signed_name, type_name};
use super::function::Writer;
use super::launch::fact;
use crate::ir::{Allocation, AtomicOp, BinaryOp, Conversion, Op, Space, Type, Value};
use crate::portable::interface::{BUFFER_ADDRESS, BUFFER_SIZE, MISALIGNED};
use crate::reflect::ParameterKind;

/// How far a pointer is followed back to its allocation.
const MAX_INDEX_STEPS: usize = 16;

impl Writer<'_> {
    pub fn home(&self, allocation: Allocation) -> Home {
        let (name, space, size) = match allocation {
            Allocation::Argument(index) => {
                let kind = self.signature.parameters.get(index as usize).map(|it| it.kind);
                let is_buffer = matches!(kind, Some(ParameterKind::Buffer(_)));
                (format!("arg{index}"), if is_buffer { Space::Global } else { Space::Local }, None)
            }
            Allocation::Global(id) => {
                let global = &self.module.globals[id.index()];
                (format!("{id:?}"), global.space, Some(global.size))
            }
            Allocation::Slot(id) => {
                (format!("{id:?}"), Space::Private, Some(self.function.slots[id.index()].size))
            }
        };
        let mut home = Home {
            allocation,
            name,
            space,
            size,
            size_text: literal(Type::I64, size.unwrap_or(0)),
            address: literal(Type::I64, fixed_address(allocation, space)),
        };
        if let Allocation::Argument(index) = allocation {
            let first = self.interface.words[index as usize];
            home.size_text = fact(first + BUFFER_SIZE);
            if home.is_buffer() {
                home.address = fact(first + BUFFER_ADDRESS);
            }
        }
        home
    }

    /// The allocations that `pointer` may point into.
    pub fn homes(&self, pointer: Value) -> Vec<Home> {
        match &self.pointers[&pointer].origins {
            Some(origins) => origins.iter().flatten().map(|&it| self.home(it)).collect(),
            None => self.reachable.iter().map(|&it| self.home(it)).collect(),
        }
    }

    pub fn points_into(&self, pointer: Value, space: Space) -> String {
        let address = self.operand(pointer);
        match space {
            Space::Private => format!("{address} >> {ZONE_SHIFT} == {PRIVATE_ZONE}"),
            Space::Local => format!("{address} >> {ZONE_SHIFT} == {LOCAL_ZONE}"),
            _ => format!("{address} != 0 && {address} >> {ZONE_SHIFT} < {LOCAL_ZONE}"),
        }
    }

    pub fn access(&mut self, value: Value) {
        let node = &self.function[value];
        let (pointer, ty) = (node.args[0], self.function.accessed_type(value));
        let reads_only = matches!(node.op, Op::Load { .. } | Op::Atomic { op: AtomicOp::Load, .. });
        let mut homes = self.homes(pointer);
        homes.retain(|home| reads_only || home.space != Space::Constant);
        let (held, is_offset) = (self.held(pointer), self.pointers[&pointer].origin().is_some());
        if ty == Type::F64 {
            self.extensions.insert("cl_khr_fp64");
        }
        if node.ty != Type::Void && homes.is_empty() {
            self.line(format!("{value:?} = 0;"));
        }
        let count = homes.len();
        let index = self.index(pointer, ty.size());
        for (home, turn) in homes.into_iter().zip(1..) {
            let offset =
                if is_offset { held.clone() } else { format!("({held} - {})", home.address) };
            let place = match &index {
                Some(index) => {
                    format!("(({} {}_a *){} + ({index}))", home.space, type_name(ty), home.name)
                }
                None => format!("(({} uchar *){} + {offset})", home.space, home.name),
            };
            let statement = self.statement(value, home.space, &place);
            // An access is valid, or has been checked, so the last needs no test.
            let test = if turn < count {
                format!("if ({offset} < {}) ", home.size_text)
            } else {
                String::new()
            };
            self.line(format!("{}{test}{statement}", if turn > 1 { "else " } else { "" }));
            self.accessed.insert(home.allocation.code(), home);
        }
    }

    /// `pointer` as an index into an array of elements of `size`, if it is made that way. A driver's
    /// vectorizer sees that neighbouring indices touch neighbouring memory, but may not see it of
    /// bytes. An index could pass a check by wrapping, so a checked kernel has none.
    fn index(&self, mut pointer: Value, size: u64) -> Option<String> {
        let function = self.function;
        if self.options.checked || self.pointers[&pointer].alignment < size {
            return None;
        }
        let elements = |bytes: u64| {
            bytes
                .is_multiple_of(size)
                .then(|| literal(Type::I64, (bytes as i64 / size as i64) as u64))
        };
        let mut terms = Vec::new();
        for _ in 0..MAX_INDEX_STEPS {
            let node = &function[pointer];
            match (node.op, &node.args[..]) {
                (Op::Convert(Conversion::Bitcast), &[same]) => pointer = same,
                (Op::PtrAdd, &[base, bytes]) => {
                    terms.push(match (function[bytes].op, &function[bytes].args[..]) {
                        (Op::Const(bytes), _) => elements(bytes)?,
                        (Op::Binary(BinaryOp::Mul), &[count, stride]) => {
                            format!(
                                "{} * {}",
                                self.held(count),
                                elements(function.as_constant(stride)?)?
                            )
                        }
                        _ => return None,
                    });
                    pointer = base;
                }
                (op, _) => {
                    terms.reverse();
                    return Allocation::of(op)
                        .filter(|_| !terms.is_empty())
                        .map(|_| terms.join(" + "));
                }
            }
        }
        None
    }

    /// The access `value`, to the bytes at `place`.
    fn statement(&mut self, value: Value, space: Space, place: &str) -> String {
        let node = &self.function[value];
        let ty = self.function.accessed_type(value);
        let is_aligned = self.pointers[&node.args[0]].alignment >= ty.size();
        let cell = |volatile: bool| {
            let qualifier = if volatile { "volatile " } else { "" };
            format!(
                "*({qualifier}{space} {}_{} *){place}",
                type_name(ty),
                if is_aligned { 'a' } else { 'u' }
            )
        };
        let operands: Vec<String> = node.args[1..].iter().map(|&arg| self.operand(arg)).collect();
        let (old, own) = (format!("{value:?}"), cell(false));
        match (node.op, &operands[..]) {
            (Op::Load { volatile }, _) => format!("{old} = {};", cell(volatile)),
            (Op::Store { volatile }, [new]) => format!("{} = {new};", cell(volatile)),
            (Op::Atomic { op, .. }, _) if matches!(space, Space::Global | Space::Local) => {
                let mut text = self.atomic(op, ty, &old, space, place, &operands);
                if self.options.checked && !is_aligned {
                    let (mask, fail) = (ty.size() - 1, self.fail(MISALIGNED));
                    text = format!("if ((size_t){place} & {mask}) {fail} {text}");
                }
                format!("{{ {text} }}")
            }
            // No other work-item changes these spaces.
            (Op::Atomic { op: AtomicOp::Store, .. }, [new]) => format!("{own} = {new};"),
            (Op::Atomic { op: AtomicOp::Exchange, .. }, [new]) => {
                format!("{{ {old} = {own}; {own} = {new}; }}")
            }
            (Op::Atomic { op: AtomicOp::Update(op), .. }, [operand]) => {
                format!("{{ {old} = {own}; {own} = {}; }}", binary(op, ty, &old, operand))
            }
            (_, [expected, new]) => {
                format!("{{ {old} = {own}; if ({old} == {expected}) {own} = {new}; }}")
            }
            _ => format!("{old} = {own};"),
        }
    }

    /// Statements that do `op` and leave what was there in `old`. Floats go as their bits.
    fn atomic(
        &mut self,
        op: AtomicOp,
        ty: Type,
        old: &str,
        space: Space,
        place: &str,
        operands: &[String],
    ) -> String {
        use BinaryOp::*;
        let word = Type::int_of_size(ty.size());
        let prefix = if word == Type::I64 { "atom" } else { "atomic" };
        if word == Type::I64 {
            self.extensions.insert("cl_khr_int64_base_atomics");
            if matches!(op, AtomicOp::Update(And | Or | Xor | UMin | UMax | SMin | SMax)) {
                self.extensions.insert("cl_khr_int64_extended_atomics");
            }
        }
        let (name, bits) = (type_name(ty), type_name(word));
        let cell = format!("(volatile {space} {bits} *){place}");
        let function = match op {
            AtomicOp::Load => {
                return format!("{old} = as_{name}({prefix}_add({cell}, ({bits})0));");
            }
            AtomicOp::Store => {
                return format!("{prefix}_xchg({cell}, as_{bits}({}));", operands[0]);
            }
            AtomicOp::Exchange => "xchg",
            AtomicOp::CompareExchange => "cmpxchg",
            AtomicOp::Update(Add) => "add",
            AtomicOp::Update(Sub) => "sub",
            AtomicOp::Update(And) => "and",
            AtomicOp::Update(Or) => "or",
            AtomicOp::Update(Xor) => "xor",
            AtomicOp::Update(UMin) => "min",
            AtomicOp::Update(UMax) => "max",
            AtomicOp::Update(op @ (SMin | SMax)) => {
                let (function, operand) =
                    (if op == SMin { "min" } else { "max" }, signed(ty, &operands[0]));
                return format!(
                    "{old} = {prefix}_{function}((volatile {space} {} *){place}, {operand});",
                    signed_name(ty)
                );
            }
            AtomicOp::Update(op) => {
                let new = binary(op, ty, old, &operands[0]);
                return format!(
                    "{bits} seen = *{cell}; do {{ {old} = as_{name}(seen); seen = \
                     {prefix}_cmpxchg({cell}, seen, as_{bits}(({name})({new}))); }} \
                     while (seen != as_{bits}({old}));"
                );
            }
        };
        let operands: String = operands.iter().map(|it| format!(", as_{bits}({it})")).collect();
        format!("{old} = as_{name}({prefix}_{function}({cell}{operands}));")
    }
}
