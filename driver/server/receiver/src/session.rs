//! Running records on a server and sending back its events, on either data plane.

use std::sync::atomic::Ordering;
use std::time::Duration;

use mgpipe_core::catalogue::Wait;
use mgpipe_core::record::{Payload, Record, Staging, Tail, TailOf};
use mgpipe_core::{calls, events, events::Events};
use mgpipe_server::{Event, Server};
use mgpipe_transport::plane::{FRAME_MARK, Outgoing};
use zerocopy::IntoBytes;

use crate::serve::{Activity, ServeError, Stop};

/// An answer goes in pieces of this size, so that the client takes in one while the next is written.
const REPLY_PIECE_BYTES: usize = 64 << 10;

/// With no records to run and a flush unfinished, the server waits on the device between looks for more: briefly at
/// first, as more usually follow, then longer, so that a slow frame costs few wake-ups.
const FIRST_NAP: Duration = Duration::from_micros(200);
const LONGEST_NAP: Duration = Duration::from_millis(4);

/// Where a data plane takes events.
pub trait Outlet {
    /// Gathers an event.
    fn push(&mut self, event: Outgoing) -> Result<(), Stop>;
    /// Gathers the news that the flush with this serial is finished.
    fn progress(&mut self, serial: u64) -> Result<(), Stop>;
    /// Sends what is gathered. `is_awaited` says that a client thread may be asleep until it comes.
    fn send(&mut self, is_awaited: bool) -> Result<(), Stop>;
}

/// Encodes events into an outlet, until one fails.
struct EventWriter<'a, O> {
    outlet: &'a mut O,
    is_awaited: bool,
    result: Result<(), Stop>,
}

impl<O: Outlet> events::Sink for EventWriter<'_, O> {
    fn send<C: events::Call>(&mut self, event: &C, tail: TailOf<'_, C>) {
        self.is_awaited |= C::INFO.wait != Wait::Never;
        if self.result.is_ok() {
            self.result = self.outlet.push(Outgoing::new(event, C::Tail::bytes(tail)));
        }
    }
}

pub struct Session<'a, O> {
    server: Server,
    pub outlet: O,
    activity: &'a Activity,
    nap: Duration,
}

impl<'a, O: Outlet> Session<'a, O> {
    pub fn new(mut server: Server, outlet: O, activity: &'a Activity) -> Result<Self, Stop> {
        server.enter_thread().map_err(ServeError::Call)?;
        server.own_thread();
        Ok(Self { server, outlet, activity, nap: FIRST_NAP })
    }

    /// Checks and runs one record, which is a private copy.
    #[inline]
    pub fn run(&mut self, record: &[u8], staging: &impl Staging) -> Result<(), Stop> {
        let parsed = Record::parse(record)?;
        macro_rules! run_if {
            ($($call:ident)*) => {$(
                if parsed.opcode == calls::$call::INFO.opcode {
                    return self.run_as::<calls::$call>(parsed, staging);
                }
            )*};
        }
        // Most records are of these. Tests for them are predicted better than the catalogue's one jump.
        run_if!(Draw WriteConstants SetVertexBuffers SetTextures SetUniformBuffers);
        self.run_any(record, staging)
    }

    #[inline(always)]
    fn run_as<C: calls::Call>(&mut self, record: Record, staging: &impl Staging) -> Result<(), Stop> {
        let (call, tail) = record.open_in_place::<C>(staging)?;
        call.deliver(tail, &mut self.server).map_err(ServeError::Call)?;
        self.send_events()
    }

    /// As [`run`](Self::run), with no short cuts.
    #[inline(never)]
    pub fn run_any(&mut self, record: &[u8], staging: &impl Staging) -> Result<(), Stop> {
        if record == FRAME_MARK.as_bytes() {
            self.activity.frames.fetch_add(1, Ordering::Relaxed);
            return Ok(());
        }
        calls::decode(record, staging, &mut self.server)?.map_err(ServeError::Call)?;
        self.send_events()
    }

    /// Whether a flush is unfinished, so that the session must [`nap`](Self::nap) where it would otherwise sleep.
    pub fn is_busy(&self) -> bool {
        self.server.is_busy()
    }

    /// Reports any progress, between records. The client can then start a frame while the server decodes another.
    pub fn check_progress(&mut self) -> Result<(), Stop> {
        self.nap = FIRST_NAP;
        self.poll(Duration::ZERO)
    }

    /// Waits a little for the device.
    pub fn nap(&mut self) -> Result<(), Stop> {
        let nap = self.nap;
        self.nap = LONGEST_NAP.min(nap + nap / 4);
        self.poll(nap)
    }

    /// Adds to a statistic of the client's.
    pub fn count(&mut self, name: &str, amount: u64) -> Result<(), Stop> {
        self.outlet.push(Outgoing::new(&events::Count { amount }, name.as_bytes().into()))
    }

    fn poll(&mut self, timeout: Duration) -> Result<(), Stop> {
        if self.is_busy() {
            self.server.poll(timeout).map_err(ServeError::Call)?;
        }
        self.send_events()
    }

    #[inline]
    fn send_events(&mut self) -> Result<(), Stop> {
        if self.server.has_events() { self.send_waiting_events() } else { Ok(()) }
    }

    #[inline(never)]
    fn send_waiting_events(&mut self) -> Result<(), Stop> {
        let mut writer = EventWriter { outlet: &mut self.outlet, is_awaited: false, result: Ok(()) };
        while let Some(event) = self.server.next_event() {
            match event {
                Event::Reply { slot, bytes } => {
                    for (piece, offset) in bytes.chunks(REPLY_PIECE_BYTES).zip((0..).step_by(REPLY_PIECE_BYTES)) {
                        writer.reply(&events::Reply { reply: slot, offset }, piece.into());
                    }
                }
                Event::Progress { serial } => {
                    writer.is_awaited = true;
                    writer.result = writer.result.and_then(|()| writer.outlet.progress(serial));
                }
                event => event.deliver(&mut writer),
            }
        }
        writer.result?;
        writer.outlet.send(writer.is_awaited)
    }
}
