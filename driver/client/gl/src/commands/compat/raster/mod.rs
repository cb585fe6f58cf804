//! The raster position, and what is drawn there: bitmaps and pixel rectangles.
//!
//! A rectangle that no fragment operation would change is a blit. Any other becomes fragments, which pass through
//! the fragment stage in use, as GL says that they do.

pub mod accumulation;
pub mod pixels;

use std::array::from_fn;

use super::{active_unit, current};
use crate::emit::draw::postprocess;
use crate::emit::draw::postprocess::assemble::vector;
use crate::emit::draw::postprocess::clip::Clipper;
use crate::emit::prelude::*;
use crate::state::compat::fragment::FogSource;
use crate::state::compat::math::Vector;
use crate::state::compat::raster::Position;
use crate::state::compat::{self, COORDINATE_SETS};
use crate::state::fragment;
use crate::state::vertex::attribute;

state_table! {
    pub fn get_value(state) {
        CURRENT_RASTER_POSITION => state.compat.raster.position.window,
        CURRENT_RASTER_POSITION_VALID => state.compat.raster.position.is_valid,
        CURRENT_RASTER_DISTANCE => state.compat.raster.position.distance,
        CURRENT_RASTER_INDEX => state.compat.raster.position.index,
        CURRENT_RASTER_COLOR => Value::normalized(&state.compat.raster.position.colors[0]),
        CURRENT_RASTER_SECONDARY_COLOR => Value::normalized(&state.compat.raster.position.colors[1]),
        CURRENT_RASTER_TEXTURE_COORDS => state.compat.raster.position.coordinates[active_unit(state).min(COORDINATE_SETS - 1)],
        ACCUM_CLEAR_VALUE => Value::normalized(&state.compat.raster.accumulation_clear),
        ACCUM_RED_BITS | ACCUM_GREEN_BITS | ACCUM_BLUE_BITS | ACCUM_ALPHA_BITS => accumulation::bits(state),
    }
}

fn padded<T: Copy + Into<f64>>(given: &[T]) -> Vector {
    from_fn(|axis| given.get(axis).map_or(f32::from(axis == 3), |&value| value.into() as f32))
}

/// Reports the raster position, after `token`, if the context selects or feeds back. Returns whether it does.
fn report(compat: &mut compat::State, token: u32) -> bool {
    let (mode, position) = (&mut compat.render_mode, &compat.raster.position);
    if mode.is_active() {
        mode.token(token);
        mode.vertex(position.window, position.colors[0], position.coordinates[0]);
    }
    mode.is_active()
}

fn set(compat: &mut compat::State, position: Position) {
    compat.raster.position = position;
    if compat.render_mode.selects() {
        report(compat, gl::POINT_TOKEN);
    }
}

#[doc(alias = "glRasterPos{2,3,4}{s,i,f,d}{,v}")]
pub fn raster_position<T: Copy + Into<f64>>(ctx: &mut Context, _: Shape, given: &[T]) -> Result {
    set_processed(ctx, padded(given))
}

fn set_processed(ctx: &mut Context, given: Vector) -> Result {
    let processed = postprocess::process_position(ctx, given)?;
    let (vertex, clipper) = (processed.get(0), Clipper::new(&ctx.state, &processed.record));
    if !clipper.contains(vertex) {
        ctx.state.compat.raster.position.is_valid = false;
        return Ok(());
    }
    let output = |name, start| vector(vertex, &processed.record.find(name), start);
    let position = Position {
        window: clipper.window(vertex),
        is_valid: true,
        distance: output("gl_FogFragCoord", 0)[0],
        index: current(&ctx.state, attribute::INDEX)[0],
        colors: ["gl_FrontColor", "gl_FrontSecondaryColor"].map(|name| output(name, 0)),
        coordinates: from_fn(|set| output("gl_TexCoord", 4 * set)),
    };
    set(&mut ctx.state.compat, position);
    Ok(())
}

#[doc(alias = "glWindowPos{2,3}{s,i,f,d}{,v}", alias = "glWindowPos4{s,i,f,d}{,v}MESA")]
pub fn window_position<T: Copy + Into<f64>>(state: &mut GlState, _: Shape, given: &[T]) {
    let ([x, y, z, w], view) = (padded(given), &state.view.viewports[0]);
    let clamps = fragment::clamps(state, state.compat.lighting.clamp);
    let color = |index| current(state, index).map(|channel| if clamps { channel.clamp(0.0, 1.0) } else { channel });
    let position = Position {
        window: [x, y, view.near + z.clamp(0.0, 1.0) * (view.far - view.near), w],
        is_valid: true,
        distance: if state.compat.fog.source == FogSource::Coordinate {
            current(state, attribute::FOG)[0]
        } else {
            0.0
        },
        index: current(state, attribute::INDEX)[0],
        colors: [attribute::COLOR, attribute::SECONDARY_COLOR].map(color),
        coordinates: from_fn(|set| current(state, attribute::TEXTURE + set)),
    };
    set(&mut state.compat, position);
}
