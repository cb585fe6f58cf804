//! A link that outlives its servers. docs/recovery.md says what it promises.
//!
//! ```text
//! front end -> sender -+-> the link to the present server
//!                      +-> journal: batches of records --- passed by a cut ---> archive: objects, state, contents
//! ```
//!
//! The *archive* is what a server held at some point in the past, and the *journal* has every record since. A new server
//! gets the one and then the other. Records move from the journal to the archive up to a *cut*: a point at which the
//! archive needs nothing that only the device has. The `tracker` finds cuts, and a *checkpoint* makes one by reading back.
//!
//! # Threads
//!
//! The sender runs under the front end's lock, and gathers a batch with no other. A call that can be waited for
//! *publishes* the batch to the journal, so whatever a thread waits for is there. The *keeper*, the connection's own
//! thread, keeps the archive, and rebuilds on a new server while it holds the journal. The sender finds that server when it next publishes,
//! and gives it the batch that it was gathering.
//!
//! Locks are taken in this order: the journal, the archive, then any other by itself.

mod archive;
mod batch;
mod connection;
mod gatherer;
mod home;
mod journal;
mod lacks;
mod line;
mod maps;
mod rebuild;
mod sender;
mod server;
mod store;
mod texels;
mod tracker;

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use mgpipe_core::handle::{Slot, Table};
use mgpipe_pipe::{Inbox, Link};
use mgpipe_transport::os::Os;

use connection::Connection;
use home::Home;
use line::Line;
use sender::Sender;
use store::Store;

/// What is known of each object of a kind.
type Objects<K, T> = Table<K, T, Vec<Slot<T>>>;

fn objects<K: mgpipe_core::handle::Kind, T>() -> Objects<K, T> {
    Table::new(mgpipe_core::limits::SLOTS)
}

/// Opens a link whose events go to this inbox. The error is one line for the user.
pub type Dial = dyn FnMut(Arc<Inbox>) -> Result<Link, String> + Send;

/// The way to a server, and to each that replaces it.
pub struct Route {
    pub dial: Box<Dial>,
    /// How long to go on dialling when none answers.
    pub patience: Duration,
    /// Where to record all that a new server is given.
    pub capture: Option<PathBuf>,
}

/// How a connection keeps what a new server would need.
pub struct Keeping {
    /// What is kept goes to a file with no name, in the first of these that can have one.
    pub folders: Vec<PathBuf>,
    /// With no cut for this long, there is a checkpoint. It bounds the work that a new server has to do again.
    pub age: Duration,
}

impl Default for Keeping {
    fn default() -> Self {
        Self { folders: Vec::new(), age: Duration::from_millis(250) }
    }
}

/// Opens a link that recovers.
pub fn connect(os: Arc<dyn Os>, mut route: Route, keeping: Keeping) -> Result<(Link, Mover), String> {
    let (home, blobs) = (Home::new(Store::new(keeping.folders)), Arc::default());
    let (link, listener) = route.open(&home)?;
    listener.serve();
    let (device, threads, inbox) = (link.device.clone(), link.threads.clone(), Arc::clone(&home.inbox));
    let line = Line::new(link, listener, Arc::clone(&blobs));
    let parts = (home, blobs, Arc::clone(&line.server));
    let connection = Connection::new(Arc::clone(&os), parts, route, device.capabilities.clone());
    let (kept, mover) = (Arc::clone(&connection), Mover(Arc::downgrade(&connection)));
    let keeper = os.spawn_thread("mgpipe-keeper", Box::new(move || kept.keep()));
    let keeper = keeper.map_err(|error| format!("cannot start a thread: {error}"))?;
    let pipe = Box::new(Sender::new(Arc::clone(&connection), line, keeper, keeping.age));
    Ok((Link { pipe, waiter: connection, inbox, device, threads }, mover))
}

/// Moves a connection, from any thread.
pub struct Mover(Weak<Connection>);

impl Mover {
    /// Whether the connection is neither closed nor lost.
    pub fn is_live(&self) -> bool {
        self.0.upgrade().is_some_and(|connection| !connection.is_over())
    }

    /// Carries the connection to a server of `route`, and describes that. After an error it is where it was.
    pub fn move_to(&self, route: Route) -> Result<String, String> {
        self.0.upgrade().ok_or("the connection is closed")?.move_to(route)
    }
}
