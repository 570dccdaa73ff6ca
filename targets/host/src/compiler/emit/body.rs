//! The state of emitting one function for one tile of work-items, and how its values are held.
//!
//! A value has one operand, or one for each row if it differs by row. A uniform or affine value is
//! the scalar of its first lane, and any other is a vector. Only lanes that are on hold a meaning,
//! but none holds poison.

use raddle_kernel::ir::{Function, GroupOp, MathFn, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::writer::{Local, Operand, Ty, Writer};
use crate::compiler::access_groups::AccessGroups;
use crate::compiler::plan::Plan;
use crate::compiler::prefetches::Prefetches;
use crate::compiler::shapes::{Form, Shape};
use crate::compiler::tile::Tile;
use crate::isa::Isa;

/// One operand for all rows, or one for each.
pub type Rows = SmallVec<[Operand; 1]>;

/// A maths function of a type, at a width.
pub type Routine = (MathFn, Type, u32);

/// What a kernel's code can reach, and a maths routine's cannot.
pub struct Surroundings {
    pub launch: Operand,
    pub span: Operand,
    /// The address of the flag that cancels the launch.
    pub stop: Operand,
    pub scratch: Operand,
    /// Where in scratch private memory ends and local memory starts.
    pub local_start: u64,
    /// The group's id in dimension 0.
    pub group: Operand,
    /// The linear local id of each row's first lane.
    pub items: Rows,
}

pub struct Body<'a> {
    pub w: &'a mut Writer,
    pub isa: &'a Isa,
    pub function: &'a Function,
    pub plan: &'a Plan,
    pub tile: Tile,
    pub surroundings: Option<Surroundings>,
    /// Each call of a routine so far.
    pub calls: Vec<Routine>,
    /// The row that is being emitted.
    pub row: usize,
    /// The lanes of that row that are on, unless all are. At least one is.
    pub mask: Option<Operand>,
    pub groups: AccessGroups,
    pub prefetches: Prefetches,
    /// What a group has loaded ahead, by the load and the row.
    pub loaded: FxHashMap<(Value, usize), Local>,
    values: Vec<Rows>,
}

impl<'a> Body<'a> {
    pub fn new(w: &'a mut Writer, isa: &'a Isa, function: &'a Function, plan: &'a Plan) -> Self {
        Self {
            w,
            isa,
            function,
            plan,
            tile: plan.tile,
            surroundings: None,
            calls: Vec::new(),
            row: 0,
            mask: None,
            groups: AccessGroups::new(function, &plan.schedule, &plan.shapes, isa),
            prefetches: Prefetches::new(function, plan),
            loaded: FxHashMap::default(),
            values: vec![Rows::new(); function.value_count()],
        }
    }

    pub fn bind(&mut self, value: Value, rows: Rows) {
        self.values[value.index()] = rows;
    }

    pub fn shape(&self, value: Value) -> Shape {
        self.plan.shapes.of(value)
    }

    pub fn form(&self, value: Value) -> Form {
        self.shape(value).form
    }

    /// How many operands `value` has.
    pub fn rows_of(&self, value: Value) -> usize {
        if self.shape(value).by_row { self.tile.rows as usize } else { 1 }
    }

    /// The type of the operands of `value`.
    pub fn ty(&self, value: Value) -> Ty {
        match self.function[value].ty {
            ty if self.form(value).is_scalar() => Ty::of(ty),
            Type::Bool => self.mask_type(),
            ty => Ty::of(ty).times(self.tile.width),
        }
    }

    /// `value` in this row, as it is held.
    pub fn held(&self, value: Value) -> Operand {
        let rows = &self.values[value.index()];
        rows[self.row.min(rows.len() - 1)]
    }

