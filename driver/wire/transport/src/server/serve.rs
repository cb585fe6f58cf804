//! A connection's life: the handshake, the choice of data plane, and how it ends.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use mgpipe_core::record::DecodeError;

use super::{Service, serve_memory, stream};
use crate::control::{Fault, HEARTBEAT_INTERVAL, Heartbeat, Hello, Protocol, Refuse, Request, Welcome};
use crate::os::{Channel, Os};
use crate::plane::blobs::BlobQueue;
use crate::plane::memory::Memory;
use crate::plane::packet::{PacketError, PacketReader, Wire};

/// A client says hello as soon as it has connected.
const HELLO_LIMIT: Duration = Duration::from_secs(10);
/// How long a server whose client has gone may take to return from the device and free everything.
const GRACE: Duration = Duration::from_secs(3);

/// Why a service refuses a call, or cannot go on.
pub type Reason = Box<dyn std::error::Error + Send + Sync>;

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
    /// The service has found fault with a call.
    #[error("{0}")]
    Call(Reason),
    /// The device is lost, through no fault of the client's.
    #[error("{0}")]
    Device(Reason),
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
            Self::Call(_) | Self::Record(_) | Self::Ring(_) | Self::Packet(_) => true,
            Self::Refused(_) | Self::Device(_) | Self::Link(_) => false,
        }
    }
}

/// Why serving stops. Whatever makes a [`ServeError`] makes one of these.
#[derive(Debug)]
pub enum Stop {
    ClientLeft,
    Failed(ServeError),
}

impl Stop {
    pub(super) fn into_result(self) -> Result<(), ServeError> {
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
///
/// `open` makes the service for a request and the agreed version, or says in one line why there is none.
pub fn serve<S: Service>(
    protocol: &Protocol,
    os: Arc<dyn Os>,
    channel: Box<dyn Channel>,
    open: impl FnOnce(&Request, u32) -> Result<S, String>,
    hosting: Hosting,
) -> Result<(), ServeError> {
    let wire = Wire::new(channel);
    let mut reader = PacketReader::new(wire.clone());
    let (service, memory) = match greet(protocol, &os, &wire, &mut reader, open) {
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
        (os.spawn_thread("mgpipe-watch", Box::new(watch))?, serve_memory(service, &memory, &hosting.activity))
    } else {
        let beating = wire.clone();
        let beat = move || {
            while is_served_after(HEARTBEAT_INTERVAL) {
                if beating.send(&Heartbeat::default(), None).is_err() && is_served_after(GRACE) {
                    abandon();
                }
            }
        };
        (os.spawn_thread("mgpipe-beat", Box::new(beat))?, stream::serve(service, &wire, reader, &hosting.activity))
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

/// Answers the client's hello. Gives the service, and the client's memory if that is to be the data plane.
fn greet<S: Service>(
    protocol: &Protocol,
    os: &Arc<dyn Os>,
    wire: &Arc<Wire>,
    reader: &mut PacketReader,
    open: impl FnOnce(&Request, u32) -> Result<S, String>,
) -> Result<(S, Option<Shared>), Stop> {
    let refuse = |refusal: Refuse| {
        let _ = wire.send(&refusal, None);
        ServeError::Refused(refusal.reason)
    };
    let hello = reader.next(Some(HELLO_LIMIT))?.message::<Hello>()?;
    let hello = hello.ok_or(PacketError::Malformed("the first is not a hello"))?;
    let version = protocol.agree(&hello).map_err(refuse)?;
    let memory = match reader.handles.pop() {
        _ if !hello.offers_memory => Err("the client offered none".into()),
        Some(handle) => Memory::map(os.clone(), handle).map_err(|error| error.to_string()),
        None => Err("the client's segment did not arrive".into()),
    };
    let opened = open(&hello.into_request(), version);
    let mut service = opened.map_err(|reason| refuse(Refuse { cause: Refuse::BACKEND, reason }))?;
    let memory = memory.map(|memory| Shared { memory, blobs: service.share(wire) });
    let welcome = Welcome {
        shares_memory: memory.is_ok(),
        runs_staged_records: memory.is_ok(),
        why_not_shared: memory.as_ref().err().cloned().unwrap_or_default(),
        protocol: protocol.name.into(),
        version,
        ..service.welcome()
    };
    wire.send(&welcome, None).map_err(PacketError::from)?;
    Ok((service, memory.ok()))
}
