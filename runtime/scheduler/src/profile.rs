//! The file in which `ai_driven` keeps its models.
//!
//! It is JSON: `{"format": "raddle profile", "version": 1, "devices": {NAME: MODEL}}`, where a
//! model has the `products`, `sums` and `samples` of [`Model`].

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, process};

use serde_json::{Value, json};

use crate::model::Model;

const FORMAT: &str = "raddle profile";
const VERSION: u64 = 1;

/// Models by the name of their device.
pub(crate) type Models = BTreeMap<String, Model>;

enum Problem {
    Damaged(String),
    /// It may be sound, so it is left as it is.
    Unusable(String),
}

/// Reads the models. If it cannot, the error is a warning, and a damaged file has been set aside.
pub(crate) fn load(path: &Path) -> Result<Models, String> {
    let problem = match read(path) {
        Ok(models) => return Ok(models),
        Err(Problem::Unusable(problem)) => problem,
        Err(Problem::Damaged(problem)) => {
            let mut names =
                (1..).map(|number| path.with_added_extension(format!("damaged-{number}")));
            let aside = names.find(|name| !name.exists()).unwrap_or_default();
            match fs::rename(path, &aside) {
                Ok(()) => format!("it is damaged ({problem}), and is now {}", aside.display()),
                Err(error) => format!("it is damaged ({problem}), and cannot be moved: {error}"),
            }
        }
    };
    Err(format!("the profile {} is not used: {problem}", path.display()))
}

/// Writes the models, and keeps those of other devices that the file has.
pub(crate) fn save(path: &Path, models: Models) -> Result<(), String> {
    let mut all = load(path)?;
    all.extend(models);
    let model = |(name, model): (String, Model)| {
        (name, json!({"products": model.products, "sums": model.sums, "samples": model.samples}))
    };
    let devices: serde_json::Map<_, _> = all.into_iter().map(model).collect();
    let text = json!({"format": FORMAT, "version": VERSION, "devices": devices}).to_string();
    replace(path, &text).map_err(|error| format!("cannot write {}: {error}", path.display()))
}

fn read(path: &Path) -> Result<Models, Problem> {
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Models::new()),
        Err(error) => return Err(Problem::Unusable(error.to_string())),
    };
    let damaged = |problem: &str| Problem::Damaged(problem.into());
    let file: Value =
        serde_json::from_slice(&bytes).map_err(|error| damaged(&error.to_string()))?;
    match file["version"].as_u64().filter(|_| file["format"] == FORMAT) {
        Some(VERSION) => {}
        Some(newer) if newer > VERSION => {
            return Err(Problem::Unusable(format!("its version, {newer}, is of a later release")));
        }
        _ => return Err(damaged("it names no known format and version")),
    }
    let model = |stored: &Value| {
        let products = serde_json::from_value(stored["products"].clone()).ok()?;
        let sums = serde_json::from_value(stored["sums"].clone()).ok()?;
        Model::of_sums(products, sums, stored["samples"].as_f64()?)
    };
    let devices = file["devices"].as_object().ok_or_else(|| damaged("it lists no devices"))?;
    let entry = |(name, stored): (&String, &Value)| match model(stored) {
        Some(model) => Ok((name.clone(), model)),
        None => Err(damaged(&format!("the numbers of {name:?} are wrong"))),
    };
    devices.iter().map(entry).collect()
}

/// A reader finds the old file or the new one, whole.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    static WRITES: AtomicU64 = AtomicU64::new(0);
    let number = WRITES.fetch_add(1, Ordering::Relaxed);
    let draft = path.with_added_extension(format!("{}-{number}.new", process::id()));
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let written = fs::write(&draft, text).and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| _ = fs::remove_file(&draft))
}
