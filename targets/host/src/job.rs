//! One launch, as threads run it: a range of groups at a time.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use raddle_kernel::ir::{Allocation, Space};
use raddle_kernel::launch::{Argument, Cause, Fault, Grid};
use raddle_kernel::passes::images::Descriptors;
use raddle_kernel::{DefaultFloatMode, Globals, passes, printf};
use raddle_mux::{Error, ErrorKind, Result};
use smallvec::SmallVec;

use crate::abi::{self, Launch, PRINTED_TYPES, Printed, SCRATCH_ALIGN, Span};
use crate::compiled::Compiled;
use crate::compiler::CompileError;
use crate::compiler::layout::place;
use crate::program::Program;

/// It holds the addresses of its arguments, and is run with the program that made it.
pub struct Job {
    kernel: usize,
    grid: Grid,
    arguments: SmallVec<[abi::Argument; 12]>,
    /// Where the last of `arguments` point, if there are images.
    _descriptors: Descriptors,
    scratch_bytes: u64,
    /// The code for full groups.
    full: Arc<Compiled>,
    /// The code for short groups, if the launch has any.
    short: Option<Arc<Compiled>>,
}

impl Job {
    pub fn new(
        program: &Program,
        kernel: usize,
        grid: &Grid,
        arguments: &[Argument<'_>],
    ) -> std::result::Result<Self, CompileError> {
        let (full, short) = program.prepare(kernel, grid, arguments)?;
        let mut scratch_bytes =
            full.scratch_bytes.max(short.as_ref().map_or(0, |short| short.scratch_bytes));
        let pass = |argument: Argument<'_>| {
            let (address, size) = match argument {
                Argument::Value(bytes) => (bytes.as_ptr().expose_provenance() as u64, bytes.len()),
                Argument::Buffer { address, size } => (address.expose_provenance() as u64, size),
                Argument::Local(size) => {
                    (place(&mut scratch_bytes, size as u64, SCRATCH_ALIGN), size)
                }
                Argument::Address(address) | Argument::Image { address, .. } => {
                    (address.expose_provenance() as u64, 0)
                }
                _ => (0, 0),
            };
            abi::Argument { address, size: size as u64 }
        };
        let descriptors = Descriptors::of(arguments);
        let own = &arguments[..program.module().kernels[kernel].signature.parameters.len()];
        let arguments = own.iter().copied().chain(descriptors.arguments()).map(pass).collect();
        Ok(Self {
            kernel,
            grid: *grid,
            arguments,
            _descriptors: descriptors,
            scratch_bytes,
            full,
            short,
        })
    }

    /// How many groups there are to run.
    pub fn groups(&self) -> u64 {
        self.grid.group_count.iter().product()
    }

    /// The work-items of a full group.
    pub fn group_size(&self) -> u64 {
        self.grid.local.map(u64::from).iter().product()
    }

    /// A bound on its work, if it has no loop.
    pub fn most_operations(&self) -> Option<u64> {
        let each = self
            .short
            .iter()
            .try_fold(self.full.operations?, |most, short| Some(most.max(short.operations?)))?;
        each.get().checked_mul(self.groups())?.checked_mul(self.group_size())
    }

    /// The scratch memory that each thread needs.
    pub fn scratch_bytes(&self) -> usize {
        usize::try_from(self.scratch_bytes).unwrap_or(usize::MAX)
    }

