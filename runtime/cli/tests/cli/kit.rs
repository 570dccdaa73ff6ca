//! `raddle new-target`, and the guide that goes on from it.

use std::path::Path;
use std::process::Command;

use crate::conformance::not_passed;
use crate::sandbox::{Ending, Sandbox, repository};

/// Builds the crate in `folder`, and puts its library in the sandbox's `targets`. It shares the
/// workspace's build folder, where most of its dependencies are.
fn build(sandbox: &Sandbox, folder: &str, library: &str) {
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("");
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--offline", "--target-dir"])
        .arg(&built)
        .current_dir(sandbox.path(folder));
    let ending = Ending::of(&mut cargo).expect(0, &[]);
    assert!(!ending.errors.contains("warning"), "{}", ending.errors);
    std::fs::create_dir_all(sandbox.path("targets")).unwrap();
    std::fs::copy(built.join("debug").join(library), sandbox.path("targets").join(library))
        .unwrap();
}

/// Applies each `diff` block of the guide. It opens with `# FILE`, and its old lines occur once.
fn follow_the_guide(sandbox: &Sandbox, folder: &str) {
    let guide = std::fs::read_to_string(repository().join("docs/targets.md")).unwrap();
    let blocks = guide.split("```diff\n").skip(1).flat_map(|rest| rest.split("```").next());
    for hunk in blocks.flat_map(|block| block.split("# src/").skip(1)) {
        let (file, lines) = hunk.split_once('\n').unwrap();
        let without = |sign| -> String {
            let kept = lines.lines().filter(|line| !line.starts_with(sign));
            kept.map(|line| format!("{}\n", line.get(1..).unwrap_or(""))).collect()
        };
        let (file, old) = (format!("{folder}/src/{file}"), without('+'));
        let text = String::from_utf8(sandbox.read(&file)).unwrap();
        assert_eq!(text.matches(&old).count(), 1, "{file}: {old}");
        sandbox.write(&file, text.replace(&old, &without('-')));
    }
}

#[test]
fn the_new_crate_builds_loads_passes_and_grows_as_the_guide_says() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("new-target my-template");
    assert_eq!(report["library"], "my-template/target/debug/libraddle_my_template.so");
    let files =
        ["src", "tests"].map(|folder| sandbox.path("my-template").join(folder).read_dir().unwrap());
    let files = files.into_iter().flatten().map(|file| file.unwrap().path());
    let text: String = files
        .chain([sandbox.path("my-template/Cargo.toml")])
        .map(|f| std::fs::read_to_string(f).unwrap())
        .collect();
    assert!(text.lines().count() < 500, "{} lines", text.lines().count());
    assert!(text.contains("conformance_test!(raddle_my_template::Driver)"));

    build(&sandbox, "my-template", "libraddle_my_template.so");
    for test in not_passed(&sandbox, "--device my-template", "targets") {
        assert!(
            test["verdict"] == "skipped" && test["needs"] != serde_json::json!(["spirv"]),
            "{test:#}"
        );
    }
    let mut run =
        sandbox.command("run k.spv --kernel count --device my-template --global 3 out=x.bin:i32:3");
    Ending::of(run.env("RADDLE_TARGET_PATH", "targets")).expect(0, &[]);
    assert_eq!(sandbox.numbers::<i32>("x.bin"), [0, 1, 2]);

    follow_the_guide(&sandbox, "my-template");
    build(&sandbox, "my-template", "libraddle_my_template.so");
    let options = "--device my-template --filter callback --filter memory.mapped";
    let others = not_passed(&sandbox, options, "targets");
    assert!(
        others.iter().all(|test| test["needs"] == serde_json::json!(["timestamps"])),
        "{others:#?}"
    );
}

#[test]
fn bad_names_and_folders_write_nothing() {
    let sandbox = Sandbox::new();
    for name in ["Upper", "a/b", "a\"b", "a.b", "-- -a", &"a".repeat(65)] {
        sandbox.fails(&format!("new-target {name}"), 2, &["cannot name a target"]);
    }
    sandbox.fails("new-target host", 2, &["is taken"]);
    sandbox.fails("new-target a --path k.spv", 2, &["k.spv is there already"]);
    sandbox.fails("new-target a --path absent/a", 2, &["cannot make the folder absent/a"]);
    sandbox.fails("new-target a --raddle .", 2, &["source is not in", "--raddle"]);
}

#[test]
fn an_odd_path_to_the_source_stays_one_string() {
    let (sandbox, odd) = (Sandbox::new(), "a\"b\\c\nd");
    for folder in ["runtime/mux", "runtime/kernel", "conformance/suite"] {
        let name = format!("raddle-{}", folder.split_once('/').unwrap().1);
        std::fs::create_dir_all(sandbox.path(odd).join(folder).join("src")).unwrap();
        sandbox.write(&format!("{odd}/{folder}/Cargo.toml"), format!("package.name = {name:?}"));
        sandbox.write(&format!("{odd}/{folder}/src/lib.rs"), "");
    }
    Ending::of(sandbox.command("new-target a --raddle").arg(odd)).expect(0, &[]);
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]);
    let metadata = Ending::of(cargo.current_dir(sandbox.path("a"))).expect(0, &[]).out;
    assert!(metadata.contains(r#"/a\"b\\c\nd/runtime/mux""#), "{metadata}");
}
