//! Remote devices, from a Rust program on rank 0.

use std::sync::{Mutex, mpsc};
use std::time::Duration;

use raddle::scheduler::{Config, Strategy};
use raddle::{Buffer, Device, Module, Recorder, Scheduler, Semaphore};
use raddle_scheduling::programs::{check, module, seeds};

use crate::job::{INTERPRETERS, on_rank_0};

pub fn remote() -> [Device; 2] {
    ["mpi:0", "mpi:1"].map(|name| raddle::device(name).unwrap())
}

fn perform<T>(device: &Device, record: impl FnOnce(&mut Recorder) -> raddle::Result<T>) -> T {
    let mut recorder = Recorder::new(device);
    let result = record(&mut recorder).unwrap();
    device.queue().submit(&recorder.finish(), &[], &[]).unwrap().wait().unwrap();
    result
}

/// By how much some counters of a device rise during `work`.
fn counted<const N: usize>(device: &Device, names: [&str; N], work: impl FnOnce()) -> [u64; N] {
    let read = || names.map(|name| perform(device, |it| it.counter(name)).get().unwrap());
    let before = read();
    work();
    let after = read();
    std::array::from_fn(|index| after[index] - before[index])
}

#[test]
fn random_programs_give_the_result_of_one_device() {
    on_rank_0(INTERPRETERS, || {
        let [first, second] = remote();
        let here = raddle::device("reference").unwrap();
        for devices in [&[first.clone(), second.clone()][..], &[first, here, second]] {
            let scheduler = Scheduler::new(devices, &Config::default()).unwrap();
            // These two need an AMD GPU, and a splitter.
            for strategy in
                Strategy::all().filter(|it| !matches!(it, Strategy::Rld | Strategy::Custom))
            {
                seeds(2).for_each(|seed| {
                    check(&scheduler, strategy, seed + 50 * u64::from(strategy.number()))
                });
            }
            let statistics = scheduler.statistics();
            let mut remote = statistics.devices.iter().filter(|it| it.device.target() == "mpi");
            assert!(statistics.split > 0 && remote.all(|it| it.bytes_direct > 0), "{statistics}");
        }
    });
}

#[test]
fn so_they_do_on_compiled_code() {
    on_rank_0("-n 2 ./raddle serve", || {
        let scheduler = Scheduler::new(&remote(), &Config::default()).unwrap();
        let strategies = [Strategy::Sfr, Strategy::Hybrid, Strategy::Auto].into_iter().cycle();
        seeds(1).zip(strategies).for_each(|(seed, strategy)| check(&scheduler, strategy, seed));
        assert!(scheduler.statistics().devices.iter().all(|it| it.groups > 0));
    });
}

#[test]
fn a_stencil_sends_only_its_edge_rows_and_none_through_rank_0() {
    const WIDTH: usize = 64;
    const HEIGHT: usize = 48;
    const ROUNDS: u64 = 5;
    on_rank_0(INTERPRETERS, || {
        let (devices, here) = (remote(), raddle::device("reference").unwrap());
        let scheduler = Scheduler::new(&devices, &Config::default()).unwrap();
        // Its cuts never move, however busy the machine is.
        scheduler.set_strategy(Strategy::Rep);
        let stencil = |device: &Device| {
            let start = Vec::from_iter(0..(WIDTH * HEIGHT) as u32);
            let [a, b] = [(); 2].map(|()| Buffer::from_slice(device, &start).unwrap());
            let blur =
                module(device).kernel("blur").unwrap().launch([WIDTH, HEIGHT]).local([WIDTH, 1]);
            let steps = [(&b, &a), (&a, &b)].map(|(to, from)| {
                blur.clone().arg(to).arg(from).arg(WIDTH as i32).arg(HEIGHT as i32)
            });
            (a, move || steps.iter().for_each(|step| step.run().unwrap().wait().unwrap()))
        };
        let ((found, round), (expected, round_here)) =
            (stencil(scheduler.device()), stencil(&here));
        round();
        let names = ["bytes_from_host", "bytes_to_host", "bytes_from_peers", "bytes_to_peers"];
        let mut of_second = [0; 4];
        let of_first = counted(&devices[0], names, || {
            of_second = counted(&devices[1], names, || (0..ROUNDS).for_each(|_| round()));
        });
        let edges = 2 * ROUNDS * (WIDTH * size_of::<u32>()) as u64;
        assert_eq!([of_first, of_second], [[0, 0, edges, edges]; 2]);
        (0..=ROUNDS).for_each(|_| round_here());
        assert!(found.to_vec().unwrap() == expected.to_vec().unwrap());
    });
}

#[test]
fn a_module_and_a_command_buffer_cross_once() {
    on_rank_0(INTERPRETERS, || {
        let [device, _] = remote();
        let (module, x) = (module(&device), Buffer::<u32>::zeroed(&device, 2).unwrap());
        let mut recorder = Recorder::new(&device);
        let [of_module] = counted(&device, ["message_bytes"], || {
            let sum = module.kernel("sum").unwrap().launch(1).arg(&x.slice(..1).unwrap());
            let sum = sum.arg(&x.slice(1..).unwrap());
            (0..200).for_each(|_| recorder.launch(&sum).unwrap());
        });
        x.write(1, &[1]).unwrap();
        let commands = recorder.finish();
        let [[first], [again]] = [(); 2].map(|()| {
            counted(&device, ["message_bytes"], || {
                device.queue().submit(&commands, &[], &[]).unwrap().wait().unwrap();
            })
        });
        let [of_another_kernel] = counted(&device, ["message_bytes"], || {
            module.kernel("evens").unwrap().groups(raddle::Mode::Checked).unwrap();
        });
        assert_eq!(x.to_vec().unwrap(), [400, 1]);
        assert!(first > 4000 && again < 200, "{first}, {again}");
        assert!(of_module > 4000 && of_another_kernel < 200, "{of_module}, {of_another_kernel}");
    });
}

