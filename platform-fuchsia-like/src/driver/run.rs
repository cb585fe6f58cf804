//! The tokens through which an msd runs and ends a job.

use super::{
    address_space::Mapping,
    engine::Report,
    job::{Commands, Job},
    supervisor::{Interrupt, Supervisor},
};
use crate::{Result, Status};
use mgpipe_core::Bulk;
use std::{
    ops::Deref,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

/// One turn of a job on its engine. It ends through one of the methods that take `self`; dropping it is a fault.
pub struct Run(Completion);

/// A job that has given up its engine until something else lets it go on. Dropping it is a fault.
pub struct Suspended(Completion);

/// The duty to end a job. Dropping it is a fault.
pub struct Completion {
    job: Arc<Job>,
    supervisor: Arc<Supervisor>,
    is_in_place: bool,
    is_discharged: bool,
}

impl Run {
    pub(crate) fn new(job: Arc<Job>, supervisor: Arc<Supervisor>) -> Self {
        Self(Completion { job, supervisor, is_in_place: false, is_discharged: false })
    }

    /// Has this job's reports acted on by the thread that makes them, which saves two wake-ups between jobs.
    ///
    /// A report may then call any [`Context`](crate::msd::Context), so make it with no lock held, and never from inside
    /// such a call.
    #[must_use]
    pub fn reporting_in_place(mut self) -> Self {
        self.0.is_in_place = true;
        self
    }

    /// The job's command buffers, in order. The client can rewrite them at any moment: copy, check, then use.
    pub fn commands(&self) -> impl Iterator<Item = Bulk<'_>> {
        self.command_sources().iter().filter_map(|commands| match commands {
            Commands::Buffer(buffer, range) => buffer.bytes(range.start, range.end - range.start).ok(),
            Commands::Inline(bytes) => Some(bytes.as_slice().into()),
        })
    }

    /// Where those lie, for a device that fetches them itself.
    pub fn command_sources(&self) -> &[Commands] {
        &self.job.commands
    }

    /// The mappings that the client listed, which it may not remove before the job ends.
    pub fn mappings(&self) -> &[Arc<Mapping>] {
        &self.job.mappings
    }

    /// What the job's last turn gave to [`preempt`](Self::preempt) or [`Suspended::resume`], or 0 in its first.
    pub fn resume_point(&self) -> u64 {
        self.job.resume_point.load(Relaxed)
    }

    /// Whether it is another job's turn. This one has done no wrong: keep its state, for it will get another.
    pub fn should_yield(&self) -> bool {
        self.job.should_yield.load(Relaxed)
    }

    /// Whether the job [should yield](Self::should_yield) or [is cancelled](Completion::is_cancelled).
    /// [`preempt`](Self::preempt) answers both.
    pub fn should_stop(&self) -> bool {
        self.should_yield() || self.is_cancelled()
    }

    /// Gives the engine back with the job unfinished. If it gets another turn, that has this `resume_point`.
    pub fn preempt(self, resume_point: u64) {
        self.0.pause(resume_point);
    }

    /// Ends the job, as [`Completion::finish`] does.
    pub fn finish(self, outcome: Result) {
        self.0.finish(outcome);
    }

    /// Frees the engine for the next job while this one drains through a pipeline. Jobs still end in order.
    pub fn leave_device(self) -> Completion {
        self.report(Report::LeftEngine);
        self.0
    }

    /// Frees the engine for other contexts while this job is held up. Its own context waits, and its timeout runs.
    pub fn suspend(self) -> Suspended {
        self.report(Report::Suspended);
        Suspended(self.0)
    }
}

impl Suspended {
    /// Has the job wait for another turn, which has this `resume_point`.
    pub fn resume(self, resume_point: u64) {
        self.0.pause(resume_point);
    }

    /// Ends the job, as [`Completion::finish`] does.
    pub fn finish(self, outcome: Result) {
        self.0.finish(outcome);
    }
}

impl Deref for Run {
    type Target = Completion;

    fn deref(&self) -> &Completion {
        &self.0
    }
}

impl Deref for Suspended {
    type Target = Completion;

    fn deref(&self) -> &Completion {
        &self.0
    }
}

impl Completion {
    /// The engine that the job's context was made on.
    pub fn engine(&self) -> usize {
        self.job.context.engine
    }

    /// Whether the job has hung, or its context or client has gone. It will get no other turn: drop its state, and give
    /// it up in any way, or its engine is [reset](crate::msd::Msd::reset).
    pub fn is_cancelled(&self) -> bool {
        self.job.context.is_dead()
    }

    /// Says that the job has got some of its work done, so that its context's timeout starts afresh. From now on that
    /// timeout is longer by `extra`. It never calls the msd, so it may be called with locks held.
    pub fn report_progress(&self, extra: Duration) {
        self.supervisor.note_progress(&self.job, extra);
    }

    /// Ends the job. An error is what the client sees: `Hung` or `DeviceLost` kills the job's context, and any other
    /// closes its connection.
    pub fn finish(mut self, outcome: Result) {
        self.discharge(Report::Ended(outcome));
    }

    fn pause(mut self, resume_point: u64) {
        self.job.resume_point.store(resume_point, Relaxed);
        self.discharge(Report::Paused);
    }

    fn discharge(&mut self, report: Report) {
        self.is_discharged = true;
        self.report(report);
    }

    fn report(&self, report: Report) {
        let interrupt = Interrupt::Job(self.job.clone(), report);
        if self.is_in_place { self.supervisor.take_interrupt(interrupt) } else { self.supervisor.raise(interrupt) }
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        if !self.is_discharged {
            // Whoever drops it may hold anything.
            self.is_in_place = false;
            let reason =
                if std::thread::panicking() { "the msd panicked during a job" } else { "the msd dropped a job" };
            self.discharge(Report::Ended(Err(Status::Faulted.because(reason))));
        }
    }
}
