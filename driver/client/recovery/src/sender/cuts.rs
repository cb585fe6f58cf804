//! When to make a checkpoint, and the cuts on their way to the journal.

use std::time::Duration;

use mgpipe_core::{Handle, kind};

use super::Sender;
use crate::batch::{Ending, Saved};
use crate::home::Home;
use crate::journal::{Cut, Position};

/// Checkpoints read no more than this in a second, on account of their age. A device reads about a hundred times as much.
const READ_BYTES_A_SECOND: f64 = 20e6;
/// There is one after this much has been published, which the store still has in memory.
const LEAST_BYTES: u64 = 40 << 20;
/// That is, unless it would read more than this part of it.
const PUBLISHED_BYTES_A_READ: u64 = 4;
/// After this many batches, one need not wait for its least age. Each has small blocks in the program's heap, and
/// thousands that are freed at once leave it several times as large.
const MANY_BATCHES: u64 = 512;
/// While no cut can fall, the journal is given up at this size.
const MOST_BYTES: u64 = 256 << 20;

/// When a checkpoint that would read nothing is due.
const SOONEST: (u64, Duration) = (LEAST_BYTES, Duration::ZERO);

pub struct Cuts {
    /// The later of the last proved cut and the last checkpoint.
    base: Position,
    /// How far from there a checkpoint may be due.
    due: (u64, Duration),
    least_age: Duration,
    /// The batch that ends a checkpoint which no proof has followed.
    unproved: Option<u64>,
    /// Whether a checkpoint waits for an obstacle to end.
    pub is_overdue: bool,
    /// Whether the latest cut was forced.
    is_flawed: bool,
}

impl Cuts {
    pub fn new(base: Position, least_age: Duration) -> Self {
        Self { base, due: SOONEST, least_age, unproved: None, is_overdue: false, is_flawed: false }
    }

    fn count_from(&mut self, base: Position) {
        if base.batch > self.base.batch {
            (self.base, self.due, self.is_overdue) = (base, SOONEST, false);
        }
    }

    pub fn note_proof(&mut self, cuts: &[Cut], home: &Home) {
        if let Some(cut) = cuts.last() {
            self.count_from(cut.at);
            self.is_flawed = cut.flaw.is_some();
            self.is_overdue |= self.is_flawed;
            self.unproved.take_if(|batch| *batch <= cut.at.batch);
            home.prove(cuts.iter().copied());
        }
    }
}

impl Sender {
    /// Publishes the batch, and submits it after reading what is to be `saved`. Gives the cut that could fall there.
    pub(super) fn flush_saving(&mut self, saved: Vec<Saved>) -> Option<Cut> {
        let returns = if self.connection.is_over() { Vec::new() } else { self.maps.take_returns() };
        let (batch, _) = self.publish(Ending { flush: Some(self.serial), saved, returns, ..Ending::default() })?;
        self.line.save(&batch, &self.connection.store);
        self.line.flush(batch.number, self.serial);
        Some(Cut { number: 0, at: self.position, flaw: None })
    }

    /// Time counts only `at_pause`, where the device's work is interrupted anyway.
    pub(super) fn checkpoint_if_due(&mut self, at_pause: bool) {
        let (now, base) = (self.position, self.cuts.base);
        let (bytes, age) = (now.bytes - base.bytes, if at_pause { now.time - base.time } else { Duration::ZERO });
        let is_ripe = age >= self.cuts.least_age || at_pause && now.batch - base.batch >= MANY_BATCHES;
        let is_due = |(least_bytes, least_age)| bytes >= least_bytes || is_ripe && age >= least_age;
        if !(is_due(self.cuts.due) || self.cuts.is_overdue) || self.is_within_call || self.connection.is_over() {
            return;
        }
        if let Some(obstacle) = self.tracker.obstacle() {
            self.cuts.is_overdue = true;
            if bytes >= MOST_BYTES {
                self.force_cut(obstacle);
            }
            return;
        }
        let is_overdue = std::mem::take(&mut self.cuts.is_overdue);
        let reads = self.tracker.reads(self.cuts.unproved.is_some());
        let size = reads.bytes() as u64;
        let least_age = Duration::from_secs_f64(size as f64 / READ_BYTES_A_SECOND);
        self.cuts.due = (LEAST_BYTES.max(size.saturating_mul(PUBLISHED_BYTES_A_READ)), least_age);
        if (is_due(self.cuts.due) || is_overdue && self.cuts.is_flawed)
            && let Some(cut) = self.flush_saving(Saved::all(&reads))
        {
            self.line.pipe.count("checkpoint_bytes", size);
            self.tracker.saved(&reads);
            self.tracker.offer(cut, true);
            self.cuts.count_from(cut.at);
            self.cuts.unproved = Some(cut.at.batch);
            self.heed();
        }
    }

    /// Lets the journal go up to here. Nothing can be rebuilt until a later cut is proved.
    pub(super) fn force_cut(&mut self, flaw: &'static str) {
        let cut = self.flush_saving(Vec::new());
        self.tracker.spoil(0);
        self.cuts.note_proof(cut.map(|cut| Cut { flaw: Some(flaw), ..cut }).as_slice(), &self.connection.home);
    }

    /// Comes before a verb that uses a query's result, which a new server has only if it runs the query again.
    pub(super) fn need_result(&mut self, query: Handle<kind::Query>) {
        let Some(first) = self.tracker.cuts_since(query).filter(|_| !self.connection.is_over()) else { return };
        self.tracker.spoil(first);
        self.heed();
        // The front end uses any result that has come, so it is too late only for one that came a moment ago.
        self.connection.home.withdraw(first, "the device had just used the result of an old query");
    }

    /// Acts on what the tracker has found. It comes before the call at hand is passed on.
    #[cold]
    pub(super) fn heed(&mut self) {
        let (proved, contested) = self.tracker.take_news();
        if !self.connection.is_over() {
            self.cuts.note_proof(&proved, &self.connection.home);
            contested.into_iter().for_each(|buffer| self.detach(buffer));
        }
    }
}
