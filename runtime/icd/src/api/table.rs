//! The calls by which a loader finds the driver, and the table through which it makes the rest.

use std::ffi::{c_char, c_void};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{cl_int, cl_uint};

use super::call::create;
use super::pointer::{In, Out};
use crate::handle::{self, Handle};
use crate::objects::platform::Platform;

#[repr(transparent)]
struct Dispatch(cl_icd_dispatch);

// SAFETY: it holds only the addresses of functions, and never changes.
unsafe impl Sync for Dispatch {}

/// Puts each function in the field of its name.
macro_rules! table {
    ($($module:ident: $($call:ident)*;)*) => {{
        // SAFETY: each field is a pointer that may be null.
        let mut table: cl_icd_dispatch = unsafe { std::mem::zeroed() };
        $($(
            // SAFETY: the function has the field's signature, with transparent types for pointers.
            table.$call = unsafe { std::mem::transmute_copy(&(super::$module::$call as *const ())) };
        )*)*
        Dispatch(table)
    }};
}

/// Only the calls that share with Direct3D are left null.
static DISPATCH: Dispatch = table! {
    platform: clGetPlatformIDs clGetPlatformInfo;
    table: clGetExtensionFunctionAddress clGetExtensionFunctionAddressForPlatform;
    device: clGetDeviceIDs clCreateSubDevices clRetainDevice clReleaseDevice clGetDeviceAndHostTimer
        clGetHostTimer;
    device_info: clGetDeviceInfo;
    context: clCreateContext clCreateContextFromType clRetainContext clReleaseContext
        clGetContextInfo clSetContextDestructorCallback;
    queue: clCreateCommandQueue clCreateCommandQueueWithProperties clSetCommandQueueProperty
        clRetainCommandQueue clReleaseCommandQueue clGetCommandQueueInfo clFlush clFinish
        clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList clEnqueueMarker clEnqueueBarrier
        clEnqueueWaitForEvents;
    event: clCreateUserEvent clSetUserEventStatus clRetainEvent clReleaseEvent clWaitForEvents
        clSetEventCallback clGetEventInfo clGetEventProfilingInfo;
    memory: clCreateBuffer clCreateBufferWithProperties clCreateSubBuffer clRetainMemObject
        clReleaseMemObject clSetMemObjectDestructorCallback clGetMemObjectInfo;
    image: clCreateImageWithProperties clCreateImage clCreateImage2D clCreateImage3D
        clGetSupportedImageFormats clGetImageInfo;
    sampler: clCreateSampler clCreateSamplerWithProperties clRetainSampler clReleaseSampler
        clGetSamplerInfo;
    transfer: clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueReadBufferRect
        clEnqueueWriteBufferRect clEnqueueReadImage clEnqueueWriteImage clEnqueueCopyBuffer
        clEnqueueCopyBufferRect clEnqueueCopyImage clEnqueueCopyImageToBuffer
        clEnqueueCopyBufferToImage clEnqueueFillBuffer clEnqueueFillImage;
    map: clEnqueueMapBuffer clEnqueueMapImage clEnqueueUnmapMemObject clEnqueueMigrateMemObjects
        clEnqueueNativeKernel;
    svm: clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill
        clEnqueueSVMMap clEnqueueSVMUnmap clEnqueueSVMMigrateMem;
    build: clBuildProgram clCompileProgram clLinkProgram clUnloadCompiler clUnloadPlatformCompiler;
    kernel: clCloneKernel clCreateKernel clCreateKernelsInProgram clReleaseKernel clRetainKernel
        clSetKernelArg clSetKernelArgSVMPointer clSetKernelExecInfo;
    kernel_info: clGetKernelArgInfo clGetKernelInfo clGetKernelSubGroupInfo
        clGetKernelSubGroupInfoKHR clGetKernelWorkGroupInfo;
    launch: clEnqueueNDRangeKernel clEnqueueTask;
    program: clCreateProgramWithBinary clCreateProgramWithBuiltInKernels clCreateProgramWithIL
        clCreateProgramWithSource clGetProgramBuildInfo clGetProgramInfo clReleaseProgram
        clRetainProgram clSetProgramReleaseCallback clSetProgramSpecializationConstant;
    absent: clGetGLContextInfoKHR clCreatePipe clCreateFromGLBuffer clCreateFromGLRenderbuffer
        clCreateFromGLTexture clCreateFromGLTexture2D clCreateFromGLTexture3D
        clCreateEventFromGLsyncKHR clCreateFromEGLImageKHR clCreateEventFromEGLSyncKHR clGetPipeInfo
        clSetDefaultDeviceCommandQueue clGetGLObjectInfo clGetGLTextureInfo
        clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects clEnqueueAcquireEGLObjectsKHR
        clEnqueueReleaseEGLObjectsKHR clCreateSubDevicesEXT clRetainDeviceEXT clReleaseDeviceEXT;
};

