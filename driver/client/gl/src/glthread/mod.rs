//! Threaded dispatch: a second thread runs a context's calls while the program goes on.
//!
//! # Threads
//!
//! A call that answers nothing, and whose memory can be copied, may be written into a batch in place of being run. Full
//! batches go to the dispatch thread. Every other use of the context or of its connection's lock starts with
//! [`ThreadedContext::catch_up`], which waits for those batches and runs the last one itself. So one thread at a time
//! has the context, the calls run in order, and the program cannot tell where.
//!
//! The dispatch thread takes the lock under the identity of the program's thread, which keeps the lock biased.

pub mod rules;
mod thread;

use std::cell::{Cell, UnsafeCell};

use mgpipe_pipe::BiasedGuard;

use crate::api::Word;
use crate::connection::settings::Policy;
use crate::connection::{Connection, Device, primitives};
use crate::emit::context::Context;
use crate::entry::{self, ENTRIES};
use rules::{Plan, Snapshot};
use thread::{BATCH_BYTES, Queue};

/// Each call that could be deferred earns a credit, and each run of them that is interrupted costs this many. A shorter
/// run fills no batch, so deferring it would only handle it twice.
const INTERRUPTION: u32 = 128;
/// Calls are deferred from this credit up.
const ENGAGING_CREDIT: u32 = 256;
/// So that a program that changes its ways is followed within a frame or two.
const MOST_CREDIT: u32 = 2048;

thread_local! {
    /// The calling thread's context, or null. `winsys::make_current` keeps it alive, and to this thread alone.
    pub static CURRENT: Cell<*const ThreadedContext> = const { Cell::new(std::ptr::null()) };
}

/// A context, with the calls that wait to run on it.
pub struct ThreadedContext {
    /// Only the program's thread touches this. It goes first, since the dispatch thread has the context's address.
    marshal: UnsafeCell<Marshal>,
    context: UnsafeCell<Context>,
}

#[derive(Default)]
struct Marshal {
    credit: u32,
    /// Whether a call that could be deferred has come since the last that could not.
    is_in_run: bool,
    /// Present for as long as calls are being deferred.
    snapshot: Option<Snapshot>,
    queue: Option<Queue>,
    is_eager: bool,
}

/// Finishes the calling thread's deferred calls.
#[inline]
pub fn catch_up() {
    // SAFETY: see `CURRENT`.
    if let Some(threaded) = unsafe { CURRENT.get().as_ref() } {
        // SAFETY: the context is this thread's, and no caller is inside a GL call.
        unsafe { threaded.finish_deferred() };
    }
}

/// Counts a new context of the device's, once every batch that a dispatch thread has been sent has run.
pub fn add_context(device: &Device) {
    device.contexts.join(|| {
        std::thread::sleep(primitives::SPIN);
        device.waiter.poll();
        !device.inbox.is_lost()
    });
}

impl Device {
    /// Takes the lock, for a window system's own calls. The thread must not be inside a GL call.
    pub fn lock(&self) -> BiasedGuard<'_, Connection> {
        catch_up();
        self.lock_now()
    }
}

impl ThreadedContext {
    pub fn new(context: Context) -> Self {
        let is_eager = context.state.device.settings.glthread == Policy::Always;
        Self { marshal: UnsafeCell::new(Marshal { is_eager, ..Marshal::default() }), context: UnsafeCell::new(context) }
    }

    /// The context, once every deferred call has run.
    ///
    /// # Safety
    /// The context is the calling thread's, and no other reference to its context is in use until this one's last use.
    #[inline(always)]
    #[expect(clippy::mut_from_ref, reason = "the caller vouches for it")]
    pub unsafe fn catch_up(&self) -> &mut Context {
        // SAFETY: passed on to the caller.
        unsafe {
            self.finish_deferred();
            &mut *self.context.get()
        }
    }

    #[inline(always)]
    unsafe fn finish_deferred(&self) {
        // SAFETY: only the context's thread reaches the marshalling state.
        let marshal = unsafe { &mut *self.marshal.get() };
        if std::mem::take(&mut marshal.is_in_run) {
            marshal.credit = marshal.credit.min(MOST_CREDIT).saturating_sub(INTERRUPTION);
            if let (Some(_), Some(queue)) = (marshal.snapshot.take(), &mut marshal.queue) {
                // SAFETY: passed on to the caller. No deferred call comes back here.
                unsafe { queue.drain() };
            }
        }
    }

    /// Defers a command that has a [`Deferral`], or else runs it.
    ///
    /// # Safety
    /// As for [`entry::call`], and the context is the calling thread's.
    #[inline(always)]
    pub unsafe fn offer<const N: usize>(&self, index: usize, words: &[Word; N]) -> Word {
        // SAFETY: only the context's thread reaches the marshalling state.
        let marshal = unsafe { &mut *self.marshal.get() };
        (marshal.credit, marshal.is_in_run) = (marshal.credit.saturating_add(1), true);
        if marshal.snapshot.is_none() {
            // SAFETY: with no snapshot, nothing is deferred and the context is this thread's.
            let ctx = unsafe { &mut *self.context.get() };
            if (marshal.credit < ENGAGING_CREDIT && !marshal.is_eager) || !marshal.engage(ctx, self.context.get()) {
                // SAFETY: passed on to the caller.
                return unsafe { entry::run_now(ctx, index, words) };
            }
        }
        if let (Some(snapshot), Some(queue)) = (&mut marshal.snapshot, &mut marshal.queue)
            // SAFETY: passed on to the caller.
            && let Some(Plan { copied, is_urgent, answer }) = unsafe { snapshot.plan(&ENTRIES[index], words) }
        {
            // SAFETY: the plan names the memory that the command reads.
            unsafe { queue.push(index, words, copied) };
            if (is_urgent || queue.is_due()) && !queue.send() {
                // SAFETY: passed on to the caller.
                unsafe { self.finish_deferred() };
            }
            return answer;
        }
        // SAFETY: passed on to the caller.
        unsafe { entry::run_now(self.catch_up(), index, words) }
    }
}

impl Marshal {
    /// Starts deferring, if the context allows it. Otherwise the credit must be earned again.
    #[cold]
    fn engage(&mut self, ctx: &mut Context, address: *mut Context) -> bool {
        self.snapshot = Snapshot::of(ctx);
        if self.snapshot.is_some() && self.queue.is_none() {
            self.queue = Queue::start(&ctx.state.device, address, if self.is_eager { 128 } else { BATCH_BYTES });
        }
        if self.snapshot.is_none() || self.queue.is_none() {
            (self.snapshot, self.credit) = (None, 0);
        }
        self.snapshot.is_some()
    }
}
