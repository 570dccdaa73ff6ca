//! The program's own code in a command buffer.

use std::sync::{Arc, mpsc};

use raddle::{Buffer, Error, MemoryKind, Recorder, Semaphore};

use crate::harness::{each, refused, run};

#[test]
fn a_callback_sees_what_was_read_before_it_each_time() {
    each(|rig| {
        let (x, (sender, seen)) = (rig.zeros(1), mpsc::channel());
        let mut recorder = Recorder::new(&rig.device);
        recorder.launch(&rig.append(&x, 1))?;
        let read = recorder.read(&x)?;
        recorder.call(move || Ok(sender.send(read.to_vec()?[0])?))?;
        recorder.launch(&rig.append(&x, 2))?;
        let commands = recorder.finish();
        run(&commands)?;
        run(&commands)?;
        assert_eq!(seen.try_iter().collect::<Vec<_>>(), [1, 121]);
        Ok(())
    });
}

#[test]
fn a_callback_that_fails_or_panics_fails_what_follows_and_spares_the_device() {
    each(|rig| {
        for (panics, reason) in [(false, "a callback failed: no"), (true, "panicked: oh")] {
            let (x, gate, queue) = (rig.zeros(1), Semaphore::new(), rig.device.queue());
            let mut recorder = Recorder::new(&rig.device);
            recorder.call(move || if panics { panic!("oh") } else { Err("no".into()) })?;
            recorder.launch(&rig.append(&x, 1))?;
            let first = queue.submit(&recorder.finish(), &[gate.at(1)], &[])?;
            let second = queue.submit(&rig.record([rig.append(&x, 2)]), &[first.point()], &[])?;
            gate.signal(1)?;
            refused(second.wait(), &[reason]);
            refused(first.wait(), &[reason]);
            rig.append(&x, 3).run()?.wait()?;
            assert_eq!(x.to_vec()?, [3]);
        }
        Ok(())
    });
}

#[test]
fn a_callback_may_submit_work_but_is_refused_any_wait_for_it() {
    each(|rig| {
        let x = rig.zeros(1);
        let hidden = Buffer::<u64>::zeroed_in(&rig.device, 1, MemoryKind::DeviceLocal)?;
        let (launch, seen) = (rig.append(&x, 1), x.clone());
        let mut recorder = Recorder::new(&rig.device);
        recorder.call(move || {
            let pending = launch.run()?;
            let waits = [pending.wait(), seen.to_vec().map(drop), hidden.to_vec().map(drop)];
            assert!(waits.iter().all(|wait| matches!(wait, Err(Error::InCallback))), "{waits:?}");
            Ok(())
        })?;
        run(&recorder.finish())?;
        assert_eq!(x.to_vec()?, [1]);
        Ok(())
    });
}

#[test]
fn a_callback_is_dropped_with_its_last_command_buffer() {
    each(|rig| {
        let witness = Arc::new(());
        let (held, mut recorder) = (witness.clone(), Recorder::new(&rig.device));
        recorder.call(
            move || if Arc::strong_count(&held) == 2 { Ok(()) } else { Err("lost".into()) },
        )?;
        let copy = recorder.finish().edit().finish();
        run(&copy)?;
        drop(copy);
        assert_eq!(Arc::strong_count(&witness), 1);
        Ok(())
    });
}
