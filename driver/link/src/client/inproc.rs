//! A server on a thread of the program's own process.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::time::Duration;

use mgpipe_pipe::Link;

use super::encoder::{Encoder, Plane};
use super::receiver::Receiver;
use super::{ClientEnd, ConnectError};
use crate::control::Request;
use crate::plane::blobs::{Blobs, Hatch, Way};
use crate::server::{self, Opener};

/// How long an exiting process waits for a server's thread to come out of the device.
const FAREWELL: Duration = Duration::from_secs(3);

/// Each server's client, and a channel that closes as its thread ends.
static SERVERS: Mutex<Vec<(Weak<Receiver>, mpsc::Receiver<()>)>> = Mutex::new(Vec::new());

pub fn connect(end: ClientEnd, open: Opener, request: Request) -> Result<Link, ConnectError> {
    let receiver = Receiver::on_ring(end, None);
    let ((welcome, welcomed), (running, is_running)) = (mpsc::channel(), mpsc::channel());
    let client = receiver.clone();
    let serve = move || {
        let _running = running;
        let mut opened = match open(&request) {
            Ok(opened) => opened,
            Err(reason) => return drop(welcome.send(Err(reason))),
        };
        let hatch = Hatch::open(&mut opened.server);
        let _ = welcome.send(Ok((opened.device("inproc"), hatch)));
        let serve = || server::serve_memory(opened.server, &client.end.memory, &Default::default());
        match catch_unwind(AssertUnwindSafe(serve)) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => client.lose(error.is_clients(), error.to_string()),
            Err(_) => client.lose(false, "the server's thread failed".into()),
        }
    };
    let thread = receiver.end.memory.os.spawn_thread("mgpipe-server", Box::new(serve))?;
    let opened = welcomed.recv().unwrap_or_else(|_| Err("the server's thread failed".into()));
    let (device, hatch) = opened.map_err(ConnectError::Backend)?;

    let mut servers = crate::lock(&SERVERS);
    servers.retain(|(client, _)| client.strong_count() != 0);
    servers.push((Arc::downgrade(&receiver), is_running));
    Ok(Encoder::link(receiver, Plane::Shared(Blobs::new(Way::Hatch(hatch))), thread, device))
}

/// Stops every server's thread, which would otherwise be inside the host's driver while that is being taken down.
pub fn stop_servers() {
    // A forked child may have inherited the lock held, and has none of the threads.
    let Ok(servers) = SERVERS.try_lock() else { return };
    for (client, is_running) in &*servers {
        if let Some(client) = client.upgrade().filter(|client| !client.end.is_inherited()) {
            client.close();
            let _ = is_running.recv_timeout(FAREWELL);
        }
    }
}
