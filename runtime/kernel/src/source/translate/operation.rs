//! Operations without effects. Each may be an instruction, or stand in parentheses as a constant.

use spirv::{Op, StorageClass};

use super::cursor::Cursor;
use super::types::{Kind, Type, starts_type};
use super::{Result, Translator, Value};

const BINARY: [(&str, Op); 18] = [
    ("add", Op::IAdd),
    ("sub", Op::ISub),
    ("mul", Op::IMul),
    ("udiv", Op::UDiv),
    ("sdiv", Op::SDiv),
    ("urem", Op::UMod),
    ("srem", Op::SRem),
    ("shl", Op::ShiftLeftLogical),
    ("lshr", Op::ShiftRightLogical),
    ("ashr", Op::ShiftRightArithmetic),
    ("and", Op::BitwiseAnd),
    ("or", Op::BitwiseOr),
    ("xor", Op::BitwiseXor),
    ("fadd", Op::FAdd),
    ("fsub", Op::FSub),
    ("fmul", Op::FMul),
    ("fdiv", Op::FDiv),
    ("frem", Op::FRem),
];

/// What stands in for an operation on integers when they are truth values.
const LOGICAL: [(Op, Op); 5] = [
    (Op::BitwiseAnd, Op::LogicalAnd),
    (Op::BitwiseOr, Op::LogicalOr),
    (Op::BitwiseXor, Op::LogicalNotEqual),
    (Op::IEqual, Op::LogicalEqual),
    (Op::INotEqual, Op::LogicalNotEqual),
];

const CASTS: [(&str, Op); 13] = [
    ("trunc", Op::UConvert),
    ("zext", Op::UConvert),
    ("sext", Op::SConvert),
    ("fptrunc", Op::FConvert),
    ("fpext", Op::FConvert),
    ("fptoui", Op::ConvertFToU),
    ("fptosi", Op::ConvertFToS),
    ("uitofp", Op::ConvertUToF),
    ("sitofp", Op::ConvertSToF),
    ("ptrtoint", Op::ConvertPtrToU),
    ("inttoptr", Op::ConvertUToPtr),
    ("bitcast", Op::Bitcast),
    ("addrspacecast", Op::PtrCastToGeneric),
];

const INTEGER_PREDICATES: [(&str, Op); 10] = [
    ("eq", Op::IEqual),
    ("ne", Op::INotEqual),
    ("ugt", Op::UGreaterThan),
    ("uge", Op::UGreaterThanEqual),
    ("ult", Op::ULessThan),
    ("ule", Op::ULessThanEqual),
    ("sgt", Op::SGreaterThan),
    ("sge", Op::SGreaterThanEqual),
    ("slt", Op::SLessThan),
    ("sle", Op::SLessThanEqual),
];

const FLOAT_PREDICATES: [(&str, Op); 14] = [
    ("oeq", Op::FOrdEqual),
    ("one", Op::FOrdNotEqual),
    ("ogt", Op::FOrdGreaterThan),
    ("oge", Op::FOrdGreaterThanEqual),
    ("olt", Op::FOrdLessThan),
    ("ole", Op::FOrdLessThanEqual),
    ("ord", Op::Ordered),
    ("ueq", Op::FUnordEqual),
    ("une", Op::FUnordNotEqual),
    ("ugt", Op::FUnordGreaterThan),
    ("uge", Op::FUnordGreaterThanEqual),
    ("ult", Op::FUnordLessThan),
    ("ule", Op::FUnordLessThanEqual),
    ("uno", Op::Unordered),
];

const OTHERS: [&str; 9] = [
    "getelementptr",
    "icmp",
    "fcmp",
    "fneg",
    "freeze",
    "select",
    "extractelement",
    "insertelement",
    "shufflevector",
];

pub(super) fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|row| row.0 == name).map(|row| row.1)
}

pub(super) fn is_operation(word: &str) -> bool {
    OTHERS.contains(&word) || find(&BINARY, word).or(find(&CASTS, word)).is_some()
}

