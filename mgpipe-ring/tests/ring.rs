//! The ring and its companions, against simple models and against a hostile peer.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Condvar, Mutex};

use mgpipe_ring::{
    Arena, CACHE_LINE, Consumer, Doorbell, Error, Lease, Parker, Patience, Producer, Region, Watermark, ring_size,
};
use proptest::prelude::*;

const CAPACITY: usize = 256;

struct Memory(Vec<AtomicU32>);

impl Memory {
    fn new(len: usize) -> Self {
        Self((0..len / 4).map(|_| AtomicU32::new(0)).collect())
    }

    fn region(&self) -> Region<'_> {
        // SAFETY: atomics may be written through a shared borrow, which the region keeps.
        unsafe { Region::from_raw_parts(self.0.as_ptr().cast_mut().cast(), self.0.len() * 4) }
    }

    fn ends(&self) -> (Producer<'_>, Consumer<'_>) {
        (Producer::new(self.region()).unwrap(), Consumer::new(self.region()).unwrap())
    }

    fn poke(&self, offset: usize, value: u32) {
        self.0[offset / 4].store(value, Ordering::Relaxed);
    }
}

fn pop(consumer: &mut Consumer) -> Result<Option<(u32, Vec<u8>)>, Error> {
    Ok(consumer.pop()?.map(|record| {
        let mut payload = vec![0; record.payload_len()];
        record.read(0, &mut payload);
        (record.tag(), payload)
    }))
}

/// Takes up to `most` of the records that fit in `room` bytes.
fn pop_copies(consumer: &mut Consumer, room: usize, most: usize) -> Result<Vec<(u32, Vec<u8>)>, Error> {
    let split = |record: &[u8]| (u32::from_le_bytes(record[4..8].try_into().unwrap()), record[8..].to_vec());
    Ok(consumer.pop_copies(&mut vec![0; room])?.take(most).map(split).collect())
}

#[test]
fn copies_stop_at_a_record_that_does_not_fit() {
    let memory = Memory::new(ring_size(CAPACITY));
    let (mut producer, mut consumer) = memory.ends();
    let records = [(1, vec![1; 8]), (2, vec![]), (3, vec![3; 16])];
    records.iter().for_each(|(tag, payload)| producer.push(*tag, payload).unwrap());
    producer.publish();
    assert_eq!(pop_copies(&mut consumer, 47, 3).unwrap(), records[..2]);
    assert_eq!(consumer.unreleased(), 24);
    assert_eq!(pop(&mut consumer), Ok(Some(records[2].clone())));
}

#[derive(Clone, Debug)]
enum Step {
    Push(u32, Vec<u8>),
    Abandon(usize),
    Publish,
    Pop,
    PopCopies(usize, usize),
    Release,
}

fn steps() -> impl Strategy<Value = Step> {
    prop_oneof![
        3 => (any::<u32>(), prop::collection::vec(any::<u8>(), 0..=120)).prop_map(|(tag, data)| Step::Push(tag, data)),
        1 => (0..=120usize).prop_map(Step::Abandon),
        2 => Just(Step::Publish),
        2 => Just(Step::Pop),
        2 => (0..2 * CAPACITY, 0..4usize).prop_map(|(room, most)| Step::PopCopies(room, most)),
        2 => Just(Step::Release),
    ]
}

