//! What is handed to the driver when, and a device with memory of its own.

use std::time::Duration;

use opencl_sys::*;
use raddle_core::{Buffer, Recorder, Semaphore};
use raddle_mux::{Capabilities, DeviceKind};

use super::driver::Driver;
use super::{COUNT, kernel};
use crate::staging::CHUNK;

#[test]
fn a_chain_reaches_the_driver_at_once_and_transfers_pass_it() {
    let driver = Driver::new();
    let device = driver.device();
    let [x, y] = [(); 2].map(|()| Buffer::<i32>::zeroed(&device, 1).unwrap());
    let count = kernel(&device, COUNT).launch(1).arg(&x);
    let (queue, turn) = (device.queue(), Semaphore::new());
    let [mut launch, mut transfer] = [(); 2].map(|()| Recorder::new(&device));
    // SAFETY: the kernel stays in its buffer.
    unsafe { launch.launch_unchecked(&count) }.and(transfer.write(&y, &[7])).unwrap();
    let launch = launch.finish();

    driver.with(|script| script.holds_launches = true);
    turn.signal(1).unwrap();
    for step in 1..=50 {
        drop(queue.submit(&launch, &[turn.at(step)], &[turn.at(step + 1)]).unwrap());
    }
    let launches = driver.with(|script| script.launches.clone());
    let transfer = queue.submit(&transfer.finish(), &[], &[]).unwrap();
    let (has_passed, reached) = (transfer.wait_timeout(Duration::from_secs(60)), turn.value());
    driver.with(|script| script.holds_launches = false);

    assert_eq!((launches.len(), has_passed.unwrap(), reached.unwrap()), (50, true, 1));
    assert!(launches.iter().all(|launch| launch.0 == launches[0].0), "the chain changed queues");
    turn.at(51).wait().unwrap();
    assert_eq!([x, y].map(|buffer| buffer.to_vec().unwrap()), [[50], [7]]);
}

#[test]
fn a_gpu_is_reached_through_pinned_chunks() {
    let driver = Driver::new();
    driver.answer(CL_DEVICE_TYPE, &CL_DEVICE_TYPE_GPU.to_ne_bytes());
    driver.answer(CL_DEVICE_HOST_UNIFIED_MEMORY, &CL_FALSE.to_ne_bytes());
    driver.answer(CL_DEVICE_EXTENSIONS, b"cl_khr_device_uuid\0");
    driver.answer(CL_DEVICE_UUID_KHR, &[9; 16]);
    let device = driver.device();
    assert_eq!((device.info().kind, device.info().uuid), (DeviceKind::GPU, [9; 16]));
    assert!(!device.info().capabilities.contains(Capabilities::HOST_VISIBLE));
    for bytes in [4, CHUNK, 2 * CHUNK + 4, 4 * CHUNK - 4] {
        let numbers = Vec::from_iter(0..bytes as i32 / 4);
        let x = Buffer::<i32>::zeroed(&device, numbers.len() + 2).unwrap();
        x.write(1, &numbers).unwrap();
        drop(kernel(&device, COUNT).launch(1).arg(&x).run().unwrap());
        assert!(x.to_vec().unwrap() == [&[1], &numbers[..], &[0]].concat(), "{bytes} bytes");
    }
}
