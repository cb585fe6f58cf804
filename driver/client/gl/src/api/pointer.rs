//! The application's memory.
//!
//! GL obliges a caller to supply as much memory as the specification says that the command touches. Only generated
//! code makes these types, on the strength of that promise; the command's function, which alone knows the amount,
//! then asks for no more. They are not kept beyond the call, except as the addresses of client arrays.

use std::ffi::CStr;

use super::Word;
use super::error::{Result, require};
use crate::api::error::Error::InvalidValue;

/// A pointer that a command reads through. `void` and `GLchar` are `u8`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub const NULL: Self = Self(std::ptr::null());

    /// # Safety
    /// `address` is null, or readable for as many elements and for as long as its user will ask.
    pub unsafe fn new(address: usize) -> Self {
        Self(std::ptr::with_exposed_provenance(address))
    }

    /// The pointer as a number, for when it is an offset into a buffer.
    pub fn address(self) -> usize {
        self.0.expose_provenance()
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The same memory, as bytes.
    pub fn bytes(self) -> In<u8> {
        In(self.0.cast())
    }

    /// The first `length` elements. A null or misaligned pointer is an error, unless `length` is zero.
    pub fn slice<'a>(self, length: usize) -> Result<&'a [T]> {
        if length == 0 {
            return Ok(&[]);
        }
        check(self.0, length)?;
        // SAFETY: the pointer is non-null and aligned, and `new`'s caller vouched for the elements.
        Ok(unsafe { std::slice::from_raw_parts(self.0, length) })
    }
}

impl In<u8> {
    /// The bytes before the terminating zero. None for a null pointer.
    pub fn c_str<'a>(self) -> &'a [u8] {
        // SAFETY: `new`'s caller vouched for the string.
        if self.is_null() { &[] } else { unsafe { CStr::from_ptr(self.0.cast()) }.to_bytes() }
    }

    /// A string of `length` bytes, or a terminated one if `length` is negative.
    pub fn string<'a>(self, length: i32) -> Result<&'a [u8]> {
        usize::try_from(length).map_or_else(|_| Ok(self.c_str()), |length| self.slice(length))
    }
}

/// A pointer that a command writes through. Writes to a null one are dropped, since many are optional.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    /// # Safety
    /// `address` is null, or writable for as many elements and for as long as its user will ask.
    pub unsafe fn new(address: usize) -> Self {
        Self(std::ptr::with_exposed_provenance_mut(address))
    }

    /// The pointer as a number, for when it is an offset into a buffer.
    pub fn address(self) -> usize {
        self.0.expose_provenance()
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The same memory, as bytes.
    pub fn bytes(self) -> Out<u8> {
        Out(self.0.cast())
    }

    pub fn set(self, value: T) {
        self.set_at(0, value);
    }

    pub fn set_at(self, index: usize, value: T) {
        if !self.is_null() {
            // SAFETY: `new`'s caller vouched for the element.
            unsafe { self.0.add(index).write_unaligned(value) }
        }
    }

    pub fn write(self, values: &[T]) {
        if !self.is_null() {
            // SAFETY: `new`'s caller vouched for the elements. Copying bytes asks for no alignment.
            unsafe { self.0.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) }
        }
    }

    /// The first `length` elements. A null or misaligned pointer is an error, unless `length` is zero.
    pub fn slice<'a>(self, length: usize) -> Result<&'a mut [T]> {
        if length == 0 {
            return Ok(&mut []);
        }
        check(self.0, length)?;
        // SAFETY: the pointer is non-null and aligned, and `new`'s caller vouched for the elements.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.0, length) })
    }
}

impl Out<u8> {
    /// Returns a string in GL's way: cut to fit `capacity` with its terminator, and the length without it.
    pub fn string(self, capacity: usize, length: Out<i32>, text: impl AsRef<[u8]>) {
        let text = text.as_ref();
        let kept = text.len().min(capacity.saturating_sub(1));
        if capacity > 0 {
            self.write(&text[..kept]);
            self.set_at(kept, 0);
        }
        length.set(kept as i32);
    }
}

fn check<T>(pointer: *const T, length: usize) -> Result {
    require(!pointer.is_null() && pointer.is_aligned(), InvalidValue("a pointer is null or misaligned"))?;
    require(length <= isize::MAX as usize / size_of::<T>(), InvalidValue("an array is larger than memory"))
}

fn length(count: Word, factor: usize) -> Result<usize> {
    usize::try_from(count as i64).map(|count| count.saturating_mul(factor)).or(Err(InvalidValue("a count is negative")))
}

/// # Safety
/// As for [`In::new`], with `count` times `factor` elements.
#[inline]
pub unsafe fn slice<'a, T: Copy>(address: Word, count: Word, factor: usize) -> Result<&'a [T]> {
    // SAFETY: passed on to the caller.
    unsafe { In::new(address as usize) }.slice(length(count, factor)?)
}

/// # Safety
/// As for [`Out::new`], with `count` times `factor` elements.
pub unsafe fn slice_mut<'a, T: Copy>(address: Word, count: Word, factor: usize) -> Result<&'a mut [T]> {
    // SAFETY: passed on to the caller.
    unsafe { Out::new(address as usize) }.slice(length(count, factor)?)
}
