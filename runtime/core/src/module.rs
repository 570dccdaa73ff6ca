//! Modules and their kernels.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use raddle_kernel::LinkOutput;
use raddle_kernel::ir::Space;
use raddle_kernel::reflect::{Signature, SpecConstant};
use raddle_kernel::source::{self, Options};
use raddle_mux::{
    Capabilities, KernelHandle, KernelInfo, List, ModuleHandle, Specialization, Target,
};

use crate::device::{Owned, get_or_make};
use crate::saved::Saved;
use crate::usage::Usage;
use crate::{Constant, Device, Error, Result};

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
    /// `None` for a built-in kernel.
    spirv: Option<Box<[u8]>>,
    /// In order of id.
    specialization: Vec<(u32, u64)>,
    signatures: Vec<Signature>,
    spec_constants: Vec<SpecConstant>,
    /// The use of its writable program-scope variables, if it has any.
    variables: Option<Arc<Usage>>,
    variable_bytes: u64,
    never_checked: bool,
    /// Unchecked and checked, each made when it is first needed.
    instances: [OnceLock<Instance>; 2],
    /// The saved code that each instance starts with.
    code: [Vec<u8>; 2],
}

/// The module as its target holds it.
struct Instance {
    kernels: Vec<OnceLock<MadeKernel>>,
    module: Option<Owned<ModuleHandle>>,
}

/// A kernel as its target holds it.
pub(crate) struct MadeKernel {
    pub kernel: Owned<KernelHandle>,
    pub info: KernelInfo,
}

impl Module {
    /// Reads a SPIR-V module. Each kernel is compiled when it is first submitted.
    pub fn new(device: &Device, spirv: &[u8]) -> Result<Self> {
        Self::specialized(device, spirv, &[])
    }

    /// Reads a SPIR-V module, with values for some of its specialization constants, by `SpecId`.
    pub fn specialized(
        device: &Device,
        spirv: &[u8],
        constants: &[(u32, Constant)],
    ) -> Result<Self> {
        let values = constants.iter().map(|(id, value)| (*id, value.bits)).collect();
        let module = Self::read(device, spirv, values, Default::default())?;
        for &(id, value) in constants {
            if let Some(declared) =
                module.spec_constants().iter().find(|c| c.id == id && c.ty != value.ty)
            {
                return Err(Error::ConstantType { id, expected: declared.ty, given: value.ty });
            }
        }
        Ok(module)
    }

