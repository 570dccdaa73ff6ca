//! Launches on several devices, and the commands that measure them.

use serde_json::{Value, json};

use crate::sandbox::{Ending, Sandbox, repository};

const COUNT: &str = "run k.spv --kernel count --global 4096 --local 16 out=x:i32:4096";

#[test]
fn each_strategy_gives_the_result_of_one_device() {
    let sandbox = Sandbox::new();
    for strategy in [
        "round_robin",
        "afr",
        "SFR",
        "3",
        "compute_offload",
        "hybrid",
        "single",
        "task",
        "ai_driven",
        "rep",
    ] {
        let report = sandbox.json(&format!(
            "{COUNT} --device host --device opencl --repeat 2 --strategy {strategy}"
        ));
        assert_eq!(sandbox.numbers::<i32>("x"), Vec::from_iter(0..4096), "{strategy}");
        let shares = report["scheduling"]["shares"].as_array().unwrap();
        assert_eq!(
            shares.iter().map(|share| share["groups"].as_u64().unwrap()).sum::<u64>(),
            256,
            "{report}"
        );
    }
    assert!(sandbox.path("state/raddle/profile.json").exists());
    sandbox.write("state/raddle/profile.json", "{");
    sandbox
        .succeeds(&format!("{COUNT} --strategy ai_driven"))
        .expect(0, &["warning:", "profile.json"]);
}

#[test]
fn the_report_gives_the_shares_or_the_reason_for_none() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "strategy = \"sfr\"");
    let words =
        ["strategy sfr; split", "  host:0: ", "  host:1: ", "work-groups", "moved 0 bytes in all"];
    Ending::of(sandbox.command(&format!("{COUNT} --device all")).env("RADDLE_HOST_DEVICES", "2"))
        .expect(0, &words);
    sandbox.write("tally.cl", "kernel void tally(global int *n) { atomic_inc(n); }");
    let line = "run tally.cl --global 64 --local 4 --device host --device reference out=n:i32:1";
    sandbox.succeeds(line).expect(0, &["not split: it has atomics on global memory"]);
    assert_eq!(sandbox.json(line)["scheduling"]["unsplit"]["name"], "atomics");
    assert_eq!(sandbox.numbers::<i32>("n"), [64]);
    assert_eq!(sandbox.json(COUNT)["scheduling"], Value::Null);
}

#[test]
fn stated_ranges_let_a_launch_split_and_are_checked() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "shuffle.cl",
        "kernel void shuffle(global int *x, global const int *order) {
            int row = get_global_id(1) * get_global_size(0), i = get_global_id(0);
            x[row + order[i]] += row + i;
        }",
    );
    sandbox.write("order", [3, 2, 1, 0].map(i32::to_le_bytes).concat());
    let line = "run shuffle.cl --global 4,64 --local 4,2 --device host --device reference \
        --strategy sfr out=x:i32:256 in=order";
    assert_eq!(sandbox.json(line)["scheduling"]["unsplit"]["name"], "shared_writes");
    let report = sandbox.json(&format!("{line} --touches x=4,16"));
    assert_eq!(report["scheduling"]["shares"].as_array().unwrap().len(), 2, "{report}");
    assert_eq!(sandbox.numbers::<i32>("x"), Vec::from_iter((0..256).map(|i| i ^ 3)));
    for (stated, status, phrase) in [
        ("0=2,8", 1, "out of bounds"),
        ("x=4,16+4", 2, "must rise and not overlap"),
        ("x=16", 2, "a step for each dimension"),
        ("y=4,16", 2, "no argument `y`"),
        ("x=4..8", 2, "as in out=4"),
    ] {
        sandbox.fails(&format!("{line} --touches {stated}"), status, &[phrase]);
    }
}

