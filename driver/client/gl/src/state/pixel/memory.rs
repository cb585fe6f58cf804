//! TODO

use crate::state::buffer;
use crate::state::buffer::Target;
use crate::state::buffer::storage::Buffer;
use crate::state::prelude::*;

/// What a pointer argument refers to.
#[derive(Clone)]
pub enum Memory<'a> {
    Read(&'a [u8]),
    Write(Out<u8>),
    /// A buffer, and an offset in it.
    Buffer(Object<Buffer>, usize),
}

impl<'a> Memory<'a> {
    /// The bound buffer, if it has `length` bytes at `offset`, which must be a multiple of `alignment`.
    fn bound(state: &GlState, target: Target, offset: usize, length: usize, alignment: usize) -> Result<Option<Self>> {
        let Some(object) = buffer::binding(state, target) else { return Ok(None) };
        let buffer = object.borrow();
        require(!buffer.is_mapped(), InvalidOperation("the pixel buffer is mapped"))?;
        require(offset.is_multiple_of(alignment), InvalidOperation("the offset is not a multiple of the type's size"))?;
        let fits = length == 0 || offset.checked_add(length).is_some_and(|end| end <= buffer.size());
        require(fits, InvalidOperation("the pixels reach past the end of the pixel buffer"))?;
        Ok(Some(Self::Buffer(object.clone(), offset)))
    }

    /// `length` bytes to read. None if the pointer is null and no buffer is bound.
    pub fn source(state: &GlState, pointer: In<u8>, length: usize, alignment: usize) -> Result<Option<Self>> {
        match Self::bound(state, Target::PixelUnpack, pointer.address(), length, alignment)? {
            None if !pointer.is_null() => Ok(Some(Self::Read(pointer.slice(length)?))),
            bound => Ok(bound),
        }
    }

    /// `length` bytes to write, of which the program's own memory has `room`. None as for [`Self::source`].
    pub fn target(
        state: &GlState,
        pointer: Out<u8>,
        length: usize,
        alignment: usize,
        room: usize,
    ) -> Result<Option<Self>> {
        let bound = Self::bound(state, Target::PixelPack, pointer.address(), length, alignment)?;
        require(bound.is_some() || length <= room, InvalidOperation("the pixels do not fit the memory given"))?;
        Ok(bound.or((!pointer.is_null()).then_some(Self::Write(pointer))))
    }
}
