//! LLVM's types, their layout, and their SPIR-V counterparts.

use spirv::{Capability, Op, StorageClass};

use super::cursor::Cursor;
use super::writer::Id;
use super::{Result, Translator, image};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Type(usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Void,
    Bool,
    Int(u32),
    Float(u32),
    /// Written as a pointer to bytes, and cast where it is used.
    Pointer(StorageClass),
    Event,
    /// With the operands of its `OpTypeImage` that follow the sampled type.
    Image([u32; 7]),
    Sampler,
    Vector(Type, u64),
    Array(Type, u64),
    Struct {
        fields: Vec<Type>,
        packed: bool,
    },
}

pub(super) struct Facts {
    pub kind: Kind,
    pub id: Id,
    pub size: u64,
    align: u64,
    /// Those of a structure's fields.
    pub offsets: Vec<u64>,
}

pub(super) fn starts_type(word: &str) -> bool {
    matches!(word, "void" | "half" | "bfloat" | "float" | "double" | "ptr" | "target")
        || word.strip_prefix('i').is_some_and(|bits| bits.parse::<u32>().is_ok())
}

/// Reads `addrspace(N)`, if it is there.
pub(super) fn storage_class(cursor: &mut Cursor) -> Result<StorageClass> {
    use StorageClass::*;
    if !cursor.eat("addrspace") {
        return Ok(Function);
    }
    cursor.expect("(")?;
    let space = cursor.number()?;
    cursor.expect(")")?;
    let class = [Function, CrossWorkgroup, UniformConstant, Workgroup, Generic].get(space as usize);
    class.copied().ok_or_else(|| format!("OpenCL has no address space {space}"))
}

impl<'a> Translator<'a> {
    pub(super) fn facts(&self, ty: Type) -> &Facts {
        &self.types[ty.0]
    }

    /// The kind of a vector's components, or else the type's own.
    pub(super) fn scalar(&self, ty: Type) -> &Kind {
        match &self.facts(ty).kind {
            Kind::Vector(component, _) => &self.facts(*component).kind,
            kind => kind,
        }
    }

    /// A type with as many components as `like`, of another kind.
    pub(super) fn shaped(&mut self, like: Type, scalar: Kind) -> Type {
        let scalar = self.ty(scalar);
        match self.facts(like).kind {
            Kind::Vector(_, count) => self.ty(Kind::Vector(scalar, count)),
            _ => scalar,
        }
    }

    pub(super) fn pointer_to(&mut self, class: StorageClass, pointee: Id) -> Id {
        if class == StorageClass::Generic {
            self.out.require(Capability::GenericPointer);
        }
        self.out.intern(Op::TypePointer, None, &[class as u32, pointee])
    }

    pub(super) fn array_of(&mut self, element: Id, count: u64) -> Id {
        if count == 0 {
            return self.out.structure(&[], false);
        }
        let length = self.long(count);
        self.out.intern(Op::TypeArray, None, &[element, length])
    }

    pub(super) fn ty(&mut self, kind: Kind) -> Type {
        if let Some(&ty) = self.type_of_kind.get(&kind) {
            return ty;
        }
        let needed = match kind {
            Kind::Int(8) => Some(Capability::Int8),
            Kind::Int(16) => Some(Capability::Int16),
            Kind::Int(64) => Some(Capability::Int64),
            Kind::Float(16) => Some(Capability::Float16),
            Kind::Float(64) => Some(Capability::Float64),
            Kind::Vector(_, 8..) => Some(Capability::Vector16),
            _ => None,
        };
        needed.into_iter().for_each(|capability| self.out.require(capability));
        let mut offsets = Vec::new();
        let natural = |id, size| (id, size, size);
        let (id, size, align) = match kind {
            Kind::Void => (self.out.intern(Op::TypeVoid, None, &[]), 0, 1),
            Kind::Bool => natural(self.out.intern(Op::TypeBool, None, &[]), 1),
            Kind::Int(bits) => {
                natural(self.out.intern(Op::TypeInt, None, &[bits, 0]), u64::from(bits / 8))
            }
            Kind::Float(bits) => {
                natural(self.out.intern(Op::TypeFloat, None, &[bits]), u64::from(bits / 8))
            }
            Kind::Event => natural(self.out.intern(Op::TypeEvent, None, &[]), 8),
            Kind::Image(operands) => {
                let void = self.ty(Kind::Void);
                natural(self.image_type(self.facts(void).id, operands), 8)
            }
            Kind::Sampler => natural(self.out.intern(Op::TypeSampler, None, &[]), 8),
            Kind::Pointer(class) => {
                let byte = self.ty(Kind::Int(8));
                natural(self.pointer_to(class, self.facts(byte).id), 8)
            }
            Kind::Vector(component, count) => {
                let Facts { id, size, .. } = *self.facts(component);
                natural(
                    self.out.intern(Op::TypeVector, None, &[id, count as u32]),
                    size * count.next_power_of_two(),
                )
            }
            Kind::Array(element, count) => {
                let Facts { id, size, align, .. } = *self.facts(element);
                (self.array_of(id, count), size.wrapping_mul(count), align)
            }
            Kind::Struct { ref fields, packed } => {
                let (mut end, mut align) = (0u64, 1);
                for field in fields.iter().map(|&field| self.facts(field)) {
                    let needs = if packed { 1 } else { field.align };
                    offsets.push(end.next_multiple_of(needs));
                    (end, align) = (end.next_multiple_of(needs) + field.size, align.max(needs));
                }
                let members: Vec<_> = fields.iter().map(|&field| self.facts(field).id).collect();
                (self.out.structure(&members, packed), end.next_multiple_of(align), align)
            }
        };
        let ty = Type(self.types.len());
        self.type_of_kind.insert(kind.clone(), ty);
        self.types.push(Facts { kind, id, size, align, offsets });
        ty
    }

