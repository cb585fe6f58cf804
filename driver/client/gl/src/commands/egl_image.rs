//! Gives a texture or a renderbuffer the texels of an EGL image.

use super::framebuffer::renderbuffer;
use super::texture::{self, definition::IMMUTABLE};
use crate::emit::prelude::*;
use crate::emit::{framebuffer, sharing};
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::surface::Image;
use crate::state::texture::object::Texture;
use crate::state::texture::target::TextureTarget;

/// An image for a texture of this target, or else for a renderbuffer.
fn find(ctx: &Context, image: usize, target: Option<TextureTarget>) -> Result<Image> {
    let image = ctx.egl_image(image).ok_or(InvalidValue("this is not an EGL image of the display"))?;
    let is_video = image.source.as_ref().is_some_and(|source| source.is_video());
    require(
        !is_video || target == Some(TextureTarget::External),
        InvalidOperation("the image is only for external textures"),
    )?;
    Ok(image)
}

/// The bound texture, if its image may be replaced.
pub fn mutable_texture(state: &GlState, target: TextureTarget) -> Result<Object<Texture>> {
    let texture = texture::bound(state, target);
    let is_mutable = texture.borrow().immutable_levels == 0;
    require(is_mutable, IMMUTABLE).map(|()| texture)
}

fn is_flat(target: TextureTarget) -> bool {
    matches!(target, TextureTarget::Plane | TextureTarget::External)
}

fn adopt(ctx: &mut Context, texture: &Object<Texture>, image: Image) {
    if let Some(source) = &image.source {
        source.fetched_for.set(None);
        // A video frame can only be sampled, and its fence may be yet to come.
        if !source.is_video() {
            sharing::refresh(ctx, &image);
        }
    }
    texture.borrow_mut().adopt(ctx, Some(image));
}

/// Binding an external texture, even again, shows what its source holds by then.
#[cold]
pub fn notice_binding(state: &mut GlState, name: u32) {
    let texture = state.shared.textures.textures.get(name);
    let texture = texture.unwrap_or_else(|| state.textures.default_texture(TextureTarget::External));
    if let Some(source) = texture.borrow().image(0, 0).and_then(|image| image.source.as_ref()) {
        source.fetched_for.set(None);
        state.dirty |= Dirty::TEXTURES;
    }
}

#[doc(alias = "glEGLImageTargetTexture2DOES")]
pub fn target_texture(ctx: &mut Context, target: TextureTarget, image: usize) -> Result {
    require(is_flat(target), InvalidEnum("an EGL image is a 2D texture"))?;
    let image = find(ctx, image, Some(target))?;
    mutable_texture(&ctx.state, target).map(|texture| adopt(ctx, &texture, image))
}

#[doc(alias = "glEGLImageTargetTextureStorageEXT")]
pub fn storage_of(ctx: &mut Context, texture: Object<Texture>, image: usize, attributes: In<i32>) -> Result {
    let target = texture.borrow().target;
    let is_empty = attributes.is_null() || attributes.element(0, 1)? == gl::NONE as i32;
    require(is_empty, InvalidValue("there are no attributes to give"))?;
    let image = find(ctx, image, Some(target))?;
    require(is_flat(target), InvalidOperation("an EGL image is a 2D texture"))?;
    require(texture.borrow().immutable_levels == 0, IMMUTABLE)?;
    adopt(ctx, &texture, image);
    texture.borrow_mut().immutable_levels = 1;
    Ok(())
}

#[doc(alias = "glEGLImageTargetTexStorageEXT")]
pub fn storage(ctx: &mut Context, target: TextureTarget, image: usize, attributes: In<i32>) -> Result {
    storage_of(ctx, texture::bound(&ctx.state, target), image, attributes)
}

#[doc(alias = "glEGLImageTargetRenderbufferStorageOES")]
pub fn target_renderbuffer(ctx: &mut Context, target: u32, image: usize) -> Result {
    let (renderbuffer, image) = (renderbuffer::bound(&ctx.state, target)?, find(ctx, image, None)?);
    let can_be_drawn_to = InternalFormat::of_attachments(&ctx.state, image.format.name).is_some();
    require(can_be_drawn_to, InvalidOperation("the image's format cannot be drawn to"))?;
    renderbuffer.borrow_mut().image = Some(image);
    framebuffer::images_changed(ctx);
    Ok(())
}
