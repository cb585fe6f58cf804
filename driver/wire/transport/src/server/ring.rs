//! Serving a client through shared memory.

use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use mgpipe_core::Bulk;
use mgpipe_core::record::{Staged, Staging};
use mgpipe_ring::{Consumer, Error, Patience, Producer};

use super::events::Outlet;
use super::session::Session;
use super::{Activity, ServeError, Service, Stop};
use crate::plane::memory::{self, Memory};
use crate::plane::{Aligned, Outgoing};

/// After this many bytes of records or staged data, the server gives back their room and looks for progress.
const STRIDE_BYTES: usize = 16 << 10;
/// Short records are copied out this many bytes at a time. Reading a copy that has only just been stored stalls the
/// processor until its earlier stores, the driver's among them, have drained.
const COPY_BYTES: usize = 1024;
/// A server with a processor to itself watches both the ring and a GPU for this long, before it sleeps on the GPU alone.
const WATCH: Duration = Duration::from_micros(500);

/// Runs `service` on the records in `memory`, until the memory is [ended](Memory::end) or the client commits a fault.
pub fn serve_memory(service: impl Service, memory: &Memory, activity: &Activity) -> Result<(), ServeError> {
    let Err(stop) = run(service, memory, activity);
    stop.into_result()
}

fn run(service: impl Service, memory: &Memory, activity: &Activity) -> Result<Infallible, Stop> {
    let watches = memory::has_spare_processors() && service.is_hardware();
    let mut outlet = EventRing { memory, activity, producer: memory.events.producer(), patience: memory::patience() };
    let mut session = Session::new(service, &mut outlet, activity)?;
    let mut commands = CommandRing { memory, consumer: memory.commands.consumer(), copy: Aligned::default() };
    let (mut patience, mut idle_since) = (memory::patience(), None);
    while !memory.has_ended() {
        match commands.run_stride(&mut session)? {
            0 if session.is_busy() && watches && idle_since.get_or_insert_with(Instant::now).elapsed() < WATCH => {
                session.check_progress()?;
                std::hint::spin_loop();
            }
            0 if session.is_busy() && memory.wants_news() => session.nap()?,
            // The client is at work, so records are likelier to come than a wait for the device.
            0 if session.is_busy() => session.nap_with(|length| {
                let is_wanted = || (commands.consumer.is_ready() || memory.wants_news()).then_some(());
                let sleeper = memory.sleeper(Some(Instant::now() + length));
                memory.commands.filled.wait(&sleeper, &mut Patience::new(0), is_wanted);
            })?,
            0 => {
                let sleeper = memory.sleeper(None);
                memory.commands.filled.wait(&sleeper, &mut patience, || {
                    // Read first, so that the ring shows whatever was published before the request.
                    let is_draining = activity.is_draining.load(Ordering::Acquire);
                    let is_ready = commands.consumer.is_ready();
                    if is_draining && !is_ready {
                        activity.is_draining.store(false, Ordering::Release);
                    }
                    is_ready.then_some(())
                });
                if sleeper.parks.get() != 0 {
                    session.service.note_parks(sleeper.parks.get(), &mut session.events);
                }
            }
            bytes => {
                idle_since = None;
                activity.bytes.fetch_add(bytes as u64, Ordering::Relaxed);
                session.check_progress()?;
            }
        }
    }
    Err(Stop::ClientLeft)
}

struct CommandRing<'a> {
    memory: &'a Memory,
    consumer: Consumer<'static>,
    copy: Aligned,
}

impl CommandRing<'_> {
    /// Runs published records, up to a stride of them, and gives their bytes.
    fn run_stride(&mut self, session: &mut Session<impl Service>) -> Result<usize, Stop> {
        let staging = CountedStaging { memory: self.memory, bytes: 0.into() };
        let mut bytes = 0;
        while bytes + staging.bytes.get() < STRIDE_BYTES {
            let before = bytes;
            for record in self.consumer.pop_copies(self.copy.first(COPY_BYTES))? {
                bytes += record.len();
                session.run(record, &staging)?;
                if staging.bytes.get() >= STRIDE_BYTES {
                    break;
                }
            }
            if bytes == before {
                let Some(record) = self.consumer.pop()? else { break };
                let record = self.copy.copy(&record)?;
                bytes += record.len();
                session.run_any(record, &staging)?;
            }
        }
        if self.consumer.release() {
            self.memory.ring(&self.memory.commands.drained);
        }
        Ok(bytes + staging.bytes.get())
    }
}

/// Adds up the staged bytes that records name.
struct CountedStaging<'a> {
    memory: &'a Memory,
    bytes: std::cell::Cell<usize>,
}

impl Staging for CountedStaging<'_> {
    #[inline]
    fn resolve(&self, staged: Staged) -> Option<Bulk<'_>> {
        self.memory.resolve(staged).inspect(|bulk| self.bytes.update(|bytes| bytes + bulk.len()))
    }
}

struct EventRing<'a> {
    memory: &'a Memory,
    activity: &'a Activity,
    producer: Producer<'static>,
    patience: Patience,
}

impl Outlet for EventRing<'_> {
    fn push(&mut self, event: Outgoing) -> Result<(), Stop> {
        let Self { memory, activity, producer, patience } = self;
        activity.bytes.fetch_add(event.header.length.into(), Ordering::Relaxed);
        match event.push_to(producer) {
            Err(Error::Full) => producer.publish(),
            result => return Ok(result?),
        };
        // Any client thread that sleeps, for news or for room, takes in events when it is woken.
        memory.ring(&memory.events.filled);
        memory.ring(&memory.commands.drained);
        let pushed = || Some(event.push_to(producer)).filter(|result| *result != Err(Error::Full));
        Ok(memory.events.drained.wait(&memory.sleeper(None), patience, pushed).ok_or(Stop::ClientLeft)??)
    }

    fn progress(&mut self, serial: u64) -> Result<(), Stop> {
        self.producer.publish();
        self.memory.progress.raise(serial);
        Ok(())
    }

    fn send(&mut self, is_awaited: bool) -> Result<(), Stop> {
        self.producer.publish();
        if is_awaited {
            self.memory.announce();
        }
        Ok(())
    }
}
