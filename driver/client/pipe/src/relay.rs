//! What an [`Inbox`](crate::Inbox) has for a connection that outlives its servers.

use mgpipe_core::{Bulk, capabilities::Capabilities, events};
use mgpipe_transport::os;

use crate::{BadEvent, Notice};

/// Something that a link has learnt.
#[allow(missing_docs, reason = "most are the events of the same names")]
pub enum News<'a> {
    Progress(u64),
    Reply(events::Reply, Bulk<'a>),
    ReplyFailed(u32),
    /// What was handed back for a reply slot.
    Handle(u32, os::Handle),
    QueryResult(events::QueryResult),
    Refused(Notice),
    /// The inbox has the reason.
    Lost,
    /// A thread has begun to wait for the server.
    Waiting,
    Waited {
        is_done: bool,
    },
}

/// Takes the news of one server's link, in place of that link's own inbox.
pub trait Relay: Send + Sync {
    /// It may be called on any thread.
    fn hear(&self, news: News<'_>) -> Result<(), BadEvent>;
}

impl std::fmt::Debug for dyn Relay {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Relay")
    }
}

/// Names what a device lacks of the things that a context asked for.
pub type Lack = dyn Fn(&Capabilities) -> Option<String> + Send + Sync;

/// See [`Promise::lost_extensions`].
pub type LostExtensions = dyn Fn(&Capabilities) -> Vec<&'static str> + Send + Sync;

/// What a live context asked for, which any later server must honour.
pub struct Promise {
    /// It is to be told of a loss, and not shielded from it.
    pub hears_of_resets: bool,
    /// The test of another device.
    pub lack: Box<Lack>,
    /// Names the extensions that it lists, and that another device could not give.
    pub lost_extensions: Box<LostExtensions>,
}
