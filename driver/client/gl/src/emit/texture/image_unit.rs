//! Image units: the levels of textures that shaders load from and store to.

use mgpipe_core::Format;
use mgpipe_core::capabilities::{Extras, FormatUsage};
use mgpipe_core::limits::IMAGES;
use mgpipe_core::resource::{IDENTITY, Target, TextureUsage, TextureView};

use super::sampling;
use crate::emit::prelude::*;
use crate::emit::tracker;
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::surface::Image;
use crate::state::program::limits;
use crate::state::texture::image_unit::{Access, Unit, image_format, unit};
use crate::state::texture::sampling::Slot;
use crate::state::texture::target::TextureTarget;

/// Whether shaders can store to an image of so many samples.
pub fn can_store(state: &GlState, image: &Image) -> bool {
    u32::from(image.samples) <= limits::of(state).image_samples
}

/// None if the unit holds nothing that suits the slot.
fn view(ctx: &mut Context, unit: &Unit, slot: Slot) -> Result<Option<Handle<kind::View>>> {
    let is_usable = |format: &&InternalFormat| {
        format.scalar() == slot.scalar && ctx.state.capabilities.supports(format.natural, FormatUsage::STORAGE)
    };
    let Some((texture, format)) = unit.texture.as_ref().zip(image_format(unit.format).filter(is_usable)) else {
        return Ok(None);
    };
    let (mut texture, format): (_, Format) = (texture.borrow_mut(), format.natural);
    if texture.target == TextureTarget::Buffer || slot.target == TextureTarget::Buffer {
        return if texture.target == slot.target { texture.buffer.image_view(ctx, format) } else { Ok(None) };
    }
    let level = unit.level.min(u8::MAX.into()) as u8;
    let suits = |image: &&Image| {
        let stored = image.surface.as_ref().map(|surface| surface.stored);
        let is_alike =
            |stored: Format| stored.info().block_bytes == format.info().block_bytes && !stored.is_compressed();
        let has_samples = (image.samples > 0) == slot.target.is_multisampled();
        has_samples && can_store(&ctx.state, image) && image.format.base.is_color() && stored.is_some_and(is_alike)
    };
    let Some(image) = texture.image(level, 0).filter(suits).filter(|_| texture.is_level_whole(level)) else {
        return Ok(None);
    };
    let (own, all_layers) = (texture.target.pipe_target(), texture.target.pipe_size(image.size)[2]);
    let (target, layer, layers) = match own {
        Target::Plane => (own, 0, 1),
        Target::Volume if unit.is_layered || !ctx.state.capabilities.has_extras(Extras::SLICE_IMAGES) => (own, 0, 1),
        _ if unit.is_layered => (own, 0, all_layers),
        _ => (Target::Plane, unit.layer, 1),
    };
    if target != slot.target.pipe_target() || layer >= all_layers {
        return Ok(None);
    }
    let reinterprets = if image.format.natural == format { TextureUsage::empty() } else { TextureUsage::REINTERPRET };
    texture.require_usage(ctx, TextureUsage::STORAGE | reinterprets)?;
    let first = texture.gather(ctx, level..=level)?;
    if !first.storage.shape.usage.contains(TextureUsage::STORAGE | reinterprets) {
        return Ok(None);
    }
    let view = TextureView {
        texture: first.storage.handle(),
        first_layer: (first.layer + layer) as u16,
        layers: layers as u16,
        swizzle: IDENTITY,
        target,
        format,
        first_level: first.level,
        levels: 1,
        ..Default::default()
    };
    texture.sampled.view(ctx, &first.storage, view).map(Some)
}

/// Binds the program's images.
pub fn emit(ctx: &mut Context) -> Result {
    let (mut views, length) = ([Handle::NULL; IMAGES], ctx.state.programs.images.len().min(IMAGES));
    for (index, bound) in views[..length].iter_mut().enumerate() {
        let slot = Slot::new(ctx.state.programs.images[index].unit, ctx.state.programs.images[index].texture);
        let unit = unit(&ctx.state, slot.unit.into()).cloned().unwrap_or(Unit::empty(ctx.state.features));
        *bound = match view(ctx, &unit, slot)? {
            Some(view) => view,
            None => sampling::fallback_view(ctx, slot, TextureUsage::STORAGE)?,
        };
    }
    tracker::set_images(ctx, &views[..length]);
    Ok(())
}

/// Records the buffers that the verb just sent may have written through images.
pub fn note_writes(state: &GlState) {
    let units = state.programs.images.iter().filter_map(|slot| unit(state, slot.unit.into()));
    for texture in units.filter(|unit| unit.access != Access::Read).filter_map(|unit| unit.texture.as_ref()) {
        texture.borrow().buffer.written_by_device();
    }
}
