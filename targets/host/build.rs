//! Digests the compiler's sources, so that the kernel cache never serves another compiler's code.

use std::io;
use std::path::Path;

/// The kernel crate's folders are there in the workspace. In a release its version stands for them.
const SOURCES: [&str; 3] = ["src", "../../runtime/kernel/src", "../../runtime/kernel/maths/spirv"];

fn main() -> io::Result<()> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(env!("CARGO_PKG_VERSION").as_bytes());
    for folder in SOURCES.map(Path::new).into_iter().filter(|folder| folder.exists()) {
        println!("cargo::rerun-if-changed={}", folder.display());
        digest(folder, &mut hasher)?;
    }
    println!("cargo::rustc-env=COMPILER_DIGEST={}", hasher.finalize());
    Ok(())
}

fn digest(path: &Path, hasher: &mut blake3::Hasher) -> io::Result<()> {
    if !path.is_dir() {
        hasher.update(&std::fs::read(path)?);
        return Ok(());
    }
    let mut entries =
        std::fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| digest(entry, hasher))
}
