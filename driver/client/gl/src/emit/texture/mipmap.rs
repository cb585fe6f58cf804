//! TODO

use mgpipe_core::resource::Target;

use crate::emit::prelude::*;
use crate::state::pixel::surface::Surface;

pub fn average(ctx: &mut Context, first: &Surface, layers: u32, levels: u8, decodes_srgb: bool) {
    let image = first.image(decodes_srgb);
    ctx.connection.pipe.generate_mipmaps(&calls::GenerateMipmaps {
        texture: image.texture,
        first_layer: image.first_layer,
        layers: if first.storage.shape.target == Target::Volume { 1 } else { layers as u16 },
        base_level: first.level,
        last_level: first.level + levels - 1,
        format: image.format,
        ..Default::default()
    });
}
