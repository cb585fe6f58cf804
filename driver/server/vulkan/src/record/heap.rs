//! Device memory.

use super::Place;
use crate::{device::Device, error::Checked};
use ash::vk::{self, MemoryPropertyFlags as Flags};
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

impl Allocation {
    /// Makes the host see what the device has written in memory that is not coherent, and gives its address.
    pub(super) fn invalidate(&self, device: &Device, offset: u32, length: usize) -> Result<*mut u8> {
        let mapping = self.mapped_ptr().expect("only memory that the host can see is read");
        let atom = device.limits().non_coherent_atom_size;
        let start = u64::from(offset) / atom * atom;
        let size = (u64::from(offset) + length as u64).next_multiple_of(atom) - start;
        // SAFETY: the allocation is mapped and is whole atoms, and the host has written nothing that could be lost.
        unsafe {
            let range = vk::MappedMemoryRange::default().memory(self.memory()).offset(self.offset() + start).size(size);
            device.invalidate_mapped_memory_ranges(&[range]).checked()?;
        }
        Ok(mapping.cast::<u8>().as_ptr().wrapping_add(offset as usize))
    }
}

pub(super) struct Heap {
    allocator: Allocator,
    types: Vec<vk::MemoryType>,
    /// The indices of the types that each place may use, best first.
    choices: HashMap<Place, Vec<usize>>,
    /// What an invalidated range is a multiple of.
    atom_bytes: u64,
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
        // SAFETY: the device belongs to the instance.
        let offered = unsafe { device.instance.raw.get_physical_device_memory_properties(device.physical) };
        Ok(Self {
            allocator,
            types: offered.memory_types_as_slice().to_vec(),
            choices: HashMap::default(),
            atom_bytes: device.limits().non_coherent_atom_size,
            spare: HashMap::default(),
            spare_bytes: 0,
        })
    }

    pub fn allocate(&mut self, needs: vk::MemoryRequirements, place: Place, is_linear: bool) -> Result<Allocation> {
        let vk::MemoryRequirements { size, alignment, memory_type_bits: memory_types } = needs;
        let shape = Shape { size, alignment, memory_types, place, is_linear };
        if let Some(spare) = self.spare.get_mut(&shape).and_then(Vec::pop) {
            self.spare_bytes -= size;
            return Ok(spare);
        }
        let made = self.allocate_anew(shape).or_else(|| {
            self.free_spares();
            self.allocate_anew(shape)
        });
        Ok(Allocation(made.ok_or(Failure::OutOfMemory)?, shape))
    }

    /// Memory of the best type that has room, so that full video memory spills into the system's.
    fn allocate_anew(&mut self, shape: Shape) -> Option<vulkan::Allocation> {
        let choices = self.choices.entry(shape.place).or_insert_with(|| shape.place.choices(&self.types));
        choices.iter().filter(|&&index| shape.memory_types >> index & 1 != 0).find_map(|&index| {
            let flags = self.types[index].property_flags;
            let is_invalidated = flags.contains(Flags::HOST_VISIBLE) && !flags.contains(Flags::HOST_COHERENT);
            let unit = if is_invalidated { self.atom_bytes } else { 1 };
            let requirements = vk::MemoryRequirements {
                size: shape.size.next_multiple_of(unit),
                alignment: shape.alignment.max(unit),
                memory_type_bits: 1 << index,
            };
            let (location, allocation_scheme) = (MemoryLocation::Unknown, AllocationScheme::GpuAllocatorManaged);
            let description =
                AllocationCreateDesc { name: "", requirements, location, linear: shape.is_linear, allocation_scheme };
            self.allocator.allocate(&description).ok()
        })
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
