//! Textures: their images, the layout of each level, and zeroing on first use.

use super::{description::Description, sharing::Shared};
use crate::{
    Vulkan,
    device::Device,
    error::Checked,
    record::{Allocation, History, Queue, Recorder, Usage},
    translate,
};
use ash::vk::{self, ImageLayout as Layout};
use mgpipe_backend::{Failure, Result};
use mgpipe_core::{
    Handle,
    calls::CreateTexture,
    kind,
    resource::{Aspect, Aspects, Image, Target, TextureShape, TextureUsage},
};

/// What a level holds.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Contents {
    /// Whatever was in the memory, which the client must never see.
    #[default]
    Foreign,
    /// The client's own texels, which it no longer needs.
    Unwanted,
    Defined,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Level {
    pub history: History,
    pub contents: Contents,
}

pub(crate) struct Texture {
    pub raw: vk::Image,
    pub shape: TextureShape,
    pub levels: Vec<Level>,
    pub usage: vk::ImageUsageFlags,
    /// Present if others use the image too.
    pub shared: Option<Box<Shared>>,
    attachment_views: Vec<(Image, vk::ImageView)>,
    memory: ImageMemory,
}

enum ImageMemory {
    Allocated(Allocation),
    External(vk::DeviceMemory),
}

impl Texture {
    pub fn new(device: &Device, queue: &mut Queue, shape: TextureShape) -> Result<Self> {
        let description = Description::of(device, &shape)?;
        let (raw, allocation) = description.with_info(|info| queue.memory.create_image(&info))?;
        Ok(Self::around(raw, ImageMemory::Allocated(allocation), shape, description.usage()))
    }

    /// Takes over an image, and the memory that it has to itself.
    pub fn external(raw: vk::Image, memory: vk::DeviceMemory, shape: TextureShape, usage: vk::ImageUsageFlags) -> Self {
        Self::around(raw, ImageMemory::External(memory), shape, usage)
    }

    fn around(raw: vk::Image, memory: ImageMemory, shape: TextureShape, usage: vk::ImageUsageFlags) -> Self {
        let levels = vec![Level::default(); shape.levels.into()];
        Self { raw, shape, levels, usage, shared: None, attachment_views: Vec::new(), memory }
    }

    /// Copies a level to a texture of the same shape, outside any pass.
    pub fn copy_level(&mut self, device: &Device, recorder: &mut Recorder, level: u8, target: &mut Self) -> Result {
        let from = self.use_level(device, recorder, level, Usage::SOURCE, false)?;
        let to = target.use_level(device, recorder, level, Usage::TARGET, true)?;
        let all = self.locate(level, self.shape.format.aspects(), [0; 3], self.shape.level_size(level));
        let region =
            vk::ImageCopy::default().src_subresource(all.layers).dst_subresource(all.layers).extent(all.extent);
        // SAFETY: the command buffer is outside a pass, and both images are ready and have one shape.
        unsafe { device.cmd_copy_image(recorder.outside()?, self.raw, from, target.raw, to, &[region]) };
        Ok(())
    }

    /// The layout for a draw's use whose best is `optimal`. Only the general layout lets shaders store.
    #[inline]
    pub fn layout(&self, optimal: Layout) -> Layout {
        if self.shape.usage.contains(TextureUsage::STORAGE) { Layout::GENERAL } else { optimal }
    }

    /// Whether a box of `size` is all of `level`.
    pub fn is_covered(&self, level: u8, size: [u32; 3], aspects: Aspects) -> bool {
        size == self.shape.level_size(level) && aspects == self.shape.format.aspects()
    }

