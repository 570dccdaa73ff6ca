//! A launch as the driver takes it: a pipeline, and dispatches within its limit on groups.

use std::array::from_fn;
use std::sync::Arc;

use raddle_kernel::launch::Grid;
use raddle_kernel::vulkan::local_argument_bytes;
use raddle_mux::written::Arguments;
use raddle_mux::{Error, ErrorKind, Launch, Result};

use crate::kernel::{Code, Kernel};
use crate::memory::Buffer;
use crate::native::{NativeRun, Plain};
use crate::recording::Recording;
use crate::run::Run;
use crate::segment::Operation;

/// A bound on the size of a command buffer.
const MAX_DISPATCHES: u64 = 1 << 20;
/// Room for local arguments is made in such steps, so that few sizes need a build of their own.
const LOCAL_STEP_BYTES: u64 = 1 << 10;

/// # Safety
/// The launch is valid, and its handles are ours.
pub unsafe fn record(
    recording: &mut Recording<'_>,
    kernel: &Kernel,
    launch: &Launch<'_>,
) -> Result<()> {
    let grid = Grid::from(launch.grid);
    // SAFETY: the caller vouches for the handles.
    let arguments = unsafe { Arguments::new(&launch.arguments, |it: &Buffer| it.address) }?;
    if kernel.signature().is_shader
        && let Some(plain) = Plain::new(recording.context, kernel.signature(), &grid, &arguments)
        && let Some(shader) = kernel.native()
    {
        recording.operations.push(Operation::Native(NativeRun::new(shader.clone(), plain)?));
        return Ok(());
    }
    let Arguments { operands, descriptors, .. } = &arguments;
    let code = choose(kernel, &grid, &arguments)?;
    let (variables, tables) =
        (kernel.module.variables_address()?, code.tables.as_ref().map_or(0, |it| it.address));
    let (written, number) = (&code.written, recording.operations.len() as u32);
    let (mut dispatches, mut in_memory) = (Vec::new(), Vec::<u64>::new());
    for (first_group, count) in boxes(kernel, &grid)? {
        let facts = written.interface.facts(&grid, first_group, operands, descriptors, number);
        let mut words = written.words(&facts, operands, variables, tables);
        if words.len() > written.pushed {
            let offset = 8 * in_memory.len() as u64;
            in_memory.extend(words.splice(written.pushed.., [offset]));
        }
        dispatches.push((count, words));
    }
    if !in_memory.is_empty() {
        let (buffer, offset) = recording.keep(bytemuck::cast_slice(&in_memory), 8)?;
        let address = buffer.address + offset;
        dispatches.iter_mut().for_each(|(_, words)| words[written.pushed] += address);
    }
    recording.operations.push(Operation::Run(Run {
        code,
        module: kernel.module.clone(),
        variables,
        dispatches,
    }));
    Ok(())
}

/// The build for this sort of launch.
fn choose(kernel: &Kernel, grid: &Grid, arguments: &Arguments<'_, Buffer>) -> Result<Arc<Code>> {
    let mut options = kernel.options(grid.local, arguments.bindings.clone())?;
    let local_bytes = local_argument_bytes(&arguments.operands);
    options.alignment = arguments.alignment();
    options.local_argument_bytes = local_bytes.next_multiple_of(LOCAL_STEP_BYTES);
    let last = grid.size_of_group(from_fn(|d| grid.first_group[d] + grid.group_count[d] - 1));
    options.short = from_fn(|d| last[d] < grid.local[d]);
    let code = kernel.code(options)?;
    kernel.check_local_memory(code.written.local_bytes + local_bytes)?;
    Ok(code)
}

/// The groups to run, as the first of each box and its size.
fn boxes(kernel: &Kernel, grid: &Grid) -> Result<impl Iterator<Item = ([u64; 3], [u32; 3])>> {
    let most = kernel.module.context.description.limits.max_compute_work_group_count.map(u64::from);
    let cuts: [u64; 3] = from_fn(|d| grid.group_count[d].div_ceil(most[d]));
    let count: u64 = cuts.iter().product();
    if count > MAX_DISPATCHES {
        let message = format!(
            "kernel {:?} has {:?} groups, which is more than {MAX_DISPATCHES} times the device's \
             limit of {most:?}; use larger groups, or launch ranges of them",
            kernel.name(),
            grid.group_count
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok((0..count).map(move |index| {
        let place = [index % cuts[0], index / cuts[0] % cuts[1], index / cuts[0] / cuts[1]];
        let skipped: [u64; 3] = from_fn(|d| place[d] * most[d]);
        let count = from_fn(|d| most[d].min(grid.group_count[d] - skipped[d]) as u32);
        (from_fn(|d| grid.first_group[d] + skipped[d]), count)
    }))
}
