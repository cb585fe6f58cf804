//! Copies of texels, bit for bit.

use super::{Contents, buffer::read_back, texture::Located};
use crate::{
    Vulkan,
    record::{Upload, Usage},
};
use ash::vk;
use mgpipe_backend::Result;
use mgpipe_core::{
    Bulk, Format, Handle,
    calls::{CopyBufferToTexture, CopyTexture, CopyTextureToBuffer, InvalidateImage},
    kind,
    resource::{Aspect, Aspects, BufferImage, Region, Target},
};

/// One side of a transfer between textures.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub texture: Handle<kind::Texture>,
    pub level: u8,
    pub origin: [u32; 3],
    pub size: [u32; 3],
}

/// One side of a transfer, ready for its command.
pub(super) struct Ready {
    pub image: vk::Image,
    pub layout: vk::ImageLayout,
    pub place: Located,
}

impl From<&Region> for Side {
    fn from(region: &Region) -> Self {
        Self { texture: region.texture, level: region.level, origin: region.origin, size: region.size }
    }
}

impl Vulkan {
    pub(super) fn ready(&mut self, side: Side, aspects: Aspects, usage: Usage) -> Result<Ready> {
        let texture = &mut self.textures[side.texture];
        let covers = usage == Usage::TARGET && texture.is_covered(side.level, side.size, aspects);
        let layout = texture.use_level(&self.device, &mut self.recorder, side.level, usage, covers)?;
        Ok(Ready { image: texture.raw, layout, place: texture.locate(side.level, aspects, side.origin, side.size) })
    }

    /// Readies a source and a target, which may share a level, and gives the command buffer to use.
    pub(super) fn ready_pair(
        &mut self,
        from: Side,
        to: Side,
        aspects: Aspects,
    ) -> Result<(vk::CommandBuffer, Ready, Ready)> {
        let (source, target) = if (from.texture, from.level) == (to.texture, to.level) {
            let target = self.ready(to, aspects, Usage::SOURCE.and(Usage::TARGET))?;
            let place = self.textures[from.texture].locate(from.level, aspects, from.origin, from.size);
            (Ready { place, ..target }, target)
        } else {
            (self.ready(from, aspects, Usage::SOURCE)?, self.ready(to, aspects, Usage::TARGET)?)
        };
        Ok((self.recorder.outside()?, source, target))
    }

    pub(crate) fn write_to_texture(&mut self, region: &Region, bytes: Bulk<'_>) -> Result {
        if bytes.is_empty() {
            return Ok(());
        }
        self.recorder.pace()?;
        let texture = &self.textures[region.texture];
        let format = texture.shape.format;
        let upload = Upload {
            target: texture.raw,
            region: texture.locate(region.level, region.aspect.into(), region.origin, region.size).with_buffer(0),
            bytes,
            texel_bytes: if format.is_compressed() { 0 } else { format.transfer_bytes(region.aspect) },
            level_width: texture.shape.level_size(region.level)[0],
        };
        let is_wanted = texture.levels[usize::from(region.level)].contents == Contents::Defined;
        if !(is_wanted && self.recorder.can_gather(&upload)) {
            let target = self.ready(region.into(), region.aspect.into(), Usage::TARGET)?;
            self.recorder.start_gathering(target.image, target.layout)?;
        }
        self.recorder.gather(&upload)
    }

    pub(crate) fn read_from_texture(&mut self, region: &Region, bytes: &mut [u8]) -> Result {
        if bytes.is_empty() {
            return Ok(());
        }
        let layout = self.textures[region.texture].levels[usize::from(region.level)].history.layout;
        let source = self.ready(region.into(), region.aspect.into(), Usage::SOURCE)?;
        let texture = &mut self.textures[region.texture];
        read_back(&self.device, &mut self.recorder, bytes, |device, recorder, target| {
            let copy = [source.place.with_buffer(0)];
            // SAFETY: the command buffer is outside a pass, both sides are ready, and the buffer holds the region.
            unsafe { device.cmd_copy_image_to_buffer(recorder.outside()?, source.image, source.layout, target, &copy) };
            // What was being drawn to will be again. Turned back now, it needs no barrier ahead of the next pass.
            let usage = match layout {
                vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL => Usage::COLOR,
                vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL => Usage::DEPTH_STENCIL,
                _ => return Ok(()),
            };
            texture.note(recorder, region.level, usage, layout, None);
            Ok(())
        })?;
        if region.aspect == Aspect::Depth && self.textures[region.texture].shape.format.info().depth_bits == 24 {
            // Vulkan leaves the byte above 24-bit depth undefined.
            bytes.iter_mut().skip(3).step_by(4).for_each(|byte| *byte = 0);
        }
        Ok(())
    }

