//! An open Vulkan device, and what it can do.

mod capabilities;
mod instance;
mod optional;

pub(crate) use instance::{Candidate, Instance, device_name};
pub(crate) use optional::Optional;

use crate::{
    error::{Checked, OpenError},
    translate,
};
use ash::{ext, khr, vk};
use mgpipe_backend::Disabled;
use mgpipe_core::Format;
use std::ops::Deref;

/// The device and its one queue. An extension's functions may be called only if [`Optional`] says that it is enabled.
pub(crate) struct Device {
    raw: ash::Device,
    pub physical: vk::PhysicalDevice,
    pub properties: vk::PhysicalDeviceProperties,
    pub has: Optional,
    pub queue: vk::Queue,
    pub family: u32,
    pub timestamp_bits: u32,
    pub format_features: Vec<vk::FormatProperties>,

    pub dynamic_state: ext::extended_dynamic_state::Device,
    pub dynamic_state2: ext::extended_dynamic_state2::Device,
    pub vertex_input: ext::vertex_input_dynamic_state::Device,
    pub feedback: ext::transform_feedback::DeviceFn,
    pub multi_draw: ext::multi_draw::DeviceFn,
    pub conditional: ext::conditional_rendering::DeviceFn,
    pub indirect_count: khr::draw_indirect_count::Device,
    pub push_descriptor: khr::push_descriptor::Device,
    pub render_pass2: khr::create_renderpass2::Device,
    pub external_semaphores: khr::external_semaphore_fd::Device,
    pub external_memory: khr::external_memory_fd::Device,
    pub instance: Instance,
}

impl Device {
    pub fn open(instance: Instance, candidate: Candidate, disabled: &Disabled) -> Result<Self, OpenError> {
        let Candidate { physical, properties, family, timestamp_bits } = candidate;
        let mut request = optional::Request::new(&instance, physical, disabled)?;
        let has = request.choose();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[0.5])];
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_features(&has.core)
            .enabled_extension_names(&request.extensions);
        for features in &mut request.features {
            info = info.push_next(&mut **features);
        }
        let loader = &instance.raw;
        // SAFETY: the device offers everything in the request.
        let raw = unsafe { loader.create_device(physical, &info, None) }.during("vkCreateDevice")?;
        // SAFETY: the device belongs to the instance.
        let features_of =
            |&format| unsafe { loader.get_physical_device_format_properties(physical, translate::format(format)) };
        Ok(Self {
            physical,
            properties,
            external_semaphores: khr::external_semaphore_fd::Device::new(loader, &raw),
            external_memory: khr::external_memory_fd::Device::new(loader, &raw),
            has,
            // SAFETY: the device was made with this queue.
            queue: unsafe { raw.get_device_queue(family, 0) },
            family,
            timestamp_bits,
            format_features: Format::ALL.iter().map(features_of).collect(),
            dynamic_state: ext::extended_dynamic_state::Device::new(loader, &raw),
            dynamic_state2: ext::extended_dynamic_state2::Device::new(loader, &raw),
            vertex_input: ext::vertex_input_dynamic_state::Device::new(loader, &raw),
            feedback: ext::transform_feedback::Device::new(loader, &raw).fp().clone(),
            multi_draw: ext::multi_draw::Device::new(loader, &raw).fp().clone(),
            conditional: ext::conditional_rendering::Device::new(loader, &raw).fp().clone(),
            indirect_count: khr::draw_indirect_count::Device::new(loader, &raw),
            push_descriptor: khr::push_descriptor::Device::new(loader, &raw),
            render_pass2: khr::create_renderpass2::Device::new(loader, &raw),
            raw,
            instance,
        })
    }

    #[inline]
    pub fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.properties.limits
    }

    /// Whether others who use this driver wait for the fences of a dma-buf. NVIDIA's wait only for those they are given.
    pub fn heeds_fences(&self) -> bool {
        self.has.sync_files && !self.is_nvidia()
    }

    pub fn is_nvidia(&self) -> bool {
        self.properties.vendor_id == 0x10de
    }

    /// Whether images of `format` have all of `features`.
    pub fn supports(&self, format: Format, features: vk::FormatFeatureFlags) -> bool {
        self.format_features[format as usize].optimal_tiling_features.contains(features)
    }

    /// The usage that every texture of `format` gets.
    pub fn image_usage(&self, format: Format) -> vk::ImageUsageFlags {
        use vk::{FormatFeatureFlags as Feature, ImageUsageFlags as Usage};
        let mut usage = Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        if self.supports(format, Feature::COLOR_ATTACHMENT) {
            usage |= Usage::COLOR_ATTACHMENT;
        }
        if self.supports(format, Feature::DEPTH_STENCIL_ATTACHMENT) {
            usage |= Usage::DEPTH_STENCIL_ATTACHMENT;
        }
        usage
    }
}

impl Deref for Device {
    type Target = ash::Device;

    #[inline]
    fn deref(&self) -> &ash::Device {
        &self.raw
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: each owner of the device's objects holds the device, so they are all gone.
        unsafe { self.raw.destroy_device(None) }
    }
}
