//! The core's decoder and printer, on one record.

use crate::{
    choices::Choices,
    generator::Generator,
    seeds::{captures, parse},
};
use mgpipe_core::{
    Bulk, calls, events, frame,
    record::{self, Payload, Record, Staged, Staging, TailOf},
    text::{Line, Style},
};
use std::{collections::HashSet, fmt::Write};
use zerocopy::IntoBytes;

const LONGEST_WORDS: usize = 64;

/// Encodes again whatever is decoded.
struct Echo<'a>(Record<'a>);

impl Echo<'_> {
    fn check<P: Payload>(&self, call: &P, tail: TailOf<'_, P>) {
        let bytes = &mut [0; 8 * LONGEST_WORDS];
        let length = record::write(call, tail, bytes).expect("it is no longer than it was");
        assert!(self.0.staged || self.0.body == Record::parse(&bytes[..length]).unwrap().body);
    }
}

impl calls::Sink for Echo<'_> {
    fn send<C: calls::Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        self.check(call, tail);
    }
}

impl events::Sink for Echo<'_> {
    fn send<C: events::Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        self.check(call, tail);
    }
}

/// One segment, so short that its bytes fit where a reference was.
struct Segment;

impl Staging for Segment {
    fn resolve(&self, staged: Staged) -> Option<Bulk<'_>> {
        Bulk::from(&[7; 12][..]).get(staged.offset as usize..staged.offset.checked_add(staged.length)? as usize)
    }
}

/// Takes any text but a second line.
struct OneLine;

impl Write for OneLine {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        if text.contains('\n') { Err(std::fmt::Error) } else { Ok(()) }
    }
}

/// What decodes has one encoding, and anything prints as one line. A word before the record says which to try.
pub fn decode(input: &[u8]) {
    let (mut input, mut words) = (Choices(input), [0u64; LONGEST_WORDS]);
    let (way, input) = (input.number(4) % 8, input.bytes(size_of_val(&words)));
    let bytes = &mut words.as_mut_bytes()[..input.len()];
    bytes.copy_from_slice(input);
    let _ = (record::peek_length(bytes, 128), frame::split(bytes, 128));
    let Ok(record) = Record::parse(bytes) else { return };
    let print = |table, style| Line::new(table, bytes, style).map_or(Ok(()), |line| write!(OneLine, "{line}")).unwrap();
    match way {
        0..4 => _ = calls::decode(bytes, &Segment, &mut Echo(record)),
        4 => _ = events::decode(bytes, &Segment, &mut Echo(record)),
        5 => print(events::CALLS, Style::Json),
        6 => print(calls::CALLS, Style::Json),
        _ => print(calls::CALLS, Style::Text),
    }
}

/// The first captured record of each call, and the plainest of each call and event.
pub fn seeds() -> Vec<Vec<u8>> {
    let (mut seen, mut records) = (HashSet::new(), captures().concat());
    records.retain(|words| seen.insert(parse(words).opcode));
    let plainest = |table: &'static [_]| {
        (0..table.len() as u8).map(|opcode| Generator::new(table).invent(&mut Choices(&[opcode + 1])))
    };
    let calls = records.into_iter().chain(plainest(calls::CALLS)).map(|words| (0u32, words));
    let records = calls.chain(plainest(events::CALLS).map(|words| (4, words)));
    records.map(|(way, words)| [&way.to_le_bytes(), words.as_bytes()].concat()).collect()
}
