//! Programs that share memory and semaphores with a Vulkan device of their own.

use crate::dma_bufs::{draw_to, event, fill_later, sample_red_dma_buf, texel};
use ash::{khr, vk};
use mgpipe_posix::{Library, is_readable};
use mgpipe_scenarios::{
    kit::*,
    rig::{Api, Rig},
};
use std::{
    os::fd::{AsFd, IntoRawFd},
    ptr::null,
    slice,
    time::Duration,
};

const TEXELS: usize = (SIDE * SIDE) as usize;
/// A linear texture, and then a buffer.
const BYTES: u64 = 8 * TEXELS as u64;

/// Memory that lavapipe exports: its texels as they are mapped, its descriptor, and the driver's identifier.
unsafe fn export_memory() -> (&'static mut [Color], i32, [u8; 16]) {
    let get_instance_proc_addr = Library::load("libvulkan.so.1").unwrap().function(c"vkGetInstanceProcAddr").unwrap();
    let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
    let instance =
        entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None).unwrap();
    let is_software = |&it: &_| instance.get_physical_device_properties(it).device_type == vk::PhysicalDeviceType::CPU;
    // Under a profile, lavapipe is the only device and says that it is hardware.
    let physical = instance.enumerate_physical_devices().unwrap().into_iter().max_by_key(is_software).unwrap();
    let mut identity = vk::PhysicalDeviceIDProperties::default();
    instance.get_physical_device_properties2(
        physical,
        &mut vk::PhysicalDeviceProperties2::default().push_next(&mut identity),
    );
    let (queues, names) =
        ([vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])], [khr::external_memory_fd::NAME.as_ptr()]);
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
    let (device, kind) =
        (instance.create_device(physical, &info, None).unwrap(), vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD);
    let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(kind);
    let memory = device
        .allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(BYTES).push_next(&mut export), None)
        .unwrap();
    let texels =
        slice::from_raw_parts_mut(device.map_memory(memory, 0, BYTES, Default::default()).unwrap().cast(), 2 * TEXELS);
    let info = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(kind);
    (
        texels,
        khr::external_memory_fd::Device::new(&instance, &device).get_memory_fd(&info).unwrap(),
        identity.driver_uuid,
    )
}

pub unsafe fn memory_holds_textures_and_buffers() {
    let (_rig, (texels, descriptor, driver), mut found, mut memory) =
        (Rig::new(Api::Core), export_memory(), [0; 16], 0);
    gl::GetUnsignedBytevEXT(gl::DRIVER_UUID_EXT, found.as_mut_ptr());
    assert_eq!((found, integer(gl::NUM_DEVICE_UUIDS_EXT)), (driver, 1));
    texels[..TEXELS].fill(RED);

    let texture = generate(gl::GenTextures);
    gl::BindTexture(gl::TEXTURE_2D, texture);
    gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_TILING_EXT, gl::LINEAR_TILING_EXT as i32);
    gl::CreateMemoryObjectsEXT(1, &mut memory);
    let place = |offset| gl::TexStorageMem2DEXT(gl::TEXTURE_2D, 1, gl::RGBA8, SIDE, SIDE, memory, offset);
    place(0);
    expect_error(gl::INVALID_OPERATION);
    gl::ImportMemoryFdEXT(memory, BYTES, gl::HANDLE_TYPE_OPAQUE_FD_EXT, descriptor);
    place(BYTES);
    expect_error(gl::INVALID_VALUE);
    place(0);
    gl::BindBuffer(gl::ARRAY_BUFFER, generate(gl::GenBuffers));
    // llvmpipe ignores offsets, so there the buffer has memory of its own.
    let (texels, mut words) = texels.split_at_mut(TEXELS);
    let mut start = BYTES / 2;
    if string(gl::RENDERER).contains("(gles") {
        gl::DeleteMemoryObjectsEXT(1, &memory);
        gl::CreateMemoryObjectsEXT(1, &mut memory);
        let (other, descriptor, _) = export_memory();
        gl::ImportMemoryFdEXT(memory, BYTES, gl::HANDLE_TYPE_OPAQUE_FD_EXT, descriptor);
        (words, start) = (other, 0);
    }
    words.fill(GREEN);
    gl::BufferStorageMemEXT(gl::ARRAY_BUFFER, 4 * TEXELS as isize, memory, start);
    gl::DeleteMemoryObjectsEXT(1, &memory);
    expect_error(gl::NO_ERROR);

    draw_to(texture);
    expect_everywhere(RED);
    for color in [GREEN, WHITE] {
        words[1] = color;
        let mut read = NOTHING;
        gl::GetBufferSubData(gl::ARRAY_BUFFER, 4, 4, read.as_mut_ptr().cast());
        assert_eq!(read, color);
    }
    clear(BLUE);
    gl::BindBuffer(gl::COPY_READ_BUFFER, buffer(gl::COPY_READ_BUFFER, &[BLACK]));
    gl::CopyBufferSubData(gl::COPY_READ_BUFFER, gl::ARRAY_BUFFER, 0, 0, 4);
    gl::Finish();
    assert_eq!(
        [&texels[0], &texels[TEXELS - 1], &words[0], &words[2]].map(|texel| std::ptr::read_volatile(texel)),
        [BLUE, BLUE, BLACK, GREEN]
    );
    expect_error(gl::NO_ERROR);
}

pub unsafe fn semaphores_order_the_work() {
    let (_rig, shared, semaphore) = (Rig::new(Api::Es3), event(), generate(gl::GenSemaphoresEXT));
    let (memory, texture) = (sample_red_dma_buf(), integer(gl::TEXTURE_BINDING_2D) as u32);
    gl::WaitSemaphoreEXT(semaphore, 0, null(), 0, null(), null());
    expect_error(gl::INVALID_OPERATION);
    gl::ImportSemaphoreFdEXT(semaphore, gl::HANDLE_TYPE_OPAQUE_FD_EXT, shared.try_clone().unwrap().into_raw_fd());
    let writer = fill_later(&memory, &shared);
    gl::WaitSemaphoreEXT(semaphore, 0, null(), 1, &texture, &gl::LAYOUT_GENERAL_EXT);
    draw_everywhere();
    expect_everywhere(GREEN);
    writer.join().unwrap();
    assert!(!is_readable(shared.as_fd(), Duration::ZERO), "the wait has not taken the signal");

    // A texture in Vulkan's memory changes its layout as it passes, which the validation layer checks.
    let (placed, mut object) = (generate(gl::GenTextures), 0);
    gl::CreateMemoryObjectsEXT(1, &mut object);
    gl::ImportMemoryFdEXT(object, BYTES, gl::HANDLE_TYPE_OPAQUE_FD_EXT, export_memory().1);
    gl::BindTexture(gl::TEXTURE_2D, placed);
    gl::TexStorageMem2DEXT(gl::TEXTURE_2D, 1, gl::RGBA8, SIDE, SIDE, object, 0);
    for target in [texture, placed] {
        draw_to(target);
        clear(BLUE);
    }
    gl::SignalSemaphoreEXT(semaphore, 0, null(), 1, &placed, &gl::LAYOUT_SHADER_READ_ONLY_EXT);
    assert!(is_readable(shared.as_fd(), Duration::ZERO), "the signal has not been submitted");
    assert_eq!(texel(&memory, 0), BLUE);
    gl::WaitSemaphoreEXT(semaphore, 0, null(), 1, &placed, &gl::LAYOUT_SHADER_READ_ONLY_EXT);
    expect_everywhere(BLUE);
    expect_error(gl::NO_ERROR);
}
