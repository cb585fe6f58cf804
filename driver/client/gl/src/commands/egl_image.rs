//! Gives a texture or a renderbuffer the texels of an EGL image.

use super::framebuffer::renderbuffer;
use super::texture;
use crate::emit::framebuffer;
use crate::emit::prelude::*;
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::surface::Image;
use crate::state::texture::object::Texture;
use crate::state::texture::target::TextureTarget;

fn find(ctx: &Context, image: usize) -> Result<Image> {
    ctx.egl_image(image).ok_or(InvalidValue("this is not an EGL image of the display"))
}

/// The bound 2D texture, if its image may be replaced.
pub fn mutable_texture(state: &GlState) -> Result<Object<Texture>> {
    let texture = texture::bound(state, TextureTarget::Plane);
    let is_mutable = texture.borrow().immutable_levels == 0;
    require(is_mutable, InvalidOperation("the texture's format is immutable")).map(|()| texture)
}

#[doc(alias = "glEGLImageTargetTexture2DOES")]
pub fn target_texture(ctx: &mut Context, target: u32, image: usize) -> Result {
    require(target == gl::TEXTURE_2D, InvalidEnum("an EGL image is a 2D texture"))?;
    let image = find(ctx, image)?;
    mutable_texture(&ctx.state)?.borrow_mut().adopt(ctx, Some(image));
    Ok(())
}

#[doc(alias = "glEGLImageTargetRenderbufferStorageOES")]
pub fn target_renderbuffer(ctx: &mut Context, target: u32, image: usize) -> Result {
    let (renderbuffer, image) = (renderbuffer::bound(&ctx.state, target)?, find(ctx, image)?);
    let can_be_drawn_to = InternalFormat::of_attachments(&ctx.state, image.format.name).is_some();
    require(can_be_drawn_to, InvalidOperation("the image's format cannot be drawn to"))?;
    renderbuffer.borrow_mut().image = Some(image);
    framebuffer::images_changed(ctx);
    Ok(())
}
