//! Sleeping until the other side has done something.

use std::ffi::c_void;
use std::sync::atomic::AtomicU32;

use mgpipe_ring::{Doorbell, Parker, Patience, Region};

/// A word in shared memory, zero at first, and the way to sleep on it.
#[repr(C)]
pub struct MgpipeDoorbell {
    pub word: *mut u32,
    /// Sleeps unless `word` no longer holds `expected`, as a futex does. Returns false to give up the wait.
    pub park: unsafe extern "C" fn(word: *mut u32, expected: u32) -> bool,
    /// Wakes every thread that sleeps on `word`.
    pub unpark_all: unsafe extern "C" fn(word: *mut u32),
}

impl MgpipeDoorbell {
    fn doorbell(&self) -> Option<Doorbell<'_>> {
        // SAFETY: whoever passes a doorbell to this API vouches for its word.
        Doorbell::new(unsafe { Region::from_raw_parts(self.word.cast(), size_of::<u32>()) }).ok()
    }
}

impl Parker for MgpipeDoorbell {
    fn park(&self, word: &AtomicU32, expected: u32) -> bool {
        // SAFETY: the function is given the word that it was supplied with.
        unsafe { (self.park)(word.as_ptr(), expected) }
    }

    fn unpark_all(&self, word: &AtomicU32) {
        // SAFETY: as for `park`.
        unsafe { (self.unpark_all)(word.as_ptr()) }
    }
}

/// Calls `is_ready(context)` until it returns true: `spins` times at once, then after each ring. Returns false if
/// `park` gives up first.
///
/// # Safety
/// The doorbell's word is mapped, and used for nothing else.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpipe_doorbell_wait(
    doorbell: &MgpipeDoorbell,
    spins: u32,
    is_ready: unsafe extern "C" fn(context: *mut c_void) -> bool,
    context: *mut c_void,
) -> bool {
    // SAFETY: the function is given the context that it was supplied with.
    let ready = || unsafe { is_ready(context) }.then_some(());
    doorbell.doorbell().and_then(|bell| bell.wait(doorbell, &mut Patience::new(spins), ready)).is_some()
}

/// Wakes the threads that sleep in `mgpipe_doorbell_wait`, and says whether there were any.
///
/// # Safety
/// The doorbell's word is mapped, and used for nothing else.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpipe_doorbell_ring(doorbell: &MgpipeDoorbell) -> bool {
    doorbell.doorbell().is_some_and(|bell| bell.ring(doorbell))
}
