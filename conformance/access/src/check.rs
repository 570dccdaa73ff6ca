//! Runs a launch group by group, and holds the analysis to each access.

use std::cell::RefCell;
use std::ops::Range;

use fastrand::Rng;
use raddle_kernel::access::{Footprint, Given, Independence, Ranges, Strided, Summary};
use raddle_kernel::ir::Module;
use raddle_kernel::launch::{Argument, Grid};
use raddle_kernel::passes::{self, Context};
use raddle_kernel::reflect::ParameterKind;
use raddle_kernel::{Globals, Oversight, interpret_overseen};

/// How many random boxes of groups are tried, beside each group and the whole grid.
const BOXES: usize = 6;

pub struct Launch {
    pub kernel: String,
    pub grid: Grid,
    /// The bytes of each value and buffer, or as many as local memory has.
    pub inputs: Vec<Vec<u8>>,
}

impl Launch {
    pub fn new(kernel: &str, global: &[usize], local: &[usize], inputs: Vec<Vec<u8>>) -> Self {
        Self { kernel: kernel.to_owned(), grid: grid(global, local), inputs }
    }
}

pub fn grid(global: &[usize], local: &[usize]) -> Grid {
    let three = |sizes: &[usize]| [0, 1, 2].map(|d| sizes.get(d).map_or(1, |&size| size as u64));
    Grid {
        dimensions: global.len() as u32,
        global: three(global),
        local: three(local).map(|size| size as u32),
        offset: [0; 3],
        first_group: [0; 3],
        group_count: [1; 3],
    }
}

/// How much was put to the test.
#[derive(Debug, Default)]
pub struct Tally {
    pub launches: u64,
    /// Launches in which some group failed.
    pub faults: u64,
    /// Written arguments that were proved disjoint along an axis of several groups.
    pub proofs: u64,
    /// Arguments with bytes that were said to be certainly written.
    pub overwrites: u64,
}

/// What one group did: each access's argument, bytes, and whether it wrote.
struct Seen {
    group: [u64; 3],
    accesses: Vec<(usize, Range<u64>, bool)>,
    has_failed: bool,
}

pub fn check(module: &Module, launch: &Launch, tally: &mut Tally) -> Result<(), String> {
    let kernel = module.kernel(&launch.kernel).ok_or("the kernel is missing")?;
    let kinds: Vec<_> =
        kernel.signature.parameters.iter().map(|parameter| parameter.kind).collect();
    let given = kinds.iter().zip(&launch.inputs).map(|(kind, bytes)| match kind {
        ParameterKind::Value => Given::Value(bytes),
        ParameterKind::Buffer(_) => Given::Memory(bytes.len() as u64),
        _ => Given::Other,
    });
    let summary = Summary::new(module, kernel);
    let ranges = summary.bind(&launch.grid, &given.collect::<Vec<_>>());
    let seen = watch(module, launch, &kinds);
    tally.launches += 1;
    tally.faults += u64::from(seen.iter().any(|group| group.has_failed));

    let (groups, mut rng) = (launch.grid.groups(), Rng::with_seed(seen.len() as u64));
    let mut boxes: Vec<_> = seen.iter().take(16).map(|each| (each.group, [1; 3])).collect();
    boxes.push(([0; 3], groups));
    for _ in 0..BOXES {
        let first = groups.map(|count| rng.u64(..count));
        boxes.push((first, [0, 1, 2].map(|d| rng.u64(1..=groups[d] - first[d]))));
    }
    for (argument, kind) in kinds.iter().enumerate() {
        let (size, usage) = (launch.inputs[argument].len(), summary.usage(argument));
        if !matches!(kind, ParameterKind::Buffer(_)) {
            continue;
        }
        for &(first, count) in &boxes {
            let footprint = ranges.footprint(first, count, argument);
            let is_inside =
                |each: &&Seen| (0..3).all(|d| each.group[d].wrapping_sub(first[d]) < count[d]);
            let is_told = (usage.reads || footprint.may_read.is_empty())
                && (usage.writes || footprint.may_write.is_empty());
            let outcome = holds(&footprint, seen.iter().filter(is_inside), argument, size);
            outcome.and(is_told.then_some(()).ok_or(format!("{usage:?} is wrong"))).map_err(|problem| {
                format!("argument {argument}, {count:?} groups from {first:?}: {problem}\n{footprint:?}")
            })?;
        }
        let whole = ranges.footprint([0; 3], groups, argument);
        tally.overwrites += u64::from(!whole.must_write.is_empty());
        for axis in (0..3).filter(|&axis| groups[axis] > 1) {
            let problem = match ranges.independence(axis, argument) {
                Independence::Disjoint => {
                    tally.proofs += u64::from(!whole.may_write.is_empty());
                    let cut = rng.u64(1..groups[axis]);
                    [(0..=groups[axis]).collect(), vec![0, cut, groups[axis]]]
                        .iter()
                        .find_map(|cuts| overlap(&ranges, groups, axis, cuts, argument, size))
                }
                Independence::WritesUnproved if !whole.may_read.is_empty() => {
                    Some("it is read".into())
                }
                _ => None,
            };
            if let Some(problem) = problem {
                return Err(format!("argument {argument} along axis {axis}: {problem}"));
            }
        }
    }
    Ok(())
}

