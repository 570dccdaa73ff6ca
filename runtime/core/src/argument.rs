//! A kernel's arguments, and whether they suit its parameters.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use raddle_kernel::image::{Access, Sampler};
use raddle_kernel::ir::Type;
use raddle_kernel::reflect::{Binding, DataType, Parameter, ParameterKind, Signature};
use raddle_mux::{Capabilities, ImageAccess, List};
use smallvec::SmallVec;

use crate::usage::Usage;
use crate::{Error, Image, Kernel, Mode, Number, Region, Result};

/// One argument of a launch. It is made from a `&Buffer`, a [`Region`], an `&Image`, a
/// [`Sampler`], a number, or an array of numbers for a vector.
#[derive(Clone, Debug)]
pub struct Argument(Kind);

/// Most values need no allocation.
type Bytes = SmallVec<[u8; 16]>;

#[derive(Clone, Debug)]
enum Kind {
    /// A scalar or a vector, with the padding of its last lane.
    Numbers {
        ty: Type,
        count: usize,
        bytes: Bytes,
    },
    Bytes(Bytes),
    Buffer(Region),
    Null,
    Local(u128),
    Image(Image),
    Sampler(Sampler),
    /// An address that is not null, with its provenance exposed.
    Pointer(usize),
}

impl Argument {
    /// A struct, or any other value. Only its size is checked.
    pub fn value(value: &impl Pod) -> Self {
        Self::bytes(bytemuck::bytes_of(value))
    }

    /// The bytes of a value, padding included. Only their number is checked.
    pub fn bytes(bytes: &[u8]) -> Self {
        Self(Kind::Bytes(Bytes::from_slice(bytes)))
    }

    /// Local memory for `count` elements, which each work-group gets for itself.
    pub fn local<T>(count: usize) -> Self {
        Self(Kind::Local(count as u128 * size_of::<T>() as u128))
    }

    /// A null pointer in place of a buffer.
    pub fn null() -> Self {
        Self(Kind::Null)
    }

    /// A pointer in place of a buffer, which only an unchecked launch takes. It points into memory
    /// that the launch [`reaches`](crate::Launch::reaches) or, on a device with
    /// [`SYSTEM_ADDRESSES`](crate::Capabilities::SYSTEM_ADDRESSES), anywhere.
    pub fn pointer<T>(pointer: *const T) -> Self {
        if pointer.is_null() {
            Self::null()
        } else {
            Self(Kind::Pointer(pointer.expose_provenance()))
        }
    }

    pub(crate) fn address(&self) -> Option<usize> {
        if let Kind::Pointer(address) = self.0 { Some(address) } else { None }
    }

    pub(crate) fn usage(&self) -> Option<&Arc<Usage>> {
        match &self.0 {
            Kind::Buffer(region) => Some(region.usage()),
            Kind::Image(image) => Some(image.usage()),
            _ => None,
        }
    }

    pub(crate) fn raw(&self) -> raddle_mux::Argument<'_> {
        match &self.0 {
            Kind::Numbers { bytes, .. } | Kind::Bytes(bytes) => {
                raddle_mux::Argument::Value(List::new(bytes))
            }
            Kind::Buffer(region) => raddle_mux::Argument::Buffer(region.raw()),
            Kind::Null => raddle_mux::Argument::Null,
            Kind::Local(size) => raddle_mux::Argument::Local(*size as u64),
            Kind::Image(image) => raddle_mux::Argument::Image(image.handle()),
            Kind::Sampler(sampler) => {
                raddle_mux::Argument::Sampler(raddle_mux::Sampler(sampler.bits()))
            }
            Kind::Pointer(address) => {
                raddle_mux::Argument::Address(std::ptr::with_exposed_provenance_mut(*address))
            }
        }
    }

    fn suits(&self, parameter: &Parameter) -> bool {
        let data = &parameter.data;
        match (&self.0, parameter.kind) {
            (Kind::Numbers { ty, count, bytes }, ParameterKind::Value) => match *data {
                DataType::Scalar(wanted) => *count == 1 && stands_for(*ty, wanted),
                DataType::Vector(wanted, lanes) => {
                    *count == lanes as usize && stands_for(*ty, wanted)
                }
                DataType::Opaque { size } => bytes.len() as u64 == size,
                _ => false,
            },
            (Kind::Bytes(bytes), ParameterKind::Value) => bytes.len() as u64 == data.size(),
            (Kind::Buffer(region), ParameterKind::Buffer(_)) => {
                match (region.element(), numbers_in(data)) {
                    (None, _) | (_, None | Some(Type::I8)) => true,
                    (Some(given), Some(wanted)) => stands_for(given, wanted),
                }
            }
            (Kind::Null | Kind::Pointer(_), ParameterKind::Buffer(_)) => true,
            (Kind::Image(image), ParameterKind::Image(ty)) => {
                ty.accepts(image.kind(), image.format())
            }
            (Kind::Sampler(sampler), ParameterKind::Sampler) => sampler.is_valid(),
            (Kind::Local(size), ParameterKind::Local) => *size > 0,
            _ => false,
        }
    }
}

