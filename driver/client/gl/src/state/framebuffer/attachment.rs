//! What a framebuffer's attachment points hold, and what their images are like.

use mgpipe_core::Format;
use mgpipe_core::resource::Target;

use super::object::Extent;
use super::renderbuffer::Renderbuffer;
use crate::state::pixel::format::{InternalFormat, Part};
use crate::state::pixel::surface::Image;
use crate::state::prelude::*;
use crate::state::texture::object::Texture;
use crate::state::texture::target::TextureTarget;
use crate::state::window::{Side, Window};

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

    pub fn of_window(window: &Window, buffer: WindowBuffer) -> Option<Self> {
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
pub fn face_and_layer(texture: &Texture, layer: Option<u32>) -> (u8, u32) {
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

    /// ES draws above a mutable texture's base level only if its mipmaps are complete, and to 10 or 32 bits a channel
    /// only if the format is sized.
    pub fn suits_es(&self) -> bool {
        let Self::Texture(texture, level, layer) = self else { return true };
        let texture = texture.borrow();
        let lacks_size =
            |image: &Image| image.requested != image.format.name && matches!(image.format.bits(Part::Red), 10 | 32);
        let is_complete = || texture.chain().is_some_and(|levels| texture.has_levels(levels));
        (texture.immutable_levels > 0 || *level <= texture.base_level() || is_complete())
            && !texture.image(*level, face_and_layer(&texture, *layer).0).is_some_and(lacks_size)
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
}

pub fn has_layers(target: TextureTarget) -> bool {
    target.pipe_target() != Target::Plane
}
