//! Every key of the config file. The manual's table is tested against this one.

use std::path::PathBuf;

use toml_edit::{Array, Value};

use super::Config;

/// A key of the config file.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ConfigKey {
    /// Its name.
    pub name: &'static str,
    /// What it sets.
    pub meaning: &'static str,
    pub(super) get: fn(&Config) -> Value,
    /// Gives what is wrong with the value, as the rest of a sentence that begins with the key.
    pub(super) set: fn(&mut Config, &Value) -> Result<(), String>,
}

impl ConfigKey {
    /// All the keys.
    pub fn all() -> &'static [Self] {
        KEYS
    }

    /// The key of this name, in any letter case.
    pub fn find(name: &str) -> crate::Result<&'static Self> {
        find(name).map_err(|problem| crate::Error::Setting { key: name.into(), problem })
    }
}

const UNITS: [(&str, u32); 4] = [("GiB", 30), ("MiB", 20), ("KiB", 10), ("", 0)];

const KEYS: &[ConfigKey] = &[
    ConfigKey {
        name: "strategy",
        meaning: "The strategy for work that names none, by name or number",
        get: |config| config.strategy.name().into(),
        set: |config, value| {
            let strategy = text(value).parse().map_err(|error| format!("is wrong: {error}"));
            strategy.map(|strategy| config.strategy = strategy)
        },
    },
    ConfigKey {
        name: "queue_limit",
        meaning: "The most unfinished jobs, past which submitting waits",
        get: |config| (config.queue_limit as i64).into(),
        set: |config, value| count(value).map(|limit| config.queue_limit = limit),
    },
    ConfigKey {
        name: "disabled",
        meaning: "Devices that get no work, each as `TARGET` or `TARGET:INDEX`",
        get: |config| Array::from_iter(&config.disabled).into(),
        set: |config, value| devices(value).map(|names| config.disabled = names),
    },
    ConfigKey {
        name: "ranking",
        meaning: "Devices that are preferred, the primary one first",
        get: |config| Array::from_iter(&config.ranking).into(),
        set: |config, value| devices(value).map(|names| config.ranking = names),
    },
    ConfigKey {
        name: "profile",
        meaning: "The file in which `ai_driven` keeps what it has learned, from `~` or the config file's folder; none if empty",
        get: |config| config.profile.clone().unwrap_or_default().to_string_lossy().as_ref().into(),
        set: |config, value| {
            let path = value.as_str().ok_or_else(|| wrong(value, "a file's name in quotes"))?;
            config.profile = (!path.is_empty()).then(|| PathBuf::from(path));
            Ok(())
        },
    },
    ConfigKey {
        name: "data_size_threshold",
        meaning: "The least size of a task for the GPU, in bytes or with KiB, MiB or GiB",
        get: |config| {
            let bytes = config.routing.data_size_threshold;
            match UNITS.iter().find(|(_, shift)| bytes.trailing_zeros() >= *shift) {
                Some((unit, shift @ 1..)) if bytes > 0 => {
                    format!("{} {unit}", bytes >> shift).into()
                }
                _ => i64::try_from(bytes).unwrap_or(i64::MAX).into(),
            }
        },
        set: |config, value| size(value).map(|bytes| config.routing.data_size_threshold = bytes),
    },
    ConfigKey {
        name: "compute_intensity_threshold",
        meaning: "The least operations a byte of a task for the GPU; `inf` for none",
        get: |config| config.routing.compute_intensity_threshold.into(),
        set: |config, value| {
            let number = text(value).parse().ok().filter(|&number: &f64| number >= 0.0);
            let number =
                number.ok_or_else(|| wrong(value, "a number of 0 or more, such as 2.5"))?;
            config.routing.compute_intensity_threshold = number;
            Ok(())
        },
    },
    ConfigKey {
        name: "enable_adaptive",
        meaning: "Whether tasks are timed, and routed by their timings",
        get: |config| config.routing.enable_adaptive.into(),
        set: |config, value| {
            let is_on =
                text(value).to_ascii_lowercase().parse().map_err(|_| wrong(value, "true or false"));
            is_on.map(|is_on| config.routing.enable_adaptive = is_on)
        },
    },
    ConfigKey {
        name: "history_size",
        meaning: "How many timings of tasks are kept",
        get: |config| (config.routing.history_size as i64).into(),
        set: |config, value| count(value).map(|size| config.routing.history_size = size),
    },
];

/// Whether a name that someone wrote means `key`.
pub(super) fn means(written: &str, key: &str) -> bool {
    written.trim().replace('-', "_").eq_ignore_ascii_case(key)
}

/// The key that a name means, or the rest of a sentence that says that there is none.
pub(super) fn find(name: &str) -> Result<&'static ConfigKey, String> {
    KEYS.iter().find(|key| means(name, key.name)).ok_or_else(|| {
        let known: Vec<_> = KEYS.iter().map(|key| key.name).collect();
        format!("is no key; the keys are {}", known.join(", "))
    })
}

/// A value as it reads, whether or not it is in quotes.
pub(super) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.value().trim().to_owned(),
        Value::Integer(number) => number.value().to_string(),
        Value::Float(number) => number.value().to_string(),
        other => other.clone().decorated("", "").to_string(),
    }
}

fn wrong(value: &Value, wanted: &str) -> String {
    format!("is {:?}, but must be {wanted}", text(value))
}

fn count(value: &Value) -> Result<usize, String> {
    let count = text(value).parse().ok().filter(|&count| (1..=i64::MAX as usize).contains(&count));
    count.ok_or_else(|| wrong(value, "a whole number of 1 or more"))
}

fn size(value: &Value) -> Result<u64, String> {
    let text = text(value).to_ascii_lowercase();
    let bytes = UNITS.iter().find_map(|(unit, shift)| {
        let number: i64 = text.strip_suffix(&unit.to_ascii_lowercase())?.trim().parse().ok()?;
        u64::try_from(number.checked_mul(1 << shift)?).ok()
    });
    bytes.ok_or_else(|| {
        wrong(value, "a whole number of bytes, or of KiB, MiB or GiB, such as \"4 MiB\"")
    })
}

/// A list of names, or one string of them with commas between.
fn devices(value: &Value) -> Result<Vec<String>, String> {
    let names: Option<Vec<&str>> = match value {
        Value::Array(names) => names.iter().map(Value::as_str).collect(),
        other => other
            .as_str()
            .map(|text| text.split(',').filter(|name| !name.trim().is_empty()).collect()),
    };
    let is_device = |name: &&str| {
        let (target, index) = name.trim().split_once(':').unwrap_or((name.trim(), "0"));
        let is_word = target.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        !target.is_empty() && is_word && index.parse::<u32>().is_ok()
    };
    let names = names.filter(|names| names.iter().all(is_device));
    let names =
        names.ok_or_else(|| wrong(value, "a list of devices, such as [\"host\", \"opencl:1\"]"))?;
    Ok(names.iter().map(|name| name.trim().to_ascii_lowercase()).collect())
}
