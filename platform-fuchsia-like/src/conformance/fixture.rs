//! A driver to test, and clients of it that can copy a page.

use super::Workload;
use crate::{
    Access, PAGE_BYTES, Priority, Result, Status,
    client::{Buffer, Connection, Context, Device, Job, Semaphore, poll},
    driver::Clock,
};
use std::{
    ops::{Deref, DerefMut},
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

pub const SOURCE: u64 = 0x10_0000;
pub const TARGET: u64 = 0x20_0000;
pub const UNMAPPED: u64 = 0x30_0000;
pub const PAGE: std::ops::Range<u64> = 0..PAGE_BYTES;

/// Long enough for any device on a loaded machine. Only a failing case waits for it.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// The driver's timeouts, which pass only when a case skips them.
pub const TIMEOUT: Duration = Duration::from_secs(3600);
/// How long a case watches for something that must not happen.
pub const GLANCE: Duration = Duration::from_millis(30);

/// Real time that a case can push forward, so that timeouts are long yet cost nothing to pass.
pub struct SkippingClock {
    began: Instant,
    skipped_seconds: AtomicU64,
}

impl Default for SkippingClock {
    fn default() -> Self {
        Self { began: Instant::now(), skipped_seconds: 0.into() }
    }
}

impl Clock for SkippingClock {
    fn now(&self) -> Duration {
        self.began.elapsed() + Duration::from_secs(self.skipped_seconds.load(Ordering::Relaxed))
    }

    fn real_time_until(&self, deadline: Duration) -> Duration {
        GLANCE.min(deadline.saturating_sub(self.now()))
    }
}

pub struct Fixture<'a> {
    pub workload: &'a dyn Workload,
    pub path: &'a Path,
    /// The driver's clock, unless it runs on real time.
    pub clock: Option<&'a SkippingClock>,
    pub patience: Duration,
}

impl<'a> Fixture<'a> {
    /// Lets timeouts pass until the client's job ends or fails. No other job may be running.
    pub fn outwait(&self, client: &mut Client<'_>) -> Result {
        client.expect_unfinished()?;
        client.finish_with(|| {
            if let Some(clock) = self.clock {
                clock.skipped_seconds.fetch_add(TIMEOUT.as_secs(), Ordering::Relaxed);
            }
        })
    }

    pub fn connect(&self) -> Result<Connection> {
        Device::open(self.path)?.connect()
    }

    /// A client with a page at [`SOURCE`] that the device may read, and one at [`TARGET`] that it may write.
    pub fn client(&self) -> Result<Client<'a>> {
        let mut connection = self.connect()?;
        let context = connection.create_context(Priority::Medium)?;
        self.workload.greet(&mut connection, context)?;
        let (source, target) = (connection.create_buffer(PAGE_BYTES)?, connection.create_buffer(PAGE_BYTES)?);
        connection.map(SOURCE, source.id, PAGE, Access::READ)?;
        connection.map(TARGET, target.id, PAGE, Access::READ | Access::WRITE)?;
        let done = connection.create_semaphore()?;
        Ok(Client { connection, context, source, target, done, workload: self.workload, patience: self.patience })
    }
}

pub struct Client<'a> {
    connection: Connection,
    pub context: Context,
    pub source: Buffer,
    pub target: Buffer,
    pub done: Semaphore,
    workload: &'a dyn Workload,
    patience: Duration,
}

impl Deref for Client<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl DerefMut for Client<'_> {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }
}

impl Client<'_> {
    /// Adds commands to a job, in a command buffer of their own.
    pub fn append(&mut self, job: Job, commands: &[u8]) -> Result<Job> {
        let buffer = self.create_buffer(commands.len() as u64)?;
        buffer.write(0, commands)?;
        Ok(job.commands(buffer.id, 0..commands.len() as u64))
    }

    /// A job that copies eight bytes.
    pub fn copy_job(&mut self, source: u64, target: u64) -> Result<Job> {
        self.append(Job::default(), &self.workload.copy(source, target, 8))
    }

    /// Submits a job that signals `done`.
    pub fn submit(&mut self, job: Job) -> Result {
        self.done.reset();
        self.connection.execute(self.context, &job.signals(self.done.id))
    }

    /// Submits inline commands that signal `done`.
    pub fn submit_inline(&mut self, commands: &[u8]) -> Result {
        self.done.reset();
        self.connection.execute_inline(self.context, commands, &[self.done.id])
    }

    /// Waits for `done`, or for an error.
    pub fn finish(&mut self) -> Result {
        self.finish_with(|| ())
    }

    fn finish_with(&mut self, between_looks: impl Fn()) -> Result {
        let began = Instant::now();
        while poll(&[(&self.done).into()], Some(Instant::now() + GLANCE)).is_err() {
            self.error()?;
            ensure(began.elapsed() < self.patience, "a job neither finished nor failed")?;
            between_looks();
        }
        Ok(())
    }

    /// Checks that the driver has seen everything, and that `done` is not signalled a little later.
    pub fn expect_unfinished(&mut self) -> Result {
        self.flush()?;
        ensure(poll(&[(&self.done).into()], Some(Instant::now() + GLANCE)).is_err(), "a job ended too soon")
    }

    /// Checks that this client can still have the device copy.
    pub fn expect_working(&mut self) -> Result {
        let value = word(&self.target)? + 1;
        self.source.write(0, &value.to_le_bytes()[..])?;
        let job = self.copy_job(SOURCE, TARGET)?;
        self.submit(job.uses(SOURCE).uses(TARGET))?;
        self.finish()?;
        ensure(word(&self.target)? == value, "the device did not copy within the client's own memory")
    }
}

/// The first eight bytes of a buffer.
pub fn word(buffer: &Buffer) -> Result<u64> {
    word_at(buffer, 0)
}

pub fn word_at(buffer: &Buffer, offset: u64) -> Result<u64> {
    let mut bytes = [0; 8];
    buffer.bytes(offset, 8)?.copy_to(&mut bytes);
    Ok(u64::from_le_bytes(bytes))
}

pub fn deadline() -> Option<Instant> {
    Some(Instant::now() + PATIENCE)
}

pub fn ensure(holds: bool, complaint: impl ToString) -> Result {
    holds.then_some(()).ok_or_else(|| Status::Protocol.because(complaint))
}

#[track_caller]
pub fn expect_status<T>(outcome: Result<T>, status: Status) -> Result {
    let (error, place) = (outcome.err(), std::panic::Location::caller());
    let got = error.as_ref().map_or("success".into(), ToString::to_string);
    ensure(error.is_some_and(|error| error.status == status), format!("{place} expected {status:?}, and got: {got}"))
}
