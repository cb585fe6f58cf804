//! Captures: a connection's calls, in a file. docs/capture.md specifies the format.
//!
//! A [`Writer`] makes one and a [`Reader`] takes it apart. [`record`] captures a live link, and a [`Replay`] runs a
//! capture on a server.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod files;
mod format;
mod picture;
mod reader;
mod recording;
mod replay;
mod writer;

pub use files::{is_being_written, later_files};
pub use format::VERSION;
pub use picture::{LastFrame, Picture};
pub use reader::{Ending, ReadError, Reader};
pub use recording::{finish_recordings, record};
pub use replay::{Replay, ReplayError, Summary};
pub use writer::Writer;
