//! Appends to a [`Stream`].

use mgpipe_core::limits::BUFFER_BYTES;
use mgpipe_core::resource::{BufferUsage, WriteMode};

use crate::connection::{Connection, pending};
use crate::emit::buffer::storage;
use crate::emit::prelude::*;
use crate::state::vertex::stream::Stream;

/// Enough for the client arrays of most frames.
const FIRST_CAPACITY: usize = 1 << 20;
/// Every append starts at a multiple of this, which suits any component.
pub const ALIGNMENT: usize = pending::ALIGNMENT;

impl Stream {
    /// Makes room for one draw's appends: `bytes` in all, padding included, and none before `earliest`.
    pub fn reserve(&mut self, connection: &mut Connection, earliest: usize, bytes: usize) -> Result {
        let earliest = earliest.next_multiple_of(ALIGNMENT);
        let needed = earliest.saturating_add(bytes);
        if needed > self.capacity {
            require(needed <= BUFFER_BYTES as usize, OutOfMemory("a draw's client arrays exceed 1 GiB"))?;
            let capacity = (2 * needed).next_power_of_two().clamp(FIRST_CAPACITY, BUFFER_BYTES as usize);
            let buffer = Some(storage::create(connection, capacity, BufferUsage::Stream)?);
            *self = Self { buffer, capacity, cursor: 0, discards: false, generation: self.generation + 1 };
        } else if self.cursor + bytes > self.capacity {
            (self.cursor, self.discards, self.generation) = (0, true, self.generation + 1);
        }
        self.cursor = self.cursor.max(earliest);
        Ok(())
    }

    /// The call that appends at the cursor. Whoever sends it moves the cursor on.
    pub fn next_write(&mut self) -> calls::WriteBuffer {
        let mode = if std::mem::take(&mut self.discards) { WriteMode::Discard } else { WriteMode::Unsynchronized };
        calls::WriteBuffer { buffer: self.handle(), offset: self.cursor as u32, mode, ..Default::default() }
    }

    /// Returns where the bytes went.
    pub fn append(&mut self, connection: &mut Connection, bytes: &[u8]) -> u32 {
        let offset = self.cursor;
        if !bytes.is_empty() {
            storage::send(connection, self.handle(), offset, self.next_write().mode, bytes.into());
            self.cursor += bytes.len().next_multiple_of(ALIGNMENT);
        }
        offset as u32
    }
}
