//! What a device lacks, and what it does when its driver fails.

use std::sync::atomic::Ordering::SeqCst;

use ash::vk;
use raddle_core::{Buffer, Recorder, Semaphore};
use raddle_mux::ErrorKind;

use super::driver::{self, SUBMIT, WAIT};
use super::{fails, kernel};

const COUNT: &str = "kernel void k(global int *x) { x[get_global_id(0)] += 1; }";

#[test]
fn a_lost_device_fails_its_semaphores_and_all_later_work() {
    for call in [&SUBMIT, &WAIT] {
        let (device, _alone) = driver::scripted(None);
        let (x, turn) = (Buffer::<i32>::zeroed(&device, 1).unwrap(), Semaphore::new());
        let mut recorder = Recorder::new(&device);
        recorder.launch(&kernel(&device, COUNT).launch(1).arg(&x)).unwrap();
        let (commands, queue) = (recorder.finish(), device.queue());
        queue.submit(&commands, &[], &[]).unwrap().wait().unwrap();
        for value in 1..=20 {
            drop(queue.submit(&commands, &[turn.at(value)], &[turn.at(value + 1)]).unwrap());
        }
        call.store(vk::Result::ERROR_DEVICE_LOST.as_raw(), SeqCst);
        turn.signal(1).unwrap();
        fails(
            turn.at(21).wait(),
            ErrorKind::DeviceLost,
            &["ERROR_DEVICE_LOST", "start the program again"],
        );
        fails(Buffer::<i32>::zeroed(&device, 1), ErrorKind::DeviceLost, &["ERROR_DEVICE_LOST"]);
    }
}

#[test]
fn a_submission_with_no_memory_fails_alone() {
    let (device, _alone) = driver::scripted(None);
    let [x, y] = [(); 2].map(|()| Buffer::<i32>::zeroed(&device, 1).unwrap());
    let count = kernel(&device, COUNT);
    count.launch(1).arg(&x).run().unwrap().wait().unwrap();
    SUBMIT.store(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY.as_raw(), SeqCst);
    fails(
        count.launch(1).arg(&y).run().unwrap().wait(),
        ErrorKind::OutOfMemory,
        &["vkQueueSubmit"],
    );
    count.launch(1).arg(&x).run().unwrap().wait().unwrap();
    assert_eq!(x.to_vec().unwrap(), [2]);
}

#[test]
fn a_missing_feature_is_named() {
    let cases = [
        ("shaderFloat64", "kernel void k(global long *x) { *x = *x * 0.1; }"),
        ("storageBuffer8BitAccess", "kernel void k(global long *x) { *(global char *)x = 1; }"),
        ("shaderBufferInt64Atomics", "kernel void k(global long *x) { atom_inc(x); }"),
    ];
    let device = driver::posing(
        |it| {
            it.features.retain(|feature| cases.iter().all(|case| case.0 != *feature));
            it.driver.has_doubles = false;
        },
        Some(Default::default()),
    );
    for (feature, source) in cases {
        let x = Buffer::<i64>::zeroed(&device, 1).unwrap();
        let ran = kernel(&device, source).launch(1).arg(&x).run().and_then(|it| it.wait());
        fails(ran, ErrorKind::Unsupported, &["kernel \"k\"", feature]);
    }
}

#[test]
fn loops_that_the_driver_cuts_short_are_an_error() {
    let source =
        "kernel void k(global uint *x, uint n) { uint s = 1; while (n--) s = 3 * s + 1; *x = s; }";
    let device = driver::device();
    let kernel = kernel(&device, source);
    for turns in [60_000u32, 70_000] {
        let x = Buffer::<u32>::zeroed(&device, 1).unwrap();
        // SAFETY: the kernel stays in its buffer.
        match unsafe { kernel.launch(1).arg(&x).arg(turns).run_unchecked() }.unwrap().wait() {
            Ok(()) => {
                let expected = (0..turns).fold(1u32, |s, _| s.wrapping_mul(3).wrapping_add(1));
                assert_eq!(x.to_vec().unwrap(), [expected], "after {turns} turns");
            }
            cut => {
                assert!(turns > 65_535, "{cut:?}");
                fails(cut, ErrorKind::Unsupported, &["did not run to its end", "65,535"]);
            }
        }
    }
}

#[test]
fn too_much_printing_is_an_error() {
    let device = driver::device();
    let silent = kernel(&device, r#"kernel void k(void) { printf("%s", ""); }"#);
    fails(
        silent.launch(200_000).run().unwrap().wait(),
        ErrorKind::OutOfMemory,
        &["printf", "4 MiB"],
    );
    silent.launch(200).run().unwrap().wait().unwrap();
}
