//! Bytes that another process may be rewriting.

use core::{
    ffi::{c_int, c_void},
    fmt,
    marker::PhantomData,
    ops::Range,
    ptr,
};

unsafe extern "C" {
    /// What comparing two slices compiles to.
    fn memcmp(first: *const c_void, second: *const c_void, length: usize) -> c_int;
}

/// A run of bytes that can be copied but never borrowed.
///
/// Bulk data stays in shared memory, where its sender can change it at any moment. With no way to look twice, a
/// reader cannot check one value and use another.
#[derive(Clone, Copy)]
pub struct Bulk<'a> {
    start: *const u8,
    length: usize,
    memory: PhantomData<&'a [u8]>,
}

impl<'a> Bulk<'a> {
    /// Wraps memory that others may write.
    ///
    /// # Safety
    /// `length` bytes at `start` must stay mapped and readable for `'a`.
    #[inline]
    pub const unsafe fn from_raw(start: *const u8, length: usize) -> Self {
        Self { start, length, memory: PhantomData }
    }

    /// The number of bytes.
    #[inline]
    pub const fn len(self) -> usize {
        self.length
    }

    /// Whether there are no bytes.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.length == 0
    }

    /// The first byte's address, for a GPU API that only copies from it.
    #[inline]
    pub const fn as_ptr(self) -> *const u8 {
        self.start
    }

    /// A part of the bytes, or `None` if `range` leaves them.
    #[inline]
    pub fn get(self, range: Range<usize>) -> Option<Self> {
        let length = range.end.checked_sub(range.start).filter(|_| range.end <= self.length)?;
        Some(Self { start: self.start.wrapping_add(range.start), length, memory: PhantomData })
    }

    /// A copy of the first byte.
    #[inline]
    pub fn first(self) -> Option<u8> {
        // SAFETY: the bytes are readable by construction.
        (!self.is_empty()).then(|| unsafe { self.start.read_volatile() })
    }

    /// Whether the bytes were these, as they were read.
    #[inline]
    pub fn equals(self, bytes: &[u8]) -> bool {
        // SAFETY: both have that many readable bytes.
        self.length == bytes.len() && unsafe { memcmp(self.start.cast(), bytes.as_ptr().cast(), self.length) == 0 }
    }

    /// Copies the bytes out.
    ///
    /// # Panics
    /// If `target` has another length.
    #[inline]
    pub fn copy_to(self, target: &mut [u8]) {
        assert_eq!(target.len(), self.length, "bulk data copied to a slice of another length");
        // SAFETY: the source is readable by construction, and a unique borrow cannot overlap it.
        unsafe { ptr::copy_nonoverlapping(self.start, target.as_mut_ptr(), self.length) }
    }

    /// Appends a private copy of the bytes to `target`.
    #[cfg(any(test, feature = "std"))]
    pub fn append_to(self, target: &mut std::vec::Vec<u8>) {
        target.reserve(self.length);
        // SAFETY: the source is readable by construction, and the copy initialises the room just reserved.
        unsafe {
            ptr::copy_nonoverlapping(self.start, target.as_mut_ptr().add(target.len()), self.length);
            target.set_len(target.len() + self.length);
        }
    }

    /// A private copy of the bytes.
    #[cfg(any(test, feature = "std"))]
    pub fn to_vec(self) -> std::vec::Vec<u8> {
        let mut bytes = std::vec::Vec::new();
        self.append_to(&mut bytes);
        bytes
    }
}

impl<'a> From<&'a [u8]> for Bulk<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        Self { start: bytes.as_ptr(), length: bytes.len(), memory: PhantomData }
    }
}

impl fmt::Debug for Bulk<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "<{} bytes>", self.length)
    }
}
