//! Writes LLVM IR as text that versions 15 and later all read. No name from a module enters it.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};

use raddle_kernel::ir::Type;
use rustc_hash::FxHashMap;

use crate::abi::ENTRY_NAME;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Int(u32),
    Half,
    Float,
    Double,
    Ptr,
}

/// An LLVM type: a scalar if it has one lane, else a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    pub element: Element,
    pub lanes: u32,
}

impl Ty {
    pub const BOOL: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const PTR: Self = Self { element: Element::Ptr, lanes: 1 };

    pub const fn int(bits: u32) -> Self {
        Self { element: Element::Int(bits), lanes: 1 }
    }

    /// A half is held as its bits.
    pub fn of(ty: Type) -> Self {
        let element = match ty {
            Type::F32 => Element::Float,
            Type::F64 => Element::Double,
            Type::Ptr(_) => Element::Ptr,
            _ => Element::Int(ty.bits()),
        };
        Self { element, lanes: 1 }
    }

    pub fn times(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    pub fn holding(self, element: Element) -> Self {
        Self { element, ..self }
    }

    pub fn scalar(self) -> Self {
        self.times(1)
    }

    /// The bits of one lane.
    pub fn bits(self) -> u32 {
        match self.element {
            Element::Int(bits) => bits,
            Element::Half => 16,
            Element::Float => 32,
            Element::Double | Element::Ptr => 64,
        }
    }

    /// The bytes of one lane.
    pub fn bytes(self) -> u64 {
        self.bits().div_ceil(8).into()
    }

    /// How the name of an intrinsic spells it.
    pub fn suffix(self) -> String {
        let element = match self.element {
            Element::Int(bits) => format!("i{bits}"),
            Element::Ptr => "p0".to_owned(),
            _ => format!("f{}", self.bits()),
        };
        if self.lanes == 1 { element } else { format!("v{}{element}", self.lanes) }
    }

    /// The constant with these bits in every lane.
    pub fn constant(self, bits: u64) -> Operand {
        self.ramp(bits, 0)
    }

    /// The constant that has `first` in lane 0, and `step` more in each next lane.
    pub fn ramp(self, first: u64, step: i64) -> Operand {
        Operand { ty: self, name: Name::Constant { first, step } }
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            _ if self.lanes > 1 => write!(f, "<{} x {}>", self.lanes, self.scalar()),
            Element::Int(bits) => write!(f, "i{bits}"),
            Element::Half => f.write_str("half"),
            Element::Float => f.write_str("float"),
            Element::Double => f.write_str("double"),
            Element::Ptr => f.write_str("ptr"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Name {
    Register(u32),
    Constant { first: u64, step: i64 },
    Variable(u32),
}

/// A value. `{}` prints it bare, and `{:#}` with its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub ty: Ty,
    name: Name,
}

impl Operand {
    /// The bits of a constant that is the same in all lanes.
    pub fn as_constant(self) -> Option<u64> {
        match self.name {
            Name::Constant { first, step: 0 } => Some(first),
            _ => None,
        }
    }
}

fn write_scalar(f: &mut fmt::Formatter<'_>, ty: Ty, bits: u64) -> fmt::Result {
    let bits = bits & u64::MAX >> 64u32.saturating_sub(ty.bits());
    match ty.element {
        Element::Int(_) => write!(f, "{bits}"),
        Element::Double => write!(f, "0x{bits:016X}"),
        Element::Float
            if let number = f32::from_bits(bits as u32)
                && number.is_normal() =>
        {
            write!(f, "0x{:016X}", f64::from(number).to_bits())
        }
        Element::Half | Element::Float => write!(f, "bitcast (i{} {bits} to {ty})", ty.bits()),
        Element::Ptr => write!(f, "inttoptr (i64 {bits} to ptr)"),
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            write!(f, "{} ", self.ty)?;
        }
        match self.name {
            Name::Register(number) => write!(f, "%v{number}"),
            Name::Variable(number) => write!(f, "@variable{number}"),
            Name::Constant { first: 0, step: 0 } => f.write_str("zeroinitializer"),
            Name::Constant { first, .. } if self.ty.lanes == 1 => write_scalar(f, self.ty, first),
            Name::Constant { first, step } => {
                for lane in 0..self.ty.lanes {
                    write!(f, "{}{} ", if lane == 0 { "<" } else { ", " }, self.ty.scalar())?;
                    write_scalar(
                        f,
                        self.ty.scalar(),
                        first.wrapping_add_signed(step.wrapping_mul(lane.into())),
                    )?;
                }
                f.write_str(">")
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u32);

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "label %b{}", self.0)
    }
}

/// A place on the stack, which LLVM turns into registers where it can.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    pub address: Operand,
    pub ty: Ty,
}

/// Writes a module, one function at a time.
#[derive(Default)]
pub struct Writer {
    finished: String,
    declarations: BTreeSet<String>,
    locals: String,
    code: String,
    reused: FxHashMap<(Ty, usize), Local>,
    count: u32,
    /// Stores since the block or the last fence began.
    stores: u32,
    /// The instructions of the block so far.
    length: u32,
    /// The blocks that LLVM must not join to those before them.
    cuts: Vec<Label>,
}

impl Writer {
    /// A name for a parameter or a result.
    pub fn register(&mut self, ty: Ty) -> Operand {
        self.count += 1;
        Operand { ty, name: Name::Register(self.count) }
    }

    pub fn label(&mut self) -> Label {
        self.count += 1;
        Label(self.count)
    }

