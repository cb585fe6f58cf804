//! Sends a call through a ring and decodes it, on a Cortex-M4 with no allocator. Linking is the test.
//!
//! The target has 32-bit pointers, so the size that each record asserts of itself is checked there too.

#![no_std]
#![no_main]

use core::hint::black_box;

use mgpipe_core::calls::{self, Call, Flush, Screen, Sink};
use mgpipe_core::record::{self, Header, NoStaging, TailOf};
use mgpipe_ring::{Consumer, Producer, Region, ring_size};
use zerocopy::IntoBytes;

const CAPACITY: usize = 512;

struct Encoder<'memory>(Producer<'memory>);

impl Sink for Encoder<'_> {
    fn send<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        let mut words = [0u32; CAPACITY / 8];
        if let Some(length) = record::write(call, tail, words.as_mut_bytes())
            && self.0.push(words[1], &words.as_bytes()[size_of::<Header>()..length]).is_ok()
        {
            self.0.publish();
        }
    }
}

fn round_trip(region: Region) -> Result<(), mgpipe_ring::Error> {
    let (mut encoder, mut consumer) = (Encoder(Producer::new(region)?), Consumer::new(region)?);
    encoder.flush(&Flush { serial: 1 });
    while let Some(record) = consumer.pop()? {
        let (mut copy, length) = ([0u64; CAPACITY / 8], size_of::<Header>() + record.payload_len());
        copy[0] = length as u64 | u64::from(record.tag()) << 32;
        record.read(0, &mut copy.as_mut_bytes()[size_of::<Header>()..length]);
        // With the bytes hidden from the optimiser, every call's decoder and encoder is linked.
        if let Err(error) = calls::decode(black_box(&copy.as_bytes()[..length]), &NoStaging, &mut encoder) {
            defmt::error!("{}", error);
        }
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    let mut memory = [0u64; ring_size(CAPACITY) / 8];
    // SAFETY: the memory outlives the ring, and nothing else uses it.
    let region = unsafe { Region::from_raw_parts(memory.as_mut_ptr().cast(), size_of_val(&memory)) };
    panic!("{:?}", round_trip(region))
}

#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}

#[defmt::global_logger]
struct Discard;

// SAFETY: the logger has no state, so any order of calls is sound.
unsafe impl defmt::Logger for Discard {
    fn acquire() {}

    unsafe fn flush() {}

    unsafe fn release() {}

    unsafe fn write(bytes: &[u8]) {
        black_box(bytes);
    }
}
