//! The process that serves one client, and the listener's hold on it.
//!
//! A worker's standard input is a socket to the listener. The client's connection and the token come down it, reports
//! go up it, and each side learns of the other's end from its hang-up.

use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{fmt, fs, io};

use mgpipe_posix::{Memfd, Posix, Socket, checked};
use mgpipe_receiver::{Activity, Hosting, Opener};
use mgpipe_transport::Request;
use mgpipe_transport::os::{Channel, Os};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use crate::secure::{Role, secure};
use crate::status::ClientStatus;
use crate::token::Token;
use crate::{socket_option, sockets};

/// Rates are measured over this long.
const REPORT_INTERVAL: Duration = Duration::from_millis(500);

/// What a worker may take of the machine, if it could take more. Its client's objects have quotas well inside these.
const LIMITS: [(libc::__rlimit_resource_t, u64); 3] = [
    // A core file would hold the client's pictures.
    (libc::RLIMIT_CORE, 0),
    (libc::RLIMIT_NOFILE, 1024),
    (libc::RLIMIT_DATA, 32 << 30),
];

/// A listening server never lends its clients its own access to a window system.
const WINDOW_SYSTEM_VARIABLES: [&str; 3] = ["DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY"];

/// Who is at the other end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    /// A process on this machine, as the kernel names it.
    Local {
        /// Its user's number.
        user: u32,
        /// Its own number, or 0 if it is in another namespace.
        process: i32,
    },
    /// Someone who must know the token.
    Network(SocketAddr),
}

impl Peer {
    pub(crate) fn needs_token(self) -> bool {
        matches!(self, Self::Network(_))
    }

    pub(crate) fn secure(self, socket: Socket, token: &Token) -> io::Result<Box<dyn Channel>> {
        match self {
            Self::Local { .. } => Ok(Box::new(socket)),
            Self::Network(_) => secure(Box::new(socket), token, Role::Server),
        }
    }

    /// A name for this peer's own caches, which is safe as a file name.
    pub fn cache_name(self) -> String {
        match self {
            Self::Local { user, .. } => format!("user-{user}"),
            Self::Network(address) => format!("host-{}", address.ip()),
        }
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local { user, process } => write!(out, "user {user}, process {process}"),
            Self::Network(address) => address.fmt(out),
        }
    }
}

/// What a worker tells the listener, whenever it has changed.
#[derive(Clone, Copy, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Report {
    frames: u64,
    bytes: u64,
    frames_per_second: f64,
    bytes_per_second: f64,
    program: Name,
    backend: Name,
    sandbox: Name,
}

/// The start of some text, padded with zeros.
#[derive(Clone, Copy, Default, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(transparent)]
struct Name([u8; 32]);

impl Name {
    fn new(text: &str) -> Self {
        let (mut name, length) = (Self::default(), text.floor_char_boundary(size_of::<Self>()));
        name.0[..length].copy_from_slice(&text.as_bytes()[..length]);
        name
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).replace(char::is_control, "")
    }
}

/// The listener's hold on a worker. Dropping it ends and reaps the process.
pub struct Worker {
    process: Child,
    socket: Socket,
    peer: Peer,
    started: Instant,
    report: Report,
}

impl Worker {
    pub fn start(mut command: Command, client: OwnedFd, peer: Peer, token: Token) -> io::Result<Self> {
        let (near, far) = UnixStream::pair()?;
        let process = set_apart(&mut command).stdin(OwnedFd::from(far)).spawn()?;
        let worker = Self { process, socket: near.into(), peer, started: Instant::now(), report: Report::new_zeroed() };
        let token = if peer.needs_token() { token } else { Token::default() };
        worker.socket.send_with(token.as_bytes(), Some(client.as_raw_fd()))?;
        tracing::info!("serving {peer} in process {}", worker.process.id());
        Ok(worker)
    }

    /// Takes the report that is waiting, and says whether the worker is still there.
    pub fn hear(&mut self) -> bool {
        matches!(self.socket.receive(self.report.as_mut_bytes(), &mut Vec::new(), Some(Duration::ZERO)), Ok(1..))
    }

    pub fn status(&self) -> ClientStatus {
        let process_status = fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap_or_default();
        let resident = process_status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
        ClientStatus {
            process: self.process.id(),
            peer: self.peer.to_string(),
            program: self.report.program.text(),
            backend: self.report.backend.text(),
            sandbox: self.report.sandbox.text(),
            seconds: self.started.elapsed().as_secs(),
            frames: self.report.frames,
            frames_per_second: (self.report.frames_per_second * 10.0).round() as u32 as f64 / 10.0,
            memory_bytes: resident.and_then(|kibibytes| kibibytes.trim().parse::<u64>().ok()).unwrap_or(0) << 10,
            traffic_bytes: self.report.bytes,
            traffic_bytes_per_second: self.report.bytes_per_second as u64,
        }
    }

    /// Asks every worker to leave, and after `limit` makes them.
    pub fn dismiss_all(mut workers: Vec<Self>, limit: Duration) {
        workers.iter().for_each(|worker| worker.socket.hang_up());
        let start = Instant::now();
        while !workers.is_empty() && start.elapsed() < limit {
            std::thread::sleep(limit / 300);
            workers.retain_mut(|worker| matches!(worker.process.try_wait(), Ok(None)));
        }
    }
}

impl AsRawFd for Worker {
    fn as_raw_fd(&self) -> RawFd {
        self.socket.descriptor().number().unwrap_or(-1)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // A worker closes its socket only by exiting, and a signal to one that is exiting changes nothing.
        let _ = self.process.kill();
        match self.process.wait().ok().and_then(|status| status.signal()) {
            Some(signal) => tracing::warn!("the process serving {} ended by signal {signal}", self.peer),
            None => tracing::info!("{} has left", self.peer),
        }
    }
}

