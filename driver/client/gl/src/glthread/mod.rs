//! Threaded dispatch: a second thread runs a context's calls while the program goes on.
//!
//! # Threads
//!
//! A call that answers nothing, and whose memory can be copied, may be written into a batch in place of being run. Full
//! batches go to the dispatch thread. Every other use of the context or of its connection's lock starts with
//! [`ThreadedContext::catch_up`], which waits for those batches and runs the last one itself. So one thread at a time
//! has the context, the calls run in order, and the program cannot tell where.
//!
//! Other contexts see a deferred flush or fence as if it had run: see [`Flushes`](crate::connection::handover::Flushes).
//! The dispatch thread takes the lock once a batch, under the identity of the program's thread, which keeps it biased.
//! It never calls the program or the window system.

mod batch;
pub mod rules;
mod shadow;
mod thread;

use std::cell::{Cell, UnsafeCell};

use mgpipe_pipe::BiasedGuard;

use crate::api::Word;
use crate::connection::settings::Policy;
use crate::connection::{Connection, Device};
use crate::emit::context::Context;
use crate::entry;
use batch::{BATCH_WORDS, Batch};
use rules::{Outcome, Rule};
use shadow::Shadow;
use thread::Thread;

/// Each call that could be deferred earns a credit, and each run of them that is interrupted costs this many. A shorter
/// run fills no batch, so deferring it would only handle it twice.
const INTERRUPTION: u32 = 128;
/// Calls are deferred from this credit up.
const ENGAGING_CREDIT: u32 = 256;
/// So that a program that changes its ways is followed within a frame or two.
const MOST_CREDIT: u32 = 2048;
/// Deferred calls earn their credit by size, which saves counting them.
const WORDS_A_CREDIT: usize = 4;
/// The size of a batch under [`Policy::Always`].
const TINY_BATCH_WORDS: usize = 16;
/// Debug messages wait for the program's thread, so a program that has a callback is interrupted after so many batches.
const BATCHES_BEFORE_CALLBACK: u32 = 256;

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

/// Aligned so as to share no cache line with the context.
#[derive(Default)]
#[repr(align(128))]
struct Marshal {
    is_deferring: bool,
    /// Whether a call that could be deferred has come since the last that could not.
    is_in_run: bool,
    policy: Policy,
    credit: u32,
    batch: Batch,
    /// The batch is sent at this length.
    due_words: usize,
    /// Since deferring last began.
    batches: u32,
    shadow: Shadow,
    thread: Option<Thread>,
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

impl Device {
    /// Takes the lock, for a window system's own calls. The thread must not be inside a GL call.
    pub fn lock(&self) -> BiasedGuard<'_, Connection> {
        catch_up();
        self.wait_for_deferred_flushes();
        self.lock_now()
    }
}

impl ThreadedContext {
    pub fn new(context: Context) -> Self {
        let marshal = Marshal { policy: context.state.device.settings.glthread, ..Marshal::default() };
        Self { marshal: UnsafeCell::new(marshal), context: UnsafeCell::new(context) }
    }

