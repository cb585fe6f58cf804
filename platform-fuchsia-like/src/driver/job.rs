//! Contexts, and their units of work.

use super::{
    address_space::{Buffer, Mapping, Uses},
    mailbox::Mailbox,
    scheduler::Owner,
    waits::Outlook,
};
use crate::{
    Error, Status, msd,
    protocol::{Id, requests::CreateContext},
};
use std::{
    ops::Range,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{
            AtomicBool, AtomicU64,
            Ordering::{Relaxed, SeqCst},
        },
    },
};

/// A context, as its jobs hold it.
pub(crate) struct Context {
    /// Unique in the driver.
    pub number: u64,
    pub id: Id,
    pub engine: usize,
    pub owner: Owner,
    pub vendor: Box<dyn msd::Context>,
    pub mailbox: Arc<Mailbox>,
    pub outlook: Mutex<Outlook>,
    /// What the msd has added to the timeout of its jobs.
    pub extra_nanoseconds: AtomicU64,
    cause_of_death: OnceLock<Error>,
}

impl Context {
    pub fn new(number: u64, call: &CreateContext, vendor: Box<dyn msd::Context>, mailbox: Arc<Mailbox>) -> Self {
        let path = [mailbox.peer.user.into(), mailbox.peer.process.into(), mailbox.number, number];
        let (id, engine, owner) = (call.context, call.engine.into(), Owner { priority: call.priority, path });
        let (outlook, extra_nanoseconds, cause_of_death) = Default::default();
        Self { number, id, engine, owner, vendor, mailbox, outlook, extra_nanoseconds, cause_of_death }
    }

    /// A hang or a lost device ends this context alone. Any other cause is its client's mistake, and ends the connection.
    pub fn kill(&self, cause: Error) {
        if matches!(cause.status, Status::Hung | Status::DeviceLost) {
            self.cause_of_death.get_or_init(|| cause);
            self.mailbox.ring();
        } else {
            self.mailbox.kill(cause);
        }
    }

    /// Why it was killed, if that has left its connection open.
    pub fn cause_of_death(&self) -> Option<&Error> {
        self.cause_of_death.get()
    }

    pub fn is_dead(&self) -> bool {
        self.cause_of_death().is_some() || self.mailbox.is_dead()
    }
}

/// Where some of a job's commands lie.
#[derive(Debug)]
pub enum Commands {
    /// In these bytes of a buffer, which need not be mapped.
    Buffer(Arc<Buffer>, Range<u64>),
    /// In the client's message.
    Inline(Vec<u8>),
}

/// Commands, with all that must stay alive until they have run.
pub(crate) struct Job {
    pub context: Arc<Context>,
    pub commands: Vec<Commands>,
    pub mappings: Vec<Arc<Mapping>>,
    pub should_yield: AtomicBool,
    pub resume_point: AtomicU64,
    /// The time that counts against its timeout.
    pub charged_nanoseconds: AtomicU64,
    has_succeeded: AtomicBool,
    is_over: AtomicBool,
}

impl Job {
    pub fn new(context: Arc<Context>, commands: Vec<Commands>, mappings: Vec<Arc<Mapping>>) -> Self {
        let (should_yield, resume_point, charged_nanoseconds, has_succeeded, is_over) = Default::default();
        Self { context, commands, mappings, should_yield, resume_point, charged_nanoseconds, has_succeeded, is_over }
    }

    /// The counts of everything that may not be released or unmapped before this job ends.
    pub fn uses(&self) -> impl Iterator<Item = &Uses> {
        let commands = self.commands.iter().filter_map(|commands| match commands {
            Commands::Buffer(buffer, _) => Some(&buffer.uses),
            Commands::Inline(_) => None,
        });
        commands.chain(self.mappings.iter().flat_map(|mapping| [&mapping.uses, &mapping.buffer.uses]))
    }

    /// Says that the device has let go of it. It has succeeded unless its context is dead.
    pub fn end(&self) {
        let (mailbox, has_succeeded) = (&self.context.mailbox, !self.context.is_dead());
        mailbox.jobs_finished.fetch_add(has_succeeded.into(), Relaxed);
        self.has_succeeded.store(has_succeeded, Relaxed);
        // Pairs with `Queues`: either it sees this job over, or this sees the job that it awaits.
        self.is_over.store(true, SeqCst);
        if mailbox.awaited_jobs.load(SeqCst) != 0 || self.context.is_dead() {
            mailbox.ring();
        }
    }

    /// Whether it succeeded, once it is over.
    pub fn outcome(&self) -> Option<bool> {
        self.is_over.load(SeqCst).then(|| self.has_succeeded.load(Relaxed))
    }
}
