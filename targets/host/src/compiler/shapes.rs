//! How each value differs among the work-items that run together, and where they part ways.
//!
//! The two depend on each other: a branch on a value that differs leaves lanes waiting, and a
//! parameter of a block that lanes reach at different times differs.

use raddle_kernel::analysis::{Bounds, floating_uses};
use raddle_kernel::ir::{
    BinaryOp, Block, Conversion, Exit, Function, GlobalId, GroupOp, Op, Query, Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::schedule::{Position, RETURNED, Schedule};

/// The largest stride of an [`Op::Address`] that keeps all lanes within the margin of its range.
const MAX_ADDRESS_STRIDE: u64 = 1 << 14;

/// How a value changes from one lane of a row to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Uniform,
    /// By this much, with the wrap of its type.
    Affine(i64),
    /// Often by this much, which a test at run time can confirm.
    Likely(i64),
    Varying,
}

impl Form {
    /// Whether the value is held as one scalar, that of the first lane.
    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Uniform | Self::Affine(_))
    }

    /// The step from lane to lane, sure or likely.
    pub fn stride(self) -> Option<i64> {
        match self {
            Self::Uniform => Some(0),
            Self::Affine(stride) | Self::Likely(stride) => Some(stride),
            Self::Varying => None,
        }
    }

    fn of(stride: Option<i64>, is_sure: bool) -> Self {
        match stride {
            Some(0) if is_sure => Self::Uniform,
            Some(stride) if is_sure => Self::Affine(stride),
            Some(stride) => Self::Likely(stride),
            None => Self::Varying,
        }
    }

    fn doubted(self) -> Self {
        Self::of(self.stride(), false)
    }

    /// The form of a value that is one or the other, in all lanes alike.
    fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Uniform, any) | (any, Self::Uniform) => any.doubted(),
            _ if self.stride() == other.stride() => self.doubted(),
            _ => Self::Varying,
        }
    }

    /// The form of a value that is this in some lanes and something like it in others.
    fn mixed(self) -> Self {
        if self.stride() == Some(0) { Self::Varying } else { self.doubted() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub form: Form,
    /// Whether it also differs from one row of work-items to the next.
    pub by_row: bool,
}

impl Shape {
    pub const UNIFORM: Self = Self { form: Form::Uniform, by_row: false };
}

/// The work-items that are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Among {
    /// One: everything is uniform.
    One,
    /// Neighbours in dimension 0.
    Row,
    /// Several such rows, which are neighbours in dimension 1.
    Rows,
    /// A whole group. Its work-items run at different times, so a race can make the loads from one
    /// address differ.
    Group { trusts_loads: bool },
}

/// The blocks at which other lanes may be waiting, in order.
pub type Waiting = SmallVec<[Position; 4]>;

/// What is known beside the function.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub bounds: Bounds,
    /// The likely strides of the values in some variables.
    pub hints: &'a FxHashMap<GlobalId, i64>,
}

pub struct Shapes {
    values: Vec<Option<Shape>>,
    waiting: Vec<Waiting>,
}

impl Shapes {
    pub fn new(function: &Function, schedule: &Schedule, among: Among, facts: Facts<'_>) -> Self {
        let shapes = Self {
            values: vec![None; function.value_count()],
            waiting: vec![Waiting::new(); schedule.order.len()],
        };
        let mut analysis = Analysis { function, schedule, among, facts, shapes, changed: true };
        for value in
            floating_uses(function).into_iter().chain(function[Function::ENTRY].params.clone())
        {
            analysis.shapes.values[value.index()] = Some(analysis.of_node(value));
        }
        while std::mem::take(&mut analysis.changed) {
            schedule.order.iter().for_each(|&block| analysis.visit(block));
        }
        analysis.shapes
    }

    pub fn of(&self, value: Value) -> Shape {
        self.values[value.index()].unwrap_or(Shape::UNIFORM)
    }

    /// Where other lanes may wait while the block at `position` runs. If nowhere, all lanes run it.
    pub fn waiting(&self, position: Position) -> &[Position] {
        &self.waiting[position as usize]
    }

    /// Whether lanes may take different edges of `exit`.
    pub fn diverges(&self, exit: &Exit) -> bool {
        matches!(exit, Exit::Branch(condition, _) if self.of(*condition) != Shape::UNIFORM)
    }
}

struct Analysis<'a> {
    function: &'a Function,
    schedule: &'a Schedule,
    among: Among,
    facts: Facts<'a>,
    shapes: Shapes,
    changed: bool,
}

