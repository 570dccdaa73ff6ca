//! Needs a kernel with no calls. Leaves the library's routines in place of its maths functions,
//! whose bounds in Vulkan are too loose, and of the operations that the device would round wrongly.

use rustc_hash::FxHashMap;

use super::Driver;
use super::instructions::vulkans_own;
use crate::ir::{
    BinaryOp, Builder, Edge, Exit, Function, FunctionId, GlobalId, MathFn, Module, Op, SlotId,
    Type, UnaryOp, Value,
};
use crate::maths;
use crate::passes::edit::{Rewrite, copy_blocks, rewrite};
use crate::passes::{self, Context};

type Routine = (&'static Module, FunctionId);

/// The routines' constants are added to `module`. A kernel that came as a shader asks for no more
/// than Vulkan's precision, and keeps what Vulkan has.
pub fn expand(module: &mut Module, function: &mut Function, driver: &Driver, is_shader: bool) {
    let mut inliner = Inliner { module, globals: FxHashMap::default() };
    let habits = driver.habits;
    let routine = |math, ty| {
        let is_kept = is_shader && ty == Type::F32 && vulkans_own(math).is_some();
        (!is_kept).then(|| maths::routine(math, ty))
    };
    let fma = |ty: Type, otherwise| match ty {
        _ if habits.fuses[usize::from(ty == Type::F64)] => None,
        Type::F32 if driver.has_doubles => Some(maths::stand_in("fma_in_doubles", ty)),
        _ => Some(maths::stand_in(otherwise, ty)),
    };
    let roughen = |routine: &mut Function| {
        let choose = |op, ty| if op == Op::Fma { fma(ty, "rough_fma") } else { None };
        // Stand-ins have no constants.
        let module = &mut Module::default();
        Inliner { module, globals: FxHashMap::default() }.replace(routine, |_| {}, choose);
    };
    // A remainder is exact, up to the largest numbers.
    let is_exact = |math| matches!(math, MathFn::Fmod | MathFn::Remainder | MathFn::RemquoQuotient);
    let has_exact_routines =
        function.body().any(|it| matches!(function[it].op, Op::Math(math) if is_exact(math)));
    inliner.replace(function, roughen, |op, ty| match op {
        Op::Math(math) if !is_exact(math) => routine(math, ty),
        _ => None,
    });
    inliner.replace(
        function,
        |_| {},
        |op, ty| match op {
            Op::Math(math) => routine(math, ty),
            _ => None,
        },
    );
    if is_shader && !has_exact_routines {
        return;
    }
    inliner.replace(function, |_| {}, |op, ty| if op == Op::Fma { fma(ty, "fma") } else { None });
    inliner.replace(
        function,
        |_| {},
        |op, ty| {
            let name = match (op, ty) {
                (Op::Binary(BinaryOp::FDiv), Type::F32) if !habits.divides[0] => "scaled_divide",
                (Op::Binary(BinaryOp::FDiv), Type::F64) if !habits.divides[1] => "divide",
                (Op::Unary(UnaryOp::Sqrt), Type::F64) if !habits.takes_roots => "sqrt",
                _ => return None,
            };
            Some(maths::stand_in(name, ty))
        },
    );
}

struct Inliner<'m> {
    module: &'m mut Module,
    /// The copies of the library's constants, by the address of their module.
    globals: FxHashMap<(*const Module, GlobalId), GlobalId>,
}

impl Inliner<'_> {
    /// `choose` is given each operation, and the type of its first argument.
    fn replace(
        &mut self,
        function: &mut Function,
        prepare: impl Fn(&mut Function),
        choose: impl Fn(Op, Type) -> Option<Routine>,
    ) {
        let mut prepared = FxHashMap::default();
        rewrite(function, |b, value| {
            let node = b.function[value].clone();
            let Some((module, id)) = node.args.first().and_then(|&x| choose(node.op, b.ty(x)))
            else {
                return Rewrite::Keep;
            };
            let (routine, first_slot) =
                prepared.entry((std::ptr::from_ref(module), id)).or_insert_with(|| {
                    let mut routine =
                        passes::inline(module, id).expect("the library's routines are small");
                    passes::optimize(&Context::new(module), &mut routine);
                    passes::lower_copies(&mut routine);
                    prepare(&mut routine);
                    // Its copies never run at once, so they share their variables.
                    let first_slot = b.function.slots.len();
                    b.function.slots.extend_from_slice(&routine.slots);
                    (routine, first_slot)
                });
            Rewrite::Replace(self.inline(b, module, routine, *first_slot, &node.args))
        });
    }

    fn inline(
        &mut self,
        b: &mut Builder<'_>,
        library: &Module,
        routine: &Function,
        first_slot: usize,
        args: &[Value],
    ) -> Value {
        let (blocks, after) = (routine.reachable_blocks(), b.function.add_block());
        let result = b.function.add_param(after, routine.results[0]);
        let copies = copy_blocks(routine, &blocks, b.function, |function, value| {
            let op = match routine[value].op {
                Op::Slot(id) => Op::Slot(SlotId::new(first_slot + id.index())),
                Op::Global(id) => {
                    Op::Global(*self.globals.entry((library, id)).or_insert_with(|| {
                        self.module.globals.push(library.globals[id.index()].clone());
                        GlobalId::new(self.module.globals.len() - 1)
                    }))
                }
                other => other,
            };
            function.floating(op, routine[value].ty)
        });
        for &copy in copies.values() {
            if let Exit::Return(values) = &b.function[copy].exit {
                b.function[copy].exit = Exit::Jump(Edge::new(after, values));
            }
        }
        b.jump(copies[&Function::ENTRY], args);
        b.block = after;
        result
    }
}
