//! Arrays in every address space, and who may touch which of their elements.

use super::expression::{Want, convert, observe};
use super::{Context, Feature, Generator};
use crate::case::Argument;
use crate::tree::Statement;
use crate::types::Element;
use crate::types::Scalar::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    Global,
    Constant,
    Local,
    Private,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Only read.
    Input,
    /// Each work-item owns `slots` elements: `owner * slots + slot` if they are `adjacent`, else
    /// `owner + slot * owners`. `owner` is written in the ids `@x`, `@y`, `@z` and `@linear`.
    Owned { owner: String, slots: usize, adjacent: bool },
    /// A work-item's own.
    Private,
    /// Only updated, by atomics of this kind, which commute.
    Counters(&'static str),
    /// Only ever set to 1.
    Flags,
}

#[derive(Clone, Debug)]
pub(super) struct Array {
    pub name: String,
    pub space: Space,
    pub element: Element,
    pub count: usize,
    pub role: Role,
}

/// `reader` points into `input` with [`READER_ROOM`] elements ahead. `cell` is generic, and points
/// at a `uint` that the work-item owns.
#[derive(Clone)]
pub(super) struct Pointers {
    pub inputs: [Array; 2],
}

pub(super) const READER_ROOM: usize = 8;

impl Array {
    pub fn qualifier(&self) -> &'static str {
        match self.space {
            Space::Global if self.role == Role::Input => "global const",
            Space::Global => "global",
            Space::Constant => "constant",
            Space::Local => "local",
            Space::Private => "private",
        }
    }

    pub fn is_writable(&self, sharing: bool) -> bool {
        self.role == Role::Private || (!sharing && matches!(self.role, Role::Owned { .. }))
    }
}

impl Generator {
    pub(super) fn element_type(&mut self) -> Element {
        match self.rng.u32(..10) {
            0..3 if self.has(Feature::Vectors) => {
                Element::Vector(self.scalar_type(), self.pick(&[2, 4, 4, 8]))
            }
            3..6 if self.has(Feature::Structures) => {
                self.pick(&[Element::Record, Element::Record, Element::Packed])
            }
            6..9 if self.has(Feature::Halves) => Element::Half,
            _ => Element::Scalar(self.scalar_type()),
        }
    }

    pub(super) fn input(&mut self, space: Space, element: Element) -> Array {
        let items = self.shape.items();
        let count = match space {
            Space::Constant => self.pick(&[16, 25, 256, 300]),
            _ if element.size() <= 2 && self.chance(30) => 65_536 + 64,
            _ => self.pick(&[items, items + 3, items * 4 + 8, items * 18, 256, 1024]).max(16),
        };
        Array { name: self.fresh("in"), space, element, count, role: Role::Input }
    }

    /// An array that is shared out among the work-items of the grid, or of the group.
    pub(super) fn owned(&mut self, space: Space, element: Element) -> Array {
        let [width, height, depth] =
            if space == Space::Local { self.shape.local } else { self.shape.global };
        let items = width * height * depth;
        let (owner, owners) = match self.rng.u32(..14) {
            0 => (format!("({} - @linear)", items - 1), items),
            1 => (format!("((@x * {height} + @y) * {depth} + @z)"), items),
            2 => (format!("(@linear * 521 % {items})"), items),
            3 => (format!("((@linear + 5) % {items})"), items),
            4 => (format!("((@z * {height} + @y) * {} + @x)", width + 1), items + height * depth),
            5 => ("(@linear ^ 1)".to_owned(), items + 1),
            6 | 7 if items <= 256 && self.has(Feature::Narrow) => (
                self.pick(&["(uchar)(@linear + 251)", "((char)(@linear + 122) + 128)"]).into(),
                256,
            ),
            _ => ("@linear".to_owned(), items),
        };
        let small = space == Space::Local && element.size() > 8;
        let slots = if small { 1 } else { self.pick(&[1, 1, 2, 3, 4]) };
        let role = Role::Owned { owner, slots, adjacent: self.chance(40) };
        let name = self.fresh(if space == Space::Local { "tile" } else { "own" });
        Array { name, space, element, count: owners * slots, role }
    }

