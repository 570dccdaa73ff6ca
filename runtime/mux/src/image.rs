//! Images and samplers. Kinds, formats and modes have the numbers that OpenCL gives them.

/// The shape and format of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct ImageInfo {
    /// Its dimensions, and whether it has layers.
    pub kind: ImageKind,
    /// What each texel holds.
    pub format: Format,
    /// Texels in each dimension, then the layers of an array, then 1s. None is 0.
    pub size: [u64; 3],
}

/// The dimensions of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum ImageKind {
    /// A row.
    D1 = 0x10F4,
    /// Layers of a row each.
    D1Array = 0x10F5,
    /// A row that lies in a buffer.
    D1Buffer = 0x10F6,
    /// A plane.
    D2 = 0x10F1,
    /// Layers of a plane each.
    D2Array = 0x10F3,
    /// A volume.
    D3 = 0x10F2,
}

/// What a texel holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Format {
    /// A `cl_channel_order`, such as `CL_RGBA`, 0x10B5.
    pub order: u32,
    /// A `cl_channel_type`, such as `CL_UNORM_INT8`, 0x10D2.
    pub channel_type: u32,
    /// The size of a texel, which follows from the other two.
    pub bytes: u32,
}

bitflags::bitflags! {
    /// What kernels can do with images of some kind and format. With none, no such image is made.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct ImageAccess: u32 {
        /// Take it as `read_only`.
        const READ = 1;
        /// Take it as `write_only`.
        const WRITE = 1 << 1;
        /// Take it as `read_write`.
        const READ_WRITE = 1 << 2;
    }
}

/// How a kernel reads an image. It is plain data, so a target that needs an object keeps a table.
///
/// It is the sum of OpenCL C's flags: 1 if coordinates are normalized; 0, 2, 4, 6 or 8 for no
/// addressing, clamping to the edge, clamping, repeating or mirrored repeating, of which the last
/// two need normalized coordinates; and 0x10 for the nearest texel or 0x20 for linear filtering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Sampler(pub u32);
