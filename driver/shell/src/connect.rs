//! Both ends of a connection, as the settings ask for it.

use crate::{
    Choice, Host, Topology,
    link::{self, Route},
    opener, recovery,
};
use mgpipe_pipe::link::Options;
use mgpipe_pipe::{Inbox, Link};
use mgpipe_receiver::{Hosting, Opener, ServeError};
use mgpipe_transport::{
    Gpu, Request,
    os::{Channel, ExitHooks, Os},
};
use std::{path::Path, sync::Arc};

/// Connects a program to a server. The error is one line for the user.
pub fn connect(host: Arc<dyn Host>) -> Result<Link, String> {
    let link = match host.settings().recovers() {
        true => recovery::connect(Arc::clone(&host)),
        false => open_link(Arc::clone(&host), false, None),
    }?;
    watch_process(&*host.os(), &link);
    Ok(match &host.settings().capture {
        Some(path) => mgpipe_pipe::record(link, path),
        None => link,
    })
}

/// The GPUs of the server that a program would get, in the order of their numbers. That takes a short connection.
pub fn list_gpus(host: Arc<dyn Host>) -> Result<Vec<Gpu>, String> {
    let device = open_link(host, true, None)?.device;
    Ok(if device.gpus.is_empty() { vec![device.gpu()] } else { device.gpus })
}

/// Ties a connection to its process: a forked child finds it lost, and its files are completed at exit.
fn watch_process(os: &dyn Os, link: &Link) {
    let inbox = Arc::downgrade(&link.inbox);
    os.in_forked_children(Box::new(move || inbox.upgrade().into_iter().for_each(|inbox| inbox.mark_inherited())));
    let finish = || {
        mgpipe_pipe::finish_recordings();
        link::settle();
    };
    // Each connection may load the host's driver anew.
    os.at_exit(ExitHooks { settle: link::settle, finish });
}

pub(crate) fn open_link(host: Arc<dyn Host>, lists_gpus: bool, inbox: Option<Arc<Inbox>>) -> Result<Link, String> {
    let settings = host.settings();
    let request = Request {
        backend: settings.backend.map_or("", Choice::name).into(),
        device: settings.device.clone().unwrap_or_default(),
        prime: settings.prime.clone().unwrap_or_default(),
        display_gpu: settings.display_gpu.unwrap_or_default(),
        lists_gpus,
        disabled: settings.disabled.clone(),
        program: program_name().unwrap_or_default(),
    };
    let options =
        Options { request, stats: settings.stats.clone().filter(|_| !lists_gpus), barrier: host.barrier(), inbox };
    let route = match (&settings.connect, settings.topology.unwrap_or_default()) {
        (Some(address), _) => return host.dial(address, &options),
        (None, Topology::Monolith) => Route::Monolith(own_opener(Arc::clone(&host))),
        (None, Topology::Inproc) => Route::Inproc(own_opener(Arc::clone(&host))),
        (None, topology @ Topology::Spawn) => {
            Route::Channel { channel: host.spawn_server()?, topology: topology.name().into() }
        }
    };
    link::connect(host.os(), route, &options).map_err(|error| error.to_string())
}

/// For a server that is the program's own.
fn own_opener(host: Arc<dyn Host>) -> Opener {
    Box::new(|request| {
        let mut opened = opener(host)(request)?;
        opened.server.trust_client();
        Ok(opened)
    })
}

fn program_name() -> Option<String> {
    Some(Path::new(&std::env::args_os().next()?).file_name()?.to_string_lossy().into_owned())
}

/// Serves the program that spawned this process, until it leaves. `abandon` ends the process if the device hangs then.
///
/// The program hears of any failure, and tells the user.
pub fn serve(host: Arc<dyn Host>, channel: Box<dyn Channel>, abandon: fn()) -> Result<(), ServeError> {
    mgpipe_receiver::serve(
        host.os(),
        channel,
        own_opener(host),
        Hosting { abandon: Some(abandon), ..Hosting::default() },
    )
}
