//! Writes the module that is checked in beside each source that is named.

use std::path::PathBuf;

fn main() -> Result<(), String> {
    for source in std::env::args_os().skip(1).map(PathBuf::from) {
        let module = raddle_producers::checked_in(&source).inspect_err(|why| eprintln!("{why}"));
        let module = module.map_err(|_| format!("{} does not compile", source.display()))?;
        std::fs::write(source.with_extension("spv"), module).map_err(|error| error.to_string())?;
    }
    Ok(())
}