    /// Runs these of the launch's groups, which are numbered with dimension 0 running fastest.
    ///
    /// # Safety
    /// The arguments suit the kernel, and they and their buffers are valid. Unless the program is
    /// checked, the kernel stays within them. `scratch` has [`scratch_bytes`](Self::scratch_bytes)
    /// bytes for this thread alone, and is aligned to [`SCRATCH_ALIGN`].
    pub unsafe fn run(
        &self,
        program: &Program,
        mut groups: Range<u64>,
        scratch: *mut u8,
        stop: &AtomicBool,
    ) -> Result<()> {
        let _mode = DefaultFloatMode::enter();
        let grid = &self.grid;
        let launch = Launch {
            dimensions: grid.dimensions.into(),
            global_size: grid.global,
            global_offset: grid.offset,
            group_count: grid.groups(),
            enqueued_local_size: grid.local.map(u64::from),
            scratch_bytes: self.scratch_bytes,
            arguments: self.arguments.as_ptr(),
            variables: program.variables.as_ptr().cast(),
            print,
            stop,
            globals: &program.globals,
        };
        let full_in_row = grid.global[0] / u64::from(grid.local[0]);
        let [columns, rows, _] = grid.group_count;
        while !groups.is_empty() {
            if stop.load(Ordering::Relaxed) {
                return Err(Error::cancelled());
            }
            let index = [
                groups.start % columns,
                groups.start / columns % rows,
                groups.start / columns / rows,
            ];
            let first_group = std::array::from_fn(|d| grid.first_group[d] + index[d]);
            let alike = full_in_row.saturating_sub(first_group[0]).max(1);
            let count = (groups.end - groups.start).min(columns - index[0]).min(alike);
            let size = grid.size_of_group(first_group);
            let compiled = self.short.as_ref().filter(|_| size != grid.local).unwrap_or(&self.full);
            let mut span =
                Span { first_group, count, local_size: size.map(u64::from), ..Span::default() };
            // SAFETY: the code was made for groups of this size, and the caller vouches for the rest.
            match unsafe { (compiled.code.entry)(&launch, scratch, &mut span) } {
                0 => groups.start += count,
                abi::STOPPED => return Err(Error::cancelled()),
                _ => return Err(Error::new(ErrorKind::Fault, self.fault(program, &span))),
            }
        }
        Ok(())
    }

    #[cold]
    fn fault(
        &self,
        program: &Program,
        Span { first_group, local_size: [columns, rows, _], report, .. }: &Span,
    ) -> Fault {
        let (module, grid) = (program.module(), &self.grid);
        let kernel = &module.kernels[self.kernel];
        let group = [report.group, first_group[1], first_group[2]];
        let local =
            [report.item % columns, report.item / columns % rows, report.item / columns / rows];
        let work_item = std::array::from_fn(|d| {
            grid.offset[d].wrapping_add(group[d] * u64::from(grid.local[d]) + local[d])
        });
        let describe = |allocation| {
            // Inlining numbers the private variables as it did when the kernel was compiled.
            let slots = passes::inline(module, kernel.function).map(|function| function.slots);
            module.describe(allocation, &kernel.signature, &slots.unwrap_or_default())
        };
        let writes = report.writes != 0;
        let cause = match (report.code, Allocation::from_code(report.code)) {
            (abi::UNREACHABLE, _) => Cause::Unreachable,
            (abi::DIVERGENT_BARRIER, _) => Cause::DivergentBarrier,
            (_, None) => Cause::WildPointer,
            (_, Some(allocation @ Allocation::Global(id)))
                if writes && module.globals[id.index()].space == Space::Constant =>
            {
                Cause::WriteToConstant(describe(allocation))
            }
            (_, Some(allocation)) => Cause::OutOfBounds {
                allocation: describe(allocation),
                allocation_size: report.limit,
                offset: report.offset as i64,
                size: report.size,
                writes,
            },
        };
        Fault::new(&kernel.signature.name, work_item, cause)
    }
}

/// # Safety
/// `globals` is valid, and `values` points to `count` values.
unsafe extern "C" fn print(
    globals: *const Globals,
    format: u64,
    values: *const Printed,
    count: u64,
) -> i32 {
    // SAFETY: the caller vouches for both.
    let (globals, values) =
        unsafe { (&*globals, std::slice::from_raw_parts(values, count as usize)) };
    let attempt = std::panic::AssertUnwindSafe(|| {
        let values: Vec<_> =
            values.iter().map(|value| (PRINTED_TYPES[value.ty as usize], value.bits)).collect();
        let mut text = Vec::new();
        let status = printf::format(globals, format, &values, &mut text);
        printf::emit(&text);
        status
    });
    std::panic::catch_unwind(attempt).unwrap_or(-1)
}
