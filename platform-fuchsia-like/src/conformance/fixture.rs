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
/// How long a case watches for something that must not happen.
const GLANCE: Duration = Duration::from_millis(30);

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

    fn real_time_until(&self, _: Duration) -> Duration {
        GLANCE
    }
}

pub struct Fixture<'a> {
    pub workload: &'a dyn Workload,
    pub path: &'a Path,
    /// The driver's clock, unless it runs on real time.
    pub clock: Option<&'a SkippingClock>,
}

impl<'a> Fixture<'a> {
    pub fn skip_past_timeouts(&self) {
        if let Some(clock) = self.clock {
            clock.skipped_seconds.fetch_add(PATIENCE.as_secs(), Ordering::Relaxed);
        }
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
        Ok(Client { connection, context, source, target, done, workload: self.workload })
    }
}

pub struct Client<'a> {
    connection: Connection,
    pub context: Context,
    pub source: Buffer,
    pub target: Buffer,
    pub done: Semaphore,
    workload: &'a dyn Workload,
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
    /// A job that copies eight bytes, from a command buffer of its own.
    pub fn copy_job(&mut self, source: u64, target: u64) -> Result<Job> {
        let commands = self.workload.copy(source, target, 8);
        let buffer = self.create_buffer(commands.len() as u64)?;
        buffer.write(0, &commands[..])?;
        Ok(Job::default().commands(buffer.id, 0..commands.len() as u64))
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

    /// Waits for `done`, or for the connection to close.
    pub fn finish(&mut self) -> Result {
        let began = Instant::now();
        while poll(&[(&self.done).into()], Some(Instant::now() + GLANCE)).is_err() {
            self.error()?;
            assert!(began.elapsed() < PATIENCE, "a job neither finished nor failed");
        }
        Ok(())
    }

    /// Checks that the driver has seen everything, and that `done` is not signalled a little later.
    #[track_caller]
    pub fn expect_unfinished(&mut self) -> Result {
        self.flush()?;
        expect_status(poll(&[(&self.done).into()], Some(Instant::now() + GLANCE)), Status::TimedOut);
        Ok(())
    }

    /// Checks that this client can still have the device copy.
    #[track_caller]
    pub fn expect_working(&mut self) -> Result {
        let value = word(&self.target)? + 1;
        self.source.write(0, &value.to_le_bytes()[..])?;
        let job = self.copy_job(SOURCE, TARGET)?;
        self.submit(job.uses(SOURCE).uses(TARGET))?;
        self.finish()?;
        assert_eq!(word(&self.target)?, value, "the device did not copy");
        Ok(())
    }
}

/// The first eight bytes of a buffer.
pub fn word(buffer: &Buffer) -> Result<u64> {
    let mut bytes = [0; 8];
    buffer.bytes(0, 8)?.copy_to(&mut bytes);
    Ok(u64::from_le_bytes(bytes))
}

pub fn deadline() -> Option<Instant> {
    Some(Instant::now() + PATIENCE)
}

#[track_caller]
pub fn expect_status<T>(outcome: Result<T>, status: Status) {
    let error = outcome.err();
    assert_eq!(error.as_ref().map(|error| error.status), Some(status), "{error:?}");
}
