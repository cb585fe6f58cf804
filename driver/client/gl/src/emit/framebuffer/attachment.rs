//! The surfaces of a framebuffer's attachments, and the storage of renderbuffers.

use super::images_changed;
use crate::emit::prelude::*;
use crate::state::framebuffer::attachment::{Attached, Attachment, WindowBuffer, face_and_layer};
use crate::state::framebuffer::object::Framebuffer;
use crate::state::framebuffer::renderbuffer::Renderbuffer;
use crate::state::pixel::surface::{Image, Storage, Surface, plane_shape};

impl Attachment {
    /// The place of its image, or of its first layer.
    pub fn surface(&self, ctx: &mut Context) -> Result<Option<Surface>> {
        Ok(match self {
            Self::Renderbuffer(renderbuffer) => {
                renderbuffer.borrow().image.as_ref().and_then(|image| image.surface.clone())
            }
            Self::Texture(texture, level, None) => Some(texture.borrow_mut().gather(ctx, *level..=*level)?),
            Self::Texture(texture, level, layer) => {
                let (face, layer) = face_and_layer(&texture.borrow(), *layer);
                texture.borrow().surface(*level, face).map(|surface| surface.clone().advanced(layer))
            }
            Self::Window(window, buffer) => {
                let mut window = window.borrow_mut();
                window.is_blank = false;
                let texture = match buffer {
                    WindowBuffer::Color(side) => Some(window.color(&mut ctx.connection, *side)?),
                    WindowBuffer::DepthStencil => window.depth_stencil.as_ref().map(|buffer| buffer.0.clone()),
                };
                texture.zip(Attached::of_window(&window, *buffer)).map(|(texture, attached)| {
                    let shape =
                        plane_shape(attached.stored, window.size.map(|side| side.max(1)), window.visual.samples);
                    Surface::new(Storage { texture, shape }, 0, 0, attached.format)
                })
            }
        })
    }
}

impl Framebuffer {
    /// The place of what is at a point.
    pub fn surface(&self, ctx: &mut Context, point: usize) -> Result<Option<Surface>> {
        self.attachments[point].as_ref().map_or(Ok(None), |attachment| attachment.surface(ctx))
    }
}

/// Replaces a renderbuffer's image, and gives it storage if it has texels.
pub fn set_renderbuffer_image(ctx: &mut Context, renderbuffer: &Object<Renderbuffer>, mut image: Image) -> Result {
    let (format, size) = (image.format, [image.size[0], image.size[1]]);
    if !size.contains(&0) {
        let storage = Storage::plane(ctx, format.storage(&ctx.state, None), size, image.samples.max(1))?;
        image.surface = Some(Surface::new(storage, 0, 0, format));
    }
    renderbuffer.borrow_mut().image = Some(image);
    images_changed(ctx);
    Ok(())
}