#[test]
fn a_chain_runs_while_rank_0_hears_of_none_of_it() {
    on_rank_0(INTERPRETERS, || {
        let [device, _] = remote();
        let (queue, cells) = (device.queue(), Buffer::<u32>::zeroed(&device, 11).unwrap());
        let cell = |index: usize| cells.slice(index..=index).unwrap();
        cells.write(0, &[7]).unwrap();
        // No dispatch is reported while a callback runs.
        let ((began, has_begun), (release, released)) = (mpsc::channel(), mpsc::channel());
        let (mut recorder, released) = (Recorder::new(&device), Mutex::new(released));
        recorder
            .call(move || Ok(began.send(()).map(|()| released.lock().unwrap().recv())??))
            .unwrap();
        let seen = recorder.read(&cells).unwrap();
        let held = queue.submit(&recorder.finish(), &[], &[]).unwrap();
        has_begun.recv().unwrap();
        let turn = Semaphore::new();
        for link in 0..10 {
            let mut recorder = Recorder::new(&device);
            recorder.copy(&cell(link), &cell(link + 1)).unwrap();
            let at = |link: usize| [turn.at(link as u64)];
            drop(queue.submit(&recorder.finish(), &at(link), &at(link + 1)).unwrap());
        }
        assert_eq!(turn.value().unwrap(), 0);
        release.send(()).unwrap();
        held.wait().unwrap();
        assert_eq!(seen.to_vec().unwrap(), [7; 11]);
    });
}

#[test]
fn a_copy_may_be_larger_than_mpi_can_count() {
    const SIZE: usize = (2 << 30) + 4096;
    const MARKS: [usize; 6] = [0, (1 << 30) - 1, 1 << 30, (2 << 30) - 1, 2 << 30, SIZE - 1];
    on_rank_0(INTERPRETERS, || {
        let [from, to] = remote().map(|device| Buffer::<u8>::zeroed(&device, SIZE).unwrap());
        MARKS.iter().zip(1..).for_each(|(&at, mark)| from.write(at, &[mark]).unwrap());
        perform(to.device(), |recorder| recorder.copy(&from, &to));
        assert_eq!(
            MARKS.map(|at| to.slice(at..=at).unwrap().to_vec().unwrap()[0]),
            [1, 2, 3, 4, 5, 6]
        );
    });
}

#[test]
fn a_copy_between_peers_passes_their_kernels_and_a_program_may_exit_before_those_end() {
    on_rank_0(INTERPRETERS, || {
        let source = "kernel void endless(volatile global int *flag) { while (*flag == 0) {} }";
        let spirv =
            raddle::source::compile_text("endless.cl", source, &Default::default()).unwrap();
        let kernels = remote().map(|device| {
            let endless = Module::new(&device, &spirv).unwrap().kernel("endless").unwrap();
            endless.launch(1).arg(&Buffer::<i32>::zeroed(&device, 1).unwrap()).run().unwrap()
        });
        let [first, second] = remote();
        let from = Buffer::from_slice(&first, &[5u32; 100_000]).unwrap();
        let to = Buffer::<u32>::zeroed(&second, from.len()).unwrap();
        perform(&second, |recorder| recorder.copy(&from, &to));
        assert!(to.to_vec().unwrap() == [5; 100_000]);
        assert!(kernels.iter().all(|it| !it.wait_timeout(Duration::ZERO).unwrap()));
    });
}

/// The time that the threads of a process have had a core for.
fn cpu_time(process: &str) -> Duration {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).unwrap();
    let nanoseconds = threads.map(|thread| {
        let times = std::fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap();
        times.split(' ').next().unwrap().parse::<u64>().unwrap()
    });
    Duration::from_nanos(nanoseconds.sum())
}

/// The process of the only server, which is the other child of the launcher's.
pub fn server_process() -> String {
    let parent = std::os::unix::process::parent_id();
    let is_server = |name: &String| {
        let status = std::fs::read_to_string(format!("/proc/{name}/status")).unwrap_or_default();
        status.starts_with("Name:\traddle-serve\n")
            && status.contains(&format!("\nPPid:\t{parent}\n"))
    };
    let mut names =
        std::fs::read_dir("/proc").unwrap().map(|it| it.unwrap().file_name().display().to_string());
    names.find(is_server).unwrap()
}

#[test]
fn idle_ranks_leave_their_cores_alone() {
    on_rank_0("-n 1 ./raddle serve --device reference", || {
        let device = raddle::device("mpi").unwrap();
        assert_eq!(Buffer::from_slice(&device, &[1u8]).unwrap().to_vec().unwrap(), [1]);
        let (ranks, rest) = (["self".into(), server_process()], Duration::from_secs(1));
        let before = ranks.each_ref().map(|it| cpu_time(it));
        std::thread::sleep(rest);
        let used = [0, 1].map(|rank| cpu_time(&ranks[rank]) - before[rank]);
        println!("idle: {used:?}");
        assert!(used.iter().all(|&time| time < rest / 10), "{used:?}");
    });
}
