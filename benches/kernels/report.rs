//! Tables of figures, in Markdown.

/// The value on the line of a file like `/proc/cpuinfo` that starts with `key`.
pub fn system_fact(path: &str, key: &str) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    let (_, value) = text.lines().find(|line| line.starts_with(key))?.split_once(':')?;
    Some(value.trim().to_owned())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// `None` if any of the values is.
pub fn geometric_mean(values: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    let logs = values.into_iter().map(|value| Some(value?.ln())).collect::<Option<Vec<_>>>()?;
    Some((logs.iter().sum::<f64>() / logs.len() as f64).exp())
}

fn three_figures(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{value:.decimals$}")
}

pub fn milliseconds(seconds: f64) -> String {
    three_figures(seconds * 1e3)
}

pub fn row(first: &str, middle: impl IntoIterator<Item: ToString>, last: &str) -> Vec<String> {
    let middle = middle.into_iter().map(|cell| cell.to_string());
    [first.to_owned()].into_iter().chain(middle).chain([last.to_owned()]).collect()
}

/// A row of figures, and then the first over the `best` of the others.
pub fn against(title: &str, figures: &[Option<f64>], best: fn(f64, f64) -> f64) -> Vec<String> {
    let ratio = figures[0].zip(figures[1..].iter().flatten().copied().reduce(best));
    let ratio = ratio.map_or("none".into(), |(ours, theirs)| format!("{:.2}×", ours / theirs));
    row(title, figures.iter().map(|figure| figure.map_or("none".into(), three_figures)), &ratio)
}

/// Prints what was measured and on which CPU, then the rows, of which the first is the heading.
pub fn print(title: &str, rows: &[Vec<String>]) {
    let cpu =
        system_fact("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.to_owned());
    let flags = system_fact("/proc/cpuinfo", "flags").unwrap_or_default();
    let vectors = [("avx512f", " with AVX-512"), ("avx2", " with AVX2")];
    let vectors = vectors.iter().find(|(flag, _)| flags.contains(flag)).map_or("", |found| found.1);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!("\n{title}\nCPU: {cpu}{vectors}, {cores} cores\n");

    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    for (number, row) in rows.iter().enumerate() {
        print!("| {:1$} |", row[0], widths[0]);
        row.iter().zip(&widths).skip(1).for_each(|(cell, &width)| print!(" {cell:>width$} |"));
        if number == 0 {
            print!("\n|{}|", "-".repeat(widths[0] + 2));
            widths[1..].iter().for_each(|width| print!("{}:|", "-".repeat(width + 1)));
        }
        println!();
    }
}
