//! A server on shared memory, against a client that hands over any blobs and rewrites whatever it shares.
//!
//! An input is that of [`calls`](super::calls). The client runs whenever the server would sleep, on the same thread.

use super::{
    BLOB_BYTES,
    calls::Player,
    channel::{Script, message},
    open_null, system,
};
use crate::{choices::Choices, ring::scribble, seeds::parse};
use mgpipe_core::{
    calls::CALLS,
    record::{Header, Staged, TailShape},
};
use mgpipe_posix::{Descriptor, Memfd, SharedMemory};
use mgpipe_receiver::{Activity, serve_memory};
use mgpipe_ring::{Consumer, Producer, Region, ring_size};
use mgpipe_transport::{
    Request, control,
    os::{ExitHooks, Handle, Os, Segment},
    plane::{
        Outgoing,
        blobs::PENDING,
        memory::{Memory, STAGING_BYTES},
        packet::{PacketReader, Wire},
    },
};
use std::{
    io,
    sync::{Arc, Mutex, Weak, atomic::AtomicU32},
    thread::JoinHandle,
    time::Duration,
};

/// The server takes any blobs, records and writes to what is shared, and returns.
pub fn serve(input: &[u8]) {
    let mut input = Choices(input);
    let choices = &mut Choices(input.run());
    let mut opened = open_null(&Request::default()).unwrap();
    let (script, blobs) = hand_over(choices);
    let ending = opened.accept_blobs().receive(&*system(), &mut PacketReader::new(Wire::new(Box::new(script))));
    assert!(ending.is_err());

    let (memory, turns) = (Memory::create(system()).unwrap(), Arc::new(Turns(system(), Mutex::default())));
    let served = Memory::map(turns.clone(), duplicate(&*memory.segment)).unwrap();
    let client = Client {
        choices: choices.0.to_vec(),
        player: Player::new(input.0),
        commands: memory.commands.producer(),
        events: memory.events.consumer(),
        staged_bytes: 0,
        blobs,
        memory,
    };
    *turns.1.lock().unwrap() = Some((client, Arc::downgrade(&served)));
    if let Err(error) = serve_memory(opened.server, &served, &Activity::default()) {
        assert!(error.is_clients(), "{error}");
    }
}

fn duplicate(segment: &dyn Segment) -> Handle {
    Box::new(segment.handle().downcast_ref::<Descriptor>().unwrap().duplicate().unwrap())
}

/// What the client says beside its ring, and the blobs that it keeps mapped.
fn hand_over(choices: &mut Choices) -> (Script, Vec<Box<dyn Segment>>) {
    const LENGTHS: [usize; 7] = [BLOB_BYTES, 1024, 1, 0, BLOB_BYTES + 1, 1 << 31, u32::MAX as usize];
    let (script, mut blobs) = (Script::default(), Vec::new());
    for _ in 0..choices.pick(&[4, 0, 1, 8]) {
        let (blob, way) = (system().create_blob(BLOB_BYTES).unwrap(), choices.below(32));
        let packet = message(&control::Blob { length: LENGTHS.get(way).map_or(BLOB_BYTES, |&length| length) as u32 });
        match way {
            7 => script.say(&packet, None),
            8 => script.say(&packet, Some(Box::new(std::os::fd::OwnedFd::from(io::pipe().unwrap().0)))),
            9 => script.say(&packet, Some(Box::new(Memfd.create(c"short", 4096).unwrap()))),
            10 => script.say(&message(&control::Heartbeat::default()), Some(duplicate(&*blob))),
            11 => script.say(choices.bytes(24), Some(duplicate(&*blob))),
            12 if choices.once_in(16) => (0..=PENDING).for_each(|_| script.say(&packet, Some(duplicate(&*blob)))),
            _ => script.say(&packet, Some(duplicate(&*blob))),
        }
        blobs.push(blob);
    }
    (script, blobs)
}

struct Client {
    /// Those that are left.
    choices: Vec<u8>,
    player: Player,
    commands: Producer<'static>,
    events: Consumer<'static>,
    staged_bytes: usize,
    blobs: Vec<Box<dyn Segment>>,
    memory: Arc<Memory>,
}

/// The first kilobyte from `offset` in a segment.
fn part(segment: &dyn Segment, offset: usize) -> Region<'_> {
    // SAFETY: the memory is mapped while the segment is borrowed, and is only ever reached through regions.
    let whole = unsafe { Region::from_raw_parts(segment.memory().as_ptr().cast(), segment.memory().len()) };
    whole.get(offset, 1024).unwrap()
}

