//! The generic system driver.
//!
//! # Threads
//!
//! One accepts channels, one serves each channel, one drives the device, and one takes its completions. Only a
//! channel's own thread touches that client's handles or waits for it, so no client can hold up another. The msd is
//! never called with a lock held.
//!
//! The threads only wait and pass things on. What they drive has no thread, socket or clock of its own, and a
//! [`Simulation`] drives the same code step by step.

pub(crate) mod address_space;
mod budget;
mod channel;
mod clock;
mod engine;
pub(crate) mod job;
mod load;
mod mailbox;
pub(crate) mod notifier;
mod objects;
mod outlet;
mod queues;
pub(crate) mod run;
mod scheduler;
mod session;
mod simulation;
pub(crate) mod supervisor;
mod untrusted;
mod waits;

pub use clock::Clock;
pub use scheduler::{Policy, STARVATION, TIME_SLICE};
pub use simulation::{SimulatedChannel, Simulation};

use crate::{
    Priority, Result, Status,
    kernel::{Handle, Kernel, Native, Peer, Watch},
    lock,
    msd::{MemoryPressure, Msd},
    protocol::ConnectionStatus,
    wire::unless_blocked,
};
use budget::Budget;
use mailbox::Mailbox;
use outlet::Outlet;
use session::Session;
use std::{
    path::{Path, PathBuf},
    sync::{
        Arc, Condvar, Mutex,
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    thread::{self, JoinHandle},
    time::Duration,
};
use supervisor::{Interrupt, Supervisor};
use untrusted::Untrusted;

/// Channels open at once. Each has a thread.
const CHANNELS: usize = 256;
/// Channels that one user who is not trusted may have of those, so that the rest stay free for others.
const CHANNELS_A_USER: usize = 128;
/// How long the accepting thread rests when the system has no room for a channel.
const ACCEPT_REST: Duration = Duration::from_millis(50);
/// How long a driver that is stopping waits for its channels' threads to tell their clients so.
const FAREWELL: Duration = Duration::from_secs(2);

/// A set of users, by the ids that the kernel vouches for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Users {
    /// Everyone.
    All,
    /// Those with these ids.
    These(Vec<u32>),
}

impl Users {
    /// The empty set.
    pub const NOBODY: Self = Self::These(Vec::new());

    fn include(&self, peer: Peer) -> bool {
        match self {
            Self::All => true,
            Self::These(users) => users.contains(&peer.user),
        }
    }
}

/// How a driver is set up. Start from the default.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// How each engine is shared. The default is time slices of [`TIME_SLICE`].
    pub policy: Policy,
    /// The device time that a job may take without progress. The default is 5 s.
    pub job_timeout: Duration,
    /// How long a job may wait for a semaphore that no job is on its way to signal. The default is 5 s.
    pub wait_timeout: Duration,
    /// The users who may ask for more than medium priority, and see others' connections. The default is nobody.
    pub trusted_users: Users,
    /// The users who may connect, beside the driver's own. The default is nobody.
    pub other_users: Users,
    /// The source of time for timeouts, slices and load.
    pub clock: Arc<dyn Clock>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            policy: Policy::default(),
            job_timeout: Duration::from_secs(5),
            wait_timeout: Duration::from_secs(5),
            trusted_users: Users::NOBODY,
            other_users: Users::NOBODY,
            clock: Arc::new(clock::RunningClock::default()),
        }
    }
}

/// An open channel, and whether it has become a connection.
struct Listed {
    mailbox: Arc<Mailbox>,
    is_connection: bool,
}

struct Shared {
    msd: Box<dyn Msd>,
    config: Config,
    supervisor: Arc<Supervisor>,
    budget: Budget,
    channels: Mutex<Vec<Listed>>,
    channel_closed: Condvar,
    next_number: AtomicU64,
}

impl Shared {
    fn new(msd: impl Msd, config: Config, handles: u64) -> Result<(Arc<Self>, mpsc::Receiver<Interrupt>)> {
        let (engines, (raise, interrupts)) = (msd.engines(), mpsc::channel());
        if !(1..=255).contains(&engines) {
            return Err(Status::InvalidArgument.because(format!("an msd has from 1 to 255 engines, not {engines}")));
        }
        let (supervisor, budget) = (Arc::new(Supervisor::new(&config, engines, raise)), Budget::new(handles));
        msd.start(supervisor.loss_reporter());
        let (msd, (channels, channel_closed, next_number)) = (Box::new(msd), Default::default());
        Ok((Arc::new(Self { msd, config, supervisor, budget, channels, channel_closed, next_number }), interrupts))
    }

    fn new_number(&self) -> u64 {
        self.next_number.fetch_add(1, Ordering::Relaxed)
    }

    fn trusts(&self, peer: Peer) -> bool {
        self.config.trusted_users.include(peer)
    }

    fn highest_priority(&self, peer: Peer) -> Priority {
        if self.trusts(peer) { Priority::Realtime } else { Priority::Medium }
    }

    fn statuses(&self, asker: Peer) -> Vec<ConnectionStatus> {
        let is_shown =
            |listed: &&Listed| listed.is_connection && (self.trusts(asker) || listed.mailbox.peer.user == asker.user);
        lock(&self.channels).iter().filter(is_shown).map(|listed| listed.mailbox.status()).collect()
    }

