//! `mgpipe serve`, `status` and `run --connect`, with clients that speak the pipe directly.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::{fs, thread};

use mgpipe_core::calls::{CreateBuffer, DestroyBuffer, ReadBuffer, WriteBuffer};
use mgpipe_core::{Handle, resource::BufferRange};
use mgpipe_pipe::link::Options;
use mgpipe_pipe::{Link, WaitReason};
use mgpipe_posix::{Memfd, Posix, Socket};
use mgpipe_remote::Remote;
use mgpipe_scenarios::serve::Serve;
use mgpipe_shell::link::Route;
use mgpipe_transport::Request;
use serde_json::Value;
use tempfile::TempDir;

const MGPIPE: &str = env!("CARGO_BIN_EXE_mgpipe");
/// The length of the gate's challenge.
const CHALLENGE_BYTES: usize = 45;

struct Site {
    server: Serve,
    folder: TempDir,
}

impl Site {
    fn new(options: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { server: Self::serve(&folder, options), folder }
    }

    fn serve(folder: &TempDir, options: &[&str]) -> Serve {
        let mut command = Command::new(MGPIPE);
        command.arg("serve").args(options).env("MGPIPE_CACHE", "off").env("MGPIPE_LOG", "off").env("DISPLAY", ":99");
        Serve::start(&mut command, folder.path())
    }

    fn remote(&self, address: &str) -> Remote {
        Remote { address: address.parse().unwrap(), token_file: Some(self.server.token_file.clone()) }
    }

    fn client(&self, address: &str) -> Link {
        let route = Route::Channel { channel: self.remote(address).dial().unwrap(), topology: String::new() };
        let request = Request { backend: "gles".into(), program: "tester".into(), ..Request::default() };
        mgpipe_shell::link::connect(Arc::new(Posix::new(Memfd)), route, &Options { request, ..Options::default() })
            .unwrap()
    }

    fn stranger(&self) -> TcpStream {
        let mut stream = TcpStream::connect(self.server.tcp.trim_start_matches("tcp://")).unwrap();
        stream.read_exact(&mut [0; CHALLENGE_BYTES]).unwrap();
        stream
    }

    fn mgpipe(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(MGPIPE);
        command.args(arguments).env("XDG_RUNTIME_DIR", self.folder.path()).current_dir(&self.folder);
        command
    }

    /// The one line with which the command fails.
    fn complaint(&self, arguments: &[&str]) -> String {
        let output = self.mgpipe(arguments).output().unwrap();
        let text = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && text.lines().count() == 1, "{arguments:?}: {text}");
        text
    }

    /// The server's clients, once `is_settled` holds of them.
    fn clients(&self, is_settled: impl Fn(&[Value]) -> bool) -> Vec<Value> {
        for _ in 0..600 {
            let status = serde_json::json!(self.remote(&self.server.unix).status().unwrap());
            match status["clients"].as_array().unwrap() {
                clients if is_settled(clients) => return clients.clone(),
                _ => thread::sleep(std::time::Duration::from_millis(100)),
            }
        }
        panic!("the status never settled");
    }
}

/// Whether bytes go to the device and come back.
fn works(link: &mut Link, generation: u32) -> bool {
    let (buffer, reply) = (Handle::new(0, generation), link.inbox.expect_reply(4));
    link.pipe.create_buffer(&CreateBuffer { buffer, size: 4, ..Default::default() });
    link.pipe.write_buffer(&WriteBuffer { buffer, ..Default::default() }, b"pipe"[..].into());
    link.pipe.read_buffer(&ReadBuffer { range: BufferRange { buffer, offset: 0, size: 4 }, reply: reply.slot() });
    link.pipe.destroy_buffer(&DestroyBuffer { buffer });
    link.waiter.wait(WaitReason::RoundTrip, None, &|| link.inbox.is_answered(&reply));
    link.inbox.take_reply(reply).is_some_and(|bytes| bytes == b"pipe")
}

fn await_loss(link: &Link) -> String {
    assert!(!link.waiter.wait(WaitReason::Fence, None, &|| false));
    std::iter::repeat_with(|| link.inbox.loss()).flatten().next().unwrap().reason
}

/// An address at which `serve` is given one connection.
fn mock(serve: impl FnOnce(TcpStream) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("tcp://{}", listener.local_addr().unwrap());
    thread::spawn(move || serve(listener.accept().unwrap().0));
    address
}

