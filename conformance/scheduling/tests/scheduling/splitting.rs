//! Which launches are split, and how.

use raddle::scheduler::{Config, Job, Reason, Strategy};
use raddle::{Buffer, Module, Scheduler};
use raddle_producers::{Producer, validate};
use raddle_scheduling::Disguise;
use raddle_workloads::{Set, Size, Workload};

use crate::harness::{Rig, assert_says, compile, moved, shuffled, workers};

fn rig() -> Rig {
    Rig::new(&[Disguise::GPU, Disguise::GPU]).under(Strategy::Rep)
}

#[test]
fn every_benchmark_kernel_but_histogram_is_split_with_no_merge() {
    for workload in Workload::all(Size::Small).into_iter().filter(|it| it.set == Set::Core) {
        let rig = rig().under(Strategy::Sfr);
        let module = Module::from_source(rig.scheduler.device(), workload.source).unwrap();
        let (launch, results) = workload.bind(&module).unwrap();
        // At this size it would be one group.
        let launch = if workload.name == "nbody" { launch.local(64) } else { launch };
        let report = rig.run(&launch);
        let expected = (workload.name == "histogram").then_some(Reason::Atomics);
        assert_eq!((report.unsplit, report.is_merged), (expected, false), "{}", workload.name);

        let alone =
            Module::from_source(&raddle::device("reference").unwrap(), workload.source).unwrap();
        let (launch, expected) = workload.bind(&alone).unwrap();
        launch.run().unwrap().wait().unwrap();
        let bytes = |buffers: &[Buffer<u8>]| {
            buffers.iter().map(|it| it.to_vec().unwrap()).collect::<Vec<_>>()
        };
        assert!(bytes(&results) == bytes(&expected), "{}", workload.name);
    }
}

#[test]
fn an_iterated_stencil_moves_only_its_edge_rows() {
    let (rig, width, height) = (Rig::new(&[Disguise::GPU; 3]).under(Strategy::Rep), 32, 96);
    let mut grids = [rig.buffer(0..width * height), rig.buffer(0..width * height)];
    let mut step = || {
        grids.swap(0, 1);
        let blur = rig.kernel("blur").launch([width as usize, height as usize]).local([32, 1]);
        rig.run(&blur.arg(&grids[0]).arg(&grids[1]).arg(width).arg(height))
    };
    let row = u64::from(4 * width);
    // Each device is sent its band and the rows beside it, and none of the output.
    assert_eq!(moved(&step()), (96 + 4) * row);
    for _ in 0..4 {
        // At each of two cuts a row goes each way, through the host.
        assert_eq!(moved(&step()), 2 * 2 * 2 * row);
    }
}

#[test]
fn writes_that_cannot_be_proved_are_merged_unless_the_devices_share_memory() {
    for (second, is_merged) in [(Disguise::GPU, true), (Disguise::CPU, false)] {
        let rig = Rig::new(&[Disguise::CPU, second]).under(Strategy::Sfr);
        let places = shuffled(300, 1);
        let (out, at) = (rig.buffer([7; 300]), rig.buffer(places.clone()));
        let report = rig.run(
            &rig.kernel("scatter")
                .launch(200)
                .local(10)
                .arg(&out)
                .arg(&rig.buffer(0..200))
                .arg(&at),
        );
        assert_eq!((&*workers(&report), report.is_merged), ("a b", is_merged));
        let mut expected = vec![7; 300];
        (0..200).for_each(|index| expected[places[index] as usize] = index as u32);
        assert_eq!(out.to_vec().unwrap(), expected);
    }
}

