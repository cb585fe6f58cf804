//! Opening a server for a client, and serving it over a link.

use std::sync::Arc;
use std::time::Duration;

use mgpipe_server::{Blob, Server};
use mgpipe_transport::os::{Channel, Os};
use mgpipe_transport::plane::blobs::{Arrivals, BlobQueue};
use mgpipe_transport::plane::memory::Memory;
use mgpipe_transport::server::{self, Activity, Hosting, ServeError};
use mgpipe_transport::{Device, Gpu, Protocol, Request};

/// A blob is sent before its record, so this only bounds the wait for a client that sends none.
const BLOB_LIMIT: Duration = Duration::from_secs(5);

/// Makes the server that a client asks for, on the thread that will run it, or says in one line why there is none.
pub type Opener = Box<dyn FnOnce(&Request) -> Result<Opened, String> + Send>;

/// What an [`Opener`] gives.
pub struct Opened {
    /// The name of the back end that was chosen.
    pub backend: String,
    /// The server, over that back end.
    pub server: Server,
    /// Its GPU, or all of them if the client asked for the list.
    pub gpus: Vec<Gpu>,
}

impl Opened {
    /// Lets the server import the blobs and descriptors that are put in this queue.
    pub fn accept_blobs(&mut self) -> BlobQueue {
        let (queue, Arrivals { blobs, descriptors }) = BlobQueue::open();
        self.server
            .accept_descriptors(Box::new(move || Some(*descriptors.recv_timeout(BLOB_LIMIT).ok()?.downcast().ok()?)));
        self.server.accept_blobs(Box::new(move || {
            let segment = blobs.recv_timeout(BLOB_LIMIT).ok()?;
            // SAFETY: a segment's memory and hardware buffer last as long as it does.
            Some(unsafe { Blob::new(segment.memory(), segment.hardware_buffer(), Arc::new(segment)) })
        }));
        queue
    }

    /// The device, as a client in this topology sees it.
    pub fn device(&self, topology: &str) -> Device {
        Device {
            backend: self.backend.clone(),
            topology: topology.into(),
            name: self.server.device_name().into(),
            sandbox: self.server.sandbox().into(),
            gpus: self.gpus.clone(),
            capabilities: self.server.capabilities().clone(),
        }
    }
}

/// Serves one client until it leaves or commits a fault, which it is told of.
pub fn serve(os: Arc<dyn Os>, channel: Box<dyn Channel>, open: Opener, hosting: Hosting) -> Result<(), ServeError> {
    server::serve(&Protocol::GRAPHICS, os, channel, |request, _| open(request), hosting)
}

/// Runs `server` on the records in `memory`, until the memory is [ended](Memory::end) or the client commits a fault.
pub fn serve_memory(server: Server, memory: &Memory, activity: &Activity) -> Result<(), ServeError> {
    // With no handshake, nothing asks what it is.
    server::serve_memory(Opened { backend: String::new(), server, gpus: Vec::new() }, memory, activity)
}
