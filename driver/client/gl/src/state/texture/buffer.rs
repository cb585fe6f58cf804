//! The range of a buffer that a buffer texture reads, and the format of its texels.

use mgpipe_core::Format;
use mgpipe_core::resource::Channel;
use mgpipe_glsl::Emulation;

use super::emulation::Emulated;
use crate::state::buffer::Indexed;
use crate::state::pixel::format::{Base, InternalFormat};
use crate::state::pixel::surface::Image;
use crate::state::prelude::*;

/// A pipe view of a buffer, which it keeps alive.
pub struct View {
    pub call: calls::CreateBufferView,
    pub view: Owned<kind::View>,
    pub _buffer: Owned<kind::Buffer>,
}

impl View {
    pub fn handle(&self) -> Handle<kind::View> {
        self.view.handle()
    }
}

/// The part of a buffer that a texture reads.
#[derive(Default)]
pub struct Source {
    pub bytes: Indexed,
    pub format: Option<(&'static InternalFormat, Format)>,
    /// For samplers, and for images.
    pub views: [Option<View>; 2],
}

impl Source {
    /// The whole texels that exist now.
    pub fn texels(&self, state: &GlState, format: Format) -> u32 {
        (self.bytes.range().size / format.info().block_bytes).min(state.limits().buffer_view_texels)
    }

    /// What a shader must do to the texels of a format that has alpha, luminance or intensity, which devices lack.
    pub fn emulated(&self) -> Option<Emulated> {
        use Channel::*;
        let channels = match self.format?.0.base {
            Base::Alpha => [Zero, Zero, Zero, Red],
            Base::LuminanceAlpha => [Red, Red, Red, Green],
            base @ (Base::Luminance | Base::Intensity) => base.sampled(),
            _ => return None,
        };
        let how = Emulation::Swizzle(channels.map(|channel| channel as u8));
        Some(Emulated { how, constants: Default::default(), border_texels: None })
    }

    pub fn written_by_device(&self) {
        self.bytes.buffer.iter().for_each(|buffer| buffer.borrow_mut().written_by_device());
    }

    /// What the queries of a level describe.
    pub fn image(&self, state: &GlState) -> Option<Image> {
        let (format, stored) = self.format.filter(|_| self.bytes.buffer.is_some())?;
        Some(Image::new([self.texels(state, stored), 1, 1], format.name, format))
    }

    pub fn buffer_name(&self) -> u32 {
        name_of(&self.bytes.buffer)
    }

    pub fn format_name(&self, api: Api) -> u32 {
        let initial = if api == Api::Compatibility { gl::LUMINANCE8 } else { gl::R8 };
        self.format.map_or(initial, |format| format.0.name)
    }

    pub fn parameter(&self, name: u32) -> Option<Value> {
        Some(match name {
            gl::TEXTURE_BUFFER_DATA_STORE_BINDING => self.buffer_name().into(),
            gl::TEXTURE_BUFFER_OFFSET => self.bytes.offset.into(),
            gl::TEXTURE_BUFFER_SIZE if self.bytes.size == 0 => self.bytes.range().size.into(),
            gl::TEXTURE_BUFFER_SIZE => self.bytes.size.into(),
            _ => return None,
        })
    }
}