macro_rules! extensions {
    ($name:ident; $($module:ident: $($call:ident)*;)*) => {
        match $name {
            $($(name if name == stringify!($call).as_bytes() => super::$module::$call as _,)*)*
            _ => std::ptr::null(),
        }
    };
}

/// The function of an extension that has this name, or null.
fn extension(name: &[u8]) -> *const c_void {
    match name {
        b"clIcdGetPlatformIDsKHR" => super::platform::clGetPlatformIDs as _,
        b"clCreateCommandQueueWithPropertiesKHR" => {
            super::queue::clCreateCommandQueueWithProperties as _
        }
        b"clCreateProgramWithILKHR" => super::program::clCreateProgramWithIL as _,
        b"raddle_register_splitter" => raddle::scheduler::c::raddle_register_splitter as _,
        b"raddle_unregister_splitter" => raddle::scheduler::c::raddle_unregister_splitter as _,
        _ => extensions! { name;
            platform: clGetPlatformInfo;
            command_buffer: clCreateCommandBufferKHR clFinalizeCommandBufferKHR
                clRetainCommandBufferKHR clReleaseCommandBufferKHR clEnqueueCommandBufferKHR
                clGetCommandBufferInfoKHR;
            record: clCommandBarrierWithWaitListKHR clCommandCopyBufferKHR
                clCommandCopyBufferRectKHR clCommandCopyImageKHR clCommandCopyImageToBufferKHR
                clCommandCopyBufferToImageKHR clCommandFillBufferKHR clCommandFillImageKHR
                clCommandSVMMemcpyKHR clCommandSVMMemFillKHR clCommandNDRangeKernelKHR;
        },
    }
}

extern "C" fn clGetExtensionFunctionAddress(name: In<c_char>) -> *const c_void {
    name.text().map_or(std::ptr::null(), |name| extension(name.to_bytes()))
}

extern "C" fn clGetExtensionFunctionAddressForPlatform(
    platform: Handle<Platform>,
    name: In<c_char>,
) -> *const c_void {
    create(Out::NOWHERE, || platform.get().map(|_| clGetExtensionFunctionAddress(name)))
}

// The library exports no other call of OpenCL's. The table holds neither of these, since the
// system's linker may bind an exported name to the loader's function of that name.

#[unsafe(export_name = "clIcdGetPlatformIDsKHR")]
extern "C" fn exported_platforms(
    room: cl_uint,
    platforms: Out<Handle<Platform>>,
    count: Out<cl_uint>,
) -> cl_int {
    open();
    super::platform::clGetPlatformIDs(room, platforms, count)
}

#[unsafe(export_name = "clGetExtensionFunctionAddress")]
extern "C" fn exported_address(name: In<c_char>) -> *const c_void {
    open();
    clGetExtensionFunctionAddress(name)
}

fn open() {
    handle::DISPATCH.get_or_init(|| std::ptr::from_ref(&DISPATCH).expose_provenance());
}