    pub(super) fn argument_for(&mut self, array: &Array) -> Argument {
        match array.space {
            Space::Local => Argument::Local(array.count * array.element.size()),
            _ => Argument::Buffer(array.element, array.element.random(array.count, &mut self.rng)),
        }
    }

    /// The index of an element that this work-item owns, or its `neighbour` in the group does.
    pub(super) fn own_index(&mut self, array: &Array, neighbour: bool, want: Want) -> String {
        let Role::Owned { slots, .. } = array.role else { return self.index(array.count, want) };
        let slot = match self.rng.bool() || slots == 1 {
            true => self.rng.usize(..slots).to_string(),
            false => self.index(slots, want),
        };
        slot_index(array, &slot, neighbour)
    }

    /// An element that may be read here.
    pub(super) fn readable_index(&mut self, array: &Array, want: Want) -> String {
        match (array.space, want.sharing) {
            (Space::Local, true) => self.index(array.count, want),
            (_, sharing) => self.own_index(array, sharing, want),
        }
    }

    pub(super) fn readable(&mut self, want: Want, fits: impl Fn(&Array) -> bool) -> Option<Array> {
        let prefer_shared = want.sharing && self.chance(70);
        self.array(|array| {
            fits(array)
                && match array.role {
                    Role::Input => !prefer_shared,
                    Role::Owned { .. } if want.sharing && array.space == Space::Local => true,
                    Role::Owned { .. } | Role::Private => !want.uniform,
                    Role::Counters(_) | Role::Flags => false,
                }
        })
    }

    /// A load of one number, and its type.
    pub(super) fn load(&mut self, want: Want) -> Option<(String, Scalar)> {
        if self.scope.pointers.is_some() && !want.uniform && self.chance(30) {
            let ahead = format!("reader[{}]", self.index(READER_ROOM, want));
            return Some((self.pick(&["*reader", &ahead, "*cell"]).to_owned(), Uint));
        }
        let array = self.readable(want, |_| true)?;
        let (index, guard) = if matches!(array.role, Role::Input | Role::Private) && self.chance(20)
        {
            let (index, guard) = self.wild_index(array.count, want);
            (index, Some(guard))
        } else {
            (self.readable_index(&array, want), None)
        };
        let (field, ty) = self.field(array.element, want);
        let text = match array.element {
            Element::Half => format!("vload_half({index}, {})", array.name),
            _ => format!("{}[{index}]{field}", array.name),
        };
        Some((guard.map_or(text.clone(), |guard| format!("({guard} ? {text} : ({ty})3)")), ty))
    }

    /// A load of `count` numbers of some type.
    pub(super) fn load_vector(&mut self, count: usize, want: Want) -> Option<String> {
        let array = self.readable(want, |array| match array.element {
            Element::Vector(_, lanes) => lanes == count,
            Element::Scalar(_) | Element::Half => array.role == Role::Input,
            _ => false,
        })?;
        let name = &array.name;
        let function = match array.element {
            Element::Scalar(_) => "vload",
            Element::Half => "vload_half",
            _ => return Some(format!("{name}[{}]", self.readable_index(&array, want))),
        };
        Some(match self.rng.bool() {
            true => format!("{function}{count}({}, {name})", self.index(array.count / count, want)),
            false => format!(
                "{function}{count}(0, {name} + {})",
                self.index(array.count - count + 1, want)
            ),
        })
    }

    pub(super) fn store(&mut self, context: &Context) -> Option<Statement> {
        let want = context.want(false);
        let array = self.array(|array| array.is_writable(context.sharing))?;
        let (name, element) = (&array.name, array.element);
        if let (Role::Owned { slots: slots @ 2.., adjacent: true, .. }, Element::Scalar(ty)) =
            (&array.role, element)
            && self.has(Feature::Vectors)
            && self.rng.bool()
        {
            let value = self.value(Element::Vector(ty, *slots), want);
            let first = slot_index(&array, "0", false);
            return Some(Statement::line(format!("vstore{slots}({value}, 0, {name} + {first});")));
        }
        let (index, guard) = if array.role == Role::Private && self.chance(15) {
            let (index, guard) = self.wild_index(array.count, want.shallower());
            (index, format!("if ({guard}) "))
        } else {
            (self.own_index(&array, false, want.shallower()), String::new())
        };
        let text = if element == Element::Half {
            let rounding = self.pick(&["", "", "_rtz", "_rtp", "_rtn"]);
            format!("vstore_half{rounding}({}, {index}, {name});", self.scalar(Float, want))
        } else if self.chance(25)
            && let Some(from) = self.readable(want, |from| from.element == element)
        {
            let at = self.readable_index(&from, want.shallower());
            format!("{name}[{index}] = {}[{at}];", from.name)
        } else {
            self.assignment(&format!("{name}[{index}]"), element, want)
        };
        Some(Statement::line(guard + &text))
    }

