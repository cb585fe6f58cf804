//! Taking in a server's events, and sleeping until they come.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use mgpipe_ring::{Consumer, Doorbell, Patience};

use super::{BadEvent, BadNews, ForkGuard, Listener, Loss, PendingReply};
use crate::control::{Descriptor, Fault, Message, SILENCE_LIMIT};
use crate::lock;
use crate::os::Handle;
use crate::plane::Aligned;
use crate::plane::memory::{self, Memory};
use crate::plane::packet::{BATCH_BYTES, PacketError, PacketReader, Wire};

/// The reading end of the event ring.
struct EventRing {
    consumer: Consumer<'static>,
    copy: Aligned,
}

/// The receiving half of a link, which any number of threads may use at once.
pub struct Receiver<L> {
    pub listener: L,
    /// Whichever thread polls or waits reads the ring, under this lock. On a stream, the channel's thread delivers.
    ring: Option<Mutex<EventRing>>,
    /// A link that shares no memory still stages in it and sleeps on it.
    pub memory: Arc<Memory>,
    /// Absent if the server is a thread of this process.
    pub wire: Option<Arc<Wire>>,
    pub(super) fork: ForkGuard,
}

impl<L: Listener> Receiver<L> {
    pub fn on_ring(listener: L, memory: Arc<Memory>, wire: Option<Arc<Wire>>) -> Arc<Self> {
        let ring = Some(Mutex::new(EventRing { consumer: memory.events.consumer(), copy: Aligned::default() }));
        Arc::new(Self { listener, ring, fork: ForkGuard::new(&*memory.os), memory, wire })
    }

    pub(super) fn on_stream(listener: L, memory: Arc<Memory>, wire: Arc<Wire>) -> Arc<Self> {
        Arc::new(Self { listener, ring: None, fork: ForkGuard::new(&*memory.os), memory, wire: Some(wire) })
    }

    pub fn is_stream(&self) -> bool {
        self.ring.is_none()
    }

    /// Whether this is a forked child, which must leave its parent's connection alone. If so, it is marked lost.
    #[inline]
    pub fn is_inherited(&self) -> bool {
        self.fork.disowns(self.listener.mailbox())
    }

    /// A fresh waiter's. On a stream it never spins, which would only keep the channel's thread from a processor.
    pub fn patience(&self) -> Patience {
        if self.is_stream() { Patience::new(0) } else { memory::patience() }
    }

    /// Moves what is on the event ring to the listener.
    pub fn take_in(&self) {
        if let Some(ring) = &self.ring
            && !self.is_inherited()
            && let Err(error) = self.drain(&mut lock(ring))
        {
            self.fail(false, format!("the server broke the protocol: {error}"));
        }
    }

    /// Takes in events for a caller that wants progress and will not wait. If there is none, it is likely to look again.
    pub fn poll(&self) {
        let known = self.listener.mailbox().finished();
        self.take_in();
        if self.listener.mailbox().finished() == known && !self.is_inherited() {
            self.memory.ask_for_news();
        }
    }

    fn drain(&self, EventRing { consumer, copy }: &mut EventRing) -> Result<(), BadNews> {
        let (memory, mailbox) = (&self.memory, self.listener.mailbox());
        // Read before the events and applied after them, so that progress never overtakes the results behind it.
        let (known, finished) = (mailbox.finished(), memory.progress.level(mailbox.finished()));
        while let Some(record) = consumer.pop()? {
            self.listener.hear(copy.copy(&record)?)?;
        }
        if consumer.release() {
            memory.ring(&memory.events.drained);
        }
        if finished != known {
            self.listener.advance(finished);
        }
        Ok(())
    }

    /// Takes in what the server has handed back for a reply slot, and wakes whoever waits for it.
    pub fn deliver_handle(&self, slot: u32, handle: Handle) -> Result<(), BadEvent> {
        self.listener.deliver_handle(slot, handle).map(|()| self.memory.ring(&self.memory.events.filled))
    }

    /// The body of the channel's thread: reads until the connection ends, then wakes every waiter.
    pub(super) fn read_channel(&self, mut reader: PacketReader) {
        let is_stream = self.is_stream();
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
                    Ok(None) => match packet.records().try_for_each(|record| self.listener.hear(record?)) {
                        Ok(()) => {
                            self.memory.ring(&self.memory.events.filled);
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
        self.listener.mailbox().mark_lost();
        self.hang_up();
    }

    fn fail(&self, by_fault: bool, reason: String) {
        if !self.listener.mailbox().is_lost() {
            self.listener.lose(Loss { by_fault, reason });
        }
        self.hang_up();
    }

    fn hang_up(&self) {
        self.memory.end();
        if let Some(wire) = &self.wire {
            wire.channel.hang_up();
        }
    }

    /// Takes in events until `ready` gives a value, the connection is lost or `deadline` passes.
    pub(super) fn sleep<T>(
        &self,
        bell: &Doorbell,
        patience: &mut Patience,
        deadline: Option<Instant>,
        mut ready: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        let sleeper = self.memory.sleeper(deadline);
        self.listener.begin_wait();
        let outcome = bell.wait(&sleeper, patience, || {
            self.take_in();
            let value = ready();
            (value.is_some() || self.listener.mailbox().is_lost()).then_some(value)
        });
        self.listener.statistics().add("parks", sleeper.parks.get());
        self.listener.end_wait(matches!(outcome, Some(Some(_))));
        outcome.flatten()
    }

    /// Takes in events until `is_done` holds, the connection is lost or `deadline` passes, and says if it held.
    pub fn wait(&self, patience: &mut Patience, deadline: Option<Instant>, is_done: impl Fn() -> bool) -> bool {
        let ready = || {
            is_done().then_some(()).or_else(|| {
                self.memory.ask_for_news();
                None
            })
        };
        !self.is_inherited() && self.sleep(&self.memory.events.filled, patience, deadline, ready).is_some()
    }

    /// Waits for an answer, and frees its slot. `None` if the read failed, or the connection is lost.
    pub fn await_reply(&self, reply: PendingReply) -> Option<Vec<u8>> {
        let mailbox = self.listener.mailbox();
        self.wait(&mut self.patience(), None, || mailbox.is_answered(&reply));
        mailbox.take_reply(reply)
    }
}
