//! Sequences of calls into a server.
//!
//! An input is a run of choices, then records. The records play in order, and the choices alter them and put new ones
//! between them. So a capture is an input as it stands, and small changes to one stay deep inside valid states.

use crate::{
    choices::Choices,
    generator::{Generator, assemble},
    seeds::split_records,
};
use mgpipe_backend::Disabled;
use mgpipe_core::{
    calls::{self, CALLS, Dispatch, Draw, DrawIndirect},
    capabilities::Features,
    record::{NoStaging, Payload, Record},
};
use mgpipe_null::Null;
use mgpipe_server::{Event, Quotas, Server, Settings};
use std::time::Duration;
use zerocopy::IntoBytes;

/// Low enough to reach, and to keep an input's time and memory small.
pub const QUOTAS: Quotas = Quotas { slots: 1 << 12, objects: 400, contexts: 4, memory_bytes: 16 << 20 };

/// A server on the null back end, with a small blob for every import.
pub fn null_server(features: Features, failures: u64, disabled: Disabled) -> Server {
    let backend = Box::new(Null::new(mgpipe_null::capabilities(features)).failing(failures));
    let mut server = Server::new(backend, Settings { quotas: QUOTAS, disabled });
    server.accept_blobs(Box::new(|| Some(mgpipe_rig::blob())));
    server
}

/// The null back end sees only what it was promised, whatever features it lacks and whichever of its calls fail.
pub fn server(input: &[u8]) {
    let mut input = Choices(input);
    let choices = &mut Choices(input.run());
    let mut sparse =
        |times| if choices.once_in(times) { choices.number(8) & choices.number(8) & choices.number(8) } else { 0 };
    let (features, failures) = (Features::all() - Features::from_bits_truncate(sparse(3)), sparse(4));
    let disabled = Disabled::parse(choices.pick(&["", "direct_transfers"]));
    play(null_server(features, failures, disabled), choices, input.0, |_| true);
}

/// The real back ends survive whatever passes the server's checks.
pub fn backends(input: &[u8]) {
    let mut input = Choices(input);
    let choices = &mut Choices(input.run());
    let (name, disabled) = (choices.pick(&mgpipe_rig::BACKENDS), Disabled::parse(choices.pick(&["", "all"])));
    let backend = mgpipe_rig::open(name, &disabled);
    play(Server::new(backend, Settings { quotas: QUOTAS, disabled }), choices, input.0, is_brief);
}

/// Whether a software device would soon be done with this record. A client may ask for hours of work.
fn is_brief(record: &Record<'_>) -> bool {
    const WORK: u64 = 1 << 16;
    match record.opcode {
        opcode if opcode == Draw::INFO.opcode => record.open::<Draw>(&NoStaging).is_ok_and(|(call, ranges)| {
            ranges.iter().map(|range| u64::from(range.count) + 1).sum::<u64>().saturating_mul(call.instances.into())
                <= WORK
        }),
        opcode if opcode == Dispatch::INFO.opcode => record
            .open::<Dispatch>(&NoStaging)
            .is_ok_and(|(call, ())| call.buffer.is_null() && call.groups.iter().all(|&count| count <= 16)),
        opcode => opcode != DrawIndirect::INFO.opcode,
    }
}

/// A link would stop at a fault. Going on is sound, as a fault leaves the server's tables whole, and finds far more.
fn play(mut server: Server, choices: &mut Choices, records: &[u8], is_wanted: fn(&Record<'_>) -> bool) {
    server.enter_thread().unwrap();
    let records = split_records(records);
    let records: Vec<_> = records.iter().filter_map(|words| Record::parse(words.as_bytes()).ok()).collect();
    let (mut generator, mut played, mut progress) = (Generator::new(CALLS), 0, 0);
    while played < records.len() || !choices.is_spent() {
        let words = match (choices.below(16), records.get(played)) {
            (way @ 0..11, Some(record)) => {
                played += 1;
                if way == 10 { generator.alter(record, false, choices) } else { assemble(record.opcode, record.body) }
            }
            (0..13, _) if played > 0 => generator.alter(&records[choices.below(played)], true, choices),
            _ => generator.invent(choices),
        };
        let record = Record::parse(words.as_bytes()).unwrap();
        match is_wanted(&record).then(|| calls::decode(words.as_bytes(), &NoStaging, &mut server)) {
            Some(Ok(Ok(()))) => generator.observe(&record),
            Some(Ok(Err(fault))) => assert!(!fault.is_device_loss(), "{fault}"),
            _ => {}
        }
        server.poll(Duration::ZERO).unwrap();
        while let Some(event) = server.next_event() {
            if let Event::Progress { serial } = event {
                assert!(std::mem::replace(&mut progress, serial) < serial);
            }
        }
    }
}
