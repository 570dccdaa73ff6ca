//! What each kernel must give: plain Rust, in double precision unless rounding decides the result.

pub(crate) mod core;
pub(crate) mod held_out;
pub(crate) mod wider;

/// The results of a workload, one after the other, and how near a device must come.
pub struct Expected {
    values: Vec<f64>,
    element: Element,
    /// The error allowed. For floats and doubles it is a share of a value or of the mean, whichever
    /// is larger.
    tolerance: f64,
    /// The share of values that may differ, where a last bit of rounding can turn a branch.
    outliers: f64,
}

#[derive(Clone, Copy)]
enum Element {
    Byte,
    Word,
    Float,
    Double,
}

impl Element {
    fn size(self) -> usize {
        match self {
            Self::Byte => 1,
            Self::Word | Self::Float => 4,
            Self::Double => 8,
        }
    }

    fn read(self, bytes: &[u8]) -> f64 {
        match self {
            Self::Byte => bytes[0].into(),
            Self::Word => u32::from_ne_bytes(bytes.as_chunks().0[0]).into(),
            Self::Float => f32::from_ne_bytes(bytes.as_chunks().0[0]).into(),
            Self::Double => f64::from_ne_bytes(bytes.as_chunks().0[0]),
        }
    }
}

impl Expected {
    fn new(element: Element, tolerance: f64, values: impl IntoIterator<Item: Into<f64>>) -> Self {
        let values = values.into_iter().map(Into::into).collect();
        Self { values, element, tolerance, outliers: 0.0 }
    }

    fn floats(tolerance: f64, values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(Element::Float, tolerance, values)
    }

    fn doubles(values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(Element::Double, 1e-14, values)
    }

    fn integers(values: impl IntoIterator<Item = u32>) -> Self {
        Self::new(Element::Word, 0.0, values)
    }

    fn bytes(tolerance: u8, values: impl IntoIterator<Item = u8>) -> Self {
        Self::new(Element::Byte, tolerance.into(), values)
    }

    /// Holds a device's results, as the bytes of one after the other, to these.
    pub fn check(&self, bytes: &[u8]) -> Result<(), String> {
        let (count, size) = (self.values.len(), self.element.size());
        if bytes.len() != count * size {
            return Err(format!(
                "there are {} bytes of results, not {}",
                bytes.len(),
                count * size
            ));
        }
        let mean = self.values.iter().map(|value| value.abs()).sum::<f64>() / count as f64;
        let actual = bytes.chunks(size).map(|bytes| self.element.read(bytes));
        let near = |actual: f64, expected: f64| {
            let scale = match self.element {
                Element::Byte | Element::Word => 1.0,
                Element::Float | Element::Double => expected.abs().max(mean),
            };
            (actual - expected).abs() <= self.tolerance * scale
        };
        let mut wrong = actual.zip(&self.values).enumerate().filter(|&(_, (a, &e))| !near(a, e));
        let Some((at, (actual, expected))) = wrong.next() else { return Ok(()) };
        let total = 1 + wrong.count();
        if total as f64 <= self.outliers * count as f64 {
            return Ok(());
        }
        Err(format!("{total} of {count} values are wrong: number {at} is {actual}, not {expected}"))
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The strides of a 3-D grid, if the point `at` has `margin` others between it and every face.
fn strides_within(at: usize, sides: [usize; 3], margin: usize) -> Option<[usize; 3]> {
    let strides = [1, sides[0], sides[0] * sides[1]];
    let within =
        |(stride, side): (&usize, usize)| (margin..side - margin).contains(&(at / stride % side));
    strides.iter().zip(sides).all(within).then_some(strides)
}
