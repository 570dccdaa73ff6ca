//! `raddle devices`.

use raddle::Device;
use serde_json::{Value, json};

use crate::outcome::{Result, bytes, print, print_json};
use crate::program::declaration;

pub fn list(json: bool) -> Result<()> {
    let devices = raddle::devices();
    if json {
        let problems: Vec<_> =
            raddle::registry().problems().iter().map(ToString::to_string).collect();
        let devices: Vec<_> = devices.iter().map(as_json).collect();
        return print_json(&json!({ "devices": devices, "problems": problems }));
    }
    print(&devices.iter().map(as_text).collect::<Vec<_>>().join("\n"))
}

fn capabilities(device: &Device) -> Vec<String> {
    device.info().capabilities.iter_names().map(|(name, _)| name.to_lowercase()).collect()
}

fn builtins(device: &Device) -> raddle::Result<Vec<String>> {
    let line = |signature: &raddle::reflect::Signature| {
        let parameters: Vec<_> = signature.parameters.iter().map(declaration).collect();
        format!("{}({})", signature.name, parameters.join(", "))
    };
    Ok(device.builtins()?.iter().map(line).collect())
}

fn as_json(device: &Device) -> Value {
    let (info, compiler) = (device.info(), device.compiler());
    let counters = device.counters().map(|counters| {
        counters.iter().map(|counter| (&*counter.name, &*counter.meaning)).collect::<Value>()
    });
    json!({
        "id": device.to_string(),
        "target": device.target(),
        "index": device.index(),
        "name": info.name.as_str(),
        "vendor": info.vendor.as_str(),
        "kind": info.kind.to_string(),
        "compute_units": info.compute_units,
        "memory_bytes": info.memory_bytes,
        "max_buffer_bytes": info.max_buffer_bytes,
        "max_group_size": info.max_group_size,
        "max_local_bytes": info.max_local_bytes,
        "max_private_bytes": info.max_private_bytes,
        "max_group_private_bytes": info.max_group_private_bytes,
        "max_image_side": info.max_image_side,
        "max_volume_side": info.max_volume_side,
        "max_image_layers": info.max_image_layers,
        "max_buffer_texels": info.max_buffer_texels,
        "builtins": builtins(device).ok(),
        "counters": counters.ok(),
        "capabilities": capabilities(device),
        "compiler": compiler.as_ref().ok(),
        "compiler_problem": compiler.as_ref().err().map(ToString::to_string),
    })
}

/// So many items to a line, in the column of the facts.
fn lines(items: &[String], each: usize) -> String {
    let lines: Vec<_> = items.chunks(each).map(|line| line.join(", ")).collect();
    lines.join(&format!(",\n{:17}", ""))
}

fn as_text(device: &Device) -> String {
    let info = device.info();
    let counters = device.counters().map(|all| all.iter().map(|c| c.name.clone()).collect());
    let unlisted = |error| format!("none: {error}");
    let facts = [
        ("kind", info.kind.to_string()),
        ("compute units", info.compute_units.to_string()),
        ("memory", bytes(info.memory_bytes)),
        (
            "work-group",
            format!(
                "{} work-items, {} of local memory",
                info.max_group_size,
                bytes(info.max_local_bytes)
            ),
        ),
        ("capabilities", lines(&capabilities(device), 5)),
        ("built-ins", builtins(device).map_or_else(unlisted, |kernels| lines(&kernels, 1))),
        ("counters", counters.map_or_else(unlisted, |names: Vec<_>| lines(&names, 5))),
        ("compiler", device.compiler().unwrap_or_else(unlisted)),
    ];
    let facts: String = facts
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("  {name:<14} {value}\n"))
        .collect();
    format!("{device}  {}\n{facts}", info.name)
}
