//! Images, made from 2D textures, the faces of cube maps, and renderbuffers.

use crate::{
    abi::{In, Name, Word},
    display::session,
    error::{Error::*, Result, require},
};
use mgpipe_gl::{ImageError, ImageSource};
use mgpipe_registry::egl;
use std::sync::Arc;

pub fn create(display: Name, context: Name, target: i32, buffer: usize, attributes: In<impl Word>) -> Result<Name> {
    let session = session(display)?;
    let context = session.contexts.optional(context)?;
    let mut level = 0;
    for (name, value) in attributes.pairs(egl::NONE) {
        match name {
            egl::GL_TEXTURE_LEVEL => level = value.try_into().or(Err(BadMatch))?,
            // The texels are always preserved.
            egl::IMAGE_PRESERVED => require([egl::FALSE, egl::TRUE].contains(&value), BadParameter)?,
            _ => return Err(BadParameter),
        }
    }
    let object = buffer.try_into().or(Err(BadParameter))?;
    let source = match target {
        egl::GL_TEXTURE_2D => ImageSource::Texture(object, level, None),
        egl::GL_TEXTURE_CUBE_MAP_POSITIVE_X..=egl::GL_TEXTURE_CUBE_MAP_NEGATIVE_Z => {
            ImageSource::Texture(object, level, Some((target - egl::GL_TEXTURE_CUBE_MAP_POSITIVE_X) as u8))
        }
        egl::GL_RENDERBUFFER => ImageSource::Renderbuffer(object),
        _ => return Err(BadParameter),
    };
    let name = Name::unique();
    let image = context.ok_or(BadContext)?.gl.share_image(source, name.0).map_err(|error| match error {
        ImageError::Object => BadParameter,
        ImageError::Level => BadMatch,
        ImageError::Taken => BadAccess,
    })?;
    Ok(session.images.add_as(name, Arc::new(image)))
}

pub fn destroy(display: Name, image: Name) -> Result {
    session(display)?.images.remove(image)
}
