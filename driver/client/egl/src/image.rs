//! Images, made from 2D textures, the faces of cube maps, renderbuffers, pixmaps and dma-bufs.

use crate::{
    abi::{In, Name, Word},
    display::{Session, session},
    dma_buf,
    error::{Error::*, Result, require},
    winsys,
};
use mgpipe_gl::{ImageError, ImageSource, SharedImage};
use mgpipe_registry::egl;
use std::sync::Arc;

pub struct Image {
    pub shared: SharedImage,
    /// The native pixmap, which may have only one image.
    pixmap: Option<usize>,
}

/// The level that a list of attributes names.
fn level(attributes: impl Iterator<Item = (i32, i32)>) -> Result<u8> {
    let mut level = 0;
    for (name, value) in attributes {
        match name {
            egl::GL_TEXTURE_LEVEL => level = value.try_into().or(Err(BadMatch))?,
            // The texels are always preserved.
            egl::IMAGE_PRESERVED => require([egl::FALSE, egl::TRUE].contains(&value), BadParameter)?,
            _ => return Err(BadParameter),
        }
    }
    Ok(level)
}

fn of_object(
    context: Option<Arc<winsys::Context>>,
    name: Name,
    target: i32,
    object: usize,
    level: u8,
) -> Result<SharedImage> {
    let object = object.try_into().or(Err(BadParameter))?;
    let source = match target {
        egl::GL_TEXTURE_2D => ImageSource::Texture(object, level, None),
        egl::GL_TEXTURE_CUBE_MAP_POSITIVE_X..=egl::GL_TEXTURE_CUBE_MAP_NEGATIVE_Z => {
            ImageSource::Texture(object, level, Some((target - egl::GL_TEXTURE_CUBE_MAP_POSITIVE_X) as u8))
        }
        egl::GL_RENDERBUFFER => ImageSource::Renderbuffer(object),
        _ => return Err(BadParameter),
    };
    context.ok_or(BadContext)?.gl.share_image(source, name.0).map_err(|error| match error {
        ImageError::Object => BadParameter,
        ImageError::Level => BadMatch,
        ImageError::Taken => BadAccess,
    })
}

fn of_pixmap(session: &Session, name: Name, pixmap: usize) -> Result<SharedImage> {
    require(!session.images.any(|image| image.pixmap == Some(pixmap)), BadAccess)?;
    let pixmap = session.display.native.pixmap(pixmap).or(Err(BadParameter))?;
    Ok(winsys::pixmap_image(&session.display.device(), name, &*pixmap, true)?)
}

pub fn create(display: Name, context: Name, target: i32, buffer: usize, attributes: In<impl Word>) -> Result<Name> {
    let (session, name, attributes) = (session(display)?, Name::unique(), attributes.pairs(egl::NONE));
    let (context, pixmap) = (session.contexts.optional(context)?, (target == egl::NATIVE_PIXMAP_KHR).then_some(buffer));
    let shared = match target {
        egl::LINUX_DMA_BUF_EXT if context.is_none() && buffer == 0 => dma_buf::import(&session, name, attributes),
        egl::NATIVE_PIXMAP_KHR if context.is_none() => {
            level(attributes).and_then(|_| of_pixmap(&session, name, buffer))
        }
        _ => of_object(context, name, target, buffer, level(attributes)?),
    };
    Ok(session.images.add_as(name, Arc::new(Image { shared: shared?, pixmap })))
}

pub fn destroy(display: Name, image: Name) -> Result {
    session(display)?.images.remove(image)
}
