//! Copies of bulk data. One core copies no faster than a program writes, so a server shares the large ones out.

use mgpipe_core::Bulk;
use std::{
    cell::{Cell, LazyCell},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
};

/// What a thread takes at a time: about as long as waking another.
const CHUNK_BYTES: usize = 128 << 10;
const SMALLEST_SHARED: usize = 4 * CHUNK_BYTES;
/// With the server's own thread, enough to keep up with the bus to a discrete GPU.
const MOST_HELPERS: usize = 5;
/// With fewer, helpers would take their time from the program or the host's driver.
const FEWEST_PROCESSORS: usize = 8;

type Helper = mpsc::Sender<Arc<Job>>;

thread_local! {
    static IS_SHARING: Cell<bool> = const { Cell::new(false) };
    /// They start at the first large copy, and end with this thread.
    static STARTED: LazyCell<Vec<Helper>> = LazyCell::new(start_helpers);
}

struct Job {
    source: *const u8,
    target: *mut u8,
    length: usize,
    taken: AtomicUsize,
    copied: AtomicUsize,
}

// SAFETY: each chunk of the memory is reached only by the thread that has taken it.
unsafe impl Send for Job {}
// SAFETY: as for `Send`.
unsafe impl Sync for Job {}

impl Job {
    fn work(&self) {
        while let Some(rest @ 1..) = self.length.checked_sub(self.taken.fetch_add(CHUNK_BYTES, Ordering::Relaxed)) {
            let (start, length) = (self.length - rest, rest.min(CHUNK_BYTES));
            // SAFETY: the chunk lies inside both runs, which `share` keeps until every byte is counted as copied.
            unsafe { self.target.add(start).copy_from_nonoverlapping(self.source.add(start), length) };
            // Pairs with the load in `share`.
            self.copied.fetch_add(length, Ordering::Release);
        }
    }
}

fn processors() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

fn start_helpers() -> Vec<Helper> {
    let start = |_| {
        let (helper, jobs) = mpsc::channel::<Arc<Job>>();
        let body = move || jobs.into_iter().for_each(|job| job.work());
        thread::Builder::new().name("mgpipe-copy".into()).spawn(body).ok().map(|_| helper)
    };
    (0..(processors() / 3).clamp(1, MOST_HELPERS)).filter_map(start).collect()
}

/// Lets this thread's large copies use helpers, if there are processors to spare. They inherit its mask of signals.
pub fn share_large_copies() {
    IS_SHARING.set(processors() >= FEWEST_PROCESSORS);
}

/// # Safety
/// As many bytes at `target` must be writable, and lie apart from `source`.
#[inline]
pub unsafe fn copy(source: Bulk<'_>, target: *mut u8) {
    // SAFETY: passed on to the caller.
    unsafe {
        if source.len() >= SMALLEST_SHARED && IS_SHARING.get() {
            share(source, target);
        } else {
            target.copy_from_nonoverlapping(source.as_ptr(), source.len());
        }
    }
}

/// As [`Bulk::copy_to`].
pub fn copy_to_slice(source: Bulk<'_>, target: &mut [u8]) {
    assert_eq!(target.len(), source.len(), "bulk data copied to a slice of another length");
    // SAFETY: the slice is long enough, and a unique borrow cannot overlap the source.
    unsafe { copy(source, target.as_mut_ptr()) }
}

/// # Safety
/// As for [`copy`].
#[inline(never)]
unsafe fn share(source: Bulk<'_>, target: *mut u8) {
    let job =
        Arc::new(Job { source: source.as_ptr(), target, length: source.len(), taken: 0.into(), copied: 0.into() });
    // A helper that is late, or gone, only leaves more to the others.
    STARTED.with(|helpers| helpers.iter().for_each(|helper| drop(helper.send(job.clone()))));
    job.work();
    while job.copied.load(Ordering::Acquire) < job.length {
        thread::yield_now();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_copy_moves_every_byte_and_no_other() {
        IS_SHARING.set(true);
        for length in [SMALLEST_SHARED, SMALLEST_SHARED + 1, 40 * CHUNK_BYTES - 1] {
            let source: Vec<_> = (0..length).map(|index| (1 + index % 251) as u8).collect();
            let mut target = vec![0; length + 1];
            // SAFETY: the target is longer.
            unsafe { copy(source.as_slice().into(), target.as_mut_ptr()) };
            assert!(target[..length] == source && target[length] == 0, "{length} bytes were copied wrongly");
        }
    }
}
