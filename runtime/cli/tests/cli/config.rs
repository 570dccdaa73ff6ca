//! `raddle config`, and the file as people write it.

use serde_json::json;

use crate::sandbox::{Ending, Sandbox};

fn text(sandbox: &Sandbox) -> String {
    String::from_utf8(sandbox.read("config.toml")).unwrap()
}

#[test]
fn what_is_shown_can_be_read_back() {
    let sandbox = Sandbox::new();
    let shown = sandbox.succeeds("config").out;
    assert!(
        shown.contains("does not exist") && shown.contains("strategy = \"auto\"  # default"),
        "{shown}"
    );
    for setting in [
        "Strategy SFR",
        "ranking opencl:1,HOST",
        "data-size-threshold 4096kib",
        "compute_intensity_threshold inf",
        "profile 12",
    ] {
        sandbox.succeeds(&format!("config set {setting}"));
    }
    let expected = "version = 1\nstrategy = \"sfr\"\nranking = [\"opencl:1\", \"host\"]\n\
        data_size_threshold = \"4 MiB\"\ncompute_intensity_threshold = inf\nprofile = \"12\"\n";
    assert_eq!(text(&sandbox), expected);
    assert_eq!(sandbox.succeeds("config get strategy").out, "\"sfr\"\n");
    let before = sandbox.json("config")["keys"].clone();
    assert_eq!(before["ranking"], json!({ "value": ["opencl:1", "host"], "default": false }));
    sandbox.write("config.toml", sandbox.succeeds("config show").out);
    for (key, after) in sandbox.json("config")["keys"].as_object().unwrap() {
        assert_eq!(after["value"], before[key]["value"], "{key}");
    }
}

#[test]
fn a_change_keeps_comments_line_ends_and_links() {
    let sandbox = Sandbox::new();
    let before = "\u{feff}# Mine\r\nVersion = 1\r\n\r\nSTRATEGY  = 'Hybrid' # for now\r\n\
        # Learning\r\nenable-adaptive = \"True\"  # why not\r\nranking = [\r\n  \"host\",\r\n]\r\nqueue_limit = 7";
    sandbox.write("mine.toml", before);
    std::os::unix::fs::symlink("mine.toml", sandbox.path("config.toml")).unwrap();
    let keys = &sandbox.json("config")["keys"];
    let values =
        ["strategy", "enable_adaptive", "queue_limit"].map(|key| keys[key]["value"].clone());
    assert_eq!(values, [json!("hybrid"), json!(true), json!(7)]);
    for change in
        ["set strategy 7", "unset enable_adaptive", "unset ranking", "set history_size 50"]
    {
        sandbox.succeeds(&format!("config {change}"));
    }
    let after = "\u{feff}# Mine\r\nVersion = 1\r\n\r\nSTRATEGY  = \"task\" # for now\r\n\
        # Learning\r\n# why not\r\nqueue_limit = 7\r\nhistory_size = 50\r\n";
    assert_eq!(text(&sandbox), after);
    assert!(sandbox.path("config.toml").is_symlink());
}

#[test]
fn a_mistake_is_given_with_its_file_line_and_key() {
    let sandbox = Sandbox::new();
    for (line, words) in [
        ("strategy = \"fastest\"", &["`strategy`", "fastest", "round_robin (0)"][..]),
        ("stratgy = 1", &["`stratgy` is no key", "strategy, queue_limit"]),
        ("history_size = 0", &["`history_size`", "1 or more"]),
        ("compute_intensity_threshold = nan", &["`compute_intensity_threshold`", "0 or more"]),
        ("compute_intensity_threshold = \"2,5\"", &["2,5", "such as 2.5"]),
        ("data_size_threshold = -1", &["`data_size_threshold`", "4 MiB"]),
        ("disabled = [\"host; opencl\"]", &["`disabled`", "list of devices"]),
        ("Queue_Limit = 2", &["`Queue_Limit` is set on line 2 too"]),
        ("strategy = sfr", &["`strategy = sfr` is not TOML"]),
        ("[scheduler]\nstrategy = 1", &["`scheduler` is a table"]),
        ("version = 2\nnew_key = 1", &["reads version 1"]),
    ] {
        sandbox.write("config.toml", format!("# Mine\r\nqueue_limit = 9\r\n{line}\r\n"));
        sandbox.fails("config", 2, &[&["config.toml:3: "], words].concat());
    }
    let before = text(&sandbox);
    sandbox.fails("config set queue_limit 5", 2, &["reads version 1"]);
    sandbox.fails(
        "run k.spv --kernel count --global 1 --device all out=x:i32:1",
        2,
        &["config.toml:3"],
    );
    assert_eq!(text(&sandbox), before);
    sandbox.write("config.toml", b"\xff\xfe#\0");
    sandbox.fails("config", 2, &["config.toml: it is not UTF-8"]);
}

#[test]
fn a_wrong_setting_changes_nothing_and_a_wrong_file_can_be_mended() {
    let sandbox = Sandbox::new();
    sandbox.fails("config set history_size -3", 2, &["`history_size` is \"-3\""]);
    sandbox.fails("config set speed 11", 2, &["`speed` is no key"]);
    sandbox.write("config.toml", "queue_limit = 0\nhistory_size = 0\n");
    sandbox.succeeds("config set queue_limit 1").expect(0, &["warning: config.toml:2"]);
    sandbox.succeeds("config unset history_size");
    assert_eq!(text(&sandbox), "queue_limit = 1\n");
    sandbox
        .succeeds("config set disabled hots:1")
        .expect(0, &["warning: the config names `hots:1`"]);
}

#[test]
fn a_profile_may_lie_in_the_home_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "profile = '~/learned.json'");
    let ending = Ending::of(sandbox.command("config get profile").env("HOME", "/home/ada"));
    assert_eq!(ending.out, "\"/home/ada/learned.json\"\n");
}

#[test]
fn the_file_lies_in_the_xdg_folder() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("config set queue_limit 3");
    Ending::of(command.env("RADDLE_CONFIG", "").env("XDG_CONFIG_HOME", sandbox.path("new")))
        .expect(0, &[]);
    assert_eq!(sandbox.read("new/raddle/config.toml"), b"version = 1\nqueue_limit = 3\n");
}
