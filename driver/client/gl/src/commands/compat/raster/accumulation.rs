//! The accumulation buffer. Every window has one, made when it is first used. It lives here on the CPU, since what
//! still uses it is not in a hurry.

use mgpipe_core::resource::{Aspects, Rectangle};
use mgpipe_pixels::Texel;

use crate::commands::framebuffer::read::Source;
use crate::emit::compat::raster::accumulation::write_colors;
use crate::emit::pixel::download::Held;
use crate::emit::prelude::*;
use crate::emit::query::condition;
use crate::emit::tracker;
use crate::state::enable::Capability;
use crate::state::framebuffer;
use crate::state::pixel::client::Class;
use crate::state::pixel::surface::Block;
use crate::state::viewport::scissor;

/// The precision that is promised.
const BITS: u8 = 16;

gl_enum! {
    pub enum Operation ("unknown accumulation operation") {
        Accumulate = ACCUM, Load = LOAD, Return = RETURN, Multiply = MULT, Add = ADD,
    }
}

pub fn bits(state: &GlState) -> u8 {
    if state.framebuffers.draw.borrow().is_default && state.draw_window.is_some() { BITS } else { 0 }
}

fn area(state: &GlState) -> Rectangle {
    scissor(state, 0).clipped(framebuffer::facts(state).size)
}

/// Shows `visit` each value in `area`, row by row.
fn each_value(state: &GlState, area: Rectangle, visit: impl FnMut(&mut [f32; 4])) {
    let Some(mut window) = state.draw_window.as_ref().map(Object::borrow_mut) else { return };
    let (area, [width, height]) = (area.clipped(window.size), window.size.map(|side| side as usize));
    window.accumulation.resize(width * height, [0.0; 4]);
    let rows = window.accumulation.chunks_mut(width.max(1)).skip(area.y as usize).take(area.height as usize);
    rows.flat_map(|row| &mut row[area.x as usize..][..area.width as usize]).for_each(visit);
}

/// For `glClear`, which has checked the framebuffer.
pub fn clear(state: &GlState) {
    if bits(state) > 0 && !state.enabled(Capability::RasterizerDiscard) && !state.queries.discards {
        each_value(state, area(state), |value| *value = state.compat.raster.accumulation_clear);
    }
}

#[doc(alias = "glClearAccum")]
pub fn set_clear_value(state: &mut GlState, red: f32, green: f32, blue: f32, alpha: f32) {
    state.compat.raster.accumulation_clear = [red, green, blue, alpha].map(|channel| channel.clamp(-1.0, 1.0));
}

fn validate_framebuffers(state: &GlState) -> Result {
    require(bits(state) > 0, InvalidOperation("the framebuffer has no accumulation buffer"))?;
    let is_one = state.framebuffers.read.borrow().is_default && state.read_window == state.draw_window;
    require(is_one, InvalidOperation("the read and draw framebuffers differ"))
}

#[doc(alias = "glAccum")]
pub fn accumulate(ctx: &mut Context, operation: Operation, factor: f32) -> Result {
    validate_framebuffers(&ctx.state)?;
    tracker::push(ctx, Dirty::FRAMEBUFFER)?;
    condition::settle(ctx);
    let area = area(&ctx.state);
    if area.is_empty()
        || ctx.state.enabled(Capability::RasterizerDiscard)
        || ctx.state.queries.discards
        || ctx.state.compat.render_mode.is_active()
    {
        return Ok(());
    }
    match operation {
        Operation::Add => each_value(&ctx.state, area, |value| *value = value.map(|channel| channel + factor)),
        Operation::Multiply => each_value(&ctx.state, area, |value| *value = value.map(|channel| channel * factor)),
        Operation::Accumulate | Operation::Load => {
            let block = Block { origin: [area.x, area.y, 0], size: [area.width, area.height, 1] };
            let source = Source::new(ctx, Aspects::COLOR)?;
            let held = Held::read(ctx, &source.surface, block, Class::Color)?;
            let (mut colors, kept) = (held.texels(), f32::from(operation == Operation::Accumulate));
            each_value(&ctx.state, area, |value| {
                let color = colors.next().unwrap_or_default();
                *value = std::array::from_fn(|channel| value[channel] * kept + color[channel] as f32 * factor);
            });
        }
        Operation::Return => {
            let mut colors: Vec<Texel> = Vec::new();
            each_value(&ctx.state, area, |value| colors.push(value.map(|channel| (channel * factor).into())));
            write_colors(ctx, area, &colors)?;
        }
    }
    Ok(())
}
