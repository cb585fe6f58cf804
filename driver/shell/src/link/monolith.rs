//! The monolith: calls go straight to a server on the caller's thread.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mgpipe_core::calls::{Call, ImportBuffer, MirrorBuffer, Sink};
use mgpipe_core::catalogue::Wait;
use mgpipe_core::record::{Header, Tail, TailOf};
use mgpipe_pipe::link::{Blobs, ClientEnd, ConnectError, Meter, Options, Staging, Tally, Way};
use mgpipe_pipe::{
    BiasedLock, Link, Loss, Pipe, Priority, Segment, SharedBlock, StagedBlock, Thread, WaitReason, Waiter,
};
use mgpipe_receiver::Opener;
use mgpipe_server::{Fault, Server};

/// A thread waits on the device for this long at a time, then lets others at the server.
const WAIT_SLICE: Duration = Duration::from_millis(1);
/// Long enough for a thread that is queued on the server's lock to wake and take it.
const TURN: Duration = Duration::from_micros(50);

pub fn connect(end: ClientEnd, open: Opener, options: &Options) -> Result<Link, ConnectError> {
    let mut opened = open(&options.request).map_err(ConnectError::Backend)?;
    let blobs = Blobs::new(Way::Queue(opened.accept_blobs()));
    let inbox = end.inbox.clone();
    opened.server.return_descriptors(Box::new(move |slot, file| inbox.deliver_handle(slot, Box::new(file)).is_ok()));
    let device = opened.device("monolith");
    opened.server.leave_thread();
    let slot = Slot { server: Some(opened.server), thread: None };
    let shared = Arc::new(Monolith { slot: BiasedLock::new(slot, options.barrier), end });
    let staging = Staging::new(shared.end.memory.staging);
    let pipe = Direct { shared: shared.clone(), staging, blobs, tally: Tally::default() };
    Ok(shared.end.link(pipe, shared.clone(), device))
}

struct Slot {
    /// `None` once the connection has ended.
    server: Option<Server>,
    /// The thread that the server has entered.
    thread: Option<Thread>,
}

// SAFETY: the server is `Send`, and the thread's identity is only ever compared.
unsafe impl Send for Slot {}

struct Monolith {
    slot: BiasedLock<Slot>,
    end: ClientEnd,
}

impl Monolith {
    /// Runs `work` on the server and delivers its events. A fault ends the connection.
    #[inline(always)]
    fn with_server(&self, work: impl FnOnce(&mut Server) -> Result<(), Fault>) {
        if self.end.is_inherited() {
            return;
        }
        let thread = Thread::current();
        let slot = &mut *self.slot.lock_as(thread);
        let Some(server) = &mut slot.server else { return };
        let entered = if slot.thread.replace(thread) == Some(thread) { Ok(()) } else { server.enter_thread() };
        let result = entered.and_then(|()| work(server));
        if server.has_events() || result.is_err() {
            self.settle(slot, result);
        }
    }

    #[inline(never)]
    fn settle(&self, slot: &mut Slot, result: Result<(), Fault>) {
        let mut loss = result.err().map(|fault| Loss { by_fault: !fault.is_device_loss(), reason: fault.to_string() });
        while let Some(event) = slot.server.as_mut().and_then(Server::next_event) {
            if let Err(error) = event.deliver(&mut &*self.end.inbox) {
                loss.get_or_insert(Loss { by_fault: true, reason: error.to_string() });
            }
        }
        if let Some(loss) = loss {
            self.end.inbox.lose(loss);
            slot.server = None;
        }
    }
}

impl Waiter for Monolith {
    fn hang_up(&self) {
        self.end.inbox.mark_lost();
    }

    fn poll(&self) {
        self.with_server(|server| if server.is_busy() { server.poll(Duration::ZERO) } else { Ok(()) });
    }