    /// Splits a box's z into layers, and an offset and extent, as this texture's shape demands.
    pub fn locate(&self, level: u8, aspects: Aspects, origin: [u32; 3], size: [u32; 3]) -> Located {
        let is_volume = self.shape.target == Target::Volume;
        let ((z, depth), (base_array_layer, layer_count)) =
            if is_volume { ((origin[2], size[2]), (0, 1)) } else { ((0, 1), (origin[2], size[2])) };
        let aspect_mask = translate::aspects(aspects);
        Located {
            layers: vk::ImageSubresourceLayers { aspect_mask, mip_level: level.into(), base_array_layer, layer_count },
            offset: vk::Offset3D { x: origin[0] as i32, y: origin[1] as i32, z: z as i32 },
            extent: vk::Extent3D { width: size[0], height: size[1], depth },
        }
    }

    pub fn range(&self, level: u8) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(translate::aspects(self.shape.format.aspects()))
            .base_mip_level(level.into())
            .level_count(1)
            .layer_count(if self.shape.target == Target::Volume { 1 } else { self.shape.size[2] })
    }

    /// Notes a use of `level`, by the render pass `pass` or else outside any, and gathers the barrier that it needs.
    pub fn note(&mut self, recorder: &mut Recorder, level: u8, usage: Usage, layout: Layout, pass: Option<u64>) {
        if self.shared.is_some() {
            self.note_shared(recorder, level, usage, layout);
        }
        let Level { history, contents } = &mut self.levels[usize::from(level)];
        let old = history.layout;
        *contents = Contents::Defined;
        match history.record(usage, layout, pass) {
            Some(dependency) if old == layout => recorder.barriers.add(dependency),
            Some(dependency) => {
                recorder.barriers.add_transition(dependency, self.raw, self.range(level), [old, layout])
            }
            None => {}
        }
    }

    /// Readies `level` for a transfer, and gives its layout. `covers` says that the transfer writes all of it.
    pub fn use_level(
        &mut self,
        device: &Device,
        recorder: &mut Recorder,
        level: u8,
        usage: Usage,
        covers: bool,
    ) -> Result<Layout> {
        let layout = match usage {
            Usage::SOURCE => Layout::TRANSFER_SRC_OPTIMAL,
            Usage::TARGET => Layout::TRANSFER_DST_OPTIMAL,
            _ => Layout::GENERAL,
        };
        if self.levels[usize::from(level)].history.pins(recorder.pass_number, usage, layout) {
            recorder.split_pass()?;
        }
        if !covers {
            self.zero_if_foreign(device, recorder, level)?;
        }
        self.note(recorder, level, usage, layout, None);
        Ok(layout)
    }

    /// Zeroes `level`, ahead of any open pass, unless something has written it.
    #[inline]
    pub fn zero_if_foreign(&mut self, device: &Device, recorder: &mut Recorder, level: u8) -> Result {
        match self.levels[usize::from(level)].contents {
            Contents::Foreign => self.zero(device, recorder, level),
            _ => Ok(()),
        }
    }

    fn zero(&mut self, device: &Device, recorder: &mut Recorder, level: u8) -> Result {
        let (format, range, layout) = (self.shape.format, [self.range(level)], Layout::TRANSFER_DST_OPTIMAL);
        if format.is_compressed() {
            return self.zero_blocks(device, recorder, level);
        }
        self.note(recorder, level, Usage::TARGET, layout, None);
        let commands = recorder.outside()?;
        // SAFETY: the command buffer is outside a pass, and the level is in this layout.
        unsafe {
            match format.aspects() {
                Aspects::COLOR => device.cmd_clear_color_image(commands, self.raw, layout, &Default::default(), &range),
                _ => device.cmd_clear_depth_stencil_image(commands, self.raw, layout, &Default::default(), &range),
            }
        }
        Ok(())
    }

    /// Compressed images cannot be cleared, so each layer is copied from one slice of zeroes.
    fn zero_blocks(&mut self, device: &Device, recorder: &mut Recorder, level: u8) -> Result {
        let [width, height, depth] = self.shape.level_size(level);
        let bytes = self.shape.format.transfer_size(Aspect::Color, [width, height, 1]);
        let bytes = bytes.and_then(|bytes| u32::try_from(bytes).ok()).ok_or(Failure::OutOfMemory)?;
        let (staging, offset) = recorder.queue.stage(bytes, 16)?;
        staging.zero(offset, bytes);
        let source = staging.raw;
        let slice = |z| self.locate(level, Aspects::COLOR, [0, 0, z], [width, height, 1]).with_buffer(offset);
        let regions: Vec<_> = (0..depth).map(slice).collect();
        let layout = Layout::TRANSFER_DST_OPTIMAL;
        self.note(recorder, level, Usage::TARGET, layout, None);
        // SAFETY: the command buffer is outside a pass, the level is in this layout, and the zeroes fill a slice.
        unsafe { device.cmd_copy_buffer_to_image(recorder.outside()?, source, self.raw, layout, &regions) };
        Ok(())
    }

    /// A view of `image` to draw to.
    pub fn attachment_view(&mut self, device: &Device, image: &Image) -> Result<vk::ImageView> {
        if let Some(&(_, view)) = self.attachment_views.iter().find(|(known, _)| known == image) {
            return Ok(view);
        }
        let layers = u32::from(image.layers.max(1));
        let range = self.range(image.level).base_array_layer(image.first_layer.into()).layer_count(layers);
        let attachment = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
        if !self.usage.intersects(attachment) {
            return Err(Failure::unsupported("drawing to a texture whose own format cannot be attached"));
        }
        let mut usage = vk::ImageViewUsageCreateInfo::default().usage(self.usage & attachment);
        let info = vk::ImageViewCreateInfo::default()
            .image(self.raw)
            .view_type(if layers > 1 { vk::ImageViewType::TYPE_2D_ARRAY } else { vk::ImageViewType::TYPE_2D })
            .format(translate::format(image.format))
            .subresource_range(range)
            .push_next(&mut usage);
        // SAFETY: the server has checked the level, the layers and the format.
        let view = unsafe { device.create_image_view(&info, None) }.checked()?;
        self.attachment_views.push((*image, view));
        Ok(view)
    }

    pub fn retire(self, queue: &mut Queue) {
        self.attachment_views.into_iter().for_each(|(_, view)| queue.retire(view));
        queue.retire(self.raw);
        match self.memory {
            ImageMemory::Allocated(allocation) => queue.retire_memory(allocation),
            ImageMemory::External(memory) => queue.retire(memory),
        }
    }
}

