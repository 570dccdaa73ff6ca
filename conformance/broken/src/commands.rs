//! The flaws that lie in what commands do. Each changes the list before the reference takes it.

use raddle_mux::{Argument, BufferHandle, Command, Grid, Launch, List, Place, Region, Sampler};

use crate::flaws::Flaw::{self, *};

/// What a changed list points to.
#[derive(Default)]
pub struct Storage {
    bytes: Vec<Vec<u8>>,
    arguments: Vec<Vec<Argument<'static>>>,
}

// SAFETY: its arguments are read only while the list is being made.
unsafe impl Send for Storage {}
// SAFETY: as above.
unsafe impl Sync for Storage {}

/// What the flaws need to know of the target's objects.
pub trait Objects {
    fn size_of(&self, buffer: BufferHandle) -> u64;
    /// # Safety
    /// The buffer is live, and no dispatch is using it.
    unsafe fn contents(&self, buffer: BufferHandle) -> Vec<u8>;
    fn is_builtin(&self, launch: &Launch<'_>) -> bool;
}

/// # Safety
/// The commands are valid. The result is used while they and `storage` live.
pub unsafe fn break_list<'a>(
    flaw: Flaw,
    commands: &[Command<'a>],
    objects: &impl Objects,
    storage: &mut Storage,
) -> Vec<Command<'a>> {
    let mut list = commands.to_vec();
    match (flaw, list.len()) {
        (SwapsCommands, length @ 5..) => list.swap(length - 2, length - 1),
        (CutsLists, _) => list.truncate(16_384),
        (CallsFirst, _) => list.sort_by_key(|command| !matches!(command, Command::Callback(_))),
        (DropsQueries, _) => list.retain(|command| !matches!(command, Command::Query { .. })),
        (SkipsLaunches, _) => list.retain(|command| !matches!(command, Command::Launch(_))),
        (StagesBuffers, 1) if let Command::Launch(launch) = list[0] => {
            for argument in launch.arguments.iter() {
                if let Argument::Buffer(Region { buffer, .. }) = *argument {
                    // SAFETY: the buffer is live. That it may be in use is the flaw.
                    let copy = stored(&mut storage.bytes, unsafe { objects.contents(buffer) });
                    let destination = Region { buffer, offset: 0, size: copy.len() as u64 };
                    list.insert(0, Command::Write { source: copy.as_ptr(), destination });
                }
            }
        }
        (RepeatsLaunches, _) => {
            list.extend(commands.iter().filter(|command| matches!(command, Command::Launch(_))));
        }
        _ => {}
    }
    for command in &mut list {
        // SAFETY: the conditions are the same.
        unsafe { break_command(flaw, command, objects, storage) };
    }
    list
}

/// Keeps `items` in `store`, whose owner outlives the uses of the slice.
fn stored<'a, T>(store: &mut Vec<Vec<T>>, items: Vec<T>) -> &'a [T] {
    let slice = std::ptr::slice_from_raw_parts(items.as_ptr(), items.len());
    store.push(items);
    // SAFETY: moving a vector leaves its items in place, and `break_list` has the condition.
    unsafe { &*slice }
}

fn make_even(region: &mut Region) {
    region.size = (region.size & !1).max(1);
}

