//! Texture views: textures whose images lie in another's storage.

use mgpipe_core::Format;
use mgpipe_core::capabilities::FormatUsage;
use mgpipe_core::resource::TextureUsage;

use super::image_unit::can_store;
use crate::emit::prelude::*;
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::surface::{Image, Surface};
use crate::state::texture::object::Texture;
use crate::state::texture::target::TextureTarget;

/// A view that has been checked against its original.
pub struct Description {
    pub target: TextureTarget,
    pub format: &'static InternalFormat,
    /// The pipe format that the view reads the storage as.
    pub stored: Format,
    /// The original's first image.
    pub model: Image,
    pub original_stored: Format,
    pub first_level: u8,
    pub levels: u8,
    pub first_layer: u32,
    pub layers: u32,
}

pub fn create(ctx: &mut Context, original: &mut Texture, description: Description) -> Result<Texture> {
    let Description { target, format, stored, model, original_stored, first_level, levels, first_layer, layers } =
        description;
    // Shared storage can never move, so it is made fit for all uses first.
    let is_storable = can_store(&ctx.state, &model)
        && ctx.state.can(Ability::COMPUTE)
        && ctx.state.capabilities.supports(original_stored, FormatUsage::STORAGE);
    original.require_usage(
        ctx,
        TextureUsage::REINTERPRET | if is_storable { TextureUsage::STORAGE } else { TextureUsage::empty() },
    )?;
    original.is_sibling = true;
    let mut view = Texture::new(target, ctx.state.features);
    (view.immutable_levels, view.is_sibling) = (levels, true);
    view.viewed_levels = original.viewed_levels.or(Some(original.immutable_levels));
    for level in 0..levels {
        let Some(surface) = original.surface(first_level + level, 0) else { continue };
        let size = match (target, surface.level_size()) {
            (TextureTarget::Volume, size) => size,
            (TextureTarget::LineArray, [width, ..]) => [width, layers, 1],
            (_, [width, height, _]) => [width, height, layers / u32::from(target.faces())],
        };
        for face in 0..target.faces() {
            let surface = Some(Surface {
                format,
                stored,
                blocks: None,
                ..surface.clone().advanced(first_layer + u32::from(face))
            });
            view.set(level, face, Image { size, requested: format.name, format, surface, ..model.clone() });
        }
    }
    Ok(view)
}
