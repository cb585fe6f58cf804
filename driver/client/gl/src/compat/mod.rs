//! The compatibility profile, as a layer that lowers onto what the core profile uses.
//!
//! Fixed function becomes generated shaders ([`generate`]) that read the same built-in uniforms as a program's
//! ([`built_in`]). `glBegin` and `glEnd` gather client arrays ([`immediate`]), and display lists keep calls or buffers
//! ([`list`]). Where the results are needed here, [`software`] transforms vertices.

pub mod arrays;
pub mod built_in;
pub mod es1;
pub mod evaluator;
pub mod fragment;
pub mod generate;
pub mod immediate;
pub mod lighting;
pub mod list;
mod material;
pub mod math;
pub mod matrix;
pub mod raster;
pub mod render_mode;
pub mod software;
pub mod stack;
pub mod texturing;

use crate::prelude::*;
use crate::state::enable::Capability;
use crate::vertex::attribute;

pub const LIGHTS: usize = 8;
pub const CLIP_PLANES: usize = 8;
/// Texture coordinate sets, and fixed-function texture units.
pub const COORDINATE_SETS: usize = 8;

/// For state that both chooses a generated shader and feeds it.
const FIXED_FUNCTION: Dirty = Dirty::PROGRAM.union(Dirty::BUILT_INS);

#[derive(Default)]
pub struct State {
    pub matrices: matrix::Matrices,
    pub transform: matrix::Transform,
    pub lighting: lighting::Lighting,
    pub units: texturing::Units,
    pub fog: fragment::Fog,
    pub alpha_test: fragment::AlphaTest,
    pub stipple: fragment::Stipple,
    pub client: arrays::Client,
    pub immediate: immediate::Immediate,
    pub lists: list::State,
    pub evaluators: evaluator::State,
    pub raster: raster::State,
    pub render_mode: render_mode::State,
    pub stacks: stack::Stacks,
    pub shaders: generate::State,
}

fn active_unit(ctx: &Context) -> usize {
    ctx.textures.active
}

fn current(ctx: &Context, index: usize) -> [f32; 4] {
    ctx.vertices.current.floats(index)
}

state_table! {
    fn own_state(ctx) {
        CURRENT_COLOR => Value::normalized(&current(ctx, attribute::COLOR)),
        CURRENT_SECONDARY_COLOR => Value::normalized(&current(ctx, attribute::SECONDARY_COLOR)),
        CURRENT_NORMAL => Value::normalized(&current(ctx, attribute::NORMAL)[..3]),
        CURRENT_FOG_COORD => current(ctx, attribute::FOG)[0],
        CURRENT_INDEX => current(ctx, attribute::INDEX)[0],
        CURRENT_TEXTURE_COORDS => current(ctx, attribute::TEXTURE + active_unit(ctx).min(COORDINATE_SETS - 1)),
        EDGE_FLAG => current(ctx, attribute::EDGE_FLAG)[0] != 0.0,
        MAX_TEXTURE_UNITS | MAX_TEXTURE_COORDS => COORDINATE_SETS,
        RGBA_MODE => true,
        RGBA_INTEGER_MODE_EXT => crate::framebuffer::has_integer_color(ctx),
        INDEX_MODE => false,
    }
}

pub fn state(ctx: &Context, name: u32) -> Option<Value> {
    let tables = [
        matrix::state,
        own_state,
        lighting::state,
        fragment::state,
        arrays::state,
        list::state,
        evaluator::state,
        raster::state,
        render_mode::state,
        stack::state,
    ];
    ctx.has(COMPAT).then(|| tables.iter().find_map(|table| table(ctx, name)))?
}

/// `glEnable` and `glDisable`, for the capabilities that texture units and vertex arrays keep.
pub fn set_capability(ctx: &mut Context, name: u32, on: bool) -> Result {
    let Some(bit) = texturing::enable_bit(name) else { return arrays::set_switch(ctx, name, on) };
    let enables = &mut texturing::active_unit(ctx)?.enables;
    if (*enables & bit != 0) != on {
        *enables ^= bit;
        ctx.dirty |= Dirty::PROGRAM;
    }
    Ok(())
}

/// `glIsEnabled`, for the same.
pub fn capability(ctx: &Context, name: u32) -> Option<bool> {
    if let Some(bit) = texturing::enable_bit(name) {
        return Some(ctx.compat.units.get(active_unit(ctx)).is_some_and(|unit| unit.enables & bit != 0));
    }
    let array = arrays::switch(ctx, name).map(|index| ctx.vertices.bound.borrow().arrays().enabled >> index & 1 != 0);
    array.or((name == gl::PRIMITIVE_RESTART_NV).then(|| ctx.enabled(Capability::PrimitiveRestart)))
}

/// The answers of `glGetPointerv`.
pub fn pointer(ctx: &Context, name: u32) -> Option<usize> {
    arrays::address(ctx, name).or_else(|| render_mode::address(ctx, name)).filter(|_| ctx.has(COMPAT))
}
