//! A worker's copy of its client's address space.

use crate::{
    control::{Span, orders::Map},
    records,
};
use mgpipe_core::{
    Bulk,
    record::{Staged, Staging},
};
use mgpipe_magma::{Access, Memory, Result, Status};
use std::{
    cell::Cell,
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

#[derive(Default)]
pub struct AddressSpace {
    pub buffers: HashMap<u64, Arc<Memory>>,
    pub mappings: BTreeMap<u64, (Map, Arc<Memory>)>,
    /// The staged bytes that records have named since this was last taken.
    pub staged_bytes: Cell<usize>,
}

impl AddressSpace {
    pub fn buffer(&self, span: &Span) -> Result<Arc<Memory>> {
        self.buffers.get(&span.buffer).cloned().ok_or_else(|| Status::Protocol.because("a buffer is not attached"))
    }

    pub fn read(&self, address: u64, length: u64) -> Result<Bulk<'_>> {
        self.translate(address, length, Access::READ).and_then(|(memory, offset)| memory.bytes(offset, length))
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result {
        self.translate(address, bytes.len() as u64, Access::WRITE)
            .and_then(|(memory, offset)| memory.write(offset, bytes))
    }

    fn translate(&self, address: u64, length: u64, access: Access) -> Result<(&Memory, u64)> {
        let found = self.mappings.range(..=address).next_back().and_then(|(first, (map, memory))| {
            let start = address - first;
            let is_allowed = start.checked_add(length)? <= map.span.length && map.access.contains(access);
            is_allowed.then(|| (&**memory, map.span.offset + start))
        });
        found.ok_or_else(|| {
            Status::Faulted.because(format!("no mapping gives {access:?} access to {length} bytes at {address:#x}"))
        })
    }
}

impl Staging for AddressSpace {
    fn resolve(&self, staged: Staged) -> Option<Bulk<'_>> {
        let bytes = self.read(records::address(staged), staged.length.into()).ok()?;
        self.staged_bytes.update(|total| total.saturating_add(bytes.len()));
        Some(bytes)
    }
}
