//! Writes a kernel as a compute shader for Vulkan 1.2.
//!
//! The kernel starts in its [`portable`] form, and these make it plainer still:
//!
//! | Step | Leaves |
//! |---|---|
//! | `routines` | No maths function, and no operation that the [`Driver`] would round wrongly |
//! | `faults` | One end, and checks that void the accesses after them rather than branch |
//! | `memory`, `print` | Accesses by device address, or to the two arrays that `layout` plans |
//! | `words` | No argument or query but the pushed words and the invocation's place |
//! | `legalize` | Only operations that SPIR-V has, and defines for every input |
//!
//! `structure` then nests the control flow, and `emit` and `instructions` feed the `assembler`.

mod assembler;
mod emit;
mod even_loops;
mod faults;
mod instructions;
mod layout;
mod legalize;
mod memory;
mod print;
mod probe;
mod routines;
mod structure;
mod words;

pub use even_loops::has_even_loops;
pub use layout::{Variables, local_argument_bytes};
pub use print::PRINT_BYTES;
pub use probe::{Habits, Probe};

use crate::analysis::Bounds;
use crate::ir::{Function, Kernel, Module};
use crate::passes::images::Bindings;
use crate::passes::{self, Context, TooLarge};
use crate::portable::{self, Interface, Lowered, REPORT_WORDS, SUB_GROUP_SIZE};
use assembler::Assembler;
use layout::Layout;

/// The name of the shader's entry point.
pub const ENTRY_POINT: &std::ffi::CStr = c"main";

/// The size of the memory that a shader reports in. Its first [`REPORT_WORDS`] start as zeros, and
/// the rest takes the accesses of work-items that have failed.
pub const REPORT_BYTES: u64 = 8 * (REPORT_WORDS as u64 + 1);

/// What a device states of itself. Each pair is for `float` and for `double`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Driver {
    /// Whether it has doubles.
    pub has_doubles: bool,
    /// Whether a shader may ask it to keep infinities, NaNs and the sign of zero.
    pub keeps_specials: [bool; 2],
    /// Whether a shader may ask it to round to nearest even.
    pub rounds_to_even: [bool; 2],
    /// Whether a shader may ask it to keep subnormal doubles.
    pub keeps_subnormal_doubles: bool,
    /// The bytes of push constants that it takes. It counts as at least 128.
    pub push_bytes: u32,
    /// The invocations that it runs side by side. They divide its largest group.
    pub width: u32,
    /// The local memory of a group.
    pub local_bytes: u64,
    /// What it cannot state.
    pub habits: Habits,
}

/// What a shader may assume of its launches, and what it must do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// The device.
    pub driver: Driver,
    /// Whether an access outside its allocation is reported rather than made.
    pub checked: bool,
    /// The size of a group. The shader's groups are rows, whatever their shape.
    pub local: [u32; 3],
    /// The dimensions in which the last group may be short.
    pub short: [bool; 3],
    /// Room for the local arguments, which take [`local_argument_bytes`]. What the device lacks of
    /// it is left out.
    pub local_argument_bytes: u64,
    /// A power of two that divides the address of every buffer.
    pub alignment: u64,
    /// The format of each image, whose pitches are whole texels, and each sampler.
    pub bindings: Bindings,
}

impl Options {
    /// Those for whole groups, with no local argument, image or sampler.
    pub fn new(driver: Driver, checked: bool, local: [u32; 3]) -> Self {
        let (short, local_argument_bytes, bindings) = Default::default();
        Self { driver, checked, local, short, local_argument_bytes, alignment: 1, bindings }
    }

    fn items(&self) -> u64 {
        self.local.iter().map(|&side| u64::from(side)).product()
    }

    /// The size of the shader's groups. A driver that cuts loops short counts the turns of idle
    /// lanes too, which may never leave a loop. So there, each lane is an invocation.
    fn invocations(&self) -> u64 {
        let step = if self.driver.habits.finishes_loops { 1 } else { self.driver.width.max(1) };
        self.items().next_multiple_of(step.into())
    }
}

