//! Buffers and images with their memory, and a pool of the buffers that are made and dropped every frame.

use super::{Allocation, History, Place, heap::Heap, import::Imported, mirror::Mirror};
use crate::{device::Device, error::Checked};
use ash::vk;
use foldhash::HashMap;
use mgpipe_backend::{Blob, Result, copying};
use mgpipe_core::Bulk;
use std::{
    collections::VecDeque,
    ptr::NonNull,
    sync::{Arc, Weak},
};

/// The most that the pool keeps beyond what unfinished work uses.
const POOL_BYTES: u64 = 32 << 20;
/// A pooled buffer that this many batches have not wanted is freed.
const POOL_BATCHES: u64 = 256;

/// A Vulkan buffer with its memory. A pipe buffer moves to another when it is renamed.
pub(crate) struct Storage {
    pub raw: vk::Buffer,
    pub history: History,
    /// The latest batch that uses it.
    pub batch: u64,
    pub capacity: u32,
    pub place: Place,
    /// Whether it holds only zeroes and this client's own bytes.
    pub is_clean: bool,
    pub(super) backing: Box<Backing>,
}

pub(super) enum Backing {
    Allocated(Allocation),
    Imported(Imported),
    /// Memory that another API has exported, which the host never maps.
    Opaque(vk::DeviceMemory),
    Mirrored(Allocation, Arc<Mirror>),
}

impl Storage {
    /// Where the host may write the bytes.
    fn mapping(&self) -> Option<NonNull<u8>> {
        let allocation = match &*self.backing {
            Backing::Allocated(allocation) => allocation,
            Backing::Imported(imported) => return Some(imported.blob.bytes().cast()),
            Backing::Opaque(_) => return None,
            Backing::Mirrored(_, mirror) => return Some(mirror.blob.bytes().cast()),
        };
        let is_coherent = allocation.memory_properties().contains(vk::MemoryPropertyFlags::HOST_COHERENT);
        allocation.mapped_ptr().filter(|_| is_coherent).map(NonNull::cast)
    }

    /// Whether others reach the bytes where they are, so that a buffer can never move elsewhere.
    pub fn is_imported(&self) -> bool {
        !matches!(*self.backing, Backing::Allocated(_))
    }

    pub fn mirror(&self) -> Option<&Mirror> {
        if let Backing::Mirrored(_, mirror) = &*self.backing { Some(mirror) } else { None }
    }

    /// Whether the host can write the bytes.
    pub fn is_mapped(&self) -> bool {
        self.mapping().is_some()
    }

    /// Whether the host can read the bytes at the speed of ordinary memory.
    pub fn is_cached(&self) -> bool {
        let Backing::Allocated(allocation) = &*self.backing else { return self.is_mapped() };
        allocation.memory_properties().contains(vk::MemoryPropertyFlags::HOST_CACHED)
    }

    /// A second buffer in the same memory, for views that are only sampled: Vulkan demands that a view's format suit
    /// each of its buffer's uses. Memory from elsewhere has none.
    pub fn alias_for_sampling(&self, device: &Device) -> Result<Option<vk::Buffer>> {
        let (Backing::Allocated(memory) | Backing::Mirrored(memory, _)) = &*self.backing else { return Ok(None) };
        let usage = vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER;
        // SAFETY: a buffer with fewer uses needs no more of its memory.
        unsafe {
            let info = vk::BufferCreateInfo::default().size(self.capacity.into()).usage(usage);
            let alias = device.create_buffer(&info, None).checked()?;
            let bound = device.bind_buffer_memory(alias, memory.memory(), memory.offset()).checked();
            bound.map(|()| Some(alias)).inspect_err(|_| device.destroy_buffer(alias, None))
        }
    }

    fn address(&self, offset: u32, length: usize) -> *mut u8 {
        assert!(offset as usize + length <= self.capacity as usize, "the server checks every range");
        self.mapping().expect("only mapped storage is reached from the host").as_ptr().wrapping_add(offset as usize)
    }

