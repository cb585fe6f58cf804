//! The generic system driver.
//!
//! # Threads
//!
//! One accepts channels, one serves each channel, one drives the device, and one takes its completions. Only a
//! channel's own thread touches that client's handles or waits for it, so no client can hold up another. No thread
//! takes a second lock while it holds one.

pub(crate) mod address_space;
mod budget;
mod engine;
pub(crate) mod job;
mod load;
mod mailbox;
pub(crate) mod notifier;
mod objects;
mod queues;
mod scheduler;
mod session;
mod untrusted;

pub use scheduler::{Policy, STARVATION};

use crate::{
    Priority, Result, Status,
    kernel::{Handle, Kernel, Native, Peer, Watch},
    lock,
    msd::{MemoryPressure, Msd},
    protocol::ConnectionStatus,
    wire::unless_blocked,
};
use mailbox::Mailbox;
use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, atomic::AtomicU64, mpsc},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};
use untrusted::Untrusted;

/// Channels open at once. Each has a thread.
const CHANNELS: usize = 256;
/// Channels that one user who is not trusted may have of those, so that the rest stay free for others.
const CHANNELS_A_USER: usize = 128;
/// How long the accepting thread rests when the system has no room for a channel.
const ACCEPT_REST: Duration = Duration::from_millis(50);

/// The driver's source of time.
pub trait Clock: Send + Sync {
    /// The time since any fixed moment. It never goes back.
    fn now(&self) -> Duration;

    /// How long a thread may sleep before it looks whether `deadline` has come.
    fn real_time_until(&self, deadline: Duration) -> Duration {
        deadline.saturating_sub(self.now())
    }
}

impl Clock for Instant {
    fn now(&self) -> Duration {
        self.elapsed()
    }
}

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
    /// How the device is shared.
    pub policy: Policy,
    /// The device time that one job may take. The default is 5 s.
    pub job_timeout: Duration,
    /// How long a job may wait for its semaphores. The default is 5 s.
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
            clock: Arc::new(Instant::now()),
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
    engine: Arc<engine::Engine>,
    budget: budget::Budget,
    channels: Mutex<Vec<Listed>>,
    next_context: AtomicU64,
    stop: Handle,
}

impl Shared {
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

    fn list(&self, mailbox: &Arc<Mailbox>) {
        for listed in lock(&self.channels).iter_mut().filter(|listed| Arc::ptr_eq(&listed.mailbox, mailbox)) {
            listed.is_connection = true;
        }
    }

    fn forget(&self, mailbox: &Arc<Mailbox>) {
        lock(&self.channels).retain(|listed| !Arc::ptr_eq(&listed.mailbox, mailbox));
    }

    fn admit(&self, peer: Peer) -> Result<Arc<Mailbox>> {
        if peer.user != Native::own_user() && !self.config.other_users.include(peer) {
            return Err(Status::AccessDenied.because(format!("the system driver does not admit user {}", peer.user)));
        }
        let mailbox = Arc::new(Mailbox::new(peer, self.budget.sibling())?);
        let mut channels = lock(&self.channels);
        let of_user = channels.iter().filter(|listed| listed.mailbox.peer.user == peer.user).count();
        if channels.len() >= CHANNELS || (of_user >= CHANNELS_A_USER && !self.trusts(peer)) {
            let reason = format!("the driver is full ({CHANNELS} channels, {CHANNELS_A_USER} a user): close a program");
            return Err(Status::OutOfResources.because(reason));
        }
        channels.push(Listed { mailbox: mailbox.clone(), is_connection: false });
        Ok(mailbox)
    }

    fn accept_one(self: &Arc<Self>, listener: &Handle) -> Result {
        let Some((channel, peer)) = unless_blocked(Native::accept(listener))? else { return Ok(()) };
        let channel = Untrusted::from(channel);
        match self.admit(peer) {
            Ok(mailbox) => {
                let session = session::Session::new(channel, self.clone(), mailbox);
                thread::Builder::new().name("msd-connection".into()).spawn(|| session.serve())?;
            }
            Err(error) => session::close(&channel, &error),
        }
        Ok(())
    }

    fn accept(self: &Arc<Self>, listener: &Handle) {
        loop {
            let mut watches = [Watch::new(&self.stop), Watch::new(listener)];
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
}

impl Driver {
    /// Serves `msd` at `path`. A stale path is replaced, and a live one is an error.
    ///
    /// On Linux the driver takes the signal `SIGRTMAX - 4` for itself, to interrupt calls that a client makes wait.
    pub fn start(msd: impl Msd, path: &Path, config: Config) -> Result<Self> {
        Native::raise_handle_limit();
        let (stop, (interrupts, completions)) = (Native::create_event()?, mpsc::channel());
        let listener = Native::listen(path, config.other_users != Users::NOBODY).map_err(|error| {
            Status::InvalidArgument.because(format!("cannot listen at {}: {error}", path.display()))
        })?;
        let listener = Untrusted::from(listener);
        let engine = Arc::new(engine::Engine::new(&config, interrupts));
        let (budget, channels, next_context) = Default::default();
        let shared = Arc::new(Shared { msd: Box::new(msd), config, engine, budget, channels, next_context, stop });

        let mut driver = Self { shared, threads: Vec::new(), path: path.into() };
        driver.spawn("msd-accept", move |shared| shared.accept(&listener))?;
        driver.spawn("msd-device", |shared| shared.engine.drive(&*shared.msd))?;
        driver.spawn("msd-completion", |shared| shared.engine.take_completions(completions))?;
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
        Native::signal(&self.shared.stop);
        self.shared.engine.stop();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
        for listed in lock(&self.shared.channels).iter() {
            listed.mailbox.kill(Status::ConnectionLost.because("the system driver has stopped"));
        }
    }
}
