//! Gathers the records of a batch, in *chunks* of memory that the journal then keeps.
//!
//! A *staged* chunk is the link's own memory. The server reads those records where they lie, so each is written once.

use std::mem::take;
use std::sync::{Arc, mpsc};

use mgpipe_core::Bulk;
use mgpipe_core::calls::Call;
use mgpipe_core::record::{Header, Staged, TailShape};
use mgpipe_core::zerocopy::IntoBytes;
use mgpipe_ring::prefetch_to_write;

use crate::batch::{Batch, Ending, Run};
use crate::line::{Line, Loan};
use crate::maps::Prelude;
use crate::store::{Life, Piece, Store};

const CHUNK_BYTES: usize = 64 << 10;
/// A batch is published at about this size, at which that costs a record under an instruction.
const FULL_BYTES: usize = 64 << 10;
/// It is also published once it has this much bulk data.
const FULL_TAIL_BYTES: usize = 1 << 20;
/// The link is told of staged records once there are this many bytes of them.
const UNSENT_BYTES: usize = 16 << 10;
/// Other threads were the last to read a chunk, so its lines are asked for this far ahead.
const LOOK_AHEAD_BYTES: usize = 1024;
/// Several busy frames. More would take the staging memory that uploads need.
const STAGED_CHUNKS: usize = 64;
/// As many as two busy frames fill. Fresh memory would have to be faulted in.
const SPARE_CHUNKS: usize = 24;

enum Chunk {
    Staged {
        _loan: Loan,
        _counted: Arc<()>,
    },
    /// Room that goes back to its gatherer.
    Own(Vec<u64>, mpsc::SyncSender<Vec<u64>>),
}

impl Drop for Chunk {
    fn drop(&mut self) {
        if let Self::Own(words, back) = self {
            let _ = back.try_send(take(words));
        }
    }
}

pub struct Gatherer {
    chunk: Option<Arc<Chunk>>,
    is_staged: bool,
    /// The chunk's memory. The next five fields are offsets in it, in rising order.
    start: *mut u8,
    /// Where the batch's records start.
    first: usize,
    /// Where those start that the link has not been told of.
    sent: usize,
    used: usize,
    /// Up to here, a record needs nothing but to be written.
    limit: usize,
    capacity: usize,
    unsent_records: u64,
    /// The batch's records in earlier chunks.
    runs: Vec<Run>,
    run_bytes: usize,
    tails: Vec<Arc<Piece>>,
    tail_bytes: usize,
    staged_chunks: Arc<()>,
    spares: (mpsc::SyncSender<Vec<u64>>, mpsc::Receiver<Vec<u64>>),
    store: Arc<Store>,
}

// SAFETY: `start` points into the chunk, which no thread owns.
unsafe impl Send for Gatherer {}

impl Gatherer {
    pub fn new(store: Arc<Store>) -> Self {
        Self {
            chunk: None,
            is_staged: false,
            start: std::ptr::null_mut(),
            first: 0,
            sent: 0,
            used: 0,
            limit: 0,
            capacity: 0,
            unsent_records: 0,
            runs: Vec::new(),
            run_bytes: 0,
            tails: Vec::new(),
            tail_bytes: 0,
            staged_chunks: Arc::default(),
            spares: mpsc::sync_channel(SPARE_CHUNKS),
            store,
        }
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.run_bytes + self.used - self.first >= FULL_BYTES || self.tail_bytes >= FULL_TAIL_BYTES
    }

    /// Adds a call of one of the usual lengths, which takes a few moves, if there is room. Says whether it did.
    /// `deliver` makes the call on a line that will not read it from the chunk.
    #[inline(always)]
    pub fn send_usual<C: Call>(
        &mut self,
        call: &C,
        tail: &[u8],
        line: &mut Line,
        deliver: impl FnOnce(&mut Line),
    ) -> bool {
        let element = const { if let TailShape::List(element) = C::INFO.tail { element.size() } else { 0 } };
        let has_words = element == size_of::<u32>();
        let is_written = match tail.len() {
            length if length == element => self.write_if_room(call, &tail[..element]),
            8 if has_words => self.write_if_room(call, &tail[..8]),
            16 if has_words => self.write_if_room(call, &tail[..16]),
            64 if has_words => self.write_if_room(call, &tail[..64]),
            _ => false,
        };
        if is_written && !self.is_staged {
            deliver(line);
        }
        is_written
    }

    /// The same for any call.
    #[inline(always)]
    pub fn send<C: Call>(&mut self, call: &C, tail: &[u8], line: &mut Line, deliver: impl FnOnce(&mut Line)) {
        let header = Header::new(C::INFO.opcode, size_of::<C>() + tail.len(), false);
        self.make_room(header, line);
        // The processor finds the pattern of a longer copy by itself.
        let ahead = self.start.wrapping_add(self.used + LOOK_AHEAD_BYTES);
        (0..tail.len().min(LOOK_AHEAD_BYTES))
            .step_by(64)
            .for_each(|line| prefetch_to_write(ahead.wrapping_add(line + 64)));
        // SAFETY: the room has just been made.
        unsafe { self.write(header, call, tail) };
        if !self.is_staged {
            deliver(line);
        }
        if self.used >= self.limit {
            self.hand_over(line);
        }
    }

