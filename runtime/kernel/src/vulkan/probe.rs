//! A kernel that shows a driver's [`Habits`].

use crate::ir::{
    BinaryOp, Builder, Edge, Exit, Function, FunctionId, Kernel, Module, Op, Predicate, Query,
    Space, Type, UnaryOp, eval,
};
use crate::reflect::{DataType, Parameter, ParameterKind, Signature};

/// What Vulkan leaves open or drivers get wrong, and only a [`Probe`] tells. The default trusts the
/// device in nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Habits {
    /// Whether `fma` rounds once, for `float` and for `double`.
    pub fuses: [bool; 2],
    /// Whether division is rounded correctly, likewise.
    pub divides: [bool; 2],
    /// Whether the square root of a double is.
    pub takes_roots: bool,
    /// Whether loops run for as long as they should. lavapipe's end after 65,535 turns in all.
    pub finishes_loops: bool,
    /// Whether a work-item keeps the values with which it left a loop, while others go on in it.
    /// In lavapipe 22.3 it keeps only those that pass through a phi.
    pub keeps_values: bool,
    /// Whether it compares a sign-extended `int` with a `long` constant rightly. Mesa 22.3 does not.
    pub compares_longs: bool,
    /// Whether it rounds doubles to integers rightly. lavapipe 22.3 does only with AVX-512.
    pub rounds_doubles: bool,
}

impl Habits {
    /// Those of a device that needs no help.
    pub const PERFECT: Self = Self::from_bytes([1; 9]);

    /// As one byte each.
    pub fn to_bytes(self) -> [u8; 9] {
        let Self {
            fuses: [a, b],
            divides: [c, d],
            takes_roots,
            finishes_loops,
            keeps_values,
            compares_longs,
            rounds_doubles,
        } = self;
        [a, b, c, d, takes_roots, finishes_loops, keeps_values, compares_longs, rounds_doubles]
            .map(u8::from)
    }

    /// Those that gave these [bytes](Self::to_bytes).
    pub const fn from_bytes([a, b, c, d, e, f, g, h, i]: [u8; 9]) -> Self {
        Self {
            fuses: [a == 1, b == 1],
            divides: [c == 1, d == 1],
            takes_roots: e == 1,
            finishes_loops: f == 1,
            keeps_values: g == 1,
            compares_longs: h == 1,
            rounds_doubles: i == 1,
        }
    }
}

/// More than any driver's limit that is known.
const TURNS: u64 = 70_000;
const THRESHOLD: u64 = 3;

/// The words of a work-item: three numbers of each type, which become three results, and then these.
const RANK: usize = 6;
const FOUND: usize = 7;
const COMPARED: usize = 8;
const COUNTED: usize = 9;
const ROUNDED: usize = 10;
const RECORD: usize = 11;

const ROUNDINGS: [UnaryOp; 4] = [UnaryOp::Floor, UnaryOp::Ceil, UnaryOp::Trunc, UnaryOp::RoundEven];

/// A kernel with its input. Launch it unchecked, on [`ITEMS`](Self::ITEMS) work-items and a buffer
/// of its [`input`](Self::input), as if the device had [`Habits::PERFECT`].
#[derive(Debug)]
pub struct Probe {
    types: &'static [Type],
}

impl Probe {
    /// Enough that an operation which is often off by an ulp is sure to show it.
    pub const ITEMS: u32 = 64;

    /// One for a device with or without doubles.
    pub fn new(has_doubles: bool) -> Self {
        Self { types: if has_doubles { &[Type::F32, Type::F64] } else { &[Type::F32] } }
    }

    /// A module whose one kernel takes one buffer.
    pub fn module(&self) -> Module {
        let mut function = Function::new("probe");
        self.build(&mut Builder::new(&mut function, Function::ENTRY));
        let buffer =
            Parameter::new(None, ParameterKind::Buffer(Space::Global), DataType::Scalar(Type::I64));
        let signature =
            Signature { name: "probe".into(), parameters: vec![buffer], ..Signature::default() };
        let kernels = vec![Kernel { signature, function: FunctionId::new(0) }];
        Module { functions: vec![function], kernels, ..Module::default() }
    }

