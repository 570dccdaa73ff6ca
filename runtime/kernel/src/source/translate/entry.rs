//! Entry points, with what their source says of them.

use spirv::{ExecutionMode, ExecutionModel, Op};

use super::Translator;
use super::cursor::text;
use super::outline::Function;
use super::writer::{Id, Section, string};
use crate::read::Note;

const SIZES: [(&str, ExecutionMode); 2] = [
    ("reqd_work_group_size", ExecutionMode::LocalSize),
    ("work_group_size_hint", ExecutionMode::LocalSizeHint),
];

const INTEGERS: [(&str, &str); 4] =
    [("i8", "char"), ("i16", "short"), ("i32", "int"), ("i64", "long")];

impl<'a> Translator<'a> {
    pub(super) fn entry_point(&mut self, function: &Function<'a>, id: Id) {
        let name = text(function.name);
        let operands = [vec![ExecutionModel::Kernel as u32, id], string(&name)];
        self.out.write(Section::EntryPoints, Op::EntryPoint, &operands.concat());
        // Clang has marked all that the source lets be contracted.
        let unfused = [id, ExecutionMode::ContractionOff as u32];
        self.out.write(Section::Modes, Op::ExecutionMode, &unfused);

        let mut attributes = Vec::new();
        for (attribute, mode) in SIZES {
            let tokens = self.outline.attached(function, &format!("!{attribute}"));
            let sizes: Vec<u32> = tokens.iter().filter_map(|token| token.parse().ok()).collect();
            if let [x, y, z] = sizes[..] {
                self.out.write(Section::Modes, Op::ExecutionMode, &[id, mode as u32, x, y, z]);
                attributes.push(format!("{attribute}({x},{y},{z})"));
            }
        }
        attributes.extend(vector_hint(&self.outline.attached(function, "!vec_type_hint")));

        let list = |key| self.outline.strings(function, key).join(",") + ",";
        let notes = [
            (Note::Types, Some(list("!kernel_arg_type"))),
            (Note::Qualifiers, Some(list("!kernel_arg_type_qual"))),
            (Note::Attributes, (!attributes.is_empty()).then(|| attributes.join(" "))),
            (Note::UniformGroups, self.uniform_groups.then(String::new)),
        ];
        for (note, text) in notes {
            if let Some(text) = text {
                let operands = [vec![self.out.id()], string(&note.write(&name, &text))];
                self.out.write(Section::Strings, Op::String, &operands.concat());
            }
        }
    }
}

/// The attribute for a node such as `!{<4 x i32> poison, i32 0}`, whose last number is the sign.
fn vector_hint(tokens: &[&str]) -> Option<String> {
    let ([_, _, "<", lanes, "x", ty, .., signed, _] | [_, lanes @ "{", ty, .., signed, _]) =
        *tokens
    else {
        return None;
    };
    let lanes = lanes.trim_start_matches('{');
    Some(match super::operation::find(&INTEGERS, ty) {
        Some(name) if signed == "0" => format!("vec_type_hint(u{name}{lanes})"),
        name => format!("vec_type_hint({}{lanes})", name.unwrap_or(ty)),
    })
}
