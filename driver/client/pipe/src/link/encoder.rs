//! The [`Pipe`] of every split topology: calls become records, on a ring or a stream.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;

use mgpipe_core::calls::{Call, ImportBuffer, MirrorBuffer, Sink};
use mgpipe_core::catalogue::Wait;
use mgpipe_core::limits::BULK_BYTES;
use mgpipe_core::record::{Tail, TailOf, TailShape};
use mgpipe_ring::{Error, Patience, Producer};
use mgpipe_transport::os::Os;
use mgpipe_transport::plane::stream::Batcher;
use mgpipe_transport::plane::{Outgoing, blobs, memory, own_bytes};

use super::receiver::Receiver;
use super::staging::Staging;
use super::{Blobs, ForkGuard, Tally};
use crate::{Device, Link, Pipe, Priority, Segment, SharedBlock, StagedBlock};

/// Bulk data up to this long goes inside its record. The server copies that once more, but no block is spent on it.
const INLINE_BYTES: usize = 16 << 10;
/// A batch is published at this size: soon enough for the server to work alongside, and seldom enough that waking it
/// costs a draw under a percent.
const BATCH_BYTES: usize = 32 << 10;

/// What a link has besides its memory.
pub enum Plane {
    /// The server shares that memory, and can be handed more.
    Shared(Blobs),
    Stream(Batcher),
}

pub struct Encoder {
    ring: Producer<'static>,
    /// Takes the records in the ring's place, if the link shares no memory.
    stream: Option<Batcher>,
    blobs: Option<Blobs>,
    /// Where in the ring each import starts that the server may not have reached.
    imports: VecDeque<u64>,
    /// What has been gathered since the last publishing.
    gathered: Tally,
    /// How many have been published.
    batches: u64,
    fork: ForkGuard,
    staging: Staging,
    patience: Patience,
    receiver: Arc<Receiver>,
    /// The thread that ends when the connection does.
    thread: Option<JoinHandle<()>>,
}

impl Encoder {
    pub fn link(receiver: Arc<Receiver>, plane: Plane, thread: JoinHandle<()>, device: Device) -> Link {
        let end = &receiver.end;
        let (blobs, stream) = match plane {
            Plane::Shared(blobs) => (Some(blobs), None),
            Plane::Stream(stream) => (None, Some(stream)),
        };
        let encoder = Self {
            ring: end.memory.commands.producer(),
            stream,
            blobs,
            imports: VecDeque::new(),
            gathered: Tally::default(),
            batches: 0,
            fork: end.fork,
            staging: Staging::new(end.memory.staging),
            patience: memory::patience(),
            receiver: receiver.clone(),
            thread: Some(thread),
        };
        let threads = Some(super::threads(end.memory.os.clone()));
        Link { threads, ..end.link(encoder, receiver.clone(), device) }
    }

    /// Writes a record that cannot simply be pushed onto the ring.
    #[inline(never)]
    fn write_slowly(&mut self, record: Outgoing, by_reference: bool) {
        if self.receiver.end.is_inherited() || self.receiver.end.inbox.is_lost() {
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
        let lease = self.when_room(|ring, staging| staging.copies.lease(bytes.len(), ring.released()?))?;
        lease.memory().write(0, own_bytes(bytes));
        let result = self.push(record.by_reference(&self.staging.reference(lease.memory().as_ptr(), bytes.len())));
        self.staging.copies.retire(lease, self.ring.position());
        result
    }

    /// Hands the server a blob, and sends the call that takes it.
    fn send_with_blob<C: Call<Tail = ()>>(&mut self, call: &C, size: u32) -> Option<SharedBlock> {
        let block = self.with_blobs(|blobs, os| blobs.share(os, size))?;
        self.send(call, ());
        self.publish();
        Some(block)
    }

    /// Lets `give` hand over a blob for the next record to import, if the server has room for one.
    fn with_blobs<T>(&mut self, give: impl FnOnce(&Blobs, &dyn Os) -> Option<T>) -> Option<T> {
        let blobs = self.blobs.as_ref().filter(|_| !self.receiver.end.is_inherited())?;
        let released = self.ring.released().ok()?;
        self.imports.retain(|&start| start >= released);
        let given = (self.imports.len() < blobs::PENDING).then(|| give(blobs, &*self.receiver.end.memory.os))??;
        self.imports.push_back(self.ring.position());
        Some(given)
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
        receiver.end.meter.add("full_waits", 1);
        let ready = || Some(attempt(ring, staging)).filter(|result| !matches!(result, Err(Error::Full)));
        receiver.sleep(&receiver.end.memory.commands.drained, patience, None, ready).unwrap_or(Err(Error::Closed))
    }

    #[inline(never)]
    fn publish(&mut self) {
        let end = &self.receiver.end;
        if end.is_inherited() {
            return;
        }
        self.batches += 1;
        self.gathered.report(&end.meter);
        if let Some(stream) = &mut self.stream {
            // A failure also reaches the thread that reads the channel, which may have a fault to tell of first.
            let _ = stream.send();
        } else if self.ring.publish() {
            end.memory.ring(&end.memory.commands.filled);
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
    fn send_in_place<C: Call>(&mut self, call: &C, tail: &[u8]) -> bool {
        let record = Outgoing::new(call, tail.into());
        self.write_in_place(record).then(|| self.gather(record)).is_some()
    }

    #[inline(never)]
    fn send_any<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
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
}

impl Sink for Encoder {
    #[inline]
    fn send<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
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

impl Pipe for Encoder {
    fn stage(&mut self, length: usize) -> Option<StagedBlock> {
        if self.receiver.end.is_inherited() {
            return None;
        }
        self.staging.lend(length, self.ring.released().ok()?)
    }

    fn unstage(&mut self, block: StagedBlock) {
        self.staging.take_back(block);
    }

    fn share(&mut self, call: &ImportBuffer) -> Option<SharedBlock> {
        self.send_with_blob(call, call.size)
    }

    fn mirror(&mut self, call: &MirrorBuffer, size: u32) -> Option<SharedBlock> {
        self.send_with_blob(call, size)
    }

    fn unpublished_batch(&self) -> Option<u64> {
        Some(self.batches)
    }

    fn hand_over(&mut self, blob: &Arc<dyn Segment>) -> bool {
        self.with_blobs(|blobs, _| blobs.hand_over(blob).then_some(())).is_some()
    }

    fn count(&mut self, name: &'static str, amount: u64) {
        if !self.receiver.end.is_inherited() {
            self.receiver.end.meter.add(name, amount);
        }
    }

    fn end_frame(&mut self) {
        if !self.receiver.end.is_inherited() {
            self.write_slowly(Outgoing::frame_mark(), false);
            if self.gathered.records != 0 {
                self.publish();
            }
            self.receiver.end_frame();
        }
    }

    fn set_priority(&mut self, _: Priority) -> Priority {
        Priority::Medium
    }

    fn leave_thread(&mut self) {}
}

impl Drop for Encoder {
    fn drop(&mut self) {
        let thread = self.thread.take();
        if self.receiver.end.is_inherited() {
            // The thread, the channel and the memory are the parent's.
            return std::mem::forget((thread, self.receiver.clone()));
        }
        self.receiver.close();
        self.gathered.report(&self.receiver.end.meter);
        self.receiver.end.meter.close();
        if let Some(thread) = thread {
            // A thread that panicked has already said so.
            let _ = thread.join();
        }
    }
}
