//! `glBlitFramebuffer`. The pipe can do every shape; here is what GL allows of them.

use mgpipe_core::format::Numeric;
use mgpipe_core::resource::{Aspects, Filter};

use super::{Target, bound};
use crate::emit::framebuffer::blit::Blits;
use crate::emit::prelude::*;
use crate::state::framebuffer::object::{DEPTH, Framebuffer, STENCIL, aspect_at};
use crate::state::pixel::format::Part;
use crate::state::pixel::surface::Surface;

gl_enum! {
    pub enum Scaling ("unknown filter") {
        Nearest = NEAREST,
        Linear = LINEAR,
        FastestResolve = SCALED_RESOLVE_FASTEST_EXT if ext::EXT_framebuffer_multisample_blit_scaled,
        NicestResolve = SCALED_RESOLVE_NICEST_EXT if ext::EXT_framebuffer_multisample_blit_scaled,
    }
}

fn spans([x0, y0, x1, y1]: [i32; 4]) -> [u32; 2] {
    [x0.abs_diff(x1), y0.abs_diff(y1)]
}

/// The rules that concern sample counts, which are zero for a single sample.
fn check_samples(
    state: &GlState,
    [from, to]: [u8; 2],
    [source, target]: [[i32; 4]; 2],
    mask: u32,
    scaling: Scaling,
) -> Result {
    if matches!(scaling, Scaling::FastestResolve | Scaling::NicestResolve) {
        require(from > 0 && to == 0, InvalidOperation("this filter only resolves"))?;
    } else if state.has(ES) {
        require(to == 0, InvalidOperation("the draw framebuffer is multisampled"))?;
        return require(from == 0 || source == target, InvalidOperation("a resolve's rectangles must be the same"));
    } else {
        require(from == 0 || to == 0 || from == to, InvalidOperation("the sample counts differ"))?;
        let may_scale =
            to == 0 && (from == 0 || (state.device.settings.scaled_resolves && mask == gl::COLOR_BUFFER_BIT));
        require(may_scale || spans(source) == spans(target), InvalidOperation("a multisampled blit cannot scale"))?;
    }
    let [source_is_empty, target_is_empty] = [source, target].map(|corners| spans(corners).contains(&0));
    require(
        from == 0 || source_is_empty == target_is_empty,
        InvalidOperation("only one of a resolve's rectangles is empty"),
    )
}

fn check_formats(state: &GlState, source: &Surface, target: &Surface, aspect: Aspects, scaling: Scaling) -> Result {
    let (from, to) = (source.format, target.format);
    require(
        !state.has(ES) || !source.is_same_image(target),
        InvalidOperation("the source and the target are one image"),
    )?;
    if aspect == Aspects::COLOR {
        require(from.scalar() == to.scalar(), InvalidOperation("the colour buffers hold different types"))?;
        require(!from.is_integer() || scaling == Scaling::Nearest, InvalidOperation("integers cannot be filtered"))?;
        let is_same = (from.base, from.natural.linear()) == (to.base, to.natural.linear());
        return require(
            is_same || source.samples() == 1 || !state.has(ES),
            InvalidOperation("a resolve cannot convert"),
        );
    }
    let depths = [from, to].map(|format| (format.bits(Part::Depth), format.numeric() == Numeric::Float));
    require(
        depths[0] == depths[1] || depths.iter().any(|depth| depth.0 == 0),
        InvalidOperation("the depth formats differ"),
    )
}

/// Checks every pair of images before it blits any.
pub fn between(
    ctx: &mut Context,
    framebuffers: [&Object<Framebuffer>; 2],
    corners: [[i32; 4]; 2],
    mask: u32,
    scaling: Scaling,
) -> Result {
    let known = gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT;
    require(mask & !known == 0, InvalidValue("the mask has an unknown bit"))?;
    let [read, draw] = framebuffers.map(Object::borrow);
    let extents = [read.extent(&ctx.state)?, draw.extent(&ctx.state)?];
    let only_color = mask & !gl::COLOR_BUFFER_BIT == 0;
    require(only_color || scaling == Scaling::Nearest, InvalidOperation("depth and stencil cannot be filtered"))?;
    check_samples(&ctx.state, extents.map(|extent| extent.samples), corners, mask, scaling)?;

    let colors = draw.outputs.iter().filter_map(|&output| Some((gl::COLOR_BUFFER_BIT, read.input?, output?)));
    let pairs = colors.chain([(gl::DEPTH_BUFFER_BIT, DEPTH, DEPTH), (gl::STENCIL_BUFFER_BIT, STENCIL, STENCIL)]);
    let filter = if scaling == Scaling::Nearest { Filter::Nearest } else { Filter::Linear };
    let mut blits = Blits::new(corners, extents[1].size, filter);
    for (_, from, to) in pairs.filter(|pair| mask & pair.0 != 0) {
        let Some((source, target)) = read.surface(ctx, from)?.zip(draw.surface(ctx, to)?) else { continue };
        check_formats(&ctx.state, &source, &target, aspect_at(to), scaling)?;
        blits.add(&ctx.state, &source, &target, to);
    }
    drop((read, draw));
    blits.send(ctx);
    Ok(())
}

#[doc(alias = "glBlitFramebuffer")]
pub fn blit(
    ctx: &mut Context,
    x0: i32,
    y0: i32,
    x1: i32,
    y1: i32,
    to_x0: i32,
    to_y0: i32,
    to_x1: i32,
    to_y1: i32,
    mask: u32,
    scaling: Scaling,
) -> Result {
    let corners = [[x0, y0, x1, y1], [to_x0, to_y0, to_x1, to_y1]];
    between(ctx, [&bound(&ctx.state, Target::Read), &bound(&ctx.state, Target::Draw)], corners, mask, scaling)
}
