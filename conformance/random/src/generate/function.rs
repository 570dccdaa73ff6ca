//! The kernel, its parameters and the functions that it calls.

use super::expression::observe;
use super::group::BARRIER;
use super::index::Bounded;
use super::memory::{Array, Pointers, Role, Space};
use super::{Context, Exit, Feature, Generator, Variable};
use crate::case::{Argument, Case};
use crate::tree::Statement;
use crate::types::Element;
use crate::types::Scalar::*;

const UINT: Element = Element::Scalar(Uint);

/// A function, and the context that it was written for.
#[derive(Clone)]
pub(super) struct Callee {
    name: String,
    parameter: Element,
    divergent: bool,
    sharing: bool,
    trips: usize,
}

impl Generator {
    pub(super) fn kernel(mut self) -> Case {
        let mut arguments = Vec::new();
        self.scalar_parameters(&mut arguments);
        let mut body = self.shared_arrays(&mut arguments);
        let in_signature = |(_, name): &&(String, String)| arguments.iter().any(|a| a.0 == *name);
        let signature = self.parameters.iter().filter(in_signature);
        let signature: Vec<_> = signature.map(|(ty, name)| format!("{ty} {name}")).collect();

        let finish = "result[glinear] = h;";
        let returns = Exit { statement: format!("{finish} return;"), together: false };
        let context = Context { returns: Some(returns), trips: 1, ..Context::default() };
        body.extend(self.prologue(None));
        while self.budget > 0 {
            body.push(self.statement(&context));
        }
        body.extend(self.epilogue());
        for array in &self.scope.arrays {
            if array.space == Space::Local && matches!(array.role, Role::Counters(_)) {
                let read = observe(&format!("{}[llinear % {}]", array.name, array.count), Ulong);
                body.push(Statement::line(format!("{BARRIER} {read}")));
            }
        }
        body.push(Statement::fixed(finish));

        let head = format!("kernel void k{}({}) {{", self.seed, signature.join(", "));
        self.functions.push(Statement::block(head, body, "}").required());
        Case {
            seed: self.seed,
            shape: self.shape,
            arguments,
            may_fault: self.has(Feature::OutOfBounds),
            functions: self.functions,
            dropped: Vec::new(),
        }
    }

    fn scalar_parameters(&mut self, arguments: &mut Vec<(String, Argument)>) {
        let items = self.shape.items();
        let (some, few) = (self.rng.usize(..=items), self.rng.usize(..6));
        for (name, value) in
            [("width", self.shape.global[0]), ("three", 3), ("some", some), ("few", few)]
        {
            arguments.push((name.into(), Argument::Value((value as i32).to_le_bytes().into())));
            self.parameters.push(("int".into(), name.into()));
            let value = value as i64;
            self.common.bounded.push(Bounded {
                text: name.into(),
                least: value,
                most: value,
                uniform: true,
            });
        }
        for _ in 0..2 {
            let name = self.fresh("p");
            let ty = Some(self.element_type()).filter(|&ty| ty != Element::Half).unwrap_or(UINT);
            arguments.push((name.clone(), Argument::Value(ty.random(1, &mut self.rng))));
            self.parameters.push((ty.to_string(), name.clone()));
            self.common.variables.push(Variable { name, ty, uniform: true, assignable: false });
        }
    }

    /// Chooses the arrays that work-items share. Returns the statements that set up the local ones.
    fn shared_arrays(&mut self, arguments: &mut Vec<(String, Argument)>) -> Vec<Statement> {
        let mut arrays = vec![self.input(Space::Global, UINT), self.owned(Space::Global, UINT)];
        if self.has(Feature::Pointers) {
            arrays.push(self.input(Space::Global, UINT));
            self.common.pointers =
                Some(Pointers { inputs: [arrays[0].clone(), arrays[2].clone()] });
        }
        for _ in 0..self.rng.u32(1..4) {
            let space = self.pick(&[Space::Global, Space::Global, Space::Constant]);
            let element = self.element_type();
            arrays.push(self.input(space, element));
            if self.chance(60) {
                arrays.push(self.owned(Space::Global, element));
            }
        }
        if self.has(Feature::Barriers) || self.chance(15) {
            let (plain, any) = (self.scalar_type(), self.element_type());
            let plain = self.pick(&[UINT, Element::Scalar(plain)]);
            arrays.push(self.owned(Space::Local, plain));
            if self.rng.bool() {
                arrays.push(self.owned(Space::Local, any));
            }
        }
        for space in [Space::Global, Space::Local] {
            if self.has(Feature::Atomics) && self.chance(75) {
                let kind = self.pick(&["add", "add", "add", "min", "max", "and", "or", "xor"]);
                let ty = self.pick(&[Uint, Uint, Int, Ulong, Long]);
                let element = Element::Scalar(if kind == "add" { ty.unsigned() } else { ty });
                let (name, count) = (self.fresh("count"), self.pick(&[1, 3, 16, 256]));
                arrays.push(Array { name, space, element, count, role: Role::Counters(kind) });
            }
        }
        let count = self.pick(&[self.shape.items(), self.shape.local[0], 7]);
        let element = Element::Scalar(self.integer_type());
        arrays.push(Array {
            name: "flags".into(),
            space: Space::Global,
            element,
            count,
            role: Role::Flags,
        });

        let zeros = vec![0; self.shape.items() * 4];
        arguments.push(("result".into(), Argument::Buffer(UINT, zeros)));
        self.parameters.push(("global uint *".into(), "result".into()));
        let mut setup = Vec::new();
        for array in &arrays {
            let Array { name, element, count, .. } = array;
            self.parameters.push((format!("{} {element} *", array.qualifier()), name.clone()));
            let declared = array.space == Space::Local && self.rng.bool();
            if !declared {
                arguments.push((name.clone(), self.argument_for(array)));
            }
            if array.space == Space::Local {
                let declaration = if declared {
                    format!("local {element} {name}[{count}]; ")
                } else {
                    String::new()
                };
                let text = format!(
                    "{declaration}for (int i = get_local_linear_id(); i < {count}; \
                     i += get_local_size(0) * get_local_size(1) * get_local_size(2)) \
                     {name}[i] = {}; {BARRIER}",
                    filler(*element, "i * 3")
                );
                setup.push(if declared { Statement::line(text) } else { Statement::fixed(text) });
            }
        }
        self.common.arrays = arrays;
        setup
    }

