//! The Vulkan layer: its place in the loader's chain, and the commands that it takes over.
//!
//! Each command has the contract of the Vulkan command that it stands for. A broken rule panics, which aborts.

mod export;
mod identity;
mod memory;
mod semaphores;

use crate::{PROFILE_VARIABLE, Profile, TRACE_VARIABLE};
use ash::vk::{self, Handle};
use std::{
    collections::BTreeMap,
    env,
    ffi::{CStr, c_char, c_void},
    mem::transmute,
    ptr,
    sync::{Arc, LazyLock, Mutex},
};

static PROFILE: LazyLock<&Profile> = LazyLock::new(|| {
    let name = env::var(PROFILE_VARIABLE).unwrap_or_default();
    Profile::named(&name).unwrap_or_else(|| panic!("{PROFILE_VARIABLE} names no profile"))
});

pub fn trace(event: &str) {
    if env::var_os(TRACE_VARIABLE).is_some() {
        eprintln!("profile: {event}");
    }
}

/// The layers below an instance.
struct Instance {
    next: ash::Instance,
    lookup: vk::PFN_vkGetInstanceProcAddr,
}

/// The layers below a device.
struct Device {
    next: ash::Device,
    lookup: vk::PFN_vkGetDeviceProcAddr,
    allocations: Mutex<memory::Allocations>,
}

/// By the loader's dispatch table, which an instance shares with its physical devices.
struct Registry<T>(Mutex<BTreeMap<usize, Arc<T>>>);

static INSTANCES: Registry<Instance> = Registry(Mutex::new(BTreeMap::new()));
static DEVICES: Registry<Device> = Registry(Mutex::new(BTreeMap::new()));

impl<T> Registry<T> {
    /// # Safety
    /// `handle` must be live and dispatchable, here and in the other methods.
    unsafe fn key(handle: impl Handle) -> usize {
        // SAFETY: such an object starts with the address of its table.
        unsafe { *(handle.as_raw() as *const usize) }
    }

    unsafe fn insert(&self, handle: impl Handle, value: T) {
        // SAFETY: passed on to the caller.
        self.0.lock().unwrap().insert(unsafe { Self::key(handle) }, Arc::new(value));
    }

    unsafe fn get(&self, handle: impl Handle) -> Arc<T> {
        // SAFETY: passed on to the caller.
        self.0.lock().unwrap()[&unsafe { Self::key(handle) }].clone()
    }

    unsafe fn remove(&self, handle: impl Handle) -> Arc<T> {
        // SAFETY: passed on to the caller.
        self.0.lock().unwrap().remove(&unsafe { Self::key(handle) }).expect("it was made through the layer")
    }
}

