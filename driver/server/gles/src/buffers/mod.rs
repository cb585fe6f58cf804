//! Buffers. They are zeroed only when first used, and only where nothing has been written by then.

mod bounds;
mod mapped;

pub use mapped::Pool;

use crate::{Gles, enums::ToGl, gl, host::Gl};
use mgpipe_backend::{Blob, Failure, Result, copying};
use mgpipe_core::{
    Bulk, Handle,
    calls::{CopyBuffer, CreateBuffer, ImportBuffer, WriteBuffer},
    kind,
    resource::{BufferRange, WriteMode},
};

/// Buffers from this size up are checked for a failed allocation. Asking costs more than making a small one.
const CHECKED_BYTES: u32 = 64 << 10;

/// Writes from this size up go through a map where they need not wait. NVIDIA's own copy is half as fast.
const MAPPED_BYTES: usize = 64 << 10;

/// A source of zeroes. Its pages are never written, so they take no memory.
pub static ZEROES: std::sync::LazyLock<Box<[u8]>> = std::sync::LazyLock::new(|| vec![0; 1 << 20].into());

pub struct Buffer {
    name: u32,
    size: u32,
    usage: u32,
    /// The bytes from here on have been neither written nor zeroed.
    defined: u32,
    /// The client's memory, if that is its storage, which then can never be replaced.
    blob: Option<Box<Blob>>,
    /// The host's object for the opaque memory that it lies in, which only the device can reach.
    memory: Option<u32>,
    bounds: bounds::Bounds,
    mapping: Option<mapped::Mapping>,
    history: mapped::History,
}

impl Buffer {
    fn new(name: u32, size: u32, usage: u32, blob: Option<Blob>) -> Self {
        let defined = if blob.is_some() { size } else { 0 };
        let (bounds, history) = Default::default();
        Self { name, size, usage, defined, blob: blob.map(Box::new), memory: None, bounds, mapping: None, history }
    }
}

impl Gles {
    pub fn make_buffer(&mut self, call: &CreateBuffer) -> Result {
        let name = self.gl.generate(Gl::GenBuffers);
        self.buffers.insert(call.buffer, Buffer::new(name, call.size, call.usage.gl(), None));
        self.bind_for_writing(call.buffer);
        let allocate = || self.gl.allocate_buffer(gl::COPY_WRITE_BUFFER, call.size, call.usage.gl());
        if call.size < CHECKED_BYTES {
            allocate();
            return Ok(());
        }
        self.gl.checked("a buffer", allocate).inspect_err(|_| self.delete_buffer(call.buffer))
    }

    pub fn adopt_buffer(&mut self, &ImportBuffer { buffer, size }: &ImportBuffer, blob: Blob) -> Result {
        let way = self.external_buffers.zip(blob.hardware_buffer());
        let (functions, hardware_buffer) = way.ok_or(Failure::unsupported("importing this memory as a buffer"))?;
        let name = self.gl.generate(Gl::GenBuffers);
        self.buffers.insert(buffer, Buffer::new(name, size, gl::DYNAMIC_DRAW, Some(blob)));
        self.distrust_indices(buffer);
        self.bind_for_writing(buffer);
        // SAFETY: the blob has the size, and keeps its hardware buffer.
        let attach = || unsafe { functions.attach(gl::COPY_WRITE_BUFFER, hardware_buffer, size) };
        self.gl.checked("an imported buffer", attach).inspect_err(|_| self.delete_buffer(buffer))
    }

    /// Makes a buffer, to which `attach` gives opaque memory while it is bound for writing.
    pub fn add_placed_buffer(
        &mut self,
        handle: Handle<kind::Buffer>,
        size: u32,
        attach: impl FnOnce(&Self) -> Result<u32>,
    ) -> Result {
        let name = self.generate_for_writing();
        let memory = Some(attach(self).inspect_err(|_| self.gl.delete(Gl::DeleteBuffers, name))?);
        self.buffers.insert(handle, Buffer { memory, defined: size, ..Buffer::new(name, size, gl::STATIC_DRAW, None) });
        self.distrust_indices(handle);
        Ok(())
    }

    /// The host's names of the buffers in opaque memory.
    pub fn placed_buffers(&mut self) -> Vec<u32> {
        self.buffers.values_mut().filter(|buffer| buffer.memory.is_some()).map(|buffer| buffer.name).collect()
    }

