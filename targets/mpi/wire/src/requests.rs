//! Sends and receives that never block, on a communicator of our own.

use std::ffi::c_int;
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::time::{Duration, Instant};

use mpi::ffi;

use crate::library::{self, number};
use crate::{Pace, Rank};

/// The most bytes in one of MPI's messages, which counts them in an `int`.
pub const PIECE: usize = 1 << 30;

/// What a message carries. Those of one tag from one rank arrive in order.
#[derive(Clone, Copy)]
pub enum Tag {
    /// It keeps its number and its form in every version.
    Greeting = 0,
    Batch = 1,
    Bytes = 2,
    Pulse = 3,
}

/// Its maker sees to it that MPI is running, and is called only as its thread level allows.
pub struct Channel {
    communicator: ffi::MPI_Comm,
    pub rank: Rank,
    pub ranks: Rank,
    /// The messages that this rank has sent, less those that it has begun to receive.
    balance: i64,
}

/// An operation that MPI has begun. Its memory must stay until it has ended.
pub struct Request(ffi::MPI_Request);

/// A message that is on its way into a vector.
pub struct Arrival {
    pub from: Rank,
    pub bytes: Vec<u8>,
    pub request: Request,
}

// SAFETY: MPI's handles belong to the process, not to a thread.
unsafe impl Send for Channel {}
// SAFETY: as above.
unsafe impl Send for Request {}

impl Request {
    /// Begins the operation that `begin` stores.
    fn of(begin: impl FnOnce(*mut ffi::MPI_Request) -> c_int) -> Self {
        // SAFETY: it is a constant.
        let mut request = unsafe { ffi::RSMPI_REQUEST_NULL };
        begin(&raw mut request);
        Self(request)
    }
}

impl Channel {
    /// Makes the communicator, together with every other rank.
    ///
    /// # Safety
    /// MPI is running until it is closed. It is used only on threads that may call MPI.
    pub unsafe fn open(patience: Option<Duration>) -> Self {
        // SAFETY: the caller vouches for MPI, and the handle stays where it is until it is made.
        unsafe {
            let ((rank, ranks), world) = (library::place(), ffi::RSMPI_COMM_WORLD);
            let mut channel = Self { communicator: world, rank, ranks, balance: 0 };
            let mut own = ffi::RSMPI_COMM_NULL;
            let mut request =
                Request::of(|request| ffi::MPI_Comm_idup(world, &raw mut own, request));
            channel
                .wait(patience, library::not_joined, |it| it.has_ended(&mut request).then_some(()));
            ffi::MPI_Comm_set_errhandler(own, ffi::RSMPI_ERRORS_ARE_FATAL);
            Self { communicator: own, ..channel }
        }
    }

    /// # Safety
    /// The bytes stay as they are until the request has ended, and are [`PIECE`] at most.
    pub unsafe fn send(&mut self, to: Rank, tag: Tag, first: *const u8, size: usize) -> Request {
        self.balance += 1;
        let (size, to, tag) = (size as c_int, to as c_int, tag as c_int);
        // SAFETY: the caller vouches for the bytes.
        Request::of(|request| unsafe {
            ffi::MPI_Isend(
                first.cast(),
                size,
                ffi::RSMPI_UINT8_T,
                to,
                tag,
                self.communicator,
                request,
            )
        })
    }

    /// # Safety
    /// Nothing else touches the bytes until the request has ended, and they are [`PIECE`] at most.
    pub unsafe fn receive(&mut self, from: Rank, tag: Tag, first: *mut u8, size: usize) -> Request {
        self.balance -= 1;
        let (size, from, tag) = (size as c_int, from as c_int, tag as c_int);
        // SAFETY: the caller vouches for the bytes.
        Request::of(|request| unsafe {
            ffi::MPI_Irecv(
                first.cast(),
                size,
                ffi::RSMPI_UINT8_T,
                from,
                tag,
                self.communicator,
                request,
            )
        })
    }

