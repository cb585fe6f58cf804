//! Both ends of a connection, as the settings ask for it.

use crate::{Choice, Host, Topology, opener};
use mgpipe_link::{Hosting, Options, Request, Route, ServeError, os::Channel};
use mgpipe_pipe::Link;
use std::{path::Path, sync::Arc};

/// Connects a program to a server. The error is one line for the user.
pub fn connect(host: Arc<dyn Host>) -> Result<Link, String> {
    let link = open_link(Arc::clone(&host))?;
    Ok(match &host.settings().capture {
        Some(path) => mgpipe_capture::record(link, path),
        None => link,
    })
}

fn open_link(host: Arc<dyn Host>) -> Result<Link, String> {
    let settings = host.settings();
    let request = Request {
        backend: settings.backend.map_or("", Choice::name).into(),
        disabled: settings.disabled.clone(),
        program: program_name().unwrap_or_default(),
    };
    let options = Options { request, stats: settings.stats.clone(), barrier: host.barrier() };
    let route = match (&settings.connect, settings.topology.unwrap_or_default()) {
        (Some(address), _) => return host.dial(address, &options),
        (None, Topology::Monolith) => Route::Monolith(opener(Arc::clone(&host))),
        (None, Topology::Inproc) => Route::Inproc(opener(Arc::clone(&host))),
        (None, topology @ Topology::Spawn) => {
            Route::Channel { channel: host.spawn_server()?, topology: topology.name().into() }
        }
    };
    mgpipe_link::connect(host.os(), route, &options).map_err(|error| error.to_string())
}

fn program_name() -> Option<String> {
    Some(Path::new(&std::env::args_os().next()?).file_name()?.to_string_lossy().into_owned())
}

/// Serves the program that spawned this process, until it leaves. `abandon` ends the process if the device hangs then.
///
/// The program hears of any failure, and tells the user.
pub fn serve(host: Arc<dyn Host>, channel: Box<dyn Channel>, abandon: fn()) -> Result<(), ServeError> {
    mgpipe_link::serve(host.os(), channel, opener(host), Hosting { abandon: Some(abandon), ..Hosting::default() })
}
