//! Framebuffers on the pipe. Here is the emitter that binds the draw framebuffer.

pub mod attachment;
pub mod blit;
pub mod clear;
pub mod invalidate;

use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::format::Numeric;
use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::resource::Image;

use super::tracker;
use crate::emit::prelude::*;
use crate::state::enable::Capability;
use crate::state::framebuffer::Facts;
use crate::state::framebuffer::object::{DEPTH, STENCIL};
use crate::state::pixel::format::{Base, Part};
use crate::state::pixel::surface::Surface;

/// The image of each draw buffer.
pub fn draw_surfaces(ctx: &mut Context) -> Result<[Option<Surface>; COLOR_ATTACHMENTS]> {
    let (framebuffer, mut surfaces) = (ctx.state.framebuffers.draw.clone(), [const { None }; COLOR_ATTACHMENTS]);
    let framebuffer = framebuffer.borrow();
    for (surface, point) in surfaces.iter_mut().zip(framebuffer.outputs) {
        *surface = point.map(|point| framebuffer.surface(ctx, point)).transpose()?.flatten();
    }
    Ok(surfaces)
}

/// Whether draws encode the colours that go to sRGB images.
pub fn encodes_srgb(state: &GlState) -> bool {
    state.enabled(Capability::FramebufferSrgb) || !state.can(Ability::SRGB_WRITE_CONTROL)
}

/// Call this when an image that any framebuffer may have attached has changed its description or its place.
pub fn images_changed(ctx: &mut Context) {
    ctx.state.dirty |= Dirty::FRAMEBUFFER;
    ctx.connection.invalidate(Dirty::FRAMEBUFFER);
}

/// Fails if the draw framebuffer is incomplete. Otherwise binds it, and marks what depends on its [`Facts`].
pub fn emit(ctx: &mut Context) -> Result {
    let framebuffer = ctx.state.framebuffers.draw.clone();
    let framebuffer = framebuffer.borrow();
    let extent = framebuffer.extent(&ctx.state)?;
    let srgb = encodes_srgb(&ctx.state);
    let (first_layer, layers) = ctx.state.draws.postprocess.destination.map_or((0, extent.layers), |it| (it.layer, 0));
    let image = |surface: &Surface| {
        let image = surface.image(srgb);
        Image { first_layer: image.first_layer + first_layer, layers: layers.max(1), ..image }
    };
    let has = |point, part| framebuffer.attached(point).is_some_and(|attached| attached.format.bits(part) > 0);
    let (has_depth, has_stencil) = (has(DEPTH, Part::Depth), has(STENCIL, Part::Stencil));
    let mut facts = Facts {
        size: extent.size,
        samples: extent.samples.max(1),
        layers: extent.layers,
        has_depth,
        has_stencil,
        is_front_and_back: framebuffer.outputs[1].is_some() && framebuffer.draw_buffers[1] == gl::NONE,
        ..Facts::default()
    };
    let mut colors = [Image::default(); COLOR_ATTACHMENTS];
    for (output, point) in framebuffer.outputs.iter().enumerate() {
        let Some(surface) = point.map(|point| framebuffer.surface(ctx, point)).transpose()?.flatten() else { continue };
        let (format, bit) = (surface.format, |is_set: bool| u8::from(is_set) << output);
        colors[output] = image(&surface);
        facts.colors |= bit(true);
        facts.integer |= bit(format.is_integer());
        facts.unblended |= bit(format.is_integer() || !surface.can(&ctx.state, FormatUsage::BLEND));
        facts.float |= bit(format.component_type() != gl::UNSIGNED_NORMALIZED);
        facts.signed |= bit(format.numeric() == Numeric::Snorm);
        facts.widened |= bit(format.range().is_some() && surface.stored.info().numeric == Numeric::Float);
        facts.opaque |= bit(!format.base.channels()[3] && format.base != Base::Intensity);
        facts.intensity |= bit(format.base == Base::Intensity);
    }
    let depth_stencil = framebuffer.surface(ctx, if has_depth { DEPTH } else { STENCIL })?;
    let call = calls::SetFramebuffer {
        depth_stencil: depth_stencil.as_ref().map(image).unwrap_or_default(),
        size: extent.size.map(|side| side.max(1)),
        layers,
        samples: facts.samples,
        ..Default::default()
    };
    tracker::set_framebuffer(ctx, call, &colors[..(u8::BITS - facts.colors.leading_zeros()) as usize]);
    let dependent = Dirty::RENDER_STATE | Dirty::DYNAMIC | Dirty::PROGRAM | Dirty::CHECKS;
    ctx.state.dirty.update(dependent, &mut ctx.state.framebuffers.facts, facts);
    // These depend on more of each format than the facts hold.
    ctx.state.dirty |= Dirty::COLOR_OUTPUTS;
    Ok(())
}
