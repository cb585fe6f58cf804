//! The msd that carries the pipe, simulated on the null back end.
//!
//! An input is a run of choices, then records, as for [`calls`](super::calls). The choices also cut the records into
//! jobs, move their bytes to GPU addresses, and act between jobs.

use super::{
    magma::{BUFFER, BUFFER_BYTES, Peer, TIMES},
    open_null,
};
use crate::{
    choices::Choices,
    generator::{Generator, Words, assemble},
    seeds::split_records,
};
use mgpipe_core::{
    calls::CALLS,
    record::{Header, Payload, Record, Staged, TailShape},
};
use mgpipe_magma::{
    Access, Priority,
    driver::{Config, Simulation},
    protocol::{Item, VERSION, requests::*},
};
use mgpipe_magma_pipe::{PipeMsd, setup};
use mgpipe_transport::{
    Request,
    control::{Hello, Message},
};
use std::time::Duration;
use zerocopy::IntoBytes;

/// Commands lie in the first half of the client's buffer, then staged bytes, then answers.
const STAGING: u64 = BUFFER_BYTES / 2;
const REPLIES: u64 = BUFFER_BYTES / 4 * 3;
/// Enough for a scenario's objects and first frames. The `server` target goes deeper into the calls themselves.
const RECORDS: usize = 200;

fn greeting() -> Words {
    let hello = Hello::new(Request::default(), true).encode();
    assemble(setup::Greet::INFO.opcode, &[setup::Greet::default().as_bytes(), &hello].concat())
}

struct Client {
    peer: Peer,
    /// The job being gathered, and where it will lie.
    job: Vec<u8>,
    start: u64,
}

impl Client {
    fn connect(driver: &mut Simulation, is_polite: bool) -> Self {
        let reply_area = assemble(setup::SetReplyArea::INFO.opcode, REPLIES.as_bytes());
        let job = if is_polite { [greeting(), reply_area].concat().as_bytes().to_vec() } else { Vec::new() };
        Self { peer: Peer::connect(driver, 1, VERSION), job, start: 0 }
    }

    /// Adds a record, with its bytes moved to `address` if it has such a tail.
    fn append_staged(&mut self, record: &Record<'_>, address: u64) -> Option<()> {
        let call = CALLS.iter().find(|call| call.opcode == record.opcode && matches!(call.tail, TailShape::Bytes))?;
        let (payload, bytes) = record.body.split_at_checked(call.payload.size())?;
        let _outside = self.peer.memory.write(address, bytes);
        let staged = Staged { segment: (address >> 32) as u32, offset: address as u32, length: bytes.len() as u32 };
        let header = Header::new(record.opcode, payload.len() + size_of::<Staged>(), true);
        self.job.extend([header.as_bytes(), payload, staged.as_bytes(), &[0; 8][..header.padding.into()]].concat());
        Some(())
    }

    /// Submits the job as two command buffers, cut after `first` bytes.
    fn submit(&mut self, driver: &mut Simulation, first: u64) {
        let (job, start) = (std::mem::take(&mut self.job), self.start);
        let _too_long = self.peer.memory.write(start, &job[..]);
        let (length, first) = (job.len() as u64, first.min(job.len() as u64));
        let items = [(start, first), (start + first, length - first)].map(|(start, length)| Item {
            id: BUFFER,
            start,
            length,
            ..Item::default()
        });
        driver.call(&self.peer.channel, &Execute { context: self.peer.context }, &items, None);
        self.start = (start + length) % (STAGING / 2);
        driver.pass(Duration::ZERO);
    }

    fn act(&mut self, driver: &mut Simulation, choices: &mut Choices) {
        let channel = &self.peer.channel;
        match choices.below(8) {
            0 => driver.pass(choices.pick(&TIMES)),
            1 => self.job.extend(Generator::new(setup::CALLS).invent(choices).as_bytes()),
            2 => self.peer.switch_context(driver, choices.pick(&[Priority::Medium, Priority::Low]), 0),
            3 => {
                let access = choices.pick(&[Access::READ | Access::WRITE, Access::READ, Access::WRITE]);
                let length = choices.pick(&[BUFFER_BYTES, STAGING]);
                driver.call(channel, &Unmap { address: 0 }, (), None);
                driver.call(channel, &Map { buffer: BUFFER, address: 0, offset: 0, length, access }, (), None);
            }
            4 => self.peer.memory.write(choices.number(1), choices.bytes(8)).unwrap(),
            5 => self.job.extend(greeting().as_bytes()),
            6 => while self.peer.channel.receive_notification().is_some() {},
            _ => self.peer.submit(driver, choices.bytes(40)),
        }
    }
}

/// The msd takes any jobs, names its reason to end a client, and serves another client throughout.
pub fn serve(input: &[u8]) {
    let mut input = Choices(input);
    let choices = &mut Choices(input.run());
    let msd = PipeMsd::simulated(|| Box::new(open_null));
    let driver = &mut Simulation::new(msd, Config::default()).unwrap();
    let (bystander, mut generator) = (Peer::connect(driver, 2, VERSION), Generator::new(CALLS));
    let mut client = Client::connect(driver, !choices.once_in(32));

    let mut records = split_records(input.0).into_iter();
    for _ in 0..RECORDS {
        let mut words = match records.next() {
            Some(words) => words,
            None if choices.is_spent() => break,
            None => generator.invent(choices),
        };
        let way = choices.below(64);
        if way == 63 {
            words = generator.alter(&Record::parse(words.as_bytes()).unwrap(), false, choices);
        }
        let record = Record::parse(words.as_bytes()).unwrap();
        generator.observe(&record);
        let address = (way >= 56).then(|| choices.pick(&[STAGING, STAGING, STAGING, BUFFER_BYTES - 4, u64::MAX]));
        if address.and_then(|address| client.append_staged(&record, address)).is_none() {
            client.job.extend(words.as_bytes());
        }
        if way >= 48 {
            client.submit(driver, if choices.once_in(16) { choices.number(1) } else { 0 });
            if way < 52 {
                client.act(driver, choices);
            }
            if !client.peer.is_open(driver) {
                break;
            }
        }
    }
    client.submit(driver, 0);
    bystander.expect_service(driver, greeting().as_bytes(), || ());
}
