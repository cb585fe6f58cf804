//! The program's memory, for the length of a call.
//!
//! GL obliges a caller to supply as much memory as the specification says that the command touches. On the strength
//! of that promise an entry point makes these types, each with the length that the registry gives it, and borrowing
//! the call's arguments so that it cannot outlive them. No safe method reaches past either.
//!
//! Where the length depends on more than a count, as an image's does, or where the pointer may be an offset in a
//! buffer, it starts with no elements. The code that works out the extent vouches for it with `with_length`.
//!
//! A null pointer is found only when it is used, so that a command's earlier errors win. Programs pass misaligned ones,
//! into packed structures and byte arrays, and a command then works on a copy.

use std::borrow::Cow;
use std::ffi::CStr;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::Word;
use super::error::Error::InvalidValue;
use super::error::{Result, require};

/// A pointer that a command reads through. `void` is `u8`.
#[derive(Clone, Copy)]
pub struct In<'a, T> {
    pointer: *const T,
    length: usize,
    call: PhantomData<&'a [T]>,
}

impl<'a, T: Copy> In<'a, T> {
    pub const NULL: Self = Self { pointer: std::ptr::null(), length: 0, call: PhantomData };

    /// # Safety
    /// `argument` is null, or the address of `length` elements that do not change while it is borrowed.
    #[inline]
    pub unsafe fn new(argument: &'a Word, length: usize) -> Self {
        Self { pointer: std::ptr::with_exposed_provenance(*argument as usize), length, call: PhantomData }
    }

    /// Gives a length to a pointer that the registry has none for.
    ///
    /// # Safety
    /// The pointer is no offset in a buffer, and GL has the call that passed it read `length` elements.
    #[inline]
    pub unsafe fn with_length(self, length: usize) -> Self {
        Self { length, ..self }
    }

    /// The pointer as a number, for when it is an offset in a buffer.
    pub fn address(self) -> usize {
        self.pointer.expose_provenance()
    }

    pub fn is_null(self) -> bool {
        self.pointer.is_null()
    }

    /// The same address, as bytes of a length yet to be given.
    pub fn bytes(self) -> In<'a, u8> {
        In { pointer: self.pointer.cast(), length: 0, call: PhantomData }
    }

    /// The first `count` elements. Unless `count` is zero, a null or shorter array is an error.
    #[inline]
    pub fn elements(self, count: usize) -> Result<Cow<'a, [T]>> {
        if count == 0 {
            return Ok(Cow::Borrowed(&[]));
        }
        check(self.pointer, self.length, count)?;
        // SAFETY: the pointer is non-null, and the elements are among those vouched for.
        Ok(unsafe {
            match self.pointer.is_aligned() {
                true => Cow::Borrowed(std::slice::from_raw_parts(self.pointer, count)),
                false => Cow::Owned(aligned_copy(self.pointer, count)),
            }
        })
    }

    /// One of the first `count` elements, with the errors of [`elements`](Self::elements).
    pub fn element(self, index: usize, count: usize) -> Result<T> {
        check(self.pointer, self.length, count.max(index + 1))?;
        // SAFETY: the element is among those vouched for.
        Ok(unsafe { self.pointer.add(index).read_unaligned() })
    }
}

impl<'a> In<'a, u8> {
    /// As [`elements`](Self::elements). Bytes need no copy.
    #[inline]
    pub fn slice(self, count: usize) -> Result<&'a [u8]> {
        if count == 0 {
            return Ok(&[]);
        }
        check(self.pointer, self.length, count)?;
        // SAFETY: the pointer is non-null, and the bytes are among those vouched for.
        Ok(unsafe { std::slice::from_raw_parts(self.pointer, count) })
    }
}

/// # Safety
/// There are `count` elements at `pointer`.
#[cold]
unsafe fn aligned_copy<T: Copy>(pointer: *const T, count: usize) -> Vec<T> {
    // SAFETY: passed on to the caller.
    (0..count).map(|index| unsafe { pointer.add(index).read_unaligned() }).collect()
}

