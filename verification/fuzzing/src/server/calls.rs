//! Sequences of calls into a server.
//!
//! An input is a run of choices, then records. The records play in order, and the choices alter them and put new ones
//! between them. So a capture is an input as it stands, and small changes to one stay deep inside valid states.

use super::{BLOB_BYTES, server_on};
use crate::{
    choices::Choices,
    generator::{Generator, Words, assemble},
    seeds::{parse, split_records},
};
use mgpipe_backend::Disabled;
use mgpipe_core::{
    calls::{self, CALLS},
    capabilities::Features,
    record::{NoStaging, Record},
    sharing::Sharing,
};
use mgpipe_null::Null;
use mgpipe_posix::{Memfd, SharedMemory};
use mgpipe_server::{DescriptorSource, Event, Server};
use std::{io, time::Duration};
use zerocopy::IntoBytes;

/// The null back end sees only what it was promised, whatever features it lacks and whichever of its calls fail.
pub fn serve(input: &[u8]) {
    let mut input = Choices(input);
    let choices = &mut Choices(input.run());
    let mut sparse =
        |times| if choices.once_in(times) { choices.number(8) & choices.number(8) & choices.number(8) } else { 0 };
    let (features, failures) = (Features::all() - Features::from_bits_truncate(sparse(3)), sparse(4));
    let disabled = Disabled::parse(choices.pick(&["", "direct_transfers"]));
    let mut capabilities = mgpipe_null::capabilities(features);
    capabilities.limits.sharing.kinds = Sharing::all() - Sharing::from_bits_truncate(choices.number(1) as u32);
    let mut server = server_on(Box::new(Null::new(capabilities).failing(failures)), disabled);
    if !choices.once_in(2) {
        server.own_thread();
    }
    if !choices.once_in(4) {
        server.trust_client();
    }
    let (bad_turn, can_return) = (choices.below(16), !choices.once_in(8));
    server.accept_descriptors(descriptors(bad_turn));
    server.return_descriptors(Box::new(move |_, _| can_return));
    play(&mut server, choices, input.0, |record| Some(assemble(record.opcode, record.body)));
}

/// Each is of memory, but for a pipe on this turn, counted from 1, and none on the next.
fn descriptors(bad_turn: usize) -> DescriptorSource {
    let mut turn = 0;
    Box::new(move || {
        turn += 1;
        if turn == bad_turn {
            Some(io::pipe().unwrap().0.into())
        } else {
            (bad_turn == 0 || turn != bad_turn + 1).then(|| Memfd.create(c"shared", BLOB_BYTES).unwrap())
        }
    })
}

/// The next of an input's records as its choices leave it, or another in between.
pub struct Player {
    records: Vec<Words>,
    played: usize,
    pub generator: Generator,
}

impl Player {
    pub fn new(records: &[u8]) -> Self {
        Self { records: split_records(records), played: 0, generator: Generator::new(CALLS) }
    }

    pub fn next(&mut self, choices: &mut Choices) -> Option<Words> {
        let Self { records, played, generator } = self;
        loop {
            return Some(match (choices.below(16), records.get(*played)) {
                (0, None) if choices.is_spent() => return None,
                (0, None) => continue,
                (way @ 0..11, Some(words)) => {
                    *played += 1;
                    if way < 7 { words.clone() } else { generator.alter(&parse(words), false, choices) }
                }
                (0..13, _) if *played > 0 => generator.alter(&parse(&records[choices.below(*played)]), true, choices),
                _ => generator.invent(choices),
            });
        }
    }
}

/// Runs each record as `adapt` leaves it, then destroys every object, and says whether the server took that.
///
/// A link would stop at a fault. Going on is sound, as a fault leaves the server's tables whole, and finds far more.
pub fn play(
    server: &mut Server,
    choices: &mut Choices,
    records: &[u8],
    mut adapt: impl FnMut(&Record<'_>) -> Option<Words>,
) -> bool {
    server.enter_thread().unwrap();
    let mut progress = 0;
    let mut is_taken = |words: &Words| {
        let outcome = adapt(&parse(words)).map(|words| calls::decode(words.as_bytes(), &NoStaging, server));
        if let Some(Ok(Err(fault))) = &outcome {
            assert!(!fault.is_device_loss(), "{fault}");
        }
        server.poll(Duration::ZERO).unwrap();
        while let Some(event) = server.next_event() {
            if let Event::Progress { serial } = event {
                assert!(std::mem::replace(&mut progress, serial) < serial);
            }
        }
        matches!(outcome, Some(Ok(Ok(()))))
    };
    let mut player = Player::new(records);
    while let Some(words) = player.next(choices) {
        if is_taken(&words) {
            player.generator.observe(&parse(&words));
        }
    }
    player.generator.farewells().iter().all(is_taken)
}
