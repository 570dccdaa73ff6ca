//! Jobs that are set up wrongly, work that fails, and ranks that die.

use raddle::{Buffer, Recorder};

use crate::command::COUNT;
use crate::devices::server_process;
use crate::job::Job;

#[test]
fn a_failed_launch_and_a_failed_build_name_their_rank() {
    let job = Job::new().with("RADDLE_CACHE_DIR", "cache");
    job.write("count.cl", COUNT);
    let run = "-n 1 ./raddle run count.cl --global 9 out=x.bin:i32:8 --device";
    let servers =
        "-n 1 ./raddle serve --device reference : -n 1 env RADDLE_LLVM=absent.so ./raddle serve";
    job.mpirun(&format!("{run} mpi:0 : {servers}")).expect(1, &["mpi:0: rank 1 on ", "\"count\""]);
    job.mpirun(&format!("{run} mpi:1 : {servers}"))
        .expect_an_early_end(&["mpi:1: rank 2 on ", "absent.so"]);
    assert!(!job.path("x.bin").exists());
}

#[test]
fn a_wrong_job_says_what_to_do() {
    let job = Job::new();
    job.run(["./raddle", "serve"]).expect(2, &["this process is alone", "mpirun -n 1 PROGRAM"]);
    job.mpirun("-n 2 ./raddle serve").expect_an_early_end(&["rank 0 is for the program"]);
    job.mpirun("-n 1 ./raddle devices : -n 1 ./raddle serve --device abacus")
        .expect(2, &["rank 1 on ", "no device \"abacus\""]);
    job.mpirun("-n 2 env RADDLE_MPI_TIMEOUT=soon ./raddle devices")
        .expect(2, &["RADDLE_MPI_TIMEOUT is \"soon\""]);
    job.mpirun("-n 1 sleep 100 : -n 1 env RADDLE_MPI_TIMEOUT=0.2 ./raddle serve")
        .expect_an_early_end(&["not every rank has joined", "RADDLE_MPI_TIMEOUT"]);
}

#[test]
fn what_is_not_built_is_named_on_every_rank() {
    for file in ["raddle-serve", "libraddle_mpi.so"] {
        let job = Job::new();
        std::fs::remove_file(job.path(file)).unwrap();
        job.mpirun("-n 2 ./raddle devices").expect(1, &[file, "-p raddle-mpi -p raddle-server"]);
    }
}

#[test]
fn a_forked_child_is_refused_and_leaves_the_job_alone() {
    crate::job::on_rank_0("-n 1 ./raddle serve --device reference", || {
        let (device, mut status) = (raddle::device("mpi").unwrap(), -1);
        // SAFETY: the child only makes a call that is refused, and exits.
        unsafe {
            match libc::fork() {
                0 => {
                    let refusal = Buffer::<u8>::zeroed(&device, 1).err();
                    libc::exit(refusal.map_or(1, |it| (!it.to_string().contains("fork")).into()))
                }
                child => libc::waitpid(child, &raw mut status, 0),
            };
        }
        assert_eq!(
            (status, Buffer::from_slice(&device, &[3u8]).unwrap().to_vec().unwrap()),
            (0, vec![3])
        );
    });
}

fn signal(process: &str, signal: i32) {
    // SAFETY: it is a rank of the test's own job.
    unsafe { libc::kill(process.parse().unwrap(), signal) };
}

/// A rank that is stopped is like one whose machine is gone: the launcher hears nothing of it.
const PAIR: &str =
    "-genv RADDLE_MPI_TIMEOUT 3 -n 1 THIS_TEST : -n 1 ./raddle serve --device reference";

/// The server gets a signal in the middle of a dispatch, whose end the program waits for.
fn lose_the_server(number: i32) {
    let device = raddle::device("mpi").unwrap();
    let (x, mut recorder) =
        (Buffer::<u8>::zeroed(&device, 1 << 20).unwrap(), Recorder::new(&device));
    let strike = move || {
        signal(&server_process(), number);
        std::thread::sleep(std::time::Duration::from_millis(100));
        Ok(())
    };
    recorder.call(strike).unwrap();
    recorder.read(&x).unwrap();
    let outcome = device.queue().submit(&recorder.finish(), &[], &[]).unwrap().wait();
    println!("the wait has ended with {outcome:?}");
}

#[test]
fn a_server_that_dies_ends_the_job() {
    if let Some(ending) = Job::new().of_test(PAIR, || lose_the_server(libc::SIGKILL)) {
        assert!(!ending.out.contains("the wait has ended"), "{ending}");
        ending.expect_an_early_end(&["Killed"]);
    }
}

#[test]
fn so_does_one_that_falls_silent() {
    if let Some(ending) = Job::new().of_test(PAIR, || lose_the_server(libc::SIGSTOP)) {
        assert!(!ending.out.contains("the wait has ended"), "{ending}");
        ending.expect_an_early_end(&["rank 1 on ", "has been silent for 3s"]);
    }
}

#[test]
fn so_does_a_program_that_falls_silent() {
    let ending = Job::new().of_test(PAIR, || {
        raddle::device("mpi").unwrap();
        signal(&std::process::id().to_string(), libc::SIGSTOP);
    });
    ending.into_iter().for_each(|it| it.expect_an_early_end(&["rank 0 on ", "has been silent"]));
}
