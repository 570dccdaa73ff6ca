//! `raddle calibrate`: times one kernel on both sides, over a grid of sizes and intensities.

use raddle::scheduler::ConfigKey;
use raddle::{Buffer, Device, DeviceKind};
use serde_json::json;

use super::{Churn, Extent, LONG, fastest};
use crate::config;
use crate::outcome::{Result, bytes, print, print_json, wrong};

const ROUNDS: [u32; 6] = [1, 4, 16, 64, 256, 1024];
/// The GPU wins if it takes less than this share of the CPU's time.
const CLEAR_WIN: f64 = 0.9;

#[derive(clap::Args)]
pub struct Options {
    /// The GPU side: TARGET or TARGET:INDEX [default: the only GPU]
    #[arg(long, value_name = "D")]
    device: Option<String>,
    /// The CPU side
    #[arg(long, value_name = "D", default_value = "host")]
    cpu: String,
    #[command(flatten)]
    extent: Extent,
    /// Put the thresholds in the config file
    #[arg(long)]
    write: bool,
}

struct Sample {
    size: usize,
    intensity: f64,
    /// Seconds. Those of the GPU include moving the data there and back.
    cpu: f64,
    gpu: f64,
}

pub fn run(options: &Options, json: bool) -> Result<()> {
    let (cpu, gpu) = (raddle::device(&options.cpu)?, gpu(options.device.as_deref())?);
    // A file that cannot be changed is found before the time is spent.
    if options.write {
        config::open()?.config()?;
    }
    let samples = measure(&cpu, &gpu, &options.extent)?;
    let corner = corner(&samples);
    let mut settings = vec![(
        "compute_intensity_threshold",
        corner.map_or(f64::INFINITY, |it| it.intensity).to_string(),
    )];
    settings.extend(corner.map(|it| ("data_size_threshold", it.size.to_string())));
    let mut written = None;
    if options.write {
        let mut file = config::open()?;
        settings.iter().try_for_each(|(key, value)| file.set(ConfigKey::find(key)?, value))?;
        file.save()?;
        written = Some(file.path().display().to_string());
    }
    if json {
        let sample = |it: &Sample| json!({ "size": it.size, "intensity": it.intensity, "cpu_seconds": it.cpu, "gpu_seconds": it.gpu });
        return print_json(&json!({
            "cpu": cpu.to_string(),
            "gpu": gpu.to_string(),
            "samples": samples.iter().map(sample).collect::<Vec<_>>(),
            "data_size_threshold": corner.map(|it| it.size),
            "compute_intensity_threshold": corner.map(|it| it.intensity),
            "written": written,
        }));
    }
    let mut text = format!(
        "The speed of {gpu}, transfers included, over that of {cpu}, by operations a byte:\n{:10}",
        ""
    );
    text.extend(ROUNDS.map(|rounds| format!(" {:>7}", Churn::intensity(rounds))));
    for row in samples.chunk_by(|a, b| a.size == b.size) {
        text += &format!("\n{:10}", bytes(row[0].size as u64));
        text.extend(row.iter().map(|it| format!(" {:>7.2}", it.cpu / it.gpu)));
    }
    text += if corner.is_some() {
        "\n\n"
    } else {
        "\n\nIt is not clearly faster from any size and intensity on.\n"
    };
    text.extend(settings.iter().map(|(key, value)| format!("{key} = {value}\n")));
    print(
        &(text
            + &written.map_or("To keep that, add --write.\n".into(), |path| {
                format!("Wrote that to {path}.\n")
            })),
    )
}

fn gpu(name: Option<&str>) -> Result<Device> {
    if let Some(name) = name {
        return Ok(raddle::device(name)?);
    }
    let devices = raddle::devices();
    let mut gpus = raddle::distinct(&devices);
    gpus.retain(|device| device.info().kind == DeviceKind::GPU);
    if let [only] = &gpus[..] {
        return Ok(only.clone());
    }
    let names: Vec<_> = devices.iter().map(Device::to_string).collect();
    Err(wrong!(
        "there are {} GPUs; choose the GPU side among {} with --device",
        gpus.len(),
        names.join(", ")
    ))
}

/// By size, then intensity. Past a sample that took long, none is larger or more intense.
fn measure(cpu: &Device, gpu: &Device, extent: &Extent) -> Result<Vec<Sample>> {
    let (here, there) = (Churn::new(cpu)?, Churn::new(gpu)?);
    let (mut samples, mut rounds) = (Vec::new(), &ROUNDS[..]);
    for size in extent.sizes(&[cpu, gpu]) {
        let mut data = vec![1.0; size / 4];
        let (near, far) = (Buffer::from_slice(cpu, &data)?, Buffer::zeroed(gpu, data.len())?);
        for (index, &count) in rounds.iter().enumerate() {
            let cpu = fastest(|| here.run(&near, count))?;
            let gpu = fastest(|| {
                far.write(0, &data)
                    .and_then(|()| there.run(&far, count))
                    .and_then(|()| far.read(0, &mut data))
            })?;
            samples.push(Sample { size, intensity: Churn::intensity(count), cpu, gpu });
            if cpu.max(gpu) > LONG {
                rounds = &rounds[..index];
                break;
            }
        }
        if rounds.is_empty() {
            break;
        }
    }
    Ok(samples)
}

/// The sample from which on the GPU wins every time, and that takes in the most others.
fn corner(samples: &[Sample]) -> Option<&Sample> {
    let beyond = |corner: &Sample| {
        let (size, intensity) = (corner.size, corner.intensity);
        samples.iter().filter(move |it| it.size >= size && it.intensity >= intensity)
    };
    let always_wins = |corner: &&Sample| beyond(corner).all(|it| it.gpu < it.cpu * CLEAR_WIN);
    samples.iter().filter(always_wins).max_by_key(|corner| beyond(corner).count())
}
