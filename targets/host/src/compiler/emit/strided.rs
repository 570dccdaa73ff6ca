//! Accesses by all lanes at a constant stride, such as to the fields of an array of structures.

use raddle_kernel::ir::Value;

use super::body::Body;
use super::guess::Guess;
use super::writer::{Local, Operand, Ty};
use crate::compiler::access_groups::{MAX_SHUFFLED_STRIDE, MAX_WOVEN};

/// The bytes of a register's part, for a CPU that [shuffles by parts](Isa::shuffles_by_parts).
const PART: usize = 16;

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
            self.store_vector(first, 0, data);
        } else if stride == -size {
            let start = self.w.offset_by(first, stride * i64::from(lanes - 1));
            let reversed = self.w.shuffle([data; 2], (0..lanes).rev());
            self.store_vector(start, 0, reversed);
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
                body.store_vector(first, index * bytes_of(vector.ty), vector);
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
