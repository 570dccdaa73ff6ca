//! What the executor does with no lock held: all calls to members and to the program.

use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use raddle_core::{CommandBuffer, Pending, Point};

use super::Executor;
use super::effects::{Effect, Effects};
use super::faults::Ending;
use super::record::{self, Assignment};
use crate::{Error, Result, lock};

/// Work that ends at once leads to more, within the same call. Past this depth it is put off until
/// that call returns.
const MOST_NESTING: usize = 12;

impl Executor {
    pub(super) fn perform_all(self: &Arc<Self>, effects: Effects) {
        thread_local! {
            static NESTING: Cell<usize> = const { Cell::new(0) };
            static PUT_OFF: RefCell<Vec<(Arc<Executor>, Effects)>> = const { RefCell::new(Vec::new()) };
        }
        if effects.is_empty() {
            return;
        }
        let nesting = NESTING.get();
        if nesting == MOST_NESTING && PUT_OFF.try_with(|_| ()).is_ok() {
            return PUT_OFF.with_borrow_mut(|later| later.push((self.clone(), effects)));
        }
        NESTING.set(nesting + 1);
        effects.into_iter().for_each(|effect| self.perform(effect));
        while nesting + 1 == MOST_NESTING
            && let Ok(Some((executor, effects))) =
                PUT_OFF.try_with(|later| later.borrow_mut().pop())
        {
            effects.into_iter().for_each(|effect| executor.perform(effect));
        }
        NESTING.set(nesting);
    }

    fn perform(self: &Arc<Self>, effect: Effect) {
        let executor = self.clone();
        match effect {
            Effect::Start(part, assignment) => match self.start(assignment) {
                Ok((started, work, outputs)) => {
                    let is_cancelled = lock(&self.state).parts.get_mut(&part).is_some_and(|part| {
                        part.work = Some(work.clone());
                        part.is_cancelled
                    });
                    if is_cancelled {
                        self.perform(Effect::Cancel(work.clone()));
                    }
                    when_settled(work.point(), move |outcome| {
                        let (result, copies) = outputs.finish(outcome);
                        executor.update(|state| {
                            state.part_ended(part, Ending::Ran(started, result), copies)
                        });
                    });
                }
                Err(error) => {
                    self.update(|state| state.part_ended(part, Ending::Refused(error), Vec::new()))
                }
            },
            // If that fails, the part ends as it would have.
            Effect::Cancel(work) => _ = work.cancel(),
            Effect::Transfer(transfer, node) => {
                let member = &self.members[transfer.allocation.member];
                match record::transfer(member, &transfer).and_then(|it| self.submit(&it)) {
                    Ok((started, work)) => when_settled(work.point(), move |outcome| {
                        let ending = Ending::Ran(started, outcome.map_err(Error::from));
                        executor.update(|state| state.transfer_ended(transfer, node, ending));
                    }),
                    Err(error) => self.update(|state| {
                        state.transfer_ended(transfer, node, Ending::Refused(error))
                    }),
                }
            }
            Effect::Report { end, done, result, seat } => {
                drop(seat);
                done.finish(&result);
                // Only now may the dispatches that wait for it be reported.
                self.update(|state| state.finish(end));
            }
            Effect::Watch(gate, point) => {
                when_settled(point, move |outcome| {
                    executor.update(|state| state.gate_settled(gate, outcome))
                });
            }
            Effect::SaveProfile => self.save_profile(),
        }
    }

    fn start(self: &Arc<Self>, assignment: Assignment) -> Result<(f64, Pending, record::Outputs)> {
        let (commands, outputs) = assignment.commands(self)?;
        let (started, work) = self.submit(&commands)?;
        Ok((started, work, outputs))
    }

    /// Gives the time at which the member had the commands, which leaves out their compiling.
    fn submit(&self, commands: &CommandBuffer) -> Result<(f64, Pending)> {
        let device = commands.device();
        commands.handle_on(device)?;
        let started = (self.clock)();
        Ok((started, device.queue().submit(commands, &[], &[])?))
    }
}

/// Calls `then`, on any thread, once `point` is reached or has failed.
pub(crate) fn when_settled(
    point: Point,
    then: impl FnOnce(raddle_core::Result<()>) + Send + 'static,
) {
    struct Watch<F>(Mutex<Option<(Point, F)>>);

    impl<F: FnOnce(raddle_core::Result<()>) + Send + 'static> Wake for Watch<F> {
        fn wake(self: Arc<Self>) {
            let (waker, mut slot) = (Waker::from(self.clone()), lock(&self.0));
            let Some((point, _)) = &mut *slot else { return };
            if let Poll::Ready(outcome) = Pin::new(point).poll(&mut Context::from_waker(&waker))
                && let Some((_, then)) = slot.take()
            {
                drop(slot);
                then(outcome);
            }
        }
    }

    Arc::new(Watch(Mutex::new(Some((point, then))))).wake();
}
