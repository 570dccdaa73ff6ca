//! Turns the emitter's text into an object file, or into assembly.

use std::ffi::CString;
use std::ptr::null_mut;

use super::LlvmError;
use super::exit::InUse;
use super::library::{Llvm, Ref};
use crate::isa::{Isa, Level};

/// Only tidying. `instcombine` is left out: it is slow, and it narrows masks to `i1`.
fn passes(text: &str) -> String {
    // For each loop, `loop-deletion` reads the conditions of all those before it, and the others may
    // go over the whole function.
    let on_loops = match text.matches("br i1 ").count() {
        ..400 => "loop-mssa(loop-rotate,licm,loop-deletion),",
        400..1500 => "loop-mssa(loop-rotate,licm),",
        _ => "",
    };
    format!(
        "always-inline,globaldce,function(sroa,early-cse,simplifycfg,early-cse<memssa>,\
         {on_loops}instsimplify,sink,adce,simplifycfg)"
    )
}

/// Values of LLVM's enumerations.
const DEFAULT_OPTIMIZATION: u32 = 2;
const POSITION_INDEPENDENT: u32 = 2;
const DEFAULT_CODE_MODEL: u32 = 0;
const RETURN_STATUS: u32 = 2;

/// The numbers are LLVM's.
#[derive(Clone, Copy)]
pub enum Output {
    Assembly = 0,
    Object = 1,
}

/// One of LLVM's objects, and the call that frees it.
struct Owned(Ref, unsafe extern "C" fn(Ref));

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: each is made with the call that frees its kind, and nothing else frees it.
        unsafe { self.1(self.0) }
    }
}

pub fn compile(mut text: String, isa: &Isa, output: Output) -> Result<Vec<u8>, LlvmError> {
    let llvm = Llvm::get()?;
    let _in_use = InUse::enter()?;
    let c_string = |text: String| CString::new(text).unwrap_or_default();
    let passes = c_string(passes(&text));
    // SAFETY: the calls follow LLVM's C headers. Each object is checked before it is used, and the
    // context, which owns the module, outlives the rest.
    unsafe {
        let mut message = null_mut();
        let failed = |step, message| LlvmError::Failed(step, llvm.take_message(message));
        text.push_str(&attributes(isa, &llvm.take_message((llvm.host_cpu)())));
        let context = Owned((llvm.create_context)(), llvm.dispose_context);
        let source = (llvm.copy_to_buffer)(text.as_ptr(), text.len(), c"kernel".as_ptr());
        drop(text);
        let mut module = null_mut();
        if (llvm.parse)(context.0, source, &mut module, &mut message) != 0 {
            return Err(failed("parsing LLVM IR", message));
        }
        // LLVM may crash on a module that it has not verified.
        if (llvm.verify)(module, RETURN_STATUS, &mut message) != 0 {
            return Err(failed("verifying LLVM IR", message));
        }
        llvm.take_message(std::mem::take(&mut message));

        let triple = c_string(llvm.take_message((llvm.default_triple)()));
        let mut target = null_mut();
        if (llvm.find_target)(triple.as_ptr(), &mut target, &mut message) != 0 {
            return Err(failed("finding LLVM's back end", message));
        }
        let features = c_string(isa.features.clone());
        let baseline = if cfg!(target_arch = "x86_64") { c"x86-64" } else { c"" };
        let machine = (llvm.create_machine)(
            target,
            triple.as_ptr(),
            baseline.as_ptr(),
            features.as_ptr(),
            DEFAULT_OPTIMIZATION,
            POSITION_INDEPENDENT,
            DEFAULT_CODE_MODEL,
        );
        if machine.is_null() {
            return Err(LlvmError::Failed("starting LLVM's back end", format!("for {triple:?}")));
        }
        let machine = Owned(machine, llvm.dispose_machine);
        let layout = Owned((llvm.create_layout)(machine.0), llvm.dispose_layout);
        (llvm.set_triple)(module, triple.as_ptr());
        (llvm.set_layout)(module, layout.0);

        let options = Owned((llvm.create_pass_options)(), llvm.dispose_pass_options);
        llvm.check(
            "running LLVM's passes",
            (llvm.run_passes)(module, passes.as_ptr(), machine.0, options.0),
        )?;
        let mut buffer = null_mut();
        if (llvm.emit)(machine.0, module, output as u32, &mut message, &mut buffer) != 0 {
            return Err(failed("generating machine code", message));
        }
        let buffer = Owned(buffer, llvm.dispose_buffer);
        Ok(std::slice::from_raw_parts((llvm.buffer_start)(buffer.0), (llvm.buffer_size)(buffer.0))
            .to_vec())
    }
}

/// Defines `#0` for every function, and `!0` for a branch that mostly takes its first edge. The
/// CPU's name only tunes the code: its features say what may be used.
fn attributes(isa: &Isa, cpu: &str) -> String {
    let bits = 32 * isa.lanes();
    let tuning = match isa.level {
        Level::Generic => String::new(),
        _ => format!(
            r#""tune-cpu"="{cpu}" "prefer-vector-width"="{bits}" "min-legal-vector-width"="{bits}" "probe-stack"="inline-asm""#
        ),
    };
    format!(
        "attributes #0 = {{ nounwind null_pointer_is_valid \"no-jump-tables\"=\"true\" {tuning} }}\n\
         !0 = !{{!\"branch_weights\", i32 1000, i32 1}}\n"
    )
}
