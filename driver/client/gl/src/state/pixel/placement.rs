//! Where a box of pixels lies in a program's memory.

use mgpipe_core::resource::BufferImage;

use super::client::Client;
use super::memory::Memory;
use super::store::Store;
use crate::state::buffer::storage::Buffer;
use crate::state::prelude::*;

/// Where a box of pixels lies in a run of bytes.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub client: Client,
    pub size: [u32; 3],
    /// Where its first row starts, and the first pixel in that row.
    pub row_start: usize,
    pub first_pixel: usize,
    pub row_bytes: usize,
    pub slice_bytes: usize,
    lsb_first: bool,
}

impl Placement {
    /// `dimensions` is that of the command, as only those of three heed the parameters of images.
    pub fn new(store: &Store, mut client: Client, size: [u32; 3], dimensions: usize) -> Result<Self> {
        client.layout = client.layout.with_swapped_bytes(store.swap_bytes);
        let or_else = |length: u32, otherwise: u32| u128::from(if length > 0 { length } else { otherwise });
        let row_bits = or_else(store.row_length, size[0]) * pixel_bits(&client) as u128;
        let row_bytes = row_bits.div_ceil(8).next_multiple_of(store.alignment.into());
        let (image_height, skip_images) =
            if dimensions == 3 { (store.image_height, store.skip_images) } else { (0, 0) };
        let slice_bytes = row_bytes * or_else(image_height, size[1]);
        let row_start = slice_bytes * u128::from(skip_images) + row_bytes * u128::from(store.skip_rows);
        let reach = row_start + slice_bytes * u128::from(size[2]) + row_bytes * u128::from(size[1]);
        let last_row = (u128::from(store.skip_pixels) + u128::from(size[0])) * pixel_bits(&client) as u128;
        require(reach + last_row <= isize::MAX as u128, InvalidOperation("the pixels reach past the end of memory"))?;
        let [row_start, row_bytes, slice_bytes] = [row_start, row_bytes, slice_bytes].map(|bytes| bytes as usize);
        let first_pixel = store.skip_pixels as usize;
        Ok(Self { client, size, row_start, first_pixel, row_bytes, slice_bytes, lsb_first: store.lsb_first })
    }

    pub fn is_bitmap(&self) -> bool {
        self.client.ty == gl::BITMAP
    }

    /// The offset of its first byte.
    pub fn start(&self) -> usize {
        self.row_start + self.first_pixel * pixel_bits(&self.client) / 8
    }

    /// The offset after its last byte.
    pub fn end(&self) -> usize {
        let [width, height, depth] = self.size.map(|side| side as usize);
        if self.size.contains(&0) {
            return 0;
        }
        let last_row = self.row_start + (depth - 1) * self.slice_bytes + (height - 1) * self.row_bytes;
        last_row + ((self.first_pixel + width) * pixel_bits(&self.client)).div_ceil(8)
    }

    /// Whether every byte from the start to the end is a pixel's.
    pub fn is_tight(&self) -> bool {
        let [width, height, depth] = self.size.map(|side| side as usize);
        let row_bytes = width * self.client.layout.bytes();
        !self.is_bitmap()
            && (height == 1 || self.row_bytes == row_bytes)
            && (depth == 1 || self.slice_bytes == row_bytes * height)
    }

    /// A box within it.
    pub fn part(mut self, [x, y, z]: [u32; 3], size: [u32; 3]) -> Self {
        self.row_start += z as usize * self.slice_bytes + y as usize * self.row_bytes;
        self.first_pixel += x as usize;
        Self { size, ..self }
    }

    /// The same box, in bytes that begin at its start.
    pub fn rebased(self) -> Self {
        Self { row_start: 0, first_pixel: 0, ..self }
    }

    /// The same pixels with each row as a slice, which is how the pipe holds an array of lines.
    pub fn rows_as_slices(self) -> Self {
        Self { size: [self.size[0], 1, self.size[1]], slice_bytes: self.row_bytes, ..self }
    }

    /// For each pixel of a bitmap in turn, its byte counted from the start, and its bit.
    pub fn bits(self) -> impl Iterator<Item = (usize, u8)> {
        let [width, height, depth] = self.size.map(|side| side as usize);
        (0..width * height * depth).map(move |pixel| {
            let (row, bit) = (pixel / width, self.first_pixel % 8 + pixel % width);
            let byte = row / height * self.slice_bytes + row % height * self.row_bytes + bit / 8;
            (byte, if self.lsb_first { 1 << (bit % 8) } else { 0x80 >> (bit % 8) })
        })
    }

    /// The same box, tightly packed from offset zero. A bitmap's pixels become bytes.
    pub fn tight(mut self) -> Self {
        self.client.ty = if self.is_bitmap() { gl::UNSIGNED_BYTE } else { self.client.ty };
        let row_bytes = self.size[0] as usize * self.client.layout.bytes();
        Self { row_start: 0, first_pixel: 0, row_bytes, slice_bytes: row_bytes * self.size[1] as usize, ..self }
    }
}

fn pixel_bits(client: &Client) -> usize {
    if client.ty == gl::BITMAP { 1 } else { client.layout.bytes() * 8 }
}

/// A box of a program's pixels, checked to lie within their memory.
#[derive(Clone)]
pub struct Pixels<'a> {
    pub memory: Memory<'a>,
    pub at: Placement,
}

impl Pixels<'_> {
    pub fn part(&self, origin: [u32; 3], size: [u32; 3]) -> Self {
        Self { memory: self.memory.clone(), at: self.at.part(origin, size) }
    }

    /// The bytes that they span in their buffer, given their place there.
    pub fn range_from(&self, place: &BufferImage) -> std::ops::Range<usize> {
        place.offset as usize..place.offset as usize + self.at.end().saturating_sub(self.at.start())
    }

    /// The buffer that holds them and their place in it, if the GPU can copy them.
    pub fn in_buffer(&self) -> Option<(&Object<Buffer>, BufferImage)> {
        let Memory::Buffer(buffer, offset) = &self.memory else { return None };
        if buffer.borrow().is_pushed() {
            return None;
        }
        let (Placement { size, row_bytes, slice_bytes, .. }, pixel_bytes) = (self.at, self.at.client.layout.bytes());
        let is_ordered = row_bytes >= size[0] as usize * pixel_bytes && slice_bytes >= row_bytes * size[1] as usize;
        let is_usable = |&bytes: &u32| is_ordered && (bytes as usize).is_multiple_of(pixel_bytes);
        let [offset, row_bytes, slice_bytes] =
            [offset + self.at.start(), row_bytes, slice_bytes].map(|bytes| bytes.try_into().ok().filter(is_usable));
        let handle = buffer.borrow().handle();
        Some((
            buffer,
            BufferImage { buffer: handle, offset: offset?, row_bytes: row_bytes?, slice_bytes: slice_bytes? },
        ))
    }
}
