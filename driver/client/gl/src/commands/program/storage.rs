//! TODO

use crate::emit::prelude::*;
use crate::emit::program::storage::send_barrier;
use crate::state::program::storage::BARRIERS;

/// What `glMemoryBarrierByRegion` accepts.
const REGION_BARRIERS: u32 = gl::ATOMIC_COUNTER_BARRIER_BIT
    | gl::FRAMEBUFFER_BARRIER_BIT
    | gl::SHADER_IMAGE_ACCESS_BARRIER_BIT
    | gl::SHADER_STORAGE_BARRIER_BIT
    | gl::TEXTURE_FETCH_BARRIER_BIT
    | gl::UNIFORM_BARRIER_BIT;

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
