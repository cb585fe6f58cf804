//! Memory objects and semaphores, which another API has exported.

use std::os::fd::OwnedFd;

use mgpipe_core::sharing::Placement;

use crate::state::prelude::*;

pub const FEATURE: Features = ext::EXT_memory_object.or(ext::EXT_semaphore);

/// A share group's. Each keeps its descriptor, of which the server is given a copy for each use.
#[derive(Default)]
pub struct Shared {
    pub memories: Names<Memory>,
    pub semaphores: Names<Semaphore>,
}

#[derive(Default)]
pub struct Memory {
    pub is_dedicated: bool,
    /// Its descriptor and its size, once it has been imported.
    pub imported: Option<(OwnedFd, u64)>,
}

#[derive(Default)]
pub struct Semaphore(pub Option<OwnedFd>);

/// A place in a memory object.
pub struct Place {
    pub descriptor: OwnedFd,
    pub placement: Placement,
}
