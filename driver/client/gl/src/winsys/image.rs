//! Texels that a window system shares with GL objects: EGL images, and pbuffers bound to textures.

use std::sync::Arc;

use super::drawable::Drawable;
use super::{GlContext, with_current};
use crate::commands::egl_image::mutable_texture;
use crate::connection::{Connection, Device};
use crate::emit::prelude::*;
use crate::emit::sync;
use crate::state::Shared;
use crate::state::framebuffer::attachment::{Attachment, WindowBuffer};
use crate::state::pixel::format::InternalFormat;
use crate::state::pixel::surface::Image;
use crate::state::texture::object::Texture;
use crate::state::texture::target::TextureTarget;
use crate::state::window::Side;

/// What an EGL image is made from.
#[derive(Clone, Copy, Debug)]
pub enum ImageSource {
    /// A texture, one of its levels, and a face if it is a cube map.
    Texture(u32, u8, Option<u8>),
    Renderbuffer(u32),
}

/// Why texels cannot be shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageError {
    /// There is no such object, or it is incomplete or multisampled.
    Object,
    /// The texture lacks that level.
    Level,
    /// The object cannot change now: its texels are shared already, or its format is immutable.
    Taken,
}

/// Keeps texels alive under the number that programs know as their `EGLImage`.
pub struct SharedImage {
    device: Arc<Device>,
    number: usize,
}

impl SharedImage {
    pub(super) fn new(device: &Arc<Device>, connection: &mut Connection, number: usize, image: Image) -> Self {
        connection.images.insert(number, Box::new(image));
        Self { device: Arc::clone(device), number }
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    /// The connection is the proof that the lock is held.
    pub(super) fn image(&self, connection: &Connection) -> Option<Image> {
        connection.images.get(&self.number)?.downcast_ref().cloned()
    }
}

impl Drop for SharedImage {
    fn drop(&mut self) {
        self.device.lock().images.remove(&self.number);
    }
}

impl GlContext {
    /// Its share group, if `state` holds the lock that guards that.
    fn shared_by(&self, state: &GlState) -> Option<&Shared> {
        Arc::ptr_eq(&state.device, &self.device).then(|| &**self.shared)
    }

    /// Shares an image of this context's share group with every context of the connection.
    pub fn share_image(&self, source: ImageSource, number: usize) -> std::result::Result<SharedImage, ImageError> {
        if let ImageSource::Texture(name, ..) = source {
            // A level must be in its final place, or sampling would later move it away from its siblings.
            with_current(|ctx| {
                let texture = self.shared_by(&ctx.state)?.textures.textures.get(name)?;
                let levels = texture.borrow().chain().filter(|levels| texture.borrow().has_levels(levels.clone()))?;
                texture.borrow_mut().gather(ctx, levels).ok().map(drop)
            });
        }
        let mut connection = self.device.lock();
        let is_shareable = |image: &Image| image.surface.is_some() && image.samples == 0;
        let image = match source {
            ImageSource::Texture(name, level, face) => {
                let texture = self.shared.textures.textures.get(name).ok_or(ImageError::Object)?;
                let mut texture = texture.borrow_mut();
                let target = if face.is_some() { TextureTarget::Cube } else { TextureTarget::Plane };
                // A face is sampled through a view.
                let can_view = face.is_none() || self.device.capabilities.has(Ability::TEXTURE_VIEW);
                if texture.target != target || !texture.is_level_whole(0) || !can_view {
                    return Err(ImageError::Object);
                }
                let image =
                    texture.image(level, face.unwrap_or(0)).cloned().filter(is_shareable).ok_or(ImageError::Level)?;
                texture.is_sibling = true;
                image
            }
            ImageSource::Renderbuffer(name) => {
                let renderbuffer = self.shared.framebuffers.renderbuffers.get(name).ok_or(ImageError::Object)?;
                renderbuffer.borrow().image.clone().filter(is_shareable).ok_or(ImageError::Object)?
            }
        };
        if connection.images.values().filter_map(|shared| shared.downcast_ref()).any(|shared| is_same(shared, &image)) {
            return Err(ImageError::Taken);
        }
        Ok(SharedImage::new(&self.device, &mut connection, number, image))
    }
}

fn is_same(first: &Image, second: &Image) -> bool {
    first.surface.as_ref().zip(second.surface.as_ref()).is_some_and(|(first, second)| first.is_same_image(second))
}

impl Drawable {
    /// Runs `action` on the calling thread's context, if that is of this drawable's connection.
    fn with_context<T: Send>(&self, action: impl FnOnce(&mut Context) -> Option<T> + Send) -> Option<T> {
        with_current(|ctx| Arc::ptr_eq(&ctx.state.device, self.device()).then(|| action(ctx))?)?
    }

    fn color_image(&self, ctx: &mut Context, has_alpha: bool) -> Option<Image> {
        let attachment = Attachment::Window(self.window(ctx.connection()).clone(), WindowBuffer::Color(Side::Back));
        let mut surface = attachment.surface(ctx).ok()??;
        if !has_alpha && surface.format.base.channels()[3] {
            surface.format = InternalFormat::named(if surface.stored.is_srgb() { gl::SRGB8 } else { gl::RGB8 })?;
        }
        Some(Image::of(surface))
    }

    /// Makes the colour buffer the only image of the calling thread's 2D texture. With no context it does nothing.
    pub fn bind_to_texture(&self, has_alpha: bool) -> std::result::Result<(), ImageError> {
        let outcome = self.with_context(|ctx| {
            sync::settle(ctx);
            let (Ok(texture), true) =
                (mutable_texture(&ctx.state, TextureTarget::Plane), self.bound_texture(ctx).is_none())
            else {
                return Some(Err(ImageError::Taken));
            };
            let image = self.color_image(ctx, has_alpha)?;
            texture.borrow_mut().adopt(ctx, Some(image));
            self.window(ctx.connection()).borrow_mut().texture = Some(texture);
            Some(Ok(()))
        });
        outcome.unwrap_or(Ok(()))
    }

    /// The texture that the colour buffer was bound to, unless that has been given another image since.
    fn bound_texture(&self, ctx: &mut Context) -> Option<Object<Texture>> {
        let own = self.color_image(ctx, true)?;
        let texture = self.window(ctx.connection()).borrow().texture.clone();
        texture.filter(|texture| texture.borrow().image(0, 0).is_some_and(|image| is_same(image, &own)))
    }

    /// Takes the colour buffer back from its texture, which is left with no image.
    pub fn release_from_texture(&self) {
        self.with_context(|ctx| {
            sync::settle(ctx);
            self.bound_texture(ctx).map(|texture| texture.borrow_mut().adopt(ctx, None))
        });
        self.window(&self.device().lock()).borrow_mut().texture = None;
    }
}
