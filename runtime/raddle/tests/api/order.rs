//! The two guarantees, the spread of failure, and the ways to wait.

use std::time::Duration;

use raddle::{Error, Recorder, Semaphore, wait_all, wait_any};

use crate::harness::{RIGS, block_on, each, refused, run};

#[test]
fn commands_in_a_buffer_take_effect_in_order() {
    each(|rig| {
        let (x, y) = (rig.zeros::<u64>(3), rig.zeros::<u64>(3));
        let mut recorder = Recorder::new(&rig.device);
        recorder.write(&x, &[1, 2, 3])?;
        recorder.launch(&rig.append(&x, 4))?;
        recorder.copy(&x, &y)?;
        recorder.fill(&x.slice(1..)?, 7u64)?;
        let early = recorder.read(&y)?;
        recorder.launch(&rig.append(&y, 5))?;
        run(&recorder.finish())?;
        assert_eq!(early.to_vec()?, [14, 24, 34]);
        assert_eq!((x.to_vec()?, y.to_vec()?), (vec![14, 7, 7], vec![145, 245, 345]));
        Ok(())
    });
}

#[test]
fn semaphores_order_buffers_that_were_submitted_backwards() {
    each(|rig| {
        let (x, turn) = (rig.zeros(1), Semaphore::new());
        for digit in (1..=9).rev() {
            let commands = rig.record([rig.append(&x, digit)]);
            drop(rig.device.queue().submit(&commands, &[turn.at(digit)], &[turn.at(digit + 1)])?);
        }
        assert_eq!(x.to_vec()?, [0]);
        turn.signal(1)?;
        turn.at(10).wait()?;
        assert_eq!(x.to_vec()?, [123_456_789]);
        Ok(())
    });
}

#[test]
fn a_buffer_that_waits_does_not_hold_up_the_queue() {
    each(|rig| {
        let (x, gate) = (rig.zeros(1), Semaphore::new());
        let late =
            rig.device.queue().submit(&rig.record([rig.append(&x, 1)]), &[gate.at(1)], &[])?;
        run(&rig.record([rig.append(&x, 2)]))?;
        assert!(!late.wait_timeout(Duration::from_millis(1))?);
        gate.signal(1)?;
        late.wait()?;
        assert_eq!(x.to_vec()?, [21]);
        Ok(())
    });
}

#[test]
fn one_semaphore_passes_from_device_to_device() {
    let turn = Semaphore::new();
    for step in (0..40).rev() {
        let (rig, seen) = (&RIGS[step as usize % 4], turn.clone());
        let mut recorder = Recorder::new(&rig.device);
        let on_time =
            move || if seen.value()? == step { Ok(()) } else { Err("out of turn".into()) };
        recorder.call(on_time).unwrap();
        drop(rig.device.queue().submit(&recorder.finish(), &[turn.at(step)], &[turn.at(step + 1)]));
    }
    turn.at(40).wait().unwrap();
}

#[test]
fn a_long_chain_is_released_and_failed_without_recursion() {
    each(|rig| {
        let commands = rig.record([]);
        for fails in [false, true] {
            let turn = Semaphore::new();
            for step in 1..=10_000 {
                drop(rig.device.queue().submit(
                    &commands,
                    &[turn.at(step)],
                    &[turn.at(step + 1)],
                )?);
            }
            if fails {
                turn.fail("stop")
            } else {
                turn.signal(1)?
            }
            assert_eq!(turn.at(10_001).wait().is_err(), fails);
        }
        Ok(())
    });
}

#[test]
fn failure_spreads_with_its_first_cause_and_the_queue_goes_on() {
    each(|rig| {
        let other = &RIGS[usize::from(rig.device == RIGS[0].device)];
        let (x, y, queue) = (rig.zeros(1), other.zeros(1), rig.device.queue());
        let [first, second, third] = [(); 3].map(|()| Semaphore::new());
        let far = other.record([other.append(&y, 1)]);
        let far = other.device.queue().submit(&far, &[second.at(1)], &[third.at(1)])?;
        let near =
            queue.submit(&rig.record([rig.append(&x, 4)]), &[first.at(2)], &[second.at(1)])?;
        drop(queue.submit(&rig.record([rig.append(&x, 1)]), &[], &[first.at(1)])?);
        let bad = rig.record([rig.append(&x, 2), rig.overrun(&x), rig.append(&x, 3)]);
        let bad = queue.submit(&bad, &[first.at(1)], &[first.at(2)])?;
        for outcome in [far.wait(), near.wait(), bad.wait(), third.at(1).wait(), first.at(5).wait()]
        {
            refused(outcome, &["out of bounds", "\"append\""]);
        }
        first.at(1).wait()?;
        run(&rig.record([rig.append(&x, 5)]))?;
        assert_eq!((x.to_vec()?, y.to_vec()?), (vec![125], vec![0]));
        Ok(())
    });
}

