//! A client, against a server that sends what it likes over a byte stream and then hangs up.

use crate::{
    choices::Choices,
    generator::Generator,
    script,
    seeds::captures,
    server::{
        channel::{Script, packet},
        stream, system,
    },
};
use mgpipe_core::{Handle, calls::Flush, events, frame};
use mgpipe_pipe::{WaitReason, link::Options};
use mgpipe_shell::link::Route;
use mgpipe_transport::plane::packet::RECORDS;
use zerocopy::IntoBytes;

/// A client takes any welcome and events, and ends up lost with every wait over.
///
/// The input is a run of choices, then a server's bytes. The choices invent events to follow its first packet.
pub fn listen(input: &[u8]) {
    let mut input = Choices(input);
    let (choices, mut generator) = (&mut Choices(input.run()), Generator::new(events::CALLS));
    let welcome_bytes = frame::peek_length(input.0, input.0.len()).ok().flatten().unwrap_or(0) + frame::HEADER_BYTES;
    let server = Script::saying(input.bytes(welcome_bytes));
    // The answer to the heartbeat with which a client times its link.
    server.say(&crate::server::channel::message(&mgpipe_transport::control::Heartbeat { is_answer: true }), None);
    while !choices.is_spent() {
        let bytes = match choices.once_in(32) {
            true => packet(choices.below(24) as u32, choices.run()),
            false => packet(RECORDS, generator.invent(choices).as_bytes()),
        };
        server.say(&bytes, None);
    }
    server.say(input.0, None);

    let route = Route::Channel { channel: Box::new(server), topology: "script".into() };
    let Ok(mut link) = mgpipe_shell::link::connect(system(), route, &Options::default()) else { return };
    let reply = link.inbox.expect_reply(16);
    link.inbox.expect_query(Handle::new(0, 1));
    link.pipe.flush(&Flush { serial: 1 });
    link.waiter.wait(WaitReason::RoundTrip, None, &|| false);
    assert!(link.inbox.is_lost());
    assert!(link.inbox.take_reply(reply).is_none_or(|bytes| bytes.len() == 16));
}

/// What a server says to each capture, after one invented event.
pub fn seeds() -> Vec<Vec<u8>> {
    let seed = |(records, opcode): (&Vec<_>, u8)| {
        script(&[&[0, opcode][..], &[0; 14]].concat(), &stream::answer(&stream::plain(records)))
    };
    captures().iter().zip((1..=events::CALLS.len() as u8).cycle()).map(seed).collect()
}
