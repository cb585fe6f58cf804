//! Each end of a link, against a peer that sends what it likes over a byte stream and then hangs up.

use crate::{calls::null_server, choices::Choices, generator::Generator};
use mgpipe_backend::Disabled;
use mgpipe_core::{Handle, calls::Flush, capabilities::Features, events, frame};
use mgpipe_pipe::WaitReason;
use mgpipe_pipe::link::Options;
use mgpipe_posix::{Memfd, Posix};
use mgpipe_receiver::{Hosting, Opened};
use mgpipe_shell::link::Route;
use mgpipe_transport::control::{Heartbeat, Hello, Message, Welcome};
use mgpipe_transport::os::{self, Channel, Os};
use mgpipe_transport::plane::packet::RECORDS;
use mgpipe_transport::{Request, VERSIONS};
use std::{
    any::Any,
    collections::VecDeque,
    io::{self, Read},
    sync::{Arc, Mutex},
    time::Duration,
};
use zerocopy::IntoBytes;

/// A peer that says its piece and listens to nothing.
struct Script(Mutex<VecDeque<u8>>);

impl Channel for Script {
    fn carries_segments(&self) -> bool {
        false
    }

    fn send(&self, _: &[u8], _: Option<&dyn Any>) -> io::Result<()> {
        Ok(())
    }

    fn receive(&self, buffer: &mut [u8], _: &mut Vec<os::Handle>, _: Option<Duration>) -> io::Result<usize> {
        self.0.lock().unwrap().read(buffer)
    }

    fn hang_up(&self) {
        self.0.lock().unwrap().clear();
    }
}

pub fn system() -> Arc<dyn Os> {
    Arc::new(Posix::new(Memfd))
}

pub fn open_null(_: &Request) -> Result<Opened, String> {
    Ok(Opened { backend: "null".into(), server: null_server(Features::all(), 0, Disabled::default()) })
}

pub fn packet(kind: u32, contents: &[u8]) -> Vec<u8> {
    [&frame::header(8 + contents.len() as u32)[..], [kind, 0].as_bytes(), contents].concat()
}

pub fn message<M: Message>(message: &M) -> Vec<u8> {
    packet(M::KIND, &message.encode())
}

pub fn hello() -> Vec<u8> {
    message(&Hello::new(Request::default(), false))
}

/// A server takes any bytes as a client's frames, hello and records, and returns.
pub fn handshake(input: &[u8]) {
    let channel = Box::new(Script(Mutex::new(input.to_vec().into())));
    let _ = mgpipe_receiver::serve(system(), channel, Box::new(open_null), Hosting::default());
}

/// A client takes a damaged welcome and any events, and ends up lost with every wait over.
pub fn client(input: &[u8]) {
    let choices = &mut Choices(input);
    let welcome = Welcome::to(open_null(&Request::default()).unwrap().device("fuzz"), *VERSIONS.end());
    let mut script = [message(&welcome), message(&Heartbeat { is_answer: true })].concat();
    let damage: Vec<_> =
        (0..choices.pick(&[0, 0, 1, 4])).map(|_| (choices.number(2) as usize, choices.number(1) as u8)).collect();
    let mut generator = Generator::new(events::CALLS);
    while !choices.is_spent() {
        script.extend(match choices.once_in(32) {
            true => packet(choices.below(24) as u32, choices.run()),
            false => packet(RECORDS, generator.invent(choices).as_bytes()),
        });
    }
    for (place, byte) in damage {
        let place = place % script.len();
        script[place] = byte;
    }

    let route = Route::Channel { channel: Box::new(Script(Mutex::new(script.into()))), topology: "script".into() };
    let Ok(mut link) = mgpipe_shell::link::connect(system(), route, &Options::default()) else { return };
    let reply = link.inbox.expect_reply(16);
    link.inbox.expect_query(Handle::new(0, 1));
    link.pipe.flush(&Flush { serial: 1 });
    link.waiter.wait(WaitReason::RoundTrip, None, &|| false);
    assert!(link.inbox.is_lost());
    assert!(link.inbox.take_reply(reply).is_none_or(|bytes| bytes.len() == 16));
}
