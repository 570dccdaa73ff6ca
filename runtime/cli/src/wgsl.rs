//! WGSL to SPIR-V, by way of naga.

use std::error::Error;
use std::path::Path;

use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{Expression, Module, ShaderStage, Span};

use crate::outcome::{Failure, Result, wrong};

/// Naga recurses on expressions and on blocks.
const STACK_BYTES: usize = 256 << 20;

/// Compiles the compute shaders of a file. `overrides` gives values by name or `@id`.
pub fn compile(path: &Path, overrides: &[(&str, &str)]) -> Result<Vec<u8>> {
    let name = path.display().to_string();
    let bytes =
        crate::data::read_whole(path).map_err(|error| wrong!("cannot read {name}: {error}"))?;
    let text = String::from_utf8(bytes).map_err(|error| wrong!("{name} is not UTF-8: {error}"))?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    let words = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let thread = thread.spawn_scoped(scope, || translate(&name, text, overrides));
        let thread =
            thread.map_err(|error| Failure::Work(format!("cannot start naga: {error}")))?;
        thread.join().unwrap_or_else(|_| Err(Failure::Work(format!("naga failed on {name}"))))
    })?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn translate(name: &str, text: &str, overrides: &[(&str, &str)]) -> Result<Vec<u32>> {
    let invalid = |why: String| wrong!("{name} does not compile:\n{}", why.trim_end());
    let mut module = naga::front::wgsl::parse_str(text)
        .map_err(|error| invalid(error.emit_to_string_with_path(text, name)))?;
    let values = overrides.iter().map(|&(key, value)| setting(&module, key, value));
    let values = values.collect::<Result<PipelineConstants>>()?;
    keep_compute(&mut module).map_err(|failure| failure.within(name))?;
    let validate = |module: &Module| {
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module);
        info.map_err(|error| invalid(error.emit_to_string_with_path(text, name)))
    };
    let mut module = process_overrides(&module, &validate(&module)?, None, &values)
        .map(|(module, _)| module.into_owned())
        .map_err(|error| wrong!("{name}: {}; see --constant", with_causes(&error)))?;
    // What only the graphics used may be more than a compute device has.
    naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
    let info = validate(&module)?;
    // Accesses are checked as in any kernel, rather than clamped, and loops are left to run.
    let options = spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::DEBUG,
        force_loop_bounding: false,
        ..spv::Options::default()
    };
    spv::write_vec(&module, &info, &options, None).map_err(|error| invalid(with_causes(&error)))
}

/// Drops the entry points for graphics. A shader that is alone in its file is made to name every
/// binding, so that naga keeps them all, as a compiler of GLSL does.
fn keep_compute(module: &mut Module) -> Result<()> {
    if let [only] = &mut module.entry_points[..] {
        for (handle, _) in module.global_variables.iter().filter(|(_, it)| it.binding.is_some()) {
            let function = &mut only.function;
            let named =
                function.expressions.append(Expression::GlobalVariable(handle), Span::UNDEFINED);
            function.named_expressions.insert(named, "_".into());
        }
    }
    let first = module.entry_points.first().map(|entry| (entry.name.clone(), entry.stage));
    module.entry_points.retain(|entry| entry.stage == ShaderStage::Compute);
    match first {
        _ if !module.entry_points.is_empty() => Ok(()),
        Some((name, stage)) => Err(wrong!(
            "the graphics shader {name:?}, of the {} stage, is not supported; give a compute shader",
            format!("{stage:?}").to_lowercase()
        )),
        None => Err(wrong!("there is no shader; mark a function with `@compute`")),
    }
}

/// An override's value, under the key that naga knows it by.
fn setting(module: &Module, key: &str, value: &str) -> Result<(String, f64)> {
    let all = || module.overrides.iter().map(|(_, it)| it);
    let names = Vec::from_iter(all().filter_map(|it| it.name.as_deref()));
    let found = all().find(|it| {
        it.name.as_deref() == Some(key) || it.id.is_some_and(|id| key.parse() == Ok(id))
    });
    let Some(found) = found else {
        let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        return Err(wrong!("there is no override `{key}`; the shader has {known}"));
    };
    let number = value.parse::<bool>().map(f64::from).or_else(|_| value.parse());
    let number = number.map_err(|_| wrong!("constant {key}: `{value}` is not a number"))?;
    Ok((found.id.map_or_else(|| key.to_owned(), |id| id.to_string()), number))
}

fn with_causes(error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    causes.map(|cause| cause.to_string()).collect::<Vec<_>>().join(": ")
}
