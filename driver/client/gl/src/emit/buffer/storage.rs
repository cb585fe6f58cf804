//! A buffer's storage on the server: making it, writing it and copying between two.

use std::cell::Cell;
use std::ops::Range;

use mgpipe_core::Bulk;
use mgpipe_core::limits::{BUFFER_BYTES, BULK_BYTES};
use mgpipe_core::resource::{BufferUsage, WriteMode};

use super::{mirror, persistent};
use crate::connection::{Connection, pending};
use crate::emit::prelude::*;
use crate::state::buffer::memory::Memory;
use crate::state::buffer::mirror::{Kind, Mirror};
use crate::state::buffer::storage::{Buffer, Contents, Usage};

/// A static buffer larger than this is not copied until something reads it, as that would double a game's models.
const LARGEST_STATIC_COPY: usize = 1 << 20;
/// Nor is another buffer that is refilled with more than this at a time, as that would double the time of each upload.
const LARGEST_COPIED_WRITE: usize = 64 << 10;
/// A write of over half the most that a call carries goes in pieces of this size. The server then takes each from the
/// cache while the next is staged, and the staging area does not fill.
const PIPELINED_BYTES: usize = 1 << 20;

impl Buffer {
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
            (self.capacity, self.copy, self.mirror) = (capacity, Memory::default(), None);
            ctx.state.shared.buffer_watch.epoch.update(|epoch| epoch + 1);
        }
        if replaced || size != self.size {
            ctx.connection.invalidate(Dirty::VERTICES | Dirty::BUFFER_BLOCKS | Dirty::TEXTURES);
        }
        self.invalidate();
        (self.size, self.usage, self.discards) = (size, usage, !replaced);
        Ok(())
    }

    /// Gives it zeroed storage whose mirror is its copy too. Says whether the link could do that.
    pub fn share(&mut self, ctx: &mut Context, size: usize, is_written: bool) -> Result<bool> {
        let (device, connection) = (&ctx.state.device, &mut *ctx.connection);
        let is_watched = connection.pipe.watches_imports();
        let import = (is_written || !is_watched).then(|| connection.share_buffer(device, size)).flatten();
        let (storage, block, kind) = if let Some((storage, block)) = import {
            (storage, block, if is_watched { Kind::Written } else { Kind::Imported })
        } else if ctx.state.can(Ability::MIRRORED_BUFFERS) && size <= BUFFER_BYTES as usize {
            let (usage, kind) =
                if is_written { (BufferUsage::Stream, Kind::Written) } else { (BufferUsage::Readback, Kind::Read) };
            let storage = create(connection, size, usage)?;
            let Some(block) = connection.mirror_buffer(device, storage.handle(), size, is_written) else {
                return Ok(false);
            };
            (storage, block, kind)
        } else {
            return Ok(false);
        };
        self.version += 1;
        self.mirror = Some(Mirror::new(block.clone(), kind, Some(self.version)));
        (self.storage, self.copy, self.contents) = (Some(storage), Memory::Shared(block), Contents::Copied);
        (self.size, self.capacity, self.discards, self.is_known) = (size, size, false, Cell::new(false));
        ctx.state.shared.buffer_watch.epoch.update(|epoch| epoch + 1);
        ctx.connection.invalidate(Dirty::VERTICES | Dirty::BUFFER_BLOCKS | Dirty::TEXTURES);
        Ok(true)
    }

    fn write_shared(&mut self, connection: &mut Connection, offset: usize, bytes: &[u8]) {
        let range = offset..offset + bytes.len();
        if self.may_be_busy() || self.mirror_is(Kind::Read) {
            persistent::send_changes(connection, self, range);
            self.written_by_device();
            send(connection, self.handle(), offset, WriteMode::Ordered, bytes.into());
        } else {
            self.copy.write(offset, bytes.into());
            mirror::load(connection, self, range);
        }
    }

    /// Whether a write of `length` bytes to undefined contents should start a copy of them.
    fn is_worth_copying(&self, length: usize) -> bool {
        let is_static = self.usage == Usage::StaticDraw;
        self.needs_copy || if is_static { self.size <= LARGEST_STATIC_COPY } else { length <= LARGEST_COPIED_WRITE }
    }

    /// Replaces bytes, which lie inside the buffer.
    pub fn write(&mut self, connection: &mut Connection, offset: usize, bytes: &[u8]) {
        if self.is_shared() {
            return self.write_shared(connection, offset, bytes);
        }
        if bytes.len() == self.size {
            self.invalidate();
        }
        let is_appended = self.appended.is_some_and(|(version, end)| version == self.version && end <= offset);
        let is_undefined_after = is_appended || self.contents == Contents::Undefined;
        if self.contents == Contents::Undefined && !(self.is_worth_copying(bytes.len()) && self.start_copy().is_ok()) {
            self.contents = Contents::Remote;
        }
        if self.contents == Contents::Copied || self.is_persistent() {
            self.copy.write(offset, bytes.into());
        }
        if let Some(sent) = self.mapping.as_mut().and_then(|mapping| mapping.sent.as_mut()) {
            sent[offset..][..bytes.len()].copy_from_slice(bytes);
        }
        let mode = self.next_write(WriteMode::Ordered);
        self.appended = (is_undefined_after && !self.is_persistent()).then_some((self.version, offset + bytes.len()));
        if is_appended {
            send_unused(connection, self.handle(), offset, mode, bytes.into());
        } else {
            send(connection, self.handle(), offset, mode, bytes.into());
        }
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
    let step = if bytes.len() > BULK_BYTES / 2 { PIPELINED_BYTES } else { BULK_BYTES };
    for piece in (0..bytes.len()).step_by(step).map(|start| start..bytes.len().min(start + step)) {
        let call = calls::WriteBuffer { buffer, offset: (offset + piece.start) as u32, mode, ..Default::default() };
        connection.pipe.write_buffer(&call, bytes.get(piece).unwrap_or(bytes));
        if mode == WriteMode::Discard {
            mode = WriteMode::Ordered;
        }
    }
}

