//! The first device of the system's driver, behind functions that can make it fail.

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use ash::vk;
use raddle_core::Device;
use raddle_kernel::vulkan::Habits;
use raddle_mux::lock;

use crate::describe::Description;
use crate::{Vulkan, loader};

/// Opens the device anew as `pose` describes it, and with these habits if any are given.
pub fn posing(pose: impl FnOnce(&mut Description), habits: Option<Habits>) -> Device {
    open(real(), pose, habits)
}

pub fn device() -> Device {
    posing(|_| {}, None)
}

fn real() -> vk::PFN_vkGetInstanceProcAddr {
    loader::entry_point().expect("a Vulkan loader; install mesa-vulkan-drivers")
}

fn open(
    entry_point: vk::PFN_vkGetInstanceProcAddr,
    pose: impl FnOnce(&mut Description),
    habits: Option<Habits>,
) -> Device {
    // SAFETY: the function is the loader's, or passes its calls on.
    let mut target = unsafe { Vulkan::of(entry_point) }.unwrap();
    let (description, _) =
        target.devices.first_mut().expect("a device; install mesa-vulkan-drivers");
    pose(Arc::make_mut(description));
    habits.into_iter().for_each(|habits| target.context(0).unwrap().habits.set(habits).unwrap());
    Device::of_target("vulkan", Arc::new(target)).unwrap().remove(0)
}

/// What the next `vkQueueSubmit` gives in place of submitting, unless it is success.
pub static SUBMIT: AtomicI32 = AtomicI32::new(0);
/// What each `vkWaitSemaphores` gives once it has waited, likewise.
pub static WAIT: AtomicI32 = AtomicI32::new(0);
/// How often descriptors have been written, which only a shader that is handed over has.
pub static BINDS: AtomicUsize = AtomicUsize::new(0);

/// A device that heeds those three, for one test at a time.
pub fn scripted(habits: Option<Habits>) -> (Device, MutexGuard<'static, ()>) {
    static ALONE: Mutex<()> = Mutex::new(());
    let alone = lock(&ALONE);
    WAIT.store(0, SeqCst);
    (open(get_instance_proc_addr, |_| {}, habits), alone)
}

/// Defines a function that stands before Vulkan's of that name, which it knows as `$next`.
macro_rules! before {
    ($name:ident: $type:ty, |$next:ident, $($argument:ident: $kind:ty),*| -> $result:ty $body:block) => {
        mod $name {
            use super::*;

            static NEXT: OnceLock<$type> = OnceLock::new();

            unsafe extern "system" fn ours($($argument: $kind),*) -> $result {
                let $next = *NEXT.wait();
                // SAFETY: it passes its own arguments on.
                unsafe { $body }
            }

            pub fn wrap(theirs: vk::PFN_vkVoidFunction) -> vk::PFN_vkVoidFunction {
                type Any = unsafe extern "system" fn();
                let theirs = theirs?;
                // SAFETY: a function of this name has this type, and is the same for each device.
                unsafe {
                    NEXT.get_or_init(|| transmute::<Any, $type>(theirs));
                    Some(transmute::<$type, Any>(ours))
                }
            }
        }
    };
}

before!(submit: vk::PFN_vkQueueSubmit, |next, queue: vk::Queue, count: u32, all: *const vk::SubmitInfo<'_>, fence: vk::Fence| -> vk::Result {
    match SUBMIT.swap(0, SeqCst) {
        0 => next(queue, count, all, fence),
        status => vk::Result::from_raw(status),
    }
});

before!(wait: vk::PFN_vkWaitSemaphores, |next, device: vk::Device, info: *const vk::SemaphoreWaitInfo<'_>, timeout: u64| -> vk::Result {
    match (next(device, info, timeout), WAIT.load(SeqCst)) {
        (vk::Result::SUCCESS, status) => vk::Result::from_raw(status),
        (other, _) => other,
    }
});

before!(update: vk::PFN_vkUpdateDescriptorSets, |next, device: vk::Device, writes: u32, written: *const vk::WriteDescriptorSet<'_>, copies: u32, copied: *const vk::CopyDescriptorSet<'_>| -> () {
    BINDS.fetch_add(1, SeqCst);
    next(device, writes, written, copies, copied)
});

before!(find: vk::PFN_vkGetDeviceProcAddr, |next, device: vk::Device, name: *const c_char| -> vk::PFN_vkVoidFunction {
    match CStr::from_ptr(name).to_bytes() {
        b"vkQueueSubmit" => submit::wrap(next(device, name)),
        b"vkWaitSemaphores" => wait::wrap(next(device, name)),
        b"vkUpdateDescriptorSets" => update::wrap(next(device, name)),
        _ => next(device, name),
    }
});

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: it passes its own arguments on.
    let (theirs, name) = unsafe { (real()(instance, name), CStr::from_ptr(name)) };
    if name == c"vkGetDeviceProcAddr" { find::wrap(theirs) } else { theirs }
}
