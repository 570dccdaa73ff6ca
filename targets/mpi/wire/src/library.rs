//! The MPI library as a whole: its start, its thread level and its end.
//!
//! These call MPI's C interface, since the `mpi` crate's own types cannot share the library with
//! a program that started it. MPI ends the job at any error, so no status is looked at.

use std::ffi::{c_int, c_void};
use std::fmt::Display;
use std::io::Write;
use std::ptr::null_mut;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

pub use mpi::Threading;
use mpi::ffi;
use raddle_mux::{Error, ErrorKind, Result, env};

use crate::Rank;

/// What a launcher is given to pass on a last message, before it is told to end the job.
const LAST_WORDS: Duration = Duration::from_millis(200);

/// Makes a call that gives one number.
pub(crate) fn number(call: impl FnOnce(&mut c_int) -> c_int) -> c_int {
    let mut number = 0;
    call(&mut number);
    number
}

/// Whether MPI has been started. It is an error if it has also been ended.
pub fn is_started() -> Result<bool> {
    // SAFETY: any thread may call these at any time.
    let [started, ended] =
        [ffi::MPI_Initialized, ffi::MPI_Finalized].map(|call| number(|it| unsafe { call(it) }));
    if ended != 0 {
        let problem = "the program has finalized MPI; use Raddle before `MPI_Finalize`";
        return Err(Error::new(ErrorKind::Configuration, problem));
    }
    Ok(started != 0)
}

/// Starts MPI, which waits for every rank. If that takes longer than `patience`, it ends the job.
///
/// # Safety
/// MPI has not been started, and no other thread starts it.
pub unsafe fn start(wanted: Threading, patience: Option<Duration>) -> Threading {
    let (_started, starting) = mpsc::channel::<()>();
    if let Some(patience) = patience {
        // With no thread to be had, it goes unwatched.
        let _ = std::thread::Builder::new().spawn(move || {
            if starting.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
                say_last(env::launcher_rank().unwrap_or(0), not_joined(patience));
                // SAFETY: it ends the process, and the launcher then ends the others.
                unsafe { libc::_exit(1) }
            }
        });
    }
    // SAFETY: the levels are constants. This is the only start, and it needs no command line.
    unsafe {
        let wanted = match wanted {
            Threading::Single => ffi::RSMPI_THREAD_SINGLE,
            Threading::Funneled => ffi::RSMPI_THREAD_FUNNELED,
            Threading::Serialized => ffi::RSMPI_THREAD_SERIALIZED,
            Threading::Multiple => ffi::RSMPI_THREAD_MULTIPLE,
        };
        number(|given| ffi::MPI_Init_thread(null_mut(), null_mut(), wanted, given)).into()
    }
}

pub(crate) fn not_joined(patience: Duration) -> String {
    format!(
        "not every rank has joined the job after {patience:?}. Rank 0 must open Raddle's `mpi` \
         target, and each other rank must run `raddle serve`; if they need longer, raise {}",
        env::MPI_TIMEOUT.name
    )
}

/// Ends MPI.
///
/// # Safety
/// This thread started it, and nothing calls it any more.
pub unsafe fn finish() {
    // SAFETY: the conditions are MPI's.
    unsafe { ffi::MPI_Finalize() };
}

/// The thread level that MPI was given.
///
/// # Safety
/// MPI is running.
pub unsafe fn threading() -> Threading {
    // SAFETY: any thread may call it.
    number(|level| unsafe { ffi::MPI_Query_thread(level) }).into()
}

/// Whether this thread started MPI.
///
/// # Safety
/// MPI is running.
pub unsafe fn is_main_thread() -> bool {
    // SAFETY: any thread may call it.
    number(|is_main| unsafe { ffi::MPI_Is_thread_main(is_main) }) != 0
}

/// This process's rank, and how many there are.
///
/// # Safety
/// MPI is running, and this thread may call it.
pub unsafe fn place() -> (Rank, Rank) {
    let calls = [ffi::MPI_Comm_rank, ffi::MPI_Comm_size];
    // SAFETY: the conditions are MPI's.
    calls.map(|call| number(|it| unsafe { call(ffi::RSMPI_COMM_WORLD, it) }) as Rank).into()
}

/// Has `MPI_Finalize` call `last` first, while MPI still works. It must not panic.
///
/// # Safety
/// As for [`place`].
pub unsafe fn before_finalize(last: fn()) {
    unsafe extern "C" fn delete(
        _: ffi::MPI_Comm,
        _: c_int,
        last: *mut c_void,
        _: *mut c_void,
    ) -> c_int {
        // SAFETY: the attribute's value is that function.
        unsafe { std::mem::transmute::<*mut c_void, fn()>(last)() };
        0
    }
    unsafe extern "C" fn copy_nothing(
        _: ffi::MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        is_copied: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI gives room for the flag.
        unsafe { is_copied.write(0) };
        0
    }
    // SAFETY: finalizing begins with deleting the attributes of this communicator.
    unsafe {
        let key = number(|key| {
            ffi::MPI_Comm_create_keyval(Some(copy_nothing), Some(delete), key, null_mut())
        });
        ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, last as *mut c_void);
    }
}

/// Says why, and ends all the ranks.
///
/// # Safety
/// As for [`place`].
pub unsafe fn abort(rank: Rank, why: impl Display) -> ! {
    say_last(rank, why);
    // SAFETY: the conditions are MPI's, and neither call runs the program's code.
    unsafe {
        ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, 1);
        libc::_exit(1)
    }
}

fn say_last(rank: Rank, why: impl Display) {
    let line = format!("error: Raddle on rank {rank} ends the job: {why}\n");
    let _ = std::io::stderr().write_all(line.as_bytes());
    std::thread::sleep(LAST_WORDS);
}
