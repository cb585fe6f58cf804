//! Textures in dma-bufs, and sync files.

use super::{Contents, Texture};
use crate::{Vulkan, device::Device, error::Checked, translate};
use ash::{ext, khr, vk};
use mgpipe_backend::{Export, ExportedTexture, Failure, Reader, Result};
use mgpipe_core::{
    Handle,
    calls::CreateTexture,
    kind,
    resource::{ImageLayout, LINEAR_MODIFIER},
};
use std::os::fd::{FromRawFd, OwnedFd};

const DMA_BUF: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::DMA_BUF_EXT;
const SYNC_FILE: vk::ExternalSemaphoreHandleTypeFlags = vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD;
const USAGE: vk::ImageUsageFlags = vk::ImageUsageFlags::TRANSFER_DST;
const MEMORY_PLANES: [vk::ImageAspectFlags; 4] = [
    vk::ImageAspectFlags::MEMORY_PLANE_0_EXT,
    vk::ImageAspectFlags::MEMORY_PLANE_1_EXT,
    vk::ImageAspectFlags::MEMORY_PLANE_2_EXT,
    vk::ImageAspectFlags::MEMORY_PLANE_3_EXT,
];
/// Every GPU reads rows that are a multiple of 256 bytes apart, whichever has made them.
const LINEAR_ROW_TEXELS: u32 = 64;
/// Its drivers wait only for fences that they are given explicitly.
const NVIDIA: u32 = 0x10de;

