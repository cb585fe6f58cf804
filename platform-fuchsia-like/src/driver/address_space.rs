//! A connection's view of memory, as its jobs see it.

use super::{
    budget::{Budget, Share},
    untrusted::Untrusted,
};
use crate::{
    Access, Memory, PAGE_BYTES, Result, Status,
    kernel::Handle,
    lock,
    protocol::{ADDRESS_LIMIT, OBJECTS},
};
use mgpipe_core::Bulk;
use std::{
    collections::BTreeMap,
    ops::Deref,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering},
    },
};

/// How many unfinished jobs need something. Only the connection's thread counts.
#[derive(Debug, Default)]
pub(crate) struct Uses(AtomicU32);

impl Uses {
    pub fn begin(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    pub fn end(&self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }

    pub fn require_none(&self, deed: impl std::fmt::Display) -> Result {
        match self.0.load(Ordering::Relaxed) {
            0 => Ok(()),
            _ => Err(Status::InFlight.because(format!("{deed} while a job needed it"))),
        }
    }
}

/// Memory that a client has imported.
#[derive(Debug)]
pub struct Buffer {
    memory: Memory,
    handle: Handle,
    pub(crate) uses: Uses,
    /// Returned when the last mapping and job let go, not when the client does.
    _share: Share,
}

impl Buffer {
    pub(crate) fn import(handle: Untrusted, budget: &Budget) -> Result<Self> {
        let memory = Memory::map(&handle)?;
        let _share = budget.take(memory.size())?;
        // It has proved to be memory, which closes without waiting.
        Ok(Self { memory, handle: handle.trust(), uses: Uses::default(), _share })
    }

    /// The kernel's handle for the memory, to pin it, give it to an IOMMU or pass it to another process.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Deref for Buffer {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}

/// Pages of a buffer at a GPU address. It keeps the buffer alive.
#[derive(Debug)]
pub struct Mapping {
    /// The first page's GPU address.
    pub address: u64,
    /// The size in bytes.
    pub length: u64,
    /// What the device may do.
    pub access: Access,
    /// The memory.
    pub buffer: Arc<Buffer>,
    /// Where the first page lies in the buffer.
    pub offset: u64,
    pub(crate) uses: Uses,
}

impl Mapping {
    /// `length` bytes from the GPU address `address`, if the device may read them here.
    pub fn bytes(&self, address: u64, length: u64) -> Result<Bulk<'_>> {
        self.buffer.bytes(self.locate(address, length, Access::READ)?, length)
    }

    /// Replaces the bytes from the GPU address `address`, if the device may write them here.
    pub fn write<'a>(&self, address: u64, bytes: impl Into<Bulk<'a>>) -> Result {
        let bytes = bytes.into();
        self.buffer.write(self.locate(address, bytes.len() as u64, Access::WRITE)?, bytes)
    }

    /// The offset in the buffer of a range of addresses.
    pub(crate) fn locate(&self, address: u64, length: u64, access: Access) -> Result<u64> {
        let inside =
            address.checked_sub(self.address).filter(|&start| start <= self.length && length <= self.length - start);
        match inside {
            Some(start) if self.access.contains(access) => Ok(self.offset + start),
            _ => Err(page_fault(address, length, access)),
        }
    }
}

fn page_fault(address: u64, length: u64, access: Access) -> crate::Error {
    Status::Faulted.because(format!("no mapping gives {access:?} access to {length} bytes at {address:#x}"))
}

pub(crate) fn require_pages(numbers: &[u64]) -> Result {
    match numbers.iter().find(|number| !number.is_multiple_of(PAGE_BYTES)) {
        Some(number) => Err(Status::InvalidArgument.because(format!("{number:#x} is not a multiple of the page size"))),
        None => Ok(()),
    }
}

/// The mappings of one connection, shared by its contexts.
#[derive(Debug, Default)]
pub struct AddressSpace(Mutex<BTreeMap<u64, Arc<Mapping>>>);

impl AddressSpace {
    /// The one mapping that gives `access` to the whole range, or a fault. Holding it keeps its memory alive.
    pub fn translate(&self, address: u64, length: u64, access: Access) -> Result<Arc<Mapping>> {
        let mappings = lock(&self.0);
        let (_, mapping) = mappings.range(..=address).next_back().ok_or_else(|| page_fault(address, length, access))?;
        mapping.locate(address, length, access).map(|_| mapping.clone())
    }

    /// Every mapping, in order of address.
    pub fn mappings(&self) -> Vec<Arc<Mapping>> {
        lock(&self.0).values().cloned().collect()
    }

