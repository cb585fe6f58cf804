//! What a framebuffer's points hold, and the commands that attach it.

use mgpipe_core::Format;

use super::object::{DEPTH, Extent, STENCIL};
use super::{Framebuffer, Renderbuffer, Target, bound};
use crate::pixel::surface::plane_shape;
use crate::pixel::{Image, InternalFormat, Storage, Surface};
use crate::prelude::*;
use crate::shell::{Side, Window};
use crate::state::fragment::draw_buffer_count;
use crate::texture::{self, ImageTarget, Texture, TextureTarget};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WindowBuffer {
    Color(Side),
    DepthStencil,
}

#[derive(Clone, PartialEq)]
pub enum Attachment {
    Renderbuffer(Object<Renderbuffer>),
    /// With a level and one layer or face, or else all of them.
    Texture(Object<Texture>, u8, Option<u32>),
    Window(Object<Window>, WindowBuffer),
}

/// What an attachment's image is like at this moment.
#[derive(Clone, Copy)]
pub struct Attached {
    pub format: &'static InternalFormat,
    pub stored: Format,
    pub extent: Extent,
    pub fixed_sample_locations: bool,
    pub layered_target: Option<TextureTarget>,
}

impl Attached {
    fn of(image: &Image) -> Option<Self> {
        let surface = image.surface.as_ref()?;
        let [width, height, _] = surface.level_size();
        Some(Self {
            format: image.format,
            stored: surface.stored,
            extent: Extent { size: [width, height], layers: 0, samples: image.samples },
            fixed_sample_locations: image.fixed_sample_locations,
            layered_target: None,
        })
    }

    fn of_window(window: &Window, buffer: WindowBuffer) -> Option<Self> {
        let visual = window.visual;
        let name = match (buffer, visual.color, visual.has_alpha) {
            (WindowBuffer::DepthStencil, ..) => match (visual.depth_bits, visual.stencil_bits) {
                (0, _) => gl::STENCIL_INDEX8,
                (_, 1..) => gl::DEPTH24_STENCIL8,
                (..=16, 0) => gl::DEPTH_COMPONENT16,
                (25.., 0) => gl::DEPTH_COMPONENT32F,
                _ => gl::DEPTH_COMPONENT24,
            },
            (_, color, true) if color.is_srgb() => gl::SRGB8_ALPHA8,
            (_, color, false) if color.is_srgb() => gl::SRGB8,
            (_, Format::Rgb565Unorm, _) => gl::RGB565,
            (_, Format::Rgb10A2Unorm, _) => gl::RGB10_A2,
            (_, Format::Rgba16Float, _) => gl::RGBA16F,
            (_, _, true) => gl::RGBA8,
            (_, _, false) => gl::RGB8,
        };
        Some(Self {
            format: InternalFormat::named(name)?,
            stored: if buffer == WindowBuffer::DepthStencil { window.depth_stencil.as_ref()?.1 } else { visual.color },
            extent: Extent {
                size: window.size,
                layers: 0,
                samples: if visual.samples > 1 { visual.samples } else { 0 },
            },
            fixed_sample_locations: true,
            layered_target: None,
        })
    }
}

/// The face of a texture's level that a layer is in, and the layer within that face's image.
fn face_and_layer(texture: &Texture, layer: Option<u32>) -> (u8, u32) {
    let layer = layer.unwrap_or(0);
    if texture.target == TextureTarget::Cube { (layer as u8, 0) } else { (0, layer) }
}

impl Attachment {
    pub fn is_of(&self, texture: &Object<Texture>) -> bool {
        matches!(self, Self::Texture(attached, ..) if attached == texture)
    }

    /// Whether it is what a window shows.
    pub fn is_visible(&self) -> bool {
        matches!(self, Self::Window(window, WindowBuffer::Color(side)) if *side == Side::Front || !window.borrow().visual.double_buffered)
    }

