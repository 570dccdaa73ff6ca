//! Writes a random kernel whose result is defined.
//!
//! Three rules make it so. A work-item writes only memory that it owns, and reads that of others
//! only between two barriers, where none writes ([`memory`]). Every index has a known range
//! ([`index`]). Barriers and group operations stand only where the whole group arrives
//! ([`Context`]).
//!
//! Each kernel uses a random few of the [`Feature`]s, since one that uses all would never reach a
//! compiler's fast paths.

mod expression;
mod flow;
mod function;
mod group;
mod index;
mod memory;
mod statement;

use fastrand::Rng;

use crate::case::{Case, Shape};
use crate::tree::Statement;
use crate::types::{Element, Scalar};
use function::Callee;
use index::Bounded;
use memory::Array;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Feature {
    Narrow,
    Wide,
    Floats,
    Doubles,
    Halves,
    Vectors,
    Structures,
    PrivateArrays,
    Pointers,
    Loops,
    Switches,
    Gotos,
    Irreducible,
    Returns,
    Calls,
    Barriers,
    Atomics,
    WorkGroup,
    SubGroup,
    OutOfBounds,
}

/// The percentage of kernels that have each feature.
const FEATURES: [(Feature, u32); 20] = [
    (Feature::Narrow, 50),
    (Feature::Wide, 45),
    (Feature::Floats, 55),
    (Feature::Doubles, 20),
    (Feature::Halves, 12),
    (Feature::Vectors, 30),
    (Feature::Structures, 25),
    (Feature::PrivateArrays, 40),
    (Feature::Pointers, 30),
    (Feature::Loops, 85),
    (Feature::Switches, 35),
    (Feature::Gotos, 25),
    (Feature::Irreducible, 12),
    (Feature::Returns, 35),
    (Feature::Calls, 35),
    (Feature::Barriers, 45),
    (Feature::Atomics, 25),
    (Feature::WorkGroup, 12),
    (Feature::SubGroup, 14),
    (Feature::OutOfBounds, 8),
];

#[derive(Clone, Debug)]
struct Variable {
    name: String,
    ty: Element,
    /// Whether the whole group is sure to hold one value.
    uniform: bool,
    assignable: bool,
}

/// A place that control may jump to.
#[derive(Clone, Debug)]
struct Exit {
    statement: String,
    /// Whether the group must take it together or not at all.
    together: bool,
}

/// What is allowed at a point of the kernel.
#[derive(Clone, Debug, Default)]
struct Context {
    /// Some work-items of the group may be elsewhere.
    divergent: bool,
    /// Between two barriers, where memory that others see is read by all and written by none.
    sharing: bool,
    breaks: Option<Exit>,
    continues: Option<Exit>,
    labels: Vec<Exit>,
    returns: Option<Exit>,
    /// How many times the enclosing loops may bring a work-item here.
    trips: usize,
    depth: usize,
}

/// The names that one function can see.
#[derive(Clone, Default)]
struct Scope {
    variables: Vec<Variable>,
    arrays: Vec<Array>,
    /// Integers of known range.
    bounded: Vec<Bounded>,
    /// The counters of the enclosing loops.
    counters: Vec<Bounded>,
    /// The arrays that the pointers `reader` and `cell` go into, if the function has them.
    pointers: Option<memory::Pointers>,
}

struct Generator {
    rng: Rng,
    seed: u64,
    shape: Shape,
    features: Vec<Feature>,
    types: Vec<Scalar>,
    /// What every function of the kernel is passed.
    common: Scope,
    parameters: Vec<(String, String)>,
    scope: Scope,
    callees: Vec<Callee>,
    functions: Vec<Statement>,
    /// Statements still to write.
    budget: i32,
    names: u32,
}

