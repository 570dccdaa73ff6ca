//! Modules and their kernels.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use raddle_kernel::ir::Space;
use raddle_kernel::reflect::{Signature, SpecConstant};
use raddle_kernel::source::{self, Options};
use raddle_mux::{Capabilities, KernelHandle, List, Listing, ModuleHandle, Specialization, Target};

use crate::device::{Owned, get_or_make};
use crate::usage::Usage;
use crate::{Constant, Device, Error, Launch, Result, Size, fork, grid};

/// Whether a kernel's accesses are checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// An access outside its allocation fails the launch.
    Checked,
    /// The kernel is trusted.
    Unchecked,
}

/// Kernels for one device. Clones are the same module, with the same program-scope variables.
#[derive(Clone)]
pub struct Module(Arc<Shared>);

struct Shared {
    device: Device,
    spirv: Box<[u8]>,
    specialization: Vec<Specialization>,
    signatures: Vec<Signature>,
    spec_constants: Vec<SpecConstant>,
    /// The use of its writable program-scope variables, if it has any.
    variables: Option<Arc<Usage>>,
    /// By [`Mode`], each made when it is first needed.
    instances: [OnceLock<Instance>; 2],
}

/// The module as its target holds it.
struct Instance {
    kernels: Vec<OnceLock<Owned<KernelHandle>>>,
    module: Owned<ModuleHandle>,
}

impl Module {
    /// Reads a SPIR-V module. Each kernel is compiled when it first runs.
    pub fn new(device: &Device, spirv: &[u8]) -> Result<Self> {
        Self::specialized(device, spirv, &[])
    }

    /// Reads a SPIR-V module, with values for some of its specialization constants, by `SpecId`.
    pub fn specialized(
        device: &Device,
        spirv: &[u8],
        constants: &[(u32, Constant)],
    ) -> Result<Self> {
        device.require(Capabilities::SPIRV, "run SPIR-V modules", "use another device")?;
        let mut values: Vec<_> = constants.iter().map(|(id, value)| (*id, value.bits)).collect();
        values.sort_unstable();
        if let Some(pair) = values.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::ConstantTwice { id: pair[0].0 });
        }
        let module = raddle_kernel::read(spirv, &values)?;
        for &(id, value) in constants {
            if let Some(declared) =
                module.spec_constants.iter().find(|c| c.id == id && c.ty != value.ty)
            {
                return Err(Error::ConstantType { id, expected: declared.ty, given: value.ty });
            }
        }
        let has_variables = module.globals.iter().any(|global| global.space == Space::Global);
        Ok(Self(Arc::new(Shared {
            device: device.clone(),
            spirv: spirv.into(),
            specialization: values
                .into_iter()
                .map(|(id, bits)| Specialization { id, bits })
                .collect(),
            signatures: module.kernels.into_iter().map(|kernel| kernel.signature).collect(),
            spec_constants: module.spec_constants,
            variables: has_variables.then(Arc::default),
            instances: Default::default(),
        })))
    }

    /// Compiles OpenCL C, which needs clang. For macros and include folders, call
    /// [`source::compile_text`] and [`Module::new`].
    pub fn from_source(device: &Device, text: &str) -> Result<Self> {
        Self::new(device, &source::compile_text("<source>", text, &Options::default())?)
    }

    /// Reads a file: OpenCL C if its name ends in `.cl`, or else SPIR-V.
    pub fn from_file(device: &Device, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cl")) {
            return Self::new(device, &source::compile(path, &Options::default())?);
        }
        let unreadable =
            |error: std::io::Error| Error::File { path: path.into(), problem: error.to_string() };
        Self::new(device, &std::fs::read(path).map_err(unreadable)?)
    }

    /// The device that it is for.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// What each of its kernels takes.
    pub fn signatures(&self) -> &[Signature] {
        &self.0.signatures
    }

    /// Its specialization constants.
    pub fn spec_constants(&self) -> &[SpecConstant] {
        &self.0.spec_constants
    }

    /// The kernel that has this name.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let names = || self.signatures().iter().map(|signature| &signature.name);
        match names().position(|known| known == name) {
            Some(index) => Ok(Kernel { module: self.clone(), index }),
            None => {
                Err(Error::NoSuchKernel { name: name.into(), known: names().cloned().collect() })
            }
        }
    }

    fn instance(&self, mode: Mode) -> Result<&Instance> {
        let Shared { device, spirv, specialization, variables, instances, .. } = &*self.0;
        // Each instance has its own variables, so a module that has any must have one instance.
        let checked =
            mode == Mode::Checked || variables.is_some() && device.has(Capabilities::CHECKED);
        if checked {
            let cure = "launch the kernel unchecked, or use another device";
            device.require(Capabilities::CHECKED, "check a kernel's accesses", cure)?;
        }
        get_or_make(&instances[usize::from(checked)], || {
            let (spirv, values) = (List::new(spirv), List::new(specialization));
            // SAFETY: the reader took the module and the values, and the device has the capabilities.
            let module = device.create(|target| unsafe {
                target.create_module(device.index(), spirv, values, checked)
            })?;
            Ok(Instance {
                kernels: self.signatures().iter().map(|_| OnceLock::new()).collect(),
                module,
            })
        })
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.signatures().iter().map(|signature| &signature.name).collect();
        write!(f, "Module({names:?} for {})", self.device())
    }
}

/// An entry point of a module. It holds no arguments, so threads may share it.
#[derive(Clone)]
pub struct Kernel {
    module: Module,
    index: usize,
}

impl Kernel {
    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        self.module.device()
    }

    /// What it takes.
    pub fn signature(&self) -> &Signature {
        &self.module.signatures()[self.index]
    }

    /// Begins to describe a launch of `global` work-items, in 1 to 3 dimensions.
    pub fn launch(&self, global: impl Into<Size>) -> Launch {
        Launch::new(self.clone(), global.into())
    }

    /// Shows it as it would run in groups of size `local`, or of a usual size.
    pub fn listing(&self, listing: Listing, local: Option<[u32; 3]>, mode: Mode) -> Result<String> {
        let local = grid::listed_local(self, local)?;
        let handle = self.handle(mode)?;
        fork::watch();
        // SAFETY: the handle is live, and the size was checked.
        self.device().call(|target| unsafe { target.list(handle, &local, listing) })
    }

    pub(crate) fn variables(&self) -> Option<&Arc<Usage>> {
        self.module.0.variables.as_ref()
    }

    /// The target's kernel, which lives as long as `self`.
    pub(crate) fn handle(&self, mode: Mode) -> Result<KernelHandle> {
        let (device, Instance { kernels, module }) = (self.device(), self.module.instance(mode)?);
        let name = List::new(self.signature().name.as_bytes());
        let make = || {
            // SAFETY: the module is live, and has this entry point.
            device.create(|target| unsafe {
                target.create_kernel(device.index(), module.handle, name)
            })
        };
        Ok(get_or_make(&kernels[self.index], make)?.handle)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({:?} for {})", self.signature().name, self.device())
    }
}
