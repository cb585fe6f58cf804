//! Every record since the archive's cut.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use crate::batch::Batch;
use crate::line::Line;

/// A point between two batches.
#[derive(Clone, Copy)]
pub struct Position {
    /// The number of the batch before it.
    pub batch: u64,
    /// All that had been published by then.
    pub bytes: u64,
    /// The part of that which the archive has to read. It keeps a buffer's bulk data where that lies.
    pub work: u64,
    pub time: Instant,
}

/// A point, just after a flush, up to which the archive may take the journal's records.
#[derive(Clone, Copy)]
pub struct Cut {
    /// The tracker's name for it.
    pub number: u64,
    pub at: Position,
    /// Why nothing could be rebuilt from here, if the cut was forced.
    pub flaw: Option<&'static str>,
}

#[derive(Default)]
pub struct Journal {
    /// The oldest is first.
    pub batches: VecDeque<Arc<Batch>>,
    /// A new server that has had every batch, until the sender takes it.
    pub successor: Option<Line>,
}

impl Journal {
    /// Takes the batches up to this one.
    pub fn take_through(&mut self, last: u64) -> Vec<Arc<Batch>> {
        std::iter::from_fn(|| self.batches.pop_front_if(|batch| batch.number <= last)).collect()
    }
}