/// Whether a number of type `given` will do for `wanted`. Programs often hold halves as bits.
fn stands_for(given: Type, wanted: Type) -> bool {
    given == wanted
        || matches!(
            (given, wanted),
            (Type::I8, Type::Bool) | (Type::I16, Type::F16) | (Type::I64, Type::Ptr(_))
        )
}

fn numbers_in(data: &DataType) -> Option<Type> {
    match data {
        DataType::Scalar(ty) | DataType::Vector(ty, _) => Some(*ty),
        DataType::Array(element, _) => numbers_in(element),
        _ => None,
    }
}

/// What a pointer to `data` must be a multiple of. A struct may be packed.
fn alignment(data: &DataType, by_lane: bool) -> u64 {
    match data {
        DataType::Vector(lane, _) if by_lane => lane.size(),
        DataType::Scalar(_) | DataType::Vector(..) => data.size().max(1),
        DataType::Array(element, _) => alignment(element, by_lane),
        _ => 1,
    }
}

/// The error for a launch of `given` arguments, where that is not one for each parameter.
pub(crate) fn miscounted(signature: &Signature, given: usize) -> Error {
    let describe = |parameter: &Parameter| match &parameter.name {
        Some(name) => format!("{name} ({})", wanted(parameter)),
        None => wanted(parameter),
    };
    let list: Vec<_> = signature.parameters.iter().map(describe).collect();
    Error::ArgumentCount {
        kernel: signature.name.clone(),
        expected: list.len(),
        given,
        parameters: if list.is_empty() { "none".into() } else { list.join(", ") },
    }
}

/// The error for a parameter that has no argument, if it is a shader's.
pub(crate) fn unbound(signature: &Signature, index: usize) -> Option<Error> {
    let parameter = &signature.parameters[index];
    Some(Error::Unbound {
        binding: parameter.binding?,
        kernel: signature.name.clone(),
        index,
        name: parameter.name.clone(),
        expected: wanted(parameter),
    })
}

/// Fails unless `arguments`, one for each parameter, suit `kernel` and its device.
pub(crate) fn check(kernel: &Kernel, arguments: &[Argument], mode: Mode) -> Result<()> {
    let (signature, device) = (kernel.signature(), kernel.device());
    let (name, parameters) = (&signature.name, &signature.parameters);
    // Programs in C pass what `malloc` gave for vectors of any width.
    let by_lane = mode == Mode::Unchecked && device.has(Capabilities::SYSTEM_ADDRESSES);
    let mut local_bytes = u128::from(signature.local_bytes);
    for (index, (argument, parameter)) in arguments.iter().zip(parameters).enumerate() {
        let refuse = |expected, given| {
            Err(Error::Argument {
                kernel: name.clone(),
                index,
                name: parameter.name.clone(),
                expected,
                given,
            })
        };
        if !argument.suits(parameter) {
            return refuse(wanted(parameter), argument.to_string());
        }
        let aligned = |position: usize, given: fmt::Arguments<'_>| {
            let align = alignment(&parameter.data, by_lane);
            if (position as u64).is_multiple_of(align) {
                return Ok(());
            }
            let wanted = wanted(parameter);
            let expected = format!("{wanted}, which must start at a multiple of {align} bytes");
            refuse(expected, given.to_string())
        };
        match &argument.0 {
            Kind::Buffer(region) => {
                device.shares(region.device(), format_args!("argument {index} of {name:?}"))?;
                let (position, least) = (region.position(), parameter.least_bytes);
                if let Some(binding) = parameter.binding.filter(|_| least > region.size() as u64) {
                    let expected = format!("a block of at least {least} bytes, at {binding}");
                    return refuse(expected, format!("a buffer of {} bytes", region.size()));
                }
                aligned(position, format_args!("a slice that starts at byte {position}"))?;
            }
            Kind::Null | Kind::Pointer(_)
                if let Some(Binding::Descriptor { .. }) = parameter.binding
                    && let Some(error) = unbound(signature, index) =>
            {
                return Err(error);
            }
            Kind::Pointer(address) => aligned(*address, format_args!("the address {address:#x}"))?,
            Kind::Image(image) => {
                device.shares(image.device(), format_args!("argument {index} of {name:?}"))?;
                if !image.access().contains(needed_access(parameter)) {
                    let given = format!("{argument}, which {device} cannot use in that way,");
                    return refuse(wanted(parameter), given);
                }
            }
            Kind::Local(size) => local_bytes = local_bytes.saturating_add(*size),
            _ => {}
        }
    }
    device.fits(
        format_args!("the local memory of a group of {name:?}"),
        local_bytes,
        device.info().max_local_bytes,
        "use smaller local arrays, or keep the data in a buffer",
    )
}

