//! A buffer's bytes: on the server, and wherever it is cheap in a copy here, so that reading them needs no round trip.

use std::cell::Cell;
use std::ops::Range;

use mgpipe_core::Bulk;
use mgpipe_core::limits::{BUFFER_BYTES, BULK_BYTES};
use mgpipe_core::resource::{BufferRange, BufferUsage, WriteMode};

use super::map::Mapping;
use super::memory::Memory;
use crate::connection::Connection;
use crate::prelude::*;

pub use super::download::{fetch, read};
pub use super::memory::ALIGNMENT;

/// A static buffer larger than this is not copied until something reads it, as that would double a game's models.
const LARGEST_STATIC_COPY: usize = 1 << 20;

gl_enum! {
    #[derive(Default)]
    pub enum Usage ("unknown buffer usage") {
        StreamDraw = STREAM_DRAW, StreamRead = STREAM_READ if NOT_ES_2, StreamCopy = STREAM_COPY if NOT_ES_2,
        #[default]
        StaticDraw = STATIC_DRAW, StaticRead = STATIC_READ if NOT_ES_2, StaticCopy = STATIC_COPY if NOT_ES_2,
        DynamicDraw = DYNAMIC_DRAW, DynamicRead = DYNAMIC_READ if NOT_ES_2, DynamicCopy = DYNAMIC_COPY if NOT_ES_2,
    }
}

impl From<Usage> for BufferUsage {
    fn from(usage: Usage) -> Self {
        match usage {
            Usage::StaticDraw | Usage::StaticCopy => Self::Static,
            Usage::DynamicDraw | Usage::DynamicCopy | Usage::StreamCopy => Self::Dynamic,
            Usage::StreamDraw => Self::Stream,
            Usage::StreamRead | Usage::StaticRead | Usage::DynamicRead => Self::Readback,
        }
    }
}

/// Where a buffer's contents are.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Contents {
    /// Nothing has been written since it was last specified or invalidated.
    #[default]
    Undefined,
    /// The copy has the same bytes as the server.
    Copied,
    Remote,
}

#[derive(Default)]
pub struct Buffer {
    /// `None` while the size is zero.
    storage: Option<Owned<kind::Buffer>>,
    /// The size of the storage, which may be more than the buffer's.
    capacity: usize,
    size: usize,
    pub usage: Usage,
    /// The flags of `glBufferStorage`, once that has fixed its size.
    pub(super) fixed_flags: Option<u32>,
    /// Whether shaders may read it without a draw knowing where.
    pub is_read_anywhere: bool,
    pub(super) contents: Contents,
    pub(super) copy: Memory,
    /// Whether to keep the copy at any cost, since it has been needed before.
    pub(super) needs_copy: bool,
    /// Whether the next write may drop all that the server has.
    discards: bool,
    pub(super) mapping: Option<Mapping>,
    /// Whether any call may have named the storage yet.
    is_known: Cell<bool>,
    /// Advances whenever the server's bytes may change, which makes a read that is under way stale.
    pub(super) version: u64,
}

impl Buffer {
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// Null while the size is zero. When it changes, every context's bindings are marked dirty.
    #[inline]
    pub fn handle(&self) -> Handle<kind::Buffer> {
        self.is_known.set(true);
        self.storage.as_ref().map_or(Handle::NULL, Owned::handle)
    }

    /// A share in the storage, for a view or a feedback to hold.
    pub fn storage(&self) -> Option<Owned<kind::Buffer>> {
        self.is_known.set(true);
        self.storage.clone()
    }

    /// What exists of these bytes. Its buffer is null if that is nothing.
    pub fn range(&self, offset: usize, size: usize) -> BufferRange {
        match size.min(self.size.saturating_sub(offset)) {
            0 => BufferRange::default(),
            size => BufferRange { buffer: self.handle(), offset: offset as u32, size: size as u32 },
        }
    }

    /// Whether it is mapped, so that no command may use it.
    pub fn is_mapped(&self) -> bool {
        self.mapping.is_some() && !self.is_persistent()
    }

    /// Whether the application may be writing its copy at any moment.
    pub fn is_persistent(&self) -> bool {
        self.mapping.as_ref().is_some_and(|mapping| mapping.access & gl::MAP_PERSISTENT_BIT != 0)
    }

    /// Whether the copy is the device's own storage.
    pub fn is_shared(&self) -> bool {
        matches!(self.copy, Memory::Shared(_))
    }

    /// Whether the application may have written bytes that the server lacks.
    pub fn is_watched(&self) -> bool {
        self.is_persistent() && !self.is_shared()
    }

    /// Whether the device may still be using bytes that the application can reach.
    pub(super) fn may_be_busy(&self) -> bool {
        self.is_shared() && self.is_known.get()
    }

    /// Call this with any verb that makes the device write to the buffer.
    pub fn written_by_device(&mut self) {
        (self.contents, self.discards) = (Contents::Remote, false);
        self.version += 1;
    }

    /// The contents, if they are here. After [`fetch`] they are.
    pub fn bytes(&self) -> Option<&[u8]> {
        (self.contents == Contents::Copied).then(|| self.copy.bytes(self.size))
    }

