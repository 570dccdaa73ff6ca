//! The cost model of `ai_driven`: a device's time as a sum of a launch's counts, each with a
//! weight. The weights minimize the squared relative error, and none is negative.

use std::array::from_fn;

/// The launch itself, work-items, operations, maths calls, bytes loaded, bytes stored, barriers,
/// divergent branches, and the bytes of the buffers that are touched.
pub(crate) const TERMS: usize = 9;

/// How many of each term a launch has.
pub(crate) type Counts = [f64; TERMS];

/// What each term is guessed to cost, in operations.
const GUESSED_WEIGHTS: Counts = [0.0, 1.0, 1.0, 20.0, 0.25, 0.5, 4.0, 2.0, 2.0];
/// How many samples the guesses are worth.
const TRUST_IN_GUESSES: f64 = 0.02;
/// What is left of a sample's weight after each later one.
const MEMORY: f64 = 0.998;
const SWEEPS: usize = 64;

/// A launch's size in one number, which orders launches of one kernel by their time.
pub(crate) fn work(counts: &Counts) -> f64 {
    dot(counts, &GUESSED_WEIGHTS).max(1.0)
}

/// The bytes that a launch touches, and its arithmetic with each maths call as so many operations.
pub(crate) fn bytes_and_operations(counts: &Counts) -> (f64, f64) {
    let [_, _, operations, calls, .., bytes] = *counts;
    (bytes, operations + calls * GUESSED_WEIGHTS[3])
}

fn dot(a: &Counts, b: &Counts) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The sums that least squares needs, over samples `x` of counts divided by seconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Model {
    /// The sum of `x xᵀ`.
    pub products: [Counts; TERMS],
    /// The sum of `x`.
    pub sums: Counts,
    pub samples: f64,
    weights: Counts,
}

impl Model {
    /// A model of stored sums, if they could have come from samples.
    pub fn of_sums(products: [Counts; TERMS], sums: Counts, samples: f64) -> Option<Self> {
        let mut all = products.as_flattened().iter().chain(&sums).chain([&samples]);
        let mut model = Self { products, sums, samples, weights: [0.0; TERMS] };
        all.all(|value| (0.0..1e100).contains(value)).then(|| model.fit())?;
        Some(model)
    }

    pub fn predict(&self, counts: &Counts) -> Option<f64> {
        Some(dot(&self.weights, counts)).filter(|seconds| seconds.is_normal())
    }

    pub fn learn(&mut self, counts: &Counts, seconds: f64) {
        let x = counts.map(|count| count / seconds.max(1e-9));
        for i in 0..TERMS {
            self.products[i] = from_fn(|j| self.products[i][j] * MEMORY + x[i] * x[j]);
            self.sums[i] = self.sums[i] * MEMORY + x[i];
        }
        self.samples = self.samples * MEMORY + 1.0;
        self.fit();
    }

    /// Coordinate descent. Each weight is drawn toward its guess, at the scale that fits best, so
    /// that a term which no sample has had still costs something.
    fn fit(&mut self) {
        let spread = dot(&self.products.map(|row| dot(&row, &GUESSED_WEIGHTS)), &GUESSED_WEIGHTS);
        let scale = dot(&self.sums, &GUESSED_WEIGHTS) / spread;
        if !scale.is_normal() {
            return;
        }
        let guesses = GUESSED_WEIGHTS.map(|weight| weight * scale);
        self.weights = guesses;
        for i in (0..TERMS).cycle().take(SWEEPS * TERMS) {
            let pull = if guesses[i] > 0.0 { TRUST_IN_GUESSES / guesses[i].powi(2) } else { 0.0 };
            let slope = self.sums[i] - dot(&self.products[i], &self.weights)
                + pull * (guesses[i] - self.weights[i]);
            let step = slope / (self.products[i][i] + pull);
            if step.is_finite() {
                self.weights[i] = (self.weights[i] + step).max(0.0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_predicts_launches_that_it_has_not_seen() {
        let truth = [2e-5, 1e-11, 3e-11, 2e-9, 1e-11, 2e-11, 1e-10, 1e-10, 3e-10];
        let mut random = fastrand::Rng::with_seed(5);
        let mut launch = || -> Counts {
            let items = 2f64.powf(8.0 + 14.0 * random.f64());
            from_fn(|term| match term {
                0 => 1.0,
                1 => items,
                _ => items * 100.0 * random.f64().powi(4),
            })
        };
        let mut model = Model::default();
        assert_eq!(model.predict(&launch()), None);
        for _ in 0..200 {
            let counts = launch();
            model.learn(&counts, dot(&counts, &truth));
        }
        for _ in 0..100 {
            let counts = launch();
            let ratio = model.predict(&counts).unwrap() / dot(&counts, &truth);
            assert!((0.8..1.25).contains(&ratio), "{ratio} for {counts:?}");
        }
        assert_eq!(Model::of_sums(model.products, model.sums, model.samples), Some(model));
    }
}