/// The layouts that an image may have.
enum Tiling {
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
    fn layouts(&self, format: vk::Format) -> (Vec<vk::DrmFormatModifierPropertiesEXT>, vk::FormatFeatureFlags) {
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

    /// Whether an image of this size can be exported with a modifier, or else with linear tiling.
    fn can_export(&self, format: vk::Format, [width, height]: [u32; 2], modifier: Option<u64>) -> bool {
        let mut external = vk::PhysicalDeviceExternalImageFormatInfo::default().handle_type(DMA_BUF);
        let mut modified = vk::PhysicalDeviceImageDrmFormatModifierInfoEXT::default();
        let info = vk::PhysicalDeviceImageFormatInfo2::default().format(format).ty(vk::ImageType::TYPE_2D).usage(USAGE);
        let mut info = info.tiling(vk::ImageTiling::LINEAR).push_next(&mut external);
        if let Some(modifier) = modifier {
            modified.drm_format_modifier = modifier;
            info = info.tiling(vk::ImageTiling::DRM_FORMAT_MODIFIER_EXT).push_next(&mut modified);
        }
        let mut exports = vk::ExternalImageFormatProperties::default();
        let mut all = vk::ImageFormatProperties2::default().push_next(&mut exports);
        // SAFETY: the extensions that the question names are enabled.
        let asked =
            unsafe { self.instance.raw.get_physical_device_image_format_properties2(self.physical, &info, &mut all) };
        let largest = all.image_format_properties.max_extent;
        let features = exports.external_memory_properties.external_memory_features;
        asked.is_ok()
            && width <= largest.width
            && height <= largest.height
            && features.contains(vk::ExternalMemoryFeatureFlags::EXPORTABLE)
    }

    /// The best that both the device and `reader` can do, and the image's size with that.
    fn choose_tiling(&self, format: vk::Format, size: [u32; 2], reader: &Reader<'_>) -> Option<(Tiling, [u32; 2])> {
        let is_elsewhere = reader.is_elsewhere(&self.has.drm_nodes);
        let padded = [size[0].next_multiple_of(LINEAR_ROW_TEXELS), size[1]];
        let size = if is_elsewhere { padded } else { size };
        let (mut modifiers, linear) = self.layouts(format);
        modifiers.retain(|offer| {
            let modifier = offer.drm_format_modifier;
            reader.modifiers.contains(&modifier)
                && (modifier == LINEAR_MODIFIER || !is_elsewhere)
                && can_be_blitted_to(offer.drm_format_modifier_tiling_features)
                && self.can_export(format, size, Some(modifier))
        });
        if !modifiers.is_empty() {
            return Some((Tiling::Modifiers(modifiers), size));
        }
        let modifier = reader.linear_modifier()?;
        (can_be_blitted_to(linear) && self.can_export(format, padded, None))
            .then_some((Tiling::Linear(modifier), padded))
    }

    fn create_exported_image(
        &self,
        format: vk::Format,
        [width, height]: [u32; 2],
        tiling: &Tiling,
    ) -> Result<vk::Image> {
        let offers: &[_] = if let Tiling::Modifiers(offers) = tiling { offers } else { &[] };
        let modifiers: Vec<_> = offers.iter().map(|offer| offer.drm_format_modifier).collect();
        let mut list = vk::ImageDrmFormatModifierListCreateInfoEXT::default().drm_format_modifiers(&modifiers);
        let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(DMA_BUF);
        let mut info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(vk::Extent3D { width, height, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .tiling(vk::ImageTiling::LINEAR)
            .usage(USAGE)
            .push_next(&mut external);
        if !modifiers.is_empty() {
            info = info.tiling(vk::ImageTiling::DRM_FORMAT_MODIFIER_EXT).push_next(&mut list);
        }
        // SAFETY: the device has said that it can export each of these layouts at this size.
        unsafe { self.create_image(&info, None) }.checked()
    }

    /// Memory for `image` alone. Another GPU cannot be sure to reach this one's own.
    ///
    /// # Safety
    /// The image was made for export, and has no memory.
    unsafe fn allocate_exported(&self, image: vk::Image, is_for_another_gpu: bool) -> Result<vk::DeviceMemory> {
        // SAFETY: passed on to the caller.
        let (needs, offered) = unsafe {
            (
                self.get_image_memory_requirements(image),
                self.instance.raw.get_physical_device_memory_properties(self.physical),
            )
        };
        let usable =
            (0..).zip(offered.memory_types_as_slice()).filter(|(index, _)| needs.memory_type_bits >> index & 1 != 0);
        let is_local = |it: &vk::MemoryType| it.property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL);
        let (index, _) = usable.min_by_key(|(_, it)| is_local(it) == is_for_another_gpu).ok_or(Failure::OutOfMemory)?;
        let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().image(image);
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(DMA_BUF);
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        // SAFETY: the memory suits the image.
        unsafe { self.allocate_memory(&info.push_next(&mut dedicated).push_next(&mut export), None) }.checked()
    }

    /// Binds an image to its memory, and describes the result.
    ///
    /// # Safety
    /// Both were made for export, and for each other.
    unsafe fn share(
        &self,
        image: vk::Image,
        memory: vk::DeviceMemory,
        tiling: &Tiling,
    ) -> Result<(OwnedFd, ImageLayout)> {
        let instance = &self.instance.raw;
        // SAFETY: passed on to the caller. Each extension's function is used only with it, and the descriptor is new.
        unsafe {
            self.bind_image_memory(image, memory, 0).checked()?;
            let (modifier, aspects) = match tiling {
                Tiling::Linear(modifier) => (*modifier, &[vk::ImageAspectFlags::COLOR][..]),
                Tiling::Modifiers(offers) => {
                    let mut chosen = vk::ImageDrmFormatModifierPropertiesEXT::default();
                    let functions = ext::image_drm_format_modifier::Device::new(instance, self);
                    functions.get_image_drm_format_modifier_properties(image, &mut chosen).checked()?;
                    let offer = offers.iter().find(|offer| offer.drm_format_modifier == chosen.drm_format_modifier);
                    let aspects = offer.and_then(|it| MEMORY_PLANES.get(..it.drm_format_modifier_plane_count as usize));
                    (chosen.drm_format_modifier, aspects.ok_or(Failure::unsupported("the driver's own modifier"))?)
                }
            };
            let heeds_fences = self.has.sync_files && self.properties.vendor_id != NVIDIA;
            let mut layout = ImageLayout { modifier, planes: aspects.len() as u32, heeds_fences, ..Default::default() };
            for (index, &aspect) in aspects.iter().enumerate() {
                let plane =
                    self.get_image_subresource_layout(image, vk::ImageSubresource::default().aspect_mask(aspect));
                (layout.offsets[index], layout.strides[index]) = (plane.offset as u32, plane.row_pitch as u32);
            }
            let info = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(DMA_BUF);
            let descriptor = khr::external_memory_fd::Device::new(instance, self).get_memory_fd(&info).checked()?;
            Ok((OwnedFd::from_raw_fd(descriptor), layout))
        }
    }
}

impl Export for Vulkan {
    fn export_texture(
        &mut self,
        &CreateTexture { texture, shape }: &CreateTexture,
        reader: &Reader<'_>,
    ) -> Result<ExportedTexture> {
        let (device, format) = (&self.device, translate::format(shape.format));
        let chosen = device.choose_tiling(format, [shape.size[0], shape.size[1]], reader);
        let (tiling, size) = chosen.ok_or(Failure::unsupported("the device has none of the reader's layouts"))?;
        let image = device.create_exported_image(format, size, &tiling)?;
        // SAFETY: the image and its memory are new and unused.
        let (memory, (descriptor, layout)) = unsafe {
            let made = device.allocate_exported(image, reader.is_elsewhere(&device.has.drm_nodes)).and_then(|memory| {
                Ok((memory, device.share(image, memory, &tiling).inspect_err(|_| device.free_memory(memory, None))?))
            });
            made.inspect_err(|_| device.destroy_image(image, None))?
        };
        self.textures.insert(texture, Texture::exported(image, memory, shape, USAGE));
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

    fn export_fence(&mut self) -> Result<OwnedFd> {
        let device = &self.device;
        let functions = device.sync_files.as_ref().ok_or(Failure::unsupported("the device exports no sync files"))?;
        self.recorder.submit()?;
        // SAFETY: an export unsignals the semaphore, so it can be signalled again. The descriptor is new.
        unsafe {
            let semaphore = match self.exported_semaphore {
                Some(semaphore) => semaphore,
                None => {
                    let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(SYNC_FILE);
                    let info = vk::SemaphoreCreateInfo::default().push_next(&mut export);
                    *self.exported_semaphore.insert(device.create_semaphore(&info, None).checked()?)
                }
            };
            // A signal comes after all that the queue was given before it.
            let signals = [semaphore];
            let signal = vk::SubmitInfo::default().signal_semaphores(&signals);
            device.queue_submit(device.queue, &[signal], vk::Fence::null()).checked()?;
            let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(semaphore).handle_type(SYNC_FILE);
            match functions.get_semaphore_fd(&info).checked() {
                Ok(..0) => Err(Failure::unsupported("the work has finished already")),
                Ok(descriptor) => Ok(OwnedFd::from_raw_fd(descriptor)),
                Err(failure) => {
                    // It stays signalled, and is of no more use.
                    device.queue_wait_idle(device.queue).checked()?;
                    self.exported_semaphore.take().inspect(|&semaphore| device.destroy_semaphore(semaphore, None));
                    Err(failure)
                }
            }
        }
    }
}
