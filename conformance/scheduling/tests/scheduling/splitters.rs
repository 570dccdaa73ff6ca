//! Custom splitters, in Rust and in C.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use raddle::scheduler::{
    Config, Error, Job, Output, Parts, Splitter, SplitterError, Strategy, Submitted, Work, c,
};
use raddle::{Buffer, Launch};
use raddle_scheduling::Disguise;

use crate::harness::{Rig, assert_says, workers};
use crate::programs::splitter::Sum;

type Split = Box<dyn Fn(&mut Parts) -> Result<(), SplitterError> + Send + Sync>;

/// Takes every launch.
struct Scripted {
    split: Split,
    merge: Box<dyn Fn() -> Result<(), SplitterError> + Send + Sync>,
    merges: AtomicUsize,
}

impl Scripted {
    fn new(
        split: impl Fn(&mut Parts) -> Result<(), SplitterError> + Send + Sync + 'static,
    ) -> Self {
        Self { split: Box::new(split), merge: Box::new(|| Ok(())), merges: AtomicUsize::new(0) }
    }

    fn of(parts: &'static [(usize, u64, u64)]) -> Self {
        Self::new(|builder| {
            parts.iter().for_each(|&(device, start, end)| builder.add(device, start..end));
            Ok(())
        })
    }
}

impl Splitter for Scripted {
    fn analyze(&self, _: &Work<'_>) -> bool {
        true
    }

    fn split(&self, _: &Work<'_>, parts: &mut Parts) -> Result<(), SplitterError> {
        (self.split)(parts)
    }

    fn merge(&self, _: &Work<'_>, _: &mut [Output<'_>]) -> Result<(), SplitterError> {
        self.merges.fetch_add(1, Relaxed);
        (self.merge)()
    }
}

fn rig_with(splitter: Arc<dyn Splitter>) -> Rig {
    let rig = Rig::new(&[Disguise::CPU, Disguise::GPU]).under(Strategy::Custom);
    rig.scheduler.register_splitter(splitter);
    rig
}

/// A launch of 8 slabs, and its total.
fn sum(rig: &Rig) -> (Launch, Buffer<u32>) {
    let total = rig.buffer([1000]);
    (rig.kernel("sum").launch(128).local(16).arg(&total).arg(&rig.buffer(0..128)), total)
}

/// One of 8 slabs that needs no merging.
fn axpy(rig: &Rig) -> Job {
    Job::launch(&rig.axpy(&rig.buffer(0..128), &rig.buffer(0..128))).unwrap()
}

#[test]
fn the_example_splits_a_reduction_and_leaves_other_kernels_to_auto() {
    let rig = rig_with(Arc::new(Sum));
    let (launch, total) = sum(&rig);
    let report = rig.run(&launch);
    assert_eq!(
        (&*workers(&report), report.plan, report.is_merged),
        ("a b", Strategy::Custom, true)
    );
    assert_eq!(total.to_vec().unwrap(), [1000 + 127 * 64]);
    assert_ne!(rig.try_run(&axpy(&rig)).unwrap().plan, Strategy::Custom);
}

#[test]
fn each_registration_is_removed_by_one_call() {
    let splitter = Arc::new(Scripted::of(&[(1, 0, 8)]));
    let rig = rig_with(splitter.clone());
    rig.scheduler.register_splitter(splitter.clone());
    assert!(matches!(
        rig.scheduler.unregister_splitter(&Arc::new(Scripted::of(&[]))),
        Err(Error::SplitterNotFound)
    ));
    for _ in 0..2 {
        assert_eq!(workers(&rig.try_run(&axpy(&rig)).unwrap()), "b");
        rig.scheduler.unregister_splitter(&splitter).unwrap();
    }
    assert!(matches!(rig.scheduler.unregister_splitter(&splitter), Err(Error::SplitterNotFound)));
    assert_eq!(splitter.merges.load(Relaxed), 2);
    assert_says(rig.refusal(&axpy(&rig)), &["no splitter is registered"]);
}

#[test]
fn a_splitter_that_breaks_a_rule_fails_the_launch_before_it_runs() {
    let cases: [(Scripted, &str); 8] = [
        (Scripted::of(&[(0, 0, 3), (1, 5, 8)]), "left the slabs 3..5 in no part"),
        (Scripted::of(&[]), "left the slabs 0..8 in no part"),
        (Scripted::of(&[(0, 0, 5), (1, 3, 8)]), "put the slabs 3..5 in two parts"),
        (Scripted::of(&[(0, 0, 9)]), "not within 0..8"),
        (Scripted::of(&[(2, 0, 8)]), "device 2, but there are 2"),
        (
            Scripted::new(|parts| {
                parts.add(0, 0..8);
                parts.make_private(2);
                Ok(())
            }),
            "argument 2 private, which is not a buffer",
        ),
        (Scripted::new(|_| Err("too hard".into())), "failed in `split`: too hard"),
        (Scripted::new(|_| panic!("oh no")), "panicked in `split`: oh no"),
    ];
    for (splitter, problem) in cases {
        let rig = rig_with(Arc::new(splitter));
        assert_says(rig.refusal(&axpy(&rig)), &["the splitter of \"axpy\"", problem]);
        assert_eq!(rig.launches(), [0, 0]);
    }
    let rig = rig_with(Arc::new(Scripted::of(&[(0, 0, 4), (1, 4, 8)])));
    assert_says(
        rig.refusal(&Job::launch(&sum(&rig).0).unwrap()),
        &["must run whole", "argument 0"],
    );
}

