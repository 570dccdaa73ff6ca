//! A report, for programs to read.

use std::fmt::Write;

use raddle_conformance::{Report, TestResult, Verdict};
use serde_json::{Value, json};

pub fn json(report: &Report) -> Value {
    let test = |result: &TestResult| {
        let mut test = match &result.verdict {
            Verdict::Passed => json!({ "verdict": "passed" }),
            Verdict::Skipped { lacks, .. } => json!({ "verdict": "skipped", "needs": lacks }),
            Verdict::Failed { what, expected, actual, output, .. } => json!({
                "verdict": "failed",
                "checked": what,
                "expected": expected,
                "actual": actual,
                "output": output,
            }),
        };
        test["name"] = result.name.into();
        test["rules"] = result.rules.iter().map(|rule| rule.id).collect();
        test["seconds"] = result.time.as_secs_f64().into();
        test
    };
    json!({
        "version": 1,
        "device": report.device,
        "passed": report.passed(),
        "failed": report.failed(),
        "skipped": report.skipped(),
        "tests": report.results.iter().map(test).collect::<Value>(),
    })
}

pub fn junit(report: &Report) -> String {
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"{}\" \
         tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\" time=\"{:.3}\">\n",
        escape(&report.device),
        report.results.len(),
        report.failed(),
        report.skipped(),
        report.time().as_secs_f64(),
    );
    for result in &report.results {
        let inside = match &result.verdict {
            Verdict::Passed => String::new(),
            Verdict::Skipped { lacks, .. } => {
                format!("<skipped message=\"needs {}\"/>", escape(&lacks.join(", ")))
            }
            Verdict::Failed { what, expected, actual, .. } => format!(
                "<failure message=\"{}\">{}</failure>",
                escape(&format!("{what}: expected {expected}; actual {actual}")),
                escape(&result.to_string()),
            ),
        };
        let (class, name) = result.name.rsplit_once("::").unwrap_or(("", result.name));
        let _ = writeln!(
            xml,
            "    <testcase classname=\"{}\" name=\"{name}\" time=\"{:.3}\">{inside}</testcase>",
            class.replace("::", "."),
            result.time.as_secs_f64(),
        );
    }
    xml + "  </testsuite>\n</testsuites>\n"
}

/// XML has no way to write most control characters.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '<' | '>' | '&' | '"' => escaped += &format!("&#{};", c as u32),
            '\n' | '\t' => escaped.push(c),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(c),
        }
    }
    escaped
}