    /// Sets a flag. With [`Feature::OutOfBounds`], the highest or lowest index may be one too far.
    pub(super) fn flag(&mut self, context: &Context) -> Option<Statement> {
        let array = self.array(|array| array.role == Role::Flags)?;
        let (want, name) = (context.want(false).shallower(), &array.name);
        Some(Statement::line(if self.has(Feature::OutOfBounds) {
            let shift = self.rng.u32(..2);
            format!("{name}[(long){} - {shift}] = 1;", self.index(array.count + 1, want))
        } else {
            let (index, guard) = self.wild_index(array.count, want);
            format!("if ({guard}) {name}[{index}] = 1;")
        }))
    }

    pub(super) fn reader_target(&mut self, want: Want) -> Option<String> {
        let array = self.scope.pointers.as_ref()?.inputs[self.rng.usize(..2)].clone();
        Some(format!("({} + {})", array.name, self.index(array.count - READER_ROOM, want)))
    }

    /// A generic pointer to a `uint` of this work-item's.
    pub(super) fn cell_target(&mut self, want: Want) -> String {
        let fits = |a: &Array| a.is_writable(false) && a.element == Element::Scalar(Uint);
        match self.array(fits) {
            Some(array) if self.chance(80) => {
                format!("(uint *)&{}[{}]", array.name, self.own_index(&array, false, want))
            }
            _ => "(uint *)&spare".to_owned(),
        }
    }

    pub(super) fn pointer_statement(&mut self, context: &Context) -> Option<Statement> {
        let want = context.want(false).shallower();
        let reader = self.reader_target(want)?;
        let (uint, cell) = (Element::Scalar(Uint), self.cell_target(want));
        let template = match self.rng.u32(..9) {
            0 => format!("reader = {reader};"),
            1 => format!("reader = $p ? {reader} : reader;"),
            2 => format!("cell = {cell};"),
            3 => format!("cell = $p ? {cell} : {};", self.cell_target(want)),
            4 => format!(
                "for (global const uint *at = reader, *end = at + $i % {READER_ROOM}; at < end; at++) {}",
                observe("*at", Uint)
            ),
            5 => format!(
                "{{ global const uint *at = $p ? {reader} : (global const uint *)0; if (at) {} }}",
                observe(&convert("((global const uchar *)at)[$k]", Uchar, Uint), Uint)
            ),
            6 => observe("((to_global(cell) != 0) + 2 * (to_local(cell) != 0))", Int),
            _ if context.sharing => return None,
            _ => self.assignment("*cell", uint, want),
        };
        Some(Statement::line(self.fill(&template, uint, want)))
    }
}

fn slot_index(array: &Array, slot: &str, neighbour: bool) -> String {
    let Role::Owned { owner, slots, adjacent } = &array.role else { return slot.to_owned() };
    let step = "- lx + (lx + 1) % (int)get_local_size(0)";
    let owner = match array.space {
        Space::Local => owner.replace('@', "l"),
        _ if neighbour => owner
            .replace("@x", &format!("(gx {step})"))
            .replace("@linear", &format!("(glinear {step})"))
            .replace('@', "g"),
        _ => owner.replace('@', "g"),
    };
    match (slots, adjacent) {
        (1, _) => owner,
        (_, true) => format!("{owner} * {slots} + {slot}"),
        (_, false) => format!("{owner} + {slot} * {}", array.count / slots),
    }
}
