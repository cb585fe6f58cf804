//! A texture's shape in Vulkan's terms, and images of that shape in memory that is shared.

use crate::{device::Device, error::Checked, translate};
use ash::vk::{self, ExternalMemoryHandleTypeFlags as Kind};
use mgpipe_backend::{Failure, Result};
use mgpipe_core::{
    resource::{Aspects, Target, TextureShape, TextureUsage},
    sharing::Placement,
};
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd};

/// What an image is made from.
#[derive(Clone, Copy)]
pub(super) struct Description {
    pub info: vk::ImageCreateInfo<'static>,
    /// The only formats that views may have. Naming them lets a driver keep the image compressed.
    pub twins: Option<[vk::Format; 2]>,
}

fn image_flags(shape: &TextureShape, usage: vk::ImageUsageFlags) -> vk::ImageCreateFlags {
    use vk::ImageCreateFlags as Flags;
    let [width, height, layers] = shape.size;
    let is_reinterpreted = shape.usage.contains(TextureUsage::REINTERPRET);
    let could_be_cube = shape.target == Target::PlaneArray && width == height && layers >= 6 && shape.samples == 1;
    let mut flags = Flags::empty();
    if matches!(shape.target, Target::Cube | Target::CubeArray) || could_be_cube {
        flags |= Flags::CUBE_COMPATIBLE;
    }
    if shape.target == Target::Volume && usage.contains(vk::ImageUsageFlags::COLOR_ATTACHMENT) {
        flags |= Flags::TYPE_2D_ARRAY_COMPATIBLE;
    }
    if shape.format.aspects() == Aspects::COLOR && (is_reinterpreted || shape.format.srgb().is_some()) {
        flags |= Flags::MUTABLE_FORMAT;
        if shape.usage.contains(TextureUsage::STORAGE) {
            flags |= Flags::EXTENDED_USAGE;
        }
    }
    flags
}

impl Description {
    pub fn of(device: &Device, shape: &TextureShape) -> Result<Self> {
        let mut usage = device.image_usage(shape.format);
        if shape.usage.contains(TextureUsage::STORAGE) {
            if u32::from(shape.samples) > device.image_samples().max(1) {
                return Err(Failure::unsupported("shader stores to a texture of so many samples"));
            }
            usage |= vk::ImageUsageFlags::STORAGE;
        }
        let [width, height, z] = shape.size;
        let (kind, depth, layers) = if shape.target == Target::Volume {
            (vk::ImageType::TYPE_3D, z, 1)
        } else {
            (vk::ImageType::TYPE_2D, 1, z)
        };
        let mut flags = image_flags(shape, usage);
        if device.has.slice_images && shape.target == Target::Volume && shape.usage.contains(TextureUsage::STORAGE) {
            flags |= vk::ImageCreateFlags::TYPE_2D_VIEW_COMPATIBLE_EXT;
        }
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(kind)
            .format(translate::format(shape.format))
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(shape.levels.into())
            .array_layers(layers)
            .samples(translate::samples(shape.samples))
            .usage(usage);
        let twins = [shape.format.linear(), shape.format.srgb().unwrap_or(shape.format)].map(translate::format);
        let is_listed =
            device.has.format_list && twins[0] != twins[1] && !shape.usage.contains(TextureUsage::REINTERPRET);
        Ok(Self { info, twins: is_listed.then_some(twins) })
    }

    pub fn usage(&self) -> vk::ImageUsageFlags {
        self.info.usage
    }

    /// The same with another tiling, whose `features` may not allow drawing.
    pub fn tiled(mut self, tiling: vk::ImageTiling, features: vk::FormatFeatureFlags) -> Self {
        use vk::{FormatFeatureFlags as Feature, ImageUsageFlags as Usage};
        if !features.intersects(Feature::COLOR_ATTACHMENT | Feature::DEPTH_STENCIL_ATTACHMENT) {
            self.info.usage &= !(Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT);
        }
        Self { info: self.info.tiling(tiling), ..self }
    }