impl Client {
    /// Sends some records and perhaps does some damage. Says whether there was anything left to do.
    fn take_turn(&mut self) -> bool {
        let all = std::mem::take(&mut self.choices);
        let (choices, mut has_sent) = (&mut Choices(&all), false);
        let way = choices.below(16);
        for _ in 0..choices.pick(&[64, 1, 4]) {
            let Some(words) = self.player.next(choices) else { break };
            let record = parse(&words);
            self.player.generator.observe(&record);
            self.push(record.opcode, record.body, way % 2 == 1, choices);
            has_sent = true;
        }
        self.commands.publish();
        while let Ok(Some(_)) = self.events.pop() {}
        self.events.release();

        let segment = &*self.memory.segment;
        let staging = self.memory.staging.as_ptr().addr() - segment.memory().addr().get();
        let commands = staging + STAGING_BYTES;
        let events = commands + ring_size(2 * self.commands.max_payload().next_power_of_two());
        let places = [0, staging, commands, events];
        match self.blobs.get(choices.below(self.blobs.len())) {
            _ if way >= 12 => scribble(part(segment, places[way - 12]), choices),
            Some(blob) if way >= 6 => scribble(part(&**blob, 0), choices),
            _ => {}
        }
        self.choices = choices.0.to_vec();
        has_sent
    }

    /// A ring that the client has itself damaged may refuse the record.
    fn push(&mut self, opcode: u16, body: &[u8], stages: bool, choices: &mut Choices) {
        let mut record =
            Outgoing { header: Header::new(opcode, body.len(), false), payload: body, ..Outgoing::frame_mark() };
        let call = CALLS.iter().find(|call| stages && call.opcode == opcode && matches!(call.tail, TailShape::Bytes));
        let staged;
        if let Some((payload, tail)) = call.and_then(|call| body.split_at_checked(call.payload.size())) {
            self.memory.staging.write(self.staged_bytes, tail);
            let offset = choices.pick(&[self.staged_bytes as u32, 1, STAGING_BYTES as u32 - 4, u32::MAX]);
            staged = Staged { segment: choices.once_in(16).into(), offset, length: tail.len() as u32 };
            self.staged_bytes += tail.len();
            record = Outgoing { payload, ..record }.by_reference(&staged);
        }
        let run;
        if choices.once_in(4) {
            let mut bytes = Vec::new();
            record.append_to(&mut bytes);
            self.memory.staging.write(self.staged_bytes, &bytes);
            let length = bytes.len() as u32;
            let length = choices.pick(&[length, length, length + 8, length - 1, u32::MAX]);
            run = Staged { segment: 0, offset: self.staged_bytes as u32, length };
            self.staged_bytes += bytes.len();
            record = Outgoing::staged_records([][..].into()).by_reference(&run);
        }
        let _ = record.push_to(&mut self.commands);
    }
}

/// The system, in which to sleep is to give the client its turn.
struct Turns(Arc<dyn Os>, Mutex<Option<(Client, Weak<Memory>)>>);

impl Os for Turns {
    fn wait(&self, _: &AtomicU32, _: u32, _: Option<Duration>) {
        let mut turn = self.1.lock().unwrap();
        let (client, served) = turn.as_mut().expect("the client is ready before the server starts");
        if !client.take_turn() {
            served.upgrade().inspect(|served| served.end());
        }
    }

    fn wake_all(&self, _: &AtomicU32) {}

    fn create_segment(&self, name: &str, len: usize) -> io::Result<Box<dyn Segment>> {
        self.0.create_segment(name, len)
    }

    fn map_segment(&self, handle: Handle, len: usize) -> io::Result<Box<dyn Segment>> {
        self.0.map_segment(handle, len)
    }

    fn create_blob(&self, len: usize) -> io::Result<Box<dyn Segment>> {
        self.0.create_blob(len)
    }

    fn map_blob(&self, handle: Handle, len: usize) -> io::Result<Box<dyn Segment>> {
        self.0.map_blob(handle, len)
    }

    fn spawn_thread(&self, name: &str, body: Box<dyn FnOnce() + Send>) -> io::Result<JoinHandle<()>> {
        self.0.spawn_thread(name, body)
    }

    fn fork_count(&self) -> &'static AtomicU32 {
        self.0.fork_count()
    }

    fn before_fork(&self, _: fn()) {}

    fn in_forked_children(&self, _: Box<dyn Fn() + Send + Sync>) {}

    fn at_exit(&self, _: ExitHooks) {}
}
