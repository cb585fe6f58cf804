//! Buffers. A write never waits for the device: it goes in place, to fresh storage, or through a copy.

use crate::{
    Vulkan,
    device::Device,
    record::{Place, Recorder, Storage, Usage},
    tally::Count,
};
use ash::vk;
use mgpipe_backend::{Blob, Failure, Result};
use mgpipe_core::{
    Bulk, Handle,
    calls::{CopyBuffer, CreateBuffer, ImportBuffer, MirrorBuffer, WriteBuffer},
    capabilities::Features,
    kind,
    resource::{BufferRange, BufferUsage, WriteMode},
};
use std::ops::Range;

/// A discrete GPU may let the host reach only a little of its memory, so larger buffers stay out of that part.
const NEAR_BYTES: u32 = 64 << 10;
/// Up to this size, moving a buffer's other bytes to fresh storage costs less than splitting a render pass.
const CARRIED_BYTES: u32 = 64 << 10;

pub(crate) struct Buffer {
    pub storage: Storage,
    /// Counts the renames, for views to notice.
    pub renames: u32,
    size: u32,
    /// Nothing has been written from here on since the contents became undefined.
    defined: u32,
    /// Covers what the device writes in unfinished batches, the latest of which is `device_write_batch`.
    device_writes: Range<u32>,
    device_write_batch: u64,
}

impl Buffer {
    /// One whose bytes are whatever the storage holds.
    pub fn imported(storage: Storage, size: u32) -> Self {
        Self { storage, renames: 0, size, defined: size, device_writes: 0..0, device_write_batch: 0 }
    }

    /// Notes that the current batch writes `range`.
    pub fn note_device_write(&mut self, recorder: &Recorder, range: Range<u32>) {
        self.defined = self.defined.max(range.end);
        self.expect_device_write(recorder, range);
    }

    fn expect_device_write(&mut self, recorder: &Recorder, range: Range<u32>) {
        self.device_writes = match self.device_write_batch > recorder.queue.finished {
            true => range.start.min(self.device_writes.start)..range.end.max(self.device_writes.end),
            false => range,
        };
        self.device_write_batch = recorder.queue.current.number;
        if let Some(mirror) = self.storage.mirror() {
            mirror.note_device_writes(self.device_writes.clone(), self.device_write_batch);
        }
    }

    /// Readies `range` to be the target of a transfer.
    pub fn use_as_target(&mut self, recorder: &mut Recorder, range: Range<u32>) -> Result {
        self.note_device_write(recorder, range);
        recorder.use_storage(&mut self.storage, Usage::TARGET)
    }

    fn device_will_write(&self, recorder: &Recorder, range: &Range<u32>) -> bool {
        self.device_write_batch > recorder.queue.finished
            && range.start < self.device_writes.end
            && self.device_writes.start < range.end
    }

    fn zero(&mut self, device: &Device, recorder: &mut Recorder) -> Result {
        self.storage.is_clean = true;
        if self.storage.is_mapped() {
            self.storage.zero(0, self.storage.capacity);
            return Ok(());
        }
        recorder.use_storage(&mut self.storage, Usage::TARGET)?;
        self.expect_device_write(recorder, 0..self.size);
        // SAFETY: the command buffer is outside a pass, and the buffer is ready.
        unsafe { device.cmd_fill_buffer(recorder.outside()?, self.storage.raw, 0, vk::WHOLE_SIZE, 0) };
        Ok(())
    }

    /// Moves to idle storage that the host can write, and gives the old.
    fn rename(&mut self, recorder: &mut Recorder) -> Result<Storage> {
        let place = match self.storage.place {
            Place::Device | Place::Upload => Place::Upload,
            Place::Host | Place::Readback => Place::Host,
        };
        let mut fresh = recorder.queue.take_storage(self.size, place)?;
        if !std::mem::replace(&mut fresh.is_clean, true) {
            fresh.zero(0, fresh.capacity);
        }
        Ok(self.replace_storage(recorder, fresh))
    }

    fn replace_storage(&mut self, recorder: &mut Recorder, fresh: Storage) -> Storage {
        recorder.tally.add(Count::BufferRenames);
        self.renames = self.renames.wrapping_add(1);
        self.device_write_batch = 0;
        std::mem::replace(&mut self.storage, fresh)
    }

    /// Discards the contents for the device to replace, so that they cross the bus only once.
    fn rename_for_device(&mut self, device: &Device, recorder: &mut Recorder) -> Result {
        let fresh = recorder.queue.take_storage(self.size, Place::Device)?;
        let old = self.replace_storage(recorder, fresh);
        recorder.queue.release(old);
        self.defined = 0;
        if self.storage.is_clean { Ok(()) } else { self.zero(device, recorder) }
    }

