//! The compilers whose SPIR-V Raddle is tested with. Each shapes the same source differently.

mod mutation;

use std::fmt;
use std::path::Path;
use std::process::Command;

pub use mutation::mutate;
use raddle_kernel::source;
use spirv::{Decoration, Op};

const CLANG: &str = "-cl-std=CL3.0 -w -fno-crash-diagnostics";

/// A way from OpenCL C to SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Producer {
    /// Raddle's own.
    Source,
    /// Plain `clang-22` at this optimization level.
    Clang22(u8),
    /// `clang-15` at this optimization level, then `llvm-spirv-15`.
    Clang15(u8),
}

impl Producer {
    /// Every producer.
    pub const ALL: [Self; 5] =
        [Self::Source, Self::Clang22(0), Self::Clang22(2), Self::Clang15(0), Self::Clang15(2)];

    /// Compiles OpenCL C 3.0, or gives the compiler's complaint.
    ///
    /// # Panics
    /// If the compiler is not installed, so that no test passes for the lack of it.
    pub fn compile(self, text: &str) -> Result<Vec<u8>, String> {
        let (Self::Clang22(level) | Self::Clang15(level)) = self else {
            return match source::compile_text("kernel.cl", text, &source::Options::default()) {
                Err(missing @ source::SourceError::NoClang { .. }) => panic!("{missing}"),
                result => result.map_err(|error| error.to_string()),
            };
        };
        let folder = tempfile::tempdir().expect("a temporary folder");
        let folder = folder.path();
        std::fs::write(folder.join("k.cl"), text).expect("room for the source");
        if let Self::Clang22(_) = self {
            run(&format!("clang-22 {CLANG} --target=spirv64 -O{level} -c k.cl -o k.spv"), folder)?;
        } else {
            let clang =
                format!("clang-15 {CLANG} --target=spir64 -emit-llvm -Xclang -no-opaque-pointers");
            run(&format!("{clang} -O{level} -S k.cl -o k.ll"), folder)?;
            let llvm = std::fs::read_to_string(folder.join("k.ll")).expect("clang's output");
            std::fs::write(folder.join("k.ll"), thaw(&llvm)).expect("room for the IR");
            run(&format!("{clang} -Xclang -disable-llvm-passes -c k.ll -o k.bc"), folder)?;
            run("llvm-spirv-15 k.bc -o k.spv", folder)?;
        }
        let module = std::fs::read(folder.join("k.spv")).expect("the compiler's output");
        if has_lost_a_decoration(&module) {
            return Err(format!("{self} put a conversion's rounding or saturation on another id"));
        }
        Ok(module)
    }
}

/// llvm-spirv 15 decorates an id that it never defines, if a phi names a conversion before it is
/// made. The module then means something other than its source.
fn has_lost_a_decoration(module: &[u8]) -> bool {
    let words: Vec<u32> =
        module.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let (mut rest, mut lost) = (&words[5..], Vec::new());
    while let Some(first) = rest.first() {
        let instruction;
        (instruction, rest) = rest.split_at((first >> 16) as usize);
        let is_for_conversion = |decoration| {
            matches!(
                Decoration::from_u32(decoration),
                Some(Decoration::SaturatedConversion | Decoration::FPRoundingMode)
            )
        };
        match (first & 0xffff, instruction) {
            (op, &[_, id, decoration, ..]) if op == Op::Decorate as u32 => {
                lost.extend(is_for_conversion(decoration).then_some(id));
            }
            (op, &[_, _, id, _])
                if (Op::ConvertFToU as u32..=Op::SatConvertUToS as u32).contains(&op) =>
            {
                lost.retain(|&decorated| decorated != id);
            }
            _ => {}
        }
    }
    !lost.is_empty()
}

/// Makes a plain copy of each `freeze`, which the optimizer writes and llvm-spirv 15 refuses.
fn thaw(llvm: &str) -> String {
    let copy = |line: &str| {
        let (result, operand) = line.split_once(" = freeze ")?;
        let (ty, value) = operand.split(", !").next()?.rsplit_once(' ')?;
        Some(format!("{result} = bitcast {ty} {value} to {ty}"))
    };
    llvm.lines().map(|line| copy(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

impl fmt::Display for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source => f.write_str("source"),
            Self::Clang22(level) => write!(f, "clang22-O{level}"),
            Self::Clang15(level) => write!(f, "clang15-O{level}"),
        }
    }
}

impl std::str::FromStr for Producer {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let names = Self::ALL.map(|producer| producer.to_string());
        let at = names.iter().position(|known| known == name);
        at.map(|at| Self::ALL[at]).ok_or_else(|| format!("the producers are {}", names.join(", ")))
    }
}

/// Gives what `spirv-val` finds wrong with a module.
///
/// # Panics
/// If it is not installed.
pub fn validate(spirv: &[u8]) -> Result<(), String> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    std::fs::write(folder.path().join("k.spv"), spirv).expect("room for the module");
    run("spirv-val k.spv", folder.path())
}

/// The module that is checked in beside `source`: SPIR-V assembly if its name ends in `.spvasm`,
/// GLSL if in `.comp`, or else OpenCL C.
pub fn checked_in(source: &Path) -> Result<Vec<u8>, String> {
    if source.extension().is_none_or(|ending| ending != "spvasm") {
        let is_glsl = source.extension().is_some_and(|ending| ending == "comp");
        let compile = if is_glsl { source::compile_glsl } else { source::compile };
        let module = compile(source, &source::Options::default());
        let module = module.map_err(|error| error.to_string())?;
        return validate(&module).map(|()| module);
    }
    let folder = tempfile::tempdir().expect("a temporary folder");
    std::fs::copy(source, folder.path().join("k.spvasm")).map_err(|error| error.to_string())?;
    run("spirv-as --target-env spv1.6 k.spvasm -o k.spv", folder.path())?;
    Ok(std::fs::read(folder.path().join("k.spv")).expect("the assembler's output"))
}

fn run(line: &str, folder: &Path) -> Result<(), String> {
    let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).current_dir(folder).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    let output = command.output().unwrap_or_else(|error| {
        panic!("cannot run {program}, which scripts/test installs: {error}")
    });
    if output.status.success() {
        return Ok(());
    }
    Err(format!(
        "`{line}` ended with {}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    ))
}
