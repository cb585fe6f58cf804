//! Semaphores, and whether a wait for one can still end.
//!
//! A job that waits for another, in any connection, is not to blame for how long that one is kept from its engine.

use super::{budget::Share, job::Context, untrusted::Untrusted};
use crate::{kernel, lock};
use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
};

#[derive(Debug)]
pub(crate) struct Semaphore {
    pub event: Untrusted,
    /// The same for every import of the event.
    pub identity: u64,
    pub is_one_shot: bool,
    pub _share: Share,
}

impl Semaphore {
    pub fn is_signalled(&self) -> bool {
        kernel::is_ready(&self.event)
    }
}

/// What other connections may know of a context's unfinished jobs.
#[derive(Default)]
pub(crate) struct Outlook {
    /// The identities of the semaphores that they will signal, in order.
    pub signals: VecDeque<u64>,
    /// The semaphore that they are all behind, if none has started.
    pub awaited: Option<Arc<Semaphore>>,
}

/// The identities of the semaphores that some job is on its way to signal. Jobs that wait for each other are not.
pub(super) fn coming_signals(mut contexts: Vec<Arc<Context>>) -> HashSet<u64> {
    let mut coming = HashSet::new();
    contexts.retain(|context| !context.is_dead());
    loop {
        let held_up = contexts.len();
        contexts.retain(|context| {
            let Outlook { signals, awaited } = &*lock(&context.outlook);
            let is_moving = awaited.as_ref().is_none_or(|it| coming.contains(&it.identity) || it.is_signalled());
            coming.extend(signals.iter().filter(|_| is_moving).copied());
            !is_moving
        });
        if contexts.len() == held_up {
            return coming;
        }
    }
}
