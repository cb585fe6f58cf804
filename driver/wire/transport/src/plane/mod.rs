//! The two data planes. Records are the same bytes on both, and in both directions.

pub mod blobs;
pub mod compression;
pub mod memory;
pub mod packet;
pub mod stream;

use mgpipe_core::record::{Header, Payload, Staged};
use mgpipe_core::{Bulk, limits};
use mgpipe_ring::Producer;
use zerocopy::IntoBytes;

/// The link's own record, with no payload, under an opcode that no catalogue uses. It ends a frame in the server's status.
pub const FRAME_MARK: Header = Header::new(u16::MAX, 0, false);

/// Another of the link's own. Its staged tail is whole records of the catalogue, to be run in its place.
pub const STAGED_RECORDS: u16 = u16::MAX - 1;

/// The longest record on a stream, where bulk data travels inside its record.
pub const STREAM_RECORD_BYTES: usize = limits::RECORD_BYTES + limits::BULK_BYTES;

/// Up to this length, moving a record a word at a time costs less than a call of `memcpy`.
const SHORT_RECORD_BYTES: usize = 64;

/// A record that has not been written yet.
#[derive(Clone, Copy)]
pub struct Outgoing<'a> {
    pub header: Header,
    pub payload: &'a [u8],
    pub tail: Bulk<'a>,
}

impl<'a> Outgoing<'a> {
    #[inline]
    pub fn new<P: Payload>(call: &'a P, tail: Bulk<'a>) -> Self {
        Self { header: Header::new(P::INFO.opcode, size_of::<P>() + tail.len(), false), payload: call.as_bytes(), tail }
    }

    pub fn frame_mark() -> Self {
        Self { header: FRAME_MARK, payload: &[], tail: Bulk::from(&[][..]) }
    }

    /// It must go [by reference](Self::by_reference).
    pub fn staged_records(records: Bulk<'a>) -> Self {
        Self { header: Header::new(STAGED_RECORDS, records.len(), false), payload: &[], tail: records }
    }

    /// The same record, with a reference in place of its tail.
    pub fn by_reference(self, staged: &'a Staged) -> Self {
        let header = Header::new(self.header.opcode, self.payload.len() + size_of::<Staged>(), true);
        Self { header, tail: staged.as_bytes().into(), ..self }
    }

    /// Commits the record to a ring.
    #[inline(always)]
    pub fn push_to(self, ring: &mut Producer) -> Result<(), mgpipe_ring::Error> {
        let mut reservation = ring.reserve(self.header.tag(), self.payload.len() + self.tail.len())?;
        reservation.write(0, self.payload);
        reservation.write(self.payload.len(), own_bytes(self.tail));
        reservation.commit();
        Ok(())
    }

    /// Adds the record to a batch.
    pub fn append_to(self, batch: &mut Vec<u8>) {
        batch.extend_from_slice(self.header.as_bytes());
        batch.extend_from_slice(self.payload);
        self.tail.append_to(batch);
        batch.resize(batch.len() + usize::from(self.header.padding), 0);
    }
}

/// Outgoing bulk data as a slice, only to be copied from.
#[inline]
pub fn own_bytes(bulk: Bulk<'_>) -> &[u8] {
    // SAFETY: a `Bulk` is readable for its lifetime, and what an end sends is memory that only that end writes.
    unsafe { std::slice::from_raw_parts(bulk.as_ptr(), bulk.len()) }
}

/// Private bytes that start on a multiple of 8, as decoding needs.
#[derive(Default)]
pub struct Aligned(Vec<u64>);

impl Aligned {
    /// The first `len` bytes. Growing keeps what is there.
    #[inline]
    pub fn first(&mut self, len: usize) -> &mut [u8] {
        if len > self.0.len() * 8 {
            self.0.resize(len.div_ceil(8), 0);
        }
        &mut self.0.as_mut_bytes()[..len]
    }

    /// Copies a record out of its ring, unless it is longer than the protocol allows.
    #[inline]
    pub fn copy(&mut self, record: &mgpipe_ring::Record) -> Result<&[u8], mgpipe_core::record::DecodeError> {
        let (length, limit) = (size_of::<Header>() + record.payload_len(), limits::RECORD_BYTES);
        if length > limit {
            return Err(mgpipe_core::record::DecodeError::TooLong { length, limit });
        }
        let bytes = self.first(length);
        let (header, payload) = bytes.split_at_mut(size_of::<Header>());
        header.copy_from_slice([length as u32, record.tag()].as_bytes());
        if length <= SHORT_RECORD_BYTES {
            let words = payload.as_chunks_mut::<8>().0.iter_mut();
            words.enumerate().for_each(|(index, word)| record.read(8 * index, word));
        } else {
            record.read(0, payload);
        }
        Ok(bytes)
    }
}