    fn wait(&self, reason: WaitReason, deadline: Option<Instant>, is_done: &dyn Fn() -> bool) -> bool {
        if self.end.is_inherited() {
            return false;
        }
        let was_done = is_done();
        self.end.meter.count_wait(reason, was_done);
        if was_done {
            return true;
        }
        loop {
            let left = deadline.map_or(WAIT_SLICE, |deadline| deadline.saturating_duration_since(Instant::now()));
            let (finished, mut is_busy) = (self.end.inbox.finished(), false);
            self.with_server(|server| {
                is_busy = server.is_busy();
                server.poll(left.min(WAIT_SLICE))
            });
            if is_done() || left.is_zero() || self.end.inbox.is_lost() {
                return is_done();
            }
            if self.end.inbox.finished() == finished {
                // With nothing in flight, only another thread's flush can end this wait.
                std::thread::sleep(if is_busy { TURN } else { WAIT_SLICE }.min(left));
            }
        }
    }

    fn present_credit(&self) -> usize {
        1
    }
}

struct Direct {
    shared: Arc<Monolith>,
    staging: Staging,
    blobs: Blobs,
    /// What the calls would have been as records.
    tally: Tally,
}

impl Direct {
    fn report(&mut self) -> Option<&Meter> {
        let meter = Some(&self.shared.end.meter).filter(|_| !self.shared.end.is_inherited())?;
        self.tally.report(meter);
        Some(meter)
    }
}

impl Sink for Direct {
    #[inline]
    fn send<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        self.shared.with_server(|server| call.deliver(tail, server));
        self.tally.add(Header::new(C::INFO.opcode, size_of::<C>() + C::Tail::bytes(tail).len(), false).length as usize);
        if C::INFO.wait != Wait::Never {
            self.shared.poll();
            self.report();
        }
    }
}

impl Pipe for Direct {
    fn stage(&mut self, length: usize) -> Option<StagedBlock> {
        (!self.shared.end.is_inherited()).then(|| self.staging.lend(length, 0))?
    }

    fn unstage(&mut self, block: StagedBlock) {
        self.staging.take_back(block);
    }

    fn share(&mut self, call: &ImportBuffer) -> Option<SharedBlock> {
        let end = Some(&self.shared.end).filter(|end| !end.is_inherited())?;
        self.blobs.share(&*end.memory.os, call.size).inspect(|_| self.send(call, ()))
    }

    fn hand_over(&mut self, blob: &Arc<dyn Segment>) -> bool {
        !self.shared.end.is_inherited() && self.blobs.hand_over(blob)
    }

    fn hand_over_descriptor(&mut self, descriptor: OwnedFd) -> bool {
        !self.shared.end.is_inherited() && self.blobs.hand_over_descriptor(Box::new(descriptor))
    }

    fn mirror(&mut self, call: &MirrorBuffer, size: u32) -> Option<SharedBlock> {
        let end = Some(&self.shared.end).filter(|end| !end.is_inherited())?;
        self.blobs.share(&*end.memory.os, size).inspect(|_| self.send(call, ()))
    }

    fn count(&mut self, name: &'static str, amount: u64) {
        if let Some(meter) = self.report() {
            meter.add(name, amount);
        }
    }

    fn end_frame(&mut self) {
        if let Some(meter) = self.report() {
            meter.end_frame();
        }
    }

    fn set_priority(&mut self, _: Priority) -> Priority {
        Priority::Medium
    }

    fn leave_thread(&mut self) {
        if self.shared.end.is_inherited() {
            return;
        }
        let slot = &mut *self.shared.slot.lock();
        if let Some(server) = &mut slot.server
            && slot.thread.take_if(|thread| *thread == Thread::current()).is_some()
        {
            server.leave_thread();
        }
    }
}

impl Drop for Direct {
    fn drop(&mut self) {
        match self.report() {
            Some(meter) => meter.close(),
            // The device is the parent's.
            None => return std::mem::forget(self.shared.clone()),
        }
        // The back end frees its objects on this thread, so it enters it first.
        self.shared.with_server(|_| Ok(()));
        self.shared.end.inbox.mark_lost();
        self.shared.slot.lock().server = None;
    }
}
