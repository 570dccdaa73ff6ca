//! What the analysis proves of the benchmark kernels, whichever compiler made their SPIR-V.

use raddle_kernel::access::{Given, Independence, Obstacle, Strided, Summary};
use raddle_kernel::ir::Module;
use raddle_producers::Producer;
use raddle_workloads::{Argument, Set, Size, Workload};

use crate::check::{Launch, Tally, check, grid};

/// Beyond the core set: writes that data decides, a group's outputs that depend on a loop's last
/// turn, a butterfly wider than a group, and a step that is the device's number of sub-groups.
const UNPROVED: [&str; 4] = ["bfs_step", "pathfinder", "fft_pass", "similarity"];

fn local(workload: &Workload) -> Vec<usize> {
    if workload.local.is_empty() { vec![4; workload.global.len()] } else { workload.local.clone() }
}

fn bytes(argument: &Argument) -> Vec<u8> {
    match *argument {
        Argument::Int(value) => value.to_le_bytes().into(),
        Argument::Float(value) => value.to_le_bytes().into(),
        Argument::Double(value) => value.to_le_bytes().into(),
        Argument::Local(size) => vec![0; size],
        Argument::Buffer(array) => {
            let mut bytes = vec![0; array.bytes()];
            array.fill(&mut bytes);
            bytes
        }
    }
}

/// What keeps the launch from being split by range along each axis.
fn shortfall(module: &Module, workload: &Workload) -> Option<String> {
    let summary = Summary::new(module, module.kernel(workload.name).unwrap());
    if workload.name == "histogram" {
        return (summary.obstacle() != Some(Obstacle::GlobalAtomic)).then(|| "no obstacle".into());
    } else if let Some(obstacle) = summary.obstacle() {
        return Some(obstacle.to_string());
    }
    let value = |argument: &Argument| match argument {
        Argument::Buffer(_) => Vec::new(),
        _ => bytes(argument),
    };
    let values: Vec<_> = workload.arguments.iter().map(value).collect();
    let given = workload.arguments.iter().zip(&values).map(|(argument, value)| match argument {
        Argument::Buffer(array) => Given::Memory(array.bytes() as u64),
        _ => Given::Value(value),
    });
    let (given, grid): (Vec<_>, _) = (given.collect(), grid(&workload.global, &local(workload)));
    let ranges = summary.bind(&grid, &given);
    for (argument, given) in given.iter().enumerate() {
        let is_unproved =
            |&axis: &usize| ranges.independence(axis, argument) != Independence::Disjoint;
        if let Some(axis) = (0..3).find(is_unproved) {
            return Some(format!("argument {argument} is unproved along axis {axis}"));
        }
        let overwritten = ranges.footprint([0; 3], grid.groups(), argument).must_write;
        let overwritten: u64 = overwritten.iter().map(Strided::bytes).sum();
        if workload.set == Set::Core
            && argument < workload.results
            && !matches!(*given, Given::Memory(size) if size == overwritten)
        {
            return Some(format!(
                "only {overwritten} bytes of result {argument} are surely written"
            ));
        }
    }
    None
}

#[test]
fn the_benchmark_kernels_split_by_proved_ranges() {
    let mut failures = Vec::new();
    for (small, usual) in Workload::all(Size::Small).iter().zip(&Workload::all(Size::Usual)) {
        for producer in Producer::ALL {
            let module =
                raddle_kernel::read(&producer.compile(small.source).unwrap(), &[]).unwrap();
            let mut problem = shortfall(&module, usual).filter(|_| !UNPROVED.contains(&usual.name));
            if producer == Producer::Source {
                let inputs = small.arguments.iter().map(bytes).collect();
                let launch = Launch::new(small.name, &small.global, &local(small), inputs);
                problem = problem.or(check(&module, &launch, &mut Tally::default()).err());
            }
            failures.extend(
                problem.map(|problem| format!("{} from {producer}: {problem}", small.name)),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
