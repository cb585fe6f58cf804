//! Each end of the ring, against a peer that also writes what it likes.

use crate::{
    choices::Choices,
    seeds::{captures, parse},
};
use mgpipe_ring::{Arena, CACHE_LINE, Consumer, Doorbell, Parker, Patience, Producer, Region, Watermark, ring_size};
use std::{cell::UnsafeCell, sync::atomic::AtomicU32};

const CAPACITY: usize = 256;
const RING_BYTES: usize = ring_size(CAPACITY);
const STAGING_BYTES: usize = 512;
/// What lies on both sides of the ring, and neither end may touch.
const GUARD: [u8; CAPACITY] = [0x5a; _];
static CONTENTS: [u8; STAGING_BYTES] = [0xab; _];

#[repr(C, align(128))]
struct Memory<const BYTES: usize>(UnsafeCell<[u8; CAPACITY]>, UnsafeCell<[u8; BYTES]>, UnsafeCell<[u8; CAPACITY]>);

impl<const BYTES: usize> Memory<BYTES> {
    fn new() -> Self {
        Self(GUARD.into(), [0; BYTES].into(), GUARD.into())
    }

    fn region(&self) -> Region<'_> {
        // SAFETY: the cell may be written through a shared borrow, which the region keeps.
        unsafe { Region::from_raw_parts(self.1.get().cast(), BYTES) }
    }
}

impl<const BYTES: usize> Drop for Memory<BYTES> {
    fn drop(&mut self) {
        assert!(*self.0.get_mut() == GUARD && *self.2.get_mut() == GUARD, "an end wrote outside its ring");
    }
}

/// Rewrites a word, most often one that starts a cache line, where the cursors are.
pub fn scribble(region: Region<'_>, choices: &mut Choices) {
    let (index, mut word) = (choices.below(region.len() / 4), [0; 4]);
    let offset = 4 * if choices.once_in(2) { index - index % (CACHE_LINE / 4) + index % 2 } else { index };
    region.read(offset, &mut word);
    let value = match choices.once_in(2) {
        true => choices.number(4) as u32,
        false => u32::from_ne_bytes(word).wrapping_add_signed((choices.number(1) as i8).into()),
    };
    region.write(offset, &value.to_ne_bytes());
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
pub fn consumer(input: &[u8]) {
    let (memory, signals, choices) =
        (Memory::<RING_BYTES>::new(), Memory::<{ 2 * CACHE_LINE }>::new(), &mut Choices(input));
    let (mut peer, mut consumer) = (Producer::new(memory.region()).unwrap(), Consumer::new(memory.region()).unwrap());
    let line = |index| signals.region().get(index * CACHE_LINE, CACHE_LINE).unwrap();
    let (bell, watermark, mut patience) =
        (Doorbell::new(line(0)).unwrap(), Watermark::new(line(1)).unwrap(), Patience::new(1));
    while !choices.is_spent() {
        match choices.below(12) {
            0..4 => {
                let length = choices.below(CAPACITY / 2);
                let _ = peer.push(choices.number(1) as u32, &CONTENTS[..length]);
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
                scribble(signals.region(), choices);
                bell.interrupt(&Impatient);
            }
            _ => scribble(memory.region(), choices),
        }
    }
    peer.close();
    let _ = consumer.pop();
}

/// A producer writes only inside its ring, and its arena lends only its own memory.
pub fn producer(input: &[u8]) {
    let (memory, staging, choices) = (Memory::<RING_BYTES>::new(), Memory::<STAGING_BYTES>::new(), &mut Choices(input));
    let (mut producer, mut peer) = (Producer::new(memory.region()).unwrap(), Consumer::new(memory.region()).unwrap());
    let mut arena = Arena::<8>::new(staging.region()).unwrap();
    while !choices.is_spent() {
        match choices.below(10) {
            0..3 => {
                let length = choices.below(CAPACITY);
                if let Ok(mut reservation) = producer.reserve(choices.number(1) as u32, length) {
                    reservation.write(0, &CONTENTS[..length]);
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
                let (length, released) = (choices.below(STAGING_BYTES + 64), producer.released().unwrap_or(0));
                assert!(released <= producer.position());
                if let Ok(lease) = arena.lease(length, released) {
                    assert!(lease.offset() + length <= staging.region().len());
                    lease.memory().write(0, &CONTENTS[..length]);
                    arena.retire(lease, producer.position());
                }
            }
            _ => scribble(memory.region(), choices),
        }
    }
    peer.close();
    let _ = producer.push(0, &[0; CAPACITY / 4]);
}

/// The last records of each capture, as the choices that `pass` gives for a length and an opcode.
fn traffic(pass: fn(u8, u8) -> Vec<u8>) -> Vec<Vec<u8>> {
    let choices = |words| {
        let record = parse(words);
        pass(record.body.len().min(CAPACITY / 2 - 8) as u8, record.opcode as u8)
    };
    captures().iter().map(|records| records.iter().rev().take(8).flat_map(choices).collect()).collect()
}

pub fn consumer_seeds() -> Vec<Vec<u8>> {
    traffic(|length, opcode| vec![0, length, opcode, 9, 4, 8])
}

pub fn producer_seeds() -> Vec<Vec<u8>> {
    traffic(|length, opcode| vec![8, length, 0, 0, length, opcode, 0, 3, 5])
}
