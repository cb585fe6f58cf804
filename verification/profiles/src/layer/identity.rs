//! What the device says that it is.

use super::{INSTANCES, PROFILE, find, memory::ATOM_BYTES};
use ash::vk;
use std::ffi::c_char;

fn disguise(properties: &mut vk::PhysicalDeviceProperties) {
    (properties.vendor_id, properties.device_type) = (PROFILE.vendor, PROFILE.kind);
    properties.limits.non_coherent_atom_size = ATOM_BYTES;
    let mut name = PROFILE.device.bytes();
    properties.device_name.fill_with(|| name.next().unwrap_or(0) as c_char);
}

pub unsafe extern "system" fn properties(physical: vk::PhysicalDevice, all: *mut vk::PhysicalDeviceProperties) {
    // SAFETY: the command's contract.
    unsafe {
        (INSTANCES.get(physical).next.fp_v1_0().get_physical_device_properties)(physical, all);
        disguise(&mut *all);
    }
}

pub unsafe extern "system" fn properties2(physical: vk::PhysicalDevice, all: *mut vk::PhysicalDeviceProperties2) {
    // SAFETY: the command's contract.
    unsafe {
        (INSTANCES.get(physical).next.fp_v1_1().get_physical_device_properties2)(physical, all);
        disguise(&mut (*all).properties);
        if let Some(driver) = find::<vk::PhysicalDeviceDriverProperties>((*all).p_next) {
            (*driver).driver_id = PROFILE.driver;
        }
        if let Some(drm) = find::<vk::PhysicalDeviceDrmPropertiesEXT>((*all).p_next) {
            super::export::describe_nodes(&mut *drm);
        }
        if let Some(core) = find::<vk::PhysicalDeviceVulkan12Properties>((*all).p_next) {
            (*core).driver_id = PROFILE.driver;
        }
    }
}
