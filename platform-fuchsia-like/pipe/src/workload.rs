//! The pipe's records, for the system driver's conformance suite.

use crate::{
    client,
    records::{
        self,
        setup::{SetReplyArea, Stall},
    },
};
use mgpipe_core::{Handle, calls::*, kind, resource::BufferRange};
use mgpipe_magma::{
    Result,
    client::{Connection, Context},
    conformance,
};
use mgpipe_transport::Request;
use std::sync::atomic::{AtomicU32, Ordering};

/// Has the pipe copy memory by uploading it to a buffer on the GPU and reading that back.
#[derive(Debug)]
pub struct Workload {
    request: Request,
    generation: AtomicU32,
}

impl Workload {
    /// Work for the back end that `request` names.
    pub fn new(request: Request) -> Self {
        Self { request, generation: AtomicU32::new(1) }
    }

    /// Makes a buffer, adds the records of `fill`, then reads the buffer and destroys it.
    fn read_back(&self, size: u32, fill: impl FnOnce(&mut Vec<u8>, Handle<kind::Buffer>)) -> Vec<u8> {
        let (mut commands, buffer) = (Vec::new(), Handle::new(0, self.generation.fetch_add(1, Ordering::Relaxed)));
        records::append(&mut commands, &CreateBuffer { buffer, size, ..Default::default() }, ());
        fill(&mut commands, buffer);
        records::append(&mut commands, &ReadBuffer { range: BufferRange { buffer, offset: 0, size }, reply: 0 }, ());
        records::append(&mut commands, &DestroyBuffer { buffer }, ());
        commands
    }
}

impl conformance::Workload for Workload {
    fn copy(&self, source: u64, target: u64, length: u64) -> Vec<u8> {
        self.read_back(length as u32, |commands, buffer| {
            let write = WriteBuffer { buffer, ..Default::default() };
            records::append_staged(commands, &write, records::staged(source, length as usize));
            records::append(commands, &SetReplyArea { address: target }, ());
        })
    }

    fn notify(&self) -> Vec<u8> {
        self.read_back(4, |_, _| ())
    }

    fn spin(&self, flag: u64) -> Option<Vec<u8>> {
        Some(records::encode(&Stall { address: flag, can_yield: true, ..Default::default() }, ()))
    }

    fn hang(&self) -> Option<Vec<u8>> {
        Some(records::encode(&Stall::default(), ()))
    }

    fn greet(&self, connection: &mut Connection, context: Context) -> Result {
        client::greet(connection, context, self.request.clone()).map(drop)
    }
}
