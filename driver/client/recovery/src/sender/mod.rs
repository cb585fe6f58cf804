//! The pipe that the front end holds. It passes each call on, and gathers it for the journal.

mod calls;
mod cuts;
mod maps;

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use mgpipe_core::Bulk;
use mgpipe_core::calls::{Call, CopyBuffer, ImportBuffer, MirrorBuffer, WriteBuffer};
use mgpipe_core::catalogue::Wait;
use mgpipe_core::limits::BLOB_ALIGNMENT;
use mgpipe_core::record::{Bytes, Payload, Tail, TailOf};
use mgpipe_pipe::{Pipe, Priority, Segment, SharedBlock, StagedBlock};
use mgpipe_transport::lock;
use mgpipe_transport::plane::own_bytes;

use crate::batch::{Batch, Ending, Question};
use crate::connection::Connection;
use crate::gatherer::Gatherer;
use crate::journal::Position;
use crate::line::{Line, Loan, Replay};
use crate::store::{Life, Piece};
use crate::tracker::Tracker;
use cuts::Cuts;
use maps::Maps;

/// Bulk data up to this long goes inside its record, as it does on a link.
const INLINE_BYTES: usize = 16 << 10;
/// Each mirror keeps a descriptor open, for the next server's sake.
const MIRRORS: usize = 64;

pub struct Sender {
    gatherer: Gatherer,
    tracker: Tracker,
    cuts: Cuts,
    maps: Maps,
    is_within_call: bool,
    /// Whether the batch has an unsynchronised write.
    is_unsynchronized: bool,
    /// The latest batch to have ended in a question.
    asked: u64,
    /// The end of what has been published.
    position: Position,
    /// The bulk data that has been gathered for buffers, in all.
    buffer_bytes: u64,
    /// That of the program's latest flush.
    serial: u64,
    priority: Priority,
    /// What has been handed over for the next call.
    blob: Option<Arc<dyn Segment>>,
    descriptor: Option<OwnedFd>,
    /// The staging blocks that the front end holds.
    held: Vec<Arc<Loan>>,
    line: Line,
    /// The lines to earlier servers, whose staging memory is still in use.
    retired: Vec<Line>,
    connection: Arc<Connection>,
    /// The keeper, and those that see earlier servers off.
    threads: Vec<JoinHandle<()>>,
}

impl Sender {
    pub fn new(connection: Arc<Connection>, line: Line, keeper: JoinHandle<()>, age: Duration) -> Self {
        let position = Position { batch: 0, bytes: 0, work: 0, time: Instant::now() };
        Self {
            gatherer: Gatherer::new(Arc::clone(&connection.store)),
            tracker: Tracker::new(),
            cuts: Cuts::new(position, age),
            maps: Maps::default(),
            is_within_call: false,
            is_unsynchronized: false,
            asked: 0,
            position,
            buffer_bytes: 0,
            serial: 0,
            priority: Priority::default(),
            blob: None,
            descriptor: None,
            held: Vec::new(),
            line,
            retired: Vec::new(),
            connection,
            threads: vec![keeper],
        }
    }

    #[inline(always)]
    fn heed_any_news(&mut self) {
        if self.tracker.has_news {
            self.heed();
        }
    }

