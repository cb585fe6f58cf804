//! The layout of a capture: a [`FileHeader`], then blocks of whole records.

use mgpipe_core::limits::{BULK_BYTES, PROTOCOL_VERSION, RECORD_BYTES};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The newest version of the format that this build reads, and the one that it writes.
pub const VERSION: u32 = 1;

pub(crate) const MAGIC: [u8; 8] = *b"MGPIPECP";

/// A writer ends a block once it holds this much.
pub const FULL_BLOCK_BYTES: usize = 1 << 20;
/// The longest record in a capture, where bulk data is always inline.
pub(crate) const LONGEST_RECORD_BYTES: usize = RECORD_BYTES + BULK_BYTES;
/// The most that a block holds: a nearly full one, and then the longest record.
pub(crate) const BLOCK_BYTES: usize = FULL_BLOCK_BYTES + LONGEST_RECORD_BYTES;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct FileHeader {
    pub magic: [u8; 8],
    pub version: u32,
    pub protocol_version: u32,
}

impl FileHeader {
    pub const CURRENT: Self = Self { magic: MAGIC, version: VERSION, protocol_version: PROTOCOL_VERSION };
}

/// Comes before an LZ4 block. All zeroes, with no block, says that the capture is whole up to here.
#[derive(Clone, Copy, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct BlockHeader {
    pub stored_bytes: u32,
    pub record_bytes: u32,
    /// The XXH3 hash of the stored bytes.
    pub checksum: u64,
}

// With no padding, which `IntoBytes` forbids, these make the layout the same on every target.
const _: () = assert!(size_of::<FileHeader>() == 16 && size_of::<BlockHeader>() == 16);
