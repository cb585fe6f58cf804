//! The memory that a map gives the application.
//!
//! While it is mapped persistently, the application's other threads and the device may write it at any moment. So it
//! is copied and compared through its address, and a reference to it is made only when nothing else can write it.

use std::ops::Range;

use mgpipe_core::Bulk;
use mgpipe_pipe::SharedBlock;

use crate::state::prelude::*;

/// `GL_MIN_MAP_BUFFER_ALIGNMENT`.
pub const ALIGNMENT: usize = 64;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Line([u8; ALIGNMENT]);

/// Bytes that are aligned for a map.
pub enum Memory {
    Private(Vec<Line>),
    /// The buffer's mirror, whose size is fixed.
    Shared(SharedBlock),
}

impl Default for Memory {
    fn default() -> Self {
        Self::Private(Vec::new())
    }
}

impl Memory {
    /// Makes private memory at least `size` bytes long.
    pub fn grow(&mut self, size: usize) -> Result {
        let Self::Private(lines) = self else { return Ok(()) };
        let count = size.div_ceil(ALIGNMENT).max(lines.len());
        lines.try_reserve_exact(count - lines.len()).or(Err(OutOfMemory("there is no memory for the buffer")))?;
        lines.resize(count, Line([0; ALIGNMENT]));
        Ok(())
    }

    /// These bytes, to copy. They lie inside the memory.
    #[inline]
    pub fn bulk(&self, range: Range<usize>) -> Bulk<'_> {
        let (start, length) = match self {
            Self::Private(lines) => (lines.as_ptr().cast(), lines.len() * ALIGNMENT),
            Self::Shared(block) => (block.bulk().as_ptr(), block.bulk().len()),
        };
        // SAFETY: the vector or the block keeps them mapped.
        unsafe { Bulk::from_raw(start, length) }.get(range).expect("the range lies inside the memory")
    }

    /// The address of these bytes, to write through. They lie inside the memory.
    #[inline]
    pub fn address(&mut self, range: Range<usize>) -> *mut u8 {
        self.bulk(range.clone());
        let start: *mut u8 = match self {
            Self::Private(lines) => lines.as_mut_ptr().cast(),
            Self::Shared(block) => block.bytes().as_ptr().cast(),
        };
        start.wrapping_add(range.start)
    }

    #[inline]
    pub fn write(&mut self, offset: usize, bytes: Bulk) {
        // SAFETY: the range has been checked. The two may overlap, as a program can upload from its own map.
        unsafe { self.address(offset..offset + bytes.len()).copy_from(bytes.as_ptr(), bytes.len()) }
    }

    /// The first `length` bytes.
    ///
    /// # Safety
    /// Neither the application nor the device may write them while they are borrowed.
    #[inline]
    pub unsafe fn bytes(&self, length: usize) -> &[u8] {
        // SAFETY: they are initialised, and the caller vouches that they stay as they are.
        unsafe { std::slice::from_raw_parts(self.bulk(0..length).as_ptr(), length) }
    }
}
