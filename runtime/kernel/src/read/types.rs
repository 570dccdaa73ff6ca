//! SPIR-V's types, each with its layout in memory and the scalars that it splits into.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::StorageClass;

use super::error::{Result, USE_KERNELS, damaged, too_large, unsupported};
use super::words::Id;
use crate::image::ImageType;
use crate::ir::{Space, Type};

/// SPIR-V's own limit for structs. It bounds every recursion in the reader.
const MAX_DEPTH: u32 = 255;
const MAX_SIZE: u64 = 1 << 47;
const MAX_COMPONENTS: u32 = 256;
/// The most scalars that one value is split into.
pub const MAX_SCALARS: u64 = 1 << 16;

pub type Ty = Rc<Layout>;

/// A type. Offsets and strides are stated, so nothing but the constructors knows C's rules.
pub struct Layout {
    pub shape: Shape,
    /// Bytes, padding included.
    pub size: u64,
    pub align: u64,
    /// How many scalars a value splits into.
    pub scalars: u64,
    pub depth: u32,
}

pub enum Shape {
    /// No data: `void`, a function or an opaque struct.
    Empty,
    Scalar(Type),
    /// The pointee is an id, since it may be declared later, and may hold this pointer.
    Pointer(Space, Id),
    /// An `I64` in the IR, as is a sampler. The two together are a struct.
    Image(ImageType),
    Sampler,
    /// A vector or an array.
    Row {
        element: Ty,
        count: u64,
        stride: u64,
        is_vector: bool,
    },
    Struct(Vec<Member>),
}

#[derive(Clone)]
pub struct Member {
    pub ty: Ty,
    /// Bytes from the start of the whole.
    pub offset: u64,
    /// Scalars before it in the whole.
    pub first_scalar: u64,
}

impl Layout {
    pub fn empty() -> Ty {
        Rc::new(Self { shape: Shape::Empty, size: 0, align: 1, scalars: 0, depth: 0 })
    }

    pub fn scalar(ty: Type) -> Ty {
        let size = ty.size();
        Rc::new(Self { shape: Shape::Scalar(ty), size, align: size, scalars: 1, depth: 0 })
    }

    pub fn pointer(space: Space, pointee: Id) -> Ty {
        let shape = Shape::Pointer(space, pointee);
        Rc::new(Self { shape, size: 8, align: 8, scalars: 1, depth: 0 })
    }

    /// An image or a sampler.
    pub fn handle(shape: Shape) -> Ty {
        Rc::new(Self { shape, size: 8, align: 8, scalars: 1, depth: 0 })
    }

    pub fn vector(element: Ty, count: u32) -> Result<Ty> {
        if element.leaf().is_none() || !(1..=MAX_COMPONENTS).contains(&count) {
            return Err(damaged(format!("there is no vector of {count} such components")));
        }
        let (stride, count) = (element.size, u64::from(count));
        let size = stride * count.next_power_of_two();
        let shape = Shape::Row { element, count, stride, is_vector: true };
        Ok(Rc::new(Self { shape, size, align: size, scalars: count, depth: 1 }))
    }

    pub fn array(element: Ty, count: u64) -> Result<Ty> {
        Self {
            size: element.size.saturating_mul(count),
            align: element.align,
            scalars: element.scalars.saturating_mul(count),
            depth: element.depth + 1,
            shape: Shape::Row { stride: element.size, element, count, is_vector: false },
        }
        .within_limits()
    }

    pub fn structure(types: Vec<Ty>, packed: bool) -> Result<Ty> {
        let (mut size, mut align, mut scalars, mut depth) = (0u64, 1, 0, 0);
        let mut members = Vec::with_capacity(types.len());
        // At most 2^16 members of at most 2^47 bytes: nothing here overflows.
        for ty in types {
            let member_align = if packed { 1 } else { ty.align };
            let (offset, first_scalar) = (size.next_multiple_of(member_align), scalars);
            size = offset + ty.size;
            align = align.max(member_align);
            scalars += ty.scalars;
            depth = depth.max(ty.depth);
            members.push(Member { ty, offset, first_scalar });
        }
        let (shape, size) = (Shape::Struct(members), size.next_multiple_of(align));
        Self { shape, size, align, scalars, depth: depth + 1 }.within_limits()
    }

