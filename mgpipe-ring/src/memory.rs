//! Every access to shared memory, and so all of the crate's `unsafe`.
//!
//! The loom models compile the other modules against a stand-in for this one.

use core::marker::PhantomData;
use core::ptr;
use core::sync::atomic::{Ordering, compiler_fence};

pub(crate) use core::hint::spin_loop;
pub(crate) use core::sync::atomic::{AtomicU32, fence};

use crate::{Consumer, Error, Producer};

/// Makes an empty ring in `memory`, which is [`ring_size`](crate::ring_size) bytes long, and gives its two ends.
///
/// # Errors
///
/// [`Error::Layout`].
pub fn split(memory: &mut [u64]) -> Result<(Producer<'_>, Consumer<'_>), Error> {
    memory.fill(0);
    // SAFETY: the borrow lasts as long as the ends, which alone reach the memory. They lend it only as a `Payload`.
    let region = unsafe { Region::from_raw_parts(memory.as_mut_ptr().cast(), size_of_val(memory)) };
    Ok((Producer::new(region)?, Consumer::new(region)?))
}

/// A bounds-checked view of memory that someone else may write at any moment.
///
/// It never lends a reference to its bytes: they are copied in and out, so what has been checked cannot change.
#[derive(Clone, Copy, Debug)]
pub struct Region<'memory> {
    start: *mut u8,
    len: usize,
    memory: PhantomData<&'memory [AtomicU32]>,
}

// SAFETY: the memory belongs to no thread, and `from_raw_parts` makes the caller answer for concurrent use.
unsafe impl Send for Region<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Region<'_> {}

impl<'memory> Region<'memory> {
    /// Views the `len` bytes at `start`.
    ///
    /// # Safety
    ///
    /// The bytes must stay mapped, readable and writable for `'memory`, with no Rust reference to them. Threads of
    /// this program must not [`write`](Self::write) bytes that another is reading or writing; one [`Producer`] and
    /// one [`Consumer`] on a ring never do. Nothing is required of other programs that map the same memory.
    ///
    /// [`Producer`]: crate::Producer
    /// [`Consumer`]: crate::Consumer
    pub const unsafe fn from_raw_parts(start: *mut u8, len: usize) -> Self {
        Self { start, len, memory: PhantomData }
    }

    /// The size in bytes.
    #[inline]
    pub const fn len(&self) -> usize {
        self.len
    }

    /// Whether the size is zero.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The first byte's address, for handing the memory to code that fills it in place.
    #[inline]
    pub const fn as_ptr(&self) -> *mut u8 {
        self.start
    }

    /// The `len` bytes at `offset`, or `None` if they do not all lie inside.
    #[inline]
    pub fn get(&self, offset: usize, len: usize) -> Option<Self> {
        (offset <= self.len && len <= self.len - offset).then(|| Self {
            start: self.start.wrapping_add(offset),
            len,
            memory: PhantomData,
        })
    }

    /// Copies out the bytes at `offset`.
    ///
    /// # Panics
    ///
    /// If they do not all lie inside.
    #[inline]
    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        let source = self.get(offset, bytes.len()).expect("a read lies inside its region");
        // SAFETY: the source is in bounds, no reference can overlap it, and any bits are valid bytes.
        unsafe { ptr::copy_nonoverlapping(source.start, bytes.as_mut_ptr(), bytes.len()) };
        // Keeps the compiler from serving later uses of the copy from the source, which may have changed by then.
        compiler_fence(Ordering::SeqCst);
    }

    /// Copies `bytes` in at `offset`.
    ///
    /// # Panics
    ///
    /// If they do not all lie inside.
    #[inline]
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        let target = self.get(offset, bytes.len()).expect("a write lies inside its region");
        // SAFETY: the target is in bounds and writable, and no reference can overlap it.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), target.start, bytes.len()) };
    }

    /// Hints that the bytes at `offset`, which may lie anywhere, will soon be used.
    #[inline]
    pub(crate) fn prefetch(&self, offset: usize) {
        prefetch(self.start.wrapping_add(offset));
    }

    /// Hints that the bytes at `offset`, which may lie anywhere, will soon be written.
    #[inline]
    pub(crate) fn prefetch_to_write(&self, offset: usize) {
        prefetch_to_write(self.start.wrapping_add(offset));
    }

    /// The atomic word at `offset`, or `None` if it is outside or misaligned.
    pub(crate) fn word(&self, offset: usize) -> Option<&'memory AtomicU32> {
        let word = self.get(offset, size_of::<u32>())?.start.cast::<u32>();
        // SAFETY: the word is in bounds, aligned and mapped for `'memory`.
        word.is_aligned().then(|| unsafe { AtomicU32::from_ptr(word) })
    }
}

/// One record's memory, for code that copies to or from it in place. Unlike a [`Region`] it stays on its thread, so safe
/// code cannot race on it.
///
/// ```compile_fail
/// fn share(payload: mgpipe_ring::Payload<'static>) {
///     std::thread::spawn(move || payload.write(0, b"a"));
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Payload<'record>(Region<'record>, PhantomData<*mut u8>);

impl<'record> From<Region<'record>> for Payload<'record> {
    #[inline]
    fn from(region: Region<'record>) -> Self {
        Self(region, PhantomData)
    }
}

impl Payload<'_> {
    /// The size in bytes.
    #[inline]
    pub const fn len(&self) -> usize {
        self.0.len
    }

    /// Whether the size is zero.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first byte's address.
    #[inline]
    pub const fn as_ptr(&self) -> *mut u8 {
        self.0.start
    }

    /// As [`Region::get`].
    #[inline]
    pub fn get(&self, offset: usize, len: usize) -> Option<Self> {
        self.0.get(offset, len).map(Self::from)
    }

    /// As [`Region::read`].
    #[inline]
    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        self.0.read(offset, bytes);
    }

    /// As [`Region::write`].
    #[inline]
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        self.0.write(offset, bytes);
    }
}

/// Hints that the cache line at any address will soon be read.
#[doc(hidden)]
#[inline(always)]
pub fn prefetch(_address: *const u8) {
    // SAFETY: a prefetch never faults, and changes nothing that a program can see.
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    unsafe {
        core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Hints that the cache line at any address will soon be written, so that it is taken from another core in good time.
#[doc(hidden)]
#[inline(always)]
pub fn prefetch_to_write(_address: *const u8) {
    // SAFETY: a prefetch never faults, and a processor that lacks this one ignores it.
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    unsafe {
        core::arch::asm!("prefetchw [{}]", in(reg) _address.addr(), options(nostack, preserves_flags, nomem));
    }
}