    pub fn with_info<T>(&self, action: impl FnOnce(vk::ImageCreateInfo<'_>) -> T) -> T {
        let twins = self.twins.unwrap_or_default();
        let mut list = vk::ImageFormatListCreateInfo::default().view_formats(&twins);
        action(if self.twins.is_some() { self.info.push_next(&mut list) } else { self.info })
    }

    /// What the device can do with such an image in this kind of memory. Its tiling may need a `modifier`.
    pub fn sharing(&self, device: &Device, kind: Kind, modifier: Option<u64>) -> vk::ExternalMemoryFeatureFlags {
        let (wanted, twins) = (&self.info, self.twins.unwrap_or_default());
        let mut list = vk::ImageFormatListCreateInfo::default().view_formats(&twins);
        let mut external = vk::PhysicalDeviceExternalImageFormatInfo::default().handle_type(kind);
        let mut modified =
            vk::PhysicalDeviceImageDrmFormatModifierInfoEXT::default().drm_format_modifier(modifier.unwrap_or(0));
        let mut info = vk::PhysicalDeviceImageFormatInfo2::default()
            .format(wanted.format)
            .ty(wanted.image_type)
            .tiling(wanted.tiling)
            .usage(wanted.usage)
            .flags(wanted.flags)
            .push_next(&mut external);
        if modifier.is_some() {
            info = info.push_next(&mut modified);
        }
        if self.twins.is_some() {
            info = info.push_next(&mut list);
        }
        let mut found = vk::ExternalImageFormatProperties::default();
        let mut all = vk::ImageFormatProperties2::default().push_next(&mut found);
        // SAFETY: the extensions that the question names are enabled.
        let asked = unsafe {
            device.instance.raw.get_physical_device_image_format_properties2(device.physical, &info, &mut all)
        };
        let (most, sides) = (all.image_format_properties, |it: vk::Extent3D| [it.width, it.height, it.depth]);
        let is_possible = asked.is_ok()
            && sides(wanted.extent).into_iter().zip(sides(most.max_extent)).all(|(side, largest)| side <= largest)
            && wanted.mip_levels <= most.max_mip_levels
            && wanted.array_layers <= most.max_array_layers
            && most.sample_counts.contains(wanted.samples);
        if is_possible { found.external_memory_properties.external_memory_features } else { Default::default() }
    }

    /// Makes an image that [`sharing`](Self::sharing) allows, at `offset` in the memory that `allocate` gives for it.
    /// `modifiers` goes with the tiling that has them.
    pub fn create_external(
        &self,
        device: &Device,
        (kind, offset): (Kind, u64),
        modifiers: Option<&mut dyn vk::ExtendsImageCreateInfo>,
        allocate: impl FnOnce(vk::Image, vk::MemoryRequirements) -> Result<vk::DeviceMemory>,
    ) -> Result<(vk::Image, vk::DeviceMemory)> {
        let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(kind);
        // SAFETY: the device has said that it can make the image. That and its memory are new and unused.
        unsafe {
            let image = self.with_info(|info| {
                let info = modifiers.into_iter().fold(info.push_next(&mut external), |info, it| info.push_next(it));
                device.create_image(&info, None).checked()
            })?;
            let bound = allocate(image, device.get_image_memory_requirements(image)).and_then(|memory| {
                let bound = device.bind_image_memory(image, memory, offset).checked();
                bound.map(|()| (image, memory)).inspect_err(|_| device.free_memory(memory, None))
            });
            bound.inspect_err(|_| device.destroy_image(image, None))
        }
    }
}

impl Device {
    /// The memory types among `bits`: first those of the device's own memory, or else first the others.
    pub(super) fn memory_types(&self, bits: u32, prefers_local: bool) -> Vec<u32> {
        // SAFETY: the device belongs to the instance.
        let offered = unsafe { self.instance.raw.get_physical_device_memory_properties(self.physical) };
        let flags = |index: u32| offered.memory_types[index as usize].property_flags;
        let mut types: Vec<_> = (0..offered.memory_type_count).filter(|index| bits >> index & 1 != 0).collect();
        types.sort_by_key(|&index| flags(index).contains(vk::MemoryPropertyFlags::DEVICE_LOCAL) != prefers_local);
        types
    }

    /// Imports memory for an object that `needs` this much of it, and that `dedicated` names.
    pub fn import_memory(
        &self,
        kind: Kind,
        descriptor: OwnedFd,
        &Placement { memory_bytes, offset, is_dedicated, .. }: &Placement,
        needs: vk::MemoryRequirements,
        dedicated: vk::MemoryDedicatedAllocateInfo<'static>,
    ) -> Result<vk::DeviceMemory> {
        if !offset.is_multiple_of(needs.alignment) || memory_bytes.saturating_sub(offset) < needs.size {
            let (size, alignment) = (needs.size, needs.alignment);
            return Err(Failure::unsupported(format!("the memory lacks {size} bytes at a multiple of {alignment}")));
        }
        let mut found = vk::MemoryFdPropertiesKHR::default().memory_type_bits(u32::MAX);
        if kind != Kind::OPAQUE_FD {
            // SAFETY: the device has this kind of memory, and checks the descriptor.
            unsafe { self.external_memory.get_memory_fd_properties(kind, descriptor.as_raw_fd(), &mut found) }
                .checked()?;
        }
        // Nothing says which type opaque memory has. A driver refuses a wrong one, or does not mind.
        let mut outcome = Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE);
        for index in self.memory_types(needs.memory_type_bits & found.memory_type_bits, true) {
            let mut import = vk::ImportMemoryFdInfoKHR::default().handle_type(kind).fd(descriptor.as_raw_fd());
            let mut dedicated = if is_dedicated { dedicated } else { Default::default() };
            let size = if kind == Kind::OPAQUE_FD { memory_bytes } else { needs.size };
            let info = vk::MemoryAllocateInfo::default().allocation_size(size).memory_type_index(index);
            // SAFETY: as above. The descriptor is the driver's once it has succeeded.
            outcome = unsafe { self.allocate_memory(&info.push_next(&mut import).push_next(&mut dedicated), None) };
            if outcome.is_ok() {
                let _ = descriptor.into_raw_fd();
                break;
            }
        }
        outcome.checked()
    }
}
