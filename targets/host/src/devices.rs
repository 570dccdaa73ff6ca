//! The CPU as one device, or as several that share out its cores.

use raddle_mux::{DeviceInfo, Error, ErrorKind, Result, cpu, env};

const MAX_DEVICES: u32 = 1024;

pub fn list() -> Result<Vec<DeviceInfo>> {
    let count = number(env::HOST_DEVICES, MAX_DEVICES)?.unwrap_or(1);
    let memory = number(env::HOST_MEMORY, u32::MAX)?
        .map_or(u64::MAX, |mebibytes| u64::from(mebibytes) << 20);
    // This heeds the affinity mask and the cgroup's quota.
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
    let [name, vendor] = name_and_vendor();
    let threads = |index: u32| (cores / count + u32::from(index < cores % count)).max(1);
    let device = |index| {
        let mut info = cpu::device_info(&name, &vendor, threads(index));
        info.memory_bytes = info.memory_bytes.min(memory);
        info.max_buffer_bytes = info.max_buffer_bytes.min(memory);
        info
    };
    Ok((0..count).map(device).collect())
}

/// The value of `variable`, if it is set.
fn number(variable: env::Variable, most: u32) -> Result<Option<u32>> {
    let Some(text) = variable.get() else { return Ok(None) };
    let number = text.to_str().and_then(|text| text.parse().ok());
    number.filter(|number| (1..=most).contains(number)).map(Some).ok_or_else(|| {
        let name = variable.name;
        let message =
            format!("{name} is {text:?}; set it to a number from 1 to {most}, or unset it");
        Error::new(ErrorKind::Configuration, message)
    })
}

#[cfg(target_arch = "x86_64")]
fn name_and_vendor() -> [String; 2] {
    use std::arch::x86_64::__cpuid;
    const NAME_LEAVES: [u32; 3] = [0x8000_0002, 0x8000_0003, 0x8000_0004];
    let text = |words: &[u32]| {
        let bytes: Vec<u8> = words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .take_while(|&byte| byte != 0)
            .collect();
        String::from_utf8_lossy(&bytes).trim().to_owned()
    };
    let name = NAME_LEAVES.map(__cpuid).map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]);
    let vendor = __cpuid(0);
    [text(name.as_flattened()), text(&[vendor.ebx, vendor.edx, vendor.ecx])]
}

#[cfg(not(target_arch = "x86_64"))]
fn name_and_vendor() -> [String; 2] {
    [format!("{} CPU", std::env::consts::ARCH), "unknown".to_owned()]
}
