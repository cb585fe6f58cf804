//! One thread sends numbers to another, and each sleeps when it must wait: `cargo run --features futex --example threads`.

use std::sync::atomic::AtomicU32;

use mgpipe_ring::{Consumer, Doorbell, Error, Futex, Patience, Producer, ring_size, split};

const COUNT: u64 = 100_000;
const SPINS: u32 = 100;

/// The consumer sleeps on `records`, and the producer on `room`.
#[derive(Clone, Copy)]
struct Bells<'a> {
    records: Doorbell<'a>,
    room: Doorbell<'a>,
}

fn produce(mut ring: Producer, bells: Bells) -> Result<(), Error> {
    let (futex, mut patience) = (Futex::default(), Patience::new(SPINS));
    for number in 1..=COUNT {
        let push = || Some(ring.push(0, &number.to_le_bytes())).filter(|result| *result != Err(Error::Full));
        bells.room.wait(&futex, &mut patience, push).transpose()?;
        ring.publish();
        bells.records.ring(&futex);
    }
    ring.close();
    bells.records.ring(&futex);
    Ok(())
}

fn consume(mut ring: Consumer, bells: Bells) -> Result<u64, Error> {
    let (futex, mut patience, mut sum) = (Futex::default(), Patience::new(SPINS), 0);
    loop {
        match ring.pop() {
            Ok(Some(record)) => {
                let mut number = [0; 8];
                record.read(0, &mut number);
                sum += u64::from_le_bytes(number);
            }
            Ok(None) => {
                ring.release();
                bells.room.ring(&futex);
                bells.records.wait(&futex, &mut patience, || ring.is_ready().then_some(()));
            }
            Err(Error::Closed) => return Ok(sum),
            Err(error) => return Err(error),
        }
    }
}

fn main() -> Result<(), Error> {
    let (mut memory, words) = ([0; ring_size(4096) / 8], [AtomicU32::new(0), AtomicU32::new(0)]);
    let (producer, consumer) = split(&mut memory)?;
    let bells = Bells { records: Doorbell::from(&words[0]), room: Doorbell::from(&words[1]) };
    std::thread::scope(|scope| {
        let sender = scope.spawn(|| produce(producer, bells));
        println!("the numbers up to {COUNT} add up to {}", consume(consumer, bells)?);
        sender.join().expect("the producer does not panic")
    })
}
