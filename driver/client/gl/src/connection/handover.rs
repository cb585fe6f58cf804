//! How batches, and the context with them, pass between the program's thread and the dispatch thread.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::primitives::{AtomicU64, Pause, Receiver, SyncSender, receive, sync_channel, wait_until};

/// The flushes and fences that a connection's contexts have deferred, which run in the order in which they were made.
///
/// A program that has flushed may tell another thread, and expects that thread's context to see all that came before.
/// So no call runs until every flush that was deferred before it has. Only the program's own synchronisation says
/// which those are, so `sent` needs no ordering.
#[derive(Default)]
pub struct Flushes {
    sent: AtomicU64,
    run: AtomicU64,
}

impl Flushes {
    #[inline(always)]
    pub fn are_pending(&self) -> bool {
        !self.have_run(self.sent.load(Ordering::Relaxed))
    }

    /// Waits for those that have been sent so far, unless `is_futile`.
    pub fn wait(&self, is_futile: impl Fn() -> bool) {
        let sent = self.sent.load(Ordering::Relaxed);
        wait_until(|| self.have_run(sent) || is_futile());
    }

    #[inline(always)]
    fn have_run(&self, count: u64) -> bool {
        // Pairs with `Worker::serve`.
        self.run.load(Ordering::Acquire) >= count
    }
}

struct Order<Batch> {
    batch: Batch,
    /// How many flushes must run first.
    after: u64,
    ends_in_flush: bool,
}

/// The program's end. Dropping it ends [`Worker::serve`].
pub struct Sender<Batch> {
    spares: Vec<Batch>,
    /// How many spares there are while the dispatch thread has none.
    count: usize,
    full: SyncSender<Order<Batch>>,
    empty: Receiver<Batch>,
    flushes: Arc<Flushes>,
}

/// The dispatch thread's end.
pub struct Worker<Batch> {
    full: Receiver<Order<Batch>>,
    empty: SyncSender<Batch>,
    flushes: Arc<Flushes>,
}

/// Both ends. As many batches may be out as there are `spares`.
pub fn pair<Batch>(flushes: &Arc<Flushes>, spares: Vec<Batch>) -> (Sender<Batch>, Worker<Batch>) {
    let count = spares.len();
    let ((full, to_run), (emptied, empty)) = (sync_channel(count), sync_channel(count));
    let worker = Worker { full: to_run, empty: emptied, flushes: Arc::clone(flushes) };
    (Sender { spares, count, full, empty, flushes: Arc::clone(flushes) }, worker)
}

impl<Batch> Sender<Batch> {
    /// Hands `batch` over, and leaves an empty one in its place. Gives `false` if the dispatch thread has gone.
    pub fn send(&mut self, batch: &mut Batch, ends_in_flush: bool) -> bool {
        // The batch that has come back last is the likeliest to be in a cache.
        self.spares.extend(self.empty.try_iter());
        let Some(next) = self.spares.pop().or_else(|| receive(&self.empty)) else { return false };
        let sent = &self.flushes.sent;
        let after = if ends_in_flush { sent.fetch_add(1, Ordering::Relaxed) } else { sent.load(Ordering::Relaxed) };
        self.full.send(Order { batch: std::mem::replace(batch, next), after, ends_in_flush }).is_ok()
    }

    /// Waits until every batch is back, and so the context is the caller's again.
    pub fn wait_for_all(&mut self) {
        while self.spares.len() < self.count
            && let Some(batch) = receive(&self.empty)
        {
            self.spares.push(batch);
        }
    }
}

impl<Batch> Worker<Batch> {
    /// Has `run` empty each batch, in order.
    pub fn serve(self, mut run: impl FnMut(&mut Batch)) {
        let mut pause = Pause::default();
        while let Some(Order { mut batch, after, ends_in_flush }) = pause.receive(&self.full) {
            wait_until(|| self.flushes.have_run(after));
            run(&mut batch);
            if ends_in_flush {
                // Pairs with `Flushes::have_run`.
                self.flushes.run.store(after + 1, Ordering::Release);
            }
            let _ = self.empty.send(batch);
        }
    }
}
