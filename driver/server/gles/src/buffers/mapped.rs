//! Storage that stays mapped, for buffers that a program streams through.
//!
//! A host must order `glBufferSubData` after the draws before it, which costs far more than a small draw. A write that
//! no earlier draw can notice goes through the map instead, and a discard moves the buffer to idle storage. Such
//! storage is further from a discrete GPU, so a buffer gets it only once it has shown that it streams.

use super::{Buffer, MAPPED_BYTES};
use crate::{
    Gles, gl,
    host::{Extensions, Gl},
};
use foldhash::HashMap;
use mgpipe_backend::{Dirty, copying};
use mgpipe_core::{Bulk, Handle, calls::WriteBuffer, kind, resource::WriteMode};
use std::{collections::VecDeque, mem, ops::Range, ptr::NonNull, time::Duration};

const ACCESS: u32 = gl::MAP_WRITE_BIT | gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT;
/// With this much in the pool, a discard waits for the device rather than take more.
const POOL_BYTES: u64 = 128 << 20;
/// The least that a host is taken to spend on a buffer.
const PAGE_BYTES: u32 = 4096;
/// Pooled storage that this many flushes have not wanted is deleted.
const POOL_FLUSHES: u64 = 256;

/// Where a host buffer is mapped, for as long as it exists.
#[derive(Clone, Copy)]
pub struct Mapping(NonNull<u8>);

// SAFETY: a mapping belongs to its buffer, which all of the back end's contexts share.
unsafe impl Send for Mapping {}

struct Retired {
    name: u32,
    mapping: Mapping,
    /// It is idle once the flush with this serial has finished.
    idle_at: u64,
}

/// Mapped storage that no buffer has, by size and oldest first.
#[derive(Default)]
pub struct Pool {
    retired: HashMap<u32, VecDeque<Retired>>,
    bytes: u64,
}

/// What has been done to a buffer.
#[derive(Default)]
pub(super) struct History {
    /// Whether a verb has been given its present storage.
    pub is_used: bool,
    /// Whether it has been a storage block, which any later verb may write.
    pub is_stored_to: bool,
    pub is_uniform_block: bool,
    is_unsynchronized: bool,
    /// Whether bytes that may be in use have been replaced, which the host does best in ordinary storage.
    is_overwritten: bool,
    /// Nothing has been written from here on since the contents became undefined.
    written: u32,
    /// What the host may have yet to write, with the serial of the flush that covers each range.
    queued: Vec<(Range<u32>, u64)>,
}

impl Buffer {
    /// Whether no earlier verb can notice a write to `range`.
    fn is_unread(&self, mode: WriteMode, range: &Range<u32>) -> bool {
        let History { is_used, is_stored_to, written, .. } = self.history;
        let is_new = range.start >= written && !is_stored_to && !self.bounds.is_volatile;
        mode == WriteMode::Unsynchronized || !is_used || is_new
    }

    fn is_queued(&self, range: &Range<u32>, finished: u64) -> bool {
        let overlaps = |other: &Range<u32>| other.start < range.end && range.start < other.end;
        self.history.queued.iter().any(|(other, serial)| *serial > finished && overlaps(other))
    }
}

impl Gles {
    /// Whether a buffer may take another host name. Views and captures hold the old one, padding needs storage that can
    /// grow, and no flush covers what another thread's context has queued.
    fn can_move(&self, buffer: &Buffer) -> bool {
        self.has(Extensions::BUFFER_STORAGE)
            && self.is_robust
            && !buffer.bounds.is_volatile
            && self.other_contexts.is_empty()
    }

    /// Whether this write shows that a buffer in ordinary storage streams.
    fn streams(&self, buffer: &Buffer, mode: WriteMode, range: &Range<u32>) -> bool {
        let (is_small, discards) = (range.len() < MAPPED_BYTES, mode == WriteMode::Discard);
        let appends = match buffer.usage {
            _ if buffer.history.is_overwritten || range.len() == buffer.size as usize => false,
            // A software device copies faster to the storage that it has just used.
            gl::STREAM_DRAW => (discards || buffer.is_unread(mode, range)) && (is_small || !self.is_llvmpipe()),
            gl::DYNAMIC_DRAW => discards && is_small,
            _ => false,
        };
        buffer.history.is_used && (appends || mode == WriteMode::Unsynchronized && buffer.usage != gl::STATIC_DRAW)
    }

