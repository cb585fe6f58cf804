//! The raster position, and what is drawn there: bitmaps and pixel rectangles.
//!
//! A rectangle that no fragment operation would change is a blit. Any other becomes [`fragments`], which pass through
//! the fragment stage in use, as GL says that they do.

pub mod accumulation;
mod fragments;
pub mod pixels;

use std::array::from_fn;

pub use fragments::vertex_stage;

use super::fragment::FogSource;
use super::math::Vector;
use super::{COORDINATE_SETS, active_unit, current};
use crate::draw::postprocess::assemble::vector;
use crate::draw::postprocess::{self, clip::Clipper};
use crate::prelude::*;
use crate::vertex::attribute;

/// The part of the state that `GL_CURRENT_BIT` saves.
#[derive(Clone, Copy)]
pub struct Position {
    /// Window coordinates, and the clip-space w.
    window: Vector,
    is_valid: bool,
    distance: f32,
    index: f32,
    /// Primary and secondary.
    colors: [Vector; 2],
    coordinates: [Vector; COORDINATE_SETS],
}

impl Default for Position {
    fn default() -> Self {
        let origin = [0.0, 0.0, 0.0, 1.0];
        let (colors, coordinates) = ([[1.0; 4], origin], [origin; COORDINATE_SETS]);
        Self { window: origin, is_valid: true, distance: 0.0, index: 1.0, colors, coordinates }
    }
}

#[derive(Default)]
pub struct State {
    pub position: Position,
    pub accumulation_clear: Vector,
    painter: fragments::Painter,
}

state_table! {
    pub fn state(ctx) {
        CURRENT_RASTER_POSITION => ctx.compat.raster.position.window,
        CURRENT_RASTER_POSITION_VALID => ctx.compat.raster.position.is_valid,
        CURRENT_RASTER_DISTANCE => ctx.compat.raster.position.distance,
        CURRENT_RASTER_INDEX => ctx.compat.raster.position.index,
        CURRENT_RASTER_COLOR => Value::normalized(&ctx.compat.raster.position.colors[0]),
        CURRENT_RASTER_SECONDARY_COLOR => Value::normalized(&ctx.compat.raster.position.colors[1]),
        CURRENT_RASTER_TEXTURE_COORDS => ctx.compat.raster.position.coordinates[active_unit(ctx).min(COORDINATE_SETS - 1)],
        ACCUM_CLEAR_VALUE => Value::normalized(&ctx.compat.raster.accumulation_clear),
        ACCUM_RED_BITS | ACCUM_GREEN_BITS | ACCUM_BLUE_BITS | ACCUM_ALPHA_BITS => accumulation::bits(ctx),
    }
}

fn padded<T: Copy + Into<f64>>(given: &[T]) -> Vector {
    from_fn(|axis| given.get(axis).map_or(f32::from(axis == 3), |&value| value.into() as f32))
}

/// Reports the raster position, after `token`, if the context selects or feeds back. Returns whether it does.
fn report(ctx: &mut Context, token: u32) -> bool {
    let (mode, position) = (&mut ctx.compat.render_mode, &ctx.compat.raster.position);
    if mode.is_active() {
        mode.token(token);
        mode.vertex(position.window, position.colors[0], position.coordinates[0]);
    }
    mode.is_active()
}

fn set(ctx: &mut Context, position: Position) {
    ctx.compat.raster.position = position;
    if ctx.compat.render_mode.selects() {
        report(ctx, gl::POINT_TOKEN);
    }
}

#[doc(alias = "glRasterPos{2,3,4}{s,i,f,d}{,v}")]
pub fn raster_position<T: Copy + Into<f64>>(ctx: &mut Context, _: Shape, given: &[T]) -> Result {
    set_processed(ctx, padded(given))
}

fn set_processed(ctx: &mut Context, given: Vector) -> Result {
    let processed = postprocess::process_position(ctx, given)?;
    let (vertex, clipper) = (processed.get(0), Clipper::new(ctx, &processed.record));
    if !clipper.contains(vertex) {
        ctx.compat.raster.position.is_valid = false;
        return Ok(());
    }
    let output = |name, start| vector(vertex, &processed.record.find(name), start);
    let position = Position {
        window: clipper.window(vertex),
        is_valid: true,
        distance: output("gl_FogFragCoord", 0)[0],
        index: current(ctx, attribute::INDEX)[0],
        colors: ["gl_FrontColor", "gl_FrontSecondaryColor"].map(|name| output(name, 0)),
        coordinates: from_fn(|set| output("gl_TexCoord", 4 * set)),
    };
    set(ctx, position);
    Ok(())
}

#[doc(alias = "glWindowPos{2,3}{s,i,f,d}{,v}")]
pub fn window_position<T: Copy + Into<f64>>(ctx: &mut Context, _: Shape, given: &[T]) {
    let ([x, y, z, w], view) = (padded(given), &ctx.state.view.viewports[0]);
    let clamps = crate::state::fragment::clamps(ctx, ctx.compat.lighting.clamp);
    let color = |index| current(ctx, index).map(|channel| if clamps { channel.clamp(0.0, 1.0) } else { channel });
    let position = Position {
        window: [x, y, view.near + z.clamp(0.0, 1.0) * (view.far - view.near), w],
        is_valid: true,
        distance: if ctx.compat.fog.source == FogSource::Coordinate { current(ctx, attribute::FOG)[0] } else { 0.0 },
        index: current(ctx, attribute::INDEX)[0],
        colors: [attribute::COLOR, attribute::SECONDARY_COLOR].map(color),
        coordinates: from_fn(|set| current(ctx, attribute::TEXTURE + set)),
    };
    set(ctx, position);
}
