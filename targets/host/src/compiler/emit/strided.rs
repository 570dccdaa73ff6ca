//! Accesses by all lanes at a constant stride, such as to the fields of an array of structures.

use raddle_kernel::ir::{Function, Op, Value};
use rustc_hash::FxHashMap;

use super::body::Body;
use super::guess::Guess;
use super::memory::MAX_SHUFFLED_STRIDE;
use super::writer::{Local, Operand, Ty};
use crate::compiler::isa::Isa;
use crate::compiler::schedule::Schedule;
use crate::compiler::shapes::{Form, Shapes};

/// Fewer fields than this are woven into one store.
const MAX_WOVEN: usize = 8;
/// So many fields are transposed, in loads too.
const TRANSPOSED: [usize; 2] = [8, 16];
/// The fields of a longer stride would not fit in the registers.
const MAX_GROUPED_STRIDE: i64 = 64;
/// The bytes of a register's part, for a CPU that [shuffles by parts](Isa::shuffles_by_parts).
const PART: usize = 16;

/// Runs of loads, or of stores, that between them cover every byte of their stride.
#[derive(Default)]
pub struct AccessGroups {
    /// The first load or the last store of a run has all of the run, by address. The others have
    /// none.
    members: FxHashMap<Value, Vec<Value>>,
}

impl AccessGroups {
    pub fn new(function: &Function, schedule: &Schedule, shapes: &Shapes, isa: &Isa) -> Self {
        let mut groups = Self::default();
        for block in function.reachable_blocks() {
            let mut run: Vec<Value> = Vec::new();
            let has_all_lanes = shapes.waiting(schedule.position(block)).is_empty();
            for &value in &function[block].body {
                let op = function[value].op;
                let in_stores = run.first().is_some_and(|&first| function[first].op.has_effect());
                // A store may be put off until after a check, but no load may come before its own.
                let may_pass = matches!(op, Op::Check { .. }) && in_stores;
                if op.is_pure() || matches!(op, Op::Address(_)) || may_pass {
                    continue;
                }
                let Some(fields) =
                    field_count(function, shapes, value, has_all_lanes && isa.shuffles_by_parts())
                else {
                    run.clear();
                    continue;
                };
                if run.first().is_some_and(|&first| !are_alike(function, shapes, first, value)) {
                    run.clear();
                }
                run.push(value);
                if run.len() == fields {
                    let leader = if op.has_effect() { value } else { run[0] };
                    groups.add(function, leader, std::mem::take(&mut run));
                }
            }
        }
        groups
    }

    pub fn contains(&self, access: Value) -> bool {
        self.members.contains_key(&access)
    }

    fn add(&mut self, function: &Function, leader: Value, mut run: Vec<Value>) {
        let displacement = |access: Value| match function[function[access].args[0]].op {
            Op::Address(displacement) => i64::from(displacement),
            _ => 0,
        };
        run.sort_by_key(|&access| displacement(access));
        let size = function.accessed_type(leader).size() as i64;
        if run.windows(2).all(|pair| displacement(pair[1]) - displacement(pair[0]) == size) {
            self.members.extend(run.iter().map(|&access| (access, Vec::new())));
            self.members.insert(leader, run);
        }
    }
}

/// How many accesses like `value` would cover its stride, if so many make a group.
fn field_count(
    function: &Function,
    shapes: &Shapes,
    value: Value,
    takes_fours: bool,
) -> Option<usize> {
    let is_store = match function[value].op {
        Op::Load { volatile: false } => false,
        Op::Store { volatile: false } => true,
        _ => return None,
    };
    let pointer = function[value].args[0];
    let (Op::Address(_), Form::Affine(stride) | Form::Likely(stride)) =
        (function[pointer].op, shapes.of(pointer).form)
    else {
        return None;
    };
    let size = function.accessed_type(value).size() as i64;
    let fields = usize::try_from(stride / size)
        .ok()
        .filter(|_| stride % size == 0 && stride <= MAX_GROUPED_STRIDE)?;
    (TRANSPOSED.contains(&fields)
        || takes_fours && fields == 4 && size >= 4
        || is_store && (2..MAX_WOVEN).contains(&fields))
    .then_some(fields)
}

