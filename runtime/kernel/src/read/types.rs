//! SPIR-V's types, each with its layout in memory and the scalars that it splits into.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::StorageClass;

use super::error::{COMPUTE_ONLY, Result, damaged, too_large, unsupported};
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

/// How a matrix lies in a shader's block.
#[derive(Clone, Copy)]
pub struct MatrixLayout {
    /// Bytes from one column to the next, or from one row to the next.
    pub stride: u64,
    pub is_row_major: bool,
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

    /// A kernel's vector is padded and aligned to a power of two; a shader's `is_packed`.
    pub fn vector(element: Ty, count: u32, is_packed: bool) -> Result<Ty> {
        if element.leaf().is_none() || !(1..=MAX_COMPONENTS).contains(&count) {
            return Err(damaged(format!("there is no vector of {count} such components")));
        }
        let (stride, count) = (element.size, u64::from(count));
        let padded = stride * count.next_power_of_two();
        let (size, align) = if is_packed { (stride * count, stride) } else { (padded, padded) };
        let shape = Shape::Row { element, count, stride, is_vector: true };
        Ok(Rc::new(Self { shape, size, align, scalars: count, depth: 1 }))
    }

    pub fn array(element: Ty, count: u64) -> Result<Ty> {
        let stride = element.size.next_multiple_of(element.align);
        Self::strided(element, count, stride, false)
    }

    /// Elements that are `stride` bytes apart. It ends where the last one does.
    pub fn strided(element: Ty, count: u64, stride: u64, is_vector: bool) -> Result<Ty> {
        if stride < element.size {
            let size = element.size;
            return Err(damaged(format!("elements of {size} bytes have a stride of {stride}")));
        }
        Self::row(element, count, stride, is_vector)
    }

    fn row(element: Ty, count: u64, stride: u64, is_vector: bool) -> Result<Ty> {
        let end = |last: u64| last.saturating_mul(stride).saturating_add(element.size);
        Self {
            size: count.checked_sub(1).map_or(0, end),
            align: element.align,
            scalars: element.scalars.saturating_mul(count),
            depth: element.depth + 1,
            shape: Shape::Row { stride, element, count, is_vector },
        }
        .within_limits()
    }

    /// The same matrix, or array of them, in another layout.
    pub fn with_matrices(&self, layout: MatrixLayout) -> Result<Ty> {
        let Shape::Row { element, count, stride, is_vector: false } = &self.shape else {
            return Err(damaged("what is no matrix has a matrix's stride"));
        };
        match &element.shape {
            Shape::Row { element: number, count: rows, is_vector: true, .. } => {
                if !layout.is_row_major {
                    return Self::strided(element.clone(), *count, layout.stride, false);
                }
                // Its columns interleave, so it is its rows that must not overlap.
                Self::strided(Self::array(number.clone(), *count)?, *rows, layout.stride, false)?;
                let column = Self::row(number.clone(), *rows, layout.stride, true)?;
                Self::row(column, *count, number.size, false)
            }
            _ => Self::strided(element.with_matrices(layout)?, *count, *stride, false),
        }
    }

    /// A struct whose members have stated offsets. It ends where the last one does.
    pub fn placed(types: Vec<(Ty, u64)>) -> Result<Ty> {
        let (mut size, mut align, mut scalars, mut depth) = (0, 1, 0, 0);
        let mut members = Vec::with_capacity(types.len());
        for (ty, offset) in types {
            (size, align) = (size.max(offset + ty.size), align.max(ty.align));
            depth = depth.max(ty.depth);
            let first_scalar = scalars;
            scalars += ty.scalars;
            members.push(Member { ty, offset, first_scalar });
        }
        Self { shape: Shape::Struct(members), size, align, scalars, depth: depth + 1 }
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
        if self.size.max(self.scalars) > MAX_SIZE {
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

    /// The columns and the rows of a matrix.
    pub fn matrix(&self) -> Result<(usize, usize)> {
        match &self.shape {
            Shape::Row { element, count: count @ 2..=4, is_vector: false, .. }
                if let Ok((_, rows @ 2..=4)) = element.components() =>
            {
                Ok((*count as usize, rows))
            }
            _ => Err(damaged("a matrix is needed, but another type is given")),
        }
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
pub struct Types {
    by_id: FxHashMap<Id, Ty>,
    /// By address, which stays, since `by_id` keeps each one.
    ids: FxHashMap<*const Layout, Id>,
}

impl Types {
    pub fn insert(&mut self, id: Id, ty: Ty) -> Result<()> {
        if self.by_id.contains_key(&id) {
            return Err(damaged(format!("%{id} is defined twice")));
        }
        self.ids.insert(Rc::as_ptr(&ty), id);
        self.by_id.insert(id, ty);
        Ok(())
    }

    /// The id that declared `ty`, which has its names and decorations; 0 if none did.
    pub fn id_of(&self, ty: &Layout) -> Id {
        self.ids.get(&std::ptr::from_ref(ty)).copied().unwrap_or(0)
    }

    pub fn get(&self, id: Id) -> Result<Ty> {
        self.by_id.get(&id).cloned().ok_or_else(|| damaged(format!("%{id} is not a type")))
    }

    pub fn pointee(&self, pointer: &Layout) -> Result<Ty> {
        match pointer.shape {
            Shape::Pointer(_, pointee) => self.get(pointee),
            _ => Err(damaged("a pointer is needed, but another type is given")),
        }
    }
}

pub fn space_of(storage_class: u32, is_shader: bool) -> Result<Space> {
    use StorageClass::*;
    match StorageClass::from_u32(storage_class) {
        Some(StorageBuffer | Uniform | PhysicalStorageBuffer) if is_shader => Ok(Space::Global),
        // Each work-item gets a copy of the push constants, and of the handles of images.
        Some(PushConstant | UniformConstant | Image | Output) if is_shader => Ok(Space::Private),
        // A built-in variable whose address is taken is copied to a private one.
        Some(Function | Private | Input) => Ok(Space::Private),
        Some(Workgroup) => Ok(Space::Local),
        Some(CrossWorkgroup) => Ok(Space::Global),
        Some(UniformConstant) => Ok(Space::Constant),
        Some(Generic) => Ok(Space::Generic),
        Some(class) => Err(unsupported(format!("the storage class {class:?}"), COMPUTE_ONLY)),
        None => Err(damaged(format!("the storage class {storage_class} is unknown"))),
    }
}

/// The type that memory holds for a value of type `ty`.
pub fn stored(ty: Type) -> Type {
    if ty == Type::Bool { Type::I8 } else { ty }
}