    /// Renames the buffer, keeping what lies around `range`.
    fn rename_around(&mut self, device: &Device, recorder: &mut Recorder, range: &Range<u32>) -> Result {
        let host_can_copy = self.storage.is_cached() && self.device_write_batch == 0;
        let mut old = self.rename(recorder)?;
        let kept = [0..range.start.min(self.defined), range.end..self.defined];
        let carried = kept.into_iter().filter(|kept| !kept.is_empty()).try_for_each(|kept| {
            if host_can_copy {
                self.storage.write(kept.start, old.bytes(device, kept.start, kept.len())?);
                return Ok(());
            }
            recorder.use_storage(&mut old, Usage::SOURCE)?;
            self.use_as_target(recorder, kept.clone())?;
            copy(device, recorder, (old.raw, kept.start), (self.storage.raw, kept.start), kept.len() as u32)
        });
        // Bytes that were never written still read as zero.
        self.storage.zero(self.defined, self.size - self.defined);
        recorder.queue.release(old);
        carried
    }

    /// Writes `bytes`, and says whether that renamed the buffer.
    fn write(&mut self, device: &Device, recorder: &mut Recorder, call: &WriteBuffer, bytes: Bulk<'_>) -> Result<bool> {
        let range = call.offset..call.offset + bytes.len() as u32;
        let history = self.storage.history;
        if history.is_written_in(recorder.pass_number) {
            recorder.split_pass()?;
        }
        if range.is_empty() && !self.storage.is_imported() {
            return self.rename_for_device(device, recorder).map(|()| true);
        }
        let is_idle = self.storage.batch <= recorder.queue.finished;
        let is_in_pass = history.is_used_in(recorder.pass_number);
        let is_unread = call.mode == WriteMode::Unsynchronized || range.start >= self.defined;
        let is_mapped = self.storage.is_mapped();
        let replaces_all = call.mode == WriteMode::Discard || range.len() == self.size as usize;
        let in_place = is_mapped && (is_idle || (is_unread && !self.device_will_write(recorder, &range)));
        let must_move = !in_place && !self.storage.is_imported() && (is_in_pass || (is_mapped && replaces_all));

        let renames = if must_move && replaces_all {
            let old = self.rename(recorder)?;
            recorder.queue.release(old);
            true
        } else if must_move && self.size.saturating_sub(range.len() as u32) <= CARRIED_BYTES {
            self.rename_around(device, recorder, &range)?;
            true
        } else {
            false
        };
        // After a discard in place, unfinished draws may still read any of the old bytes.
        if replaces_all && (renames || is_idle) && !self.storage.is_imported() {
            self.defined = 0;
        } else if call.mode == WriteMode::Discard && !is_idle {
            // Later writes will say that no draw reads their bytes, and so must be made to queue.
            self.expect_device_write(recorder, 0..self.size);
        }
        if range.is_empty() {
            return Ok(renames);
        }
        self.defined = self.defined.max(range.end);
        if in_place || renames {
            self.storage.write(range.start, bytes);
        } else {
            self.use_as_target(recorder, range.clone())?;
            let (staging, offset) = recorder.queue.stage(range.len() as u32, 4)?;
            staging.write(offset, bytes);
            let source = (staging.raw, offset);
            recorder.tally.add(Count::StagedWrites);
            copy(device, recorder, source, (self.storage.raw, range.start), range.len() as u32)?;
        }
        Ok(renames)
    }
}

/// Copies between buffers that are ready, each given with an offset.
fn copy(device: &Device, recorder: &mut Recorder, from: (vk::Buffer, u32), to: (vk::Buffer, u32), size: u32) -> Result {
    let region = vk::BufferCopy { src_offset: from.1.into(), dst_offset: to.1.into(), size: size.into() };
    // SAFETY: the command buffer is outside a pass, and the ranges lie inside the buffers and apart.
    unsafe { device.cmd_copy_buffer(recorder.outside()?, from.0, to.0, &[region]) };
    Ok(())
}

/// Has `record` copy into a buffer, waits for that, and fills `bytes` from it.
pub(super) fn read_back(
    device: &Device,
    recorder: &mut Recorder,
    bytes: &mut [u8],
    record: impl FnOnce(&Device, &mut Recorder, vk::Buffer) -> Result,
) -> Result {
    let mut storage = recorder.queue.take_storage(bytes.len() as u32, Place::Readback)?;
    // The host has waited for every earlier use.
    storage.history = Default::default();
    let read = (|| {
        recorder.use_storage(&mut storage, Usage::TARGET)?;
        record(device, recorder, storage.raw)?;
        recorder.use_storage(&mut storage, Usage::HOST)?;
        recorder.wait_for(storage.batch)?;
        storage.bytes(device, 0, bytes.len())?.copy_to(bytes);
        Ok(())
    })();
    recorder.queue.release(storage);
    read
}

impl Vulkan {
    /// Makes an object, and if there is no room for it, tries again once deleted objects are really gone.
    pub(crate) fn with_room(&mut self, create: impl Fn(&mut Self) -> Result) -> Result {
        match create(self) {
            Err(Failure::OutOfMemory) => self.recorder.reclaim().and_then(|()| create(self)),
            outcome => outcome,
        }
    }

