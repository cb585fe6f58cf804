//! TODO

use mgpipe_core::state::Barriers;

use crate::state::buffer::Indexed;
use crate::state::prelude::*;

pub const BARRIERS: [(u32, Barriers); 15] = [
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

/// The bytes by which a binding point's range is widened downwards, for the device to bind it.
pub fn misalignment(state: &GlState, point: &Indexed) -> u32 {
    (point.offset % state.limits().storage_buffer_alignment.max(1) as usize) as u32
}
