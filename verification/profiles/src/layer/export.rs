//! Dma-bufs, played by memory files.
//!
//! Every exported image is really linear, whatever its modifier says, so that a test's compositor can read it.

use super::{DEVICES, INSTANCES, PROFILE, find, memory::usable_types, semaphores, trace};
use crate::{Exports, GPU_NODES, TILED_MODIFIER};
use ash::{ext, khr, vk};
use std::{
    collections::BTreeMap,
    ffi::{CStr, c_char},
    fs::File,
    os::fd::{AsRawFd, FromRawFd, IntoRawFd},
    ptr, slice,
    sync::Mutex,
};

pub const DMA_BUF: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::DMA_BUF_EXT;
/// Each with its planes, the best first.
const MODIFIERS: [(u64, u32); 2] = [(TILED_MODIFIER, 2), (0, 1)];

/// The modifier of each image that was made with one.
static IMAGES: Mutex<Vec<(vk::Image, u64)>> = Mutex::new(Vec::new());
/// Where each imported image starts in its memory.
static STARTS: Mutex<BTreeMap<vk::Image, u64>> = Mutex::new(BTreeMap::new());

pub fn start_of(image: vk::Image) -> u64 {
    STARTS.lock().unwrap().get(&image).copied().unwrap_or(0)
}

fn added_extensions() -> impl Iterator<Item = &'static CStr> {
    let names = [
        ext::external_memory_dma_buf::NAME,
        ext::queue_family_foreign::NAME,
        ext::pci_bus_info::NAME,
        ext::physical_device_drm::NAME,
        khr::external_semaphore_fd::NAME,
    ];
    names.into_iter().chain((PROFILE.exports == Exports::Modifiers).then_some(ext::image_drm_format_modifier::NAME))
}

/// The layer's commands, where its profile exports.
pub fn command(name: &[u8]) -> Option<*const ()> {
    Some(match name {
        _ if PROFILE.exports == Exports::Nothing => return None,
        b"vkEnumerateDeviceExtensionProperties" => extensions as _,
        b"vkGetPhysicalDeviceFormatProperties2" => format_properties as _,
        b"vkGetPhysicalDeviceImageFormatProperties2" => image_properties as _,
        b"vkCreateImage" => create_image as _,
        b"vkGetImageDrmFormatModifierPropertiesEXT" => image_modifier as _,
        b"vkGetImageSubresourceLayout" => image_layout as _,
        b"vkGetMemoryFdKHR" => memory_descriptor as _,
        b"vkGetMemoryFdPropertiesKHR" => descriptor_properties as _,
        b"vkBindImageMemory" => bind_image as _,
        b"vkDestroyImage" => destroy_image as _,
        _ => return semaphores::command(name),
    })
}

/// The memory file behind a dma-buf.
pub struct Pages {
    file: File,
    pub address: usize,
    size: usize,
}

impl Pages {
    pub fn new(size: u64) -> Self {
        // SAFETY: the descriptor is new.
        let file = unsafe { File::from_raw_fd(libc::memfd_create(c"dma-buf".as_ptr(), libc::MFD_CLOEXEC)) };
        file.set_len(size).expect("a memory file can grow");
        Self::of(file, size)
    }

