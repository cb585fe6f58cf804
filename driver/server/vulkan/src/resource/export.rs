//! Images in dma-bufs of the device's own making, and a window's buffers among them.

use super::{Contents, Texture, description::Description};
use crate::{Vulkan, device::Device, error::Checked};
use ash::{ext, vk};
use mgpipe_backend::{Export, ExportedTexture, Failure, Reader, Result};
use mgpipe_core::{
    Handle,
    calls::CreateTexture,
    kind,
    resource::{ImageLayout, LINEAR_MODIFIER, TextureShape},
};
use std::os::fd::{FromRawFd, OwnedFd};

pub(super) const DMA_BUF: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::DMA_BUF_EXT;
const MEMORY_PLANES: [vk::ImageAspectFlags; 4] = [
    vk::ImageAspectFlags::MEMORY_PLANE_0_EXT,
    vk::ImageAspectFlags::MEMORY_PLANE_1_EXT,
    vk::ImageAspectFlags::MEMORY_PLANE_2_EXT,
    vk::ImageAspectFlags::MEMORY_PLANE_3_EXT,
];
/// Every GPU reads rows that are a multiple of 256 bytes apart, whichever has made them.
const LINEAR_ROW_TEXELS: u32 = 64;

/// The layouts that an image may have.
pub(super) enum Tiling {
    /// Those of these modifiers, of which the driver chooses one.
    Modifiers(Vec<vk::DrmFormatModifierPropertiesEXT>),
    /// A linear one, which the reader knows by this modifier.
    Linear(u64),
}

fn can_be_blitted_to(features: vk::FormatFeatureFlags) -> bool {
    features.contains(vk::FormatFeatureFlags::BLIT_DST | vk::FormatFeatureFlags::TRANSFER_DST)
}

impl Device {
    /// The modifiers of a format, and its features when linear.
    pub(super) fn layouts(
        &self,
        format: vk::Format,
    ) -> (Vec<vk::DrmFormatModifierPropertiesEXT>, vk::FormatFeatureFlags) {
        let ask = |list: &mut vk::DrmFormatModifierPropertiesListEXT<'_>| {
            let all = vk::FormatProperties2::default();
            let mut all = if self.has.format_modifiers { all.push_next(list) } else { all };
            // SAFETY: the list is asked for only with its extension, and has the room that it states.
            unsafe { self.instance.raw.get_physical_device_format_properties2(self.physical, format, &mut all) };
            all.format_properties.linear_tiling_features
        };
        let mut counted = vk::DrmFormatModifierPropertiesListEXT::default();
        let linear = ask(&mut counted);
        let mut modifiers = vec![Default::default(); counted.drm_format_modifier_count as usize];
        if !modifiers.is_empty() {
            ask(&mut vk::DrmFormatModifierPropertiesListEXT::default().drm_format_modifier_properties(&mut modifiers));
        }
        (modifiers, linear)
    }

    /// The best that both the device and `reader` can do for a window's buffer.
    fn choose_tiling(&self, plain: Description, reader: &Reader<'_>) -> Option<(Description, Tiling)> {
        let is_elsewhere = reader.is_elsewhere(&self.has.drm_nodes);
        let info = plain.info.usage(vk::ImageUsageFlags::TRANSFER_DST).flags(Default::default());
        let (mut linear, mut modified) = (Description { info, twins: None }, Description { info, twins: None });
        (linear.info.tiling, modified.info.tiling) =
            (vk::ImageTiling::LINEAR, vk::ImageTiling::DRM_FORMAT_MODIFIER_EXT);
        linear.info.extent.width = info.extent.width.next_multiple_of(LINEAR_ROW_TEXELS);
        if is_elsewhere {
            modified.info.extent = linear.info.extent;
        }
        let can_export = |description: &Description, modifier| {
            description.sharing(self, DMA_BUF, modifier).contains(vk::ExternalMemoryFeatureFlags::EXPORTABLE)
        };
        let (mut modifiers, linear_features) = self.layouts(info.format);
        modifiers.retain(|offer| {
            let modifier = offer.drm_format_modifier;
            reader.modifiers.contains(&modifier)
                && (modifier == LINEAR_MODIFIER || !is_elsewhere)
                && can_be_blitted_to(offer.drm_format_modifier_tiling_features)
                && can_export(&modified, Some(modifier))
        });
        if !modifiers.is_empty() {
            return Some((modified, Tiling::Modifiers(modifiers)));
        }
        let modifier = reader.linear_modifier()?;
        (can_be_blitted_to(linear_features) && can_export(&linear, None)).then_some((linear, Tiling::Linear(modifier)))
    }

    /// Makes a texture in a dma-buf of its own. Another GPU cannot be sure to reach this one's memory.
    pub(super) fn create_exported(
        &self,
        shape: TextureShape,
        (description, tiling): (Description, Tiling),
        is_for_another_gpu: bool,
    ) -> Result<(Texture, OwnedFd, ImageLayout)> {
        let offers: &[_] = if let Tiling::Modifiers(offers) = &tiling { offers } else { &[] };
        let modifiers: Vec<_> = offers.iter().map(|offer| offer.drm_format_modifier).collect();
        let mut list = vk::ImageDrmFormatModifierListCreateInfoEXT::default().drm_format_modifiers(&modifiers);
        let list = (!modifiers.is_empty()).then_some(&mut list as _);
        let (image, memory) = description.create_external(self, (DMA_BUF, 0), list, |image, needs| {
            let types = self.memory_types(needs.memory_type_bits, !is_for_another_gpu);
            let index = *types.first().ok_or(Failure::OutOfMemory)?;
            let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().image(image);
            let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(DMA_BUF);
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
            // SAFETY: the memory suits the image.
            unsafe { self.allocate_memory(&info.push_next(&mut dedicated).push_next(&mut export), None) }.checked()
        })?;
        // SAFETY: the image and its memory were made for this, and nothing has used them.
        let (descriptor, layout) = unsafe {
            self.export(image, memory, &tiling).inspect_err(|_| {
                self.destroy_image(image, None);
                self.free_memory(memory, None);
            })?
        };
        Ok((Texture::external(image, memory, shape, description.usage()), descriptor, layout))
    }

    /// # Safety
    /// The image is bound to the memory, and both were made for export.
    unsafe fn export(
        &self,
        image: vk::Image,
        memory: vk::DeviceMemory,
        tiling: &Tiling,
    ) -> Result<(OwnedFd, ImageLayout)> {
        // SAFETY: passed on to the caller. Each extension's function is used only with it, and the descriptor is new.
        unsafe {
            let (modifier, aspects) = match tiling {
                Tiling::Linear(modifier) => (*modifier, &[vk::ImageAspectFlags::COLOR][..]),
                Tiling::Modifiers(offers) => {
                    let mut chosen = vk::ImageDrmFormatModifierPropertiesEXT::default();
                    let functions = ext::image_drm_format_modifier::Device::new(&self.instance.raw, self);
                    functions.get_image_drm_format_modifier_properties(image, &mut chosen).checked()?;
                    let offer = offers.iter().find(|offer| offer.drm_format_modifier == chosen.drm_format_modifier);
                    let aspects = offer.and_then(|it| MEMORY_PLANES.get(..it.drm_format_modifier_plane_count as usize));
                    (chosen.drm_format_modifier, aspects.ok_or(Failure::unsupported("the driver's own modifier"))?)
                }
            };
            let heeds_fences = self.heeds_fences();
            let mut layout = ImageLayout { modifier, planes: aspects.len() as u32, heeds_fences, ..Default::default() };
            for (index, &aspect) in aspects.iter().enumerate() {
                let plane =
                    self.get_image_subresource_layout(image, vk::ImageSubresource::default().aspect_mask(aspect));
                (layout.offsets[index], layout.strides[index]) = (plane.offset as u32, plane.row_pitch as u32);
            }
            let info = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(DMA_BUF);
            Ok((OwnedFd::from_raw_fd(self.external_memory.get_memory_fd(&info).checked()?), layout))
        }
    }
}

