//! A generated kernel with its launch.

use std::fmt;

use crate::tree::{Rendering, Statement};
use crate::types::{Element, STRUCTURES};

/// The work-items of a launch. Unused dimensions have size 1.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// 1, 2 or 3.
    pub dimensions: usize,
    /// The global size.
    pub global: [usize; 3],
    /// The local size.
    pub local: [usize; 3],
    /// The global offset.
    pub offset: [u64; 3],
}

impl Shape {
    pub(crate) fn items(&self) -> usize {
        self.global.iter().product()
    }

    pub(crate) fn group_items(&self) -> usize {
        self.local.iter().product()
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Argument {
    Value(Vec<u8>),
    Buffer(Element, Vec<u8>),
    Local(usize),
}

/// One kernel, its launch and its inputs, all fixed by a seed.
#[derive(Clone, Debug)]
pub struct Case {
    pub(crate) seed: u64,
    pub(crate) shape: Shape,
    pub(crate) arguments: Vec<(String, Argument)>,
    pub(crate) functions: Vec<Statement>,
    /// Whether the kernel may store out of bounds, which a checked launch must report.
    pub(crate) may_fault: bool,
    pub(crate) dropped: Vec<usize>,
}

impl Case {
    /// The seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The kernel's name.
    pub fn name(&self) -> String {
        format!("k{}", self.seed)
    }

    /// Its work-items.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The bytes of each argument. Those of local memory are zeros.
    pub fn inputs(&self) -> Vec<Vec<u8>> {
        let bytes = |(_, argument): &(String, Argument)| match argument {
            Argument::Value(bytes) | Argument::Buffer(_, bytes) => bytes.clone(),
            Argument::Local(size) => vec![0; *size],
        };
        self.arguments.iter().map(bytes).collect()
    }

    /// The numbers of the statements that [`without`](Self::without) may still drop.
    pub fn optional_statements(&self) -> Vec<usize> {
        Rendering::new(&self.functions, &self.dropped).optional
    }

    /// The case less these statements. If it still compiles, its result is still well defined.
    #[must_use]
    pub fn without(mut self, statements: &[usize]) -> Self {
        self.dropped.extend(statements);
        self
    }

    /// One source file with the kernels of all `cases`.
    pub fn source(cases: &[Self]) -> String {
        let mut text = String::from("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n");
        // With `fma` called by name instead, all producers compute the same.
        text.push_str("#pragma OPENCL FP_CONTRACT OFF\n");
        text.push_str(STRUCTURES);
        for case in cases {
            text.push_str(&Rendering::new(&case.functions, &case.dropped).text);
        }
        text
    }
}

/// The launch as a comment, then the source.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Shape { dimensions: n, global, local, offset } = self.shape;
        let (global, local, offset) = (&global[..n], &local[..n], &offset[..n]);
        writeln!(
            f,
            "// seed {}: global {global:?}, local {local:?}, offset {offset:?}",
            self.seed
        )?;
        for (name, argument) in &self.arguments {
            match argument {
                Argument::Value(bytes) => writeln!(f, "// {name}: the bytes {bytes:?}"),
                Argument::Buffer(element, bytes) => {
                    writeln!(f, "// {name}: {} of {element}", bytes.len() / element.size())
                }
                Argument::Local(bytes) => writeln!(f, "// {name}: {bytes} local bytes"),
            }?;
        }
        f.write_str(&Self::source(std::slice::from_ref(self)))
    }
}
