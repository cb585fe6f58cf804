//! The client's receiving half: notifications become events, and semaphores become progress.

use mgpipe_core::{
    Bulk, events,
    record::{self, Payload, Record, Staged, Staging},
};
use mgpipe_magma::{
    Error, Result, Status,
    client::{Buffer, Connection, Notification, Semaphore, poll},
    kernel::Handle,
    protocol::MESSAGE_BYTES,
};
use mgpipe_pipe::link::{ForkGuard, Meter};
use mgpipe_pipe::{Inbox, Loss, WaitReason, Waiter};
use std::{
    any::Any,
    collections::VecDeque,
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Instant,
};

/// Jobs in flight at once, each with a command buffer and a semaphore of its own.
pub const JOBS: usize = 16;

/// How the client learns that the device is done with a job's memory.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ending {
    #[default]
    Signal,
    /// Its last record is a read, whose answer says as much and spares two threads a wake-up.
    Answer,
    Answered,
}

/// The connection, and what has been sent down it.
pub struct Line {
    /// Keeps a forked child from holding the channel open. It goes before the channel does.
    _hidden: Box<dyn Any + Send>,
    pub connection: Connection,
    /// For each unfinished job, the serial of the latest flush up to its end.
    pub in_flight: VecDeque<(u64, Ending)>,
    /// Whether a thread is asleep in the kernel. Only that thread then takes things in, lest it miss its wake-up.
    is_watched: bool,
    message: Box<[u8]>,
}

pub struct Receiver {
    line: Mutex<Line>,
    watched: Condvar,
    notifications: Handle,
    pub semaphores: Vec<Semaphore>,
    pub replies: Buffer,
    /// Whether a read's answer may still need the reply area.
    pub is_reading: AtomicBool,
    /// The number of jobs that have finished.
    pub retired: AtomicU64,
    pub inbox: Arc<Inbox>,
    pub meter: Meter,
    fork: ForkGuard,
}

impl Receiver {
    pub fn new(
        mut connection: Connection,
        _hidden: Box<dyn Any + Send>,
        replies: Buffer,
        (inbox, meter, fork): (Arc<Inbox>, Meter, ForkGuard),
    ) -> Result<Self> {
        let semaphores = (0..JOBS).map(|_| connection.create_semaphore()).collect::<Result<_>>()?;
        let notifications = connection.export_notifications()?;
        let (in_flight, message) = (VecDeque::with_capacity(JOBS), vec![0; MESSAGE_BYTES].into());
        let line = Mutex::new(Line { _hidden, connection, in_flight, is_watched: false, message });
        let (watched, is_reading, retired) = Default::default();
        Ok(Self { line, watched, notifications, semaphores, replies, is_reading, retired, inbox, meter, fork })
    }

    /// Whether this is a forked child, which must leave its parent's connection alone. If so, it is marked lost.
    #[inline]
    pub fn is_inherited(&self) -> bool {
        self.fork.disowns(&self.inbox)
    }

