//! The [`Waiter`] of every split topology: events become the inbox's news.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use mgpipe_core::events;
use mgpipe_core::record::NoStaging;
use mgpipe_ring::{Consumer, Doorbell, Patience};
use mgpipe_transport::control::{Descriptor, Fault, Message, SILENCE_LIMIT};
use mgpipe_transport::lock;
use mgpipe_transport::os::Handle;
use mgpipe_transport::plane::packet::{BATCH_BYTES, PacketError, PacketReader, Wire};
use mgpipe_transport::plane::{Aligned, memory};

use super::ClientEnd;
use crate::{BadEvent, Loss, WaitReason, Waiter};

/// Bounds the memory of frames in flight, and their delay when a link stalls.
const MOST_CREDIT: usize = 16;

type BadNews = Box<dyn std::error::Error>;

/// The reading end of the event ring.
struct EventRing {
    consumer: Consumer<'static>,
    copy: Aligned,
}

/// What a stream's present credit is worked out from.
struct Pace {
    round_trip: Duration,
    last_frame: Instant,
    /// A running mean of the time from one frame to the next.
    interval: Duration,
}

/// How events arrive.
enum Plane {
    /// Whichever thread polls or waits reads the ring, under this lock.
    Ring(Mutex<EventRing>),
    /// The channel's thread delivers them.
    Stream(Mutex<Pace>),
}

pub struct Receiver {
    pub end: ClientEnd,
    plane: Plane,
    wire: Option<Arc<Wire>>,
    credit: AtomicUsize,
    /// For each [`WaitReason`], as a reply is worth spinning for far more often than a frame is.
    patience: Mutex<[Patience; 3]>,
}

impl Receiver {
    pub fn on_ring(end: ClientEnd, wire: Option<Arc<Wire>>) -> Arc<Self> {
        let ring = EventRing { consumer: end.memory.events.consumer(), copy: Aligned::default() };
        Self::new(end, Plane::Ring(Mutex::new(ring)), wire, memory::patience())
    }

    /// Its waiters never spin, which would only keep the channel's thread from a processor.
    pub fn on_stream(end: ClientEnd, wire: Arc<Wire>, round_trip: Duration) -> Arc<Self> {
        let pace = Pace { round_trip, last_frame: Instant::now(), interval: round_trip };
        Self::new(end, Plane::Stream(Mutex::new(pace)), Some(wire), Patience::new(0))
    }

    fn new(end: ClientEnd, plane: Plane, wire: Option<Arc<Wire>>, patience: Patience) -> Arc<Self> {
        Arc::new(Self { end, plane, wire, credit: AtomicUsize::new(1), patience: Mutex::new([patience; 3]) })
    }

    /// Moves what is on the event ring into the inbox.
    pub fn take_in(&self) {
        if let Plane::Ring(ring) = &self.plane
            && !self.end.is_inherited()
            && let Err(error) = self.drain(&mut lock(ring))
        {
            self.fail(false, format!("the server broke the protocol: {error}"));
        }
    }

    fn drain(&self, EventRing { consumer, copy }: &mut EventRing) -> Result<(), BadNews> {
        let ClientEnd { memory, inbox, .. } = &self.end;
        // Read before the events and applied after them, so that progress never overtakes the results behind it.
        let (known, finished) = (inbox.finished(), memory.progress.level(inbox.finished()));
        while let Some(record) = consumer.pop()? {
            self.deliver(copy.copy(&record)?)?;
        }
        if consumer.release() {
            memory.ring(&memory.events.drained);
        }
        if finished != known {
            inbox.advance(finished);
        }
        Ok(())
    }

    fn deliver(&self, record: &[u8]) -> Result<(), BadNews> {
        Ok(events::decode(record, &NoStaging, &mut &*self.end.inbox)??)
    }

    /// Takes in what the server has handed back for a reply slot, and wakes whoever waits for it.
    pub fn deliver_handle(&self, slot: u32, handle: Handle) -> Result<(), BadEvent> {
        self.end.inbox.deliver_handle(slot, handle).map(|()| self.end.memory.ring(&self.end.memory.events.filled))
    }