    /// `value` in this row, with a lane for each work-item.
    pub fn vector(&mut self, value: Value) -> Operand {
        let held = self.held(value);
        match self.form(value) {
            _ if self.tile.width == 1 => held,
            Form::Uniform if held.ty == Ty::BOOL => {
                let lane = self.w.resize(held, self.mask_type().bits(), true);
                self.w.splat(lane, self.tile.width)
            }
            Form::Uniform => self.w.splat(held, self.tile.width),
            Form::Affine(stride) => self.w.ramp(held, stride, self.tile.width),
            Form::Likely(_) | Form::Varying => held,
        }
    }

    /// `value`, held in the way that `user` is.
    pub fn held_like(&mut self, value: Value, user: Value) -> Operand {
        if self.form(user).is_scalar() { self.held(value) } else { self.vector(value) }
    }

    /// Emits a node for each row that needs it. `masks` has the lanes that are on in each row.
    /// `rows_differ` says that some of those rows may have none.
    pub fn node(&mut self, value: Value, masks: Option<&Rows>, rows_differ: bool) {
        let op = self.function[value].op;
        if matches!(op, Op::Address(_)) {
            return;
        }
        let is_check = matches!(op, Op::Check { .. });
        let count =
            if is_check && rows_differ { self.tile.rows as usize } else { self.rows_of(value) };
        let mut rows = Rows::new();
        for row in 0..count {
            self.row = row;
            self.mask = match masks {
                Some(masks) if !op.is_pure() && count == 1 && rows_differ => {
                    Some(self.union(masks))
                }
                Some(masks) if !op.is_pure() => Some(masks[row]),
                _ => None,
            };
            rows.extend(match self.mask {
                Some(mask) if count > 1 && rows_differ => self.node_unless_empty(value, mask),
                _ => self.node_in_row(value),
            });
        }
        if self.surroundings.is_some() {
            self.w.cut_if_long(&rows);
        }
        self.bind(value, rows);
    }

    fn node_unless_empty(&mut self, value: Value, mask: Operand) -> Option<Operand> {
        let ty = (self.function[value].ty != Type::Void).then(|| self.ty(value));
        let any = self.any(mask);
        self.either(Some(any), |body| body.node_in_row(value), |_| ty.map(|ty| ty.constant(0)))
    }

    fn node_in_row(&mut self, value: Value) -> Option<Operand> {
        let node = &self.function[value];
        self.prefetch(value);
        match node.op {
            Op::Load { volatile } => return Some(self.load(value, volatile)),
            Op::Store { volatile } => self.store(value, volatile),
            Op::Atomic { op, relaxed } => return self.atomic(value, op, relaxed),
            Op::Check { writes } => self.check(value, writes),
            Op::Fence => self.w.line(format_args!("fence seq_cst")),
            // The lanes of a sub-group are in step already.
            Op::Barrier(_) => {}
            Op::Group(_, GroupOp::Ballot) => return Some(self.ballot(node.args[0])),
            Op::Group(..) => return Some(self.shuffle(value)),
            Op::Print => return self.print(value),
            _ => return Some(self.pure(value)),
        }
        None
    }

    /// `if condition { usual } else { rare }`. No condition is a true one.
    pub fn either(
        &mut self,
        condition: Option<Operand>,
        usual: impl FnOnce(&mut Self) -> Option<Operand>,
        rare: impl FnOnce(&mut Self) -> Option<Operand>,
    ) -> Option<Operand> {
        let Some(condition) = condition else { return usual(self) };
        let [yes, no, after] = [(); 3].map(|()| self.w.label());
        self.w.expect(condition, yes, no);
        self.w.start(yes);
        let first = usual(self).map(|result| (result, self.w.fall_into_block()));
        self.w.jump(after);
        self.w.start(no);
        let second = rare(self).map(|result| (result, self.w.fall_into_block()));
        self.w.jump(after);
        self.w.start(after);
        Some(self.w.phi(first?, second?))
    }
}

pub fn routine_name((function, ty, width): Routine) -> String {
    format!("@{}.{ty}.{width}", function.name())
}