    /// Copies from GPU addresses, which may cross adjoining mappings.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result {
        self.walk(address, bytes.len(), Access::READ, |mapping, address, part| {
            mapping.bytes(address, part.len() as u64).map(|source| source.copy_to(&mut bytes[part]))
        })
    }

    /// Copies to GPU addresses, which may cross adjoining mappings. A fault leaves the earlier bytes written.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result {
        self.walk(address, bytes.len(), Access::WRITE, |mapping, address, part| mapping.write(address, &bytes[part]))
    }

    fn walk(
        &self,
        start: u64,
        length: usize,
        access: Access,
        mut visit: impl FnMut(&Mapping, u64, std::ops::Range<usize>) -> Result,
    ) -> Result {
        let mut done = 0;
        while done < length {
            let address = start + done as u64;
            let mapping = self.translate(address, 1, access)?;
            let part = (mapping.address + mapping.length - address).min((length - done) as u64) as usize;
            visit(&mapping, address, done..done + part)?;
            done += part;
        }
        Ok(())
    }

    pub(crate) fn map(&self, mapping: Mapping) -> Result<Arc<Mapping>> {
        let Mapping { address, length, offset, .. } = mapping;
        if mapping.access.is_empty() || length == 0 {
            return Err(Status::InvalidArgument.because("a mapping has no access flags, or no pages"));
        }
        require_pages(&[address, length, offset])?;
        mapping.buffer.bytes(offset, length)?;
        let out_of_range = |what| Status::OutOfRange.because(format!("{length} bytes at {address:#x} {what}"));
        let end = address.checked_add(length).filter(|&end| end <= ADDRESS_LIMIT);
        let end = end.ok_or_else(|| out_of_range("leave the address space"))?;

        let mut mappings = lock(&self.0);
        if mappings.range(..end).next_back().is_some_and(|(_, other)| other.address + other.length > address) {
            return Err(out_of_range("overlap another mapping"));
        }
        if mappings.len() >= OBJECTS as usize {
            return Err(Status::OutOfResources.because(format!("a connection may hold {OBJECTS} mappings")));
        }
        Ok(mappings.entry(address).or_insert(Arc::new(mapping)).clone())
    }

    /// The mapping that starts at `address`.
    pub(crate) fn at(&self, address: u64) -> Result<Arc<Mapping>> {
        let mapping = lock(&self.0).get(&address).cloned();
        mapping.ok_or_else(|| Status::InvalidArgument.because(format!("no mapping starts at {address:#x}")))
    }

    pub(crate) fn unmap(&self, address: u64) -> Result<Arc<Mapping>> {
        let mapping = self.at(address)?;
        mapping.uses.require_none(format_args!("the mapping at {address:#x} was removed"))?;
        lock(&self.0).remove(&address);
        Ok(mapping)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Kernel, Native};
    use proptest::prelude::*;

    const PAGES: u64 = 12;

    proptest! {
        /// Against a page table that holds, for each page, the first page of its mapping.
        #[test]
        fn mappings_never_overlap_and_keep_their_buffer_alive(
            steps in prop::collection::vec((any::<bool>(), 0..PAGES, 1..5u64), 0..40),
        ) {
            let memory = Native::create_memory(3 * PAGE_BYTES).unwrap();
            let buffer = Arc::new(Buffer::import(memory.into(), &Budget::new(0)).unwrap());
            let (space, mut pages) = (AddressSpace::default(), [None; PAGES as usize + 5]);
            for (is_map, first, count) in steps {
                let (address, length) = (first * PAGE_BYTES, count * PAGE_BYTES);
                let covered = first as usize..(first + count) as usize;
                if is_map {
                    let fits = count <= 3 && pages[covered.clone()].iter().all(Option::is_none);
                    let (access, buffer, uses) = (Access::READ, buffer.clone(), Uses::default());
                    prop_assert_eq!(space.map(Mapping { address, length, access, buffer, offset: 0, uses }).is_ok(), fits);
                    pages[covered].iter_mut().filter(|_| fits).for_each(|page| *page = Some(first));
                } else {
                    prop_assert_eq!(space.unmap(address).is_ok(), pages[first as usize] == Some(first));
                    pages.iter_mut().for_each(|page| _ = page.take_if(|start| *start == first));
                }
                for page in 0..PAGES as usize {
                    let last_byte = (page as u64 + 1) * PAGE_BYTES - 1;
                    prop_assert_eq!(space.read(last_byte, &mut [0; 2]).is_ok(), pages[page].and(pages[page + 1]).is_some());
                    prop_assert!(space.write(last_byte, &[0]).is_err());
                }
                let mappings = (0..).zip(pages).filter(|&(page, start)| start == Some(page)).count();
                prop_assert_eq!(Arc::strong_count(&buffer), 1 + mappings);
            }
        }
    }
}
