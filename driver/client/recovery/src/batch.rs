//! Runs of records, as the sender gathers them and as the journal keeps them.

use std::io;
use std::sync::{Arc, OnceLock, mpsc};

use mgpipe_core::calls::{self, Call, Handler};
use mgpipe_core::record::{self, Header, Staged, Staging, TailShape};
use mgpipe_core::resource::{BufferRange, Region};
use mgpipe_core::zerocopy::IntoBytes;
use mgpipe_core::{Bulk, Format};

use crate::maps::{Prelude, Return};
use crate::store::{Life, Piece, Store};
use crate::texels;
use crate::tracker::Reads;

/// A batch is published at about this size, at which that costs a record under an instruction.
const FULL_BYTES: usize = 64 << 10;
/// Room for the record that fills a batch, unless that is a long one.
const CAPACITY_BYTES: usize = FULL_BYTES + (4 << 10);
/// It is also published once it has this much bulk data.
const FULL_TAIL_BYTES: usize = 1 << 20;
/// As many as two busy frames fill. Fresh memory would have to be faulted in.
const SPARE_BUFFERS: usize = 24;

/// As much of a buffer or an image as one read carries.
#[derive(Clone, Copy)]
pub enum Place {
    Bytes(BufferRange),
    Texels { region: Region, format: Format, sample: Option<u8> },
}

/// Contents that a checkpoint reads back.
pub struct Saved {
    pub place: Place,
    /// `None` is a read that failed.
    pub bytes: Arc<OnceLock<Option<Arc<Piece>>>>,
}

impl Saved {
    pub fn all(reads: &Reads) -> Vec<Self> {
        let ranges = reads.ranges.iter().flat_map(|&range| texels::pieces(range)).map(Place::Bytes);
        let bands = reads.layers.iter().flat_map(|&(layer, shape)| {
            let (format, sample) = (shape.format, move |index| (shape.samples > 1).then_some(index));
            let samples =
                move |region| (0..shape.samples).map(move |it| Place::Texels { region, format, sample: sample(it) });
            texels::bands(format, layer).flat_map(samples)
        });
        ranges.chain(bands).map(|place| Self { place, bytes: Arc::default() }).collect()
    }
}

/// A call whose answer the program waits for.
#[derive(Clone, Copy)]
pub struct Question {
    pub slot: u32,
    /// Tells it from the slot's other uses.
    pub ticket: u64,
    /// Whether it is the batch's last record. Otherwise it is for one server alone.
    pub is_repeatable: bool,
}

/// What is known of a batch as it ends, and what follows its records, in this order.
#[derive(Default)]
pub struct Ending {
    /// The latest batch that the program may have known to be finished, if it has written with no synchronisation.
    pub relies_on: u64,
    pub question: Option<Question>,
    pub saved: Vec<Saved>,
    pub returns: Vec<Return>,
    /// The serial of the program's latest flush, if there is a flush here.
    pub flush: Option<u64>,
}

pub struct Batch {
    /// From 1.
    pub number: u64,
    pub preludes: Vec<Prelude>,
    records: Arc<Piece>,
    /// The tails of the records that are marked as staged, in order.
    tails: Vec<Arc<Piece>>,
    pub ending: Ending,
}

/// The tail of the record at hand.
struct Tail<'a>(&'a [u8]);

impl Staging for Tail<'_> {
    fn resolve(&self, _: Staged) -> Option<Bulk<'_>> {
        Some(self.0.into())
    }
}

/// Hands one of a batch's records to `handler`, with `tail` if it is staged.
#[inline]
pub fn decode<H: Handler + ?Sized>(record: &[u8], tail: &[u8], handler: &mut H) -> io::Result<H::Outcome> {
    calls::decode(record, &Tail(tail), handler).map_err(io::Error::other)
}

impl Batch {
    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + size_of::<Piece>()
            + self.tails.iter().chain([&self.records]).map(|it| it.len()).sum::<usize>()
    }

    /// Shows `visit` each record, with its tail if that is apart.
    #[inline]
    pub fn each(&self, mut visit: impl FnMut(&[u8], Option<&Arc<Piece>>) -> io::Result<()>) -> io::Result<()> {
        let mut tails = self.tails.iter();
        self.records.view(|mut rest| {
            while let Some(length) = record::peek_length(rest, rest.len()).map_err(io::Error::other)? {
                let (record, after) = rest.split_at(length);
                let is_staged = record[std::mem::offset_of!(Header, staged)] != 0;
                visit(record, if is_staged { tails.next() } else { None })?;
                rest = after;
            }
            Ok(())
        })?
    }

    /// Makes the batch's calls again.
    pub fn deliver<H: Handler<Outcome = ()> + ?Sized>(&self, handler: &mut H) -> io::Result<()> {
        self.preludes.iter().try_for_each(|prelude| prelude.deliver(handler))?;
        self.each(|record, tail| match tail {
            Some(tail) => tail.view(|tail| decode(record, tail, handler))?,
            None => decode(record, &[], handler),
        })
    }
}

