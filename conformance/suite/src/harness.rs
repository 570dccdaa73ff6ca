//! The suite as one test of a target's crate.

use std::ops::ControlFlow;
use std::process::Command;

use raddle_core::Registry;
use raddle_mux::Open;

use crate::{Suite, Verdict, serve};

/// Tells a test binary that it is a worker, and for which device. To the test harness it is one
/// more filter, which selects nothing.
const WORKER: &str = "raddle-conformance-worker=";

/// Declares a test named `conformance`, which runs the whole suite on each device of a target.
///
/// ```no_run
/// raddle_conformance::conformance_test!(raddle_reference::Reference);
/// ```
#[macro_export]
macro_rules! conformance_test {
    ($target:ty) => {
        #[test]
        fn conformance() {
            $crate::run_as_test::<$target>(concat!(module_path!(), "::conformance"));
        }
    };
}

/// The body of the test at `path`. Its workers are this test binary, running the same test.
pub fn run_as_test<T: Open>(path: &str) {
    let registry = || {
        let mut registry = Registry::new();
        registry.link::<T>();
        registry
    };
    if let Some(name) =
        std::env::args().find_map(|word| Some(word.strip_prefix(WORKER)?.to_owned()))
    {
        let registry = registry();
        serve(|| registry.device(&name).map_err(|e| registry.problems().pop().unwrap_or(e)));
    }
    let (_crate, test) = path.split_once("::").expect("a path starts with its crate");
    let run = |index: usize| {
        let mut worker = Command::new(std::env::current_exe().expect("the test binary's path"));
        worker.args(["--exact", "--nocapture", test, &format!("{WORKER}{}:{index}", T::NAME)]);
        let report = Suite::new(worker).run(|result| {
            if matches!(result.verdict, Verdict::Failed { .. }) {
                println!("{result}");
            }
            ControlFlow::Continue(())
        });
        let report = report.unwrap_or_else(|error| panic!("{error}"));
        assert!(report.failed() == 0, "{report}");
        println!("{report}");
    };
    run(0);
    // The target is opened here only once a worker has survived that.
    (1..registry().devices().len()).for_each(run);
}
