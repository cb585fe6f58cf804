//! Space for bulk data beside a ring.

use crate::layout::Error;
use crate::memory::Region;

/// Marks a block that is on loan, and that no record names yet.
const LENT: u64 = u64::MAX;

/// The producer's allocator for a staging area of `BLOCKS` equal blocks.
///
/// The producer [`lease`](Self::lease)s space, fills it, commits a record that names it by offset, and
/// [`retire`](Self::retire)s the lease at the ring's position after that record. The space is lent again once the
/// consumer has released that position. All bookkeeping is private, so the consumer cannot corrupt it.
///
/// Leases end in any order: one that stays open keeps only its own blocks. The lowest free blocks are lent first,
/// which keeps them in the cache and leaves the rest of the area untouched.
#[derive(Debug)]
pub struct Arena<'memory, const BLOCKS: usize> {
    memory: Region<'memory>,
    /// For each block, the position that the consumer must release before it is lent again.
    free_at: [u64; BLOCKS],
}

impl<'memory, const BLOCKS: usize> Arena<'memory, BLOCKS> {
    /// Manages `memory`, whose size is a multiple of `BLOCKS`.
    ///
    /// # Errors
    ///
    /// [`Error::Layout`].
    pub fn new(memory: Region<'memory>) -> Result<Self, Error> {
        if memory.is_empty() || !memory.len().is_multiple_of(BLOCKS) {
            return Err(Error::Layout);
        }
        Ok(Self { memory, free_at: [0; BLOCKS] })
    }

    /// Lends `len` bytes, given the position that the consumer has [`released`](crate::Producer::released).
    ///
    /// # Errors
    ///
    /// [`Error::Full`] if they will be free once the consumer catches up. [`Error::TooLarge`] if waiting cannot help,
    /// because the area is too small or open leases are in the way.
    pub fn lease(&mut self, len: usize, released: u64) -> Result<Lease<'memory>, Error> {
        let count = self.blocks_for(len);
        let Some(first) = self.find_run(count, released.min(LENT - 1)) else {
            return Err(if self.find_run(count, LENT - 1).is_some() { Error::Full } else { Error::TooLarge });
        };
        let offset = first * self.block_size();
        let memory = self.memory.get(offset, len).ok_or(Error::TooLarge)?;
        self.free_at[first..first + count].fill(LENT);
        Ok(Lease { offset, memory })
    }

    /// Ends a lease from this arena. Its space is free once the consumer has released `position`; give 0 if no
    /// record names it.
    pub fn retire(&mut self, lease: Lease<'memory>, position: u64) {
        let (first, count) = (lease.offset / self.block_size(), self.blocks_for(lease.memory.len()));
        self.free_at[first..first + count].fill(position);
    }

    fn block_size(&self) -> usize {
        self.memory.len() / BLOCKS
    }

    fn blocks_for(&self, len: usize) -> usize {
        len.div_ceil(self.block_size()).max(1)
    }

    /// The first of the lowest `count` adjacent blocks that are free at `position`.
    fn find_run(&self, count: usize, position: u64) -> Option<usize> {
        let mut run = 0;
        let last = self.free_at.iter().position(|&free_at| {
            run = if free_at <= position { run + 1 } else { 0 };
            run == count
        })?;
        Some(last + 1 - count)
    }
}

/// Space on loan from an [`Arena`].
#[derive(Debug)]
#[must_use = "the space is lost unless the lease is retired"]
pub struct Lease<'memory> {
    offset: usize,
    memory: Region<'memory>,
}

impl<'memory> Lease<'memory> {
    /// Where the space starts in the staging area, for the record that names it.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The space itself.
    pub fn memory(&self) -> Region<'memory> {
        self.memory
    }
}
