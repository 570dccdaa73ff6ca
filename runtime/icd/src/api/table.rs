//! The table through which the loader calls the driver.

use opencl_sys::cl_icd::cl_icd_dispatch;

#[repr(transparent)]
pub struct Dispatch(cl_icd_dispatch);

// SAFETY: it holds only the addresses of functions, and never changes.
unsafe impl Sync for Dispatch {}

/// Puts each function in the field of its name.
macro_rules! table {
    ($($module:ident: $($call:ident)*;)*) => {{
        // SAFETY: each field is a pointer that may be null.
        #[allow(unused_mut)]
        let mut table: cl_icd_dispatch = unsafe { std::mem::zeroed() };
        $($(
            // SAFETY: the function has the field's signature, with transparent types for pointers.
            table.$call = unsafe { std::mem::transmute_copy(&(super::$module::$call as *const ())) };
        )*)*
        Dispatch(table)
    }};
}

pub static DISPATCH: Dispatch = table! {
    build: clBuildProgram clCompileProgram clLinkProgram clUnloadCompiler clUnloadPlatformCompiler;
    kernel: clCloneKernel clCreateKernel clCreateKernelsInProgram clReleaseKernel clRetainKernel
        clSetKernelArg clSetKernelArgSVMPointer clSetKernelExecInfo;
    kernel_info: clGetKernelArgInfo clGetKernelInfo clGetKernelSubGroupInfo
        clGetKernelSubGroupInfoKHR clGetKernelWorkGroupInfo;
    launch: clEnqueueNDRangeKernel clEnqueueTask;
    program: clCreateProgramWithBinary clCreateProgramWithBuiltInKernels clCreateProgramWithIL
        clCreateProgramWithSource clGetProgramBuildInfo clGetProgramInfo clReleaseProgram
        clRetainProgram clSetProgramReleaseCallback clSetProgramSpecializationConstant;
};
