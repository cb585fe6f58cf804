//! Memory and texture barriers.

use mgpipe_core::state::Barriers;

use crate::emit::prelude::*;
use crate::emit::program::storage;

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

/// What `glMemoryBarrierByRegion` accepts.
const REGION_BARRIERS: u32 = gl::ATOMIC_COUNTER_BARRIER_BIT
    | gl::FRAMEBUFFER_BARRIER_BIT
    | gl::SHADER_IMAGE_ACCESS_BARRIER_BIT
    | gl::SHADER_STORAGE_BARRIER_BIT
    | gl::TEXTURE_FETCH_BARRIER_BIT
    | gl::UNIFORM_BARRIER_BIT;

/// `known` has the bits that the command accepts.
fn validate_barriers(bits: u32, known: u32) -> Result<Barriers> {
    require(bits == gl::ALL_BARRIER_BITS || bits & !known == 0, InvalidValue("unknown barrier bits"))?;
    Ok(BARRIERS.iter().filter(|row| bits & known & row.0 != 0).fold(Barriers::empty(), |all, row| all | row.1))
}

#[doc(alias = "glMemoryBarrier")]
pub fn barrier(ctx: &mut Context, bits: u32) -> Result {
    storage::barrier(ctx, validate_barriers(bits, BARRIERS.iter().map(|row| row.0).sum())?);
    Ok(())
}

#[doc(alias = "glTextureBarrier{,NV}")]
pub fn texture_barrier(ctx: &mut Context) -> Result {
    barrier(ctx, gl::FRAMEBUFFER_BARRIER_BIT | gl::TEXTURE_FETCH_BARRIER_BIT)
}

#[doc(alias = "glMemoryBarrierByRegion")]
pub fn barrier_by_region(ctx: &mut Context, bits: u32) -> Result {
    storage::barrier(ctx, validate_barriers(bits, REGION_BARRIERS)?);
    Ok(())
}
