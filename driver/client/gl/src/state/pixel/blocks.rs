//! Where a compressed image's blocks lie in a program's memory.

use mgpipe_core::Format;

use super::memory::Memory;
use super::store::Store;
use crate::state::prelude::*;

/// In bytes, but for the counts.
#[derive(Clone, Copy)]
pub struct Placement {
    pub start: usize,
    pub row: usize,
    row_stride: usize,
    slice_stride: usize,
    pub rows: usize,
    pub slices: usize,
}

impl Placement {
    pub fn new(store: &Store, format: Format, [width, height, depth]: [u32; 3], dimensions: usize) -> Result<Self> {
        let (info, sides) = (format.info(), [store.block_width, store.block_height, store.block_depth]);
        let applies = |axis: usize| store.block_bytes != 0 && axis < dimensions && !sides[..=axis].contains(&0);
        let (mut skips, bytes) = ([0; 3], info.block_bytes as usize);
        for axis in (0..3).filter(|&axis| applies(axis)) {
            let skip = [store.skip_pixels, store.skip_rows, store.skip_images][axis];
            require(skip.is_multiple_of(sides[axis]), InvalidOperation("a skip splits compressed blocks"))?;
            skips[axis] = (skip / sides[axis]) as usize;
        }
        let blocks = |axis: usize, side: u32| side.div_ceil(info.block[axis]) as usize;
        let pitch = |axis, stored, side| blocks(axis, if applies(axis) && stored != 0 { stored } else { side });
        let row_stride = pitch(0, store.row_length, width) * bytes;
        let slice_stride = row_stride.saturating_mul(pitch(1, store.image_height, height));
        let strides = [bytes, row_stride, slice_stride];
        let start = (0..3).fold(0_usize, |start, axis| start.saturating_add(skips[axis].saturating_mul(strides[axis])));
        Ok(Self {
            start,
            row: blocks(0, width) * bytes,
            row_stride,
            slice_stride,
            rows: blocks(1, height),
            slices: depth as usize,
        })
    }

    /// The bytes of the blocks alone.
    pub fn length(&self) -> usize {
        self.row.saturating_mul(self.rows).saturating_mul(self.slices)
    }

    /// Where the last block ends.
    pub fn end(&self) -> usize {
        if self.length() == 0 { 0 } else { self.row_start(self.rows * self.slices - 1).saturating_add(self.row) }
    }

    pub fn row_start(&self, row: usize) -> usize {
        let within = (row % self.rows).saturating_mul(self.row_stride);
        self.start.saturating_add((row / self.rows).saturating_mul(self.slice_stride)).saturating_add(within)
    }

    pub fn is_tight(&self) -> bool {
        self.length() == 0 || self.row_stride == self.row && self.end() - self.start == self.length()
    }

    /// One of `count` equal runs of its slices.
    pub fn share(self, index: usize, count: usize) -> Self {
        let slices = self.slices / count;
        Self { start: self.start + index * slices * self.slice_stride, slices, ..self }
    }
}

/// A compressed image that a command reads or writes.
pub struct Blocks<'a> {
    pub memory: Memory<'a>,
    pub at: Placement,
}
