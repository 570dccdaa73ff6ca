//! A launch with its handles resolved.

use std::sync::Arc;

use raddle_kernel::access::Given;
use raddle_kernel::image::Sampler;
use raddle_mux::counted::object;
use smallvec::SmallVec;

use super::{Kernel, Picture, Span};
use crate::bytes::length;
use crate::shape::Shape;

pub(crate) struct Launch {
    pub kernel: Arc<Kernel>,
    pub shape: Arc<Shape>,
    pub arguments: Vec<Argument>,
}

pub(crate) enum Argument {
    Buffer(Span),
    Image(Arc<Picture>),
    Value(SmallVec<[u8; 16]>),
    /// One that means the same to every member.
    Plain(raddle_core::Argument),
}

impl Launch {
    /// # Safety
    /// The launch's handles are live ones of ours.
    pub unsafe fn new(launch: &raddle_mux::Launch<'_>) -> Self {
        use raddle_core::Argument as Plain;
        use raddle_mux::Argument as Raw;
        let resolve = |argument: &Raw<'_>| match *argument {
            Raw::Value(bytes) => Argument::Value(SmallVec::from_slice(&bytes)),
            // SAFETY: the caller vouches for the handle.
            Raw::Buffer(region) => Argument::Buffer(unsafe { Span::of(region) }),
            // SAFETY: as above.
            Raw::Image(image) => Argument::Image(unsafe { object(image.0) }),
            Raw::Local(size) => Argument::Plain(Plain::local::<u8>(size as usize)),
            Raw::Sampler(sampler) => {
                Argument::Plain(Sampler::from_bits(sampler.0).map_or_else(Plain::null, Plain::from))
            }
            // Addresses need a capability that is not declared.
            _ => Argument::Plain(Plain::null()),
        };
        let arguments: Vec<_> = launch.arguments.iter().map(resolve).collect();
        // SAFETY: the caller vouches for the handle.
        let kernel: Arc<Kernel> = unsafe { object(launch.kernel.0) };
        let given = launch.arguments.iter().zip(&arguments).map(|pair| match pair {
            (Raw::Value(bytes), _) => Given::Value(bytes.as_slice()),
            (Raw::Null, _) => Given::Memory(0),
            (_, argument) => {
                argument.span().map_or(Given::Other, |span| Given::Memory(length(&span.bytes)))
            }
        });
        let shape = kernel.shape(launch.grid, &given.collect::<SmallVec<[_; 12]>>());
        Self { kernel, shape, arguments }
    }

    pub fn name(&self) -> String {
        self.kernel.name.to_string()
    }

    /// Its buffers and images, each with its argument's index.
    pub fn memories(&self) -> impl Iterator<Item = (usize, &Span)> {
        self.arguments.iter().enumerate().filter_map(|(index, it)| Some((index, it.span()?)))
    }
}

impl Argument {
    pub fn span(&self) -> Option<&Span> {
        match self {
            Self::Buffer(span) => Some(span),
            Self::Image(picture) => Some(&picture.span),
            _ => None,
        }
    }
}
