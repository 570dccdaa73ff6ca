//! Edits to LLVM IR that keep clang's SPIR-V back end away from what it gets wrong.

use rustc_hash::FxHashSet;

/// `llvm` with each built-in function that it declares renamed to `rt.NAME`.
pub(super) fn for_back_end(llvm: &str) -> String {
    let hidden: FxHashSet<&str> = llvm
        .lines()
        .filter(|line| line.starts_with("declare "))
        .filter_map(|line| Some(name_at(line.split_once('@')?.1)))
        .filter(|name| name.starts_with("_Z"))
        .collect();
    let mut out = String::with_capacity(llvm.len());
    let mut quoted = false;
    for (at, c) in llvm.char_indices() {
        out.push(c);
        match c {
            '"' => quoted = !quoted,
            '\n' => quoted = false,
            '@' if !quoted && hidden.contains(name_at(&llvm[at + 1..])) => out.push_str("rt."),
            _ => {}
        }
    }
    out
}

fn name_at(text: &str) -> &str {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"_.$".contains(c));
    &text[..end.unwrap_or(text.len())]
}
