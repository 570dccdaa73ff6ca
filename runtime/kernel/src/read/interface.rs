//! The parameters of a shader: its descriptors in order of set and binding, then the members of its
//! push constants.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op, StorageClass};

use super::Reader;
use super::declarations::{Declared, Meaning};
use super::error::{Result, damaged, require, too_large, unsupported};
use super::parameters::{MAX_PARTS, describe, spaced};
use super::types::{Layout, MAX_SCALARS, Shape, Ty};
use super::words::Id;
use crate::image::{Access, ImageKind, ImageType};
use crate::ir::Space;
use crate::reflect::{Binding, DataType, DescriptorKind, Parameter, ParameterKind};

/// The longest array of descriptors.
const MAX_DESCRIPTORS: u64 = 1024;

#[derive(Default)]
pub struct Interface {
    pub parameters: Vec<Parameter>,
    /// What each variable is made of. That of buffers has one part for each.
    pub parts: FxHashMap<Id, Vec<Part>>,
}

/// An argument, as a piece of a variable.
#[derive(Clone)]
pub struct Part {
    pub argument: u32,
    /// Bytes from the variable's start.
    pub offset: u64,
    pub ty: Ty,
}

/// What one variable says of a descriptor, or of one half of a combined image and sampler.
struct View {
    variable: Id,
    is_used: bool,
    kind: DescriptorKind,
    parameter: Parameter,
    offset: u64,
    ty: Ty,
}

/// The set, the binding, the element, and whether it is a sampler.
type Place = (u32, u32, u32, bool);

impl Interface {
    /// That of an entry point which names the `used` variables. If it is the module's only one, it
    /// takes the others too, so that its arguments are those that its source declares.
    pub fn new(reader: &mut Reader<'_>, used: &FxHashSet<Id>) -> Result<Self> {
        let sections = reader.sections;
        let is_alone = sections.entry_points.len() == 1 && !sections.has_graphics;
        reader.budget.spend(sections.declarations.len() as u64 / 16)?;
        let (mut views, mut constants) = (BTreeMap::<Place, Vec<View>>::new(), Vec::new());
        for variable in sections.declarations.iter().filter(|it| it.op == Op::Variable) {
            let id = variable.word(1)?;
            let (Some(&Declared { value: Meaning::Captured { class, .. }, .. }), is_used) =
                (reader.declared.get(&id), used.contains(&id))
            else {
                continue;
            };
            match class {
                _ if !is_used && !is_alone => {}
                StorageClass::PushConstant => constants.push(id),
                StorageClass::StorageBuffer
                | StorageClass::Uniform
                | StorageClass::UniformConstant => {
                    add_views(reader, (id, class), is_used, &mut views)
                        .map_err(|error| error.at(variable))?;
                }
                _ => {}
            }
        }
        let mut interface = Self::default();
        let places: FxHashSet<Place> = views.keys().copied().collect();
        for (place @ (set, binding, element, is_sampler), views) in views {
            let is_combined = places.contains(&(set, binding, element, !is_sampler));
            interface.add_descriptor(place, views, is_combined)?;
        }
        if constants.len() > 1 {
            constants.retain(|id| used.contains(id));
        }
        match constants[..] {
            [] => {}
            [block] => interface.add_push_constants(reader, block)?,
            _ => return Err(damaged("it uses two blocks of push constants")),
        }
        Ok(interface)
    }

    fn add(&mut self, variable: Id, offset: u64, ty: Ty) {
        let argument = self.parameters.len() as u32;
        self.parts.entry(variable).or_default().push(Part { argument, offset, ty });
    }

