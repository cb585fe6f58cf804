//! The copies from which a fragment shader reads the draw buffers, with every layer and sample.

use mgpipe_core::resource::{Rectangle, Target, TextureShape, TextureView};
use mgpipe_core::state::TextureBinding;
use mgpipe_glsl::ColorOutputs;

use crate::emit;
use crate::emit::prelude::*;
use crate::emit::texture::sampling;
use crate::emit::tracker;
use crate::state::draw::TargetCopy;
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::surface::{Block, Storage, Surface, plane_shape};
use crate::state::{framebuffer, viewport};

impl TargetCopy {
    fn new(ctx: &mut Context, shape: TextureShape, format: &'static InternalFormat) -> Result<Self> {
        let (surface, view) = (Surface::new(Storage::new(ctx, shape)?, 0, 0, format), ctx.connection.mint()?);
        let state = TextureView {
            texture: surface.storage.handle(),
            layers: shape.size[2] as u16,
            swizzle: surface.simplified(format.base.sampled()),
            target: shape.target,
            format: shape.format,
            levels: 1,
            ..Default::default()
        };
        ctx.connection.pipe.create_texture_view(&calls::CreateTextureView { view: view.handle(), state });
        Ok(Self { view, surface })
    }
}

/// The part of `bounds` that the scissors let a draw reach, in every layer.
fn reach(state: &GlState, bounds: Rectangle) -> Block {
    let facts = framebuffer::facts(state);
    let edges = |area: Rectangle| {
        let Rectangle { x, y, width, height } = area.clipped(facts.size);
        ([x, y], [x + width, y + height])
    };
    let (mut low, mut high) = edges(viewport::scissor(state, 0));
    for (start, end) in (1..viewport::count(state)).map(|index| edges(viewport::scissor(state, index))) {
        (low, high) = ([0, 1].map(|axis| low[axis].min(start[axis])), [0, 1].map(|axis| high[axis].max(end[axis])));
    }
    let (start, end) = edges(bounds);
    let [x, y] = [0, 1].map(|axis| low[axis].max(start[axis]));
    let [width, height] = [(0, x), (1, y)].map(|(axis, from)| high[axis].min(end[axis]).saturating_sub(from));
    Block { origin: [x, y, 0], size: [width, height, facts.layers.max(1).into()] }
}

/// Binds the copies from `first_slot` on, and gives the calls that bring them up to date for a draw within `bounds`.
pub fn bind(
    ctx: &mut Context,
    outputs: &ColorOutputs,
    first_slot: usize,
    bounds: Rectangle,
) -> Result<Vec<calls::CopyTexture>> {
    let (facts, block) = (*framebuffer::facts(&ctx.state), reach(&ctx.state, bounds));
    let (surfaces, mut bindings, mut updates) = (emit::framebuffer::draw_surfaces(ctx)?, Vec::new(), Vec::new());
    for (index, _) in outputs.targets_read() {
        let original = surfaces[index].as_ref().ok_or(InvalidFramebufferOperation("a draw buffer has gone"))?;
        // A fetch may decode sRGB whatever its view says, so the copy itself has the format that is drawn in.
        let format = original.image(emit::framebuffer::encodes_srgb(&ctx.state)).format;
        let [width, height] = facts.size.map(|side| side.max(1));
        let shape = TextureShape {
            size: [width, height, block.size[2]],
            target: if outputs.is_layered { Target::PlaneArray } else { Target::Plane },
            ..plane_shape(format, [width, height], facts.samples)
        };
        let suits = |copy: &TargetCopy| copy.surface.storage.shape == shape && copy.surface.format == original.format;
        let kept = ctx.state.draws.target_copies[index].take().filter(suits);
        let copy = kept.map_or_else(|| TargetCopy::new(ctx, shape, original.format), Ok)?;
        let sampler = sampling::find_sampler(ctx, Default::default())?;
        bindings.push(TextureBinding { view: copy.view.handle(), sampler });
        updates.extend((!block.is_empty()).then(|| calls::CopyTexture {
            source: original.region(block, Default::default()),
            target: copy.surface.storage.handle(),
            target_origin: block.origin,
            ..Default::default()
        }));
        ctx.state.draws.target_copies[index] = Some(copy);
    }
    tracker::set_textures_from(ctx, first_slot, &bindings);
    Ok(updates)
}