    fn list(&self, mailbox: &Arc<Mailbox>, is_connection: bool) {
        for listed in lock(&self.channels).iter_mut().filter(|listed| Arc::ptr_eq(&listed.mailbox, mailbox)) {
            listed.is_connection = is_connection;
        }
    }

    fn forget(&self, mailbox: &Arc<Mailbox>) {
        lock(&self.channels).retain(|listed| !Arc::ptr_eq(&listed.mailbox, mailbox));
        self.channel_closed.notify_all();
    }

    fn admit(&self, peer: Peer) -> Result<Arc<Mailbox>> {
        if peer.user != Native::own_user() && !self.config.other_users.include(peer) {
            return Err(Status::AccessDenied.because(format!("the system driver does not admit user {}", peer.user)));
        }
        let mailbox = Arc::new(Mailbox::new(self.new_number(), peer, self.budget.sibling())?);
        let mut channels = lock(&self.channels);
        let of_user = channels.iter().filter(|listed| listed.mailbox.peer.user == peer.user).count();
        if channels.len() >= CHANNELS || (of_user >= CHANNELS_A_USER && !self.trusts(peer)) {
            let reason = format!("the driver is full ({CHANNELS} channels, {CHANNELS_A_USER} a user): close a program");
            return Err(Status::OutOfResources.because(reason));
        }
        channels.push(Listed { mailbox: mailbox.clone(), is_connection: false });
        Ok(mailbox)
    }

    /// A session for a new channel, unless its peer is refused and told why.
    fn open(self: &Arc<Self>, outlet: Arc<dyn Outlet>, peer: Peer) -> Option<Session> {
        let mailbox = self.admit(peer).inspect_err(|cause| outlet.close(cause)).ok()?;
        Some(Session::new(outlet, self.clone(), mailbox))
    }

    fn accept_one(self: &Arc<Self>, listener: &Handle) -> Result {
        let Some((channel, peer)) = unless_blocked(Native::accept(listener))? else { return Ok(()) };
        let channel = Arc::new(Untrusted::from(channel));
        if let Some(session) = self.open(channel.clone(), peer) {
            thread::Builder::new().name("msd-connection".into()).spawn(move || channel::serve(session, &channel))?;
        }
        Ok(())
    }

    fn accept(self: &Arc<Self>, listener: &Handle, stop: &Handle) {
        loop {
            let mut watches = [Watch::new(stop), Watch::new(listener)];
            let waited = Native::wait(&mut watches, None);
            if watches[0].is_ready {
                return;
            }
            if let Err(error) = waited.map_err(Into::into).and_then(|()| self.accept_one(listener)) {
                tracing::warn!("cannot accept a channel: {error}");
                thread::sleep(ACCEPT_REST);
            }
        }
    }
}

/// A running system driver. Dropping it closes every connection, and removes its path.
pub struct Driver {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
    path: PathBuf,
    stop: Handle,
}

impl Driver {
    /// Serves `msd` at `path`. A stale path is replaced, and a live one is an error.
    ///
    /// On Linux the driver takes the signal `SIGRTMAX - 4` for itself, to interrupt calls that a client makes wait.
    pub fn start(msd: impl Msd, path: &Path, config: Config) -> Result<Self> {
        mgpipe_files::panics::watch();
        let (handles, stop) = (Native::raise_handle_limit(), Native::create_event()?);
        let (shared, interrupts) = Shared::new(msd, config, handles)?;
        let listener = Native::listen(path, shared.config.other_users != Users::NOBODY).map_err(|error| {
            Status::InvalidArgument.because(format!("cannot listen at {}: {error}", path.display()))
        })?;
        let listener = Untrusted::from(listener);
        let mut driver = Self { shared, threads: Vec::new(), path: path.into(), stop: Native::duplicate(&stop)? };
        driver.spawn("msd-accept", move |shared| shared.accept(&listener, &stop))?;
        driver.spawn("msd-device", |shared| shared.supervisor.drive(&*shared.msd))?;
        driver.spawn("msd-completion", |shared| shared.supervisor.take_interrupts(interrupts))?;
        Ok(driver)
    }

    /// Passes on what the system says of its memory.
    pub fn report_memory_pressure(&self, pressure: MemoryPressure) {
        self.shared.msd.report_memory_pressure(pressure);
    }

    fn spawn(&mut self, name: &str, body: impl FnOnce(&Arc<Shared>) + Send + 'static) -> Result {
        let shared = self.shared.clone();
        self.threads.push(thread::Builder::new().name(name.into()).spawn(move || body(&shared))?);
        Ok(())
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
        Native::signal(&self.stop);
        self.shared.supervisor.stop();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
        let channels = lock(&self.shared.channels);
        for listed in channels.iter() {
            listed.mailbox.kill(Status::ConnectionLost.because("the system driver has stopped"));
        }
        // The process may end next, and its clients would never hear why.
        drop(self.shared.channel_closed.wait_timeout_while(channels, FAREWELL, |channels| !channels.is_empty()));
    }
}