    /// Gathers a call, and passes it on.
    #[inline(always)]
    fn keep<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        let deliver = |line: &mut Line| call.deliver(tail, &mut *line.pipe);
        let bytes = own_bytes(C::Tail::bytes(tail));
        if self.connection.is_inherited() || !self.gatherer.send_usual(call, bytes, &mut self.line, deliver) {
            self.keep_any(call, tail);
        }
    }

    #[inline(never)]
    fn keep_any<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        if !self.connection.is_inherited() {
            let deliver = |line: &mut Line| call.deliver(tail, &mut *line.pipe);
            self.gatherer.send(call, own_bytes(C::Tail::bytes(tail)), &mut self.line, deliver);
            self.publish_if_full();
        }
    }

    /// Gathers a call that the caller passes on in its own way.
    fn note<C: Call<Tail = ()>>(&mut self, call: &C) {
        if !self.connection.is_inherited() {
            self.gatherer.note(call, None, &mut self.line);
        }
    }

    /// The line, once it has had all that is gathered.
    fn line(&mut self) -> &mut Line {
        self.gatherer.hand_over(&mut self.line);
        &mut self.line
    }

    /// Sends a call to the present server alone, after any descriptor that it takes.
    fn pass_on<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        let descriptor = self.descriptor.take();
        if self.publish(Ending::default()).is_none() {
            return;
        }
        if descriptor.is_none_or(|descriptor| self.line.pipe.hand_over_descriptor(descriptor)) {
            call.deliver(tail, &mut *self.line.pipe);
        } else if !self.line.server.inbox.is_lost() || C::INFO.wait == Wait::Reply {
            self.connection.lose(false, "the server cannot be handed the program's descriptor".into());
        }
    }

    /// As [`keep`](Self::keep), for a call that has bulk data.
    #[inline]
    fn upload<C: Call<Tail = Bytes>>(&mut self, call: &C, bytes: Bulk<'_>, life: Life) {
        if bytes.len() <= INLINE_BYTES { self.keep_any(call, bytes) } else { self.upload_apart(call, bytes, life) }
    }

    #[inline(never)]
    fn upload_apart<C: Call<Tail = Bytes>>(&mut self, call: &C, bytes: Bulk<'_>, life: Life) {
        if self.connection.is_over() {
            return;
        }
        let mut copy = None;
        let loan = self.held.iter().find(|loan| loan.holds(bytes)).cloned().or_else(|| {
            let (mut block, loan) = self.line.lend(bytes.len())?;
            bytes.copy_to(block.bytes_mut());
            copy = Some(block);
            Some(Arc::new(loan))
        });
        let bytes = copy.as_ref().map_or(bytes, StagedBlock::bulk);
        call.deliver(bytes, &mut *self.line().pipe);
        let store = &self.connection.store;
        let piece = match loan {
            // SAFETY: the bytes lie in the loan, whose line is kept until that is dropped.
            Some(loan) => unsafe { store.borrow(loan, bytes, life) },
            None => store.keep(bytes.to_vec(), life),
        };
        self.note_upload(call, piece);
        self.publish_if_full();
    }

    /// Gathers a call that the line has had, with its bulk data apart.
    fn note_upload<C: Call<Tail = Bytes>>(&mut self, call: &C, piece: Arc<Piece>) {
        if C::INFO.opcode == WriteBuffer::INFO.opcode {
            self.buffer_bytes += piece.len() as u64;
        }
        self.gatherer.note(call, Some(piece), &mut self.line);
    }

    /// Sends a call whose answer the program waits for, and that any server can give.
    fn ask<C: Call<Tail = ()>>(&mut self, call: &C, slot: u32) {
        self.note(call);
        if self.publish_question(slot, true).is_some_and(|was_sent| !was_sent) {
            call.deliver((), &mut *self.line.pipe);
        }
        self.checkpoint_if_due(true);
    }

    /// Comes before a call that has an answer. If the server dies first, one that is not `is_repeatable` fails.
    fn publish_question(&mut self, slot: u32, is_repeatable: bool) -> Option<bool> {
        let question = Question { slot, ticket: self.connection.home.inbox.mark_asked(slot), is_repeatable };
        self.publish(Ending { question: Some(question), ..Ending::default() }).map(|(_, was_sent)| was_sent)
    }

    #[inline]
    fn publish_if_full(&mut self) {
        if self.gatherer.is_full() {
            self.publish(Ending::default());
            self.checkpoint_if_due(false);
        }
    }

    /// Gives the journal the batch, unless the connection is over. Also says whether its records had to be sent again,
    /// to a new server.
    #[inline(never)]
    fn publish(&mut self, mut ending: Ending) -> Option<(Arc<Batch>, bool)> {
        let connection = &*self.connection;
        if connection.is_over() {
            self.gatherer.abandon(connection.is_inherited());
            return None;
        }
        let (number, loads) = (self.position.batch + 1, self.maps.loads(self.position.batch + 1));
        if std::mem::take(&mut self.is_unsynchronized) {
            ending.relies_on = self.asked.max(connection.home.finished());
        }
        if ending.question.is_some() {
            self.asked = number;
        }
        let preludes = loads.iter().map(|load| load.prelude.clone()).collect();
        let batch = Arc::new(self.gatherer.finish(&mut self.line, number, preludes, ending));
        let bytes = self.position.bytes + batch.bytes() as u64;
        self.position = Position { batch: batch.number, bytes, work: bytes - self.buffer_bytes, time: Instant::now() };
        let successor = {
            let mut journal = lock(&connection.journal);
            if connection.is_over() {
                return None;
            }
            journal.batches.push_back(Arc::clone(&batch));
            connection.home.expect_loads(loads);
            journal.successor.take()
        };
        connection.look_after_store();
        let is_sent_again = successor.map(|line| self.adopt(line, &batch)).is_some();
        if !self.retired.is_empty() {
            self.see_off_retired();
        }
        Some((batch, is_sent_again))
    }

    #[cold]
    fn adopt(&mut self, line: Line, batch: &Batch) {
        // Its chunk may be the old line's.
        self.gatherer.abandon(false);
        self.retired.push(std::mem::replace(&mut self.line, line));
        self.line.pipe.set_priority(self.priority);
        self.connection.home.copy_loads();
        self.maps.detach_all();
        if let Err(error) = batch.deliver(&mut Replay { line: &mut self.line, is_finished: false, asks: true }) {
            self.connection.lose(false, format!("what was kept for recovery cannot be read: {error}"));
        }
    }

    /// Dropping a line waits for its server to leave, which one that has hung takes seconds to do.
    #[cold]
    fn see_off_retired(&mut self) {
        self.threads.retain(|thread| !thread.is_finished());
        for line in self.retired.extract_if(.., |line| !line.collect_loans()) {
            self.threads.extend(self.connection.os.spawn_thread("mgpipe-farewell", Box::new(move || drop(line))));
        }
    }
}

