//! `glGenerateMipmap`.

use super::bound;
use crate::emit::prelude::*;
use crate::emit::texture::mipmap::{can_average, rebuild};
use crate::state::texture::object::Texture;
use crate::state::texture::target::{ImageTarget, TextureTarget};

#[doc(alias = "glGenerateMipmap")]
pub fn generate(ctx: &mut Context, target: TextureTarget) -> Result {
    require(target.has_mipmaps(), ImageTarget::UNSUITED)?;
    generate_for(ctx, &bound(&ctx.state, target))
}

pub fn generate_for(ctx: &mut Context, object: &Object<Texture>) -> Result {
    let texture = object.borrow();
    let is_whole = texture.is_level_whole(texture.base_level());
    require(is_whole || texture.target != TextureTarget::Cube, InvalidOperation("the cube's faces are not alike"))?;
    let Some(image) = texture.image(texture.base_level(), 0) else { return Ok(()) };
    let suits = match ctx.state.has(ES) {
        true if image.requested != image.format.name => image.format.base.is_color(),
        true => {
            let can_filter =
                image.format.natural.info().color_bits[0] < 32 || ctx.state.has(ext::OES_texture_float_linear);
            image.format.base.is_color() && ctx.state.has(image.format.attachments) && can_filter
        }
        false => true,
    };
    require(suits && can_average(image.format), InvalidOperation("mipmaps cannot be made in this format"))?;
    drop(texture);
    rebuild(ctx, object)
}
