//! Programs, and how they are compiled and linked.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use opencl_sys::*;
use raddle::source::{self, Options};
use raddle::{Capabilities, LinkOutput, Mode, Module};

use super::binary::Binary;
use super::context::Context;
use super::device::Device;
use crate::error::{Error, Listener, Result, ensure, refuse};
use crate::handle::{Kind, Object, Shared};
use crate::lock;

pub struct Program {
    pub context: Shared<Context>,
    pub devices: Vec<Shared<Device>>,
    pub origin: Origin,
    /// One for each device.
    builds: Mutex<Vec<Build>>,
    /// Held for the length of a build, while queries go on.
    building: Mutex<()>,
    /// Each of its kernels has a clone.
    attachment: Arc<()>,
}

/// What a program was made from.
pub enum Origin {
    Source(Vec<u8>),
    Il { given: Arc<[u8]>, specialized: Mutex<Arc<[u8]>> },
    Binaries,
    Builtins,
    Link,
}

/// What a program is for one device.
#[derive(Clone)]
pub struct Build {
    pub status: cl_build_status,
    pub options: String,
    pub log: String,
    pub binary: Option<Binary>,
    pub executable: Option<Executable>,
}

#[derive(Clone)]
pub struct Executable {
    pub kernels: Arc<[raddle::Kernel]>,
    pub mode: Mode,
    pub variable_bytes: u64,
}

/// A binary and its log, or the log of a failure.
type Made = Result<(Binary, String), String>;

impl Kind for Program {
    const NAME: &str = "program";
    const INVALID: cl_int = CL_INVALID_PROGRAM;

    fn listener(&self) -> Option<Listener> {
        self.context.listener()
    }
}

impl Build {
    pub fn of(binary: Option<Binary>) -> Self {
        let (options, log) = Default::default();
        Self { status: CL_BUILD_NONE, options, log, binary, executable: None }
    }

    pub fn of_builtins(kernels: Arc<[raddle::Kernel]>) -> Self {
        let executable = Executable { kernels, mode: Mode::Checked, variable_bytes: 0 };
        Self { status: CL_BUILD_SUCCESS, executable: Some(executable), ..Self::of(None) }
    }

    /// How a build with `options` ended. An executable is loaded on `device`.
    fn ended(device: &Device, options: &str, made: Made) -> Self {
        let loaded = made.and_then(|(binary, log)| {
            let runs = binary.kind == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
            match runs.then(|| Executable::load(device, &binary.spirv)).transpose() {
                Ok(executable) => Ok(Self { log, executable, ..Self::of(Some(binary)) }),
                Err(error) => Err(format!("{log}\nerror: {error}").trim_start().to_owned()),
            }
        });
        let options = options.to_owned();
        match loaded {
            Ok(build) => Self { status: CL_BUILD_SUCCESS, options, ..build },
            Err(log) => Self { status: CL_BUILD_ERROR, options, log, ..Self::of(None) },
        }
    }
}

impl Executable {
    fn load(device: &Device, spirv: &[u8]) -> raddle::Result<Self> {
        static CHECKS: LazyLock<bool> =
            LazyLock::new(|| raddle::env::CHECK.get().is_some_and(|value| value != "0"));

        let module = Module::new(device.whole(), spirv)?;
        let (module, mode) = if *CHECKS {
            (module, Mode::Checked)
        } else {
            (module.without_checks(), Mode::Unchecked)
        };
        let names = module.signatures().iter().map(|signature| &signature.name);
        let kernels: Arc<[_]> = names.map(|name| module.kernel(name)).collect::<Result<_, _>>()?;
        // This hands the module to its target, whose objections belong in the log.
        kernels.first().map(|kernel| kernel.groups(mode)).transpose()?;
        Ok(Self { kernels, mode, variable_bytes: module.variable_bytes() })
    }
}

impl Program {
    pub fn new(
        context: Shared<Context>,
        origin: Origin,
        builds: impl IntoIterator<Item = (Shared<Device>, Build)>,
    ) -> Shared<Self> {
        let (devices, builds) = builds.into_iter().unzip();
        let (builds, building, attachment) = (Mutex::new(builds), Mutex::default(), Arc::default());
        Object::new(Self { context, devices, origin, builds, building, attachment })
    }

    /// A program for all the devices of `context`, which is yet to be built.
    pub fn unbuilt(context: Shared<Context>, origin: Origin) -> Shared<Self> {
        let builds = context.devices.clone().into_iter().map(|device| (device, Build::of(None)));
        Self::new(context, origin, builds)
    }

