//! The system driver, simulated, against clients that go round the client library.

use crate::{choices::Choices, generator::Generator};
use mgpipe_core::record::{NoStaging, Payload, Record};
use mgpipe_magma::{
    Access, Memory, Priority,
    client::poll,
    driver::{Config, Policy, SimulatedChannel, Simulation},
    kernel::{Handle, Kernel, Native},
    protocol::{Id, Item, Role, VERSION, requests, requests::*, responses},
    reference::{Command, Hardware, Operation, Reference, STEP},
};
use std::time::{Duration, Instant};
use zerocopy::IntoBytes;

pub const BUFFER_BYTES: u64 = 1 << 17;
pub const BUFFER: Id = Id::new(0, 1);
pub const SEMAPHORE: Id = Id::new(1, 1);
/// Times at which something becomes due: a slice, a look at a stuck engine, a reset and a timeout.
pub const TIMES: [Duration; 5] =
    [STEP, Duration::from_millis(2), Duration::from_millis(3), Duration::from_millis(100), Duration::from_secs(6)];

/// A connection with a context, a semaphore, and a buffer mapped at address zero.
pub struct Peer {
    pub channel: SimulatedChannel,
    pub context: Id,
    pub memory: Memory,
    event: Handle,
}

impl Peer {
    pub fn connect(driver: &mut Simulation, process: u32, version: u32) -> Self {
        let (channel, access) = (driver.dial(process), Access::READ | Access::WRITE);
        let (memory, event) = (Native::create_memory(BUFFER_BYTES).unwrap(), Native::create_event().unwrap());
        let mut peer = Self { channel, context: SEMAPHORE, memory: Memory::map(&memory).unwrap(), event };
        driver.call(&peer.channel, &Connect { version }, (), None);
        driver.call(&peer.channel, &ImportBuffer { buffer: BUFFER }, (), Some(memory));
        let import = ImportSemaphore { semaphore: SEMAPHORE, ..Default::default() };
        driver.call(&peer.channel, &import, (), Native::duplicate(&peer.event).ok());
        driver.call(
            &peer.channel,
            &Map { buffer: BUFFER, address: 0, offset: 0, length: BUFFER_BYTES, access },
            (),
            None,
        );
        peer.switch_context(driver, Priority::Medium, 0);
        assert!(peer.is_open(driver), "the driver serves a new client, whatever the last one did");
        peer
    }

    pub fn switch_context(&mut self, driver: &mut Simulation, priority: Priority, engine: u8) {
        self.context = Id::new(self.context.slot() + 1, 1);
        driver.call(
            &self.channel,
            &CreateContext { context: self.context, priority, engine, ..Default::default() },
            (),
            None,
        );
    }

    /// Submits inline commands that signal the semaphore.
    pub fn submit(&self, driver: &mut Simulation, commands: &[u8]) {
        let call = ExecuteInline { context: self.context, signals: [SEMAPHORE, Id::NULL, Id::NULL, Id::NULL] };
        driver.call(&self.channel, &call, commands.into(), None);
    }

    /// The driver must answer a flush, or say why it has closed the connection.
    pub fn is_open(&self, driver: &mut Simulation) -> bool {
        driver.call(&self.channel, &Flush::default(), (), None);
        let last = std::iter::from_fn(|| self.channel.receive()).last().expect("the driver answers");
        let record = Record::parse(&last).unwrap();
        if record.opcode != responses::Flushed::INFO.opcode {
            let (_, reason) = record.open::<responses::Closed>(&NoStaging).unwrap();
            assert!(record.opcode == responses::Closed::INFO.opcode && !reason.is_empty());
        }
        driver.is_open(&self.channel)
    }

    /// Checks that `commands` run, with the device worked by `step`, in the time that others' hangs may take.
    pub fn expect_service(&self, driver: &mut Simulation, commands: &[u8], step: impl Fn()) {
        Native::reset(&self.event);
        self.submit(driver, commands);
        let is_done = |_| {
            step();
            driver.pass(TIMES[2]);
            poll(&[(&self.event).into()], Some(Instant::now())).is_ok()
        };
        assert!((0..1000).any(is_done) && self.is_open(driver), "a bystander was starved or ended");
    }
}

fn command(choices: &mut Choices) -> Command {
    const NUMBERS: [u64; 8] = [0, 8, 4096, 70_000, BUFFER_BYTES - 4, BUFFER_BYTES, 1 << 47, u64::MAX];
    let [target, source, amount] = [(); 3].map(|()| choices.pick(&NUMBERS));
    Command { target, source, amount, operation: choices.pick(Operation::ALL), ..Command::default() }
}

/// A peer that makes up messages from the objects that it has.
struct Offender(Peer, Generator);

