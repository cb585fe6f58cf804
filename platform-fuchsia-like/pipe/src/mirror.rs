//! What a worker has been told of its client's memory, and the orders that bring that up to date before each turn.

use crate::{
    control::{Span, orders::*},
    records::encode,
};
use mgpipe_magma::msd::{AddressSpace, Buffer, Commands, Mapping, Run};
use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    sync::Arc,
};

#[derive(Default)]
pub struct Mirror {
    /// By their identities. Holding them keeps them in the client's budget for as long as the worker maps them.
    buffers: HashMap<u64, Arc<Buffer>>,
    mappings: BTreeMap<u64, Arc<Mapping>>,
    /// Whether the client has mapped, unmapped and released nothing since the last turn.
    pub is_current: bool,
    /// Those not yet sent, each with the buffer whose handle goes with it.
    pub orders: VecDeque<(Vec<u8>, Option<Arc<Buffer>>)>,
}

impl Mirror {
    /// Adds the orders for a turn.
    pub fn order_turn(&mut self, address_space: &AddressSpace, run: &Run) {
        if !std::mem::replace(&mut self.is_current, true) {
            self.update(address_space.mappings());
        }
        let (done, mut spans) = (run.resume_point(), Vec::new());
        for commands in run.command_sources() {
            match commands {
                Commands::Buffer(buffer, bytes) => {
                    spans.push(self.attach(buffer, bytes.start, bytes.end - bytes.start))
                }
                // A job that has these has no others.
                Commands::Inline(bytes) => {
                    return self.orders.push_back((encode(&ExecuteInline { done }, bytes.as_slice().into()), None));
                }
            }
        }
        self.orders.push_back((encode(&Execute { done }, &spans), None));
    }

    fn update(&mut self, mappings: Vec<Arc<Mapping>>) {
        let mappings: BTreeMap<_, _> = mappings.into_iter().map(|mapping| (mapping.address, mapping)).collect();
        let old = std::mem::take(&mut self.mappings);
        let is_in = |all: &BTreeMap<u64, Arc<Mapping>>, one: &Arc<Mapping>| {
            all.get(&one.address).is_some_and(|it| Arc::ptr_eq(it, one))
        };
        for gone in old.values().filter(|mapping| !is_in(&mappings, mapping)) {
            self.orders.push_back((encode(&Unmap { address: gone.address }, ()), None));
        }
        let mapped: HashSet<_> = mappings.values().map(|mapping| mapping.buffer.identity()).collect();
        for (buffer, _) in self.buffers.extract_if(|identity, _| !mapped.contains(identity)) {
            self.orders.push_back((encode(&Detach { buffer }, ()), None));
        }
        for new in mappings.values().filter(|mapping| !is_in(&old, mapping)) {
            let span = self.attach(&new.buffer, new.offset, new.length);
            self.orders.push_back((encode(&Map { span, address: new.address, access: new.access }, ()), None));
        }
        self.mappings = mappings;
    }

    fn attach(&mut self, buffer: &Arc<Buffer>, offset: u64, length: u64) -> Span {
        let span = Span { buffer: buffer.identity(), offset, length };
        if self.buffers.insert(span.buffer, buffer.clone()).is_none() {
            self.orders.push_back((encode(&Attach { buffer: span.buffer }, ()), Some(buffer.clone())));
        }
        span
    }
}
