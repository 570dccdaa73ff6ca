//! Making images.

use std::ffi::c_void;

use opencl_sys::*;
use raddle::{ChannelOrder, ChannelType, Format, ImageAccess, ImageKind};

use super::call::{create, status};
use super::info::{Value, unknown};
use super::memory::{allocate, check_flags, inherited_flags, no_properties};
use super::pointer::{In, Out};
use crate::error::{Error, Result, ensure, refuse};
use crate::handle::{Handle, Shared};
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::objects::memory::{Memory, Texels};

/// `cl_image_desc`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Description {
    kind: cl_mem_object_type,
    width: usize,
    height: usize,
    depth: usize,
    layers: usize,
    row_pitch: usize,
    slice_pitch: usize,
    mip_levels: cl_uint,
    samples: cl_uint,
    parent: Handle<Memory>,
}

/// The context's devices that have images, of which there must be one.
pub fn imaging(context: &Context) -> Result<impl Iterator<Item = &Shared<Device>> + Clone> {
    let devices = context.devices.iter().filter(|device| device.has_images());
    ensure!(devices.clone().next().is_some(), CL_INVALID_OPERATION, "no device has images");
    Ok(devices)
}

/// Whether any of the context's devices takes such an image, for the uses that `flags` allow.
fn is_supported(context: &Context, flags: cl_mem_flags, kind: ImageKind, format: Format) -> bool {
    let needed = match flags {
        _ if flags & CL_MEM_KERNEL_READ_AND_WRITE != 0 => ImageAccess::READ_WRITE,
        _ if flags & CL_MEM_READ_ONLY != 0 => ImageAccess::READ,
        _ if flags & CL_MEM_WRITE_ONLY != 0 => ImageAccess::WRITE,
        _ => ImageAccess::READ | ImageAccess::WRITE,
    };
    let is_offered = match format.order() {
        // OpenCL C has types for these depth images alone.
        ChannelOrder::Depth => matches!(kind, ImageKind::D2 | ImageKind::D2Array),
        // Their border is transparent in the specification and opaque in Khronos's suite, so a
        // program can count on neither.
        ChannelOrder::Rgbx | ChannelOrder::Srgbx => false,
        _ => true,
    };
    let takes = |device: &Shared<Device>| {
        device.has_images()
            && device.image_access(kind, format).is_ok_and(|has| has.contains(needed))
    };
    is_offered && context.devices.iter().any(takes)
}

fn read_format(format: In<cl_image_format>) -> Result<Format> {
    let Some(format) = format.get() else {
        refuse!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is null");
    };
    let (order, channels) = (format.image_channel_order, format.image_channel_data_type);
    let known = ChannelOrder::from_code(order).zip(ChannelType::from_code(channels));
    let is_opencl = [CL_Rx, CL_RGx].contains(&order) && ChannelType::from_code(channels).is_some();
    known.and_then(|(order, channels)| Format::new(order, channels)).ok_or_else(|| {
        let code = if is_opencl {
            CL_IMAGE_FORMAT_NOT_SUPPORTED
        } else {
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR
        };
        Error::new(
            code,
            format_args!("there is no format of order {order:#x} and type {channels:#x}"),
        )
    })
}

fn raw_format(format: Format) -> [cl_uint; 2] {
    [format.order().code(), format.channel_type().code()]
}

