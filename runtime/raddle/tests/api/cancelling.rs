//! Runaway kernels.

use std::time::Duration;

use raddle::scheduler::{self, Config, Job, Strategy};
use raddle::{Buffer, Error, Module, Scheduler, Semaphore};

use crate::harness::{RIGS, SPIRV, compile, each, refused};

const SOON: Duration = Duration::from_millis(20);

#[test]
fn every_kind_of_endless_loop_is_stopped_and_the_device_goes_on() {
    let bodies = [
        "for (;;) {}",
        "for (uint i = get_global_id(0); i != 1 << 31 | 1; i += 2) x[0] = i;",
        "while (x[get_global_id(0)] == 0) x[64 + get_global_id(0)]++;",
        "for (;;) barrier(CLK_LOCAL_MEM_FENCE);",
        "while (work_group_all(x[get_global_id(0)] == 0)) barrier(CLK_GLOBAL_MEM_FENCE);",
        "if (x[1]) goto b; a: x[2]++; b: x[3]++; goto a;",
    ];
    let kernel = |(n, body)| format!("kernel void k{n}(global uint *x) {{ {body} }}");
    let spirv = compile(&bodies.iter().enumerate().map(kernel).collect::<String>());
    for rig in &RIGS[..2] {
        let (module, x) = (Module::new(&rig.device, &spirv).unwrap(), rig.zeros::<u32>(128));
        // The other tests would wait behind these launches.
        let device = rig.device.partition(&[rig.device.info().compute_units]).unwrap().remove(0);
        for (n, body) in bodies.iter().enumerate() {
            let launch = module.kernel(&format!("k{n}")).unwrap().launch(64).local(16).arg(&x);
            let mut recorder = raddle::Recorder::new(&device);
            recorder.fill(&x, 0u32).and_then(|()| recorder.launch(&launch)).unwrap();
            let pending = device.queue().submit(&recorder.finish(), &[], &[]).unwrap();
            println!("{body} on {device}");
            refused(pending.wait_or_cancel(SOON), &["cancelled after 20ms"]);
        }
    }
}

#[test]
fn a_grid_that_would_take_years_is_stopped_with_no_loop_in_it() {
    each(|rig| {
        let x = rig.zeros::<f32>(8);
        let launch = rig.kernel("wide").launch(1usize << 60).arg(&x);
        assert!(matches!(launch.run()?.wait_or_cancel(SOON), Err(Error::Cancelled(_))));
        x.to_vec().map(drop)
    });
}

#[test]
fn work_that_is_cancelled_as_it_waits_never_runs_and_fails_what_follows() {
    each(|rig| {
        let (x, gate, queue) = (rig.zeros(1), Semaphore::new(), rig.device.queue());
        let commands = rig.record([rig.append(&x, 1)]);
        let first = queue.submit(&commands, &[gate.at(1)], &[])?;
        let follower = queue.submit(&commands, &[first.point()], &[])?;
        first.cancel()?;
        gate.signal(1)?;
        refused(follower.wait(), &["was cancelled"]);
        let ended = queue.submit(&commands, &[], &[])?;
        ended.wait_or_cancel(Duration::MAX)?;
        ended.cancel()?;
        ended.wait()?;
        assert_eq!(x.to_vec()?, [1]);
        Ok(())
    });
}

#[test]
fn a_launch_that_is_split_is_stopped_on_every_device() {
    let parts = [0, 1].map(|rig| RIGS[rig].device.partition(&[1]).unwrap().remove(0));
    let scheduler = Scheduler::new(&parts, &Config::default()).unwrap();
    scheduler.set_strategy(Strategy::Sfr);
    let flag = Buffer::<u32>::zeroed(scheduler.device(), 1).unwrap();
    let endless = Module::new(scheduler.device(), &SPIRV).unwrap().kernel("endless").unwrap();
    let launch = endless.launch(64).local(4).arg(&flag);
    refused(launch.run().unwrap().wait_or_cancel(SOON), &["cancelled after"]);

    let job = scheduler.submit(&Job::launch(&launch).unwrap()).unwrap();
    assert!(!job.wait_timeout(SOON).unwrap() && job.cancel());
    assert!(matches!(job.wait(), Err(scheduler::Error::Cancelled)));
    flag.write(0, &[1]).unwrap();
    launch.run().unwrap().wait().unwrap();
}
