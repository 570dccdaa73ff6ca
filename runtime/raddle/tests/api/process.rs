//! Living in someone else's process. Each test runs its body in new processes of this program.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use raddle::scheduler::Strategy;
use raddle::{Buffer, Device, Error, Module, Scheduler};

use crate::harness::{SPIRV, refused};

/// In a child, the part that it is to play.
const ROLE: &str = "PROCESS_TEST_ROLE";
/// The status of a child that has played its part.
const DONE: i32 = 42;

/// A folder for a test's children, with their cache in it.
struct Stage {
    test: &'static str,
    folder: tempfile::TempDir,
}

impl Stage {
    /// In a child, it calls `body` with the child's role, and exits.
    fn new<F: FnOnce(&str)>(body: F) -> Self {
        if let Ok(role) = std::env::var(ROLE) {
            // SAFETY: it only sets a timer, which ends a child that hangs.
            unsafe { libc::alarm(60) };
            body(&role);
            std::process::exit(DONE);
        }
        let path = std::any::type_name::<F>().split_once("::").unwrap().1;
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("kernels.spv"), &*SPIRV).unwrap();
        Self { test: path.trim_end_matches("::{{closure}}"), folder }
    }

    fn cache(&self) -> PathBuf {
        self.folder.path().join("cache")
    }

    fn entries(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.cache().join("host")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    fn start(&self, role: &str, variables: &[(&str, &OsStr)]) -> Child {
        Command::new(std::env::current_exe().unwrap())
            .args(["--exact", self.test, "--nocapture", "--quiet"])
            .env(ROLE, role)
            .env("RADDLE_CACHE_DIR", self.cache())
            .envs(variables.iter().copied())
            .current_dir(&self.folder)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    /// Runs a child for each role at once. Each must end well, and print nothing of its own.
    fn play(&self, roles: &[&str], variables: &[(&str, &OsStr)]) {
        let start = |role: &&str| self.start(role, variables);
        for (role, child) in roles.iter().zip(roles.iter().map(start).collect::<Vec<_>>()) {
            let output = child.wait_with_output().unwrap();
            let [out, err] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
            let seen = (output.status.code(), out.trim(), &*err);
            assert_eq!(seen, (Some(DONE), "running 1 test", ""), "{role:?}: {}", output.status);
        }
    }

    fn play_without_llvm(&self, role: &str) {
        self.play(&[role], &[("RADDLE_LLVM", OsStr::new("/nowhere/libLLVM.so"))]);
    }
}

fn module(device: &str) -> Module {
    Module::from_file(&raddle::device(device).unwrap(), "kernels.spv").unwrap()
}

/// Runs a kernel on all of the device's threads.
fn work(module: &Module) -> raddle::Result<()> {
    let x = Buffer::from_slice(module.device(), &[1u64; 4096])?;
    module.kernel("append")?.launch(x.len()).local(64).arg(&x).arg(2u64).run()?.wait()?;
    assert_eq!(x.to_vec()?, [12; 4096]);
    Ok(())
}

fn threads() -> usize {
    fs::read_dir("/proc/self/task").unwrap().count()
}

/// Holds that `condition` comes true, given far longer than it needs.
fn eventually(mut condition: impl FnMut() -> bool) {
    let pause = || std::thread::sleep(Duration::from_millis(10));
    assert!((0..3000).any(|_| condition() || {
        pause();
        false
    }));
}

#[test]
fn no_thread_starts_before_the_first_launch() {
    let stage = Stage::new(|device| {
        let before = threads();
        assert_eq!(raddle::registry().devices_of("host").len(), 1);
        let module = module(device);
        let x = Buffer::from_slice(module.device(), &[1u64]).unwrap();
        assert_eq!((x.to_vec().unwrap(), threads()), (vec![1], before));
        work(&module).unwrap();
        assert!(threads() > before);
    });
    stage.play(&["host", "reference"], &[]);
}

#[test]
fn no_signal_handler_is_installed() {
    let stage = Stage::new(|_| {
        let handlers = || {
            let handler = |signal| {
                // SAFETY: zeros are a valid action, and the call only fills it in.
                unsafe {
                    let mut action = std::mem::zeroed::<libc::sigaction>();
                    libc::sigaction(signal, std::ptr::null(), &mut action);
                    action.sa_sigaction
                }
            };
            (1..32).map(handler).collect::<Vec<_>>()
        };
        let before = handlers();
        work(&module("host")).unwrap();
        assert_eq!(handlers(), before);
    });
    stage.play(&[""], &[]);
}

#[test]
fn idle_threads_use_no_cpu() {
    let stage = Stage::new(|_| {
        let nanoseconds = |clock| {
            let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            // SAFETY: the call only fills in the time.
            unsafe { libc::clock_gettime(clock, &mut time) };
            time.tv_sec * 1_000_000_000 + time.tv_nsec
        };
        let of_others = || {
            nanoseconds(libc::CLOCK_PROCESS_CPUTIME_ID) - nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID)
        };
        work(&module("host")).unwrap();
        eventually(|| {
            let before = of_others();
            std::thread::sleep(Duration::from_millis(200));
            of_others() - before < 50_000
        });
    });
    stage.play(&[""], &[]);
}