/// A string that a command reads.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    start: In<'a, u8>,
    is_terminated: bool,
}

impl<'a> Text<'a> {
    /// # Safety
    /// As for [`In::new`], with `length` bytes; or, if that is negative, with all up to a terminating zero.
    pub unsafe fn new(argument: &'a Word, length: i32) -> Self {
        // SAFETY: passed on to the caller.
        Self { start: unsafe { In::new(argument, length.max(0) as usize) }, is_terminated: length < 0 }
    }

    pub fn is_null(self) -> bool {
        self.start.is_null()
    }

    /// Its bytes, without any terminator. A null pointer has none, which is an error if its length says otherwise.
    pub fn bytes(self) -> Result<&'a [u8]> {
        if !self.is_terminated || self.is_null() {
            return self.start.slice(self.start.length);
        }
        // SAFETY: `new`'s caller vouched for the terminator.
        Ok(unsafe { CStr::from_ptr(self.start.pointer.cast()) }.to_bytes())
    }
}

/// An array of strings that a command reads.
#[derive(Clone, Copy)]
pub struct Texts<'a> {
    starts: In<'a, usize>,
    lengths: In<'a, i32>,
}

impl<'a> Texts<'a> {
    /// # Safety
    /// Each of `starts` is as [`Text::new`] demands, with its own of `lengths`. If that is null, all are terminated.
    pub unsafe fn new(starts: In<'a, usize>, lengths: In<'a, i32>) -> Self {
        Self { starts, lengths }
    }

    /// The first `count` strings. The errors are those of [`In::elements`].
    pub fn first(self, count: usize) -> Result<impl Iterator<Item = Text<'a>>> {
        let lengths = self.lengths.elements(if self.lengths.is_null() { 0 } else { count })?;
        let starts = self.starts.elements(count)?;
        Ok((0..count).map(move |index| {
            let length = lengths.get(index).copied().unwrap_or(-1);
            let pointer = std::ptr::with_exposed_provenance(starts[index]);
            Text { start: In { pointer, length: length.max(0) as usize, call: PhantomData }, is_terminated: length < 0 }
        }))
    }
}

/// A pointer that a command writes through. Writes past its end are dropped, as are those to a null one, since many
/// are optional. It is not `Copy`, so that it gives at most one slice.
pub struct Out<'a, T> {
    pointer: *mut T,
    length: usize,
    call: PhantomData<&'a mut [T]>,
}

impl<'a, T: Copy> Out<'a, T> {
    /// # Safety
    /// `argument` is null, or the address of `length` writable elements. While it is borrowed, no reference to them is
    /// in use; and if it becomes a slice, no other pointer is.
    #[inline]
    pub unsafe fn new(argument: &'a Word, length: usize) -> Self {
        Self { pointer: std::ptr::with_exposed_provenance_mut(*argument as usize), length, call: PhantomData }
    }

    /// Gives a length to a pointer that the registry has none for.
    ///
    /// # Safety
    /// The pointer is no offset in a buffer, and GL has the call that passed it write `length` elements.
    pub unsafe fn with_length(self, length: usize) -> Self {
        Self { length, ..self }
    }

    /// Keeps the pointer past its call.
    ///
    /// # Safety
    /// It is written through only while GL obliges the program to keep the memory.
    pub unsafe fn keep(self) -> Out<'static, T> {
        Out { pointer: self.pointer, length: self.length, call: PhantomData }
    }

    /// The pointer as a number, for when it is an offset in a buffer.
    pub fn address(&self) -> usize {
        self.pointer.expose_provenance()
    }

    pub fn is_null(&self) -> bool {
        self.pointer.is_null()
    }

    /// The same address, as bytes of a length yet to be given.
    pub fn bytes(self) -> Out<'a, u8> {
        Out { pointer: self.pointer.cast(), length: 0, call: PhantomData }
    }

    pub fn set(&self, value: T) {
        self.set_at(0, value);
    }

    pub fn set_at(&self, index: usize, value: T) {
        if !self.is_null() && index < self.length {
            // SAFETY: the element is among those vouched for.
            unsafe { self.pointer.add(index).write_unaligned(value) }
        }
    }

    pub fn write(&self, values: &[T]) {
        let values = &values[..values.len().min(self.length)];
        if !self.is_null() {
            // SAFETY: the elements are among those vouched for. Copying bytes asks for no alignment.
            unsafe { self.pointer.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) }
        }
    }
}

