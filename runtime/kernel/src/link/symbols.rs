//! Joins each import to the export of its name.
//!
//! Producers disagree on what a pointer points to, so only its address space must match. Where
//! the types differ in that way, the import becomes a cast, or a function that casts and calls.

use rustc_hash::FxHashMap;
use spirv::{Decoration, LinkageType, Op, StorageClass};

use super::merge::Merged;
use super::{Id, Instruction, LinkError, LinkOutput, Word};
use crate::read::{CLANG_TWIN, linkage_name, words};

/// A function or a variable, by its index in [`Merged::functions`] or [`Merged::declarations`].
#[derive(Clone, Copy)]
enum Item {
    Function(usize),
    Variable(usize),
}

#[derive(Clone)]
struct Symbol {
    name: String,
    id: Id,
    item: Item,
    linkage: LinkageType,
}

/// Gives the imports that stay open, each with the first module that has it.
pub(super) fn resolve(
    merged: &mut Merged,
    output: LinkOutput,
) -> Result<FxHashMap<String, usize>, LinkError> {
    let mut symbols = symbols(merged);
    // A plain definition wins over those that may be repeated.
    symbols.sort_by_key(|symbol| symbol.linkage != LinkageType::Export);
    let kernels = kernels(merged)?;
    let declarations = merged.declarations.iter().enumerate();
    let types = declarations.filter(|(_, ty)| ty.op.is_type() && ty.op != Op::TypeForwardPointer);
    let types = types.map(|(index, ty)| (ty.declared(), index)).collect();
    let mut linker = Linker { merged, types, replacements: FxHashMap::default() };

    let (mut exports, mut imports) = (FxHashMap::<&str, Symbol>::default(), Vec::new());
    for symbol in &symbols {
        match (symbol.linkage, exports.get(symbol.name.as_str())) {
            (LinkageType::Export, Some(first)) => {
                let mut modules = [first, symbol].map(|symbol| linker.merged.module_of(symbol.id));
                modules.sort_unstable();
                let symbol = symbol.name.trim_start_matches(CLANG_TWIN).to_owned();
                return Err(LinkError::Duplicate { symbol, modules });
            }
            (LinkageType::Import, _) | (_, Some(_)) => imports.push(symbol),
            (_, None) => _ = exports.insert(&symbol.name, symbol.clone()),
        }
    }
    let mut open = FxHashMap::<String, usize>::default();
    for import in imports {
        let module = linker.merged.module_of(import.id);
        let kernel = kernels.get(import.name.trim_start_matches(CLANG_TWIN));
        match (exports.get(import.name.as_str()), kernel) {
            (Some(export), _) => linker.join(import, export, linker.merged.module_of(export.id))?,
            (None, Some(&(home, function))) => {
                let copy = linker.callable_copy(function, &import.name);
                linker.join(import, &copy, home)?;
                exports.insert(&import.name, copy);
            }
            (None, None) => _ = open.entry(import.name.clone()).or_insert(module),
        }
    }
    if output == LinkOutput::Executable {
        exports.values().for_each(|export| linker.unlink(export.id));
    }
    linker.apply_replacements();
    Ok(open)
}

fn is_linkage(annotation: &Instruction) -> bool {
    annotation.op == Op::Decorate && annotation.word(1) == Decoration::LinkageAttributes as u32
}

/// In the order of their modules.
fn symbols(merged: &Merged) -> Vec<Symbol> {
    let functions = merged.functions.iter().enumerate();
    let functions = functions.map(|(index, function)| (function[0].word(1), Item::Function(index)));
    let variables = merged.declarations.iter().enumerate().filter(|(_, it)| it.op == Op::Variable);
    let variables = variables.map(|(index, variable)| (variable.word(1), Item::Variable(index)));
    let symbol = |(id, item)| {
        let operands = merged.annotations.get(&id)?.iter().find(|it| is_linkage(it))?.words(2);
        let name = linkage_name(&words::string(&operands)).to_owned();
        Some(Symbol { name, id, item, linkage: LinkageType::from_u32(*operands.last()?)? })
    };
    let mut symbols: Vec<Symbol> = functions.chain(variables).filter_map(symbol).collect();
    symbols.sort_by_key(|symbol| symbol.id);
    symbols
}

/// The module of each kernel, and the index of its function.
fn kernels(merged: &Merged) -> Result<FxHashMap<String, (usize, usize)>, LinkError> {
    let functions = merged.functions.iter().enumerate();
    let functions: FxHashMap<Id, usize> = functions.map(|(i, text)| (text[0].word(1), i)).collect();
    let mut kernels = FxHashMap::default();
    for (module, entry) in &merged.entry_points {
        let symbol = words::string(&entry.words(2));
        let Some(&function) = functions.get(&entry.word(1)) else { continue };
        if let Some((first, _)) = kernels.insert(symbol.clone(), (*module, function)) {
            return Err(LinkError::Duplicate { symbol, modules: [first, *module] });
        }
    }
    Ok(kernels)
}