    /// Variables at one place are views of one argument, often with different types.
    fn add_descriptor(
        &mut self,
        place: Place,
        mut views: Vec<View>,
        is_combined: bool,
    ) -> Result<()> {
        use DescriptorKind::{CombinedImageSampler, SampledImage, Sampler};
        let (set, binding, element, _) = place;
        let class = |view: &View| match (view.kind, view.parameter.kind) {
            (SampledImage | Sampler | CombinedImageSampler, parameter) if is_combined => {
                (CombinedImageSampler, shape_of(parameter))
            }
            (kind, parameter) => (kind, shape_of(parameter)),
        };
        let chosen = class(views.iter().find(|view| view.is_used).unwrap_or(&views[0]));
        if views.iter().any(|view| view.is_used && class(view) != chosen)
            || is_combined && chosen.0 != CombinedImageSampler
        {
            let feature = format!("set {set}, binding {binding} as two kinds of resource");
            return Err(unsupported(feature, "give each a binding of its own"));
        }
        views.retain(|view| class(view) == chosen);
        let mut merged = views[0].parameter.clone();
        merged.binding = Some(Binding::Descriptor { set, binding, element, kind: chosen.0 });
        for View { parameter, .. } in &views[1..] {
            merged.least_bytes = merged.least_bytes.max(parameter.least_bytes);
            merged.other_names.extend(parameter.name.iter().chain(&parameter.other_names).cloned());
            if merged.data != parameter.data {
                merged.data = DataType::Opaque { size: 0 };
            }
            if let (ParameterKind::Image(ours), ParameterKind::Image(theirs)) =
                (&mut merged.kind, parameter.kind)
                && ours.access != theirs.access
            {
                ours.access = Access::ReadWrite;
            }
        }
        for View { variable, offset, ty, .. } in views {
            self.add(variable, offset, ty);
        }
        self.parameters.push(merged);
        Ok(())
    }

    fn add_push_constants(&mut self, reader: &mut Reader<'_>, variable: Id) -> Result<()> {
        let (mut block, mut start) = (type_of_variable(reader, variable)?, 0);
        if block.size > MAX_SCALARS {
            let problem = format!("the push constants take more than {MAX_SCALARS} bytes");
            return Err(too_large(problem));
        }
        // Compilers wrap the struct of the source in a block.
        while let Shape::Struct(members) = &block.shape
            && let [only] = &members[..]
            && let Shape::Struct(_) = only.ty.shape
        {
            (block, start) = (only.ty.clone(), start + only.offset);
        }
        let Shape::Struct(members) = &block.shape else {
            return Err(damaged("the push constants are not a block"));
        };
        for (member, index) in members.iter().zip(0..) {
            reader.budget.spend(1 + member.ty.scalars.min(MAX_PARTS))?;
            let name = reader.sections.member_name(reader.types.id_of(&block), index);
            let name =
                name.or_else(|| reader.sections.name(variable).filter(|_| members.len() == 1));
            let mut parameter = match member.ty.shape {
                Shape::Pointer(Space::Global, pointee) => {
                    let data = contents(&*reader.types.get(pointee)?, true);
                    Parameter::new(name, ParameterKind::Buffer(Space::Global), data)
                }
                _ => Parameter::new(name, ParameterKind::Value, describe(&member.ty)),
            };
            let (offset, size) = (start + member.offset, member.ty.size);
            require(parameter.kind != ParameterKind::Value || size <= parameter.data.size())?;
            parameter.binding =
                Some(Binding::PushConstant { offset: offset as u32, size: size as u32 });
            self.add(variable, offset, member.ty.clone());
            self.parameters.push(parameter);
        }
        Ok(())
    }
}

/// What two views of an image must agree on.
fn shape_of(parameter: ParameterKind) -> Option<ImageKind> {
    if let ParameterKind::Image(image) = parameter { Some(image.kind) } else { None }
}

pub fn type_of_variable(reader: &Reader<'_>, variable: Id) -> Result<Ty> {
    let declared = reader.declared.get(&variable);
    reader
        .types
        .pointee(&declared.ok_or_else(|| damaged(format!("%{variable} is no variable")))?.ty)
}

/// How many descriptors a variable stands for: 1, unless it is an array.
pub fn descriptor_count(reader: &Reader<'_>, variable: Id) -> Result<u32> {
    match type_of_variable(reader, variable)?.shape {
        Shape::Row { count: count @ 1..=MAX_DESCRIPTORS, .. } => Ok(count as u32),
        Shape::Row { .. } => Err(unsupported(
            format!("an array of descriptors of no length, or longer than {MAX_DESCRIPTORS},"),
            "give it a fixed, smaller length",
        )),
        _ => Ok(1),
    }
}

