//! Moves private variables into SSA values, and back.
//!
//! [`promote`] takes any function. It leaves no access to a variable whose address is used only
//! for loads and stores at constant offsets, and leaves unused block parameters behind.
//!
//! A pass that reshapes control flow can [`demote`] the values in its way and promote them again.

use rustc_hash::FxHashMap;

use super::edit::{Replacements, prepend};
use crate::analysis::Cfg;
use crate::ir::{
    BinaryOp, Block, Builder, Conversion, Function, Op, Slot, SlotId, Space, Type, Value,
};

/// The parts of variables that each become one SSA value, and the accesses to them.
#[derive(Default)]
struct Pieces {
    types: Vec<Type>,
    /// For each load and store: its piece, and its distance in bytes from the piece's start.
    accesses: FxHashMap<Value, (usize, u64)>,
}

/// Promotes what it can, and says whether that was anything.
pub fn promote(function: &mut Function) -> bool {
    let pieces = find_pieces(function);
    if pieces.types.is_empty() {
        return false;
    }
    let cfg = Cfg::new(function);
    let params = place_params(function, &cfg, &pieces);
    rename(function, &cfg, &pieces, &params);
    true
}

fn find_pieces(function: &Function) -> Pieces {
    let mut places: FxHashMap<Value, (SlotId, u64)> = FxHashMap::default();
    let mut escapes = vec![false; function.slots.len()];
    let mut accesses: Vec<Vec<(u64, Value)>> = vec![Vec::new(); function.slots.len()];
    let place_of = |places: &FxHashMap<_, _>, value: Value| match function[value].op {
        Op::Slot(slot) => Some((slot, 0u64)),
        _ if function[value].ty.is_ptr() => places.get(&value).copied(),
        _ => None,
    };
    for block in function.reachable_blocks() {
        for &value in &function[block].body {
            let node = &function[value];
            for (index, &arg) in node.args.iter().enumerate() {
                let Some((slot, offset)) = place_of(&places, arg) else { continue };
                let fits = || {
                    let end = offset.checked_add(function.accessed_type(value).size());
                    end.is_some_and(|end| end <= function.slots[slot.index()].size)
                };
                match node.op {
                    Op::PtrAdd if let Some(bytes) = function.as_constant(node.args[1]) => {
                        places.insert(value, (slot, offset.wrapping_add(bytes)));
                    }
                    Op::Convert(Conversion::Bitcast) if node.ty.is_ptr() => {
                        places.insert(value, (slot, offset));
                    }
                    Op::Load { .. } | Op::Store { .. } if index == 0 && fits() => {
                        accesses[slot.index()].push((offset, value));
                    }
                    _ => escapes[slot.index()] = true,
                }
            }
        }
        for (slot, _) in function[block].exit.uses().filter_map(|value| place_of(&places, value)) {
            escapes[slot.index()] = true;
        }
    }
    let mut pieces = Pieces::default();
    for (mut accesses, _) in accesses.into_iter().zip(escapes).filter(|(_, escapes)| !escapes) {
        accesses.sort_unstable();
        pieces.add_variable(function, &accesses);
    }
    pieces
}

impl Pieces {
    /// Makes one piece of each run of overlapping accesses that fits a value. The other runs stay
    /// in memory.
    fn add_variable(&mut self, function: &Function, mut accesses: &[(u64, Value)]) {
        while let Some(&(start, first)) = accesses.first() {
            let (mut end, mut count) = (start + 1, 0);
            while let Some(&(offset, access)) = accesses.get(count).filter(|(at, _)| *at < end) {
                end = end.max(offset + function.accessed_type(access).size());
                count += 1;
            }
            let run;
            (run, accesses) = accesses.split_at(count);
            if end - start > 8 {
                continue;
            }
            let size = (end - start).next_power_of_two();
            let natural = function.accessed_type(first);
            let ty = if natural.size() == size { natural } else { Type::int_of_size(size) };
            let id = self.types.len();
            self.accesses
                .extend(run.iter().map(|&(offset, access)| (access, (id, offset - start))));
            self.types.push(ty);
        }
    }
}

