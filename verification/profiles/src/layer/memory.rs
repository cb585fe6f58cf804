//! The profile's heaps and memory types, all made of lavapipe's one.
//!
//! Where a type is not coherent, the host maps a copy, which stands for its caches. Only a flush or an invalidation
//! carries bytes between that and the device.

use super::{
    DEVICES, PROFILE,
    export::{DMA_BUF, Pages, start_of},
    find, trace,
};
use ash::vk::{self, MemoryPropertyFlags as Flags};
use std::{collections::HashMap, ffi::c_void, fs, os::fd::FromRawFd, ptr, slice};

/// A cache line.
pub const ATOM_BYTES: u64 = 64;

#[derive(Default)]
pub struct Allocations(HashMap<vk::DeviceMemory, Allocation>);

struct Allocation {
    flags: Flags,
    heap: u32,
    size: u64,
    is_imported: bool,
    /// The addresses that the host and the device see. They are the same if the memory is coherent.
    host: usize,
    device: usize,
    /// What `host` points to, if that is neither the device's memory nor imported.
    _cache: Vec<u8>,
    /// Present if it is a dma-buf.
    pages: Option<Pages>,
}

impl Allocations {
    pub fn pages(&self, memory: vk::DeviceMemory) -> &Pages {
        self.0[&memory].pages.as_ref().expect("the memory was allocated for export")
    }

    fn bytes(&self, is_counted: impl Fn(&Allocation) -> bool) -> u64 {
        self.0.values().filter(|it| is_counted(it)).map(|it| it.size).sum()
    }
}

fn memory_type(index: usize) -> vk::MemoryType {
    let (flags, heap_index) = PROFILE.memory_types[index];
    vk::MemoryType { property_flags: flags.iter().fold(Flags::empty(), |all, &flag| all | flag), heap_index }
}

/// The types that an ordinary resource may have.
pub fn usable_types() -> u32 {
    let is_usable = |&index: &usize| !memory_type(index).property_flags.contains(Flags::LAZILY_ALLOCATED);
    (0..PROFILE.memory_types.len()).filter(is_usable).map(|index| 1 << index).sum()
}

pub unsafe extern "system" fn properties(_: vk::PhysicalDevice, answer: *mut vk::PhysicalDeviceMemoryProperties) {
    let types: Vec<_> = (0..PROFILE.memory_types.len()).map(memory_type).collect();
    let heap = |(index, &size)| {
        let is_local = types.iter().any(|it| it.heap_index == index && it.property_flags.contains(Flags::DEVICE_LOCAL));
        vk::MemoryHeap { size, flags: if is_local { vk::MemoryHeapFlags::DEVICE_LOCAL } else { Default::default() } }
    };
    let heaps: Vec<_> = (0..).zip(PROFILE.heaps).map(heap).collect();
    // SAFETY: the command's contract.
    unsafe { answer.write(vk::PhysicalDeviceMemoryProperties::default().memory_types(&types).memory_heaps(&heaps)) }
}

pub unsafe extern "system" fn properties2(physical: vk::PhysicalDevice, all: *mut vk::PhysicalDeviceMemoryProperties2) {
    // SAFETY: the command's contract.
    unsafe { properties(physical, &raw mut (*all).memory_properties) }
}

pub unsafe extern "system" fn buffer_requirements(
    device: vk::Device,
    it: vk::Buffer,
    needs: *mut vk::MemoryRequirements,
) {
    // SAFETY: the command's contract.
    unsafe { needs.write(DEVICES.get(device).next.get_buffer_memory_requirements(it).memory_type_bits(usable_types())) }
}

pub unsafe extern "system" fn image_requirements(
    device: vk::Device,
    it: vk::Image,
    needs: *mut vk::MemoryRequirements,
) {
    // SAFETY: the command's contract.
    unsafe {
        let own = DEVICES.get(device).next.get_image_memory_requirements(it);
        needs.write(own.size(own.size + start_of(it)).memory_type_bits(usable_types()))
    }
}

pub unsafe extern "system" fn buffer_requirements2(
    device: vk::Device,
    info: *const vk::BufferMemoryRequirementsInfo2,
    needs: *mut vk::MemoryRequirements2,
) {
    // SAFETY: the command's contract.
    unsafe {
        (DEVICES.get(device).next.fp_v1_1().get_buffer_memory_requirements2)(device, info, needs);
        (*needs).memory_requirements.memory_type_bits = usable_types();
    }
}

