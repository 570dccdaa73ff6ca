//! A launch as the driver takes it: a build of the kernel, its arguments, and whole groups.

use std::ptr::null_mut;
use std::sync::Arc;

use raddle_kernel::launch::Grid;
use raddle_kernel::opencl_c::{self, Takes};
use raddle_kernel::portable::{Operand, SCRATCH_BYTES};
use raddle_mux::written::Arguments;
use raddle_mux::{Error, ErrorKind, Launch, Result};
use smallvec::SmallVec;

use crate::memory::Buffer;
use crate::program::{Code, Entry};
use crate::recording::{Recording, Step};
use crate::run::{Passed, Run};

/// # Safety
/// The launch is valid, and its handles are ours.
pub unsafe fn record(
    recording: &mut Recording<'_>,
    entry: &Arc<Entry>,
    launch: &Launch<'_>,
) -> Result<()> {
    let (context, grid) = (recording.context, Grid::from(launch.grid));
    // SAFETY: the caller vouches for the handles.
    let resolved = unsafe { Arguments::new(&launch.arguments, |it: &Buffer| it.base) }?;
    let (own, code) = (passed(&resolved), choose(entry, &grid, &resolved)?);
    let push = |recording: &mut Recording<'_>,
                arguments: Vec<Passed>,
                global: [u64; 3],
                local: [u32; 3]| {
        let local = local.map(|side| side as usize);
        check_group(entry, &code, local, &arguments)?;
        let is_checked = arguments.iter().any(|argument| matches!(argument, Passed::Report));
        recording.steps.push(Step::Run(Run {
            code: code.clone(),
            arguments,
            dimensions: grid.dimensions,
            global: global.map(|side| side as usize),
            local: Some(local),
            checked: is_checked.then(|| entry.clone()),
        }));
        Ok(())
    };
    let Some(written) = &code.written else { return push(recording, own, grid.global, grid.local) };
    for part in opencl_c::parts(&grid) {
        let (Arguments { operands, descriptors, .. }, number) = (&resolved, recording.steps.len());
        let facts =
            written.interface.facts(&grid, part.first_group, operands, descriptors, number as u32);
        let items = u64::from(part.local.iter().product::<u32>());
        let mut arguments = Vec::with_capacity(written.parameters.len());
        for takes in &written.parameters {
            arguments.push(match *takes {
                Takes::Argument(index) => own[index as usize].clone(),
                Takes::Fact(word) => Passed::Bytes(facts[word as usize].to_ne_bytes()[..].into()),
                Takes::Facts => {
                    Passed::buffer(recording.keep(context.buffer_of(bytemuck::cast_slice(&facts))?))
                }
                Takes::Scratch => Passed::Local(items * SCRATCH_BYTES),
                Takes::Variables => Passed::buffer(entry.module.variables()?),
                Takes::Report => Passed::Report,
            });
        }
        push(recording, arguments, part.global, part.local)?;
    }
    Ok(())
}

/// Each argument as the driver takes it.
fn passed(arguments: &Arguments<'_, Buffer>) -> Vec<Passed> {
    let pass = |(operand, buffer): (&Operand<'_>, &Option<Arc<Buffer>>)| match *operand {
        Operand::Value(bytes) => Passed::Bytes(SmallVec::from_slice(bytes)),
        Operand::Buffer { .. } => {
            Passed::buffer(buffer.as_ref().map_or(null_mut(), |it| it.mem.raw()))
        }
        Operand::Local(size) => Passed::Local(size),
        _ => Passed::Bytes(SmallVec::new()),
    };
    arguments.operands.iter().zip(&arguments.buffers).map(pass).collect()
}

/// The build that assumes the most of this launch.
fn choose(entry: &Entry, grid: &Grid, arguments: &Arguments<'_, Buffer>) -> Result<Arc<Code>> {
    let mut options = entry.options(arguments.bindings.clone());
    options.alignment = arguments.alignment();
    // A module that is handed over takes its buffers to be aligned for any vector.
    let is_whole = |operand: &Operand<'_>| match *operand {
        Operand::Buffer { base, offset, .. } => offset == 0 && base.is_multiple_of(128),
        _ => true,
    };
    options.plain = arguments.operands.iter().all(is_whole)
        && grid.offset == [0; 3]
        && (0..3)
            .all(|d| grid.group_count[d].checked_mul(grid.local[d].into()) == Some(grid.global[d]));
    entry.code(options)
}

/// Refuses what the driver would, or should: some end the process when local memory runs out.
fn check_group(entry: &Entry, code: &Code, local: [usize; 3], arguments: &[Passed]) -> Result<()> {
    let (device, name) = (&entry.module.context.device, entry.name());
    let (sides, most) = (device.max_group_sides, code.max_group_size);
    if (0..3).any(|d| local[d] > sides[d]) || local.iter().product::<usize>() > most {
        let message = format!(
            "kernel {name:?} has groups of {local:?}, but the driver takes sides of at most \
             {sides:?}, and {most} work-items; use smaller groups"
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let sizes = arguments.iter().map(|it| if let Passed::Local(size) = it { *size } else { 0 });
    let (needed, there) = (sizes.fold(code.local_bytes, u64::saturating_add), device.local_bytes);
    if needed > there {
        let message = format!(
            "kernel {name:?} needs {needed} bytes of local memory, with those for its group \
             operations, but the device has {there}; use less, or smaller groups"
        );
        return Err(Error::new(ErrorKind::OutOfMemory, message));
    }
    Ok(())
}
