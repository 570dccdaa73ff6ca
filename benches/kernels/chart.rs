//! Ratios as bars on a logarithmic axis, in SVG.

use std::fmt::Write;

const ROW: f64 = 16.0;
const LABELS: f64 = 130.0;
/// The width of a factor of two.
const OCTAVE: f64 = 70.0;

pub fn draw(title: &str, ratios: &[(&str, f64)]) -> String {
    let logs = || ratios.iter().map(|(_, ratio)| ratio.log2());
    let (low, high) = (logs().fold(-1.0, f64::min).floor(), logs().fold(1.0, f64::max).ceil());
    let x = |log: f64| LABELS + (log - low) * OCTAVE;
    let (width, bottom) = (x(high) + 50.0, ROW * (ratios.len() + 2) as f64);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{}' \
         font-family='sans-serif' font-size='11'>\n<rect width='100%' height='100%' fill='white'/>\n\
         <text x='{LABELS}' y='{ROW}' font-weight='bold'>{title}</text>\n",
        bottom + 1.5 * ROW
    );
    for octave in low as i32..=high as i32 {
        let (at, top, below) = (x(octave.into()), 1.5 * ROW, bottom + ROW);
        let _ = writeln!(
            svg,
            "<path d='M{at} {top}V{bottom}' stroke='{}'/>\
             <text x='{at}' y='{below}' text-anchor='middle'>{}×</text>",
            if octave == 0 { "black" } else { "#ddd" },
            2f64.powi(octave)
        );
    }
    for (row, &(name, ratio)) in (2..).zip(ratios) {
        let (y, [start, end]) = (ROW * f64::from(row), [ratio.min(1.0), ratio.max(1.0)]);
        let (start, end, line) = (x(start.log2()), x(end.log2()), y + 10.0);
        let _ = writeln!(
            svg,
            "<text x='{}' y='{line}' text-anchor='end'>{name}</text>\
             <rect x='{start:.1}' y='{y}' width='{:.1}' height='12' fill='{}'/>\
             <text x='{:.1}' y='{line}'>{ratio:.2}</text>",
            LABELS - 8.0,
            end - start,
            if ratio < 1.0 { "#c44" } else { "#37a" },
            end + 4.0
        );
    }
    svg + "</svg>\n"
}
