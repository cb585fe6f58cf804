//! Records as the journal keeps them.

use std::io;
use std::sync::{Arc, OnceLock};

use mgpipe_core::calls::{self, Handler};
use mgpipe_core::record::{self, Header, Staged, Staging};
use mgpipe_core::resource::{BufferRange, Region};
use mgpipe_core::{Bulk, Format};
use mgpipe_transport::plane::Aligned;

use crate::maps::{Prelude, Return};
use crate::store::Piece;
use crate::texels;
use crate::tracker::Reads;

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

/// Whole records, one after another.
pub struct Run {
    pub records: Arc<Piece>,
    /// Whether a server can write there, so that only a copy may be decoded.
    pub is_shared: bool,
}

impl Run {
    fn view<T>(&self, copy: &mut Aligned, reader: impl FnOnce(&[u8]) -> T) -> io::Result<T> {
        if !self.is_shared {
            return self.records.view(reader);
        }
        let copy = copy.first(self.records.len());
        self.records.read(0, copy).map(|()| reader(copy))
    }
}

pub struct Batch {
    /// From 1.
    pub number: u64,
    pub preludes: Vec<Prelude>,
    pub runs: Vec<Run>,
    /// The tails of the records that are marked as staged, in order.
    pub tails: Vec<Arc<Piece>>,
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
        let pieces = self.tails.iter().chain(self.runs.iter().map(|run| &run.records));
        size_of::<Self>() + pieces.map(|piece| size_of::<Piece>() + piece.len()).sum::<usize>()
    }

    /// Shows `visit` each record, with its tail if that is apart. `copy` is room to work in.
    #[inline]
    pub fn each(
        &self,
        copy: &mut Aligned,
        mut visit: impl FnMut(&[u8], Option<&Arc<Piece>>) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut tails = self.tails.iter();
        let mut visit_all = |mut rest: &[u8]| {
            while let Some(length) = record::peek_length(rest, rest.len()).map_err(io::Error::other)? {
                let (record, after) = rest.split_at(length);
                let is_staged = record[std::mem::offset_of!(Header, staged)] != 0;
                visit(record, if is_staged { tails.next() } else { None })?;
                rest = after;
            }
            Ok(())
        };
        self.runs.iter().try_for_each(|run| run.view(copy, &mut visit_all)?)
    }

    /// Makes the batch's calls again.
    pub fn deliver<H: Handler<Outcome = ()> + ?Sized>(&self, handler: &mut H) -> io::Result<()> {
        self.preludes.iter().try_for_each(|prelude| prelude.deliver(handler))?;
        self.each(&mut Aligned::default(), |record, tail| match tail {
            Some(tail) => tail.view(|tail| decode(record, tail, handler))?,
            None => decode(record, &[], handler),
        })
    }
}