    pub(crate) fn add_buffer(&mut self, call: &CreateBuffer) -> Result {
        self.recorder.pace()?;
        let place = match call.usage {
            BufferUsage::Readback => Place::Readback,
            _ if call.size <= NEAR_BYTES => Place::Upload,
            BufferUsage::Static => Place::Device,
            BufferUsage::Dynamic => Place::Upload,
            BufferUsage::Stream => Place::Host,
        };
        let storage = self.recorder.queue.take_storage(call.size, place)?;
        let mut buffer =
            Buffer { storage, renames: 0, size: call.size, defined: 0, device_writes: 0..0, device_write_batch: 0 };
        match buffer.zero(&self.device, &mut self.recorder) {
            Ok(()) => self.buffers.insert(call.buffer, buffer),
            Err(failure) => {
                self.recorder.queue.release(buffer.storage);
                return Err(failure);
            }
        }
        Ok(())
    }

    pub(crate) fn add_imported_buffer(&mut self, &ImportBuffer { buffer, size }: &ImportBuffer, blob: Blob) -> Result {
        // The client may have written to the blob already, so a refusal here must not lose the buffer.
        let storage = Storage::import(&self.device, size, blob.clone())
            .or_else(|_| self.recorder.queue.memory.create_mirror(size, blob))?;
        self.recorder.tally.add(if storage.mirror().is_some() { Count::Mirrors } else { Count::Imports });
        self.buffers.insert(buffer, Buffer::imported(storage, size));
        self.recorder.has_imports = true;
        Ok(())
    }

    /// Moves a buffer into its mirror, if the device can import that, so that nothing is left to copy.
    pub(crate) fn move_to_mirror(&mut self, call: &MirrorBuffer, blob: &Blob) -> Result<bool> {
        let (buffer, recorder) = (&mut self.buffers[call.buffer], &mut self.recorder);
        let can_move =
            !call.is_written && self.capabilities.has(Features::IMPORTED_BUFFERS) && !buffer.storage.is_imported();
        let Some(Ok(storage)) = can_move.then(|| Storage::import(&self.device, buffer.size, blob.clone())) else {
            return Ok(false);
        };
        recorder.tally.add(Count::Imports);
        recorder.has_imports = true;
        self.bound.note_rename();
        let (mut old, kept) = (buffer.replace_storage(recorder, storage), buffer.defined);
        let mut carry = || {
            recorder.use_storage(&mut old, Usage::SOURCE)?;
            buffer.use_as_target(recorder, 0..kept)?;
            copy(&self.device, recorder, (old.raw, 0), (buffer.storage.raw, 0), kept)
        };
        let carried = if kept == 0 { Ok(()) } else { carry() };
        recorder.queue.release(old);
        carried.map(|()| true)
    }

    pub(crate) fn remove_buffer(&mut self, buffer: Handle<kind::Buffer>) {
        if let Some(buffer) = self.buffers.remove(buffer) {
            self.recorder.queue.release(buffer.storage);
        }
    }

    pub(crate) fn write_to_buffer(&mut self, call: &WriteBuffer, bytes: Bulk<'_>) -> Result {
        self.recorder.pace()?;
        if self.buffers[call.buffer].write(&self.device, &mut self.recorder, call, bytes)? {
            self.bound.note_rename();
        }
        Ok(())
    }

    pub(crate) fn read_from_buffer(&mut self, range: &BufferRange, bytes: &mut [u8]) -> Result {
        let (buffer, recorder) = (&mut self.buffers[range.buffer], &mut self.recorder);
        if bytes.is_empty() {
            return Ok(());
        }
        if buffer.storage.is_cached() {
            if buffer.device_write_batch != 0 {
                recorder.use_storage(&mut buffer.storage, Usage::HOST)?;
                recorder.wait_for(buffer.storage.batch)?;
                buffer.device_write_batch = 0;
            }
            buffer.storage.bytes(&self.device, range.offset, bytes.len())?.copy_to(bytes);
            return Ok(());
        }
        recorder.use_storage(&mut buffer.storage, Usage::SOURCE)?;
        let (source, size) = ((buffer.storage.raw, range.offset), bytes.len() as u32);
        read_back(&self.device, recorder, bytes, |device, recorder, target| {
            copy(device, recorder, source, (target, 0), size)
        })
    }

    pub(crate) fn copy_between_buffers(&mut self, call: &CopyBuffer) -> Result {
        let BufferRange { buffer: source, offset, size } = call.source;
        if size == 0 {
            return Ok(());
        }
        let recorder = &mut self.recorder;
        recorder.pace()?;
        let target = &mut self.buffers[call.target];
        let usage = if source == call.target { Usage::SOURCE.and(Usage::TARGET) } else { Usage::TARGET };
        target.note_device_write(recorder, call.target_offset..call.target_offset + size);
        recorder.use_storage(&mut target.storage, usage)?;
        let to = (target.storage.raw, call.target_offset);
        let from = &mut self.buffers[source].storage;
        if source != call.target {
            recorder.use_storage(from, Usage::SOURCE)?;
        }
        copy(&self.device, recorder, (from.raw, offset), to, size)
    }
}
