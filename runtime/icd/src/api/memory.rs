//! Making buffers, and the calls on memory objects of any kind.

use std::ffi::c_void;

use opencl_sys::*;

use super::call::{create, status};
use super::context::add_destructor;
use super::info::{Value, unknown};
use super::pointer::{In, Out};
use crate::error::{Result, ensure, refuse};
use crate::handle::{Destructor, Handle, Shared};
use crate::lock;
use crate::objects::context::Context;
use crate::objects::device::BASE_ALIGNMENT;
use crate::objects::memory::{Memory, Texels};
use crate::objects::storage::{Source, Storage};
use crate::user_data::UserData;

/// The groups of flags. The first two take one flag at most.
pub const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_POINTER: cl_mem_flags =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

pub fn check_flags(flags: cl_mem_flags) -> Result<()> {
    let unknown = flags & !(KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER);
    ensure!(unknown == 0, CL_INVALID_VALUE, "a memory object has no flags {unknown:#x}");
    let conflicts = (flags & KERNEL_ACCESS).count_ones() > 1
        || (flags & HOST_ACCESS).count_ones() > 1
        || flags & CL_MEM_USE_HOST_PTR != 0 && flags & HOST_POINTER != CL_MEM_USE_HOST_PTR;
    ensure!(!conflicts, CL_INVALID_VALUE, "the flags {flags:#x} exclude each other");
    Ok(())
}

/// The flags of an object that lies in `parent`, which may narrow its access but not widen it.
pub fn inherited_flags(parent: &Memory, flags: cl_mem_flags) -> Result<cl_mem_flags> {
    check_flags(flags)?;
    ensure!(flags & HOST_POINTER == 0, CL_INVALID_VALUE, "its memory is that of another object");
    let mut all = parent.flags & HOST_POINTER;
    for group in [KERNEL_ACCESS, HOST_ACCESS] {
        let (old, new) = (parent.flags & group, flags & group);
        let narrows =
            matches!(old, 0 | CL_MEM_READ_WRITE) || [0, old, CL_MEM_HOST_NO_ACCESS].contains(&new);
        ensure!(
            narrows,
            CL_INVALID_VALUE,
            "the flag {new:#x} allows more than its parent's {old:#x}"
        );
        all |= if new == 0 { old } else { new };
    }
    Ok(all)
}

/// The list as it was given. No property is defined for memory objects.
pub fn no_properties(properties: In<cl_mem_properties>) -> Result<Vec<cl_mem_properties>> {
    match properties.get() {
        None => Ok(Vec::new()),
        Some(0) => Ok(vec![0]),
        Some(name) => refuse!(CL_INVALID_PROPERTY, "a memory object has no property {name:#x}"),
    }
}

/// A memory object with a storage of its own. A `size` that no device allows fails with `too_large`.
pub fn allocate(
    context: Shared<Context>,
    properties: Vec<cl_mem_properties>,
    flags: cl_mem_flags,
    (size, too_large): (usize, cl_int),
    pointer: *mut c_void,
    image: Option<Texels>,
) -> Result<Handle<Memory>> {
    check_flags(flags)?;
    let most = context.largest_allocation();
    ensure!((1..=most).contains(&size), too_large, "it has {size} bytes, not from 1 to {most}");
    let source = match (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR), pointer.is_null()) {
        (0, true) => Source::Nowhere,
        (0, false) => refuse!(CL_INVALID_HOST_PTR, "there is a host pointer, but no flag uses it"),
        (_, true) => refuse!(CL_INVALID_HOST_PTR, "the flags need a host pointer, but it is null"),
        (CL_MEM_USE_HOST_PTR, _) => Source::Used(pointer.cast()),
        _ => Source::Copied(pointer.cast()),
    };
    let room = if pointer.is_null() { None } else { context.svm_from(pointer.addr()) };
    let fits = room.is_none_or(|room| size <= room);
    ensure!(fits, too_large, "its {size} bytes pass the end of the shared virtual memory");
    // SAFETY: the program vouches for its pointer, for this size and as long as the flags say.
    let storage = unsafe { Storage::new(&context.homes, size, source) }?;
    let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
    Ok(Memory::whole(context, flags, properties, storage, size, image).give())
}

