//! Deals the groups of a job to a pool's threads.
//!
//! Each thread has a run of neighbouring groups, which suits the caches and the prefetcher, and
//! takes from it in shrinking pieces. One that runs out takes from the others' runs. So no counter
//! is contended until near the end.

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use raddle_mux::Result;
use raddle_mux::cpu::{Memory, Pool, Progress};
use smallvec::SmallVec;

use crate::job::Job;
use crate::program::Program;

/// A piece is this part of what is left of its run.
const SHRINK: u64 = 4;
/// A piece has at most about this many work-items, so that uneven work is shared, and progress and
/// failure are seen soon.
const MAX_PIECE_ITEMS: u64 = 1 << 16;
/// So many operations take less time than it does to wake a thread.
const NOT_WORTH_SHARING: u64 = 1 << 18;
/// A thread keeps its scratch memory for the next launch, up to this size.
const KEPT_SCRATCH_BYTES: usize = 8 << 20;

thread_local! {
    static SCRATCH: Cell<Option<Memory>> = const { Cell::new(None) };
}

/// Groups that are still to be run. It has its cache lines to itself.
#[repr(align(128))]
struct Run {
    next: AtomicU64,
    end: u64,
}

impl Run {
    fn take(&self, most: u64) -> Option<Range<u64>> {
        let end_of_piece = |start: u64| start + ((self.end - start) / SHRINK).clamp(1, most);
        let start = self
            .next
            .fetch_update(Relaxed, Relaxed, |start| (start < self.end).then(|| end_of_piece(start)))
            .ok()?;
        Some(start..end_of_piece(start))
    }
}

/// Runs all of `job`, or stops soon after its first failure or after `stop` is set.
///
/// # Safety
/// As for [`Job::run`], but for the scratch memory.
pub unsafe fn run(
    job: &Job,
    program: &Program,
    pool: &Pool,
    progress: &Progress,
    stop: &AtomicBool,
) -> Result<()> {
    let groups = job.groups();
    let run_piece = |piece: Range<u64>, scratch| {
        let count = piece.end - piece.start;
        // SAFETY: the scratch is the running thread's own, and our caller vouches for the rest.
        unsafe { job.run(program, piece, scratch, stop) }?;
        progress.add(count);
        Ok(())
    };
    let is_brief = job.most_operations().is_some_and(|operations| operations <= NOT_WORTH_SHARING);
    if is_brief || groups == 1 {
        return with_scratch(job.scratch_bytes(), |scratch| run_piece(0..groups, scratch));
    }
    let seats = groups.min(pool.threads() as u64);
    let border = |seat: u64| (u128::from(groups) * u128::from(seat) / u128::from(seats)) as u64;
    let mut runs = SmallVec::<[Run; 8]>::new();
    runs.extend((0..seats).map(|seat| Run { next: border(seat).into(), end: border(seat + 1) }));
    let most = MAX_PIECE_ITEMS.div_ceil(job.group_size());
    let failure = OnceLock::new();
    let work = |seat: usize| {
        with_scratch(job.scratch_bytes(), |scratch| {
            for run in runs[seat..].iter().chain(&runs[..seat]) {
                while failure.get().is_none()
                    && let Some(piece) = run.take(most)
                {
                    run_piece(piece, scratch)?;
                }
            }
            Ok(())
        })
    };
    pool.share(runs.len(), &|seat| {
        if let Err(error) = work(seat) {
            failure.get_or_init(|| error);
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}

fn with_scratch(bytes: usize, work: impl FnOnce(*mut u8) -> Result<()>) -> Result<()> {
    let kept = SCRATCH.try_with(Cell::take).ok().flatten().filter(|kept| kept.size() >= bytes);
    let scratch = kept.map_or_else(|| Memory::new(bytes), Ok)?;
    let result = work(scratch.address());
    if scratch.size() <= KEPT_SCRATCH_BYTES {
        let _ = SCRATCH.try_with(|kept| kept.set(Some(scratch)));
    }
    result
}
