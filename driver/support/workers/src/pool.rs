//! The process's workers. They start when there is work, and end when there has been none for a while.

use std::{
    collections::VecDeque,
    panic::{self, AssertUnwindSafe},
    process,
    sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError, Weak},
    thread,
    time::Duration,
};

/// Each keeps the memory that its compiles have freed, and its stacks take addresses that a 32-bit program may need.
pub(crate) const MOST_THREADS: usize = if usize::BITS < 64 { 2 } else { 8 };
/// As much as a process's first thread has. Only pages in use cost memory.
const STACK_BYTES: usize = 8 << 20;
const LINGER: Duration = Duration::from_secs(1);
/// How long an exiting process waits for a worker to come out of a compiler.
const FAREWELL: Duration = Duration::from_secs(3);

pub(crate) trait Task: Send + Sync {
    fn start(&self);
    /// Says that no worker will start it.
    fn dismiss(&self);
}

enum Work {
    /// It is done only if someone still wants it.
    Offered(Weak<dyn Task>),
    Detached(Box<dyn FnOnce() + Send>),
}

impl Work {
    fn run(self) {
        // A panic has been reported, and must not end the worker.
        let _ = panic::catch_unwind(AssertUnwindSafe(|| match self {
            Self::Offered(task) => task.upgrade().into_iter().for_each(|task| task.start()),
            Self::Detached(work) => work(),
        }));
    }

    fn do_without_workers(self) {
        match self {
            Self::Offered(task) => task.upgrade().into_iter().for_each(|task| task.dismiss()),
            detached => detached.run(),
        }
    }
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Work>,
    threads: usize,
    busy_threads: usize,
}

struct Pool {
    queue: Mutex<Queue>,
    has_work: Condvar,
    is_idle: Condvar,
    most_threads: usize,
    process: u32,
}

static POOL: OnceLock<Pool> = OnceLock::new();

impl Pool {
    fn new() -> Self {
        mgpipe_files::panics::watch();
        let spare_processors = thread::available_parallelism().map_or(0, |count| count.get() - 1);
        Self {
            queue: Mutex::default(),
            has_work: Condvar::new(),
            is_idle: Condvar::new(),
            most_threads: spare_processors.clamp(1, MOST_THREADS),
            process: process::id(),
        }
    }

    /// The queue, unless this is a forked child, which has none of the workers and may have inherited the lock held.
    fn queue(&self) -> Option<MutexGuard<'_, Queue>> {
        (self.process == process::id()).then(|| self.queue.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn add(&'static self, work: Work) {
        let Some(mut queue) = self.queue() else { return work.do_without_workers() };
        if queue.waiting.len() + queue.busy_threads >= queue.threads && queue.threads < self.most_threads {
            let builder = thread::Builder::new().name("mgpipe-worker".into()).stack_size(STACK_BYTES);
            let thread = mgpipe_posix::without_asynchronous_signals(|| builder.spawn(|| self.serve()));
            queue.threads += usize::from(thread.is_ok());
        }
        if queue.threads == 0 {
            drop(queue);
            return work.do_without_workers();
        }
        queue.waiting.push_back(work);
        drop(queue);
        self.has_work.notify_one();
    }

    fn serve(&self) {
        while let Some(queue) = self.queue() {
            let woken = self.has_work.wait_timeout_while(queue, LINGER, |queue| queue.waiting.is_empty());
            let (mut queue, _) = woken.unwrap_or_else(PoisonError::into_inner);
            let Some(work) = queue.waiting.pop_front() else { return queue.threads -= 1 };
            queue.busy_threads += 1;
            drop(queue);
            work.run();
            self.queue().into_iter().for_each(|mut queue| queue.busy_threads -= 1);
            self.is_idle.notify_all();
        }
    }
}

pub(crate) fn offer(task: Weak<dyn Task>) {
    POOL.get_or_init(Pool::new).add(Work::Offered(task));
}

/// Has a worker do something whose end nobody but [`settle`] waits for.
pub fn detach(work: impl FnOnce() + Send + 'static) {
    POOL.get_or_init(Pool::new).add(Work::Detached(Box::new(work)));
}

/// Comes before the host's driver is taken down. It leaves the jobs that have not begun to their owners, and waits for
/// all other work.
pub fn settle() {
    let Some((pool, mut queue)) = POOL.get().and_then(|pool| Some((pool, pool.queue()?))) else { return };
    let offered: VecDeque<_>;
    (offered, queue.waiting) = queue.waiting.drain(..).partition(|work| matches!(work, Work::Offered(_)));
    drop(pool.is_idle.wait_timeout_while(queue, FAREWELL, |queue| queue.waiting.len() + queue.busy_threads != 0));
    offered.into_iter().for_each(Work::do_without_workers);
}