/// An array that a command fills.
pub enum Filled<'a, T: Copy> {
    InPlace(&'a mut [T]),
    /// The copy is written back when it is dropped.
    Copied(Vec<T>, Out<'a, T>),
}

impl<T: Copy> Deref for Filled<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::InPlace(elements) => elements,
            Self::Copied(elements, _) => elements,
        }
    }
}

impl<T: Copy> DerefMut for Filled<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::InPlace(elements) => elements,
            Self::Copied(elements, _) => elements,
        }
    }
}

impl<T: Copy> Drop for Filled<'_, T> {
    fn drop(&mut self) {
        if let Self::Copied(elements, target) = self {
            target.write(elements);
        }
    }
}

impl<'a> Out<'a, u8> {
    /// The first `count` bytes. The errors are those of [`In::elements`].
    #[inline]
    pub fn slice(self, count: usize) -> Result<&'a mut [u8]> {
        if count == 0 {
            return Ok(&mut []);
        }
        check(self.pointer, self.length, count)?;
        // SAFETY: the pointer is non-null, the bytes are among those vouched for, and `self` is spent.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.pointer, count) })
    }

    /// Returns a string in GL's way: cut to fit `capacity` with its terminator, and the length without it.
    pub fn string(&self, capacity: usize, length: &Out<i32>, text: impl AsRef<[u8]>) {
        let text = text.as_ref();
        let kept = text.len().min(capacity.saturating_sub(1));
        if capacity > 0 {
            self.write(&text[..kept]);
            self.set_at(kept, 0);
        }
        length.set(kept as i32);
    }
}

#[inline]
fn check<T>(pointer: *const T, length: usize, count: usize) -> Result {
    require(!pointer.is_null(), InvalidValue("a pointer is null"))?;
    require(count <= isize::MAX as usize / size_of::<T>(), InvalidValue("an array is larger than memory"))?;
    require(count <= length, InvalidValue("an array is shorter than the command needs"))
}

#[inline]
fn checked_length(count: Word, factor: usize) -> Result<usize> {
    usize::try_from(count as i64).map(|count| count.saturating_mul(factor)).or(Err(InvalidValue("a count is negative")))
}

/// `count` times `factor`. A negative count promises nothing, and its error is the command's to raise.
#[inline]
pub fn length(count: Word, factor: usize) -> usize {
    checked_length(count, factor).unwrap_or(0)
}

/// # Safety
/// As for [`In::new`], with `count` times `factor` elements.
#[inline]
pub unsafe fn slice<T: Copy>(argument: &Word, count: Word, factor: usize) -> Result<Cow<'_, [T]>> {
    let length = checked_length(count, factor)?;
    // SAFETY: passed on to the caller.
    unsafe { In::new(argument, length) }.elements(length)
}

/// # Safety
/// As for [`Out::new`], with `count` times `factor` elements.
pub unsafe fn slice_mut<T: Copy>(argument: &Word, count: Word, factor: usize) -> Result<Filled<'_, T>> {
    let length = checked_length(count, factor)?;
    if length == 0 {
        return Ok(Filled::InPlace(&mut []));
    }
    // SAFETY: passed on to the caller. The pointer is checked before it is used, and nothing else has it.
    unsafe {
        let target = Out::<T>::new(argument, length);
        check(target.pointer, length, length)?;
        Ok(match target.pointer.is_aligned() {
            true => Filled::InPlace(std::slice::from_raw_parts_mut(target.pointer, length)),
            false => Filled::Copied(aligned_copy(target.pointer, length), target),
        })
    }
}

