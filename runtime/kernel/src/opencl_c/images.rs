//! Operations on the device's own images. A coordinate that OpenCL leaves undefined is clamped or
//! tested first.

use super::Lacking;
use super::function::Writer;
use crate::image::{Access, Addressing, Filter, ImageKind, ImageType, Sampler};
use crate::ir::{Components, ImageOp, Op, Type, Value};
use crate::reflect::ParameterKind;

pub fn extensions(ty: ImageType) -> impl Iterator<Item = &'static str> {
    let needs = [
        (ty.depth, "cl_khr_depth_images"),
        (ty.kind == ImageKind::D3 && ty.access.writes(), "cl_khr_3d_image_writes"),
        (ty.access == Access::ReadWrite, "__opencl_c_read_write_images"),
    ];
    needs.into_iter().filter_map(|(is_needed, name)| is_needed.then_some(name))
}

pub fn declare_sampler(bits: u32) -> String {
    let sampler = Sampler::nearest_to(bits.into());
    let addressing = match sampler.addressing {
        Addressing::None | Addressing::ClampToEdge => "CLAMP_TO_EDGE",
        Addressing::Clamp => "CLAMP",
        Addressing::Repeat => "REPEAT",
        Addressing::MirroredRepeat => "MIRRORED_REPEAT",
    };
    let normalized = if sampler.normalized || !sampler.is_valid() { "TRUE" } else { "FALSE" };
    let filter = if sampler.filter == Filter::Linear { "LINEAR" } else { "NEAREST" };
    format!(
        "constant sampler_t sampler{bits} = CLK_NORMALIZED_COORDS_{normalized} | \
         CLK_ADDRESS_{addressing} | CLK_FILTER_{filter};\n"
    )
}

/// An image parameter.
struct Image {
    name: String,
    ty: ImageType,
}

impl Image {
    fn extent(&self, axis: usize) -> String {
        let is_layer = axis == self.ty.kind.dimensions();
        let function = if is_layer { "array_size" } else { ["width", "height", "depth"][axis] };
        format!("(int)get_image_{function}({})", self.name)
    }

    /// `with` makes a statement of the suffix of a function's name, and the type of its colours.
    fn by_class(&self, components: Components, with: impl Fn(&str, &str) -> String) -> String {
        match components {
            _ if self.ty.depth => with("f", "float4"),
            Components::Float => with("f", "float4"),
            Components::Signed => with("i", "int4"),
            Components::Unsigned => with("ui", "uint4"),
            Components::Integer => format!(
                "if (get_image_channel_data_type({}) <= CLK_SIGNED_INT32) {} else {}",
                self.name,
                with("i", "int4"),
                with("ui", "uint4")
            ),
        }
    }

    /// `operands` are those that follow the image.
    fn read(&self, result: Value, components: Components, operands: &str) -> String {
        let held = color_type(components);
        self.by_class(components, |suffix, _| {
            let call = format!("read_image{suffix}({}, {operands})", self.name);
            let color = if self.ty.depth { format!("(float4)({call}, 0, 0, 1)") } else { call };
            format!("{result:?} = as_{held}({color});")
        })
    }

    fn write(&self, components: Components, at: &[String], color: &[String]) -> String {
        let tests =
            at.iter().enumerate().map(|(axis, x)| format!("{x} < (uint){}", self.extent(axis)));
        let place = vector("int", at.iter().map(|x| format!("as_int({x})")));
        let color = format!("({})({})", color_type(components), color.join(", "));
        let write = self.by_class(components, |suffix, ty| {
            let part = if self.ty.depth { ".x" } else { "" };
            format!("write_image{suffix}({}, {place}, as_{ty}({color}){part});", self.name)
        });
        format!("if ({}) {{ {write} }}", Vec::from_iter(tests).join(" && "))
    }
}

fn color_type(components: Components) -> &'static str {
    if components == Components::Float { "float4" } else { "uint4" }
}