fn add_views(
    reader: &mut Reader<'_>,
    (variable, class): (Id, StorageClass),
    is_used: bool,
    views: &mut BTreeMap<Place, Vec<View>>,
) -> Result<()> {
    let (sections, whole) = (reader.sections, type_of_variable(reader, variable)?);
    let set = sections.literal(variable, Decoration::DescriptorSet).unwrap_or(0);
    let binding = sections.literal(variable, Decoration::Binding);
    let binding =
        binding.ok_or_else(|| damaged("a buffer, an image or a sampler has no binding"))?;
    let (ty, stride, is_array) = match &whole.shape {
        Shape::Row { element, stride, .. } => (element.clone(), *stride, true),
        _ => (whole.clone(), 0, false),
    };
    let mut names = Vec::from_iter(sections.name(variable));
    let pieces = if class == StorageClass::UniformConstant {
        handles(reader, variable, &ty)?
    } else {
        let id = reader.types.id_of(&ty);
        require(matches!(ty.shape, Shape::Struct(_)))?;
        names.extend(sections.member_name(id, 0).filter(|_| ty.member_count() == 1));
        names.extend(sections.name(id));
        let is_uniform =
            class == StorageClass::Uniform && !sections.has(id, Decoration::BufferBlock);
        let kind =
            if is_uniform { DescriptorKind::UniformBuffer } else { DescriptorKind::StorageBuffer };
        let mut parameter =
            Parameter::new(None, ParameterKind::Buffer(Space::Global), contents(&ty, !is_uniform));
        parameter.least_bytes = if is_used { ty.size } else { 0 };
        vec![View { variable, is_used, kind, parameter, offset: 0, ty }]
    };
    for element in 0..descriptor_count(reader, variable)? {
        reader.budget.spend(MAX_PARTS)?;
        for piece in &pieces {
            let is_sampler = piece.parameter.kind == ParameterKind::Sampler;
            let index = if is_array { format!("[{element}]") } else { String::new() };
            let half = if is_sampler && pieces.len() > 1 { ".sampler" } else { "" };
            let full = |name: &String| format!("{name}{index}{half}");
            let (mut parameter, mut names) = (piece.parameter.clone(), names.iter().map(full));
            parameter.name = names.next();
            parameter.other_names = names.chain([full(&format!("{set}.{binding}"))]).collect();
            let (offset, ty) = (u64::from(element) * stride + piece.offset, piece.ty.clone());
            let view = View { is_used, parameter, offset, ty, ..*piece };
            views.entry((set, binding, element, is_sampler)).or_default().push(view);
        }
    }
    Ok(())
}

/// The image, the sampler or the two that a `ty` holds, with no names yet.
fn handles(reader: &Reader<'_>, variable: Id, ty: &Ty) -> Result<Vec<View>> {
    use DescriptorKind::*;
    let has = |decoration| reader.sections.has(variable, decoration);
    let mut pieces = match &ty.shape {
        Shape::Struct(members) if members.len() == 2 => {
            members.iter().map(|member| (member.offset, member.ty.clone())).collect()
        }
        _ => vec![(0, ty.clone())],
    };
    // GLSL's `samplerBuffer` is an image with a sampler that is never used.
    if let Shape::Image(ImageType { kind: ImageKind::D1Buffer, .. }) = pieces[0].1.shape {
        pieces.truncate(1);
    }
    let view = |(offset, ty): (u64, Ty)| {
        let (kind, passed) = match ty.shape {
            Shape::Sampler => (Sampler, ParameterKind::Sampler),
            Shape::Image(mut image) => {
                let kind = match (image.kind, image.access) {
                    (ImageKind::D1Buffer, Access::Read) => UniformTexelBuffer,
                    (ImageKind::D1Buffer, _) => StorageTexelBuffer,
                    (_, Access::Read) => SampledImage,
                    _ => StorageImage,
                };
                if has(Decoration::NonWritable) {
                    image.access = Access::Read;
                } else if has(Decoration::NonReadable) && image.access.writes() {
                    image.access = Access::Write;
                }
                (kind, ParameterKind::Image(image))
            }
            _ => return Err(unsupported("a uniform outside any block", "put it in a block")),
        };
        let parameter = Parameter::new(None, passed, DataType::Opaque { size: 0 });
        Ok(View { variable, is_used: true, kind, parameter, offset, ty })
    };
    pieces.into_iter().map(view).collect()
}

/// What a buffer holds. If its block is one array, that may be told `by_element`.
fn contents(block: &Layout, by_element: bool) -> DataType {
    match &block.shape {
        Shape::Struct(members)
            if let [only] = &members[..]
                && only.offset == 0 =>
        {
            contents(&only.ty, by_element)
        }
        Shape::Row { element, stride, is_vector: false, .. }
            if by_element && *stride >= element.size =>
        {
            spaced(describe(element), *stride)
        }
        _ => describe(block),
    }
}
