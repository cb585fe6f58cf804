//! A buffer's storage on the server: making it, writing it and copying between two.

use std::cell::Cell;
use std::ops::Range;

use mgpipe_core::Bulk;
use mgpipe_core::limits::{BUFFER_BYTES, BULK_BYTES};
use mgpipe_core::resource::{BufferUsage, WriteMode};

use super::persistent;
use crate::connection::Connection;
use crate::emit::prelude::*;
use crate::state::buffer::memory::Memory;
use crate::state::buffer::storage::{Buffer, Contents, Usage};

/// A static buffer larger than this is not copied until something reads it, as that would double a game's models.
const LARGEST_STATIC_COPY: usize = 1 << 20;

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
            (self.capacity, self.copy) = (capacity, Memory::default());
            ctx.state.shared.buffer_watch.epoch.update(|epoch| epoch + 1);
        }
        if replaced || size != self.size {
            ctx.connection.invalidate(Dirty::VERTICES | Dirty::BUFFER_BLOCKS | Dirty::TEXTURES);
        }
        self.invalidate();
        (self.size, self.usage, self.discards) = (size, usage, !replaced);
        Ok(())
    }

    /// Gives it zeroed storage that is its copy too. Says whether the link and the device could do that.
    pub fn share(&mut self, ctx: &mut Context, size: usize) -> bool {
        let Some((storage, block)) = ctx.connection.share_buffer(&ctx.state.device, size) else { return false };
        (self.storage, self.copy, self.contents) = (Some(storage), Memory::Shared(block), Contents::Copied);
        (self.size, self.capacity, self.discards, self.is_known) = (size, size, false, Cell::new(false));
        self.version += 1;
        ctx.state.shared.buffer_watch.epoch.update(|epoch| epoch + 1);
        ctx.connection.invalidate(Dirty::VERTICES | Dirty::BUFFER_BLOCKS | Dirty::TEXTURES);
        true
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
    let (range, handle) = (source.borrow().range(from, size), target.borrow().handle());
    ctx.connection.pipe.copy_buffer(&calls::CopyBuffer { source: range, target: handle, target_offset: to as u32 });
    target.borrow_mut().written_by_device();
}