#[test]
fn a_sub_device_takes_its_threads_with_it() {
    let stage = Stage::new(|_| {
        let (before, whole) = (threads(), raddle::device("reference").unwrap());
        for _ in 0..20 {
            let part = whole.partition(&[1]).unwrap().remove(0);
            drop(part.queue().submit(&raddle::Recorder::new(&part).finish(), &[], &[]));
        }
        eventually(|| threads() == before);
    });
    stage.play(&[""], &[]);
}

#[test]
fn cores_are_counted_by_the_affinity_mask() {
    let stage = Stage::new(|_| {
        // SAFETY: the set is as large as is said, and the core is one that exists.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
        }
        assert_eq!(raddle::device("host").unwrap().info().compute_units, 1);
    });
    stage.play(&[""], &[]);
}

#[test]
fn the_program_may_exit_during_a_launch() {
    let stage = Stage::new(|role| {
        let (device, delay) = role.split_once(' ').unwrap();
        let module = module(device);
        let flag = Buffer::<u32>::zeroed(module.device(), 1).unwrap();
        let pending = module.kernel("endless").unwrap().launch(64).local(1).arg(&flag).run();
        assert!(!pending.unwrap().wait_timeout(milliseconds(delay)).unwrap());
    });
    for role in ["host 0", "host 2", "host 5", "host 20", "reference 5"] {
        stage.play(&[role], &no_cache());
    }
}

#[test]
fn the_program_may_exit_while_another_thread_compiles() {
    let stage = Stage::new(|delay| {
        work(&module("host")).unwrap();
        std::thread::spawn(|| while work(&module("host")).is_ok() {});
        std::thread::sleep(milliseconds(delay));
    });
    for delay in ["1", "3", "7", "15", "30"] {
        stage.play(&[delay], &no_cache());
    }
}

fn milliseconds(text: &str) -> Duration {
    Duration::from_millis(text.parse().unwrap())
}

fn no_cache() -> [(&'static str, &'static OsStr); 1] {
    [("RADDLE_CACHE_DIR", OsStr::new("kernels.spv/is-no-folder"))]
}

/// Says whether `body` came to its end in a fork of this process.
fn in_fork(body: impl FnOnce()) -> bool {
    // SAFETY: the child runs `body` and ends; the parent only waits for it.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            // A hang ends the child, and so fails the test.
            libc::alarm(60);
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
            libc::_exit(outcome.is_err().into());
        }
        let mut status = -1;
        libc::waitpid(child, &mut status, 0);
        status == 0
    }
}

#[test]
fn a_fork_works_before_the_first_launch_and_is_refused_after_it() {
    let stage = Stage::new(|device| {
        let module = module(device);
        assert!(in_fork(|| work(&module).unwrap()));
        work(&module).unwrap();
        let (x, gate) =
            (Buffer::<u64>::zeroed(module.device(), 1).unwrap(), raddle::Semaphore::new());
        let pending = module.kernel("append").unwrap().launch(1).arg(&x).arg(1u64).run().unwrap();
        assert!(in_fork(|| {
            let outcomes = [work(&module), pending.wait(), x.to_vec().map(drop), gate.at(1).wait()];
            assert!(outcomes.iter().all(|outcome| matches!(outcome, Err(Error::Forked))));
        }));
        work(&module).unwrap();
    });
    stage.play(&["host", "reference"], &[]);
}

#[test]
fn processes_share_the_cache_and_mend_a_cut_off_entry() {
    let stage = Stage::new(|role| match role {
        "fails" => refused(work(&module("host")), &["RADDLE_LLVM", "/nowhere/libLLVM.so"]),
        _ => work(&module("host")).unwrap(),
    });
    stage.play(&["works"; 16], &[]);
    let [entry] = &stage.entries()[..] else { panic!("{:?}", stage.entries()) };
    stage.play_without_llvm("works");
    let whole = fs::read(entry).unwrap();
    fs::write(entry, &whole[..whole.len() / 2]).unwrap();
    stage.play_without_llvm("fails");
    stage.play(&["works"], &[]);
    stage.play_without_llvm("works");
}

/// Has the system kill this process when it writes past so many bytes of any file.
fn die_at_byte(count: u64) {
    for (resource, most) in [(libc::RLIMIT_CORE, 0), (libc::RLIMIT_FSIZE, count)] {
        // SAFETY: the call only reads what it is given.
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
    }
}

