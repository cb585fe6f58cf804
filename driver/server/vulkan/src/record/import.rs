//! Storage in memory that the client shares.

use super::{
    History, Place, Storage,
    memory::{Backing, buffer_usage},
};
use crate::{device::Device, error::Checked};
use ash::{
    android::external_memory_android_hardware_buffer as hardware_buffer,
    ext::external_memory_host,
    vk::{self, ExternalMemoryHandleTypeFlags as Kind},
};
use mgpipe_backend::{Blob, Failure, Result};

/// Device memory that is a blob's, and so must be freed before that is unmapped.
pub(crate) struct Imported {
    pub memory: vk::DeviceMemory,
    pub blob: Blob,
}

impl Storage {
    pub fn import(device: &Device, size: u32, blob: Blob) -> Result<Self> {
        let is_hardware = device.has.hardware_buffer_import && blob.hardware_buffer().is_some();
        let kind = if is_hardware { Kind::ANDROID_HARDWARE_BUFFER_ANDROID } else { Kind::HOST_ALLOCATION_EXT };
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(kind);
        let info =
            vk::BufferCreateInfo::default().size(size.into()).usage(buffer_usage(device)).push_next(&mut external);
        // SAFETY: the description is valid, and the buffer and its memory are new and unused.
        unsafe {
            let raw = device.create_buffer(&info, None).checked()?;
            let bound = allocate(device, raw, kind, &blob).and_then(|memory| {
                let bound = device.bind_buffer_memory(raw, memory, 0).checked();
                bound.map(|()| memory).inspect_err(|_| device.free_memory(memory, None))
            });
            let memory = bound.inspect_err(|_| device.destroy_buffer(raw, None))?;
            let (history, backing) = (History::default(), Box::new(Backing::Imported(Imported { memory, blob })));
            Ok(Self { raw, history, batch: 0, capacity: size, place: Place::Host, is_clean: true, backing })
        }
    }
}

impl Device {
    /// Whether blobs like this one can be imported, which no extension promises. AMD's kernel driver takes only
    /// anonymous pages, and memory that two processes share is a file's.
    pub fn imports(&self, blob: Blob) -> bool {
        if !self.has.host_import && !self.has.hardware_buffer_import {
            return false;
        }
        let trial = Storage::import(self, blob.bytes().len() as u32, blob);
        let trial = trial.inspect_err(|failure| tracing::info!("the device imports no shared memory: {failure}"));
        trial.is_ok_and(|Storage { raw, backing, .. }| {
            let Backing::Imported(imported) = *backing else { unreachable!("it has just been imported") };
            // SAFETY: nothing has used the buffer.
            unsafe {
                self.destroy_buffer(raw, None);
                self.free_memory(imported.memory, None);
            }
            true
        })
    }
}

/// # Safety
/// `buffer` was made for external memory of this kind.
unsafe fn allocate(device: &Device, buffer: vk::Buffer, kind: Kind, blob: &Blob) -> Result<vk::DeviceMemory> {
    let (instance, address) = (&device.instance.raw, blob.bytes().as_ptr().cast::<std::ffi::c_void>());
    let mut by_address = vk::ImportMemoryHostPointerInfoEXT::default().handle_type(kind).host_pointer(address);
    let mut by_hardware = vk::ImportAndroidHardwareBufferInfoANDROID::default();
    let mut info = vk::MemoryAllocateInfo::default().allocation_size(blob.bytes().len() as u64);
    let is_aligned = (address as u64 | info.allocation_size).is_multiple_of(device.has.import_alignment);
    // SAFETY: each extension is used only if it is enabled, and the blob outlives the memory.
    unsafe {
        let types = match blob.hardware_buffer().filter(|_| kind != Kind::HOST_ALLOCATION_EXT) {
            Some(hardware) => {
                let mut found = vk::AndroidHardwareBufferPropertiesANDROID::default();
                let functions = hardware_buffer::Device::new(instance, device);
                functions.get_android_hardware_buffer_properties(hardware.as_ptr(), &mut found).checked()?;
                by_hardware.buffer = hardware.as_ptr();
                info = info.allocation_size(found.allocation_size).push_next(&mut by_hardware);
                found.memory_type_bits
            }
            None if device.has.host_import && is_aligned => {
                let mut found = vk::MemoryHostPointerPropertiesEXT::default();
                let ask =
                    external_memory_host::Device::new(instance, device).fp().get_memory_host_pointer_properties_ext;
                ask(device.handle(), kind, address, &mut found).result().checked()?;
                info = info.push_next(&mut by_address);
                found.memory_type_bits
            }
            None => 0,
        };
        let needs = device.get_buffer_memory_requirements(buffer);
        let offered = instance.get_physical_device_memory_properties(device.physical);
        let is_coherent = |index: &u32| {
            offered.memory_types[*index as usize].property_flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT)
        };
        let mut usable =
            (0..offered.memory_type_count).filter(|index| (types & needs.memory_type_bits) >> index & 1 != 0);
        // No flush or invalidation could be right for other memory: the client may be writing any byte at any moment.
        let index = usable.find(is_coherent).filter(|_| needs.size <= info.allocation_size);
        let index = index.ok_or(Failure::unsupported("no coherent memory type takes the blob"))?;
        device.allocate_memory(&info.memory_type_index(index), None).checked()
    }
}