    pub(super) fn parse_type(&mut self, cursor: &mut Cursor<'a>) -> Result<Type> {
        let kind = match cursor.next() {
            "void" => Kind::Void,
            "i1" => Kind::Bool,
            "i8" => Kind::Int(8),
            "i16" => Kind::Int(16),
            "i32" => Kind::Int(32),
            "i64" => Kind::Int(64),
            "half" => Kind::Float(16),
            "float" => Kind::Float(32),
            "double" => Kind::Float(64),
            "ptr" => Kind::Pointer(storage_class(cursor)?),
            "target" => {
                cursor.expect("(")?;
                let kind = match cursor.next() {
                    "\"spirv.Event\"" => Kind::Event,
                    "\"spirv.Image\"" => Kind::Image(image::parse(*cursor)?),
                    "\"spirv.Sampler\"" => Kind::Sampler,
                    name => return Err(format!("the type {name} is not supported")),
                };
                cursor.skip_group();
                kind
            }
            "{" => self.fields(cursor, false)?,
            "<" if cursor.eat("{") => {
                let kind = self.fields(cursor, true)?;
                cursor.expect(">")?;
                kind
            }
            open @ ("<" | "[") => {
                let count = cursor.number()?;
                cursor.expect("x")?;
                let element = self.nested(|this| this.parse_type(cursor))?;
                cursor.next();
                match (open, count) {
                    ("[", _) => Kind::Array(element, count),
                    (_, 2 | 3 | 4 | 8 | 16) => Kind::Vector(element, count),
                    _ => return Err(format!("OpenCL has no vectors of {count} components")),
                }
            }
            name if name.starts_with('%') => return self.named_type(name),
            other => return Err(format!("the type `{other}` is not supported")),
        };
        Ok(self.ty(kind))
    }

    fn fields(&mut self, cursor: &mut Cursor<'a>, packed: bool) -> Result<Kind> {
        let mut fields = Vec::new();
        while !cursor.eat("}") {
            fields.push(self.nested(|this| this.parse_type(cursor))?);
            cursor.eat(",");
        }
        Ok(Kind::Struct { fields, packed })
    }

    pub(super) fn named_type(&mut self, name: &str) -> Result<Type> {
        if let Some(&ty) = self.type_of_name.get(name) {
            return Ok(ty);
        }
        let (&name, &(mut definition)) = self
            .outline
            .types
            .get_key_value(name)
            .ok_or_else(|| format!("{name} is not defined"))?;
        let ty = self.parse_type(&mut definition)?;
        self.type_of_name.insert(name, ty);
        Ok(ty)
    }

    /// What a kernel's parameter points to, given its type as OpenCL C spells it. LLVM's pointers
    /// do not say.
    pub(super) fn pointee(&mut self, spelling: &str) -> Option<Type> {
        let spelling = spelling.strip_suffix('*')?.trim();
        let spelling = spelling.split('[').next()?.trim();
        let spelling =
            spelling.strip_prefix("_Atomic(").map_or(spelling, |rest| rest.trim_end_matches(')'));
        let (name, count) = match spelling.split_once(" __attribute__((ext_vector_type(") {
            Some((name, count)) => (name, Some(count.trim_end_matches(')').parse().ok()?)),
            None => (spelling, None),
        };
        let scalar = match name {
            "char" | "uchar" | "bool" => Kind::Int(8),
            "short" | "ushort" => Kind::Int(16),
            "int" | "uint" => Kind::Int(32),
            "long" | "ulong" => Kind::Int(64),
            "half" => Kind::Float(16),
            "float" => Kind::Float(32),
            "double" => Kind::Float(64),
            _ => {
                let tag = name.rsplit(' ').next()?;
                let mut names =
                    ["struct", "union"].into_iter().map(|kind| format!("%{kind}.{tag}"));
                return names.find_map(|name| self.named_type(&name).ok());
            }
        };
        let scalar = self.ty(scalar);
        Some(count.map_or(scalar, |count| self.ty(Kind::Vector(scalar, count))))
    }
}
