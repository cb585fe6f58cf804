//! A buffer on the server that carries what a draw takes from the CPU.

use crate::state::prelude::*;

/// It only appends, so writes need not wait; when it is full it starts again on discarded contents.
#[derive(Default)]
pub struct Stream {
    pub buffer: Option<Owned<kind::Buffer>>,
    pub capacity: usize,
    pub cursor: usize,
    pub discards: bool,
    /// Advances whenever what has been appended is lost.
    pub generation: u64,
}

impl Stream {
    pub fn handle(&self) -> Handle<kind::Buffer> {
        self.buffer.as_ref().map_or(Handle::NULL, Owned::handle)
    }
}
