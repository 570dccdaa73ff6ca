//! What each policy does in each state of the GPU.

use std::time::Duration;

use raddle::scheduler::FallbackPolicy::{AllowCpu, NoFallback, RequireRequestedBackend};
use raddle::scheduler::Side::{Cpu, Gpu};
use raddle::scheduler::Unavailable::{self, *};
use raddle::scheduler::{
    Error, Event, GpuExecutorConfig, GpuTaskConfig, RegisterError, TaskCharacteristics,
};

use super::{MIB, assert_fails, bare, lose, occupy, task, with_gpu};
use crate::harness::assert_says;

#[test]
fn every_policy_in_every_state() {
    let states = [
        ("ready", None),
        ("unregistered", Some(Unregistered)),
        ("stopped", Some(Stopped)),
        ("disabled", Some(Stopped)),
        ("lost", Some(Failed)),
        ("full", Some(Full)),
    ];
    for (state, obstacle) in states {
        let (scheduler, gpu) = if state == "unregistered" { bare() } else { with_gpu(1) };
        let _held = (state == "full").then(|| occupy(&scheduler));
        match state {
            "stopped" => scheduler.stop_gpu_executor("gpu").unwrap(),
            "disabled" => scheduler.disable(&gpu.device).unwrap(),
            "lost" => lose(&gpu),
            _ => {}
        }
        for policy in [NoFallback, AllowCpu, RequireRequestedBackend] {
            for (is_large, is_named) in [(true, true), (true, false), (false, true), (false, false)]
            {
                let case = format!("{state}, {policy:?}, large: {is_large}, named: {is_named}");
                let task = task(&scheduler)
                    .fallback(policy)
                    .compute_intensity(2.0)
                    .data_size(MIB * u64::from(is_large));
                let task = if is_named { task.preferred_executor("gpu") } else { task };
                let (foretold, routed) = (task.preview().ok(), task.submit_auto());
                // The side, and whether it fell back.
                let expected: Result<_, Unavailable> = match (policy, obstacle) {
                    (RequireRequestedBackend, _) if !is_named => Err(Unnamed),
                    (NoFallback | AllowCpu, _) if !is_large => Ok((Cpu, false)),
                    (_, None) => Ok((Gpu, false)),
                    (AllowCpu, Some(_)) => Ok((Cpu, true)),
                    (_, Some(why)) => Err(why),
                };
                assert!(
                    expected.is_ok() || routed.wait_timeout(Duration::ZERO),
                    "{case}: not ready"
                );
                let outcome = routed.wait();
                assert_eq!(outcome.as_ref().ok().map(|it| &it.1), foretold.as_ref(), "{case}");
                let found = match outcome {
                    Ok((ran, decision)) => {
                        assert_eq!(
                            (decision.side, decision.executor.is_some()),
                            (ran, ran == Gpu),
                            "{case}"
                        );
                        assert_eq!(
                            decision.unavailable,
                            obstacle.filter(|_| decision.fell_back),
                            "{case}"
                        );
                        Ok((ran, decision.fell_back))
                    }
                    Err(Error::NoGpu { why, .. }) => Err(why),
                    Err(other) => panic!("{case}: {other}"),
                };
                assert_eq!(found, expected, "{case}");
            }
        }
        for (size, expected) in [(1, Some(false)), (MIB, obstacle.is_none().then_some(true))] {
            let said = TaskCharacteristics::new(size, 2.0);
            let routed = scheduler.submit_auto_legacy(
                &said,
                "gpu",
                |queue| Ok(queue.is_some()),
                &GpuTaskConfig::default(),
            );
            assert_eq!(
                routed.wait().ok().map(|(has_queue, _)| has_queue),
                expected,
                "{state}, legacy, {size}"
            );
        }
    }
}

#[test]
fn a_task_that_names_no_executor_needs_exactly_one() {
    let ((scheduler, _), other) = (with_gpu(1000), bare().1.device);
    scheduler.register_gpu_executor("other", &GpuExecutorConfig::new(&other)).unwrap();
    let keen = || {
        scheduler
            .cpu_gpu_task(|| Ok(None), |queue| Ok(Some(queue.device().clone())))
            .prefer_gpu(true)
    };
    for policy in [NoFallback, AllowCpu] {
        assert_fails(
            keen().fallback(policy).submit_auto(),
            &["\"gpu\", \"other\"", "preferred_executor"],
        );
    }
    assert_eq!(task(&scheduler).submit_auto().wait().unwrap().0, Cpu);
    assert_eq!(
        keen().preferred_executor("other").submit_auto().wait().unwrap().0,
        Some(other.clone())
    );
    assert_fails(
        keen().preferred_executor("gpo").submit_auto(),
        &["no GPU executor \"gpo\"", "\"gpu\", \"other\""],
    );
    scheduler.stop_gpu_executor("gpu").unwrap();
    assert_eq!(keen().submit_auto().wait().unwrap().0, Some(other));
    assert_says(scheduler.stop_gpu_executor("gpo").unwrap_err(), &["no GPU executor \"gpo\""]);
}

#[test]
fn registering_says_why_it_failed() {
    let (scheduler, gpu) = with_gpu(1000);
    let config = GpuExecutorConfig::new(&gpu.device);
    let register = |name, config: &GpuExecutorConfig| scheduler.register_gpu_executor(name, config);
    assert_eq!(config.capacity, 1000);
    assert!(matches!(register("", &config), Err(RegisterError::EmptyName)));
    assert!(matches!(register("gpu", &config), Err(RegisterError::NameTaken(_))));
    assert!(matches!(
        register("new", &config.clone().capacity(0)),
        Err(RegisterError::ZeroCapacity)
    ));
    scheduler.stop_gpu_executor("gpu").unwrap();
    register("gpu", &config).unwrap();
    assert_eq!(task(&scheduler).prefer_gpu(true).submit_auto().wait().unwrap().0, Gpu);
    lose(&gpu);
    assert_says(register("new", &config).unwrap_err(), &["fell off the bus"]);
}

#[test]
fn queued_tasks_count_toward_the_capacity_and_follow_their_policy_when_the_gpu_goes() {
    for is_lost in [false, true] {
        let (scheduler, gpu) = with_gpu(3);
        let (events, (active, release)) = (scheduler.subscribe(), occupy(&scheduler));
        let [lenient, strict, surplus] = [AllowCpu, NoFallback, NoFallback]
            .map(|policy| task(&scheduler).prefer_gpu(true).fallback(policy).submit_auto());
        assert_fails(surplus, &["full, at its capacity of 3"]);
        assert!(matches!(
            events.try_iter().collect::<Vec<_>>()[..],
            [Event::Full(_), Event::Rejected(_)]
        ));
        if is_lost {
            lose(&gpu)
        } else {
            scheduler.stop_gpu_executor("gpu").unwrap()
        }
        drop(release);
        assert_eq!(active.wait().unwrap().1.side, Gpu);
        assert!(matches!(lenient.wait().unwrap(), (Cpu, decision) if decision.fell_back));
        assert_fails(strict, &[if is_lost { "fell off the bus" } else { "is stopped" }]);
        let losses = events.try_iter().filter(|event| matches!(event, Event::DeviceLost { .. }));
        assert_eq!(losses.count(), usize::from(is_lost));
        let counts = scheduler.routing_statistics();
        assert_eq!([counts.cpu, counts.gpu, counts.rejected, counts.fell_back], [1, 1, 2, 1]);
        assert_eq!(scheduler.recent_decisions()[0].to_string(), "rejected, since the GPU is full");
    }
}