    /// Opens a function's scope, and declares its ids, variables and arrays.
    fn prologue(&mut self, parameter: Option<Variable>) -> Vec<Statement> {
        self.scope = self.common.clone();
        self.scope.variables.extend(parameter);
        let pointers = self.scope.pointers.take();
        let mut lines = self.ids();
        lines.push("uint h = 1, spare = 2;".into());
        let want = Context::default().want(false).shallower();
        for at in 0..self.rng.u32(3..7) {
            let ty = match self.rng.u32(..6) {
                0 | 1 if self.has(Feature::Vectors) => self.vector_type(),
                2 if self.has(Feature::Structures) => Element::Record,
                _ => Element::Scalar(self.scalar_type()),
            };
            let uniform = at > 0 && self.chance(30);
            let name = self.fresh(if uniform { "u" } else { "v" });
            let value = self.value(ty, super::expression::Want { uniform, ..want });
            lines.push(format!("{ty} {name} = {value};"));
            self.scope.variables.push(Variable { name, ty, uniform, assignable: true });
        }
        for _ in 0..if self.has(Feature::PrivateArrays) { self.rng.u32(1..3) } else { 0 } {
            let any = self.element_type();
            let (name, element) = (self.fresh("a"), self.pick(&[UINT, any, any]));
            let count = self.pick(&[2, 3, 4, 8, 8, 19, 70]).min(560 / element.size());
            let value = filler(element, self.pick(&["i", "i + llinear", "i * few"]));
            lines.push(format!(
                "{element} {name}[{count}]; for (int i = 0; i < {count}; i++) {name}[i] = {value};"
            ));
            self.scope.arrays.push(Array {
                name,
                space: Space::Private,
                element,
                count,
                role: Role::Private,
            });
        }
        if let Some(pointers) = pointers {
            let (input, cell) = (&pointers.inputs[0].name, self.cell_target(want));
            lines.push(format!("global const uint *reader = {input}; uint *cell = {cell};"));
            self.scope.pointers = Some(pointers);
        }
        lines.into_iter().map(Statement::line).collect()
    }

    /// Declares `gx`, `gy`, `gz`, `glinear` and their local kin, all counted from 0.
    fn ids(&mut self) -> Vec<String> {
        let (shape, ty) = (self.shape, self.index_type());
        let mut lines = Vec::new();
        for (d, axis) in ["x", "y", "z"].into_iter().enumerate() {
            let global = match shape.offset[d] {
                _ if self.chance(10) => {
                    format!("get_group_id({d}) * {} + get_local_id({d})", shape.local[d])
                }
                0 => format!("get_global_id({d})"),
                offset if self.rng.bool() => format!("get_global_id({d}) - {offset}"),
                _ => format!("get_global_id({d}) - get_global_offset({d})"),
            };
            lines.push(format!("{ty} g{axis} = {global}, l{axis} = get_local_id({d});"));
            if d < shape.dimensions {
                let groups = shape.global[d].div_ceil(shape.local[d]);
                let atoms = [
                    Bounded::below(format!("g{axis}"), shape.global[d], false),
                    Bounded::below(format!("l{axis}"), shape.local[d], false),
                ];
                for _ in 0..if d == 0 { 3 } else { 2 } {
                    self.scope.bounded.extend(atoms.clone());
                }
                self.scope.bounded.push(Bounded::below(format!("get_group_id({d})"), groups, true));
            }
        }
        let ([width, height, _], [across, down, _]) = (shape.global, shape.local);
        let width = if self.rng.bool() { width.to_string() } else { "width".to_owned() };
        lines.push(match shape.dimensions {
            1 => format!("{ty} glinear = gx, llinear = lx;"),
            2 => format!("{ty} glinear = gy * {width} + gx, llinear = ly * {across} + lx;"),
            _ => format!(
                "{ty} glinear = (gz * {height} + gy) * {width} + gx, llinear = (lz * {down} + ly) * {across} + lx;"
            ),
        });
        self.scope.bounded.push(Bounded::below("glinear", shape.items(), false));
        self.scope.bounded.push(Bounded::below("llinear", shape.group_items(), false));
        lines
    }

