//! Each end of the ring, against a peer that also writes what it likes.

use crate::choices::Choices;
use mgpipe_ring::{Arena, CACHE_LINE, Consumer, Doorbell, Parker, Patience, Producer, Region, Watermark, ring_size};
use std::sync::atomic::{AtomicU32, Ordering};

const CAPACITY: usize = 256;
/// Words on both sides of the ring, which neither end may touch.
const GUARD_WORDS: usize = 64;
const GUARD: u32 = 0x5afe_5afe;

struct Memory(Vec<AtomicU32>);

impl Memory {
    fn new(bytes: usize) -> Self {
        let is_guard = |index| !(GUARD_WORDS..GUARD_WORDS + bytes / 4).contains(&index);
        Self(
            (0..bytes / 4 + 2 * GUARD_WORDS)
                .map(|index| AtomicU32::new(if is_guard(index) { GUARD } else { 0 }))
                .collect(),
        )
    }

    fn words(&self) -> &[AtomicU32] {
        &self.0[GUARD_WORDS..self.0.len() - GUARD_WORDS]
    }

    fn region(&self) -> Region<'_> {
        // SAFETY: atomics may be written through a shared borrow, which the region keeps.
        unsafe { Region::from_raw_parts(self.words().as_ptr().cast_mut().cast(), size_of_val(self.words())) }
    }

    /// Rewrites a word, most often one that starts a cache line, where the cursors are.
    fn scribble(&self, choices: &mut Choices) {
        let index = choices.below(self.words().len());
        let word = &self.words()[if choices.once_in(2) { index - index % (CACHE_LINE / 4) + index % 2 } else { index }];
        let value = match choices.once_in(2) {
            true => choices.number(4) as u32,
            false => word.load(Ordering::Relaxed).wrapping_add_signed((choices.number(1) as i8).into()),
        };
        word.store(value, Ordering::Relaxed);
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let mut guards = self.0[..GUARD_WORDS].iter().chain(&self.0[self.0.len() - GUARD_WORDS..]);
        assert!(guards.all(|word| word.load(Ordering::Relaxed) == GUARD), "an end wrote outside its ring");
    }
}

/// Gives up rather than sleeps.
struct Impatient;

impl Parker for Impatient {
    fn park(&self, _: &AtomicU32, _: u32) -> bool {
        false
    }

    fn unpark_all(&self, _: &AtomicU32) {}
}

/// A consumer gets only records that lie inside its ring, and never more than the ring holds.
pub fn ring_consumer(input: &[u8]) {
    let (memory, signals, choices) =
        (Memory::new(ring_size(CAPACITY)), Memory::new(2 * CACHE_LINE), &mut Choices(input));
    let (mut peer, mut consumer) = (Producer::new(memory.region()).unwrap(), Consumer::new(memory.region()).unwrap());
    let line = |index| signals.region().get(index * CACHE_LINE, CACHE_LINE).unwrap();
    let (bell, watermark, mut patience) =
        (Doorbell::new(line(0)).unwrap(), Watermark::new(line(1)).unwrap(), Patience::new(4));
    while !choices.is_spent() {
        match choices.below(12) {
            0..4 => {
                let length = choices.below(CAPACITY / 2);
                let _ = peer.push(choices.number(4) as u32, &[0xab; CAPACITY][..length]);
                peer.publish();
                watermark.raise(peer.position());
                bell.ring(&Impatient);
            }
            4..8 => {
                if let Ok(Some(record)) = consumer.pop() {
                    let payload = &mut [0; CAPACITY][..record.payload_len()];
                    record.read(0, payload);
                    assert_eq!(record.payload().len(), payload.len());
                }
            }
            8 => _ = consumer.release(),
            9 => _ = bell.wait(&Impatient, &mut patience, || consumer.is_ready().then_some(())),
            10 => {
                signals.scribble(choices);
                bell.interrupt(&Impatient);
            }
            _ => memory.scribble(choices),
        }
    }
    peer.close();
    let _ = consumer.pop();
}

/// A producer writes only inside its ring, and its arena lends only its own memory.
pub fn ring_producer(input: &[u8]) {
    let (memory, staging, choices) = (Memory::new(ring_size(CAPACITY)), Memory::new(4096), &mut Choices(input));
    let (mut producer, mut peer) = (Producer::new(memory.region()).unwrap(), Consumer::new(memory.region()).unwrap());
    let mut arena = Arena::<8>::new(staging.region()).unwrap();
    while !choices.is_spent() {
        match choices.below(10) {
            0..3 => {
                let length = choices.below(CAPACITY);
                if let Ok(mut reservation) = producer.reserve(choices.number(4) as u32, length) {
                    reservation.write(0, &[0xab; CAPACITY][..length]);
                    assert_eq!(reservation.payload().len(), length);
                    if !choices.once_in(8) {
                        reservation.commit();
                    }
                }
                assert!(producer.unpublished() <= CAPACITY);
            }
            3 | 4 => _ = producer.publish(),
            5..8 => {
                let _ = peer.pop();
                peer.release();
            }
            8 => {
                let (length, released) = (choices.below(5000), producer.released().unwrap_or(0));
                assert!(released <= producer.position());
                if let Ok(lease) = arena.lease(length, released) {
                    assert!(lease.offset() + length <= staging.region().len());
                    lease.memory().write(0, &vec![0xab; length]);
                    arena.retire(lease, producer.position());
                }
            }
            _ => memory.scribble(choices),
        }
    }
    peer.close();
    let _ = producer.push(0, &[0; CAPACITY / 4]);
}