impl Offender {
    fn connect(driver: &mut Simulation, choices: &mut Choices) -> Self {
        let peer = Peer::connect(driver, choices.pick(&[1, 2]), choices.pick(&[VERSION, VERSION, 1]));
        let mut generator = Generator::new(requests::CALLS);
        for id in [BUFFER, SEMAPHORE, peer.context] {
            generator.observe(&Record { opcode: ImportBuffer::INFO.opcode, staged: false, body: id.as_bytes() });
        }
        Self(peer, generator)
    }

    fn act(&mut self, driver: &mut Simulation, hardware: &Hardware, shared_event: &Handle, choices: &mut Choices) {
        let Self(peer, generator) = self;
        match choices.below(16) {
            0..5 => {
                let words = generator.invent(choices);
                let record = Record::parse(words.as_bytes()).unwrap();
                generator.observe(&record);
                let handle = match record.opcode {
                    opcode if opcode == ImportBuffer::INFO.opcode => Native::create_memory(BUFFER_BYTES).ok(),
                    opcode if opcode == ImportSemaphore::INFO.opcode => Native::duplicate(shared_event).ok(),
                    _ => None,
                };
                driver.send(&peer.channel, words.as_bytes(), handle);
            }
            5..8 => peer.submit(driver, command(choices).as_bytes()),
            8..10 => {
                let commands = [command(choices), command(choices)];
                peer.memory.write(4096, commands.as_bytes()).unwrap();
                let item = |id, start, length, role| Item { id, start, length, role, ..Item::default() };
                let items = [
                    item(BUFFER, 4096, choices.pick(&[64, 32, 40]), Role::Commands),
                    item(Id::NULL, 0, 0, Role::Mapping),
                    item(SEMAPHORE, 0, 0, Role::Signal),
                    item(SEMAPHORE, 0, 0, Role::Wait),
                ];
                driver.call(&peer.channel, &Execute { context: peer.context }, &items[..=choices.below(4)], None);
            }
            10 => {
                peer.switch_context(driver, choices.pick(&[Priority::Medium, Priority::Low]), choices.pick(&[0, 0, 1]))
            }
            11 => Native::signal(choices.pick(&[&peer.event, shared_event])),
            12..15 => {
                hardware.step();
                driver.pass(choices.pick(&TIMES));
            }
            _ if choices.once_in(4) => driver.hang_up(&peer.channel),
            _ => driver.send(&peer.channel, choices.bytes(40), None),
        }
        driver.pass(Duration::ZERO);
    }
}

/// The driver takes any messages from two clients, answers each flush or names its reason to close, and serves a third.
pub fn serve(input: &[u8]) {
    let (choices, mut config) = (&mut Choices(input), Config::default());
    config.policy = choices.pick(&[Policy::default(), Policy::default(), Policy::Priority, Policy::Fifo]);
    let (is_fair, (reference, hardware)) = (config.policy == Policy::default(), Reference::simulated());
    let (driver, shared_event) = (&mut Simulation::new(reference, config).unwrap(), Native::create_event().unwrap());
    let bystander = Peer::connect(driver, 3, VERSION);
    let mut offenders = [None, None];
    while !choices.is_spent() {
        let slot = &mut offenders[choices.below(2)];
        let offender = slot.get_or_insert_with(|| Offender::connect(driver, choices));
        offender.act(driver, &hardware, &shared_event, choices);
        slot.take_if(|offender| !offender.0.is_open(driver));
    }
    if !is_fair {
        offenders.iter().flatten().for_each(|offender| driver.hang_up(&offender.0.channel));
    }
    bystander.expect_service(driver, Command::fill(0, 1, 7).as_bytes(), || hardware.step());
    assert_eq!(bystander.memory.bytes(0, 2).unwrap().to_vec(), [7, 0]);
}

/// Under each policy and for each operation, two clients that use the driver as its library does. Then each request.
pub fn seeds() -> Vec<Vec<u8>> {
    let session = |(policy, operation): (u8, u8)| {
        // Each step names its client, and a client's first also gives its process and version.
        let command = [2, 1, 1, operation];
        let steps: [&[u8]; _] = [
            &[policy, 0, 0, 0, 5],
            &command,
            &[1, 1, 0, 8],
            &command,
            &command,
            &[0, 2, 0, 12, 1, 1, 10, 1, 0, 1, 11, 0, 0, 12, 2, 1, 12, 3],
        ];
        steps.concat()
    };
    let sessions = (1..4).flat_map(|policy| (0..Operation::ALL.len() as u8).map(move |it| (policy, it))).map(session);
    // The choice after a request's opcode is of the object that it names.
    let requests =
        requests::CALLS.iter().flat_map(|call| [0, 1, 2].map(|it| vec![0, 0, 0, 0, 0, call.opcode as u8, 0, it]));
    sessions.chain(requests).collect()
}