    fn within_limits(self) -> Result<Ty> {
        if self.size > MAX_SIZE {
            Err(too_large("a type takes more than 2^47 bytes"))
        } else if self.depth > MAX_DEPTH {
            Err(too_large(format!("a type is nested more than {MAX_DEPTH} deep")))
        } else {
            Ok(Rc::new(self))
        }
    }

    /// The IR's type, if this is one value of the IR.
    pub fn leaf(&self) -> Option<Type> {
        match self.shape {
            Shape::Scalar(ty) => Some(ty),
            Shape::Pointer(space, _) => Some(Type::Ptr(space)),
            Shape::Image(_) | Shape::Sampler => Some(Type::I64),
            _ => None,
        }
    }

    /// The type and number of the components of a vector, or of a scalar as a vector of one.
    pub fn components(&self) -> Result<(Type, usize)> {
        let found = match &self.shape {
            Shape::Row { element, count, is_vector: true, .. } => {
                element.leaf().map(|ty| (ty, *count as usize))
            }
            _ => self.leaf().map(|ty| (ty, 1)),
        };
        found.ok_or_else(|| damaged("a scalar or a vector is needed, but another type is given"))
    }

    pub fn member_count(&self) -> u64 {
        match &self.shape {
            Shape::Row { count, .. } => *count,
            Shape::Struct(members) => members.len() as u64,
            _ => 0,
        }
    }

    pub fn member(&self, index: u64) -> Result<Member> {
        match &self.shape {
            Shape::Row { element, count, stride, .. } if index < *count => Ok(Member {
                ty: element.clone(),
                offset: index * stride,
                first_scalar: index * element.scalars,
            }),
            Shape::Struct(members) if index < members.len() as u64 => {
                Ok(members[index as usize].clone())
            }
            _ => Err(damaged(format!("the type has no member {index}"))),
        }
    }

    /// The offset and type of each scalar of a value, in order.
    pub fn leaves(&self, budget: &mut super::Budget) -> Result<Vec<(u64, Type)>> {
        if self.scalars > MAX_SCALARS {
            return Err(too_large(format!(
                "a value of {} scalars is used whole, and the limit is {MAX_SCALARS}",
                self.scalars
            )));
        }
        let mut leaves = Vec::with_capacity(self.scalars as usize);
        self.collect_leaves(0, &mut leaves, budget)?;
        Ok(leaves)
    }

    fn collect_leaves(
        &self,
        offset: u64,
        leaves: &mut Vec<(u64, Type)>,
        budget: &mut super::Budget,
    ) -> Result<()> {
        if let Some(ty) = self.leaf() {
            leaves.push((offset, ty));
        } else if self.scalars > 0 {
            budget.spend(self.member_count())?;
            for index in 0..self.member_count() {
                let member = self.member(index)?;
                member.ty.collect_leaves(offset + member.offset, leaves, budget)?;
            }
        }
        Ok(())
    }
}

/// The types that a module declares.
#[derive(Default)]
pub struct Types(FxHashMap<Id, Ty>);

impl Types {
    pub fn insert(&mut self, id: Id, ty: Ty) -> Result<()> {
        match self.0.insert(id, ty) {
            Some(_) => Err(damaged(format!("%{id} is defined twice"))),
            None => Ok(()),
        }
    }

    pub fn get(&self, id: Id) -> Result<Ty> {
        self.0.get(&id).cloned().ok_or_else(|| damaged(format!("%{id} is not a type")))
    }

    pub fn pointee(&self, pointer: &Layout) -> Result<Ty> {
        match pointer.shape {
            Shape::Pointer(_, pointee) => self.get(pointee),
            _ => Err(damaged("a pointer is needed, but another type is given")),
        }
    }
}

pub fn space_of(storage_class: u32) -> Result<Space> {
    use StorageClass::*;
    match StorageClass::from_u32(storage_class) {
        // A built-in variable whose address is taken is copied to a private one.
        Some(Function | Private | Input) => Ok(Space::Private),
        Some(Workgroup) => Ok(Space::Local),
        Some(CrossWorkgroup) => Ok(Space::Global),
        Some(UniformConstant) => Ok(Space::Constant),
        Some(Generic) => Ok(Space::Generic),
        Some(class) => Err(unsupported(format!("the storage class {class:?}"), USE_KERNELS)),
        None => Err(damaged(format!("the storage class {storage_class} is unknown"))),
    }
}

/// The type that memory holds for a value of type `ty`.
pub fn stored(ty: Type) -> Type {
    if ty == Type::Bool { Type::I8 } else { ty }
}
