//! SPIR-V, through to each language that is written from it, and to machine code that runs.

use std::time::Duration;

use raddle::reflect::{Parameter, ParameterKind};
use raddle::{
    Addressing, Argument, Buffer, Device, Error, Filter, Format, Image, ImageKind, LinkOutput,
    Module, Sampler, TargetErrorKind,
};
use raddle_kernel::access::{Given, Summary};
use raddle_kernel::launch::Grid;
use raddle_kernel::{opencl_c, vulkan};

/// A longer seed would take most of the time.
const LONGEST_SEED: u64 = 12_000;
/// Kernels that want more memory than this are compiled, but not run.
const MOST_BYTES: u64 = 1 << 20;

/// The repository's modules.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut folders =
        ["kernels", "conformance/suite"].map(|it| crate::repository().join(it)).to_vec();
    let mut files = Vec::new();
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() { &mut folders } else { &mut files }.push(path);
        }
    }
    files.retain(|file| file.extension().is_some_and(|ending| ending == "spv"));
    files.retain(|file| file.metadata().unwrap().len() <= LONGEST_SEED);
    files.sort();
    files.iter().map(|file| std::fs::read(file).unwrap()).collect()
}

pub fn translate(spirv: &[u8]) {
    _ = raddle::link(&[spirv], LinkOutput::Executable);
    _ = raddle::specialize(spirv, 0, &[1; 4]);
    let Ok(module) = raddle_kernel::read(spirv, &[]) else { return };
    let mut driver = vulkan::Driver::default();
    driver.habits = vulkan::Habits::PERFECT;
    let grid = Grid {
        dimensions: 2,
        global: [64, 6, 1],
        local: [4, 3, 1],
        offset: [0; 3],
        first_group: [0; 3],
        group_count: [16, 2, 1],
    };
    let Some(kernel) = module.kernels.get(spirv.len() / 4 % module.kernels.len().max(1)) else {
        return;
    };
    _ = raddle_kernel::rebase(spirv, &kernel.signature.name);
    _ = opencl_c::write(&module, kernel, &opencl_c::Options::new(true));
    _ = vulkan::write(&module, kernel, &vulkan::Options::new(driver, true, grid.local));
    let given = kernel.signature.parameters.iter().map(|parameter| match parameter.kind {
        ParameterKind::Value => Given::Value(&[5, 0, 0, 0]),
        ParameterKind::Buffer(_) | ParameterKind::Image(_) => Given::Memory(4096),
        _ => Given::Other,
    });
    let ranges = Summary::new(&module, kernel).bind(&grid, &given.collect::<Vec<_>>());
    for index in 0..kernel.signature.parameters.len() {
        ranges.footprint([1, 0, 0], [3, 2, 1], index);
        ranges.independence(0, index);
    }
}

/// A checked launch may fail in any way but one: what the reader takes, the host must compile.
pub fn run(spirv: &[u8]) {
    for name in ["host", "reference"] {
        if let Err(Error::Target { kind: TargetErrorKind::Compile, message, .. }) =
            launch(&raddle::device(name).unwrap(), spirv)
        {
            assert!(message.contains("once its calls are inlined"), "{message}");
        }
    }
}

fn launch(device: &Device, spirv: &[u8]) -> raddle::Result<()> {
    let module = Module::new(device, spirv)?;
    let all = module.signatures();
    let Some(signature) = all.get(spirv.len() / 4 % all.len().max(1)) else { return Ok(()) };
    if module.variable_bytes() > MOST_BYTES {
        return Ok(());
    }
    let local = signature.required_local_size.unwrap_or([13, 1, 1]).map(|size| size as usize);
    let arguments = signature.parameters.iter().map(|parameter| argument(device, parameter));
    let launch = module.kernel(&signature.name)?.launch([2 * local[0], local[1], local[2]]);
    let launch = launch.local(local).args(arguments.collect::<raddle::Result<Vec<_>>>()?);
    launch.prepare(raddle::Mode::Checked)?;
    if signature.private_bytes.saturating_mul(local.iter().product::<usize>() as u64) > MOST_BYTES {
        return Ok(());
    }
    launch.run()?.wait_or_cancel(Duration::from_millis(20))
}

fn argument(device: &Device, parameter: &Parameter) -> raddle::Result<Argument> {
    let small = |bytes: u64| {
        Vec::from_iter((0..bytes).map(|at| [(at / 4 % 7) as u8, 0, 0, 0][at as usize % 4]))
    };
    Ok(match parameter.kind {
        ParameterKind::Value => Argument::bytes(&small(parameter.data.size())),
        ParameterKind::Local => Argument::local::<u8>(512),
        ParameterKind::Image(ty) => {
            let format = Format::all().find(|&format| ty.accepts(ty.kind, format)).unwrap();
            let size: [usize; 3] =
                std::array::from_fn(|d| if d < ty.kind.coordinates() { 4 } else { 1 });
            Argument::from(&match ty.kind {
                ImageKind::D1Buffer => {
                    let bytes = 4 * format.size();
                    Image::over(
                        &Buffer::<u8>::zeroed(device, bytes)?.block(bytes)?,
                        ty.kind,
                        format,
                    )?
                }
                kind => Image::new(device, kind, format, size)?,
            })
        }
        ParameterKind::Sampler => {
            Sampler { normalized: true, addressing: Addressing::Repeat, filter: Filter::Linear }
                .into()
        }
        _ => Argument::from(&Buffer::from_slice(device, &small(4096))?),
    })
}