    fn read(
        device: &Device,
        spirv: &[u8],
        mut specialization: Vec<(u32, u64)>,
        code: [Vec<u8>; 2],
    ) -> Result<Self> {
        device.require(Capabilities::SPIRV, "run SPIR-V modules", "use another device")?;
        specialization.sort_unstable();
        if let Some(pair) = specialization.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::ConstantTwice { id: pair[0].0 });
        }
        let module = raddle_kernel::read(spirv, &specialization)?;
        let variables = || module.globals.iter().filter(|global| global.space == Space::Global);
        let variable_bytes = variables().map(|global| global.size).fold(0, u64::saturating_add);
        let variables = variables().next().map(|_| Arc::default());
        Ok(Self(Arc::new(Shared {
            device: device.clone(),
            spirv: Some(spirv.into()),
            specialization,
            signatures: module.kernels.into_iter().map(|kernel| kernel.signature).collect(),
            spec_constants: module.spec_constants,
            variables,
            variable_bytes,
            never_checked: false,
            instances: Default::default(),
            code,
        })))
    }

    /// A module of one of the device's built-in kernels.
    fn builtin(device: &Device, signature: Signature) -> Self {
        Self(Arc::new(Shared {
            device: device.clone(),
            spirv: None,
            specialization: Vec::new(),
            signatures: vec![signature],
            spec_constants: Vec::new(),
            variables: None,
            variable_bytes: 0,
            never_checked: false,
            instances: Default::default(),
            code: Default::default(),
        }))
    }

    /// Links SPIR-V modules, in which each function and variable that one imports, another exports.
    /// To link in steps, or to set constants, call [`link`](raddle_kernel::link) yourself.
    pub fn link(device: &Device, modules: &[&[u8]]) -> Result<Self> {
        Self::new(device, &raddle_kernel::link(modules, LinkOutput::Executable)?)
    }

    /// Its SPIR-V and its constants, with the code that has been compiled for its kernels so far,
    /// in a format that later releases read. To compile with no launch, see
    /// [`Launch::prepare`](crate::Launch::prepare).
    pub fn save(&self) -> Result<Vec<u8>> {
        let Shared { device, spirv, specialization, instances, code, .. } = &*self.0;
        let [unchecked, checked] = [0, 1].map(|index| {
            let Some(Instance { module: Some(module), .. }) = instances[index].get() else {
                return Ok(code[index].clone());
            };
            // SAFETY: the module is live.
            let saved = device.optional(|target| unsafe { target.save_code(module.handle) });
            saved.map(Option::unwrap_or_default)
        });
        let (unchecked, checked) = (unchecked?, checked?);
        let saved = Saved {
            spirv: spirv.as_deref().unwrap_or_default(),
            specialization: specialization.clone(),
            target: device.target().as_bytes(),
            code: [&unchecked, &checked],
        };
        Ok(saved.to_bytes())
    }

    /// Reads what [`save`](Self::save) gave, on any device. It trusts nothing there, and so leaves
    /// the compiled code aside.
    pub fn load(device: &Device, bytes: &[u8]) -> Result<Self> {
        let saved = Saved::from_bytes(bytes)?;
        Self::read(device, saved.spirv, saved.specialization, Default::default())
    }

    /// Like [`load`](Self::load), but launches that were compiled need no compiler. Code for
    /// another target, processor or release is left aside.
    ///
    /// # Safety
    /// The bytes came from [`save`](Self::save): they hold machine code, which will run. Accidental
    /// damage is detected.
    pub unsafe fn load_compiled(device: &Device, bytes: &[u8]) -> Result<Self> {
        let saved = Saved::from_bytes(bytes)?;
        let suits = saved.target == device.target().as_bytes();
        let code = saved.code.map(|code| if suits { code.to_vec() } else { Vec::new() });
        Self::read(device, saved.spirv, saved.specialization, code)
    }

    /// Compiles OpenCL C, which needs clang. For macros and include folders, call
    /// [`source::compile_text`] and [`Module::new`].
    pub fn from_source(device: &Device, text: &str) -> Result<Self> {
        Self::new(device, &source::compile_text("<source>", text, &Options::default())?)
    }

    /// Reads a file: OpenCL C if its name ends in `.cl`, GLSL if in `.comp`, or else SPIR-V.
    pub fn from_file(device: &Device, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let ends_in = |ending| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending));
        if ends_in("cl") {
            return Self::new(device, &source::compile(path, &Options::default())?);
        } else if ends_in("comp") {
            return Self::new(device, &source::compile_glsl(path, &Options::default())?);
        }
        let unreadable =
            |error: std::io::Error| Error::File { path: path.into(), problem: error.to_string() };
        Self::new(device, &raddle_kernel::module_bytes(path).map_err(unreadable)?)
    }

    /// Another module of the same kernels, which takes unchecked launches alone. It has
    /// program-scope variables of its own, and they do not make it checked.
    #[must_use]
    pub fn without_checks(&self) -> Self {
        let shared = &*self.0;
        Self(Arc::new(Shared {
            device: shared.device.clone(),
            spirv: shared.spirv.clone(),
            specialization: shared.specialization.clone(),
            signatures: shared.signatures.clone(),
            spec_constants: shared.spec_constants.clone(),
            variables: shared.variables.as_ref().map(|_| Arc::default()),
            variable_bytes: shared.variable_bytes,
            never_checked: true,
            instances: Default::default(),
            code: shared.code.clone(),
        }))
    }

    /// The size of its writable program-scope variables, in all.
    pub fn variable_bytes(&self) -> u64 {
        self.0.variable_bytes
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

    fn is_checked(&self, mode: Mode) -> bool {
        let Shared { spirv, variables, .. } = &*self.0;
        // Each instance has its own variables, so a module that has any must have one instance.
        mode == Mode::Checked || spirv.is_none() || variables.is_some() && self.can_check()
    }

    fn can_check(&self) -> bool {
        !self.0.never_checked && self.device().has(Capabilities::CHECKED)
    }

    fn instance(&self, mode: Mode) -> Result<&Instance> {
        let checked = self.is_checked(mode);
        get_or_make(&self.0.instances[usize::from(checked)], || {
            let module =
                self.0.spirv.as_deref().map(|spirv| self.make(spirv, checked)).transpose()?;
            let kernels = self.signatures().iter().map(|_| OnceLock::new()).collect();
            Ok(Instance { kernels, module })
        })
    }

    fn make(&self, spirv: &[u8], checked: bool) -> Result<Owned<ModuleHandle>> {
        let Shared { device, specialization, spec_constants, code, .. } = &*self.0;
        if checked && self.0.never_checked {
            return Err(Error::NeverChecked);
        } else if checked {
            let cure = "launch the kernel unchecked, or use another device";
            device.require(Capabilities::CHECKED, "check a kernel's accesses", cure)?;
        }
        let value = |&(id, bits): &(u32, u64)| {
            let declared = spec_constants.iter().find(|constant| constant.id == id);
            Specialization { id, bits: bits & declared.map_or(u64::MAX, |c| c.ty.mask()) }
        };
        let values: Vec<_> = specialization.iter().map(value).collect();
        // SAFETY: the reader took the module and the values, and the device has the capabilities.
        let module = device.create(|target| unsafe {
            target.create_module(device.raw(), List::new(spirv), List::new(&values), checked)
        })?;
        let code = List::new(&code[usize::from(checked)]);
        if !code.is_empty() {
            // SAFETY: the module is new, and whoever loaded the code vouched for it.
            device.optional(|target| unsafe { target.load_code(module.handle, code) })?;
        }
        Ok(module)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.signatures().iter().map(|signature| &signature.name).collect();
        write!(f, "Module({names:?} for {})", self.device())
    }
}

