//! What the server has to tell its client.

use crate::fault::{Checked, Fault, Stop};
use mgpipe_core::{
    Handle,
    events::{self, Refusal, Severity},
    field::Reserved,
    kind::Query,
};
use std::collections::{HashSet, VecDeque};

/// Distinct refusals that are logged. A client that provokes more has made its point.
const LOGGED_REFUSALS: usize = 256;

/// One of the protocol's [events](mgpipe_core::events), waiting for a link to carry it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the catalogue of events describes each")]
pub enum Event {
    Progress { serial: u64 },
    Reply { slot: u32, bytes: Vec<u8> },
    ReplyFailed { slot: u32 },
    QueryResult { query: Handle<Query>, value: u64, ticket: u32 },
    Refused { refusal: Refusal, reason: String },
    Count { name: &'static str, amount: u64 },
    Log { severity: Severity, message: String },
}

impl Event {
    /// Calls this event's method on `handler`. A reply goes in one part.
    pub fn deliver<H: events::Handler + ?Sized>(&self, handler: &mut H) -> H::Outcome {
        match *self {
            Self::Progress { serial } => handler.progress(&events::Progress { serial }),
            Self::Reply { slot, ref bytes } => {
                handler.reply(&events::Reply { reply: slot, offset: 0 }, bytes.as_slice().into())
            }
            Self::ReplyFailed { slot } => handler.reply_failed(&events::ReplyFailed { reply: slot }),
            Self::QueryResult { query, value, ticket } => {
                handler.query_result(&events::QueryResult { query, value, ticket, reserved: Reserved::ZERO })
            }
            Self::Refused { refusal, ref reason } => {
                handler.refused(&events::Refused { refusal }, reason.as_bytes().into())
            }
            Self::Count { name, amount } => handler.count(&events::Count { amount }, name.as_bytes().into()),
            Self::Log { severity, ref message } => handler.log(&events::Log { severity }, message.as_bytes().into()),
        }
    }
}

/// Events in the order that they happened.
#[derive(Default)]
pub(crate) struct Outbox {
    queue: VecDeque<Event>,
    logged: HashSet<String>,
}

impl Outbox {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Event> {
        self.queue.pop_front()
    }

    pub fn push(&mut self, event: Event) {
        self.queue.push_back(event);
    }

    /// Turns what stopped `call` into an event, or into the fault that ends the connection.
    #[cold]
    pub fn settle(&mut self, call: &'static str, stop: Stop) -> Result<(), Fault> {
        match stop {
            Stop::Broken(rule) => return Err(Fault::broken(call, rule)),
            Stop::Lost(failure) => return Err(Fault::device_loss(failure)),
            Stop::Refused(refusal, reason) => self.refuse(call, refusal, &reason),
        }
        Ok(())
    }

    /// Answers a read, so that the client never waits in vain. A refusal goes first, to be there when it wakes.
    pub fn answer(&mut self, call: &'static str, slot: u32, bytes: Checked<Vec<u8>>) -> Checked {
        match bytes.map_err(|stop| *stop) {
            Ok(bytes) => self.push(Event::Reply { slot, bytes }),
            Err(Stop::Refused(refusal, reason)) => {
                self.refuse(call, refusal, &reason);
                self.push(Event::ReplyFailed { slot });
            }
            Err(fatal) => return Err(Box::new(fatal)),
        }
        Ok(())
    }

    fn refuse(&mut self, call: &str, refusal: Refusal, reason: &str) {
        let reason = format!("{call}: {reason}");
        if self.logged.len() < LOGGED_REFUSALS && self.logged.insert(reason.clone()) {
            self.push(Event::Log { severity: Severity::Warning, message: format!("refused {reason}") });
        }
        self.push(Event::Refused { refusal, reason });
    }
}
