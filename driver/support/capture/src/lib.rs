//! Captures: a connection's calls, in a file. docs/capture.md specifies the format.
//!
//! A [`Writer`] makes one and a [`Reader`] takes it apart. The client's side records a live link, and the server's
//! replays a capture.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod files;
mod format;
mod reader;
mod writer;

pub use files::{claim, is_being_written, later_files};
pub use format::{FULL_BLOCK_BYTES, VERSION};
pub use reader::{Ending, ReadError, Reader};
pub use writer::Writer;