struct Linker<'m> {
    merged: &'m mut Merged,
    /// The index of each type among the declarations.
    types: FxHashMap<Id, usize>,
    /// The export that stands in for an import of the very same type.
    replacements: FxHashMap<Id, Id>,
}

impl Linker<'_> {
    fn ty(&self, id: Id) -> Option<&Instruction> {
        self.types.get(&id).map(|&index| &self.merged.declarations[index])
    }

    /// The type of a function, or the pointer type of a variable.
    fn type_of(&self, item: Item) -> Id {
        match item {
            Item::Function(index) => self.merged.functions[index][0].word(3),
            Item::Variable(index) => self.merged.declarations[index].word(0),
        }
    }

    /// A function's result type, then those of its parameters.
    fn signature(&self, item: Item) -> Vec<Id> {
        self.ty(self.type_of(item)).map(|ty| ty.words(1)).unwrap_or_default()
    }

    /// The storage class of a pointer type.
    fn class(&self, ty: Id) -> Option<u32> {
        self.ty(ty).filter(|ty| ty.op == Op::TypePointer).map(|ty| ty.word(1))
    }

    fn can_cast(&self, from: Id, to: Id) -> bool {
        from == to || self.class(from).is_some() && self.class(from) == self.class(to)
    }

    /// The numbers that a variable is, or is an array of, unless they are bytes, which may stand
    /// for anything.
    fn numbers(&self, variable: Item) -> Option<Id> {
        let pointee = self.ty(self.ty(self.type_of(variable))?.word(2));
        let inner = |ty: &&Instruction| self.ty(ty.word(1)).filter(|_| ty.op == Op::TypeArray);
        let element = std::iter::successors(pointee, inner).take(MAX_DEPTH).last()?;
        let is_number = matches!(element.op, Op::TypeInt | Op::TypeFloat) && element.word(1) != 8;
        (is_number || element.op == Op::TypeVector).then(|| element.declared())
    }

    fn suits(&self, import: Item, export: Item) -> bool {
        match (import, export) {
            (Item::Function(_), Item::Function(_)) => {
                let (ours, theirs) = (self.signature(import), self.signature(export));
                !ours.is_empty()
                    && ours.len() == theirs.len()
                    && ours.iter().zip(theirs).all(|(&from, to)| self.can_cast(from, to))
            }
            (Item::Variable(_), Item::Variable(_)) => {
                self.can_cast(self.type_of(import), self.type_of(export))
                    && self.numbers(import).zip(self.numbers(export)).is_none_or(|(a, b)| a == b)
            }
            _ => false,
        }
    }

    fn describe(&self, item: Item) -> String {
        let Item::Function(_) = item else {
            let space = space_name(self.class(self.type_of(item)));
            let of = self.numbers(item).map(|ty| format!(" of {}", self.type_name(ty)));
            return format!("a {space} variable{}", of.unwrap_or_default());
        };
        let names: Vec<_> = self.signature(item).iter().map(|&ty| self.type_name(ty)).collect();
        match names.split_first() {
            Some((result, parameters)) => format!("a function {result}({})", parameters.join(", ")),
            None => "a function with no type".into(),
        }
    }

    fn type_name(&self, id: Id) -> String {
        let scalar = |id| match self.ty(id).map(|ty| (ty.op, ty.word(1))) {
            Some((Op::TypeInt, bits)) => format!("i{bits}"),
            Some((Op::TypeFloat, bits)) => format!("f{bits}"),
            Some((Op::TypePointer, class)) => format!("{}*", space_name(Some(class))),
            Some((op, _)) => format!("{op:?}").trim_start_matches("Type").to_lowercase(),
            None => format!("%{id}"),
        };
        match self.ty(id) {
            Some(ty) if ty.op == Op::TypeVector => format!("{}x{}", scalar(ty.word(1)), ty.word(2)),
            _ => scalar(id),
        }
    }

    fn join(&mut self, import: &Symbol, export: &Symbol, home: usize) -> Result<(), LinkError> {
        if !self.suits(import.item, export.item) {
            return Err(LinkError::Mismatch {
                symbol: import.name.trim_start_matches(CLANG_TWIN).to_owned(),
                declared: self.describe(import.item),
                defined: self.describe(export.item),
                modules: [self.merged.module_of(import.id), home],
            });
        }
        self.merged.annotations.remove(&import.id);
        let ty = self.type_of(import.item);
        if ty == self.type_of(export.item) {
            self.replacements.insert(import.id, export.id);
            return Ok(());
        }
        match import.item {
            Item::Function(index) => self.merged.functions[index] = self.adapter(import, export),
            Item::Variable(index) => {
                let mut cast =
                    Instruction::with_ids(Op::SpecConstantOp, &[ty, import.id, export.id]);
                cast.operands.insert(2, Word::Literal(Op::Bitcast as u32));
                self.merged.declarations[index] = cast;
            }
        }
        Ok(())
    }

    /// A function of the import's id and type, which calls the export.
    fn adapter(&mut self, import: &Symbol, export: &Symbol) -> Vec<Instruction> {
        let (ours, theirs) = (self.signature(import.item), self.signature(export.item));
        let is_void = self.ty(ours[0]).is_some_and(|ty| ty.op == Op::TypeVoid);
        let ids = [ours[0], import.id, self.type_of(import.item)];
        let mut text = vec![Instruction::with_ids(Op::Function, &ids)];
        text[0].operands.insert(2, Word::Literal(spirv::FunctionControl::NONE.bits()));
        let label = self.merged.new_id();
        let mut compute = |text: &mut Vec<_>, op, ty, operands: &[Id]| {
            let id = self.merged.new_id();
            text.push(Instruction::with_ids(op, &[&[ty, id], operands].concat()));
            id
        };
        let mut call = vec![export.id];
        call.extend(ours[1..].iter().map(|&ty| compute(&mut text, Op::FunctionParameter, ty, &[])));
        text.push(Instruction::with_ids(Op::Label, &[label]));
        for index in (1..call.len()).filter(|&index| ours[index] != theirs[index]) {
            call[index] = compute(&mut text, Op::Bitcast, theirs[index], &[call[index]]);
        }
        let mut result = compute(&mut text, Op::FunctionCall, theirs[0], &call);
        if ours[0] != theirs[0] {
            result = compute(&mut text, Op::Bitcast, ours[0], &[result]);
        }
        text.push(match is_void {
            true => Instruction::with_ids(Op::Return, &[]),
            false => Instruction::with_ids(Op::ReturnValue, &[result]),
        });
        text.push(Instruction::with_ids(Op::FunctionEnd, &[]));
        text
    }

    /// A copy of a kernel's function, since SPIR-V forbids calling an entry point.
    fn callable_copy(&mut self, function: usize, name: &str) -> Symbol {
        let mut text = self.merged.functions[function].clone();
        let mut fresh = FxHashMap::default();
        for instruction in &text {
            let has_type = self.types.contains_key(&instruction.word(0));
            if instruction.op == Op::Label || has_type {
                fresh.insert(instruction.word(has_type.into()), self.merged.new_id());
            }
        }
        text.iter_mut().for_each(|instruction| replace(instruction, &fresh));
        for (old, &new) in &fresh {
            let mut annotations = self.merged.annotations.get(old).cloned().unwrap_or_default();
            annotations.retain(|annotation| !is_linkage(annotation));
            annotations.iter_mut().for_each(|annotation| replace(annotation, &fresh));
            self.merged.annotations.insert(new, annotations);
        }
        let (id, item) = (text[0].word(1), Item::Function(self.merged.functions.len()));
        self.merged.functions.push(text);
        Symbol { name: name.to_owned(), id, item, linkage: LinkageType::Export }
    }

    fn unlink(&mut self, id: Id) {
        self.merged.annotations.entry(id).or_default().retain(|it| !is_linkage(it));
    }

    fn apply_replacements(self) {
        let Self { merged, replacements, .. } = self;
        merged.functions.retain(|text| !replacements.contains_key(&text[0].word(1)));
        merged.declarations.retain(|it| !replacements.contains_key(&it.declared()));
        let users = merged.functions.iter_mut().flatten().chain(&mut merged.declarations);
        users.for_each(|instruction| replace(instruction, &replacements));
    }
}

/// How many levels of arrays are looked through.
const MAX_DEPTH: usize = 16;

fn replace(instruction: &mut Instruction, replacements: &FxHashMap<Id, Id>) {
    for word in &mut instruction.operands {
        if let Some(&new) = word.id().and_then(|id| replacements.get(&id)) {
            *word = Word::Id(new);
        }
    }
}

fn space_name(class: Option<u32>) -> &'static str {
    match class.and_then(StorageClass::from_u32) {
        Some(StorageClass::CrossWorkgroup) => "global",
        Some(StorageClass::UniformConstant) => "constant",
        Some(StorageClass::Workgroup) => "local",
        Some(StorageClass::Generic) => "generic",
        _ => "private",
    }
}
