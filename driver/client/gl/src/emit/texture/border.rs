//! Border texels, which no device has.
//!
//! An image that has them keeps its inside where any image does, and them in a second surface, two texels larger along
//! each axis: [`Image::with_border`]. Only that one's rim is kept up to date. For sampling, the rims of all levels and
//! faces are copied to one array, from which the shader fetches.

use std::ops::RangeInclusive;

use mgpipe_core::Format;
use mgpipe_core::capabilities::{FormatUsage, Limits};
use mgpipe_core::resource::{Filter, Target, TextureShape};
use mgpipe_glsl::border_origin;

use crate::emit::prelude::*;
use crate::state::pixel::surface::{Block, Image, Storage, Surface};
use crate::state::texture::object::Texture;
use crate::state::texture::target::TextureTarget;

/// The size of the array that holds `levels` levels, from `first`.
fn gathered_size(target: TextureTarget, first: &Image, levels: u8) -> [u32; 3] {
    let [_, height, layers] = target.pipe_size(first.size_with_border());
    [border_origin(first.size[0], levels), height, layers]
}

/// Checks that an image's border texels, and those of any mipmaps, fit the device.
pub fn check_size(limits: &Limits, target: TextureTarget, image: &Image) -> Result {
    let fits = || {
        let [width, height, layers] = gathered_size(target, image, target.chain_length(image.size));
        width.max(height) <= limits.texture_size && layers <= limits.array_layers
    };
    require(!image.has_border() || fits(), OutOfMemory("the image is too large to have a border"))
}

fn new_array(ctx: &mut Context, format: Format, size: [u32; 3]) -> Result<Storage> {
    Storage::new(
        ctx,
        TextureShape { size, target: Target::PlaneArray, format, levels: 1, samples: 1, ..Default::default() },
    )
}

/// A place for the border texels of an image that has its own place.
pub fn place(ctx: &mut Context, target: TextureTarget, image: &Image) -> Result<Option<Surface>> {
    let Some(inside) = image.surface.as_ref().filter(|_| image.has_border()) else { return Ok(None) };
    let size = target.pipe_block(Block::whole(image.size_with_border())).size;
    Ok(Some(Surface::new(new_array(ctx, inside.stored, size)?, 0, 0, image.format)))
}

/// Copies the border texels of these levels, which the texture has, to a new array.
pub fn gather(ctx: &mut Context, texture: &Texture, levels: RangeInclusive<u8>) -> Result<Storage> {
    let rim = |level, face| {
        let surface = texture.image(level, face).and_then(|image| image.with_border.as_ref());
        surface.ok_or(InvalidOperation("the texture lacks a border"))
    };
    let first = texture.image(*levels.start(), 0).ok_or(InvalidOperation("the texture lacks an image"))?;
    let size = gathered_size(texture.target, first, levels.len() as u8);
    let array = Surface::new(new_array(ctx, rim(*levels.start(), 0)?.stored, size)?, 0, 0, first.format);
    for (index, level) in (0..).zip(levels) {
        for face in 0..texture.target.faces() {
            let (rim, origin) = (rim(level, face)?, [border_origin(first.size[0], index), 0, face.into()]);
            rim.copy_to(ctx, Block::whole(rim.level_size()), &array, origin);
        }
    }
    Ok(array.storage)
}

/// Makes the border texels of one mipmap from those of the level before.
pub fn shrink(ctx: &mut Context, target: TextureTarget, larger: &Image, smaller: &Image) {
    let Some((source, destination)) = larger.with_border.as_ref().zip(smaller.with_border.as_ref()) else { return };
    if !destination.can(&ctx.state, FormatUsage::ATTACHMENT) {
        return;
    }
    let ([from, to], axes) = ([source, destination].map(Surface::level_size), target.spatial_axes());
    // Each border is scaled apart from the inside. A line has only one row.
    let edges = |side: u32| [0, 1, side as i32 - 1, side as i32];
    let rows = if axes == 1 { 0..1 } else { 0..3 };
    let filter = if larger.format.base.is_color() { Filter::Linear } else { Filter::Nearest };
    for layer in 0..to[2] {
        let source_layer = match layer {
            _ if axes < 3 || layer == 0 => layer,
            _ if layer == to[2] - 1 => from[2] - 1,
            _ => 2 * layer - 1,
        };
        let (source, destination) = (source.clone().advanced(source_layer), destination.clone().advanced(layer));
        for (row, column) in rows.clone().flat_map(|row| (0..3).map(move |column| (row, column))) {
            let [source_corners, target_corners] = [from, to].map(|[width, height, _]| {
                [edges(width)[column], edges(height)[row], edges(width)[column + 1], edges(height)[row + 1]]
            });
            let blit = source.blit_to(Block::whole(from), &destination, [0, 0], true);
            ctx.connection.pipe.blit(&calls::Blit { source_corners, target_corners, filter, ..blit });
        }
    }
}
