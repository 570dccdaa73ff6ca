//! The suite catches each broken device, by a test of the rule that it breaks.

use std::ops::ControlFlow;
use std::process::Command;
use std::time::Duration;

use raddle_broken::{CASES, Case};
use raddle_conformance::{Suite, Verdict};

use crate::sandbox::library;

fn suite(device: usize) -> Suite {
    let mut worker = Command::new(env!("CARGO_BIN_EXE_raddle"));
    worker.args(["conformance", "--worker", "--device", &format!("broken:{device}"), "--library"]);
    worker.arg(library("raddle_broken"));
    Suite::new(worker)
}

fn is_caught(device: usize, case: &Case) -> bool {
    let timeout = Duration::from_secs(if case.hangs() { 2 } else { 30 });
    let mut caught = false;
    let report = suite(device).filter(case.rule).timeout(timeout).run(|result| {
        let Verdict::Failed { actual, .. } = &result.verdict else {
            return ControlFlow::Continue(());
        };
        caught = result.rules.iter().any(|rule| rule.id == case.rule)
            && actual.contains("hung") == case.hangs();
        if caught { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    println!("{}: {}", case.name, report.unwrap().results.last().unwrap());
    caught
}

fn missed(hangs: bool) -> Vec<&'static str> {
    let cases =
        CASES.iter().enumerate().filter(|(_, case)| !case.rule.is_empty() && case.hangs() == hangs);
    cases.filter(|(device, case)| !is_caught(*device, case)).map(|(_, case)| case.name).collect()
}

#[test]
fn every_wrong_device_is_caught() {
    assert!(CASES.len() > 25);
    assert_eq!(missed(false), [""; 0]);
}

#[test]
fn every_hanging_device_is_caught() {
    assert_eq!(missed(true), [""; 0]);
}

/// So the flaws are what is caught, and the suite asks for no order that is not promised.
#[test]
fn the_wrapper_passes_without_a_flaw() {
    let report = suite(0).run(|_| ControlFlow::Continue(())).unwrap();
    let others = report.results.iter().filter(|result| result.verdict != Verdict::Passed);
    // The wrapper's own queues cannot cancel.
    assert_eq!(
        others.map(ToString::to_string).collect::<Vec<_>>(),
        ["skip  cancelling::an_endless_loop_is_stopped (needs cancelling)"]
    );
}

/// So the suite needs no capability that it does not name, and no more than the least limits.
#[test]
fn a_modest_device_passes() {
    let report = suite(1).run(|_| ControlFlow::Continue(())).unwrap();
    let failures = report.results.iter().filter(|r| matches!(r.verdict, Verdict::Failed { .. }));
    assert_eq!(failures.map(ToString::to_string).collect::<Vec<_>>().join("\n"), "");
    assert!(report.passed() > report.skipped(), "{report}");
}
