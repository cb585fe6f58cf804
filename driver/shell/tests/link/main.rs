//! Every kind of link, between a client that speaks the pipe directly and a server on the null back end.

mod hostile;
mod rig;

use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use mgpipe_core::Handle;
use mgpipe_core::calls::{DestroyBuffer, Flush};
use mgpipe_core::limits::BULK_BYTES;
use mgpipe_pipe::WaitReason;
use mgpipe_pipe::link::{ConnectError, Options};
use mgpipe_shell::link::Route;

use rig::{Kind, Rig, pattern};

#[test]
fn bytes_of_every_size_arrive_and_come_back() {
    for kind in Kind::ALL {
        let mut rig = Rig::new(kind);
        for length in [1, 13, 16 << 10, (16 << 10) + 1, 300_001] {
            let (buffer, bytes) = (rig.buffer(length), pattern(length, length as u8));
            rig.write(buffer, bytes.as_slice().into());
            assert!(rig.read(buffer, length) == Some(bytes), "{length} bytes on {kind:?}");
        }
    }
}

#[test]
fn staging_is_reused_only_once_read_and_a_held_block_is_in_nobodys_way() {
    for kind in [Kind::Monolith, Kind::Inproc, Kind::SharedMemory] {
        let mut rig = Rig::new(kind);
        let mut held = rig.link.pipe.stage(9 << 20).unwrap();
        held.bytes_mut().fill(0xaa);
        // Twice the arena in all, by turns filled in place and copied in.
        let length = 4 << 20;
        let buffers: Vec<_> = (0..16).map(|_| rig.buffer(length)).collect();
        for (number, &buffer) in buffers.iter().enumerate() {
            match (number % 2 == 0).then(|| rig.link.pipe.stage(length)).flatten() {
                Some(mut block) => {
                    block.bytes_mut().fill(number as u8);
                    rig.write(buffer, block.bulk());
                    rig.link.pipe.unstage(block);
                }
                None => rig.write(buffer, vec![number as u8; length].as_slice().into()),
            }
        }
        for (number, &buffer) in buffers.iter().enumerate() {
            assert!(rig.read(buffer, length) == Some(vec![number as u8; length]), "buffer {number} on {kind:?}");
        }
        assert!(held.bytes_mut() == vec![0xaa; 9 << 20]);
    }
}

#[test]
fn the_longest_upload_passes_while_all_that_can_be_borrowed_is_held() {
    let mut rig = Rig::new(Kind::SharedMemory);
    let held: Vec<_> = std::iter::from_fn(|| rig.link.pipe.stage(1 << 20)).collect();
    assert_eq!(held.len(), 24);
    let (buffer, bytes) = (rig.buffer(BULK_BYTES), vec![5; BULK_BYTES]);
    rig.write(buffer, bytes.as_slice().into());
    assert!(rig.read(buffer, BULK_BYTES) == Some(bytes));
}

/// The answer fills the event ring, which stalls the server, while the client fills the command ring.
#[test]
fn both_directions_fill_without_deadlock() {
    for kind in [Kind::Inproc, Kind::SharedMemory, Kind::Stream] {
        let mut rig = Rig::new(kind);
        let (large, small) = (rig.buffer(BULK_BYTES), rig.buffer(16 << 10));
        let reply = rig.ask(large, BULK_BYTES);
        for _ in 0..1000 {
            rig.write(small, [7; 16 << 10].as_slice().into());
        }
        assert!(rig.answer(reply) == Some(vec![0; BULK_BYTES]), "{kind:?}");
    }
}

#[test]
fn several_threads_each_wait_for_their_own_flush() {
    for kind in Kind::ALL {
        let mut rig = Rig::new(kind);
        let (waiter, inbox, ready) = (rig.link.waiter.clone(), rig.link.inbox.clone(), Barrier::new(5));
        assert!(!waiter.wait(WaitReason::Fence, Some(Instant::now()), &|| inbox.finished() >= 1));
        thread::scope(|scope| {
            for serial in 1..=4 {
                let (waiter, inbox, ready) = (&waiter, &inbox, &ready);
                scope.spawn(move || {
                    ready.wait();
                    assert!(waiter.wait(WaitReason::Fence, None, &|| inbox.finished() >= serial), "{kind:?}");
                });
            }
            ready.wait();
            (1..=4).for_each(|serial| rig.link.pipe.flush(&Flush { serial }));
        });
    }
}

#[test]
fn a_bad_call_ends_the_connection_with_its_name() {
    for kind in Kind::ALL {
        let mut rig = Rig::new(kind);
        let buffer = rig.buffer(4);
        rig.link.pipe.destroy_buffer(&DestroyBuffer { buffer: Handle::new(77, 1) });
        assert_eq!(rig.read(buffer, 4), None);
        let loss = rig.link.inbox.loss().unwrap();
        assert!(loss.by_fault && loss.reason.contains("destroy_buffer"), "{loss:?} on {kind:?}");
        // Later calls do nothing, however many there are.
        (0..1000).for_each(|_| rig.write(buffer, [0; 16 << 10].as_slice().into()));
    }
}

#[test]
fn a_hang_up_wakes_every_waiter() {
    for kind in [Kind::SharedMemory, Kind::Stream] {
        let rig = Rig::new(kind);
        let (waiter, ready) = (&rig.link.waiter, Barrier::new(4));
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    ready.wait();
                    assert!(!waiter.wait(WaitReason::Fence, None, &|| false));
                });
            }
            ready.wait();
            rig.cut();
        });
        assert!(rig.link.inbox.loss().is_some_and(|loss| !loss.by_fault), "{kind:?}");
    }
}

#[test]
fn the_server_returns_when_its_client_leaves() {
    for kind in [Kind::SharedMemory, Kind::Stream] {
        assert!(Rig::new(kind).close().is_ok(), "{kind:?}");
    }
}

#[test]
fn shared_memory_is_used_only_when_it_arrives() {
    for (kind, is_shared) in [(Kind::SharedMemory, true), (Kind::Stream, false), (Kind::SegmentDropped, false)] {
        let mut rig = Rig::new(kind);
        let (buffer, bytes) = (rig.buffer(100_000), pattern(100_000, 1));
        rig.write(buffer, bytes.as_slice().into());
        assert!(rig.read(buffer, bytes.len()) == Some(bytes));
        assert_eq!(rig.bytes_sent_on_socket() < 1000, is_shared, "{kind:?}");
    }
}

#[test]
fn a_missing_back_end_is_refused_in_the_servers_words() {
    let missing = || -> mgpipe_receiver::Opener { Box::new(|request| Err(format!("no {}", request.backend))) };
    let (channel, _, server) = rig::serve_on_socket(Kind::SharedMemory, missing());
    let remote = Route::Channel { channel: Box::new(channel), topology: String::new() };
    let mut options = Options::default();
    options.request.backend = "metal".into();
    for route in [Route::Monolith(missing()), Route::Inproc(missing()), remote] {
        let error = mgpipe_shell::link::connect(rig::os(), route, &options).err();
        assert!(matches!(&error, Some(ConnectError::Backend(reason)) if reason == "no metal"), "{error:?}");
    }
    assert!(server.join().unwrap().is_err());
}