    pub fn line(&self) -> MutexGuard<'_, Line> {
        crate::lock(&self.line)
    }

    pub fn lose(&self, error: &Error) {
        let by_fault = !matches!(error.status, Status::ConnectionLost | Status::OutOfResources | Status::DeviceLost);
        self.inbox.lose(Loss { by_fault, reason: format!("the system driver ended it: {error}") });
    }

    /// Takes things in until `is_done` holds, the connection is lost or `deadline` passes.
    pub fn sleep_until(&self, deadline: Option<Instant>, is_done: &dyn Fn() -> bool) -> bool {
        let (mut line, mut is_last_look) = (self.line(), false);
        while !(is_done() || is_last_look || self.inbox.is_lost()) {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            is_last_look = left.is_some_and(|left| left.is_zero());
            line = match left {
                _ if !line.is_watched => self.watch(line, deadline),
                None => self.watched.wait(line).unwrap_or_else(PoisonError::into_inner),
                Some(left) => self.watched.wait_timeout(line, left).unwrap_or_else(PoisonError::into_inner).0,
            };
        }
        is_done()
    }

    /// Sleeps until a notification comes or the next job finishes, which need not have been submitted yet.
    fn watch<'a>(&'a self, mut line: MutexGuard<'a, Line>, deadline: Option<Instant>) -> MutexGuard<'a, Line> {
        line.is_watched = true;
        drop(line);
        let ready = poll(&[(&self.notifications).into(), self.next_semaphore().into()], deadline);
        let mut line = self.line();
        line.is_watched = false;
        match ready.and_then(|ready| self.take_in(&mut line, ready[1])) {
            Err(error) if error.status != Status::TimedOut => self.lose(&error),
            _ => {}
        }
        self.watched.notify_all();
        line
    }

    fn next_semaphore(&self) -> &Semaphore {
        &self.semaphores[self.retired.load(Ordering::Relaxed) as usize % JOBS]
    }

    fn take_in(&self, line: &mut Line, has_signal: bool) -> Result {
        let progress = self.retire(line, has_signal);
        while let Notification::Read(length) = line.connection.read_notification(&mut line.message)? {
            self.deliver(&line.message[..length], &mut line.in_flight)?;
        }
        self.retire(line, false);
        self.inbox.advance(progress);
        Ok(())
    }

    /// Counts off the jobs that have ended, and gives the last one's serial.
    fn retire(&self, line: &mut Line, looks_at_semaphores: bool) -> u64 {
        let has_ended = |(_, ending): &mut (u64, Ending)| match ending {
            Ending::Signal => looks_at_semaphores && self.next_semaphore().is_signalled(),
            ending => *ending == Ending::Answered,
        };
        let mut progress = 0;
        while let Some((serial, ending)) = line.in_flight.pop_front_if(has_ended) {
            if ending == Ending::Signal {
                self.next_semaphore().reset();
            }
            // Pairs with the load before a command buffer or a staging block is reused.
            self.retired.fetch_add(1, Ordering::Release);
            progress = serial;
        }
        progress
    }

    fn deliver(&self, mut records: &[u8], in_flight: &mut VecDeque<(u64, Ending)>) -> Result {
        while !records.is_empty() {
            let length = record::peek_length(records, records.len())?.unwrap_or(records.len());
            let (bytes, rest) = records.split_at(length);
            events::decode(bytes, self, &mut &*self.inbox)?.map_err(|error| Status::Protocol.because(error))?;
            if [events::Reply::INFO.opcode, events::ReplyFailed::INFO.opcode].contains(&Record::parse(bytes)?.opcode) {
                if let Some((_, ending)) = in_flight.iter_mut().find(|(_, ending)| *ending == Ending::Answer) {
                    *ending = Ending::Answered;
                }
                // Pairs with the load before the next read is sent.
                self.is_reading.store(false, Ordering::Release);
            }
            records = rest;
        }
        Ok(())
    }
}

impl Staging for Receiver {
    fn resolve(&self, staged: Staged) -> Option<Bulk<'_>> {
        self.replies.bytes(staged.offset.into(), staged.length.into()).ok()
    }
}

impl Waiter for Receiver {
    fn poll(&self) {
        if !self.is_inherited() {
            self.sleep_until(Some(Instant::now()), &|| false);
        }
    }

    fn wait(&self, reason: WaitReason, deadline: Option<Instant>, is_done: &dyn Fn() -> bool) -> bool {
        !self.is_inherited() && {
            self.meter.count_wait(reason, is_done());
            self.sleep_until(deadline, is_done)
        }
    }

    fn present_credit(&self) -> usize {
        1
    }

    fn hang_up(&self) {
        if !self.is_inherited() {
            self.inbox.mark_lost();
            self.line().connection.close();
            self.watched.notify_all();
        }
    }
}
