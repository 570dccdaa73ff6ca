//! How the time to compile a kernel grows with its length.

use raddle_producers::Producer;
use raddle_workloads::{Size, Workload};

use crate::report::{self, milliseconds};
use crate::runner::Runner;
use crate::{Result, opencl};

const STEPS: [usize; 2] = [50, 500];
const RUNS: usize = 2;

/// Each is one step of a kernel, with `#` for its number.
const KINDS: [(&str, &str); 6] = [
    ("Arithmetic", "v = v * a + w; w = w * #.5f - v;"),
    ("Maths", "v = sin(v + #) * w;"),
    ("Accesses", "v += x[i + # * n % 4096]; y[i + # * 256] = v;"),
    ("Branches", "if (v > #) { v = v * a + x[i + #]; } else { w += v; }"),
    ("Loops", "for (uint k = 0; k < n % 7; k++) v = v * a + x[i + k + #];"),
    ("Barriers", "s[l] = v; barrier(1); v += s[(l + #) % 256]; barrier(1);"),
];

pub fn measure() -> Result<()> {
    let (icd, file) = (opencl::raddle()?, tempfile::NamedTempFile::new()?);
    let workload = Workload::all(Size::Usual).remove(0);
    let lengths = STEPS.map(|steps| format!("{steps} steps"));
    let mut rows = vec![report::row("Kernel", lengths, "Ratio")];
    for (name, step) in KINDS {
        for (check, mode) in [("0", "unchecked"), ("1", "checked")] {
            let time = |steps| {
                std::fs::write(&file, source(workload.name, step, steps))?;
                let run = |least: f64, _| -> Result<f64> {
                    let runner = Runner::driver(&workload, &icd, Producer::Source, |command| {
                        command.arg("--source").arg(file.path()).env("RADDLE_CHECK", check);
                    });
                    Ok(least.min(runner?.first_seconds()?))
                };
                (0..RUNS).try_fold(f64::MAX, run)
            };
            let times = [time(STEPS[0])?, time(STEPS[1])?];
            let ratio = format!("{:.1}", times[1] / times[0]);
            rows.push(report::row(&format!("{name}, {mode}"), times.map(milliseconds), &ratio));
            eprintln!("{}", rows[rows.len() - 1].join(" "));
        }
    }
    report::print("Milliseconds to build a kernel from source and run one group, cold", &rows);
    Ok(())
}

/// A kernel with saxpy's parameters.
fn source(name: &str, step: &str, steps: usize) -> String {
    let body: String = (1..=steps).map(|at| step.replace('#', &at.to_string()) + "\n").collect();
    format!(
        "kernel void {name}(global float *y, global const float *x, float a, uint n) {{
            local float s[256];
            uint i = get_global_id(0), l = get_local_id(0);
            float v = x[i], w = y[i];
            {body}
            y[i] = v + w;
        }}"
    )
}