proptest! {
    #[test]
    fn behaves_as_a_queue(steps in prop::collection::vec(steps(), 0..200), lap in 0..2 * CAPACITY) {
        let memory = Memory::new(ring_size(CAPACITY));
        let (producer, mut consumer) = memory.ends();
        let mut producer = producer.with_short_laps(lap);
        let (mut gathered, mut visible) = (Vec::new(), VecDeque::new());
        for step in steps {
            match step {
                Step::Push(tag, mut payload) => match producer.push(tag, &payload) {
                    Ok(()) => {
                        payload.resize(payload.len().next_multiple_of(8), 0);
                        gathered.push((tag, payload));
                    }
                    Err(error) => {
                        prop_assert_eq!(error, Error::Full);
                        prop_assert!(producer.released().unwrap() < producer.position(), "an empty ring is never full");
                    }
                },
                Step::Abandon(len) => drop(producer.reserve(0, len)),
                Step::Publish => {
                    producer.publish();
                    visible.extend(gathered.drain(..));
                }
                Step::Pop => prop_assert_eq!(pop(&mut consumer), Ok(visible.pop_front())),
                Step::PopCopies(room, most) => {
                    for record in pop_copies(&mut consumer, room, most).unwrap() {
                        prop_assert_eq!(Some(record), visible.pop_front());
                    }
                }
                Step::Release => drop(consumer.release()),
            }
        }
    }

    #[test]
    fn survives_any_scribbling(
        steps in prop::collection::vec(
            (steps(), prop::option::of((
                prop_oneof![Just(0), Just(CACHE_LINE), 0..ring_size(CAPACITY)],
                prop_oneof![0..600u32, Just(u32::MAX), any::<u32>()],
            ))),
            0..200,
        ),
    ) {
        let memory = Memory::new(ring_size(CAPACITY));
        let (mut producer, mut consumer) = memory.ends();
        for (step, scribble) in steps {
            if let Some((offset, value)) = scribble {
                memory.poke(offset, value);
            }
            match step {
                Step::Push(tag, payload) => drop(producer.push(tag, &payload)),
                Step::PopCopies(room, most) => drop(pop_copies(&mut consumer, room, most)),
                Step::Abandon(len) => drop(producer.reserve(0, len)),
                Step::Publish => drop(producer.publish()),
                Step::Pop => if let Ok(Some((_, payload))) = pop(&mut consumer) {
                    prop_assert!(payload.len() <= producer.max_payload());
                },
                Step::Release => drop(consumer.release()),
            }
            prop_assert!(consumer.unreleased() <= CAPACITY);
            prop_assert!(producer.released().unwrap_or(0) <= producer.position());
        }
    }

    #[test]
    fn the_arena_never_lends_space_in_use(steps in prop::collection::vec((0..3u8, 0..100usize), 0..100)) {
        let memory = Memory::new(256);
        let mut arena = Arena::<16>::new(memory.region()).unwrap();
        let span = |lease: &Lease| lease.offset()..lease.offset() + lease.memory().len();
        let (mut open, mut in_flight) = (Vec::new(), Vec::new());
        let (mut position, mut released) = (0, 0);
        for (step, number) in steps {
            match step {
                0 => if let Ok(lease) = arena.lease(number, released) {
                    let new = span(&lease);
                    let busy = in_flight.iter().filter(|(at, _)| *at > released).map(|(_, span)| Clone::clone(span));
                    for old in open.iter().map(span).chain(busy) {
                        prop_assert!(new.end <= old.start || old.end <= new.start, "{new:?} overlaps {old:?}");
                    }
                    open.push(lease);
                },
                1 if !open.is_empty() => {
                    let lease = open.swap_remove(number % open.len());
                    position += 8;
                    in_flight.push((position, span(&lease)));
                    arena.retire(lease, position);
                }
                _ => released = position.min(released + number as u64 % 16),
            }
        }
    }
}

#[test]
fn the_layout_is_the_documented_one() {
    let memory = Memory::new(ring_size(CAPACITY));
    let (mut producer, mut consumer) = memory.ends();
    producer.push(0x0403_0201, b"abc").unwrap();
    producer.close();
    pop(&mut consumer).unwrap();
    consumer.release();
    let word = |offset: usize| memory.0[offset / 4].load(Ordering::Relaxed);
    assert_eq!([word(0), word(4), word(128), word(132)], [16, 1, 16, 0]);
    let mut record = [0xff; 16];
    memory.region().read(256, &mut record);
    assert_eq!(&record, b"\x10\0\0\0\x01\x02\x03\x04abc\0\0\0\0\0");
}

#[test]
fn short_laps_touch_only_what_a_backlog_needs() {
    let memory = Memory::new(ring_size(1 << 16));
    let (producer, mut consumer) = memory.ends();
    let (mut producer, mut stalls) = (producer.with_short_laps(256), 0);
    let mut exchange = |backlog| {
        for _ in 0..backlog {
            if producer.push(1, &[1; 24]) == Err(Error::Full) {
                stalls += 1;
                break;
            }
        }
        producer.publish();
        while pop(&mut consumer).unwrap().is_some() {}
        consumer.release();
        stalls
    };
    let touched = || 4 * memory.0.iter().rposition(|word| word.load(Ordering::Relaxed) != 0).unwrap() - ring_size(0);
    assert_eq!((0..1000).map(|_| exchange(2)).last(), Some(0));
    assert!(touched() <= 256, "{} bytes are touched", touched());
    let early_stalls = (0..100).map(|_| exchange(100)).last();
    assert_eq!((0..1000).map(|_| exchange(100)).last(), early_stalls);
    assert!(touched() <= 1 << 14, "{} bytes are touched", touched());
}

#[test]
fn wrong_memory_and_long_records_are_refused() {
    for len in [0, 128, ring_size(8), ring_size(24)] {
        assert_eq!(Producer::new(Memory::new(len).region()).err(), Some(Error::Layout), "{len} bytes");
    }
    let memory = Memory::new(ring_size(CAPACITY) + 4);
    let misaligned = memory.region().get(1, ring_size(CAPACITY)).unwrap();
    assert_eq!(Consumer::new(misaligned).err(), Some(Error::Layout));
    assert_eq!(Arena::<7>::new(memory.region()).err(), Some(Error::Layout));

    let memory = Memory::new(ring_size(CAPACITY));
    let (mut producer, _) = memory.ends();
    assert_eq!(producer.reserve(0, 121).err(), Some(Error::TooLarge));
    assert_eq!(producer.reserve(0, usize::MAX).err(), Some(Error::TooLarge));
}

