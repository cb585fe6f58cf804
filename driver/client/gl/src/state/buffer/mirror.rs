//! Shared memory in which a buffer's bytes appear, so that the program reaches them with no copy here.

use std::ops::Range;

use mgpipe_pipe::SharedBlock;

use crate::connection::Fence;

/// A load that continues another reaches as far ahead again, up to this. The next draws then need none.
const FURTHEST_AHEAD: usize = 256 << 10;
/// A load continues another if it starts within this much of its end.
const LARGEST_GAP: usize = 4 << 10;

/// How the memory is kept in step with the buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// It is the device's own storage.
    Imported,
    /// The server stores to it when told.
    Read,
    /// The server also loads from it when told.
    Written,
}

pub struct Mirror {
    pub block: SharedBlock,
    pub kind: Kind,
    /// The version of the buffer that it holds once all of `arrivals` have come.
    pub version: Option<u64>,
    /// Bytes that are on their way, each with the fence that brings them.
    pub arrivals: Vec<(Range<usize>, Fence)>,
    /// How much has been sent ahead since the program last read any.
    pub unread_bytes: usize,
    pub loads: Loads,
}

impl Mirror {
    pub fn new(block: SharedBlock, kind: Kind, version: Option<u64>) -> Box<Self> {
        Box::new(Self { block, kind, version, arrivals: Vec::new(), unread_bytes: 0, loads: Loads::default() })
    }

    /// The last fence that brings any of these bytes.
    pub fn arrival(&self, range: &Range<usize>) -> Option<Fence> {
        let overlapping = self.arrivals.iter().filter(|(other, _)| other.start < range.end && range.start < other.end);
        overlapping.map(|&(_, fence)| fence).max()
    }
}

/// What the loads in an unpublished batch cover. They will take whatever the program writes there until it is published.
#[derive(Default)]
pub struct Loads {
    batch: Option<u64>,
    /// The latest to be started comes first. One buffer may hold rings of vertices, indices and blocks.
    runs: [Range<usize>; 4],
}

impl Loads {
    /// All that is loaded around `range`, if that is.
    #[inline]
    pub fn around(&self, range: &Range<usize>) -> Option<Range<usize>> {
        self.runs.iter().find(|run| run.start <= range.start && range.end <= run.end).cloned()
    }

    /// What must be loaded for `batch` to cover `range` of a buffer of `size`.
    #[inline]
    pub fn cover(&mut self, batch: Option<u64>, range: Range<usize>, size: usize) -> Option<Range<usize>> {
        if batch.is_none() || self.batch != batch {
            *self = Self { batch, ..Self::default() };
        }
        if self.around(&range).is_some() {
            return None;
        }
        let is_continued =
            |run: &&mut Range<usize>| run.start < run.end && (run.start..run.end + LARGEST_GAP).contains(&range.start);
        if let Some(run) = self.runs.iter_mut().find(is_continued) {
            let end = size.min(range.end + run.len().min(FURTHEST_AHEAD));
            return Some(std::mem::replace(&mut run.end, end)..end);
        }
        self.runs.rotate_right(1);
        self.runs[0] = range.clone();
        Some(range)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loads_reach_ahead_only_within_one_batch() {
        let mut loads = Loads::default();
        let mut cover = |batch, start: usize| loads.cover(batch, start..start + 10, 65);
        assert_eq!([0, 10, 20].map(|start| cover(Some(1), start)), [Some(0..10), Some(10..30), None]);
        assert_eq!([30, 50].map(|start| cover(Some(1), start)), [Some(30..65), None]);
        assert_eq!(cover(Some(2), 50), Some(50..60));
        assert_eq!([50, 50].map(|start| cover(None, start)), [Some(50..60), Some(50..60)]);
    }
}