fn needed_access(parameter: &Parameter) -> ImageAccess {
    match parameter.kind {
        ParameterKind::Image(ty) if ty.access == Access::Read => ImageAccess::READ,
        ParameterKind::Image(ty) if ty.access == Access::Write => ImageAccess::WRITE,
        _ => ImageAccess::READ_WRITE,
    }
}

/// What a parameter takes, in words.
fn wanted(parameter: &Parameter) -> String {
    match (parameter.kind, &parameter.data) {
        (ParameterKind::Value, DataType::Scalar(ty)) => format!("a scalar of type {ty}"),
        (ParameterKind::Value, DataType::Vector(ty, lanes)) => format!("a vector of {lanes} {ty}"),
        (ParameterKind::Value, data) => format!("a value of {} bytes", data.size()),
        (ParameterKind::Buffer(_), DataType::Vector(ty, lanes)) => {
            format!("a buffer of vectors of {lanes} {ty}")
        }
        (ParameterKind::Buffer(_), data) => buffer_of(numbers_in(data)),
        (ParameterKind::Local, _) => "local memory of 1 byte or more".into(),
        (ParameterKind::Image(ty), _) => format!("a {ty}"),
        (ParameterKind::Sampler, _) => "a sampler".into(),
        (kind, _) => format!("{kind:?}"),
    }
}

fn buffer_of(element: Option<Type>) -> String {
    element.map_or("a buffer".into(), |ty| format!("a buffer of {ty}"))
}

/// Says in words what sort of argument it is.
impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Numbers { ty, count: 1, .. } => write!(f, "a scalar of type {ty}"),
            Kind::Numbers { ty, count, .. } => write!(f, "a vector of {count} {ty}"),
            Kind::Bytes(bytes) => write!(f, "a value of {} bytes", bytes.len()),
            Kind::Buffer(region) => f.write_str(&buffer_of(region.element())),
            Kind::Null => f.write_str("a null pointer"),
            Kind::Local(size) => write!(f, "local memory of {size} bytes"),
            Kind::Image(image) => write!(f, "a {} of {}", image.kind(), image.format()),
            Kind::Sampler(sampler) if sampler.is_valid() => f.write_str("a sampler"),
            Kind::Sampler(_) => f.write_str("one that repeats without normalized coordinates"),
            Kind::Pointer(_) => f.write_str("a pointer"),
        }
    }
}

impl<N: Number, const LANES: usize> From<[N; LANES]> for Argument {
    fn from(lanes: [N; LANES]) -> Self {
        let mut bytes = Bytes::from_slice(bytemuck::cast_slice(&lanes));
        bytes.resize(LANES.next_power_of_two() * size_of::<N>(), 0);
        Self(Kind::Numbers { ty: N::TYPE, count: LANES, bytes })
    }
}

impl<N: Number> From<N> for Argument {
    fn from(number: N) -> Self {
        [number].into()
    }
}

impl From<Region> for Argument {
    fn from(region: Region) -> Self {
        Self(Kind::Buffer(region))
    }
}

impl From<&Image> for Argument {
    fn from(image: &Image) -> Self {
        Self(Kind::Image(image.clone()))
    }
}

impl From<Sampler> for Argument {
    fn from(sampler: Sampler) -> Self {
        Self(Kind::Sampler(sampler))
    }
}
