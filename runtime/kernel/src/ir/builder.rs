//! Appends nodes to a block, working out their types.

use super::{
    BinaryOp, Block, Conversion, Edge, Exit, Function, MathFn, Op, Predicate, Query, Type, UnaryOp,
    Value, eval,
};

/// Appends nodes to one block of a function. It checks nothing: [`verify`](super::verify) does.
pub struct Builder<'f> {
    /// The function being built.
    pub function: &'f mut Function,
    /// The block that nodes are appended to.
    pub block: Block,
}

impl<'f> Builder<'f> {
    /// A builder at the end of `block`.
    pub fn new(function: &'f mut Function, block: Block) -> Self {
        Self { function, block }
    }

    /// The type of `value`.
    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    /// Appends any node that is not floating.
    pub fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.add_node(op, ty, args);
        self.function[self.block].body.push(value);
        value
    }

    /// The constant with the low bits of `bits`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    /// The constant of a float type that is nearest to `number`.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        self.constant(ty, eval::from_f64(ty, number))
    }

    /// A fact about the work-item or the launch.
    pub fn query(&mut self, query: Query) -> Value {
        self.function.floating(Op::Query(query), Type::I64)
    }

    /// `op x`.
    pub fn unary(&mut self, op: UnaryOp, x: Value) -> Value {
        self.push(Op::Unary(op), self.ty(x), &[x])
    }

    /// `x op y`.
    pub fn binary(&mut self, op: BinaryOp, x: Value, y: Value) -> Value {
        self.push(Op::Binary(op), self.ty(x), &[x, y])
    }

    /// `x op bits`, with a constant of the type of `x`.
    pub fn binary_with(&mut self, op: BinaryOp, x: Value, bits: u64) -> Value {
        let y = self.constant(self.ty(x), bits);
        self.binary(op, x, y)
    }

    /// `x` with every bit flipped; for `Bool`, its negation.
    pub fn not(&mut self, x: Value) -> Value {
        self.binary_with(BinaryOp::Xor, x, u64::MAX)
    }

    /// `x predicate y`.
    pub fn compare(&mut self, predicate: Predicate, x: Value, y: Value) -> Value {
        self.push(Op::Compare(predicate), Type::Bool, &[x, y])
    }

    /// `x predicate bits`, with a constant of the type of `x`.
    pub fn compare_with(&mut self, predicate: Predicate, x: Value, bits: u64) -> Value {
        let y = self.constant(self.ty(x), bits);
        self.compare(predicate, x, y)
    }

    /// `x * y + z`, rounded once.
    pub fn fma(&mut self, x: Value, y: Value, z: Value) -> Value {
        self.push(Op::Fma, self.ty(x), &[x, y, z])
    }

    /// `if condition { yes } else { no }`.
    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.push(Op::Select, self.ty(yes), &[condition, yes, no])
    }

    /// `x` converted to `ty`.
    pub fn convert(&mut self, conversion: Conversion, ty: Type, x: Value) -> Value {
        self.push(Op::Convert(conversion), ty, &[x])
    }

    /// The bits of `x` as a `ty`.
    pub fn bitcast(&mut self, ty: Type, x: Value) -> Value {
        if self.ty(x) == ty { x } else { self.convert(Conversion::Bitcast, ty, x) }
    }

    /// The integer or `Bool` `x`, truncated or extended to the integer type `ty`.
    pub fn resize(&mut self, ty: Type, x: Value, signed: bool) -> Value {
        match ty.bits().cmp(&self.ty(x).bits()) {
            std::cmp::Ordering::Equal => x,
            std::cmp::Ordering::Less => self.convert(Conversion::Truncate, ty, x),
            std::cmp::Ordering::Greater if signed => self.convert(Conversion::SignExtend, ty, x),
            std::cmp::Ordering::Greater => self.convert(Conversion::ZeroExtend, ty, x),
        }
    }

    /// An `integer` that fits this many `bits`, divided by `one`, as a correctly rounded `F32`.
    pub(crate) fn fraction(&mut self, integer: Value, bits: u32, one: i64) -> Value {
        let (x, one) = (self.convert(Conversion::SignedToFloat, Type::F32, integer), one as f64);
        let mut with = |op, number| self.binary_with(op, x, eval::from_f64(Type::F32, number));
        if bits > 10 {
            return with(BinaryOp::FDiv, one);
        }
        // Two products are faster than a division. The first is exact, since the head of the
        // reciprocal is short, and the error of the second is too small to move a quotient of
        // integers this small.
        let head = f64::from(f32::from_bits((one.recip() as f32).to_bits() & u32::MAX << bits));
        let [exact, rest] = [head, one.recip() - head].map(|factor| with(BinaryOp::FMul, factor));
        self.binary(BinaryOp::FAdd, exact, rest)
    }

    /// A maths function of `args`.
    pub fn math(&mut self, function: MathFn, args: &[Value]) -> Value {
        let (_, ty) = function.signature(self.ty(args[0]));
        self.push(Op::Math(function), ty, args)
    }

    /// `pointer` moved by `bytes`, an `I64`.
    pub fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.push(Op::PtrAdd, self.ty(pointer), &[pointer, bytes])
    }

    /// `pointer` moved by a known number of bytes.
    pub fn ptr_offset(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.constant(Type::I64, bytes);
        self.ptr_add(pointer, bytes)
    }

    /// `pointer` moved by `index` (an `I64`) times `stride` bytes.
    pub fn ptr_index(&mut self, pointer: Value, index: Value, stride: u64) -> Value {
        let bytes = self.binary_with(BinaryOp::Mul, index, stride);
        self.ptr_add(pointer, bytes)
    }

    /// A plain load.
    pub fn load(&mut self, ty: Type, pointer: Value) -> Value {
        self.push(Op::Load { volatile: false }, ty, &[pointer])
    }

    /// A plain store.
    pub fn store(&mut self, pointer: Value, value: Value) {
        self.push(Op::Store { volatile: false }, Type::Void, &[pointer, value]);
    }

    /// Ends the block.
    pub fn exit(&mut self, exit: Exit) {
        self.function[self.block].exit = exit;
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, to: Block, args: &[Value]) {
        self.exit(Exit::Jump(Edge::new(to, args)));
    }

    /// Builds `for (i = start; i < end; i += step) body(i)` on unsigned integers, and goes on in
    /// a new block after it.
    pub fn count(
        &mut self,
        start: Value,
        end: Value,
        step: Value,
        body: impl FnOnce(&mut Self, Value),
    ) {
        let [header, inside, after] = [(); 3].map(|()| self.function.add_block());
        let index = self.function.add_param(header, self.ty(start));
        self.jump(header, &[start]);
        self.block = header;
        let more = self.compare(Predicate::ULt, index, end);
        self.exit(Exit::Branch(more, [Edge::new(inside, &[]), Edge::new(after, &[])]));
        self.block = inside;
        body(self, index);
        let next = self.binary(BinaryOp::Add, index, step);
        self.jump(header, &[next]);
        self.block = after;
    }
}
