//! What `run` and `inspect` share: the module, the device, and sizes.

use std::path::PathBuf;

use raddle::reflect::{Binding, DataType, DescriptorKind, Parameter, ParameterKind, Signature};
use raddle::{Constant, Device, Kernel, Mode, Module, Type, source};

use crate::number;
use crate::outcome::{Failure, Result, wrong};

#[derive(clap::Args)]
pub struct Program {
    /// A SPIR-V module, OpenCL C (.cl), GLSL (.comp) or WGSL (.wgsl); for `run`, also builtin:NAME
    pub file: PathBuf,
    /// The kernel, if the module has several
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// TARGET, TARGET:INDEX or all, as `raddle devices` lists them; several share the launch [default: host]
    #[arg(long, value_name = "D")]
    pub device: Vec<String>,
    /// The work-items of one work-group [default: chosen for the kernel]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub local: Option<Sizes>,
    /// Leave out the bounds checks; a bad access then corrupts memory
    #[arg(long)]
    unchecked: bool,
    /// Define a macro for OpenCL C or GLSL
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Search a folder for #include
    #[arg(short = 'I', long, value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// Set a specialization constant or an override of WGSL, by its number or name
    #[arg(long, value_name = "ID=VALUE")]
    constant: Vec<String>,
    /// Whether source is compiled with its line numbers.
    #[arg(skip)]
    pub keeps_lines: bool,
}

pub struct Loaded {
    pub module: Module,
    pub spirv: Vec<u8>,
    /// The bits of the specialization constants that were set, by id.
    pub constants: Vec<(u32, u64)>,
}

impl Program {
    pub fn mode(&self) -> Mode {
        if self.unchecked { Mode::Unchecked } else { Mode::Checked }
    }

    /// The device's own kernel, if the file is `builtin:NAME`.
    pub fn builtin(&self, device: &Device) -> Result<Option<Kernel>> {
        let Some(name) = self.file.to_str().and_then(|file| file.strip_prefix("builtin:")) else {
            return Ok(None);
        };
        let is_plain =
            self.define.is_empty() && self.include.is_empty() && self.constant.is_empty();
        if self.kernel.is_some() || !is_plain {
            return Err(wrong!("a built-in kernel takes no --kernel, -D, -I or --constant"));
        }
        Ok(Some(device.builtin(name)?))
    }

    pub fn load(&self, device: &Device) -> Result<Loaded> {
        let settings = self.constant.iter().map(|setting| {
            setting
                .split_once('=')
                .ok_or_else(|| wrong!("--constant takes ID=VALUE, not `{setting}`"))
        });
        let mut settings = settings.collect::<Result<Vec<_>>>()?;
        let spirv = self.spirv(&mut settings)?;
        let in_file = |error| Failure::from(error).within(self.file.display());
        let mut module = Module::new(device, &spirv).map_err(in_file)?;
        let values = settings.iter().map(|&(key, text)| constant(&module, key, text));
        let values = values.collect::<Result<Vec<_>>>()?;
        if !values.is_empty() {
            let typed = values.iter().map(|&(id, ty, bits)| (id, Constant::from_bits(ty, bits)));
            module =
                Module::specialized(device, &spirv, &typed.collect::<Vec<_>>()).map_err(in_file)?;
        }
        if module.signatures().is_empty() {
            return Err(wrong!(
                "{} has no kernel; in OpenCL C, mark a function with `kernel`",
                self.file.display()
            ));
        }
        let constants = values.into_iter().map(|(id, _, bits)| (id, bits)).collect();
        Ok(Loaded { module, spirv, constants })
    }