    /// Chooses a buffer's storage for a write, and gives whether the write may then go ahead of earlier verbs.
    #[inline]
    pub(super) fn prepare_write(&mut self, call: &WriteBuffer, range: &Range<u32>) -> bool {
        let (handle, mode) = (call.buffer, call.mode);
        self.buffers[handle].history.is_unsynchronized |= mode == WriteMode::Unsynchronized;
        let buffer = &self.buffers[handle];
        let (size, is_mapped) = (buffer.size, buffer.mapping.is_some());
        if mode == WriteMode::Discard {
            let moves = if is_mapped { buffer.history.is_used } else { self.streams(buffer, mode, range) };
            if moves && self.can_move(buffer) {
                self.move_to_mapped(handle, 0);
            }
            self.buffers[handle].history.written = 0;
            if self.buffers[handle].history.is_used {
                // Unfinished draws may still read any of the old bytes, though later writes will say that none does.
                self.note_queued(handle, 0..size);
            }
        } else if !is_mapped && self.can_move(buffer) && self.streams(buffer, mode, range) {
            self.keep_mapped(handle);
        } else if !buffer.is_unread(mode, range) {
            let moves = is_mapped && !buffer.history.is_unsynchronized && self.can_move(buffer);
            self.buffers[handle].history.is_overwritten = true;
            if moves {
                self.move_to_ordinary(handle);
            }
        }
        let buffer = &self.buffers[handle];
        buffer.is_unread(mode, range) && !buffer.is_queued(range, self.progress.finished)
    }

    /// Writes bytes that no earlier verb can notice through the buffer's lasting map, and says whether it has one.
    #[inline]
    pub(super) fn write_in_place(&mut self, handle: Handle<kind::Buffer>, offset: u32, bytes: Bulk<'_>) -> bool {
        // llvmpipe takes a copy of each uniform block, and renews that only when it is called.
        let is_unseen = self.buffers[handle].history.is_uniform_block && self.is_llvmpipe();
        let buffer = &mut self.buffers[handle];
        let Some(Mapping(start)) = buffer.mapping.filter(|_| !is_unseen) else { return false };
        let end = offset as usize + bytes.len();
        assert!(end <= buffer.size as usize, "the server checks every range");
        // SAFETY: the range lies inside the mapping, which no bulk data does.
        unsafe { copying::copy(bytes, start.as_ptr().add(offset as usize)) };
        buffer.history.written = buffer.history.written.max(end as u32);
        true
    }

    /// Notes a write that the host has been asked to make, and may make later.
    pub(super) fn note_host_write(&mut self, handle: Handle<kind::Buffer>, range: Range<u32>) {
        let history = &mut self.buffers[handle].history;
        history.written = history.written.max(range.end);
        self.note_queued(handle, range);
    }

    pub(super) fn note_queued(&mut self, handle: Handle<kind::Buffer>, range: Range<u32>) {
        let (queued, next) = (&mut self.buffers[handle].history.queued, self.progress.submitted + 1);
        match queued.last_mut() {
            Some((last, serial)) if *serial == next => *last = last.start.min(range.start)..last.end.max(range.end),
            _ => {
                queued.retain(|&(_, serial)| serial > self.progress.finished);
                queued.push((range, next));
            }
        }
    }

    /// Gives a buffer mapped storage with the same bytes, if it lacks that and can have it.
    pub fn keep_mapped(&mut self, handle: Handle<kind::Buffer>) {
        let buffer = &self.buffers[handle];
        if buffer.mapping.is_some() || !self.can_move(buffer) {
            return;
        }
        let (size, kept) =
            (buffer.size, if buffer.history.is_stored_to { buffer.size } else { buffer.history.written });
        if let Some(Mapping(start)) = self.move_to_mapped(handle, kept) {
            // SAFETY: the range lies inside the mapping, and the host has been asked to write only what comes before.
            unsafe { start.add(kept as usize).write_bytes(0, (size - kept) as usize) };
        }
    }

    /// Moves a buffer and its first `kept` bytes to idle mapped storage, unless the host has no room.
    fn move_to_mapped(&mut self, handle: Handle<kind::Buffer>, kept: u32) -> Option<Mapping> {
        let size = self.buffers[handle].size;
        let (name, mapping) = self.reuse_mapped(size).or_else(|| self.create_mapped(size))?;
        self.counters.add("gles.buffer_renames", 1);
        self.replace_storage(handle, name, Some(mapping), kept);
        Some(mapping)
    }

    #[cold]
    fn move_to_ordinary(&mut self, handle: Handle<kind::Buffer>) {
        let (name, Buffer { size, usage, .. }) = (self.generate_for_writing(), &self.buffers[handle]);
        match self.gl.checked("a buffer", || self.gl.allocate_buffer(gl::COPY_WRITE_BUFFER, *size, *usage)) {
            Ok(()) => self.replace_storage(handle, name, None, *size),
            Err(_) => self.gl.delete(Gl::DeleteBuffers, name),
        }
    }

