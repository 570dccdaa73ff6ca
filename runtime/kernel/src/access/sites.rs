//! The places where a kernel touches its buffers and images, and what forbids splitting it.

use super::{Obstacle, Usage};
use crate::analysis::Origins;
use crate::ir::{AtomicOp, Function, ImageOp, Module, Op, Space, Value};
use crate::reflect::{ParameterKind, Signature};

/// The bytes that a cost model counts for a texel.
const TEXEL_BYTES: u64 = 16;

#[derive(Clone, Copy, Debug)]
pub enum Size {
    Fixed(u64),
    Computed(Value),
}

/// A read or a write of one argument.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub argument: usize,
    pub writes: bool,
    /// `None` where any of the argument may be touched.
    pub pointer: Option<Value>,
    pub size: Size,
    /// Whether it touches these bytes each time that it is reached.
    pub is_certain: bool,
}

pub struct Sites<'a> {
    module: &'a Module,
    signature: &'a Signature,
    function: &'a Function,
    origins: Origins,
    /// One for each node that has one.
    pub obstacles: Vec<Obstacle>,
    pub usage: Vec<Usage>,
}

impl<'a> Sites<'a> {
    pub fn new(module: &'a Module, signature: &'a Signature, function: &'a Function) -> Self {
        let usage = vec![Usage::default(); signature.parameters.len()];
        Self {
            module,
            signature,
            function,
            origins: Origins::new(function),
            obstacles: Vec::new(),
            usage,
        }
    }

    /// Those of the node `value`.
    pub fn of(&mut self, value: Value) -> Vec<Site> {
        let node = &self.function[value];
        let own_size = || Size::Fixed(self.function.accessed_type(value).size());
        let sites = match node.op {
            Op::Load { .. } => self.through(node.args[0], own_size(), false),
            Op::Store { .. } => self.through(node.args[0], own_size(), true),
            Op::Copy => {
                let fixed = self.function.as_constant(node.args[2]);
                let size = fixed.map_or(Size::Computed(node.args[2]), Size::Fixed);
                [self.through(node.args[1], size, false), self.through(node.args[0], size, true)]
                    .concat()
            }
            Op::Atomic { op, .. } => {
                let size = own_size();
                let mut sites = self.through(node.args[0], size, false);
                if !sites.is_empty() {
                    self.obstacles.push(Obstacle::GlobalAtomic);
                }
                if op != AtomicOp::Load {
                    let writes = self.through(node.args[0], size, true);
                    sites.extend(writes.into_iter().map(|site| Site { is_certain: false, ..site }));
                }
                sites
            }
            Op::Image(
                op @ (ImageOp::Read(_)
                | ImageOp::Sample(_)
                | ImageOp::Write(_)
                | ImageOp::Atomic(_)),
                kind,
            ) => {
                let named = self.function.as_constant(node.args[0]);
                let suits = |argument: usize, parameter: ParameterKind| {
                    named.is_none_or(|named| named == argument as u64)
                        && matches!(parameter, ParameterKind::Image(ty) if op.suits(kind, ty))
                };
                let mut sites = self.anywhere(suits, Size::Fixed(TEXEL_BYTES), op.writes());
                if let ImageOp::Atomic(_) = op {
                    sites.extend(self.anywhere(suits, Size::Fixed(TEXEL_BYTES), false));
                    self.obstacles.push(Obstacle::GlobalAtomic);
                }
                sites
            }
            Op::Print => {
                self.obstacles.push(Obstacle::Printf);
                Vec::new()
            }
            _ => Vec::new(),
        };
        for site in &sites {
            let usage = &mut self.usage[site.argument];
            *if site.writes { &mut usage.writes } else { &mut usage.reads } = true;
        }
        sites
    }

    fn through(&mut self, pointer: Value, size: Size, writes: bool) -> Vec<Site> {
        let is_buffer = |kind| matches!(kind, ParameterKind::Buffer(_));
        let Some(origins) = self.origins.all_of(pointer) else {
            self.obstacles.push(Obstacle::UnknownPointer);
            return self.anywhere(|_, kind| is_buffer(kind), size, writes);
        };
        let mut sites = Vec::new();
        for &origin in origins {
            match self.function[origin].op {
                Op::Argument(index)
                    if is_buffer(self.signature.parameters[index as usize].kind) =>
                {
                    let (argument, is_certain) = (index as usize, origins.len() == 1);
                    sites.push(Site { argument, writes, pointer: Some(pointer), size, is_certain });
                }
                // Even a read: another kernel may have written it, on one device alone.
                Op::Global(id) if self.module.globals[id.index()].space == Space::Global => {
                    self.obstacles.push(Obstacle::ProgramVariable);
                }
                _ => {}
            }
        }
        sites
    }

    fn anywhere(
        &self,
        suits: impl Fn(usize, ParameterKind) -> bool,
        size: Size,
        writes: bool,
    ) -> Vec<Site> {
        let parameters = self.signature.parameters.iter().enumerate();
        parameters
            .filter(|(argument, parameter)| suits(*argument, parameter.kind))
            .map(|(argument, _)| Site { argument, writes, pointer: None, size, is_certain: false })
            .collect()
    }
}
