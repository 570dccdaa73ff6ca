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

/// Seconds as milliseconds, to three figures.
pub fn milliseconds(seconds: f64) -> String {
    let decimals = (-1.0 - seconds.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{:.decimals$}", seconds * 1e3)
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
