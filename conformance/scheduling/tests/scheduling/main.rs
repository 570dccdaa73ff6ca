//! The scheduler, on real devices in disguise and on a simulated clock.

mod cluster;
mod conformance;
mod control;
mod faults;
mod harness;
mod memory;
mod programs;
mod routing;
mod seeing;
mod simulated;
mod splitters;
mod splitting;
mod strategies;

#[path = "../../../../runtime/raddle/examples/sum/main.rs"]
mod example;

#[test]
fn the_example_runs() {
    example::main().unwrap();
}
