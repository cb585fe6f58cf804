//! Device memory.

use super::Place;
use crate::device::Device;
use ash::vk;
use foldhash::HashMap;
use gpu_allocator::{
    AllocationSizes, MemoryLocation,
    vulkan::{self, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc},
};
use mgpipe_backend::{Failure, Result};
use std::ops::Deref;

/// Blocks of memory start small, for the many programs that need little, and double up to the larger size.
const BLOCK_BYTES: [u64; 2] = [4 << 20, 64 << 20];
/// The allocator looks through all its holes at each request, so freed memory up to this size is kept out of them.
const SMALL_BYTES: u64 = 64 << 10;
const SPARE_BYTES: u64 = 16 << 20;

/// What makes two allocations interchangeable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Shape {
    size: u64,
    alignment: u64,
    memory_types: u32,
    place: Place,
    is_linear: bool,
}

pub(crate) struct Allocation(vulkan::Allocation, Shape);

impl Deref for Allocation {
    type Target = vulkan::Allocation;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

pub(super) struct Heap {
    allocator: Allocator,
    spare: HashMap<Shape, Vec<Allocation>>,
    spare_bytes: u64,
}

impl Heap {
    pub fn new(device: &Device) -> Result<Self> {
        let [least, most] = BLOCK_BYTES;
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: device.instance.raw.clone(),
            device: ash::Device::clone(device),
            physical_device: device.physical,
            debug_settings: Default::default(),
            buffer_device_address: false,
            allocation_sizes: AllocationSizes::new(least, least)
                .with_max_device_memblock_size(most)
                .with_max_host_memblock_size(most),
        });
        let allocator = allocator.map_err(|error| Failure::unsupported(error.to_string()))?;
        Ok(Self { allocator, spare: HashMap::default(), spare_bytes: 0 })
    }

    pub fn allocate(&mut self, needs: vk::MemoryRequirements, place: Place, is_linear: bool) -> Result<Allocation> {
        let vk::MemoryRequirements { size, alignment, memory_type_bits: memory_types } = needs;
        let shape = Shape { size, alignment, memory_types, place, is_linear };
        if let Some(spare) = self.spare.get_mut(&shape).and_then(Vec::pop) {
            self.spare_bytes -= size;
            return Ok(spare);
        }
        let location = match place {
            Place::Device => MemoryLocation::GpuOnly,
            Place::Upload => MemoryLocation::CpuToGpu,
            Place::Host => MemoryLocation::GpuToCpu,
        };
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let description =
            AllocationCreateDesc { name: "", requirements: needs, location, linear: is_linear, allocation_scheme };
        let made = self.allocator.allocate(&description).or_else(|_| {
            self.free_spares();
            self.allocator.allocate(&description)
        });
        Ok(Allocation(made.map_err(|_| Failure::OutOfMemory)?, shape))
    }

    pub fn free(&mut self, allocation: Allocation) {
        let shape = allocation.1;
        if shape.size > SMALL_BYTES {
            return self.give_back(allocation);
        }
        self.spare.entry(shape).or_default().push(allocation);
        self.spare_bytes += shape.size;
        if self.spare_bytes > SPARE_BYTES {
            self.free_spares();
        }
    }

    fn free_spares(&mut self) {
        std::mem::take(&mut self.spare).into_values().flatten().for_each(|allocation| self.give_back(allocation));
        self.spare_bytes = 0;
    }

    fn give_back(&mut self, allocation: Allocation) {
        if let Err(error) = self.allocator.free(allocation.0) {
            tracing::warn!("device memory was not freed: {error}");
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.free_spares();
    }
}
