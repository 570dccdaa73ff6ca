//! Times shaders on the host beside lavapipe, and through the `vulkan` target beside Vulkan itself.
//! Each pair runs the same SPIR-V on the same data, and must first give the same results.

mod catalogue;
mod direct;
#[expect(dead_code, reason = "the other benchmark uses the rest")]
#[path = "../kernels/report.rs"]
mod report;

use std::time::Instant;

use catalogue::Case;
use clap::{Parser, ValueEnum};
use direct::Gpu;
use raddle::{Buffer, Device, Module, source};
use report::{geometric_mean, median, milliseconds, row};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// What Mesa's lavapipe calls itself.
const LAVAPIPE: &str = "llvmpipe";

/// Measures shaders.
#[derive(Parser)]
#[command(bin_name = "cargo bench -p raddle-benches --bench shaders --")]
struct Options {
    /// What to measure [default: both]
    #[arg(value_enum)]
    measures: Vec<Measure>,
    /// Only the shaders whose names hold one of these
    #[arg(long, value_delimiter = ',')]
    shaders: Vec<String>,
    /// The device of the `vulkan` measure
    #[arg(long, default_value = "vulkan")]
    device: String,
    /// How often each side runs
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Measure {
    /// The host's speed over that of lavapipe
    Host,
    /// The time through the `vulkan` target over that through Vulkan directly
    Vulkan,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let mut cases = catalogue::all();
    let names = &options.shaders;
    cases.retain(|case| names.is_empty() || names.iter().any(|name| case.name.contains(name)));
    if cases.is_empty() {
        return Err(format!("no shader is named like {names:?}").into());
    }
    let is_wanted = |measure| options.measures.is_empty() || options.measures.contains(&measure);
    if is_wanted(Measure::Host) {
        let (device, gpu) = (raddle::device("host")?, Gpu::open(LAVAPIPE)?);
        let title = format!("The host beside {}: milliseconds, and times as fast", gpu.name);
        report::print(&title, &table(&cases, &device, &gpu, options.rounds, f64::recip)?);
    }
    if is_wanted(Measure::Vulkan) {
        let device = raddle::device(&options.device)?;
        let gpu = Gpu::open(&device.info().name.to_string())?;
        let title =
            format!("{device} beside {} directly: milliseconds, and times as long", gpu.name);
        report::print(&title, &table(&cases, &device, &gpu, options.rounds, |ratio| ratio)?);
    }
    Ok(())
}

/// `figure` is given our time over Vulkan's.
fn table(
    cases: &[Case],
    device: &Device,
    gpu: &Gpu,
    rounds: u32,
    figure: fn(f64) -> f64,
) -> Result<Vec<Vec<String>>> {
    let mut rows = vec![row("Shader", ["Vulkan", "Unchecked", "Checked", "Unchecked"], "Checked")];
    let (mut all, show) = (Vec::new(), |ratio: f64| format!("{:.2}×", figure(ratio)));
    for case in cases {
        let times =
            measure(case, device, gpu, rounds).map_err(|why| format!("{}: {why}", case.name))?;
        let of_rounds = |of: &dyn Fn(&[f64; 3]) -> f64| median(times.iter().map(of).collect());
        let ratios = [1, 2].map(|side| of_rounds(&|round| round[side] / round[0]));
        let times = [0, 1, 2].map(|side| milliseconds(of_rounds(&|round| round[side])));
        rows.push(row(case.name, times.into_iter().chain([show(ratios[0])]), &show(ratios[1])));
        all.push(ratios);
    }
    let means = [0, 1].map(|side| geometric_mean(all.iter().map(|ratios| Some(ratios[side]))));
    let [unchecked, checked] = means.map(|mean| mean.map_or_else(String::new, show));
    rows.push(row("Geometric mean", ["", "", "", &unchecked], &checked));
    Ok(rows)
}

/// The seconds of each round: of Vulkan directly, and of `device` unchecked and checked.
fn measure(case: &Case, device: &Device, gpu: &Gpu, rounds: u32) -> Result<Vec<[f64; 3]>> {
    let spirv = source::compile_glsl(&case.source(), &source::Options::default())?;
    let data = Vec::from_iter(case.buffers.iter().enumerate().map(|(seed, it)| it.words(seed)));
    let buffers = data.iter().map(|words| Buffer::from_slice(device, words));
    let buffers = buffers.collect::<raddle::Result<Vec<_>>>()?;
    let launch = Module::new(device, &spirv)?.kernel("main")?.launch(case.global);
    let launch = launch.args(buffers.iter().map(|it| it.region().with_element(None).into()));
    let unchecked = launch.push_constants(&case.push_constants);
    let (checked, local) = (unchecked.clone(), unchecked.local_size()?);
    let groups = [0, 1].map(|d| case.global[d] as u32 / local[d]);
    let direct = gpu.dispatch(&spirv, groups, &data, &case.push_constants)?;
    let run = |side: usize| -> Result<()> {
        match side {
            0 => direct.run(),
            // SAFETY: the shader is ours, and has passed a checked run on this data.
            1 => Ok(unsafe { unchecked.run_unchecked() }?.wait()?),
            _ => Ok(checked.run()?.wait()?),
        }
    };
    run(0)?;
    let expected = direct.results()?;
    for side in [2, 1] {
        buffers[0].write(0, &data[0])?;
        run(side)?;
        case.compare(&buffers[0].to_vec()?, &expected)?;
    }
    // The sides take turns, and each goes first as often.
    let round = |round: u32| {
        let mut seconds = [0.0; 3];
        for side in (0..3).map(|turn| (turn + round as usize) % 3) {
            let start = Instant::now();
            run(side)?;
            seconds[side] = start.elapsed().as_secs_f64();
        }
        Ok(seconds)
    };
    (0..rounds).map(round).collect()
}
