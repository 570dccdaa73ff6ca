//! When a task's future ends, and with what.

use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use raddle::scheduler::{Error, Event, FallbackPolicy, GpuExecutorConfig, Side, TaskResult};
use raddle::{Buffer, Module, Recorder, Scheduler, Semaphore};
use raddle_scheduling::Fault;

use super::{PATIENCE, assert_fails, occupy, task, use_device, with_gpu};

#[test]
fn a_panic_fails_its_own_future_and_the_other_body_never_runs() {
    let (scheduler, _) = with_gpu(1);
    let events = scheduler.subscribe();
    for (on_gpu, phrase) in
        [(false, "the CPU: it panicked: left"), (true, "the GPU \"gpu\": it panicked: right")]
    {
        let doomed =
            scheduler.cpu_gpu_task::<()>(|| panic!("left"), |_| panic!("right")).name("doomed");
        assert_fails(
            doomed.prefer_gpu(on_gpu).fallback(FallbackPolicy::AllowCpu).submit_auto(),
            &["\"doomed\"", phrase],
        );
        assert!(matches!(events.try_iter().collect::<Vec<_>>()[..], [Event::Failed(_)]));
        task(&scheduler).prefer_gpu(on_gpu).submit_auto().wait().unwrap();
    }
    assert_fails(scheduler.cpu_task::<()>(|| Err("no input".into())).submit_auto(), &["no input"]);
    assert_eq!(scheduler.routing_statistics().failed, 3);
}

#[test]
fn a_body_whose_device_is_lost_is_not_run_again() {
    let (scheduler, gpu) = with_gpu(1);
    let events = scheduler.subscribe();
    gpu.plan(Fault { after: 0, counts_launches: false, runs_first: false });
    let task = scheduler.cpu_gpu_task(|| Ok(()), |queue| Ok(use_device(queue.device())?));
    assert_fails(
        task.prefer_gpu(true).fallback(FallbackPolicy::AllowCpu).submit_auto(),
        &["fell off the bus"],
    );
    assert!(matches!(
        events.try_iter().collect::<Vec<_>>()[..],
        [Event::DeviceLost { .. }, Event::Failed(_)]
    ));
}

