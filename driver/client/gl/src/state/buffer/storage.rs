//! A buffer's bytes: on the server, and wherever it is cheap in a copy here, so that reading them needs no round trip.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use mgpipe_core::Bulk;
use mgpipe_core::resource::{BufferRange, BufferUsage, WriteMode};

use super::map::Mapping;
use super::memory::Memory;
use super::mirror::{Kind, Mirror};
use crate::state::prelude::*;
use crate::state::vertex::feed::Decoded;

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
pub enum Contents {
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
    pub storage: Option<Owned<kind::Buffer>>,
    /// The size of the storage, which may be more than the buffer's.
    pub capacity: usize,
    pub size: usize,
    pub usage: Usage,
    /// The flags of `glBufferStorage`, once that has made its storage immutable.
    pub immutable_flags: Option<u32>,
    /// Whether shaders may read it through a texture, without a draw knowing where.
    pub is_read_anywhere: bool,
    /// Whether the program has read what the device wrote there.
    pub is_read_back: bool,
    /// Whether it lies in a memory object, where another API may change it.
    pub is_placed: bool,
    pub mirror: Option<Box<Mirror>>,
    pub contents: Contents,
    pub copy: Memory,
    /// Whether to keep the copy at any cost, since it has been needed before.
    pub needs_copy: bool,
    /// Whether the next write may drop all that the server has.
    pub discards: bool,
    pub mapping: Option<Mapping>,
    /// Whether any call may have named the storage yet.
    pub is_known: Cell<bool>,
    /// Advances whenever the server's bytes may change, which makes a read that is under way stale.
    pub version: u64,
    /// At this version, its contents were undefined from this offset on.
    pub appended: Option<(u64, usize)>,
    /// Its vertex arrays in formats that the device lacks.
    pub decoded: Vec<Decoded>,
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

    /// Whether a command may use these bytes: they lie inside it, and it is not mapped.
    pub fn is_usable(&self, offset: usize, size: usize) -> bool {
        offset.saturating_add(size) <= self.size && !self.is_mapped()
    }

    /// Whether the application may be writing its copy at any moment.
    pub fn is_persistent(&self) -> bool {
        self.mapping.as_ref().is_some_and(|mapping| mapping.access & gl::MAP_PERSISTENT_BIT != 0)
    }

    /// Whether the copy is the mirror, as it is for persistent maps wherever the link shares memory.
    pub fn is_shared(&self) -> bool {
        matches!(self.copy, Memory::Shared(_))
    }

    #[inline]
    pub fn mirror_is(&self, kind: Kind) -> bool {
        self.mirror.as_ref().is_some_and(|mirror| mirror.kind == kind)
    }

    /// Whether it is mapped persistently, in memory that the server cannot see.
    pub fn is_pushed(&self) -> bool {
        self.is_persistent() && !self.is_shared()
    }

    /// Whether the application may have written bytes that the device lacks, with no call to say so.
    #[inline]
    pub fn is_watched(&self) -> bool {
        const WRITES: u32 = gl::MAP_PERSISTENT_BIT | gl::MAP_WRITE_BIT;
        self.mapping.as_ref().is_some_and(|mapping| mapping.access & WRITES == WRITES && !mapping.flushes_explicitly())
            && !self.mirror_is(Kind::Imported)
    }

    /// Whether the device may still be using bytes that the application can reach.
    pub fn may_be_busy(&self) -> bool {
        self.is_shared() && self.is_known.get()
    }

    /// Call this with any verb that makes the device write to the buffer.
    pub fn written_by_device(&mut self) {
        (self.contents, self.discards) = (Contents::Remote, false);
        self.version += 1;
    }

    /// The contents, if they are here and nothing else can write them.
    #[inline]
    pub fn stable_bytes(&self) -> Option<&[u8]> {
        let is_stable = self.contents == Contents::Copied && self.mapping.is_none() && !self.is_shared();
        // SAFETY: the application reaches the copy only through a map, and the device only if it is shared.
        is_stable.then(|| unsafe { self.copy.bytes(self.size) })
    }

    /// As much as is here of `length` bytes at `offset`. They are copied if the application or the device could
    /// write them.
    #[inline]
    pub fn bytes_at(&self, offset: usize, length: usize) -> Cow<'_, [u8]> {
        let range = self.clamp(offset, length);
        match self.stable_bytes() {
            Some(all) => Cow::Borrowed(&all[range]),
            None => Cow::Owned(self.bulk(range).map(Bulk::to_vec).unwrap_or_default()),
        }
    }

    /// Copies as much as is here of the bytes at `offset` to the start of `target`, and gives that part of it.
    pub fn copy_out<'a>(&self, offset: usize, target: &'a mut [u8]) -> &'a [u8] {
        let Some(bytes) = self.bulk(self.clamp(offset, target.len())) else { return &[] };
        let target = &mut target[..bytes.len()];
        bytes.copy_to(target);
        target
    }

    /// The part of these bytes that lies inside the buffer.
    #[inline]
    fn clamp(&self, offset: usize, length: usize) -> Range<usize> {
        offset.min(self.size)..offset.saturating_add(length).min(self.size)
    }

    /// Part of the contents, to copy, if they are here and have it.
    pub fn bulk(&self, range: Range<usize>) -> Option<Bulk<'_>> {
        (self.contents == Contents::Copied && range.end <= self.size).then(|| self.copy.bulk(range))
    }

    /// Makes the contents undefined, which costs nothing until the next write.
    pub fn invalidate(&mut self) {
        self.version += 1;
        if !self.is_persistent() && !self.is_shared() {
            (self.contents, self.discards) = (Contents::Undefined, true);
        }
    }

    /// Starts a copy of undefined contents.
    pub fn start_copy(&mut self) -> Result {
        self.copy.grow(self.size)?;
        self.contents = Contents::Copied;
        Ok(())
    }

    /// Notes a write that is about to be sent, and gives its mode.
    pub fn next_write(&mut self, usual: WriteMode) -> WriteMode {
        self.version += 1;
        if std::mem::take(&mut self.discards) { WriteMode::Discard } else { usual }
    }
}
