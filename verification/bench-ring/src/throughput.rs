//! Nanoseconds to move one 64-byte record from one thread to another, which reads all of it.

use std::hint::{black_box, spin_loop};
use std::time::Instant;

use mgpipe_ring::{Consumer, Producer, ring_size};
use zerocopy::IntoBytes;

const RECORDS: u64 = 1 << 23;
const BATCH: u64 = 64;
const CAPACITY: usize = 1 << 20;

/// A record as rtrb carries it. In mgpipe-ring the first word is the header.
type Slot = [u64; 8];

fn slot(number: u64) -> Slot {
    [number; 8]
}

fn digest(words: &[u64]) -> u64 {
    words.iter().fold(0, |all, word| all ^ word)
}

/// Times the two ends. `consume` gives the sum of the digests of each record's last seven words.
fn race(produce: impl FnOnce() + Send, consume: impl FnOnce() -> u64) -> f64 {
    let start = Instant::now();
    let sum = std::thread::scope(|scope| {
        scope.spawn(produce);
        consume()
    });
    let elapsed = start.elapsed();
    assert_eq!(black_box(sum), (0..RECORDS).sum(), "records were lost or changed");
    elapsed.as_nanos() as f64 / RECORDS as f64
}

pub fn ring() -> f64 {
    let region = crate::shared_memory(ring_size(CAPACITY));
    let produce = move || {
        let mut producer = Producer::new(region).expect("a ring's memory");
        for first in (0..RECORDS).step_by(BATCH as usize) {
            for number in first..first + BATCH {
                while producer.push(0, slot(number)[1..].as_bytes()).is_err() {
                    spin_loop();
                }
            }
            producer.publish();
        }
    };
    race(produce, || {
        let mut consumer = Consumer::new(region).expect("a ring's memory");
        let mut sum = 0;
        for _ in 0..RECORDS / BATCH {
            for _ in 0..BATCH {
                let mut payload = [0; 7];
                loop {
                    match consumer.pop().expect("the producer is sound") {
                        Some(record) => break record.read(0, payload.as_mut_bytes()),
                        None => spin_loop(),
                    }
                }
                sum += digest(&payload);
            }
            consumer.release();
        }
        sum
    })
}

pub fn rtrb_single() -> f64 {
    let (mut producer, mut consumer) = rtrb::RingBuffer::<Slot>::new(CAPACITY / size_of::<Slot>());
    let produce = move || {
        for number in 0..RECORDS {
            while producer.push(slot(number)).is_err() {
                spin_loop();
            }
        }
    };
    let mut next = move || loop {
        match consumer.pop() {
            Ok(slot) => break digest(&slot[1..]),
            Err(_) => spin_loop(),
        }
    };
    race(produce, || (0..RECORDS).map(|_| next()).sum())
}

pub fn rtrb_chunks() -> f64 {
    let (mut producer, mut consumer) = rtrb::RingBuffer::<Slot>::new(CAPACITY / size_of::<Slot>());
    let produce = move || {
        for first in (0..RECORDS).step_by(BATCH as usize) {
            loop {
                match producer.write_chunk_uninit(BATCH as usize) {
                    Ok(chunk) => break assert_eq!(chunk.fill_from_iter((first..).map(slot)), BATCH as usize),
                    Err(_) => spin_loop(),
                }
            }
        }
    };
    let mut next_batch = move || loop {
        match consumer.read_chunk(BATCH as usize) {
            Ok(chunk) => break chunk.into_iter().map(|slot| digest(&slot[1..])).sum::<u64>(),
            Err(_) => spin_loop(),
        }
    };
    race(produce, || (0..RECORDS / BATCH).map(|_| next_batch()).sum())
}
