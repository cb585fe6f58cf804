//! Connections that outlive their servers, and moving them.

use crate::{Host, Settings, Topology, connect::open_link};
use mgpipe_pipe::Link;
use mgpipe_recovery::{Keeping, Mover, Route};
use mgpipe_transport::lock;
use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

/// How long a program waits for a listening server to come back.
const RECONNECTING: Duration = Duration::from_secs(20);
/// How long it goes on starting servers of its own that fail at once, as they may while a GPU is being reset.
const RESPAWNING: Duration = Duration::from_secs(5);

/// A connection, with the settings of its present server.
type Movable = (Mover, Mutex<Settings>);

static MOVABLE: Mutex<Vec<Arc<Movable>>> = Mutex::new(Vec::new());

impl Settings {
    /// Whether the server is in another process, and is to be replaced if it is lost.
    pub fn recovers(&self) -> bool {
        self.recover != Some(false) && (self.connect.is_some() || self.topology == Some(Topology::Spawn))
    }
}

fn route(host: Arc<dyn Host>, capture: Option<PathBuf>) -> Route {
    let patience = if host.settings().connect.is_some() { RECONNECTING } else { RESPAWNING };
    Route { dial: Box::new(move |inbox| open_link(Arc::clone(&host), false, Some(inbox))), patience, capture }
}

pub(crate) fn connect(host: Arc<dyn Host>) -> Result<Link, String> {
    // A temporary folder is often in memory.
    let folders = host.cache_folder().into_iter().chain(["/var/tmp".into(), std::env::temp_dir()]).collect();
    let settings = Mutex::new(host.settings().clone());
    let keeping = Keeping { folders, ..Keeping::default() };
    let (link, mover) = mgpipe_recovery::connect(host.os(), route(host, None), keeping)?;
    let mut movable = lock(&MOVABLE);
    movable.retain(|entry| entry.0.is_live());
    movable.push(Arc::new((mover, settings)));
    Ok(link)
}

/// Carries each of this process's connections to the server of the host that `target` makes from its present settings,
/// and says for each where it is now, or why it has not moved. That server's calls are recorded to `capture`.
pub fn move_connections(
    target: impl Fn(Settings) -> Arc<dyn Host>,
    capture: Option<PathBuf>,
) -> Vec<Result<String, String>> {
    let live: Vec<_> = lock(&MOVABLE).iter().filter(|entry| entry.0.is_live()).cloned().collect();
    let carry = |(mover, settings): &Movable| {
        let mut settings = lock(settings);
        let host = target(settings.clone());
        mover.move_to(route(Arc::clone(&host), capture.clone())).inspect(|_| *settings = host.settings().clone())
    };
    live.iter().map(|entry| carry(entry)).collect()
}
