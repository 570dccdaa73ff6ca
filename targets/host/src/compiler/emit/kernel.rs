//! The entry point: a loop over groups, and within it a nest of loops over the work-items for each
//! region.

use std::mem::offset_of;

use raddle_kernel::analysis::floating_uses;
use raddle_kernel::ir::{Exit, Function, GlobalId, Op, Query, Type};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::body::{Body, Routine, Rows, Surroundings};
use super::flow::emit_function;
use super::reports::heed;
use super::writer::{Label, Local, Operand, Ty, Writer};
use crate::abi::{Argument, ENTRY_NAME, Launch, SCRATCH_ALIGN, Span};
use crate::compiler::layout::Layout;
use crate::compiler::plan::Plan;
use crate::compiler::regions::{Region, Regions};
use crate::compiler::tile::Tile;
use crate::compiler::{Vectorized, Version};
use crate::isa::Isa;

struct Entry<'a> {
    isa: &'a Isa,
    regions: &'a Regions,
    plans: &'a [Plan],
    layout: &'a Layout,
    launch: Operand,
    scratch: Operand,
    span: Operand,
    stop: Operand,
    cells: FxHashMap<GlobalId, Local>,
    /// The floating nodes that are the same for the whole span, loaded once.
    facts: FxHashMap<(Op, Type), Operand>,
    /// How often the loop of each dimension runs.
    extents: [Operand; 3],
    calls: Vec<Routine>,
}

/// Defines the entry point, and gives the routines that it calls.
pub fn define_entry(w: &mut Writer, kernel: &Vectorized<'_>) -> Vec<Routine> {
    let parameters @ [launch, scratch, span] = [(); 3].map(|()| w.register(Ty::PTR));
    let mut general = Entry::new(w, kernel.isa, &kernel.general, parameters);
    let mut interior = kernel.interior.as_ref().map(|(test, version)| {
        let mut entry = Entry::new(w, kernel.isa, version, parameters);
        entry.load_facts(w, test);
        (test, entry)
    });
    let first = w.load_at(Ty::I64, span, offset_of!(Span, first_group));
    let count = w.load_at(Ty::I64, span, offset_of!(Span, count));
    w.count(count, 1, |w, index| {
        let group = w.binary("add", first, index);
        let [inside, at_edge, done] = [(); 3].map(|()| w.label());
        if let Some((test, entry)) = &mut interior {
            let passes = entry.run_test(w, test, group);
            w.expect(passes, inside, at_edge);
            w.start(inside);
            entry.run_group(w, group, done);
            w.start(at_edge);
        }
        general.run_group(w, group, done);
        w.start(done);
    });
    w.line(format_args!("ret i32 0"));
    w.finish_function(format_args!(
        "i32 @{ENTRY_NAME}(ptr noalias {launch}, ptr noalias align {SCRATCH_ALIGN} {scratch}, ptr noalias {span})"
    ));
    general
        .calls
        .into_iter()
        .chain(interior.into_iter().flat_map(|(_, entry)| entry.calls))
        .collect()
}

fn extents(w: &mut Writer, regions: &Regions, span: Operand) -> [Operand; 3] {
    let mut sizes: [Operand; 3] =
        std::array::from_fn(|d| w.load_at(Ty::I64, span, offset_of!(Span, local_size) + 8 * d));
    if regions.geometry.is_flat {
        let plane = w.binary("mul", sizes[0], sizes[1]);
        sizes[0] = w.binary("mul", plane, sizes[2]);
    }
    std::array::from_fn(|d| {
        regions.geometry.extent(d).map_or(sizes[d], |known| Ty::I64.constant(known.into()))
    })
}

impl<'a> Entry<'a> {
    fn new(
        w: &mut Writer,
        isa: &'a Isa,
        version: &'a Version,
        [launch, scratch, span]: [Operand; 3],
    ) -> Self {
        let Version { regions, plans, layout } = version;
        let cells = regions.cells.iter().map(|&(id, ty)| (id, w.local(Ty::of(ty)))).collect();
        let extents = extents(w, regions, span);
        let (facts, calls) = (FxHashMap::default(), Vec::new());
        let mut entry = Self {
            isa,
            regions,
            plans,
            layout,
            launch,
            scratch,
            span,
            stop: w.load_at(Ty::PTR, launch, offset_of!(Launch, stop)),
            cells,
            facts,
            extents,
            calls,
        };
        regions.cells.iter().for_each(|(id, _)| w.clear(entry.cells[id]));
        regions.all.iter().for_each(|region| entry.load_facts(w, &region.function));
        entry
    }

