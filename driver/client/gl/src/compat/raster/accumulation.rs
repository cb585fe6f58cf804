//! The accumulation buffer. Every window has one, made when it is first used. It lives here on the CPU, since what
//! still uses it is not in a hurry.

use mgpipe_core::resource::{Aspect, Aspects, Rectangle};
use mgpipe_core::state::ColorMask;
use mgpipe_pixels::{Layout, Texel};

use crate::framebuffer::{self, read::Source};
use crate::pixel::download::Held;
use crate::pixel::{Block, Class, Surface, upload};
use crate::prelude::*;
use crate::state::enable::Capability;
use crate::state::viewport::scissor;
use crate::tracker;

/// The precision that is promised.
pub const BITS: u8 = 16;

gl_enum! {
    pub enum Operation ("unknown accumulation operation") {
        Accumulate = ACCUM, Load = LOAD, Return = RETURN, Multiply = MULT, Add = ADD,
    }
}

pub fn bits(ctx: &Context) -> u8 {
    if ctx.framebuffers.draw.borrow().is_default && ctx.draw_window.is_some() { BITS } else { 0 }
}

fn area(ctx: &Context) -> Rectangle {
    scissor(ctx, 0).clipped(framebuffer::facts(ctx).size)
}

/// Shows `visit` each value in `area`, row by row.
fn each_value(ctx: &Context, area: Rectangle, visit: impl FnMut(&mut [f32; 4])) {
    let Some(mut window) = ctx.draw_window.as_ref().map(Object::borrow_mut) else { return };
    let (area, [width, height]) = (area.clipped(window.size), window.size.map(|side| side as usize));
    window.accumulation.resize(width * height, [0.0; 4]);
    let rows = window.accumulation.chunks_mut(width.max(1)).skip(area.y as usize).take(area.height as usize);
    rows.flat_map(|row| &mut row[area.x as usize..][..area.width as usize]).for_each(visit);
}

/// For `glClear`, which has checked the framebuffer.
pub fn clear(ctx: &Context) {
    if bits(ctx) > 0 && !ctx.enabled(Capability::RasterizerDiscard) && !ctx.queries.discards {
        each_value(ctx, area(ctx), |value| *value = ctx.compat.raster.accumulation_clear);
    }
}

#[doc(alias = "glClearAccum")]
pub fn set_clear_value(ctx: &mut Context, red: f32, green: f32, blue: f32, alpha: f32) {
    ctx.compat.raster.accumulation_clear = [red, green, blue, alpha].map(|channel| channel.clamp(-1.0, 1.0));
}

#[doc(alias = "glAccum")]
pub fn accumulate(ctx: &mut Context, operation: Operation, factor: f32) -> Result {
    require(bits(ctx) > 0, InvalidOperation("the framebuffer has no accumulation buffer"))?;
    let is_one = ctx.framebuffers.read.borrow().is_default && ctx.read_window == ctx.draw_window;
    require(is_one, InvalidOperation("the read and draw framebuffers differ"))?;
    tracker::push(ctx, Dirty::FRAMEBUFFER)?;
    let area = area(ctx);
    if area.is_empty()
        || ctx.enabled(Capability::RasterizerDiscard)
        || ctx.queries.discards
        || ctx.compat.render_mode.is_active()
    {
        return Ok(());
    }
    match operation {
        Operation::Add => each_value(ctx, area, |value| *value = value.map(|channel| channel + factor)),
        Operation::Multiply => each_value(ctx, area, |value| *value = value.map(|channel| channel * factor)),
        Operation::Accumulate | Operation::Load => {
            let block = Block { origin: [area.x, area.y, 0], size: [area.width, area.height, 1] };
            let source = Source::new(ctx, Aspects::COLOR)?;
            let held = Held::read(ctx, &source.surface, block, Class::Color)?;
            let (mut colors, kept) = (held.texels(), f32::from(operation == Operation::Accumulate));
            each_value(ctx, area, |value| {
                let color = colors.next().unwrap_or_default();
                *value = std::array::from_fn(|channel| value[channel] * kept + color[channel] as f32 * factor);
            });
        }
        Operation::Return => {
            let mut colors: Vec<Texel> = Vec::new();
            each_value(ctx, area, |value| colors.push(value.map(|channel| (channel * factor).into())));
            give_back(ctx, area, &colors)?;
        }
    }
    Ok(())
}

/// Writes colours to the draw buffers, heeding only the write masks.
fn give_back(ctx: &mut Context, area: Rectangle, colors: &[Texel]) -> Result {
    let framebuffer = ctx.framebuffers.draw.clone();
    let outputs = framebuffer.borrow().outputs;
    for (output, point) in outputs.into_iter().enumerate() {
        let Some(target) = point.map(|point| framebuffer.borrow().surface(ctx, point)).transpose()?.flatten() else {
            continue;
        };
        let (mask, block) = (
            ctx.state.color.outputs[output].write_mask,
            Block { origin: [area.x, area.y, 0], size: [area.width, area.height, 1] },
        );
        let mut colors = colors.to_vec();
        if mask != ColorMask::all() {
            for (color, old) in colors.iter_mut().zip(Held::read(ctx, &target, block, Class::Color)?.texels()) {
                *color = std::array::from_fn(|at| if mask.bits() >> at & 1 == 1 { color[at] } else { old[at] });
            }
        }
        let scratch = Surface::scratch(ctx, target.format, target.stored, [area.width, area.height])?;
        let (whole, layout) = (Block::whole(block.size), Layout::of(target.stored, Aspect::Color));
        let mut bytes = vec![0; colors.len() * layout.bytes()];
        layout.encode(&colors, &mut bytes);
        upload::texels(ctx, &scratch, whole, Aspect::Color, &bytes);
        let blit = target.clamped(ctx, &scratch, scratch.blit_to(whole, &target, [area.x, area.y], false));
        ctx.connection.pipe.blit(&blit);
    }
    Ok(())
}
