//! Runs the conformance suite on each device.

raddle_conformance::conformance_test!(raddle_template::Driver);
