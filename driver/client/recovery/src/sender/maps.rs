//! The sender's part in [persistent maps](crate::maps).

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use mgpipe_core::calls::*;
use mgpipe_core::capabilities::Features;
use mgpipe_core::changes::Grain;
use mgpipe_core::resource::{BufferRange, BufferUsage, WriteMode};
use mgpipe_core::{Handle, kind};
use mgpipe_pipe::SharedBlock;

use super::Sender;
use crate::batch::Ending;
use crate::maps::{Changes, Load, Map, Return};
use crate::store::Life;
use crate::texels;

/// Past this many, the ranges that one map has loaded are taken as one.
const RANGES: usize = 8;

/// How the present server has a map.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Imported,
    Mirrored,
    Detached,
}

struct Entry {
    map: Arc<Map>,
    way: Way,
    /// What has been loaded since the program's last flush, and before that one: a verb may follow its load so late.
    loaded: [Vec<Range<usize>>; 2],
    /// What the device has written, to come back with the next flush.
    stored: Option<Range<usize>>,
}

#[derive(Default)]
pub struct Maps {
    entries: HashMap<Handle<kind::Buffer>, Entry>,
    detached: usize,
    /// Whether the device has written to an import, as this program is likely to have it do again.
    shuns_imports: bool,
}

fn hull(one: Range<usize>, other: Range<usize>) -> Range<usize> {
    one.start.min(other.start)..one.end.max(other.end)
}

fn bytes_of(range: &BufferRange) -> Range<usize> {
    range.offset as usize..(range.offset + range.size) as usize
}

impl Maps {
    pub fn has(&self, buffer: Handle<kind::Buffer>) -> bool {
        self.entries.contains_key(&buffer)
    }

    pub fn remove(&mut self, buffer: Handle<kind::Buffer>) {
        self.detached -= usize::from(self.entries.remove(&buffer).is_some_and(|entry| entry.way == Way::Detached));
    }

    /// A detached map's changes are taken at each load, so no load covers a later write.
    pub fn are_attached(&self) -> bool {
        self.detached == 0
    }

    pub fn detach_all(&mut self) {
        self.entries.values_mut().for_each(|entry| (entry.way, entry.loaded) = (Way::Detached, Default::default()));
        self.detached = self.entries.len();
    }

    pub fn loads(&self, batch: u64) -> Vec<Load> {
        let used = self.entries.values().filter(|entry| entry.loaded.iter().any(|ranges| !ranges.is_empty()));
        used.map(|entry| Load::new(batch, &entry.map, entry.loaded.concat())).collect()
    }

    pub fn note_flush(&mut self) {
        for Entry { loaded, .. } in self.entries.values_mut() {
            loaded.swap(0, 1);
            loaded[0].clear();
        }
    }

    pub fn take_returns(&mut self) -> Vec<Return> {
        let stored = self.entries.values_mut().filter_map(|entry| Some((&entry.map, entry.stored.take()?)));
        let returns = stored.flat_map(|(map, bytes)| {
            let range = BufferRange { buffer: map.buffer, offset: bytes.start as u32, size: bytes.len() as u32 };
            texels::pieces(range).map(|range| Return::new(map, range))
        });
        returns.collect()
    }

    /// Says whether the buffer is a map.
    pub fn store(&mut self, range: &BufferRange) -> bool {
        let Some(entry) = self.entries.get_mut(&range.buffer) else { return false };
        if entry.way == Way::Detached {
            entry.stored = entry.stored.take().into_iter().chain([bytes_of(range)]).reduce(hull);
        }
        true
    }
}

impl Sender {
    pub(super) fn import_map(&mut self, call @ &ImportBuffer { buffer, size }: &ImportBuffer) -> Option<SharedBlock> {
        let is_possible = self.line.features.contains(Features::IMPORTED_BUFFERS);
        let block = (is_possible && !self.maps.shuns_imports).then(|| self.line().pipe.share(call))??;
        let plain = CreateBuffer { buffer, size, usage: BufferUsage::Stream, ..Default::default() };
        self.tracker.create_buffer(&plain);
        self.note(&plain);
        Some(self.add_map(Map::new(buffer, size, block.clone()), Way::Imported, block))
    }

    pub(super) fn mirror_map(&mut self, call: &MirrorBuffer, size: u32) -> Option<SharedBlock> {
        let is_possible = self.line.features.contains(Features::MIRRORED_BUFFERS);
        let block = is_possible.then(|| self.line().pipe.mirror(call, size))??;
        Some(self.add_map(Map::new(call.buffer, size, block.clone()), Way::Mirrored, block))
    }