#[test]
fn a_gpu_task_ends_with_the_work_that_it_queued() {
    struct Notify(mpsc::Sender<()>);

    impl Wake for Notify {
        fn wake(self: Arc<Self>) {
            _ = self.0.send(());
        }
    }

    let ((scheduler, _), gate) = (with_gpu(2), Semaphore::new());
    let opening = gate.at(1);
    let body = move |queue: &raddle::Queue| {
        drop(queue.submit(&Recorder::new(queue.device()).finish(), &[opening], &[])?);
        Ok(7)
    };
    let mut gated = pin!(scheduler.cpu_gpu_task(|| Ok(0), body).prefer_gpu(true).submit_auto());
    // The next body runs once that one has returned, and so shows that it has.
    task(&scheduler).prefer_gpu(true).submit_auto().wait().unwrap();
    let (sender, woken) = mpsc::channel();
    let waker = Waker::from(Arc::new(Notify(sender)));
    assert!(gated.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    gate.signal(1).unwrap();
    woken.recv_timeout(PATIENCE).unwrap();
    assert!(matches!(gated.poll(&mut Context::from_waker(&waker)), Poll::Ready(Ok((7, _)))));
}

#[test]
fn a_launch_that_fails_after_the_body_fails_the_task_unless_the_body_saw_to_it() {
    let (scheduler, gpu) = with_gpu(1);
    let source = "kernel void wild(global int *x) { x[9] = 1; }";
    let kernel = Module::from_source(&gpu.device, source).unwrap().kernel("wild").unwrap();
    for is_handled in [false, true] {
        let launch = kernel.launch(1).arg(&Buffer::<i32>::zeroed(&gpu.device, 1).unwrap());
        let body =
            move |_: &_| Ok(launch.run().map(|pending| is_handled && pending.wait().is_err())?);
        let outcome =
            scheduler.cpu_gpu_task(|| Ok(false), body).prefer_gpu(true).submit_auto().wait();
        match outcome {
            Ok((saw_failure, _)) => assert!(saw_failure),
            Err(error) => {
                assert!(!is_handled && error.to_string().contains("out of bounds"), "{error}")
            }
        }
    }
}

#[test]
fn a_timeout_or_a_deadline_ends_a_task_that_is_held_up() {
    let (scheduler, _) = with_gpu(3);
    let (events, (active, release)) = (scheduler.subscribe(), occupy(&scheduler));
    let (keen, soon) = (|| task(&scheduler).prefer_gpu(true), Duration::from_millis(2));
    assert!(matches!(keen().timeout(soon).submit_auto().wait(), Err(Error::TimedOut { .. })));
    assert!(matches!(
        keen().deadline(Instant::now() + soon).submit_auto().wait(),
        Err(Error::Deadline)
    ));
    let (_hold, held) = mpsc::channel::<()>();
    assert_fails(
        scheduler.cpu_task(move || Ok(held.recv()?)).timeout(soon).submit_auto(),
        &["timeout of 2ms"],
    );
    let heard: Vec<_> = events.try_iter().collect();
    assert!(
        matches!(heard[..], [Event::TimedOut(_), Event::Deadline { .. }, Event::TimedOut(_)]),
        "{heard:?}"
    );
    drop(release);
    active.wait().unwrap();
    keen().timeout(Duration::MAX).deadline(Instant::now() + PATIENCE).submit_auto().wait().unwrap();
    assert_eq!(scheduler.routing_statistics().timed_out, 3);
}

#[test]
fn a_body_may_wait_for_another_task() {
    fn nest(scheduler: &Scheduler, depth: u32, on_gpu: bool) -> TaskResult<u32> {
        if depth == 0 {
            return Ok(0);
        }
        let inner = scheduler.clone();
        let body = move || Ok(nest(&inner, depth - 1, on_gpu)? + 1);
        let task = scheduler.cpu_gpu_task(body.clone(), move |_| body());
        Ok(task.prefer_gpu(on_gpu).submit_auto().wait()?.0)
    }
    let (scheduler, _) = with_gpu(1000);
    assert_eq!([false, true].map(|on_gpu| nest(&scheduler, 40, on_gpu).unwrap()), [40; 2]);
}

#[test]
fn a_gpu_body_may_wait_for_a_cpu_body_that_waits_for_the_same_gpu() {
    let (outer, _) = with_gpu(1000);
    let (middle, inner) = (outer.clone(), outer.clone());
    let on_cpu = move || Ok(task(&inner).prefer_gpu(true).submit_auto().wait()?.0);
    // With a timeout, it runs on another thread than the one that waits for it.
    let on_gpu = move |_: &_| Ok(middle.cpu_task(on_cpu).timeout(PATIENCE).submit_auto().wait()?.0);
    let routed = outer.cpu_gpu_task(|| Ok(Side::Cpu), on_gpu).prefer_gpu(true).submit_auto();
    assert_eq!(routed.wait().unwrap().0, Side::Gpu);
}

#[test]
fn a_body_that_panics_as_it_is_dropped_keeps_no_other_task_from_ending() {
    struct Bomb;

    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("dropped");
        }
    }

    let (scheduler, _) = with_gpu(1000);
    let _held = occupy(&scheduler);
    let queued = [Bomb, Bomb].map(|bomb| {
        scheduler.cpu_gpu_task(move || Ok(bomb), |_| Ok(Bomb)).prefer_gpu(true).submit_auto()
    });
    scheduler.stop_gpu_executor("gpu").unwrap();
    assert!(queued.into_iter().all(|it| matches!(it.wait(), Err(Error::NoGpu { .. }))));
}

#[test]
fn tasks_outlive_their_scheduler() {
    let (scheduler, _) = with_gpu(2);
    let (_, release) = occupy(&scheduler);
    let queued = task(&scheduler).prefer_gpu(true).submit_auto();
    drop((scheduler, release));
    assert_eq!(queued.wait().unwrap().0, Side::Gpu);
}

#[test]
fn every_task_ends_once_while_the_executor_and_the_config_change() {
    let ((scheduler, gpu), runs) = (with_gpu(4), Arc::<AtomicUsize>::default());
    let submit = |index: usize| {
        let runs = runs.clone();
        let body = move || Ok(runs.fetch_add(1, Relaxed));
        let policy = [FallbackPolicy::AllowCpu, FallbackPolicy::NoFallback][index % 2];
        scheduler
            .cpu_gpu_task(body.clone(), move |_| body())
            .prefer_gpu(true)
            .fallback(policy)
            .submit_auto()
    };
    let succeeded: usize = std::thread::scope(|scope| {
        let count = || {
            (0..1000).map(submit).collect::<Vec<_>>().into_iter().flat_map(|it| it.wait()).count()
        };
        let submitters = [(); 3].map(|()| scope.spawn(count));
        for turn in 1..100 {
            scheduler.stop_gpu_executor("gpu").unwrap();
            scheduler
                .register_gpu_executor("gpu", &GpuExecutorConfig::new(&gpu.device).capacity(4))
                .unwrap();
            let mut config = scheduler.get_scheduler_config();
            (config.enable_adaptive, config.history_size) = (turn % 2 == 0, turn);
            scheduler.update_scheduler_config(config).unwrap();
            std::thread::yield_now();
        }
        submitters.map(|submitter| submitter.join().unwrap()).iter().sum()
    });
    let counts = scheduler.routing_statistics();
    assert!(succeeded >= 1500 && runs.load(Relaxed) == succeeded, "{succeeded} of {counts:?}");
    assert_eq!(
        [counts.cpu + counts.gpu, counts.rejected],
        [succeeded, 3000 - succeeded].map(|n| n as u64)
    );
}
