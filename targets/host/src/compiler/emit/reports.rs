//! What generated code tells its caller: a failed check, that it has stopped, or something to print.

use std::mem::offset_of;

use raddle_kernel::ir::Value;

use super::body::{Body, Rows, Surroundings};
use super::writer::{Element, Label, Operand, Ty, Writer, list};
use crate::abi::{Launch, PRINTED_TYPES, Printed, Report, STOPPED, Span, UNREACHABLE};
use crate::compiler::shapes::Form;

/// The offsets of the fields that `@report` takes, after the span.
const REPORT_FIELDS: [usize; 7] = [
    offset_of!(Report, group),
    offset_of!(Report, item),
    offset_of!(Report, offset),
    offset_of!(Report, size),
    offset_of!(Report, limit),
    offset_of!(Report, code),
    offset_of!(Report, writes),
];

/// Defines `@report`, which keeps the code of each check short.
pub fn define_report(w: &mut Writer) {
    let span = w.register(Ty::PTR);
    let fields = REPORT_FIELDS.map(|offset| {
        let field = w.register(Ty::I64);
        w.store_at(span, offset_of!(Span, report) + offset, field);
        field
    });
    w.line(format_args!("ret void"));
    let fields = list(&fields, |field| format!("{field:#}"));
    w.finish_function(format_args!("internal void @report({span:#}, {fields}) cold noinline"));
}

/// Leaves the kernel if the flag at `stop` is set.
pub fn heed(w: &mut Writer, stop: Operand) {
    let next = if_stopped(w, stop);
    w.line(format_args!("ret i32 {STOPPED}"));
    w.start(next);
}

/// Does nothing, by two ways that LLVM cannot merge.
pub fn fork_and_join(w: &mut Writer, stop: Operand) {
    let next = if_stopped(w, stop);
    w.jump(next);
    w.start(next);
}

/// Goes on in a block for when the flag is set, and gives that for when it is not.
fn if_stopped(w: &mut Writer, stop: Operand) -> Label {
    let flag = w.value(Ty::I8, format_args!("load volatile i8, {stop:#}"));
    let goes_on = w.compare("icmp eq", flag, Ty::I8.constant(0));
    let [next, stopped] = [(); 2].map(|()| w.label());
    w.expect(goes_on, next, stopped);
    w.start(stopped);
    // Were the block empty, each turn of the loop would set the result's register.
    w.line(format_args!("fence seq_cst"));
    next
}

