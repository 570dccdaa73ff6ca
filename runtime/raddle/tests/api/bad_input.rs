//! Each mistake gets an error that names its cause and its cure, and the device goes on.

use raddle::{Argument, Buffer, Module, Recorder};

use crate::harness::{RIGS, SPIRV, each, refused};

#[test]
fn a_wrong_name_lists_the_right_ones() {
    refused(raddle::device("gpu"), &["\"gpu\"", "host:0", "reference:0"]);
    refused(raddle::device("reference:1"), &["reference:0"]);
    each(|rig| {
        refused(rig.module.kernel("apend"), &["\"apend\"", "append, groups"]);
        Ok(())
    });
}

#[test]
fn a_module_that_cannot_be_read_is_refused() {
    each(|rig| {
        for bytes in [&[][..], b"kernel void k() {}", &SPIRV[..SPIRV.len() - 4], &SPIRV[..101]] {
            assert!(Module::new(&rig.device, bytes).unwrap_err().is_invalid_input());
        }
        // `OpCapability Pipes`, after the header.
        let pipes = [&SPIRV[..20], &[17, 0, 2, 0, 17, 0, 0, 0], &SPIRV[20..]].concat();
        refused(Module::new(&rig.device, &pipes), &["Pipes"]);
        refused(Module::from_file(&rig.device, "absent.spv"), &["cannot read absent.spv"]);
        Ok(())
    });
    refused(Module::from_source(&RIGS[0].device, "\nkernel void k() { x; }"), &[":2:", "'x'"]);
}

#[test]
fn wrong_arguments_are_named() {
    each(|rig| {
        let (x, append) = (rig.zeros::<u64>(1), || rig.kernel("append").launch(1));
        refused(append().arg(&x).run(), &["takes 2", "1 given", "digit"]);
        refused(append().arg(0.5f32).arg(1u64).run(), &["argument 0", "buffer of i64", "f32"]);
        refused(append().arg(&x).arg(1u32).run(), &["argument 1", "\"digit\"", "i64", "i32"]);
        refused(append().arg(&x.cast::<f64>()?).arg(1u64).run(), &["buffer of f64"]);
        refused(append().arg(&x).arg(Argument::bytes(&[0; 7])).run(), &["7 bytes"]);
        let foreign = RIGS[usize::from(rig.device == RIGS[0].device)].zeros::<u64>(1);
        refused(append().arg(&foreign).arg(1u64).run(), &["argument 0", "belongs to"]);
        refused(Recorder::new(&rig.device).copy(&x, &foreign), &["the buffer belongs to"]);
        assert_eq!(x.to_vec()?, [0]);
        Ok(())
    });
}

#[test]
fn a_bad_grid_is_refused() {
    each(|rig| {
        let x = rig.zeros::<u64>(8);
        let launch = || rig.append(&x, 1);
        refused(launch().local(0).run(), &["local size [0]", "at least 1"]);
        refused(launch().local(1 << 20).run(), &["allows 4096", "smaller groups"]);
        refused(launch().local([2, 2]).run(), &["1 dimension"]);
        refused(launch().offset(usize::MAX).run(), &["past 2^64"]);
        refused(launch().groups(7, 2).run(), &["do not lie within"]);
        let fixed = |global: &[usize]| rig.kernel("fixed").launch(global).arg(&rig.zeros::<u32>(1));
        refused(fixed(&[4, 3]).local([2, 2]).run(), &["requires [4, 3, 1]"]);
        refused(fixed(&[1; 4]).run(), &["4 dimensions"]);
        refused(fixed(&[usize::MAX, 3]).run(), &["2^63"]);
        Ok(())
    });
}

#[test]
fn too_much_memory_is_refused() {
    each(|rig| {
        refused(Buffer::<u64>::zeroed(&rig.device, usize::MAX), &["the buffer needs", "in parts"]);
        refused(
            rig.kernel("hoard").launch(1).arg(&rig.zeros::<u32>(3)).run(),
            &["private memory", "buffer"],
        );
        let launch =
            rig.kernel("values").launch(1).arg(Argument::null()).arg(Argument::bytes(&[0; 16]));
        let launch =
            launch.arg([0f32; 3]).arg(Argument::local::<f32>(1 << 30)).arg(Argument::null());
        refused(launch.run(), &["local memory", "smaller"]);
        Ok(())
    });
}

#[test]
fn an_access_outside_a_slice_names_the_argument_and_touches_nothing() {
    each(|rig| {
        let x = rig.zeros::<u64>(3);
        let outcome = rig.overrun(&x.slice(1..2)?).run()?.wait();
        refused(outcome, &["work-item (1, 0, 0)", "index 1", "\"x\""]);
        refused(x.slice(2..4), &["2..4", "length 3"]);
        refused(x.write(usize::MAX, &[1]), &["length 3"]);
        assert_eq!(x.to_vec()?, [0; 3]);
        Ok(())
    });
}
