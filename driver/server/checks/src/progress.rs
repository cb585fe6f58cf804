//! Flushes, and what becomes known as they finish.

use crate::{
    Event, Fault, Session,
    fault::{Checked, Stop, ensure},
};
use mgpipe_backend::{Backend, Failure};
use mgpipe_core::{Handle, calls::Flush, kind::Query, resource::BufferRange};
use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

#[derive(Default)]
pub(crate) struct Progress {
    submitted: u64,
    finished: u64,
    awaited: HashMap<Handle<Query>, Awaited>,
    /// The ranges to copy to mirrors, each with the last flush before it. The oldest is first.
    stores: VecDeque<(u64, BufferRange)>,
}

/// A query's result that is still to be sent.
struct Awaited {
    ticket: u32,
    /// The last flush before the query ended. The result is ready once a later one has finished.
    after: u64,
}

impl Progress {
    pub fn is_busy(&self) -> bool {
        self.finished < self.submitted
    }

    pub fn await_result(&mut self, query: Handle<Query>, ticket: u32) {
        self.awaited.insert(query, Awaited { ticket, after: self.submitted });
    }

    /// Gives how many now wait.
    pub fn await_store(&mut self, range: BufferRange) -> usize {
        self.stores.push_back((self.submitted, range));
        self.stores.len()
    }

    /// The oldest store, if it came before the flush `serial`.
    pub fn take_store(&mut self, serial: u64) -> Option<BufferRange> {
        self.stores.pop_front_if(|(after, _)| *after < serial).map(|(_, range)| range)
    }

    pub fn drop_result(&mut self, query: Handle<Query>) {
        self.awaited.remove(&query);
    }
}

impl Session {
    pub(crate) fn flush(&mut self, &Flush { serial }: &Flush) -> Checked {
        let previous = self.progress.submitted;
        ensure!(serial > previous, "serial {serial} does not follow {previous}");
        // The client may wait for this serial, so a flush cannot merely be refused.
        self.backend.flush(serial).map_err(Stop::Lost)?;
        self.progress.submitted = serial;
        self.adopt_compiled_programs()?;
        for (name, amount) in self.backend.counters().drain() {
            self.outbox.push(Event::Count { name, amount });
        }
        Ok(())
    }

    pub(crate) fn poll(&mut self, timeout: Duration) -> Result<(), Fault> {
        if !self.progress.is_busy() {
            return Ok(());
        }
        let serial = self.backend.progress(timeout).map_err(Fault::device_loss)?;
        if serial <= self.progress.finished {
            return Ok(());
        }
        self.progress.finished = serial;
        for (query, Awaited { ticket, .. }) in self.progress.awaited.extract_if(|_, run| run.after < serial) {
            let value = match self.backend.query_result(query) {
                Err(failure @ Failure::DeviceLost(_)) => return Err(Fault::device_loss(failure)),
                result => result.unwrap_or(0),
            };
            self.objects.queries.get_mut(query).into_iter().for_each(|query| query.result = Some(value));
            self.outbox.push(Event::QueryResult { query, value, ticket });
        }
        while let Some(range) = self.progress.take_store(serial) {
            let stored: Checked = self.store_now(&range).map_err(Into::into);
            stored.or_else(|stop| self.outbox.settle("store_mirror", *stop))?;
        }
        self.outbox.push(Event::Progress { serial });
        Ok(())
    }
}
