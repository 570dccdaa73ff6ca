//! Modules and kernels, each as every member holds it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use raddle_core::{Constant, Device, Listing, Mode};
use raddle_kernel::access::{Given, Obstacle, Summary};
use raddle_kernel::ir::{self, Space};
use raddle_mux::{Grid, KernelInfo, Specialization};
use smallvec::SmallVec;

use super::info;
use crate::member::Member;
use crate::shape::Shape;
use crate::{Error, Reason, Result, lock};

/// How many shapes of one kernel are remembered.
const SHAPES: usize = 16;

pub(crate) struct Module {
    spirv: Box<[u8]>,
    constants: Vec<(u32, Constant)>,
    mode: Mode,
    ir: ir::Module,
    /// For each member, its module or why it has none.
    on: Vec<Result<raddle_core::Module>>,
    /// If it has writable program-scope variables: the member that holds them, once one does.
    keeper: Option<OnceLock<usize>>,
}

impl Module {
    pub fn new(
        members: &[Member],
        spirv: &[u8],
        specialization: &[Specialization],
        mode: Mode,
    ) -> Result<Self> {
        let values: Vec<_> = specialization.iter().map(|value| (value.id, value.bits)).collect();
        let ir = raddle_kernel::read(spirv, &values).map_err(raddle_core::Error::from)?;
        let typed = |&(id, bits): &(u32, u64)| {
            let declared = ir.spec_constants.iter().find(|constant| constant.id == id)?;
            Some((id, Constant::from_bits(declared.ty, bits)))
        };
        let constants = values.iter().filter_map(typed).collect();
        let keeper =
            ir.globals.iter().any(|global| global.space == Space::Global).then(OnceLock::new);
        let mut module = Self { spirv: spirv.into(), constants, mode, ir, on: Vec::new(), keeper };
        module.on = members.iter().map(|member| module.load(&member.device, spirv)).collect();
        Ok(module)
    }

    fn load(&self, device: &Device, spirv: &[u8]) -> Result<raddle_core::Module> {
        let module = raddle_core::Module::specialized(device, spirv, &self.constants)?;
        Ok(if self.mode == Mode::Checked { module } else { module.without_checks() })
    }
}

pub(crate) struct Kernel {
    pub name: Arc<str>,
    /// The same for the same code, whichever module it is in.
    pub identity: u64,
    pub mode: Mode,
    pub info: KernelInfo,
    /// For each member, its kernel or why it has none.
    pub on: Vec<Result<raddle_core::Kernel>>,
    /// Why no launch of it can be cut.
    pub obstacle: Option<Reason>,
    pub prints: bool,
    code: Code,
    /// The latest first.
    shapes: Mutex<VecDeque<(ShapeKey, Arc<Shape>)>>,
}

/// The values and sizes that a launch was given.
type ShapeKey = SmallVec<[u8; 96]>;

enum Code {
    Compiled {
        module: Arc<Module>,
        summary: Box<Summary>,
        /// For each member, the kernel that takes windows of its buffers.
        rebased: Vec<OnceLock<Result<raddle_core::Kernel>>>,
    },
    Builtin {
        is_written: Vec<bool>,
    },
}

impl Kernel {
    pub fn new(module: Arc<Module>, name: &str) -> Result<Self> {
        let mut on: Vec<Result<_>> =
            module.on.iter().map(|it| Ok(it.clone()?.kernel(name)?)).collect();
        let info = agree(&mut on, module.mode)?;
        let entry = module.ir.kernels.iter().find(|kernel| kernel.signature.name == name);
        let summary = Box::new(Summary::new(&module.ir, entry.expect("a member has found it")));
        if summary.uses_sub_groups() {
            let differs = |kernel: &raddle_core::Kernel| {
                let size = kernel.groups(module.mode).map(|it| it.sub_group_size().unwrap_or(0));
                size.ok() != Some(info.sub_group_size)
            };
            for kernel in on.iter_mut().filter(|kernel| kernel.as_ref().is_ok_and(differs)) {
                let problem = "those that are left have sub-groups of another size".into();
                *kernel = Err(Error::NoDevice { kernel: name.into(), problem });
            }
        }
        let mut code = blake3::Hasher::new();
        code.update(&module.spirv)
            .update(format!("{name} {:?} {:?}", module.constants, module.mode).as_bytes());
        let obstacle = match module.keeper {
            Some(_) => Some(Reason::ProgramVariables),
            None => summary.obstacle().map(Reason::of),
        };
        Ok(Self {
            name: name.into(),
            identity: identity(&code),
            mode: module.mode,
            info,
            obstacle,
            prints: summary.has(Obstacle::Printf) || summary.has(Obstacle::TooLarge),
            shapes: Mutex::default(),
            code: Code::Compiled {
                rebased: on.iter().map(|_| OnceLock::new()).collect(),
                module,
                summary,
            },
            on,
        })
    }

