//! A driver that refuses, fails or breaks.

use std::sync::Arc;

use opencl_sys::*;
use raddle_core::{Argument, Buffer, Device, Mode, Recorder, Semaphore};
use raddle_mux::{Capabilities, Error, ErrorKind};

use super::driver::Driver;
use super::{COUNT, fails, kernel};
use crate::OpenCl;
use crate::api::Functions;

#[test]
fn a_failed_build_gives_the_drivers_log() {
    let driver = Driver::new();
    let device = driver.device();
    driver.with(|script| script.source = Some(c"kernel void k() { not_declared = 1; }"));
    let launch = kernel(&device, "kernel void k() {}").launch(1);
    fails(launch.run(), ErrorKind::Compile, &["\"k\"", "CL_BUILD_PROGRAM_FAILURE", "not_declared"]);
}

#[test]
fn what_the_device_lacks_is_named_before_the_driver_sees_it() {
    let driver = Driver::new();
    driver.answer(CL_DEVICE_EXTENSIONS, b"cl_khr_int64_base_atomics\0");
    driver.answer(CL_DEVICE_MAX_WORK_ITEM_SIZES, bytemuck::bytes_of(&[256usize, 256, 2]));
    let device = driver.device();
    assert!(
        !device.info().capabilities.intersects(Capabilities::FLOAT64 | Capabilities::INT64_ATOMICS)
    );
    let x = Buffer::<u64>::zeroed(&device, 4).unwrap().region().with_element(None);
    for (source, lacking) in [
        ("kernel void k(global double *x) { *x *= 3; }", "cl_khr_fp64"),
        ("kernel void k(global long *x) { atom_max(x, 1); }", "cl_khr_int64_extended_atomics"),
    ] {
        let launch = kernel(&device, source).launch(1).arg(x.clone());
        fails(launch.prepare(Mode::Checked), ErrorKind::Unsupported, &["\"k\"", lacking]);
    }
    assert_eq!(driver.programs(), [""; 0]);
    let deep = kernel(&device, COUNT).launch([1, 1, 4]).local([1, 1, 4]).arg(x);
    fails(deep.run(), ErrorKind::Unsupported, &["[1, 1, 4]", "[256, 256, 2]"]);
}

#[test]
fn group_operations_that_overfill_local_memory_are_refused() {
    let driver = Driver::new();
    let device = driver.device();
    let source = "kernel void k(local int *x) { *x = work_group_reduce_add(*x); }";
    let all = Argument::local::<u8>(device.info().max_local_bytes as usize);
    let launch = kernel(&device, source).launch(256).local(256).arg(all);
    fails(launch.run(), ErrorKind::OutOfMemory, &["local memory"]);
}

#[test]
fn a_buffer_with_no_memory_is_an_error_and_no_more() {
    let driver = Driver::new();
    let device = driver.device();
    driver.with(|script| script.buffers = CL_MEM_OBJECT_ALLOCATION_FAILURE);
    let words = ["clCreateBuffer", "CL_MEM_OBJECT_ALLOCATION_FAILURE"];
    fails(Buffer::<u8>::zeroed(&device, 1), ErrorKind::OutOfMemory, &words);
    driver.with(|script| script.buffers = CL_SUCCESS);
    assert_eq!(Buffer::from_slice(&device, &[7u8]).unwrap().to_vec().unwrap(), [7]);
}

/// Submits two launches and a fill as one command buffer, work that waits for that, and work that
/// does not. Expects the first two to fail, and gives how the third went.
fn fail_a_launch(device: &Device, kind: ErrorKind, words: &[&str]) -> raddle_core::Result<()> {
    let [x, y] = [(); 2].map(|()| Buffer::<i32>::zeroed(device, 1).unwrap());
    let (count, turn) = (kernel(device, COUNT).launch(1).arg(&x), Semaphore::new());
    let [mut first, mut second, mut apart] = [(); 3].map(|()| Recorder::new(device));
    first.launch(&count).and(first.launch(&count)).and(first.fill(&x, 5)).unwrap();
    second.fill(&x, 6).and(apart.fill(&y, 7)).unwrap();
    let queue = device.queue();
    drop(queue.submit(&second.finish(), &[turn.at(1)], &[turn.at(2)]).unwrap());
    fails(queue.submit(&first.finish(), &[], &[turn.at(1)]).unwrap().wait(), kind, words);
    fails(turn.at(2).wait(), kind, words);
    queue.submit(&apart.finish(), &[], &[])?.wait()
}