pub unsafe extern "system" fn image_requirements2(
    device: vk::Device,
    info: *const vk::ImageMemoryRequirementsInfo2,
    needs: *mut vk::MemoryRequirements2,
) {
    // SAFETY: the command's contract.
    unsafe {
        (DEVICES.get(device).next.fp_v1_1().get_image_memory_requirements2)(device, info, needs);
        (*needs).memory_requirements.size += start_of((*info).image);
        (*needs).memory_requirements.memory_type_bits = usable_types();
    }
}

/// As on RADV, this succeeds even for memory that the import will refuse.
pub unsafe extern "system" fn import_properties(
    _: vk::Device,
    _: vk::ExternalMemoryHandleTypeFlags,
    _: *const c_void,
    answer: *mut vk::MemoryHostPointerPropertiesEXT,
) -> vk::Result {
    // SAFETY: the command's contract.
    unsafe { (*answer).memory_type_bits = PROFILE.imports.memory_types };
    vk::Result::SUCCESS
}

/// Whether the mapping that holds `address` has an inode.
fn is_in_a_file(address: usize) -> bool {
    fs::read_to_string("/proc/self/maps").expect("/proc is mounted").lines().any(|line| {
        let fields: Vec<_> = line.split([' ', '-']).take(2).collect();
        let [start, end] = [0, 1].map(|at| usize::from_str_radix(fields[at], 16).expect("a line starts with a range"));
        (start..end).contains(&address) && line.split_whitespace().nth(4) != Some("0")
    })
}

/// Whether the profile has room for new memory, which may be an import of `import`.
fn admit(allocations: &Allocations, index: u32, size: u64, import: Option<usize>) -> Result<(), vk::Result> {
    let (heap, imports) = (memory_type(index as usize).heap_index, &PROFILE.imports);
    assert!(import.is_none() || imports.memory_types >> index & 1 != 0, "memory type {index} takes no imports");
    let (event, error) = if import.is_some_and(|address| !imports.files && is_in_a_file(address)) {
        ("refused to import a file", vk::Result::ERROR_INVALID_EXTERNAL_HANDLE)
    } else if import.is_some() && allocations.bytes(|it| it.is_imported) + size > imports.bytes {
        ("refused to import more", vk::Result::ERROR_OUT_OF_HOST_MEMORY)
    } else if allocations.bytes(|it| it.heap == heap) + size > PROFILE.heaps[heap as usize] {
        ("a heap is full", vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
    } else {
        return Ok(());
    };
    trace(event);
    Err(error)
}

pub unsafe extern "system" fn allocate(
    device: vk::Device,
    info: &vk::MemoryAllocateInfo,
    allocator: Option<&vk::AllocationCallbacks>,
    made: *mut vk::DeviceMemory,
) -> vk::Result {
    let vk::MemoryType { property_flags: flags, heap_index: heap } = memory_type(info.memory_type_index as usize);
    let (size, is_coherent) = (info.allocation_size, flags.contains(Flags::HOST_COHERENT));
    // SAFETY: the command's contract. Lavapipe's memory can always be mapped.
    let attempt = || unsafe {
        let state = DEVICES.get(device);
        let mut allocations = state.allocations.lock().unwrap();
        let import = find::<vk::ImportMemoryHostPointerInfoEXT>(info.p_next).map(|it| (*it).p_host_pointer as usize);
        admit(&allocations, info.memory_type_index, size, import)?;
        let pages = match find::<vk::ImportMemoryFdInfoKHR>(info.p_next).filter(|&it| (*it).handle_type == DMA_BUF) {
            Some(dma_buf) => Some(Pages::of(fs::File::from_raw_fd((*dma_buf).fd), size)),
            None => find::<vk::ExportMemoryAllocateInfo>(info.p_next)
                .filter(|&it| (*it).handle_types == DMA_BUF)
                .map(|_| Pages::new(size)),
        };
        let by_address = vk::ImportMemoryHostPointerInfoEXT::default()
            .handle_type(vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT)
            .host_pointer(pages.as_ref().map_or(0, |pages| pages.address) as *mut c_void);
        let p_next = match pages {
            Some(_) => (&raw const by_address).cast(),
            None if import.is_some() && !is_coherent => ptr::null(),
            None => info.p_next,
        };
        let memory =
            state.next.allocate_memory(&vk::MemoryAllocateInfo { p_next, memory_type_index: 0, ..*info }, allocator)?;
        let device = state.next.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())? as usize;
        let has_cache = flags.contains(Flags::HOST_VISIBLE) && !is_coherent && import.is_none();
        let mut cache = vec![0; if has_cache { (size + ATOM_BYTES) as usize } else { 0 }];
        let cached = has_cache.then(|| (cache.as_mut_ptr() as usize).next_multiple_of(ATOM_BYTES as usize));
        let (host, is_imported) = (import.or(cached).unwrap_or(device), import.is_some());
        allocations.0.insert(memory, Allocation { flags, heap, size, is_imported, host, device, _cache: cache, pages });
        made.write(memory);
        Ok(())
    };
    attempt().err().unwrap_or(vk::Result::SUCCESS)
}

