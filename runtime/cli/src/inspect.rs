//! `raddle inspect`.

use std::fmt::Write;

use raddle::reflect::{Binding, Parameter, ParameterKind, SpecConstant};
use raddle::{Kernel, Listing};
use raddle_kernel::access::Summary;
use serde_json::{Value, json};

use crate::number::{self, Number};
use crate::outcome::{Result, bytes, print, print_json, shape, wrong};
use crate::placement::Placement;
use crate::program::{Loaded, Program, Sizes, declaration, type_name};
use crate::splitting::{self, Splitting};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    launch: splitting::Options,
    /// Also show the IR that the device runs
    #[arg(long)]
    ir: bool,
    /// Also show the machine code
    #[arg(long, alias = "asm")]
    assembly: bool,
}

struct Findings {
    kernel: Kernel,
    /// The vector width, or the reason for none.
    summary: String,
    splitting: Splitting,
    ir: Option<String>,
    assembly: Option<String>,
}

pub fn inspect(options: &Options, json: bool) -> Result<()> {
    let program = &options.program;
    let Loaded { module, spirv, constants } =
        program.load(&Placement::new(&program.device, false)?.device)?;
    let code = raddle_kernel::read(&spirv, &constants).map_err(raddle::Error::from)?;
    let local = program.local.as_ref().map(three_sizes).transpose()?;
    let names = match &program.kernel {
        Some(name) => vec![name],
        None => module.signatures().iter().map(|signature| &signature.name).collect(),
    };
    let kernels =
        names.into_iter().map(|name| module.kernel(name)).collect::<raddle::Result<Vec<_>>>()?;
    options.launch.check(&kernels)?;
    let mut all = Vec::new();
    for kernel in kernels {
        let entry = code.kernel(&kernel.signature().name).expect("the module has the kernel");
        let splitting = Splitting::new(
            &Summary::new(&code, entry),
            &kernel,
            &options.launch,
            program.local.as_ref(),
        )?;
        let listing = |listing| kernel.listing(listing, local, program.mode());
        // The arguments are worth showing even where there is no compiler.
        let summary = match listing(Listing::Summary) {
            Err(error) if module.device().compiler().is_err() => format!("not compiled: {error}"),
            summary => summary?.trim_end().to_owned(),
        };
        let ir = options.ir.then(|| listing(Listing::Ir)).transpose()?;
        let assembly = options.assembly.then(|| listing(Listing::Assembly)).transpose()?;
        all.push(Findings { kernel, summary, splitting, ir, assembly });
    }
    let (device, constants) = (module.device().to_string(), module.spec_constants());
    if json {
        let kernels: Vec<_> = all.iter().map(as_json).collect();
        let constants = constants.iter().map(|constant| {
            let SpecConstant { id, name, ty, .. } = constant;
            json!({ "id": id, "name": name, "type": ty.to_string(), "default": default(constant) })
        });
        return print_json(
            &json!({ "device": device, "kernels": kernels, "constants": constants.collect::<Vec<_>>() }),
        );
    }
    let mut parts: Vec<_> = all.iter().map(|findings| as_text(findings, &device)).collect();
    parts.extend(constants.iter().map(|constant| {
        let name = constant.name.as_ref().map_or(String::new(), |name| format!(" {name}"));
        format!("constant {}: {}{name} = {}\n", constant.id, constant.ty, default(constant))
    }));
    print(&parts.join("\n"))
}

fn three_sizes(Sizes(sizes): &Sizes) -> Result<[u32; 3]> {
    let mut three = [1; 3];
    for (slot, &size) in three.iter_mut().zip(sizes) {
        *slot = size
            .try_into()
            .map_err(|_| wrong!("no device has work-groups of {size} work-items"))?;
    }
    Ok(three)
}

fn default(constant: &SpecConstant) -> String {
    let mut bytes = vec![0; constant.ty.size() as usize];
    number::store(constant.default, &mut bytes);
    match constant.ty {
        raddle::Type::F64 => f64::from_bits(constant.default).to_string(),
        ty if ty.is_float() => (Number::unsigned(ty).load(&bytes) as f32).to_string(),
        _ => constant.default.to_string(),
    }
}

fn as_text(findings: &Findings, device: &str) -> String {
    let signature = findings.kernel.signature();
    let kind = if signature.is_shader { "shader" } else { "kernel" };
    let mut text = format!("{kind} {}\n", signature.name);
    for (at, parameter) in signature.parameters.iter().enumerate() {
        let binding = parameter.binding.map_or(String::new(), |binding| format!(" ({binding})"));
        let _ = writeln!(text, "  argument {at}: {}{binding}", declaration(parameter));
    }
    if let Some(size) = signature.required_local_size {
        let _ = writeln!(text, "  required local size: {}", shape(&size));
    }
    let _ = writeln!(
        text,
        "  memory: {} local, {} private",
        bytes(signature.local_bytes),
        bytes(signature.private_bytes)
    );
    let _ = writeln!(text, "  on {device}: {}", findings.summary.replace('\n', "\n    "));
    text += &findings.splitting.text();
    for listing in [&findings.ir, &findings.assembly].into_iter().flatten() {
        let _ = writeln!(text, "\n{}", listing.trim_end());
    }
    text
}

fn as_json(findings: &Findings) -> Value {
    let signature = findings.kernel.signature();
    let argument = |parameter: &Parameter| {
        let space = match parameter.kind {
            ParameterKind::Buffer(space) => space.to_string(),
            ParameterKind::Local => "local".to_owned(),
            ParameterKind::Image(_) => "image".to_owned(),
            ParameterKind::Sampler => "sampler".to_owned(),
            _ => "value".to_owned(),
        };
        let mut all = json!({ "name": parameter.name, "kind": space, "type": type_name(&parameter.data), "size": parameter.data.size() });
        if let Some(binding) = parameter.binding {
            all["binding"] = match binding {
                Binding::Descriptor { set, binding, element, kind } => {
                    json!({ "set": set, "binding": binding, "element": element, "descriptor": format!("{kind:?}") })
                }
                Binding::PushConstant { offset, size } => json!({ "offset": offset, "size": size }),
                _ => Value::Null,
            };
        }
        all
    };
    json!({
        "name": signature.name,
        "arguments": signature.parameters.iter().map(argument).collect::<Vec<_>>(),
        "required_local_size": signature.required_local_size,
        "local_bytes": signature.local_bytes,
        "private_bytes": signature.private_bytes,
        "summary": findings.summary,
        "splitting": findings.splitting.json(),
        "ir": findings.ir,
        "assembly": findings.assembly,
    })
}
