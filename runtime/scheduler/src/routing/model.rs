//! Checks the interleavings of submitting, stopping, taking back and blocking, on a [`Lane`] of
//! loom's locks.

use std::sync::{Arc, Mutex};

use lane::{Errand, Lane, Refusal};
use loom::sync::mpsc::{Sender, channel};
use loom::thread::spawn;

#[expect(clippy::duplicate_mod, dead_code, reason = "it is built again on another `sync`")]
#[path = "lane.rs"]
mod lane;

mod sync {
    pub use loom::sync::{Condvar, Mutex, MutexGuard};
    pub use loom::thread;
}

/// A task that falls back to the CPU's lane, and notes how it ended.
struct Task {
    gpu: Lane<Task>,
    cpu: Lane<Task>,
    is_on_gpu: bool,
    ended: Sender<bool>,
}

impl Errand for Task {
    fn run(self) {
        if self.is_on_gpu { &self.gpu } else { &self.cpu }.leave();
        self.ended.send(self.is_on_gpu).unwrap();
    }
}

impl Task {
    fn submit(self) {
        if let Err((task, _)) = self.gpu.clone().push(self) {
            task.fall_back();
        }
    }

    fn fall_back(self) {
        assert!(self.cpu.clone().push(Self { is_on_gpu: false, ..self }).is_ok());
    }
}

/// Loom fails an interleaving in which a thread never ends, or a message is never read.
fn check(run: impl Fn() + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(run);
}

/// Submits `tasks` while another thread does `meanwhile`. Gives how many ran on the
/// GPU in any interleaving.
fn outcomes(tasks: usize, meanwhile: fn(&Lane<Task>)) -> Vec<usize> {
    let seen = Arc::new(Mutex::new(std::collections::BTreeSet::new()));
    let all = seen.clone();
    check(move || {
        let (gpu, cpu) = (Lane::new(1, 1), Lane::new(1, usize::MAX));
        let (ours, (ended, endings)) = (gpu.clone(), channel());
        let other = spawn(move || meanwhile(&ours));
        for _ in 0..tasks {
            let (gpu, cpu, ended) = (gpu.clone(), cpu.clone(), ended.clone());
            Task { gpu, cpu, is_on_gpu: true, ended }.submit();
        }
        other.join().unwrap();
        let on_gpu = (0..tasks).filter(|_| endings.recv().unwrap()).count();
        all.lock().unwrap().insert(on_gpu);
        assert_ne!(gpu.vacancy(), Err(Refusal::Full));
        gpu.retire();
        cpu.retire();
    });
    seen.lock().unwrap().iter().copied().collect()
}

#[test]
fn each_task_ends_once_when_submitting_races_with_stopping_and_capacity() {
    assert_eq!(outcomes(2, |gpu| gpu.stop().into_iter().for_each(Task::fall_back)), [0, 1, 2]);
}

#[test]
fn a_task_that_is_taken_back_runs_once() {
    assert_eq!(outcomes(1, |gpu| gpu.take(|_| true).into_iter().for_each(Task::run)), [1]);
}

#[test]
fn the_last_place_goes_to_one_of_two() {
    check(|| {
        let lane = Lane::<Task>::new(1, 1);
        let ours = lane.clone();
        let other = spawn(move || ours.enter());
        assert_ne!(lane.enter(), other.join().unwrap());
    });
}

impl Errand for Box<dyn FnOnce() + Send> {
    fn run(self) {
        self();
    }
}

#[test]
fn an_errand_may_wait_for_a_later_one() {
    check(|| {
        let lane = Lane::<Box<dyn FnOnce() + Send>>::new(1, 2);
        let ((inner, has_inner), (outer, has_outer)) = (channel(), channel());
        let ours = lane.clone();
        let first = move || outer.send(ours.while_blocked(|| has_inner.recv().unwrap())).unwrap();
        assert!(lane.push(Box::new(first)).is_ok());
        assert!(lane.push(Box::new(move || inner.send(7).unwrap())).is_ok());
        assert_eq!(has_outer.recv().unwrap(), 7);
        lane.retire();
    });
}
