//! A unit of work, and the tokens through which an msd runs and ends it.

use super::{
    address_space::{Buffer, Mapping, Uses},
    engine::Engine,
    mailbox::Mailbox,
};
use crate::{Priority, Result, Status, msd};
use mgpipe_core::Bulk;
use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

/// A context, as its jobs hold it.
pub(crate) struct Context {
    /// Unique in the driver.
    pub number: u64,
    pub priority: Priority,
    pub vendor: Box<dyn msd::Context>,
    pub mailbox: Arc<Mailbox>,
}

pub(crate) enum Commands {
    Buffer(Arc<Buffer>, Range<u64>),
    Inline(Vec<u8>),
}

/// Commands, with all that must stay alive until they have run.
pub(crate) struct Job {
    pub context: Arc<Context>,
    commands: Vec<Commands>,
    mappings: Vec<Arc<Mapping>>,
    pub should_stop: AtomicBool,
    /// Device time over all its turns.
    pub nanoseconds: AtomicU64,
    /// When it left the device unfinished, in nanoseconds of the driver's clock, or 0.
    pub left_at: AtomicU64,
    pub is_finished: AtomicBool,
    resume_point: AtomicU64,
}

impl Job {
    pub fn new(context: Arc<Context>, commands: Vec<Commands>, mappings: Vec<Arc<Mapping>>) -> Self {
        let (should_stop, is_finished, nanoseconds, left_at, resume_point) = Default::default();
        Self { context, commands, mappings, should_stop, nanoseconds, left_at, is_finished, resume_point }
    }

    /// The counts of everything that may not be released or unmapped before this job ends.
    pub fn uses(&self) -> impl Iterator<Item = &Uses> {
        let commands = self.commands.iter().filter_map(|commands| match commands {
            Commands::Buffer(buffer, _) => Some(&buffer.uses),
            Commands::Inline(_) => None,
        });
        commands.chain(self.mappings.iter().flat_map(|mapping| [&mapping.uses, &mapping.buffer.uses]))
    }
}

/// What the device says of a job: the interrupt that the completion thread takes.
pub(crate) enum Interrupt {
    Preempted(Arc<Job>),
    LeftDevice(Arc<Job>),
    Ended(Arc<Job>, Result),
    Shutdown,
}

/// One turn of a job on the device. It ends through one of the methods that take `self`; dropping it is a fault.
pub struct Run(Completion);

/// The duty to end a job that has left the device. Dropping it is a fault.
pub struct Completion {
    job: Arc<Job>,
    /// Taken by the last report.
    engine: Option<Arc<Engine>>,
    is_in_place: bool,
}

impl Run {
    pub(crate) fn new(job: Arc<Job>, engine: Arc<Engine>) -> Self {
        Self(Completion { job, engine: Some(engine), is_in_place: false })
    }

    /// Has this job's reports acted on by the thread that makes them, which saves two wake-ups between jobs.
    ///
    /// A report may then call [`execute`](msd::Context::execute) for the next job, so make it with no lock held, and
    /// never from inside `execute`.
    #[must_use]
    pub fn reporting_in_place(mut self) -> Self {
        self.0.is_in_place = true;
        self
    }

    /// The job's command buffers, in order. The client can rewrite them at any moment: copy, check, then use.
    pub fn commands(&self) -> impl Iterator<Item = Bulk<'_>> {
        self.0.job.commands.iter().filter_map(|commands| match commands {
            Commands::Buffer(buffer, range) => buffer.bytes(range.start, range.end - range.start).ok(),
            Commands::Inline(bytes) => Some(bytes.as_slice().into()),
        })
    }

    /// The mappings that the client listed, which it may not remove before the job ends.
    pub fn mappings(&self) -> &[Arc<Mapping>] {
        &self.0.job.mappings
    }

    /// What the job's last turn gave to [`preempt`](Self::preempt), or 0 in its first.
    pub fn resume_point(&self) -> u64 {
        self.0.job.resume_point.load(Ordering::Relaxed)
    }

    /// Whether the driver wants the device back: for another job, or because this one's context is dead.
    pub fn should_stop(&self) -> bool {
        self.0.job.should_stop.load(Ordering::Relaxed)
    }

    /// Gives the device back with the job unfinished. If it gets another turn, that has this `resume_point`.
    pub fn preempt(mut self, resume_point: u64) {
        self.0.job.resume_point.store(resume_point, Ordering::Relaxed);
        self.0.report_last(Interrupt::Preempted);
    }

    /// Ends the job. An error kills its context, and is what the client sees.
    pub fn finish(self, outcome: Result) {
        self.0.finish(outcome);
    }

    /// Frees the device for the next job while this one drains through a pipeline. Jobs still end in order.
    pub fn leave_device(self) -> Completion {
        self.0.report(Interrupt::LeftDevice(self.0.job.clone()));
        self.0
    }
}

impl Completion {
    /// Ends the job. An error kills its context, and is what the client sees.
    pub fn finish(mut self, outcome: Result) {
        self.report_last(|job| Interrupt::Ended(job, outcome));
    }

    fn report_last(&mut self, interrupt: impl FnOnce(Arc<Job>) -> Interrupt) {
        self.report(interrupt(self.job.clone()));
        self.engine = None;
    }

    fn report(&self, interrupt: Interrupt) {
        match &self.engine {
            Some(engine) if self.is_in_place => engine.complete(&interrupt),
            Some(engine) => engine.raise(interrupt),
            None => {}
        }
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        if self.engine.is_some() {
            // Whoever drops it may hold anything.
            self.is_in_place = false;
            self.report_last(|job| Interrupt::Ended(job, Err(Status::Faulted.because("the device abandoned a job"))));
        }
    }
}
