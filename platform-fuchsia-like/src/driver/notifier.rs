//! The second channel, which carries the vendor's own messages to a client.

use super::{mailbox::Mailbox, untrusted::Untrusted};
use crate::{
    Error, Result, Status,
    kernel::{Handle, Kernel, Native},
    lock,
    protocol::MESSAGE_BYTES,
    wire::unless_blocked,
};
use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

/// Notifications kept beyond what the channel holds. A client further behind than this has stopped reading.
const BACKLOG_MESSAGES: usize = 256;

/// An msd's line to one client. It never blocks, and may outlive the connection.
#[derive(Clone, Debug)]
pub struct Notifier(Arc<Line>);

#[derive(Debug)]
struct Line {
    channel: Untrusted,
    backlog: Mutex<VecDeque<Vec<u8>>>,
    mailbox: Arc<Mailbox>,
}

impl Notifier {
    pub(crate) fn new(channel: Handle, mailbox: Arc<Mailbox>) -> Self {
        Self(Arc::new(Line { channel: channel.into(), backlog: Mutex::default(), mailbox }))
    }

    /// Sends from 1 to [`MESSAGE_BYTES`] bytes, in order. A client that has stopped reading loses its connection.
    pub fn send(&self, message: &[u8]) {
        if let Err(error) = self.send_or_keep(message) {
            self.kill(error);
        }
    }

    /// Kills the client's context, which closes its connection with this error.
    pub fn kill(&self, cause: Error) {
        self.0.mailbox.kill(cause);
    }

    fn send_or_keep(&self, message: &[u8]) -> Result {
        if !(1..=MESSAGE_BYTES).contains(&message.len()) {
            return Err(Status::InvalidArgument.because(format!("a notification has {} bytes", message.len())));
        }
        let mut backlog = lock(&self.0.backlog);
        if backlog.is_empty() && unless_blocked(Native::send(&self.0.channel, message, None))?.is_some() {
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
            if unless_blocked(Native::send(&self.0.channel, message, None))?.is_none() {
                return Ok(Some(&self.0.channel));
            }
            backlog.pop_front();
        }
        Ok(None)
    }

    pub(crate) fn hang_up(&self) {
        Native::hang_up(&self.0.channel);
    }
}
