//! The graphics server as a link's service: its calls are decoded, and its events sent back.

use std::sync::Arc;
use std::time::Duration;

use mgpipe_core::record::{Payload, Record, Staging, TailOf};
use mgpipe_core::{calls, events};
use mgpipe_server::{Event, Fault};
use mgpipe_transport::control::{Descriptor, Welcome};
use mgpipe_transport::plane::{blobs::BlobQueue, packet::Wire};
use mgpipe_transport::server::{Events, ServeError, Service, Stop};

use crate::Opened;

#[cold]
fn blame(fault: Fault) -> ServeError {
    if fault.is_device_loss() { ServeError::Device(fault.into()) } else { ServeError::Call(fault.into()) }
}

struct EventWriter<'a, 'link>(&'a mut Events<'link>);

impl events::Sink for EventWriter<'_, '_> {
    fn send<C: events::Call>(&mut self, event: &C, tail: TailOf<'_, C>) {
        self.0.send(event, tail);
    }
}

impl Service for Opened {
    fn welcome(&self) -> Welcome {
        Welcome::to(self.device(""), 0)
    }

    #[inline(always)]
    fn run(&mut self, record: &[u8], staging: &impl Staging, events: &mut Events) -> Result<(), Stop> {
        let parsed = Record::parse(record)?;
        macro_rules! run_if {
            ($($call:ident)*) => {$(
                if parsed.opcode == calls::$call::INFO.opcode {
                    return self.run_as::<calls::$call>(parsed, staging, events);
                }
            )*};
        }
        // Most records are of these. Tests for them are predicted better than the catalogue's one jump.
        run_if!(Draw WriteConstants SetVertexBuffers SetTextures SetUniformBuffers);
        self.run_rare(record, staging, events)
    }

    #[inline(never)]
    fn run_rare(&mut self, record: &[u8], staging: &impl Staging, events: &mut Events) -> Result<(), Stop> {
        calls::decode(record, staging, &mut self.server)?.map_err(blame)?;
        self.send_events(events)
    }

    fn start(&mut self) -> Result<(), Stop> {
        self.server.enter_thread().map_err(blame)?;
        self.server.own_thread();
        Ok(())
    }

    fn is_busy(&self) -> bool {
        self.server.is_busy()
    }

    fn poll(&mut self, timeout: Duration, events: &mut Events) -> Result<(), Stop> {
        if self.server.is_busy() {
            self.server.poll(timeout).map_err(blame)?;
        }
        self.send_events(events)
    }

    fn is_hardware(&self) -> bool {
        !self.server.is_software()
    }

    fn note_parks(&mut self, amount: u64, events: &mut Events) {
        events.send(&events::Count { amount }, b"server_parks"[..].into());
    }

    fn share(&mut self, wire: &Arc<Wire>) -> BlobQueue {
        let wire = wire.clone();
        self.server
            .return_descriptors(Box::new(move |reply, file| wire.send(&Descriptor { reply }, Some(&file)).is_ok()));
        self.accept_blobs()
    }
}

impl Opened {
    #[inline(always)]
    fn run_as<C: calls::Call>(
        &mut self,
        record: Record,
        staging: &impl Staging,
        events: &mut Events,
    ) -> Result<(), Stop> {
        let (call, tail) = record.open_in_place::<C>(staging)?;
        call.deliver(tail, &mut self.server).map_err(blame)?;
        self.send_events(events)
    }

    #[inline]
    fn send_events(&mut self, events: &mut Events) -> Result<(), Stop> {
        if self.server.has_events() { self.send_waiting_events(events) } else { Ok(()) }
    }

    #[inline(never)]
    fn send_waiting_events(&mut self, events: &mut Events) -> Result<(), Stop> {
        while let Some(event) = self.server.next_event() {
            match event {
                Event::Reply { slot, bytes } => events.reply(slot, &bytes),
                Event::Progress { serial } => events.progress(serial),
                event => event.deliver(&mut EventWriter(events)),
            }
        }
        events.flush()
    }
}
