//! The dispatch thread itself.

use std::sync::Arc;

use mgpipe_pipe::Threads;

use super::batch::Batch;
use crate::connection::handover::{self, Sender};
use crate::connection::{Device, primitives};
use crate::emit::context::Context;
use crate::entry;

/// Enough for a frame of 10,000 draws.
const BATCHES: usize = 128;

#[derive(Clone, Copy)]
struct Address(*mut Context);

// SAFETY: the dispatch thread follows it only while it has a batch, and the program's thread then keeps away from the
// context.
unsafe impl Send for Address {}

/// The program's end. Dropping it ends the thread.
pub struct Thread {
    /// `None` in a forked child, which has no dispatch thread.
    sender: Option<Sender<Batch>>,
    context: Address,
    device: Arc<Device>,
    threads: Arc<dyn Threads>,
}

impl Thread {
    pub fn start(device: &Arc<Device>, context: *mut Context) -> Option<Self> {
        let (threads, context) = (device.threads.clone()?, Address(context));
        let (sender, worker) = handover::pair(&device.flushes, (0..BATCHES).map(|_| Batch::with_room()).collect());
        // SAFETY: the context is lent for as long as a batch is out.
        let body = move || worker.serve(|batch| unsafe { run(context, batch) });
        threads
            .spawn("mgpipe-glthread", Box::new(body))
            .inspect_err(|error| tracing::debug!("no dispatch thread: {error}"))
            .ok()?;
        // A child must not inherit the context in the middle of a call.
        threads.before_fork(super::catch_up);
        Some(Self { sender: Some(sender), context, device: Arc::clone(device), threads })
    }

    /// Hands `batch` over, and leaves an empty one. Gives `false` if the caller must [`drain`](Self::drain) it instead.
    pub fn send(&mut self, batch: &mut Batch, ends_in_flush: bool) -> bool {
        self.notice_fork();
        let is_sent = self.sender.as_mut().is_some_and(|sender| sender.send(batch, ends_in_flush));
        batch.warm_up();
        is_sent
    }

    /// Waits for the dispatch thread, and runs `batch` here.
    ///
    /// # Safety
    /// The calling thread is the one that the context is current on, and holds no reference to the context.
    pub unsafe fn drain(&mut self, batch: &mut Batch) {
        self.notice_fork();
        let Some(sender) = &mut self.sender else { return batch.clear() };
        sender.wait_for_all();
        if batch.len() != 0 {
            self.device.wait_for_deferred_flushes();
            // SAFETY: every batch is back.
            unsafe { run(self.context, batch) };
        }
    }

    fn notice_fork(&mut self) {
        if self.threads.has_forked() {
            self.device.inbox.mark_inherited();
            // The parent's dispatch thread may have held its channels' locks.
            std::mem::forget(self.sender.take());
        }
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.notice_fork();
    }
}

/// # Safety
/// The calling thread alone is using the context, and the batch's calls were deferred by their rules.
unsafe fn run(context: Address, batch: &mut Batch) {
    // SAFETY: passed on to the caller.
    let ctx = unsafe { &mut *context.0 };
    // SAFETY: each has a command's arguments, and the memory that it reads is in the batch or in a buffer.
    unsafe { entry::run_deferred(ctx, batch.calls()) };
    batch.clear();
    // A mutex is not fair, and the next batch would have it again before a sleeper woke.
    primitives::give_way(|| ctx.state.device.is_lock_wanted());
}
