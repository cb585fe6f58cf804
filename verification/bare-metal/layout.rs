//! Where the two ends meet: in the board's PSRAM, which QEMU backs with a file.

use mgpipe_ring::{Error, Region, ring_size};

/// Small, so that each ring fills and wraps many times.
pub const CAPACITY: usize = 4096;
pub const SHARED_BYTES: usize = 2 * ring_size(CAPACITY);

/// The ring to the board, and the ring back.
pub fn rings(shared: Region<'_>) -> Result<(Region<'_>, Region<'_>), Error> {
    let ring = |index| shared.get(index * ring_size(CAPACITY), ring_size(CAPACITY));
    ring(0).zip(ring(1)).ok_or(Error::Layout)
}
