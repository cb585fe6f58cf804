//! What the device says that it is.

use super::{INSTANCES, PROFILE, find, memory::ATOM_BYTES};
use crate::{OTHER_BUS, OTHER_GPUS, OTHER_IDS};
use ash::vk;
use std::ffi::c_char;

/// Whether a device is the second that the loader has.
///
/// # Safety
/// It is live.
pub unsafe fn is_other(physical: vk::PhysicalDevice) -> bool {
    // SAFETY: passed on to the caller.
    let first = || unsafe { INSTANCES.get(physical).next.enumerate_physical_devices() }.expect("lavapipe answers")[0];
    crate::has_other_gpus() && first() != physical
}

fn disguise(properties: &mut vk::PhysicalDeviceProperties, is_other: bool) {
    (properties.vendor_id, properties.device_type) = (PROFILE.vendor, PROFILE.kind);
    properties.limits.non_coherent_atom_size = ATOM_BYTES;
    if is_other {
        (properties.vendor_id, properties.device_id) = OTHER_IDS;
        properties.device_type = vk::PhysicalDeviceType::DISCRETE_GPU;
    }
    let mut name = if is_other { OTHER_GPUS[0].name.to_bytes() } else { PROFILE.device.as_bytes() }.iter().copied();
    properties.device_name.fill_with(|| name.next().unwrap_or(0) as c_char);
}

pub unsafe extern "system" fn properties(physical: vk::PhysicalDevice, all: *mut vk::PhysicalDeviceProperties) {
    // SAFETY: the command's contract.
    unsafe {
        (INSTANCES.get(physical).next.fp_v1_0().get_physical_device_properties)(physical, all);
        disguise(&mut *all, is_other(physical));
    }
}

pub unsafe extern "system" fn properties2(physical: vk::PhysicalDevice, all: *mut vk::PhysicalDeviceProperties2) {
    // SAFETY: the command's contract.
    unsafe {
        (INSTANCES.get(physical).next.fp_v1_1().get_physical_device_properties2)(physical, all);
        let is_other = is_other(physical);
        disguise(&mut (*all).properties, is_other);
        if let Some(driver) = find::<vk::PhysicalDeviceDriverProperties>((*all).p_next) {
            (*driver).driver_id = PROFILE.driver;
        }
        if let Some(drm) = find::<vk::PhysicalDeviceDrmPropertiesEXT>((*all).p_next) {
            super::export::describe_nodes(&mut *drm);
            if is_other {
                let node = OTHER_GPUS[0].node_number();
                *drm = (*drm)
                    .has_primary(false)
                    .render_major(libc::major(node).into())
                    .render_minor(libc::minor(node).into());
            }
        }
        if let Some(ids) = find::<vk::PhysicalDeviceIDProperties>((*all).p_next).filter(|_| is_other) {
            (*ids).device_uuid = [0xab; _];
        }
        if let Some(pci) = find::<vk::PhysicalDevicePCIBusInfoPropertiesEXT>((*all).p_next) {
            (*pci).pci_bus = if is_other { OTHER_BUS } else { 0 };
        }
        if let Some(core) = find::<vk::PhysicalDeviceVulkan12Properties>((*all).p_next) {
            (*core).driver_id = PROFILE.driver;
        }
    }
}