impl Analysis<'_> {
    fn visit(&mut self, block: Block) {
        let data = &self.function[block];
        for &value in &data.body {
            self.shapes.values[value.index()] = Some(self.of_node(value));
        }
        let waiting = self.shapes.waiting[self.schedule.position(block) as usize].clone();
        let targets: Waiting =
            data.exit.edges().iter().map(|edge| self.schedule.position(edge.to)).collect();
        let diverges = self.shapes.diverges(&data.exit);
        for (edge, target) in data.exit.edges().iter().zip(&targets) {
            let meets_others = waiting.contains(target) || diverges && targets[0] == targets[1];
            for (&param, &arg) in self.function[edge.to].params.iter().zip(&edge.args) {
                self.pass(param, arg, meets_others);
            }
        }
        // The block is skipped when it has no lanes.
        self.go_on(&waiting, &[]);
        match data.exit {
            Exit::Return(_) if !waiting.is_empty() => self.go_on(&waiting, &[RETURNED]),
            _ if diverges => self.go_on(&waiting, &targets),
            _ => targets.iter().for_each(|&target| self.go_on(&waiting, &[target])),
        }
    }

    /// Goes on with the earliest of these blocks, while the others wait.
    fn go_on(&mut self, waiting: &[Position], targets: &[Position]) {
        let all = || waiting.iter().chain(targets).copied();
        let Some(next) = all().min().filter(|&next| next != RETURNED) else { return };
        let known = &mut self.shapes.waiting[next as usize];
        for other in all().filter(|&other| other != next) {
            if let Err(place) = known.binary_search(&other) {
                known.insert(place, other);
                self.changed = true;
            }
        }
    }

    fn pass(&mut self, param: Value, arg: Value, meets_others: bool) {
        let mut shape = self.shapes.of(arg);
        if meets_others {
            shape = Shape { form: shape.form.mixed(), by_row: self.among == Among::Rows };
        }
        let known = &mut self.shapes.values[param.index()];
        if let Some(old) = *known {
            shape = Shape { form: old.form.join(shape.form), by_row: old.by_row || shape.by_row };
        }
        self.changed |= known.replace(shape) != Some(shape);
    }

    fn of_node(&self, value: Value) -> Shape {
        let node = &self.function[value];
        let own = |form| Shape { form, by_row: self.among == Among::Rows };
        match (node.op, self.among) {
            (_, Among::One) => Shape::UNIFORM,
            (Op::Param | Op::Atomic { .. } | Op::Print, _) => own(Form::Varying),
            (Op::Load { volatile }, Among::Group { trusts_loads }) if volatile || !trusts_loads => {
                own(Form::Varying)
            }
            (Op::Query(Query::LocalId(_) | Query::Lane) | Op::Group(..), Among::Group { .. }) => {
                own(Form::Varying)
            }
            (Op::Query(Query::LocalId(0)), _) => Shape { form: Form::Affine(1), by_row: false },
            (Op::Query(Query::LocalId(1)), _) => own(Form::Uniform),
            (Op::Query(Query::Lane), _) => own(Form::Affine(1)),
            (Op::Group(_, GroupOp::Ballot), _) => Shape::UNIFORM,
            _ => Shape {
                form: self.form_of(value),
                by_row: node.args.iter().any(|&arg| self.shapes.of(arg).by_row),
            },
        }
    }

    fn form_of(&self, value: Value) -> Form {
        use BinaryOp::*;
        let node = &self.function[value];
        let form = |index: usize| self.shapes.of(node.args[index]).form;
        let forms = || (0..node.args.len()).map(form);
        if forms().all(|form| form == Form::Uniform) {
            return Form::Uniform;
        }
        let is_sure = forms().all(Form::is_scalar);
        let linear = |stride: Option<i64>| {
            Form::of(stride.map(|stride| node.ty.signed(stride as u64)), is_sure)
        };
        let both = |combine: fn(i64, i64) -> i64| {
            linear(form(0).stride().zip(form(1).stride()).map(|(x, y)| combine(x, y)))
        };
        match node.op {
            Op::Group(_, GroupOp::Shuffle) if forms().any(|form| form == Form::Uniform) => {
                Form::Uniform
            }
            Op::Load { .. } => self.hint(node.args[0]).map_or(Form::Varying, Form::Likely),
            _ if !node.ty.is_int() && !node.ty.is_ptr() => Form::Varying,
            Op::Binary(Add) | Op::PtrAdd => both(i64::wrapping_add),
            Op::Binary(Sub) => both(i64::wrapping_sub),
            Op::Binary(Mul) if let Some(factor) = self.function.as_constant(node.args[1]) => {
                linear(form(0).stride().map(|stride| stride.wrapping_mul(factor as i64)))
            }
            Op::Binary(_) if forms().all(|form| form.stride() == Some(0)) => Form::Likely(0),
            Op::Binary(UMin | UMax | SMin | SMax) if form(0).stride() == Some(0) => {
                form(1).doubted()
            }
            Op::Binary(UMin | UMax | SMin | SMax) if form(1).stride() == Some(0) => {
                form(0).doubted()
            }
            Op::Binary(op) if form(1) == Form::Uniform => {
                self.of_division(op, form(0), node.args[1])
            }
            Op::Select if form(0) == Form::Uniform => form(1).join(form(2)),
            Op::Select => form(1).join(form(2)).mixed(),
            Op::Address(_)
                if form(1).stride().is_some_and(|s| s.unsigned_abs() <= MAX_ADDRESS_STRIDE) =>
            {
                form(1)
            }
            Op::Convert(Conversion::Truncate | Conversion::Bitcast) => linear(form(0).stride()),
            Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend) => {
                let from: Type = self.function[node.args[0]].ty;
                let cannot_wrap =
                    self.facts.bounds.upper(self.function, node.args[0]) <= from.mask() >> 1;
                if cannot_wrap { form(0) } else { form(0).doubted() }
            }
            _ => Form::Varying,
        }
    }

    /// Splitting an index into a row and a column mostly leaves one row and neighbouring columns.
    fn of_division(&self, op: BinaryOp, form: Form, by: Value) -> Form {
        use BinaryOp::*;
        const SHORTEST_ROW: u64 = 16;
        let constant = self.function.as_constant(by);
        let row_length = match op {
            UDiv | SDiv | URem | SRem => constant,
            UShr | SShr => constant.map(|count| 1 << count.min(63)),
            And => constant.map(|bits| 1 << bits.trailing_ones().min(63)),
            _ => return Form::Varying,
        };
        match op {
            _ if form.stride() != Some(1)
                || row_length.is_some_and(|length| length < SHORTEST_ROW) =>
            {
                Form::Varying
            }
            URem | SRem | And => Form::Likely(1),
            _ => Form::Likely(0),
        }
    }

    fn hint(&self, pointer: Value) -> Option<i64> {
        let node = &self.function[pointer];
        let Op::Global(id) = self.function[*node.args.first()?].op else { return None };
        self.facts.hints.get(&id).copied()
    }
}
