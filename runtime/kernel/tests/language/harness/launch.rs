//! Launches kernels whose first argument is their result.

use std::fmt;

use bytemuck::Pod;
use raddle_kernel::launch::{Argument, Grid};
use raddle_kernel::{Globals, ir};

/// A module on a device.
pub struct Subject {
    module: ir::Module,
    globals: Globals,
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the interpreter")
    }
}

impl Subject {
    pub fn on_each_device(spirv: &[u8], specialization: &[(u32, u32)]) -> Vec<Self> {
        let values: Vec<_> = specialization.iter().map(|&(id, bits)| (id, bits.into())).collect();
        let module = raddle_kernel::read(spirv, &values).unwrap_or_else(|error| panic!("{error}"));
        vec![Self { globals: Globals::new(&module).unwrap(), module }]
    }

    pub fn launch<const N: usize>(
        &self,
        kernel: &str,
        global: [usize; N],
        local: [usize; N],
    ) -> Launch<'_> {
        let size = |size: [usize; N], d: usize| size.get(d).map_or(1, |&size| size as u64);
        let mut grid = Grid {
            dimensions: N as u32,
            global: std::array::from_fn(|d| size(global, d)),
            local: std::array::from_fn(|d| size(local, d) as u32),
            offset: [0; 3],
            first_group: [0; 3],
            group_count: [0; 3],
        };
        grid.group_count = grid.groups();
        Launch { subject: self, kernel: kernel.to_owned(), grid, arguments: Vec::new() }
    }
}

enum Given {
    Buffer(Vec<u8>),
    Value(Vec<u8>),
    Local(usize),
    Null,
}

/// A launch, with the arguments after the first.
pub struct Launch<'s> {
    subject: &'s Subject,
    kernel: String,
    grid: Grid,
    arguments: Vec<Given>,
}

impl Launch<'_> {
    pub fn offset(mut self, offset: [usize; 3]) -> Self {
        self.grid.offset = offset.map(|offset| offset as u64);
        self
    }

    fn with(mut self, argument: Given) -> Self {
        self.arguments.push(argument);
        self
    }

    pub fn buffer<T: Pod>(self, data: &[T]) -> Self {
        self.with(Given::Buffer(bytemuck::cast_slice(data).to_vec()))
    }

    pub fn value<T: Pod>(self, value: T) -> Self {
        self.with(Given::Value(bytemuck::bytes_of(&value).to_vec()))
    }

    pub fn local_bytes(self, bytes: usize) -> Self {
        self.with(Given::Local(bytes))
    }

    pub fn null(self) -> Self {
        self.with(Given::Null)
    }

    /// Runs it on `count` zeros.
    pub fn results<T: Pod>(self, count: usize) -> Vec<T> {
        self.updates(&vec![T::zeroed(); count])
    }

    /// Runs it on a copy of `initial`.
    pub fn updates<T: Pod>(mut self, initial: &[T]) -> Vec<T> {
        let mut result = initial.to_vec();
        let mut arguments = vec![Argument::Buffer {
            address: result.as_mut_ptr().cast(),
            size: size_of_val(initial),
        }];
        arguments.extend(self.arguments.iter_mut().map(|given| match given {
            Given::Buffer(bytes) => {
                Argument::Buffer { address: bytes.as_mut_ptr(), size: bytes.len() }
            }
            Given::Value(bytes) => Argument::Value(bytes),
            Given::Local(bytes) => Argument::Local(*bytes),
            Given::Null => Argument::Buffer { address: std::ptr::null_mut(), size: 0 },
        }));
        let Subject { module, globals } = self.subject;
        let kernel = module.kernel(&self.kernel).unwrap();
        // SAFETY: each buffer is live, and borrowed by nothing else.
        let run =
            unsafe { raddle_kernel::interpret(module, globals, kernel, &self.grid, &arguments) };
        run.unwrap_or_else(|error| panic!("{error}"));
        result
    }
}