#[test]
fn impossible_lengths_and_cursors_are_named() {
    // The first record's length, then the producer's cursor.
    for (length, cursor) in [(0, 16), (4, 16), (12, 16), (24, 16), (136, 256), (u32::MAX, 16), (16, 264)] {
        let memory = Memory::new(ring_size(CAPACITY));
        memory.poke(ring_size(0), length);
        memory.poke(0, cursor);
        assert_eq!(pop(&mut memory.ends().1), Err(Error::Corrupt), "length {length}, cursor {cursor}");
    }
    let memory = Memory::new(ring_size(CAPACITY));
    memory.poke(CACHE_LINE, 8);
    assert_eq!(memory.ends().0.push(0, &[]), Err(Error::Corrupt));
}

#[test]
fn a_close_comes_after_the_last_record() {
    let memory = Memory::new(ring_size(CAPACITY));
    let (mut producer, mut consumer) = memory.ends();
    producer.push(1, &[]).unwrap();
    producer.close();
    assert_eq!(pop(&mut consumer), Ok(Some((1, vec![]))));
    assert!(consumer.is_ready());
    assert_eq!(pop(&mut consumer), Err(Error::Closed));

    let memory = Memory::new(ring_size(CAPACITY));
    let (mut producer, consumer) = memory.ends();
    consumer.close();
    assert_eq!(std::iter::repeat_with(|| producer.push(0, &[0; 56])).find_map(Result::err), Some(Error::Closed));
}

#[test]
fn cursors_and_watermarks_pass_four_gibibytes() {
    let capacity = 1 << 22;
    let memory = Memory::new(ring_size(capacity));
    let (mut producer, mut consumer) = memory.ends();
    for tag in 0..5000 {
        producer.reserve(tag, 1_000_000).unwrap().commit();
        producer.publish();
        assert_eq!(consumer.pop().unwrap().unwrap().tag(), tag);
        consumer.release();
    }
    assert!(producer.released().unwrap() > 1 << 32);

    let memory = Memory::new(4);
    let watermark = Watermark::new(memory.region()).unwrap();
    watermark.raise((1 << 32) + 5);
    assert_eq!(watermark.level((1 << 32) - 5), (1 << 32) + 5);
}

#[test]
fn an_open_lease_keeps_only_its_own_blocks() {
    let memory = Memory::new(64);
    let mut arena = Arena::<4>::new(memory.region()).unwrap();
    let _open = arena.lease(16, 0).unwrap();
    for position in 1..10 {
        let lease = arena.lease(48, position - 1).unwrap();
        arena.retire(lease, position);
        assert_eq!(arena.lease(1, position - 1).err(), Some(Error::Full));
    }
    assert_eq!(arena.lease(49, 10).err(), Some(Error::TooLarge));
}

#[derive(Default)]
struct Futex(Mutex<()>, Condvar);

impl Parker for Futex {
    fn park(&self, word: &AtomicU32, expected: u32) -> bool {
        let guard = self.0.lock().unwrap();
        if word.load(Ordering::Relaxed) == expected {
            drop(self.1.wait(guard));
        }
        true
    }

    fn unpark_all(&self, _: &AtomicU32) {
        drop(self.0.lock());
        self.1.notify_all();
    }
}

#[test]
fn two_threads_exchange_records_in_order() {
    const COUNT: u32 = 5000;
    let (memory, bells, futex) = (Memory::new(ring_size(CAPACITY)), [Memory::new(4), Memory::new(4)], Futex::default());
    let [room, records] = bells.each_ref().map(|bell| Doorbell::new(bell.region()).unwrap());
    assert!(!room.ring(&futex), "only a sleeper is woken");
    let (mut producer, mut consumer) = memory.ends();
    let payload = |tag: u32| vec![tag as u8; tag as usize % 10 * 8];
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut patience = Patience::new(50);
            for tag in 0..COUNT {
                room.wait(&futex, &mut patience, || producer.push(tag, &payload(tag)).ok());
                producer.publish();
                records.ring(&futex);
            }
        });
        let mut patience = Patience::new(50);
        for tag in 0..COUNT {
            assert_eq!(records.wait(&futex, &mut patience, || pop(&mut consumer).unwrap()), Some((tag, payload(tag))));
            consumer.release();
            room.ring(&futex);
        }
    });
}
