//! Where the driver's messages to a client go.

use super::untrusted::Untrusted;
use crate::{
    Error, Result,
    kernel::{Handle, Kernel, Native, Watch},
    protocol::responses::Closed,
    wire::{Message, unless_blocked},
};
use mgpipe_core::Bulk;
use std::{fmt::Debug, sync::Arc, time::Duration};

/// The vendor's status and an error's reason are cut to this.
const TEXT_BYTES: usize = 8192;
/// How long a client whose channel is full has to make room for the last message.
const LAST_WORD_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) fn cut(text: &str) -> Bulk<'_> {
    text.as_bytes()[..text.floor_char_boundary(TEXT_BYTES)].into()
}

/// The sending side of a channel: the kernel's, or a simulation's.
pub(crate) trait Outlet: Debug + Send + Sync {
    /// Sends one message if there is room, and says whether there was.
    fn send(&self, message: &[u8], handle: Option<&Handle>) -> Result<bool>;
    /// The kernel's channel, if it is one.
    fn handle(&self) -> Option<&Handle>;
    /// A second channel to the same client, and the end that the client must be sent.
    fn branch(&self) -> Result<(Arc<dyn Outlet>, Option<Handle>)>;

    /// Ends the channel, with `cause` as its last message.
    fn close(&self, cause: &Error) {
        if let Ok(message) = Message::default().encode(&Closed { status: cause.status }, cut(&cause.reason))
            && self.send(message, None) == Ok(false)
            && let Some(channel) = self.handle()
        {
            let _ = Native::wait(&mut [Watch { for_room: true, ..Watch::new(channel) }], Some(LAST_WORD_PATIENCE));
            let _ = self.send(message, None);
        }
        self.handle().into_iter().for_each(Native::hang_up);
    }
}

impl Outlet for Untrusted {
    fn send(&self, message: &[u8], handle: Option<&Handle>) -> Result<bool> {
        Ok(unless_blocked(Native::send(self, message, handle))?.is_some())
    }

    fn handle(&self) -> Option<&Handle> {
        Some(self)
    }

    fn branch(&self) -> Result<(Arc<dyn Outlet>, Option<Handle>)> {
        let (ours, theirs) = Native::create_channel()?;
        Ok((Arc::new(Self::from(ours)), Some(theirs)))
    }
}
