//! TODO

use std::borrow::Cow;

use crate::emit::prelude::*;
use crate::state::pixel::blocks::Placement;
use crate::state::pixel::memory::Memory;

impl Placement {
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
