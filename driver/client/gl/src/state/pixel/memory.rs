//! The program's side of a transfer: its own memory, or a pixel buffer.

use crate::state::buffer::storage::Buffer;
use crate::state::prelude::*;

/// What a pointer argument refers to.
#[derive(Clone)]
pub enum Memory<'a> {
    Read(&'a [u8]),
    Write(Out<u8>),
    /// A buffer, and an offset in it.
    Buffer(Object<Buffer>, usize),
}
