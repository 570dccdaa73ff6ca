//! Where each strategy sends its work. Those that go by speed are in `simulated`.

use raddle::scheduler::{Job, Reason, Strategy};
use raddle::{Buffer, Capabilities, Module, Scheduler};
use raddle_scheduling::Disguise;

use crate::harness::{AMD_GPU, Rig, assert_says, compile, module, workers};

fn places(rig: &Rig, count: usize) -> Vec<String> {
    let job = rig.evens(&rig.buffer(0..256));
    (0..count).map(|_| workers(&rig.try_run(&job).unwrap())).collect()
}

#[test]
fn strategies_go_by_name_in_any_case_and_by_number() {
    let names = "round_robin afr sfr auto compute_offload hybrid single_gpu task ai_driven rld rep ppl custom";
    for ((strategy, name), number) in
        Strategy::all().zip(names.split(' ')).zip((0..12).chain([100]))
    {
        assert_eq!((strategy.name(), strategy.number()), (name, number));
        let parsed = [
            name.parse(),
            name.to_uppercase().parse(),
            number.to_string().parse(),
            number.try_into(),
        ];
        assert_eq!(parsed.map(Result::<Strategy, _>::unwrap), [strategy; 4]);
    }
    assert_eq!(
        ("Single".parse::<Strategy>().unwrap(), Strategy::default()),
        (Strategy::SingleGpu, Strategy::Auto)
    );
    for wrong in ["fastest", "12", ""] {
        assert_says(
            wrong.parse::<Strategy>().unwrap_err(),
            &[&format!("{wrong:?}"), "round_robin (0)", "custom (100)"],
        );
    }
}

#[test]
fn round_robin_takes_turns_in_order_of_rank() {
    let rig = Rig::new(&[Disguise::GPU; 3]).under(Strategy::RoundRobin);
    assert_eq!(places(&rig, 6), ["a", "b", "c", "a", "b", "c"]);
    rig.scheduler.rank(&[rig.device(2).clone()]).unwrap();
    assert_eq!(places(&rig, 3), ["c", "a", "b"]);
}

#[test]
fn afr_gives_whole_frames_in_turn_and_they_finish_in_order() {
    let rig = Rig::new(&[Disguise::GPU; 2]).under(Strategy::Afr);
    for device in ["a", "b", "a", "b"] {
        assert_eq!(places(&rig, 3), [device; 3]);
        rig.scheduler.end_frame().wait().unwrap();
    }
    let gate = raddle::Semaphore::new();
    drop(rig.scheduler.submit(&rig.evens(&rig.buffer(0..8)).after(gate.at(1))).unwrap());
    let first = rig.scheduler.end_frame();
    assert_eq!(places(&rig, 1), ["b"]);
    let second = rig.scheduler.end_frame();
    assert!(first.outcome().is_none() && second.outcome().is_none());
    gate.fail("no input came");
    second.wait().unwrap();
    assert_says(first.outcome().unwrap().unwrap_err(), &["no input came"]);
}

#[test]
fn compute_offload_leaves_the_primary_device_free() {
    let rig =
        Rig::new(&[Disguise::GPU, Disguise::CPU, Disguise::GPU]).under(Strategy::ComputeOffload);
    places(&rig, 30);
    assert!(matches!(rig.launches()[..], [0, (1..), (1..)]), "{:?}", rig.launches());
    let alone = rig.evens(&rig.buffer(0..8)).devices(&[rig.device(0).clone()]);
    assert_says(rig.refusal(&alone), &["compute_offload", "primary device"]);
}

#[test]
fn single_gpu_keeps_to_gpus_or_says_that_there_is_none() {
    let rig = Rig::new(&[Disguise::CPU, Disguise { slowdown: 3.0, ..Disguise::GPU }])
        .under(Strategy::SingleGpu);
    assert_eq!(places(&rig, 10), ["b"; 10]);
    rig.scheduler.disable(rig.device(1)).unwrap();
    assert_eq!(rig.try_run(&rig.evens(&rig.buffer(0..8))).unwrap().unsplit, Some(Reason::NoGpu));
}

#[test]
fn rld_uses_amds_gpus_alone() {
    let amd_cpu = Disguise { vendor: "AuthenticAMD", ..Disguise::CPU };
    let rig = Rig::new(&[amd_cpu, Disguise::GPU, AMD_GPU]).under(Strategy::Rld);
    assert_eq!(places(&rig, 10), ["c"; 10]);
    rig.scheduler.disable(rig.device(2)).unwrap();
    assert_says(
        rig.refusal(&rig.evens(&rig.buffer(0..8))),
        &["rld", "AMD's GPUs alone, and there is none"],
    );
}

