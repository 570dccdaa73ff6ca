//! Ranks that are of another version, or that send what none should.

use mpi::Threading;
use mpi::raw::{AsRaw, FromRaw};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use raddle_mpi_wire::message::{
    BufferRows, Command, Outcome, Place, Question, Span, ToServer, ToTarget,
};
use raddle_mpi_wire::{Link, Pace, VERSION};

use crate::job::{Job, THIS_TEST, on_rank_0};

const SERVER: &str = "-n 1 ./raddle serve --device reference";
const LATER_RELEASE: &str = "Raddle 99.0.0 with wire format 12";

/// Exchanges greetings as every version does.
fn greet_as(version: &str) {
    let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).unwrap();
    // SAFETY: MPI is running, and the communicator is used once it has been made.
    let own = unsafe {
        let (mut own, mut request) = (mpi::ffi::RSMPI_COMM_NULL, mpi::ffi::RSMPI_REQUEST_NULL);
        mpi::ffi::MPI_Comm_idup(universe.world().as_raw(), &raw mut own, &raw mut request);
        mpi::ffi::MPI_Wait(&raw mut request, mpi::ffi::RSMPI_STATUS_IGNORE);
        SimpleCommunicator::from_raw(own)
    };
    let other = own.process_at_rank(1 - own.rank());
    other.send(format!("{version}\nnewer-node").as_bytes());
    assert!(other.receive_vec::<u8>().0.starts_with(VERSION.as_bytes()));
}

#[test]
fn ranks_of_different_versions_refuse_each_other_by_name() {
    let jobs = [
        (0, format!("-n 1 {THIS_TEST} : {SERVER}")),
        (1, format!("-n 1 ./raddle devices : -n 1 {THIS_TEST}")),
    ];
    for (rank, line) in jobs {
        let Some(ending) = Job::new().of_test(&line, || greet_as(LATER_RELEASE)) else { return };
        ending
            .expect(2, &[&format!("rank {rank} on newer-node runs {LATER_RELEASE}, but"), VERSION]);
    }
}

/// Speaks on a link of its own, until `speak` returns.
fn with_link(speak: impl FnOnce(&mut Link<()>)) {
    let _universe = mpi::initialize_with_threading(Threading::Funneled).unwrap();
    // SAFETY: MPI is running until the link has been closed, and this thread started it.
    let mut link = unsafe { Link::open(None) }.unwrap();
    speak(&mut link);
    link.close();
}

fn next<M: serde::de::DeserializeOwned>(link: &mut Link<()>) -> M {
    link.flush();
    let pace = Pace::default();
    loop {
        match link.receive() {
            Some((_, message, _)) => return message,
            None => pace.rest(),
        }
    }
}

#[test]
fn a_message_that_cannot_be_read_ends_the_job() {
    let jobs = [
        (0, format!("-n 1 {THIS_TEST} : {SERVER}")),
        (1, format!("-n 1 ./raddle devices : -n 1 {THIS_TEST}")),
    ];
    for (rank, line) in jobs {
        let ending = Job::new().of_test(&line, || {
            with_link(|link| {
                link.queue(1 - link.identity().rank, &[0xffu8; 12]);
                loop {
                    next::<ToServer>(link);
                }
            })
        });
        ending
            .unwrap()
            .expect_an_early_end(&[&format!("from rank {rank}, a message is malformed")]);
    }
}

#[test]
fn a_server_answers_wrong_names_and_bounds_with_errors_and_goes_on() {
    const BUFFER: u64 = 100;
    const SEMAPHORE: u64 = 101;
    const COMMANDS: u64 = 102;
    let fill = |buffer, offset, size| Command::Fill {
        destination: Span { buffer, offset, size },
        pattern: vec![1, 2],
    };
    let rows = |offset, pitches| BufferRows { buffer: BUFFER, offset, pitches };
    let copy = |source, extent| Command::Copy {
        source,
        destination: Place::Buffer(rows(0, [8, 64])),
        extent,
    };
    let cases = [
        (fill(7, 0, 2), None, "there is no buffer 0x7"),
        (fill(SEMAPHORE, 0, 2), None, "there is no buffer 0x65"),
        (fill(BUFFER, 63, 2), None, "2 bytes at 63 lie outside a buffer of 64"),
        (fill(BUFFER, u64::MAX, 2), None, "lie outside"),
        (fill(BUFFER, 0, 3), None, "whole number of patterns"),
        (copy(Place::Host(0), [8, 9, 1]), None, "lie outside"),
        (copy(Place::Host(0), [8, 0, 1]), None, "no block is"),
        (copy(Place::Host(0), [8, u64::MAX, 1]), None, "no block is"),
        (copy(Place::Peer(5, rows(0, [0; 2])), [8, 1, 1]), None, "no server on rank 5"),
        (copy(Place::Peer(1, rows(60, [0; 2])), [8, 1, 1]), None, "rank 1 could not send"),
        (Command::Query { counter: 1000, slot: 0 }, None, "no counter 1000"),
        (fill(BUFFER, 0, 2), Some((SEMAPHORE, 1)), "no dispatch is to signal 1"),
        (fill(BUFFER, 0, 2), Some((BUFFER, 1)), "there is no semaphore"),
        (fill(BUFFER, 0, 64), None, "success"),
    ];
    let said = |outcome: Outcome| {
        outcome.map_or_else(|it| raddle_mux::Error::from(it).message, |()| "success".into())
    };
    on_rank_0(SERVER, || {
        with_link(|link| {
            for (device, size, words) in
                [(3, 64, "no device 3"), (0, 0, "no buffers of 0"), (0, 64, "success")]
            {
                link.queue(
                    1,
                    &ToServer::Ask {
                        ticket: 0,
                        question: Question::CreateBuffer { id: BUFFER, device, size },
                    },
                );
                let ToTarget::Answer { outcome, .. } = next(link) else { panic!("{words}") };
                assert!(said(outcome.map(drop)).contains(words), "{words}");
            }
            link.queue(1, &ToServer::CreateSemaphore(SEMAPHORE));
            for (ticket, (command, wait, words)) in (1..).zip(cases) {
                link.queue(
                    1,
                    &ToServer::CreateCommands { id: COMMANDS, device: 0, list: vec![command] },
                );
                let (waits, signals) = (Vec::from_iter(wait), Vec::new());
                link.queue(1, &ToServer::Dispatch { ticket, commands: COMMANDS, waits, signals });
                let ToTarget::Done { outcome, .. } = next(link) else { panic!("{words}") };
                let said = said(outcome);
                assert!(said.contains(words), "{said:?} lacks {words:?}");
            }
            link.queue(1, &ToServer::Close);
        })
    });
}
