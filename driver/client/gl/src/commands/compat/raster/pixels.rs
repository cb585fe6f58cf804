//! `glBitmap`, `glDrawPixels` and `glCopyPixels`.

use mgpipe_core::resource::Aspects;
use mgpipe_core::state::ColorMask;
use mgpipe_pixels::Texel;

use super::report;
use crate::api::bits;
use crate::commands::framebuffer::read::Source;
use crate::commands::query;
use crate::emit::compat::raster::fragments;
use crate::emit::compat::raster::pixels::{blit, write_stencil};
use crate::emit::pixel::download::Held;
use crate::emit::pixel::upload;
use crate::emit::prelude::*;
use crate::emit::query::condition;
use crate::emit::tracker;
use crate::state::compat::generate;
use crate::state::compat::raster::{Grid, Run};
use crate::state::enable::Capability;
use crate::state::fragment::clamps_fragments;
use crate::state::framebuffer;
use crate::state::framebuffer::object::{DEPTH, STENCIL};
use crate::state::pixel::client::{Class, Client};
use crate::state::pixel::placement::Pixels;
use crate::state::pixel::surface::{Block, Surface};

/// What can make a fragment's fate differ from a blit's.
const FRAGMENT_OPERATIONS: [Capability; 8] = [
    Capability::AlphaTest,
    Capability::Blend,
    Capability::ColorLogicOperation,
    Capability::DepthTest,
    Capability::StencilTest,
    Capability::AlphaToCoverage,
    Capability::SampleCoverage,
    Capability::SampleMask,
];

/// Whether drawing at the raster position makes fragments. The framebuffer has been checked.
fn is_drawn(ctx: &mut Context, token: u32) -> bool {
    condition::settle(ctx);
    let state = &mut ctx.state;
    state.compat.raster.position.is_valid
        && !report(&mut state.compat, token)
        && !state.enabled(Capability::RasterizerDiscard)
        && !state.queries.discards
}

#[doc(alias = "glBitmap")]
pub fn bitmap(
    ctx: &mut Context,
    width: u32,
    height: u32,
    x: f32,
    y: f32,
    step_x: f32,
    step_y: f32,
    data: In<u8>,
) -> Result {
    tracker::push(ctx, Dirty::FRAMEBUFFER)?;
    let pixels = Pixels::unpack(
        &ctx.state,
        Client::parse(&ctx.state, gl::COLOR_INDEX, gl::BITMAP)?,
        [width, height, 1],
        2,
        data,
    )?;
    let position = ctx.state.compat.raster.position;
    if let Some(pixels) = is_drawn(ctx, gl::BITMAP_TOKEN).then_some(pixels).flatten() {
        // A position that was meant to be whole may fall a rounding error short.
        let origin = [position.window[0] - x, position.window[1] - y].map(|at| (at + 1e-4).floor());
        let (grid, mask) = (Grid { origin, zoom: [1.0; 2] }, pixels.read(ctx)?.0);
        let runs = mask.chunks(width as usize).enumerate().flat_map(|(row, bits)| grid.runs(row, bits));
        let run = |(rectangle, bit)| {
            (bit != 0).then_some(Run { rectangle, color: position.colors[0], depth: position.window[2] })
        };
        fragments::draw(ctx, runs.filter_map(run))?;
    }
    if position.is_valid {
        let window = &mut ctx.state.compat.raster.position.window;
        (window[0], window[1]) = (window[0] + step_x, window[1] + step_y);
    }
    Ok(())
}

/// Checks that the draw framebuffer can take pixels of this class.
fn validate_target(ctx: &mut Context, class: Class) -> Result {
    tracker::push(ctx, Dirty::FRAMEBUFFER)?;
    let (facts, aspects) = (framebuffer::facts(&ctx.state), class.aspects());
    let has_buffers = (facts.has_depth || !aspects.contains(Aspects::DEPTH))
        && (facts.has_stencil || !aspects.contains(Aspects::STENCIL));
    require(has_buffers, InvalidOperation("the draw framebuffer has no such buffer"))?;
    require(class != Class::Integer, InvalidOperation("integer pixels cannot be drawn"))
}

/// The images that a blit of these pixels goes to, if a blit does just what their fragments would.
fn blit_targets(ctx: &mut Context, class: Class, grid: Grid) -> Result<Option<Vec<Surface>>> {
    let (facts, framebuffer) = (*framebuffer::facts(&ctx.state), ctx.state.framebuffers.draw.clone());
    let framebuffer = framebuffer.borrow();
    let (points, is_exact) = match class {
        Class::Stencil => (&[Some(STENCIL)][..], ctx.state.stencil.sides[0].write_mask as u8 == u8::MAX),
        Class::DepthStencil => {
            (&[Some(DEPTH)][..], ctx.state.stencil.sides[0].write_mask as u8 == u8::MAX && ctx.state.depth.write)
        }
        Class::Depth | Class::Integer => return Ok(None),
        Class::Color | Class::ColorIndex => {
            let is_unmasked =
                bits(facts.colors.into()).all(|at| ctx.state.color.outputs[at].write_mask == ColorMask::all());
            let is_plain = !FRAGMENT_OPERATIONS.iter().any(|&capability| ctx.state.enabled(capability))
                && generate::passes_color_through(&ctx.state)
                && !ctx.state.enabled(Capability::FramebufferSrgb)
                && !query::counts_samples(&ctx.state);
            (
                &framebuffer.outputs[..],
                is_unmasked && is_plain && (facts.float == 0 || !clamps_fragments(&ctx.state)) && facts.integer == 0,
            )
        }
    };
    let is_whole = |zoom: &f32| zoom.fract() == 0.0 && (facts.samples == 1 || zoom.abs() == 1.0);
    if !is_exact || !grid.zoom.iter().all(is_whole) {
        return Ok(None);
    }
    points
        .iter()
        .flatten()
        .filter_map(|&point| framebuffer.surface(ctx, point).transpose())
        .collect::<Result<_>>()
        .map(Some)
}

