//! Grids, arguments and sub-devices.

use raddle::bytemuck::{Pod, Zeroable};
use raddle::{Argument, Mode, Module, Recorder};

use crate::harness::{SPIRV, each, refused, run};

#[test]
fn a_range_of_groups_runs_alone_and_sees_the_whole_grid() {
    each(|rig| {
        let out = rig.zeros::<u32>(7 * 3);
        let launch = rig.kernel("groups").launch([7, 3]).local([2, 1]).offset([5, 9]).arg(&out);
        let pending = launch.groups([2, 1], [2, 2]).run()?;
        pending.wait()?;
        assert_eq!(pending.progress(), (4, 4));
        let rows = [[0; 7], [0, 0, 0, 0, 412, 412, 413], [0, 0, 0, 0, 422, 422, 423]];
        assert_eq!(out.to_vec()?, rows.as_flattened());
        Ok(())
    });
}

#[test]
fn structs_vectors_local_memory_and_null_are_arguments() {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    struct Pair {
        small: i8,
        padding: [u8; 7],
        large: f64,
    }

    each(|rig| {
        let out = rig.zeros::<f32>(4);
        let pair = Argument::value(&Pair { small: -10, padding: [0; 7], large: 1010.0 });
        let launch = rig.kernel("values").launch(4).local(4).arg(&out).arg(pair);
        let launch = launch.arg([1f32, 2.0, 30.0]).arg(Argument::local::<f32>(4));
        launch.arg(Argument::null()).run()?.wait()?;
        assert_eq!(out.to_vec()?, [1034.0, 1033.0, 1032.0, 1031.0]);
        Ok(())
    });
}

#[test]
fn a_chosen_local_size_divides_the_grid_of_a_kernel_that_can_tell() {
    each(|rig| {
        for global in [[1, 1], [1000, 3], [17, 1024], [65_537, 2]] {
            let [x, y, z] = rig.kernel("groups").launch(global).local_size()?.map(|n| n as usize);
            assert!(global[0] % x == 0 && global[1] % y == 0 && z == 1, "{global:?}: {x}, {y}");
        }
        assert_eq!(rig.kernel("fixed").launch([8, 9]).local_size()?, [4, 3, 1]);
        Ok(())
    });
}

#[test]
fn an_empty_grid_succeeds_and_runs_nothing() {
    each(|rig| {
        let x = rig.zeros::<u64>(1);
        rig.kernel("append").launch([1, 0]).arg(&x).arg(1u64).run()?.wait()?;
        assert_eq!(x.to_vec()?, [0]);
        Ok(())
    });
}

#[test]
fn the_queries_of_groups_agree_with_the_kernel() {
    each(|rig| {
        let (kernel, out) = (rig.kernel("sub_groups"), rig.zeros::<u32>(2));
        let grouping = kernel.groups(Mode::Checked)?;
        let local = grouping.local_size_for(3).unwrap();
        for local in [local, [local[0] - 1, 1, 1], [grouping.max_size(), 1, 1]] {
            let size = local[0] as usize;
            kernel.launch(size).local(size).arg(&out).run()?.wait()?;
            let expected = [grouping.sub_group_size(), grouping.sub_groups(local)];
            assert_eq!(out.to_vec()?, expected.map(Option::unwrap));
        }
        assert_eq!(grouping.sub_groups(local), Some(3));
        assert_eq!([0, u32::MAX].map(|count| grouping.local_size_for(count)), [None; 2]);
        let fixed = rig.kernel("fixed").groups(Mode::Unchecked)?;
        assert_eq!(fixed.max_size(), 12);
        assert_eq!([1, 2].map(|count| fixed.local_size_for(count)), [None, Some([4, 3, 1])]);
        Ok(())
    });
}

#[test]
fn sub_devices_share_their_family_s_buffers_and_kernels() {
    each(|rig| {
        let parts =
            rig.device.partition(&vec![1; rig.device.info().compute_units.min(2) as usize])?;
        let (first, last) = (&parts[0], parts[parts.len() - 1].partition(&[1])?.remove(0));
        assert_eq!((first.parent(), first.info().compute_units), (Some(&rig.device), 1));
        assert_eq!(last.to_string(), format!("{}.{}.0", rig.device, parts.len() - 1));
        let x = rig.zeros::<u64>(1);
        let append = Module::new(first, &SPIRV)?.kernel("append")?;
        drop(append.launch(1).local(1).arg(&x).arg(1u64).run()?);
        rig.append(&x, 2).run()?.wait()?;
        let mut recorder = Recorder::new(&last);
        recorder.launch(&rig.append(&x, 3))?;
        let commands = recorder.finish();
        refused(rig.device.queue().submit(&commands, &[], &[]), &["command buffer", "belongs to"]);
        drop((parts, last));
        run(&commands)?;
        assert_eq!(x.to_vec()?, [123]);
        for units in [&[][..], &[0], &[1, u32::MAX]] {
            refused(rig.device.partition(units), &["cannot divide"]);
        }
        Ok(())
    });
}

#[test]
fn a_launch_that_has_run_can_run_again_or_be_changed() {
    each(|rig| {
        let x = rig.zeros::<u64>(2);
        let launch = rig.append(&x, 7);
        let runs = [(); 2].map(|()| launch.run().and_then(|it| it.wait().map(|()| it.progress())));
        assert_eq!(runs.map(Result::unwrap), [(2, 2); 2]);
        let launch = launch.groups(1, 1);
        launch.run()?.wait()?;
        assert_eq!(x.to_vec()?, [77, 777]);
        assert!(launch.offset(2).run()?.wait().is_err());
        Ok(())
    });
}