    pub fn builtin(members: &[Member], name: &str) -> Result<Self> {
        let mut on: Vec<Result<_>> =
            members.iter().map(|it| Ok(it.device.builtin(name)?)).collect();
        let first = on.iter().flatten().next().map(|kernel| kernel.signature().clone());
        let kinds = |it: &raddle_kernel::reflect::Signature| -> Vec<_> {
            it.parameters.iter().map(|it| (it.kind, it.data.clone())).collect()
        };
        let differs = |kernel: &raddle_core::Kernel| {
            Some(kinds(kernel.signature())) != first.as_ref().map(kinds)
        };
        for kernel in on.iter_mut().filter(|kernel| kernel.as_ref().is_ok_and(differs)) {
            let problem = "those that are left give it other parameters".into();
            *kernel = Err(Error::NoDevice { kernel: name.into(), problem });
        }
        let info = agree(&mut on, Mode::Checked)?;
        let line =
            info::builtins(members).into_iter().find(|it| it.0 == name).unwrap_or_default().1;
        let is_written = |parameter: &str| {
            let mut words = parameter.split('*').next().unwrap_or_default().split(['(', ' ', '\t']);
            !words.any(|word| matches!(word, "const" | "constant" | "read_only"))
        };
        Ok(Self {
            name: name.into(),
            identity: identity(blake3::Hasher::new().update(line.as_bytes())),
            mode: Mode::Checked,
            info,
            on,
            obstacle: Some(Reason::Builtin),
            prints: false,
            code: Code::Builtin { is_written: line.split(',').map(is_written).collect() },
            shapes: Mutex::default(),
        })
    }

    pub fn shape(&self, grid: Grid, arguments: &[Given<'_>]) -> Arc<Shape> {
        let mut key = ShapeKey::new();
        for argument in arguments {
            match argument {
                Given::Value(bytes) => key.extend_from_slice(bytes),
                Given::Memory(size) => key.extend_from_slice(&size.to_ne_bytes()),
                _ => {}
            }
        }
        let is_ours =
            |(theirs, shape): &&(ShapeKey, Arc<Shape>)| *theirs == key && shape.grid == grid;
        if let Some((_, shape)) = lock(&self.shapes).iter().find(is_ours) {
            return shape.clone();
        }
        let shape = Arc::new(match &self.code {
            Code::Compiled { summary, .. } => Shape::new(summary, grid, arguments),
            Code::Builtin { is_written } => Shape::opaque(grid, arguments, is_written),
        });
        let mut shapes = lock(&self.shapes);
        shapes.truncate(SHAPES - 1);
        shapes.push_front((key, shape.clone()));
        shape
    }

    /// If its module has writable program-scope variables: the member that holds them.
    pub fn keeper(&self) -> Option<&OnceLock<usize>> {
        match &self.code {
            Code::Compiled { module, .. } => module.keeper.as_ref(),
            Code::Builtin { .. } => None,
        }
    }

    /// Whether it can be given just the bytes of a buffer that it may touch.
    pub fn takes_windows(&self) -> bool {
        match &self.code {
            Code::Compiled { module, summary, .. } => {
                module.keeper.is_none()
                    && !summary.has(Obstacle::UnknownPointer)
                    && !summary.has(Obstacle::TooLarge)
            }
            Code::Builtin { .. } => false,
        }
    }

    /// Its form for [`rebase`](raddle_kernel::rebase)d windows, on a member that has it.
    pub fn rebased(&self, member: usize) -> Result<raddle_core::Kernel> {
        let plain = self.on[member].clone()?;
        let Code::Compiled { module, rebased, .. } = &self.code else { return Ok(plain) };
        let make = || {
            let spirv = raddle_kernel::rebase(&module.spirv, &self.name)
                .map_err(raddle_core::Error::from)?;
            Ok(module.load(plain.device(), &spirv)?.kernel(&self.name)?)
        };
        rebased[member].get_or_init(make).clone()
    }

    /// As the first member that has it would run it.
    pub fn listing(&self, listing: Listing, local: [u32; 3]) -> Result<String> {
        let first = self.on.iter().flatten().next().expect("a member has it");
        Ok(first.listing(listing, Some(local), self.mode)?)
    }
}

fn identity(code: &blake3::Hasher) -> u64 {
    u64::from_le_bytes(*code.finalize().as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

/// Has each member make its kernel, and gives the grouping that suits all that could. If none
/// could, the error is the first one's.
fn agree(on: &mut [Result<raddle_core::Kernel>], mode: Mode) -> Result<KernelInfo> {
    let mut agreed: Option<KernelInfo> = None;
    for slot in on.iter_mut() {
        let Ok(kernel) = slot else { continue };
        match kernel.groups(mode) {
            Ok(grouping) => {
                let info = agreed.get_or_insert_default();
                let ours = Some(info.max_group_size).filter(|&size| size > 0);
                info.max_group_size = grouping.max_size().min(ours.unwrap_or(u32::MAX));
                info.group_size_multiple = info.group_size_multiple.max(grouping.size_multiple());
                if info.sub_group_size == 0 {
                    info.sub_group_size = grouping.sub_group_size().unwrap_or(0);
                }
            }
            Err(error) => *slot = Err(error.into()),
        }
    }
    agreed.ok_or_else(|| on[0].clone().expect_err("no member has it"))
}
