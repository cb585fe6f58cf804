//! The client's use of the staging area.

use std::ptr::NonNull;

use mgpipe_core::record::Staged;
use mgpipe_core::{Bulk, limits::BULK_BYTES};
use mgpipe_ring::{Arena, Lease, Region};

use crate::plane::memory::STAGING_BYTES;

/// The rest of the area is never lent, so that blocks which the front end holds never stand in the way of an upload.
const LENDABLE_BYTES: usize = STAGING_BYTES - BULK_BYTES;
/// Blocks of 32 KiB: little is wasted on data too long to go inline, and searching them all takes under a microsecond.
const BLOCKS: usize = 1024;

/// A block that the front end holds.
struct Loan {
    lease: Lease<'static>,
    /// The ring's position after the last record that named it.
    needed_until: u64,
}

pub struct Staging {
    area: Region<'static>,
    /// Blocks for the front end to fill in place, and copies of other bulk data.
    pub arena: Box<Arena<'static, BLOCKS>>,
    loans: Vec<Loan>,
}

impl Staging {
    pub fn new(area: Region<'static>) -> Self {
        let arena = Box::new(Arena::new(area).expect("the staging area is of whole blocks"));
        Self { area, arena, loans: Vec::new() }
    }

    pub fn lend(&mut self, length: usize, released: u64) -> Option<StagedBlock> {
        let lease = self.arena.lease(length, released).ok()?;
        if lease.offset() + length.max(1) > LENDABLE_BYTES {
            self.arena.retire(lease, 0);
            return None;
        }
        // SAFETY: the lease keeps this page-aligned memory from other use until the block is taken back.
        let block = unsafe { StagedBlock::new(NonNull::new(lease.memory().as_ptr())?, length, lease.offset() as u64) };
        self.loans.push(Loan { lease, needed_until: 0 });
        Some(block)
    }

    pub fn take_back(&mut self, block: StagedBlock) {
        if let Some(index) = self.loans.iter().rposition(|loan| loan.lease.offset() as u64 == block.token) {
            let loan = self.loans.swap_remove(index);
            self.arena.retire(loan.lease, loan.needed_until);
        }
    }

    /// The loan in which `bytes` lie, if any.
    pub fn find_loan(&self, bytes: Bulk) -> Option<usize> {
        let offset = Some(self.offset_of(bytes.as_ptr())).filter(|&offset| offset < LENDABLE_BYTES)?;
        self.loans.iter().rposition(|Loan { lease, .. }| {
            lease.offset() <= offset && offset + bytes.len() <= lease.offset() + lease.memory().len()
        })
    }

    pub fn keep_loan_until(&mut self, loan: usize, position: u64) {
        self.loans[loan].needed_until = position;
    }

    /// How a record names the `length` bytes at `start`, which lie in the area.
    pub fn reference(&self, start: *const u8, length: usize) -> Staged {
        Staged { segment: 0, offset: self.offset_of(start) as u32, length: length as u32 }
    }

    fn offset_of(&self, address: *const u8) -> usize {
        address.addr().wrapping_sub(self.area.as_ptr().addr())
    }
}

/// Memory lent by [`Staging::lend`]. A call whose bulk data lies inside it is sent by reference.
///
/// It stays mapped for as long as its link lives, even after the connection is lost.
#[derive(Debug)]
pub struct StagedBlock {
    start: NonNull<u8>,
    length: usize,
    /// The link's own name for the block.
    pub token: u64,
}

// SAFETY: the block is the only handle to its memory in this process, and no thread owns that memory.
unsafe impl Send for StagedBlock {}

impl StagedBlock {
    /// Wraps memory that a link lends.
    ///
    /// # Safety
    /// `length` bytes at `start`, aligned to 64, must stay readable and writable until the block is given back.
    pub unsafe fn new(start: NonNull<u8>, length: usize, token: u64) -> Self {
        Self { start, length, token }
    }

    /// The first byte's address, for the program to write through.
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    /// The block's bytes, to fill.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: `new`'s caller lent this memory to the block alone, and the server only reads it.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.length) }
    }

    /// The block's bytes, to send.
    pub fn bulk(&self) -> Bulk<'_> {
        // SAFETY: `new`'s caller keeps the memory mapped while the block exists.
        unsafe { Bulk::from_raw(self.start.as_ptr(), self.length) }
    }
}