    fn replace_storage(&mut self, handle: Handle<kind::Buffer>, name: u32, mapping: Option<Mapping>, kept: u32) {
        let buffer = &mut self.buffers[handle];
        let (old_name, old_mapping) =
            (mem::replace(&mut buffer.name, name), mem::replace(&mut buffer.mapping, mapping));
        let size = buffer.size;
        (buffer.defined, buffer.history.is_used) = (size, false);
        buffer.history.queued.clear();
        self.forget_bindings_of(handle);
        if kept > 0 {
            self.bind_for_writing(handle);
            self.gl.BindBuffer(gl::COPY_READ_BUFFER, old_name);
            self.gl.MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
            self.gl.CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, 0, 0, kept as usize);
            self.note_queued(handle, 0..kept);
        }
        self.release_storage(old_name, old_mapping, size);
    }

    /// Bindings are shadowed by handle, which now stands for another name.
    fn forget_bindings_of(&mut self, handle: Handle<kind::Buffer>) {
        let (bindings, history) = (&mut *self.context.bindings, &self.buffers[handle].history);
        (bindings.written_buffer, bindings.index_buffer, bindings.vertex_buffers) = Default::default();
        self.context.stale |= Dirty::VERTEX_BUFFERS;
        if history.is_uniform_block || history.is_stored_to {
            let blocks = bindings.uniform_buffers.iter_mut().chain(&mut bindings.storage_buffers);
            blocks.filter(|it| it.get().is_some_and(|it| it.buffer == handle)).for_each(|it| *it = Default::default());
            self.context.stale |= Dirty::UNIFORM_BUFFERS | Dirty::STORAGE_BUFFERS;
        }
    }

    pub(super) fn release_storage(&mut self, name: u32, mapping: Option<Mapping>, size: u32) {
        let Some(mapping) = mapping.filter(|_| self.other_contexts.is_empty()) else {
            return self.gl.delete(Gl::DeleteBuffers, name);
        };
        let retired = Retired { name, mapping, idle_at: self.progress.submitted + 1 };
        self.mapped_pool.retired.entry(size).or_default().push_back(retired);
        self.mapped_pool.bytes += u64::from(size.max(PAGE_BYTES));
    }

    fn reuse_mapped(&mut self, size: u32) -> Option<(u32, Mapping)> {
        let (gl, is_full) = (&self.gl, self.mapped_pool.bytes >= POOL_BYTES);
        let list = self.mapped_pool.retired.get_mut(&size)?;
        let idle_at = list.front()?.idle_at;
        if idle_at > self.progress.submitted && is_full {
            gl.Finish();
            list.iter_mut().for_each(|retired| retired.idle_at = 0);
        } else if idle_at > self.progress.submitted {
            return None;
        }
        while list.front()?.idle_at > self.progress.finished {
            let finished = self.progress.finished;
            (self.progress.poll(gl, if is_full { Duration::MAX } else { Duration::ZERO }).ok()? > finished)
                .then_some(())?;
        }
        self.mapped_pool.bytes -= u64::from(size.max(PAGE_BYTES));
        list.pop_front().map(|retired| (retired.name, retired.mapping))
    }

    #[cold]
    fn create_mapped(&mut self, size: u32) -> Option<(u32, Mapping)> {
        if self.mapped_pool.bytes >= POOL_BYTES {
            self.delete_retired(u64::MAX);
        }
        let (name, gl, target) = (self.generate_for_writing(), &self.gl, gl::COPY_WRITE_BUFFER);
        // SAFETY: no bytes are read.
        let allocate =
            || unsafe { gl.BufferStorage(target, size as usize, std::ptr::null(), ACCESS | gl::DYNAMIC_STORAGE_BIT) };
        let made = gl.checked("a mapped buffer", allocate).ok();
        let Some(start) = made.and_then(|()| NonNull::new(gl.MapBufferRange(target, 0, size as usize, ACCESS))) else {
            gl.delete(Gl::DeleteBuffers, name);
            return None;
        };
        // SAFETY: the mapping is this long. New storage could show another client's bytes.
        unsafe { start.write_bytes(0, size as usize) };
        Some((name, Mapping(start)))
    }

    /// Comes after each flush.
    pub fn trim_mapped_pool(&mut self) {
        if self.mapped_pool.bytes != 0 {
            self.delete_retired(self.progress.finished.saturating_sub(POOL_FLUSHES));
        }
    }

    /// Deletes the pooled storage that is idle before the flush `serial`. The host keeps any that is still in use.
    fn delete_retired(&mut self, serial: u64) {
        let Pool { retired, bytes } = &mut self.mapped_pool;
        retired.retain(|size, list| {
            while let Some(old) = list.pop_front_if(|old| old.idle_at < serial) {
                self.gl.delete(Gl::DeleteBuffers, old.name);
                *bytes -= u64::from(PAGE_BYTES.max(*size));
            }
            !list.is_empty()
        });
    }
}
