//! Joins the accesses to the narrow fields of one element, such as a `uchar4`, into one of a whole
//! word. Shifts then part the fields, which costs far less than shuffling bytes among lanes.

use raddle_kernel::analysis::{constant_offset, trailing_zeros};
use raddle_kernel::ir::{BinaryOp, Block, Builder, Function, Op, Type, Value};
use raddle_kernel::passes::edit::{Rewrite, rewrite};
use rustc_hash::FxHashMap;

/// Accesses that between them cover a word, by address.
struct Word {
    ty: Type,
    fields: Vec<Value>,
    /// The word, once the first of the loads has been reached.
    loaded: Option<Value>,
    stores_seen: usize,
}

pub fn pack_fields(function: &mut Function) {
    if cfg!(target_endian = "big") {
        return;
    }
    let mut words: Vec<Word> = Vec::new();
    for block in function.reachable_blocks() {
        runs(function, block).into_iter().for_each(|run| find_words(function, run, &mut words));
    }
    let mut word_of: FxHashMap<Value, (usize, u64)> = FxHashMap::default();
    for (index, word) in words.iter().enumerate() {
        let bits = function.accessed_type(word.fields[0]).bits();
        word_of.extend(
            (0..).zip(&word.fields).map(|(at, &field)| (field, (index, at * u64::from(bits)))),
        );
    }
    rewrite(function, |builder, value| {
        let Some(&(index, shift)) = word_of.get(&value) else { return Rewrite::Keep };
        match builder.ty(value) {
            Type::Void => words[index].store(builder, value, shift),
            _ => words[index].load(builder, value, shift),
        }
    });
}

impl Word {
    fn load(&mut self, builder: &mut Builder<'_>, load: Value, shift: u64) -> Rewrite {
        let word = *self.loaded.get_or_insert_with(|| {
            let pointer = start_of_word(builder, load, shift);
            builder.load(self.ty, pointer)
        });
        let shifted = builder.binary_with(BinaryOp::UShr, word, shift);
        Rewrite::Replace(builder.resize(builder.ty(load), shifted, false))
    }

    fn store(&mut self, builder: &mut Builder<'_>, store: Value, shift: u64) -> Rewrite {
        self.stores_seen += 1;
        if self.stores_seen == self.fields.len() {
            let mut word = builder.constant(self.ty, 0);
            for (at, &store) in (0..).zip(&self.fields) {
                let field = builder.function[store].args[1];
                let (shift, wide) =
                    (at * builder.ty(field).bits(), builder.resize(self.ty, field, false));
                let placed = builder.binary_with(BinaryOp::Shl, wide, shift.into());
                word = builder.binary(BinaryOp::Or, word, placed);
            }
            let pointer = start_of_word(builder, store, shift);
            builder.store(pointer, word);
        }
        Rewrite::Remove
    }
}

/// `shift` is the place in the word, in bits, of the field that `access` moves.
fn start_of_word(builder: &mut Builder<'_>, access: Value, shift: u64) -> Value {
    builder.ptr_offset(builder.function[access].args[0], (shift / 8).wrapping_neg())
}

/// The runs of narrow accesses that may be done in any order: loads with no effect between them,
/// and stores through one pointer with no other access between.
fn runs(function: &Function, block: Block) -> Vec<Vec<Value>> {
    let base = |access: Value| constant_offset(function, function[access].args[0]).0;
    let mut runs: Vec<Vec<Value>> = vec![Vec::new()];
    for &value in function[block].body.iter().filter(|&&value| !function[value].op.is_pure()) {
        let op = function[value].op;
        let is_plain = matches!(op, Op::Load { volatile: false } | Op::Store { volatile: false });
        let is_narrow = is_plain && matches!(function.accessed_type(value), Type::I8 | Type::I16);
        let follows = runs[runs.len() - 1].last().is_none_or(|&last| {
            function[last].op == op && (!op.has_effect() || is_narrow && base(last) == base(value))
        });
        if !follows {
            runs.push(Vec::new());
        }
        runs.last_mut().into_iter().for_each(|run| run.extend(is_narrow.then_some(value)));
    }
    runs
}

fn find_words(function: &Function, run: Vec<Value>, words: &mut Vec<Word>) {
    let place = |access: Value| {
        let (base, offset) = constant_offset(function, function[access].args[0]);
        (base, offset as i64, function.accessed_type(access).size() as i64, access)
    };
    let mut places: Vec<_> = run.into_iter().map(place).collect();
    places.sort_unstable();
    for alike in places.chunk_by(|x, y| x.0 == y.0) {
        let (base, size) = (alike[0].0, alike[0].2);
        let overlap = alike
            .windows(2)
            .any(|pair| pair[1].2 != size || pair[1].1.abs_diff(pair[0].1) < size as u64);
        let ty = match function[base].op {
            Op::PtrAdd if !overlap => match trailing_zeros(function, function[base].args[1]) {
                1 if size == 1 => Type::I16,
                2.. => Type::I32,
                _ => continue,
            },
            _ => continue,
        };
        let bytes = ty.size() as i64;
        for fields in alike.chunk_by(|x, y| x.1.div_euclid(bytes) == y.1.div_euclid(bytes)) {
            if fields.len() as i64 * size == bytes
                && fields.windows(2).all(|pair| pair[1].1 - pair[0].1 == size)
            {
                let fields = fields.iter().map(|field| field.3).collect();
                words.push(Word { ty, fields, loaded: None, stores_seen: 0 });
            }
        }
    }
}
