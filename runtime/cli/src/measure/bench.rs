//! `raddle bench`.

use raddle::{Buffer, Capabilities, Device};
use serde_json::{Map, Value, json};

use super::{Churn, Extent, LONG, fastest};
use crate::outcome::{Result, print, print_json};
use crate::placement;

/// Enough that memory plays no part.
const ROUNDS: u32 = 256;

/// Each figure's name in JSON, its heading, and how many of its unit the heading's is.
const FIGURES: [(&str, &str, f64); 6] = [
    ("launch_seconds", "launch µs", 1e-6),
    ("operations_per_second", "GFLOP/s", 1e9),
    ("memory_bytes_per_second", "memory GB/s", 1e9),
    ("transfer_seconds", "transfer µs", 1e-6),
    ("bytes_in_per_second", "in GB/s", 1e9),
    ("bytes_out_per_second", "out GB/s", 1e9),
];

/// Something to time, on a buffer and as much of the host's memory.
type Work<'a> = &'a dyn Fn(&Buffer<f32>, &mut [f32]) -> raddle::Result<()>;

#[derive(clap::Args)]
pub struct Options {
    /// TARGET, TARGET:INDEX or all; may be repeated [default: every device but reference]
    #[arg(long, value_name = "D")]
    device: Vec<String>,
    #[command(flatten)]
    extent: Extent,
}

pub fn run(options: &Options, json: bool) -> Result<()> {
    let devices = match &options.device[..] {
        [] => {
            raddle::devices().into_iter().filter(|device| device.target() != "reference").collect()
        }
        names => placement::devices(names)?,
    };
    if !json {
        let headings: String =
            FIGURES.iter().map(|(_, heading, _)| format!(" {heading:>12}")).collect();
        print(&format!("{:12}{headings}  name\n", "device"))?;
    }
    let mut all = Vec::new();
    for device in &devices {
        let figures = measure(device, &options.extent).map_err(|failure| failure.within(device))?;
        let (id, name, figures) =
            (device.to_string(), device.info().name.as_str(), FIGURES.iter().zip(figures));
        if json {
            let mut object: Map<_, _> =
                figures.map(|((key, ..), figure)| (key.to_string(), json!(figure))).collect();
            object.extend([("device".into(), id.into()), ("name".into(), name.into())]);
            all.push(Value::from(object));
        } else {
            let cell = |((.., unit), figure): (&(_, _, f64), Option<f64>)| match figure {
                Some(figure) => format!(" {:>12.2}", figure / unit),
                None => format!(" {:>12}", "-"),
            };
            print(&format!("{id:12}{}  {name}\n", figures.map(cell).collect::<String>()))?;
        }
    }
    if json { print_json(&json!({ "devices": all })) } else { Ok(()) }
}

/// In the order of [`FIGURES`]. A device that runs no SPIR-V has none of the first three.
fn measure(device: &Device, extent: &Extent) -> Result<[Option<f64>; 6]> {
    // Bytes a second, at the largest size that does not take long.
    let rate = |work: Work<'_>| -> Result<_> {
        let mut rate = None;
        for size in extent.sizes(&[device]) {
            let (buffer, mut data) = (Buffer::zeroed(device, size / 4)?, vec![1.0; size / 4]);
            let seconds = fastest(|| work(&buffer, &mut data))?;
            rate = Some(size as f64 / seconds);
            if seconds > LONG {
                break;
            }
        }
        Ok(rate)
    };
    let one = Buffer::<f32>::zeroed(device, 1)?;
    let mut kernels = [None; 3];
    if device.info().capabilities.contains(Capabilities::SPIRV) {
        let churn = Churn::new(device)?;
        kernels = [
            Some(fastest(|| churn.run(&one, 1))?),
            rate(&|x, _| churn.run(x, ROUNDS))?.map(|rate| rate * Churn::intensity(ROUNDS)),
            // Each byte is read and written.
            rate(&|x, _| churn.run(x, 1))?.map(|rate| 2.0 * rate),
        ];
    }
    let [launch, arithmetic, memory] = kernels;
    let transfer = Some(fastest(|| one.write(0, &[1.0]))?);
    Ok([
        launch,
        arithmetic,
        memory,
        transfer,
        rate(&|x, data| x.write(0, data))?,
        rate(&|x, data| x.read(0, data))?,
    ])
}