/// Adds a parameter for each piece at the iterated dominance frontier of its stores.
fn place_params(function: &mut Function, cfg: &Cfg, pieces: &Pieces) -> Vec<Vec<(usize, Value)>> {
    let mut frontier: Vec<Vec<Block>> = vec![Vec::new(); function.block_count()];
    let mut stores: Vec<Vec<Block>> = vec![Vec::new(); pieces.types.len()];
    let mut crosses_blocks = vec![false; pieces.types.len()];
    for &block in &cfg.order {
        for &source in cfg.predecessors(block) {
            let mut runner = source;
            while runner != cfg.dominator(block) && frontier[runner.index()].last() != Some(&block)
            {
                frontier[runner.index()].push(block);
                runner = cfg.dominator(runner);
            }
        }
        for value in &function[block].body {
            let Some(&(piece, _)) = pieces.accesses.get(value) else { continue };
            if stores[piece].last() == Some(&block) {
                continue;
            }
            let is_store = matches!(function[*value].op, Op::Store { .. });
            let is_whole = function.accessed_type(*value).size() == pieces.types[piece].size();
            crosses_blocks[piece] |= !(is_store && is_whole);
            if is_store {
                stores[piece].push(block);
            }
        }
    }
    let mut params: Vec<Vec<(usize, Value)>> = vec![Vec::new(); function.block_count()];
    for (piece, mut work) in stores.into_iter().enumerate().filter(|(id, _)| crosses_blocks[*id]) {
        while let Some(block) = work.pop() {
            for &join in &frontier[block.index()] {
                if params[join.index()].last().is_none_or(|&(last, _)| last != piece) {
                    params[join.index()]
                        .push((piece, function.add_param(join, pieces.types[piece])));
                    work.push(join);
                }
            }
        }
    }
    params
}

/// Walks the dominator tree with each piece's current value.
fn rename(function: &mut Function, cfg: &Cfg, pieces: &Pieces, params: &[Vec<(usize, Value)>]) {
    enum Step {
        Enter(Block),
        Restore(usize, Value),
    }
    let mut current: Vec<Value> = pieces.types.iter().map(|&ty| function.constant(ty, 0)).collect();
    let mut replacements = Replacements::default();
    let mut steps = vec![Step::Enter(Function::ENTRY)];
    while let Some(step) = steps.pop() {
        let block = match step {
            Step::Enter(block) => block,
            Step::Restore(piece, value) => {
                current[piece] = value;
                continue;
            }
        };
        for &(piece, param) in &params[block.index()] {
            steps.push(Step::Restore(piece, std::mem::replace(&mut current[piece], param)));
        }
        for value in std::mem::take(&mut function[block].body) {
            replacements.apply_to(function, value);
            let Some(&(piece, distance)) = pieces.accesses.get(&value) else {
                function[block].body.push(value);
                continue;
            };
            let (ty, stored) = (function[value].ty, function[value].args.get(1).copied());
            let builder = &mut Builder::new(function, block);
            match stored {
                Some(stored) => {
                    let new = insert(builder, current[piece], distance, stored);
                    steps.push(Step::Restore(piece, std::mem::replace(&mut current[piece], new)));
                }
                None => replacements.insert(value, extract(builder, current[piece], distance, ty)),
            }
        }
        function[block].exit.map_uses(|value| replacements.resolve(value));
        for edge in function[block].exit.edges_mut() {
            edge.args.extend(params[edge.to.index()].iter().map(|&(piece, _)| current[piece]));
        }
        steps.extend(cfg.children(block).iter().map(|&child| Step::Enter(child)));
    }
}

