//! The threads of one device.
//!
//! Tasks run one at a time, in order. The running task may open a *job* with a fixed number of
//! seats, which idle threads take. A thread that waits for a task works as the pool's own do, so a
//! small launch needs no other thread, and a large one runs on as many threads as there are cores.
//!
//! Waking a worker takes longer than a small task does. So while the program keeps coming to wait,
//! small tasks are *left* for it, and one worker looks now and then to see that none is forgotten.
//! A task that is sure to be brief is not queued at all, if the pool is idle.

#[cfg(test)]
mod model;
mod system;
#[cfg(test)]
mod tests;
mod threads;

pub use threads::Pool;
