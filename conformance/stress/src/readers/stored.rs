//! What Raddle stores of programs. Each format has a digest, which would stop all damage at the
//! door. So an input is tried as it is, and again under a true digest.

use std::fs;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use raddle::{Buffer, Mode, Module, source};
use raddle_icd::Binary;
use raddle_kernel::cache::{Cache, Key};

const SOURCE: &str = r#"
    typedef struct { char tag; float2 at; } Point;
    constant Point origin = {1, {2, 3}};
    int twice(int x) { return x > 9 ? x : 2 * x; }
    kernel void k(global int *x) {
        Point p = origin;
        for (int i = 0; i < x[1]; i++)
            switch (x[i]) { case 1: atomic_inc(x); break; default: p.at.y += sqrt(p.at.x); }
        x[get_global_id(0)] = twice(p.at.y) + printf("%d", p.tag);
    }"#;
const SMALL: &str = "kernel void k(global float *x) { x[get_global_id(0)] *= 3; }";

static SPIRV: LazyLock<Vec<u8>> = LazyLock::new(|| compile(SMALL).unwrap());

fn compile(text: &str) -> Result<Vec<u8>, source::SourceError> {
    let mut options = source::Options::default();
    options.lines = true;
    source::compile_text("k.cl", text, &options)
}

/// Loads or compiles its code, and runs none.
fn prepare(module: &Module) -> raddle::Result<()> {
    let x = Buffer::<f32>::zeroed(module.device(), 4)?;
    module.kernel("k")?.launch(4).arg(&x).prepare(Mode::Checked)
}

/// `bytes`, whose first line and version are followed by a digest, with the true one.
fn sealed(bytes: &[u8]) -> Option<Vec<u8>> {
    let (head, rest) = bytes.split_at_checked(bytes.iter().position(|&byte| byte == b'\n')? + 5)?;
    let body = rest.get(32..)?;
    Some([head, blake3::hash(body).as_bytes(), body].concat())
}

pub fn binary_seeds() -> Vec<Vec<u8>> {
    let module = Module::new(&raddle::device("host").unwrap(), &SPIRV).unwrap();
    prepare(&module).unwrap();
    let binary = Binary { kind: 4, uniform_groups: false, spirv: SPIRV[..].into() };
    vec![module.save().unwrap(), binary.to_bytes()]
}

/// A binary of the OpenCL driver, or a saved module with its machine code.
pub fn binary(bytes: &[u8]) {
    let host = raddle::device("host").unwrap();
    for bytes in [bytes].into_iter().chain(sealed(bytes).as_deref()) {
        if let Ok(binary) = Binary::from_bytes(bytes) {
            assert_eq!(binary.to_bytes(), bytes);
            _ = Module::new(&host, &binary.spirv);
        }
        // SAFETY: none of its code is run.
        if let Ok(module) = unsafe { Module::load_compiled(&host, bytes) } {
            Module::load(&host, &module.save().unwrap()).unwrap();
            // The code of another module is never asked for.
            if bytes.windows(SPIRV.len()).any(|part| part == *SPIRV) {
                _ = prepare(&module);
            }
        }
    }
}

/// The entry that keeps clang's output for [`SOURCE`].
struct Entry {
    cache: Cache,
    key: Key,
    path: PathBuf,
    whole: Vec<u8>,
}

static ENTRY: LazyLock<Mutex<Entry>> = LazyLock::new(|| {
    let cache = Cache::from_environment("clang").unwrap();
    let mark = format!("stress_{}_", std::process::id());
    compile(&marked()).unwrap();
    let ours = |path: PathBuf| {
        let key = blake3::Hash::from_hex(path.file_name()?.as_encoded_bytes()).ok()?.into();
        let whole = cache.load(&key)?;
        String::from_utf8_lossy(&whole).contains(&mark).then_some((key, path, whole))
    };
    let mut paths = cache.folder().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let (key, path, whole) = paths.find_map(ours).expect("a cache that can be written");
    Mutex::new(Entry { cache, key, path, whole })
});

/// [`SOURCE`], with a name by which its entry is found.
fn marked() -> String {
    SOURCE.replace("twice", &format!("stress_{}_", std::process::id()))
}

pub fn cache_seeds() -> Vec<Vec<u8>> {
    let entry = ENTRY.lock().unwrap();
    let text = String::from_utf8_lossy(&entry.whole);
    let llvm = &text[text.find("; ModuleID").unwrap()..];
    vec![[&[0; 16], llvm.as_bytes()].concat(), fs::read(&entry.path).unwrap()]
}

/// A file of the cache, or what one holds: mostly LLVM IR, which is then translated.
pub fn cache_entry(bytes: &[u8]) {
    let Entry { cache, key, path, whole } = &*ENTRY.lock().unwrap();
    cache.store(key, whole);
    fs::write(path, bytes).unwrap();
    assert!(cache.load(key).is_none_or(|contents| contents == *whole));
    // An entry that lists files would have them read, and one that is refused would start clang.
    if bytes.starts_with(&[0; 16]) {
        cache.store(key, bytes);
        if let Ok(spirv) = compile(&marked()) {
            _ = raddle_kernel::read(&spirv, &[]);
        }
    }
}