    /// Writes to a buffer that only the device can reach.
    #[cold]
    fn upload_by_copy(&mut self, call: &WriteBuffer, bytes: Bulk<'_>) {
        let (source, target) = (gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER);
        self.pause_feedback();
        self.bind_for_writing(call.buffer);
        let staging = self.gl.generate(Gl::GenBuffers);
        self.gl.BindBuffer(source, staging);
        // SAFETY: the host copies exactly the bytes given, before it returns.
        unsafe { self.gl.BufferData(source, bytes.len(), bytes.as_ptr(), gl::STREAM_COPY) };
        self.gl.CopyBufferSubData(source, target, 0, call.offset as usize, bytes.len());
        self.gl.delete(Gl::DeleteBuffers, staging);
    }

    pub fn delete_buffer(&mut self, buffer: Handle<kind::Buffer>) {
        if let Some(buffer) = self.buffers.remove(buffer) {
            self.release_storage(buffer.name, buffer.mapping, buffer.size);
            self.release_memory(buffer.memory);
        }
    }

    /// The host's name for a buffer that is about to be used, or 0 for the null handle.
    #[inline]
    pub fn use_buffer(&mut self, handle: Handle<kind::Buffer>) -> u32 {
        let Some(&mut Buffer { name, size, defined, ref mut history, .. }) = self.buffers.get_mut(handle) else {
            return 0;
        };
        history.is_used = true;
        if defined < size {
            self.zero_buffer(handle, size);
        }
        name
    }

    #[inline]
    fn bind_for_writing(&mut self, handle: Handle<kind::Buffer>) {
        if self.context.bindings.written_buffer.change(handle) {
            self.gl.BindBuffer(gl::COPY_WRITE_BUFFER, self.buffers[handle].name);
        }
    }

    /// A new name, which is bound for writing.
    fn generate_for_writing(&mut self) -> u32 {
        let name = self.gl.generate(Gl::GenBuffers);
        self.gl.BindBuffer(gl::COPY_WRITE_BUFFER, name);
        self.context.bindings.written_buffer = Default::default();
        name
    }

    /// Defines the bytes before `end`.
    #[cold]
    fn zero_buffer(&mut self, handle: Handle<kind::Buffer>, end: u32) {
        self.bind_for_writing(handle);
        let start = std::mem::replace(&mut self.buffers[handle].defined, end);
        for offset in (start as usize..end as usize).step_by(ZEROES.len()) {
            let size = ZEROES.len().min(end as usize - offset);
            // SAFETY: there are that many zeroes.
            unsafe { self.gl.BufferSubData(gl::COPY_WRITE_BUFFER, offset, size, ZEROES.as_ptr()) };
        }
        self.note_queued(handle, start..end);
    }

    /// Binds a buffer whose bytes from `offset` to `end` are about to be replaced.
    fn begin_writing(&mut self, handle: Handle<kind::Buffer>, offset: u32, end: u32) {
        if self.buffers[handle].defined < offset {
            self.zero_buffer(handle, offset);
        }
        self.bind_for_writing(handle);
        let buffer = &mut self.buffers[handle];
        buffer.defined = buffer.defined.max(end);
        buffer.bounds.forget_indices();
        self.note_host_write(handle, offset..end);
    }

