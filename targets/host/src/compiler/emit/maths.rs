//! The routines of the maths library, each vectorized at the widths that it is called at.

use raddle_kernel::analysis::floating_uses;
use raddle_kernel::ir::{Function, Op, Query, Space};
use raddle_kernel::maths;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::body::{Body, Routine, routine_name};
use super::flow::emit_function;
use super::writer::{Operand, Ty, Writer, list};
use crate::compiler::lower::lower_routine;
use crate::compiler::plan::Plan;
use crate::compiler::shapes::Facts;
use crate::compiler::tile::Tile;
use crate::isa::Isa;

/// With more calls than this, inlining them costs more compile time than it gains.
const MAX_INLINED_CALLS: usize = 24;

/// Defines the routines of `calls`.
pub fn define_routines(w: &mut Writer, isa: &Isa, calls: &[Routine]) {
    let attribute = if calls.len() <= MAX_INLINED_CALLS { "alwaysinline" } else { "noinline" };
    let mut defined: Vec<Routine> = Vec::new();
    for &routine in calls {
        if !defined.contains(&routine) {
            defined.push(routine);
            define(w, isa, routine, attribute);
        }
    }
}

fn define(w: &mut Writer, isa: &Isa, routine: Routine, attribute: &str) {
    let (math, ty, width) = routine;
    let (module, id) = maths::routine(math, ty);
    let unit = lower_routine(module, id, width).expect("the library's routines are small");
    let function = &unit.function;
    let facts = Facts { bounds: unit.geometry.bounds(), hints: &FxHashMap::default() };
    let plan = Plan::with_tile(function, facts, Tile { width, rows: 1 });
    let mut body = Body::new(w, isa, function, &plan);
    let mut params: Vec<Operand> = Vec::new();
    for &param in &function[Function::ENTRY].params {
        params.push(body.w.register(body.ty(param)));
        body.bind(param, params[params.len() - 1..].into());
    }
    for value in floating_uses(function) {
        let operand = match function[value].op {
            Op::Const(bits) => Ty::of(function[value].ty).constant(bits),
            Op::Query(Query::Lane) => Ty::I64.constant(0),
            Op::Global(id) => match &unit.module.globals[id.index()] {
                global if global.space == Space::Private => {
                    body.w.allocate(Ty::I8, global.size, global.align)
                }
                global => {
                    let mut bytes = global.initial.clone();
                    bytes.resize(global.size as usize, 0);
                    body.w.constant_bytes(&bytes, global.align)
                }
            },
            op => unreachable!("a routine does not use {op:?}"),
        };
        body.bind(value, smallvec![operand]);
    }
    emit_function(&mut body, None);
    w.line(format_args!("unreachable"));
    let (result, params) =
        (Ty::of(function.results[0]).times(width), list(&params, |param| format!("{param:#}")));
    w.finish_function(format_args!(
        "internal fastcc {result} {}({params}) {attribute}",
        routine_name(routine)
    ));
}
