//! Threads that compile shaders while the threads that draw go on.
//!
//! Whoever needs the result of a [`Job`] that no worker has begun runs it there and then. So a job never waits behind
//! others, jobs may wait for earlier ones, and all still works in a process that can start no thread.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod pool;

pub use pool::{detach, settle};

use std::{
    mem,
    panic::{self, AssertUnwindSafe},
    process,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, TryLockError,
        atomic::{AtomicBool, Ordering},
    },
};

/// Work, and then its result. Clones share it, and dropping the last cancels it unless it has begun.
pub struct Job<T>(Arc<Shared<T>>);

struct Shared<T> {
    /// Whoever runs the work holds this lock meanwhile.
    state: Mutex<State<T>>,
    /// Whether a worker has it, or will come to it.
    is_pending: AtomicBool,
    process: u32,
}

enum State<T> {
    Waiting(Box<dyn FnOnce() -> T + Send>),
    Finished(Option<T>),
}

impl<T: Send + 'static> Job<T> {
    /// Gives `work` to the next worker that is free.
    pub fn spawn(work: impl FnOnce() -> T + Send + 'static) -> Self {
        let job = Self::new(State::Waiting(Box::new(work)), true);
        pool::offer(Arc::<Shared<T>>::downgrade(&job.0));
        job
    }

    /// A job whose work the caller has done.
    pub fn finished(result: T) -> Self {
        Self::new(State::Finished(Some(result)), false)
    }

    fn new(state: State<T>, is_pending: bool) -> Self {
        Self(Arc::new(Shared { state: Mutex::new(state), is_pending: is_pending.into(), process: process::id() }))
    }

    /// Whether putting off [`wait`](Self::wait) could shorten it.
    pub fn is_pending(&self) -> bool {
        self.0.is_pending.load(Ordering::Relaxed) && self.0.process == process::id()
    }

    /// Returns once the work is done.
    pub fn wait(&self) {
        self.0.finish();
    }

    /// Waits, and takes the result. There is none if the work panicked, or stayed with the parent of a fork.
    pub fn take(self) -> Option<T> {
        match &mut *self.0.finish()? {
            State::Finished(result) => result.take(),
            State::Waiting(_) => None,
        }
    }

    /// As [`take`](Self::take), leaving the result for others too.
    pub fn get(&self) -> Option<T>
    where
        T: Clone,
    {
        match &*self.0.finish()? {
            State::Finished(result) => result.clone(),
            State::Waiting(_) => None,
        }
    }
}

impl<T> Clone for Job<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Shared<T> {
    fn finish(&self) -> Option<MutexGuard<'_, State<T>>> {
        let mut state = match self.state.try_lock() {
            Err(TryLockError::WouldBlock) if self.process != process::id() => return None,
            Ok(state) => state,
            Err(_) => self.state.lock().unwrap_or_else(PoisonError::into_inner),
        };
        self.run(&mut state);
        Some(state)
    }

    fn run(&self, state: &mut State<T>) {
        *state = match mem::replace(state, State::Finished(None)) {
            State::Waiting(work) => State::Finished(panic::catch_unwind(AssertUnwindSafe(work)).ok()),
            finished => finished,
        };
        self.is_pending.store(false, Ordering::Relaxed);
    }
}

impl<T: Send> pool::Task for Shared<T> {
    fn start(&self) {
        // Whoever holds the lock is running it.
        if let Ok(mut state) = self.state.try_lock() {
            self.run(&mut state);
        }
    }

    fn dismiss(&self) {
        self.is_pending.store(false, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{sync::mpsc, thread};

    #[test]
    fn a_job_runs_beside_its_owner() {
        let ((begin, begun), (release, released)) = (mpsc::channel(), mpsc::channel());
        let job = Job::spawn(move || {
            begin.send(thread::current().id()).unwrap();
            released.recv().unwrap()
        });
        assert_ne!(begun.recv().unwrap(), thread::current().id());
        assert!(job.is_pending());
        release.send(7).unwrap();
        assert_eq!((job.get(), job.is_pending(), job.take()), (Some(7), false, Some(7)));
    }

    #[test]
    fn a_job_that_no_worker_reaches_is_run_by_its_owner_or_never() {
        let gate = Arc::new(Mutex::new(()));
        let closed = gate.lock().unwrap();
        let block = |gate: Arc<Mutex<()>>| Job::spawn(move || drop(gate.lock()));
        let blockers: Vec<_> = (0..pool::MOST_THREADS).map(|_| block(gate.clone())).collect();
        let (witness, heard) = mpsc::channel();
        drop(Job::spawn(move || witness.send(())));
        assert_eq!(Job::spawn(|| thread::current().id()).take(), Some(thread::current().id()));
        drop(closed);
        blockers.iter().for_each(Job::wait);
        assert_eq!(heard.recv(), Err(mpsc::RecvError));
    }
}
