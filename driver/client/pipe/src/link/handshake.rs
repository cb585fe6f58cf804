//! Meeting a server in another process.

use mgpipe_transport::client::{self, Connection};
use mgpipe_transport::control::{Protocol, Request};
use mgpipe_transport::os::Channel;
use mgpipe_transport::plane::packet::PacketError;

use super::{Blobs, ClientEnd, ConnectError, Encoder, Way};
use crate::Link;

/// Opens a connection over `channel`. Shared memory is used if it can be handed over.
pub fn connect(
    end: ClientEnd,
    channel: Box<dyn Channel>,
    topology: String,
    request: Request,
) -> Result<Link, ConnectError> {
    let Connection { sender, welcome, round_trip } =
        client::connect(&Protocol::GRAPHICS, request, channel, end.memory.clone(), end)?;
    let wire = sender.receiver().wire.clone().filter(|_| welcome.shares_memory);
    let device = welcome.into_device(&topology).ok_or(PacketError::Malformed("its capabilities are impossible"))?;
    Ok(Encoder::link(sender, wire.map(|wire| Blobs::new(Way::Wire(wire))), round_trip, device))
}
