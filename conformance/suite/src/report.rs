//! What a run found.

use std::fmt;
use std::time::Duration;

use crate::Rule;

/// The results of a run on one device. It shows as a line that sums them up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The device, as `TARGET:INDEX`.
    pub device: String,
    /// In the order in which the tests ran.
    pub results: Vec<TestResult>,
}

/// How one test went. It shows as one line, with the details of a failure below.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TestResult {
    /// Such as `transfers::fills_start_at_any_offset`.
    pub name: &'static str,
    /// The rules that it holds.
    pub rules: Vec<&'static Rule>,
    /// How it ended.
    pub verdict: Verdict,
    /// How long it took.
    pub time: Duration,
}

/// How a test ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The device kept the rules.
    Passed,
    /// The test is for capabilities that the device does not declare.
    #[non_exhaustive]
    Skipped {
        /// Their names, in lower case.
        lacks: Vec<String>,
    },
    /// The device broke a rule, hung or crashed.
    #[non_exhaustive]
    Failed {
        /// What was looked at.
        what: String,
        /// What the rule asks for.
        expected: String,
        /// What was found.
        actual: String,
        /// What the worker process printed during the test, less the middle if it is long.
        output: String,
    },
}

impl Report {
    /// How many tests passed.
    pub fn passed(&self) -> usize {
        self.count(|verdict| *verdict == Verdict::Passed)
    }

    /// How many tests failed.
    pub fn failed(&self) -> usize {
        self.count(|verdict| matches!(verdict, Verdict::Failed { .. }))
    }

    /// How many tests were skipped.
    pub fn skipped(&self) -> usize {
        self.count(|verdict| matches!(verdict, Verdict::Skipped { .. }))
    }

    /// How long the tests took.
    pub fn time(&self) -> Duration {
        self.results.iter().map(|result| result.time).sum()
    }

    fn count(&self, counts: impl Fn(&Verdict) -> bool) -> usize {
        self.results.iter().filter(|result| counts(&result.verdict)).count()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (passed, failed, skipped) = (self.passed(), self.failed(), self.skipped());
        let (device, seconds) = (&self.device, self.time().as_secs_f64());
        write!(f, "{device}: {passed} passed, {failed} failed, {skipped} skipped in {seconds:.1} s")
    }
}

impl fmt::Display for TestResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.verdict {
            Verdict::Passed => write!(f, "pass  {}", self.name),
            Verdict::Skipped { lacks } => {
                write!(f, "skip  {} (needs {})", self.name, lacks.join(", "))
            }
            Verdict::Failed { what, expected, actual, output } => {
                write!(f, "FAIL  {}", self.name)?;
                for Rule { id, page, text } in &self.rules {
                    field(f, "rule", &format!("{id}, in {page}\n{}", wrap(text)))?;
                }
                field(f, "checked", what)?;
                field(f, "expected", expected)?;
                field(f, "actual", actual)?;
                field(f, "output", output)
            }
        }
    }
}

/// Text from a target cannot pass for a line of the report, or reach the terminal as a command.
fn field(f: &mut fmt::Formatter<'_>, mut label: &str, text: &str) -> fmt::Result {
    for line in text.lines() {
        write!(f, "\n      {label:<9} {}", line.replace(char::is_control, " "))?;
        label = "";
    }
    Ok(())
}

fn wrap(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < 84) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.into()),
        }
    }
    lines.join("\n")
}
