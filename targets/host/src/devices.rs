//! The CPU as one device, or as several that share out its cores.

use raddle_mux::{DeviceInfo, Error, ErrorKind, Result, cpu, env};

const MAX_DEVICES: u32 = 1024;

pub fn list() -> Result<Vec<DeviceInfo>> {
    let count = match env::HOST_DEVICES.get() {
        None => 1,
        Some(text) => {
            let count = text.to_str().and_then(|text| text.parse().ok());
            count.filter(|count| (1..=MAX_DEVICES).contains(count)).ok_or_else(|| {
                let name = env::HOST_DEVICES.name;
                let message = format!(
                    "{name} is {text:?}; set it to a number from 1 to {MAX_DEVICES}, or unset it"
                );
                Error::new(ErrorKind::Configuration, message)
            })?
        }
    };
    // This heeds the affinity mask and the cgroup's quota.
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
    let [name, vendor] = name_and_vendor();
    let threads = |index: u32| (cores / count + u32::from(index < cores % count)).max(1);
    Ok((0..count).map(|index| cpu::device_info(&name, &vendor, threads(index))).collect())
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
