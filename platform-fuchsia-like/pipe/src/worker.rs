//! The thread that runs one connection's records on its server.

use crate::{
    device::Host,
    records::{self, FIRST_OPCODE, setup},
};
use mgpipe_core::{
    Bulk, calls, events,
    limits::RECORD_BYTES,
    record::{self, Header, NoStaging, Payload, Record, Staged, Staging, TailOf},
};
use mgpipe_magma::{
    Access, Error, Result, Status,
    msd::{AddressSpace, Client, Completion, Mapping, Run},
    protocol::MESSAGE_BYTES,
};
use mgpipe_server::{Event, Server};
use mgpipe_transport::control::{Hello, Message, Welcome};
use std::{
    cell::OnceCell,
    collections::VecDeque,
    sync::{
        Arc,
        atomic::Ordering::Relaxed,
        mpsc::{Receiver, RecvTimeoutError},
    },
    time::Duration,
};
use zerocopy::IntoBytes;

/// With a flush unfinished, the thread waits on the GPU for this long at a time: a job that it keeps waiting holds the
/// device. If the flush is slow, it sleeps on its queue between looks, for longer and longer.
const GPU_WAIT: Duration = Duration::from_micros(200);
const GPU_WAITS: u32 = 16;
const LONGEST_NAP: Duration = Duration::from_millis(2);

/// Within a job, progress is looked for this often, so that the client starts a frame while another is decoded.
const STRIDE_BYTES: usize = 16 << 10;

fn fault(reason: impl ToString) -> Error {
    Status::Faulted.because(reason)
}

/// Runs jobs until the connection has closed.
pub fn work(host: &Host, client: &Client, queue: &Receiver<Run>) {
    let (draining, events) = Default::default();
    let mut worker = Worker { host, client, server: None, reply_area: None, flushed: 0, finished: 0, draining, events };
    let (mut copy, mut looks) = (vec![0u64; RECORD_BYTES / size_of::<u64>()], 0u32);
    loop {
        let is_busy = worker.server.as_ref().is_some_and(Server::is_busy);
        let nap = LONGEST_NAP.min(GPU_WAIT * looks.saturating_sub(GPU_WAITS));
        let wait = match if is_busy { queue.recv_timeout(nap) } else { queue.recv().map_err(Into::into) } {
            Ok(run) => {
                worker.take_turn(run.reporting_in_place(), copy.as_mut_bytes());
                looks = 0;
                Duration::ZERO
            }
            Err(RecvTimeoutError::Timeout) => {
                looks = looks.saturating_add(1);
                if nap.is_zero() { GPU_WAIT } else { Duration::ZERO }
            }
            Err(RecvTimeoutError::Disconnected) => return,
        };
        if let Err(cause) = worker.check_progress(wait) {
            return client.notifier.kill(cause);
        }
    }
}

struct Worker<'a> {
    host: &'a Host,
    client: &'a Client,
    /// `None` until the client's greeting.
    server: Option<Server>,
    reply_area: Option<u64>,
    /// The serials of the latest flush, and of the latest that the GPU has finished.
    flushed: u64,
    finished: u64,
    /// Jobs that have left the device, each with the flush that ends it.
    draining: VecDeque<(u64, Completion)>,
    events: Notification,
}