/// Coordinates, as OpenCL C takes one, two or three.
fn vector(ty: &str, parts: impl Iterator<Item = String>) -> String {
    match &Vec::from_iter(parts)[..] {
        [x, y] => format!("({ty}2)({x}, {y})"),
        [x, y, z] => format!("({ty}4)({x}, {y}, {z}, 0)"),
        one => one.concat(),
    }
}

impl Writer<'_> {
    pub fn image(&mut self, value: Value, op: ImageOp, kind: ImageKind) -> Result<(), Lacking> {
        if let ImageOp::Read(components) | ImageOp::Sample(components) = op {
            self.declare(color_type(components), value);
        }
        let (handle, signature) = (self.function[value].args[0], self.signature);
        let (known, held) = (self.function.as_constant(handle), self.held(handle));
        for (parameter, index) in signature.parameters.iter().zip(0..) {
            let ParameterKind::Image(ty) = parameter.kind else { continue };
            if !op.suits(kind, ty) || known.is_some_and(|known| known != index) {
                continue;
            }
            let statement = self.on_image(value, op, &Image { name: format!("arg{index}"), ty })?;
            if known.is_some() {
                self.line(statement);
                return Ok(());
            }
            self.line(format!("if ({held} == {index}) {{ {statement} }} else"));
        }
        self.line(self.fail(0));
        Ok(())
    }

    fn on_image(&mut self, value: Value, op: ImageOp, image: &Image) -> Result<String, Lacking> {
        let operands = &self.function[value].args[1..];
        let held: Vec<String> = operands.iter().map(|&operand| self.held(operand)).collect();
        Ok(match op {
            ImageOp::Read(components) => {
                let clamped = held.iter().enumerate();
                let clamped = clamped
                    .map(|(axis, x)| format!("clamp(as_int({x}), 0, {} - 1)", image.extent(axis)));
                image.read(value, components, &vector("int", clamped))
            }
            ImageOp::Sample(_)
                if image.ty.kind == ImageKind::D1Buffer || image.ty.access.writes() =>
            {
                return Err("a sampler on a buffer image or a read_write image");
            }
            ImageOp::Sample(components) => {
                let ty = if self.function[operands[1]].ty == Type::F32 { "float" } else { "int" };
                let at = vector(ty, held[1..].iter().map(|x| format!("as_{ty}({x})")));
                self.by_sampler(operands[0], |name| {
                    image.read(value, components, &format!("{name}, {at}"))
                })
            }
            ImageOp::Write(components) => {
                let (at, color) = held.split_at(image.ty.kind.coordinates());
                image.write(components, at, color)
            }
            ImageOp::Extent(axis) => format!("{value:?} = {};", image.extent(axis.into())),
            ImageOp::ChannelOrder => {
                format!("{value:?} = get_image_channel_order({});", image.name)
            }
            ImageOp::ChannelType => {
                format!("{value:?} = get_image_channel_data_type({});", image.name)
            }
        })
    }

    /// `with` makes a statement of a sampler's name. One that is chosen as the kernel runs may be any.
    fn by_sampler(&mut self, sampler: Value, with: impl Fn(&str) -> String) -> String {
        let is_sampler =
            |index: u32| self.signature.parameters[index as usize].kind == ParameterKind::Sampler;
        let candidates: Vec<Sampler> = match self.function[sampler].op {
            Op::ArgumentField { argument, .. } if is_sampler(argument) => {
                return with(&format!("arg{argument}"));
            }
            Op::Const(bits) => vec![Sampler::nearest_to(bits)],
            _ => (0..=Sampler::MOST_BITS).filter_map(Sampler::from_bits).collect(),
        };
        let mut text = String::new();
        for (bits, left) in candidates.iter().map(|it| it.bits()).zip((0..candidates.len()).rev()) {
            self.samplers.insert(bits);
            let statement = with(&format!("sampler{bits}"));
            text += &match left {
                0 => format!("{{ {statement} }}"),
                _ => format!("if ({} == {bits}) {{ {statement} }} else ", self.held(sampler)),
            };
        }
        text
    }
}
