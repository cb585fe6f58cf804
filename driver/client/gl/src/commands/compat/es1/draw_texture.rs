//! `OES_draw_texture`: a rectangle of the window, covered with the crop rectangle of each unit's texture.

use std::array::from_fn;

use super::FIXED_ONE;
use crate::commands::compat::current;
use crate::emit::compat::raster::fragments;
use crate::emit::prelude::*;
use crate::emit::tracker;
use crate::state::compat::math::Vector;
use crate::state::compat::raster::Run;
use crate::state::framebuffer;
use crate::state::texture::target::TextureTarget;
use crate::state::vertex::attribute;
use crate::state::vertex::convert::Component;

/// A unit's coordinates at two corners, each given as a share of the crop rectangle.
fn coordinates(state: &GlState, unit: usize, shares: Vector) -> Option<Vector> {
    let target = state.compat.units[unit].targets().next()?;
    let target: TextureTarget = state.parse(target).ok()?;
    let texture = state.textures.units[unit].textures[target as usize].borrow();
    let (crop, size) = (texture.parameters.crop, texture.image(texture.base_level(), 0)?.size);
    Some(from_fn(|at| (crop[at % 2] as f32 + shares[at] * crop[at % 2 + 2] as f32) / size[at % 2] as f32))
}

fn draw(ctx: &mut Context, [x, y, z, width, height]: [f32; 5]) -> Result {
    require(width > 0.0 && height > 0.0, InvalidValue("the rectangle is empty"))?;
    tracker::push(ctx, Dirty::FRAMEBUFFER)?;
    let (state, whole) = (&ctx.state, [x, y, x + width, y + height]);
    let (size, view) = (framebuffer::facts(state).size, &state.view.viewports[0]);
    let rectangle: Vector = from_fn(|at| whole[at].clamp(0.0, size[at % 2] as f32));
    let shares = from_fn(|at| (rectangle[at] - whole[at % 2]) / [width, height][at % 2]);
    let run = Run {
        rectangle,
        color: current(state, attribute::COLOR).map(|channel| channel.clamp(0.0, 1.0)),
        depth: view.near + z.clamp(0.0, 1.0) * (view.far - view.near),
    };
    let corners = from_fn(|unit| coordinates(state, unit, shares).unwrap_or_default());
    fragments::draw_textured(ctx, run, corners)
}

#[doc(alias = "glDrawTex{s,i,f}{,v}OES")]
pub fn draw_texture<T: Component>(ctx: &mut Context, place: &[T]) -> Result {
    draw(ctx, from_fn(|index| place[index].real()))
}

#[doc(alias = "glDrawTexx{,v}OES")]
pub fn draw_fixed(ctx: &mut Context, place: &[i32]) -> Result {
    draw(ctx, from_fn(|index| place[index] as f32 / FIXED_ONE))
}