#[test]
fn ppl_sends_a_builtin_to_a_device_that_has_it_and_amds_first() {
    let bare = Disguise { lacks: Capabilities::BUILTINS, ..AMD_GPU };
    let rig = Rig::new(&[Disguise::GPU, bare.clone(), AMD_GPU]).under(Strategy::Ppl);
    let keys = rig.buffer((0..99).rev());
    let sort =
        Job::launch(&rig.scheduler.device().builtin("sort_u32").unwrap().launch(99).arg(&keys))
            .unwrap();
    assert_eq!(workers(&rig.try_run(&sort).unwrap()), "c");
    assert_eq!(keys.to_vec().unwrap(), Vec::from_iter(0..99));
    rig.scheduler.disable(rig.device(2)).unwrap();
    assert_eq!(workers(&rig.try_run(&sort).unwrap()), "a");
    rig.scheduler.disable(rig.device(0)).unwrap();
    assert_says(rig.refusal(&sort), &["b:0 cannot run built-in kernels"]);
    assert_says(rig.refusal(&rig.evens(&keys)), &["ppl", "built-in kernels alone"]);
    assert_says(
        rig.scheduler.device().builtin("fft").unwrap_err(),
        &["no built-in kernel \"fft\"", "sort_u32"],
    );
}

#[test]
fn rep_has_one_plan_on_devices_of_one_make() {
    let other = Disguise { name: "another make", ..Disguise::GPU };
    let rig = Rig::new(&[Disguise::GPU, other, Disguise { slowdown: 5.0, ..Disguise::GPU }]);
    let scheduler = &rig.scheduler;
    let out = Buffer::<u32>::zeroed(scheduler.device(), 800).unwrap();
    let evens = module(scheduler.device())
        .kernel("evens")
        .unwrap()
        .launch(400)
        .local(4)
        .arg(&out)
        .arg(0u32);
    for _ in 0..5 {
        let job = scheduler.submit(&Job::launch(&evens).unwrap().strategy(Strategy::Rep)).unwrap();
        job.wait().unwrap();
        assert_eq!(
            job.reports()[0].shares.iter().map(|it| it.groups).collect::<Vec<_>>(),
            [50, 50]
        );
    }
    assert_eq!(rig.launches()[1], 0);
}

#[test]
fn rep_fixes_the_order_of_atomics_whatever_the_devices() {
    let text = "kernel void add(global atomic_uint *bits, global uint *order, global atomic_uint *count) {
        uint id = get_global_id(1) * get_global_size(0) + get_global_id(0), old = atomic_load(bits);
        while (!atomic_compare_exchange_weak(bits, &old, as_uint(as_float(old) + 1.0f / (id + 1)))) {}
        order[atomic_fetch_add(count, 1)] = id;
    }";
    let (host, spirv) = (raddle::device("host").unwrap(), compile(text));
    let others = [(); 2].map(|()| Disguise::CPU.wear::<raddle_host::Host>("host").device);
    let sum = (0..256 * 100).fold(0f32, |sum, id| sum + 1.0 / (id + 1) as f32);
    for devices in [&[host][..], &others] {
        let scheduler = Scheduler::new(devices, &Default::default()).unwrap();
        scheduler.set_strategy(Strategy::Rep);
        let [bits, order, count] =
            [1, 256 * 100, 1].map(|n| Buffer::<u32>::zeroed(scheduler.device(), n).unwrap());
        let add = Module::new(scheduler.device(), &spirv).unwrap().kernel("add").unwrap();
        add.launch([256, 100]).arg(&bits).arg(&order).arg(&count).run().unwrap().wait().unwrap();
        assert_eq!(bits.to_vec().unwrap(), [sum.to_bits()]);
        assert!(order.to_vec().unwrap().is_sorted());
    }
    let rig = Rig::new(&[Disguise::GPU]).under(Strategy::Rep);
    let arrivals = rig.kernel("arrivals").launch(8).arg(&rig.buffer(0..8)).arg(&rig.buffer([0]));
    assert_says(rig.refusal(&Job::launch(&arrivals).unwrap()), &["rep", "order of its work-items"]);
}

#[test]
fn a_launch_goes_only_to_devices_that_can_run_it() {
    let rig =
        Rig::new(&[Disguise { lacks: Capabilities::CHECKED, ..Disguise::GPU }, Disguise::GPU])
            .under(Strategy::Sfr);
    assert_eq!(places(&rig, 2), ["b", "b"]);
}
