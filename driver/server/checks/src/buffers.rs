//! Buffers.

use crate::{
    Session,
    contexts::forget_all,
    fault::{Checked, Stop, ensure},
    mirrors::Mirror,
};
use mgpipe_backend::{Backend, Dirty, State};
use mgpipe_core::{
    Bulk, Handle,
    calls::*,
    capabilities::Features,
    kind,
    limits::{BUFFER_BYTES, BULK_BYTES},
    resource::{BufferRange, WriteMode},
};

pub(crate) struct Buffer {
    pub size: u32,
    /// The views and captures that must go first.
    pub dependents: u32,
    pub mirror: Option<Box<Mirror>>,
}

/// Checks the size of one call's bulk data, or of one reply.
pub(crate) fn check_bulk(bytes: u64) -> Checked {
    ensure!(bytes <= BULK_BYTES as u64, "{bytes} bytes are past the limit of {BULK_BYTES} for one transfer");
    Ok(())
}

impl Session {
    pub(crate) fn create_buffer(&mut self, call: &CreateBuffer) -> Checked {
        let size = call.size;
        ensure!((1..=BUFFER_BYTES).contains(&size), "a size of {size} is outside 1 to {BUFFER_BYTES}");
        self.create(call.buffer, |session| {
            session.with_memory(size.into(), |session| Ok(session.backend.create_buffer(call)?))?;
            Ok(Buffer { size, dependents: 0, mirror: None })
        })
    }

    pub(crate) fn import_buffer(&mut self, call: &ImportBuffer) -> Checked {
        let size = call.size;
        ensure!((1..=BUFFER_BYTES).contains(&size), "a size of {size} is outside 1 to {BUFFER_BYTES}");
        // The blob is taken even if the buffer is refused, since the next import must not get it.
        let blob = self.blobs.as_mut().and_then(|next| next()).filter(|blob| blob.bytes().len() >= size as usize);
        self.create(call.buffer, |session| {
            session.need(Features::IMPORTED_BUFFERS)?;
            let blob = blob.ok_or_else(|| Stop::broken(format_args!("no blob of {size} bytes was handed over")))?;
            session.with_memory(size.into(), |session| Ok(session.backend.import_buffer(call, blob)?))?;
            Ok(Buffer { size, dependents: 0, mirror: None })
        })
    }

    pub(crate) fn destroy_buffer(&mut self, &DestroyBuffer { buffer }: &DestroyBuffer) -> Checked {
        let dependents = self.objects.buffers.find(buffer)?.map_or(0, |buffer| buffer.dependents);
        ensure!(dependents == 0, "{buffer:?} still has {dependents} views or captures");
        let Some(Buffer { size, mirror, .. }) = self.objects.remove(buffer)? else { return Ok(()) };
        self.unbind(|context| {
            let State { vertex_buffers, uniform_buffers, storage_buffers, .. } = &mut context.state;
            forget_all(vertex_buffers, |slot| slot.buffer == buffer, Dirty::VERTEX_BUFFERS)
                | forget_all(uniform_buffers, |slot| slot.buffer == buffer, Dirty::UNIFORM_BUFFERS)
                | forget_all(storage_buffers, |slot| slot.buffer == buffer, Dirty::STORAGE_BUFFERS)
        });
        self.objects.release_memory(u64::from(size) + mirror.map_or(0, |mirror| mirror.bytes(size)));
        self.backend.destroy_buffer(buffer);
        Ok(())
    }

    #[inline]
    pub(crate) fn write_buffer(&mut self, call: &WriteBuffer, bytes: Bulk<'_>) -> Checked {
        check_bulk(bytes.len() as u64)?;
        self.check_span(call.buffer, call.offset, bytes.len() as u64)?;
        if !bytes.is_empty() || call.mode == WriteMode::Discard {
            self.backend.write_buffer(call, bytes)?;
        }
        Ok(())
    }

    pub(crate) fn read_buffer(&mut self, ReadBuffer { range, reply }: &ReadBuffer) -> Checked {
        check_bulk(range.size.into())?;
        let bytes = self.check_range(range).and_then(|()| {
            let mut bytes = vec![0; range.size as usize];
            if !bytes.is_empty() {
                self.backend.read_buffer(range, &mut bytes)?;
            }
            Ok(bytes)
        });
        self.outbox.answer("read_buffer", *reply, bytes)
    }

    pub(crate) fn copy_buffer(&mut self, call: &CopyBuffer) -> Checked {
        let CopyBuffer { source, target, target_offset } = *call;
        self.check_range(&source)?;
        self.check_span(target, target_offset, source.size.into())?;
        let is_apart = source.buffer != target || source.offset.abs_diff(target_offset) >= source.size;
        ensure!(is_apart, "{source:?} overlaps its target at {target_offset}");
        if source.size > 0 {
            self.backend.copy_buffer(call)?;
        }
        Ok(())
    }

    pub(crate) fn check_range(&self, range: &BufferRange) -> Checked {
        self.check_span(range.buffer, range.offset, range.size.into())
    }

    /// Checks that `bytes` from `offset` lie inside `buffer`.
    #[inline]
    pub(crate) fn check_span(&self, buffer: Handle<kind::Buffer>, offset: u32, bytes: u64) -> Checked {
        self.objects.buffers.get(buffer)?.check_span(buffer, offset, bytes)
    }
}

impl Buffer {
    /// Checks that `bytes` from `offset` lie inside this buffer, whose name is `handle`.
    #[inline]
    pub fn check_span(&self, handle: Handle<kind::Buffer>, offset: u32, bytes: u64) -> Checked {
        let size = self.size;
        let fits = size.checked_sub(offset).is_some_and(|room| bytes <= room.into());
        ensure!(fits, "{bytes} bytes at {offset} leave {handle:?}, which has {size}");
        Ok(())
    }
}
