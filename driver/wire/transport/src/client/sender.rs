//! Calls become records, on a ring or a stream.

use std::sync::Arc;
use std::thread::JoinHandle;

use mgpipe_core::Bulk;
use mgpipe_core::catalogue::Wait;
use mgpipe_core::limits::BULK_BYTES;
use mgpipe_core::record::{Payload, Tail, TailOf, TailShape};
use mgpipe_ring::{Error, Patience, Producer};

use super::{ForkGuard, Listener, Receiver, StagedBlock, Staging, Tally};
use crate::plane::stream::Batcher;
use crate::plane::{Outgoing, memory, own_bytes};

/// Bulk data up to this long goes inside its record. The server copies that once more, but no block is spent on it.
const INLINE_BYTES: usize = 16 << 10;
/// A batch is published at this size: soon enough for the server to work alongside, and seldom enough that waking it
/// costs a draw under a percent.
const BATCH_BYTES: usize = 32 << 10;

/// The sending half of a link. Dropping it ends the connection, and once that is lost every call does nothing.
///
/// It publishes batches as they fill, and at once after a call whose wait class is not `Never`.
pub struct Sender<L: Listener> {
    ring: Producer<'static>,
    /// Whether the server knows [`send_records`](Self::send_records).
    pub sends_staged_records: bool,
    /// Takes the records in the ring's place, if the link shares no memory.
    stream: Option<Batcher>,
    /// What has been gathered since the last publishing.
    gathered: Tally,
    /// How many have been published.
    batches: u64,
    fork: ForkGuard,
    staging: Staging,
    patience: Patience,
    receiver: Arc<Receiver<L>>,
    /// The thread that ends when the connection does.
    thread: Option<JoinHandle<()>>,
}

impl<L: Listener> Sender<L> {
    /// The one sender of a receiver's memory.
    pub fn new(receiver: Arc<Receiver<L>>, thread: JoinHandle<()>, sends_staged_records: bool) -> Self {
        Self {
            ring: receiver.memory.commands.producer(),
            sends_staged_records,
            stream: receiver.wire.clone().filter(|_| receiver.is_stream()).map(Batcher::new),
            gathered: Tally::default(),
            batches: 0,
            fork: receiver.fork,
            staging: Staging::new(receiver.memory.staging),
            patience: memory::patience(),
            receiver,
            thread: Some(thread),
        }
    }

    /// The other half, which a thread can wait on without this one.
    #[inline]
    pub fn receiver(&self) -> &Arc<Receiver<L>> {
        &self.receiver
    }

    /// How many batches have been published.
    #[inline]
    pub fn batches(&self) -> u64 {
        self.batches
    }

    /// Where in the ring the next record starts.
    pub fn position(&self) -> u64 {
        self.ring.position()
    }

    /// How far the server is done with the ring.
    pub fn released(&mut self) -> Option<u64> {
        self.ring.released().ok()
    }

    /// Waits until the server is done with the record at `position`, or the connection is lost.
    pub fn await_release(&mut self, position: u64) {
        let _ = self.when_room(|ring, _| if ring.released()? > position { Ok(()) } else { Err(Error::Full) });
    }

    /// Memory for `length` bytes that can be sent without a copy, or `None` if there is none to spare now.
    pub fn stage(&mut self, length: usize) -> Option<StagedBlock> {
        if self.receiver.is_inherited() {
            return None;
        }
        self.staging.lend(length, self.ring.released().ok()?)
    }

    /// Gives a block back. It is reused once the server has read the calls that carried its bytes.
    pub fn unstage(&mut self, block: StagedBlock) {
        self.staging.take_back(block);
    }

    /// Sends `count` whole records that lie in a staged block, none of a call that can be waited for.
    pub fn send_records(&mut self, records: Bulk<'_>, count: u64) {
        self.write_slowly(Outgoing::staged_records(records), true);
        self.gathered.add_many(count, records.len());
        if self.gathered.bytes >= BATCH_BYTES {
            self.publish();
        }
    }

    /// Ends a frame in the server's status, and publishes any calls that wait.
    pub fn mark_frame(&mut self) {
        self.write_slowly(Outgoing::frame_mark(), false);
        if self.gathered.records != 0 {
            self.publish();
        }
    }

    /// Writes a record that cannot simply be pushed onto the ring.
    #[inline(never)]
    fn write_slowly(&mut self, record: Outgoing, by_reference: bool) {
        if self.receiver.is_inherited() || self.receiver.listener.mailbox().is_lost() {
            return;
        }
        let result = match &mut self.stream {
            _ if record.tail.len() > BULK_BYTES => Err(Error::TooLarge),
            Some(stream) => return stream.push(record),
            None if by_reference => self.push_staged(record),
            None => self.push(record),
        };
        if let Err(error) = result {
            self.receiver.lose(false, format!("cannot send to the server: {error}"));
        }
    }

