//! The system driver, against a client that goes round the client library.

use crate::{choices::Choices, generator::Generator};
use mgpipe_core::record::{self, Payload, Record, TailOf};
use mgpipe_magma::{
    Access,
    client::poll,
    driver::{Config, Driver},
    kernel::{Handle, Kernel, Native},
    protocol::{Id, MESSAGE_BYTES, VERSION, requests, requests::*, responses},
    reference::{Command, Operation, Reference},
};
use std::{
    io::ErrorKind,
    path::Path,
    time::{Duration, Instant},
};
use zerocopy::IntoBytes;

const BUFFER_BYTES: u64 = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(15);
const CONTEXT: Id = Id::new(0, 1);

struct Peer {
    channel: Handle,
    generator: Generator,
    message: Vec<u64>,
    /// The notification channel is kept open, and never read.
    received: Vec<Handle>,
}

impl Peer {
    /// A connection with a context, a semaphore, and a buffer mapped at address zero.
    fn connect(path: &Path) -> Self {
        let (channel, generator) = (Native::dial(path).unwrap(), Generator::new(requests::CALLS));
        let mut peer = Self { channel, generator, message: vec![0; MESSAGE_BYTES / 8], received: Vec::new() };
        let (buffer, access) = (Id::new(1, 1), Access::READ | Access::WRITE);
        peer.call(&Connect { version: VERSION }, ());
        peer.call(&CreateContext { context: CONTEXT, ..Default::default() }, ());
        peer.call(&ImportBuffer { buffer }, ());
        peer.call(&ImportSemaphore { semaphore: Id::new(2, 1), ..Default::default() }, ());
        peer.call(&Map { buffer, address: 0, offset: 0, length: BUFFER_BYTES, access }, ());
        assert!(peer.is_open(), "the driver serves a new client, whatever the last one did");
        peer
    }

    fn call<P: Payload>(&mut self, call: &P, tail: TailOf<'_, P>) {
        let mut words = [0u64; 16];
        let length = record::write(call, tail, words.as_mut_bytes()).unwrap();
        self.send(&words.as_bytes()[..length]);
    }

    /// Sends a message, with a new kernel object if it is an import. A closed channel is noticed later.
    fn send(&mut self, message: &[u8]) {
        let handle = Record::parse(message).ok().and_then(|record| {
            self.generator.observe(&record);
            match record.opcode {
                opcode if opcode == ImportBuffer::INFO.opcode => Native::create_memory(BUFFER_BYTES).ok(),
                opcode if opcode == ImportSemaphore::INFO.opcode => Native::create_event().ok(),
                _ => None,
            }
        });
        let _ = Native::send(&self.channel, message, handle.as_ref());
    }

    /// Waits until the driver has seen everything. It must answer, or say why it has closed the connection.
    fn is_open(&mut self) -> bool {
        self.call(&Flush::default(), ());
        loop {
            poll(&[(&self.channel).into()], Some(Instant::now() + PATIENCE)).expect("the driver answers");
            let (length, handle) = match Native::receive(&self.channel, self.message.as_mut_bytes()) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
                received => received.expect("the driver says why it closes a connection"),
            };
            self.received.extend(handle);
            match Record::parse(&self.message.as_bytes()[..length]).unwrap().opcode {
                opcode if opcode == responses::Flushed::INFO.opcode => return true,
                opcode if opcode == responses::Closed::INFO.opcode => return false,
                _ => {}
            }
        }
    }
}

fn command(choices: &mut Choices) -> Command {
    const NUMBERS: [u64; 8] = [0, 8, 4096, 70_000, BUFFER_BYTES - 4, BUFFER_BYTES, 1 << 47, u64::MAX];
    let [target, source, amount] = [(); 3].map(|()| choices.pick(&NUMBERS));
    Command { target, source, amount, operation: choices.pick(Operation::ALL), ..Command::default() }
}

/// The driver takes any messages, answers each flush or names its reason to close, and serves the next client.
pub fn system_driver(input: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("device");
    let _driver = Driver::start(Reference::default(), &path, Config::default()).unwrap();
    let (choices, mut peer) = (&mut Choices(&input[..input.len().min(512)]), Peer::connect(&path));
    while !choices.is_spent() {
        match choices.below(16) {
            0..11 => {
                let words = peer.generator.invent(choices);
                peer.send(words.as_bytes());
            }
            11..15 => {
                peer.call(&ExecuteInline { context: CONTEXT, ..Default::default() }, command(choices).as_bytes().into())
            }
            _ => peer.send(&[choices.bytes(40), &[0]].concat()),
        }
        if !peer.is_open() {
            peer = Peer::connect(&path);
        }
    }
}