impl Body<'_> {
    fn around(&self) -> &Surroundings {
        self.surroundings.as_ref().expect("only kernels check and print")
    }

    pub fn check(&mut self, value: Value, writes: bool) {
        let args = &self.function[value].args;
        let (offset, size, limit) = (args[0], args[1], args[2]);
        let [passed, failed] = [(); 2].map(|()| self.w.label());
        let are_uniform =
            |body: &Self, values: &[Value]| values.iter().all(|&v| body.form(v) == Form::Uniform);
        let is_scalar = are_uniform(self, &args[..3]);
        if !is_scalar
            && are_uniform(self, &[size, limit])
            && let Some(sure) = self.ends_fit(offset, size, limit)
        {
            let doubtful = self.w.label();
            self.w.expect(sure, passed, doubtful);
            self.w.start(doubtful);
        }
        let operands = [offset, size, limit]
            .map(|arg| if is_scalar { self.held(arg) } else { self.vector(arg) });
        let fits = fits(self.w, operands);
        let outside = self.w.not(fits);
        let outside = self.mask_of(outside);
        let culprits = if is_scalar { self.mask } else { Some(self.where_on(outside)) };
        let any = if is_scalar { outside } else { self.any(culprits.unwrap_or(outside)) };
        let none = self.w.not(any);
        self.w.expect(none, passed, failed);

        self.w.start(failed);
        let lane = culprits.map_or(Ty::I64.constant(0), |mask| self.first_lane(mask));
        let code = if self.form(args[3]) == Form::Uniform {
            self.held(args[3])
        } else {
            self.vector(args[3])
        };
        let [offset, size, limit, code] =
            [operands[0], operands[1], operands[2], code].map(|x| self.w.extract(x, lane));
        self.fail(lane, [offset, size, limit, code, Ty::I64.constant(writes.into())]);
        self.w.start(passed);
    }

    /// Whether the first and the last lane fit, and so all between them.
    fn ends_fit(&mut self, offset: Value, size: Value, limit: Value) -> Option<Operand> {
        let guess = self.guess(offset)?;
        let (ends, mut sure) = self.ends(guess, false)?;
        let highest = ends[usize::from(guess.stride > 0)];
        let fits = fits(self.w, [highest, self.held(size), self.held(limit)]);
        sure = self.both(sure, Some(fits));
        sure
    }

    /// Ends the block, which `masks` have reached though none should.
    pub fn unreachable(&mut self, masks: Option<&Rows>) {
        if self.surroundings.is_none() {
            return self.w.line(format_args!("unreachable"));
        }
        let details = [0, 0, 0, UNREACHABLE, 0].map(|bits| Ty::I64.constant(bits));
        for (row, &mask) in masks.into_iter().flatten().enumerate() {
            let (any, [here, elsewhere]) = (self.any(mask), [(); 2].map(|()| self.w.label()));
            self.w.branch(any, here, elsewhere);
            self.w.start(here);
            self.row = row;
            let lane = self.first_lane(mask);
            self.fail(lane, details);
            self.w.start(elsewhere);
        }
        self.row = 0;
        self.fail(Ty::I64.constant(0), details);
    }

    fn fail(&mut self, lane: Operand, details: [Operand; 5]) {
        let &Surroundings { span, group, ref items, .. } = self.around();
        let first = items[self.row];
        let item = self.w.binary("add", first, lane);
        self.w.call(
            format_args!("void @report"),
            None,
            &[&[span, group, item][..], &details].concat(),
        );
        self.w.line(format_args!("ret i32 1"));
    }

    pub fn print(&mut self, value: Value) -> Option<Operand> {
        let (function, launch) = (self.function, self.around().launch);
        let args = &function[value].args;
        let mut input = |&arg: &Value| {
            if self.form(arg) == Form::Uniform { self.held(arg) } else { self.vector(arg) }
        };
        let inputs: Vec<Operand> = args.iter().map(&mut input).collect();
        let count = args.len() - 1;
        let words = size_of::<Printed>() / 8 * count.max(1).next_power_of_two();
        let array = self.w.reused_local(Ty::I64.times(words as u32), usize::MAX).address;
        self.each_lane(&inputs, |body, scalars| {
            let w = &mut *body.w;
            let as_bits = |w: &mut Writer, x: Operand| {
                let bits = w.reinterpret(x, Element::Int(x.ty.bits()));
                w.resize(bits, 64, false)
            };
            for (index, (&arg, &scalar)) in args.iter().zip(scalars).skip(1).enumerate() {
                let ty = PRINTED_TYPES
                    .iter()
                    .position(|&ty| ty == function[arg].ty)
                    .unwrap_or(PRINTED_TYPES.len() - 1);
                let (at, bits) = (index * size_of::<Printed>(), as_bits(w, scalar));
                w.store_at(array, at + offset_of!(Printed, ty), Ty::I64.constant(ty as u64));
                w.store_at(array, at + offset_of!(Printed, bits), bits);
            }
            let print = w.load_at(Ty::PTR, launch, offset_of!(Launch, print));
            let globals = w.load_at(Ty::PTR, launch, offset_of!(Launch, globals));
            let args = [globals, as_bits(w, scalars[0]), array, Ty::I64.constant(count as u64)];
            w.call(format_args!("i32 {print}"), Some(Ty::I32), &args)
        })
    }
}

fn fits(w: &mut Writer, [offset, size, limit]: [Operand; 3]) -> Operand {
    // One more than the last offset that fits, or 0. No allocation is large enough to wrap it.
    let beyond = w.binary_with("add", limit, 1);
    let end = w.operate("usub.sat", &[beyond, size]);
    w.compare("icmp ult", offset, end)
}
