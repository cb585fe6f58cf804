//! Reads and writes the program's side of a transfer: its own memory, or a pixel buffer.

use std::borrow::Cow;

use crate::emit::buffer;
use crate::emit::prelude::*;
use crate::state::pixel::blocks;
use crate::state::pixel::memory::Memory;
use crate::state::pixel::placement::{Pixels, Placement};

impl<'a> Memory<'a> {
    /// It may wait, if the GPU has written the buffer.
    pub fn read(&self, ctx: &mut Context, start: usize, length: usize) -> Result<Cow<'a, [u8]>> {
        Ok(match self {
            Self::Read(bytes) => Cow::Borrowed(&bytes[start..][..length]),
            Self::Write(bytes) => Cow::Owned(bytes.borrow()[start..][..length].to_vec()),
            Self::Buffer(buffer, offset) => {
                let mut bytes = vec![0; length];
                buffer::download::read(ctx, buffer, offset + start, &mut bytes)?;
                Cow::Owned(bytes)
            }
        })
    }

    /// Lets `fill` change some of a run of bytes; or all of them, if `is_whole`.
    pub fn write(
        &self,
        ctx: &mut Context,
        start: usize,
        length: usize,
        is_whole: bool,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result {
        match self {
            Self::Read(_) => return Err(InvalidOperation("the memory can only be read")),
            Self::Write(bytes) => fill(&mut bytes.borrow_mut()[start..][..length]),
            Self::Buffer(buffer, offset) => {
                // The pixels were read without the lock.
                let is_usable = buffer.borrow().is_usable(offset + start, length);
                require(is_usable, InvalidOperation("another thread has shrunk or mapped the pixel buffer"))?;
                let mut bytes = if is_whole { vec![0; length] } else { self.read(ctx, start, length)?.into_owned() };
                fill(&mut bytes);
                buffer::storage::write(ctx, buffer, offset + start, &bytes);
            }
        }
        Ok(())
    }
}

impl<'a> Pixels<'a> {
    /// Their bytes, and how they lie in those. A bitmap's pixels become bytes. It may wait.
    pub fn read(&self, ctx: &mut Context) -> Result<(Cow<'a, [u8]>, Placement)> {
        let bytes = self.memory.read(ctx, self.at.start(), self.at.end() - self.at.start())?;
        if self.at.is_bitmap() {
            return Ok((self.at.bits().map(|(byte, bit)| u8::from(bytes[byte] & bit != 0)).collect(), self.at.tight()));
        }
        Ok((bytes, self.at.rebased()))
    }
}

impl blocks::Placement {
    /// The blocks, tightly packed. It may wait.
    pub fn read<'a>(&self, ctx: &mut Context, memory: &Memory<'a>) -> Result<Cow<'a, [u8]>> {
        if self.is_tight() {
            return memory.read(ctx, self.start.min(self.end()), self.length());
        }
        let all = memory.read(ctx, 0, self.end())?;
        Ok((0..self.rows * self.slices).flat_map(|row| &all[self.row_start(row)..][..self.row]).copied().collect())
    }

    /// Puts tightly packed blocks in their places.
    pub fn write(&self, ctx: &mut Context, memory: &Memory, blocks: &[u8]) -> Result {
        memory.write(ctx, self.start, self.end() - self.start, self.is_tight(), |target| {
            for (row, bytes) in blocks.chunks(self.row).enumerate() {
                target[self.row_start(row) - self.start..][..self.row].copy_from_slice(bytes);
            }
        })
    }
}