    /// Bytes of mapped or cached storage, as the device's finished work has left them.
    pub fn bytes(&self, device: &Device, offset: u32, length: usize) -> Result<Bulk<'_>> {
        let start = match &*self.backing {
            Backing::Allocated(allocation) if !self.is_mapped() => {
                assert!(offset as usize + length <= self.capacity as usize, "the server checks every range");
                allocation.invalidate(device, offset, length)?
            }
            _ => self.address(offset, length),
        };
        // SAFETY: the range is inside the mapping, which lasts as long as the storage.
        Ok(unsafe { Bulk::from_raw(start, length) })
    }

    /// Replaces bytes of mapped storage.
    #[inline]
    pub fn write(&mut self, offset: u32, bytes: Bulk<'_>) {
        // SAFETY: the range is inside the mapping, and `bytes` cannot borrow from storage that is borrowed uniquely.
        unsafe { copying::copy(bytes, self.address(offset, bytes.len())) }
    }

    /// Zeroes bytes of mapped storage.
    pub fn zero(&mut self, offset: u32, length: u32) {
        // SAFETY: the range is inside the mapping.
        unsafe { self.address(offset, length as usize).write_bytes(0, length as usize) }
    }
}

pub(crate) struct Memory {
    heap: Heap,
    /// Released buffers by place and capacity, oldest first.
    pool: HashMap<(Place, u32), VecDeque<Storage>>,
    pooled_bytes: u64,
    mirrors: Vec<Weak<Mirror>>,
    device: Arc<Device>,
}

/// Rounds a size up by at most an eighth, so that buffers of about one size can replace each other.
fn capacity_for(size: u32) -> u32 {
    size.next_multiple_of((size.next_power_of_two() / 16).max(64))
}

/// Every use that a buffer may have.
pub(super) fn buffer_usage(device: &Device) -> vk::BufferUsageFlags {
    use vk::BufferUsageFlags as Use;
    let mut usage = Use::TRANSFER_SRC | Use::TRANSFER_DST | Use::VERTEX_BUFFER | Use::INDEX_BUFFER;
    usage |= Use::UNIFORM_BUFFER | Use::STORAGE_BUFFER | Use::INDIRECT_BUFFER;
    usage |= Use::UNIFORM_TEXEL_BUFFER | Use::STORAGE_TEXEL_BUFFER;
    if device.has.conditional_rendering {
        usage |= Use::CONDITIONAL_RENDERING_EXT;
    }
    if device.has.feedback.is_some() {
        usage |= Use::TRANSFORM_FEEDBACK_BUFFER_EXT | Use::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT;
    }
    usage
}

impl Memory {
    pub fn new(device: Arc<Device>) -> Result<Self> {
        Ok(Self { heap: Heap::new(&device)?, pool: HashMap::default(), pooled_bytes: 0, mirrors: Vec::new(), device })
    }

    pub fn free(&mut self, allocation: Allocation) {
        self.heap.free(allocation);
    }

    pub fn create_image(&mut self, info: &vk::ImageCreateInfo<'_>) -> Result<(vk::Image, Allocation)> {
        let device = self.device.clone();
        // SAFETY: the description is within the device's limits, and the image is new and unused.
        unsafe {
            let image = device.create_image(info, None).checked()?;
            self.heap
                .allocate(device.get_image_memory_requirements(image), Place::Device, false)
                .and_then(|memory| {
                    self.keep_if(device.bind_image_memory(image, memory.memory(), memory.offset()), memory)
                })
                .map(|memory| (image, memory))
                .inspect_err(|_| device.destroy_image(image, None))
        }
    }

    fn keep_if(&mut self, bound: ash::prelude::VkResult<()>, allocation: Allocation) -> Result<Allocation> {
        match bound.checked() {
            Ok(()) => Ok(allocation),
            Err(failure) => {
                self.free(allocation);
                Err(failure)
            }
        }
    }

    /// Storage of at least `size` bytes that no batch after `finished` uses.
    pub fn take(&mut self, size: u32, place: Place, finished: u64) -> Result<Storage> {
        let capacity = capacity_for(size);
        let pooled =
            self.pool.get_mut(&(place, capacity)).and_then(|list| list.pop_front_if(|old| old.batch <= finished));
        if let Some(storage) = pooled {
            self.pooled_bytes -= u64::from(capacity);
            return Ok(storage);
        }
        self.create_storage(capacity, place).or_else(|_| {
            self.free_pooled(finished);
            self.create_storage(capacity, place)
        })
    }