    pub fn line(&mut self, instruction: fmt::Arguments<'_>) {
        self.length += 1;
        let _ = writeln!(self.code, "  {instruction}");
    }

    /// Writes an instruction whose result is a `ty`.
    pub fn value(&mut self, ty: Ty, instruction: fmt::Arguments<'_>) -> Operand {
        let result = self.register(ty);
        self.line(format_args!("{result} = {instruction}"));
        result
    }

    /// Starts a block. The one before it has ended.
    pub fn start(&mut self, label: Label) {
        (self.stores, self.length) = (0, 0);
        let _ = writeln!(self.code, "b{}:", label.0);
    }

    /// LLVM's back end takes time in the square of a block's length. So a long block of the entry
    /// point goes on in a new one, which LLVM leaves apart because its address is taken. `latest`
    /// is stored first, or else all that leads to it would sink past the cut.
    pub fn cut_if_long(&mut self, latest: &[Operand]) {
        const LONGEST_BLOCK: u32 = 1000;
        if self.length >= LONGEST_BLOCK {
            for value in latest {
                let Local { address, .. } = self.reused_local(value.ty, usize::MAX - 1);
                self.line(format_args!("store volatile {value:#}, {address:#}, align 1"));
            }
            let label = self.fall_into_block();
            self.cuts.push(label);
        }
    }

    /// LLVM's scheduler takes time in the square of a run of stores. So a long one is cut by a
    /// fence, which is no instruction.
    pub fn note_stores(&mut self, count: u32) {
        const LONGEST_RUN: u32 = 64;
        self.stores += count;
        if self.stores >= LONGEST_RUN {
            self.stores = 0;
            self.line(format_args!("fence syncscope(\"singlethread\") seq_cst"));
        }
    }

    /// One value or the other, by the block that was left.
    pub fn phi(&mut self, (x, from_x): (Operand, Label), (y, from_y): (Operand, Label)) -> Operand {
        self.value(x.ty, format_args!("phi {} [{x}, %b{}], [{y}, %b{}]", x.ty, from_x.0, from_y.0))
    }

    /// Room on the stack for this many values of `ty`.
    pub fn allocate(&mut self, ty: Ty, count: u64, align: u64) -> Operand {
        let address = self.register(Ty::PTR);
        let _ = match count {
            1 => writeln!(self.locals, "  {address} = alloca {ty}, align {align}"),
            _ => writeln!(self.locals, "  {address} = alloca [{count} x {ty}], align {align}"),
        };
        address
    }

    pub fn local(&mut self, ty: Ty) -> Local {
        Local {
            address: self.allocate(
                ty,
                1,
                (ty.bytes() * u64::from(ty.lanes)).next_power_of_two().min(64),
            ),
            ty,
        }
    }

    /// A local for brief use, which is the same for the same type and key.
    pub fn reused_local(&mut self, ty: Ty, key: usize) -> Local {
        if let Some(&local) = self.reused.get(&(ty, key)) {
            return local;
        }
        let local = self.local(ty);
        self.reused.insert((ty, key), local);
        local
    }

    /// The address of new constant bytes.
    pub fn constant_bytes(&mut self, bytes: &[u8], align: u64) -> Operand {
        self.count += 1;
        let address = Operand { ty: Ty::PTR, name: Name::Variable(self.count) };
        let text: String = bytes.iter().map(|byte| format!("\\{byte:02X}")).collect();
        let _ = writeln!(
            self.finished,
            "{address} = private constant [{} x i8] c\"{text}\", align {align}",
            bytes.len()
        );
        address
    }

    /// Calls an intrinsic, or with `None` one that has no result.
    pub fn intrinsic(
        &mut self,
        name: fmt::Arguments<'_>,
        result: Option<Ty>,
        args: &[Operand],
    ) -> Option<Operand> {
        let returns = result.map_or("void".to_owned(), |ty| ty.to_string());
        self.declarations.insert(format!(
            "declare {returns} @llvm.{name}({})\n",
            list(args, |arg| arg.ty.to_string())
        ));
        self.call(format_args!("{returns} @llvm.{name}"), result, args)
    }

    /// `callee` starts with the type of the result.
    pub fn call(
        &mut self,
        callee: fmt::Arguments<'_>,
        result: Option<Ty>,
        args: &[Operand],
    ) -> Option<Operand> {
        let args = list(args, |arg| format!("{arg:#}"));
        match result {
            Some(ty) => return Some(self.value(ty, format_args!("call {callee}({args})"))),
            None => self.line(format_args!("call {callee}({args})")),
        }
        None
    }

    /// Makes a function of what has been written since the last. The back end defines `#0`.
    pub fn finish_function(&mut self, head: fmt::Arguments<'_>) {
        let _ =
            write!(self.finished, "define {head} #0 {{\nentry:\n{}{}}}\n", self.locals, self.code);
        self.locals.clear();
        self.code.clear();
        self.reused.clear();
    }

    pub fn finish(mut self) -> String {
        for (index, label) in self.cuts.iter().enumerate() {
            let address = format_args!("blockaddress(@{ENTRY_NAME}, %b{})", label.0);
            let _ = writeln!(self.finished, "@cut{index} = hidden global ptr {address}");
        }
        self.finished.extend(self.declarations);
        self.finished
    }
}

pub fn list(operands: &[Operand], print: impl Fn(&Operand) -> String) -> String {
    operands.iter().map(print).collect::<Vec<_>>().join(", ")
}
