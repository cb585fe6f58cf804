//! The client's sending half: calls become records, and batches of them become jobs.

use crate::{
    PipeMsd,
    receiver::{Ending, JOBS, Receiver},
    records::{self, setup},
};
use mgpipe_core::{
    Bulk,
    calls::{Call, Flush, ImportBuffer, Sink},
    catalogue::Wait,
    limits::{BULK_BYTES, RECORD_BYTES},
    record::{Payload, Staged, Tail, TailOf, TailShape},
};
use mgpipe_magma::{
    Access, Error, Priority, Result, Status,
    client::{Buffer, Connection, Context, Device, Job, Notification, poll},
    kernel::Handle,
    protocol::{MESSAGE_BYTES, query},
};
use mgpipe_pipe::link::{ConnectError, ForkGuard, Meter, Options, Staging, Tally, threads};
use mgpipe_pipe::{Inbox, Link, Pipe, SharedBlock, StagedBlock, Waiter};
use mgpipe_ring::Region;
use mgpipe_transport::Request;
use mgpipe_transport::control::{Hello, Message, Welcome};
use mgpipe_transport::os::Os;
use mgpipe_transport::plane::memory::STAGING_BYTES;
use std::{
    any::Any,
    sync::{Arc, atomic::Ordering},
};

/// Where the client maps its memory. Each is a segment of its own, so an offset in it is the address's low half.
const STAGING_ADDRESS: u64 = 1 << 32;
const REPLY_ADDRESS: u64 = 2 << 32;

/// Bulk data up to this long goes inside its record.
const INLINE_BYTES: usize = 16 << 10;
/// A batch goes at this size while the device has nothing of ours, so that it works alongside.
const IDLE_BATCH_BYTES: usize = 32 << 10;
/// Otherwise it grows to this, since each job costs several wake-ups.
const BATCH_BYTES: usize = 128 << 10;
/// A command buffer has room for a full batch and then the longest record.
const COMMAND_BYTES: usize = BATCH_BYTES + RECORD_BYTES;

/// Connects a program to a system driver whose device is the pipe.
///
/// `hide` is given the channel, to keep from forked children for as long as its result lives.
pub fn connect(
    os: Arc<dyn Os>,
    device: Device,
    options: &Options,
    hide: impl FnOnce(&Handle) -> Box<dyn Any + Send>,
) -> std::result::Result<Link, ConnectError> {
    let inbox = options.inbox.clone().unwrap_or_default();
    let meter = Meter::new(&*os, options, &inbox);
    let link = open(device, options.request.clone(), hide, (inbox, meter, ForkGuard::new(&*os)));
    link.map(|link| Link { threads: Some(threads(os)), ..link }).map_err(|error| match error.status {
        Status::ConnectionLost => ConnectError::Handshake(error.reason),
        Status::Unsupported => ConnectError::Backend(error.reason),
        _ => ConnectError::Refused(error.reason),
    })
}

fn open(
    mut device: Device,
    request: Request,
    hide: impl FnOnce(&Handle) -> Box<dyn Any + Send>,
    reporting: (Arc<Inbox>, Meter, ForkGuard),
) -> Result<Link> {
    if (device.query(query::VENDOR)?, device.query(query::DEVICE)?)
        != (PipeMsd::IDENTITY.vendor, PipeMsd::IDENTITY.device)
    {
        return Err(Status::Unsupported.because("this system driver's device is not the pipe"));
    }
    let highest_priority = Priority::from_number(device.query(query::HIGHEST_PRIORITY)?).unwrap_or(Priority::Medium);
    let mut connection = device.connect()?;
    let context = connection.create_context(Priority::Medium)?;
    let device = greet(&mut connection, context, request)?.into_device("msd");
    let device = device.ok_or_else(|| Status::Protocol.because("the device's capabilities are impossible"))?;

    let commands = connection.create_buffer((JOBS * COMMAND_BYTES) as u64)?;
    let (area, replies) =
        (connection.create_buffer(STAGING_BYTES as u64)?, connection.create_buffer(BULK_BYTES as u64)?);
    connection.map(STAGING_ADDRESS, area.id, 0..area.size(), Access::READ)?;
    connection.map(REPLY_ADDRESS, replies.id, 0..replies.size(), Access::WRITE)?;
    // SAFETY: the submitter keeps `area` mapped for as long as it has this, and lends blocks only while it lives.
    let staging = Staging::new(unsafe { Region::from_raw_parts(area.start().as_ptr(), STAGING_BYTES) });

    let hidden = hide(connection.channel());
    let receiver = Arc::new(Receiver::new(connection, hidden, replies, reporting)?);
    let mut batch = Vec::with_capacity(COMMAND_BYTES);
    records::append(&mut batch, &setup::SetReplyArea { address: REPLY_ADDRESS }, ());
    let submitter = Submitter {
        batch,
        tally: Tally::default(),
        ending: Ending::Signal,
        flushed: 0,
        submitted: 0,
        context,
        priority: Priority::Medium,
        highest_priority,
        staging,
        area,
        commands,
        receiver: receiver.clone(),
    };
    Ok(Link { pipe: Box::new(submitter), inbox: receiver.inbox.clone(), waiter: receiver, device, threads: None })
}