/// The kernel runs after the standard passes, which drop the loads that nothing uses.
fn watch(module: &Module, launch: &Launch, kinds: &[ParameterKind]) -> Vec<Seen> {
    let mut kernel = module.kernel(&launch.kernel).expect("it was found before").clone();
    let mut function = passes::inline(module, kernel.function).expect("a small kernel");
    passes::optimize(&Context::new(module), &mut function);
    let mut module = Module::of_globals(module.globals.clone());
    module.functions.push(function);
    kernel.function = raddle_kernel::ir::FunctionId::new(0);
    let globals = Globals::new(&module).expect("room for the variables");
    let mut inputs = launch.inputs.clone();
    let arguments = kinds.iter().zip(&mut inputs).map(|(kind, bytes)| match kind {
        ParameterKind::Buffer(_) => {
            Argument::Buffer { address: bytes.as_mut_ptr(), size: bytes.len() }
        }
        ParameterKind::Local => Argument::Local(bytes.len()),
        _ => Argument::Value(bytes),
    });
    let arguments: Vec<_> = arguments.collect();
    let [x, y, z] = launch.grid.groups();
    let run = |index: u64| {
        let group = [index % x, index / x % y, index / x / y];
        let grid = Grid { first_group: group, group_count: [1; 3], ..launch.grid };
        let accesses = RefCell::new(Vec::new());
        let watcher =
            |argument, bytes, writes| accesses.borrow_mut().push((argument, bytes, writes));
        let oversight = Oversight { watcher: Some(&watcher), ..Oversight::default() };
        // SAFETY: the variables are the module's, and the buffers live until the end of `watch`.
        let result = unsafe {
            interpret_overseen(&module, &globals, &kernel, &grid, &arguments, oversight).1
        };
        Seen { group, accesses: accesses.into_inner(), has_failed: result.is_err() }
    };
    (0..x * y * z).map(run).collect()
}

/// Whether each byte of an argument is in one of `boxes`.
///
/// # Panics
/// If a box is not well formed, or leaves the argument.
pub fn bytes_of(boxes: &[Strided], size: usize) -> Vec<bool> {
    let mut bytes = vec![false; size];
    for strided in boxes {
        let mut end = strided.start;
        for run in strided.runs() {
            assert!(
                end <= run.start && run.start < run.end && run.end <= size as u64,
                "{strided:?}"
            );
            bytes[run.start as usize..run.end as usize].fill(true);
            end = run.end;
        }
        assert_eq!(strided.span(), strided.start..end);
    }
    bytes
}

fn holds<'a>(
    footprint: &Footprint,
    groups: impl Iterator<Item = &'a Seen>,
    argument: usize,
    size: usize,
) -> Result<(), String> {
    let may = [&footprint.may_read, &footprint.may_write].map(|boxes| bytes_of(boxes, size));
    let (mut owed, mut has_failed) = (bytes_of(&footprint.must_write, size), false);
    for group in groups {
        has_failed |= group.has_failed;
        for (_, bytes, writes) in group.accesses.iter().filter(|access| access.0 == argument) {
            let bytes = bytes.start as usize..bytes.end as usize;
            if may[usize::from(*writes)][bytes.clone()].contains(&false) {
                let verb = if *writes { "wrote" } else { "read" };
                return Err(format!("group {:?} {verb} the bytes {bytes:?}", group.group));
            }
            if *writes {
                owed[bytes].fill(false);
            }
        }
    }
    match owed.iter().position(|&is_owed| is_owed) {
        Some(byte) if !has_failed => Err(format!("byte {byte} was not written")),
        _ => Ok(()),
    }
}

/// Words a byte that one slab's boxes write and another's touch.
fn overlap(
    ranges: &Ranges,
    groups: [u64; 3],
    axis: usize,
    cuts: &[u64],
    argument: usize,
    size: usize,
) -> Option<String> {
    let slab = |ends: &[u64]| {
        let (mut first, mut count) = ([0; 3], groups);
        (first[axis], count[axis]) = (ends[0], ends[1] - ends[0]);
        ranges.footprint(first, count, argument)
    };
    let slabs: Vec<Footprint> = cuts.windows(2).map(slab).collect();
    let bytes =
        |boxes: &[Strided]| boxes.iter().flat_map(Strided::runs).flatten().collect::<Vec<_>>();
    let mut writers = vec![None; size];
    for (index, slab) in slabs.iter().enumerate() {
        bytes(&slab.may_write).into_iter().for_each(|byte| writers[byte as usize] = Some(index));
    }
    slabs.iter().enumerate().find_map(|(index, slab)| {
        let mut touched = bytes(&slab.may_write).into_iter().chain(bytes(&slab.may_read));
        let byte =
            touched.find(|&byte| writers[byte as usize].is_some_and(|writer| writer != index))?;
        Some(format!("slab {index} of {cuts:?} touches byte {byte}, which another writes"))
    })
}
