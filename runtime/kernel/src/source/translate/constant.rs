//! Operands, constants, and the variables of the module.

use spirv::{Decoration, LinkageType, Op, StorageClass};

use super::cursor::{Cursor, text, unescape};
use super::operation::{is_operation, skip_attributes};
use super::types::{Kind, Type, storage_class};
use super::writer::{Id, Section};
use super::{Result, Translator, Value};

/// The most members of one structure. A longer constant is written as a structure of pieces.
const MOST_MEMBERS: usize = 16_000;

/// A constant and its SPIR-V type. Of an aggregate, that type has only the layout of the LLVM one.
#[derive(Clone, Copy)]
struct Constant {
    id: Id,
    ty: Id,
}

/// The `align N` that follows, or 1.
pub(super) fn alignment(cursor: Cursor) -> u32 {
    cursor.after("align").and_then(|mut at| at.next().parse().ok()).unwrap_or(1)
}

impl<'a> Translator<'a> {
    /// The constant of a number type whose every component has these bits.
    pub(super) fn number(&mut self, ty: Type, bits: u64) -> Value {
        let (type_id, size) = (Some(self.facts(ty).id), self.facts(ty).size);
        let id = match self.facts(ty).kind {
            Kind::Vector(component, count) => {
                let component = self.number(component, bits).id;
                self.out.intern(Op::ConstantComposite, type_id, &vec![component; count as usize])
            }
            Kind::Bool if bits & 1 == 1 => self.out.intern(Op::ConstantTrue, type_id, &[]),
            Kind::Bool => self.out.intern(Op::ConstantFalse, type_id, &[]),
            _ if size == 8 => {
                self.out.intern(Op::Constant, type_id, &[bits as u32, (bits >> 32) as u32])
            }
            _ => self.out.intern(
                Op::Constant,
                type_id,
                &[(bits & ((1 << (size.min(4) * 8)) - 1)) as u32],
            ),
        };
        Value { id, ty, pointee: None }
    }

    pub(super) fn long(&mut self, value: u64) -> Id {
        let ty = self.ty(Kind::Int(64));
        self.number(ty, value).id
    }

    pub(super) fn zero(&mut self, ty: Type) -> Value {
        match self.scalar(ty) {
            Kind::Bool | Kind::Int(_) | Kind::Float(_) => self.number(ty, 0),
            _ => Value {
                id: self.out.intern(Op::ConstantNull, Some(self.facts(ty).id), &[]),
                ty,
                pointee: None,
            },
        }
    }

    /// Reads a type and a value. A pointer keeps the SPIR-V type that it was made with.
    pub(super) fn place(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let ty = self.parse_type(cursor)?;
        skip_attributes(cursor);
        self.nested(|this| this.value_as_made(ty, cursor))
    }

    /// Reads a type and a value.
    pub(super) fn operand(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let value = self.place(cursor)?;
        Ok(self.plain(value))
    }

    /// Reads a value of a known type.
    pub(super) fn value(&mut self, ty: Type, cursor: &mut Cursor<'a>) -> Result<Value> {
        let value = self.nested(|this| this.value_as_made(ty, cursor))?;
        Ok(self.plain(value))
    }

    fn value_as_made(&mut self, ty: Type, cursor: &mut Cursor<'a>) -> Result<Value> {
        let start = *cursor;
        let token = cursor.next();
        match token {
            "true" | "false" => Ok(self.number(ty, u64::from(token == "true"))),
            "null" | "undef" | "poison" | "zeroinitializer" => Ok(self.zero(ty)),
            "splat" => {
                cursor.expect("(")?;
                let component = self.operand(cursor)?.id;
                cursor.expect(")")?;
                let Kind::Vector(_, count) = self.facts(ty).kind else {
                    return Err("a scalar is splatted".into());
                };
                let id = self.out.intern(
                    Op::ConstantComposite,
                    Some(self.facts(ty).id),
                    &vec![component; count as usize],
                );
                Ok(Value { id, ty, pointee: None })
            }
            "<" | "[" | "{" => {
                *cursor = start;
                Ok(Value { id: self.aggregate(ty, cursor)?.id, ty, pointee: None })
            }
            _ if token.starts_with('%') => {
                self.locals.get(token).copied().ok_or_else(|| format!("{token} is not defined"))
            }
            _ if token.starts_with('@') => self.variable(token),
            _ if is_operation(token) => self.operation(token, cursor),
            _ => {
                let bits = literal(token, &self.facts(ty).kind);
                Ok(self.number(
                    ty,
                    bits.ok_or_else(|| format!("the constant `{token}` is not supported"))?,
                ))
            }
        }
    }

    fn initializer(&mut self, ty: Type, cursor: &mut Cursor<'a>) -> Result<Constant> {
        if matches!(cursor.peek(), "<" | "[" | "{") || cursor.peek().starts_with("c\"") {
            return self.nested(|this| this.aggregate(ty, cursor));
        }
        Ok(Constant { id: self.value(ty, cursor)?.id, ty: self.facts(ty).id })
    }

    fn aggregate(&mut self, ty: Type, cursor: &mut Cursor<'a>) -> Result<Constant> {
        let open = cursor.next();
        if open.starts_with('c') {
            return Ok(self.bytes(&unescape(open)));
        }
        let packed = open == "<" && cursor.eat("{");
        let mut parts = Vec::new();
        while !matches!(cursor.peek(), "]" | "}" | ">") {
            let ty = self.parse_type(cursor)?;
            parts.push(self.initializer(ty, cursor)?);
            cursor.eat(",");
        }
        cursor.next();
        if packed {
            cursor.expect(">")?;
        }
        let members = match &self.facts(ty).kind {
            Kind::Struct { fields, .. } => {
                fields.iter().map(|&field| self.facts(field).id).collect()
            }
            Kind::Array(element, _) | Kind::Vector(element, _) => {
                vec![self.facts(*element).id; parts.len()]
            }
            _ => Vec::new(),
        };
        if parts.len() <= MOST_MEMBERS && parts.iter().map(|part| part.ty).eq(members) {
            return Ok(self.composite(self.facts(ty).id, &parts));
        }
        Ok(self.pieces(&parts, packed))
    }

