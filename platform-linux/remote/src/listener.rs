//! The process that listens: it keeps the gate, starts a worker for each client, and never touches a GPU.

use std::ffi::CString;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::path::PathBuf;
use std::process::Command;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, mem, ptr};

use mgpipe_posix::{checked, retried};
use zerocopy::IntoBytes;

use crate::gate::{Answer, Caller, Purpose, Verdict};
use crate::sockets::{self, ListeningSocket};
use crate::status::{self, Status};
use crate::token::Token;
use crate::worker::{Peer, Worker};
use crate::{Address, own_user, random_bytes};

/// Callers that have not yet answered. One more pushes out the one that has waited longest, so that those who dawdle
/// cannot shut out those who do not.
const GATE_PLACES: usize = 128;
/// Status requests being answered at once.
const STATUS_PLACES: usize = 8;
/// How long workers get to leave when the server stops.
const FAREWELL: Duration = Duration::from_secs(3);
/// How long to stop accepting when the system is out of descriptors or memory.
const RESPITE: Duration = Duration::from_millis(100);

/// How to listen.
pub struct Listening {
    /// Where, beside any sockets from systemd. With none of either, at [`Address::users_own`].
    pub addresses: Vec<Address>,
    /// The token that TCP clients must know. The file is made if it is missing.
    pub token_file: Option<PathBuf>,
    /// Who may use a Unix socket, beside this user and root.
    pub allowed_users: Vec<AllowedUser>,
    /// How many clients are served at once.
    pub max_clients: usize,
    /// Makes the command for a process that calls [`work`](crate::work).
    pub worker: Box<dyn Fn() -> Command>,
}

/// A user's name or number, or `all`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllowedUser {
    /// Whoever can reach the socket.
    All,
    /// The user with this number.
    Id(u32),
}

impl FromStr for AllowedUser {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        let by_name = || {
            let name = CString::new(text).ok()?;
            // SAFETY: the name is a C string, and the entry is read at once, while the command has one thread.
            unsafe { libc::getpwnam(name.as_ptr()).as_ref().map(|entry| entry.pw_uid) }
        };
        text.parse().ok().or_else(by_name).map(Self::Id).ok_or_else(|| "there is no such user".into())
    }
}

/// Why a server did not start, or could not go on.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ListenError {
    #[error("listening on TCP needs --token-file FILE, even on loopback; the file is made if it is missing")]
    NoToken,
    #[error("cannot use the token file {path}: {1}", path = .0.display())]
    TokenFile(PathBuf, io::Error),
    #[error("cannot listen at {0}: {1}")]
    Socket(Address, io::Error),
    #[error("cannot listen: {0}")]
    System(#[from] io::Error),
}

/// Serves until SIGTERM, SIGINT or SIGHUP, then ends every worker and removes its sockets.
///
/// `announce` is given each address once clients can connect to it. Call this before starting any thread.
pub fn listen(options: Listening, announce: impl Fn(&Address)) -> Result<(), ListenError> {
    let stop = stop_signals()?;
    let mut sockets = ListeningSocket::activated()?;
    let addresses = match &options.addresses[..] {
        [] if sockets.is_empty() => vec![Address::users_own()?],
        addresses => addresses.to_vec(),
    };
    let is_tcp = |address: &Address| matches!(address, Address::Tcp(..));
    let token = match &options.token_file {
        Some(path) => Token::read_or_create(path).map_err(|error| ListenError::TokenFile(path.clone(), error))?,
        None if addresses.iter().chain(sockets.iter().map(|listening| &listening.address)).any(is_tcp) => {
            return Err(ListenError::NoToken);
        }
        None => Token::default(),
    };
    for address in addresses {
        let listening = ListeningSocket::open(&address, !options.allowed_users.is_empty());
        sockets.push(listening.map_err(|error| ListenError::Socket(address, error))?);
    }
    let addresses: Vec<_> = sockets.iter().map(|listening| listening.address.clone()).collect();
    match status::own_address().and_then(|address| ListeningSocket::open(&address, false)) {
        Ok(listening) => sockets.push(listening),
        Err(error) => tracing::warn!("`mgpipe status` will find this server only with --connect: {error}"),
    }
    addresses.iter().for_each(announce);

    let callers = Vec::with_capacity(GATE_PLACES);
    let mut listener =
        Listener { options, token, sockets, addresses, callers, workers: Vec::new(), status_places: Arc::new(()) };
    let result = listener.run(&stop);
    listener.sockets.clear();
    Worker::dismiss_all(listener.workers, FAREWELL);
    Ok(result?)
}

/// A descriptor that becomes readable when the server is asked to stop. Call this before starting any thread.
pub fn stop_signals() -> io::Result<OwnedFd> {
    // SAFETY: the set is emptied before it is used, and a new descriptor has no other owner.
    unsafe {
        let mut signals = mem::zeroed();
        libc::sigemptyset(&mut signals);
        for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
            // A blocked signal is kept even if it is ignored, which would defeat `nohup`.
            if signal != libc::SIGHUP || libc::signal(signal, libc::SIG_IGN) != libc::SIG_IGN {
                libc::sigaddset(&mut signals, signal);
            }
        }
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, ptr::null_mut());
        Ok(OwnedFd::from_raw_fd(checked(libc::signalfd(-1, &signals, libc::SFD_CLOEXEC))?))
    }
}

