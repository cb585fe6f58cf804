//! Textures and buffers as shaders see them.

use crate::{
    Vulkan,
    device::Device,
    error::Checked,
    record::{Queue, Recorder, Usage},
    resource::{Buffer, Texture},
    translate,
};
use ash::vk;
use mgpipe_backend::Result;
use mgpipe_core::{
    Format,
    calls::{CreateBufferView, CreateTextureView},
    resource::{self, BufferRange, IDENTITY},
};
use std::ops::Range;

pub(crate) enum View {
    Texture(TextureView),
    Buffer(BufferView),
}

pub(crate) struct TextureView {
    pub state: resource::TextureView,
    raw: vk::ImageView,
    /// The latest render pass that the levels were readied for, and the stages that may sample them in it.
    pub sampled: (u64, vk::PipelineStageFlags),
    /// What a descriptor names in that pass.
    pub described: (vk::ImageView, vk::ImageLayout),
    /// A copy of the texture and this view of it, since Vulkan forbids sampling what a pass draws to.
    snapshot: Option<Box<(Texture, vk::ImageView)>>,
}

impl TextureView {
    pub fn levels(&self) -> Range<u8> {
        self.state.first_level..self.state.first_level + self.state.levels
    }

    /// Follows its texture to another image. No pass may be open.
    pub fn renew(&mut self, device: &Device, queue: &mut Queue, texture: &Texture) -> Result {
        queue.retire(std::mem::replace(&mut self.raw, create_view(device, texture, &self.state)?));
        (self.sampled, self.described) = Default::default();
        Ok(())
    }

    /// Readies the levels for the open pass. Gives `false` if the draw needs a new one.
    pub fn claim(
        &mut self,
        device: &Device,
        recorder: &mut Recorder,
        texture: &mut Texture,
        usage: Usage,
        insist: bool,
    ) -> Result<bool> {
        let (pass, layout) = (recorder.pass_number, texture.layout(vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL));
        for level in self.levels() {
            if !insist && texture.levels[usize::from(level)].history.splits(pass, usage, layout) {
                return Ok(false);
            }
            texture.zero_if_foreign(device, recorder, level)?;
            texture.note(recorder, level, usage, layout, Some(pass));
        }
        (self.sampled, self.described) = ((pass, usage.stages), (self.raw, layout));
        Ok(true)
    }

    /// Copies the levels, and has the next pass sample the copy from `stages`. No pass may be open.
    pub fn take_snapshot(
        &mut self,
        device: &Device,
        recorder: &mut Recorder,
        texture: &mut Texture,
        stages: vk::PipelineStageFlags,
    ) -> Result {
        let levels = self.levels();
        let (copy, view) = match &mut self.snapshot {
            Some(snapshot) => &mut **snapshot,
            empty => {
                let copy = Texture::new(device, &mut recorder.queue, texture.shape)?;
                match create_view(device, &copy, &self.state) {
                    Ok(view) => &mut **empty.insert(Box::new((copy, view))),
                    Err(failure) => {
                        copy.retire(&mut recorder.queue);
                        return Err(failure);
                    }
                }
            }
        };
        let (pass, layout) = (recorder.pass_number, copy.layout(vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL));
        for level in levels {
            texture.copy_level(device, recorder, level, copy)?;
            copy.note(recorder, level, Usage { stages, access: vk::AccessFlags::SHADER_READ }, layout, Some(pass));
        }
        (self.sampled, self.described) = ((pass, stages), (*view, layout));
        Ok(())
    }
}

fn create_view(device: &Device, texture: &Texture, state: &resource::TextureView) -> Result<vk::ImageView> {
    let mut usage = vk::ImageUsageFlags::SAMPLED;
    if device.supports(state.format, vk::FormatFeatureFlags::STORAGE_IMAGE) {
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
    unsafe { device.create_image_view(&info, None) }.checked()
}

pub(crate) struct BufferView {
    pub range: BufferRange,
    format: Format,
    /// The Vulkan view, and the buffer's count of renames when it was made.
    current: Option<(vk::BufferView, u32)>,
    /// What that is a view of, if shaders cannot store to the format.
    alias: Option<vk::Buffer>,
}

impl BufferView {
    /// The view of the buffer's present storage.
    pub fn raw(&mut self, device: &Device, queue: &mut Queue, buffer: &Buffer) -> Result<vk::BufferView> {
        if let Some((raw, _)) = self.current.filter(|&(_, renames)| renames == buffer.renames) {
            return Ok(raw);
        }
        self.retire(queue);
        let features = device.format_features[self.format as usize].buffer_features;
        if !features.contains(vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER) {
            self.alias = buffer.storage.alias_for_sampling(device)?;
        }
        let texel_bytes = self.format.info().block_bytes;
        let texels = (self.range.size / texel_bytes).clamp(1, device.limits().max_texel_buffer_elements);
        let info = vk::BufferViewCreateInfo::default()
            .buffer(self.alias.unwrap_or(buffer.storage.raw))
            .format(translate::format(self.format))
            .offset(self.range.offset.into())
            .range((texels * texel_bytes).into());
        // SAFETY: the server has checked the format, the alignment and the range.
        let raw = unsafe { device.create_buffer_view(&info, None) }.checked()?;
        self.current = Some((raw, buffer.renames));
        Ok(raw)
    }

    fn retire(&mut self, queue: &mut Queue) {
        self.current.take().into_iter().for_each(|(raw, _)| queue.retire(raw));
        self.alias.take().into_iter().for_each(|alias| queue.retire(alias));
    }
}

impl View {
    pub fn retire(self, queue: &mut Queue) {
        match self {
            Self::Texture(view) => {
                queue.retire(view.raw);
                if let Some((copy, view)) = view.snapshot.map(|snapshot| *snapshot) {
                    queue.retire(view);
                    copy.retire(queue);
                }
            }
            Self::Buffer(mut view) => view.retire(queue),
        }
    }
}

impl Vulkan {
    pub(crate) fn add_texture_view(&mut self, &CreateTextureView { view, state }: &CreateTextureView) -> Result {
        let raw = create_view(&self.device, &self.textures[state.texture], &state)?;
        let made =
            TextureView { state, raw, sampled: Default::default(), described: Default::default(), snapshot: None };
        self.views.insert(view, View::Texture(made));
        Ok(())
    }

    pub(crate) fn add_buffer_view(&mut self, call: &CreateBufferView) {
        let made = BufferView { range: call.range, format: call.format, current: None, alias: None };
        self.views.insert(call.view, View::Buffer(made));
    }
}
