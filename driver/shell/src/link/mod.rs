//! Joins a client to a server: directly, over shared memory or over a byte stream.

mod inproc;
mod monolith;

use std::sync::Arc;

use mgpipe_pipe::Link;
use mgpipe_pipe::link::{self, ClientEnd, ConnectError, Options};
use mgpipe_receiver::Opener;
use mgpipe_transport::os::{Channel, Os};

/// Where the server runs.
pub enum Route {
    /// On the calling thread.
    Monolith(Opener),
    /// On a thread of its own.
    Inproc(Opener),
    /// In a process that calls [`serve`](mgpipe_receiver::serve). Shared memory is used if it can be handed over.
    Channel {
        /// The way to that process.
        channel: Box<dyn Channel>,
        /// The topology's name, for display.
        topology: String,
    },
}

/// Opens a connection. Dropping its pipe ends it, and the server then frees everything.
pub fn connect(os: Arc<dyn Os>, route: Route, options: &Options) -> Result<Link, ConnectError> {
    mgpipe_files::panics::watch();
    let end = ClientEnd::new(os, options)?;
    match route {
        Route::Monolith(open) => monolith::connect(end, open, options),
        Route::Inproc(open) => inproc::connect(end, open, options.request.clone()),
        Route::Channel { channel, topology } => link::connect(end, channel, topology, options.request.clone()),
    }
}

/// Lets any servers' and workers' threads finish their work, and writes the statistics if they were asked for.
pub(crate) fn settle() {
    inproc::drain_servers();
    mgpipe_workers::settle();
    link::write_report();
}
