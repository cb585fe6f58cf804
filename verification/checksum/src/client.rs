//! What a program links to. Only a read and a finish wait.

use crate::protocol::{
    PROTOCOL, SUMS, Sum,
    calls::{Create, Destroy, Feed, Flush, Read},
    events::{self, Retired},
};
use mgpipe_core::{Handle, handle::Minter, limits::BULK_BYTES, record::NoStaging};
use mgpipe_posix::{Memfd, Posix};
use mgpipe_transport::{
    Request,
    client::{self, BadNews, ConnectError, Connection, Listener, Loss, Mailbox, Sender},
    control::Welcome,
    os::Channel,
    plane::memory::Memory,
};
use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

/// What the server has said.
#[derive(Default)]
struct Inbox {
    mailbox: Mailbox,
    retired_bytes: AtomicU64,
}

impl Listener for Inbox {
    fn mailbox(&self) -> &Mailbox {
        &self.mailbox
    }

    fn hear(&self, record: &[u8]) -> Result<(), BadNews> {
        if !self.mailbox.hear_own(record)? {
            events::decode(record, &NoStaging, &mut &*self)?;
        }
        Ok(())
    }
}

impl events::Callee for &Inbox {
    type Outcome = ();
}

impl events::News for &Inbox {
    fn retired(&mut self, event: &Retired) {
        self.retired_bytes.fetch_add(event.bytes, Ordering::Relaxed);
    }
}

pub struct Client {
    pub welcome: Welcome,
    sender: Sender<Inbox>,
    sums: Minter<Sum, Vec<Handle<Sum>>>,
    serial: u64,
}

impl Client {
    pub fn connect(channel: Box<dyn Channel>) -> Result<Self, ConnectError> {
        let memory = Memory::create(Arc::new(Posix::new(Memfd)))?;
        let Connection { sender, welcome, .. } =
            client::connect(&PROTOCOL, Request::default(), channel, memory, Inbox::default())?;
        Ok(Self { welcome, sender, sums: Minter::new(SUMS), serial: 0 })
    }

    /// `None` if [`SUMS`] are running.
    pub fn create(&mut self) -> Option<Handle<Sum>> {
        self.sums.mint().inspect(|&sum| self.sender.send(&Create { sum }, ()))
    }

    pub fn destroy(&mut self, sum: Handle<Sum>) {
        self.sender.send(&Destroy { sum }, ());
        self.sums.release(sum);
    }

    pub fn feed(&mut self, sum: Handle<Sum>, bytes: &[u8]) {
        bytes.chunks(BULK_BYTES).for_each(|piece| self.sender.send(&Feed { sum }, piece.into()));
    }

    /// `None` if the sum has had no bytes, or the engine is [lost](Self::loss).
    pub fn read(&mut self, sum: Handle<Sum>) -> Option<u64> {
        let reply = self.inbox().mailbox.expect_reply(size_of::<u64>());
        self.sender.send(&Read { sum, reply: reply.slot(), ..Read::default() }, ());
        Some(u64::from_le_bytes(self.sender.receiver().await_reply(reply)?.try_into().ok()?))
    }

    /// Waits for all work, and gives the bytes of the sums that have ended. `None` if the engine is lost.
    pub fn finish(&mut self) -> Option<u64> {
        self.serial += 1;
        self.sender.send(&Flush { serial: self.serial }, ());
        let (receiver, inbox) = (self.sender.receiver(), self.inbox());
        let is_done = receiver.wait(&mut receiver.patience(), None, || inbox.mailbox.finished() >= self.serial);
        is_done.then(|| inbox.retired_bytes.load(Ordering::Relaxed))
    }

    /// Why the connection has ended, if it has.
    pub fn loss(&self) -> Option<Loss> {
        self.inbox().mailbox.loss()
    }

    fn inbox(&self) -> &Inbox {
        &self.sender.receiver().listener
    }
}