/// A box of texels in Vulkan's terms.
#[derive(Clone, Copy)]
pub(crate) struct Located {
    pub layers: vk::ImageSubresourceLayers,
    pub offset: vk::Offset3D,
    pub extent: vk::Extent3D,
}

impl Located {
    /// A copy to or from tightly packed texels.
    pub fn with_buffer(self, offset: u32) -> vk::BufferImageCopy {
        vk::BufferImageCopy::default()
            .buffer_offset(offset.into())
            .image_subresource(self.layers)
            .image_offset(self.offset)
            .image_extent(self.extent)
    }

    /// Two opposite corners.
    pub fn corners(self) -> [vk::Offset3D; 2] {
        let (vk::Offset3D { x, y, z }, vk::Extent3D { width, height, depth }) = (self.offset, self.extent);
        [self.offset, vk::Offset3D { x: x + width as i32, y: y + height as i32, z: z + depth as i32 }]
    }
}

impl Vulkan {
    pub(crate) fn add_texture(&mut self, &CreateTexture { texture, shape }: &CreateTexture) -> Result {
        self.recorder.pace()?;
        self.textures.insert(texture, Texture::new(&self.device, &mut self.recorder.queue, shape)?);
        Ok(())
    }

    pub(crate) fn remove_texture(&mut self, handle: Handle<kind::Texture>) {
        let Some(texture) = self.textures.remove(handle) else { return };
        if !texture.attachment_views.is_empty() {
            self.forget_framebuffers_of(handle);
        }
        texture.retire(&mut self.recorder.queue);
    }
}
