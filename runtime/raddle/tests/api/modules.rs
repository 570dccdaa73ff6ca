//! Saving, loading and linking modules.

use raddle::{Error, Module};

use crate::harness::{RIGS, SPIRV, compile, each, refused};

#[test]
fn a_saved_module_runs_on_any_device() {
    each(|rig| {
        rig.append(&rig.zeros(1), 1).prepare(raddle::Mode::Checked)?;
        let saved = rig.module.save()?;
        for other in &RIGS[..2] {
            // SAFETY: the bytes came from `save`.
            let compiled = unsafe { Module::load_compiled(&other.device, &saved) }?;
            for module in [Module::load(&other.device, &saved)?, compiled] {
                let x = other.zeros::<u64>(1);
                drop(module.kernel("append")?.launch(1).local(1).arg(&x).arg(7u64).run()?);
                assert_eq!(x.to_vec()?, [7]);
                assert_eq!(module.signatures(), rig.module.signatures());
            }
        }
        Ok(())
    });
}

#[test]
fn what_is_not_a_whole_saved_module_is_refused() {
    each(|rig| {
        let saved = rig.module.save()?;
        refused(Module::load(&rig.device, &SPIRV), &["`Module::new`"]);
        refused(Module::load(&rig.device, &saved[..saved.len() - 1]), &["cut off"]);
        Ok(())
    });
}

#[test]
fn linked_modules_call_each_other() {
    let user = compile("int twice(int); kernel void k(global int *x) { *x = twice(21); }");
    let library = compile("int twice(int x) { return 2 * x; }");
    each(|rig| {
        let x = rig.zeros::<i32>(1);
        drop(Module::link(&rig.device, &[&user, &library])?.kernel("k")?.launch(1).arg(&x).run()?);
        assert_eq!(x.to_vec()?, [42]);
        refused(Module::link(&rig.device, &[&user]), &["twice"]);
        let twice = Module::link(&rig.device, &[&user, &library, &library]);
        assert!(matches!(twice, Err(Error::Link(_))), "{twice:?}");
        Ok(())
    });
}