impl Pipe for Sender {
    fn stage(&mut self, length: usize) -> Option<StagedBlock> {
        let (block, loan) = (!self.connection.is_inherited()).then(|| self.line.lend(length))??;
        self.held.push(Arc::new(loan));
        Some(block)
    }

    fn unstage(&mut self, block: StagedBlock) {
        if !self.connection.is_inherited() {
            self.held.retain(|loan| !loan.is(&block));
        }
    }

    fn share(&mut self, call: &ImportBuffer) -> Option<SharedBlock> {
        (!self.connection.is_over()).then(|| self.import_map(call))?
    }

    fn write_from_import(&mut self, call: &CopyBuffer, source: &Arc<SharedBlock>) {
        self.write_from_map(call, source);
    }

    fn watches_imports(&self) -> bool {
        true
    }

    fn unpublished_batch(&self) -> Option<u64> {
        self.line
            .pipe
            .unpublished_batch()
            .filter(|_| self.maps.are_attached())
            .map(|own| own + (self.position.batch << 32))
    }

    fn mirror(&mut self, call: &MirrorBuffer, size: u32) -> Option<SharedBlock> {
        if call.is_written && !self.connection.is_over() {
            return self.mirror_map(call, size);
        }
        let Connection { blobs, os, .. } = &*self.connection;
        if self.connection.is_over() || lock(&blobs.mirrors).len() >= MIRRORS {
            return None;
        }
        let blob = Arc::<dyn Segment>::from(os.create_blob((size as usize).next_multiple_of(BLOB_ALIGNMENT)).ok()?);
        self.line().attach_mirror(call.buffer, &blob).then(|| {
            lock(&self.connection.blobs.mirrors).insert(call.buffer, Arc::clone(&blob));
            // SAFETY: a segment's memory lasts as long as it does.
            unsafe { SharedBlock::new(blob.memory(), Arc::new(blob)) }
        })
    }

    fn hand_over(&mut self, blob: &Arc<dyn Segment>) -> bool {
        self.blob = (blob.has_handle() && !self.connection.is_over()).then(|| Arc::clone(blob));
        self.blob.is_some()
    }

    fn hand_over_descriptor(&mut self, descriptor: OwnedFd) -> bool {
        self.descriptor = (!self.connection.is_over()).then_some(descriptor);
        self.descriptor.is_some()
    }

    fn count(&mut self, name: &'static str, amount: u64) {
        self.line.pipe.count(name, amount);
    }

    fn end_frame(&mut self) {
        self.line().pipe.end_frame();
    }

    fn leave_thread(&mut self) {
        self.line().pipe.leave_thread();
    }

    fn set_priority(&mut self, wanted: Priority) -> Priority {
        self.priority = wanted;
        self.line().pipe.set_priority(wanted)
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        let is_inherited = self.connection.is_inherited();
        self.gatherer.abandon(is_inherited);
        let threads = std::mem::take(&mut self.threads);
        if is_inherited {
            // The threads and the file are the parent's, and any lock may be held.
            return std::mem::forget((threads, std::mem::take(&mut self.held), Arc::clone(&self.connection)));
        }
        self.connection.close();
        // A thread that panicked has already said so.
        threads.into_iter().for_each(|thread| _ = thread.join());
    }
}
