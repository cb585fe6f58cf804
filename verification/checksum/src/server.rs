//! The engine. It trusts nothing that the client sends.

use crate::protocol::{
    PROTOCOL, SUMS, Sum,
    calls::{self, Create, Destroy, Feed, Flush, Read},
    events::Retired,
};
use mgpipe_core::{
    Bulk,
    handle::{Slot, Table},
    record::Staging,
};
use mgpipe_posix::{Memfd, Posix};
use mgpipe_transport::{
    control::Welcome,
    os::Channel,
    server::{self, Events, Hosting, Reason, ServeError, Service, Stop},
};
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3;

#[derive(Default)]
struct Running {
    state: Xxh3,
    bytes: u64,
}

struct Engine {
    sums: Table<Sum, Running, Vec<Slot<Running>>>,
}

/// Serves one client until it leaves.
pub fn serve(channel: Box<dyn Channel>) -> Result<(), ServeError> {
    let open = |_: &_, _version| Ok(Engine { sums: Table::new(SUMS) });
    server::serve(&PROTOCOL, Arc::new(Posix::new(Memfd)), channel, open, Hosting::default())
}

impl Service for Engine {
    fn welcome(&self) -> Welcome {
        Welcome { device: "XXH3".into(), ..Welcome::default() }
    }

    fn run(&mut self, record: &[u8], staging: &impl Staging, events: &mut Events) -> Result<(), Stop> {
        Ok(calls::decode(record, staging, &mut Turn { engine: self, events })?.map_err(ServeError::Call)?)
    }
}

/// The engine, while it has somewhere to put events.
struct Turn<'a, 'link> {
    engine: &'a mut Engine,
    events: &'a mut Events<'link>,
}

impl calls::Callee for Turn<'_, '_> {
    type Outcome = Result<(), Reason>;
}

impl calls::Engine for Turn<'_, '_> {
    fn create(&mut self, call: &Create) -> Self::Outcome {
        Ok(self.engine.sums.insert(call.sum, Running::default())?)
    }

    fn destroy(&mut self, call: &Destroy) -> Self::Outcome {
        let Running { bytes, .. } = self.engine.sums.remove(call.sum)?;
        self.events.send(&Retired { bytes }, ());
        Ok(())
    }

    fn feed(&mut self, call: &Feed, bytes: Bulk<'_>) -> Self::Outcome {
        let sum = self.engine.sums.get_mut(call.sum)?;
        // The client can still write to staged bytes, so they are never borrowed.
        sum.state.update(&bytes.to_vec());
        sum.bytes += bytes.len() as u64;
        Ok(())
    }

    fn read(&mut self, call: &Read) -> Self::Outcome {
        match self.engine.sums.get(call.sum)? {
            Running { bytes: 0, .. } => self.events.fail_reply(call.reply),
            sum => self.events.reply(call.reply, &sum.state.digest().to_le_bytes()),
        }
        Ok(())
    }

    fn flush(&mut self, call: &Flush) -> Self::Outcome {
        self.events.progress(call.serial);
        Ok(())
    }
}
