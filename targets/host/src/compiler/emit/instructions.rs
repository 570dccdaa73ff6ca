//! LLVM's instructions, and the few patterns of control flow that the emitter builds from them.

use super::writer::{Element, Label, Local, Operand, Ty, Writer, list};

impl Writer {
    pub fn binary(&mut self, op: &str, x: Operand, y: Operand) -> Operand {
        self.value(x.ty, format_args!("{op} {x:#}, {y}"))
    }

    pub fn binary_with(&mut self, op: &str, x: Operand, bits: u64) -> Operand {
        self.binary(op, x, x.ty.constant(bits))
    }

    pub fn not(&mut self, x: Operand) -> Operand {
        self.binary_with("xor", x, u64::MAX)
    }

    /// `test` is the instruction with its predicate, such as `icmp eq`.
    pub fn compare(&mut self, test: &str, x: Operand, y: Operand) -> Operand {
        self.value(x.ty.holding(Element::Int(1)), format_args!("{test} {x:#}, {y}"))
    }

    pub fn compare_with(&mut self, test: &str, x: Operand, bits: u64) -> Operand {
        self.compare(test, x, x.ty.constant(bits))
    }

    pub fn select(&mut self, condition: Operand, yes: Operand, no: Operand) -> Operand {
        self.value(yes.ty, format_args!("select {condition:#}, {yes:#}, {no:#}"))
    }

    /// Converts each lane of `x`, unless it has that type already.
    pub fn cast(&mut self, op: &str, x: Operand, to: Element) -> Operand {
        let ty = x.ty.holding(to);
        if ty == x.ty { x } else { self.value(ty, format_args!("{op} {x:#} to {ty}")) }
    }

    pub fn resize(&mut self, x: Operand, bits: u32, signed: bool) -> Operand {
        let extension = if signed { "sext" } else { "zext" };
        self.cast(if bits < x.ty.bits() { "trunc" } else { extension }, x, Element::Int(bits))
    }

    /// The same bits in each lane, as another type of the same size.
    pub fn reinterpret(&mut self, x: Operand, to: Element) -> Operand {
        match (x.ty.element, to) {
            (Element::Ptr, _) => self.cast("ptrtoint", x, to),
            (_, Element::Ptr) => self.cast("inttoptr", x, to),
            _ => self.cast("bitcast", x, to),
        }
    }

    /// Calls an intrinsic that is named for the type of its first argument, and gives that type.
    pub fn operate(&mut self, name: &str, args: &[Operand]) -> Operand {
        let ty = args[0].ty;
        self.intrinsic(format_args!("{name}.{}", ty.suffix()), Some(ty), args).unwrap_or(args[0])
    }

    /// `pointer` moved by a signed number of bytes. Either may be a vector.
    pub fn offset(&mut self, pointer: Operand, bytes: Operand) -> Operand {
        let ty = Ty::PTR.times(pointer.ty.lanes.max(bytes.ty.lanes));
        self.value(ty, format_args!("getelementptr i8, {pointer:#}, {bytes:#}"))
    }

    pub fn offset_by(&mut self, pointer: Operand, bytes: i64) -> Operand {
        if bytes == 0 { pointer } else { self.offset(pointer, Ty::I64.constant(bytes as u64)) }
    }

    pub fn load(&mut self, ty: Ty, pointer: Operand) -> Operand {
        self.value(ty, format_args!("load {ty}, {pointer:#}, align 1"))
    }

    pub fn load_at(&mut self, ty: Ty, pointer: Operand, bytes: usize) -> Operand {
        let pointer = self.offset_by(pointer, bytes as i64);
        self.load(ty, pointer)
    }

    pub fn store(&mut self, pointer: Operand, value: Operand) {
        self.line(format_args!("store {value:#}, {pointer:#}, align 1"));
    }

    pub fn store_at(&mut self, pointer: Operand, bytes: usize, value: Operand) {
        let pointer = self.offset_by(pointer, bytes as i64);
        self.store(pointer, value);
    }

    pub fn get(&mut self, local: Local) -> Operand {
        self.load(local.ty, local.address)
    }

    pub fn set(&mut self, local: Local, value: Operand) {
        self.store(local.address, value);
    }

    pub fn clear(&mut self, local: Local) {
        self.set(local, local.ty.constant(0));
    }

    pub fn splat(&mut self, x: Operand, lanes: u32) -> Operand {
        let ty = x.ty.times(lanes);
        match x.as_constant() {
            _ if ty == x.ty => x,
            Some(bits) => ty.constant(bits),
            None => {
                let first = self.value(ty, format_args!("insertelement {ty} poison, {x:#}, i32 0"));
                self.value(
                    ty,
                    format_args!(
                        "shufflevector {first:#}, {ty} poison, <{lanes} x i32> zeroinitializer"
                    ),
                )
            }
        }
    }