impl Worker<'_> {
    fn take_turn(&mut self, run: Run, copy: &mut [u8]) {
        let flushed_before = self.flushed;
        let outcome = self.run_records(&run, copy);
        self.events.send_to(self.client);
        match outcome {
            Ok(Some(resume_point)) => run.preempt(resume_point),
            Ok(None) if self.flushed > flushed_before.max(self.finished) => {
                self.draining.push_back((self.flushed, run.leave_device()));
            }
            outcome => run.finish(outcome.map(drop)),
        }
    }

    /// Runs a job to its end, or gives the number of bytes done when it was stopped.
    fn run_records(&mut self, run: &Run, copy: &mut [u8]) -> Result<Option<u64>> {
        let (mut skipped, mut done) = (run.resume_point() as usize, run.resume_point());
        for buffer in run.commands() {
            let mut at = skipped.min(buffer.len());
            skipped -= at;
            let mut checked = at;
            while at < buffer.len() {
                let record = copy_record(buffer, at, copy)?;
                (at, done) = (at + record.len(), done + record.len() as u64);
                let is_staged = self.run_record(record)?;
                if is_staged || at - checked >= STRIDE_BYTES {
                    checked = at;
                    self.check_progress(Duration::ZERO)?;
                }
                // A job is not stopped at its very end, where it would lose its flush.
                if at < buffer.len() && run.should_stop() {
                    return Ok(Some(done));
                }
            }
        }
        Ok(None)
    }

    /// Says whether the record had staged bytes, which take as long as a stride of others.
    #[inline]
    fn run_record(&mut self, bytes: &[u8]) -> Result<bool> {
        let record = Record::parse(bytes).map_err(fault)?;
        if record.opcode >= FIRST_OPCODE {
            return setup::decode(bytes, &NoStaging, self).map_err(fault)?.map(|()| false);
        }
        let server = self.server.as_mut().ok_or_else(|| fault("a call came before the greeting"))?;
        let memory = Translation { address_space: &self.client.address_space, mapping: OnceCell::new() };
        calls::decode(bytes, &memory, server).map_err(fault)?.map_err(fault)?;
        if record.opcode == calls::Flush::INFO.opcode {
            self.flushed = record.open::<calls::Flush>(&NoStaging).map_err(fault)?.0.serial;
        }
        if server.has_events() {
            self.gather_events()?;
        }
        Ok(memory.mapping.get().is_some())
    }

    fn check_progress(&mut self, wait: Duration) -> Result {
        if let Some(server) = self.server.as_mut().filter(|server| server.is_busy()) {
            server.poll(wait).map_err(fault)?;
        }
        self.gather_events()?;
        // Query results go first, so that they are there when the semaphore is seen.
        self.events.send_to(self.client);
        while let Some((_, job)) = self.draining.pop_front_if(|(serial, _)| *serial <= self.finished) {
            job.finish(Ok(()));
        }
        Ok(())
    }

    fn gather_events(&mut self) -> Result {
        while let Some(event) = self.server.as_mut().and_then(Server::next_event) {
            match (event, self.reply_area) {
                (Event::Progress { serial }, _) => self.finished = serial,
                (Event::Reply { slot, bytes }, Some(address)) => {
                    self.client.address_space.write(address, &bytes)?;
                    let reply = events::Reply { reply: slot, offset: 0 };
                    records::append_staged(&mut self.events.0, &reply, records::staged(address, bytes.len()));
                }
                (Event::Reply { slot, .. }, None) => Event::ReplyFailed { slot }.deliver(&mut self.events),
                (event, _) => event.deliver(&mut self.events),
            }
            if self.events.0.len() >= MESSAGE_BYTES / 2 {
                self.events.send_to(self.client);
            }
        }
        Ok(())
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        if self.server.take().is_some() {
            self.host.back_ends.fetch_sub(1, Relaxed);
        }
    }
}

impl setup::Callee for Worker<'_> {
    type Outcome = Result;
}

impl setup::Setup for Worker<'_> {
    fn greet(&mut self, _: &setup::Greet, hello: Bulk<'_>) -> Result {
        let hello = Hello::decode(&hello.to_vec()).ok().filter(|_| self.server.is_none());
        let hello = hello.ok_or_else(|| fault("a greeting is malformed, or is not the first"))?;
        let other_version = || Status::Protocol.because("install the same release of mgpipe at both ends");
        let version = hello.common_version().ok_or_else(other_version)?;
        if self.host.is_short_of_memory.load(Relaxed) {
            return Err(Status::OutOfResources.because("the system is short of memory: close a program"));
        }
        let mut opened = (self.host.open)(self.client.peer, &hello.into_request())
            .map_err(|reason| Status::Unsupported.because(reason))?;
        opened.server.enter_thread().map_err(fault)?;
        self.client.notifier.send(&Welcome::to(opened.device(""), version).encode());
        self.host.back_ends.fetch_add(1, Relaxed);
        self.server = Some(opened.server);
        Ok(())
    }

    fn set_reply_area(&mut self, call: &setup::SetReplyArea) -> Result {
        self.reply_area = Some(call.address);
        Ok(())
    }
}

/// Copies out the record at `at`. The client may rewrite it between the two reads, which decoding then refuses.
#[inline]
fn copy_record<'a>(buffer: Bulk<'_>, at: usize, copy: &'a mut [u8]) -> Result<&'a [u8]> {
    let part = |length| buffer.get(at..at + length).ok_or_else(|| fault("a record leaves its command buffer"));
    let mut header = [0; size_of::<Header>()];
    part(header.len())?.copy_to(&mut header);
    let length = record::peek_length(&header, copy.len()).map_err(fault)?.unwrap_or(header.len());
    part(length)?.copy_to(&mut copy[..length]);
    Ok(&copy[..length])
}

/// Finds one record's staged bytes, and holds their mapping while the call runs.
struct Translation<'a> {
    address_space: &'a AddressSpace,
    mapping: OnceCell<Arc<Mapping>>,
}

impl Staging for Translation<'_> {
    fn resolve(&self, staged: Staged) -> Option<Bulk<'_>> {
        let (address, length) = (records::address(staged), staged.length.into());
        let mapping = self.address_space.translate(address, length, Access::READ).ok()?;
        self.mapping.get_or_init(|| mapping).bytes(address, length).ok()
    }
}

/// Events gathered for one message.
#[derive(Default)]
struct Notification(Vec<u8>);

impl Notification {
    fn send_to(&mut self, client: &Client) {
        if !self.0.is_empty() {
            client.notifier.send(&self.0);
            self.0.clear();
        }
    }
}

impl events::Sink for Notification {
    fn send<C: events::Call>(&mut self, event: &C, tail: TailOf<'_, C>) {
        // Only text is ever this long, and the client would cut it shorter still.
        let bytes = <C::Tail as record::Tail>::bytes(tail);
        let text = bytes.get(0..MESSAGE_BYTES / 4).and_then(<C::Tail as record::Tail>::from_staged);
        records::append(&mut self.0, event, text.unwrap_or(tail));
    }
}
