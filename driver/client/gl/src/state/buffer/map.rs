//! A buffer's map, and the memory behind it.

use std::ops::Range;

use mgpipe_pipe::StagedBlock;

use super::memory::Memory;
use crate::connection::transfer::TransferBuffer;
use crate::state::prelude::*;

pub const INVALIDATES: u32 = gl::MAP_INVALIDATE_RANGE_BIT | gl::MAP_INVALIDATE_BUFFER_BIT;
pub const READ_AND_WRITE: u32 = gl::MAP_READ_BIT | gl::MAP_WRITE_BIT;
pub const PERSISTENCE: u32 = gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT;

pub enum Backing {
    Copy,
    /// For reading what the device has written.
    Mirror,
    TransferBuffer(TransferBuffer),
    Staged(StagedBlock),
    /// For a small map, and in place of staging memory when the link has none to spare.
    Private(Memory),
}

pub struct Mapping {
    pub range: Range<usize>,
    pub access: u32,
    pub backing: Backing,
    pub pointer: *mut u8,
    /// For a persistent map of private memory that is written, what the server is known to have.
    pub sent: Option<Box<[u8]>>,
}

impl Mapping {
    /// Whether writes count only once the program flushes them.
    pub fn flushes_explicitly(&self) -> bool {
        self.access & (gl::MAP_FLUSH_EXPLICIT_BIT | gl::MAP_COHERENT_BIT) == gl::MAP_FLUSH_EXPLICIT_BIT
    }
}
