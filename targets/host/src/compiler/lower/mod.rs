//! Turns a kernel into one scalar function that knows the host's memory and the size of its groups.
//!
//! Afterwards every variable is one of the unit's, and belongs to the whole group: a private one
//! holds a part for each work-item. The only collective operations left are barriers, and a
//! sub-group's ballots and shuffles.

mod aliases;
mod collectives;
mod forward;
mod ids;
mod inductions;
mod interior;
mod invariants;
mod offsets;
mod packing;
mod private;
mod ranges;
mod trips;

pub use ids::Geometry;
use interior::Interior;

use raddle_kernel::ir::{
    Builder, Exit, Function, FunctionId, Global, GlobalId, Kernel, Module, Op, Scope, Space, Type,
    Value,
};
use raddle_kernel::passes::{self, Context, TooLarge};

use super::{Local, Variant};

/// A lowered function.
pub struct Unit {
    /// The variables alone: the source module's, then those that lowering adds.
    pub module: Module,
    pub function: Function,
    pub geometry: Geometry,
    /// The most work-items that may run at once, where their private memory sets a limit.
    pub lane_limit: Option<u32>,
}

impl Unit {
    fn new(module: &Module, function: Function, geometry: Geometry) -> Self {
        let module = Module::of_globals(module.globals.clone());
        Self { module, function, geometry, lane_limit: None }
    }

    fn run(&mut self, pass: fn(&Context<'_>, &mut Function)) {
        pass(&Context { module: &self.module, bounds: self.geometry.bounds() }, &mut self.function);
    }
}

/// A kernel for any group, and perhaps a faster one for those that pass a test.
pub struct Lowered {
    pub general: Unit,
    pub interior: Option<(Function, Unit)>,
}

pub fn lower_kernel(
    module: &Module,
    kernel: &Kernel,
    checked: bool,
    variant: &Variant,
) -> Result<Lowered, TooLarge> {
    let mut function = passes::inline(module, kernel.function)?;
    let geometry = Geometry::new(variant.local, has_collective(&function, Scope::SubGroup));
    ids::lower_ids(&mut function, &geometry);
    trips::put_in_arguments(&mut function, &variant.counts);
    let mut unit = Unit::new(module, function, geometry);
    unit.run(passes::optimize);
    // These come before the checks, so that no fault of theirs can be unsafe.
    forward::forward_values(&mut unit.function, variant.disjoint_buffers);
    packing::pack_fields(&mut unit.function);
    invariants::hoist_invariants(&mut unit.function, variant.disjoint_buffers);
    unit.run(passes::simplify);
    if checked {
        passes::check_bounds(module, &kernel.signature, &mut unit.function);
        unit.run(passes::simplify);
    }
    if passes::images::lower_images(&kernel.signature, &variant.bindings, &mut unit.function) {
        unit.run(passes::simplify);
    }
    passes::put_in_loop_form(&mut unit.function);
    let interior = match variant.local {
        Local::Exact(_) => interior::interior(&unit.function, geometry.bounds()),
        Local::AtMost(_) => None,
    };
    let finish = |function| lower_memory(Unit::new(module, function, geometry), variant);
    Ok(match interior {
        None => Lowered { general: finish(unit.function), interior: None },
        Some(Interior { function, test: None }) => {
            Lowered { general: finish(function), interior: None }
        }
        Some(Interior { function, test: Some(mut test) }) => {
            passes::simplify(&Context { module, bounds: geometry.bounds() }, &mut test);
            Lowered { general: finish(unit.function), interior: Some((test, finish(function))) }
        }
    })
}

fn lower_memory(mut unit: Unit, variant: &Variant) -> Unit {
    unit.run(passes::simplify);
    passes::lower_copies(&mut unit.function);
    private::lower_private(&mut unit);
    collectives::lower_collectives(&mut unit);
    offsets::narrow_offsets(&mut unit, variant.small_buffers);
    unit.run(passes::simplify);
    passes::put_in_loop_form(&mut unit.function);
    unit
}

/// The indices of the arguments that count the turns of an inner loop.
pub fn counting_arguments(module: &Module, kernel: &Kernel) -> Result<Vec<u32>, TooLarge> {
    let mut function = passes::inline(module, kernel.function)?;
    passes::optimize(&Context::new(module), &mut function);
    Ok(trips::counting_arguments(&mut function))
}

/// Lowers a routine of the maths library, to a function that returns in one place.
pub fn lower_routine(module: &Module, id: FunctionId, lanes: u32) -> Result<Unit, TooLarge> {
    let mut function = passes::inline(module, id)?;
    passes::optimize(&Context::new(module), &mut function);
    passes::lower_copies(&mut function);
    let mut unit = Unit::new(module, function, Geometry::new(Local::Exact([lanes, 1, 1]), false));
    private::share_out(&mut unit, private::Owner::Lane(lanes));
    offsets::narrow_offsets(&mut unit, false);
    unit.run(passes::simplify);
    let function = &mut unit.function;
    let end = function.add_block();
    let result = function.add_param(end, function.results[0]);
    for block in function.reachable_blocks() {
        if let Exit::Return(values) = function[block].exit.clone() {
            Builder::new(function, block).jump(end, &values);
        }
    }
    function[end].exit = Exit::Return(vec![result]);
    passes::put_in_loop_form(function);
    Ok(unit)
}

/// Whether `function` has a barrier or a group operation of this scope.
pub fn has_collective(function: &Function, scope: Scope) -> bool {
    function.body().any(
        |value| matches!(function[value].op, Op::Barrier(of) | Op::Group(of, _) if of == scope),
    )
}

/// Adds a variable that the group holds for its work-items, in private memory.
pub fn add_variable(module: &mut Module, size: u64, align: u64) -> GlobalId {
    module.globals.push(Global::new(Space::Private, size, align));
    GlobalId::new(module.globals.len() - 1)
}

/// The start of a variable that [`add_variable`] added.
pub fn address_of(builder: &mut Builder<'_>, id: GlobalId) -> Value {
    builder.function.floating(Op::Global(id), Type::Ptr(Space::Private))
}
