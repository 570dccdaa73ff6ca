//! Kernels, with the arguments that they have been given.

use std::sync::{Arc, Mutex, MutexGuard, Weak};

use opencl_sys::*;
use raddle::reflect::{ParameterKind, Signature};
use raddle::{Argument, Launch, Mode, Space};

use super::device::Device;
use super::memory::{Keeper, Memory};
use super::program::{Build, Program};
use super::queue::Queue;
use super::repeat::{LastLaunch, Recall, Sizes};
use super::work::{Frozen, Work};
use crate::error::{Error, Listener, Result, ensure, refuse};
use crate::handle::{Kind, Object, Shared};
use crate::lock;

pub struct Kernel {
    pub program: Shared<Program>,
    /// For each of the program's devices that it is built for, which is one at least.
    codes: Vec<Option<Code>>,
    arguments: Mutex<Arguments>,
    _attachment: Arc<()>,
}

/// A kernel on one device.
#[derive(Clone)]
pub struct Code {
    pub kernel: raddle::Kernel,
    pub mode: Mode,
    /// Whether the local size must divide the global size.
    pub uniform_groups: bool,
}

pub struct Arguments {
    pub given: Vec<Option<Given>>,
    /// Whether the program has said that the kernel finds pointers in memory.
    pub follows_pointers: bool,
    pub last: Option<LastLaunch>,
}

/// One argument.
#[derive(Clone)]
pub enum Given {
    Plain(Argument),
    Local(usize),
    /// Into shared virtual memory.
    Pointer(Argument),
    /// OpenCL does not let an argument keep its object.
    Memory(Weak<Object<Memory>>),
}

impl Kind for Kernel {
    const NAME: &str = "kernel";
    const INVALID: cl_int = CL_INVALID_KERNEL;

    fn listener(&self) -> Option<Listener> {
        self.program.listener()
    }
}

impl Kernel {
    pub fn new(program: &Shared<Program>, name: &str) -> Result<Shared<Self>> {
        let builds = program.builds();
        let find = |build: &Build| {
            let executable = build.executable.as_ref()?;
            let kernel = executable.kernels.iter().find(|k| k.signature().name == name)?.clone();
            let uniform_groups = kernel.signature().uniform_groups
                || build.binary.as_ref().is_some_and(|binary| binary.uniform_groups);
            Some(Code { kernel, mode: executable.mode, uniform_groups })
        };
        let codes: Vec<_> = builds.iter().map(find).collect();
        let built = builds.iter().filter(|build| build.executable.is_some()).count();
        let attachment = program.attach();
        drop(builds);

        let signatures: Vec<_> =
            codes.iter().flatten().map(|code| code.kernel.signature()).collect();
        let Some(first) = signatures.first() else {
            let known = program.kernel_names()?.join(", ");
            refuse!(CL_INVALID_KERNEL_NAME, "the program has no kernel {name:?}; it has: {known}");
        };
        ensure!(
            signatures.len() == built && signatures.iter().all(|other| take_alike(first, other)),
            CL_INVALID_KERNEL_DEFINITION,
            "{name:?} does not have the same parameters on all the program's devices"
        );
        let given = vec![None; first.parameters.len()];
        let arguments = Mutex::new(Arguments { given, follows_pointers: false, last: None });
        Ok(Object::new(Self {
            program: program.clone(),
            codes,
            arguments,
            _attachment: attachment,
        }))
    }

    /// Another kernel, which starts with the same arguments.
    pub fn copy(&self) -> Shared<Self> {
        let own = self.arguments();
        let arguments = Arguments { given: own.given.clone(), last: None, ..*own };
        drop(own);
        Object::new(Self {
            program: self.program.clone(),
            codes: self.codes.clone(),
            arguments: Mutex::new(arguments),
            _attachment: self.program.attach(),
        })
    }

    pub fn signature(&self) -> &Signature {
        self.codes.iter().flatten().next().expect("it is built for a device").kernel.signature()
    }