pub unsafe extern "system" fn free(
    device: vk::Device,
    it: vk::DeviceMemory,
    allocator: Option<&vk::AllocationCallbacks>,
) {
    // SAFETY: the command's contract.
    unsafe {
        let state = DEVICES.get(device);
        let _pages_outlast_it = state.allocations.lock().unwrap().0.remove(&it);
        state.next.free_memory(it, allocator);
    }
}

pub unsafe extern "system" fn map(
    device: vk::Device,
    memory: vk::DeviceMemory,
    offset: u64,
    _: u64,
    _: vk::MemoryMapFlags,
    address: *mut usize,
) -> vk::Result {
    // SAFETY: the command's contract.
    unsafe {
        let state = DEVICES.get(device);
        let allocation = &state.allocations.lock().unwrap().0[&memory];
        assert!(allocation.flags.contains(Flags::HOST_VISIBLE), "memory that the host cannot see was mapped");
        address.write(allocation.host + offset as usize);
    }
    vk::Result::SUCCESS
}

/// Lavapipe's memory stays mapped until it is freed.
pub extern "system" fn unmap(_: vk::Device, _: vk::DeviceMemory) {}

/// Copies each range of memory that is not coherent. `direction` turns the host's address and the device's into the
/// source and the target.
///
/// # Safety
/// The contract of `vkFlushMappedMemoryRanges`.
unsafe fn carry(
    device: vk::Device,
    ranges: &[vk::MappedMemoryRange],
    event: &str,
    direction: fn([usize; 2]) -> [usize; 2],
) {
    // SAFETY: passed on to the caller.
    let state = unsafe { DEVICES.get(device) };
    for &vk::MappedMemoryRange { memory, offset, size, .. } in ranges {
        let allocation = &state.allocations.lock().unwrap().0[&memory];
        let end = if size == vk::WHOLE_SIZE { allocation.size } else { offset + size };
        let is_whole = offset.is_multiple_of(ATOM_BYTES) && (end.is_multiple_of(ATOM_BYTES) || end == allocation.size);
        assert!(is_whole && end <= allocation.size, "{offset} to {end} are not whole atoms of the memory");
        if !allocation.flags.contains(Flags::HOST_COHERENT) {
            trace(event);
            let [from, to] = direction([allocation.host, allocation.device]).map(|start| start + offset as usize);
            // SAFETY: the range lies inside both copies.
            unsafe { ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, (end - offset) as usize) };
        }
    }
}

pub unsafe extern "system" fn flush(
    device: vk::Device,
    count: u32,
    ranges: *const vk::MappedMemoryRange,
) -> vk::Result {
    // SAFETY: the command's contract.
    unsafe { carry(device, slice::from_raw_parts(ranges, count as usize), "flushed", |[host, device]| [host, device]) };
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn invalidate(
    device: vk::Device,
    count: u32,
    ranges: *const vk::MappedMemoryRange,
) -> vk::Result {
    // SAFETY: the command's contract.
    unsafe {
        carry(device, slice::from_raw_parts(ranges, count as usize), "invalidated", |[host, device]| [device, host])
    };
    vk::Result::SUCCESS
}
