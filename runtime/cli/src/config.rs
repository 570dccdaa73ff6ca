//! `raddle config`.

use raddle::scheduler::{Config, ConfigFile, ConfigKey};
use serde_json::{Map, Value, json};

use crate::outcome::{Result, print, print_json, remark, wrong};

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show every key, as when no command is given
    Show,
    /// Show one key's value
    Get { key: String },
    /// Set a key, and keep the rest of the file as it is
    Set { key: String, value: String },
    /// Take a key out of the file, so that its default holds
    Unset { key: String },
}

pub fn open() -> Result<ConfigFile> {
    let path = ConfigFile::default_path();
    Ok(ConfigFile::open(
        path.ok_or_else(|| wrong!("there is no home folder; name a file in RADDLE_CONFIG"))?,
    )?)
}

/// A scheduler passes over the devices that it lacks, so a misspelt one would go unnoticed.
pub fn warn_of_unknown_targets(config: &Config) {
    for name in config.disabled.iter().chain(&config.ranking) {
        let target = name.split(':').next().unwrap_or_default();
        let known: Vec<_> = raddle::registry().targets().collect();
        if !known.iter().any(|it| it.eq_ignore_ascii_case(target)) {
            let known = known.join(", ");
            remark(format_args!(
                "warning: the config names `{name}`, but the targets are {known}\n"
            ));
        }
    }
}

pub fn run(options: &Options, json: bool) -> Result<()> {
    let mut file = open()?;
    let keys = match options.action.as_ref().unwrap_or(&Action::Show) {
        Action::Show => ConfigKey::all(),
        Action::Get { key } => {
            let key = ConfigKey::find(key)?;
            if !json {
                return print(&format!("{}\n", file.config()?.get(key)));
            }
            std::slice::from_ref(key)
        }
        action @ (Action::Set { key, .. } | Action::Unset { key }) => {
            let key = ConfigKey::find(key)?;
            match action {
                Action::Set { value, .. } => file.set(key, value)?,
                _ => file.unset(key)?,
            }
            file.save()?;
            // Mistakes in other keys are mended one at a time.
            if let Err(error) = file.config() {
                remark(format_args!("warning: {error}\n"));
                return if json {
                    print_json(&json!({ "file": file.path().to_string_lossy() }))
                } else {
                    Ok(())
                };
            }
            std::slice::from_ref(key)
        }
    };
    let (config, path) = (file.config()?, file.path());
    warn_of_unknown_targets(&config);
    if json {
        // The values are TOML, which is JSON too but for `inf` and strings in single quotes.
        let entry = |key: &ConfigKey| {
            let text = config.get(key);
            let value = serde_json::from_str(&text)
                .unwrap_or_else(|_| Value::from(text.trim_matches('\'')));
            (key.name.to_owned(), json!({ "value": value, "default": !file.sets(key) }))
        };
        let keys: Map<_, _> = keys.iter().map(entry).collect();
        return print_json(&json!({ "file": path.to_string_lossy(), "keys": keys }));
    }
    let mut text = format!(
        "# {}{}\n",
        path.display(),
        if path.exists() { "" } else { ", which does not exist" }
    );
    for key in keys {
        text += &format!(
            "{} = {}{}\n",
            key.name,
            config.get(key),
            if file.sets(key) { "" } else { "  # default" }
        );
    }
    print(&text)
}