    fn create_storage(&mut self, capacity: u32, place: Place) -> Result<Storage> {
        let device = self.device.clone();
        let info = vk::BufferCreateInfo::default().size(capacity.into()).usage(buffer_usage(&device));
        // SAFETY: the description is valid, and the buffer is new and unused.
        unsafe {
            let raw = device.create_buffer(&info, None).checked()?;
            let allocation = self
                .heap
                .allocate(device.get_buffer_memory_requirements(raw), place, true)
                .and_then(|memory| {
                    self.keep_if(device.bind_buffer_memory(raw, memory.memory(), memory.offset()), memory)
                })
                .inspect_err(|_| device.destroy_buffer(raw, None))?;
            let backing = Box::new(Backing::Allocated(allocation));
            Ok(Storage { raw, history: History::default(), batch: 0, capacity, place, is_clean: false, backing })
        }
    }

    /// Storage that stands in for `size` bytes of a blob.
    pub fn create_mirror(&mut self, size: u32, blob: Blob) -> Result<Storage> {
        let mut storage = self.create_storage(capacity_for(size), Place::Host)?;
        storage.zero(0, storage.capacity);
        let mapping = storage.mapping().expect("the host can write in this place");
        let Backing::Allocated(allocation) = *storage.backing else { unreachable!("it has just been allocated") };
        // SAFETY: the bytes are zeroed, and the mirror's one owner frees them only as it drops the mirror.
        let mirror = Arc::new(unsafe { Mirror::new(blob, mapping, size) });
        self.mirrors.retain(|mirror| mirror.strong_count() != 0);
        self.mirrors.push(Arc::downgrade(&mirror));
        Ok(Storage { backing: Box::new(Backing::Mirrored(allocation, mirror)), is_clean: true, ..storage })
    }

    pub fn mirrors(&self) -> impl Iterator<Item = Arc<Mirror>> {
        self.mirrors.iter().filter_map(Weak::upgrade)
    }

    /// Takes storage back. Its bytes stay as they are until the batch `batch` has finished.
    pub fn release(&mut self, storage: Storage, batch: u64) {
        self.pooled_bytes += u64::from(storage.capacity);
        self.pool.entry((storage.place, storage.capacity)).or_default().push_back(Storage { batch, ..storage });
    }

    /// Frees what the pool has too much of, or has kept too long. It is called once for each finished batch.
    pub fn trim(&mut self, finished: u64) {
        if self.pooled_bytes > POOL_BYTES {
            // A frame's worth of streaming comes round again within a few batches.
            self.free_pooled(finished.saturating_sub(if self.pooled_bytes > 4 * POOL_BYTES { 0 } else { 4 }));
        } else if finished.is_multiple_of(POOL_BATCHES) {
            self.free_pooled(finished - POOL_BATCHES);
        }
    }

    /// # Safety
    /// No unfinished work may use the storage.
    pub unsafe fn destroy(&mut self, storage: Storage) {
        // SAFETY: passed on to the caller.
        unsafe {
            self.device.destroy_buffer(storage.raw, None);
            match *storage.backing {
                Backing::Allocated(allocation) | Backing::Mirrored(allocation, _) => self.free(allocation),
                Backing::Imported(imported) => self.device.free_memory(imported.memory, None),
                Backing::Opaque(memory) => self.device.free_memory(memory, None),
            }
        }
    }

    /// Frees the pooled storage that no batch after `batch` has used.
    pub fn free_pooled(&mut self, batch: u64) {
        let mut pool = std::mem::take(&mut self.pool);
        pool.retain(|_, list| {
            while let Some(storage) = list.pop_front_if(|storage| storage.batch <= batch) {
                self.pooled_bytes -= u64::from(storage.capacity);
                // SAFETY: the last batch to use the buffer has finished.
                unsafe { self.destroy(storage) };
            }
            !list.is_empty()
        });
        self.pool = pool;
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.free_pooled(u64::MAX);
    }
}
