//! The state of texture units and program matrices, for the commands that take an index.

use mgpipe_glsl::assembly::PROGRAM_MATRICES;

use super::arrays::{OF_COORDINATES, in_set};
use super::select;
use crate::commands::compat::texturing;
use crate::commands::get;
use crate::emit::prelude::*;
use crate::state::texture::unit_count;

const OUT_OF_RANGE: Error = InvalidValue("the index is out of range");

const OF_FIXED_UNITS: [u32; 7] = [
    gl::CURRENT_TEXTURE_COORDS,
    gl::CURRENT_RASTER_TEXTURE_COORDS,
    gl::TEXTURE_MATRIX,
    gl::TRANSPOSE_TEXTURE_MATRIX,
    gl::TEXTURE_STACK_DEPTH,
    gl::CURRENT_MATRIX_ARB,
    gl::CURRENT_MATRIX_STACK_DEPTH_ARB,
];

const OF_ALL_UNITS: [u32; 14] = [
    gl::TEXTURE_BINDING_1D,
    gl::TEXTURE_BINDING_1D_ARRAY,
    gl::TEXTURE_BINDING_2D,
    gl::TEXTURE_BINDING_2D_ARRAY,
    gl::TEXTURE_BINDING_2D_MULTISAMPLE,
    gl::TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY,
    gl::TEXTURE_BINDING_3D,
    gl::TEXTURE_BINDING_BUFFER,
    gl::TEXTURE_BINDING_CUBE_MAP,
    gl::TEXTURE_BINDING_CUBE_MAP_ARRAY,
    gl::TEXTURE_BINDING_RECTANGLE,
    gl::TEXTURE_BUFFER_DATA_STORE_BINDING,
    gl::TEXTURE_BUFFER_FORMAT_ARB,
    gl::SAMPLER_BINDING,
];

/// The queries of a program matrix, and the same of the current one.
const OF_MATRICES: [(u32, u32); 3] = [
    (gl::PROGRAM_MATRIX_EXT, gl::CURRENT_MATRIX_ARB),
    (gl::TRANSPOSE_PROGRAM_MATRIX_EXT, gl::TRANSPOSE_CURRENT_MATRIX_ARB),
    (gl::PROGRAM_MATRIX_STACK_DEPTH_EXT, gl::CURRENT_MATRIX_STACK_DEPTH_ARB),
];

fn in_unit<T>(ctx: &mut Context, index: usize, count: usize, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    require(index < count, OUT_OF_RANGE)?;
    select::unit(ctx, gl::TEXTURE0 + index as u32, run)
}

/// Whether `name` is a capability of each unit, or of each set of coordinates.
pub fn has_capability(state: &GlState, name: u32) -> bool {
    state.has(ext::EXT_direct_state_access)
        && (texturing::enable_bit(state, name).is_some() || name == gl::TEXTURE_COORD_ARRAY)
}

/// Runs a command on such a capability.
pub fn at<T>(ctx: &mut Context, name: u32, index: usize, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    if OF_COORDINATES.contains(&name) {
        in_set(ctx, index, run)
    } else {
        in_unit(ctx, index, unit_count(&ctx.state), run)
    }
}

/// `None` if `name` is not such state.
pub fn get(ctx: &mut Context, name: u32, index: usize, answer: Answer) -> Option<Result> {
    let plain = |ctx: &mut Context| get::get(ctx, name, answer);
    if OF_ALL_UNITS.contains(&name) && ctx.state.has(ext::EXT_direct_state_access.or(ext::ARB_direct_state_access)) {
        return Some(in_unit(ctx, index, unit_count(&ctx.state), plain));
    }
    if !ctx.state.has(ext::EXT_direct_state_access) {
        return None;
    }
    if let Some(&(_, current)) = OF_MATRICES.iter().find(|row| row.0 == name) {
        let get = |()| select::matrix(ctx, gl::MATRIX0_ARB + index as u32, |ctx| get::get(ctx, current, answer));
        return Some(require(index < PROGRAM_MATRICES, OUT_OF_RANGE).and_then(get));
    }
    let is_known = has_capability(&ctx.state, name) || OF_FIXED_UNITS.contains(&name) || OF_COORDINATES.contains(&name);
    is_known.then(|| at(ctx, name, index, plain))
}