    fn load_facts(&mut self, w: &mut Writer, function: &Function) {
        for value in floating_uses(function) {
            let node = &function[value];
            if !self.facts.contains_key(&(node.op, node.ty))
                && let Some(operand) = self.load_fact(w, node.op, node.ty)
            {
                self.facts.insert((node.op, node.ty), operand);
            }
        }
    }

    fn load_fact(&self, w: &mut Writer, op: Op, ty: Type) -> Option<Operand> {
        let argument = |w: &mut Writer, index: u32, ty: Ty, field: usize| {
            let arguments = w.load_at(Ty::PTR, self.launch, offset_of!(Launch, arguments));
            w.load_at(ty, arguments, index as usize * size_of::<Argument>() + field)
        };
        let (record, field, dimension) = match op {
            Op::Const(bits) => return Some(Ty::of(ty).constant(bits)),
            Op::Global(id) => return Some(self.variable(w, id)),
            Op::Argument(index) if ty == Type::Ptr(raddle_kernel::ir::Space::Local) => {
                let offset = argument(w, index, Ty::I64, offset_of!(Argument, address));
                return Some(w.offset(self.scratch, offset));
            }
            Op::Argument(index) => {
                return Some(argument(w, index, Ty::PTR, offset_of!(Argument, address)));
            }
            Op::ArgumentSize(index) => {
                return Some(argument(w, index, Ty::I64, offset_of!(Argument, size)));
            }
            Op::ArgumentField { argument: index, offset } => {
                let bytes = argument(w, index, Ty::PTR, offset_of!(Argument, address));
                return Some(w.load_at(Ty::of(ty), bytes, offset as usize));
            }
            Op::Query(Query::GroupId(d @ 1..)) => (self.span, offset_of!(Span, first_group), d),
            Op::Query(Query::LocalSize(d)) => (self.span, offset_of!(Span, local_size), d),
            Op::Query(Query::GlobalSize(d)) => (self.launch, offset_of!(Launch, global_size), d),
            Op::Query(Query::GlobalOffset(d)) => {
                (self.launch, offset_of!(Launch, global_offset), d)
            }
            Op::Query(Query::GroupCount(d)) => (self.launch, offset_of!(Launch, group_count), d),
            Op::Query(Query::EnqueuedLocalSize(d)) => {
                (self.launch, offset_of!(Launch, enqueued_local_size), d)
            }
            Op::Query(Query::Dimensions) => (self.launch, offset_of!(Launch, dimensions), 0),
            _ => return None,
        };
        Some(w.load_at(Ty::I64, record, field + 8 * usize::from(dimension)))
    }

    fn variable(&self, w: &mut Writer, id: GlobalId) -> Operand {
        if let Some(cell) = self.cells.get(&id) {
            return cell.address;
        }
        let Some(offset) = self.layout.offset(id) else {
            let variables = w.load_at(Ty::PTR, self.launch, offset_of!(Launch, variables));
            return w.load_at(Ty::PTR, variables, 8 * id.index());
        };
        let start = w.offset_by(self.scratch, offset as i64);
        let align = self.regions.module.globals[id.index()].align;
        if align <= SCRATCH_ALIGN {
            return start;
        }
        let address = w.reinterpret(start, Ty::I64.element);
        let negated = w.binary("sub", Ty::I64.constant(0), address);
        let padding = w.binary_with("and", negated, align - 1);
        w.offset(start, padding)
    }

    /// Gives what `test`, a function of one block, returns for the group.
    fn run_test(&self, w: &mut Writer, test: &Function, group: Operand) -> Operand {
        let plan = Plan::with_tile(test, self.regions.facts(), Tile::SCALAR);
        let mut body = Body::new(w, self.isa, test, &plan);
        for value in floating_uses(test) {
            let fact = self.facts.get(&(test[value].op, test[value].ty));
            body.bind(value, smallvec![fact.copied().unwrap_or(group)]);
        }
        test.body().for_each(|value| body.node(value, None, false));
        let Exit::Return(results) = &test[Function::ENTRY].exit else {
            unreachable!("a test has one block")
        };
        body.held(results[0])
    }