#[test]
fn a_launch_that_runs_whole_says_why() {
    let rig = rig().under(Strategy::Sfr);
    let (a, b) = (rig.buffer(0..64), rig.buffer(0..64));
    let text = "
        kernel void speak(global uint *x) { if (x[get_global_id(0)] > 99) printf(\"!\"); }
        kernel void paint(write_only image1d_t i) { write_imageui(i, (int)get_global_id(0), 1); }";
    let module = Module::new(rig.scheduler.device(), &compile(text)).unwrap();
    let line = |kernel: raddle::Kernel| kernel.launch(64).local(8);
    let format = raddle::Format::new(raddle::ChannelOrder::R, raddle::ChannelType::U32).unwrap();
    let image =
        raddle::Image::new(rig.scheduler.device(), raddle::ImageKind::D1, format, 64).unwrap();
    let cases = [
        (line(rig.kernel("sum")).arg(&rig.buffer([0])).arg(&b), Reason::Atomics),
        (line(rig.kernel("bump")).arg(&a).arg(&b), Reason::SharedWrites(0)),
        (line(rig.kernel("axpy")).arg(&a).arg(&a).arg(1u32), Reason::Aliases(0, 1)),
        (rig.axpy(&a, &b).local(64), Reason::OneGroup),
        (line(module.kernel("speak").unwrap()).arg(&b), Reason::Printf),
        (line(module.kernel("paint").unwrap()).arg(&image), Reason::WritesImage(0)),
        (rig.scheduler.device().builtin("sort_u32").unwrap().launch(64).arg(&a), Reason::Builtin),
    ];
    for (launch, reason) in cases {
        assert_eq!(rig.run(&launch).unsplit, Some(reason));
        assert_eq!(rig.scheduler.statistics().unsplit[reason.name()], 1);
    }
    assert_eq!(image.block().to_vec::<u32>().unwrap(), [1; 64]);
}

#[test]
fn program_scope_variables_stay_on_one_device() {
    let rig = rig().under(Strategy::RoundRobin);
    let text = "global uint count; kernel void next(global uint *out) { *out = ++count; }";
    let next = Module::new(rig.scheduler.device(), &compile(text)).unwrap().kernel("next").unwrap();
    let outs: Vec<_> = (0..6).map(|_| rig.buffer([0])).collect();
    let jobs: Vec<_> =
        outs.iter().map(|out| Job::launch(&next.launch(1).arg(out)).unwrap()).collect();
    jobs.iter().for_each(|job| drop(rig.scheduler.submit(job).unwrap()));
    assert_eq!(
        outs.iter().map(|out| out.to_vec().unwrap()[0]).collect::<Vec<_>>(),
        [1, 2, 3, 4, 5, 6]
    );
    rig.scheduler.disable(rig.device(0)).unwrap();
    assert_says(
        rig.refusal(&jobs[0]),
        &["a:0 is disabled", "b:0 does not hold its program-scope variables"],
    );
}

/// A launch of `bump` whose work-items each stay within their own block of 16.
fn bump_in_blocks(rig: &Rig) -> (Job, Buffer<u32>) {
    let (out, at) = (rig.buffer([0; 256]), rig.buffer((0..256).map(|i| i ^ 5)));
    (Job::launch(&rig.kernel("bump").launch(256).local(16).arg(&out).arg(&at)).unwrap(), out)
}

#[test]
fn stated_ranges_split_what_the_analysis_cannot() {
    let rig = rig();
    let (job, out) = bump_in_blocks(&rig);
    let report = rig.try_run(&job.touches(0, |[ids, ..]| 4 * ids.start..4 * ids.end)).unwrap();
    assert_eq!((&*workers(&report), report.is_merged, moved(&report)), ("a b", false, 2 * 1024));
    assert_eq!(out.to_vec().unwrap(), Vec::from_iter((0..256).map(|i| 1 + (i ^ 5))));
}

#[test]
fn a_checked_launch_catches_a_stated_range_that_is_too_small() {
    for disguise in [Disguise::GPU, Disguise::CPU] {
        let rig = Rig::new(&[disguise.clone(), disguise]).under(Strategy::Rep);
        let (job, _) = bump_in_blocks(&rig);
        let short = job.clone().touches(0, |[ids, ..]| 4 * ids.start..4 * ids.end - 4);
        let late = job.touches(0, |[ids, ..]| 4 * ids.start + 4..4 * ids.end);
        [short, late].iter().for_each(|job| {
            assert_says(
                rig.refusal(job),
                &["stated range may be too small", "\"bump\"", "argument 0"],
            )
        });
    }
}

#[test]
fn stated_ranges_that_make_no_sense_are_refused() {
    let rig = rig();
    let (job, out) = bump_in_blocks(&rig);
    assert_says(
        rig.refusal(&job.clone().touches(0, |_| 0..1024)),
        &["argument 0", "must rise and not overlap"],
    );
    assert_says(
        rig.refusal(&job.clone().touches(1, |_| 0..2000)),
        &["argument 1", "within its 1024 bytes"],
    );
    assert_says(rig.refusal(&job.clone().touches(2, |_| 0..0)), &["argument 2", "not a buffer"]);
    assert_says(
        rig.refusal(&job.touches(0, |_| panic!("no idea"))),
        &["panicked for the work-items [0..16]"],
    );
    assert_eq!((out.to_vec().unwrap(), rig.launches()), (vec![0; 256], vec![0, 0]));
}

#[test]
fn a_fault_in_one_part_fails_the_launch_and_names_the_work_item() {
    let rig = rig();
    let (y, x) = (rig.buffer(0..64), rig.buffer(0..63));
    assert_says(
        rig.refusal(&Job::launch(&rig.axpy(&y, &x)).unwrap()),
        &["b:0", "argument 1", "63"],
    );
    assert_eq!(rig.scheduler.statistics().launches, 0);
}

#[test]
fn a_kernel_runs_on_windows_whichever_producer_made_it() {
    let text = "
        typedef struct { int by; char unused; } Step;
        kernel __attribute__((reqd_work_group_size(8, 1, 1)))
        void shift(global int4 *out, Step step, constant short *in, local int *room, global char *flags) {
            size_t i = get_global_id(0);
            room[get_local_id(0)] = in[i];
            out[i] = room[get_local_id(0)] + step.by;
            flags[i] = 1;
        }
        kernel void other(global int *x) { *x = 1; }";
    for producer in Producer::ALL {
        let spirv = producer.compile(text).unwrap();
        if validate(&spirv).is_ok() {
            validate(&raddle_kernel::rebase(&spirv, "shift").unwrap()).unwrap();
        }
        let small =
            Disguise { memory: Some(4096), ..Disguise::GPU }.wear::<raddle_host::Host>("small");
        let scheduler = Scheduler::new(&[small.device], &Config::default()).unwrap();
        let device = scheduler.device();
        let (out, flags) = (
            Buffer::<[i32; 4]>::zeroed(device, 1000).unwrap(),
            Buffer::<u8>::zeroed(device, 1000).unwrap(),
        );
        let numbers = Buffer::from_slice(device, &Vec::from_iter(0..1000i16)).unwrap();
        let shift =
            Module::new(device, &spirv).unwrap().kernel("shift").unwrap().launch(1000).arg(&out);
        let shift = shift
            .arg(raddle::Argument::value(&[5, 0]))
            .arg(&numbers)
            .arg(raddle::Argument::local::<i32>(8))
            .arg(&flags);
        shift.run().unwrap().wait().unwrap();
        assert_eq!(
            out.to_vec().unwrap(),
            Vec::from_iter((5..1005).map(|n| [n; 4])),
            "{producer:?}"
        );
        assert_eq!(flags.to_vec().unwrap(), [1; 1000], "{producer:?}");
    }
}
