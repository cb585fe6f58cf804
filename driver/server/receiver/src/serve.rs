//! A connection's life: the handshake, the choice of data plane, and how it ends.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use mgpipe_core::record::DecodeError;
use mgpipe_server::{Blob, Server};
use mgpipe_transport::{Device, Gpu};
use mgpipe_transport::control::{
    Descriptor, Fault, HEARTBEAT_INTERVAL, Heartbeat, Hello, Refuse, Request, VERSIONS, Welcome,
};
use mgpipe_transport::os::{Channel, Os};
use mgpipe_transport::plane::blobs::BlobQueue;
use mgpipe_transport::plane::memory::Memory;
use mgpipe_transport::plane::packet::{PacketError, PacketReader, Wire};

use crate::{serve_memory, stream};

/// A client says hello as soon as it has connected.
const HELLO_LIMIT: Duration = Duration::from_secs(10);
/// How long a server whose client has gone may take to return from the device and free everything.
const GRACE: Duration = Duration::from_secs(3);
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
    /// Lets the server import the blobs that are put in this queue.
    pub fn accept_blobs(&mut self) -> BlobQueue {
        let (queue, arrivals) = BlobQueue::open();
        self.server.accept_blobs(Box::new(move || {
            let segment = arrivals.recv_timeout(BLOB_LIMIT).ok()?;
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

/// How the process that serves a connection takes part.
#[derive(Default)]
pub struct Hosting {
    /// Where the connection's running totals are kept.
    pub activity: Arc<Activity>,
    /// Ends the process. It is called if the client has gone and the device does not let the server go too.
    pub abandon: Option<fn()>,
}

/// A connection's running totals.
#[derive(Debug, Default)]
pub struct Activity {
    /// The frames that the client has ended.
    pub frames: AtomicU64,
    /// The bytes that have crossed in either direction, after any compression.
    pub bytes: AtomicU64,
    /// Set by a thread that waits for a server on shared memory to run out of work, which then clears it.
    pub is_draining: AtomicBool,
}

/// Why a connection ended other than by the client's leaving.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ServeError {
    #[error("refused: {0}")]
    Refused(String),
    #[error("{0}")]
    Call(mgpipe_server::Fault),
    #[error("bad record: {0}")]
    Record(#[from] DecodeError),
    #[error("bad ring: {0}")]
    Ring(#[from] mgpipe_ring::Error),
    #[error("bad packet: {0}")]
    Packet(String),
    #[error("the link failed: {0}")]
    Link(#[from] io::Error),
}

impl ServeError {
    /// Whether the client is to blame.
    pub fn is_clients(&self) -> bool {
        match self {
            Self::Call(fault) => !fault.is_device_loss(),
            Self::Record(_) | Self::Ring(_) | Self::Packet(_) => true,
            Self::Refused(_) | Self::Link(_) => false,
        }
    }
}

/// Why a loop stops.
pub(crate) enum Stop {
    ClientLeft,
    Failed(ServeError),
}

impl Stop {
    pub(crate) fn into_result(self) -> Result<(), ServeError> {
        match self {
            Self::ClientLeft => Ok(()),
            Self::Failed(error) => Err(error),
        }
    }
}

impl<E: Into<ServeError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl From<PacketError> for Stop {
    fn from(error: PacketError) -> Self {
        match error {
            PacketError::HungUp => Self::ClientLeft,
            PacketError::TimedOut => io::Error::from(io::ErrorKind::TimedOut).into(),
            PacketError::Io(error) => error.into(),
            error => ServeError::Packet(error.to_string()).into(),
        }
    }
}

/// Serves one client until it leaves or commits a fault, which it is told of.
pub fn serve(os: Arc<dyn Os>, channel: Box<dyn Channel>, open: Opener, hosting: Hosting) -> Result<(), ServeError> {
    let wire = Wire::new(channel);
    let mut reader = PacketReader::new(wire.clone());
    let (server, memory) = match greet(&os, &wire, &mut reader, open) {
        Ok(greeted) => greeted,
        Err(stop) => return stop.into_result(),
    };

    // The companion thread learns that serving is over when this end of the pair is dropped.
    let (serving, is_serving) = mpsc::channel::<()>();
    let is_served_after = move |time| is_serving.recv_timeout(time) == Err(mpsc::RecvTimeoutError::Timeout);
    let abandon = hosting.abandon.unwrap_or(|| ());
    let (companion, result) = if let Some(Shared { memory, blobs }) = memory {
        let watched = memory.clone();
        let watch = move || {
            if let Err(error @ (PacketError::Malformed(_) | PacketError::Io(_))) =
                blobs.receive(&*watched.os, &mut reader)
            {
                tracing::warn!("a client's connection ends: {error}");
            }
            watched.end();
            if is_served_after(GRACE) {
                abandon();
            }
        };
        (os.spawn_thread("mgpipe-watch", Box::new(watch))?, serve_memory(server, &memory, &hosting.activity))
    } else {
        let beating = wire.clone();
        let beat = move || {
            while is_served_after(HEARTBEAT_INTERVAL) {
                if beating.send(&Heartbeat::default(), None).is_err() && is_served_after(GRACE) {
                    abandon();
                }
            }
        };
        (os.spawn_thread("mgpipe-beat", Box::new(beat))?, stream::serve(server, &wire, reader, &hosting.activity))
    };
    if let Err(error) = &result {
        // The client may be past hearing it.
        let _ = wire.send(&Fault { by_client: error.is_clients(), reason: error.to_string() }, None);
    }
    drop(serving);
    wire.channel.hang_up();
    let _ = companion.join();
    result
}

/// The server's side of a link that shares memory.
struct Shared {
    memory: Arc<Memory>,
    blobs: BlobQueue,
}

/// Answers the client's hello. Gives the server, and the client's memory if that is to be the data plane.
fn greet(
    os: &Arc<dyn Os>,
    wire: &Arc<Wire>,
    reader: &mut PacketReader,
    open: Opener,
) -> Result<(Server, Option<Shared>), Stop> {
    let refuse = |cause, reason: String| {
        let _ = wire.send(&Refuse { cause, reason: reason.clone() }, None);
        ServeError::Refused(reason)
    };
    let hello = reader.next(Some(HELLO_LIMIT))?.message::<Hello>()?;
    let hello = hello.ok_or(PacketError::Malformed("the first is not a hello"))?;
    let version = hello.common_version().ok_or_else(|| {
        let (ours, theirs) = (VERSIONS.into_inner(), (hello.oldest_version, hello.newest_version));
        let [ours, theirs] = [ours, theirs].map(|(oldest, newest)| format!("{oldest} to {newest}"));
        refuse(Refuse::VERSION, format!("the server speaks protocol versions {ours}, and the client {theirs}"))
    })?;
    let memory = match reader.handles.pop() {
        _ if !hello.offers_memory => Err("the client offered none".into()),
        Some(handle) => Memory::map(os.clone(), handle).map_err(|error| error.to_string()),
        None => Err("the client's segment did not arrive".into()),
    };
    let mut opened = open(&hello.into_request()).map_err(|reason| refuse(Refuse::BACKEND, reason))?;
    let memory = memory.map(|memory| {
        let wire = wire.clone();
        opened
            .server
            .return_descriptors(Box::new(move |reply, file| wire.send(&Descriptor { reply }, Some(&file)).is_ok()));
        Shared { memory, blobs: opened.accept_blobs() }
    });
    let welcome = Welcome {
        shares_memory: memory.is_ok(),
        why_not_shared: memory.as_ref().err().cloned().unwrap_or_default(),
        ..Welcome::to(opened.device(""), version)
    };
    wire.send(&welcome, None).map_err(PacketError::from)?;
    Ok((opened.server, memory.ok()))
}
