//! Stands in for the ring's `memory` module. loom sees every access, and fails a model on any data race.

use loom::cell::UnsafeCell;
pub use loom::hint::spin_loop;

pub use crate::atomics::{AtomicU32, fence};
use crate::layout::CACHE_LINE;

/// Zeroed memory: plain bytes, and two atomic words at the start of each cache line.
#[derive(Debug)]
pub struct Memory {
    cells: Vec<UnsafeCell<[u8; 8]>>,
    words: Vec<[AtomicU32; 2]>,
}

// SAFETY: loom runs one thread at a time, and panics on accesses to a cell that are not ordered.
unsafe impl Sync for Memory {}

impl Memory {
    pub fn new(len: usize) -> Self {
        Self {
            cells: (0..len.div_ceil(8)).map(|_| UnsafeCell::new([0; 8])).collect(),
            words: (0..len.div_ceil(CACHE_LINE)).map(|_| Default::default()).collect(),
        }
    }

    pub fn region(&self) -> Region<'_> {
        Region { memory: self, start: 0, len: self.cells.len() * 8 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Payload<'memory>(pub Region<'memory>);

impl<'memory> From<Region<'memory>> for Payload<'memory> {
    fn from(region: Region<'memory>) -> Self {
        Self(region)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Region<'memory> {
    memory: &'memory Memory,
    start: usize,
    len: usize,
}

impl<'memory> Region<'memory> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn get(&self, offset: usize, len: usize) -> Option<Self> {
        (offset.checked_add(len)? <= self.len).then_some(Self { start: self.start + offset, len, ..*self })
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        for (cell, chunk) in self.cells(offset, bytes.len()).iter().zip(bytes.chunks_mut(8)) {
            // SAFETY: loom has checked that no write races with this read.
            cell.with(|cell| chunk.copy_from_slice(&unsafe { *cell }[..chunk.len()]));
        }
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) {
        for (cell, chunk) in self.cells(offset, bytes.len()).iter().zip(bytes.chunks(8)) {
            // SAFETY: loom has checked that no access races with this write.
            cell.with_mut(|cell| unsafe { &mut *cell }[..chunk.len()].copy_from_slice(chunk));
        }
    }

    pub fn prefetch(&self, _: usize) {}

    pub fn prefetch_to_write(&self, _: usize) {}

    pub fn word(&self, offset: usize) -> Option<&'memory AtomicU32> {
        let start = self.get(offset, 4)?.start;
        self.memory.words[start / CACHE_LINE].get(start % CACHE_LINE / 4)
    }

    fn cells(&self, offset: usize, len: usize) -> &[UnsafeCell<[u8; 8]>] {
        let start = self.get(offset, len).expect("an access lies inside its region").start;
        assert!(start.is_multiple_of(8), "the models access whole cells");
        &self.memory.cells[start / 8..(start + len).div_ceil(8)]
    }
}