impl<'a> Translator<'a> {
    /// Translates what follows the word `name`.
    pub(super) fn operation(&mut self, name: &str, cursor: &mut Cursor<'a>) -> Result<Value> {
        // Flags promise things, and are dropped. A predicate is the last word before the operands.
        let mut predicate = "";
        while cursor.peek().starts_with(|c: char| c.is_ascii_alphabetic())
            && !starts_type(cursor.peek())
        {
            predicate = cursor.next();
        }
        let constant = cursor.eat("(");
        let value = match name {
            "getelementptr" => self.address(cursor)?,
            _ if let Some(op) = find(&CASTS, name) => {
                let from = self.operand(cursor)?;
                cursor.expect("to")?;
                let to = self.parse_type(cursor)?;
                self.cast(op, from, to)
            }
            _ => {
                let first = self.operand(cursor)?;
                self.arithmetic(name, predicate, first, cursor)?
            }
        };
        if constant {
            cursor.expect(")")?;
        }
        Ok(value)
    }

    fn next_operand(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        cursor.expect(",")?;
        self.operand(cursor)
    }

    fn arithmetic(
        &mut self,
        name: &str,
        predicate: &str,
        x: Value,
        cursor: &mut Cursor<'a>,
    ) -> Result<Value> {
        let (op, ty) = match name {
            "freeze" => return Ok(x),
            "fneg" => return Ok(self.apply(Op::FNegate, x.ty, &[x.id])),
            "select" => {
                let (yes, no) = (self.next_operand(cursor)?, self.next_operand(cursor)?);
                let condition = match (&self.facts(x.ty).kind, &self.facts(yes.ty).kind) {
                    (Kind::Bool, &Kind::Vector(_, count)) => {
                        let ty = self.shaped(yes.ty, Kind::Bool);
                        self.apply(Op::CompositeConstruct, ty, &vec![x.id; count as usize])
                    }
                    _ => x,
                };
                return Ok(self.apply(Op::Select, yes.ty, &[condition.id, yes.id, no.id]));
            }
            "extractelement" | "insertelement" | "shufflevector" => {
                return self.lanes(name, x, cursor);
            }
            "icmp" => (find(&INTEGER_PREDICATES, predicate), self.shaped(x.ty, Kind::Bool)),
            "fcmp" => (find(&FLOAT_PREDICATES, predicate), self.shaped(x.ty, Kind::Bool)),
            _ => (find(&BINARY, name), x.ty),
        };
        cursor.expect(",")?;
        // In a constant, the second operand repeats the type.
        let mut ahead = *cursor;
        let typed = starts_type(ahead.peek()) || (ahead.eat("<") && ahead.number().is_ok());
        let y = if typed { self.operand(cursor)? } else { self.value(x.ty, cursor)? };
        let mut operands = [x.id, y.id];
        let op = match self.scalar(x.ty) {
            Kind::Bool => LOGICAL.iter().find(|row| Some(row.0) == op).map(|row| row.1),
            Kind::Pointer(_) => {
                let long = self.ty(Kind::Int(64));
                operands = operands.map(|id| self.apply(Op::ConvertPtrToU, long, &[id]).id);
                op
            }
            _ => op,
        };
        let op =
            op.ok_or_else(|| format!("`{name} {predicate}` is not supported on these operands"))?;
        Ok(self.apply(op, ty, &operands))
    }

    fn lanes(&mut self, name: &str, vector: Value, cursor: &mut Cursor<'a>) -> Result<Value> {
        let Kind::Vector(component, count) = self.facts(vector.ty).kind else {
            return Err(format!("`{name}` is applied to a scalar"));
        };
        if name == "shufflevector" {
            let other = self.next_operand(cursor)?;
            cursor.expect(",")?;
            let mask = self.parse_type(cursor)?;
            let Kind::Vector(_, count) = self.facts(mask).kind else {
                return Err("a mask is scalar".into());
            };
            let mut operands = vec![vector.id, other.id];
            let form = cursor.next();
            for lane in 0..count {
                if form == "<" || (form == "splat" && lane == 0) {
                    cursor.eat("(");
                    cursor.expect("i32")?;
                    operands.push(cursor.next().parse().unwrap_or(u32::MAX));
                    cursor.next();
                } else {
                    operands.push(operands.get(2).copied().unwrap_or(0));
                }
            }
            let ty = self.ty(Kind::Vector(component, count));
            return Ok(self.apply(Op::VectorShuffle, ty, &operands));
        }
        let inserted =
            if name == "insertelement" { Some(self.next_operand(cursor)?.id) } else { None };
        cursor.expect(",")?;
        let lane = self.literal_operand(cursor).filter(|&lane| (0..count as i64).contains(&lane));
        let index = self.operand(cursor)?.id;
        Ok(match (inserted, lane) {
            (None, Some(lane)) => {
                self.apply(Op::CompositeExtract, component, &[vector.id, lane as u32])
            }
            (None, None) => self.apply(Op::VectorExtractDynamic, component, &[vector.id, index]),
            (Some(new), Some(lane)) => {
                self.apply(Op::CompositeInsert, vector.ty, &[new, vector.id, lane as u32])
            }
            (Some(new), None) => {
                self.apply(Op::VectorInsertDynamic, vector.ty, &[vector.id, new, index])
            }
        })
    }