struct Listener {
    options: Listening,
    token: Token,
    sockets: Vec<ListeningSocket>,
    /// The sockets that clients are told of.
    addresses: Vec<Address>,
    /// In order of arrival.
    callers: Vec<Caller>,
    workers: Vec<Worker>,
    /// Each thread that answers a status request holds a reference.
    status_places: Arc<()>,
}

impl Listener {
    fn run(&mut self, stop: &OwnedFd) -> io::Result<()> {
        let mut watched = Vec::new();
        loop {
            let watch = |descriptor: RawFd| libc::pollfd { fd: descriptor, events: libc::POLLIN, revents: 0 };
            watched.clear();
            watched.push(watch(stop.as_raw_fd()));
            watched.extend(self.workers.iter().map(|worker| watch(worker.as_raw_fd())));
            watched.extend(self.callers.iter().map(|caller| watch(caller.socket.as_raw_fd())));
            watched.extend(self.sockets.iter().map(|listening| watch(listening.as_raw_fd())));
            let left = self.callers.first().map(|caller| caller.deadline.saturating_duration_since(Instant::now()));
            let timeout = left.map_or(-1, |left| left.as_millis() as i32 + 1);
            // SAFETY: the call is given the list's own length.
            retried(|| unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as _, timeout) })?;

            let mut readiness = watched.iter().map(|entry| entry.revents != 0);
            let mut is_ready = || readiness.next() == Some(true);
            if is_ready() {
                return Ok(());
            }
            self.workers.retain_mut(|worker| !is_ready() || worker.hear());
            let (now, mut callers) = (Instant::now(), mem::take(&mut self.callers));
            let is_through = |caller: &mut Caller| (is_ready() && !caller.expects_more()) || caller.deadline <= now;
            callers.extract_if(.., is_through).for_each(|caller| self.judge(caller));
            self.callers = callers;
            for listening in (0..self.sockets.len()).filter(|_| is_ready()) {
                self.accept(listening);
            }
        }
    }

    fn accept(&mut self, listening: usize) {
        match self.sockets[listening].accept().and_then(|accepted| Ok((accepted, random_bytes()?))) {
            Ok(((socket, peer), nonce)) => {
                if self.callers.len() == GATE_PLACES {
                    self.callers.remove(0);
                }
                self.callers.push(Caller::challenge(socket, peer, nonce));
            }
            Err(error) if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM)) => {
                tracing::warn!("cannot accept a connection: {error}");
                std::thread::sleep(RESPITE);
            }
            // The caller has already gone.
            Err(_) => {}
        }
    }

    /// Gives a caller its verdict and acts on it, or drops one with no proper answer.
    fn judge(&mut self, caller: Caller) {
        let Some(answer) = caller.answer() else {
            return tracing::debug!("dropped {}: no proper answer came in time", caller.peer);
        };
        let verdict = self.verdict(&caller, &answer);
        caller.tell(verdict.as_bytes());
        let Caller { socket, peer, .. } = caller;
        let result = match (verdict, answer.purpose) {
            (Verdict::Enter, Purpose::Knock) => Ok(()),
            (Verdict::Enter, Purpose::Render) => {
                Worker::start((self.options.worker)(), socket, peer, self.token).map(|worker| self.workers.push(worker))
            }
            (Verdict::Enter, Purpose::Status) => self.send_status(socket, peer),
            (Verdict::Full, _) => return tracing::warn!("turned {peer} away: the server is full"),
            // Anyone can cause these at any rate, so they must not fill a log.
            (refusal, _) => return tracing::debug!("turned {peer} away: {refusal:?}"),
        };
        if let Err(error) = result {
            tracing::error!("cannot serve {peer}: {error}");
        }
    }

    fn verdict(&self, caller: &Caller, answer: &Answer) -> Verdict {
        let is_status = answer.purpose == Purpose::Status;
        let is_guest = |user| {
            let allowed = &self.options.allowed_users;
            !is_status && (allowed.contains(&AllowedUser::All) || allowed.contains(&AllowedUser::Id(user)))
        };
        match caller.peer {
            Peer::Network(_) if !caller.proves(answer, &self.token) => Verdict::WrongToken,
            Peer::Local { user, .. } if user != own_user() && user != 0 && !is_guest(user) => Verdict::WrongUser,
            _ if is_status && Arc::strong_count(&self.status_places) > STATUS_PLACES => Verdict::Full,
            _ if !is_status && self.workers.len() >= self.options.max_clients => Verdict::Full,
            _ => Verdict::Enter,
        }
    }

    /// Answers on a thread, since the asker may be slow.
    fn send_status(&self, socket: OwnedFd, peer: Peer) -> io::Result<()> {
        let status = Status {
            process: std::process::id(),
            addresses: self.addresses.iter().map(Address::to_string).collect(),
            max_clients: self.options.max_clients,
            clients: self.workers.iter().map(Worker::status).collect(),
        };
        let (place, token) = (self.status_places.clone(), self.token);
        let send = move || {
            let _ = peer.secure(sockets::socket(socket, peer), &token).and_then(|channel| status.send(&*channel));
            drop(place);
        };
        std::thread::Builder::new().spawn(send).map(drop)
    }
}
