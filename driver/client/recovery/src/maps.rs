//! Persistent maps: memory that the program writes with no call to say so.
//!
//! The first server reads such memory itself, so the journal has only the ranges that each batch *loads*. Those bytes
//! cannot change until the program learns that the batch has run. They are copied just before that, unless a cut has made
//! the batch needless by then, as it has in most frames.
//!
//! That holds only while the device writes none of the memory. Otherwise, and on later servers, a map is *detached*: the
//! sender finds its changes at each load and writes them, and puts what the device has changed back after a flush.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use mgpipe_core::calls::{Handler, WriteBuffer};
use mgpipe_core::changes::{Grain, next_change};
use mgpipe_core::resource::BufferRange;
use mgpipe_core::{Handle, kind};
use mgpipe_pipe::SharedBlock;
use mgpipe_transport::lock;

use crate::store::{Life, Piece, Store};
use crate::texels::BAND_BYTES;

pub struct Map {
    pub buffer: Handle<kind::Buffer>,
    pub size: usize,
    state: Mutex<State>,
}

struct State {
    block: SharedBlock,
    /// What the journal has put in the buffer, with what the device is known to have written since.
    agreed: Box<[u8]>,
    /// For each return that is on its way, the bytes that have been written since it was asked for.
    returns: Vec<(Arc<AtomicBool>, Vec<Range<usize>>)>,
}

/// Runs of a buffer, and their bytes one after another.
#[derive(Default)]
pub struct Changes<Bytes = Vec<u8>> {
    runs: Vec<Range<usize>>,
    bytes: Bytes,
}

/// Shows `write` each run, in pieces that one call carries.
fn each_piece(runs: &[Range<usize>], mut bytes: &[u8], mut write: impl FnMut(u32, &[u8])) {
    for run in runs {
        let pieces = bytes.split_off(..run.len()).unwrap_or_default().chunks(BAND_BYTES);
        pieces.zip(run.clone().step_by(BAND_BYTES)).for_each(|(piece, offset)| write(offset as u32, piece));
    }
}

impl Changes {
    pub fn each(&self, write: impl FnMut(u32, &[u8])) {
        each_piece(&self.runs, &self.bytes, write);
    }
}

impl Map {
    pub fn new(buffer: Handle<kind::Buffer>, size: u32, block: SharedBlock) -> Arc<Self> {
        let state = State { block, agreed: vec![0; size as usize].into(), returns: Vec::new() };
        Arc::new(Self { buffer, size: size as usize, state: Mutex::new(state) })
    }

    /// Adds what the program has changed in `range` to `changes`. With no `grain`, that is all of it.
    pub fn take_changes(&self, mut range: Range<usize>, grain: Option<Grain>, changes: &mut Changes) {
        let State { block, agreed, returns } = &mut *lock(&self.state);
        while let Some(run) = match grain {
            Some(grain) => next_change(block.bulk(), agreed, range.clone(), grain),
            None => Some(range.clone()).filter(|range| !range.is_empty()),
        } {
            range.start = run.end;
            block.bulk().get(run.clone()).into_iter().for_each(|bytes| bytes.copy_to(&mut agreed[run.clone()]));
            changes.bytes.extend_from_slice(&agreed[run.clone()]);
            returns.iter_mut().for_each(|(_, written)| written.push(run.clone()));
            changes.runs.push(run);
        }
    }
}

/// What a batch's verbs found in a map, if that has been copied for this batch.
#[derive(Clone)]
pub struct Prelude(Handle<kind::Buffer>, Arc<OnceLock<Changes<Arc<Piece>>>>);

impl Prelude {
    pub fn deliver<H: Handler<Outcome = ()> + ?Sized>(&self, handler: &mut H) -> io::Result<()> {
        let Self(buffer, changes) = self;
        let write = |offset, bytes: &[u8]| {
            handler.write_buffer(&WriteBuffer { buffer: *buffer, offset, ..Default::default() }, bytes.into());
        };
        changes.get().map_or(Ok(()), |Changes { runs, bytes }| bytes.view(|bytes| each_piece(runs, bytes, write)))
    }
}

/// The ranges of a map that a batch loads, until they are copied or needless.
pub struct Load {
    pub batch: u64,
    map: Arc<Map>,
    ranges: Vec<Range<usize>>,
    pub prelude: Prelude,
}

impl Load {
    pub fn new(batch: u64, map: &Arc<Map>, ranges: Vec<Range<usize>>) -> Self {
        Self { batch, map: Arc::clone(map), ranges, prelude: Prelude(map.buffer, Arc::default()) }
    }

    /// The memory is as all these batches saw it, so the first of each map's gets the changes for all.
    pub fn copy_all(mut loads: Vec<Self>, store: &Arc<Store>) {
        loads.sort_by_key(|load| Arc::as_ptr(&load.map));
        for loads in loads.chunk_by(|one, other| Arc::ptr_eq(&one.map, &other.map)) {
            let mut ranges: Vec<_> = loads.iter().flat_map(|load| &load.ranges).collect();
            ranges.sort_by_key(|range| range.start);
            let (mut changes, mut done) = (Changes::default(), 0);
            for range in ranges {
                loads[0].map.take_changes(range.start.max(done)..range.end.max(done), Some(Grain::Block), &mut changes);
                done = done.max(range.end);
            }
            if !changes.runs.is_empty() {
                let _ = loads[0]
                    .prelude
                    .1
                    .set(Changes { runs: changes.runs, bytes: store.keep(changes.bytes, Life::Fleeting) });
            }
        }
    }
}

/// A read whose answer brings a detached map what the device has written.
#[derive(Clone)]
pub struct Return {
    map: Arc<Map>,
    pub range: BufferRange,
    is_done: Arc<AtomicBool>,
}

impl Return {
    pub fn new(map: &Arc<Map>, range: BufferRange) -> Self {
        let is_done = Arc::default();
        lock(&map.state).returns.push((Arc::clone(&is_done), Vec::new()));
        Self { map: Arc::clone(map), range, is_done }
    }

    pub fn is_done(&self) -> bool {
        self.is_done.load(Ordering::Relaxed)
    }

    /// Only words that the device has changed are written, since the program may be writing the others.
    pub fn arrive(&self, fresh: Option<Vec<u8>>) {
        let State { block, agreed, returns } = &mut *lock(&self.map.state);
        let Some(index) = returns.iter().position(|(it, _)| Arc::ptr_eq(it, &self.is_done)) else { return };
        let (written, start) = (returns.swap_remove(index).1, self.range.offset as usize);
        self.is_done.store(true, Ordering::Relaxed);
        let Some(mut fresh) = fresh else { return };
        let agreed = &mut agreed[start..][..fresh.len()];
        for run in written {
            let [first, end] = [run.start, run.end].map(|edge| edge.saturating_sub(start).min(fresh.len()));
            fresh[first..end].copy_from_slice(&agreed[first..end]);
        }
        let mut done = 0;
        while let Some(run) = next_change(fresh[..].into(), agreed, done..fresh.len(), Grain::Word) {
            agreed[run.clone()].copy_from_slice(&fresh[run.clone()]);
            // SAFETY: the block is at least as long as `agreed`, and stays mapped.
            unsafe {
                block
                    .bytes()
                    .cast::<u8>()
                    .as_ptr()
                    .add(start + run.start)
                    .copy_from(fresh[run.clone()].as_ptr(), run.len())
            };
            done = run.end;
        }
    }
}
