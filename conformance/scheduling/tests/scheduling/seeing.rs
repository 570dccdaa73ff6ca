//! Statistics, traces and the profile.

use std::fs;

use raddle::scheduler::{Config, Event, Strategy};
use raddle_scheduling::Disguise;
use serde_json::{Value, json};

use crate::harness::{Rig, assert_says};

const AWKWARD: &str = "a \"quoted\\\nname\"}";

#[test]
fn statistics_agree_in_every_format_and_names_stay_text() {
    let rig = Rig::new(&[Disguise::CPU, Disguise { name: AWKWARD, ..Disguise::GPU }])
        .under(Strategy::RoundRobin);
    let (y, x) = (rig.buffer(0..64), rig.buffer(0..64));
    (0..3).for_each(|_| drop(rig.run(&rig.axpy(&y, &x))));
    let statistics = rig.scheduler.statistics();

    let json: Value = serde_json::from_str(&statistics.to_json()).unwrap();
    assert_eq!((&json["launches"], &json["unsplit"]), (&json!(3), &json!({"strategy": 3})));
    let found = ["device", "name", "groups", "bytes_in", "bytes_out"]
        .map(|key| json["devices"][1][key].clone());
    assert_eq!(found, [json!("b:0"), json!(AWKWARD), json!(4), json!(512), json!(256)]);

    let metrics = statistics.to_prometheus();
    assert!(
        metrics.lines().all(|line| line.starts_with("# ") || line.starts_with("raddle_")),
        "{metrics}"
    );
    let labelled = r#"raddle_bytes_in_total{device="b:0",name="a \"quoted\\\nname\"}"} 512"#;
    assert_says(
        metrics,
        &["# TYPE raddle_launches_total counter\nraddle_launches_total 3\n", labelled],
    );
    assert_says(statistics, &["launches 3, split 0", "bytes_in", "512"]);
}

#[test]
fn a_trace_has_a_span_for_each_part_and_transfer() {
    let rig = Rig::new(&[Disguise::CPU, Disguise { name: AWKWARD, ..Disguise::GPU }])
        .under(Strategy::Sfr);
    let (y, x) = (rig.buffer(0..640), rig.buffer(0..640));
    assert!(rig.scheduler.take_trace().is_none());
    rig.scheduler.start_trace();
    rig.run(&rig.axpy(&y, &x));
    let mut text = Vec::new();
    rig.scheduler.take_trace().unwrap().write(&mut text).unwrap();
    let trace: Value = serde_json::from_slice(&text).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    assert!(
        events.iter().any(|it| it["ph"] == "M" && it["args"]["name"] == format!("b:0 ({AWKWARD})"))
    );
    let spans =
        |name: &'static str| events.iter().filter(move |it| it["ph"] == "X" && it["name"] == name);
    assert_eq!(spans("axpy").map(|it| it["args"]["groups"].as_u64().unwrap()).sum::<u64>(), 40);
    assert_eq!((spans("axpy").count(), spans("in").count()), (2, 2));
    assert!(
        spans("axpy").all(|it| it["ts"].as_f64() > Some(0.0) && it["dur"].as_f64() >= Some(0.0))
    );
}

/// Runs a launch under `ai_driven`, and gives the warnings.
fn learn(config: &Config) -> Vec<String> {
    let rig = Rig::configured(&[Disguise::CPU], config).under(Strategy::AiDriven);
    rig.run(&rig.axpy(&rig.buffer(0..64), &rig.buffer(0..64)));
    rig.scheduler.save_profile();
    rig.scheduler
        .subscribe()
        .try_iter()
        .map(|it| if let Event::Warning(text) = it { text } else { panic!("{it}") })
        .collect()
}

#[test]
fn a_profile_is_added_to_and_a_damaged_one_is_set_aside() {
    let (folder, mut config) = (tempfile::tempdir().unwrap(), Config::default());
    let path = folder.path().join("state/profile.json");
    config.profile = Some(path.clone());
    let samples = || {
        let file: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        file["devices"]["a/Nobody/disguised CPU/1"]["samples"].as_f64().unwrap().round()
    };
    assert_eq!((learn(&config), samples()), (vec![], 1.0));
    assert_eq!((learn(&config), samples()), (vec![], 2.0));

    let sound = fs::read_to_string(&path).unwrap();
    let damages =
        [&sound[..sound.len() / 2], "", "[]", &sound.replace("\"samples\":", "\"samples\":-")];
    for (number, damaged) in (1..).zip(damages) {
        fs::write(&path, damaged).unwrap();
        assert_says(learn(&config).join("|"), &["profile.json is not used", "damaged"]);
        assert_eq!(
            fs::read_to_string(path.with_added_extension(format!("damaged-{number}"))).unwrap(),
            damaged
        );
        assert_eq!(samples(), 1.0);
    }

    let newer = sound.replace("\"version\":1", "\"version\":2");
    fs::write(&path, &newer).unwrap();
    assert_says(learn(&config).join("|"), &["its version, 2, is of a later release"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), newer);
}

#[test]
fn a_profile_of_version_1_opens() {
    let (folder, mut config) = (tempfile::tempdir().unwrap(), Config::default());
    let path = config.profile.insert(folder.path().join("profile.json")).clone();
    let model = json!({"products": vec![[1e6; 9]; 9], "sums": vec![1e3; 9], "samples": 1.0});
    let stored = json!({"format": "raddle profile", "version": 1, "devices": {"a/Nobody/disguised CPU/1": model, "another": model}});
    fs::write(&path, stored.to_string()).unwrap();
    assert_eq!(learn(&config), [""; 0]);
    let file: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    assert_eq!(file["devices"]["another"], model);
    assert!(file["devices"]["a/Nobody/disguised CPU/1"]["samples"].as_f64() > Some(1.9));
}