#[test]
fn a_failed_part_cancels_the_rest_and_skips_the_merge() {
    let splitter = Arc::new(Scripted::of(&[(0, 0, 1), (0, 1, 2), (0, 2, 8)]));
    let rig = rig_with(splitter.clone());
    let short = Job::launch(&rig.axpy(&rig.buffer(0..128), &rig.buffer(0..20))).unwrap();
    assert_says(rig.refusal(&short), &["argument 1"]);
    assert_eq!((rig.launches(), splitter.merges.load(Relaxed)), (vec![2, 0], 0));
}

#[test]
fn a_merge_that_panics_fails_the_launch() {
    let rig = rig_with(Arc::new(Scripted {
        merge: Box::new(|| panic!("oh no")),
        ..Scripted::of(&[(0, 0, 8)])
    }));
    let error = rig.try_run(&axpy(&rig)).unwrap_err();
    assert!(matches!(error, Error::Splitter { .. }), "{error}");
    assert_says(error, &["panicked in `merge`: oh no"]);
}

#[test]
fn callbacks_may_submit_even_to_a_full_queue() {
    let mut config = Config::default();
    config.queue_limit = 1;
    let rig = Rig::configured(&[Disguise::CPU], &config);
    let (scheduler, inner, submitted) =
        (rig.scheduler.clone(), axpy(&rig), Arc::new(Mutex::new(Vec::<Submitted>::new())));
    let list = submitted.clone();
    let submit = move || {
        let job = scheduler.submit(&inner)?;
        list.lock().unwrap().push(job);
        Ok(())
    };
    let splitter = Scripted::new({
        let submit = submit.clone();
        move |parts| submit().map(|()| parts.add(0, 0..8))
    });
    let splitter = Arc::new(Scripted { merge: Box::new(submit), ..splitter });
    rig.scheduler.register_splitter(splitter.clone());
    rig.try_run(&axpy(&rig).strategy(Strategy::Custom)).unwrap();
    assert_eq!(submitted.lock().unwrap().iter().filter(|job| job.wait().is_ok()).count(), 2);
    rig.scheduler.unregister_splitter(&splitter).unwrap();
}

/// C splitters are the whole process's, so this runs in one of its own.
#[test]
fn a_splitter_in_c_is_registered_used_and_removed() {
    const LIBRARY: &str = "SPLITTER_LIBRARY";
    let Some(library) = std::env::var_os(LIBRARY) else {
        let (folder, spec) =
            (tempfile::tempdir().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../spec"));
        let library = folder.path().join("sum.so");
        let mut cc = Command::new("cc");
        cc.args(["-std=c11", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-I", spec]);
        assert!(
            cc.arg(format!("{spec}/examples/sum_splitter.c"))
                .arg("-o")
                .arg(&library)
                .status()
                .unwrap()
                .success()
        );
        let mut test = Command::new(std::env::current_exe().unwrap());
        test.args(["--exact", "splitters::a_splitter_in_c_is_registered_used_and_removed"]);
        return assert!(test.env(LIBRARY, library).status().unwrap().success());
    };
    // SAFETY: the library is the example, whose descriptor keeps to the header.
    unsafe {
        let library = libloading::Library::new(library).unwrap();
        let descriptor = **library.get::<*const c::Descriptor>("sum_splitter").unwrap();
        let nulls = [
            c::Descriptor { analyze: None, ..descriptor },
            c::Descriptor { split: None, ..descriptor },
            c::Descriptor { merge: None, ..descriptor },
        ];
        assert_eq!(nulls.map(|it| c::raddle_register_splitter(&it)), [c::INVALID; 3]);
        assert_eq!(
            [c::raddle_register_splitter, c::raddle_unregister_splitter]
                .map(|call| call(std::ptr::null())),
            [c::INVALID; 2]
        );
        assert_eq!([descriptor; 2].map(|copy| c::raddle_register_splitter(&copy)), [c::OK; 2]);

        let rig = Rig::new(&[Disguise::CPU, Disguise::GPU, Disguise::GPU]).under(Strategy::Custom);
        let (launch, total) = sum(&rig);
        assert_eq!(
            (&*workers(&rig.run(&launch)), total.to_vec().unwrap()),
            ("a b c", vec![1000 + 127 * 64])
        );

        let other = c::Descriptor { user_data: std::ptr::dangling_mut(), ..descriptor };
        let removed = [other, nulls[2], descriptor, descriptor, descriptor]
            .map(|it| c::raddle_unregister_splitter(&it));
        assert_eq!(removed, [c::NOT_FOUND, c::NOT_FOUND, c::OK, c::OK, c::NOT_FOUND]);
        assert_says(rig.refusal(&axpy(&rig)), &["no splitter is registered"]);
    }
}