    /// Begins to receive a message from any rank, if one has come with this tag or, with none, any.
    ///
    /// # Safety
    /// The arrival's bytes are left alone until its request has ended.
    pub unsafe fn accept(&mut self, tag: Option<Tag>) -> Option<Arrival> {
        let (mut message, mut status) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: a probe that finds a message fills in both, and the vector has room for it.
        unsafe {
            let (from, tag) =
                (ffi::RSMPI_ANY_SOURCE, tag.map_or(ffi::RSMPI_ANY_TAG, |it| it as c_int));
            let (message, status) = (message.as_mut_ptr(), status.as_mut_ptr());
            if number(|found| {
                ffi::MPI_Improbe(from, tag, self.communicator, found, message, status)
            }) == 0
            {
                return None;
            }
            self.balance -= 1;
            let (from, size) = ((*status).MPI_SOURCE as Rank, size_of_message(status));
            let mut bytes = vec![0u8; size];
            let request = Request::of(|request| {
                ffi::MPI_Imrecv(
                    bytes.as_mut_ptr().cast(),
                    size as c_int,
                    ffi::RSMPI_UINT8_T,
                    message,
                    request,
                )
            });
            Some(Arrival { from, bytes, request })
        }
    }

    /// Whether a request has ended. Asking moves all of them on.
    pub fn has_ended(&mut self, request: &mut Request) -> bool {
        // SAFETY: the request is live or null.
        number(|ended| unsafe {
            ffi::MPI_Test(&raw mut request.0, ended, ffi::RSMPI_STATUS_IGNORE)
        }) != 0
    }

    /// The size that a receive has brought, once it has ended. It says so only once.
    pub fn received(&mut self, request: &mut Request) -> Option<usize> {
        let mut status = MaybeUninit::uninit();
        // SAFETY: the request is live, and fills in the status as it ends.
        unsafe {
            let ended =
                number(|ended| ffi::MPI_Test(&raw mut request.0, ended, status.as_mut_ptr()));
            (ended != 0).then(|| size_of_message(status.as_ptr()))
        }
    }

    /// Polls until `look` finds something. After `patience`, it ends the job with `excuse`.
    pub fn wait<T>(
        &mut self,
        patience: Option<Duration>,
        excuse: fn(Duration) -> String,
        mut look: impl FnMut(&mut Self) -> Option<T>,
    ) -> T {
        let (start, pace) = (Instant::now(), Pace::default());
        loop {
            if let Some(found) = look(self) {
                return found;
            }
            if let Some(patience) = patience.filter(|&patience| start.elapsed() > patience) {
                self.abort(excuse(patience));
            }
            pace.rest();
        }
    }

    /// Together with every other rank, receives and drops what has been sent, until all of it and
    /// all of `unfinished` have ended. Then it frees the communicator.
    pub fn close(mut self, mut unfinished: Vec<Request>, patience: Option<Duration>) {
        let excuse = |patience| format!("not every rank has left the job after {patience:?}");
        let mut dropped = Vec::new();
        loop {
            let (ours, mut total) = (self.balance, 0i64);
            // SAFETY: both numbers stay until the request has ended.
            let mut sum = Request::of(|request| unsafe {
                let (ours, total) = ((&raw const ours).cast(), (&raw mut total).cast());
                let (number, sum) = (ffi::RSMPI_INT64_T, ffi::RSMPI_SUM);
                ffi::MPI_Iallreduce(ours, total, 1, number, sum, self.communicator, request)
            });
            self.wait(patience, excuse, |channel| {
                // SAFETY: the bytes are kept until all requests have ended.
                while let Some(Arrival { bytes, request, .. }) = unsafe { channel.accept(None) } {
                    dropped.push(bytes);
                    unfinished.push(request);
                }
                channel.has_ended(&mut sum).then_some(())
            });
            // No rank sends any more, so the sum only falls.
            if total <= 0 {
                break;
            }
        }
        self.wait(patience, excuse, |channel| {
            unfinished.retain_mut(|request| !channel.has_ended(request));
            unfinished.is_empty().then_some(())
        });
        // SAFETY: nothing uses it any more.
        unsafe { ffi::MPI_Comm_free(&raw mut self.communicator) };
    }

    pub fn abort(&self, why: impl Display) -> ! {
        // SAFETY: a channel is used only where MPI may be called.
        unsafe { library::abort(self.rank, why) }
    }
}

/// # Safety
/// `status` is that of a message.
unsafe fn size_of_message(status: *const ffi::MPI_Status) -> usize {
    // SAFETY: the conditions are MPI's.
    number(|size| unsafe { ffi::MPI_Get_count(status, ffi::RSMPI_UINT8_T, size) }).max(0) as usize
}
