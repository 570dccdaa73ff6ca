//! The interpreter, and what it shares with compiled kernels: `printf`, variables and maths.

mod groups;
mod maths_library;
mod memory;
mod printf;

use raddle_kernel::launch::{Argument, Fault, Grid};
use raddle_kernel::{Globals, interpret, read, source};

/// A grid of one dimension.
fn line(global: u64, local: u32) -> Grid {
    Grid {
        dimensions: 1,
        global: [global, 1, 1],
        local: [local, 1, 1],
        offset: [0; 3],
        first_group: [0; 3],
        group_count: [global.div_ceil(local.into()), 1, 1],
    }
}

fn buffer(numbers: &mut [i32]) -> Argument<'static> {
    Argument::Buffer { address: numbers.as_mut_ptr().cast(), size: size_of_val(numbers) }
}

/// Runs `kernel void k(global int *out) { BODY }`, after `prelude`, on `count` zeros.
fn run(prelude: &str, body: &str, grid: Grid, count: usize) -> Result<Vec<i32>, Fault> {
    let text =
        format!("{prelude}\nkernel void k(global int *out) {{ int i = get_global_id(0); {body} }}");
    let module =
        read(&source::compile_text("k.cl", &text, &Default::default()).unwrap(), &[]).unwrap();
    let globals = Globals::new(&module).unwrap();
    let mut out = vec![0; count];
    // SAFETY: the variables are the module's, and the buffer outlives the call.
    unsafe { interpret(&module, &globals, &module.kernels[0], &grid, &[buffer(&mut out)]) }?;
    Ok(out)
}