    /// Takes the `constants` that must be known to compile it.
    fn spirv(&self, constants: &mut Vec<(&str, &str)>) -> Result<Vec<u8>> {
        let file = self.file.display();
        let ending = self.file.extension().unwrap_or_default().to_ascii_lowercase();
        let compile = match ending.to_str().unwrap_or_default() {
            "cl" => source::compile,
            "comp" => source::compile_glsl,
            "vert" | "frag" | "geom" | "tesc" | "tese" | "mesh" | "task" => {
                return Err(wrong!("{file} is a graphics shader; give a compute shader, in .comp"));
            }
            _ if !(self.define.is_empty() && self.include.is_empty()) => {
                return Err(wrong!(
                    "-D and -I are for OpenCL C and GLSL, but the name {file} does not end in .cl or .comp"
                ));
            }
            "wgsl" => return crate::wgsl::compile(&self.file, &std::mem::take(constants)),
            _ => {
                return raddle_kernel::module_bytes(&self.file)
                    .map_err(|error| wrong!("cannot read {file}: {error}"));
            }
        };
        let mut options = source::Options::default();
        options.lines = self.keeps_lines;
        options.include_folders.clone_from(&self.include);
        for define in &self.define {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            options = options.define(name, value);
        }
        Ok(compile(&self.file, &options).map_err(raddle::Error::from)?)
    }
}

fn constant(module: &Module, key: &str, text: &str) -> Result<(u32, Type, u64)> {
    let all = module.spec_constants();
    let Some(constant) =
        all.iter().find(|c| key.parse() == Ok(c.id) || c.name.as_deref() == Some(key))
    else {
        let ids: Vec<_> = all.iter().map(|constant| constant.id.to_string()).collect();
        let known = if ids.is_empty() { "none".to_owned() } else { ids.join(", ") };
        return Err(wrong!("there is no specialization constant `{key}`; the module has {known}"));
    };
    let bits = number::parse(constant.ty, text).map_err(|why| wrong!("constant {key}: {why}"))?;
    Ok((constant.id, constant.ty, bits))
}

/// One number for each of one to three dimensions.
#[derive(Clone)]
pub struct Sizes(pub Vec<usize>);

impl std::str::FromStr for Sizes {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let sizes: Option<Vec<_>> = text.split(',').map(|size| size.trim().parse().ok()).collect();
        let sizes = sizes.filter(|sizes| sizes.len() <= 3);
        sizes.map(Self).ok_or("give one to three whole numbers, as in 1024,768")
    }
}

/// The index of the parameter that `name` gives by name or by index, if it is of a wanted kind.
pub fn position(
    signature: &Signature,
    name: &str,
    is_wanted: fn(ParameterKind) -> bool,
) -> Option<usize> {
    let at = signature.position(name).or_else(|| name.parse().ok())?;
    is_wanted(signature.parameters.get(at)?.kind).then_some(at)
}

/// A parameter much as OpenCL C declares it: `global f32x4 *positions`.
pub fn declaration(parameter: &Parameter) -> String {
    let (data, name) = (type_name(&parameter.data), parameter.name.as_deref().unwrap_or_default());
    match parameter.kind {
        ParameterKind::Buffer(_) if is_uniform(parameter) => format!("uniform {data} *{name}"),
        ParameterKind::Buffer(space) => format!("{space} {data} *{name}"),
        ParameterKind::Local => format!("local {data} *{name}"),
        ParameterKind::Image(ty) => format!("{ty} {name}").trim_end().to_owned(),
        ParameterKind::Sampler => format!("sampler_t {name}").trim_end().to_owned(),
        _ => format!("{data} {name}").trim_end().to_owned(),
    }
}

/// Whether it is a shader's uniform buffer.
pub fn is_uniform(parameter: &Parameter) -> bool {
    matches!(
        parameter.binding,
        Some(Binding::Descriptor { kind: DescriptorKind::UniformBuffer, .. })
    )
}

pub fn type_name(data: &DataType) -> String {
    match data {
        DataType::Scalar(ty) => ty.to_string(),
        DataType::Vector(ty, count) => format!("{ty}x{count}"),
        DataType::Array(element, 0) => format!("{}[]", type_name(element)),
        DataType::Array(element, count) => format!("{}[{count}]", type_name(element)),
        DataType::Struct { fields, .. } => {
            let fields: Vec<_> = fields.iter().map(|(_, field)| type_name(field)).collect();
            format!("{{{}}}", fields.join(", "))
        }
        _ => "void".to_owned(),
    }
}