/// Has the device open a back end. The hello may be too long to go inline.
pub fn greet(connection: &mut Connection, context: Context, request: Request) -> Result<Welcome> {
    let record = records::encode(&setup::Greet::default(), Hello::new(request, true).encode().as_slice().into());
    let (commands, done) = (connection.create_buffer(record.len() as u64)?, connection.create_semaphore()?);
    commands.write(0, &record[..])?;
    connection.execute(context, &Job::default().commands(commands.id, 0..record.len() as u64).signals(done.id))?;

    while !poll(&[(&done).into(), connection.channel().into()], None)?[0] {
        connection.context_error(context)?;
    }
    connection.release_buffer(commands.id)?;
    connection.release_semaphore(done.id)?;
    let mut message = vec![0; MESSAGE_BYTES];
    match connection.read_notification(&mut message)? {
        Notification::Read(length) => Welcome::decode(&message[..length]).ok(),
        _ => None,
    }
    .ok_or_else(|| Status::Protocol.because("the device sent no welcome"))
}

struct Submitter {
    batch: Vec<u8>,
    tally: Tally,
    ending: Ending,
    /// The serial of the latest flush.
    flushed: u64,
    /// The number of jobs so far. The batch will be the next, and staging blocks are tied to these numbers.
    submitted: u64,
    context: Context,
    priority: Priority,
    highest_priority: Priority,
    staging: Staging,
    area: Buffer,
    commands: Buffer,
    receiver: Arc<Receiver>,
}

impl Submitter {
    fn retired(&self) -> u64 {
        self.receiver.retired.load(Ordering::Acquire)
    }

    /// Runs `deed` unless the connection is over, and ends the connection if it fails.
    fn attempt(&mut self, deed: impl FnOnce(&mut Self) -> Result) {
        if self.receiver.is_inherited() || self.receiver.inbox.is_lost() {
            self.batch.clear();
        } else if let Err(error) = deed(self) {
            self.receiver.lose(&error);
        }
    }

    fn wait_for_room(&self, has_room: &dyn Fn() -> bool) -> Result {
        if !has_room() {
            self.receiver.meter.add("full_waits", 1);
        }
        let lost = || Status::ConnectionLost.because("the connection is lost");
        self.receiver.sleep_until(None, has_room).then_some(()).ok_or_else(lost)
    }

    fn submit(&mut self) -> Result {
        self.wait_for_room(&|| self.submitted - self.retired() < JOBS as u64)?;
        let slot = self.submitted as usize % JOBS;
        let start = (slot * COMMAND_BYTES) as u64;
        self.commands.write(start, &self.batch[..])?;
        let job = Job::default().commands(self.commands.id, start..start + self.batch.len() as u64);
        let job = job.uses(STAGING_ADDRESS).uses(REPLY_ADDRESS);
        let ending = std::mem::take(&mut self.ending);
        let job = if ending == Ending::Signal { job.signals(self.receiver.semaphores[slot].id) } else { job };
        self.batch.clear();
        self.submitted += 1;
        self.tally.report(&self.receiver.meter);
        let mut line = self.receiver.line();
        line.in_flight.push_back((self.flushed, ending));
        line.connection.execute(self.context, &job)
    }

