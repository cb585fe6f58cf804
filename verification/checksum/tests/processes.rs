//! The driver across two processes, on shared memory and on a byte stream.

use mgpipe_checksum::{client::Client, protocol::PROTOCOL};
use mgpipe_posix::{Memfd, Posix, Socket};
use mgpipe_transport::{
    Protocol, Request,
    client::{self, BadNews, Listener, Mailbox},
    os::Channel,
    plane::memory::Memory,
};
use std::{
    io::Write,
    net::{TcpListener, TcpStream},
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::{Child, Command, Stdio},
    sync::Arc,
};
use xxhash_rust::xxh3::xxh3_64;

const CHECKSUM: &str = env!("CARGO_BIN_EXE_checksum");

fn start(shares_memory: bool) -> (Child, Box<dyn Channel>) {
    let (near, far): (Socket, OwnedFd) = if shares_memory {
        UnixStream::pair().map(|(near, far)| (near.into(), far.into())).unwrap()
    } else {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let near = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        (near.into(), listener.accept().unwrap().0.into())
    };
    (Command::new(CHECKSUM).arg("--serve").stdin(far).stderr(Stdio::null()).spawn().unwrap(), Box::new(near))
}

/// Gives whether the server's process then succeeds.
fn on_each_plane(test: impl Fn(&mut Client, &mut Child)) -> [bool; 2] {
    [true, false].map(|shares_memory| {
        let (mut server, channel) = start(shares_memory);
        let mut client = Client::connect(channel).unwrap();
        assert_eq!((&*client.welcome.device, client.welcome.shares_memory), ("XXH3", shares_memory));
        test(&mut client, &mut server);
        drop(client);
        server.wait().unwrap().success()
    })
}

#[test]
fn calls_replies_events_and_progress_cross() {
    // More than the staging area holds at once.
    let long = (0..251).collect::<Vec<u8>>().repeat(80_000);
    let left_well = on_each_plane(|client, _| {
        let [first, second] = [(); 2].map(|()| client.create().unwrap());
        assert_eq!((client.read(first), client.loss()), (None, None));
        client.feed(first, b"hello, ");
        client.feed(second, &long);
        client.feed(first, b"world");
        assert_eq!(
            [first, second].map(|sum| client.read(sum)),
            [b"hello, world", &long[..]].map(|it| Some(xxh3_64(it)))
        );
        assert_eq!(client.finish(), Some(0));
        client.destroy(first);
        client.destroy(second);
        assert_eq!(client.finish(), Some(12 + long.len() as u64));
    });
    assert_eq!(left_well, [true; 2]);
}

#[test]
fn a_bad_call_ends_the_connection_with_its_reason() {
    let left_well = on_each_plane(|client, _| {
        let sum = client.create().unwrap();
        client.destroy(sum);
        assert_eq!(client.read(sum), None);
        let loss = client.loss().unwrap();
        assert!(loss.by_fault && loss.reason.to_lowercase().contains("sum"), "{loss:?}");
    });
    assert_eq!(left_well, [false; 2]);
}

#[test]
fn a_dead_server_ends_each_wait() {
    on_each_plane(|client, server| {
        server.kill().and_then(|()| server.wait()).unwrap();
        assert_eq!(client.finish(), None);
        assert!(!client.loss().unwrap().by_fault);
    });
}

#[test]
fn another_protocol_or_version_is_refused_by_name() {
    struct Deaf(Mailbox);

    impl Listener for Deaf {
        fn mailbox(&self) -> &Mailbox {
            &self.0
        }

        fn hear(&self, _: &[u8]) -> Result<(), BadNews> {
            Err("no event is expected".into())
        }
    }

    for (protocol, words) in [
        (Protocol::GRAPHICS, "the server speaks the checksum protocol, and the client the graphics protocol"),
        (Protocol { versions: 2..=3, ..PROTOCOL }, "the server speaks protocol versions 1 to 1, and the client 2 to 3"),
    ] {
        let ((mut server, channel), memory) = (start(true), Memory::create(Arc::new(Posix::new(Memfd))).unwrap());
        let refusal = client::connect(&protocol, Request::default(), channel, memory, Deaf(Mailbox::default())).err();
        assert!(refusal.as_ref().is_some_and(|refusal| refusal.to_string().contains(words)), "{refusal:?}");
        assert!(!server.wait().unwrap().success());
    }
}

#[test]
fn the_command_starts_its_own_server() {
    let mut command = Command::new(CHECKSUM).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    command.stdin.take().unwrap().write_all(b"hello").unwrap();
    assert_eq!(command.wait_with_output().unwrap().stdout, format!("{:016x}\n", xxh3_64(b"hello")).as_bytes());
}
