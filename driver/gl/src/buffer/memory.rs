//! The memory that a map gives the application.

use mgpipe_pipe::SharedBlock;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::prelude::*;

/// `GL_MIN_MAP_BUFFER_ALIGNMENT`.
pub const ALIGNMENT: usize = 64;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C, align(64))]
pub struct Line([u8; ALIGNMENT]);

/// Bytes that are aligned for a map.
pub enum Memory {
    Private(Vec<Line>),
    /// The device's own, whose size is fixed.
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

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Private(lines) => lines.as_bytes(),
            // SAFETY: the block keeps them mapped, and GL obliges the application to wait for the device's writes.
            Self::Shared(block) => unsafe { block.bytes().as_ref() },
        }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Private(lines) => lines.as_mut_bytes(),
            // SAFETY: as above, and nothing else here has the block.
            Self::Shared(block) => unsafe { block.bytes().as_mut() },
        }
    }
}
