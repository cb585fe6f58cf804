//! A blob that the device refused to import, kept in step with memory of the device's own.
//!
//! The device sees nothing until a batch is submitted, and the client is promised nothing until it has finished. So
//! copying at those two moments gives what an import would. Only changed bytes are copied, since each side may be
//! writing the others.

use mgpipe_backend::Blob;
use mgpipe_core::Bulk;
use std::{
    ops::Range,
    ptr::NonNull,
    sync::{Mutex, MutexGuard, PoisonError},
};

/// Large enough to compare at the speed of memory.
const BLOCK_BYTES: usize = 1024;

pub(crate) struct Mirror {
    pub blob: Blob,
    /// The mapping of the device's memory.
    device: NonNull<u8>,
    state: Mutex<State>,
}

struct State {
    /// What both sides held when each byte was last copied.
    agreed: Box<[u8]>,
    /// Covers what the device writes in unfinished batches, with the number of the latest.
    device_writes: Option<(Range<u32>, u64)>,
}

// SAFETY: the two mappings belong to no thread, and are reached only under the lock.
unsafe impl Send for Mirror {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mirror {}

impl Mirror {
    /// # Safety
    /// `device` maps `size` zeroed bytes of coherent memory, and outlasts the mirror's use.
    pub unsafe fn new(blob: Blob, device: NonNull<u8>, size: u32) -> Self {
        assert!(size as usize <= blob.bytes().len(), "the server checks a blob's size");
        Self { blob, device, state: Mutex::new(State { agreed: vec![0; size as usize].into(), device_writes: None }) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that the batch `batch` writes `range`, which covers what earlier unfinished ones write.
    pub fn note_device_writes(&self, range: Range<u32>, batch: u64) {
        self.state().device_writes = Some((range, batch));
    }

    /// Gives the device what the client has changed. It comes before each submission.
    pub fn send(&self) {
        // SAFETY: both mappings are as long as `agreed`.
        unsafe { copy_changes(self.blob.bytes().cast(), self.device, &mut self.state().agreed) }
    }

    /// Gives the client what the device has changed. It comes after each batch has finished.
    pub fn receive(&self, finished: u64) {
        let mut state = self.state();
        let Some((range, batch)) = state.device_writes.clone() else { return };
        state.device_writes.take_if(|_| batch <= finished);
        let (start, end) = (range.start as usize, state.agreed.len().min(range.end as usize));
        if let Some(agreed) = state.agreed.get_mut(start..end) {
            // SAFETY: both mappings are as long as all of `agreed`.
            unsafe { copy_changes(self.device.add(start), self.blob.bytes().cast().add(start), agreed) }
        }
    }
}

/// # Safety
/// Both mappings must be as long as `agreed`.
unsafe fn copy_changes(from: NonNull<u8>, to: NonNull<u8>, agreed: &mut [u8]) {
    let mut block = [0; BLOCK_BYTES];
    for (start, agreed) in (0..).step_by(BLOCK_BYTES).zip(agreed.chunks_mut(BLOCK_BYTES)) {
        let now = &mut block[..agreed.len()];
        // SAFETY: the block lies inside the mapping.
        unsafe { Bulk::from_raw(from.add(start).as_ptr(), now.len()) }.copy_to(now);
        if now != agreed {
            for (offset, (&new, old)) in now.iter().zip(agreed).enumerate().filter(|(_, (new, old))| new != old) {
                *old = new;
                // SAFETY: the byte lies inside the mapping.
                unsafe { to.add(start + offset).write_volatile(new) };
            }
        }
    }
}
