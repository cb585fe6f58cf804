//! `glTextureView`.

use mgpipe_core::resource::Target;

use crate::emit::prelude::*;
use crate::emit::texture::view;
use crate::emit::texture::view::Description;
use crate::state::pixel::format::InternalFormat;
use crate::state::texture::object::Texture;
use crate::state::texture::target::TextureTarget;
use crate::state::texture::view_class::ViewClass;

fn can_view(original: TextureTarget, view: TextureTarget) -> bool {
    use TextureTarget::*;
    match original {
        Line | LineArray => matches!(view, Line | LineArray),
        Plane => matches!(view, Plane | PlaneArray),
        PlaneArray | Cube | CubeArray => matches!(view, Plane | PlaneArray | Cube | CubeArray),
        Multisample | MultisampleArray => view.is_multisampled(),
        Volume | Rectangle => view == original,
        Buffer | External => false,
    }
}

fn validate_view(
    state: &GlState,
    original: &Texture,
    target: u32,
    format: u32,
    [first_level, levels]: [u32; 2],
    [first_layer, layers]: [u32; 2],
) -> Result<Description> {
    let from = original.target;
    let model = original.image(0, 0).filter(|_| original.immutable_levels > 0).cloned();
    let model = model.ok_or(InvalidOperation("the original's format is not immutable"))?;
    let target = state.parse(target).ok().filter(|&target| can_view(from, target));
    let target = target.ok_or(InvalidOperation("the original cannot be seen as this target"))?;
    let format = InternalFormat::of_textures(state, format)
        .filter(|format| format.is_sized && ViewClass::of(format) == ViewClass::of(model.format));
    let format = format.ok_or(InvalidOperation("the original cannot be seen in this format"))?;

    let [width, height, depth] = from.pipe_size(model.size);
    let all_layers = if from == TextureTarget::Volume { 1 } else { depth };
    let exists = first_level < original.immutable_levels.into() && first_layer < all_layers;
    require(exists, InvalidValue("the original has no such level or layer"))?;
    let is_single = layers == 1;
    let (levels, layers) =
        (levels.min(u32::from(original.immutable_levels) - first_level) as u8, layers.min(all_layers - first_layer));
    let suits = match target.pipe_target() {
        Target::Plane | Target::Volume => is_single,
        Target::PlaneArray => layers > 0,
        Target::Cube => layers == 6,
        Target::CubeArray => layers > 0 && layers.is_multiple_of(6),
    };
    require(suits && levels > 0, InvalidValue("the target cannot have so many layers or levels"))?;
    require(
        width == height || !matches!(target.pipe_target(), Target::Cube | Target::CubeArray),
        InvalidOperation("a cube is square"),
    )?;
    let (stored, own) = (format.storage(state, Some(target)), model.format.storage(state, Some(from)));
    let is_faithful = format.natural.linear() == model.format.natural.linear()
        || (stored, own) == (format.natural, model.format.natural);
    require(is_faithful, InvalidOperation("the device stores these formats in substitutes that differ"))?;
    Ok(Description {
        target,
        format,
        stored,
        model,
        original_stored: own,
        first_level: first_level as u8,
        levels,
        first_layer,
        layers,
    })
}

#[doc(alias = "glTextureView")]
pub fn view(
    ctx: &mut Context,
    name: u32,
    target: u32,
    original: u32,
    format: u32,
    first_level: u32,
    levels: u32,
    first_layer: u32,
    layers: u32,
) -> Result {
    let names = &ctx.state.shared.textures.textures;
    let original = names.get(original).filter(|_| name != 0).ok_or(InvalidValue("no texture has this name"))?;
    require(names.is_taken(name) && names.get(name).is_none(), InvalidOperation("the view's name is not a fresh one"))?;
    let mut original = original.borrow_mut();
    let description =
        validate_view(&ctx.state, &original, target, format, [first_level, levels], [first_layer, layers])?;
    let view = view::create(ctx, &mut original, description)?;
    ctx.state.shared.textures.textures.insert(name, view);
    Ok(())
}
