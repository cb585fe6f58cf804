//! What a server tells its client, on either data plane.

use mgpipe_core::catalogue::Wait;
use mgpipe_core::events::{Reply, ReplyFailed};
use mgpipe_core::record::{Payload, Tail, TailOf};

use super::Stop;
use crate::plane::Outgoing;

/// An answer goes in pieces of this size, so that the client takes in one while the next is written.
const REPLY_PIECE_BYTES: usize = 64 << 10;

/// Where a data plane takes events.
pub(super) trait Outlet {
    /// Gathers an event.
    fn push(&mut self, event: Outgoing) -> Result<(), Stop>;
    /// Gathers the news that the flush with this serial is finished.
    fn progress(&mut self, serial: u64) -> Result<(), Stop>;
    /// Sends what is gathered. `is_awaited` says that a client thread may be asleep until it comes.
    fn send(&mut self, is_awaited: bool) -> Result<(), Stop>;
}

/// Gathers events in order, until one fails. They are sent after each batch of calls, or at a [`flush`](Self::flush).
pub struct Events<'a> {
    outlet: &'a mut dyn Outlet,
    has_news: bool,
    is_awaited: bool,
    failure: Option<Stop>,
}

impl<'a> Events<'a> {
    pub(super) fn new(outlet: &'a mut dyn Outlet) -> Self {
        Self { outlet, has_news: false, is_awaited: false, failure: None }
    }

    /// An event of the driver's own, whose opcode is 4 or more. It wakes the client unless its wait class is `Never`.
    pub fn send<P: Payload>(&mut self, event: &P, tail: TailOf<'_, P>) {
        self.gather(P::INFO.wait != Wait::Never, |outlet| outlet.push(Outgoing::new(event, P::Tail::bytes(tail))));
    }

    /// The whole answer for a reply slot, which must be as long as the client expects.
    pub fn reply(&mut self, slot: u32, bytes: &[u8]) {
        for (piece, offset) in bytes.chunks(REPLY_PIECE_BYTES).zip((0..).step_by(REPLY_PIECE_BYTES)) {
            self.send(&Reply { reply: slot, offset }, piece.into());
        }
    }

    /// Says that a reply slot will have no answer.
    pub fn fail_reply(&mut self, slot: u32) {
        self.send(&ReplyFailed { reply: slot }, ());
    }

    /// Says that all work up to `serial` is finished. The client sees every earlier event first.
    pub fn progress(&mut self, serial: u64) {
        self.gather(true, |outlet| outlet.progress(serial));
    }

    /// Sends what has been gathered.
    pub fn flush(&mut self) -> Result<(), Stop> {
        if !std::mem::take(&mut self.has_news) {
            return Ok(());
        }
        self.failure.take().map_or_else(|| self.outlet.send(std::mem::take(&mut self.is_awaited)), Err)
    }

    fn gather(&mut self, is_awaited: bool, push: impl FnOnce(&mut dyn Outlet) -> Result<(), Stop>) {
        self.has_news = true;
        self.is_awaited |= is_awaited;
        if self.failure.is_none() {
            self.failure = push(self.outlet).err();
        }
    }
}
