//! The scheduler's device is a target like any other.

use std::ops::ControlFlow;
use std::process::Command;

use raddle::Capabilities;
use raddle::scheduler::Strategy;
use raddle_conformance::{Suite, serve};
use raddle_scheduling::Disguise;

use crate::harness::Rig;

const WORKER: &str = "worker-of-the-suite";

#[test]
fn the_scheduler_passes_the_suite_on_devices_with_separate_memories() {
    if std::env::args().any(|word| word == WORKER) {
        let copies_images = Disguise { lacks: Capabilities::BUFFER_IMAGES, ..Disguise::GPU };
        let rig = Rig::new(&[copies_images, Disguise::CPU, Disguise::GPU]).under(Strategy::Sfr);
        serve(|| raddle::Result::<_>::Ok(rig.scheduler.device().clone()));
    }
    let mut worker = Command::new(std::env::current_exe().unwrap());
    let name = "conformance::the_scheduler_passes_the_suite_on_devices_with_separate_memories";
    worker.args(["--exact", "--nocapture", name, WORKER]);
    let report = Suite::new(worker)
        .run(|result| {
            println!("{result}");
            ControlFlow::Continue(())
        })
        .unwrap();
    assert!(report.failed() == 0, "{report}");
}