    /// Part of the contents, to copy, if they are here and have it.
    pub(super) fn bulk(&self, range: Range<usize>) -> Option<Bulk<'_>> {
        (self.contents == Contents::Copied && range.end <= self.size).then(|| self.copy.bulk(range))
    }

    /// Makes the contents undefined, which costs nothing until the next write.
    pub(super) fn invalidate(&mut self) {
        self.version += 1;
        if !self.is_persistent() && !self.is_shared() {
            (self.contents, self.discards) = (Contents::Undefined, true);
        }
    }

    /// Gives it a size, and undefined contents.
    pub fn specify(&mut self, ctx: &mut Context, size: usize, usage: Usage) -> Result {
        require(size <= BUFFER_BYTES as usize, OutOfMemory("a buffer holds at most 1 GiB"))?;
        // A buffer that is refilled with a little more or less each time keeps its handle.
        let refilled = self.storage.is_some() && BufferUsage::from(usage) != BufferUsage::Static;
        let fits = size == self.capacity || refilled && (self.capacity / 8..=self.capacity).contains(&size);
        let replaced = !fits || usage != self.usage;
        if replaced {
            let capacity = if refilled && size > 0 { size.next_power_of_two() } else { size };
            self.storage = (size > 0).then(|| create(&mut ctx.connection, capacity, usage.into())).transpose()?;
            (self.capacity, self.copy) = (capacity, Memory::default());
            ctx.shared.buffer_watch.epoch.update(|epoch| epoch + 1);
        }
        if replaced || size != self.size {
            ctx.connection.invalidate(Dirty::VERTICES | Dirty::BUFFER_BLOCKS | Dirty::TEXTURES);
        }
        self.invalidate();
        (self.size, self.usage, self.discards) = (size, usage, !replaced);
        Ok(())
    }

    /// Gives it zeroed storage that is its copy too. Says whether the link and the device could do that.
    pub(super) fn share(&mut self, ctx: &mut Context, size: usize) -> bool {
        let Some((storage, block)) = ctx.connection.share_buffer(&ctx.device, size) else { return false };
        (self.storage, self.copy, self.contents) = (Some(storage), Memory::Shared(block), Contents::Copied);
        (self.size, self.capacity, self.discards, self.is_known) = (size, size, false, Cell::new(false));
        self.version += 1;
        ctx.shared.buffer_watch.epoch.update(|epoch| epoch + 1);
        ctx.connection.invalidate(Dirty::VERTICES | Dirty::BUFFER_BLOCKS | Dirty::TEXTURES);
        true
    }

    /// Starts a copy of undefined contents.
    pub(super) fn start_copy(&mut self) -> Result {
        self.copy.grow(self.size)?;
        self.contents = Contents::Copied;
        Ok(())
    }

    /// Replaces bytes, which lie inside the buffer.
    pub fn write(&mut self, connection: &mut Connection, offset: usize, bytes: &[u8]) {
        if self.may_be_busy() {
            self.written_by_device();
            return send(connection, self.handle(), offset, WriteMode::Ordered, bytes.into());
        } else if self.is_shared() {
            return self.copy.write(offset, bytes);
        }
        if bytes.len() == self.size {
            self.invalidate();
        }
        let worth_copying = self.needs_copy || self.size <= LARGEST_STATIC_COPY || self.usage != Usage::StaticDraw;
        if self.contents == Contents::Undefined && !(worth_copying && self.start_copy().is_ok()) {
            self.contents = Contents::Remote;
        }
        if self.contents == Contents::Copied || self.is_persistent() {
            self.copy.write(offset, bytes);
        }
        if let Some(sent) = self.mapping.as_mut().and_then(|mapping| mapping.sent.as_mut()) {
            sent[offset..][..bytes.len()].copy_from_slice(bytes);
        }
        let mode = self.next_write(WriteMode::Ordered);
        send(connection, self.handle(), offset, mode, bytes.into());
    }

    /// Notes a write that is about to be sent, and gives its mode.
    pub(super) fn next_write(&mut self, usual: WriteMode) -> WriteMode {
        self.version += 1;
        if std::mem::take(&mut self.discards) { WriteMode::Discard } else { usual }
    }
}

pub fn create(connection: &mut Connection, size: usize, usage: BufferUsage) -> Result<Owned<kind::Buffer>> {
    let buffer = connection.mint()?;
    let call = calls::CreateBuffer { buffer: buffer.handle(), size: size as u32, usage, ..Default::default() };
    connection.pipe.create_buffer(&call);
    Ok(buffer)
}

/// Splits a run of bytes into pieces that one call can carry.
pub(super) fn pieces(run: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    run.clone().step_by(BULK_BYTES).map(move |start| start..run.end.min(start + BULK_BYTES))
}

/// Sends bytes to a buffer on the server, in as many calls as they need.
#[inline]
pub fn send(
    connection: &mut Connection,
    buffer: Handle<kind::Buffer>,
    offset: usize,
    mut mode: WriteMode,
    bytes: Bulk,
) {
    for piece in pieces(0..bytes.len()) {
        let call = calls::WriteBuffer { buffer, offset: (offset + piece.start) as u32, mode, ..Default::default() };
        connection.pipe.write_buffer(&call, bytes.get(piece).unwrap_or(bytes));
        if mode == WriteMode::Discard {
            mode = WriteMode::Ordered;
        }
    }
}

/// Replaces bytes that lie inside the buffer.
pub fn write(ctx: &mut Context, object: &Object<Buffer>, offset: usize, bytes: &[u8]) {
    if !bytes.is_empty() {
        object.borrow_mut().write(&mut ctx.connection, offset, bytes);
    }
}