    /// None if there is no such image, or it has no texels.
    pub fn describe(&self) -> Option<Attached> {
        match self {
            Self::Renderbuffer(renderbuffer) => Attached::of(renderbuffer.borrow().image.as_ref()?),
            Self::Window(window, buffer) => Attached::of_window(&window.borrow(), *buffer),
            Self::Texture(texture, level, chosen) => {
                let texture = texture.borrow();
                let (face, layer) = face_and_layer(&texture, *chosen);
                let image = texture.image(*level, face)?;
                let (mut attached, layers) = (Attached::of(image)?, texture.target.pipe_size(image.size)[2]);
                if chosen.is_none() {
                    (attached.extent.layers, attached.layered_target) = (layers as u16, Some(texture.target));
                }
                (layer < layers && (chosen.is_some() || texture.is_level_whole(*level))).then_some(attached)
            }
        }
    }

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

/// The points of a framebuffer object that an attachment's name stands for.
pub fn points(ctx: &Context, name: u32) -> Result<std::ops::RangeInclusive<usize>> {
    match name {
        gl::COLOR_ATTACHMENT0..=gl::COLOR_ATTACHMENT31 => {
            let point = (name - gl::COLOR_ATTACHMENT0) as usize;
            require(point < draw_buffer_count(ctx), InvalidOperation("there is no such colour attachment"))?;
            Ok(point..=point)
        }
        gl::DEPTH_ATTACHMENT => Ok(DEPTH..=DEPTH),
        gl::STENCIL_ATTACHMENT => Ok(STENCIL..=STENCIL),
        gl::DEPTH_STENCIL_ATTACHMENT if ctx.has(NOT_ES_2) => Ok(DEPTH..=STENCIL),
        _ => Err(InvalidEnum("unknown attachment")),
    }
}

pub(super) fn attach(
    ctx: &mut Context,
    framebuffer: &Object<Framebuffer>,
    name: u32,
    attachment: Option<Attachment>,
) -> Result {
    let mut framebuffer = framebuffer.borrow_mut();
    require(!framebuffer.is_default, InvalidOperation("the default framebuffer's attachments are fixed"))?;
    for point in points(ctx, name)? {
        ctx.dirty.update(Dirty::FRAMEBUFFER, &mut framebuffer.attachments[point], attachment.clone());
    }
    Ok(())
}

pub(super) fn of_renderbuffer(ctx: &Context, kind: u32, name: u32) -> Result<Option<Attachment>> {
    require(kind == gl::RENDERBUFFER, InvalidEnum("unknown renderbuffer target"))?;
    (name != 0).then(|| super::renderbuffer::named(ctx, name).map(Attachment::Renderbuffer)).transpose()
}

/// An attachment of a texture's level, of which `layer` checks the target and chooses a layer, or all.
fn of_texture(
    ctx: &Context,
    name: u32,
    level: i32,
    layer: impl FnOnce(TextureTarget) -> Result<Option<u32>>,
) -> Result<Option<Attachment>> {
    if name == 0 {
        return Ok(None);
    }
    let texture = texture::named(ctx, name)?;
    let (target, immutable_levels) = (texture.borrow().target, texture.borrow().immutable_levels);
    require(!matches!(target, TextureTarget::Buffer), InvalidOperation("a buffer texture cannot be attached"))?;
    let (layer, level) = (layer(target)?, target.level(ctx, level)?);
    require(
        immutable_levels == 0 || level < immutable_levels || ctx.has(ES),
        InvalidValue("the texture has no such level"),
    )?;
    Ok(Some(Attachment::Texture(texture, level, layer)))
}

fn checked_layer(ctx: &Context, target: TextureTarget, layer: i32) -> Result<Option<u32>> {
    let exists = |&layer: &u32| layer < target.pipe_size(target.largest(ctx.limits()))[2];
    layer.try_into().ok().filter(exists).map(Some).ok_or(InvalidValue("the target has no such layer"))
}

fn has_layers(target: TextureTarget) -> bool {
    target.pipe() != mgpipe_core::resource::Target::Plane
}

/// For the commands that name the image's target, which must have this many dimensions.
fn of_image(
    ctx: &Context,
    dimensions: usize,
    image: u32,
    name: u32,
    level: i32,
    layer: i32,
) -> Result<Option<Attachment>> {
    of_texture(ctx, name, level, |target| {
        let at: ImageTarget = ctx.parse(image)?;
        let is_array = has_layers(at.target) && !matches!(at.target, TextureTarget::Cube | TextureTarget::Volume);
        let face = at.face.filter(|_| !at.is_proxy && !is_array && at.target.dimensions() == dimensions);
        let unsuited =
            if ctx.has(ES) { ImageTarget::UNSUITED } else { InvalidOperation("the command does not take this target") };
        let face = face.ok_or(unsuited)?;
        require(at.target == target, InvalidOperation("the texture has another target"))?;
        checked_layer(ctx, target, layer + i32::from(face))
    })
}

pub(super) fn of_layer(ctx: &Context, name: u32, level: i32, layer: i32) -> Result<Option<Attachment>> {
    of_texture(ctx, name, level, |target| {
        let suits = has_layers(target) && (target != TextureTarget::Cube || ctx.has(DESKTOP));
        require(suits, InvalidOperation("the texture has no layers"))?;
        checked_layer(ctx, target, layer)
    })
}

pub(super) fn of_level(ctx: &Context, name: u32, level: i32) -> Result<Option<Attachment>> {
    require(name == 0 || texture::named(ctx, name).is_ok(), InvalidValue("no texture has this name"))?;
    of_texture(ctx, name, level, |target| Ok((!has_layers(target)).then_some(0)))
}

#[doc(alias = "glFramebufferRenderbuffer")]
pub fn renderbuffer(ctx: &mut Context, target: Target, point: u32, kind: u32, name: u32) -> Result {
    attach(ctx, &bound(ctx, target), point, of_renderbuffer(ctx, kind, name)?)
}

#[doc(alias = "glFramebufferTexture1D")]
pub fn texture_1d(ctx: &mut Context, target: Target, point: u32, image: u32, name: u32, level: i32) -> Result {
    attach(ctx, &bound(ctx, target), point, of_image(ctx, 1, image, name, level, 0)?)
}

#[doc(alias = "glFramebufferTexture2D")]
pub fn texture_2d(ctx: &mut Context, target: Target, point: u32, image: u32, name: u32, level: i32) -> Result {
    attach(ctx, &bound(ctx, target), point, of_image(ctx, 2, image, name, level, 0)?)
}

#[doc(alias = "glFramebufferTexture3D{,OES}")]
pub fn texture_3d(
    ctx: &mut Context,
    target: Target,
    point: u32,
    image: u32,
    name: u32,
    level: i32,
    layer: i32,
) -> Result {
    attach(ctx, &bound(ctx, target), point, of_image(ctx, 3, image, name, level, layer)?)
}

#[doc(alias = "glFramebufferTextureLayer")]
pub fn texture_layer(ctx: &mut Context, target: Target, point: u32, name: u32, level: i32, layer: i32) -> Result {
    attach(ctx, &bound(ctx, target), point, of_layer(ctx, name, level, layer)?)
}

#[doc(alias = "glFramebufferTexture")]
pub fn texture_level(ctx: &mut Context, target: Target, point: u32, name: u32, level: i32) -> Result {
    attach(ctx, &bound(ctx, target), point, of_level(ctx, name, level)?)
}
