//! A memory object, mapped into this process.

use crate::{
    PAGE_BYTES, Result, Status,
    kernel::{Handle, Kernel, MemoryInfo, Native},
    protocol::BUFFER_BYTES,
};
use mgpipe_core::Bulk;
use std::ptr::{self, NonNull};

/// Shared memory. Others may write it at any moment, so it is copied and never borrowed.
#[derive(Debug)]
pub struct Memory {
    start: NonNull<u8>,
    info: MemoryInfo,
}

// SAFETY: the mapping belongs to no thread, and no reference into it is ever made.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    /// Maps a memory object, which must be whole pages that nobody can shrink.
    pub fn map(handle: &Handle) -> Result<Self> {
        let info = Native::memory_info(handle)
            .ok_or_else(|| Status::WrongKind.because("the handle is not memory that is sealed against shrinking"))?;
        if info.size == 0 || info.size > BUFFER_BYTES || !info.size.is_multiple_of(PAGE_BYTES) {
            let reason = format!("a buffer of {} bytes is not whole pages, up to {BUFFER_BYTES} bytes", info.size);
            return Err(Status::InvalidArgument.because(reason));
        }
        Ok(Self { start: Native::map_memory(handle, info.size as usize)?, info })
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.info.size
    }

    /// A number that is the same in every process that holds this memory.
    pub fn identity(&self) -> u64 {
        self.info.identity
    }

    /// The first byte's address, good for as long as `self` lives.
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    /// `length` bytes from `offset`.
    pub fn bytes(&self, offset: u64, length: u64) -> Result<Bulk<'_>> {
        let start = self.locate(offset, length)?;
        // SAFETY: the range lies inside the mapping, which lives as long as `self`.
        Ok(unsafe { Bulk::from_raw(start.as_ptr(), length as usize) })
    }

    /// Replaces the bytes from `offset`.
    pub fn write<'a>(&self, offset: u64, bytes: impl Into<Bulk<'a>>) -> Result {
        let bytes = bytes.into();
        let start = self.locate(offset, bytes.len() as u64)?;
        // SAFETY: the target lies inside the mapping, a `Bulk` is readable, and `copy` allows overlap.
        unsafe { ptr::copy(bytes.as_ptr(), start.as_ptr(), bytes.len()) };
        Ok(())
    }

    pub(crate) fn populate(&self, offset: u64, length: u64) -> Result {
        // SAFETY: the range lies inside the mapping, and the driver has checked that it is whole pages.
        Ok(unsafe { Native::populate_memory(self.locate(offset, length)?, length as usize) }?)
    }

    fn locate(&self, offset: u64, length: u64) -> Result<NonNull<u8>> {
        if offset.checked_add(length).is_none_or(|end| end > self.size()) {
            let reason = format!("{length} bytes from {offset} leave a buffer of {}", self.size());
            return Err(Status::OutOfRange.because(reason));
        }
        // SAFETY: `offset` is at most the mapping's size.
        Ok(unsafe { self.start.add(offset as usize) })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `map` made, and every `Bulk` into it borrows `self`.
        unsafe { Native::unmap_memory(self.start, self.size() as usize) }
    }
}