fn are_alike(function: &Function, shapes: &Shapes, x: Value, y: Value) -> bool {
    let key = |access: Value| {
        (
            function[access].op,
            &function[function[access].args[0]].args,
            function.accessed_type(access),
            shapes.of(access).by_row,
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
            self.w.note_stores(lanes);
        }
    }

    /// The result of `load` if it is one of a group. The first does them all.
    pub fn load_in_group(&mut self, load: Value) -> Option<Operand> {
        let (members, ty) = (self.groups.members.get(&load)?.clone(), self.ty(load));
        if let Some(&lowest) = members.first() {
            let Guess { first, holds, .. } = self.guess_address(self.place(lowest))?;
            let locals: Vec<Local> = members.iter().map(|_| self.w.local(ty)).collect();
            self.loaded.extend(members.iter().map(|&m| (m, self.row)).zip(locals.iter().copied()));
            let is_full = self.is_full();
            let condition = self.both(holds, is_full);
            let together = |body: &mut Self| {
                for (&local, field) in locals.iter().zip(body.load_fields(first, ty, members.len()))
                {
                    body.w.set(local, field);
                }
                None
            };
            let apart = |body: &mut Self| {
                for (&local, &member) in locals.iter().zip(&members) {
                    let field = body.load_rarely(body.place(member), ty)?;
                    body.w.set(local, field);
                }
                None
            };
            self.either(condition, together, apart);
        }
        let local = self.loaded.remove(&(load, self.row))?;
        Some(self.w.get(local))
    }

    /// Each field of the structures that start at `first`, one for each lane.
    fn load_fields(&mut self, first: Operand, ty: Ty, fields: usize) -> Vec<Operand> {
        let size = ty.bytes() as usize;
        if !self.isa.shuffles_by_parts() || size < 4 || bytes_of(ty) <= PART {
            let vectors = (0..fields).map(|at| self.w.load_at(ty, first, at * bytes_of(ty)));
            let vectors = vectors.collect();
            return self.unzip(vectors, ty.lanes);
        }
        // The loads put each element in its part, which leaves squares to be transposed.
        let side = PART / size;
        let mut all = Vec::new();
        for field in (0..fields).step_by(side) {
            let mut load_row = |row| {
                let parts = (row..ty.lanes as usize).step_by(side).map(|lane| {
                    self.w.load_at(ty.times(side as u32), first, (lane * fields + field) * size)
                });
                let parts = parts.collect();
                self.join(parts, 1)[0]
            };
            let rows = (0..side).map(&mut load_row).collect();
            all.extend(self.unzip(rows, side as u32));
        }
        all
    }

    /// Joins a power of two of vectors in pairs, until at most `most` are left.
    fn join(&mut self, mut vectors: Vec<Operand>, most: usize) -> Vec<Operand> {
        while vectors.len() > most {
            vectors = vectors
                .chunks(2)
                .map(|pair| self.w.shuffle([pair[0], pair[1]], 0..2 * pair[0].ty.lanes))
                .collect();
        }
        vectors
    }

    /// Says whether `store` is one of a group, and emits the group if it is the last.
    pub fn store_in_group(&mut self, store: Value) -> bool {
        let Some(members) = self.groups.members.get(&store).cloned() else { return false };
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
            let vectors =
                if fields.len() < MAX_WOVEN { vec![body.weave(fields)] } else { body.zip(fields) };
            for (index, vector) in vectors.into_iter().enumerate() {
                body.w.store_at(first, index * bytes_of(vector.ty), vector);
            }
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

    /// Turns a power of two of fields into as many vectors, which in a row are what `weave` gives.
    fn zip(&mut self, mut vectors: Vec<Operand>) -> Vec<Operand> {
        let (count, lanes) = (vectors.len(), vectors[0].ty.lanes);
        for _ in 0..count.ilog2() {
            let next = (0..count).map(|index| {
                let (pair, start) = (
                    [0, count / 2].map(|half| vectors[half + index / 2]),
                    index as u32 % 2 * lanes / 2,
                );
                self.w.shuffle(pair, (0..lanes).map(|lane| lane % 2 * lanes + start + lane / 2))
            });
            vectors = next.collect();
        }
        vectors
    }

    /// Undoes [`zip`](Self::zip), in each `part` lanes by themselves.
    fn unzip(&mut self, mut vectors: Vec<Operand>, part: u32) -> Vec<Operand> {
        let (count, lanes) = (vectors.len(), vectors[0].ty.lanes);
        for _ in 0..count.ilog2() {
            let next = (0..count).map(|index| {
                let (even, odd) = (2 * index % count, u32::from(index >= count / 2));
                self.w.shuffle(
                    [vectors[even], vectors[even + 1]],
                    (0..lanes).map(|lane| {
                        let (start, at) = (lane - lane % part, 2 * (lane % part) + odd);
                        at / part * lanes + start + at % part
                    }),
                )
            });
            vectors = next.collect();
        }
        vectors
    }

    /// The first lane of each field, then the second of each, and so on.
    fn weave(&mut self, mut fields: Vec<Operand>) -> Operand {
        let (count, lanes) = (fields.len() as u32, fields[0].ty.lanes);
        fields.resize(fields.len().next_power_of_two(), fields[0]);
        let fields = self.join(fields, 2);
        self.w.shuffle(
            [fields[0], fields[1]],
            (0..count * lanes).map(|at| at % count * lanes + at / count),
        )
    }
}

fn bytes_of(vector: Ty) -> usize {
    vector.bytes() as usize * vector.lanes as usize
}
