//! The driver with no threads, sockets or real time, for tests of order and for fuzzing.

use super::{
    Clock, Config, Shared, clock::ManualClock, engine::CANCEL_GRACE, outlet::Outlet, session::Session,
    supervisor::Interrupt,
};
use crate::{
    Result,
    kernel::{Handle, Kernel, Native, Peer},
    lock,
    msd::Msd,
    wire::Message,
};
use mgpipe_core::record::{Payload, TailOf};
use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, OnceLock, atomic::Ordering, mpsc::Receiver},
    time::Duration,
};

/// The messages that a simulated channel holds unread.
const CHANNEL_MESSAGES: usize = 64;

/// A driver that does nothing between calls. Its clients speak the [protocol](crate::protocol) themselves, and its
/// buffers and semaphores are the kernel's own.
pub struct Simulation {
    /// `None` once closed.
    sessions: Vec<Option<Session>>,
    shared: Arc<Shared>,
    interrupts: Receiver<Interrupt>,
    clock: Arc<ManualClock>,
    message: Message,
}

/// A client's end of a channel to a [`Simulation`].
#[derive(Debug)]
pub struct SimulatedChannel {
    index: usize,
    queue: Arc<Queue>,
}

#[derive(Debug, Default)]
struct Queue {
    messages: Mutex<VecDeque<Vec<u8>>>,
    notifications: OnceLock<Arc<Queue>>,
}

impl Outlet for Queue {
    fn send(&self, message: &[u8], _: Option<&Handle>) -> Result<bool> {
        let mut messages = lock(&self.messages);
        let has_room = messages.len() < CHANNEL_MESSAGES;
        messages.extend(has_room.then(|| message.to_vec()));
        Ok(has_room)
    }

    fn handle(&self) -> Option<&Handle> {
        None
    }

    fn branch(&self) -> Result<(Arc<dyn Outlet>, Option<Handle>)> {
        Ok((self.notifications.get_or_init(Arc::default).clone(), None))
    }
}

impl SimulatedChannel {
    /// The next of the driver's [responses](crate::protocol::responses).
    pub fn receive(&self) -> Option<Vec<u8>> {
        lock(&self.queue.messages).pop_front()
    }

    /// The next notification.
    pub fn receive_notification(&self) -> Option<Vec<u8>> {
        lock(&self.queue.notifications.get()?.messages).pop_front()
    }
}

impl Simulation {
    /// A driver for `msd`, whose clock replaces that of `config` and starts at zero.
    pub fn new(msd: impl Msd, config: Config) -> Result<Self> {
        let clock = Arc::<ManualClock>::default();
        let (shared, interrupts) = Shared::new(msd, Config { clock: clock.clone(), ..config }, u64::MAX)?;
        Ok(Self { sessions: Vec::new(), shared, interrupts, clock, message: Message::default() })
    }

    /// A new channel from a process of this user's.
    pub fn dial(&mut self, process: u32) -> SimulatedChannel {
        let queue = Arc::<Queue>::default();
        self.sessions.push(self.shared.open(queue.clone(), Peer { process, user: Native::own_user() }));
        SimulatedChannel { index: self.sessions.len() - 1, queue }
    }

    /// Whether the driver has yet to close the channel.
    pub fn is_open(&self, channel: &SimulatedChannel) -> bool {
        self.sessions[channel.index].is_some()
    }

    /// Has the driver read any bytes as one message. The jobs that it brings start at the next [`pass`](Self::pass).
    pub fn send(&mut self, channel: &SimulatedChannel, message: &[u8], handle: Option<Handle>) {
        attempt(&mut self.sessions[channel.index], |session| session.take_message(self.message.copy(message)?, handle));
    }

    /// As [`send`](Self::send), for one of the protocol's [requests](crate::protocol::requests).
    pub fn call<P: Payload>(
        &mut self,
        channel: &SimulatedChannel,
        call: &P,
        tail: TailOf<'_, P>,
        handle: Option<Handle>,
    ) {
        attempt(&mut self.sessions[channel.index], |session| {
            session.take_message(self.message.encode(call, tail)?, handle)
        });
    }

    /// Closes the client's end.
    pub fn hang_up(&mut self, channel: &SimulatedChannel) {
        let cause = crate::Status::ConnectionLost.because("the client has closed the connection");
        attempt(&mut self.sessions[channel.index], |_| Err(cause));
    }

    /// The time that has been let [`pass`](Self::pass).
    pub fn now(&self) -> Duration {
        self.clock.now()
    }

    /// Moves the clock on, and does all that the driver's threads would then do before they slept again.
    pub fn pass(&mut self, time: Duration) {
        self.clock.advance(time);
        // A semaphore that one session signals is seen by another in the next round, so the last two are both idle.
        while self.run_round() || self.run_round() {}
    }

    /// Gives each thread's work one turn, and says whether that left any more to do.
    fn run_round(&mut self) -> bool {
        let supervisor = &self.shared.supervisor;
        let mut is_busy = self.interrupts.try_iter().map(|interrupt| supervisor.take_interrupt(interrupt)).count() > 0;
        is_busy |= supervisor.tick(&*self.shared.msd);
        for session in &mut self.sessions {
            attempt(session, |session| {
                session.catch_up(true).and_then(|()| session.advance())?;
                session.full_channel().map(drop)
            });
        }
        is_busy || self.sessions.iter().flatten().any(|session| session.mailbox.is_rung.load(Ordering::SeqCst))
    }
}

fn attempt(session: &mut Option<Session>, work: impl FnOnce(&mut Session) -> Result) {
    session.take_if(|session| session.attempt(work).is_none());
}

impl Drop for Simulation {
    /// A job that the msd holds and its engine keep each other alive, until the engine is reset.
    fn drop(&mut self) {
        self.sessions.clear();
        self.pass(CANCEL_GRACE);
    }
}
