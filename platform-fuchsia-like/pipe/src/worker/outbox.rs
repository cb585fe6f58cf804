//! What a worker has to say: events for its client, and reports for the msd.

use crate::{control::reports::Notify, records};
use mgpipe_core::{
    events,
    record::{Payload, Tail, TailOf},
};
use mgpipe_magma::{
    kernel::{Handle, Kernel, Native},
    protocol::MESSAGE_BYTES,
};
use std::collections::VecDeque;

#[derive(Default)]
pub struct Outbox {
    /// Events gathered for one notification.
    pub events: Vec<u8>,
    pub reports: VecDeque<Vec<u8>>,
    /// The client's channel, which spares an answer the way through the msd.
    pub notifications: Option<Handle>,
}

impl Outbox {
    pub fn report<P: Payload>(&mut self, report: &P, tail: TailOf<'_, P>) {
        self.reports.push_back(records::encode(report, tail));
    }

    /// Sends the gathered events. Once the channel has been full, all go through the msd's backlog, to stay in order.
    pub fn send_events(&mut self) {
        if self.events.is_empty() {
            return;
        }
        self.notifications.take_if(|channel| Native::send(channel, &self.events, None).is_err());
        if self.notifications.is_none() {
            self.reports.push_back(records::encode(&Notify::default(), self.events.as_slice().into()));
        }
        self.events.clear();
    }
}

impl events::Sink for Outbox {
    fn send<C: events::Call>(&mut self, event: &C, tail: TailOf<'_, C>) {
        // Only text is ever this long, and the client would cut it shorter still.
        let text = C::Tail::bytes(tail).get(0..MESSAGE_BYTES / 4).and_then(C::Tail::from_staged);
        records::append(&mut self.events, event, text.unwrap_or(tail));
    }
}