    pub(crate) fn copy_from_buffer(&mut self, call: &CopyBufferToTexture) -> Result {
        self.recorder.pace()?;
        let format = self.textures[call.target.texture].shape.format;
        let target = self.ready((&call.target).into(), Aspects::COLOR, Usage::TARGET)?;
        let storage = &mut self.buffers[call.source.buffer].storage;
        self.recorder.use_storage(storage, Usage::SOURCE)?;
        let commands = self.recorder.outside()?;
        let copies = strided_copies(target.place, &call.source, format);
        // SAFETY: the command buffer is outside a pass, both sides are ready, and the server has checked the ranges.
        unsafe { self.device.cmd_copy_buffer_to_image(commands, storage.raw, target.image, target.layout, &copies) };
        Ok(())
    }

    pub(crate) fn copy_to_buffer(&mut self, call: &CopyTextureToBuffer) -> Result {
        self.recorder.pace()?;
        let format = self.textures[call.source.texture].shape.format;
        let source = self.ready((&call.source).into(), Aspects::COLOR, Usage::SOURCE)?;
        let ([width, height, depth], BufferImage { offset, row_bytes, slice_bytes, .. }) =
            (call.source.size, call.target);
        let end = offset + (depth - 1) * slice_bytes + (height - 1) * row_bytes + width * format.info().block_bytes;
        let buffer = &mut self.buffers[call.target.buffer];
        buffer.use_as_target(&mut self.recorder, offset..end)?;
        let commands = self.recorder.outside()?;
        let copies = strided_copies(source.place, &call.target, format);
        // SAFETY: the command buffer is outside a pass, both sides are ready, and the server has checked the ranges.
        unsafe {
            self.device.cmd_copy_image_to_buffer(commands, source.image, source.layout, buffer.storage.raw, &copies)
        };
        Ok(())
    }

    pub(crate) fn copy_between_textures(&mut self, call: &CopyTexture) -> Result {
        let format = self.textures[call.source.texture].shape.format;
        let target = call.target_region(format, &self.textures[call.target].shape);
        self.recorder.pace()?;
        self.copy_texels((&call.source).into(), (&target).into(), format.aspects())
    }

    pub(super) fn copy_texels(&mut self, from: Side, to: Side, aspects: Aspects) -> Result {
        let is_volume = |side: Side| self.textures[side.texture].shape.target == Target::Volume;
        // Between a volume and an array, the extent's depth counts the array's layers too.
        let depth = if is_volume(from) || is_volume(to) { from.size[2] } else { 1 };
        let (commands, source, target) = self.ready_pair(from, to, aspects)?;
        let copy = vk::ImageCopy {
            src_subresource: source.place.layers,
            src_offset: source.place.offset,
            dst_subresource: target.place.layers,
            dst_offset: target.place.offset,
            extent: vk::Extent3D { depth, ..source.place.extent },
        };
        // SAFETY: the command buffer is outside a pass, both sides are ready, and the server has checked the boxes.
        unsafe {
            self.device.cmd_copy_image(commands, source.image, source.layout, target.image, target.layout, &[copy])
        };
        Ok(())
    }

    /// Lets the next pass skip loading a level, if all of it is unwanted.
    pub(crate) fn invalidate(&mut self, &InvalidateImage { image, aspects, .. }: &InvalidateImage) {
        let texture = &mut self.textures[image.texture];
        let [width, height, _] = texture.shape.level_size(image.level);
        let is_whole = texture.is_covered(image.level, [width, height, image.layers.max(1).into()], aspects);
        let level = &mut texture.levels[usize::from(image.level)];
        // Later draws of a pass that already uses the level would not be noticed.
        if is_whole && level.contents == Contents::Defined && !level.history.is_used_in(self.recorder.pass_number) {
            level.contents = Contents::Unwanted;
        }
    }
}

/// One copy for each slice, since Vulkan counts the distance between slices in whole rows.
fn strided_copies(place: Located, buffer: &BufferImage, format: Format) -> Vec<vk::BufferImageCopy> {
    let is_volume = place.layers.layer_count == 1;
    let row_texels = (buffer.row_bytes / format.info().block_bytes).max(place.extent.width);
    let slice = |index: u32| {
        let mut slice = place;
        (slice.extent.depth, slice.layers.layer_count) = (1, 1);
        if is_volume {
            slice.offset.z += index as i32
        } else {
            slice.layers.base_array_layer += index
        }
        slice.with_buffer(buffer.offset + index * buffer.slice_bytes).buffer_row_length(row_texels)
    };
    (0..place.extent.depth * place.layers.layer_count).map(slice).collect()
}
