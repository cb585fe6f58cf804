//! A Rust consumer fed by a C producer, on Linux. In this crate's folder, with TARGET as cargo's target folder:
//!
//!     cargo build
//!     cc -Iinclude examples/producer.c TARGET/debug/libmgpipe_c.a -o TARGET/producer
//!     cargo run --example consumer TARGET/producer

use std::error::Error;
use std::os::fd::AsRawFd;
use std::process::Command;
use std::ptr;
use std::time::Duration;

use mgpipe_core::calls::Flush;
use mgpipe_core::record::Payload;
use mgpipe_ring::{Consumer, Doorbell, Futex, Patience, Region, ring_size};

/// Where producer.c expects things.
const RECORDS_BELL: usize = 0;
const ROOM_BELL: usize = 128;
const RING: usize = 256;
const SIZE: usize = RING + ring_size(4096);

fn main() -> Result<(), Box<dyn Error>> {
    let producer = std::env::args_os().nth(1).ok_or("usage: consumer PRODUCER")?;
    let file = tempfile::tempfile()?;
    file.set_len(SIZE as u64)?;
    // SAFETY: the kernel chooses the address, and the mapping lasts as long as the process.
    let memory = unsafe {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        match libc::mmap(ptr::null_mut(), SIZE, access, libc::MAP_SHARED, file.as_raw_fd(), 0) {
            libc::MAP_FAILED => return Err(std::io::Error::last_os_error().into()),
            start => Region::from_raw_parts(start.cast(), SIZE),
        }
    };
    let from = |offset| memory.get(offset, SIZE - offset).ok_or(mgpipe_ring::Error::Layout);
    let (records, room) = (Doorbell::new(from(RECORDS_BELL)?)?, Doorbell::new(from(ROOM_BELL)?)?);
    let (mut consumer, mut patience) = (Consumer::new(from(RING)?)?, Patience::new(100));
    let mut producer = Command::new(producer).stdin(file).spawn()?;

    let (futex, mut count) = (Futex::with_timeout(Duration::from_secs(5)), 0);
    loop {
        match consumer.pop() {
            Ok(Some(record)) if record.tag() == Flush::INFO.opcode.into() && record.payload_len() == 8 => {
                let mut serial = [0; 8];
                record.read(0, &mut serial);
                count += 1;
                assert_eq!(u64::from_le_bytes(serial), count, "records keep their order");
            }
            Ok(Some(_)) => return Err("the producer sent something other than a flush".into()),
            Ok(None) => {
                consumer.release();
                room.ring(&futex);
                let news = records.wait(&futex, &mut patience, || consumer.is_ready().then_some(()));
                news.ok_or("the producer fell silent")?;
            }
            Err(mgpipe_ring::Error::Closed) => break,
            Err(error) => return Err(error.into()),
        }
    }
    println!("{count} calls arrived in order; the producer ended with {}", producer.wait()?);
    Ok(())
}
