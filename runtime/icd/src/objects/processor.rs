//! Facts about the host's CPU that OpenCL asks for, and that targets do not state.

use std::fs::{File, read_to_string};
use std::io::{BufRead, BufReader};

use opencl_sys::CL_DEVICE_TYPE_CPU;

use super::device::Device;

const FIRST_CORE: &str = "/sys/devices/system/cpu/cpu0";

/// What a device runs on. Each fact is read when it is asked for, and is 0 if it is not known.
#[derive(Clone, Copy)]
pub struct Processor {
    is_host: bool,
}

impl Processor {
    pub fn of(device: &Device) -> Self {
        Self { is_host: device.kind() == CL_DEVICE_TYPE_CPU && device.shares_memory() }
    }

    pub fn vector_bytes(self) -> u32 {
        #[cfg(target_arch = "x86_64")]
        if self.is_host && is_x86_feature_detected!("avx2") {
            return if is_x86_feature_detected!("avx512f") { 64 } else { 32 };
        }
        if self.is_host { 16 } else { 0 }
    }

    pub fn megahertz(self) -> u32 {
        // A virtual machine shows only its present rate.
        let present = || {
            let file = File::open("/proc/cpuinfo").ok().filter(|_| self.is_host)?;
            let mut lines = BufReader::new(file).lines().map_while(Result::ok);
            let line = lines.find(|line| line.starts_with("cpu MHz"))?;
            line.split([':', '.']).nth(1)?.trim().parse().ok()
        };
        let most = self.number("cpufreq/cpuinfo_max_freq").map(|kilohertz| kilohertz / 1000);
        most.or_else(present).unwrap_or(0)
    }

    /// The size of the last level of cache.
    pub fn cache_bytes(self) -> u64 {
        let sizes = (0..).map_while(|index| self.number(&format!("cache/index{index}/size")));
        u64::from(sizes.max().unwrap_or(0)) << 10
    }

    pub fn line_bytes(self) -> u32 {
        self.number("cache/index0/coherency_line_size").unwrap_or(0)
    }

    /// The number in one of the first core's files, less its unit.
    fn number(self, file: &str) -> Option<u32> {
        let text = self.is_host.then(|| read_to_string(format!("{FIRST_CORE}/{file}")))?.ok()?;
        text.trim_end().trim_end_matches('K').parse().ok()
    }
}