/// Draws the pixels on a grid, after the transfer operations.
fn draw(ctx: &mut Context, pixels: &Pixels, grid: Grid) -> Result {
    let (class, [width, height, _]) = (pixels.at.client.class, pixels.at.size);
    let fits = width.max(height) <= ctx.state.limits().texture_size;
    if let Some(targets) = blit_targets(ctx, class, grid)?.filter(|_| fits) {
        return targets.iter().try_for_each(|target| {
            let scratch = Surface::scratch(ctx, target.format, target.stored, [width, height])?;
            upload::pixels(ctx, &scratch, [0; 3], pixels)?;
            blit(ctx, &scratch, Block::whole(pixels.at.size), target, class, grid);
            Ok(())
        });
    }
    let (bytes, at) = pixels.read(ctx)?;
    let operations = ctx.state.pixels.operations.affect(class).then(|| ctx.state.pixels.operations.clone());
    let rows = (0..height as usize).map(|row| {
        let mut texels = vec![[0.0, 0.0, 0.0, 1.0]; width as usize];
        at.client.layout.decode(&bytes[row * at.row_bytes..], &mut texels);
        if let Some(operations) = &operations {
            texels.iter_mut().for_each(|texel| operations.apply(class, texel));
        }
        texels
    });
    let runs = rows.enumerate().flat_map(|(row, texels)| grid.runs(row, &texels).collect::<Vec<_>>());
    if class.aspects().contains(Aspects::STENCIL) {
        tracker::push(ctx, Dirty::FRAMEBUFFER)?;
        runs.for_each(|(rectangle, texel)| write_stencil(ctx, class, rectangle, texel));
        return Ok(());
    }
    let position = ctx.state.compat.raster.position;
    let run = |(rectangle, texel): (_, Texel)| match class {
        Class::Depth => Run { rectangle, color: position.colors[0], depth: texel[0].clamp(0.0, 1.0) as f32 },
        _ => Run { rectangle, color: texel.map(|channel| channel as f32), depth: position.window[2] },
    };
    fragments::draw(ctx, runs.map(run))
}

#[doc(alias = "glDrawPixels")]
pub fn draw_pixels(ctx: &mut Context, width: u32, height: u32, format: u32, ty: u32, data: In<u8>) -> Result {
    let client = Client::parse(&ctx.state, format, ty)?;
    validate_target(ctx, client.class)?;
    match Pixels::unpack(&ctx.state, client, [width, height, 1], 2, data)? {
        Some(pixels) if is_drawn(ctx, gl::DRAW_PIXEL_TOKEN) => draw(ctx, &pixels, Grid::zoomed(&ctx.state, [0; 3])),
        _ => Ok(()),
    }
}

#[doc(alias = "glCopyPixels")]
pub fn copy_pixels(ctx: &mut Context, x: i32, y: i32, width: u32, height: u32, buffer: u32) -> Result {
    let class = match buffer {
        gl::COLOR => Class::Color,
        gl::DEPTH => Class::Depth,
        gl::STENCIL => Class::Stencil,
        gl::DEPTH_STENCIL => Class::DepthStencil,
        _ => return Err(InvalidEnum("unknown kind of buffer")),
    };
    validate_target(ctx, class)?;
    let source = Source::new(ctx, class.aspects())?;
    require(!source.surface.format.is_integer(), InvalidOperation("integer pixels cannot be drawn"))?;
    let clipped = source.clip([x, y], [width, height]).filter(|_| is_drawn(ctx, gl::COPY_PIXEL_TOKEN));
    let Some((block, skipped)) = clipped else { return Ok(()) };
    let (surface, grid) = (&source.surface, Grid::zoomed(&ctx.state, skipped));
    let Some(targets) = blit_targets(ctx, class, grid)?.filter(|_| !ctx.state.pixels.operations.affect(class)) else {
        let held = Held::read(ctx, surface, block, class)?;
        return draw(ctx, &held.pixels(), grid);
    };
    let (from, to) = (block.corners(), grid.corners(block));
    let overlaps = (0..2).all(|at| from[at] < to[at].max(to[at + 2]) && to[at].min(to[at + 2]) < from[at + 2]);
    let needs_scratch = surface.samples() > 1 || (overlaps && targets.iter().any(|it| it.is_same_image(surface)));
    let (source, block) =
        if needs_scratch { (surface.extract(ctx, block)?, Block::whole(block.size)) } else { (surface.clone(), block) };
    targets.iter().for_each(|target| blit(ctx, &source, block, target, class, grid));
    Ok(())
}
