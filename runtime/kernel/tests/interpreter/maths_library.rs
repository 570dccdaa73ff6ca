//! The form of the maths library. Its accuracy is tested through the devices, in the `raddle` crate.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use raddle_kernel::ir::{Function, MathFn, Op, Space, Type};
use raddle_kernel::maths;

fn files(folder: &Path) -> BTreeMap<OsString, Vec<u8>> {
    let entries = folder.read_dir().unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), std::fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn the_checked_in_modules_are_those_of_the_sources() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let fresh = tempfile::tempdir().unwrap();
    let status = Command::new(root.join("../../scripts/build-maths")).arg(fresh.path()).status();
    assert!(status.unwrap().success());
    let (fresh, kept) = (files(fresh.path()), files(&root.join("maths/spirv")));
    assert_eq!(Vec::from_iter(fresh.keys()), Vec::from_iter(kept.keys()));
    for (name, bytes) in &fresh {
        assert!(*bytes == kept[name], "{name:?} is out of date; run scripts/build-maths");
    }
}

#[test]
fn every_routine_has_its_signature_and_only_exact_operations() {
    for &math in MathFn::ALL {
        for ty in [Type::F32, Type::F64] {
            let (module, id) = maths::routine(math, ty);
            let function = &module.functions[id.index()];
            let params = function[Function::ENTRY].params.iter().map(|&param| function[param].ty);
            let (arguments, result) = math.signature(ty);
            assert_eq!((params.collect(), &function.results), (arguments, &vec![result]));
            assert!(module.globals.iter().all(|global| global.space == Space::Constant));
            for node in function.body().map(|value| &function[value]) {
                let is_exact = !node.op.has_effect() && !matches!(node.op, Op::Math(_));
                let is_narrow = ty == Type::F64 || node.ty != Type::F64;
                assert!(is_exact && is_narrow, "{math:?} of {ty} holds {node:?}");
            }
        }
    }
}