    pub fn arguments(&self) -> MutexGuard<'_, Arguments> {
        lock(&self.arguments)
    }

    /// Changes its arguments, and forgets its last launch.
    pub fn change(&self, change: impl FnOnce(&mut Arguments)) {
        let mut arguments = self.arguments();
        change(&mut arguments);
        // Dropping it may call the program, so the lock goes first.
        let _last = arguments.last.take();
        drop(arguments);
    }

    /// What runs on `device`. If it is not built for that, the call fails with `code`.
    pub fn on(&self, device: &Shared<Device>, code: cl_int) -> Result<&Code> {
        let found = self.program.lineage(device).find_map(|place| self.codes[place].as_ref());
        let name = || &self.signature().name;
        found.ok_or_else(|| {
            Error::new(code, format_args!("{:?} is not built for {}", name(), device.whole()))
        })
    }

    /// Adds its arguments to `launch`, and that to `work`.
    pub fn record(&self, work: &mut Work, code: &Code, mut launch: Launch) -> Result<()> {
        let (signature, arguments) = (code.kernel.signature(), self.arguments());
        let mut follows_pointers = arguments.follows_pointers;
        for (index, given) in arguments.given.iter().enumerate() {
            let lacking = |problem: &str| {
                let name = &signature.name;
                Error::new(
                    CL_INVALID_KERNEL_ARGS,
                    format_args!("argument {index} of {name:?} {problem}"),
                )
            };
            launch =
                launch.arg(match given.as_ref().ok_or_else(|| lacking("has not been set"))? {
                    Given::Plain(argument) => argument.clone(),
                    Given::Local(size) => Argument::local::<u8>(*size),
                    Given::Pointer(pointer) => {
                        follows_pointers = true;
                        pointer.clone()
                    }
                    Given::Memory(memory) => {
                        let memory =
                            memory.upgrade().ok_or_else(|| lacking("has been released"))?;
                        match signature.parameters[index].kind {
                            ParameterKind::Image(ty) => {
                                (&work.image(&memory, ty.access.writes())?).into()
                            }
                            kind => {
                                let writes = kind == ParameterKind::Buffer(Space::Global)
                                    && !memory.is(CL_MEM_READ_ONLY);
                                work.buffer(&memory, writes)?.into()
                            }
                        }
                    }
                });
        }
        drop(arguments);
        if code.mode == Mode::Checked && !follows_pointers {
            return Ok(work.recorder.launch(&launch)?);
        }
        // SAFETY: OpenCL has the program answer for what its kernels touch.
        Ok(unsafe { work.recorder.launch_unchecked(&launch) }?)
    }
}

fn take_alike(a: &Signature, b: &Signature) -> bool {
    let shape = |signature: &Signature| -> Vec<_> {
        let size = |p: &raddle::reflect::Parameter| {
            (p.kind == ParameterKind::Value).then(|| p.data.size())
        };
        signature.parameters.iter().map(|parameter| (parameter.kind, size(parameter))).collect()
    };
    shape(a) == shape(b)
}

impl Object<Kernel> {
    /// Notes a launch, and says what is known of it.
    pub fn recall(&self, queue: &Shared<Queue>, sizes: Sizes<'_>) -> Recall {
        let mut arguments = self.arguments();
        if let Some(last) = arguments.last.as_ref().filter(|last| last.is(queue, sizes)) {
            return last.work.clone().map_or(Recall::Again, Recall::Kept);
        }
        let new = LastLaunch::new(queue, sizes);
        let _older = arguments.last.replace(new);
        drop(arguments);
        Recall::New
    }

    /// Keeps `work` for a launch, if that is still the last.
    pub fn keep(self: &Arc<Self>, queue: &Shared<Queue>, sizes: Sizes<'_>, work: &Arc<Frozen>) {
        let mut arguments = self.arguments();
        let mut is_held = true;
        for given in arguments.given.iter().flatten() {
            if let Given::Memory(memory) = given {
                // In this order, a release on another thread is either seen here or sees this.
                let memory = memory.upgrade();
                memory.iter().for_each(|memory| memory.keepers.add(Arc::<Self>::downgrade(self)));
                is_held &= memory.is_some_and(|memory| memory.is_held());
            }
        }
        if let Some(last) = arguments.last.as_mut().filter(|last| is_held && last.is(queue, sizes))
        {
            last.work.get_or_insert_with(|| work.clone());
        }
    }
}

impl Keeper for Object<Kernel> {
    fn let_go(&self) {
        self.change(|_| ());
    }
}