    fn add_map(&mut self, map: Arc<Map>, way: Way, block: SharedBlock) -> SharedBlock {
        self.tracker.watch(map.buffer);
        self.maps.entries.insert(map.buffer, Entry { map, way, loaded: Default::default(), stored: None });
        // A prelude comes before all of its batch's records.
        self.publish(Ending::default());
        block
    }

    /// The journal keeps the bytes where they are, as an upload's, so no checkpoint has to read what the device copies.
    pub(super) fn write_from_map(&mut self, copy: &CopyBuffer, source: &Arc<SharedBlock>) {
        let Some(bytes) = source.bulk().get(bytes_of(&copy.source)).filter(|_| !self.connection.is_over()) else {
            return;
        };
        let is_imported = self.maps.entries.get(&copy.source.buffer).is_some_and(|entry| entry.way == Way::Imported);
        let mut mode = WriteMode::Discard;
        let writes = texels::pieces(BufferRange { offset: 0, ..copy.source }).map(|piece| {
            let (offset, mode) = (piece.offset, std::mem::replace(&mut mode, WriteMode::Ordered));
            let call = WriteBuffer { buffer: copy.target, offset, mode, ..Default::default() };
            (call, bytes.get(bytes_of(&piece)).unwrap_or(bytes))
        });
        if !is_imported {
            return writes.for_each(|(call, bytes)| self.write_buffer(&call, bytes));
        }
        self.line().pipe.write_from_import(copy, source);
        for (call, bytes) in writes {
            let life = self.tracker.write_buffer(&call, bytes);
            // SAFETY: the block keeps its bytes mapped.
            let piece = unsafe { self.connection.store.borrow(Arc::clone(source), bytes, life) };
            self.note_upload(&call, piece);
        }
        self.heed_any_news();
        self.publish_if_full();
    }

    pub(super) fn load_map(&mut self, call: &LoadMirror) {
        let Some(Entry { map, way, loaded: [ranges, _], .. }) = self.maps.entries.get_mut(&call.range.buffer) else {
            return;
        };
        let range = bytes_of(&call.range);
        if *way == Way::Detached {
            let map = Arc::clone(map);
            return self.write_changes(&map, range, Some(call.grain));
        }
        let is_full = ranges.len() == RANGES;
        match ranges.iter_mut().find(|known| is_full || known.start <= range.end && range.start <= known.end) {
            Some(known) => *known = hull(known.clone(), range),
            None => ranges.push(range),
        }
        if *way == Way::Mirrored {
            self.line().pipe.load_mirror(call);
        }
    }

    fn write_changes(&mut self, map: &Map, range: Range<usize>, grain: Option<Grain>) {
        if self.connection.is_over() {
            return;
        }
        let mut changes = Changes::default();
        map.take_changes(range, grain, &mut changes);
        // The program may change only what no unfinished verb uses.
        let mode = if grain.is_some() { WriteMode::Unsynchronized } else { WriteMode::Ordered };
        // The tracker may have been told of a verb that is not sent yet, and so no cut can fall here.
        self.is_within_call = true;
        changes.each(|offset, bytes| {
            self.is_unsynchronized = true;
            self.upload(
                &WriteBuffer { buffer: map.buffer, offset, mode, ..Default::default() },
                bytes.into(),
                Life::Fleeting,
            );
        });
        self.is_within_call = false;
    }

    /// Comes before a verb that writes to a map.
    pub(super) fn detach(&mut self, buffer: Handle<kind::Buffer>) {
        let Some(entry) = self.maps.entries.get(&buffer).filter(|_| !self.connection.is_over()) else { return };
        match (entry.way, Arc::clone(&entry.map)) {
            (Way::Detached, _) => {}
            (Way::Mirrored, map) => {
                self.publish(Ending::default());
                self.connection.home.copy_loads();
                if let Some(entry) = self.maps.entries.get_mut(&buffer).filter(|entry| entry.way != Way::Detached) {
                    (entry.way, entry.loaded) = (Way::Detached, Default::default());
                    self.maps.detached += 1;
                    self.write_changes(&map, 0..map.size, None);
                }
            }
            // Only a new server can give the buffer other storage.
            (Way::Imported, _) => {
                self.maps.shuns_imports = true;
                self.flush_saving(Vec::new());
                let outcome = self.connection.renew();
                self.publish(Ending::default());
                if let (Err(reason), Some(Way::Imported)) = (outcome, self.maps.entries.get(&buffer).map(|it| it.way)) {
                    tracing::warn!("recovery is off from now on, as the device writes to a persistent map: {reason}");
                    self.connection.home.spoil_for_good("the device had written to an imported persistent map");
                }
            }
        }
    }
}
