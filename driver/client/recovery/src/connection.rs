//! What a connection's threads share, the waits that outlast a server, and the keeper: the connection's own thread.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use mgpipe_core::capabilities::Capabilities;
use mgpipe_pipe::link::ForkGuard;
use mgpipe_pipe::{Loss, WaitReason, Waiter};
use mgpipe_transport::lock;
use mgpipe_transport::os::Os;

use crate::Route;
use crate::archive::Archive;
use crate::home::Home;
use crate::journal::Journal;
use crate::line::Blobs;
use crate::server::Server;
use crate::store::Store;

/// How often the keeper looks while anything is under way. It counts these, so a stopped program blames no server.
const TICK: Duration = Duration::from_millis(500);
/// A server that owes an answer and shows no life for this many has hung. It doubles each time, in case it had not.
const HANG_TICKS: u32 = 20;

pub struct Connection {
    pub os: Arc<dyn Os>,
    pub home: Arc<Home>,
    pub store: Arc<Store>,
    pub blobs: Arc<Blobs>,
    pub journal: Mutex<Journal>,
    pub archive: Mutex<Archive>,
    pub route: Mutex<Route>,
    /// What the front end was told.
    pub offered: Capabilities,
    server: Mutex<Arc<Server>>,
    /// Signalled when `server` changes, or the connection ends.
    replaced: Condvar,
    fork: ForkGuard,
}

impl Connection {
    pub fn new(
        os: Arc<dyn Os>,
        (home, blobs, server): (Arc<Home>, Arc<Blobs>, Arc<Server>),
        route: Route,
        offered: Capabilities,
    ) -> Arc<Self> {
        let store = Arc::clone(&home.store);
        Arc::new(Self {
            fork: ForkGuard::new(&*os),
            archive: Mutex::new(Archive::new(Arc::clone(&store))),
            journal: Mutex::default(),
            route: Mutex::new(route),
            server: Mutex::new(server),
            replaced: Condvar::new(),
            os,
            home,
            store,
            blobs,
            offered,
        })
    }

    /// Whether this is a forked child, which may take none of the locks.
    #[inline]
    pub fn is_inherited(&self) -> bool {
        self.fork.disowns(&self.home.inbox)
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.is_inherited() || self.home.inbox.is_lost()
    }

    pub fn server(&self) -> Arc<Server> {
        Arc::clone(&lock(&self.server))
    }

    pub fn replace_server(&self, server: Arc<Server>) {
        let _old = std::mem::replace(&mut *lock(&self.server), server);
        self.replaced.notify_all();
        self.home.wake_keeper();
    }

    /// Loses the program's contexts.
    pub fn lose(&self, by_fault: bool, reason: String) {
        if !self.is_over() {
            self.home.inbox.lose(Loss { by_fault, reason });
            self.server().waiter.hang_up();
            self.wake_all();
        }
    }

    /// Ends the connection because the program is done with it. No staging memory is in use afterwards.
    pub fn close(&self) {
        self.home.inbox.mark_lost();
        self.wake_all();
        self.forget();
    }

    fn wake_all(&self) {
        drop(lock(&self.server));
        self.replaced.notify_all();
        self.home.wake_keeper();
    }

    fn forget(&self) {
        let mut journal = lock(&self.journal);
        *journal = Journal::default();
        *lock(&self.archive) = Archive::new(Arc::clone(&self.store));
    }

    /// Comes after something has been given to the store.
    pub fn look_after_store(&self) {
        if self.store.exceeds(1) {
            self.home.wake_keeper();
            self.store.relieve();
        }
        self.home.rouse_keeper();
    }

    /// The keeper's body.
    pub fn keep(&self) {
        self.home.keeper.get_or_init(std::thread::current);
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.keep_until_over())).is_err() {
            self.lose(false, "recovery's own thread failed".into());
        }
        self.forget();
    }

    fn keep_until_over(&self) {
        let (mut last_tick, mut silent_ticks, mut hang_ticks) = (Instant::now(), 0, HANG_TICKS);
        while !self.is_over() {
            let server = self.server();
            if server.inbox.is_lost() {
                drop(server);
                self.recover();
                silent_ticks = 0;
                continue;
            }
            let is_recoverable = self.absorb();
            self.store.spill();
            if last_tick.elapsed() >= TICK {
                last_tick = Instant::now();
                server.waiter.poll();
                self.home.is_keeper_idle.store(true, Ordering::SeqCst);
                let (owes, has_stirred) = server.listener.take_pulse();
                // Where the price would be the context, a slow frame gets the benefit of the doubt.
                let is_silent = owes && !has_stirred && is_recoverable && !self.home.inbox.hears_of_resets();
                silent_ticks = if is_silent { silent_ticks + 1 } else { 0 };
                if silent_ticks >= hang_ticks {
                    let reason = format!("the server has done nothing for {} s", (TICK * hang_ticks).as_secs());
                    server.inbox.lose(Loss { by_fault: false, reason });
                    server.waiter.hang_up();
                    hang_ticks = hang_ticks.saturating_mul(2);
                }
                if !owes && !self.store.has_young() {
                    drop(server);
                    std::thread::park();
                }
                self.home.is_keeper_idle.store(false, Ordering::SeqCst);
            } else {
                drop(server);
                std::thread::park_timeout(TICK.saturating_sub(last_tick.elapsed()));
            }
        }
    }

    /// Moves the archive on to the journal's cut, and says whether a server could be rebuilt from there.
    fn absorb(&self) -> bool {
        self.absorb_from(lock(&self.journal), &mut lock(&self.archive))
    }

    fn absorb_from(&self, mut journal: MutexGuard<Journal>, archive: &mut Archive) -> bool {
        let (last, flaw) = self.home.cut();
        let batches = journal.take_through(last);
        drop(journal);
        batches.into_iter().for_each(|batch| archive.absorb(&batch));
        flaw.is_none() && archive.flaw().is_none()
    }

    /// Frees the memory of finished uploads on the program's thread, so that its next frame can fill that again while it
    /// is in the cache. The keeper would be a frame too late.
    pub fn absorb_if_light(&self) {
        let is_due = &self.home.has_light_work;
        if is_due.load(Ordering::Relaxed) && is_due.swap(false, Ordering::Relaxed) && !self.is_over() {
            match self.journal.try_lock().ok().and_then(|journal| Some((journal, self.archive.try_lock().ok()?))) {
                Some((journal, mut archive)) => _ = self.absorb_from(journal, &mut archive),
                None => self.home.wake_keeper(),
            }
        }
    }
}

impl Waiter for Connection {
    fn poll(&self) {
        if !self.is_inherited() {
            self.server().waiter.poll();
            self.absorb_if_light();
        }
    }

    fn wait(&self, reason: WaitReason, deadline: Option<Instant>, is_done: &dyn Fn() -> bool) -> bool {
        if self.is_inherited() {
            return false;
        }
        let left = || deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        let mut server = self.server();
        while !server.waiter.wait(reason, deadline, is_done) {
            let is_same = |now: &mut Arc<Server>| Arc::ptr_eq(now, &server) && !self.is_over();
            let now = self.replaced.wait_timeout_while(lock(&self.server), left(), is_same);
            server = Arc::clone(&now.unwrap_or_else(PoisonError::into_inner).0);
            if self.is_over() || left().is_zero() {
                return is_done();
            }
        }
        self.absorb_if_light();
        true
    }

    fn present_credit(&self) -> usize {
        if self.is_inherited() { 1 } else { self.server().waiter.present_credit() }
    }

    fn hang_up(&self) {
        self.lose(false, "the program has hung up".into());
    }
}
