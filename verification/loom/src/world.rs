//! What the models share: a connection's memory in miniature, and a futex.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use loom::sync::{Condvar, Mutex};

use crate::consumer::Consumer;
use crate::doorbell::{Doorbell, Parker, Patience};
use crate::layout::{Error, ring_size};
use crate::memory::{AtomicU32, Memory};
use crate::producer::Producer;

/// Two records with a number each, so the third waits for room.
const CAPACITY: usize = 32;

/// One side's doorbell, with the kernel's queue of its sleepers.
pub struct Bell {
    memory: Memory,
    queue: Mutex<()>,
    woken: Condvar,
}

impl Parker for Bell {
    fn park(&self, word: &AtomicU32, expected: u32) -> bool {
        let queue = self.queue.lock().unwrap();
        if word.load(Ordering::Relaxed) == expected {
            drop(self.woken.wait(queue));
        }
        true
    }

    fn unpark_all(&self, _: &AtomicU32) {
        drop(self.queue.lock());
        self.woken.notify_all();
    }
}

impl Bell {
    fn new() -> Self {
        Self { memory: Memory::new(8), queue: Mutex::new(()), woken: Condvar::new() }
    }

    /// Never times out, so a lost wake-up is a deadlock, which loom reports.
    pub fn wait<T>(&self, ready: impl FnMut() -> Option<T>) -> T {
        Doorbell::new(self.memory.region()).unwrap().wait(self, &mut Patience::new(0), ready).unwrap()
    }

    pub fn ring(&self) {
        Doorbell::new(self.memory.region()).unwrap().ring(self);
    }
}

pub struct World {
    pub commands: Memory,
    pub events: Memory,
    pub staging: Memory,
    pub watermark: Memory,
    pub client: Bell,
    pub server: Bell,
    /// Where the server sleeps for room on the event ring.
    pub event_room: Bell,
}

/// Runs `client` and `server` against each other, in every interleaving with up to `preemptions` forced switches.
pub fn explore(preemptions: usize, client: fn(&Arc<World>), server: fn(&World)) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(move || {
        let world = Arc::new(World {
            commands: Memory::new(ring_size(CAPACITY)),
            events: Memory::new(ring_size(CAPACITY)),
            staging: Memory::new(8),
            watermark: Memory::new(8),
            client: Bell::new(),
            server: Bell::new(),
            event_room: Bell::new(),
        });
        let servers_world = Arc::clone(&world);
        let serving = loom::thread::spawn(move || server(&servers_world));
        client(&world);
        serving.join().unwrap();
    });
}

pub fn producer(ring: &Memory) -> Producer<'_> {
    Producer::new(ring.region()).unwrap()
}

pub fn consumer(ring: &Memory) -> Consumer<'_> {
    Consumer::new(ring.region()).unwrap()
}

/// Pushes and publishes a record that holds `number`, unless the ring is full.
pub fn offer(producer: &mut Producer, number: u64) -> Option<Result<(), Error>> {
    let result = producer.push(number as u32, &number.to_le_bytes());
    producer.publish();
    (result != Err(Error::Full)).then_some(result)
}

/// Pops a record and gives its number, unless the ring is empty. A record with no payload is only its tag.
pub fn take(consumer: &mut Consumer) -> Option<Result<u64, Error>> {
    Some(consumer.pop().transpose()?.map(|record| {
        let mut number = u64::from(record.tag()).to_le_bytes();
        record.read(0, &mut number[..record.payload_len()]);
        assert_eq!(u64::from_le_bytes(number), u64::from(record.tag()), "a payload belongs to its header");
        record.tag().into()
    }))
}