/// Bytes of a client array or of client indices. A null address has none.
///
/// # Safety
/// The program gave the address, a draw in progress reads these bytes, and the slice does not outlive that draw.
#[inline]
pub unsafe fn client_memory<'a>(address: usize, length: usize) -> &'a [u8] {
    In { pointer: std::ptr::with_exposed_provenance(address), length, call: PhantomData }.slice(length).unwrap_or(&[])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn word<T>(pointer: *const T) -> Word {
        pointer.expose_provenance() as Word
    }

    #[test]
    fn reads_stop_at_the_length() {
        let values = [1_u32, 2, 3, 4];
        let argument = word(values.as_ptr());
        // SAFETY: the array has more than two elements.
        let array = unsafe { In::<u32>::new(&argument, 2) };
        assert_eq!(array.elements(2).ok().as_deref(), Some(&values[..2]));
        assert!(array.elements(3).is_err() && array.element(2, 2).is_err());
        assert!(array.bytes().slice(1).is_err());
        // SAFETY: it has four.
        assert_eq!(unsafe { array.with_length(4) }.elements(4).ok().as_deref(), Some(&values[..]));
    }

    #[test]
    fn writes_stop_at_the_length() {
        let mut values = [0_u32; 4];
        let argument = word(values.as_mut_ptr());
        // SAFETY: the array has more than two elements.
        let array = unsafe { Out::<u32>::new(&argument, 2) };
        array.write(&[1, 2, 3]);
        array.set_at(3, 4);
        assert_eq!(values, [1, 2, 0, 0]);
    }

    #[test]
    fn a_string_stays_in_its_array_whatever_capacity_is_claimed() {
        let mut bytes = [b'-'; 6];
        let argument = word(bytes.as_mut_ptr());
        // SAFETY: the array has more than three elements, and the other pointer is null.
        let (text, length) = unsafe { (Out::<u8>::new(&argument, 3), Out::new(&0, 1)) };
        text.string(6, &length, "abcde");
        assert_eq!(&bytes, b"abc---");
    }

    #[test]
    fn a_null_pointer_fails_only_when_it_is_used() {
        // SAFETY: it is null.
        let null = unsafe { In::<u32>::new(&0, 1) };
        assert!(null.elements(0).is_ok() && null.elements(1).is_err());
    }

    #[test]
    fn a_misaligned_array_is_written_and_read() {
        let mut values = [0_u32; 2];
        let odd = word(values.as_mut_ptr()) + 1;
        // SAFETY: the array has four bytes after the pointer.
        unsafe {
            slice_mut::<u32>(&odd, 1, 1).into_iter().for_each(|mut array| array[0] = u32::MAX);
            assert_eq!(slice::<u32>(&odd, 1, 1).ok().as_deref(), Some(&[u32::MAX][..]));
        }
        assert_eq!(values.map(u32::to_ne_bytes), [[0, 255, 255, 255], [255, 0, 0, 0]]);
    }

    #[test]
    fn a_negative_count_promises_nothing() {
        assert_eq!([length(-1_i32 as Word, 4), length(3, 4)], [0, 12]);
    }

    #[test]
    fn each_string_has_its_own_length_or_a_terminator() {
        let starts = [c"abc".as_ptr().expose_provenance(), c"de".as_ptr().expose_provenance(), 0];
        let lengths = [2, -1, -1];
        let arguments = [word(starts.as_ptr()), word(lengths.as_ptr())];
        // SAFETY: both arrays have three elements, and each string is null or as long as is said.
        let texts = unsafe { Texts::new(In::new(&arguments[0], 3), In::new(&arguments[1], 3)) };
        let read: Vec<_> = texts.first(3).into_iter().flatten().flat_map(Text::bytes).collect();
        assert_eq!(read, [&b"ab"[..], b"de", b""]);
        assert!(texts.first(4).is_err());
    }
}
