//! Fits a polynomial with nearly the least largest error, and rounds its coefficients.

use super::{number, pi};
use crate::mpfr::Number;

/// Rounds of Lawson's rule, which moves a least-squares fit toward the minimax one.
const ROUNDS: usize = 10;
/// The least emphasis on a node, of about 1 in all. A node without any would never return.
const LEAST_EMPHASIS: f64 = 1e-6;

/// The value that the polynomial should have at a point, and the factor by which a miss counts.
pub type Target = Box<dyn Fn(&Number) -> [Number; 2]>;

/// A point at which the polynomial is compared with its target.
struct Node {
    x: Number,
    value: Number,
    weight: Number,
    emphasis: Number,
}

impl Node {
    fn error(&self, coefficients: &[Number]) -> Number {
        let sum = coefficients.iter().rfold(number(0.0), |sum, c| sum * &self.x + c);
        ((sum - &self.value) * &self.weight).unary("abs")
    }
}

/// The normal equations of weighted least squares: the sums of `x^k`, and of `x^k` times the value.
struct Equations {
    moments: Vec<Number>,
    sums: Vec<Number>,
}

impl Equations {
    fn new(nodes: &[Node], terms: usize) -> Self {
        let (mut moments, mut sums) = (vec![number(0.0); 2 * terms], vec![number(0.0); terms]);
        for node in nodes {
            let mut power = &node.emphasis * &node.weight * &node.weight;
            for (k, moment) in moments.iter_mut().enumerate() {
                *moment = &*moment + &power;
                if let Some(sum) = sums.get_mut(k) {
                    *sum = &*sum + &power * &node.value;
                }
                power = power * &node.x;
            }
        }
        Self { moments, sums }
    }

    /// The best coefficients that begin with `fixed`.
    fn solve(&self, fixed: &[Number]) -> Vec<Number> {
        let terms = self.sums.len();
        let mut rows: Vec<Vec<Number>> = (fixed.len()..terms)
            .map(|i| [&self.moments[i..i + terms], &self.sums[i..=i]].concat())
            .collect();
        // Elimination from the last row up leaves each row with one more unknown than that above.
        let mut triangle = Vec::new();
        while let Some(pivot) = rows.pop() {
            let column = fixed.len() + rows.len();
            for row in &mut rows {
                let factor = &row[column] / &pivot[column];
                *row = row.iter().zip(&pivot).map(|(a, b)| a - &factor * b).collect();
            }
            triangle.push(pivot);
        }
        let mut coefficients = fixed.to_vec();
        for row in triangle.iter().rev() {
            let known = coefficients.iter().zip(row);
            let rest = known.fold(row[terms].clone(), |rest, (c, factor)| rest - c * factor);
            coefficients.push(rest / &row[coefficients.len()]);
        }
        coefficients
    }
}

/// The coefficients, lowest first and of `digits` bits each, and the largest weighted error.
pub fn fit(target: &Target, range: &[Number; 2], terms: usize, digits: i32) -> (Vec<Number>, f64) {
    let count = 8 * terms + 40;
    let (middle, radius) = ((&range[0] + &range[1]) / 2.0, (&range[1] - &range[0]) / 2.0);
    let chebyshev_node = |index: usize| {
        let x = &middle + &radius * (pi() * (index as f64 + 0.5) / count as f64).unary("cos");
        let [value, weight] = target(&x);
        Node { x, value, weight, emphasis: number(1.0) }
    };
    let mut nodes: Vec<Node> = (0..count).map(chebyshev_node).collect();
    for _ in 0..ROUNDS {
        let coefficients = Equations::new(&nodes, terms).solve(&[]);
        let share = |node: &Node| &node.emphasis * node.error(&coefficients);
        let total = nodes.iter().map(share).fold(number(0.0), |total, share| total + share);
        for node in &mut nodes {
            node.emphasis = share(node) / &total + LEAST_EMPHASIS;
        }
    }
    // The higher coefficients make up for the rounding of each lower one.
    let (equations, mut rounded) = (Equations::new(&nodes, terms), Vec::new());
    for index in 0..terms {
        rounded.push(equations.solve(&rounded)[index].rounded(digits.into()));
    }
    let error = nodes.iter().map(|node| node.error(&rounded).to_f64()).fold(0.0, f64::max);
    (rounded, error)
}
