//! Launches kernels whose first argument is their result.

use std::fmt;

use bytemuck::Pod;
use raddle::{Argument, Buffer, Constant, Image, Module};
use raddle_kernel::image::{Format, ImageKind};

/// Each device, and whether launches are checked. The checked ones come first.
const RUNS: &[(&str, bool)] = &[("reference", true), ("host", true), ("host", false)];

/// A module on a device.
pub struct Subject {
    module: Module,
    checked: bool,
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mode = if self.checked { "checked" } else { "unchecked" };
        write!(f, "{}, {mode}", self.module.device())
    }
}

impl Subject {
    pub fn on_each_device(spirv: &[u8], specialization: &[(u32, Constant)]) -> Vec<Self> {
        let subject = |&(name, checked)| {
            let module = Module::specialized(&raddle::device(name).unwrap(), spirv, specialization);
            Self { module: module.unwrap_or_else(|error| panic!("{error}")), checked }
        };
        RUNS.iter().map(subject).collect()
    }

    pub fn launch<const N: usize>(
        &self,
        kernel: &str,
        global: [usize; N],
        local: [usize; N],
    ) -> Launch<'_> {
        let launch = self.module.kernel(kernel).unwrap().launch(global).local(local);
        Launch { subject: self, launch, arguments: Vec::new() }
    }

    pub fn image<T: Pod>(
        &self,
        kind: ImageKind,
        format: Format,
        size: [usize; 3],
        texels: &[T],
    ) -> Image {
        if kind == ImageKind::D1Buffer {
            let block = self.buffer(texels).block([size_of_val(texels)]).unwrap();
            return Image::over(&block, kind, format).unwrap();
        }
        let image = Image::new(self.module.device(), kind, format, size).unwrap();
        image.block().write(texels).unwrap();
        image
    }

    pub fn buffer<T: Pod>(&self, data: &[T]) -> Buffer<u8> {
        Buffer::from_slice(self.module.device(), bytemuck::cast_slice(data)).unwrap()
    }
}

/// A launch, with the arguments after the first.
pub struct Launch<'s> {
    subject: &'s Subject,
    launch: raddle::Launch,
    arguments: Vec<Argument>,
}

/// The tests lay out structs and vectors themselves, so only sizes are checked.
fn untyped(buffer: &Buffer<u8>) -> Argument {
    buffer.region().with_element(None).into()
}

impl Launch<'_> {
    pub fn offset(self, offset: [usize; 3]) -> Self {
        Self { launch: self.launch.offset(offset), ..self }
    }

    pub fn with(mut self, argument: Argument) -> Self {
        self.arguments.push(argument);
        self
    }

    pub fn buffer<T: Pod>(self, data: &[T]) -> Self {
        let buffer = self.subject.buffer(data);
        self.with(untyped(&buffer))
    }

    pub fn value<T: Pod>(self, value: T) -> Self {
        self.with(Argument::bytes(bytemuck::bytes_of(&value)))
    }

    pub fn local_bytes(self, bytes: usize) -> Self {
        self.with(Argument::local::<u8>(bytes))
    }

    pub fn null(self) -> Self {
        self.with(Argument::null())
    }

    /// Runs it on `count` zeros.
    pub fn results<T: Pod>(self, count: usize) -> Vec<T> {
        self.updates(&vec![T::zeroed(); count])
    }

    /// Runs it on a copy of `initial`.
    pub fn updates<T: Pod>(self, initial: &[T]) -> Vec<T> {
        let result = self.subject.buffer(initial);
        let launch = self.launch.arg(untyped(&result)).args(self.arguments);
        let started = match self.subject.checked {
            true => launch.run(),
            // SAFETY: the same launch has just passed with checks, and its accesses are aligned.
            false => unsafe { launch.run_unchecked() },
        };
        started.and_then(|pending| pending.wait()).unwrap_or_else(|error| panic!("{error}"));
        bytemuck::pod_collect_to_vec(&result.to_vec().unwrap())
    }
}