    pub fn of(file: File, size: u64) -> Self {
        // SAFETY: the kernel chooses the mapping's address.
        unsafe {
            let access = libc::PROT_READ | libc::PROT_WRITE;
            let address = libc::mmap(ptr::null_mut(), size as usize, access, libc::MAP_SHARED, file.as_raw_fd(), 0);
            assert_ne!(address, libc::MAP_FAILED);
            Self { file, address: address as usize, size: size as usize }
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: it is the mapping that `new` made, whose memory has been freed.
        unsafe { libc::munmap(self.address as *mut _, self.size) };
    }
}

pub fn describe_nodes(drm: &mut vk::PhysicalDeviceDrmPropertiesEXT) {
    let [(primary_major, primary_minor), (render_major, render_minor)] =
        GPU_NODES.map(|(major, minor)| (major.into(), minor.into()));
    let (has_primary, has_render) = (vk::TRUE, vk::TRUE);
    *drm = vk::PhysicalDeviceDrmPropertiesEXT {
        has_primary,
        has_render,
        primary_major,
        primary_minor,
        render_major,
        render_minor,
        ..*drm
    };
}

/// Answers a command that is asked first for a count, and then for that many items.
///
/// # Safety
/// `items` is null, or has room for `count` of them.
unsafe fn enumerate<T: Copy>(all: &[T], count: &mut u32, items: *mut T) {
    *count = if items.is_null() { all.len() as u32 } else { (*count).min(all.len() as u32) };
    if !items.is_null() {
        // SAFETY: passed on to the caller.
        unsafe { items.copy_from_nonoverlapping(all.as_ptr(), *count as usize) };
    }
}

/// The loader keeps from lavapipe those that it does not know.
unsafe extern "system" fn extensions(
    physical: vk::PhysicalDevice,
    _layer: *const c_char,
    count: &mut u32,
    items: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: the command's contract.
    unsafe {
        let mut all =
            INSTANCES.get(physical).next.enumerate_device_extension_properties(physical).expect("lavapipe answers");
        all.retain(|own| added_extensions().all(|added| own.extension_name_as_c_str() != Ok(added)));
        all.extend(
            added_extensions().flat_map(|name| vk::ExtensionProperties::default().spec_version(1).extension_name(name)),
        );
        enumerate(&all, count, items);
    }
    vk::Result::SUCCESS
}

unsafe extern "system" fn format_properties(
    physical: vk::PhysicalDevice,
    format: vk::Format,
    all: &mut vk::FormatProperties2,
) {
    // SAFETY: the command's contract.
    unsafe {
        INSTANCES.get(physical).next.get_physical_device_format_properties2(physical, format, all);
        let features = all.format_properties.linear_tiling_features;
        let offers = MODIFIERS.map(|(modifier, planes)| {
            let offer = vk::DrmFormatModifierPropertiesEXT::default().drm_format_modifier(modifier);
            offer.drm_format_modifier_plane_count(planes).drm_format_modifier_tiling_features(features)
        });
        if let Some(list) = find::<vk::DrmFormatModifierPropertiesListEXT>(all.p_next) {
            enumerate(&offers, &mut (*list).drm_format_modifier_count, (*list).p_drm_format_modifier_properties);
        }
        // The validation layer asks in this form.
        if let Some(list) = find::<vk::DrmFormatModifierPropertiesList2EXT>(all.p_next) {
            let offers = offers.map(|offer| vk::DrmFormatModifierProperties2EXT {
                drm_format_modifier: offer.drm_format_modifier,
                drm_format_modifier_plane_count: offer.drm_format_modifier_plane_count,
                drm_format_modifier_tiling_features: vk::FormatFeatureFlags2::from_raw(features.as_raw().into()),
            });
            enumerate(&offers, &mut (*list).drm_format_modifier_count, (*list).p_drm_format_modifier_properties);
        }
    }
}

unsafe extern "system" fn image_properties(
    physical: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceImageFormatInfo2,
    all: &mut vk::ImageFormatProperties2,
) -> vk::Result {
    // SAFETY: the command's contract.
    unsafe {
        let ask = INSTANCES.get(physical).next.fp_v1_1().get_physical_device_image_format_properties2;
        if find::<vk::PhysicalDeviceExternalImageFormatInfo>(info.p_next).is_none_or(|it| (*it).handle_type != DMA_BUF)
        {
            return ask(physical, info, all);
        }
        let result = ask(
            physical,
            &vk::PhysicalDeviceImageFormatInfo2 { p_next: ptr::null(), tiling: vk::ImageTiling::LINEAR, ..*info },
            all,
        );
        if let Some(external) = find::<vk::ExternalImageFormatProperties>(all.p_next) {
            use vk::ExternalMemoryFeatureFlags as Can;
            let features = Can::EXPORTABLE | Can::IMPORTABLE | Can::DEDICATED_ONLY;
            (*external).external_memory_properties = vk::ExternalMemoryProperties::default()
                .external_memory_features(features)
                .compatible_handle_types(DMA_BUF);
        }
        result
    }
}

unsafe extern "system" fn create_image(
    device: vk::Device,
    info: &vk::ImageCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    made: &mut vk::Image,
) -> vk::Result {
    // SAFETY: the command's contract.
    unsafe {
        let create = DEVICES.get(device).next.fp_v1_0().create_image;
        if find::<vk::ExternalMemoryImageCreateInfo>(info.p_next).is_none_or(|it| (*it).handle_types != DMA_BUF) {
            return create(device, info, allocator, made);
        }
        let linear = vk::ImageCreateInfo { p_next: ptr::null(), tiling: vk::ImageTiling::LINEAR, ..*info };
        let result = create(device, &linear, allocator, made);
        if let Some(list) = find::<vk::ImageDrmFormatModifierListCreateInfoEXT>(info.p_next) {
            let listed =
                slice::from_raw_parts((*list).p_drm_format_modifiers, (*list).drm_format_modifier_count as usize);
            let (best, _) =
                MODIFIERS.into_iter().find(|(own, _)| listed.contains(own)).expect("a modifier was offered");
            IMAGES.lock().unwrap().push((*made, best));
        }
        if let Some(explicit) = find::<vk::ImageDrmFormatModifierExplicitCreateInfoEXT>(info.p_next) {
            let (next, plane) = (&DEVICES.get(device).next, *(*explicit).p_plane_layouts);
            let color = vk::ImageSubresource::default().aspect_mask(vk::ImageAspectFlags::COLOR);
            if next.get_image_subresource_layout(*made, color).row_pitch != plane.row_pitch {
                next.destroy_image(*made, allocator.as_ref());
                return vk::Result::ERROR_INVALID_DRM_FORMAT_MODIFIER_PLANE_LAYOUT_EXT;
            }
            IMAGES.lock().unwrap().push((*made, (*explicit).drm_format_modifier));
            STARTS.lock().unwrap().insert(*made, plane.offset);
        }
        result
    }
}

unsafe extern "system" fn bind_image(
    device: vk::Device,
    image: vk::Image,
    memory: vk::DeviceMemory,
    offset: u64,
) -> vk::Result {
    // SAFETY: the command's contract. The image's requirements include its start.
    unsafe { (DEVICES.get(device).next.fp_v1_0().bind_image_memory)(device, image, memory, offset + start_of(image)) }
}

unsafe extern "system" fn destroy_image(
    device: vk::Device,
    image: vk::Image,
    allocator: Option<&vk::AllocationCallbacks>,
) {
    STARTS.lock().unwrap().remove(&image);
    // SAFETY: the command's contract.
    unsafe { DEVICES.get(device).next.destroy_image(image, allocator) }
}

extern "system" fn descriptor_properties(
    _: vk::Device,
    _: vk::ExternalMemoryHandleTypeFlags,
    _: i32,
    answer: &mut vk::MemoryFdPropertiesKHR,
) -> vk::Result {
    answer.memory_type_bits = usable_types();
    vk::Result::SUCCESS
}

extern "system" fn image_modifier(
    _: vk::Device,
    image: vk::Image,
    answer: &mut vk::ImageDrmFormatModifierPropertiesEXT,
) -> vk::Result {
    let images = IMAGES.lock().unwrap();
    answer.drm_format_modifier = images.iter().rfind(|(known, _)| *known == image).expect("it has a modifier").1;
    vk::Result::SUCCESS
}

/// A second plane is said to lie where the first does.
unsafe extern "system" fn image_layout(
    device: vk::Device,
    image: vk::Image,
    part: &vk::ImageSubresource,
    answer: *mut vk::SubresourceLayout,
) {
    // SAFETY: the command's contract.
    unsafe {
        answer.write(
            DEVICES.get(device).next.get_image_subresource_layout(image, part.aspect_mask(vk::ImageAspectFlags::COLOR)),
        )
    }
}

unsafe extern "system" fn memory_descriptor(
    device: vk::Device,
    info: &vk::MemoryGetFdInfoKHR,
    number: &mut i32,
) -> vk::Result {
    // SAFETY: the command's contract.
    let state = unsafe { DEVICES.get(device) };
    if info.handle_type != DMA_BUF {
        // SAFETY: as above, and lavapipe has the command, with this type.
        return unsafe {
            let below = (state.lookup)(device, c"vkGetMemoryFdKHR".as_ptr());
            std::mem::transmute::<vk::PFN_vkVoidFunction, vk::PFN_vkGetMemoryFdKHR>(below)(device, info, number)
        };
    }
    trace("exported a dma-buf");
    *number = state
        .allocations
        .lock()
        .unwrap()
        .pages(info.memory)
        .file
        .try_clone()
        .expect("a descriptor is free")
        .into_raw_fd();
    vk::Result::SUCCESS
}
