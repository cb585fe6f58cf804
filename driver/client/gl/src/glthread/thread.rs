//! The dispatch thread itself, and the batches of calls that go to it and come back.

use std::sync::Arc;

use mgpipe_pipe::Threads;

use crate::api::Word;
use crate::connection::Device;
use crate::connection::handover::{self, Sender};
use crate::emit::context::Context;
use crate::entry;

/// A batch goes at this size, which is some hundreds of calls.
pub const BATCH_BYTES: usize = 8 << 10;
/// The most memory that a deferred call takes along. Copying more would cost as much as running the call.
pub const COPIED_BYTES: usize = 16 << 10;
/// Room for a full batch and one more call, so that a batch never moves.
const BATCH_WORDS: usize = (BATCH_BYTES + COPIED_BYTES) / size_of::<Word>() + 32;
/// Enough for a frame of 10,000 draws.
const BATCHES: usize = 128;
/// In words: how far ahead of its work each thread takes a batch's memory from the other's cache.
const LOOK_AHEAD: usize = 256;

/// Calls, each a header, its arguments and its copied memory. The header has the command, and both counts of words.
type Batch = Vec<Word>;

/// Memory to take along: the index of its argument, and its length.
#[derive(Clone, Copy)]
pub struct Copied {
    pub pointer: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy)]
struct Address(*mut Context);

// SAFETY: the dispatch thread follows it only while it has a batch, and the program's thread then keeps away from the
// context.
unsafe impl Send for Address {}

/// The program's end. Dropping it ends the thread.
pub struct Queue {
    batch: Batch,
    due_words: usize,
    /// `None` in a forked child, which has no dispatch thread.
    sender: Option<Sender<Batch>>,
    context: Address,
    device: Arc<Device>,
    threads: Arc<dyn Threads>,
}

impl Queue {
    pub fn start(device: &Arc<Device>, context: *mut Context, batch_bytes: usize) -> Option<Self> {
        let (threads, context) = (device.threads.clone()?, Address(context));
        let spares = (0..BATCHES).map(|_| Batch::with_capacity(BATCH_WORDS)).collect();
        let (sender, worker) = handover::pair(&device.contexts, spares);
        // SAFETY: the context is lent for as long as a batch is out.
        let body = move || worker.serve(|batch| unsafe { run(context, batch) });
        threads
            .spawn("mgpipe-glthread", Box::new(body))
            .inspect_err(|error| tracing::debug!("no dispatch thread: {error}"))
            .ok()?;
        // A child must not inherit the context in the middle of a call.
        threads.before_fork(super::catch_up);
        Some(Self {
            batch: Batch::with_capacity(BATCH_WORDS),
            due_words: batch_bytes / size_of::<Word>(),
            sender: Some(sender),
            context,
            device: Arc::clone(device),
            threads,
        })
    }

    /// # Safety
    /// The argument that `copied` names points at that many bytes, which are at most [`COPIED_BYTES`].
    #[inline(always)]
    pub unsafe fn push<const N: usize>(&mut self, index: usize, words: &[Word; N], copied: Option<Copied>) {
        let extra = copied.map_or(0, |copied| copied.bytes.div_ceil(size_of::<Word>()));
        let (start, length) = (self.batch.len(), 1 + N + extra);
        assert!(start + length <= self.batch.capacity(), "a batch that is due has been sent");
        // SAFETY: the words lie inside the allocation, and each is written before the length covers it.
        unsafe {
            let record = self.batch.as_mut_ptr().add(start);
            record.write(index as Word | (N as Word) << 16 | (extra as Word) << 32);
            record.add(1).cast::<[Word; N]>().write(*words);
            if let Some(Copied { pointer, bytes }) = copied {
                let (source, copy) = (std::ptr::with_exposed_provenance(words[pointer] as usize), record.add(1 + N));
                if extra != 0 {
                    copy.add(extra - 1).write(0);
                }
                copy.cast::<u8>().copy_from_nonoverlapping(source, bytes);
                record.add(1 + pointer).write(copy.expose_provenance() as Word);
            }
            self.batch.set_len(start + length);
        }
        prefetch(&self.batch, start + LOOK_AHEAD..start + length + LOOK_AHEAD);
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        self.batch.len() >= self.due_words
    }

    /// Hands the batch over. Gives `false` if the caller must now [`drain`](Self::drain) the queue.
    #[inline(never)]
    pub fn send(&mut self) -> bool {
        self.notice_fork();
        let may_go_on = self.sender.as_mut().is_some_and(|sender| sender.send(&mut self.batch));
        prefetch(&self.batch, 0..LOOK_AHEAD);
        may_go_on
    }

    /// Waits for the dispatch thread, and runs what it has not been given.
    ///
    /// # Safety
    /// The calling thread is the one that the context is current on, and holds no reference to the context.
    pub unsafe fn drain(&mut self) {
        self.notice_fork();
        let Some(sender) = &mut self.sender else { return self.batch.clear() };
        sender.wait_for_all();
        // SAFETY: every batch is back.
        unsafe { run(self.context, &mut self.batch) };
    }

    fn notice_fork(&mut self) {
        if self.threads.has_forked() {
            self.device.inbox.mark_inherited();
            // The parent's dispatch thread may have held its channels' locks.
            std::mem::forget(self.sender.take());
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.notice_fork();
    }
}

/// Hints that these words of a batch, which may lie past its end, will soon be needed on this core.
#[inline(always)]
fn prefetch(batch: &Batch, words: std::ops::Range<usize>) {
    for word in words.step_by(64 / size_of::<Word>()) {
        mgpipe_ring::prefetch_to_write(batch.as_ptr().wrapping_add(word).cast());
    }
}

/// # Safety
/// The calling thread alone is using the context, and the batch was filled by [`Queue::push`].
unsafe fn run(context: Address, batch: &mut Batch) {
    // SAFETY: passed on to the caller.
    let (ctx, mut rest) = (unsafe { &mut *context.0 }, &batch[..]);
    let mut calls = 0;
    prefetch(batch, 0..batch.len().min(LOOK_AHEAD));
    while let [header, after @ ..] = rest {
        let (words, after) = after.split_at(usize::from((header >> 16) as u16));
        let (start, extra) = (batch.len() - rest.len(), (header >> 32) as usize);
        prefetch(batch, start + LOOK_AHEAD..batch.len().min(start + 1 + words.len() + extra + LOOK_AHEAD));
        // SAFETY: these are a command's arguments, and its pointer leads to a copy in the batch.
        unsafe { entry::run_now(ctx, usize::from(*header as u16), words) };
        (rest, calls) = (&after[extra..], calls + 1);
    }
    ctx.count_deferred_calls(calls);
    batch.clear();
}
