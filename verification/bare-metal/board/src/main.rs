//! The 32-bit end. It decodes each call from one ring, and encodes it again into another.

#![no_std]
#![no_main]

#[path = "../../layout.rs"]
mod layout;

use cortex_m_semihosting::debug;
use defmt_semihosting as _;
use mgpipe_core::calls::{self, Call, Sink};
use mgpipe_core::record::{self, Header, NoStaging, TailOf};
use mgpipe_core::zerocopy::IntoBytes;
use mgpipe_ring::{Consumer, Error, Producer, Region};

use layout::{CAPACITY, SHARED_BYTES};

const PSRAM: usize = 0x2100_0000;

struct Encoder(Producer<'static>);

impl Sink for Encoder {
    fn send<C: Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        let mut words = [0u32; CAPACITY / 8];
        let length = record::write(call, tail, words.as_mut_bytes()).expect("it came through a ring of this size");
        while self.0.push(words[1], &words.as_bytes()[size_of::<Header>()..length]) == Err(Error::Full) {}
        self.0.publish();
    }
}

fn echo() -> Result<(), Error> {
    // SAFETY: the board has this memory, and the image keeps nothing there.
    let (inward, outward) = layout::rings(unsafe { Region::from_raw_parts(PSRAM as *mut u8, SHARED_BYTES) })?;
    let (mut consumer, mut encoder) = (Consumer::new(inward)?, Encoder(Producer::new(outward)?));
    let (mut copy, mut count) = ([0u64; CAPACITY / 16], 0u32);
    loop {
        let record = match consumer.pop() {
            Err(Error::Closed) => break,
            popped => popped?,
        };
        if let Some(record) = record {
            let length = size_of::<Header>() + record.payload_len();
            copy[0] = length as u64 | u64::from(record.tag()) << 32;
            record.read(0, &mut copy.as_mut_bytes()[size_of::<Header>()..length]);
            match calls::decode(&copy.as_bytes()[..length], &NoStaging, &mut encoder) {
                Ok(()) => count += 1,
                Err(error) => defmt::println!("refused: {}", error),
            }
        }
        consumer.release();
    }
    defmt::println!("echoed {} calls with {}-bit pointers", count, usize::BITS);
    encoder.0.close();
    Ok(())
}

#[cortex_m_rt::entry]
fn main() -> ! {
    echo().expect("the host keeps the ring's rules");
    exit(debug::EXIT_SUCCESS)
}

#[panic_handler]
fn panic(panic: &core::panic::PanicInfo) -> ! {
    defmt::println!("{}", defmt::Display2Format(panic));
    exit(debug::EXIT_FAILURE)
}

fn exit(status: debug::ExitStatus) -> ! {
    loop {
        debug::exit(status);
    }
}