    /// Runs a group, and goes on at `done`.
    fn run_group(&mut self, w: &mut Writer, group: Operand, done: Label) {
        let (regions, plans) = (self.regions, self.plans);
        let mut labels: Vec<Label> = regions.all.iter().map(|_| w.label()).collect();
        w.jump(labels[0]);
        let starts = labels.clone();
        labels[0] = done;
        for (((region, plan), start), index) in regions.all.iter().zip(plans).zip(starts).zip(0..) {
            w.start(start);
            // Any loop over barriers has a region that leads back. Region 0 stands for the end.
            if region.successors.iter().any(|next| (1..=index).contains(next)) {
                heed(w, self.stop);
            }
            w.clear(self.cells[&regions.next]);
            self.run_region(w, region, plan, group);
            for (written, read) in &region.commits {
                let value = w.get(self.cells[written]);
                w.set(self.cells[read], value);
            }
            let next = w.get(self.cells[&regions.next]);
            let (&default, others) = region.successors.split_first().unwrap_or((&0, &[]));
            let cases: String = others
                .iter()
                .map(|&index| format!(" i32 {index}, {}", labels[index as usize]))
                .collect();
            w.line(format_args!("switch {next:#}, {} [{cases} ]", labels[default as usize]));
        }
    }

    fn run_region(&mut self, w: &mut Writer, region: &Region, plan: &Plan, group: Operand) {
        let extents = self.extents;
        w.count(extents[2], 1, |w, z| {
            w.count(extents[1], plan.tile.rows, |w, y| {
                w.count_until(extents[0], plan.tile.width, |w, x| {
                    self.run_tile(w, region, plan, group, [x, y, z])
                });
            });
        });
    }

    /// Gives the region's first idle id, if it has one.
    fn run_tile(
        &mut self,
        w: &mut Writer,
        region: &Region,
        plan: &Plan,
        group: Operand,
        [x, y, z]: [Operand; 3],
    ) -> Option<Operand> {
        let (function, tile) = (&region.function, plan.tile);
        let ys: Rows =
            (0..tile.rows).map(|row| w.binary_with("add nuw nsw", y, row.into())).collect();
        let planes = w.binary("mul", z, self.extents[1]);
        let first_item = |&y: &Operand| {
            let rows = w.binary("add", planes, y);
            let before = w.binary("mul", rows, self.extents[0]);
            w.binary("add", before, x)
        };
        let items = ys.iter().map(first_item).collect();
        let mut body = Body::new(w, self.isa, function, plan);
        let Self { launch, scratch, span, stop, .. } = *self;
        body.surroundings = Some(Surroundings {
            launch,
            span,
            stop,
            scratch,
            local_start: self.layout.local_start,
            group,
            items,
        });
        for value in floating_uses(function) {
            let rows = match function[value].op {
                Op::Query(Query::GroupId(0)) => smallvec![group],
                Op::Query(Query::LocalId(0)) => smallvec![x],
                Op::Query(Query::LocalId(1)) => ys.clone(),
                Op::Query(Query::LocalId(_)) => smallvec![z],
                Op::Query(Query::Lane) => {
                    (0..tile.rows).map(|row| Ty::I64.constant((row * tile.width).into())).collect()
                }
                op => smallvec![self.facts[&(op, function[value].ty)]],
            };
            body.bind(value, rows);
        }
        let has_tail = self.extents[0]
            .as_constant()
            .map_or(tile.width > 1, |extent| extent % u64::from(tile.width) != 0);
        let on = has_tail.then(|| {
            let left = body.w.binary("sub", self.extents[0], x);
            let left = body.w.resize(left, 32, false);
            let left = body.w.splat(left, tile.width);
            let is_inside = body.w.compare("icmp slt", left.ty.ramp(0, 1), left);
            body.mask_of(is_inside)
        });
        emit_function(&mut body, on);
        self.calls.append(&mut body.calls);
        region.first_idle.map(|first| body.held(first))
    }
}