/// Checks the sizes and the pitches, and gives the bytes that the image takes too.
fn lay_out(context: &Context, format: Format, given: &Description) -> Result<(Texels, usize)> {
    let Description { width, height, depth, layers, row_pitch, slice_pitch, .. } = *given;
    let Some(kind) = ImageKind::from_code(given.kind) else {
        refuse!(CL_INVALID_IMAGE_DESCRIPTOR, "{:#x} is no type of image", given.kind);
    };
    let is_plain = given.mip_levels == 0 && given.samples == 0;
    ensure!(is_plain, CL_INVALID_IMAGE_DESCRIPTOR, "an image has no mip levels or samples");
    let extent = match kind {
        ImageKind::D1 | ImageKind::D1Buffer => [width, 1, 1],
        ImageKind::D1Array => [width, layers, 1],
        ImageKind::D2 => [width, height, 1],
        ImageKind::D2Array => [width, height, layers],
        _ => [width, height, depth],
    };
    let fits = |device: &Shared<Device>| {
        let limits = device.image_limits(kind);
        extent.iter().zip(limits).all(|(side, limit)| (1..=limit).contains(side))
    };
    ensure!(
        imaging(context)?.any(fits),
        CL_INVALID_IMAGE_SIZE,
        "no device takes a {kind} of {extent:?}"
    );

    let pitch = |given: usize, least: usize, unit: usize| match given {
        0 => Ok(least),
        _ if given >= least && given.is_multiple_of(unit) => Ok(given),
        _ => refuse!(
            CL_INVALID_IMAGE_DESCRIPTOR,
            "the pitch {given} is not a multiple of {unit} that is {least} or more"
        ),
    };
    let row = pitch(row_pitch, width * format.size(), format.size())?;
    let slice = |rows: usize| pitch(slice_pitch, row.saturating_mul(rows), row);
    let pitches = match kind {
        ImageKind::D1Array => [slice(1)?, slice(1)?.saturating_mul(layers)],
        ImageKind::D2Array | ImageKind::D3 => [row, slice(height)?],
        _ => [row, row.saturating_mul(extent[1])],
    };
    let made = context.homes.iter().map(|_| Default::default()).collect();
    let texels = Texels { kind, format, extent, row_pitch: row, pitches, made };
    Ok((texels, pitches[1].saturating_mul(extent[2])))
}

/// Whether an image of one format may show the texels of one of the other.
fn is_view(view: Format, original: Format) -> bool {
    use ChannelOrder::*;
    const PAIRS: [(ChannelOrder, ChannelOrder); 3] = [(Sbgra, Bgra), (Srgba, Rgba), (Depth, R)];
    let (a, b) = (view.order(), original.order());
    let suits = a == b || PAIRS.contains(&(a, b)) || PAIRS.contains(&(b, a));
    suits && view.channel_type() == original.channel_type()
}

fn new_image(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: Option<Description>,
    pointer: *mut c_void,
) -> Result<Handle<Memory>> {
    let (context, properties) = (context.get()?, no_properties(properties)?);
    imaging(&context).map(drop)?;
    check_flags(flags)?;
    let format = read_format(format)?;
    let Some(mut given) = description else {
        refuse!(CL_INVALID_IMAGE_DESCRIPTOR, "the description is null");
    };
    let parent =
        (!given.parent.is_null()).then(|| given.parent.get_or(CL_INVALID_IMAGE_DESCRIPTOR));
    let parent = parent.transpose()?;
    let original = parent.as_ref().and_then(|parent| parent.image.as_ref());
    if let Some(original) = original.filter(|_| given.row_pitch == 0) {
        given.row_pitch = original.row_pitch;
    }
    let (texels, size) = lay_out(&context, format, &given)?;
    let kind = texels.kind;
    let flags = parent.as_ref().map_or(Ok(flags), |parent| inherited_flags(parent, flags))?;
    let is_supported = is_supported(&context, flags, kind, format);
    ensure!(is_supported, CL_IMAGE_FORMAT_NOT_SUPPORTED, "no device has a {kind} of {format}");

    let Some(parent) = parent.clone() else {
        ensure!(
            kind != ImageKind::D1Buffer,
            CL_INVALID_IMAGE_DESCRIPTOR,
            "a {kind} needs a buffer"
        );
        let is_pitched = given.row_pitch > 0 || given.slice_pitch > 0;
        ensure!(
            !is_pitched || !pointer.is_null(),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "pitches need a host pointer"
        );
        return allocate(
            context,
            properties,
            flags,
            (size, CL_INVALID_IMAGE_SIZE),
            pointer,
            Some(texels),
        );
    };
    context.check_owns(&parent.context, "the memory object of the description")?;
    ensure!(pointer.is_null(), CL_INVALID_HOST_PTR, "its memory is that of another object");
    let suits = match original {
        None => matches!(kind, ImageKind::D1Buffer | ImageKind::D2),
        Some(old) => {
            (kind, old.kind, old.extent, old.pitches)
                == (ImageKind::D2, kind, texels.extent, texels.pitches)
        }
    };
    ensure!(suits, CL_INVALID_IMAGE_DESCRIPTOR, "this {kind} cannot lie in that memory object");
    if let Some(Texels { format: old, .. }) = original {
        ensure!(
            is_view(format, *old),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "{old} cannot be seen as {format}"
        );
    }
    let has = parent.size;
    ensure!(size <= has, CL_INVALID_IMAGE_SIZE, "it needs {size} bytes, but its buffer has {has}");
    Ok(Memory::within(parent, flags, properties, 0..size, Some(texels)).give())
}

