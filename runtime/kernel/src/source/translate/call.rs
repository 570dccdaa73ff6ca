//! Calls: to functions, to `printf`, and to LLVM's intrinsics.

use spirv::{Op, OpenclStd100Op as CLOp, StorageClass};

use super::cursor::{Cursor, text};
use super::operation::find;
use super::types::{Kind, Type, starts_type};
use super::writer::Section;
use super::{Result, Translator, Value};

/// Intrinsics that are instructions of `OpenCL.std`, with the number of operands that those take.
const INTRINSICS: [(&str, (CLOp, usize)); 30] = [
    ("fmuladd", (CLOp::mad, 3)),
    ("fma", (CLOp::fma, 3)),
    ("fabs", (CLOp::fabs, 1)),
    ("sqrt", (CLOp::sqrt, 1)),
    ("floor", (CLOp::floor, 1)),
    ("ceil", (CLOp::ceil, 1)),
    ("trunc", (CLOp::trunc, 1)),
    ("rint", (CLOp::rint, 1)),
    ("nearbyint", (CLOp::rint, 1)),
    ("roundeven", (CLOp::rint, 1)),
    ("round", (CLOp::round, 1)),
    ("copysign", (CLOp::copysign, 2)),
    ("minnum", (CLOp::fmin, 2)),
    ("maxnum", (CLOp::fmax, 2)),
    ("sin", (CLOp::sin, 1)),
    ("cos", (CLOp::cos, 1)),
    ("exp", (CLOp::exp, 1)),
    ("exp2", (CLOp::exp2, 1)),
    ("log", (CLOp::log, 1)),
    ("log2", (CLOp::log2, 1)),
    ("log10", (CLOp::log10, 1)),
    ("pow", (CLOp::pow, 2)),
    ("ctlz", (CLOp::clz, 1)),
    ("cttz", (CLOp::ctz, 1)),
    ("ctpop", (CLOp::popcount, 1)),
    ("abs", (CLOp::s_abs, 1)),
    ("smin", (CLOp::s_min, 2)),
    ("smax", (CLOp::s_max, 2)),
    ("umin", (CLOp::u_min, 2)),
    ("umax", (CLOp::u_max, 2)),
];

/// Intrinsics that only tell an optimizer something.
const HINTS: [&str; 6] = ["lifetime", "assume", "dbg", "prefetch", "var", "experimental"];

const CASTS: [(&str, StorageClass); 3] = [
    ("@__to_global", StorageClass::CrossWorkgroup),
    ("@__to_local", StorageClass::Workgroup),
    ("@__to_private", StorageClass::Function),
];

impl<'a> Translator<'a> {
    /// Translates what follows the word `call`.
    pub(super) fn call(&mut self, cursor: &mut Cursor<'a>) -> Result<Option<Value>> {
        cursor.skip_words(starts_type);
        let ty = self.parse_type(cursor)?;
        if cursor.eat("(") {
            cursor.skip_group();
        }
        let name = cursor.next();
        if !name.starts_with('@') {
            return Err("inline assembly and calls through pointers are not supported".into());
        }
        let intrinsic = name.strip_prefix("@llvm.").and_then(|rest| rest.split('.').next());
        if intrinsic.is_some_and(|name| HINTS.contains(&name)) {
            return Ok(None);
        }
        cursor.expect("(")?;
        let (mut arguments, mut literals) = (Vec::new(), Vec::new());
        while !cursor.eat(")") {
            literals.push(self.literal_operand(cursor));
            arguments.push(self.operand(cursor)?);
            cursor.eat(",");
        }
        let ids: Vec<_> = arguments.iter().map(|argument| argument.id).collect();
        Ok(Some(match (intrinsic, &arguments[..], &literals[..]) {
            (Some("expect"), [value, ..], _) => *value,
            (Some("memcpy" | "memset"), _, [_, _, Some(0), ..]) => return Ok(None),
            (Some("memcpy"), [_, _, _, ..], _) => {
                self.out.write(Section::Body, Op::CopyMemorySized, &ids[..3]);
                return Ok(None);
            }
            (Some("memset"), _, [_, Some(byte), Some(size), ..])
                if *byte == 0 || *size < 1 << 26 =>
            {
                let contents = self.fill(*byte as u8, *size as u64);
                let from = self.plain(contents).id;
                self.out.write(Section::Body, Op::CopyMemorySized, &[ids[0], from, ids[2]]);
                return Ok(None);
            }
            (Some(intrinsic), ..) => {
                let known = find(&INTRINSICS, intrinsic).filter(|row| row.1 <= ids.len());
                let (op, count) = known.ok_or_else(|| {
                    format!("the clang built-in behind {} is not supported; use OpenCL C's own functions", text(name))
                })?;
                self.extended(op, ty, &ids[..count])
            }
            _ if name == "@printf" => self.extended(CLOp::printf, ty, &ids),
            (_, [pointer], _) if let Some(class) = find(&CASTS, name) => {
                self.apply(Op::GenericCastToPtrExplicit, ty, &[pointer.id, class as u32])
            }
            _ => {
                let callee = self.callee(name)?;
                let value = self.apply(Op::FunctionCall, ty, &[vec![callee], ids].concat());
                return Ok((self.facts(ty).kind != Kind::Void).then_some(value));
            }
        }))
    }

    fn extended(&mut self, op: CLOp, ty: Type, operands: &[u32]) -> Value {
        self.apply(Op::ExtInst, ty, &[&[self.opencl_std, op as u32], operands].concat())
    }
}
