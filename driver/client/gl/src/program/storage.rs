//! Storage buffers and buffers of atomic counters, which share the pipe's storage slots; and memory barriers.

use mgpipe_core::limits::STORAGE_BUFFERS;
use mgpipe_core::resource::BufferRange;
use mgpipe_core::state::Barriers;
use mgpipe_glsl::StorageSlot;

use super::emit::zeros;
use super::{Executable, limits};
use crate::buffer::Indexed;
use crate::prelude::*;
use crate::tracker;

/// What `glMemoryBarrierByRegion` accepts.
const REGION_BARRIERS: u32 = gl::ATOMIC_COUNTER_BARRIER_BIT
    | gl::FRAMEBUFFER_BARRIER_BIT
    | gl::SHADER_IMAGE_ACCESS_BARRIER_BIT
    | gl::SHADER_STORAGE_BARRIER_BIT
    | gl::TEXTURE_FETCH_BARRIER_BIT
    | gl::UNIFORM_BARRIER_BIT;

const BARRIERS: [(u32, Barriers); 15] = [
    (gl::VERTEX_ATTRIB_ARRAY_BARRIER_BIT, Barriers::VERTICES),
    (gl::ELEMENT_ARRAY_BARRIER_BIT, Barriers::INDICES),
    (gl::UNIFORM_BARRIER_BIT, Barriers::UNIFORMS),
    (gl::TEXTURE_FETCH_BARRIER_BIT, Barriers::TEXTURES),
    (gl::SHADER_IMAGE_ACCESS_BARRIER_BIT, Barriers::IMAGES),
    (gl::COMMAND_BARRIER_BIT, Barriers::INDIRECT),
    (gl::PIXEL_BUFFER_BARRIER_BIT, Barriers::TRANSFERS),
    (gl::TEXTURE_UPDATE_BARRIER_BIT, Barriers::TRANSFERS),
    (gl::BUFFER_UPDATE_BARRIER_BIT, Barriers::TRANSFERS),
    (gl::CLIENT_MAPPED_BUFFER_BARRIER_BIT, Barriers::TRANSFERS),
    (gl::QUERY_BUFFER_BARRIER_BIT, Barriers::TRANSFERS),
    (gl::FRAMEBUFFER_BARRIER_BIT, Barriers::FRAMEBUFFER),
    (gl::TRANSFORM_FEEDBACK_BARRIER_BIT, Barriers::FEEDBACK),
    (gl::ATOMIC_COUNTER_BARRIER_BIT, Barriers::STORAGE),
    (gl::SHADER_STORAGE_BARRIER_BIT, Barriers::STORAGE),
];

fn point<'a>(ctx: &'a Context, executable: &Executable, slot: StorageSlot) -> &'a Indexed {
    match slot {
        StorageSlot::Block { index, .. } => {
            &ctx.buffers.storage[executable.values.borrow().storage_bindings[index as usize] as usize]
        }
        StorageSlot::Counters(index) => {
            &ctx.buffers.counters[executable.reflection().atomic_buffers[index as usize].binding as usize]
        }
    }
}

/// Each storage slot of the programs that are bound, and the binding point that feeds it.
fn slots(ctx: &Context) -> impl Iterator<Item = (StorageSlot, &Indexed)> {
    ctx.programs.parts.iter().flat_map(move |(executable, _)| {
        executable.reflection().storage_slots.iter().map(move |&slot| (slot, point(ctx, executable, slot)))
    })
}

/// The bytes by which a binding point's range is widened downwards, for the device to bind it.
pub(super) fn misalignment(ctx: &Context, point: &Indexed) -> u32 {
    (point.offset % ctx.limits().storage_buffer_alignment.max(1) as usize) as u32
}

pub(super) fn emit(ctx: &mut Context) -> Result {
    let mut ranges = heapless::Vec::<BufferRange, STORAGE_BUFFERS>::new();
    for (_, point) in slots(ctx) {
        let (range, lead) = (point.range(), misalignment(ctx, point));
        let size = (range.size + lead).min(limits::of(ctx).storage_block_size);
        let range = BufferRange { offset: range.offset.saturating_sub(lead), size, ..range };
        ranges.push(range).or(Err(InvalidOperation("the programs have too many storage blocks")))?;
    }
    for range in ranges.iter_mut().filter(|range| range.buffer.is_null()) {
        *range = zeros(ctx)?;
    }
    tracker::set_storage_buffers(ctx, &ranges);
    Ok(())
}

/// Records what the draw or dispatch that was just sent may have written.
#[inline]
pub fn note_writes(ctx: &mut Context) {
    if !ctx.programs.images.is_empty() {
        crate::texture::image_unit::note_writes(ctx);
    }
    if ctx.programs.has_storage {
        note_buffer_writes(ctx);
    }
}

fn note_buffer_writes(ctx: &Context) {
    let written = slots(ctx).filter(|(slot, _)| !matches!(slot, StorageSlot::Block { written: false, .. }));
    written.filter_map(|(_, point)| point.buffer.as_ref()).for_each(|buffer| buffer.borrow_mut().written_by_device());
}

fn send_barrier(ctx: &mut Context, bits: u32, known: u32) -> Result {
    require(bits == gl::ALL_BARRIER_BITS || bits & !known == 0, InvalidValue("unknown barrier bits"))?;
    let barriers =
        BARRIERS.iter().filter(|row| bits & known & row.0 != 0).fold(Barriers::empty(), |all, row| all | row.1);
    tracker::take_turn(ctx);
    ctx.connection.pipe.barrier(&calls::Barrier { barriers });
    Ok(())
}

#[doc(alias = "glMemoryBarrier")]
pub fn barrier(ctx: &mut Context, bits: u32) -> Result {
    send_barrier(ctx, bits, BARRIERS.iter().map(|row| row.0).sum())
}

#[doc(alias = "glTextureBarrier{,NV}")]
pub fn texture_barrier(ctx: &mut Context) -> Result {
    barrier(ctx, gl::FRAMEBUFFER_BARRIER_BIT | gl::TEXTURE_FETCH_BARRIER_BIT)
}

#[doc(alias = "glMemoryBarrierByRegion")]
pub fn barrier_by_region(ctx: &mut Context, bits: u32) -> Result {
    send_barrier(ctx, bits, REGION_BARRIERS)
}
