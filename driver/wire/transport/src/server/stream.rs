//! Serving a client over a byte stream.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use mgpipe_core::record::NoStaging;
use mgpipe_core::{Bulk, events};

use super::events::Outlet;
use super::session::Session;
use super::{Activity, ServeError, Service, Stop};
use crate::control::Heartbeat;
use crate::plane::Outgoing;
use crate::plane::packet::{BATCH_BYTES, PacketError, PacketReader, Wire};
use crate::plane::stream::Batcher;

/// A long answer is sent in packets of this size, so that the client expands one while the next is compressed.
const DUE_BYTES: usize = 256 << 10;

/// Runs `service` on the records that `reader` gives, until the client leaves or commits a fault.
pub fn serve(
    service: impl Service,
    wire: &Arc<Wire>,
    reader: PacketReader,
    activity: &Activity,
) -> Result<(), ServeError> {
    let Err(stop) = run(service, wire, reader, activity);
    stop.into_result()
}

fn run(
    service: impl Service,
    wire: &Arc<Wire>,
    mut reader: PacketReader,
    activity: &Activity,
) -> Result<Infallible, Stop> {
    let mut outlet = Batcher::new(wire.clone());
    let mut session = Session::new(service, &mut outlet, activity)?;
    reader.limit = BATCH_BYTES;
    loop {
        match reader.next(session.is_busy().then_some(Duration::ZERO)) {
            Err(PacketError::TimedOut) if session.is_busy() => session.nap()?,
            packet => {
                let packet = packet?;
                if packet.message::<Heartbeat>()?.is_some() {
                    wire.send(&Heartbeat { is_answer: true }, None).map_err(PacketError::from)?;
                }
                packet.records().try_for_each(|record| session.run(record?, &NoStaging))?;
                session.check_progress()?;
            }
        }
        activity.bytes.fetch_add(wire.take_traffic(), Ordering::Relaxed);
    }
}

impl Outlet for Batcher {
    fn push(&mut self, event: Outgoing) -> Result<(), Stop> {
        Batcher::push(self, event);
        if self.gathered() >= DUE_BYTES { Outlet::send(self, true) } else { Ok(()) }
    }

    fn progress(&mut self, serial: u64) -> Result<(), Stop> {
        Outlet::push(self, Outgoing::new(&events::Progress { serial }, Bulk::from(&[][..])))
    }

    /// Events that nobody waits for go with the next that somebody does, such as the frame's progress.
    fn send(&mut self, is_awaited: bool) -> Result<(), Stop> {
        if is_awaited {
            Batcher::send(self).map_err(PacketError::from)?;
        }
        Ok(())
    }
}