/// Words that go back to their gatherer when they are dropped.
struct Spare(Vec<u64>, mpsc::SyncSender<Vec<u64>>);

impl Drop for Spare {
    fn drop(&mut self) {
        self.0.clear();
        let _ = self.1.try_send(std::mem::take(&mut self.0));
    }
}

/// The batch that is being gathered.
pub struct Gatherer {
    words: Vec<u64>,
    tails: Vec<Arc<Piece>>,
    tail_bytes: usize,
    spares: (mpsc::SyncSender<Vec<u64>>, mpsc::Receiver<Vec<u64>>),
}

impl Gatherer {
    pub fn new() -> Self {
        Self { words: Vec::new(), tails: Vec::new(), tail_bytes: 0, spares: mpsc::sync_channel(SPARE_BUFFERS) }
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.words.len() >= FULL_BYTES / 8 || self.tail_bytes >= FULL_TAIL_BYTES
    }

    #[inline(always)]
    pub fn push<C: Call>(&mut self, call: &C, tail: &[u8]) {
        self.words.reserve(1 + (size_of::<C>() + tail.len()).div_ceil(8));
        // SAFETY: the room has just been made.
        unsafe { self.write(Header::new(C::INFO.opcode, size_of::<C>() + tail.len(), false), call, tail) }
    }

    /// Adds a call of one of the usual lengths, which takes a few moves, unless the batch is full. Says whether it did.
    #[inline(always)]
    pub fn push_usual<C: Call>(&mut self, call: &C, tail: &[u8]) -> bool {
        let element = const { if let TailShape::List(element) = C::INFO.tail { element.size() } else { 0 } };
        let has_words = element == size_of::<u32>();
        match tail.len() {
            length if length == element => self.push_if_room(call, &tail[..element]),
            8 if has_words => self.push_if_room(call, &tail[..8]),
            16 if has_words => self.push_if_room(call, &tail[..16]),
            64 if has_words => self.push_if_room(call, &tail[..64]),
            _ => false,
        }
    }

    #[inline(always)]
    fn push_if_room<C: Call>(&mut self, call: &C, tail: &[u8]) -> bool {
        let header = Header::new(C::INFO.opcode, size_of::<C>() + tail.len(), false);
        let has_room = self.words.len() + header.length as usize / 8 <= self.words.capacity();
        if has_room {
            // SAFETY: there is room.
            unsafe { self.write(header, call, tail) };
        }
        has_room
    }

    pub fn push_apart<C: Call>(&mut self, call: &C, tail: Arc<Piece>) {
        let header = Header::new(C::INFO.opcode, size_of::<C>() + size_of::<Staged>(), true);
        self.words.reserve(header.length as usize / 8);
        // SAFETY: the room has just been made.
        unsafe { self.write(header, call, Staged::default().as_bytes()) };
        self.tail_bytes += tail.len();
        self.tails.push(tail);
    }

    /// # Safety
    /// The header is that of this call and tail, and there is spare capacity for its length.
    #[inline(always)]
    unsafe fn write<C: Call>(&mut self, header: Header, call: &C, tail: &[u8]) {
        let (length, words) = (self.words.len(), header.length as usize / 8);
        // SAFETY: the record fits, and all of its bytes are written: the last word first, for the padding's sake.
        unsafe {
            let start = self.words.as_mut_ptr().add(length);
            if header.padding != 0 {
                start.add(words - 1).write(0);
            }
            start.cast::<Header>().write(header);
            let payload = start.add(1).cast::<u8>();
            payload.copy_from_nonoverlapping(call.as_bytes().as_ptr(), size_of::<C>());
            payload.add(size_of::<C>()).copy_from_nonoverlapping(tail.as_ptr(), tail.len());
            self.words.set_len(length + words);
        }
    }

    /// Ends the batch, and starts another.
    pub fn finish(&mut self, store: &Arc<Store>, number: u64, preludes: Vec<Prelude>, ending: Ending) -> Batch {
        let records = if self.words.len() < FULL_BYTES / 8 / 2 {
            store.keep(self.words.drain(..).collect(), Life::Fleeting)
        } else {
            let next = self.spares.1.try_recv().unwrap_or_else(|_| Vec::with_capacity(CAPACITY_BYTES / 8));
            let full = Spare(std::mem::replace(&mut self.words, next), self.spares.0.clone());
            let (start, length) = (full.0.as_ptr().cast(), full.0.as_bytes().len());
            // SAFETY: a vector's items stay where they are when it moves.
            unsafe { store.borrow(full, Bulk::from_raw(start, length), Life::Fleeting) }
        };
        self.tail_bytes = 0;
        Batch { number, preludes, records, tails: std::mem::take(&mut self.tails), ending }
    }

    /// Drops the records, without a lock that a forked child may have inherited held.
    pub fn abandon(&mut self, is_inherited: bool) {
        self.words.clear();
        self.tail_bytes = 0;
        let tails = std::mem::take(&mut self.tails);
        if is_inherited {
            std::mem::forget(tails);
        }
    }
}