    /// The vector that has the integer or pointer `first` in lane 0, and `step` more in each next.
    pub fn ramp(&mut self, first: Operand, step: i64, lanes: u32) -> Operand {
        if step != 0 && first.ty == Ty::PTR {
            return self.offset(first, Ty::I64.times(lanes).ramp(0, step));
        }
        let all = self.splat(first, lanes);
        if step == 0 { all } else { self.binary("add", all, all.ty.ramp(0, step)) }
    }

    /// A scalar stands for itself in every lane.
    pub fn extract(&mut self, x: Operand, lane: Operand) -> Operand {
        if x.ty.lanes == 1 {
            x
        } else {
            self.value(x.ty.scalar(), format_args!("extractelement {x:#}, {lane:#}"))
        }
    }

    pub fn lane(&mut self, x: Operand, lane: u32) -> Operand {
        self.extract(x, Ty::I32.constant(lane.into()))
    }

    pub fn lanes(&mut self, x: Operand) -> Vec<Operand> {
        (0..x.ty.lanes).map(|lane| self.lane(x, lane)).collect()
    }

    /// The same, by way of memory: on Zen 4, a long run of updates whose addresses are extracted
    /// from a register is ten times slower. The store is volatile, or LLVM would extract after all.
    pub fn spilled_lanes(&mut self, x: Operand) -> Vec<Operand> {
        if x.ty.lanes == 1 {
            return self.lanes(x);
        }
        let array = self.reused_local(x.ty, 1).address;
        self.line(format_args!("store volatile {x:#}, {array:#}, align 1"));
        (0..x.ty.lanes as usize)
            .map(|lane| self.load_at(x.ty.scalar(), array, lane * x.ty.bytes() as usize))
            .collect()
    }

    /// A vector that is built lane by lane.
    pub fn assemble(&mut self, ty: Ty, mut lane: impl FnMut(&mut Self, u32) -> Operand) -> Operand {
        (0..ty.lanes).fold(ty.constant(0), |vector, index| {
            let element = lane(self, index);
            self.value(ty, format_args!("insertelement {vector:#}, {element:#}, i32 {index}"))
        })
    }

    /// The chosen lanes of two vectors, whose lanes are numbered through both.
    pub fn shuffle(&mut self, [x, y]: [Operand; 2], lanes: impl Iterator<Item = u32>) -> Operand {
        let lanes: Vec<Operand> = lanes.map(|lane| Ty::I32.constant(lane.into())).collect();
        let (count, text) = (lanes.len() as u32, list(&lanes, |lane| format!("{lane:#}")));
        self.value(
            x.ty.times(count),
            format_args!("shufflevector {x:#}, {y:#}, <{count} x i32> <{text}>"),
        )
    }

    pub fn jump(&mut self, to: Label) {
        self.line(format_args!("br {to}"));
    }

    pub fn branch(&mut self, condition: Operand, yes: Label, no: Label) {
        self.line(format_args!("br {condition:#}, {yes}, {no}"));
    }

    /// A branch that mostly goes to `usual`. The back end defines `!0`.
    pub fn expect(&mut self, condition: Operand, usual: Label, rare: Label) {
        self.line(format_args!("br {condition:#}, {usual}, {rare}, !prof !0"));
    }

    /// Ends the block with a jump to a new one, and gives its label.
    pub fn fall_into_block(&mut self) -> Label {
        let label = self.label();
        self.jump(label);
        self.start(label);
        label
    }

    /// Runs `body` for the counts `0, step, ...` below `end`, which is above 0.
    pub fn count(&mut self, end: Operand, step: u32, body: impl FnOnce(&mut Self, Operand)) {
        self.count_until(end, step, |w, count| {
            body(w, count);
            None
        });
    }

    /// The same, where `body` may give an earlier end.
    pub fn count_until(
        &mut self,
        end: Operand,
        step: u32,
        body: impl FnOnce(&mut Self, Operand) -> Option<Operand>,
    ) {
        if end.as_constant().is_some_and(|end| end <= step.into()) {
            body(self, end.ty.constant(0));
            return;
        }
        let counter = self.local(end.ty);
        self.clear(counter);
        let (header, after) = (self.fall_into_block(), self.label());
        let count = self.get(counter);
        let end = body(self, count).map_or(end, |earlier| self.operate("umin", &[end, earlier]));
        let next = self.binary_with("add nuw nsw", count, step.into());
        self.set(counter, next);
        let more = self.compare("icmp ult", next, end);
        self.branch(more, header, after);
        self.start(after);
    }
}
