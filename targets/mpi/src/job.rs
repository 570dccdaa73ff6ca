//! Joining the job, once for the process, and leaving it before MPI ends.

use std::sync::{Barrier, Mutex, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use raddle_mpi_wire::library::{self, Threading};
use raddle_mpi_wire::{CONTROLLER, Link, lock};
use raddle_mux::{Error, ErrorKind, Result, env};

use crate::fork::{is_forked, watch_for_forks};
use crate::session::{Callers, Session, job_left, wrong_thread};

static SESSION: OnceLock<Result<Session>> = OnceLock::new();
/// Passed when the process begins to exit, and again when MPI has ended.
static EXIT: Barrier = Barrier::new(2);

/// The session, if this is rank 0 of a job with more ranks.
pub fn join() -> Result<Option<&'static Session>> {
    static JOINING: Mutex<()> = Mutex::new(());
    let _joining = lock(&JOINING);
    // A server may load the target too, and is then using MPI itself.
    if SESSION.get().is_none() && env::launcher_rank().is_none_or(|rank| rank == CONTROLLER) {
        let patience = raddle_mpi_wire::patience()?;
        let callers = match library::is_started()? {
            // SAFETY: MPI is running.
            true => unsafe { callers_of_the_program() }?,
            false if env::launcher_rank() == Some(CONTROLLER) => start_mpi(patience)?,
            false => return Ok(None),
        };
        // SAFETY: MPI is running and this thread may call it. The session keeps to `callers`, and
        // its link is closed as MPI ends.
        unsafe {
            if !matches!(library::place(), (CONTROLLER, 2..)) {
                return Ok(None);
            }
            watch_for_forks();
            library::before_finalize(leave);
            let session = SESSION.get_or_init(|| Ok(Session::new(Link::open(patience)?, callers)));
            session.iter().try_for_each(|session| session.start().map_err(no_thread))?;
        }
    }
    SESSION.get().map(|session| session.as_ref().map_err(Clone::clone)).transpose()
}

/// # Safety
/// MPI is running.
unsafe fn callers_of_the_program() -> Result<Callers> {
    // SAFETY: the conditions are the same.
    match unsafe { (library::threading(), library::is_main_thread()) } {
        (Threading::Multiple, _) => Ok(Callers::All),
        (Threading::Serialized, _) => Ok(Callers::Visitors),
        (_, true) => Ok(Callers::Only(thread::current().id())),
        (_, false) => Err(wrong_thread()),
    }
}

/// MPI must be ended by the thread that started it, and a program may exit on any. So a thread of
/// ours does both.
fn start_mpi(patience: Option<Duration>) -> Result<Callers> {
    extern "C" fn at_exit() {
        if !is_forked() {
            EXIT.wait();
            EXIT.wait();
        }
    }

    let (sender, started) = mpsc::channel();
    let keep = move || {
        // SAFETY: it has not been started, and only one thread joins.
        let _ = sender.send(unsafe { library::start(Threading::Multiple, patience) });
        EXIT.wait();
        // Work that is unfinished is not reported to a program that is exiting.
        std::mem::forget(session().map(Session::leave));
        // The program may have used the MPI that it found running, and ended it.
        if library::is_started() == Ok(true) {
            // SAFETY: this thread started it, and the link is closed.
            unsafe { library::finish() };
        }
        EXIT.wait();
    };
    thread::Builder::new().name("raddle-mpi".into()).spawn(keep).map_err(no_thread)?;
    let level = started.recv().map_err(no_thread)?;
    watch_for_forks();
    // SAFETY: the library is never unloaded.
    unsafe { libc::atexit(at_exit) };
    if level < Threading::Serialized {
        let problem = "this MPI cannot be called from several threads; start it in the program";
        return Err(Error::new(ErrorKind::Unsupported, problem));
    }
    Ok(Callers::All)
}

fn session() -> Option<&'static Session> {
    SESSION.get()?.as_ref().ok()
}

fn leave() {
    for flight in session().into_iter().flat_map(Session::leave) {
        flight.finish(&Err(job_left()));
    }
}

fn no_thread(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Other, format!("no thread could be started: {cause}"))
}
