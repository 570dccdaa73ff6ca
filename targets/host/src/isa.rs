//! The instructions that generated code may use.

use std::sync::OnceLock;

use raddle_mux::env;

#[derive(Clone, Debug, thiserror::Error)]
#[error("RADDLE_HOST_ISA is {0:?}; set it to avx512, avx2, sse or generic, or unset it")]
pub struct UnknownIsa(String);

/// A family of vector instructions, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Whatever LLVM makes of its own vectors on the architecture's baseline.
    Generic,
    Sse,
    Avx2,
    Avx512,
}

const NAMES: [(&str, Level); 4] = [
    ("generic", Level::Generic),
    ("sse", Level::Sse),
    ("avx2", Level::Avx2),
    ("avx512", Level::Avx512),
];

const HALVES: &str = "+avx512fp16";

/// A CPU as the compiler sees it. It is described by its features, so LLVM need not know its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Isa {
    pub level: Level,
    /// In LLVM's notation.
    pub features: String,
    /// Whether an access for each lane beats an unmasked gather or scatter, as on AMD's cores.
    pub has_slow_gather: bool,
}

impl Isa {
    /// The best that this CPU has and the environment allows.
    pub fn host() -> Result<&'static Self, UnknownIsa> {
        static HOST: OnceLock<Result<Isa, UnknownIsa>> = OnceLock::new();
        let detect = || {
            let Some(cap) = env::HOST_ISA.get() else { return Ok(Self::at_most(Level::Avx512)) };
            match NAMES.iter().find(|(name, _)| cap.eq_ignore_ascii_case(name)) {
                Some(&(_, level)) => Ok(Self::at_most(level)),
                None => Err(UnknownIsa(cap.to_string_lossy().into_owned())),
            }
        };
        HOST.get_or_init(detect).as_ref().map_err(Clone::clone)
    }

    /// The best that this CPU has, up to `cap`.
    pub fn at_most(cap: Level) -> Self {
        let known = detect_features();
        let is_whole = |level| known.iter().all(|&(needs, _, has)| needs > level || has);
        let levels = [Level::Avx512, Level::Avx2].into_iter();
        let floor = if known.is_empty() { Level::Generic } else { Level::Sse };
        let best = levels.filter(|_| !known.is_empty()).find(|&level| is_whole(level));
        let level = best.unwrap_or(floor).min(cap);
        let allowed = known.iter().filter(|&&(needs, _, has)| has && needs <= level);
        let mut features: Vec<String> = allowed.map(|(_, name, _)| format!("+{name}")).collect();
        if level >= Level::Avx2 {
            // Or LLVM would expand a masked gather to a branch for each lane.
            features.push("+fast-gather".to_owned());
        }
        if level == Level::Avx512 && detect_halves() {
            features.push(HALVES.to_owned());
        }
        Self { level, features: features.join(","), has_slow_gather: is_from_amd() }
    }

    /// Its name, as the environment variable spells it.
    pub fn name(&self) -> &'static str {
        NAMES[self.level as usize].0
    }

    /// The 32-bit lanes in a register.
    pub fn lanes(&self) -> u32 {
        match self.level {
            Level::Generic | Level::Sse => 4,
            Level::Avx2 => 8,
            Level::Avx512 => 16,
        }
    }

    /// How many vector registers there are.
    pub fn registers(&self) -> u32 {
        if self.level == Level::Avx512 || !cfg!(target_arch = "x86_64") { 32 } else { 16 }
    }

    /// Whether a mask is held as a bit for each lane, not as a vector of integers.
    pub fn has_bit_masks(&self) -> bool {
        self.level == Level::Avx512
    }

    /// Whether neighbouring elements of this many bytes can be loaded and stored under a mask.
    pub fn has_masked_access(&self, bytes: u64) -> bool {
        self.level == Level::Avx512 || self.level == Level::Avx2 && bytes >= 4
    }

    /// Whether it does arithmetic on halves.
    pub fn has_halves(&self) -> bool {
        self.features.ends_with(HALVES)
    }

    /// Whether it estimates a float's reciprocal square root well, denormals too.
    pub fn estimates_roots(&self) -> bool {
        self.level == Level::Avx512
    }

    /// The cycles that a product of integer vectors takes. AMD's cores are the quick ones.
    pub fn multiply_latency(&self) -> f64 {
        if self.has_slow_gather { 4.0 } else { 10.0 }
    }

    /// Whether a shuffle is quick only within each 16 bytes of a register.
    pub fn shuffles_by_parts(&self) -> bool {
        self.level == Level::Avx2
    }

    pub fn has_gather(&self, bytes: u64) -> bool {
        self.level >= Level::Avx2 && bytes >= 4
    }

    pub fn has_scatter(&self, bytes: u64) -> bool {
        self.level == Level::Avx512 && bytes >= 4
    }
}

/// Each feature, with the level that it belongs to and whether this CPU has it.
#[cfg(target_arch = "x86_64")]
fn detect_features() -> Vec<(Level, &'static str, bool)> {
    macro_rules! features {
        ($($level:ident: $($name:tt),+;)+) => {
            vec![$($((Level::$level, $name, is_x86_feature_detected!($name)),)+)+]
        };
    }
    let mut features = features! {
        Sse: "sse3", "ssse3", "sse4.1", "sse4.2", "popcnt";
        Avx2: "avx", "avx2", "fma", "f16c", "bmi2", "lzcnt";
        Avx512: "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl";
    };
    features.push((Level::Avx2, "bmi", is_x86_feature_detected!("bmi1")));
    features
}

#[cfg(not(target_arch = "x86_64"))]
fn detect_features() -> Vec<(Level, &'static str, bool)> {
    Vec::new()
}

fn detect_halves() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512fp16");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

#[cfg(target_arch = "x86_64")]
fn is_from_amd() -> bool {
    std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Auth"
}

#[cfg(not(target_arch = "x86_64"))]
fn is_from_amd() -> bool {
    false
}
