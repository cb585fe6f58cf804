//! The second channel, which carries the vendor's own messages to a client.

use super::{mailbox::Mailbox, outlet::Outlet};
use crate::{
    Error, Result, Status,
    kernel::{Handle, Kernel, Native},
    lock,
    protocol::{MESSAGE_BYTES, WAKE_UP_BYTES},
};
use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, atomic::Ordering},
};

/// Notifications kept beyond what the channel holds. A client further behind than this has stopped reading.
const BACKLOG_MESSAGES: usize = 256;

/// An msd's line to one client. It never blocks, and may outlive the connection.
#[derive(Clone, Debug)]
pub struct Notifier(Arc<Line>);

#[derive(Debug)]
struct Line {
    channel: Arc<dyn Outlet>,
    backlog: Mutex<VecDeque<Vec<u8>>>,
    mailbox: Arc<Mailbox>,
}

impl Notifier {
    pub(crate) fn new(channel: Arc<dyn Outlet>, mailbox: Arc<Mailbox>) -> Self {
        Self(Arc::new(Line { channel, backlog: Mutex::default(), mailbox }))
    }

    /// Sends from 1 to [`MESSAGE_BYTES`] bytes, in order. A client that has stopped reading loses its connection.
    pub fn send(&self, message: &[u8]) {
        match message.len() {
            1..=MESSAGE_BYTES => self.send_or_keep(message),
            length => Err(Status::InvalidArgument.because(format!("a notification has {length} bytes"))),
        }
        .unwrap_or_else(|cause| self.kill(cause));
    }

    /// Closes the client's connection with this error.
    pub fn kill(&self, cause: Error) {
        self.0.mailbox.kill(cause);
    }

    /// Has the connection's thread call [`Connection::service`](crate::msd::Connection::service).
    pub fn wake(&self) {
        self.0.mailbox.wants_service.store(true, Ordering::SeqCst);
        self.0.mailbox.ring();
    }

    /// The driver's end of the channel, for a process of the msd's to send on directly. A simulation has none.
    pub fn handle(&self) -> Option<&Handle> {
        self.0.channel.handle()
    }

    /// Ends the poll of a client that waits for a semaphore which will now never be signalled.
    pub(crate) fn wake_client(&self) {
        self.send_or_keep(&vec![0; WAKE_UP_BYTES]).unwrap_or_else(|cause| self.kill(cause));
    }

    fn send_or_keep(&self, message: &[u8]) -> Result {
        let mut backlog = lock(&self.0.backlog);
        if backlog.is_empty() && self.0.channel.send(message, None)? {
            return Ok(());
        }
        if backlog.len() >= BACKLOG_MESSAGES {
            return Err(Status::NotificationsUnread.because("the client has stopped reading its notifications"));
        }
        backlog.push_back(message.to_vec());
        self.0.mailbox.ring();
        Ok(())
    }

    /// Sends what was kept. If some is left, gives the channel to wait on for room.
    pub(crate) fn catch_up(&self) -> Result<Option<&Handle>> {
        let mut backlog = lock(&self.0.backlog);
        while let Some(message) = backlog.front() {
            if !self.0.channel.send(message, None)? {
                return Ok(self.handle());
            }
            backlog.pop_front();
        }
        Ok(None)
    }

    pub(crate) fn hang_up(&self) {
        self.handle().into_iter().for_each(Native::hang_up);
    }
}
