//! Meeting a server in another process.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Listener, Receiver, Sender};
use crate::control::{Heartbeat, Protocol, Refuse, Request, SILENCE_LIMIT, Welcome};
use crate::os::Channel;
use crate::plane::memory::Memory;
use crate::plane::packet::{Packet, PacketError, PacketReader, Wire};

/// Time for a loaded machine to start a GPU driver.
const WELCOME_LIMIT: Duration = Duration::from_secs(60);

/// Why there is no connection: one line, with the remedy where there is one.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ConnectError {
    #[error("{0}")]
    Backend(String),
    #[error("{0}; install the same release at both ends")]
    Version(String),
    #[error("the server refused the connection: {0}")]
    Refused(String),
    #[error("the handshake with the server failed: {0}")]
    Handshake(String),
    #[error("cannot set up the connection: {0}")]
    System(#[from] io::Error),
}

impl From<PacketError> for ConnectError {
    fn from(error: PacketError) -> Self {
        Self::Handshake(error.to_string())
    }
}

/// A link that a server has accepted.
pub struct Connection<L: Listener> {
    pub sender: Sender<L>,
    pub welcome: Welcome,
    /// Present if the link is a byte stream.
    pub round_trip: Option<Duration>,
}

/// Opens a connection over `channel`. `memory`, which must be new, is shared if it can be handed over.
pub fn connect<L: Listener>(
    protocol: &Protocol,
    request: Request,
    channel: Box<dyn Channel>,
    memory: Arc<Memory>,
    listener: L,
) -> Result<Connection<L>, ConnectError> {
    let wire = Wire::new(channel);
    let mut reader = PacketReader::new(wire.clone());
    let offer = Some(&*memory.segment).filter(|segment| segment.has_handle() && wire.channel.carries_segments());
    let hello = wire.send(&protocol.hello(request, offer.is_some()), offer.map(|segment| segment.handle()));
    let packet = hello.map_err(PacketError::from).and_then(|()| reader.next(Some(WELCOME_LIMIT)));
    if let Err(PacketError::HungUp) = packet {
        listener.mailbox().mark_lost();
    }
    let welcome = read_welcome(protocol, packet?)?;
    if offer.is_some() && !welcome.shares_memory {
        tracing::warn!("using a byte stream, as memory cannot be shared: {}", welcome.why_not_shared);
    }
    let round_trip = (!welcome.shares_memory).then(|| time_round_trip(&wire, &mut reader)).transpose()?;
    let receiver = match round_trip {
        None => Receiver::on_ring(listener, memory, Some(wire)),
        Some(_) => Receiver::on_stream(listener, memory, wire),
    };
    let reading = receiver.clone();
    let thread = receiver.memory.os.spawn_thread("mgpipe-link", Box::new(move || reading.read_channel(reader)))?;
    let sender = Sender::new(receiver, thread, welcome.shares_memory && welcome.runs_staged_records);
    Ok(Connection { sender, welcome, round_trip })
}

fn read_welcome(protocol: &Protocol, packet: Packet) -> Result<Welcome, ConnectError> {
    if let Some(Refuse { cause, reason }) = packet.message()? {
        return Err(match cause {
            Refuse::VERSION => ConnectError::Version(reason),
            Refuse::BACKEND => ConnectError::Backend(reason),
            _ => ConnectError::Refused(reason),
        });
    }
    match packet.message::<Welcome>()?.ok_or(PacketError::Malformed("it is neither a welcome nor a refusal"))? {
        Welcome { protocol: name, .. } if name != protocol.name => {
            Err(ConnectError::Refused(Protocol::mismatch(&name, protocol.name)))
        }
        welcome if protocol.versions.contains(&welcome.version) => Ok(welcome),
        Welcome { version, .. } => Err(ConnectError::Version(format!("the server chose protocol version {version}"))),
    }
}

fn time_round_trip(wire: &Arc<Wire>, reader: &mut PacketReader) -> Result<Duration, PacketError> {
    let start = Instant::now();
    wire.send(&Heartbeat { is_answer: false }, None)?;
    while reader.next(Some(SILENCE_LIMIT))?.message()? != Some(Heartbeat { is_answer: true }) {
        if start.elapsed() > WELCOME_LIMIT {
            return Err(PacketError::TimedOut);
        }
    }
    Ok(start.elapsed())
}