/// `VkLayerInstanceLink` and `VkLayerDeviceLink`.
#[repr(C)]
struct Link<F> {
    next: *mut Self,
    instance_lookup: vk::PFN_vkGetInstanceProcAddr,
    other_lookup: F,
}

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`, when `function` is 0.
#[repr(C)]
struct ChainInfo<F> {
    kind: vk::StructureType,
    next: *mut Self,
    function: i32,
    link: *mut Link<F>,
}

/// Takes the next layer's link from a create info's chain.
///
/// # Safety
/// `chain` must be the loader's, and have a structure of this `kind` with links of this type.
unsafe fn take_link<'a, F>(chain: *const c_void, kind: vk::StructureType) -> &'a Link<F> {
    let mut info = chain.cast::<ChainInfo<F>>().cast_mut();
    // SAFETY: every structure in a chain starts with its kind and the next.
    unsafe {
        while (*info).kind != kind || (*info).function != 0 {
            info = (*info).next;
        }
        let link = &*(*info).link;
        (*info).link = link.next;
        link
    }
}

/// The structure `T` in a chain.
///
/// # Safety
/// `chain` must be null or a valid chain.
unsafe fn find<T: vk::TaggedStructure>(chain: *const c_void) -> Option<*mut T> {
    let first = ptr::NonNull::new(chain.cast::<vk::BaseOutStructure>().cast_mut());
    // SAFETY: every structure in a chain starts with its kind and the next.
    unsafe {
        let mut all = std::iter::successors(first, |it| ptr::NonNull::new(it.as_ref().p_next));
        all.find(|it| it.as_ref().s_type == T::STRUCTURE_TYPE).map(|it| it.as_ptr().cast())
    }
}

unsafe extern "system" fn create_instance(
    info: &vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    made: &mut vk::Instance,
) -> vk::Result {
    // SAFETY: the loader gives a chain with a link, and the function has this type.
    unsafe {
        let lookup = take_link::<usize>(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO).instance_lookup;
        let create = lookup(vk::Instance::null(), c"vkCreateInstance".as_ptr());
        let result = transmute::<vk::PFN_vkVoidFunction, vk::PFN_vkCreateInstance>(create)(info, allocator, made);
        if result == vk::Result::SUCCESS {
            let next = ash::Instance::load(&ash::StaticFn { get_instance_proc_addr: lookup }, *made);
            INSTANCES.insert(*made, Instance { next, lookup });
        }
        result
    }
}

unsafe extern "system" fn destroy_instance(instance: vk::Instance, allocator: Option<&vk::AllocationCallbacks>) {
    // SAFETY: the command's contract.
    unsafe { INSTANCES.remove(instance).next.destroy_instance(allocator) }
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    made: &mut vk::Device,
) -> vk::Result {
    // SAFETY: the loader gives a chain with a link, and the function has this type.
    unsafe {
        let link = take_link::<vk::PFN_vkGetDeviceProcAddr>(info.p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO);
        let lookup = link.other_lookup;
        let create = (link.instance_lookup)(INSTANCES.get(physical).next.handle(), c"vkCreateDevice".as_ptr());
        let create = transmute::<vk::PFN_vkVoidFunction, vk::PFN_vkCreateDevice>(create);
        let result = create(physical, info, allocator, made);
        if result == vk::Result::SUCCESS {
            let load = |name: &CStr| lookup(*made, name.as_ptr()).map_or(ptr::null(), |it| it as *const c_void);
            let next = ash::Device::load_with(load, *made);
            DEVICES.insert(*made, Device { next, lookup, allocations: Mutex::default() });
        }
        result
    }
}

unsafe extern "system" fn destroy_device(device: vk::Device, allocator: Option<&vk::AllocationCallbacks>) {
    // SAFETY: the command's contract.
    unsafe { DEVICES.remove(device).next.destroy_device(allocator) }
}

fn instance_command(name: &[u8]) -> Option<*const ()> {
    Some(match name {
        b"vkGetInstanceProcAddr" => instance_lookup as _,
        b"vkCreateInstance" => create_instance as _,
        b"vkDestroyInstance" => destroy_instance as _,
        b"vkCreateDevice" => create_device as _,
        b"vkGetPhysicalDeviceProperties" => identity::properties as _,
        b"vkGetPhysicalDeviceProperties2" | b"vkGetPhysicalDeviceProperties2KHR" => identity::properties2 as _,
        b"vkGetPhysicalDeviceMemoryProperties" => memory::properties as _,
        b"vkGetPhysicalDeviceMemoryProperties2" | b"vkGetPhysicalDeviceMemoryProperties2KHR" => {
            memory::properties2 as _
        }
        _ => return device_command(name),
    })
}

fn device_command(name: &[u8]) -> Option<*const ()> {
    Some(match name {
        b"vkGetDeviceProcAddr" => device_lookup as _,
        b"vkDestroyDevice" => destroy_device as _,
        b"vkGetBufferMemoryRequirements" => memory::buffer_requirements as _,
        b"vkGetImageMemoryRequirements" => memory::image_requirements as _,
        b"vkGetBufferMemoryRequirements2" | b"vkGetBufferMemoryRequirements2KHR" => memory::buffer_requirements2 as _,
        b"vkGetImageMemoryRequirements2" | b"vkGetImageMemoryRequirements2KHR" => memory::image_requirements2 as _,
        b"vkGetMemoryHostPointerPropertiesEXT" => memory::import_properties as _,
        b"vkAllocateMemory" => memory::allocate as _,
        b"vkFreeMemory" => memory::free as _,
        b"vkMapMemory" => memory::map as _,
        b"vkUnmapMemory" => memory::unmap as _,
        b"vkFlushMappedMemoryRanges" => memory::flush as _,
        b"vkInvalidateMappedMemoryRanges" => memory::invalidate as _,
        _ => return export::command(name),
    })
}

unsafe extern "system" fn instance_lookup(instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: the command's contract. Each of the layer's commands has the type of its name.
    unsafe {
        match instance_command(CStr::from_ptr(name).to_bytes()) {
            Some(own) => transmute::<*const (), vk::PFN_vkVoidFunction>(own),
            None if instance.is_null() => None,
            None => (INSTANCES.get(instance).lookup)(instance, name),
        }
    }
}

unsafe extern "system" fn device_lookup(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: as above.
    unsafe {
        let (below, name) = ((DEVICES.get(device).lookup)(device, name), CStr::from_ptr(name).to_bytes());
        let own = device_command(name).filter(|_| below.is_some() || export::command(name).is_some());
        own.map_or(below, |own| transmute::<*const (), vk::PFN_vkVoidFunction>(own))
    }
}

/// `VkNegotiateLayerInterface`.
#[repr(C)]
struct Interface {
    kind: i32,
    next: *mut c_void,
    version: u32,
    instance_lookup: Option<vk::PFN_vkGetInstanceProcAddr>,
    device_lookup: Option<vk::PFN_vkGetDeviceProcAddr>,
    physical_device_lookup: *const c_void,
}

#[unsafe(export_name = "vkNegotiateLoaderLayerInterfaceVersion")]
extern "system" fn negotiate(interface: &mut Interface) -> vk::Result {
    crate::trespass::start();
    interface.version = 2;
    interface.instance_lookup = Some(instance_lookup);
    interface.device_lookup = Some(device_lookup);
    interface.physical_device_lookup = ptr::null();
    vk::Result::SUCCESS
}