pub extern "C" fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    pointer: *mut c_void,
    code: Out<cl_int>,
) -> Handle<Memory> {
    let size = (size, CL_INVALID_BUFFER_SIZE);
    create(code, || allocate(context.get()?, Vec::new(), flags, size, pointer, None))
}

pub extern "C" fn clCreateBufferWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    pointer: *mut c_void,
    code: Out<cl_int>,
) -> Handle<Memory> {
    let size = (size, CL_INVALID_BUFFER_SIZE);
    create(code, || {
        allocate(context.get()?, no_properties(properties)?, flags, size, pointer, None)
    })
}

pub extern "C" fn clCreateSubBuffer(
    buffer: Handle<Memory>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<cl_buffer_region>,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create(code, || {
        let parent = buffer.get()?;
        let is_whole = parent.image.is_none() && parent.parent.is_none();
        ensure!(is_whole, CL_INVALID_MEM_OBJECT, "only a whole buffer has sub-buffers");
        let flags = inherited_flags(&parent, flags)?;
        ensure!(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "{kind:#x} is no region");
        let cl_buffer_region { origin, size } = region.required("the region")?;
        ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the region is empty");
        check_range(&parent, origin, size)?;
        ensure!(
            origin.is_multiple_of(BASE_ALIGNMENT),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "it starts at {origin}, which is no multiple of {BASE_ALIGNMENT}"
        );
        Ok(Memory::within(parent, flags, Vec::new(), origin..origin + size, None).give())
    })
}

/// Fails unless `size` bytes from `start` on lie within `buffer`.
pub fn check_range(buffer: &Memory, start: usize, size: usize) -> Result<()> {
    let (fits, has) = (start.checked_add(size).is_some_and(|end| end <= buffer.size), buffer.size);
    ensure!(fits, CL_INVALID_VALUE, "{size} bytes from {start} on do not lie in a buffer of {has}");
    Ok(())
}

pub extern "C" fn clRetainMemObject(memory: Handle<Memory>) -> cl_int {
    status(|| memory.retain())
}

pub extern "C" fn clReleaseMemObject(memory: Handle<Memory>) -> cl_int {
    status(|| memory.release())
}

pub extern "C" fn clSetMemObjectDestructorCallback(
    memory: Handle<Memory>,
    function: Option<Destructor<Memory>>,
    data: UserData,
) -> cl_int {
    status(|| add_destructor(memory, function, data))
}

pub extern "C" fn clGetMemObjectInfo(
    memory: Handle<Memory>,
    name: cl_mem_info,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let memory = memory.get()?;
        let given = memory.is(CL_MEM_USE_HOST_PTR).then(|| memory.host().addr());
        let value: Value = match name {
            CL_MEM_TYPE => {
                memory.image.as_ref().map_or(CL_MEM_OBJECT_BUFFER, |i| i.kind.code()).into()
            }
            CL_MEM_FLAGS => memory.flags.into(),
            CL_MEM_SIZE => memory.size.into(),
            CL_MEM_HOST_PTR => given.unwrap_or(0).into(),
            CL_MEM_MAP_COUNT => (lock(&memory.mappings).len() as cl_uint).into(),
            CL_MEM_REFERENCE_COUNT => memory.references().into(),
            CL_MEM_CONTEXT => memory.context.handle().into(),
            CL_MEM_ASSOCIATED_MEMOBJECT => memory.parent.as_ref().into(),
            CL_MEM_OFFSET => memory.image.as_ref().map_or(memory.offset, |_| 0).into(),
            CL_MEM_USES_SVM_POINTER => {
                given.and_then(|at| memory.context.svm_from(at)).is_some().into()
            }
            CL_MEM_PROPERTIES => memory.properties[..].into(),
            _ => return Err(unknown(name)),
        };
        value.reply(room, to, size)
    })
}