    /// The value of the operand ahead, if it is an integer literal.
    pub(super) fn literal_operand(&self, cursor: &Cursor) -> Option<i64> {
        let mut ahead = *cursor;
        ahead.next();
        skip_attributes(&mut ahead);
        ahead.next().parse().ok()
    }

    pub(super) fn cast(&mut self, op: Op, from: Value, to: Type) -> Value {
        match (self.scalar(from.ty).clone(), self.scalar(to).clone()) {
            _ if from.ty == to => from,
            (Kind::Bool, Kind::Float(_)) => {
                let widen = if op == Op::ConvertSToF { Op::SConvert } else { Op::UConvert };
                let int = self.shaped(to, Kind::Int(32));
                let widened = self.cast(widen, from, int);
                self.apply(op, to, &[widened.id])
            }
            (Kind::Bool, _) if op != Op::Bitcast => {
                let set = self.number(to, if op == Op::SConvert { u64::MAX } else { 1 }).id;
                let clear = self.zero(to).id;
                self.apply(Op::Select, to, &[from.id, set, clear])
            }
            (Kind::Int(_), Kind::Bool) if op != Op::Bitcast => {
                let one = self.number(from.ty, 1).id;
                let low = self.apply(Op::BitwiseAnd, from.ty, &[from.id, one]).id;
                self.apply(Op::IEqual, to, &[low, one])
            }
            (Kind::Pointer(_), Kind::Pointer(_)) if from.id == self.zero(from.ty).id => {
                self.zero(to)
            }
            (Kind::Pointer(StorageClass::Generic), Kind::Pointer(_)) => {
                self.apply(Op::GenericCastToPtr, to, &[from.id])
            }
            _ => self.apply(op, to, &[from.id]),
        }
    }

    /// `getelementptr`, as a sum of byte offsets.
    fn address(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let pointee = self.parse_type(cursor)?;
        let mut pointer = self.next_operand(cursor)?;
        let long = self.ty(Kind::Int(64));
        let (mut within, mut bytes) = (None, 0u64);
        while cursor.eat(",") && !cursor.peek().starts_with('!') {
            let literal = self.literal_operand(cursor);
            let index = self.operand(cursor)?;
            let element = match (within.map(|ty| self.facts(ty)), literal) {
                (None, _) => pointee,
                (Some(facts), _)
                    if let Kind::Array(element, _) | Kind::Vector(element, _) = facts.kind =>
                {
                    element
                }
                (Some(facts), Some(field))
                    if let Kind::Struct { fields, .. } = &facts.kind
                        && (field as usize) < fields.len() =>
                {
                    bytes = bytes.wrapping_add(facts.offsets[field as usize]);
                    within = Some(fields[field as usize]);
                    continue;
                }
                _ => return Err("an address goes into a type that has no such part".into()),
            };
            within = Some(element);
            let size = self.facts(element).size;
            if let Some(index) = literal {
                bytes = bytes.wrapping_add(size.wrapping_mul(index as u64));
                continue;
            }
            let mut offset = self.cast(Op::SConvert, index, long).id;
            if size != 1 {
                let size = self.long(size);
                offset = self.apply(Op::IMul, long, &[offset, size]).id;
            }
            pointer = self.apply(Op::PtrAccessChain, pointer.ty, &[pointer.id, offset]);
        }
        if bytes != 0 {
            let bytes = self.long(bytes);
            pointer = self.apply(Op::PtrAccessChain, pointer.ty, &[pointer.id, bytes]);
        }
        Ok(pointer)
    }
}

/// Skips the attributes between a type and its value.
pub(super) fn skip_attributes(cursor: &mut Cursor) {
    const WORDS: [&str; 7] =
        ["true", "false", "null", "undef", "poison", "zeroinitializer", "splat"];
    cursor.skip_words(|word| WORDS.contains(&word) || is_operation(word));
}