pub extern "C" fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<Description>,
    pointer: *mut c_void,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create(code, || new_image(context, properties, flags, format, description.get(), pointer))
}

pub extern "C" fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<Description>,
    pointer: *mut c_void,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create(code, || new_image(context, In::NULL, flags, format, description.get(), pointer))
}

/// The calls of OpenCL 1.0 have no description, so a bad pitch there is a bad size.
fn without_description(error: Error) -> Error {
    match error.code {
        CL_INVALID_IMAGE_DESCRIPTOR => Error { code: CL_INVALID_IMAGE_SIZE, ..error },
        _ => error,
    }
}

pub extern "C" fn clCreateImage2D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    pointer: *mut c_void,
    code: Out<cl_int>,
) -> Handle<Memory> {
    let kind = CL_MEM_OBJECT_IMAGE2D;
    let given = Some(Description { kind, width, height, row_pitch, ..Description::default() });
    create(code, || {
        new_image(context, In::NULL, flags, format, given, pointer).map_err(without_description)
    })
}

pub extern "C" fn clCreateImage3D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    pointer: *mut c_void,
    code: Out<cl_int>,
) -> Handle<Memory> {
    let plain = Description { kind: CL_MEM_OBJECT_IMAGE3D, ..Description::default() };
    let given = Some(Description { width, height, depth, row_pitch, slice_pitch, ..plain });
    create(code, || {
        new_image(context, In::NULL, flags, format, given, pointer).map_err(without_description)
    })
}

pub extern "C" fn clGetSupportedImageFormats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    kind: cl_mem_object_type,
    room: cl_uint,
    formats: Out<[cl_uint; 2]>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        let context = context.get()?;
        check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        let Some(kind) = ImageKind::from_code(kind) else {
            refuse!(CL_INVALID_VALUE, "{kind:#x} is no type of image");
        };
        ensure!(room > 0 || formats.is_null(), CL_INVALID_VALUE, "the list has no room");
        let found = Format::all().filter(|&format| is_supported(&context, flags, kind, format));
        let found: Vec<_> = found.map(raw_format).collect();
        count.set(found.len() as cl_uint);
        formats.fill(room as usize, found);
        Ok(())
    })
}

pub extern "C" fn clGetImageInfo(
    image: Handle<Memory>,
    name: cl_image_info,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let image = image.get()?;
        let texels @ Texels { kind, format, extent, .. } = image.texels()?;
        let side = |axis: usize| if axis < kind.dimensions() { extent[axis] } else { 0 };
        let value: Value = match name {
            CL_IMAGE_FORMAT => raw_format(*format)[..].into(),
            CL_IMAGE_ELEMENT_SIZE => format.size().into(),
            CL_IMAGE_ROW_PITCH => texels.row_pitch.into(),
            CL_IMAGE_SLICE_PITCH => texels.slice_pitch().into(),
            CL_IMAGE_WIDTH => side(0).into(),
            CL_IMAGE_HEIGHT => side(1).into(),
            CL_IMAGE_DEPTH => side(2).into(),
            CL_IMAGE_ARRAY_SIZE if kind.is_array() => extent[kind.dimensions()].into(),
            CL_IMAGE_ARRAY_SIZE => 0usize.into(),
            CL_IMAGE_BUFFER => image.parent.as_ref().filter(|parent| parent.image.is_none()).into(),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => 0u32.into(),
            _ => return Err(unknown(name)),
        };
        value.reply(room, to, size)
    })
}