/// An entry point of a module, or a built-in kernel. It holds no arguments, so threads may share it.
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

    pub(crate) fn is_builtin(&self) -> bool {
        self.module.0.spirv.is_none()
    }

    pub(crate) fn is_checked(&self, mode: Mode) -> bool {
        self.module.is_checked(mode)
    }

    /// The mode to ask its target about it in, which makes no second instance if one will do.
    pub(crate) fn usual_mode(&self) -> Mode {
        if self.module.can_check() { Mode::Checked } else { Mode::Unchecked }
    }

    pub(crate) fn variables(&self) -> Option<&Arc<Usage>> {
        self.module.0.variables.as_ref()
    }

    pub(crate) fn made(&self, mode: Mode) -> Result<&MadeKernel> {
        let (device, Instance { kernels, module }) = (self.device(), self.module.instance(mode)?);
        get_or_make(&kernels[self.index], || {
            let module = module.as_ref().map_or(ModuleHandle(0), |module| module.handle);
            let name = List::new(self.signature().name.as_bytes());
            let kernel = device.create(|target| {
                // SAFETY: the module is live and has this entry point, or the device has it built in.
                unsafe { target.create_kernel(device.raw(), module, name) }
            })?;
            // SAFETY: the kernel is live.
            let info = device.optional(|target| unsafe { target.kernel_info(kernel.handle) })?;
            Ok(MadeKernel { kernel, info: info.unwrap_or_default() })
        })
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({:?} for {})", self.signature().name, self.device())
    }
}

impl Device {
    /// One of its built-in kernels. It is launched like any other, but always whole, with no offset,
    /// and checked.
    pub fn builtin(&self, name: &str) -> Result<Kernel> {
        self.require(Capabilities::BUILTINS, "run built-in kernels", "use another device")?;
        let known = self.builtins()?;
        match known.iter().find(|signature| signature.name == name) {
            Some(signature) => Module::builtin(self, signature.clone()).kernel(name),
            None => Err(Error::NoSuchBuiltin {
                device: self.to_string(),
                name: name.into(),
                known: known.iter().map(|signature| signature.name.clone()).collect(),
            }),
        }
    }
}
