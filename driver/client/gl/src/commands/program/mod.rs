//! The commands for shaders, programs, pipelines and uniforms, and for dispatching compute programs.

pub mod barrier;
pub mod compute;
pub mod interface;
pub mod limits;
pub mod link;
pub mod objects;
pub mod pipeline;
pub mod query;
pub mod resource;
pub mod shader;
pub mod subroutine;
mod types;
pub mod uniform;

use std::borrow::Cow;

use mgpipe_core::limits::FEEDBACK_BUFFERS;
use mgpipe_glsl::{Stage, Stages};

use super::texture::image_unit;
use crate::state::prelude::*;
use crate::state::program::{self, COMPUTE, variant};

pub const GEOMETRY: Features = GL_3_2.or(ES_3_2);
pub const INVOCATIONS: Features = ext::ARB_gpu_shader5.or(ES_3_2);
pub const TESSELLATION: Features = ext::ARB_tessellation_shader.or(ES_3_2);
pub const IMAGES: Features = image_unit::FEATURE;
pub const UNIFORM_BLOCKS: Features = ext::ARB_uniform_buffer_object.or(ES_3_0);
pub const FEEDBACK: Features = GL_3_0.or(ES_3_0);
pub const BINARIES: Features = ext::ARB_get_program_binary.or(ext::OES_get_program_binary).or(ES_3_0);
pub const SUBROUTINES: Features = ext::ARB_shader_subroutine;
pub const SEPARABLE: Features = ext::ARB_separate_shader_objects.or(ext::EXT_separate_shader_objects).or(ES_3_1);

gl_enum! {
    impl Stage ("unknown shader type") {
        Vertex = VERTEX_SHADER,
        TessControl = TESS_CONTROL_SHADER if TESSELLATION,
        TessEvaluation = TESS_EVALUATION_SHADER if TESSELLATION,
        Geometry = GEOMETRY_SHADER if GEOMETRY,
        Fragment = FRAGMENT_SHADER,
        Compute = COMPUTE_SHADER if COMPUTE,
    }
}

pub fn current_name(state: &GlState) -> u32 {
    name_of(&state.programs.current)
}

/// The bytes that the programs in use capture of a vertex, in each feedback buffer.
pub fn feedback_strides(state: &GlState) -> [u32; FEEDBACK_BUFFERS] {
    let mut parts = Vec::new();
    let stages = [Stage::Geometry, Stage::TessEvaluation, Stage::Vertex];
    let last = program::gather(state, Stages::GRAPHICS, &mut parts)
        .ok()
        .and_then(|()| stages.into_iter().find_map(|stage| variant::provider(&parts, stage)));
    std::array::from_fn(|buffer| last.and_then(|last| last.feedback.strides.get(buffer).copied()).unwrap_or(0))
}

/// A name that the application passes. GLSL's are ASCII, so any other matches nothing.
pub fn text(name: Text<'_>) -> Cow<'_, str> {
    String::from_utf8_lossy(name.bytes().unwrap_or_default())
}

/// The length of a string as GL counts it: with its terminator, or 0 if it is empty.
pub fn terminated_length(text: impl AsRef<[u8]>) -> usize {
    text.as_ref().len() + usize::from(!text.as_ref().is_empty())
}