/// The same, for bytes that no draw since the buffer's last discard can rely on. A short write leaves the pending draw open.
#[inline]
pub fn send_unused(
    connection: &mut Connection,
    buffer: Handle<kind::Buffer>,
    offset: usize,
    mode: WriteMode,
    bytes: Bulk,
) {
    if bytes.len() > pending::BYTES {
        return send(connection, buffer, offset, mode, bytes);
    }
    let call = calls::WriteBuffer { buffer, offset: offset as u32, mode, ..Default::default() };
    connection.pipe.write_ahead(&call, bytes);
}

/// Replaces bytes that lie inside the buffer.
pub fn write(ctx: &mut Context, object: &Object<Buffer>, offset: usize, bytes: &[u8]) {
    if !bytes.is_empty() {
        object.borrow_mut().write(&mut ctx.connection, offset, bytes);
    }
}

/// Copies bytes between ranges that lie inside their buffers, and do not overlap.
pub fn copy(ctx: &mut Context, source: &Object<Buffer>, target: &Object<Buffer>, from: usize, to: usize, size: usize) {
    if size == 0 {
        return;
    }
    // A target whose bytes are needed here is written from here, so that its copy stays good.
    let known = source.borrow().bulk(from..from + size).filter(|_| target.borrow().needs_copy).map(Bulk::to_vec);
    if let Some(bytes) = known {
        return write(ctx, target, to, &bytes);
    }
    persistent::send_changes(&mut ctx.connection, &mut source.borrow_mut(), from..from + size);
    persistent::send_changes(&mut ctx.connection, &mut target.borrow_mut(), to..to + size);
    let (range, handle) = (source.borrow().range(from, size), target.borrow().handle());
    ctx.connection.pipe.copy_buffer(&calls::CopyBuffer { source: range, target: handle, target_offset: to as u32 });
    let mut target = target.borrow_mut();
    let is_for_reading = BufferUsage::from(target.usage) == BufferUsage::Readback;
    mirror::send_ahead(ctx, &mut target, to..to + size, is_for_reading);
}
