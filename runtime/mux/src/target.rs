//! The one list of a target's calls. [`Target`], the C table, its shims and the proxy are all made
//! from it.

use crate::abi::calls;
use crate::{
    BufferHandle, Command, CommandsHandle, Completion, DeviceInfo, Flush, Format, ImageAccess,
    ImageHandle, ImageInfo, ImageKind, KernelHandle, KernelInfo, Launch, List, Listing, MemoryKind,
    ModuleHandle, Pitched, Point, Region, Result, SemaphoreHandle, Specialization,
};

/// A target that can be linked in, or exported with [`export_target!`](crate::export_target).
pub trait Open: Target + Sized {
    /// What users select it by: lower-case letters, digits, `-` and `_`.
    const NAME: &'static str;

    /// Finds its devices. It is called when they are first asked for, and starts no thread. A
    /// target is never closed.
    fn open() -> Result<Self>;
}

// The order is the ABI. New calls go at the end of the optional ones.
calls! {
    /// The driver of a family of devices.
    ///
    /// **Valid usage.** The caller has validated everything. A device index is below
    /// [`device_count`](Self::device_count), or is that of a live sub-device. A handle came from
    /// this target, belongs to the device that it is used with, and has not been destroyed. Sizes
    /// are within the device's limits, and a call that needs a capability is made only on a device
    /// that declares it.
    ///
    /// **Lifetimes.** Lists are lent for the length of the call. An object is destroyed once, and
    /// not while another object or an unfinished dispatch refers to it. Destroying may happen
    /// inside a [`Completion`], so it never waits for other work.
    ///
    /// **Threads.** Any call may come from any thread at any time.
    ///
    /// **Failure.** A call that fails changes nothing. A panic becomes
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost), after which the device is given no more work.
    ///
    /// # Safety
    /// Safe programs rely on every promise made here: above all, that a checked kernel stays in its
    /// allocations, and that a finished dispatch touches no more memory.
    trait;

    required {
        /// How many devices it has, which never changes. It may be 0.
        fn device_count() -> u32;

        /// A device's identity and limits, which never change.
        fn device_info(device: u32) -> DeviceInfo;

        /// Allocates `size` bytes, at least 1, that read as zero and are aligned to 128.
        fn create_buffer(device: u32, size: u64, kind: MemoryKind) -> BufferHandle;

        /// Frees a buffer.
        fn destroy_buffer(buffer: BufferHandle) -> ();

        /// Makes a semaphore whose value is 0. Only dispatches to `device` signal it or wait for it.
        fn create_semaphore(device: u32) -> SemaphoreHandle;

        /// Frees a semaphore.
        fn destroy_semaphore(semaphore: SemaphoreHandle) -> ();

        /// Takes a list of commands, which may be empty, in whatever form suits the device. It runs
        /// nothing. The result may be dispatched many times, also while an earlier dispatch runs.
        fn create_commands(device: u32, commands: List<'_, Command<'_>>) -> CommandsHandle;

        /// Frees a command buffer.
        fn destroy_commands(commands: CommandsHandle) -> ();

        /// Queues a command buffer, and returns without waiting for it.
        ///
        /// It starts once every semaphore in `waits` has reached its value, and sees what was
        /// written before those signals. Its commands take effect as if in order. Then each
        /// semaphore in `signals` rises to its value. Dispatches have no other order among
        /// themselves, and they make progress whether or not anyone waits.
        ///
        /// For every wait, a signal of that value or more has already been dispatched to this
        /// device. So running dispatches one at a time, as they came, satisfies all waits.
        ///
        /// If a command fails, or a semaphore in `waits` fails short of its value, the dispatch
        /// fails with the first cause, and so do the semaphores in `signals`. A failed semaphore
        /// keeps the value that it had. Other dispatches go on.
        ///
        /// `done` is finished exactly once, whatever this call returns. That happens when every
        /// wait has been reached or has failed and the commands touch no more memory, and before
        /// the `done` of any dispatch that waits for this one. An error from this call itself means
        /// that the device is lost.
        fn dispatch(
            device: u32,
            commands: CommandsHandle,
            waits: List<'_, Point>,
            signals: List<'_, Point>,
            done: Completion
        ) -> ();
    }

    optional {
        /// Where the host finds a buffer that is not [`DeviceLocal`](MemoryKind::DeviceLocal), for
        /// as long as it lives. The host touches it only while no dispatch uses it, and
        /// [flushes](Self::flush) it. Needs [`HOST_VISIBLE`](crate::Capabilities::HOST_VISIBLE).
        fn buffer_address(buffer: BufferHandle) -> *mut u8;

        /// Takes a SPIR-V module that Raddle's reader accepts. Compiling may be left until a kernel
        /// runs. Needs [`SPIRV`](crate::Capabilities::SPIRV).
        ///
        /// If `checked`, an access outside its pointer's allocation touches nothing, and fails the
        /// launch with [`Fault`](crate::ErrorKind::Fault). That needs
        /// [`CHECKED`](crate::Capabilities::CHECKED).
        fn create_module(
            device: u32,
            spirv: List<'_, u8>,
            specialization: List<'_, Specialization>,
            checked: bool
        ) -> ModuleHandle;

        /// Frees a module, after its kernels.
        fn destroy_module(module: ModuleHandle) -> ();

        /// Finds an entry point of `module` or, if `module` is 0, one of the device's
        /// [`builtins`](Self::builtins).
        fn create_kernel(device: u32, module: ModuleHandle, name: List<'_, u8>) -> KernelHandle;

        /// Frees a kernel.
        fn destroy_kernel(kernel: KernelHandle) -> ();

        /// Does now the compiling that dispatching `launch` would do. It runs nothing.
        fn prepare(launch: &Launch<'_>) -> ();

        /// Shows a kernel as it would run in groups of size `local`.
        fn list(kernel: KernelHandle, local: &[u32; 3], listing: Listing) -> String;

        /// Names the device's compiler. The error says why there is none, and what to install.
        fn compiler(device: u32) -> String;

        /// How many work-groups of a command buffer have run, over all its dispatches. It may lag
        /// until they are finished.
        fn groups_done(commands: CommandsHandle) -> u64;

        /// Lends the device a thread that is about to sleep until `until`, whose signal has been
        /// dispatched. It may return at any time, and must return once `until` is reached or has
        /// failed.
        fn help(device: u32, until: Point) -> ();

        /// Makes a [`HostVisible`](MemoryKind::HostVisible) buffer of `size` bytes, at least 1, of
        /// the host's memory. They keep their contents, may have any alignment, and are valid until
        /// the buffer is destroyed. Needs [`WRAPPING`](crate::Capabilities::WRAPPING).
        fn wrap_buffer(device: u32, address: *mut u8, size: u64) -> BufferHandle;

        /// Lets one side see what the other wrote to a region, not empty, that the host can map
        /// and that no dispatch is using. A target whose memory is coherent leaves this out.
        fn flush(region: &Region, to: Flush) -> ();

        /// What kernels can do with images of this kind and format. Needs
        /// [`IMAGES`](crate::Capabilities::IMAGES).
        fn image_access(device: u32, kind: ImageKind, format: &Format) -> ImageAccess;

        /// Makes an image for which [`image_access`](Self::image_access) is not empty. All its
        /// bytes are 0, unless its texels are to be those of `storage`. That needs
        /// [`BUFFER_IMAGES`](crate::Capabilities::BUFFER_IMAGES); its offset and pitches are whole
        /// texels, and the layers of a 1-D array are its rows.
        fn create_image(device: u32, info: &ImageInfo, storage: Option<&Pitched>) -> ImageHandle;

        /// Frees an image.
        fn destroy_image(image: ImageHandle) -> ();

        /// The device's built-in kernels, one a line, each as its name and its parameters in
        /// OpenCL C: `scale(global float *x, float4 by, uint n)`. Needs
        /// [`BUILTINS`](crate::Capabilities::BUILTINS).
        ///
        /// A built-in kernel is given all the groups of a grid with no offset, and heeds only the
        /// global size. It is always checked: arguments that would take it out of bounds, such as
        /// a short or null buffer, fail the launch with [`Fault`](crate::ErrorKind::Fault).
        fn builtins(device: u32) -> String;

        /// The device's counters, one a line, each as a name, a colon and what it counts. A counter
        /// never falls. Needs [`COUNTERS`](crate::Capabilities::COUNTERS).
        fn counters(device: u32) -> String;

        /// How a kernel may be grouped. If this is left out, every field counts as 0.
        fn kernel_info(kernel: KernelHandle) -> KernelInfo;

        /// The code that has been compiled for a module so far, in a form of the target's own.
        fn save_code(module: ModuleHandle) -> Vec<u8>;

        /// Gives a module that has no kernels yet what [`save_code`](Self::save_code) returned for
        /// one with the same SPIR-V, specialization and checking, so that it need not compile. Code
        /// for another device or another release of the target is passed over, and is no error.
        fn load_code(module: ModuleHandle, code: List<'_, u8>) -> ();

        /// Makes a device of `units` compute units, at least 1, of `device`, from `first` on, and
        /// returns an index that no other live device has. It has the same capabilities and
        /// limits. Needs [`SUB_DEVICES`](crate::Capabilities::SUB_DEVICES).
        ///
        /// A device and all that are made from it can use each other's buffers, images, modules
        /// and kernels. Semaphores and command buffers stay with their own device.
        fn create_sub_device(device: u32, first: u32, units: u32) -> u32;

        /// Frees a sub-device, after its objects and its own sub-devices.
        fn destroy_sub_device(device: u32) -> ();

        /// Has a dispatch stop soon, even within an endless loop, and fail with
        /// [`Cancelled`](crate::ErrorKind::Cancelled), unless it ends first. `end` is the last of
        /// its signals, and no other dispatch signals that semaphore. Needs
        /// [`CANCELLING`](crate::Capabilities::CANCELLING).
        fn cancel(device: u32, end: Point) -> ();
    }
}