/// Why a kernel cannot be written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// It uses what no shader of ours can.
    #[error("kernel {kernel:?} uses {feature}, which a Vulkan device cannot; run it on the host")]
    Unsupported {
        /// The kernel's name.
        kernel: String,
        /// What it uses.
        feature: &'static str,
    },
    /// It is too large.
    #[error("kernel {0:?} cannot be written as a shader: {1}")]
    TooLarge(String, TooLarge),
}

/// What a kernel uses that no shader of ours can.
type Lacking = &'static str;

/// A kernel as a shader. It has no descriptors: all reaches it through its [`words`](Self::words).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// The module, of SPIR-V 1.5.
    pub spirv: Vec<u32>,
    /// The features that the device must have beside `shaderInt64`, `bufferDeviceAddress` and
    /// `vulkanMemoryModel`, by Vulkan's names.
    pub features: Vec<&'static str>,
    /// Its facts and its faults.
    pub interface: Interface,
    /// The constants that it needs beside the module's [`Variables`]. It may be empty.
    pub tables: Vec<u8>,
    /// The local memory that it takes beside that of its arguments.
    pub local_bytes: u64,
    /// How many of its words are pushed as they are. Any more lie in memory, whose address is
    /// pushed after them.
    pub pushed: usize,
    /// The numbers of the words that it reads, in order.
    used: Vec<u32>,
    printed: print::Sites,
}

/// Writes `kernel`, which is one of `module`.
pub fn write(module: &Module, kernel: &Kernel, options: &Options) -> Result<Written, WriteError> {
    compile(module, kernel, options).map(|(written, ..)| written)
}

/// The kernel's IR as the writer last sees it, and its SPIR-V in the form that `spirv-as` reads.
pub fn list(
    module: &Module,
    kernel: &Kernel,
    options: &Options,
) -> Result<[String; 2], WriteError> {
    let (_, function, assembler) = compile(module, kernel, options)?;
    Ok([function.to_string(), assembler.to_string()])
}

fn compile(
    source: &Module,
    kernel: &Kernel,
    options: &Options,
) -> Result<(Written, Function, Assembler), WriteError> {
    let name = &kernel.signature.name;
    let unsupported = |feature| WriteError::Unsupported { kernel: name.clone(), feature };
    if kernel.signature.required_sub_group_size.is_some_and(|size| size != SUB_GROUP_SIZE) {
        return Err(unsupported("a required size of sub-groups"));
    }
    let _mode = crate::DefaultFloatMode::enter();
    let bounds = Bounds { local_size: Some(options.local) };
    let Lowered { mut module, signature, mut function } =
        portable::lower(source, kernel, options.checked, &options.bindings, bounds)
            .map_err(|error| WriteError::TooLarge(name.clone(), error))?;
    let has_leavers = portable::has_leavers(&function);
    routines::expand(&mut module, &mut function, &options.driver, signature.is_shader);
    let context = Context { module: &module, bounds };
    passes::simplify(&context, &mut function);

    let interface = Interface::new(&signature, &function);
    let layout = Layout::new(source, &module, &signature, &interface, &function, options)
        .map_err(unsupported)?;
    let ending = faults::Ending::new(&mut function, &layout, has_leavers);
    let printed = memory::lower(&mut function, &layout, ending.failure.as_ref());
    ending.finish(&context, &mut function, &layout);
    words::lower(&mut function, &layout);
    passes::simplify(&context, &mut function);
    legalize::legalize(&mut function, options);
    passes::remove_dead(&mut function);
    passes::debug_verify(&module, &function, "legalize");

    let statements = structure::structure(&function).map_err(unsupported)?;
    let has_loops = statements.contains(&structure::Statement::Loop);
    let (used, pushed) = words::used(&function, &options.driver, has_loops);
    let (assembler, features) = emit::emit(&function, &statements, &layout, &used, pushed);
    if assembler.has_too_many_ids() {
        return Err(WriteError::TooLarge(name.clone(), TooLarge::Operations));
    }
    let tables =
        layout.tables.initial(&module, 0).map_err(|_| unsupported("too many constants"))?;
    let (spirv, local_bytes) = (assembler.words(), layout.fixed_local_bytes);
    let written =
        Written { spirv, features, interface, tables, local_bytes, pushed, used, printed };
    Ok((written, function, assembler))
}
