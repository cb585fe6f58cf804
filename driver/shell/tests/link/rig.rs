//! A connection of each kind, with the server on a thread.

use std::any::Any;
use std::fs::File;
use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use mgpipe_core::calls::{CreateBuffer, ReadBuffer, WriteBuffer};
use mgpipe_core::capabilities::Features;
use mgpipe_core::kind::Buffer;
use mgpipe_core::resource::BufferRange;
use mgpipe_core::{Bulk, Handle};
use mgpipe_pipe::link::Options;
use mgpipe_pipe::{Handles, Link, PendingReply, WaitReason};
use mgpipe_posix::{Memfd, Posix, Socket};
use mgpipe_receiver::{Hosting, Opened, Opener, ServeError};
use mgpipe_server::{Server, Settings};
use mgpipe_shell::link::Route;
use mgpipe_transport::os::{self, Channel, Os, Segment};

pub type Serving = JoinHandle<Result<(), ServeError>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Monolith,
    Inproc,
    SharedMemory,
    Stream,
    /// A socket that seems to carry segments but loses them, as one through a relay does.
    SegmentDropped,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Monolith, Self::Inproc, Self::SharedMemory, Self::Stream];
}

pub fn os() -> Arc<dyn Os> {
    Arc::new(Posix::new(Memfd))
}

pub fn null_server() -> Opener {
    Box::new(|_| {
        let device = mgpipe_null::Null::new(mgpipe_null::capabilities(Features::all()));
        let server = Server::new(Box::new(device), Settings::default());
        Ok(Opened { backend: "null".into(), server, gpus: Vec::new() })
    })
}

/// Bytes that no compression shortens.
pub fn pattern(length: usize, seed: u8) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed.into()).fill(&mut bytes);
    bytes
}

/// What a test can see of the client's socket.
pub struct Tap {
    socket: UnixStream,
    sent: AtomicUsize,
    /// Another mapping of the segment that the client offered.
    pub segment: OnceLock<Box<dyn Segment>>,
}

pub struct Tapped {
    socket: Socket,
    kind: Kind,
    tap: Arc<Tap>,
}

impl Channel for Tapped {
    fn carries_segments(&self) -> bool {
        self.kind != Kind::Stream
    }

    fn send(&self, bytes: &[u8], handle: Option<&dyn Any>) -> io::Result<()> {
        self.tap.sent.fetch_add(bytes.len(), Ordering::Relaxed);
        if let Some(descriptor) = handle.and_then(|handle| handle.downcast_ref::<mgpipe_posix::Descriptor>()) {
            // SAFETY: the segment keeps it open.
            let file =
                File::from(unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor.number()?) }.try_clone_to_owned()?);
            let length = file.metadata()?.len() as usize;
            self.tap.segment.get_or_init(|| os().map_segment(Box::new(OwnedFd::from(file)), length).unwrap());
        }
        self.socket.send(bytes, handle.filter(|_| self.kind == Kind::SharedMemory))
    }

    fn receive(
        &self,
        buffer: &mut [u8],
        handles: &mut Vec<os::Handle>,
        timeout: Option<Duration>,
    ) -> io::Result<usize> {
        self.socket.receive(buffer, handles, timeout)
    }

    fn hang_up(&self) {
        self.socket.hang_up();
    }
}

pub fn serve_on_socket(kind: Kind, open: Opener) -> (Tapped, Arc<Tap>, Serving) {
    let (near, far) = UnixStream::pair().unwrap();
    let tap = Arc::new(Tap { socket: near.try_clone().unwrap(), sent: 0.into(), segment: Default::default() });
    let serve = || mgpipe_receiver::serve(os(), Box::new(Socket::from(far)), open, Hosting::default());
    (Tapped { socket: near.into(), kind, tap: tap.clone() }, tap, thread::spawn(serve))
}

pub struct Rig {
    pub link: Link,
    handles: Handles,
    remote: Option<(Arc<Tap>, Serving)>,
}

impl Rig {
    pub fn new(kind: Kind) -> Self {
        let (route, remote) = match kind {
            Kind::Monolith => (Route::Monolith(null_server()), None),
            Kind::Inproc => (Route::Inproc(null_server()), None),
            _ => {
                let (channel, tap, serving) = serve_on_socket(kind, null_server());
                (Route::Channel { channel: Box::new(channel), topology: "test".into() }, Some((tap, serving)))
            }
        };
        let link = mgpipe_shell::link::connect(os(), route, &Options::default()).unwrap();
        Self { link, handles: Handles::default(), remote }
    }

    pub fn buffer(&mut self, size: usize) -> Handle<Buffer> {
        let buffer = self.handles.mint().unwrap();
        self.link.pipe.create_buffer(&CreateBuffer { buffer, size: size as u32, ..Default::default() });
        buffer
    }

    pub fn write(&mut self, buffer: Handle<Buffer>, bytes: Bulk) {
        self.link.pipe.write_buffer(&WriteBuffer { buffer, ..Default::default() }, bytes);
    }

    pub fn ask(&mut self, buffer: Handle<Buffer>, size: usize) -> PendingReply {
        let reply = self.link.inbox.expect_reply(size);
        let range = BufferRange { buffer, offset: 0, size: size as u32 };
        self.link.pipe.read_buffer(&ReadBuffer { range, reply: reply.slot() });
        reply
    }

    pub fn answer(&self, reply: PendingReply) -> Option<Vec<u8>> {
        self.link.waiter.wait(WaitReason::RoundTrip, None, &|| self.link.inbox.is_answered(&reply));
        self.link.inbox.take_reply(reply)
    }

    pub fn read(&mut self, buffer: Handle<Buffer>, size: usize) -> Option<Vec<u8>> {
        let reply = self.ask(buffer, size);
        self.answer(reply)
    }

    pub fn tap(&self) -> &Tap {
        &self.remote.as_ref().expect("the link has a socket").0
    }

    pub fn bytes_sent_on_socket(&self) -> usize {
        self.tap().sent.load(Ordering::Relaxed)
    }

    pub fn cut(&self) {
        self.tap().socket.shutdown(Shutdown::Both).unwrap();
    }

    /// Leaves, and gives what the server made of the connection.
    pub fn close(self) -> Result<(), ServeError> {
        drop(self.link);
        self.remote.expect("the link has a socket").1.join().expect("the server does not panic")
    }
}