    /// Adds a call for the journal alone, after `line` has had all that came before. Its tail is kept apart.
    pub fn note<C: Call>(&mut self, call: &C, tail: Option<Arc<Piece>>, line: &mut Line) {
        let reference = tail.as_ref().map(|_| Staged::default());
        let reference = reference.as_slice().as_bytes();
        let header = Header::new(C::INFO.opcode, size_of::<C>() + reference.len(), tail.is_some());
        self.hand_over(line);
        self.make_room(header, line);
        // SAFETY: the room has just been made.
        unsafe { self.write(header, call, reference) };
        (self.sent, self.unsent_records) = (self.used, 0);
        self.tail_bytes += tail.as_ref().map_or(0, |tail| tail.len());
        self.tails.extend(tail);
    }

    /// Tells `line` of the staged records that it has not had. It comes before any other use of its pipe.
    #[inline]
    pub fn hand_over(&mut self, line: &mut Line) {
        let (unsent, count) = (self.sent..self.used, take(&mut self.unsent_records));
        (self.sent, self.limit) = (self.used, self.capacity.min(self.used + UNSENT_BYTES));
        if self.is_staged
            && !unsent.is_empty()
            && let Some(link) = line.pipe.staged_records()
        {
            // SAFETY: these bytes of the chunk have been written, and stay as they are.
            link.send_records(unsafe { Bulk::from_raw(self.start.add(unsent.start), unsent.len()) }, count);
        }
    }

    #[inline(always)]
    fn write_if_room<C: Call>(&mut self, call: &C, tail: &[u8]) -> bool {
        let header = Header::new(C::INFO.opcode, size_of::<C>() + tail.len(), false);
        let has_room = self.used + header.length as usize <= self.limit;
        if has_room {
            // SAFETY: there is room.
            unsafe { self.write(header, call, tail) };
        }
        has_room
    }

    /// # Safety
    /// The header is that of this call and tail, and the chunk has room for its length.
    #[inline(always)]
    unsafe fn write<C: Call>(&mut self, header: Header, call: &C, tail: &[u8]) {
        let length = header.length as usize;
        // SAFETY: the record fits, and all of its bytes are written: the last word first, for the padding's sake.
        unsafe {
            let start = self.start.add(self.used);
            prefetch_to_write(start.wrapping_add(LOOK_AHEAD_BYTES));
            if header.padding != 0 {
                start.add(length - 8).cast::<u64>().write(0);
            }
            start.cast::<Header>().write(header);
            let payload = start.add(size_of::<Header>());
            payload.copy_from_nonoverlapping(call.as_bytes().as_ptr(), size_of::<C>());
            payload.add(size_of::<C>()).copy_from_nonoverlapping(tail.as_ptr(), tail.len());
        }
        self.used += length;
        self.unsent_records += 1;
    }

    #[inline(always)]
    fn make_room(&mut self, header: Header, line: &mut Line) {
        if self.used + header.length as usize > self.capacity {
            self.start_chunk(CHUNK_BYTES.max(header.length as usize), line);
        }
    }

    #[inline(never)]
    fn start_chunk(&mut self, capacity: usize, line: &mut Line) {
        self.hand_over(line);
        self.end_run();
        let may_stage = Arc::strong_count(&self.staged_chunks) <= STAGED_CHUNKS && line.pipe.staged_records().is_some();
        let (chunk, start) = match may_stage.then(|| line.lend(capacity)).flatten() {
            Some((block, loan)) => {
                (Chunk::Staged { _loan: loan, _counted: Arc::clone(&self.staged_chunks) }, block.start().as_ptr())
            }
            None => {
                let mut words = self.spares.1.try_recv().unwrap_or_default();
                words.reserve_exact(capacity / 8);
                let start = words.as_mut_ptr().cast();
                (Chunk::Own(words, self.spares.0.clone()), start)
            }
        };
        self.is_staged = matches!(chunk, Chunk::Staged { .. });
        (self.chunk, self.start, self.capacity) = (Some(Arc::new(chunk)), start, capacity);
        (self.first, self.sent, self.used, self.limit) = (0, 0, 0, UNSENT_BYTES);
    }

    fn end_run(&mut self) {
        let run = std::mem::replace(&mut self.first, self.used)..self.used;
        let Some(chunk) = self.chunk.clone().filter(|_| !run.is_empty()) else { return };
        // SAFETY: the chunk keeps these bytes, and they are not written again.
        let records =
            unsafe { self.store.borrow(chunk, Bulk::from_raw(self.start.add(run.start), run.len()), Life::Fleeting) };
        self.runs.push(Run { records, is_shared: self.is_staged });
        self.run_bytes += run.len();
    }

    /// Ends the batch, all of which `line` then has, and starts another.
    pub fn finish(&mut self, line: &mut Line, number: u64, preludes: Vec<Prelude>, ending: Ending) -> Batch {
        self.hand_over(line);
        self.end_run();
        (self.run_bytes, self.tail_bytes) = (0, 0);
        Batch { number, preludes, runs: take(&mut self.runs), tails: take(&mut self.tails), ending }
    }

    /// Drops the batch and the chunk, without a lock that a forked child may have inherited held.
    pub fn abandon(&mut self, is_inherited: bool) {
        let kept = (self.chunk.take(), take(&mut self.runs), take(&mut self.tails));
        if is_inherited {
            std::mem::forget(kept);
        }
        (self.first, self.sent, self.used, self.limit, self.capacity) = (0, 0, 0, 0, 0);
        (self.is_staged, self.run_bytes, self.tail_bytes) = (false, 0, 0);
    }
}