    /// # Safety
    /// The context is the calling thread's, and the last reference that this gave is no longer in use.
    #[inline(always)]
    #[expect(clippy::mut_from_ref, reason = "the caller vouches for it")]
    unsafe fn marshal(&self) -> &mut Marshal {
        // SAFETY: passed on to the caller.
        unsafe { &mut *self.marshal.get() }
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

    /// The context, if no call waits to run on it. This does not interrupt a run.
    ///
    /// # Safety
    /// As for [`catch_up`](Self::catch_up).
    #[inline(always)]
    #[expect(clippy::mut_from_ref, reason = "the caller vouches for it")]
    pub unsafe fn unless_deferring(&self) -> Option<&mut Context> {
        // SAFETY: passed on to the caller. While nothing is deferred, the context is this thread's.
        unsafe { (!self.marshal().is_deferring).then(|| &mut *self.context.get()) }
    }

    /// # Safety
    /// As for [`catch_up`](Self::catch_up).
    #[inline(always)]
    unsafe fn finish_deferred(&self) {
        // SAFETY: passed on to the caller. No deferred call comes back here.
        unsafe {
            let marshal = self.marshal();
            if marshal.is_deferring {
                marshal.drain();
            }
            if std::mem::take(&mut marshal.is_in_run) {
                marshal.credit = marshal.credit.min(MOST_CREDIT).saturating_sub(INTERRUPTION);
            }
        }
    }

    /// Defers a command by its rule, or else runs it.
    ///
    /// # Safety
    /// As for [`entry::call`]. `R` is the command's rule, and the context is the calling thread's.
    #[inline(always)]
    pub unsafe fn offer<R: Rule, const N: usize>(&self, index: usize, words: &[Word; N]) -> Word {
        // SAFETY: passed on to the caller. While nothing is deferred, the context is this thread's.
        unsafe {
            let marshal = self.marshal();
            if marshal.is_deferring {
                return self.defer::<R, N>(index, words);
            }
            if marshal.policy == Policy::Off {
                return entry::run_now(&mut *self.context.get(), index, words);
            }
            (marshal.credit, marshal.is_in_run) = (marshal.credit + 1, true);
            if marshal.credit >= ENGAGING_CREDIT || marshal.policy == Policy::Always {
                return self.engage::<R, N>(index, words);
            }
            self.run::<R>(index, words)
        }
    }

    /// # Safety
    /// As for [`offer`](Self::offer), and nothing is deferred.
    #[inline(always)]
    unsafe fn run<R: Rule>(&self, index: usize, words: &[Word]) -> Word {
        // SAFETY: passed on to the caller.
        unsafe {
            let ctx = &mut *self.context.get();
            R::DEFERRAL.before_running(&mut self.marshal().shadow, &ctx.state, words);
            entry::run_now(ctx, index, words)
        }
    }

    /// Defers a command, or else ends the run with it.
    ///
    /// # Safety
    /// As for [`offer`](Self::offer), and calls are being deferred.
    #[inline(never)]
    pub unsafe fn defer<R: Rule, const N: usize>(&self, index: usize, words: &[Word; N]) -> Word {
        // SAFETY: passed on to the caller.
        unsafe {
            let marshal = self.marshal();
            match R::DEFERRAL.defer(&mut marshal.shadow, marshal.batch.call(index, words)) {
                Outcome::Deferred if marshal.batch.len() < marshal.due_words => 0,
                Outcome::Deferred => self.send(false, 0),
                Outcome::Flushed(answer) => self.send(true, answer),
                Outcome::Declined => self.interrupt::<R>(index, words),
            }
        }
    }

    /// # Safety
    /// As for [`run`](Self::run).
    #[cold]
    unsafe fn engage<R: Rule, const N: usize>(&self, index: usize, words: &[Word; N]) -> Word {
        // SAFETY: passed on to the caller.
        unsafe {
            if self.marshal().engage(self.context.get()) {
                self.defer::<R, N>(index, words)
            } else {
                self.run::<R>(index, words)
            }
        }
    }

    /// # Safety
    /// As for [`offer`](Self::offer).
    #[cold]
    unsafe fn interrupt<R: Rule>(&self, index: usize, words: &[Word]) -> Word {
        // SAFETY: passed on to the caller.
        unsafe {
            self.finish_deferred();
            self.run::<R>(index, words)
        }
    }

    /// Hands the batch over, and passes `answer` on.
    ///
    /// # Safety
    /// As for [`catch_up`](Self::catch_up).
    #[inline(never)]
    unsafe fn send(&self, ends_in_flush: bool, answer: Word) -> Word {
        // SAFETY: passed on to the caller.
        let marshal = unsafe { self.marshal() };
        marshal.earn_credit();
        marshal.batches = marshal.batches.saturating_add(1);
        let is_sent = marshal.thread.as_mut().is_some_and(|thread| thread.send(&mut marshal.batch, ends_in_flush));
        if !is_sent || marshal.shadow.has_callback && marshal.batches >= BATCHES_BEFORE_CALLBACK {
            // SAFETY: passed on to the caller.
            unsafe { self.finish_deferred() };
        }
        answer
    }
}

impl Marshal {
    /// Starts deferring, if the context allows it. Otherwise the credit must be earned again.
    ///
    /// # Safety
    /// `context` is this marshal's, and the calling thread's, and no reference to it is in use.
    #[inline(never)]
    unsafe fn engage(&mut self, context: *mut Context) -> bool {
        // SAFETY: passed on to the caller.
        let ctx = unsafe { &mut *context };
        // A call that runs here delivers them.
        if ctx.state.debug.has_undelivered() {
            return false;
        }
        let is_possible = self.shadow.follow(ctx);
        if is_possible && self.thread.is_none() {
            (self.thread, self.batch) = (Thread::start(&ctx.state.device, context), Batch::with_room());
            self.due_words = if self.policy == Policy::Always { TINY_BATCH_WORDS } else { BATCH_WORDS };
        }
        (self.is_deferring, self.batches) = (is_possible && self.thread.is_some(), 0);
        if !self.is_deferring {
            self.credit = 0;
        }
        self.is_deferring
    }

    fn earn_credit(&mut self) {
        self.credit = MOST_CREDIT.min(self.credit + (self.batch.len() / WORDS_A_CREDIT) as u32);
    }

    /// Stops deferring, once every deferred call has run.
    ///
    /// # Safety
    /// As for [`Thread::drain`].
    #[inline(never)]
    unsafe fn drain(&mut self) {
        self.earn_credit();
        self.is_deferring = false;
        if let Some(thread) = &mut self.thread {
            // SAFETY: passed on to the caller.
            unsafe { thread.drain(&mut self.batch) };
        }
    }
}