    fn build(&self, b: &mut Builder<'_>) {
        let (buffer, id) = (
            b.function.floating(Op::Argument(0), Type::Ptr(Space::Global)),
            b.query(Query::GlobalId(0)),
        );
        let record = b.ptr_index(buffer, id, 8 * RECORD as u64);
        let words: [_; RECORD] =
            std::array::from_fn(|index| b.ptr_offset(record, 8 * index as u64));
        for (&ty, words) in self.types.iter().zip(words.chunks(3)) {
            let [x, y, z] = [0, 1, 2].map(|index| b.load(ty, words[index]));
            let results =
                [b.fma(x, y, z), b.binary(BinaryOp::FDiv, x, y), b.unary(UnaryOp::Sqrt, x)];
            words.iter().zip(results).for_each(|(&word, result)| b.store(word, result));
        }

        if self.types.contains(&Type::F64) {
            let (x, none) = (b.load(Type::F64, words[ROUNDED]), b.constant(Type::I64, 0));
            let mixed = ROUNDINGS.iter().fold(none, |mixed, &op| {
                let (mixed, rounded) = (b.binary_with(BinaryOp::Mul, mixed, 3), b.unary(op, x));
                let bits = b.bitcast(Type::I64, rounded);
                b.binary(BinaryOp::Add, mixed, bits)
            });
            b.store(words[ROUNDED], mixed);
        }

        let (rank, threshold) = (b.load(Type::I32, words[RANK]), b.constant(Type::I64, THRESHOLD));
        let rank = b.resize(Type::I64, rank, true);
        let is_high = b.compare(Predicate::SLe, threshold, rank);
        let is_high = b.resize(Type::I64, is_high, false);
        b.store(words[COMPARED], is_high);

        // Each looks for its own rank, and so leaves in a turn of its own.
        let [search, found] = [(); 2].map(|()| b.function.add_block());
        let (at, first) =
            (b.function.add_param(search, b.ty(buffer)), b.ptr_offset(buffer, 8 * RANK as u64));
        b.jump(search, &[first]);
        b.block = search;
        let (seen, next) = (b.load(Type::I64, at), b.ptr_offset(at, 8 * RECORD as u64));
        let goes_on = b.compare(Predicate::ULt, seen, rank);
        b.exit(Exit::Branch(goes_on, [Edge::new(search, &[next]), Edge::new(found, &[])]));
        b.block = found;
        b.store(words[FOUND], seen);

        let [zero, one, turns] = [0, 1, TURNS].map(|bits| b.constant(Type::I64, bits));
        let is_first = b.compare(Predicate::Eq, id, zero);
        let end = b.select(is_first, turns, zero);
        b.count(zero, end, one, |b, turn| b.store(words[COUNTED], turn));
        b.exit(Exit::Return(Vec::new()));
    }

    /// What the buffer starts as. Each addend cancels its product, and the first divisor is huge.
    pub fn input(&self) -> Vec<u64> {
        let (mut words, mut state) = (vec![0; RECORD * Self::ITEMS as usize], 1u64);
        for (record, item) in words.chunks_mut(RECORD).zip(0..) {
            record[RANK] = item + 1;
            record[ROUNDED] = ((item as f64 - 32.0) / -4.0).to_bits();
            for (&ty, numbers) in self.types.iter().zip(record.chunks_mut(3)) {
                let huge = 2f64.powi(if ty == Type::F32 { 127 } else { 1023 });
                let [x, y] = [(); 2].map(|()| {
                    state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
                    let fraction = 1.0 + (state >> 12) as f64 / 2f64.powi(53);
                    eval::from_f64(ty, if item == 0 { huge * fraction } else { fraction })
                });
                let product = if item == 0 { 0 } else { eval::binary(BinaryOp::FMul, ty, x, y) };
                numbers.copy_from_slice(&[x, y, eval::unary(UnaryOp::FNeg, ty, product)]);
            }
        }
        words
    }

    /// What the buffer says after the launch.
    pub fn habits(&self, output: &[u64]) -> Habits {
        let _mode = crate::DefaultFloatMode::enter();
        let input = self.input();
        let records = || input.chunks(RECORD).zip(output.chunks(RECORD));
        let is_exact = |ty: Type, result: usize| {
            let first = if ty == Type::F32 { 0 } else { 3 };
            self.types.contains(&ty)
                && records().all(|(given, got)| {
                    let [x, y, z] = [0, 1, 2].map(|index| given[first + index]);
                    let exact = [
                        eval::fma(ty, x, y, z),
                        eval::binary(BinaryOp::FDiv, ty, x, y),
                        eval::unary(UnaryOp::Sqrt, ty, x),
                    ];
                    got[first + result] == exact[result]
                })
        };
        let [fuses, divides] =
            [0, 1].map(|result| [Type::F32, Type::F64].map(|ty| is_exact(ty, result)));
        Habits {
            fuses,
            divides,
            takes_roots: is_exact(Type::F64, 2),
            finishes_loops: output.get(COUNTED) == Some(&(TURNS - 1)),
            keeps_values: records().all(|(given, got)| got[FOUND] == given[RANK]),
            compares_longs: records()
                .all(|(given, got)| got[COMPARED] == u64::from(given[RANK] >= THRESHOLD)),
            rounds_doubles: records().all(|(given, got)| {
                let exact = ROUNDINGS.map(|op| eval::unary(op, Type::F64, given[ROUNDED]));
                let mix = |mixed: u64, bits| mixed.wrapping_mul(3).wrapping_add(bits);
                got[ROUNDED] == exact.into_iter().fold(0, mix)
            }),
        }
    }
}
