//! `raddle devices`.

use raddle::Device;
use serde_json::{Value, json};

use crate::outcome::{Result, bytes, print, print_json};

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

fn as_json(device: &Device) -> Value {
    let (info, compiler) = (device.info(), device.compiler());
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
        "capabilities": capabilities(device),
        "compiler": compiler.as_ref().ok(),
        "compiler_problem": compiler.as_ref().err().map(ToString::to_string),
    })
}

fn as_text(device: &Device) -> String {
    let info = device.info();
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
        ("capabilities", capabilities(device).join(", ")),
        ("compiler", device.compiler().unwrap_or_else(|error| format!("none: {error}"))),
    ];
    let facts: String =
        facts.iter().map(|(name, value)| format!("  {name:<14} {value}\n")).collect();
    format!("{device}  {}\n{facts}", info.name)
}
