//! The checks of a transfer's client side: its format and type against the image's, and its extent against the memory.

use mgpipe_core::Format;
use mgpipe_core::resource::Aspects;
use mgpipe_pixels::blocks::can_encode;

use crate::emit::prelude::*;
use crate::state::buffer;
use crate::state::buffer::Target;
use crate::state::pixel::blocks;
use crate::state::pixel::blocks::Blocks;
use crate::state::pixel::client::{Class, Client, uncompressed_name};
use crate::state::pixel::format::{Base, InternalFormat};
use crate::state::pixel::memory::Memory;
use crate::state::pixel::placement::{Pixels, Placement};
use crate::state::pixel::table::PAIRINGS;

impl Client {
    /// The internal format of a texture image that is given these pixels, and asks for `requested`.
    pub fn internal_format(&self, state: &GlState, requested: u32) -> Result<&'static InternalFormat> {
        let is_unsized_in_es = state.has(ES) && PAIRINGS.iter().any(|row| row.is_implied && row.format == requested);
        let name = if is_unsized_in_es {
            let mut rows = PAIRINGS.iter().filter(|row| row.is_implied && row.format == requested);
            let row = rows.find(|row| (row.format, row.types[0]) == (self.format, self.ty));
            row.ok_or(InvalidOperation("the pixel format and type do not suit the internal format"))?.sized
        } else {
            uncompressed_name(state, requested)
        };
        let format = InternalFormat::of_textures(state, name)
            .filter(|it| !(it.is_compressed() && state.has(ES) && !can_encode(it.natural)));
        let format = format.ok_or(InvalidValue("unknown internal format"))?;
        self.check_upload(state, format)?;
        Ok(format)
    }

    /// Checks that these pixels can be written to an image of `format`.
    pub fn check_upload(&self, state: &GlState, format: &InternalFormat) -> Result {
        if format.is_compressed() {
            require(can_encode(format.natural), InvalidOperation("the format takes only blocks"))?;
        }
        let suits = match (format.base, self.class) {
            _ if state.has(ES) && !format.is_compressed() => PAIRINGS
                .iter()
                .any(|row| (row.sized, row.format) == (format.name, self.format) && row.types.contains(&self.ty)),
            (Base::Depth | Base::DepthStencil, class) => matches!(class, Class::Depth | Class::DepthStencil),
            (Base::Stencil, class) => class == Class::Stencil,
            (_, class) => class.aspects() == Aspects::COLOR && (class == Class::Integer) == format.is_integer(),
        };
        require(suits, InvalidOperation("the pixel format and type do not suit the internal format"))
    }

    /// Checks that an image of `format` can be read as these pixels, by desktop GL's rules.
    pub fn check_download(&self, format: &InternalFormat) -> Result {
        let has_aspects = format.base.aspects().contains(self.class.aspects()) && self.class != Class::ColorIndex;
        let suits = has_aspects && (self.class == Class::Integer) == format.is_integer();
        require(suits, InvalidOperation("the pixel format does not suit the image"))
    }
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
    ///
    /// # Safety
    /// GL has the call that passed `pointer` read `length` bytes.
    pub unsafe fn source(
        state: &GlState,
        pointer: In<'a, u8>,
        length: usize,
        alignment: usize,
    ) -> Result<Option<Self>> {
        match Self::bound(state, Target::PixelUnpack, pointer.address(), length, alignment)? {
            // SAFETY: no buffer is bound, and the caller vouches for the length.
            None if !pointer.is_null() => Ok(Some(Self::Read(unsafe { pointer.with_length(length) }.slice(length)?))),
            bound => Ok(bound),
        }
    }

    /// `length` bytes to write, of which the program's own memory has `room`. None as for [`Self::source`].
    ///
    /// # Safety
    /// GL has the call that passed `pointer` write `length` bytes, if they fit.
    pub unsafe fn target(
        state: &GlState,
        pointer: Out<'a, u8>,
        length: usize,
        alignment: usize,
        room: usize,
    ) -> Result<Option<Self>> {
        let bound = Self::bound(state, Target::PixelPack, pointer.address(), length, alignment)?;
        require(bound.is_some() || length <= room, InvalidOperation("the pixels do not fit the memory given"))?;
        if bound.is_some() || pointer.is_null() {
            return Ok(bound);
        }
        // SAFETY: no buffer is bound, and the caller vouches for the length.
        Ok(Some(Self::writable(unsafe { pointer.with_length(length) }.slice(length)?)))
    }
}

impl<'a> Pixels<'a> {
    /// The pixels that a command reads. None if there are none.
    pub fn unpack(
        state: &GlState,
        client: Client,
        size: [u32; 3],
        dimensions: usize,
        data: In<'a, u8>,
    ) -> Result<Option<Self>> {
        let at = Placement::new(&state.pixels.unpack, client, size, dimensions)?;
        // SAFETY: `at` is where the call's arguments and the pixel store put the image.
        let memory = unsafe { Memory::source(state, data, at.end(), client.layout.word_bytes()) }?;
        Ok(memory.filter(|_| at.end() > 0).map(|memory| Self { memory, at }))
    }

    /// The pixels that a command writes. None if there are none.
    pub fn pack(
        state: &GlState,
        client: Client,
        size: [u32; 3],
        dimensions: usize,
        data: Out<'a, u8>,
        room: usize,
    ) -> Result<Option<Self>> {
        let at = Placement::new(&state.pixels.pack, client, size, dimensions)?;
        // SAFETY: `at` is where the call's arguments and the pixel store put the image.
        let memory = unsafe { Memory::target(state, data, at.end(), client.layout.word_bytes(), room) }?;
        Ok(memory.filter(|_| at.end() > 0).map(|memory| Self { memory, at }))
    }
}

impl<'a> Blocks<'a> {
    /// None if the pointer is null and no buffer is bound. `length` is what the program says that the blocks take.
    pub fn unpack(
        state: &GlState,
        format: Format,
        size: [u32; 3],
        dimensions: usize,
        length: usize,
        data: In<'a, u8>,
    ) -> Result<Option<Self>> {
        let at = blocks::Placement::new(&state.pixels.unpack, format, size, dimensions)?;
        let is_consistent = length == at.length() || state.pixels.unpack.block_bytes != 0 && length > at.length();
        require(is_consistent, InvalidValue("the data's size is not that of the image's blocks"))?;
        // SAFETY: `at` is where the call's arguments and the pixel store put the image.
        Ok(unsafe { Memory::source(state, data, at.end(), 1) }?.map(|memory| Self { memory, at }))
    }

    pub fn pack(
        state: &GlState,
        format: Format,
        size: [u32; 3],
        dimensions: usize,
        room: i32,
        data: Out<'a, u8>,
    ) -> Result<Option<Self>> {
        let at = blocks::Placement::new(&state.pixels.pack, format, size, dimensions)?;
        // SAFETY: `at` is where the call's arguments and the pixel store put the image.
        Ok(unsafe { Memory::target(state, data, at.end(), 1, room.max(0) as usize) }?.map(|memory| Self { memory, at }))
    }
}
