//! Finds the private arrays of a shader that only ever hold one constant.
//!
//! A shader cannot index a constant, so its compiler copies a table to a variable before each
//! look-up. Such a variable is read from the constant in place.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, StorageClass};

use super::Reader;
use super::types::Shape;
use super::words::Id;

/// Each such variable, with its constant.
pub fn find(reader: &Reader<'_>) -> FxHashMap<Id, Id> {
    let bodies = reader.sections.functions.values().flat_map(|function| &function.body);
    let all = || reader.sections.declarations.iter().chain(bodies.clone());
    // For each variable and each chain into one, the variable and its type.
    let mut roots = FxHashMap::default();
    let (mut tables, mut spoiled) = (FxHashMap::default(), FxHashSet::default());
    let private = [StorageClass::Function, StorageClass::Private].map(|class| class as u32);
    for instruction in all() {
        match (instruction.op, instruction.operands) {
            (Op::Variable, &[ty, id, class, ..]) if private.contains(&class) => {
                let ty = reader.types.get(ty).and_then(|pointer| reader.types.pointee(&pointer));
                let ty =
                    ty.ok().filter(|ty| matches!(ty.shape, Shape::Row { is_vector: false, .. }));
                roots.extend(ty.map(|ty| (id, (id, reader.types.id_of(&ty)))));
            }
            (Op::AccessChain | Op::InBoundsAccessChain, &[_, id, base, ..]) => {
                let root = roots.get(&base).copied();
                roots.extend(root.map(|root| (id, root)));
            }
            _ => {}
        }
    }
    for instruction in all() {
        let others = match (instruction.op, instruction.operands) {
            (Op::Variable, &[_, id, _, value]) | (Op::Store, &[id, value, ..])
                if let Some(&(root, ty)) = roots.get(&id) =>
            {
                let fits = reader.constant(value).is_ok_and(|it| reader.types.id_of(&it.0) == ty);
                if root != id || !fits || *tables.entry(id).or_insert(value) != value {
                    spoiled.insert(root);
                }
                &[][..]
            }
            // One that came before its base was not followed.
            (Op::AccessChain | Op::InBoundsAccessChain, [_, id, rest @ ..]) => {
                if roots.contains_key(id) { &[][..] } else { rest }
            }
            (Op::Store, operands) => &operands[..operands.len().min(2)],
            (Op::ExtInst, _) => instruction.rest(4),
            // These change nothing, and have literals that might be taken for ids.
            (Op::Variable | Op::Load | Op::Switch | Op::LoopMerge | Op::SelectionMerge, _)
            | (Op::CompositeExtract | Op::VectorShuffle, _) => &[][..],
            (op, _) if op.is_type() || op.is_constant() => &[][..],
            (_, operands) => operands,
        };
        spoiled.extend(others.iter().filter_map(|id| Some(roots.get(id)?.0)));
    }
    tables.retain(|variable, _| !spoiled.contains(variable));
    tables
}
