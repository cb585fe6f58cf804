//! Clients that break the rules get a named fault, and the server neither panics nor hangs.

use std::collections::BTreeSet;

use mgpipe_core::calls::{Flush, WriteBuffer};
use mgpipe_core::{Handle, frame, kind};
use mgpipe_receiver::{Opener, ServeError};
use mgpipe_transport::Request;
use mgpipe_transport::os::Channel;
use mgpipe_transport::plane::Outgoing;

use crate::rig::{self, Kind, Rig, pattern};

/// What `flatc` makes of `control.fbs`'s hello for version 1, the back end "gles", the list "all" and the program "gears".
const HELLO: &[u8] = b"\x14\0\0\0\x10\0\x18\0\x04\0\x08\0\0\0\x0c\0\x10\0\x14\0\x10\0\0\0\x01\0\0\0\x01\0\0\0\
    \x20\0\0\0\x14\0\0\0\x04\0\0\0\x05\0\0\0gears\0\0\0\x03\0\0\0all\0\x04\0\0\0gles\0\0\0\0";
const OLDEST_VERSION: usize = 24;
const NEWEST_VERSION: usize = 28;

fn packet(kind: u32, expanded: u32, contents: &[u8]) -> Vec<u8> {
    [&frame::header(8 + contents.len() as u32)[..], &kind.to_le_bytes(), &expanded.to_le_bytes(), contents].concat()
}

/// What a server says of a client that sends `bytes`, and then only listens.
fn fault(open: Opener, bytes: &[u8]) -> String {
    let (channel, _, serving) = rig::serve_on_socket(Kind::Stream, open);
    channel.send(bytes, None).unwrap();
    serving.join().unwrap().unwrap_err().to_string()
}

#[test]
fn a_version_1_hello_is_understood() {
    let repeat =
        Box::new(|Request { backend, disabled, program, .. }: &Request| Err(format!("{backend} {disabled} {program}")));
    assert_eq!(fault(repeat, &packet(16, 0, HELLO)), "refused: gles all gears");
}

#[test]
fn a_client_from_the_future_is_told_both_versions() {
    let mut hello = HELLO.to_vec();
    (hello[OLDEST_VERSION], hello[NEWEST_VERSION]) = (200, 201);
    let fault = fault(rig::null_server(), &packet(16, 0, &hello));
    assert!(fault.contains("versions 1 to") && fault.contains("200 to 201"), "{fault}");
}

#[test]
fn bad_packets_are_named() {
    let record = |length: u32, opcode: u32| [length.to_le_bytes(), opcode.to_le_bytes()].concat();
    let after_hello = |bytes: Vec<u8>| [packet(16, 0, HELLO), bytes].concat();
    for (bytes, words) in [
        (b"GET / HTTP/1.1\r\n".to_vec(), "does not speak"),
        (frame::header(1 << 20).to_vec(), "past the limit"),
        (packet(1, 0, &record(8, 1)), "not a hello"),
        (packet(16, 0, &[0xff; 16]), "does not verify"),
        (after_hello(frame::header(0).to_vec()), "no kind"),
        (after_hello(frame::header(u32::MAX).to_vec()), "past the limit"),
        (after_hello(packet(1, 0, &record(8, 9999))), "opcode 9999"),
        (after_hello(packet(1, 0, &record(16, 3))), "cut short"),
        (after_hello(packet(1, 0, &record(0, 3))), "cut short"),
        (after_hello(packet(2, u32::MAX, &[0])), "past the limit"),
        (after_hello(packet(2, 64, &[0xff; 8])), "LZ4"),
    ] {
        let fault = fault(rig::null_server(), &bytes);
        assert!(fault.contains(words), "{fault:?} lacks {words:?}");
    }
}

