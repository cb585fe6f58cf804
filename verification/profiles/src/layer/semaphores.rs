//! Sync files and exported semaphores, played by event descriptors. Lavapipe has neither.
//!
//! A submission waits for those that were imported before it begins, and signals them once it has finished.

use super::{DEVICES, find, trace};
use ash::vk::{self, ExternalSemaphoreHandleTypeFlags as Kind};
use std::{
    collections::BTreeMap,
    fs::File,
    io::{Read, Write},
    os::fd::{AsRawFd, FromRawFd},
    ptr, slice,
    sync::Mutex,
};

static IMPORTED: Mutex<BTreeMap<vk::Semaphore, (File, Kind)>> = Mutex::new(BTreeMap::new());

pub fn command(name: &[u8]) -> Option<*const ()> {
    Some(match name {
        b"vkGetPhysicalDeviceExternalSemaphoreProperties" => semaphore_properties as _,
        b"vkCreateSemaphore" => create_semaphore as _,
        b"vkDestroySemaphore" => destroy_semaphore as _,
        b"vkGetSemaphoreFdKHR" => semaphore_descriptor as _,
        b"vkImportSemaphoreFdKHR" => import as _,
        b"vkQueueSubmit" => submit as _,
        _ => return None,
    })
}

extern "system" fn semaphore_properties(
    _: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceExternalSemaphoreInfo,
    answer: &mut vk::ExternalSemaphoreProperties,
) {
    answer.external_semaphore_features =
        vk::ExternalSemaphoreFeatureFlags::EXPORTABLE | vk::ExternalSemaphoreFeatureFlags::IMPORTABLE;
    answer.compatible_handle_types = info.handle_type;
}

unsafe extern "system" fn create_semaphore(
    device: vk::Device,
    info: &vk::SemaphoreCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    made: *mut vk::Semaphore,
) -> vk::Result {
    // SAFETY: the command's contract.
    unsafe {
        let p_next =
            if find::<vk::ExportSemaphoreCreateInfo>(info.p_next).is_some() { ptr::null() } else { info.p_next };
        (DEVICES.get(device).next.fp_v1_0().create_semaphore)(
            device,
            &vk::SemaphoreCreateInfo { p_next, ..*info },
            allocator,
            made,
        )
    }
}

/// It takes the semaphore's signal, as an export does. The descriptor is ready only once the work has finished.
unsafe extern "system" fn semaphore_descriptor(
    device: vk::Device,
    info: &vk::SemaphoreGetFdInfoKHR,
    number: &mut i32,
) -> vk::Result {
    trace("exported a sync file");
    let waits = [info.semaphore];
    let wait =
        vk::SubmitInfo::default().wait_semaphores(&waits).wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS]);
    // SAFETY: the command's contract. The driver uses lavapipe's one queue only from the thread that calls this.
    unsafe {
        let next = &DEVICES.get(device).next;
        let queue = next.get_device_queue(0, 0);
        let waited = next.queue_submit(queue, &[wait], vk::Fence::null()).and_then(|()| next.queue_wait_idle(queue));
        *number = libc::eventfd(1, libc::EFD_CLOEXEC);
        waited.err().unwrap_or(vk::Result::SUCCESS)
    }
}

unsafe extern "system" fn destroy_semaphore(
    device: vk::Device,
    it: vk::Semaphore,
    allocator: Option<&vk::AllocationCallbacks>,
) {
    IMPORTED.lock().unwrap().remove(&it);
    // SAFETY: the command's contract.
    unsafe { DEVICES.get(device).next.destroy_semaphore(it, allocator) }
}

unsafe extern "system" fn import(_: vk::Device, info: &vk::ImportSemaphoreFdInfoKHR) -> vk::Result {
    // SAFETY: the command takes over the descriptor.
    IMPORTED.lock().unwrap().insert(info.semaphore, (unsafe { File::from_raw_fd(info.fd) }, info.handle_type));
    vk::Result::SUCCESS
}

/// # Safety
/// `first` has `count` semaphores, unless that is 0.
unsafe fn listed<'a>(first: *const vk::Semaphore, count: u32) -> &'a [vk::Semaphore] {
    // SAFETY: passed on to the caller.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(first, count as usize) } }
}

unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    info: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    assert_eq!(count, 1, "the layer takes one batch at a time");
    let imported = IMPORTED.lock().unwrap();
    // SAFETY: the command's contract. A queue has its device's dispatch table.
    unsafe {
        let (next, info) = (&DEVICES.get(queue).next, *info);
        let split =
            |all: &[vk::Semaphore]| all.iter().partition::<Vec<vk::Semaphore>, _>(|it| imported.contains_key(it));
        let (awaited, waits) = split(listed(info.p_wait_semaphores, info.wait_semaphore_count));
        let (signalled, signals) = split(listed(info.p_signal_semaphores, info.signal_semaphore_count));
        for (file, kind) in awaited.iter().map(|semaphore| &imported[semaphore]) {
            let mut request = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            while libc::poll(&mut request, 1, -1) != 1 {}
            // A wait takes a semaphore's signal, and leaves a sync file's.
            if *kind == Kind::OPAQUE_FD {
                (&*file).read_exact(&mut [0; 8]).expect("it is signalled");
            }
        }
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
        let info = info.wait_semaphores(&waits).wait_dst_stage_mask(&stages).signal_semaphores(&signals);
        let mut outcome = next.queue_submit(queue, &[info], fence);
        for (file, _) in signalled.iter().map(|semaphore| &imported[semaphore]) {
            outcome = outcome.and_then(|()| next.queue_wait_idle(queue));
            (&*file).write_all(&1u64.to_ne_bytes()).expect("an event can be signalled");
        }
        outcome.err().unwrap_or(vk::Result::SUCCESS)
    }
}
