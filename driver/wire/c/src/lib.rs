//! A C API for mgpipe's ring and records. `include/mgpipe.h` is made from these sources.
//!
//! No function allocates or blocks, other than `mgpipe_doorbell_wait`. Pointers are never null unless that is said.

mod doorbell;
mod records;
mod ring;

use mgpipe_ring::Error;

/// How a function ended. With anything but `MGPIPE_STATUS_OK`, it did nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum MgpipeStatus {
    Ok,
    /// No record has been published yet.
    Empty,
    /// There is no room until the consumer releases more. Publish, wait and try again.
    Full,
    /// The other end has closed, and nothing is left to read.
    Closed,
    /// The record is longer than half the ring.
    TooLarge,
    /// The memory is misaligned, or has the wrong size.
    Layout,
    /// The other end wrote something impossible.
    Corrupt,
}

impl From<Error> for MgpipeStatus {
    fn from(error: Error) -> Self {
        match error {
            Error::Layout => Self::Layout,
            Error::Full => Self::Full,
            Error::TooLarge => Self::TooLarge,
            Error::Closed => Self::Closed,
            Error::Corrupt => Self::Corrupt,
        }
    }
}

fn status(result: Result<(), Error>) -> MgpipeStatus {
    result.map_or_else(MgpipeStatus::from, |()| MgpipeStatus::Ok)
}
