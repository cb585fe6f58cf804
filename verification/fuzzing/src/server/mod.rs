//! Targets for everything that takes a client's input, with no device behind it.

pub mod calls;
pub mod channel;
pub mod files;
pub mod gate;
pub mod magma;
pub mod magma_pipe;
pub mod memory;
pub mod stream;
pub mod traffic;

use mgpipe_backend::{Backend, Blob, Disabled};
use mgpipe_core::capabilities::Features;
use mgpipe_null::Null;
use mgpipe_posix::{Memfd, Posix};
use mgpipe_receiver::Opened;
use mgpipe_server::{Quotas, Server, Settings};
use mgpipe_transport::{Request, os::Os};
use std::sync::Arc;

/// Low enough to reach, and to keep an input's time and memory small.
pub const QUOTAS: Quotas = Quotas { slots: 1 << 12, objects: 400, contexts: 4, memory_bytes: 16 << 20 };
const BLOB_BYTES: usize = 64 << 10;

pub fn system() -> Arc<dyn Os> {
    Arc::new(Posix::new(Memfd))
}

pub fn null_server() -> Server {
    server_on(Box::new(Null::new(mgpipe_null::capabilities(Features::all()))), Disabled::default())
}

/// A server with a small blob for every import.
pub fn server_on(backend: Box<dyn Backend>, disabled: Disabled) -> Server {
    let mut server = Server::new(backend, Settings { quotas: QUOTAS, disabled });
    server.accept_blobs(Box::new(|| {
        let segment = system().create_blob(BLOB_BYTES).unwrap();
        // SAFETY: a segment's memory lasts as long as it does.
        let blob = unsafe { Blob::new(segment.memory(), None, Arc::new(segment)) };
        blob.write(256, b"what the client wrote"[..].into());
        Some(blob)
    }));
    server
}

pub fn open_null(_: &Request) -> Result<Opened, String> {
    Ok(Opened { backend: "null".into(), server: null_server(), gpus: Vec::new() })
}
