//! Accesses by all lanes at a constant stride, such as to the fields of an array of structures.

use raddle_kernel::ir::{Function, Op, Value};
use rustc_hash::FxHashMap;

use super::body::Body;
use super::guess::Guess;
use super::memory::MAX_SHUFFLED_STRIDE;
use super::writer::{Operand, Ty};
use crate::compiler::shapes::{Form, Shapes};

/// The most fields that are woven into one store.
const MAX_FIELDS: i64 = 8;

/// Runs of stores that between them fill every byte of their stride.
#[derive(Default)]
pub struct StoreGroups {
    /// The last store of a run has all its stores, by address. The others have none.
    members: FxHashMap<Value, Vec<Value>>,
}

impl StoreGroups {
    pub fn new(function: &Function, shapes: &Shapes) -> Self {
        let mut groups = Self::default();
        for block in function.reachable_blocks() {
            let mut run: Vec<Value> = Vec::new();
            for &value in &function[block].body {
                let op = function[value].op;
                if op.is_pure() || matches!(op, Op::Address(_) | Op::Check { .. }) {
                    continue;
                }
                let Some(fields) = field_count(function, shapes, value) else {
                    run.clear();
                    continue;
                };
                if run.first().is_some_and(|&first| !are_alike(function, shapes, first, value)) {
                    run.clear();
                }
                run.push(value);
                if run.len() == fields {
                    groups.add(function, value, std::mem::take(&mut run));
                }
            }
        }
        groups
    }

    pub fn contains(&self, store: Value) -> bool {
        self.members.contains_key(&store)
    }

    fn add(&mut self, function: &Function, last: Value, mut run: Vec<Value>) {
        let displacement = |store: Value| match function[function[store].args[0]].op {
            Op::Address(displacement) => i64::from(displacement),
            _ => 0,
        };
        run.sort_by_key(|&store| displacement(store));
        let size = function.accessed_type(last).size() as i64;
        if run.windows(2).all(|pair| displacement(pair[1]) - displacement(pair[0]) == size) {
            self.members.extend(run.iter().map(|&store| (store, Vec::new())));
            self.members.insert(last, run);
        }
    }
}

/// How many stores like `value` would fill its stride.
fn field_count(function: &Function, shapes: &Shapes, value: Value) -> Option<usize> {
    let pointer = *function[value]
        .args
        .first()
        .filter(|_| function[value].op == Op::Store { volatile: false })?;
    let (Op::Address(_), Form::Affine(stride) | Form::Likely(stride)) =
        (function[pointer].op, shapes.of(pointer).form)
    else {
        return None;
    };
    let size = function.accessed_type(value).size() as i64;
    (stride % size == 0 && (2..=MAX_FIELDS).contains(&(stride / size)))
        .then_some((stride / size) as usize)
}

fn are_alike(function: &Function, shapes: &Shapes, x: Value, y: Value) -> bool {
    let key = |store: Value| {
        (
            &function[function[store].args[0]].args,
            function.accessed_type(store),
            shapes.of(store).by_row,
        )
    };
    key(x) == key(y)
}

impl Body<'_> {
    pub fn load_strided(&mut self, first: Operand, stride: i64, ty: Ty) -> Operand {
        let (size, lanes) = (ty.bytes() as i64, ty.lanes);
        match (stride % size == 0).then_some(stride / size) {
            Some(0) => {
                let one = self.w.load(ty.scalar(), first);
                self.w.splat(one, lanes)
            }
            Some(1) => self.w.load(ty, first),
            Some(-1) => {
                let start = self.w.offset_by(first, stride * i64::from(lanes - 1));
                let all = self.w.load(ty, start);
                self.w.shuffle([all; 2], (0..lanes).rev())
            }
            Some(step @ 2..=MAX_SHUFFLED_STRIDE) => {
                // The second half starts early, so that it ends with the last lane's element.
                let (step, half) = (step as u32, ty.times(lanes / 2 * step as u32));
                let early = step - 1;
                let second = self.w.offset_by(first, i64::from(half.lanes - early) * size);
                let halves = [first, second].map(|start| self.w.load(half, start));
                self.w.shuffle(
                    halves,
                    (0..lanes).map(|lane| lane * step + if lane < lanes / 2 { 0 } else { early }),
                )
            }
            _ => self.w.assemble(ty, |w, lane| {
                let pointer = w.offset_by(first, stride.wrapping_mul(lane.into()));
                w.load(ty.scalar(), pointer)
            }),
        }
    }

    pub fn store_strided(&mut self, first: Operand, stride: i64, data: Operand) {
        let (size, lanes) = (data.ty.bytes() as i64, data.ty.lanes);
        if stride == size {
            self.w.store(first, data);
        } else if stride == -size {
            let start = self.w.offset_by(first, stride * i64::from(lanes - 1));
            let reversed = self.w.shuffle([data; 2], (0..lanes).rev());
            self.w.store(start, reversed);
        } else {
            for lane in 0..lanes {
                let (pointer, element) = (
                    self.w.offset_by(first, stride.wrapping_mul(lane.into())),
                    self.w.lane(data, lane),
                );
                self.w.store(pointer, element);
            }
        }
    }

    /// Says whether `store` is one of a group, and emits the group if it is the last.
    pub fn store_in_group(&mut self, store: Value) -> bool {
        let Some(members) = self.store_groups.members.get(&store).cloned() else { return false };
        let Some(Guess { first, holds, .. }) =
            members.first().and_then(|&first| self.guess_address(self.place(first)))
        else {
            return true;
        };
        let is_full = self.is_full();
        let condition = self.both(holds, is_full);
        let woven = |body: &mut Self| {
            let fields: Vec<Operand> =
                members.iter().map(|&member| body.vector(body.function[member].args[1])).collect();
            let all = body.weave(fields);
            body.w.store(first, all);
            None
        };
        let apart = |body: &mut Self| {
            members.iter().for_each(|&member| {
                body.store_each(body.place(member), body.function[member].args[1], false)
            });
            None
        };
        self.either(condition, woven, apart);
        true
    }

    /// The first lane of each field, then the second of each, and so on.
    fn weave(&mut self, mut fields: Vec<Operand>) -> Operand {
        let (count, lanes) = (fields.len() as u32, fields[0].ty.lanes);
        fields.resize(fields.len().next_power_of_two(), fields[0]);
        while fields.len() > 2 {
            fields = fields
                .chunks(2)
                .map(|pair| self.w.shuffle([pair[0], pair[1]], 0..2 * pair[0].ty.lanes))
                .collect();
        }
        self.w.shuffle(
            [fields[0], fields[1]],
            (0..count * lanes).map(|at| at % count * lanes + at / count),
        )
    }
}