#[test]
fn each_refusal_is_one_line_with_its_remedy() {
    let site = Site::new(&["--max-clients", "1"]);
    fs::write(site.folder.path().join("wrong"), "not the token").unwrap();
    let future = [&b"MGPG\x90\0\0\0\x91\0\0\0"[..], &[1; 33]].concat();
    let future = mock(move |mut client| client.write_all(&future).unwrap());
    let plain = [&b"MGPG\x01\0\0\0\x01\0\0\0"[..], &[0; 33]].concat();
    let plain = mock(move |mut client| client.write_all(&plain).unwrap());
    let other_service = mock(|mut client| client.write_all(b"220 mail is ready\r\n").unwrap());
    let (unix, tcp) = (&*site.server.unix, &*site.server.tcp);
    let _only_client = site.client(unix);
    for (options, words) in [
        (&["unix:absent"][..], "start one with `mgpipe serve --listen unix:absent`"),
        (&[tcp], "needs a token"),
        (&[tcp, "--token-file", "absent"], "copy it from the server"),
        (&[tcp, "--token-file", "wrong"], "refused the token"),
        (&[tcp, "--token-file", "token"], "--max-clients"),
        (&[unix], "--max-clients"),
        (&[&future], "versions 144 to 145, and this client 1 to"),
        (&[&plain, "--token-file", "token"], "does not encrypt"),
        (&[&other_service], "check the address"),
        (&["localhost"], "unix:PATH, tcp://HOST:PORT or msd:PATH"),
    ] {
        let line = site.complaint(&[&["run", "--connect"], options, &["--", "true"]].concat());
        assert!(line.contains(words), "{line}");
    }
    for (address, words) in
        [("tcp://127.0.0.1:0", "--token-file"), (unix, "another server"), ("unix:wrong", "not a socket")]
    {
        let line = site.complaint(&["serve", "--listen", address]);
        assert!(line.contains(words), "{line}");
    }
}

#[test]
fn a_stale_socket_is_replaced_and_sigterm_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("gpu socket");
    drop(UnixListener::bind(&socket).unwrap());
    let mut site = Site { server: Site::serve(&folder, &[]), folder };
    for private in [&socket, &site.server.token_file] {
        assert_eq!(fs::metadata(private).unwrap().permissions().mode() & 0o777, 0o600);
    }
    let client = site.client(&site.server.unix);
    let worker = format!("/proc/{}", site.clients(|_| true)[0]["process"]);

    assert!(site.server.stop().success());
    assert_eq!(await_loss(&client), "the server has gone");
    assert!(!socket.exists() && !fs::exists(worker).unwrap());
    assert_eq!(fs::read_dir(site.folder.path().join("mgpipe")).unwrap().count(), 0);
    assert!(site.complaint(&["status"]).contains("no server"));
}

#[test]
fn each_client_has_a_confined_process_whose_crash_is_its_own() {
    let site = Site::new(&[]);
    let [victim, mut survivor] = [&site.server.unix, &site.server.tcp].map(|address| site.client(address));
    let worker = site.clients(|_| true)[0]["process"].as_i64().unwrap();
    let about = |name: &str| String::from_utf8_lossy(&fs::read(format!("/proc/{worker}/{name}")).unwrap()).into_owned();
    assert!(about("status").contains("NoNewPrivs:\t1"));
    assert!(about("limits").lines().any(|line| line.starts_with("Max data size") && !line.contains("unlimited")));
    assert!(!about("environ").contains("DISPLAY="));
    let targets = fs::read_dir(format!("/proc/{worker}/fd")).unwrap().flatten().skip(3);
    let is_socket =
        |entry: &fs::DirEntry| fs::read_link(entry.path()).unwrap().to_string_lossy().starts_with("socket:");
    assert_eq!(targets.filter(is_socket).count(), 2, "one to its client, and one to the listener");

    // SAFETY: the call takes no pointer, and the process is a child of this test's server.
    unsafe { libc::kill(worker as i32, libc::SIGKILL) };
    assert_eq!(await_loss(&victim), "the server has gone");
    assert!(works(&mut survivor, 1));
    site.clients(|clients| clients.len() == 1);
}

#[test]
fn status_shows_frames_memory_and_traffic() {
    let site = Site::new(&[]);
    let mut client = site.client(&site.server.tcp);
    (0..7).for_each(|_| client.pipe.end_frame());
    assert!(works(&mut client, 1));
    let listed = site.clients(|clients| clients[0]["frames"] == 7).remove(0);
    assert_eq!([&listed["program"], &listed["backend"]], ["tester", "gles"]);
    assert!(
        listed["memory_bytes"].as_u64() > Some(1 << 20) && listed["traffic_bytes"].as_u64() > Some(100),
        "{listed}"
    );

    let table = String::from_utf8(site.mgpipe(&["status"]).output().unwrap().stdout).unwrap();
    assert!(table.contains("1 of 64 clients") && table.contains("tester"), "{table}");
    let json = site.mgpipe(&["status", "--json", "--connect", &site.server.tcp, "--token-file", "token"]).output();
    let json: Value = serde_json::from_slice(&json.unwrap().stdout).unwrap();
    assert_eq!(json[0]["clients"][0]["frames"], 7);
}