    /// The body of the channel's thread: reads until the connection ends, then wakes every waiter.
    pub fn read_channel(&self, mut reader: PacketReader) {
        let is_stream = matches!(self.plane, Plane::Stream(_));
        if is_stream {
            reader.limit = BATCH_BYTES;
        }
        let Fault { by_client, reason } = loop {
            let reason = match reader.next(is_stream.then_some(SILENCE_LIMIT)) {
                Ok(packet) if packet.kind == Descriptor::KIND => match (packet.message(), reader.handles.pop()) {
                    (Ok(Some(Descriptor { reply })), Some(handle)) => match self.deliver_handle(reply, handle) {
                        Ok(()) => continue,
                        Err(error) => format!("the server broke the protocol: {error}"),
                    },
                    _ => "a descriptor from the server did not arrive; the program may have too many open".into(),
                },
                Ok(packet) => match packet.message() {
                    Ok(Some(fault)) => break fault,
                    Ok(None) => match packet.records().try_for_each(|record| self.deliver(record?)) {
                        Ok(()) => {
                            self.end.memory.ring(&self.end.memory.events.filled);
                            continue;
                        }
                        Err(error) => format!("the server broke the protocol: {error}"),
                    },
                    Err(error) => error.to_string(),
                },
                Err(PacketError::HungUp) => "the server has gone".into(),
                Err(PacketError::TimedOut) => "the link to the server is cut".into(),
                Err(error) => error.to_string(),
            };
            break Fault { by_client: false, reason };
        };
        self.lose(by_client, reason);
    }

    /// Ends the connection for `reason`, keeping whatever the server said first.
    pub fn lose(&self, by_fault: bool, reason: String) {
        self.take_in();
        self.fail(by_fault, reason);
    }

    /// Ends the connection because the client is done with it.
    pub fn close(&self) {
        self.take_in();
        self.end.inbox.mark_lost();
        self.hang_up();
    }

    fn fail(&self, by_fault: bool, reason: String) {
        if !self.end.inbox.is_lost() {
            self.end.inbox.lose(Loss { by_fault, reason });
        }
        self.hang_up();
    }

    fn hang_up(&self) {
        self.end.memory.end();
        if let Some(wire) = &self.wire {
            wire.channel.hang_up();
        }
    }

    /// Takes in events until `ready` gives a value, the connection is lost or `deadline` passes.
    pub fn sleep<T>(
        &self,
        bell: &Doorbell,
        patience: &mut Patience,
        deadline: Option<Instant>,
        mut ready: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        let sleeper = self.end.memory.sleeper(deadline);
        let outcome = bell.wait(&sleeper, patience, || {
            self.take_in();
            let value = ready();
            (value.is_some() || self.end.inbox.is_lost()).then_some(value)
        });
        self.end.meter.add("parks", sleeper.parks.get());
        outcome.flatten()
    }

    pub fn end_frame(&self) {
        self.end.meter.end_frame();
        if let Plane::Stream(pace) = &self.plane {
            self.credit.store(lock(pace).end_frame(Instant::now()), Ordering::Relaxed);
        }
    }
}

impl Pace {
    /// Gives the credit: one frame for the server to work on, and as many as start during a round trip. While credit
    /// is what holds the program back, more of it shortens the interval, which earns more.
    fn end_frame(&mut self, now: Instant) -> usize {
        self.interval = (self.interval * 3 + (now - std::mem::replace(&mut self.last_frame, now))) / 4;
        let in_flight = self.round_trip.as_nanos().div_ceil(self.interval.as_nanos().max(1));
        1 + in_flight.min(MOST_CREDIT as u128 - 1) as usize
    }
}

impl Waiter for Receiver {
    fn poll(&self) {
        if !self.end.is_inherited() {
            self.take_in();
        }
    }

    fn wait(&self, reason: WaitReason, deadline: Option<Instant>, is_done: &dyn Fn() -> bool) -> bool {
        if self.end.is_inherited() {
            return false;
        }
        self.take_in();
        let was_done = is_done();
        self.end.meter.count_wait(reason, was_done);
        if was_done || deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return was_done;
        }
        let mut patience = lock(&self.patience)[reason as usize];
        let done = self.sleep(&self.end.memory.events.filled, &mut patience, deadline, || is_done().then_some(()));
        lock(&self.patience)[reason as usize] = patience;
        done.is_some()
    }

    fn present_credit(&self) -> usize {
        self.credit.load(Ordering::Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The credit that a program settles at, if the server takes `work` for each frame.
    fn settled_credit(round_trip: Duration, work: Duration) -> usize {
        let mut now = Instant::now();
        let mut pace = Pace { round_trip, last_frame: now, interval: round_trip };
        (0..200).fold(1, |credit, _| {
            now += work.max((round_trip + work) / credit as u32);
            pace.end_frame(now)
        })
    }

    #[test]
    fn credit_covers_the_round_trip_and_no_more() {
        let milliseconds = Duration::from_millis;
        assert_eq!(settled_credit(milliseconds(10), milliseconds(3)), 5);
        assert_eq!(settled_credit(milliseconds(10), milliseconds(50)), 2);
        assert_eq!(settled_credit(milliseconds(500), milliseconds(1)), MOST_CREDIT);
    }
}