    /// Observes most of what the function has computed.
    fn epilogue(&mut self) -> Vec<Statement> {
        let mut lines = Vec::new();
        for variable in self.scope.variables.clone() {
            if variable.assignable && self.chance(85) {
                let mut fields = variable.ty.fields();
                self.rng.shuffle(&mut fields);
                for (field, ty) in fields.iter().take(3) {
                    lines.push(observe(&format!("{}{field}", variable.name), *ty));
                }
            }
        }
        for array in self.scope.arrays.clone() {
            let (field, ty) = self.pick(&array.element.fields());
            let (name, count) = (&array.name, array.count);
            match (&array.role, array.space) {
                (Role::Private, _) => {
                    let read = observe(&format!("{name}[i]{field}"), ty);
                    lines.push(format!("for (int i = 0; i < {count}; i++) {read}"));
                }
                (Role::Owned { .. }, Space::Local) => {
                    let index =
                        self.own_index(&array, false, Context::default().want(false).shallower());
                    lines.push(observe(&format!("{name}[{index}]{field}"), ty));
                }
                _ => {}
            }
        }
        lines.extend(
            self.scope.pointers.is_some().then(|| observe("(spare + *reader + *cell)", Uint)),
        );
        lines.into_iter().map(Statement::line).collect()
    }

    pub(super) fn call(&mut self, context: &Context) -> Option<Statement> {
        let fitting = self.callees.iter().filter(|callee| {
            (callee.divergent || !context.divergent)
                && (callee.sharing == context.sharing)
                && callee.trips >= context.trips
        });
        let callee = match self.rng.choice(fitting.collect::<Vec<_>>()).cloned() {
            Some(callee) if self.rng.bool() => callee,
            _ if self.may_nest(context) && self.callees.len() < 3 => self.callee(context),
            _ => return None,
        };
        let value = self.value(callee.parameter, context.want(false).shallower());
        let passed: Vec<_> = self.parameters.iter().map(|(_, name)| name.as_str()).collect();
        let call = format!("{}({value}, &spare, {})", callee.name, passed.join(", "));
        let keep = self.keep("returned", Uint, false);
        Some(Statement::line(format!("{{ uint returned = {call}; {keep} h += spare; }}")))
    }

    fn callee(&mut self, at: &Context) -> Callee {
        let callee = Callee {
            name: self.fresh(&format!("k{}_f", self.seed)),
            parameter: Some(self.element_type()).filter(|&ty| ty != Element::Half).unwrap_or(UINT),
            divergent: at.divergent || self.chance(30),
            sharing: at.sharing,
            trips: at.trips,
        };
        let context = Context {
            divergent: callee.divergent,
            sharing: at.sharing,
            returns: Some(Exit { statement: "return h;".into(), together: !callee.divergent }),
            trips: at.trips,
            depth: at.depth + 1,
            ..Context::default()
        };
        let caller = std::mem::take(&mut self.scope);
        let given = Variable {
            name: "given".into(),
            ty: callee.parameter,
            uniform: false,
            assignable: true,
        };
        let mut body = self.prologue(Some(given));
        body.extend(self.body(&context));
        body.push(Statement::line("*out += h;"));
        body.extend(self.body(&context));
        body.extend(self.epilogue());
        body.push(Statement::fixed("return h;"));
        self.scope = caller;

        let common: Vec<_> =
            self.parameters.iter().map(|(ty, name)| format!("{ty} {name}")).collect();
        let head = format!(
            "{}uint {}({} given, {}uint *out, {}) {{",
            self.pick(&["static ", "__attribute__((noinline)) "]),
            callee.name,
            callee.parameter,
            self.pick(&["", "private "]),
            common.join(", ")
        );
        self.functions.push(Statement::block(head, body, "}"));
        self.callees.push(callee.clone());
        callee
    }
}

/// An element made of the small integer `seed`.
fn filler(element: Element, seed: &str) -> String {
    match element {
        Element::Record => format!("(Record){{{seed}, 1, 2, {seed}, {{3, {seed}}}, 4}}"),
        Element::Packed => format!("(Packed){{1, {seed}, 2}}"),
        Element::Vector(ty, _) => format!("({element})(({ty})({seed}))"),
        _ => format!("({element})({seed})"),
    }
}
