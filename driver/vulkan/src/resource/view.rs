//! Textures and buffers as shaders see them.

use crate::{Vulkan, device::Device, error::Checked, record::Queue, resource::Buffer, translate};
use ash::vk;
use mgpipe_backend::Result;
use mgpipe_core::{
    Format, Handle,
    calls::{CreateBufferView, CreateTextureView},
    kind,
    resource::{BufferRange, IDENTITY},
};
use std::ops::Range;

pub(crate) enum View {
    Texture(TextureView),
    Buffer(BufferView),
}

pub(crate) struct TextureView {
    pub raw: vk::ImageView,
    pub texture: Handle<kind::Texture>,
    pub levels: Range<u8>,
    /// The latest render pass that the levels were readied for, by which stages, and in which layout.
    pub sampled: (u64, vk::PipelineStageFlags, vk::ImageLayout),
}

pub(crate) struct BufferView {
    pub range: BufferRange,
    format: Format,
    /// The Vulkan view, and the buffer's count of renames when it was made.
    current: Option<(vk::BufferView, u32)>,
}

impl BufferView {
    /// The view of the buffer's present storage.
    pub fn raw(&mut self, device: &Device, queue: &mut Queue, buffer: &Buffer) -> Result<vk::BufferView> {
        if let Some((stale, _)) = self.current.take_if(|(_, renames)| *renames != buffer.renames) {
            queue.retire(stale);
        }
        if let Some((raw, _)) = self.current {
            return Ok(raw);
        }
        let texel_bytes = self.format.info().block_bytes;
        let texels = (self.range.size / texel_bytes).clamp(1, device.limits().max_texel_buffer_elements);
        let info = vk::BufferViewCreateInfo::default()
            .buffer(buffer.storage.raw)
            .format(translate::format(self.format))
            .offset(self.range.offset.into())
            .range((texels * texel_bytes).into());
        // SAFETY: the server has checked the format, the alignment and the range.
        let raw = unsafe { device.create_buffer_view(&info, None) }.checked()?;
        self.current = Some((raw, buffer.renames));
        Ok(raw)
    }
}

impl View {
    pub fn retire(self, queue: &mut Queue) {
        match self {
            Self::Texture(view) => queue.retire(view.raw),
            Self::Buffer(view) => view.current.into_iter().for_each(|(raw, _)| queue.retire(raw)),
        }
    }
}

impl Vulkan {
    pub(crate) fn add_texture_view(&mut self, &CreateTextureView { view, state }: &CreateTextureView) -> Result {
        let texture = &self.textures[state.texture];
        let mut usage = vk::ImageUsageFlags::SAMPLED;
        if self.device.supports(state.format, vk::FormatFeatureFlags::STORAGE_IMAGE) {
            usage |= texture.usage & vk::ImageUsageFlags::STORAGE;
        }
        let mut usage = vk::ImageViewUsageCreateInfo::default().usage(usage);
        let [r, g, b, a] =
            if state.swizzle == IDENTITY { Default::default() } else { state.swizzle.map(translate::channel) };
        let info = vk::ImageViewCreateInfo::default()
            .image(texture.raw)
            .view_type(translate::view_type(state.target))
            .format(translate::format(state.format))
            .components(vk::ComponentMapping { r, g, b, a })
            .subresource_range(vk::ImageSubresourceRange {
                aspect_mask: translate::aspects(state.aspect),
                base_mip_level: state.first_level.into(),
                level_count: state.levels.into(),
                base_array_layer: state.first_layer.into(),
                layer_count: state.layers.into(),
            })
            .push_next(&mut usage);
        // SAFETY: the server has checked the view against its texture.
        let raw = unsafe { self.device.create_image_view(&info, None) }.checked()?;
        let levels = state.first_level..state.first_level + state.levels;
        let made = TextureView { raw, texture: state.texture, levels, sampled: Default::default() };
        self.views.insert(view, View::Texture(made));
        Ok(())
    }

    pub(crate) fn add_buffer_view(&mut self, call: &CreateBufferView) {
        self.views
            .insert(call.view, View::Buffer(BufferView { range: call.range, format: call.format, current: None }));
    }
}
