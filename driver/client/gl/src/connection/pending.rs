//! The pipe, with one draw held back so that later ones can join it.
//!
//! The draw needs nothing but the state that the server has already, and it is sent before any use of the pipe that
//! could tell. So no command has to know of it, and calls that change nothing on the server do not end it.

use std::ops::{Deref, DerefMut};

use mgpipe_core::state::{Assembly, DrawRange, IndexType, Topology};
use mgpipe_core::{Bulk, Handle, calls, kind};
use mgpipe_pipe::Pipe;
use zerocopy::IntoBytes;

/// The length of a pending draw's write is a multiple of this.
pub const ALIGNMENT: usize = 16;
/// The most that it holds: enough that its records cost little, and few enough to stay in the cache and to let the
/// server start early.
pub const BYTES: usize = 64 << 10;

/// A draw, and the bytes that it will read.
#[derive(Default)]
pub struct PendingDraw {
    pub is_open: bool,
    pub topology: Topology,
    pub instances: u32,
    /// Where the bytes go. If they include vertices, that buffer is bound for them.
    write: calls::WriteBuffer,
    /// The vertices end at `used`. There is room after them for the indices.
    bytes: Vec<u8>,
    used: usize,
    pub indices: Vec<u32>,
    /// Whether each index is one more than the last, so that they need not be sent.
    pub is_sequential: bool,
    /// What the first of the program's constants must be.
    pub constants: Vec<u32>,
    pub program: Handle<kind::Program>,
}

impl PendingDraw {
    /// Starts a draw of nothing. The last must have been sent.
    #[inline]
    pub fn open(&mut self, topology: Topology, write: calls::WriteBuffer) {
        (self.is_open, self.topology, self.write) = (true, topology, write);
        (self.instances, self.used, self.is_sequential) = (1, 0, true);
        self.bytes.resize(BYTES, 0);
        self.indices.clear();
        self.constants.clear();
    }

    #[inline]
    pub fn buffer(&self) -> Handle<kind::Buffer> {
        self.write.buffer
    }

    #[inline]
    pub fn has_room(&self, bytes: usize) -> bool {
        self.used + self.indices.as_bytes().len() + bytes <= BYTES
    }

    /// Takes the room for more vertices.
    #[inline]
    pub fn extend(&mut self, bytes: usize) -> &mut [u8] {
        self.used += bytes;
        &mut self.bytes[self.used - bytes..self.used]
    }

    /// Where in the buffer its write will end.
    #[inline]
    pub fn end(&self) -> usize {
        self.write.offset as usize + self.length()
    }

    #[inline]
    fn length(&self) -> usize {
        let indices = if self.is_sequential { 0 } else { self.indices.as_bytes().len() };
        (self.used + indices).next_multiple_of(ALIGNMENT)
    }

    #[inline(never)]
    fn send(&mut self, pipe: &mut dyn Pipe) {
        self.is_open = false;
        if !self.constants.is_empty() {
            pipe.write_constants(&calls::WriteConstants { program: self.program, first_word: 0 }, &self.constants);
        }
        let mut assembly = Assembly { topology: self.topology, ..Default::default() };
        let mut first = self.indices.first().copied().unwrap_or(0);
        if !self.is_sequential {
            let indices = self.indices.as_bytes();
            self.bytes[self.used..][..indices.len()].copy_from_slice(indices);
            (assembly.index_buffer, assembly.index_type) = (self.write.buffer, IndexType::U32);
            first = (self.write.offset + self.used as u32) / IndexType::U32.bytes();
        }
        if self.length() != 0 {
            pipe.write_buffer(&self.write, self.bytes[..self.length()].into());
        }
        let range = DrawRange { first, count: self.indices.len() as u32, base_vertex: 0 };
        pipe.draw(&calls::Draw { assembly, instances: self.instances, first_instance: 0 }, &[range]);
    }
}

/// Dereferences to the [`Pipe`].
pub struct MergingPipe {
    pipe: Box<dyn Pipe>,
    pub(crate) pending: PendingDraw,
}

impl MergingPipe {
    pub(super) fn new(pipe: Box<dyn Pipe>) -> Self {
        Self { pipe, pending: PendingDraw::default() }
    }

    #[inline(always)]
    pub(crate) fn send_pending(&mut self) {
        if self.pending.is_open {
            self.pending.send(&mut *self.pipe);
        }
    }

    /// Writes bytes that the pending draw does not use, and so leaves that open.
    #[inline]
    pub(crate) fn write_ahead(&mut self, call: &calls::WriteBuffer, bytes: Bulk<'_>) {
        self.pipe.write_buffer(call, bytes);
    }
}

impl Deref for MergingPipe {
    type Target = dyn Pipe;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &*self.pipe
    }
}

impl DerefMut for MergingPipe {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.send_pending();
        &mut *self.pipe
    }
}