    fn composite(&mut self, ty: Id, parts: &[Constant]) -> Constant {
        let ids: Vec<_> = parts.iter().map(|part| part.id).collect();
        Constant { id: self.out.intern(Op::ConstantComposite, Some(ty), &ids), ty }
    }

    /// `parts` in a row, as a structure.
    fn pieces(&mut self, parts: &[Constant], packed: bool) -> Constant {
        if parts.len() > MOST_MEMBERS {
            let pieces: Vec<_> =
                parts.chunks(MOST_MEMBERS).map(|piece| self.pieces(piece, packed)).collect();
            return self.pieces(&pieces, packed);
        }
        let members: Vec<_> = parts.iter().map(|part| part.ty).collect();
        let ty = self.out.structure(&members, packed);
        self.composite(ty, parts)
    }

    fn bytes(&mut self, bytes: &[u8]) -> Constant {
        let byte = self.ty(Kind::Int(8));
        let ty = self.facts(byte).id;
        let parts: Vec<_> =
            bytes.iter().map(|&b| Constant { id: self.number(byte, b.into()).id, ty }).collect();
        if parts.len() > MOST_MEMBERS {
            return self.pieces(&parts, false);
        }
        let ty = self.array_of(ty, parts.len() as u64);
        self.composite(ty, &parts)
    }

    /// A pointer to `size` constant bytes that all are `byte`.
    pub(super) fn fill(&mut self, byte: u8, size: u64) -> Value {
        if let Some(&known) = self.fills.get(&(byte, size)) {
            return known;
        }
        let contents = if byte == 0 {
            let element = self.ty(Kind::Int(8));
            let ty = self.ty(Kind::Array(element, size));
            Constant { id: self.zero(ty).id, ty: self.facts(ty).id }
        } else {
            self.bytes(&vec![byte; size as usize])
        };
        let class = StorageClass::UniformConstant;
        let pointer = self.pointer_to(class, contents.ty);
        let id =
            self.out.compute(Section::Globals, Op::Variable, pointer, &[class as u32, contents.id]);
        self.out.decorate(id, Decoration::Constant, &[]);
        let value = Value { id, ty: self.ty(Kind::Pointer(class)), pointee: Some(contents.ty) };
        self.fills.insert((byte, size), value);
        value
    }

    /// A variable of the module. It is written after those that its initializer points to, unless
    /// they point back.
    pub(super) fn variable(&mut self, name: &'a str) -> Result<Value> {
        let Some(mut cursor) = self.unwritten.remove(name) else {
            let known = self.variables.get(name).copied();
            return known
                .ok_or_else(|| format!("the address of the function {} is taken", text(name)));
        };
        let (external, internal) =
            (cursor.peek() == "external", matches!(cursor.peek(), "internal" | "private"));
        cursor.skip_words(|word| matches!(word, "addrspace" | "global" | "constant" | "alias"));
        let class = match storage_class(&mut cursor)? {
            StorageClass::Function => {
                return Err("a variable of the program is in private memory".into());
            }
            class => class,
        };
        cursor.eat("externally_initialized");
        let constant = match cursor.next() {
            "alias" => return Err("aliases are not supported".into()),
            kind => kind == "constant",
        };
        let (ty, id) = (self.parse_type(&mut cursor)?, self.out.id());
        let mut value =
            Value { id, ty: self.ty(Kind::Pointer(class)), pointee: Some(self.facts(ty).id) };
        self.variables.insert(name, value);
        let mut operands = vec![class as u32];
        if !external && class != StorageClass::Workgroup {
            let contents = self.initializer(ty, &mut cursor)?;
            value.pointee = Some(contents.ty);
            self.variables.insert(name, value);
            operands.push(contents.id);
        }
        let pointer = self.pointer_to(class, value.pointee.unwrap_or_default());
        self.out.write(Section::Globals, Op::Variable, &[vec![pointer, id], operands].concat());
        self.out.name(id, &text(name));
        self.out.decorate(id, Decoration::Alignment, &[alignment(cursor)]);
        if constant {
            self.out.decorate(id, Decoration::Constant, &[]);
        }
        if !internal {
            self.out.link(
                id,
                &text(name),
                if external { LinkageType::Import } else { LinkageType::Export },
            );
        }
        Ok(value)
    }
}

/// The bits of a number. LLVM writes a float as the double of the same value.
fn literal(token: &str, kind: &Kind) -> Option<u64> {
    let Kind::Float(width) = *kind else {
        return token.parse::<i64>().ok().map(|value| value as u64);
    };
    if let Some(exact) = token.strip_prefix("0xH").or_else(|| token.strip_prefix("f0x")) {
        return u64::from_str_radix(exact, 16).ok();
    }
    let value = match token.strip_prefix("0x") {
        Some(bits) => f64::from_bits(u64::from_str_radix(bits, 16).ok()?),
        None => token.parse().ok()?,
    };
    let bits = value.to_bits();
    Some(match width {
        16 => half::f16::from_f64(value).to_bits().into(),
        // A cast need not keep a NaN's payload.
        32 if value.is_nan() => bits >> 63 << 31 | 0x7f80_0000 | (bits >> 29 & 0x7f_ffff),
        32 => (value as f32).to_bits().into(),
        _ => bits,
    })
}
