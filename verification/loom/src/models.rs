//! The models. The first group is about one ring; the second uses the parts as a connection does.

use std::sync::Arc;

use loom::sync::Mutex;

use crate::arena::Arena;
use crate::layout::Error;
use crate::watermark::Watermark;
use crate::world::{World, consumer, explore, offer, producer, take};

/// The models that the mutation check runs, quickest first.
pub const SMALL_MODELS: [(&str, fn()); 4] = [
    ("a_close_comes_after_the_last_record", a_close_comes_after_the_last_record),
    ("a_watermark_vouches_for_its_work", a_watermark_vouches_for_its_work),
    ("staging_is_reused_only_when_read", staging_is_reused_only_when_read),
    ("records_keep_their_order_through_a_wrap", records_keep_their_order_through_a_wrap),
];

/// Sends `numbers` on the command ring, sleeping whenever it is full.
fn send_commands(world: &World, numbers: impl Iterator<Item = u64>) -> Result<(), Error> {
    let mut commands = producer(&world.commands);
    for number in numbers {
        world.client.wait(|| offer(&mut commands, number))?;
        world.server.ring();
    }
    Ok(())
}

#[test]
fn a_close_comes_after_the_last_record() {
    explore(
        3,
        |world| {
            let mut commands = producer(&world.commands);
            commands.push(1, &[]).unwrap();
            commands.close();
            world.server.ring();
        },
        |world| {
            let mut commands = consumer(&world.commands);
            assert_eq!(world.server.wait(|| take(&mut commands)), Ok(1));
            assert_eq!(world.server.wait(|| take(&mut commands)), Err(Error::Closed));
        },
    );
}

#[test]
fn a_close_wakes_a_producer_that_waits_for_room() {
    explore(
        3,
        |world| assert_eq!(send_commands(world, 1..=3), Err(Error::Closed)),
        |world| {
            consumer(&world.commands).close();
            world.client.ring();
        },
    );
}

/// The short first record makes the third skip the end of the ring, and wait for room. Either side may be asleep.
#[test]
fn records_keep_their_order_through_a_wrap() {
    explore(
        2,
        |world| {
            let mut commands = producer(&world.commands);
            commands.push(1, &[]).unwrap();
            for number in 2..=3 {
                world.client.wait(|| offer(&mut commands, number)).unwrap();
                world.server.ring();
            }
        },
        |world| {
            let mut commands = consumer(&world.commands);
            for number in 1..=3 {
                assert_eq!(world.server.wait(|| take(&mut commands)), Ok(number));
                commands.release();
                world.client.ring();
            }
        },
    );
}

#[test]
fn staging_is_reused_only_when_read() {
    explore(
        2,
        |world| {
            let mut commands = producer(&world.commands);
            let mut arena = Arena::<1>::new(world.staging.region()).unwrap();
            for number in 1..=2u64 {
                let lease = world.client.wait(|| arena.lease(8, commands.released().unwrap()).ok());
                lease.memory().write(0, &number.to_le_bytes());
                offer(&mut commands, number).unwrap().unwrap();
                arena.retire(lease, commands.position());
                world.server.ring();
            }
        },
        |world| {
            let mut commands = consumer(&world.commands);
            for _ in 1..=2 {
                let number = world.server.wait(|| take(&mut commands)).unwrap();
                let mut staged = [0; 8];
                world.staging.region().read(0, &mut staged);
                assert_eq!(u64::from_le_bytes(staged), number);
                commands.release();
                world.client.ring();
            }
        },
    );
}

#[test]
fn a_watermark_vouches_for_its_work() {
    explore(
        3,
        |world| {
            let fence = Watermark::new(world.watermark.region()).unwrap();
            world.client.wait(|| (fence.level(0) == 1).then_some(()));
            let mut written = [0; 8];
            world.staging.region().read(0, &mut written);
            assert_eq!(&written, b"finished");
        },
        |world| {
            world.staging.region().write(0, b"finished");
            Watermark::new(world.watermark.region()).unwrap().raise(1);
            world.client.ring();
        },
    );
}

#[test]
fn present_credit_bounds_the_lead_and_always_returns() {
    const CREDIT: u64 = 1;
    explore(
        2,
        |world| {
            let (mut commands, presented) = (producer(&world.commands), Watermark::new(world.watermark.region()));
            for frame in 1..=2 {
                offer(&mut commands, frame).unwrap().unwrap();
                world.server.ring();
                world.client.wait(|| (presented.unwrap().level(0) + CREDIT >= frame).then_some(()));
            }
            // The server's picture of the first frame is complete, or the credit came back too soon.
            let mut picture = [0; 8];
            world.staging.region().read(0, &mut picture);
            assert_eq!(&picture, b"frame 1.");
        },
        |world| {
            let mut commands = consumer(&world.commands);
            for frame in 1..=2 {
                assert_eq!(world.server.wait(|| take(&mut commands)), Ok(frame));
                if frame == 1 {
                    world.staging.region().write(0, b"frame 1.");
                }
                Watermark::new(world.watermark.region()).unwrap().raise(frame);
                world.client.ring();
            }
        },
    );
}

/// Whichever thread drains the events files both replies, and the other is not left asleep.
#[test]
fn two_threads_each_get_their_reply() {
    fn await_reply(world: &World, inbox: &Mutex<(crate::consumer::Consumer, Vec<u64>)>, reply: u64) {
        world.client.wait(|| {
            let (events, replies) = &mut *inbox.lock().unwrap();
            replies.extend(std::iter::from_fn(|| take(events)).map(Result::unwrap));
            replies.contains(&reply).then_some(())
        });
    }
    explore(
        1,
        |world| {
            // SAFETY: the thread that borrows the world is joined below.
            let world: &'static World = unsafe { &*Arc::as_ptr(world) };
            let inbox = Arc::new(Mutex::new((consumer(&world.events), Vec::new())));
            let others_inbox = Arc::clone(&inbox);
            let other = loom::thread::spawn(move || await_reply(world, &others_inbox, 1));
            await_reply(world, &inbox, 2);
            other.join().unwrap();
        },
        |world| {
            let mut events = producer(&world.events);
            for reply in 1..=2 {
                offer(&mut events, reply).unwrap().unwrap();
                world.client.ring();
            }
        },
    );
}

/// The server cannot free a command until its events fit, and the client waits for that command's room.
#[test]
fn both_rings_fill_without_deadlock() {
    explore(
        1,
        |world| {
            let (mut commands, mut events) = (producer(&world.commands), consumer(&world.events));
            let mut received = Vec::new();
            for number in 1..=3 {
                let sent = world.client.wait(|| {
                    received.extend(std::iter::from_fn(|| take(&mut events)).map(Result::unwrap));
                    if events.release() {
                        world.event_room.ring();
                    }
                    offer(&mut commands, number)
                });
                sent.unwrap();
                world.server.ring();
            }
            received.extend(std::iter::from_fn(|| take(&mut events)).map(Result::unwrap));
            assert_eq!(received, [1, 2, 3]);
        },
        |world| {
            let (mut commands, mut events) = (consumer(&world.commands), producer(&world.events));
            assert_eq!(world.server.wait(|| take(&mut commands)), Ok(1));
            for event in 1..=3 {
                // Only a full ring wakes a client that is waiting for something else.
                if offer(&mut events, event).is_none() {
                    world.client.ring();
                    world.event_room.wait(|| offer(&mut events, event)).unwrap();
                }
            }
            commands.release();
            world.client.ring();
        },
    );
}
