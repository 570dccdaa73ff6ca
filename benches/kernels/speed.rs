//! The time of a launch on Raddle, and on each other driver from the input that suits it best.

use std::path::Path;
use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use raddle_producers::Producer;
use raddle_workloads::{Expected, Set, Size, Workload};

use crate::report::{self, geometric_mean, median, milliseconds};
use crate::runner::Runner;
use crate::{Options, Result, chart, opencl};

/// Turns that each runtime takes at a kernel, so that a slow spell of the machine hits them all.
const ROUNDS: usize = 3;

struct Timing {
    runtime: String,
    producer: Producer,
    seconds: f64,
}

struct Row {
    kernel: &'static str,
    set: Set,
    /// Raddle's, then those of the drivers.
    timings: Vec<Option<Timing>>,
}

impl Row {
    /// Raddle's speed over that of the fastest other driver.
    fn ratio(&self) -> Option<f64> {
        let theirs = self.timings[1..].iter().flatten().map(|timing| timing.seconds);
        Some(theirs.reduce(f64::min)? / self.timings[0].as_ref()?.seconds)
    }
}

pub fn measure(options: &Options) -> Result<()> {
    let mut drivers = opencl::all(options)?;
    let own = drivers.remove(0);
    let mut criterion = (!options.quick).then(|| {
        let criterion =
            Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200));
        criterion.measurement_time(Duration::from_secs(1))
    });
    let mut rows = Vec::new();
    for workload in options.workloads(Size::Usual) {
        eprintln!("{}", workload.name);
        let expected = workload.expected();
        let ours = Runner::driver(&workload, &own, options.producer, |command| {
            command.env("RADDLE_CHECK", u8::from(options.checked).to_string());
        });
        let ours = ours.and_then(|runner| runner.checked(&expected));
        let mut runners =
            vec![ours.inspect_err(|error| eprintln!("  Raddle failed: {error}")).ok()];
        runners
            .extend(drivers.iter().map(|icd| best_form(&workload, &expected, icd, options.quick)));
        let timings = take_turns(workload.name, &mut runners, criterion.as_mut())?;
        rows.push(Row { kernel: workload.name, set: workload.set, timings });
    }
    print(options, &rows);
    if let Some(path) = &options.chart {
        let ratios: Vec<_> =
            rows.iter().filter_map(|row| Some((row.kernel, row.ratio()?))).collect();
        std::fs::write(path, chart::draw("Raddle's speed over the faster driver's", &ratios))?;
    }
    match rows.iter().filter(|row| row.timings[0].is_none()).count() {
        0 => Ok(()),
        failed => Err(format!("Raddle failed on {failed} of the kernels").into()),
    }
}

/// The driver on the fastest input with which it gives the right result.
fn best_form(workload: &Workload, expected: &Expected, icd: &Path, quick: bool) -> Option<Runner> {
    let forms = if quick { &[Producer::Source][..] } else { &Producer::ALL };
    let trials = forms.iter().filter_map(|&form| {
        let trial = || -> Result<_> {
            let mut runner = Runner::driver(workload, icd, form, |_| ())?.checked(expected)?;
            let seconds = if quick { 0.0 } else { median(runner.time(3, 0.3)?) };
            Ok((seconds, runner))
        };
        let failed = |error: &_| {
            let error = ToString::to_string(error);
            let file = icd.file_name().unwrap_or_default().display();
            eprintln!("  {file} failed from {form}: {}", error.lines().last().unwrap_or_default());
        };
        trial().inspect_err(failed).ok()
    });
    trials.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, runner)| runner)
}

fn take_turns(
    kernel: &str,
    runners: &mut [Option<Runner>],
    criterion: Option<&mut Criterion>,
) -> Result<Vec<Option<Timing>>> {
    let mut times = vec![Vec::new(); runners.len()];
    let mut entrants: Vec<_> =
        runners.iter_mut().zip(&mut times).filter_map(|(r, t)| Some((r.as_mut()?, t))).collect();
    let seconds = if criterion.is_some() { 0.4 } else { 0.1 };
    for _ in 0..ROUNDS {
        for (runner, times) in &mut entrants {
            times.extend(runner.time(1, seconds)?);
        }
    }
    if let Some(criterion) = criterion {
        let mut group = criterion.benchmark_group(kernel);
        group.sampling_mode(SamplingMode::Flat);
        for (runner, times) in entrants {
            let typical = Duration::from_secs_f64(median(times.clone()));
            group.measurement_time((typical * 12).max(Duration::from_secs(1)));
            group.bench_function(runner.runtime.clone(), |bencher| {
                bencher.iter_custom(|count| {
                    let more = runner.time(count, 0.0).expect("a launch that has worked before");
                    times.extend(&more);
                    Duration::from_secs_f64(more.iter().sum())
                });
            });
        }
    }
    let timing = |(runner, times): (&Option<Runner>, _)| {
        let Runner { runtime, producer, .. } = runner.as_ref()?;
        Some(Timing { runtime: runtime.clone(), producer: *producer, seconds: median(times) })
    };
    Ok(runners.iter().zip(times).map(timing).collect())
}

fn print(options: &Options, measured: &[Row]) {
    let name = |column: usize| {
        measured.iter().find_map(|row| Some(row.timings[column].as_ref()?.runtime.clone()))
    };
    let drivers: Vec<_> =
        (1..measured[0].timings.len()).filter_map(|column| Some((column, name(column)?))).collect();
    let mut heading = vec!["Kernel".to_owned(), "Raddle".to_owned()];
    heading.extend(drivers.iter().map(|(_, name)| name.clone()));
    heading.extend((!drivers.is_empty()).then(|| "Speed over the faster".to_owned()));
    let mut rows = vec![heading];
    for set in measured.chunk_by(|a, b| a.set == b.set) {
        let mut figures = Vec::new();
        for whole @ Row { kernel, timings: row, .. } in set {
            let ours = row[0].as_ref().map(|timing| timing.seconds);
            let mut cells = vec![kernel.to_string(), ours.map_or("failed".into(), milliseconds)];
            cells.extend(drivers.iter().map(|&(column, _)| match &row[column] {
                Some(timing) => format!("{} ({})", milliseconds(timing.seconds), timing.producer),
                None => "failed".to_owned(),
            }));
            if drivers.is_empty() {
                figures.push(ours);
            } else {
                cells.push(whole.ratio().map_or("none".into(), |ratio| format!("{ratio:.2}×")));
                figures.push(whole.ratio());
            }
            rows.push(cells);
        }
        let mut last = vec![format!("Geometric mean, {}", set[0].set.name())];
        last.resize(rows[0].len() - 1, String::new());
        last.push(match geometric_mean(figures) {
            None => "none".to_owned(),
            Some(mean) if drivers.is_empty() => milliseconds(mean),
            Some(mean) => format!("{mean:.2}×"),
        });
        rows.push(last);
    }
    let (ours, mode) =
        (name(0).unwrap_or("Raddle".into()), if options.checked { "checked" } else { "unchecked" });
    report::print(
        &format!("Median milliseconds a launch; {ours}, {mode}, from {}", options.producer),
        &rows,
    );
}
