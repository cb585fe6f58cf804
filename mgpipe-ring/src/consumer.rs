//! The reading end of a ring.

use core::sync::atomic::Ordering;

use crate::layout::{Error, HEADER_SIZE, Parts, WRAP};
use crate::memory::{Payload, Region};

/// Each header says where the next is, so the processor cannot overlap their cache misses unless it is told to.
const LOOK_AHEAD: usize = 1024;
/// What one prefetch brings in.
const PREFETCH_BYTES: usize = 64;

/// The reading end of a ring: [`pop`](Self::pop) any number of records, then [`release`](Self::release) them together.
#[derive(Debug)]
pub struct Consumer<'memory> {
    ring: Parts<'memory>,
    /// Published bytes that start at the position and do not wrap. One bound then serves every check of a record.
    window: Region<'memory>,
    /// The end of the last popped record.
    position: u64,
    /// The producer's cursor, when it was last read.
    published: u64,
    released: u64,
}

impl<'memory> Consumer<'memory> {
    /// Takes the reading end of the ring in `region`: [`ring_size`](crate::ring_size) bytes that began as zeros.
    ///
    /// # Errors
    ///
    /// [`Error::Layout`].
    pub fn new(region: Region<'memory>) -> Result<Self, Error> {
        let (ring, window) = Parts::new(region).zip(region.get(0, 0)).ok_or(Error::Layout)?;
        Ok(Self { ring, window, position: 0, published: 0, released: 0 })
    }

    /// The next published record, or `None` if there is none yet.
    ///
    /// # Errors
    ///
    /// [`Error::Corrupt`], or [`Error::Closed`] once the producer has closed and every record has been popped.
    #[inline]
    pub fn pop(&mut self) -> Result<Option<Record<'_>>, Error> {
        loop {
            if self.window.len() < HEADER_SIZE && !self.move_window()? {
                return Ok(None);
            }
            if self.window.len() > LOOK_AHEAD {
                self.window.prefetch(LOOK_AHEAD);
            }
            let mut header = [0; HEADER_SIZE];
            self.window.read(0, &mut header);
            let header = u64::from_le_bytes(header);
            let (size, tag) = (header as u32, (header >> 32) as u32);
            let len = (size as usize).wrapping_sub(HEADER_SIZE);
            if len.is_multiple_of(8)
                && len <= self.ring.max_payload()
                && let Some(payload) = self.window.get(HEADER_SIZE, len)
                && let Some(rest) = self.window.get(size as usize, self.window.len() - size as usize)
            {
                (self.window, self.position) = (rest, self.position + u64::from(size));
                return Ok(Some(Record { tag, payload }));
            }
            let lap_end = self.position + (self.ring.capacity() - self.ring.offset(self.position)) as u64;
            if size != WRAP || lap_end > self.published {
                return Err(Error::Corrupt);
            }
            (self.window, self.position) = (self.window.get(0, 0).ok_or(Error::Corrupt)?, lap_end);
        }
    }

    /// Copies published records into `buffer` in one move, and pops each as it is taken from the result. For short records
    /// this costs less than a copy of each. A record that does not fit, a corrupt one and a lap's end are left for
    /// [`pop`](Self::pop).
    ///
    /// # Errors
    ///
    /// As for [`pop`](Self::pop).
    #[inline]
    pub fn pop_copies<'a>(&'a mut self, buffer: &'a mut [u8]) -> Result<Copies<'a, 'memory>, Error> {
        let has_header = self.window.len() >= HEADER_SIZE || self.move_window()?;
        let len = if has_header { self.window.len().min(HEADER_SIZE + self.ring.max_payload()) } else { 0 };
        let len = len.min(buffer.len());
        self.window.read(0, &mut buffer[..len]);
        for offset in (len..self.window.len().min(2 * len)).step_by(PREFETCH_BYTES) {
            self.window.prefetch(offset);
        }
        Ok(Copies { consumer: self, rest: &buffer[..len], len })
    }

    /// Whether [`pop`](Self::pop) has something to report: a record, a close or an error.
    #[inline]
    pub fn is_ready(&mut self) -> bool {
        self.position != self.published || self.refill() != Ok(false)
    }

    /// Gives back the space of every popped record, and says whether there was any. If so, ring the producer's doorbell.
    #[inline]
    pub fn release(&mut self) -> bool {
        if self.released == self.position {
            return false;
        }
        self.released = self.position;
        // Pairs with the load in `Producer::released`: the records are read before they are overwritten.
        self.ring.consumer.cursor.store(self.position as u32, Ordering::Release);
        true
    }

    /// The bytes popped since the last [`release`](Self::release).
    #[inline]
    pub fn unreleased(&self) -> usize {
        (self.position - self.released) as usize
    }

    /// Tells the producer that no more room will come. Ring its doorbell afterwards.
    pub fn close(self) {
        self.ring.consumer.closed.store(1, Ordering::Relaxed);
    }

    /// Puts the window at the position, and says whether there is a header there.
    #[inline]
    fn move_window(&mut self) -> Result<bool, Error> {
        if self.position == self.published && !self.refill()? {
            return Ok(false);
        }
        let offset = self.ring.offset(self.position);
        let len = ((self.published - self.position) as usize).min(self.ring.capacity() - offset);
        self.window = self.ring.records.get(offset, len).filter(|_| len >= HEADER_SIZE).ok_or(Error::Corrupt)?;
        Ok(true)
    }

    /// Reads the producer's cursor, when every record before the last reading is popped, and says whether it moved.
    #[inline]
    fn refill(&mut self) -> Result<bool, Error> {
        // Pairs with the store in `Producer::close`. It is read first, so a close comes with the last cursor.
        let closed = self.ring.producer.closed.load(Ordering::Acquire) != 0;
        // Pairs with the store in `Producer::publish`: the records are written before they are read.
        let cursor = self.ring.producer.cursor.load(Ordering::Acquire);
        let fresh = cursor.wrapping_sub(self.position as u32) as usize;
        if fresh > self.ring.capacity() - self.unreleased() {
            return Err(Error::Corrupt);
        }
        self.published = self.position + fresh as u64;
        if fresh == 0 && closed { Err(Error::Closed) } else { Ok(fresh != 0) }
    }
}

