//! Meeting a server in another process.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mgpipe_transport::control::{Heartbeat, Hello, Refuse, Request, SILENCE_LIMIT, VERSIONS, Welcome};
use mgpipe_transport::os::Channel;
use mgpipe_transport::plane::packet::{PacketError, PacketReader, Wire};
use mgpipe_transport::plane::stream::Batcher;

use super::encoder::{Encoder, Plane};
use super::receiver::Receiver;
use super::{Blobs, ClientEnd, ConnectError, Way};
use crate::Link;

/// Time for a loaded machine to start a GPU driver.
const WELCOME_LIMIT: Duration = Duration::from_secs(60);

impl From<PacketError> for ConnectError {
    fn from(error: PacketError) -> Self {
        Self::Handshake(error.to_string())
    }
}

/// Opens a connection over `channel`. Shared memory is used if it can be handed over.
pub fn connect(
    end: ClientEnd,
    channel: Box<dyn Channel>,
    topology: String,
    request: Request,
) -> Result<Link, ConnectError> {
    let wire = Wire::new(channel);
    let mut reader = PacketReader::new(wire.clone());
    let offer = Some(&*end.memory.segment).filter(|segment| segment.has_handle() && wire.channel.carries_segments());
    wire.send(&Hello::new(request, offer.is_some()), offer.map(|segment| segment.handle()))
        .map_err(PacketError::from)?;
    let welcome = await_welcome(&mut reader)?;
    let (shares_memory, why_not_shared) = (welcome.shares_memory, welcome.why_not_shared.clone());
    let device = welcome.into_device(&topology).ok_or(PacketError::Malformed("its capabilities are impossible"))?;

    let (receiver, plane) = if shares_memory {
        (Receiver::on_ring(end, Some(wire.clone())), Plane::Shared(Blobs::new(Way::Wire(wire))))
    } else {
        if offer.is_some() {
            tracing::warn!("using a byte stream, as memory cannot be shared: {why_not_shared}");
        }
        let round_trip = time_round_trip(&wire, &mut reader)?;
        (Receiver::on_stream(end, wire.clone(), round_trip), Plane::Stream(Batcher::new(wire)))
    };
    let listener = receiver.clone();
    let thread = receiver.end.memory.os.spawn_thread("mgpipe-link", Box::new(move || listener.read_channel(reader)))?;
    Ok(Encoder::link(receiver, plane, thread, device))
}

fn await_welcome(reader: &mut PacketReader) -> Result<Welcome, ConnectError> {
    let packet = reader.next(Some(WELCOME_LIMIT))?;
    if let Some(Refuse { cause, reason }) = packet.message()? {
        return Err(match cause {
            Refuse::VERSION => ConnectError::Version(reason),
            Refuse::BACKEND => ConnectError::Backend(reason),
            _ => ConnectError::Refused(reason),
        });
    }
    match packet.message::<Welcome>()?.ok_or(PacketError::Malformed("it is neither a welcome nor a refusal"))? {
        welcome if VERSIONS.contains(&welcome.version) => Ok(welcome),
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
