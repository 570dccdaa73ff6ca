//! Profiles, config files and build options.

use std::fs;

use raddle::scheduler::{Config, ConfigFile, ConfigKey, Strategy};
use raddle::{Buffer, Scheduler, source};
use raddle_scheduling::programs::module;

use super::scratch_file;

const CONFIG: &str = "\u{feff}# Mine\r\nVersion = 1\r\nstrategy = 'hybrid' # why\r\n\
    ranking = [\"host:0\",\r\n]\r\ndata_size_threshold = \"4 MiB\"\r\nenable-adaptive = true";

pub fn profile_seeds() -> Vec<Vec<u8>> {
    vec![learn_from(b""), CONFIG.into()]
}

/// Whatever a profile holds, launches are right, and it can be saved. Gives what is saved.
fn learn_from(profile: &[u8]) -> Vec<u8> {
    let (mut config, path) = (Config::default(), scratch_file("profile.json", profile));
    (config.strategy, config.profile) = (Strategy::AiDriven, Some(path.clone()));
    let scheduler = Scheduler::new(&[raddle::device("reference").unwrap()], &config).unwrap();
    // One that is set aside leaves nothing to learn from.
    let is_damaged = fs::remove_file(path.with_added_extension("damaged-1")).is_ok();
    if is_damaged && !profile.is_empty() {
        return Vec::new();
    }
    let (evens, out) =
        (module(scheduler.device()).kernel("evens"), Buffer::<u32>::zeroed(scheduler.device(), 4));
    let (evens, out) = (evens.unwrap(), out.unwrap());
    (0..3).for_each(|_| evens.launch(2).arg(&out).arg(7u32).run().unwrap().wait().unwrap());
    assert_eq!(out.to_vec().unwrap(), [7u32, 0, 8, 0]);
    scheduler.save_profile();
    fs::read(path).unwrap()
}

pub fn profile_and_config(bytes: &[u8]) {
    learn_from(bytes);
    let Ok(mut file) = ConfigFile::open(scratch_file("config.toml", bytes)) else { return };
    let (before, keys) = (file.config(), ConfigKey::all());
    let key = &keys[bytes.len() % keys.len()];
    let is_set = file.set(key, "3").is_ok();
    if let Ok(before) = before {
        let (after, mut others) = (file.config().unwrap(), keys.iter());
        assert!(others.all(|it| is_set && it.name == key.name || before.get(it) == after.get(it)));
        file.unset(key).unwrap();
        assert!(!file.sets(key) && file.config().is_ok());
    }
}

pub fn option_seeds() -> Vec<Vec<u8>> {
    let lines = [
        r#"-D A=1 -DB -D"C(x, y)=x \"y\"" -UA -I "a folder" -I. -cl-std=CL2.0"#,
        "-w -Werror -Wno-unused -g -cl-fast-relaxed-math -cl-uniform-work-group-size -O2",
    ];
    lines.map(Vec::from).into()
}

/// A macro that is taken stays one line, whatever it holds.
pub fn options(bytes: &[u8]) {
    let Ok(options) = source::Options::parse(&String::from_utf8_lossy(bytes)) else { return };
    for (name, value) in options.defines {
        assert!(!name.is_empty() && !(name + &value).contains(['\n', '\r', '\0']));
    }
}
