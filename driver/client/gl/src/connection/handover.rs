//! How batches, and the context with them, pass between the program's thread and the dispatch thread.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::primitives::{AtomicUsize, Receiver, SyncSender, fence, receive, sync_channel};

/// A connection's contexts. Only a lone one has a dispatch thread, as another could overtake its flushes.
#[derive(Default)]
pub struct Contexts {
    contexts: AtomicUsize,
    unfinished_batches: AtomicUsize,
}

impl Contexts {
    pub fn has_one_context(&self) -> bool {
        self.contexts.load(Ordering::Relaxed) == 1
    }

    /// Adds a context, once every batch that has been sent has run. `pause` says whether to go on waiting for that.
    pub fn join(&self, mut pause: impl FnMut() -> bool) {
        self.contexts.fetch_add(1, Ordering::Relaxed);
        // Pairs with `Sender::send`: either this sees the batch, or its sender sees this context and waits for it.
        fence(Ordering::SeqCst);
        // Pairs with `Worker::serve`.
        while self.unfinished_batches.load(Ordering::Acquire) != 0 && pause() {}
    }

    pub fn leave(&self) {
        self.contexts.fetch_sub(1, Ordering::Relaxed);
    }
}

/// The program's end. Dropping it ends [`Worker::serve`].
pub struct Sender<Batch> {
    spares: Vec<Batch>,
    /// How many spares there are while the dispatch thread has none.
    count: usize,
    full: SyncSender<Batch>,
    empty: Receiver<Batch>,
    contexts: Arc<Contexts>,
}

/// The dispatch thread's end.
pub struct Worker<Batch> {
    full: Receiver<Batch>,
    empty: SyncSender<Batch>,
    contexts: Arc<Contexts>,
}

/// Both ends. As many batches may be out as there are `spares`.
pub fn pair<Batch>(contexts: &Arc<Contexts>, spares: Vec<Batch>) -> (Sender<Batch>, Worker<Batch>) {
    let count = spares.len();
    let ((full, to_run), (emptied, empty)) = (sync_channel(count), sync_channel(count));
    let worker = Worker { full: to_run, empty: emptied, contexts: Arc::clone(contexts) };
    (Sender { spares, count, full, empty, contexts: Arc::clone(contexts) }, worker)
}

impl<Batch> Sender<Batch> {
    /// Hands `batch` over, and leaves an empty one in its place. Gives `false` if the caller must now
    /// [`wait_for_all`](Self::wait_for_all), and run whatever it still has.
    pub fn send(&mut self, batch: &mut Batch) -> bool {
        // The batch that has come back last is the likeliest to be in a cache.
        self.spares.extend(self.empty.try_iter());
        let Some(next) = self.spares.pop().or_else(|| receive(&self.empty)) else { return false };
        self.contexts.unfinished_batches.fetch_add(1, Ordering::Relaxed);
        // Pairs with `Contexts::join`.
        fence(Ordering::SeqCst);
        let is_alone = self.contexts.has_one_context();
        self.full.send(std::mem::replace(batch, next)).is_ok() && is_alone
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
        while let Some(mut batch) = receive(&self.full) {
            run(&mut batch);
            // Pairs with `Contexts::join`.
            self.contexts.unfinished_batches.fetch_sub(1, Ordering::Release);
            let _ = self.empty.send(batch);
        }
    }
}