#[test]
fn a_failure_that_nobody_waited_for_comes_with_the_next_use_and_only_then() {
    each(|rig| {
        let x = rig.zeros(1);
        drop(rig.overrun(&x).run()?);
        drop(rig.append(&x, 1).run()?);
        refused(x.to_vec(), &["out of bounds"]);
        assert_eq!(x.to_vec()?, [0]);
        Ok(())
    });
}

#[test]
fn work_fails_if_its_semaphore_is_failed_or_dropped() {
    each(|rig| {
        let (commands, queue) = (rig.record([]), rig.device.queue());
        let gate = Semaphore::new();
        let cancelled = queue.submit(&commands, &[gate.at(1)], &[])?;
        gate.fail("no longer wanted");
        refused(cancelled.wait(), &["no longer wanted"]);
        let abandoned = queue.submit(&commands, &[Semaphore::new().at(1)], &[])?;
        assert!(matches!(abandoned.wait(), Err(Error::Abandoned)));
        Ok(())
    });
}

#[test]
fn a_signal_must_raise_a_semaphore() {
    each(|rig| {
        let (commands, queue, count) = (rig.record([]), rig.device.queue(), Semaphore::new());
        count.signal(3)?;
        refused(count.signal(3), &["only rises"]);
        refused(queue.submit(&commands, &[count.at(5)], &[count.at(4)]), &["to 4 after 5"]);
        let end = queue.submit(&commands, &[], &[])?.point();
        assert!(matches!(queue.submit(&commands, &[], &[end]), Err(Error::WaitOnly)));
        assert_eq!(count.value()?, 3);
        Ok(())
    });
}

#[test]
fn launches_and_points_can_be_awaited() {
    each(|rig| {
        let (x, gate) = (rig.zeros(1), Semaphore::new());
        std::thread::scope(|scope| {
            block_on(async {
                rig.append(&x, 1).run()?.await?;
                refused(rig.overrun(&x).run()?.await, &["out of bounds"]);
                let held = rig.record([rig.append(&x, 2)]);
                let held = rig.device.queue().submit(&held, &[gate.at(1)], &[gate.at(2)])?;
                scope.spawn(|| gate.signal(1).unwrap());
                gate.at(2).await?;
                held.await
            })
        })?;
        assert_eq!(x.to_vec()?, [12]);
        Ok(())
    });
}

#[test]
fn the_host_waits_for_any_or_for_all() {
    each(|rig| {
        let (x, [a, b, c]) = (rig.zeros(1), [(); 3].map(|()| Semaphore::new()));
        let work = rig.device.queue().submit(&rig.record([rig.append(&x, 1)]), &[a.at(1)], &[])?;
        let points = [b.at(1), work.point(), c.at(1)];
        assert_eq!(wait_any(&points, Duration::from_millis(1))?, None);
        a.signal(1)?;
        assert_eq!(wait_any(&points, Duration::MAX)?, Some(1));
        assert_eq!(x.to_vec()?, [1]);
        b.fail("broken");
        assert_eq!(wait_any(&points, Duration::MAX)?, Some(1));
        refused(wait_any(&[c.at(1), b.at(1)], Duration::MAX), &["broken"]);
        assert!(!wait_all(&points, Duration::ZERO)?);
        c.signal(1)?;
        refused(wait_all(&points, Duration::MAX), &["broken"]);
        assert!(wait_all(&points[1..], Duration::MAX)? && wait_all(&[], Duration::ZERO)?);
        assert_eq!(wait_any(&[], Duration::MAX)?, None);
        Ok(())
    });
}

#[test]
fn threads_that_share_buffers_lose_no_update() {
    each(|rig| {
        let x = rig.zeros::<u64>(1);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for _ in 0..2 {
                        drop(rig.append(&x, 1).run().unwrap());
                        x.map_mut(|x| x[0] = x[0] * 10 + 1).unwrap();
                    }
                });
            }
        });
        assert_eq!(x.to_vec()?, [1111_1111_1111_1111]);
        Ok(())
    });
}