#[test]
fn staged_records_run_in_order_and_bad_ones_are_named() {
    let send = |records: &dyn Fn(Handle<kind::Buffer>) -> Vec<u8>| {
        let mut rig = Rig::new(Kind::SharedMemory);
        let buffer = rig.buffer(4);
        let records = records(buffer);
        let mut block = rig.link.pipe.stage(records.len()).unwrap();
        block.bytes_mut().copy_from_slice(&records);
        rig.link.pipe.staged_records().unwrap().send_records(block.bulk(), 1);
        (rig.read(buffer, 4), rig.close())
    };
    let writes = |buffer| {
        let mut records = Vec::new();
        for (offset, bytes) in [(0, &[1, 2, 3, 4][..]), (1, &[9])] {
            Outgoing::new(&WriteBuffer { buffer, offset, ..Default::default() }, bytes.into()).append_to(&mut records);
        }
        records
    };
    assert_eq!(send(&writes).0, Some(vec![1, 9, 3, 4]));

    let mut nested = Vec::new();
    Outgoing::staged_records([][..].into()).by_reference(&Default::default()).append_to(&mut nested);
    for (records, words) in
        [(nested, "opcode 65534"), (vec![8, 0, 0, 0], "cut short"), (vec![0; 1 << 20], "past the limit")]
    {
        let fault = send(&|_| records.clone()).1.unwrap_err().to_string();
        assert!(fault.contains(words), "{fault:?} lacks {words:?}");
    }
}

/// The parts of the segment that a short connection uses, as docs/link.md places them: the doorbells, the
/// staged copies, the command ring's cursors and records, and the event ring's.
const BUSY_PARTS: [(usize, usize); 6] = [
    (0, 640),
    (4096, 20_000),
    (4096 + (32 << 20), 256),
    (4096 + (32 << 20) + 256, 2000),
    (4096 + (32 << 20) + 256, 2000),
    (4096 + (40 << 20) + 256, 512),
];

fn scribbling_connection(seed: u64) -> Result<(), ServeError> {
    let (mut rig, mut random) = (Rig::new(Kind::SharedMemory), fastrand::Rng::with_seed(seed));
    let (segment, bytes) = (rig.tap().segment.get().unwrap().memory().as_ptr().cast::<u8>(), pattern(20_000, 0));
    let buffer = rig.buffer(bytes.len());
    for serial in 1..=12 {
        rig.write(buffer, bytes[..if serial % 4 == 0 { bytes.len() } else { 100 }].into());
        rig.link.pipe.flush(&Flush { serial });
        for _ in 0..random.usize(..12) {
            let (start, length) = BUSY_PARTS[random.usize(..BUSY_PARTS.len())];
            // SAFETY: the byte lies inside the segment, which the tap keeps mapped and shares with an untrusted peer.
            unsafe { segment.add(start + random.usize(..length)).write_volatile(random.u8(..)) };
        }
        std::thread::yield_now();
    }
    rig.close()
}

fn resident_kibibytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB")?.trim().parse().ok()).unwrap()
}

/// `make verify-ring` runs this alone, with 10,000 connections, and then its memory is checked too.
#[test]
fn rewriting_shared_memory_gets_only_named_faults() {
    let long_run = std::env::var("MGPIPE_HOSTILE_CONNECTIONS").ok().map(|count| count.parse().unwrap());
    let (mut kinds, mut settled) = (BTreeSet::new(), 0);
    for seed in 0..long_run.unwrap_or(200) {
        if let Err(fault) = scribbling_connection(seed) {
            assert!(matches!(fault, ServeError::Call(_) | ServeError::Record(_) | ServeError::Ring(_)), "{fault}");
            kinds.insert(fault.to_string().split(':').next().unwrap().to_owned());
        }
        if seed == 100 {
            settled = resident_kibibytes();
        }
    }
    assert!(!kinds.is_empty(), "the scribbling never reached the server");
    println!("faults: {kinds:?}; resident memory went from {settled} to {} KiB", resident_kibibytes());
    assert!(long_run.is_none() || resident_kibibytes() < settled + 8192);
}
