//! SPIR-V, read into Raddle's IR and run by its interpreter.

use std::sync::Arc;

use raddle_kernel::launch::{self, Argument, Cause};
use raddle_kernel::{Globals, ir};
use raddle_mux::{Error, ErrorKind, Grid, Result, Specialization};

pub struct Module {
    ir: ir::Module,
    /// Its program-scope variables.
    globals: Globals,
}

impl Module {
    pub fn new(spirv: &[u8], specialization: &[Specialization]) -> Result<Self> {
        let values: Vec<_> = specialization.iter().map(|value| (value.id, value.bits)).collect();
        let ir =
            raddle_kernel::read(spirv, &values).map_err(|e| Error::new(ErrorKind::Compile, e))?;
        let globals = Globals::new(&ir).map_err(|e| Error::new(ErrorKind::OutOfMemory, e))?;
        Ok(Self { ir, globals })
    }
}

pub struct Kernel {
    module: Arc<Module>,
    index: usize,
}

/// An argument with its handle resolved.
pub enum Bound {
    Value(Vec<u8>),
    Buffer(*mut u8, usize),
    Local(usize),
}

impl Kernel {
    pub fn new(module: Arc<Module>, name: &str) -> Result<Self> {
        match module.ir.kernels.iter().position(|kernel| kernel.signature.name == name) {
            Some(index) => Ok(Self { module, index }),
            None => Err(Error::new(ErrorKind::Compile, format!("there is no kernel {name:?}"))),
        }
    }

    /// # Safety
    /// The memory of each buffer is alive.
    pub unsafe fn run(&self, grid: &Grid, arguments: &[Bound]) -> Result<()> {
        let Module { ir, globals } = &*self.module;
        let Grid { dimensions, local, global, offset, first_group, group_count } = *grid;
        let grid = launch::Grid { dimensions, global, local, offset, first_group, group_count };
        let arguments = arguments.iter().map(|argument| match *argument {
            Bound::Value(ref bytes) => Argument::Value(bytes),
            Bound::Buffer(address, size) => Argument::Buffer { address, size },
            Bound::Local(size) => Argument::Local(size),
        });
        let (kernel, arguments) = (&ir.kernels[self.index], Vec::from_iter(arguments));
        // SAFETY: the variables are this module's, and the caller vouches for the buffers.
        let result = unsafe { raddle_kernel::interpret(ir, globals, kernel, &grid, &arguments) };
        result.map_err(|fault| match fault.cause {
            Cause::OutOfMemory(_) => Error::new(ErrorKind::OutOfMemory, fault),
            _ => Error::new(ErrorKind::Fault, fault),
        })
    }
}
