//! `glGet*` and the strings. Each module lists its own state in a `state_table!`.

use super::{
    buffer, compat, debug, draw, enable, external, feedback, fragment, framebuffer, pixel, program, query, raster,
    texture, vertex, viewport,
};
use crate::emit::pixel::read_ahead;
use crate::emit::prelude::*;
use crate::state::compat::assembly;

type Table = fn(&GlState, u32) -> Option<Value>;
type IndexedTable = fn(&GlState, u32, usize) -> Option<Option<Value>>;

/// Searched in order, so those that programs ask of in every frame come first.
const TABLES: &[Table] = &[
    texture::get_value,
    buffer::get_value,
    program::limits::get_value,
    framebuffer::query::get_value,
    pixel::store::get_value,
    pixel::operations::get_value,
    vertex::get_value,
    viewport::get_value,
    fragment::get_value,
    raster::get_value,
    enable::get_value,
    draw::get_value,
    feedback::get_value,
    vertex::binding::get_value,
    compat::get_value,
    debug::get_value,
    external::get_value,
    context_state,
];

const INDEXED_TABLES: &[IndexedTable] = &[
    texture::image_unit::get_indexed_value,
    buffer::get_indexed_value,
    feedback::get_indexed_value,
    vertex::binding::get_indexed_value,
    program::limits::get_indexed_value,
    fragment::get_indexed_value,
    viewport::get_indexed_value,
];

const ROBUSTNESS: Features = ext::ARB_robustness.or(ext::KHR_robustness).or(ext::EXT_robustness);

state_table! {
    fn context_state(state) {
        MAJOR_VERSION if GL_3_0.or(ES_3_0) => state.version.0,
        MINOR_VERSION if GL_3_0.or(ES_3_0) => state.version.1,
        NUM_EXTENSIONS if GL_3_0.or(ES_3_0) => state.strings.extensions.len(),
        CONTEXT_PROFILE_MASK if GL_3_2 => {
            if state.has(CORE) { gl::CONTEXT_CORE_PROFILE_BIT } else { gl::CONTEXT_COMPATIBILITY_PROFILE_BIT }
        },
        CONTEXT_FLAGS => context_flags(state),
        CONTEXT_ROBUST_ACCESS if ROBUSTNESS => state.request.robust_access,
        RESET_NOTIFICATION_STRATEGY if ROBUSTNESS => {
            if state.request.lose_on_reset { gl::LOSE_CONTEXT_ON_RESET } else { gl::NO_RESET_NOTIFICATION }
        },
        NUM_SHADING_LANGUAGE_VERSIONS if GL_4_3 => state.strings.languages.len(),
        CONTEXT_RELEASE_BEHAVIOR if GL_4_5 => gl::CONTEXT_RELEASE_BEHAVIOR_FLUSH,
        // The pipe has one clock, whose rate does not change.
        GPU_DISJOINT_EXT if ext::EXT_disjoint_timer_query => false,
        MAX_SERVER_WAIT_TIMEOUT if NOT_ES_2 => 0,
    }
}

fn context_flags(state: &GlState) -> u32 {
    let flags = [
        (state.request.forward_compatible, gl::CONTEXT_FLAG_FORWARD_COMPATIBLE_BIT),
        (state.request.debug, gl::CONTEXT_FLAG_DEBUG_BIT),
        (state.request.robust_access, gl::CONTEXT_FLAG_ROBUST_ACCESS_BIT),
        (state.request.no_error, gl::CONTEXT_FLAG_NO_ERROR_BIT),
    ];
    flags.iter().filter(|flag| flag.0).map(|flag| flag.1).sum()
}

#[doc(alias = "glGet{Boolean,Integer,Integer64,Float,Double}v")]
pub fn get(ctx: &mut Context, name: u32, answer: Answer) -> Result {
    read_ahead::pass_over(ctx);
    match TABLES.iter().find_map(|table| table(&ctx.state, name)) {
        Some(value) => answer.put(value),
        None if name == gl::TIMESTAMP => answer.put(query::timestamp(ctx)?),
        None => return Err(InvalidEnum("unknown state")),
    }
    Ok(())
}

#[doc(alias = "glGet{Boolean,Integer,Integer64,Float,Double}i_v")]
pub fn get_indexed(ctx: &mut Context, name: u32, index: usize, answer: Answer) -> Result {
    match INDEXED_TABLES.iter().find_map(|table| table(&ctx.state, name, index)) {
        Some(row) => row.map(|value| answer.put(value)).ok_or(InvalidValue("the index is out of range")),
        None => compat::direct::indexed::get(ctx, name, index, answer).unwrap_or(Err(InvalidEnum("unknown state"))),
    }
}

#[doc(alias = "glGetPointerv")]
pub fn get_pointer(state: &GlState, name: u32, pointer: Out<usize>) -> Result {
    let address = state.debug.pointer(name).or_else(|| compat::pointer(state, name));
    pointer.set(address.ok_or(InvalidEnum("unknown pointer"))?);
    Ok(())
}

#[doc(alias = "glGetString")]
pub fn get_string(ctx: &mut Context, name: u32) -> Result<*const u8> {
    read_ahead::pass_over(ctx);
    let text = match name {
        gl::VENDOR => c"mgpipe",
        gl::RENDERER => ctx.state.strings.renderer,
        gl::VERSION => ctx.state.strings.version,
        gl::SHADING_LANGUAGE_VERSION => ctx.state.strings.language,
        gl::PROGRAM_ERROR_STRING_ARB if ctx.state.has(assembly::EITHER) => {
            ctx.state.compat.assembly.error.as_ref().map_or(c"", |error| &error.1)
        }
        gl::EXTENSIONS if !ctx.state.has(CORE) => ctx.state.strings.all_extensions,
        _ => return Err(InvalidEnum("unknown string")),
    };
    Ok(text.as_ptr().cast())
}

#[doc(alias = "glGetStringi")]
pub fn get_indexed_string(state: &GlState, name: u32, index: usize) -> Result<*const u8> {
    let strings = match name {
        gl::EXTENSIONS => &state.strings.extensions[..],
        gl::SHADING_LANGUAGE_VERSION if state.has(GL_4_3) => &state.strings.languages,
        gl::SPIR_V_EXTENSIONS if state.has(ext::ARB_spirv_extensions) => &[],
        _ => return Err(InvalidEnum("unknown string")),
    };
    Ok(strings.get(index).ok_or(InvalidValue("the index is out of range"))?.as_ptr().cast())
}