    /// Where `bytes` lie for the device, once they have been copied there if they were not lent from there.
    fn stage_bytes(&mut self, bytes: Bulk<'_>) -> Result<Staged> {
        let start = if let Some(loan) = self.staging.find_loan(bytes) {
            self.staging.keep_loan_until(loan, self.submitted + 1);
            bytes.as_ptr()
        } else {
            let lease = loop {
                let retired = self.retired();
                match self.staging.arena.lease(bytes.len(), retired) {
                    Err(mgpipe_ring::Error::Full) => {
                        self.submit().and_then(|()| self.wait_for_room(&|| self.retired() > retired))?
                    }
                    lease => {
                        break lease
                            .map_err(|error| Error { status: Status::InvalidArgument, reason: error.to_string() })?;
                    }
                }
            };
            let start = lease.memory().as_ptr().cast_const();
            self.area.write(self.staging.reference(start, 0).offset.into(), bytes)?;
            self.staging.arena.retire(lease, self.submitted + 1);
            start
        };
        Ok(records::staged(STAGING_ADDRESS + u64::from(self.staging.reference(start, 0).offset), bytes.len()))
    }

    /// Answers share one area, so a read waits for any that another thread has under way.
    fn claim_reply_area(&mut self) -> Result {
        self.wait_for_room(&|| !self.receiver.is_reading.load(Ordering::Acquire))?;
        self.receiver.is_reading.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Moves to a context of another priority, whose jobs start once the old one's have ended.
    fn hand_over(&mut self, priority: Priority) -> Result {
        self.submit()?;
        let connection = &mut self.receiver.line().connection;
        let (next, baton) = (connection.create_context(priority)?, connection.create_semaphore()?);
        connection.execute(self.context, &Job::default().signals(baton.id))?;
        connection.execute(next, &Job::default().waits(baton.id))?;
        connection.release_context(std::mem::replace(&mut self.context, next).id)?;
        connection.release_semaphore(baton.id)
    }
}

impl Sink for Submitter {
    #[inline]
    fn send<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        let bytes = C::Tail::bytes(tail);
        self.tally.add(records::length::<C>(bytes));
        let is_staged = matches!(C::INFO.tail, TailShape::Bytes) && bytes.len() > INLINE_BYTES;
        if is_staged {
            self.attempt(|this| {
                this.stage_bytes(bytes).map(|staged| records::append_staged(&mut this.batch, call, staged))
            });
        } else {
            records::append(&mut self.batch, call, tail);
        }
        if C::INFO.opcode == Flush::INFO.opcode {
            self.flushed = call.as_bytes().first_chunk().map_or(self.flushed, |&serial| u64::from_le_bytes(serial));
        }
        if C::INFO.wait == Wait::Reply {
            self.attempt(Self::claim_reply_area);
            self.ending = Ending::Answer;
        }
        let is_due = || self.batch.len() >= BATCH_BYTES || self.retired() == self.submitted;
        if C::INFO.wait != Wait::Never || ((is_staged || self.batch.len() >= IDLE_BATCH_BYTES) && is_due()) {
            self.attempt(Self::submit);
        }
    }
}

impl Pipe for Submitter {
    fn stage(&mut self, length: usize) -> Option<StagedBlock> {
        // A block that has just been read is still in the cache.
        if self.retired() != self.submitted {
            self.receiver.poll();
        }
        (!self.receiver.is_inherited()).then(|| self.staging.lend(length, self.retired()))?
    }

    fn unstage(&mut self, block: StagedBlock) {
        self.staging.take_back(block);
    }

    /// The device reaches a client's memory only for the length of a job.
    fn share(&mut self, _: &ImportBuffer) -> Option<SharedBlock> {
        None
    }

    fn count(&mut self, name: &'static str, amount: u64) {
        if !self.receiver.is_inherited() {
            self.receiver.meter.add(name, amount);
        }
    }

    fn end_frame(&mut self) {
        if !self.receiver.is_inherited() {
            self.receiver.meter.end_frame();
        }
    }

    /// No back end runs on the program's threads.
    fn leave_thread(&mut self) {}

    fn set_priority(&mut self, wanted: mgpipe_pipe::Priority) -> mgpipe_pipe::Priority {
        use mgpipe_pipe::Priority::*;
        let (granted, priority) = match wanted {
            Low => (Low, Priority::Low),
            High if self.highest_priority >= Priority::High => (High, Priority::High),
            Medium | High => (Medium, Priority::Medium),
        };
        if std::mem::replace(&mut self.priority, priority) != priority {
            self.attempt(|this| this.hand_over(priority));
        }
        granted
    }
}

impl Drop for Submitter {
    fn drop(&mut self) {
        if self.receiver.is_inherited() {
            // The channel's number was closed at the fork, and may be another file's by now.
            return std::mem::forget(self.receiver.clone());
        }
        self.receiver.inbox.mark_lost();
        self.receiver.line().connection.close();
        self.receiver.meter.close();
    }
}