#[test]
fn a_refused_launch_fails_what_waits_for_it_and_nothing_else() {
    let driver = Driver::new();
    driver.with(|script| script.next_launch = CL_OUT_OF_RESOURCES);
    let words = ["clEnqueueNDRangeKernel", "CL_OUT_OF_RESOURCES"];
    fail_a_launch(&driver.device(), ErrorKind::OutOfMemory, &words).unwrap();
}

#[test]
fn a_launch_that_ends_badly_is_not_hidden_by_later_commands() {
    let driver = Driver::new();
    let device = driver.device();
    let x = Buffer::<i32>::zeroed(&device, 1).unwrap();
    let mut recorder = Recorder::new(&device);
    recorder.launch(&kernel(&device, COUNT).launch(1).arg(&x)).and(recorder.fill(&x, 5)).unwrap();
    let commands = recorder.finish();
    let run = || device.queue().submit(&commands, &[], &[])?.wait();
    driver.with(|script| script.next_ending = Some((CL_MEM_OBJECT_ALLOCATION_FAILURE, false)));
    fails(run(), ErrorKind::OutOfMemory, &["CL_MEM_OBJECT_ALLOCATION_FAILURE"]);
    driver.with(|script| script.failed = None);
    run().unwrap();
}

#[test]
fn a_device_that_stops_working_is_lost() {
    let driver = Driver::new();
    driver.with(|script| script.next_ending = Some((-9999, true)));
    let (lost, words) = (ErrorKind::DeviceLost, ["stopped working", "-9999"]);
    fails(fail_a_launch(&driver.device(), lost, &words), lost, &words);
}

#[test]
fn a_broken_platform_does_not_hide_the_others() {
    unsafe extern "C" fn no_list(
        _: cl_platform_id,
        _: u64,
        _: u32,
        _: *mut cl_device_id,
        _: *mut u32,
    ) -> cl_int {
        CL_OUT_OF_HOST_MEMORY
    }
    let driver = Driver::new();
    let whole = driver.functions();
    let mut platforms = vec![
        Err(Error::new(ErrorKind::Other, "it cannot be loaded")),
        driver.platform(Functions { clGetDeviceIDs: Some(no_list), ..whole }),
        driver.platform(Functions { clGetDeviceInfo: None, ..whole }),
    ];
    let message = OpenCl::of(&platforms).err().expect("no device is left").message;
    for cause in ["it cannot be loaded", "CL_OUT_OF_HOST_MEMORY", "no clGetDeviceInfo"] {
        assert!(message.contains(cause), "{message}");
    }
    platforms.push(driver.platform(whole));
    let devices = Device::of_target("opencl", Arc::new(OpenCl::of(&platforms).unwrap())).unwrap();
    assert_eq!(Buffer::from_slice(&devices[0], &[7u8]).unwrap().to_vec().unwrap(), [7]);
}

#[test]
fn a_child_that_is_forked_from_a_loaded_driver_is_refused() {
    let driver = Driver::new();
    let device = driver.device();
    let mut status = -1;
    // SAFETY: the child makes one call and ends; the parent only waits for it.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            let error = Buffer::<u8>::zeroed(&device, 1).err();
            libc::_exit(error.is_none_or(|it| !it.to_string().contains("fork")).into());
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0);
    assert_eq!(Buffer::from_slice(&device, &[7u8]).unwrap().to_vec().unwrap(), [7]);
}
