//! What a kernel takes and needs, as a caller sees it.

use crate::image::ImageType;
use crate::ir::{Space, Type};

/// The outside of a kernel.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Signature {
    /// The entry point's name.
    pub name: String,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter>,
    /// The only local size that it may be launched with, if it names one.
    pub required_local_size: Option<[u32; 3]>,
    /// The only size of sub-groups that it may run in, if it names one.
    pub required_sub_group_size: Option<u32>,
    /// Bytes of local memory that it declares, beside those passed as arguments.
    pub local_bytes: u64,
    /// Bytes of private variables that one work-item holds at most.
    pub private_bytes: u64,
    /// Whether it can tell how work-items are grouped: by a barrier, local memory, a group
    /// operation, or a query of a local id, group id or group size.
    pub observes_groups: bool,
    /// Whether it was compiled for groups that are never short, as OpenCL C 1.x is. Raddle runs it
    /// in short ones all the same.
    pub uniform_groups: bool,
    /// The attributes in its source, with spaces between, such as `vec_type_hint(int4)`.
    pub attributes: String,
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name, where the module kept it.
    pub name: Option<String>,
    /// How it is passed.
    pub kind: ParameterKind,
    /// The value's type, or the type that the pointer points to. That of an image or a sampler is
    /// opaque, with size 0.
    pub data: DataType,
    /// Its type as its source spells it, such as `uint*`, where the module kept that.
    pub type_name: Option<String>,
    /// Those of `const`, `restrict` and `volatile` that the source gives a pointer, likewise.
    pub qualifiers: String,
}

impl Parameter {
    /// A parameter of a kernel that no module describes.
    pub fn new(name: Option<String>, kind: ParameterKind, data: DataType) -> Self {
        Self { name, kind, data, type_name: None, qualifiers: String::new() }
    }
}

/// How a parameter is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// As bytes.
    Value,
    /// As a buffer in global or constant memory.
    Buffer(Space),
    /// As a size: each work-group gets that much local memory.
    Local,
    /// As an image.
    Image(ImageType),
    /// As a sampler.
    Sampler,
}

/// The layout of data in memory. Integers have a width but no sign.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum DataType {
    /// Not stated by the module, or nested too deeply to be of use to a caller.
    Opaque {
        /// Its size in bytes, or 0 if that is unknown too.
        size: u64,
    },
    /// One number or pointer.
    Scalar(Type),
    /// 2 to 16 numbers. Three take the room of four.
    Vector(Type, u32),
    /// Elements in a row.
    Array(Box<DataType>, u64),
    /// Fields at stated offsets.
    Struct {
        /// Each field's offset in bytes, and its type.
        fields: Vec<(u64, DataType)>,
        /// The size in bytes, padding included.
        size: u64,
    },
}

impl DataType {
    /// The size in bytes, padding included.
    pub fn size(&self) -> u64 {
        match self {
            Self::Scalar(ty) => ty.size(),
            Self::Vector(ty, count) => ty.size() * u64::from(count.next_power_of_two()),
            Self::Array(element, count) => element.size().saturating_mul(*count),
            Self::Opaque { size } | Self::Struct { size, .. } => *size,
        }
    }
}

/// A constant whose value the caller may set when the module is read.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SpecConstant {
    /// Its `SpecId`.
    pub id: u32,
    /// Its name, where the module kept it.
    pub name: Option<String>,
    /// Its type.
    pub ty: Type,
    /// The bits of the value that it has when none is given.
    pub default: u64,
}
