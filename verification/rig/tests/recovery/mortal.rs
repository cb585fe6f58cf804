//! Servers on threads, which die when they are told to.

use mgpipe_core::{
    Bulk,
    calls::{Call, ImportBuffer, MirrorBuffer, Sink},
    capabilities::Features,
    record::TailOf,
};
use mgpipe_pipe::{
    Inbox, Link, Loss, Pipe, Priority, Segment, SharedBlock, StagedBlock, StagedRecords, Waiter, link::Options,
};
use mgpipe_posix::{Memfd, Posix};
use mgpipe_receiver::Opened;
use mgpipe_recovery::Route;
use mgpipe_server::Server;
use std::{
    cell::Cell,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

/// How long a server lasts.
pub enum Life {
    Long,
    /// This many records, which may end it while it is being rebuilt.
    FromBirth(u32),
    /// This many, once it has taken over.
    InService(u32),
    /// Until a call of this name.
    Until(&'static str),
}

/// Gives each server its life, by its number.
pub struct Fate {
    life: Box<dyn Fn(usize) -> Life + Send + Sync>,
    servers: AtomicUsize,
    pub checkpoints: AtomicUsize,
}

/// A real server has a process to itself. These would share one EGL driver while the last is being taken down.
static EGL: Mutex<()> = Mutex::new(());

thread_local! {
    /// Held until the server's thread ends.
    static TURN: Cell<Option<MutexGuard<'static, ()>>> = const { Cell::new(None) };
}

pub fn os() -> Arc<Posix<Memfd>> {
    Arc::new(Posix::new(Memfd))
}

impl Fate {
    pub fn new(life: impl Fn(usize) -> Life + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { life: Box::new(life), servers: 0.into(), checkpoints: 0.into() })
    }

    pub fn servers(&self) -> usize {
        self.servers.load(Ordering::Relaxed)
    }

    pub fn route(self: &Arc<Self>, backend: &'static str) -> Route {
        let fate = Arc::clone(self);
        let dial = move |inbox| {
            let open = move |_: &_| {
                if backend == "gles" {
                    TURN.set(Some(EGL.lock().unwrap()));
                }
                let server = Server::new(mgpipe_rig::open(backend, &Default::default()), Default::default());
                Ok(Opened { server, backend: backend.into(), gpus: Vec::new() })
            };
            let (way, options) = (mgpipe_shell::link::Route::Inproc(Box::new(open)), Options::default());
            let mut link = mgpipe_shell::link::connect(os(), way, &Options { inbox: Some(inbox), ..options }).unwrap();
            // As a discrete GPU says.
            link.device.capabilities.features |= Features::QUICK_BUFFER_COPIES;
            let number = fate.servers.fetch_add(1, Ordering::Relaxed);
            let pipe = Box::new(Mortal {
                pipe: link.pipe,
                inbox: Arc::clone(&link.inbox),
                waiter: Arc::clone(&link.waiter),
                life: (fate.life)(number),
                fate: Arc::clone(&fate),
                is_in_service: number == 0,
                takes_blobs: number % 3 != 1,
            });
            Ok(Link { pipe, ..link })
        };
        Route { dial: Box::new(dial), patience: Duration::ZERO, capture: None }
    }
}

struct Mortal {
    pipe: Box<dyn Pipe>,
    inbox: Arc<Inbox>,
    waiter: Arc<dyn Waiter>,
    life: Life,
    fate: Arc<Fate>,
    is_in_service: bool,
    /// Without, it is as a server across a network.
    takes_blobs: bool,
}

impl Sink for Mortal {
    fn send<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        call.deliver(tail, &mut *self.pipe);
        self.age(C::INFO.name);
    }
}

impl StagedRecords for Mortal {
    fn send_records(&mut self, records: Bulk<'_>, count: u64) {
        self.pipe.staged_records().unwrap().send_records(records, count);
        (0..count).for_each(|_| self.age("staged records"));
    }
}

impl Mortal {
    fn age(&mut self, call: &str) {
        let dies = match &mut self.life {
            Life::Long => false,
            Life::InService(_) if !self.is_in_service => false,
            Life::Until(name) => call == *name,
            Life::FromBirth(left) | Life::InService(left) => std::mem::replace(left, left.wrapping_sub(1)) == 1,
        };
        if dies {
            self.inbox.lose(Loss { by_fault: false, reason: format!("it died after {call}") });
            self.waiter.hang_up();
        }
    }
}

impl Pipe for Mortal {
    fn staged_records(&mut self) -> Option<&mut dyn StagedRecords> {
        let sees_each_call = !self.takes_blobs || matches!(self.life, Life::Until(_));
        if sees_each_call { None } else { Some(self) }
    }

    fn stage(&mut self, length: usize) -> Option<StagedBlock> {
        self.pipe.stage(length)
    }

    fn unstage(&mut self, block: StagedBlock) {
        self.pipe.unstage(block);
    }

    fn share(&mut self, call: &ImportBuffer) -> Option<SharedBlock> {
        self.pipe.share(call)
    }

    fn mirror(&mut self, call: &MirrorBuffer, size: u32) -> Option<SharedBlock> {
        self.pipe.mirror(call, size)
    }

    fn unpublished_batch(&self) -> Option<u64> {
        self.pipe.unpublished_batch()
    }

    fn hand_over(&mut self, blob: &Arc<dyn Segment>) -> bool {
        self.takes_blobs && self.pipe.hand_over(blob)
    }

    fn count(&mut self, name: &'static str, _: u64) {
        self.is_in_service |= matches!(name, "recoveries" | "moves");
        self.fate.checkpoints.fetch_add((name == "checkpoint_bytes").into(), Ordering::Relaxed);
    }

    fn end_frame(&mut self) {}

    fn leave_thread(&mut self) {}

    fn set_priority(&mut self, wanted: Priority) -> Priority {
        wanted
    }
}