#[test]
fn strangers_get_no_process_and_shut_nobody_out() {
    let site = Site::new(&[]);
    let descriptors = || fs::read_dir(format!("/proc/{}/fd", site.server.id())).unwrap().count();
    let at_first = descriptors();
    let mut strangers: Vec<_> = (0..200).map(|_| site.stranger()).collect();
    for bytes in [&b"GET / HTTP/1.1\r\n"[..], b"MGPG\0", &b"MGPG\0".repeat(2000)] {
        strangers.push(site.stranger());
        strangers.last().unwrap().write_all(bytes).unwrap();
    }
    let mut client = site.client(&site.server.tcp);
    assert!(works(&mut client, 1));
    for mut stranger in strangers {
        assert_eq!(stranger.read(&mut [0]).unwrap_or(0), 0, "it is dropped with no verdict");
    }
    assert_eq!(descriptors(), at_first + 1, "only the one client's process remains");

    let garbage = site.remote(&site.server.tcp).dial().unwrap();
    garbage.send(&[0xff; 100], None).unwrap();
    assert_eq!(garbage.receive(&mut [0], &mut Vec::new(), None).unwrap(), 0);
    assert!(works(&mut client, 2));
}

/// Copies until `from` ends, and gives what crossed.
fn relay(mut from: &TcpStream, mut to: &TcpStream) -> Vec<u8> {
    let (mut crossed, mut bytes) = (Vec::new(), [0; 4096]);
    while let Ok(count @ 1..) = from.read(&mut bytes) {
        crossed.extend(&bytes[..count]);
        let _ = to.write_all(&bytes[..count]);
    }
    let _ = to.shutdown(Shutdown::Both);
    crossed
}

#[test]
fn a_relay_on_loopback_sees_nothing_in_the_clear() {
    let site = Site::new(&[]);
    let server = TcpStream::connect(site.server.tcp.trim_start_matches("tcp://")).unwrap();
    let (report, recordings) = mpsc::channel();
    let address = mock(move |client| {
        thread::scope(|scope| {
            scope.spawn(|| report.send(relay(&client, &server)));
            report.send(relay(&server, &client)).unwrap();
        });
    });
    assert!(works(&mut site.client(&address), 1));
    for crossed in [recordings.recv().unwrap(), recordings.recv().unwrap()] {
        assert!(crossed.len() > 300, "the connection went through the relay");
        for secret in ["tester", "gles", "pipe", "MGPF"] {
            assert!(!crossed.windows(secret.len()).any(|bytes| bytes == secret.as_bytes()), "{secret} is in the clear");
        }
    }
}

#[test]
fn a_client_that_does_not_encrypt_is_told_so() {
    let site = Site::new(&[]);
    let mut stream = TcpStream::connect(site.server.tcp.trim_start_matches("tcp://")).unwrap();
    let mut challenge = [0; CHALLENGE_BYTES];
    stream.read_exact(&mut challenge).unwrap();
    let token = fs::read_to_string(&site.server.token_file).unwrap();
    let key = blake3::derive_key("mgpipe token, version 1", token.trim().as_bytes());
    let proof = blake3::keyed_hash(&blake3::derive_key("mgpipe gate, version 1", &key), &challenge[13..]);
    stream.write_all(&[&b"MGPG\0"[..], proof.as_bytes()].concat()).unwrap();
    stream.read_exact(&mut [0]).unwrap();

    let route = Route::Channel { channel: Box::new(Socket::from(stream)), topology: String::new() };
    let error = mgpipe_shell::link::connect(Arc::new(Posix::new(Memfd)), route, &Options::default()).err().unwrap();
    assert!(error.to_string().contains("refused the connection: the client does not encrypt"), "{error}");
}

#[test]
fn a_silent_link_is_lost_and_a_silent_client_is_not() {
    let site = Site::new(&[]);
    let mut idle = site.client(&site.server.tcp);
    let server = TcpStream::connect(site.server.tcp.trim_start_matches("tcp://")).unwrap();
    let is_cut = Arc::new(std::sync::atomic::AtomicBool::new(false));
    let relay_is_cut = is_cut.clone();
    let relay = mock(move |client| {
        thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &client, &mut &server));
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = (&server).read(&mut bytes) {
                if !relay_is_cut.load(std::sync::atomic::Ordering::Relaxed) {
                    (&client).write_all(&bytes[..count]).unwrap();
                }
            }
        });
    });
    let mut relayed = site.client(&relay);
    assert!(works(&mut relayed, 1));
    is_cut.store(true, std::sync::atomic::Ordering::Relaxed);
    assert_eq!(await_loss(&relayed), "the link to the server is cut");
    assert!(works(&mut idle, 1));
}

#[test]
fn a_socket_from_systemd_is_served() {
    let site = Site::new(&[]);
    let path = site.folder.path().join("activated");
    let script = r#"LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" serve 3<&0 </dev/null >/dev/null"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", script, MGPIPE]).env("XDG_RUNTIME_DIR", site.folder.path()).env("MGPIPE_CACHE", "off");
    let mut activated = shell.stdin(OwnedFd::from(UnixListener::bind(&path).unwrap())).spawn().unwrap();
    let works = works(&mut site.client(&format!("unix:{}", path.display())), 1);
    activated.kill().unwrap();
    activated.wait().unwrap();
    assert!(works);
}