/// Private copies of records, each with its header: its size and then its tag, as little-endian 32-bit words.
#[derive(Debug)]
pub struct Copies<'a, 'memory> {
    consumer: &'a mut Consumer<'memory>,
    rest: &'a [u8],
    /// How much was copied.
    len: usize,
}

impl<'a> Iterator for Copies<'a, '_> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let size = u32::from_le_bytes(*self.rest.first_chunk()?) as usize;
        let record;
        (record, self.rest) = self.rest.split_at_checked(size).filter(|_| size != 0 && size.is_multiple_of(8))?;
        Some(record)
    }
}

impl Drop for Copies<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        let (taken, Consumer { window, position, .. }) = (self.len - self.rest.len(), &mut *self.consumer);
        if let Some(rest) = window.get(taken, window.len() - taken) {
            (*window, *position) = (rest, *position + taken as u64);
        }
    }
}

/// A popped record. Its length and tag were read once and are fixed, but a hostile producer can still change its
/// payload: copy that out, then check the copy, then use the copy.
#[derive(Debug)]
pub struct Record<'consumer> {
    tag: u32,
    payload: Region<'consumer>,
}

impl Record<'_> {
    /// The word that the producer gave to [`Producer::reserve`](crate::Producer::reserve).
    #[inline]
    pub fn tag(&self) -> u32 {
        self.tag
    }

    /// The payload's length, padding included: a multiple of 8.
    #[inline]
    pub fn payload_len(&self) -> usize {
        self.payload.len()
    }

    /// The payload's memory, for handing to code that copies from it.
    #[inline]
    pub fn payload(&self) -> Payload<'_> {
        self.payload.into()
    }

    /// Copies out the bytes at `offset` in the payload.
    ///
    /// # Panics
    ///
    /// If they reach past [`payload_len`](Self::payload_len).
    #[inline]
    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        self.payload.read(offset, bytes);
    }
}