    pub fn builds(&self) -> MutexGuard<'_, Vec<Build>> {
        lock(&self.builds)
    }

    /// The place among its devices of `device`, or of the one that this is a part of.
    pub fn place_of(&self, device: &Shared<Device>) -> Result<usize> {
        let place = self.lineage(device).next();
        place.ok_or_else(|| Error::new(CL_INVALID_DEVICE, "the device is not one of the program's"))
    }

    /// The places of `device` and of those that it is a part of, the nearest first.
    pub fn lineage(&self, device: &Shared<Device>) -> impl Iterator<Item = usize> {
        let lineage = std::iter::successors(Some(device), |device| device.parent.as_ref());
        lineage.filter_map(|device| self.devices.iter().position(|own| own == device))
    }

    /// What it is for `device`. A sub-device that it was never built for has its parent's build.
    pub fn build_for(&self, device: &Shared<Device>) -> Result<Build> {
        let (own, builds) = (self.place_of(device)?, self.builds());
        let place = self.lineage(device).find(|&place| builds[place].status != CL_BUILD_NONE);
        Ok(builds[place.unwrap_or(own)].clone())
    }

    /// What a kernel holds, so that the program is not built again meanwhile.
    pub fn attach(&self) -> Arc<()> {
        self.attachment.clone()
    }

    /// The names of its kernels.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let builds = self.builds();
        let Some(executable) = builds.iter().find_map(|build| build.executable.as_ref()) else {
            refuse!(CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built with success");
        };
        Ok(executable.kernels.iter().map(|kernel| kernel.signature().name.clone()).collect())
    }

    /// Makes a binary of this `kind`, with these options and headers, for the devices at `places`.
    /// A failure that has a log is `Ok(Some(..))`, with the code for that `kind`.
    pub fn compile(
        &self,
        places: &[usize],
        kind: cl_program_binary_type,
        line: &str,
        headers: Vec<(String, Vec<u8>)>,
    ) -> Result<Option<Error>> {
        let (bad_options, failure) = match kind {
            CL_PROGRAM_BINARY_TYPE_EXECUTABLE => {
                (CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE)
            }
            _ => (CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE),
        };
        let _building = lock(&self.building);
        let mut builds = self.builds();
        let is_free = Arc::strong_count(&self.attachment) == 1;
        ensure!(is_free, CL_INVALID_OPERATION, "the program has kernels; release them first");
        for device in places.iter().map(|&place| &self.devices[place]) {
            let compiles = device.has(Capabilities::SPIRV);
            ensure!(
                compiles,
                CL_COMPILER_NOT_AVAILABLE,
                "{} has only built-in kernels",
                device.whole()
            );
        }
        for &place in places {
            (builds[place].status, builds[place].executable) = (CL_BUILD_IN_PROGRESS, None);
        }
        drop(builds);

        let mut options = Options::parse(line).map_err(|error| error.to_string());
        options.iter_mut().for_each(|options| options.headers.clone_from(&headers));
        let mut first_failure = None;
        for &place in places {
            let (device, old) = (&self.devices[place], self.builds()[place].binary.clone());
            let made = options.clone().and_then(|options| self.make(device, kind, options, &old));
            let mut build = Build::ended(device, line, made);
            if build.status == CL_BUILD_ERROR {
                let code = if options.is_ok() { failure } else { bad_options };
                first_failure.get_or_insert_with(|| Error::new(code, &build.log));
                build.binary = old.filter(|_| matches!(self.origin, Origin::Binaries));
            }
            self.builds()[place] = build;
        }
        Ok(first_failure)
    }

    fn make(
        &self,
        device: &Device,
        kind: cl_program_binary_type,
        mut options: Options,
        old: &Option<Binary>,
    ) -> Made {
        let mut uniform_groups = options.uniform_groups;
        let (spirv, log) = match (&self.origin, old) {
            (Origin::Source(text), _) => {
                options.lacking = device.lacking_features().map(String::from).collect();
                options.lines |= device.target() == "reference";
                let compiled = source::compile_bytes("<source>", text, &options);
                let compiled = compiled.map_err(|error| match error {
                    source::SourceError::Invalid { diagnostics, .. } => diagnostics,
                    error => format!("error: {error}"),
                })?;
                (compiled.spirv.into(), compiled.warnings)
            }
            (Origin::Il { specialized, .. }, _) => (lock(specialized).clone(), String::new()),
            (_, Some(binary)) => {
                uniform_groups |= binary.uniform_groups;
                (binary.spirv.clone(), String::new())
            }
            (_, None) => return Err("error: the program has nothing to build from".into()),
        };
        Ok((Binary { kind, uniform_groups, spirv }, log))
    }

    /// Links `inputs` into a binary of this `kind`, for each of `devices` that they are compiled for.
    pub fn link(
        context: Shared<Context>,
        devices: Vec<Shared<Device>>,
        kind: cl_program_binary_type,
        line: &str,
        inputs: &[Shared<Self>],
    ) -> Result<Shared<Self>> {
        let mut builds = Vec::new();
        for device in &devices {
            let links = device.has(Capabilities::SPIRV);
            ensure!(links, CL_LINKER_NOT_AVAILABLE, "{} has only built-in kernels", device.whole());
            let binary = |input: &Shared<Self>| {
                let binary = input.build_for(device).ok()?.binary;
                binary.filter(|binary| binary.kind != CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
            };
            let binaries: Vec<_> = inputs.iter().filter_map(binary).collect();
            builds.push(match binaries.len() {
                0 => Build::of(None),
                count if count == inputs.len() => Build::ended(device, line, join(&binaries, kind)),
                _ => refuse!(
                    CL_INVALID_OPERATION,
                    "only some of the programs are compiled objects or libraries for {}",
                    device.whole()
                ),
            });
        }
        let has_any = builds.iter().any(|build| build.status != CL_BUILD_NONE);
        ensure!(has_any, CL_INVALID_OPERATION, "no program is a compiled object or a library");
        Ok(Self::new(context, Origin::Link, devices.into_iter().zip(builds)))
    }
}

fn join(binaries: &[Binary], kind: cl_program_binary_type) -> Made {
    let output = match kind {
        CL_PROGRAM_BINARY_TYPE_LIBRARY => LinkOutput::Library,
        _ => LinkOutput::Executable,
    };
    let modules: Vec<&[u8]> = binaries.iter().map(|binary| &*binary.spirv).collect();
    let spirv = raddle::link(&modules, output).map_err(|error| format!("error: {error}"))?.into();
    let uniform_groups = binaries.iter().any(|binary| binary.uniform_groups);
    Ok((Binary { kind, uniform_groups, spirv }, String::new()))
}
