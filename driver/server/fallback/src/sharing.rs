//! Textures in memory that others share, and the video frames among them, which no shader of a client's can read.

use crate::{
    Fallback,
    objects::{image, plane},
    pass::Canvas,
    shaders::Variant,
};
use mgpipe_backend::{Failure, Result, Share};
use mgpipe_core::{
    Handle,
    calls::{ConvertVideo, ImportTexture, PlaceTexture},
    kind,
    resource::*,
    sharing::Component,
    state::TextureBinding,
};
use std::os::fd::OwnedFd;
use zerocopy::IntoBytes;

/// The block of that name in video.frag.
#[derive(IntoBytes)]
#[repr(C)]
struct Constants {
    places: [[[f32; 2]; 2]; 3],
    channels: [[f32; 4]; 3],
    matrix: [[f32; 4]; 3],
}

impl Fallback {
    /// The back end's own calls. Those that make a texture must go through this layer's.
    pub fn share(&mut self) -> Result<&mut dyn Share> {
        self.inner.sharer().ok_or(Failure::unsupported("the device shares nothing"))
    }

    /// The shape of the texture that a call makes.
    pub fn imported_shape(&self, call: &ImportTexture) -> TextureShape {
        plane(self.inner.capabilities().imported_format(call.format), call.size, 1)
    }

    /// See [`Share::import_texture`].
    pub fn import_texture(&mut self, call: &ImportTexture, dma_buf: OwnedFd) -> Result {
        let shape = self.imported_shape(call);
        self.share()?.import_texture(call, shape, dma_buf).map(|()| self.shapes.insert(call.texture, shape))
    }

    /// See [`Share::place_texture`].
    pub fn place_texture(&mut self, call: &PlaceTexture, memory: OwnedFd) -> Result {
        self.share()?.place_texture(call, memory).map(|()| self.shapes.insert(call.texture, call.shape))
    }

    /// Draws a video frame. The components' formats can be filtered, and the target's drawn to.
    pub fn convert_video(&mut self, call: &ConvertVideo) -> Result {
        self.count("fallback.video");
        self.convert_with(call, &[])
    }

    /// `views` are those of the first components.
    fn convert_with(&mut self, call: &ConvertVideo, views: &[Handle<kind::View>]) -> Result {
        if let Some(&Component { texture, .. }) = call.components.get(views.len()) {
            let format = self.shapes[texture].format;
            let view = TextureView { texture, layers: 1, swizzle: IDENTITY, format, levels: 1, ..Default::default() };
            return self.with_view(view, |layer, view| layer.convert_with(call, &[views, &[view]].concat()));
        }
        let TextureShape { size: [width, height, _], format, .. } = self.shapes[call.target];
        let rectangle = Rectangle { x: 0, y: 0, width, height };
        let canvas = Canvas { image: image(call.target, format, 0, 0), aspect: Aspect::Color, rectangle };
        let sampler = self.sampler(Filter::Linear)?;
        let constants = Constants {
            places: call.components.map(|component| [component.scale, component.offset]),
            channels: call.components.map(|component| IDENTITY.map(|channel| (channel == component.channel).into())),
            matrix: call.matrix,
        };
        let words: [u32; size_of::<Constants>() / 4] = zerocopy::transmute!(constants);
        let bindings: Vec<_> = views.iter().map(|&view| TextureBinding { view, sampler }).collect();
        let mut state = self.prepare(Variant::VIDEO, canvas, u8::MAX, 0)?;
        state.textures[..bindings.len()].copy_from_slice(&bindings);
        self.cover(&state, &words)
    }
}
