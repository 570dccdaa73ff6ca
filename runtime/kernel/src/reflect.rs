//! What a kernel takes and needs, as a caller sees it.

use std::fmt;

use crate::image::ImageType;
use crate::types::{Space, Type};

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
    /// Whether it is a Vulkan compute shader. Then it has a required local size, and each of its
    /// parameters has a [`Binding`].
    pub is_shader: bool,
}

impl Signature {
    /// The index of the parameter that has `name` as its own, or else among its other names.
    pub fn position(&self, name: &str) -> Option<usize> {
        let all = || self.parameters.iter();
        let own = all().position(|parameter| parameter.name.as_deref() == Some(name));
        own.or_else(|| {
            all().position(|parameter| parameter.other_names.iter().any(|it| it == name))
        })
    }

    /// The grid that a launch of `global` work-items has. Vulkan has no short groups, so a shader
    /// that could tell gets whole ones.
    pub fn grid_for(&self, global: [u64; 3]) -> [u64; 3] {
        match self.required_local_size {
            Some(local) if self.is_shader && self.observes_groups => std::array::from_fn(|d| {
                global[d].checked_next_multiple_of(local[d].into()).unwrap_or(u64::MAX)
            }),
            _ => global,
        }
    }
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
    /// Where a shader finds it.
    pub binding: Option<Binding>,
    /// What else a shader calls it: by its block, its only member, another variable at the same
    /// binding, or `SET.BINDING`.
    pub other_names: Vec<String>,
    /// The least size of its buffer: that of a shader's block, with an empty run-time array.
    pub least_bytes: u64,
}

impl Parameter {
    /// A parameter of a kernel that no module describes.
    pub fn new(name: Option<String>, kind: ParameterKind, data: DataType) -> Self {
        let (type_name, qualifiers, binding, other_names, least_bytes) = Default::default();
        Self { name, kind, data, type_name, qualifiers, binding, other_names, least_bytes }
    }
}

/// Where a shader finds a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Binding {
    /// In a descriptor set.
    Descriptor {
        /// Its `DescriptorSet`.
        set: u32,
        /// Its `Binding`.
        binding: u32,
        /// Its index, if the binding is an array of descriptors, or else 0.
        element: u32,
        /// What the descriptor holds.
        kind: DescriptorKind,
    },
    /// Among the push constants. A buffer there is given as its address.
    PushConstant {
        /// Its distance in bytes from their start.
        offset: u32,
        /// The bytes that it takes there: the argument's, without the padding at its end.
        size: u32,
    },
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Descriptor { set, binding, .. } => write!(f, "set {set}, binding {binding}"),
            Self::PushConstant { offset, .. } => write!(f, "push constant at byte {offset}"),
        }
    }
}

/// The type of a descriptor, by Vulkan's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "they are Vulkan's")]
pub enum DescriptorKind {
    StorageBuffer,
    UniformBuffer,
    StorageImage,
    SampledImage,
    Sampler,
    /// It is two parameters in a row: the image, then the sampler.
    CombinedImageSampler,
    StorageTexelBuffer,
    UniformTexelBuffer,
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