impl Export for Vulkan {
    fn export_texture(
        &mut self,
        &CreateTexture { texture, shape }: &CreateTexture,
        reader: &Reader<'_>,
    ) -> Result<ExportedTexture> {
        let device = &self.device;
        let chosen = device.choose_tiling(Description::of(device, &shape)?, reader);
        let chosen = chosen.ok_or(Failure::unsupported("the device has none of the reader's layouts"))?;
        let (made, descriptor, layout) =
            device.create_exported(shape, chosen, reader.is_elsewhere(&device.has.drm_nodes))?;
        self.textures.insert(texture, made);
        Ok(ExportedTexture { descriptor, layout, format: shape.format })
    }

    fn release_texture(&mut self, texture: Handle<kind::Texture>) -> Result {
        self.recorder.end_pass()?;
        let (commands, texture) = (self.recorder.outside()?, &mut self.textures[texture]);
        let range =
            vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR).level_count(1).layer_count(1);
        let level = &mut texture.levels[0];
        // An image whose contents are given up needs no transfer back from its reader.
        let old = std::mem::replace(&mut level.history.layout, vk::ImageLayout::UNDEFINED);
        level.contents = Contents::Unwanted;
        let release = vk::ImageMemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .old_layout(old)
            .new_layout(vk::ImageLayout::GENERAL)
            .src_queue_family_index(self.device.family)
            .dst_queue_family_index(vk::QUEUE_FAMILY_FOREIGN_EXT)
            .image(texture.raw)
            .subresource_range(range);
        let (before, after) = (vk::PipelineStageFlags::TRANSFER, vk::PipelineStageFlags::ALL_COMMANDS);
        // SAFETY: the command buffer is outside a pass, and only transfers have used the image.
        unsafe { self.device.cmd_pipeline_barrier(commands, before, after, Default::default(), &[], &[], &[release]) };
        Ok(())
    }
}
