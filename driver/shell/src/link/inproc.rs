//! A server on a thread of the program's own process.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::time::{Duration, Instant};

use mgpipe_pipe::Link;
use mgpipe_pipe::link::{Blobs, ClientEnd, ConnectError, Encoder, Receiver, Way};
use mgpipe_receiver::{Activity, Opener, serve_memory};
use mgpipe_transport::{Request, client::Sender, lock};

/// How long an exiting process waits for a server's thread to come out of the device.
const FAREWELL: Duration = Duration::from_secs(3);
const NAP: Duration = Duration::from_micros(200);

/// Each server's client, and what it is doing.
static SERVERS: Mutex<Vec<(Weak<Receiver>, Weak<Activity>)>> = Mutex::new(Vec::new());

pub fn connect(end: ClientEnd, open: Opener, request: Request) -> Result<Link, ConnectError> {
    let memory = end.memory.clone();
    let receiver = Receiver::on_ring(end, memory, None);
    let (welcome, welcomed) = mpsc::channel();
    let (client, activity) = (receiver.clone(), Arc::<Activity>::default());
    let watched = Arc::downgrade(&activity);
    let serve = move || {
        let mut opened = match open(&request) {
            Ok(opened) => opened,
            Err(reason) => return drop(welcome.send(Err(reason))),
        };
        let (blobs, receiver) = (opened.accept_blobs(), client.clone());
        opened
            .server
            .return_descriptors(Box::new(move |slot, file| receiver.deliver_handle(slot, Box::new(file)).is_ok()));
        let _ = welcome.send(Ok((opened.device("inproc"), blobs)));
        let serve = || serve_memory(opened.server, &client.memory, &activity);
        match catch_unwind(AssertUnwindSafe(serve)) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => client.lose(error.is_clients(), error.to_string()),
            Err(_) => client.lose(false, "the server's thread failed".into()),
        }
    };
    let thread = receiver.memory.os.spawn_thread("mgpipe-server", Box::new(serve))?;
    let opened = welcomed.recv().unwrap_or_else(|_| Err("the server's thread failed".into()));
    let (device, blobs) = opened.map_err(ConnectError::Backend)?;

    let mut servers = lock(&SERVERS);
    servers.retain(|(client, _)| client.strong_count() != 0);
    servers.push((Arc::downgrade(&receiver), watched));
    Ok(Encoder::link(Sender::new(receiver, thread, true), Some(Blobs::new(Way::Queue(blobs))), None, device))
}

/// Waits for every server's thread to run out of work, so that it is not inside the host's driver while that is being
/// taken down. It stays ready for more, since the program's exit handlers may yet draw.
pub fn drain_servers() {
    // A forked child may have inherited the lock held, and has none of the threads.
    let Ok(servers) = SERVERS.try_lock() else { return };
    let deadline = Instant::now() + FAREWELL;
    for (client, activity) in &*servers {
        let (Some(client), Some(activity)) = (client.upgrade(), activity.upgrade()) else { continue };
        let ClientEnd { memory, inbox, .. } = &client.listener;
        activity.is_draining.store(true, Ordering::Release);
        let is_working = || !client.is_inherited() && activity.is_draining.load(Ordering::Acquire);
        while is_working() && !inbox.is_lost() && Instant::now() < deadline {
            memory.ring(&memory.commands.filled);
            std::thread::sleep(NAP);
            client.take_in();
        }
    }
}
