//! The commands that attach a texture's image or a renderbuffer to a framebuffer.

use std::ops::RangeInclusive;

use super::{Target, bound};
use crate::emit::prelude::*;
use crate::state::fragment::draw_buffer_count;
use crate::state::framebuffer::attachment::{Attachment, has_layers};
use crate::state::framebuffer::object::{DEPTH, Framebuffer, STENCIL};
use crate::state::framebuffer::renderbuffer;
use crate::state::texture;
use crate::state::texture::target::{ImageTarget, TextureTarget};

/// The points of a framebuffer object that an attachment's name stands for.
pub fn points(state: &GlState, name: u32) -> Result<RangeInclusive<usize>> {
    match name {
        gl::COLOR_ATTACHMENT0..=gl::COLOR_ATTACHMENT31 => {
            let point = (name - gl::COLOR_ATTACHMENT0) as usize;
            require(point < draw_buffer_count(state), InvalidOperation("there is no such colour attachment"))?;
            Ok(point..=point)
        }
        gl::DEPTH_ATTACHMENT => Ok(DEPTH..=DEPTH),
        gl::STENCIL_ATTACHMENT => Ok(STENCIL..=STENCIL),
        gl::DEPTH_STENCIL_ATTACHMENT if state.has(NOT_ES_2) => Ok(DEPTH..=STENCIL),
        _ => Err(InvalidEnum("unknown attachment")),
    }
}

pub fn attach(
    state: &mut GlState,
    framebuffer: &Object<Framebuffer>,
    name: u32,
    attachment: Option<Attachment>,
) -> Result {
    let mut framebuffer = framebuffer.borrow_mut();
    require(!framebuffer.is_default, InvalidOperation("the default framebuffer's attachments are fixed"))?;
    for point in points(state, name)? {
        state.dirty.update(Dirty::FRAMEBUFFER, &mut framebuffer.attachments[point], attachment.clone());
    }
    Ok(())
}

pub fn of_renderbuffer(state: &GlState, kind: u32, name: u32) -> Result<Option<Attachment>> {
    require(kind == gl::RENDERBUFFER, InvalidEnum("unknown renderbuffer target"))?;
    (name != 0).then(|| renderbuffer::named(state, name).map(Attachment::Renderbuffer)).transpose()
}

/// An attachment of a texture's level, of which `layer` checks the target and chooses a layer, or all.
fn of_texture(
    state: &GlState,
    name: u32,
    level: i32,
    layer: impl FnOnce(TextureTarget) -> Result<Option<u32>>,
) -> Result<Option<Attachment>> {
    if name == 0 {
        return Ok(None);
    }
    let texture = texture::named(state, name)?;
    let (target, immutable_levels) = (texture.borrow().target, texture.borrow().immutable_levels);
    require(!matches!(target, TextureTarget::Buffer), InvalidOperation("a buffer texture cannot be attached"))?;
    let (layer, level) = (layer(target)?, target.level(state, level)?);
    require(
        immutable_levels == 0 || level < immutable_levels || !state.has(DESKTOP.or(ES_3_1)),
        InvalidValue("the texture has no such level"),
    )?;
    Ok(Some(Attachment::Texture(texture, level, layer)))
}

fn checked_layer(state: &GlState, target: TextureTarget, layer: i32) -> Result<Option<u32>> {
    let exists = |&layer: &u32| layer < target.pipe_size(target.largest(state.limits()))[2];
    layer.try_into().ok().filter(exists).map(Some).ok_or(InvalidValue("the target has no such layer"))
}

/// For the commands that name the image's target, which must have this many dimensions.
fn of_image(
    state: &GlState,
    dimensions: usize,
    image: u32,
    name: u32,
    level: i32,
    layer: i32,
) -> Result<Option<Attachment>> {
    of_texture(state, name, level, |target| {
        let at: ImageTarget = state.parse(image)?;
        let is_array = has_layers(at.target) && !matches!(at.target, TextureTarget::Cube | TextureTarget::Volume);
        let face = at.face.filter(|_| !at.is_proxy && !is_array && at.target.dimensions() == dimensions);
        let unsuited = if state.has(ES) {
            ImageTarget::UNSUITED
        } else {
            InvalidOperation("the command does not take this target")
        };
        let face = face.ok_or(unsuited)?;
        require(at.target == target, InvalidOperation("the texture has another target"))?;
        checked_layer(state, target, layer + i32::from(face))
    })
}

pub fn of_layer(state: &GlState, name: u32, level: i32, layer: i32) -> Result<Option<Attachment>> {
    of_texture(state, name, level, |target| {
        let suits = has_layers(target) && (target != TextureTarget::Cube || state.has(DESKTOP));
        require(suits, InvalidOperation("the texture has no layers"))?;
        checked_layer(state, target, layer)
    })
}

pub fn of_level(state: &GlState, name: u32, level: i32) -> Result<Option<Attachment>> {
    require(name == 0 || texture::named(state, name).is_ok(), InvalidValue("no texture has this name"))?;
    of_texture(state, name, level, |target| Ok((!has_layers(target)).then_some(0)))
}

#[doc(alias = "glFramebufferRenderbuffer")]
pub fn renderbuffer(state: &mut GlState, target: Target, point: u32, kind: u32, name: u32) -> Result {
    attach(state, &bound(state, target), point, of_renderbuffer(state, kind, name)?)
}

#[doc(alias = "glFramebufferTexture1D")]
pub fn texture_1d(state: &mut GlState, target: Target, point: u32, image: u32, name: u32, level: i32) -> Result {
    attach(state, &bound(state, target), point, of_image(state, 1, image, name, level, 0)?)
}

#[doc(alias = "glFramebufferTexture2D")]
pub fn texture_2d(state: &mut GlState, target: Target, point: u32, image: u32, name: u32, level: i32) -> Result {
    attach(state, &bound(state, target), point, of_image(state, 2, image, name, level, 0)?)
}

#[doc(alias = "glFramebufferTexture3D{,OES}")]
pub fn texture_3d(
    state: &mut GlState,
    target: Target,
    point: u32,
    image: u32,
    name: u32,
    level: i32,
    layer: i32,
) -> Result {
    attach(state, &bound(state, target), point, of_image(state, 3, image, name, level, layer)?)
}

#[doc(alias = "glFramebufferTextureLayer")]
pub fn texture_layer(state: &mut GlState, target: Target, point: u32, name: u32, level: i32, layer: i32) -> Result {
    attach(state, &bound(state, target), point, of_layer(state, name, level, layer)?)
}

#[doc(alias = "glFramebufferTexture")]
pub fn texture_level(state: &mut GlState, target: Target, point: u32, name: u32, level: i32) -> Result {
    attach(state, &bound(state, target), point, of_level(state, name, level)?)
}
