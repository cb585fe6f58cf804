//! Large reads, which the device or the server writes to shared memory. A reply would be copied three times more.

use mgpipe_core::Bulk;
use mgpipe_core::resource::{Aspect, BufferImage, BufferRange, BufferUsage};
use mgpipe_pipe::{SharedBlock, WaitReason};

use crate::emit::buffer::storage;
use crate::emit::context::Lock;
use crate::emit::prelude::*;
use crate::state::pixel::surface::{Block, Surface, byte_size};

/// A reply is quicker below this range. Above it, the memory would be too much to keep.
const BYTES: std::ops::RangeInclusive<usize> = 512 << 10..=32 << 20;

/// Shows `reader` a box of single-sampled, uncompressed colour, tightly packed. It gives `None`, and the box must be
/// read as a reply, if that is better or the link cannot do this.
pub fn read<T>(
    ctx: &mut Context,
    surface: &Surface,
    block: Block,
    lock: Lock,
    reader: impl FnOnce(&mut Context, Bulk) -> T,
) -> Option<T> {
    let bytes = |size| byte_size(surface.stored, Aspect::Color, size);
    let (size, [width, height, _]) = (bytes(block.size), block.size);
    if !BYTES.contains(&size) || !ctx.state.can(Ability::MIRRORED_BUFFERS) {
        return None;
    }
    let kept = ctx.connection.transfer_buffers.for_reads.take().filter(|(_, mirror)| mirror.bulk().len() >= size);
    let (storage, mirror) = kept.or_else(|| create(ctx, size.next_power_of_two()))?;
    let (buffer, row_bytes, slice_bytes) =
        (storage.handle(), bytes([width, 1, 1]) as u32, bytes([width, height, 1]) as u32);
    let (source, target) =
        (surface.region(block, Aspect::Color), BufferImage { buffer, offset: 0, row_bytes, slice_bytes });
    ctx.connection.pipe.copy_texture_to_buffer(&calls::CopyTextureToBuffer { source, target });
    ctx.connection
        .pipe
        .store_mirror(&calls::StoreMirror { range: BufferRange { buffer, offset: 0, size: size as u32 } });
    let fence = ctx.connection.flush();
    ctx.wait_with(lock, |device| device.wait_for(fence, WaitReason::RoundTrip, None));

    // A refusal may be of this read. A reply says for certain, and leaves the program's memory alone if it fails.
    let inbox = &ctx.state.device.inbox;
    let texels = mirror.bulk().get(0..size).filter(|_| !inbox.is_lost() && !inbox.has_notices())?;
    let outcome = reader(ctx, texels);
    ctx.connection.transfer_buffers.for_reads = Some((storage, mirror));
    Some(outcome)
}

fn create(ctx: &mut Context, size: usize) -> Option<(Owned<kind::Buffer>, SharedBlock)> {
    let storage = storage::create(&mut ctx.connection, size, BufferUsage::Readback).ok()?;
    let mirror = ctx.connection.mirror_buffer(&ctx.state.device, storage.handle(), size, false)?;
    Some((storage, mirror))
}
