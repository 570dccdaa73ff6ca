//! The README, the manual and the checked-in modules say what the code does.

use std::path::Path;

use crate::sandbox::{Ending, Sandbox, repository};

fn page(name: &str) -> String {
    std::fs::read_to_string(repository().join(name)).unwrap()
}

#[test]
fn the_readmes_first_command_draws_a_picture_without_clang() {
    let readme = page("README.md");
    let line =
        readme.lines().find_map(|line| line.strip_prefix("cargo run --release -- ")).unwrap();
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(repository().join("kernels"), sandbox.path("kernels")).unwrap();
    Ending::of(sandbox.command(line).env("RADDLE_CLANG", sandbox.path("absent")))
        .expect(0, &["wrote julia.png"]);
    let (_, samples) = crate::pictures::decode(&sandbox.read("julia.png"));
    let colours: std::collections::HashSet<_> = samples.chunks(4).collect();
    assert!(colours.len() > 500, "{} colours", colours.len());
}

#[test]
fn the_table_of_variables_is_that_of_the_code() {
    let rows = raddle::env::VARIABLES
        .iter()
        .map(|v| format!("| `{}` | {} | {} |", v.name, v.default, v.meaning));
    let page = page("docs/configuration.md");
    let documented = page.lines().filter(|line| line.starts_with("| `RADDLE_"));
    assert_eq!(Vec::from_iter(documented), Vec::from_iter(rows));
}

#[test]
fn the_table_of_config_keys_is_that_of_the_code() {
    use raddle::scheduler::{Config, ConfigKey};
    let row = |key: &ConfigKey| {
        let default = match key.name {
            "profile" => "`raddle/profile.json` in the XDG state folder".to_owned(),
            _ => format!("`{}`", Config::default().get(key)),
        };
        format!("| `{}` | {default} | {} |", key.name, key.meaning)
    };
    let page = page("docs/configuration.md");
    let documented = page.lines().skip_while(|line| !line.starts_with("| Key |")).skip(2);
    let documented = documented.take_while(|line| line.starts_with('|'));
    assert_eq!(Vec::from_iter(documented), Vec::from_iter(ConfigKey::all().iter().map(row)));
}

#[test]
fn the_manual_has_every_option() {
    let (sandbox, page) = (Sandbox::new(), page("docs/command-line.md"));
    for command in [
        "run",
        "check",
        "doctor",
        "inspect",
        "devices",
        "bench",
        "calibrate",
        "config",
        "conformance",
        "new-target",
        "icd install",
        "exec",
        "serve",
    ] {
        let help = sandbox.succeeds(&format!("{command} --help")).out;
        for option in help.split_whitespace().filter(|word| word.starts_with("--")) {
            assert!(page.contains(option), "{command} {option}");
        }
    }
}

#[test]
fn the_readme_links_every_page() {
    let readme = page("README.md");
    for entry in repository().join("docs").read_dir().unwrap() {
        let link = format!("](docs/{})", entry.unwrap().file_name().display());
        assert!(readme.contains(&link), "{link}");
    }
}

/// The maths library's modules are built in another way, and have a test of their own.
#[test]
fn each_checked_in_module_is_that_of_its_source() {
    let (mut folders, mut found) = (vec![repository()], 0);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().unwrap().map(Result::unwrap) {
            let path = entry.path();
            let is_ours = !entry.file_name().as_encoded_bytes().starts_with(b".")
                && !path.join("CACHEDIR.TAG").exists();
            if entry.file_type().unwrap().is_dir() && is_ours && !path.ends_with("maths/spirv") {
                folders.push(path);
            } else if path.extension().is_some_and(|ending| ending == "spv") {
                hold_to_source(&path);
                found += 1;
            }
        }
    }
    assert!(found > 0);
}

fn hold_to_source(module: &Path) {
    let sources = ["spvasm", "comp"].map(|ending| module.with_extension(ending));
    let source = sources.into_iter().find(|source| source.exists());
    let fresh =
        raddle_producers::checked_in(&source.unwrap_or(module.with_extension("cl"))).unwrap();
    assert!(
        std::fs::read(module).unwrap() == fresh,
        "{module:?} is out of date; give its source to `cargo run -p raddle-producers`"
    );
}

/// Runs each `sh` block of a page. It must print each line of the `text` block after it.
fn follow(name: &str) {
    let (sandbox, page) = (Sandbox::new(), page(name));
    std::os::unix::fs::symlink(repository().join("spec"), sandbox.path("spec")).unwrap();
    let raddle = sandbox.command("");
    let ours = Path::new(raddle.get_program()).parent().unwrap().display();
    let blocks: Vec<_> = page.split("```").skip(1).step_by(2).collect();
    assert!(blocks.len() >= 6, "{name}");
    for pair in blocks.chunks(2) {
        let mut shell = std::process::Command::new("bash");
        shell.args(["-e", "-o", "pipefail", "-c", pair[0].strip_prefix("sh\n").unwrap()]);
        shell.envs(raddle.get_envs().flat_map(|(name, value)| Some((name, value?))));
        shell.env("PATH", format!("{ours}:{}", std::env::var("PATH").unwrap()));
        let ending = Ending::of(shell.current_dir(sandbox.path(""))).expect(0, &[]);
        for line in pair[1].strip_prefix("text\n").unwrap().lines() {
            assert!(
                ending.out.contains(line) || ending.errors.contains(line),
                "{line}: {ending:?}"
            );
        }
    }
}

#[test]
fn the_tutorials_print_what_they_say() {
    follow("docs/first-kernel.md");
    follow("docs/proving.md");
}