/// The bits of `value` as a `ty` of the same size.
fn reinterpret(builder: &mut Builder<'_>, ty: Type, value: Value) -> Value {
    if builder.ty(value).is_float() && ty.is_ptr() || builder.ty(value).is_ptr() && ty.is_float() {
        let bits = builder.bitcast(Type::I64, value);
        return builder.bitcast(ty, bits);
    }
    builder.bitcast(ty, value)
}

fn as_integer(builder: &mut Builder<'_>, value: Value) -> Value {
    builder.bitcast(Type::int_of_size(builder.ty(value).size()), value)
}

/// The `ty` that lies `distance` bytes into `whole`.
fn extract(builder: &mut Builder<'_>, whole: Value, distance: u64, ty: Type) -> Value {
    if ty.size() == builder.ty(whole).size() {
        return reinterpret(builder, ty, whole);
    }
    let bits = as_integer(builder, whole);
    let shifted = builder.binary_with(BinaryOp::UShr, bits, distance * 8);
    let part = builder.resize(Type::int_of_size(ty.size()), shifted, false);
    builder.bitcast(ty, part)
}

/// `whole` with `part` written `distance` bytes into it.
fn insert(builder: &mut Builder<'_>, whole: Value, distance: u64, part: Value) -> Value {
    let (ty, part_ty) = (builder.ty(whole), builder.ty(part));
    if ty.size() == part_ty.size() {
        return reinterpret(builder, ty, part);
    }
    let (bits, part) = (as_integer(builder, whole), as_integer(builder, part));
    let kept = builder.binary_with(BinaryOp::And, bits, !(part_ty.mask() << (distance * 8)));
    let wide = builder.resize(builder.ty(bits), part, false);
    let placed = builder.binary_with(BinaryOp::Shl, wide, distance * 8);
    let merged = builder.binary(BinaryOp::Or, kept, placed);
    builder.bitcast(ty, merged)
}

/// Adds a variable that holds one value of `ty`, and gives its address.
pub(crate) fn add_temporary(function: &mut Function, ty: Type) -> Value {
    let slot = function.add_slot(Slot { name: None, size: ty.size(), align: ty.size() });
    function.floating(Op::Slot(slot), Type::Ptr(Space::Private))
}

/// Makes each use for which `address` names a variable load it from there instead.
pub(super) fn load_uses(function: &mut Function, address: impl Fn(Block, Value) -> Option<Value>) {
    for block in function.reachable_blocks() {
        let load = |function: &mut Function, value: Value| match address(block, value) {
            Some(address) => {
                let ty = function[value].ty;
                Builder::new(function, block).load(ty, address)
            }
            None => value,
        };
        for value in std::mem::take(&mut function[block].body) {
            for index in 0..function[value].args.len() {
                function[value].args[index] = load(function, function[value].args[index]);
            }
            function[block].body.push(value);
        }
        let mut exit = std::mem::take(&mut function[block].exit);
        exit.map_uses(|value| load(function, value));
        function[block].exit = exit;
    }
}

/// Keeps each of `values` in a new variable, which all its uses load, and gives the variables'
/// addresses. The function may hold a `Bool` in memory, so it verifies only once promoted.
pub fn demote(function: &mut Function, values: &[Value]) -> FxHashMap<Value, Value> {
    let addresses: FxHashMap<Value, Value> =
        values.iter().map(|&value| (value, add_temporary(function, function[value].ty))).collect();
    load_uses(function, |_, value| addresses.get(&value).copied());
    for block in function.reachable_blocks() {
        let keep = |builder: &mut Builder<'_>, value: Value| {
            if let Some(&address) = addresses.get(&value) {
                builder.store(address, value);
            }
        };
        for value in std::mem::take(&mut function[block].body) {
            function[block].body.push(value);
            keep(&mut Builder::new(function, block), value);
        }
        let params = function[block].params.clone();
        prepend(function, block, |builder| params.iter().for_each(|&param| keep(builder, param)));
    }
    addresses
}