#[test]
fn the_trace_and_the_statistics_are_written() {
    let sandbox = Sandbox::new();
    let line = format!("{COUNT} --device host --device reference --strategy sfr --repeat 3");
    let parsed = |name| serde_json::from_slice::<Value>(&sandbox.read(name)).unwrap();
    sandbox.succeeds(&format!("{line} --trace t.json --statistics s.JSON"));
    let (trace, statistics) = (parsed("t.json"), parsed("s.JSON"));
    let parts =
        trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["name"] == "count");
    assert_eq!(parts.map(|part| part["args"]["groups"].as_u64().unwrap()).sum::<u64>(), 3 * 256);
    assert_eq!(statistics["launches"], 3);
    for (options, phrase) in [
        ("s.prom", "raddle_launches_total 3\n"),
        ("s", "launches 3, "),
        ("s --statistics-format Prometheus", "# TYPE"),
    ] {
        sandbox.succeeds(&format!("{line} --statistics {options}"));
        let text = String::from_utf8(sandbox.read(options.split(' ').next().unwrap())).unwrap();
        assert!(text.contains(phrase), "{text}");
    }
}

#[test]
fn what_cannot_be_scheduled_writes_no_file() {
    let sandbox = Sandbox::new();
    sandbox.fails(&format!("{COUNT} --strategy fastest"), 2, &["round_robin (0)", "custom (100)"]);
    sandbox.fails(&format!("{COUNT} --strategy rld --trace t"), 2, &["rld", "AMD"]);
    sandbox.fails(&format!("{COUNT} --trace x"), 2, &["two things go to x"]);
    sandbox.fails(&format!("{COUNT} --trace t --statistics ./t"), 2, &["two things go to t"]);
    sandbox.fails(&format!("{COUNT} --trace absent/t"), 2, &["absent"]);
    sandbox.fails(
        "run k.spv --kernel count --global 64 --trace t out=x:i32:8",
        1,
        &["out of bounds"],
    );
}

#[test]
fn inspect_says_whether_a_launch_splits() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(repository().join("kernels"), sandbox.path("kernels")).unwrap();
    let launch = "inspect kernels/convolve.cl --global 64,32 --local 64,4";
    let sizes = "--value width=64 --value 4=32";
    for (line, phrases) in [
        (
            "inspect kernels/histogram.cl",
            &["never, since it has atomics", "argument 1: reads it\n"][..],
        ),
        (
            &format!("{launch} {sizes}"),
            &[
                "along x: no, there is one",
                "along y: by proved",
                "argument 0: writes bytes 0..8192",
            ],
        ),
        (launch, &["along y: by merging the changed bytes of argument 0"]),
    ] {
        let text = sandbox.succeeds(line).out;
        assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{text}");
    }
    let splitting = &sandbox.json(&format!("{launch} {sizes}"))["kernels"][0]["splitting"];
    assert_eq!(splitting["axes"], json!(["one_group", "disjoint"]));
    assert_eq!(splitting["arguments"][2]["bytes_read"], json!([0, 100]));
    sandbox.fails(&format!("{launch} --value out=1"), 2, &["no argument `out` is passed by value"]);
}

#[test]
fn bench_measures_a_device_and_its_link() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("bench --device opencl --size 1");
    let figures = report["devices"][0].as_object().unwrap().values().filter_map(Value::as_f64);
    assert_eq!(figures.filter(|&figure| figure > 0.0).count(), 6, "{report}");
    sandbox.fails("bench --size 0", 2, &["--size"]);
}

/// The interpreter is slower than the host by orders of magnitude.
#[test]
fn calibrate_writes_thresholds_that_favour_the_faster_side() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "# Mine\n");
    let report = sandbox.json("calibrate --cpu reference --device host --size 1 --write");
    let keys = &sandbox.json("config")["keys"];
    assert!(
        report["data_size_threshold"].is_u64() && keys["data_size_threshold"]["default"] == false,
        "{report}"
    );
    assert_eq!(keys["compute_intensity_threshold"]["value"], report["compute_intensity_threshold"]);
    sandbox.write("config.toml", "# Mine\n");
    assert!(
        sandbox
            .succeeds("calibrate --device reference --size 1 --write")
            .out
            .contains("not clearly faster")
    );
    assert_eq!(sandbox.read("config.toml"), b"# Mine\ncompute_intensity_threshold = inf\n");
}

#[test]
fn the_suite_runs_on_all_devices_as_one() {
    let report = Sandbox::new().json("conformance --device all --filter order.");
    assert!(report["device"] == "all:0" && report["passed"].as_u64() > Some(0), "{report}");
}
