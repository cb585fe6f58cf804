//! Where things lie in a ring's memory, and what can go wrong there.

use core::fmt;

use crate::memory::{AtomicU32, Region};

/// The distance kept between words with different writers. Processors fetch 64-byte lines in pairs.
pub const CACHE_LINE: usize = 128;

/// The bytes in front of each record's payload: its length and its tag.
pub const HEADER_SIZE: usize = 8;

/// Stands in for a length where the next record did not fit before the end, and so starts at the beginning.
pub(crate) const WRAP: u32 = u32::MAX;

/// One line for each end.
const CONTROL_SIZE: usize = 2 * CACHE_LINE;

/// The smallest ring holds two empty records. In the largest, the distance between 32-bit cursors is still certain.
const CAPACITIES: core::ops::RangeInclusive<usize> = 2 * HEADER_SIZE..=1 << 30;

/// The bytes of memory that a ring needs to hold `capacity` bytes of records.
///
/// `capacity` is a power of two from 16 bytes to 1 GiB. One record may take up to half of it.
pub const fn ring_size(capacity: usize) -> usize {
    CONTROL_SIZE + capacity
}

/// Why an operation on a ring did nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The memory is misaligned, or its size is not the one required.
    Layout,
    /// There is no room until the consumer releases more. Publish, wait and try again.
    Full,
    /// The record is longer than half the ring.
    TooLarge,
    /// The other end has closed, and nothing is left to read.
    Closed,
    /// The other end wrote a cursor or a length that cannot be right.
    Corrupt,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Layout => "the ring's memory is misaligned or has the wrong size",
            Self::Full => "the ring is full",
            Self::TooLarge => "the record is longer than half the ring",
            Self::Closed => "the other end of the ring has closed",
            Self::Corrupt => "the other end of the ring wrote an impossible cursor or record length",
        })
    }
}

impl core::error::Error for Error {}

/// The words that one end writes and the other only reads.
#[derive(Debug)]
pub(crate) struct Line<'memory> {
    /// The low 32 bits of the count of bytes that this end is done with.
    pub cursor: &'memory AtomicU32,
    /// Not zero once this end has closed.
    pub closed: &'memory AtomicU32,
}

/// A ring's memory, taken apart.
#[derive(Debug)]
pub(crate) struct Parts<'memory> {
    pub producer: Line<'memory>,
    pub consumer: Line<'memory>,
    pub records: Region<'memory>,
}

impl<'memory> Parts<'memory> {
    pub fn new(region: Region<'memory>) -> Option<Self> {
        let line = |offset| Some(Line { cursor: region.word(offset)?, closed: region.word(offset + 4)? });
        let capacity = region.len().checked_sub(CONTROL_SIZE)?;
        if !capacity.is_power_of_two() || !CAPACITIES.contains(&capacity) {
            return None;
        }
        Some(Self { producer: line(0)?, consumer: line(CACHE_LINE)?, records: region.get(CONTROL_SIZE, capacity)? })
    }

    #[inline]
    pub fn capacity(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub fn max_payload(&self) -> usize {
        self.capacity() / 2 - HEADER_SIZE
    }

    /// Where a free-running position falls in `records`.
    #[inline]
    pub fn offset(&self, position: u64) -> usize {
        position as usize & (self.capacity() - 1)
    }
}
