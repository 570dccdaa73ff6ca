//! Plain commands, queries, and using a command buffer again.

use raddle::{Buffer, Capabilities, Recorder};

use crate::harness::{each, refused, run};

#[test]
fn the_cpu_devices_have_every_capability() {
    each(|rig| {
        assert_eq!(rig.device.info().capabilities, Capabilities::all() - Capabilities::PEER_COPIES);
        Ok(())
    });
}

#[test]
fn copies_and_fills_touch_their_own_bytes_alone() {
    each(|rig| {
        // The largest is shared among threads.
        for size in [0, 3, 999, 3 * 1_000_001] {
            let mut expected: Vec<u8> =
                (0..2 * size + 20).map(|index| (index % 251) as u8).collect();
            let bytes = Buffer::from_slice(&rig.device, &expected)?;
            let [low, high] = [1, size + 7].map(|start| start..start + size);
            let mut recorder = Recorder::new(&rig.device);
            recorder.copy(&bytes.slice(low.clone())?, &bytes.slice(high.clone())?)?;
            recorder.fill(&bytes.slice(low.clone())?, [1u8, 2, 3])?;
            run(&recorder.finish())?;
            expected.copy_within(low.clone(), high.start);
            expected[low].chunks_mut(3).for_each(|chunk| chunk.copy_from_slice(&[1, 2, 3]));
            assert!(bytes.to_vec()? == expected, "size {size}");
        }
        Ok(())
    });
}

#[test]
fn a_refused_command_leaves_the_recorder_as_it_was() {
    each(|rig| {
        let x = Buffer::from_slice(&rig.device, &[1u64, 2, 3])?;
        let mut recorder = Recorder::new(&rig.device);
        refused(recorder.copy(&x.slice(..2)?, &x.slice(1..)?), &["overlap"]);
        refused(recorder.copy(&x.slice(..1)?, &x.slice(1..)?), &["8 bytes", "16"]);
        refused(recorder.fill(&x, [0u8; 5]), &["24 bytes", "pattern of 5"]);
        refused(recorder.write(&x, &[0]), &["8 bytes", "24"]);
        refused(recorder.counter("cats"), &["\"cats\"", "work_groups"]);
        recorder.launch(&rig.append(&x, 1))?;
        refused(recorder.set_argument(1, 0, &x), &["no launch 1"]);
        refused(recorder.set_argument(0, 2, &x), &["no argument 2"]);
        refused(recorder.set_argument(0, 1, &x), &["argument 1", "a scalar"]);
        run(&recorder.finish())?;
        assert_eq!(x.to_vec()?, [11, 21, 31]);
        Ok(())
    });
}

#[test]
fn a_command_buffer_runs_again_and_its_copy_takes_new_arguments() {
    each(|rig| {
        let (x, y) = (rig.zeros(2), rig.zeros::<u64>(2));
        let original = rig.record([rig.append(&x, 1), rig.append(&x, 2).groups(1, 1)]);
        run(&original)?;
        let mut copy = original.edit();
        copy.set_argument(1, 0, &y)?;
        // SAFETY: the launch stays within `y`.
        unsafe { copy.set_argument_unchecked(1, 1, 3u64) }?;
        copy.launch(&rig.append(&y, 4))?;
        run(&copy.finish())?;
        run(&original)?;
        assert_eq!((x.to_vec()?, y.to_vec()?), (vec![111, 12112], vec![4, 34]));
        Ok(())
    });
}

#[test]
fn a_safe_change_to_an_unchecked_launch_makes_it_checked() {
    each(|rig| {
        let x = rig.zeros(2);
        let mut recorder = Recorder::new(&rig.device);
        // SAFETY: the launch stays within `x`.
        unsafe { recorder.launch_unchecked(&rig.append(&x, 1)) }?;
        recorder.set_argument(0, 0, &x.slice(..1)?)?;
        refused(run(&recorder.finish()), &["out of bounds"]);
        assert_eq!(x.to_vec()?[1], 0);
        Ok(())
    });
}

#[test]
fn queries_see_the_commands_between_them() {
    each(|rig| {
        // Other tests add to the counters of the whole device.
        let device = rig.device.partition(&[1])?.remove(0);
        let x = rig.zeros(5);
        let mut recorder = Recorder::new(&device);
        let queries = |recorder: &mut Recorder| {
            let counters = device.counters()?.iter().map(|counter| recorder.counter(&counter.name));
            let mut queries = counters.collect::<raddle::Result<Vec<_>>>()?;
            queries.push(recorder.timestamp()?);
            Ok::<_, raddle::Error>(queries)
        };
        let before = queries(&mut recorder)?;
        recorder.fill(&x, 1u64)?;
        recorder.launch(&rig.append(&x, 1))?;
        recorder.call(|| {
            std::thread::sleep(std::time::Duration::from_millis(1));
            Ok(())
        })?;
        let after = queries(&mut recorder)?;
        let commands = recorder.finish();
        for round in 0..2 {
            run(&commands)?;
            let change = |index: usize| after[index].get().unwrap() - before[index].get().unwrap();
            assert_eq!([0, 1, 2].map(change), [1, 5, 40]);
            assert!(change(3) >= 1_000_000);
            assert_eq!(before[0].get()?, round);
        }
        Ok(())
    });
}