    fn push_staged(&mut self, record: Outgoing) -> Result<(), Error> {
        let bytes = record.tail;
        if let Some(loan) = self.staging.find_loan(bytes) {
            self.push(record.by_reference(&self.staging.reference(bytes.as_ptr(), bytes.len())))?;
            self.staging.keep_loan_until(loan, self.ring.position());
            return Ok(());
        }
        let lease = self.when_room(|ring, staging| staging.arena.lease(bytes.len(), ring.released()?))?;
        lease.memory().write(0, own_bytes(bytes));
        let result = self.push(record.by_reference(&self.staging.reference(lease.memory().as_ptr(), bytes.len())));
        self.staging.arena.retire(lease, self.ring.position());
        result
    }

    fn push(&mut self, record: Outgoing) -> Result<(), Error> {
        self.when_room(|ring, _| record.push_to(ring))
    }

    /// Repeats `attempt` while it finds no room. Events are taken in meanwhile, as the server may be waiting on those.
    fn when_room<T>(&mut self, attempt: impl Fn(&mut Producer, &mut Staging) -> Result<T, Error>) -> Result<T, Error> {
        match attempt(&mut self.ring, &mut self.staging) {
            Err(Error::Full) => self.publish(),
            result => return result,
        }
        let Self { ring, staging, patience, receiver, .. } = self;
        receiver.listener.statistics().add("full_waits", 1);
        let ready = || Some(attempt(ring, staging)).filter(|result| !matches!(result, Err(Error::Full)));
        receiver.sleep(&receiver.memory.commands.drained, patience, None, ready).unwrap_or(Err(Error::Closed))
    }

    /// Lets the server start on all that has been sent.
    #[inline(never)]
    pub fn publish(&mut self) {
        let receiver = &self.receiver;
        if receiver.is_inherited() {
            return;
        }
        self.batches += 1;
        self.gathered.report(receiver.listener.statistics());
        if let Some(stream) = &mut self.stream {
            // A failure also reaches the thread that reads the channel, which may have a fault to tell of first.
            let _ = stream.send();
        } else if self.ring.publish() {
            receiver.memory.ring(&receiver.memory.commands.filled);
        }
    }

    /// Puts a record on the ring, if nothing else has to be done first.
    #[inline(always)]
    fn write_in_place(&mut self, record: Outgoing) -> bool {
        self.stream.is_none()
            && !self.fork.has_forked()
            && self.ring.has_room(record.payload.len() + record.tail.len())
            && record.push_to(&mut self.ring).is_ok()
    }

    /// Counts a record that has been written, and publishes a batch that is due.
    #[inline(always)]
    fn gather(&mut self, record: Outgoing) {
        self.gathered.add(record.header.length as usize);
        if self.gathered.bytes >= BATCH_BYTES {
            self.publish();
        }
    }

    #[inline(always)]
    fn send_in_place<C: Payload>(&mut self, call: &C, tail: &[u8]) -> bool {
        let record = Outgoing::new(call, tail.into());
        self.write_in_place(record).then(|| self.gather(record)).is_some()
    }

    #[inline(never)]
    fn send_any<C: Payload>(&mut self, call: &C, tail: TailOf<'_, C>) {
        let record = Outgoing::new(call, C::Tail::bytes(tail));
        let by_reference = matches!(C::INFO.tail, TailShape::Bytes) && record.tail.len() > INLINE_BYTES;
        if by_reference || !self.write_in_place(record) {
            self.write_slowly(record, by_reference);
        }
        self.gather(record);
        if C::INFO.wait != Wait::Never {
            self.publish();
            // A program that never waits must not leave the server stalled behind its own events.
            self.receiver.take_in();
        }
    }

    /// Sends a call. A tail of bytes may be up to [`BULK_BYTES`] long.
    #[inline]
    pub fn send<C: Payload>(&mut self, call: &C, tail: TailOf<'_, C>) {
        // Most calls have no tail, a list of one, or a vector or matrix of constants. Writing those takes a few moves.
        let element = const { if let TailShape::List(element) = C::INFO.tail { element.size() } else { 0 } };
        let (bytes, has_words) = (own_bytes(C::Tail::bytes(tail)), element == size_of::<u32>());
        let is_sent = C::INFO.wait == Wait::Never
            && match bytes.len() {
                length if length == element => self.send_in_place(call, &bytes[..element]),
                8 if has_words => self.send_in_place(call, &bytes[..8]),
                16 if has_words => self.send_in_place(call, &bytes[..16]),
                64 if has_words => self.send_in_place(call, &bytes[..64]),
                _ => false,
            };
        if !is_sent {
            self.send_any(call, tail);
        }
    }
}

impl<L: Listener> Drop for Sender<L> {
    fn drop(&mut self) {
        let thread = self.thread.take();
        if self.receiver.is_inherited() {
            // The thread, the channel and the memory are the parent's.
            return std::mem::forget((thread, self.receiver.clone()));
        }
        self.receiver.close();
        self.gathered.report(self.receiver.listener.statistics());
        self.receiver.listener.statistics().close();
        if let Some(thread) = thread {
            // A thread that panicked has already said so.
            let _ = thread.join();
        }
    }
}
