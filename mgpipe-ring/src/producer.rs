//! The writing end of a ring.

use core::sync::atomic::Ordering;

use crate::layout::{Error, HEADER_SIZE, Parts, WRAP};
use crate::memory::{Payload, Region};

/// The consumer's cache still has the lines from the last lap, and a store waits until they have been taken from it.
const LOOK_AHEAD: usize = 1024;
/// What one hint covers.
const LINE: usize = 64;

/// The writing end of a ring: [`reserve`](Self::reserve), fill and commit any number of records, then
/// [`publish`](Self::publish) them together.
///
/// A *position* counts the bytes that have gone through the ring since it was made.
#[derive(Debug)]
pub struct Producer<'memory> {
    ring: Parts<'memory>,
    /// The end of the last committed record.
    position: u64,
    /// Records up to here are known to fit without wrapping, so writing them touches no shared cursor.
    limit: u64,
    published: u64,
    /// The consumer's cursor, when it was last read.
    released: u64,
    /// A lap may end once it is this long.
    lap: usize,
    /// Where the latest lap began, if the one before ended early and no reservation has failed for that.
    early_start: Option<u64>,
}

impl<'memory> Producer<'memory> {
    /// Takes the writing end of the ring in `region`: [`ring_size`](crate::ring_size) bytes that began as zeros.
    ///
    /// # Errors
    ///
    /// [`Error::Layout`].
    pub fn new(region: Region<'memory>) -> Result<Self, Error> {
        let ring = Parts::new(region).ok_or(Error::Layout)?;
        Ok(Self { lap: ring.capacity(), ring, position: 0, limit: 0, published: 0, released: 0, early_start: None })
    }

    /// Returns to the start of the ring after about `bytes` whenever the consumer is keeping up, so that the rest
    /// stays out of memory and out of the caches. The length doubles each time that this leaves the producer short of
    /// room. Positions count the bytes that are skipped.
    #[must_use]
    pub fn with_short_laps(self, bytes: usize) -> Self {
        Self { lap: bytes.clamp(1, self.ring.capacity()), ..self }
    }

    /// The longest payload that a record can have.
    #[inline]
    pub fn max_payload(&self) -> usize {
        self.ring.max_payload()
    }

    /// Whether [`reserve`](Self::reserve) is sure to succeed for `len` bytes, without a look at the consumer.
    #[inline(always)]
    pub fn has_room(&self, len: usize) -> bool {
        len <= self.max_payload() && self.position + (HEADER_SIZE + len.next_multiple_of(8)) as u64 <= self.limit
    }

