//! Where a connection's worker runs: in a process of its own, or for a simulation on the caller's thread.

use crate::{
    control::CONTROL_BYTES,
    lock,
    worker::{Need, Worker},
};
use mgpipe_magma::{
    Error, Result, Status,
    kernel::{Handle, Kernel, Native},
    wire::{Message, unless_blocked},
};
use mgpipe_receiver::Opener;
use std::{
    collections::VecDeque,
    process::{Child, Command},
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

/// How long a worker may take to save its caches and leave, after a hang-up.
const FAREWELL: Duration = Duration::from_secs(3);
const FAREWELL_LOOK: Duration = Duration::from_millis(5);

/// The msd's hold on a worker.
pub trait Launched: Send + Sync {
    /// Sends an order if there is room, and says whether there was. A worker that has gone is found out by `receive`.
    fn send(&self, order: &[u8], handle: Option<&Handle>) -> bool;
    /// The next report, if one has come. If the worker has gone, the error says how.
    fn receive<'a>(&self, message: &'a mut Message) -> Result<Option<&'a [u8]>>;
    /// What is ready when there is a report, or room for an order.
    fn channel(&self) -> Option<&Handle>;
    /// Stops it whatever it is doing, without waiting.
    fn kill(&self);
    /// Lets it leave, or makes it, and waits until it has.
    fn dismiss(&self);
}

pub struct Process {
    channel: Handle,
    child: Mutex<Child>,
}

impl Process {
    pub fn start(mut command: Command) -> Result<Self> {
        let (channel, theirs) = Native::create_channel()?;
        let child = command.stdin(theirs).spawn();
        let child = child
            .map_err(|error| Status::OutOfResources.because(format!("cannot start a back end's process: {error}")))?;
        Ok(Self { channel, child: Mutex::new(child) })
    }

    fn cause_of_end(&self) -> Error {
        self.dismiss();
        let how = lock(&self.child).wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        Status::DeviceLost.because(format!("the back end's process ended with {how}"))
    }
}

impl Launched for Process {
    fn send(&self, order: &[u8], handle: Option<&Handle>) -> bool {
        // An order that is lost for any other reason must not leave the worker waiting for it.
        let sent = unless_blocked(Native::send(&self.channel, order, handle));
        sent.inspect_err(|_| Native::hang_up(&self.channel)) != Ok(None)
    }

    fn receive<'a>(&self, message: &'a mut Message) -> Result<Option<&'a [u8]>> {
        let received = message.receive(&self.channel).map_err(|_| self.cause_of_end())?;
        Ok(received.map(|(report, _)| report))
    }

    fn channel(&self) -> Option<&Handle> {
        Some(&self.channel)
    }

    fn kill(&self) {
        let _ = lock(&self.child).kill();
    }

    /// It never waits with the child locked, since the watchdog may come to kill it.
    fn dismiss(&self) {
        Native::hang_up(&self.channel);
        let began = Instant::now();
        while matches!(lock(&self.child).try_wait(), Ok(None)) {
            if began.elapsed() > FAREWELL {
                self.kill();
            }
            thread::sleep(FAREWELL_LOOK);
        }
    }
}

/// A worker that works while its reports are being asked for.
pub struct InPlace(Mutex<Option<(Worker, Orders)>>);

type Orders = VecDeque<(Vec<u8>, Option<Handle>)>;

impl InPlace {
    pub fn new(open: Opener) -> Self {
        Self(Mutex::new(Some((Worker::new(open), Orders::new()))))
    }
}

impl Launched for InPlace {
    fn send(&self, order: &[u8], handle: Option<&Handle>) -> bool {
        if let Some((_, orders)) = &mut *lock(&self.0) {
            orders.push_back((order.to_vec(), handle.and_then(|handle| Native::duplicate(handle).ok())));
        }
        true
    }

    fn receive<'a>(&self, message: &'a mut Message) -> Result<Option<&'a [u8]>> {
        let Some((worker, orders)) = &mut *lock(&self.0) else { return Ok(None) };
        for (order, handle) in orders.drain(..) {
            debug_assert!(order.len() <= CONTROL_BYTES);
            worker.take_order(message.copy(&order)?, handle)?;
        }
        while worker.outbox.reports.is_empty() && worker.work(Duration::ZERO)? == Need::Nothing {}
        worker.outbox.reports.pop_front().map(|report| message.copy(&report)).transpose()
    }

    fn channel(&self) -> Option<&Handle> {
        None
    }

    fn kill(&self) {
        *lock(&self.0) = None;
    }

    fn dismiss(&self) {
        self.kill();
    }
}