    pub fn upload_buffer(&mut self, call: &WriteBuffer, bytes: Bulk<'_>) {
        if self.buffers[call.buffer].memory.is_some() {
            return self.upload_by_copy(call, bytes);
        }
        let range = call.offset..call.offset + bytes.len() as u32;
        let goes_ahead = self.prepare_write(call, &range);
        if bytes.is_empty() || goes_ahead && self.write_in_place(call.buffer, call.offset, bytes) {
            return;
        }
        self.begin_writing(call.buffer, range.start, range.end);
        // llvmpipe does not wait for earlier draws that only read a storage block.
        if !goes_ahead && self.buffers[call.buffer].history.is_stored_to && self.is_llvmpipe() {
            self.gl.Finish();
        }
        let &Buffer { size, usage, ref blob, ref bounds, mapping, ref history, .. } = &self.buffers[call.buffer];
        let is_replaceable = blob.is_none() && bounds.padding == 0 && mapping.is_none();
        // A discard of more than is written keeps the old storage: new storage could show another client's bytes.
        let replaces_storage = call.mode == WriteMode::Discard && bytes.len() == size as usize && is_replaceable;
        let (gl, target, offset) = (&self.gl, gl::COPY_WRITE_BUFFER, call.offset as usize);
        // llvmpipe zeroes new storage, and keeps the old only if it is given the bytes at once.
        let is_unsynchronized = goes_ahead && call.mode == WriteMode::Unsynchronized && mapping.is_none();
        let maps = if replaces_storage { !self.is_llvmpipe() } else { is_unsynchronized };
        // NVIDIA loses a `glBufferSubData` of part of a word into a buffer that has been filled but not yet used.
        let is_first_patch =
            self.is_nvidia && !history.is_used && !(offset | bytes.len()).is_multiple_of(4) && !replaces_storage;
        if is_first_patch && mapping.is_none() && gl.write_mapped(target, offset, bytes, gl::MAP_INVALIDATE_RANGE_BIT) {
            return;
        }
        if bytes.len() >= MAPPED_BYTES && maps {
            let access = if replaces_storage { gl::MAP_INVALIDATE_BUFFER_BIT } else { gl::MAP_UNSYNCHRONIZED_BIT };
            if replaces_storage {
                gl.allocate_buffer(target, size, usage);
            }
            if gl.write_mapped(target, offset, bytes, access) {
                return;
            }
        }
        // SAFETY: the host copies exactly the bytes given, before it returns.
        unsafe {
            if replaces_storage {
                gl.BufferData(target, bytes.len(), bytes.as_ptr(), usage);
            } else {
                gl.BufferSubData(target, offset, bytes.len(), bytes.as_ptr());
            }
        }
    }

    pub fn download_buffer(&mut self, range: &BufferRange, bytes: &mut [u8]) -> Result {
        self.show_buffer(range, |own| copying::copy_to_slice(own, bytes))
    }

    pub fn show_buffer(&mut self, range: &BufferRange, reader: impl FnOnce(Bulk<'_>)) -> Result {
        if range.size == 0 {
            return Ok(());
        }
        self.pause_feedback();
        self.use_buffer(range.buffer);
        self.bind_for_writing(range.buffer);
        // Programs read what shaders stored with no barrier of their own, as desktop drivers let them.
        self.gl.MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
        let (gl, offset, own, other) = (&self.gl, range.offset, gl::COPY_WRITE_BUFFER, gl::COPY_READ_BUFFER);
        if let Buffer { mapping: None, memory: None, .. } = self.buffers[range.buffer] {
            return gl.lend_buffer(own, offset, range.size, reader);
        }
        // The lasting map is only for writing, and there can be no second. Opaque memory has none at all.
        let copy = gl.generate(Gl::GenBuffers);
        gl.BindBuffer(other, copy);
        gl.allocate_buffer(other, range.size, gl::STREAM_READ);
        gl.CopyBufferSubData(own, other, offset as usize, 0, range.size as usize);
        let outcome = gl.lend_buffer(other, 0, range.size, reader);
        gl.delete(Gl::DeleteBuffers, copy);
        outcome
    }

    pub fn copy_between_buffers(&mut self, call: &CopyBuffer) {
        let CopyBuffer { source: BufferRange { buffer, offset, size }, target, target_offset } = *call;
        self.pause_feedback();
        let source = self.use_buffer(buffer);
        self.gl.BindBuffer(gl::COPY_READ_BUFFER, source);
        self.begin_writing(target, target_offset, target_offset + size);
        let [offset, target_offset, size] = [offset, target_offset, size].map(|bytes| bytes as usize);
        self.gl.CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, offset, target_offset, size);
    }

    /// Binds `range` to an indexed target. An empty range unbinds.
    pub fn bind_range(&mut self, target: u32, index: usize, range: BufferRange) {
        let name = if range.size == 0 { 0 } else { self.use_buffer(range.buffer) };
        if let Some(Buffer { history, .. }) = self.buffers.get_mut(range.buffer) {
            history.is_uniform_block |= target == gl::UNIFORM_BUFFER;
            history.is_stored_to |= target == gl::SHADER_STORAGE_BUFFER;
        }
        self.gl.BindBufferRange(target, index as u32, name, range.offset as usize, range.size as usize);
    }
}