    /// Sets aside a record for `len` bytes of payload, which is padded with zeros to a multiple of 8.
    ///
    /// # Errors
    ///
    /// [`Error::Full`], [`Error::TooLarge`], [`Error::Corrupt`], or [`Error::Closed`] in place of `Full` if the
    /// consumer has closed.
    #[inline(always)]
    pub fn reserve(&mut self, tag: u32, len: usize) -> Result<Reservation<'_>, Error> {
        if len > self.max_payload() {
            return Err(Error::TooLarge);
        }
        let size = HEADER_SIZE + len.next_multiple_of(8);
        let end = |position| position + size as u64;
        if end(self.position) > self.limit {
            self.make_room(size)?;
        }
        let record = self.ring.records.get(self.ring.offset(self.position), size).ok_or(Error::Corrupt)?;
        record.prefetch_to_write(LOOK_AHEAD);
        // The processor finds the pattern of a longer copy by itself.
        let mut line = LINE;
        while line < size.min(LOOK_AHEAD + LINE) {
            record.prefetch_to_write(LOOK_AHEAD + line);
            line += LINE;
        }
        if !len.is_multiple_of(8) {
            record.write(size - 8, &[0; 8]);
        }
        record.write(0, &(u64::from(tag) << 32 | size as u64).to_le_bytes());
        let payload = record.get(HEADER_SIZE, len).ok_or(Error::Corrupt)?;
        Ok(Reservation { payload, end: end(self.position), position: &mut self.position })
    }

    /// Reserves, fills and commits one record.
    ///
    /// # Errors
    ///
    /// As for [`reserve`](Self::reserve).
    #[inline]
    pub fn push(&mut self, tag: u32, payload: &[u8]) -> Result<(), Error> {
        let mut reservation = self.reserve(tag, payload.len())?;
        reservation.write(0, payload);
        reservation.commit();
        Ok(())
    }

    /// Shows the consumer every committed record, and says whether any was new. If so, ring its doorbell.
    #[inline]
    pub fn publish(&mut self) -> bool {
        if self.published == self.position {
            return false;
        }
        self.published = self.position;
        // Pairs with the load in `Consumer::refill`: the records are written before they are read.
        self.ring.producer.cursor.store(self.position as u32, Ordering::Release);
        true
    }

    /// The position after the last committed record.
    #[inline]
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The bytes committed since the last [`publish`](Self::publish).
    #[inline]
    pub fn unpublished(&self) -> usize {
        (self.position - self.published) as usize
    }

    /// The position up to which the consumer is done with the records, and with any memory that they name.
    ///
    /// # Errors
    ///
    /// [`Error::Corrupt`] if the consumer went backwards, or past what was published.
    #[inline]
    pub fn released(&mut self) -> Result<u64, Error> {
        // Pairs with the store in `Consumer::release`: the records are read before they are overwritten.
        let cursor = self.ring.consumer.cursor.load(Ordering::Acquire);
        let released = self.released + u64::from(cursor.wrapping_sub(self.released as u32));
        if released > self.published {
            return Err(Error::Corrupt);
        }
        self.released = released;
        Ok(released)
    }

    /// Publishes, and tells the consumer that nothing follows. Ring its doorbell afterwards.
    pub fn close(mut self) {
        self.publish();
        // Pairs with the load in `Consumer::refill`: whoever sees the close sees the last cursor.
        self.ring.producer.closed.store(1, Ordering::Release);
    }

    /// Moves `limit` at least `size` bytes past `position`, wrapping if need be.
    #[cold]
    fn make_room(&mut self, size: usize) -> Result<(), Error> {
        let (capacity, released) = (self.ring.capacity(), self.released()?);
        let free_until = released + capacity as u64;
        let offset = self.ring.offset(self.position);
        // What the consumer has released of this lap is all the room that the next begins with.
        let free_at_start = released.saturating_sub(self.position - offset as u64) as usize;
        let ends_early = self.lap < capacity && offset + size > self.lap && free_at_start >= size.max(self.lap / 2);
        let skipped = if ends_early || size > capacity - offset { capacity - offset } else { 0 };
        if self.position + (skipped + size) as u64 > free_until {
            if self.early_start.take().is_some_and(|start| released < start) {
                self.lap = capacity.min(2 * self.lap);
            }
            let closed = self.ring.consumer.closed.load(Ordering::Relaxed) != 0;
            return Err(if closed { Error::Closed } else { Error::Full });
        }
        if skipped != 0 {
            self.ring.records.write(offset, &WRAP.to_le_bytes());
            self.position += skipped as u64;
            self.early_start = ends_early.then_some(self.position);
        }
        let offset = self.ring.offset(self.position);
        let next_look = (offset + size).max(self.lap).max(offset + self.lap / 4).min(capacity);
        self.limit = free_until.min(self.position + (next_look - offset) as u64);
        Ok(())
    }
}

/// A record being filled. Dropping it uncommitted abandons it.
#[derive(Debug)]
#[must_use = "a reservation becomes a record only when it is committed"]
pub struct Reservation<'producer> {
    payload: Region<'producer>,
    end: u64,
    position: &'producer mut u64,
}

impl Reservation<'_> {
    /// Copies `bytes` into the payload at `offset`.
    ///
    /// # Panics
    ///
    /// If they do not fit in the length reserved.
    #[inline]
    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.payload.write(offset, bytes);
    }

    /// The payload's memory, for filling it in place.
    #[inline]
    pub fn payload(&mut self) -> Payload<'_> {
        self.payload.into()
    }

    /// Adds the record to the next batch.
    #[inline]
    pub fn commit(self) {
        *self.position = self.end;
    }
}