fn case(seed: u64, has_sub_groups: bool) -> Case {
    let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ 0x5eed);
    let shape = shape(&mut rng);
    let chosen = FEATURES.iter().filter(|(_, percent)| rng.u32(..100) < *percent);
    let mut features: Vec<_> = chosen.map(|&(feature, _)| feature).collect();
    features.retain(|&feature| has_sub_groups || feature != Feature::SubGroup);
    let mut types = vec![Scalar::Int, Scalar::Uint, Scalar::Int, Scalar::Uint];
    for feature in &features {
        types.extend_from_slice(match feature {
            Feature::Narrow => &Scalar::INTEGERS[..4],
            Feature::Wide => &Scalar::INTEGERS[6..],
            Feature::Floats => &[Scalar::Float; 3],
            Feature::Doubles => &[Scalar::Double; 2],
            _ => &[],
        });
    }
    let budget = [4, 8, 12, 18, 26, 40][rng.usize(..6)];
    let generator = Generator {
        rng,
        seed,
        shape,
        features,
        types,
        common: Scope::default(),
        parameters: Vec::new(),
        scope: Scope::default(),
        callees: Vec::new(),
        functions: Vec::new(),
        budget,
        names: 0,
    };
    generator.kernel()
}

fn shape(rng: &mut Rng) -> Shape {
    #[rustfmt::skip]
    const LOCAL: &[&[usize]] = &[
        &[1], &[3], &[8], &[13], &[16], &[24], &[32], &[33], &[64], &[64], &[100], &[128], &[256],
        &[7, 3], &[1, 5], &[1, 32], &[2, 16], &[4, 4], &[8, 8], &[16, 2], &[16, 16], &[17, 4],
        &[32, 3], &[64, 4], &[2, 2, 2], &[5, 3, 2], &[8, 4, 2], &[16, 1, 3], &[1, 1, 9], &[4, 4, 4],
    ];
    const OFFSETS: [u64; 7] = [1, 5, 250, 32_760, 65_530, (1 << 31) - 5, (1 << 32) - 11];
    let sizes = LOCAL[rng.usize(..LOCAL.len())];
    let mut shape =
        Shape { dimensions: sizes.len(), global: [1; 3], local: [1; 3], offset: [0; 3] };
    shape.local[..sizes.len()].copy_from_slice(sizes);
    shape.global = shape.local;
    let (short, offset) = (rng.u32(..4) == 0, rng.u32(..4) == 0);
    let first = rng.usize(..sizes.len());
    for d in (0..sizes.len()).map(|d| (d + first) % sizes.len()) {
        shape.global[d] *= rng.usize(1..=(512 / shape.items()).clamp(1, 4));
        if short && rng.u32(..4) > 0 {
            shape.global[d] -= rng.usize(..shape.local[d]);
        }
        if offset {
            shape.offset[d] = OFFSETS[rng.usize(..OFFSETS.len())];
        }
    }
    shape
}

impl Generator {
    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    fn scalar_type(&mut self) -> Scalar {
        self.types[self.rng.usize(..self.types.len())]
    }

    fn integer_type(&mut self) -> Scalar {
        Some(self.scalar_type()).filter(|ty| !ty.is_float()).unwrap_or(Scalar::Int)
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn variable(&mut self, wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let fitting: Vec<_> = self.scope.variables.iter().filter(|v| wanted(v)).collect();
        self.rng.choice(fitting).cloned()
    }

    fn array(&mut self, wanted: impl Fn(&Array) -> bool) -> Option<Array> {
        let fitting: Vec<_> = self.scope.arrays.iter().filter(|array| wanted(array)).collect();
        self.rng.choice(fitting).cloned()
    }
}

impl Context {
    /// The context of a body that only some work-items enter, if `divergent`.
    fn nested(&self, divergent: bool) -> Self {
        Self { divergent: self.divergent || divergent, depth: self.depth + 1, ..self.clone() }
    }

    /// What an expression here may be.
    fn want(&self, uniform: bool) -> expression::Want {
        expression::Want { uniform, sharing: self.sharing, depth: 2 }
    }
}

impl Case {
    /// The case of this seed.
    pub fn new(seed: u64) -> Self {
        case(seed, true)
    }

    /// A case whose result does not depend on the size of sub-groups. For most seeds it is the same.
    pub fn without_sub_groups(seed: u64) -> Self {
        case(seed, false)
    }
}