/// # Safety
/// As for [`break_list`].
unsafe fn break_command(
    flaw: Flaw,
    command: &mut Command<'_>,
    objects: &impl Objects,
    storage: &mut Storage,
) {
    match (flaw, command) {
        (Modest, command) => assert!(crate::modest::takes(command), "{command:?}"),
        (ShortReads, Command::Read { source, .. }) => make_even(source),
        (ShortWrites, Command::Write { destination, .. }) => make_even(destination),
        (ShortCopies, Command::Copy { source, destination }) => {
            [source, destination].into_iter().for_each(make_even);
        }
        (AlignsCopies, Command::Copy { source, destination })
            if source.buffer != destination.buffer =>
        {
            source.offset &= !3;
        }
        (CutsCopies, Command::Copy { source, destination }) => {
            source.size = source.size.min(4 << 20);
            destination.size = source.size;
        }
        (EarlyWrites, Command::Write { source, destination }) => {
            // SAFETY: the command is valid, so the host has these bytes.
            let bytes = unsafe { std::slice::from_raw_parts(*source, destination.size as usize) };
            *source = stored(&mut storage.bytes, bytes.to_vec()).as_ptr();
        }
        (NarrowRegions, Command::Fill { destination, .. }) => destination.offset &= 0xffff_ffff,
        (LongFills, Command::Fill { destination, pattern }) => {
            let longer = destination.size + pattern.len() as u64;
            if destination.offset + longer <= objects.size_of(destination.buffer) {
                destination.size = longer;
            }
        }
        (AlignsPatterns, Command::Fill { destination, pattern }) => {
            let mut turned = pattern.to_vec();
            turned.rotate_left(destination.offset as usize % pattern.len());
            *pattern = List::new(stored(&mut storage.bytes, turned));
        }
        (Crashes, Command::Fill { pattern, .. }) if pattern.len() == 3 => std::process::abort(),
        (Panics, Command::Fill { pattern, .. }) => assert!(pattern.len() != 3, "an odd pattern"),
        (PacksSlices, Command::CopyBlock { source: Place::Buffer(block), extent, .. }) => {
            block.pitches[1] = block.pitches[0] * extent[1];
        }
        (IgnoresOrigins, Command::CopyBlock { destination: Place::Image { origin, .. }, .. }) => {
            origin[2] = 0;
        }
        (FillsFromCorner, Command::FillImage { origin, .. }) => *origin = [0; 3],
        (ShortBuiltins, Command::Launch(launch)) if objects.is_builtin(launch) => {
            launch.grid.global[0] = (launch.grid.global[0] - 1).max(1);
            launch.grid.group_count[0] =
                launch.grid.global[0].div_ceil(launch.grid.local[0].into());
        }
        (_, Command::Launch(launch)) => {
            break_grid(flaw, &mut launch.grid);
            let arguments = launch.arguments.iter().map(|&argument| {
                let argument = break_argument(flaw, argument, objects);
                // SAFETY: only the lifetime changes, and `break_list` has the condition.
                unsafe { std::mem::transmute::<Argument<'_>, Argument<'static>>(argument) }
            });
            launch.arguments = List::new(stored(&mut storage.arguments, arguments.collect()));
        }
        _ => {}
    }
}

fn break_argument<'a>(flaw: Flaw, argument: Argument<'a>, objects: &impl Objects) -> Argument<'a> {
    const NEAREST: u32 = 0x10;
    const LINEAR: u32 = 0x20;
    const REPEAT: u32 = 6;
    const MIRROR: u32 = 8;
    match (flaw, argument) {
        (IgnoresOffsets, Argument::Buffer(region)) => {
            Argument::Buffer(Region { offset: 0, ..region })
        }
        (ChecksBuffers, Argument::Buffer(region)) => {
            let size = objects.size_of(region.buffer) - region.offset;
            Argument::Buffer(Region { size, ..region })
        }
        (NeverFilters, Argument::Sampler(Sampler(flags))) => {
            Argument::Sampler(Sampler(flags & !LINEAR | NEAREST))
        }
        (NeverMirrors, Argument::Sampler(Sampler(flags))) if flags & MIRROR != 0 => {
            Argument::Sampler(Sampler(flags & !MIRROR | REPEAT))
        }
        _ => argument,
    }
}

fn break_grid(flaw: Flaw, grid: &mut Grid) {
    let width = u64::from(grid.local[0]);
    match flaw {
        FewGroups => grid.group_count[0] = grid.group_count[0].min(65_535),
        SkipsShortGroups => {
            let whole = (grid.global[0] / width).saturating_sub(grid.first_group[0]);
            grid.group_count[0] = grid.group_count[0].min(whole).max(1);
        }
        NarrowOffsets => grid.offset = grid.offset.map(|offset| offset & 0xffff_ffff),
        RangeAsOffset => {
            let skipped = std::mem::take(&mut grid.first_group[0]) * width;
            grid.offset[0] += skipped;
            grid.global[0] -= skipped;
        }
        RangeFromZero => grid.first_group[2] = 0,
        _ => {}
    }
}