#[test]
fn a_kill_during_a_write_of_the_cache_harms_no_other_process() {
    let stage = Stage::new(|role| {
        role.parse().into_iter().for_each(die_at_byte);
        work(&module("host")).unwrap();
    });
    for byte in ["0", "20", "48", "300"] {
        assert_eq!(stage.start(byte, &[]).wait().unwrap().signal(), Some(libc::SIGXFSZ));
    }
    let doomed = ["1", "100", "200", "400"].map(|byte| stage.start(byte, &[]));
    stage.play(&["works"; 12], &[]);
    doomed.into_iter().for_each(|mut child| _ = child.wait().unwrap());
    stage.play_without_llvm("works");
}

#[test]
fn a_kill_or_a_full_disk_during_a_write_of_the_profile_leaves_the_older_one() {
    let stage = Stage::new(|role| {
        let mut config = raddle::scheduler::Config::default();
        (config.strategy, config.profile) = (Strategy::AiDriven, Some("profile.json".into()));
        let scheduler = Scheduler::new(&[raddle::device("reference").unwrap()], &config).unwrap();
        let module = Module::from_file(scheduler.device(), "kernels.spv").unwrap();
        if role == "full" {
            // SAFETY: it installs no handler.
            unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
        }
        (role != "whole").then(|| die_at_byte(role.parse().unwrap_or(100)));
        (0..4).for_each(|_| work(&module).unwrap());
        scheduler.save_profile();
    });
    stage.play(&["whole"], &[]);
    let profile = || fs::read(stage.folder.path().join("profile.json")).unwrap();
    let older = profile();
    for byte in ["0", "1", "100"] {
        assert_eq!(stage.start(byte, &[]).wait().unwrap().signal(), Some(libc::SIGXFSZ));
    }
    stage.play(&["full"], &[]);
    assert_eq!(profile(), older);
    stage.play(&["whole"], &[]);
    assert_ne!(profile(), older);
}

#[test]
fn a_cache_that_is_read_only_or_full_is_no_error() {
    let stage = Stage::new(|role| {
        // SAFETY: the calls only take rights from this process, and read what they are given.
        unsafe {
            if role == "full" {
                libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 9, rlim_max: 9 });
            } else {
                // Without its capabilities, the administrator too is bound by a folder's mode.
                let mut version_3 = [0x2008_0522u32, 0];
                libc::syscall(libc::SYS_capset, version_3.as_mut_ptr(), [0u32; 6].as_ptr());
            }
        }
        work(&module("host")).unwrap();
    });
    let folder = stage.cache().join("host");
    fs::create_dir_all(&folder).unwrap();
    for (role, mode) in [("read-only", 0o500), ("full", 0o700)] {
        fs::set_permissions(&folder, fs::Permissions::from_mode(mode)).unwrap();
        stage.play(&[role], &[]);
        assert!(stage.entries().is_empty(), "{role}: {:?}", stage.entries());
    }
}

#[test]
fn a_saved_module_needs_no_compiler_and_no_cache() {
    let stage = Stage::new(|role| {
        if role == "saves" {
            let module = module("host");
            work(&module).unwrap();
            return fs::write("saved", module.save().unwrap()).unwrap();
        }
        let (device, saved) = (raddle::device("host").unwrap(), fs::read("saved").unwrap());
        refused(work(&Module::load(&device, &saved).unwrap()), &["libLLVM"]);
        // SAFETY: the bytes came from `save`.
        let load = |bytes: &[u8]| unsafe { Module::load_compiled(&device, bytes) }.unwrap();
        work(&load(&load(&saved).save().unwrap())).unwrap();
    });
    // The second time, the code comes from the cache.
    for saves in [&["saves"][..], &["saves"; 2]] {
        saves.iter().for_each(|role| stage.play(&[role], &[]));
        fs::remove_dir_all(stage.cache()).unwrap();
        stage.play_without_llvm("loads");
    }
}

#[test]
fn the_environment_names_devices_and_clang() {
    let stage = Stage::new(|role| match role {
        "three" => {
            let is_host = |device: &Device| device.target() == "host";
            assert_eq!(raddle::devices().into_iter().filter(is_host).count(), 3);
            work(&module("host:2")).unwrap();
        }
        _ => {
            refused(raddle::device("host"), &["RADDLE_HOST_DEVICES", "\"many\""]);
            let device = raddle::device("reference").unwrap();
            refused(
                Module::from_source(&device, ""),
                &["/nowhere/clang", "RADDLE_CLANG", "SPIR-V"],
            );
        }
    });
    stage.play(&["three"], &[("RADDLE_HOST_DEVICES", OsStr::new("3"))]);
    let wrong = [("RADDLE_HOST_DEVICES", "many"), ("RADDLE_CLANG", "/nowhere/clang")];
    stage.play(&["wrong"], &wrong.map(|(name, value)| (name, OsStr::new(value))));
}
