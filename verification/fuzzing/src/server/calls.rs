//! Sequences of calls into a server.
//!
//! An input is a run of choices, then records. The records play in order, and the choices alter them and put new ones
//! between them. So a capture is an input as it stands, and small changes to one stay deep inside valid states.

use super::null_server;
use crate::{
    choices::Choices,
    generator::{Generator, Words, assemble, encode},
    script,
    seeds::{captures, parse, split_records},
};
use mgpipe_backend::Disabled;
use mgpipe_core::{
    Format, Handle,
    calls::{self, *},
    capabilities::Features,
    record::{NoStaging, Payload, Record},
    resource::{BufferRange, Target, TextureShape},
};
use mgpipe_server::{Event, Server};
use std::time::Duration;
use zerocopy::IntoBytes;

/// The null back end sees only what it was promised, whatever features it lacks and whichever of its calls fail.
pub fn serve(input: &[u8]) {
    let mut input = Choices(input);
    let choices = &mut Choices(input.run());
    let mut sparse =
        |times| if choices.once_in(times) { choices.number(8) & choices.number(8) & choices.number(8) } else { 0 };
    let (features, failures) = (Features::all() - Features::from_bits_truncate(sparse(3)), sparse(4));
    let disabled = Disabled::parse(choices.pick(&["", "direct_transfers"]));
    let mut server = null_server(features, failures, disabled);
    if !choices.once_in(2) {
        server.own_thread();
    }
    server.return_descriptors(Box::new(|_, _| true));
    play(&mut server, choices, input.0, |record| Some(assemble(record.opcode, record.body)));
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

/// What a client does with blobs and windows. A capture holds none of it, since a replay has no client to share memory with.
fn blob_traffic() -> Vec<Words> {
    let [imported, read, written] = [0, 1, 2].map(|slot| Handle::new(slot, 1));
    let range = |buffer| BufferRange { buffer, offset: 0, size: 1024 };
    let ([surface, exported], texture) = ([0, 1].map(|slot| Handle::new(slot, 1)), Handle::new(0, 1));
    let (size, format, target) = ([16; 2], Format::Bgra8Unorm, Target::Plane);
    let shape = TextureShape { size: [16, 16, 1], target, format, levels: 1, samples: 1, ..Default::default() };
    let mut records = vec![
        encode(&ImportBuffer { buffer: imported, size: 1024 }, &[]),
        encode(&ImportSurface { surface, size, format, ..Default::default() }, &[]),
        encode(&CreateTexture { texture, shape }, &[]),
        encode(&Present { surface, texture, ..Default::default() }, &[]),
        encode(&ExportSurface { surface: exported, size, format, ..Default::default() }, &[0; 8]),
        encode(&ExportFence { reply: 0 }, &[]),
    ];
    for (buffer, serial) in [(read, 1), (written, 2)] {
        records.extend([
            encode(&CreateBuffer { buffer, size: 1024, ..Default::default() }, &[]),
            encode(&MirrorBuffer { buffer, is_written: buffer == written, ..Default::default() }, &[]),
            encode(&LoadMirror { range: range(buffer), ..Default::default() }, &[]),
            encode(&CopyBuffer { source: range(imported), target: buffer, target_offset: 0 }, &[]),
            encode(&WriteBuffer { buffer, offset: 8, ..Default::default() }, &[7; 16]),
            encode(&StoreMirror { range: range(buffer) }, &[]),
            encode(&Flush { serial }, &[]),
            encode(&ReadBuffer { range: range(buffer), reply: 0 }, &[]),
        ]);
    }
    records
}

/// The same records with each draw made indirect, which none of the captured draws is.
fn drawn_indirectly(records: &[Words]) -> Vec<Words> {
    let buffer = Handle::new(200, 1);
    let convert = |words: &Words| match Some(parse(words)).filter(|record| record.opcode == Draw::INFO.opcode) {
        Some(record) => {
            let assembly = record.open::<Draw>(&NoStaging).unwrap().0.assembly;
            encode(&DrawIndirect { assembly, buffer, stride: 20, count: 2, ..Default::default() }, &[])
        }
        None => words.clone(),
    };
    let commands = encode(&CreateBuffer { buffer, size: 64, ..Default::default() }, &[]);
    [commands].into_iter().chain(records.iter().map(convert)).collect()
}

/// Each client's records, after a choice for each that leaves it as it is.
pub fn seeds() -> Vec<Vec<u8>> {
    let captures = captures();
    let indirect: Vec<_> = captures.iter().step_by(8).map(|records| drawn_indirectly(records)).collect();
    let clients = captures.into_iter().chain(indirect).chain([blob_traffic()]);
    clients.map(|records| script(&vec![0; records.len() + 8], records.concat().as_bytes())).collect()
}