/// Keeps a worker from this process's window system, and from the terminal's Ctrl-C, which is this process's to act on.
pub fn set_apart(command: &mut Command) -> &mut Command {
    WINDOW_SYSTEM_VARIABLES.into_iter().fold(command, Command::env_remove).process_group(0)
}

/// The body of a worker: confines this process, serves the client that `listener` hands over, and exits.
///
/// `opener` gives the way to make a server for that client. It is called before any thread is started.
pub fn work(listener: Socket, opener: impl FnOnce(Peer) -> Opener) -> ! {
    // The reporting thread never gives up its reference, so the socket stays open until the process has gone.
    let listener = Arc::new(listener);
    if let Err(error) = confine().and_then(|()| serve_client(&listener, opener)) {
        tracing::warn!("{error}");
    }
    exit()
}

/// Leaves at once: a GPU driver's exit handlers could hang, and there is nothing for them to save.
pub fn exit() -> ! {
    // SAFETY: the call takes no pointer.
    unsafe { libc::_exit(0) }
}

/// Limits what this process, which is a worker, may take of the machine.
pub fn confine() -> io::Result<()> {
    // SAFETY: the call takes no pointer.
    checked(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) })?;
    for (resource, most) in LIMITS {
        let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: each call is given one valid limit.
        unsafe {
            checked(libc::getrlimit64(resource, &mut limit))?;
            limit = libc::rlimit64 { rlim_cur: limit.rlim_cur.min(most), rlim_max: limit.rlim_max.min(most) };
            checked(libc::setrlimit64(resource, &limit))?;
        }
    }
    // When memory runs out, the kernel should end a worker before the listener. Not every sandbox allows saying so.
    let _ = fs::write("/proc/self/oom_score_adj", "500");
    Ok(())
}

fn serve_client(listener: &Arc<Socket>, opener: impl FnOnce(Peer) -> Opener) -> io::Result<()> {
    let (mut token, mut handles) = (Token::default(), Vec::new());
    listener.receive(token.as_mut_bytes(), &mut handles, None)?;
    let client = handles.pop().and_then(|handle| handle.downcast::<OwnedFd>().ok());
    let client = *client.ok_or_else(|| io::Error::other("the listener handed over no client"))?;
    let peer = sockets::peer_of(&client)?;
    let open = opener(peer);

    let (os, activity, names) =
        (Arc::new(Posix::new(Memfd)), Arc::<Activity>::default(), Arc::<OnceLock<_>>::default());
    let tcp = peer.needs_token().then(|| client.try_clone()).transpose()?.map(TcpStream::from);
    let reporter = Reporter { listener: listener.clone(), tcp, activity: activity.clone(), names: names.clone() };
    os.spawn_thread("mgpipe-report", Box::new(|| reporter.run()))?;

    let open = move |request: &Request| {
        open(request).inspect(|opened| {
            names.get_or_init(|| [&request.program, &opened.backend, opened.server.sandbox()].map(Name::new));
        })
    };
    let blame = |error: &dyn fmt::Display| io::Error::other(format!("{peer}: {error}"));
    let channel = peer.secure(sockets::socket(client, peer), &token).map_err(|error| blame(&error))?;
    let hosting = Hosting { activity, abandon: Some(|| exit()) };
    mgpipe_receiver::serve(os, channel, Box::new(open), hosting).map_err(|error| blame(&error))
}

/// Tells the listener how the client is doing, and ends the process if the listener or the network has gone.
struct Reporter {
    listener: Arc<Socket>,
    tcp: Option<TcpStream>,
    activity: Arc<Activity>,
    /// The program's, the back end's and the sandbox's.
    names: Arc<OnceLock<[Name; 3]>>,
}

impl Reporter {
    fn run(self) {
        let (mut last, mut measured) = (Report::new_zeroed(), Instant::now());
        let is_quiet = |result: io::Result<usize>| result.is_err_and(|error| error.kind() == io::ErrorKind::TimedOut);
        while is_quiet(self.listener.receive(&mut [0], &mut Vec::new(), Some(REPORT_INTERVAL))) {
            if self.tcp.as_ref().is_some_and(is_cut) {
                tracing::warn!("the link to a client is cut");
                break;
            }
            let seconds = std::mem::replace(&mut measured, Instant::now()).elapsed().as_secs_f64();
            let [frames, bytes] =
                [&self.activity.frames, &self.activity.bytes].map(|count| count.load(Ordering::Relaxed));
            let [program, backend, sandbox] = self.names.get().copied().unwrap_or_default();
            let frames_per_second = (frames - last.frames) as f64 / seconds;
            let bytes_per_second = (bytes - last.bytes) as f64 / seconds;
            let report = Report { frames, bytes, frames_per_second, bytes_per_second, program, backend, sandbox };
            if std::mem::replace(&mut last, report) != report && self.listener.send(report.as_bytes(), None).is_err() {
                break;
            }
        }
        exit()
    }
}

/// Whether the client's machine has stopped acknowledging heartbeats. Its kernel does that even while the program is
/// paused; `TCP_USER_TIMEOUT` would not do, as it also drops a paused program whose buffer is full.
fn is_cut(stream: &TcpStream) -> bool {
    const SILENCE_MILLISECONDS: u32 = 8000;
    // SAFETY: this option is a `tcp_info`, or the start of one.
    let info = unsafe { socket_option::<libc::tcp_info>(stream.as_raw_fd(), libc::IPPROTO_TCP, libc::TCP_INFO) };
    info.is_ok_and(|info| {
        info.tcpi_last_ack_recv > SILENCE_MILLISECONDS && info.tcpi_retransmits.max(info.tcpi_probes) > 2
    })
}
