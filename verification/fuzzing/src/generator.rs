//! Makes and alters records from a catalogue's own descriptions, so that a new call is fuzzed with no more work.

use crate::choices::{Choices, FLOATS};
use mgpipe_core::{
    calls::MirrorBuffer,
    catalogue::{CallInfo, Class},
    field::Shape,
    record::{Header, Payload, Record, TailShape},
};
use std::collections::HashMap;
use zerocopy::IntoBytes;

/// Small numbers are the ones that pass checks. The rest lie at the edges of limits and of arithmetic.
const PLAIN: [u64; 16] = [0, 0, 0, 0, 1, 1, 1, 1, 2, 3, 4, 4, 6, 8, 16, 64];
const EDGES: [u64; 12] = [5, 31, 32, 255, 256, 2048, 65535, 1 << 20, 1 << 30, (1 << 31) - 1, 1 << 31, u64::MAX];

/// A record, in words so that it is aligned.
pub type Words = Vec<u64>;

pub fn assemble(opcode: u16, body: &[u8]) -> Words {
    let header = Header::new(opcode, body.len(), false);
    let mut words = vec![0; header.length as usize / 8];
    let (head, rest) = words.as_mut_bytes().split_at_mut(size_of::<Header>());
    head.copy_from_slice(header.as_bytes());
    rest[..body.len()].copy_from_slice(body);
    words
}

/// The record of a call.
pub fn encode<P: Payload>(call: &P, tail: &[u8]) -> Words {
    assemble(P::INFO.opcode, &[call.as_bytes(), tail].concat())
}

/// Visits the offset and shape of each number, choice and handle in a value.
fn visit_leaves(shape: &Shape, mut offset: usize, visit: &mut impl FnMut(usize, Shape)) {
    match *shape {
        Shape::Array(element, count) => {
            (0..count).for_each(|index| visit_leaves(element, offset + index * element.size(), visit))
        }
        Shape::Record { fields, .. } => {
            for (_, field) in fields {
                visit_leaves(field, offset, visit);
                offset += field.size();
            }
        }
        Shape::Reserved(_) => {}
        leaf => visit(offset, leaf),
    }
}

/// Visits the leaves of a body of `length` bytes.
fn visit_body(call: &CallInfo, length: usize, mut visit: impl FnMut(usize, Shape)) {
    let visit = &mut |offset, leaf: Shape| {
        if offset + leaf.size() <= length {
            visit(offset, leaf);
        }
    };
    visit_leaves(&call.payload, 0, visit);
    if let TailShape::List(element) = call.tail {
        (call.payload.size()..length).step_by(element.size()).for_each(|offset| visit_leaves(&element, offset, visit));
    }
}

/// The offset and kind of the handle that a call brings to life or ends.
fn subject(call: &CallInfo) -> Option<(usize, &'static str)> {
    // A mirror has no name of its own.
    if !matches!(call.class, Class::Create | Class::Destroy) || call.name == MirrorBuffer::INFO.name {
        return None;
    }
    let mut first = None;
    visit_leaves(&call.payload, 0, &mut |offset, leaf| {
        if let Shape::Handle(kind) = leaf {
            first.get_or_insert((offset, kind));
        }
    });
    first
}

/// Remembers which handles are live, so that most of those that it writes are.
pub struct Generator {
    calls: &'static [CallInfo],
    live: HashMap<&'static str, Vec<u64>>,
    last_slot: u64,
}

impl Generator {
    pub fn new(calls: &'static [CallInfo]) -> Self {
        // Above the slots that a small capture uses.
        Self { calls, live: HashMap::new(), last_slot: 256 }
    }

    fn describe(&self, record: &Record<'_>) -> Option<&'static CallInfo> {
        self.calls.iter().find(|call| call.opcode == record.opcode)
    }

    /// Takes note of a record that its handler accepted.
    pub fn observe(&mut self, record: &Record<'_>) {
        if let Some(call) = self.describe(record)
            && let Some((offset, kind)) = subject(call)
            && let Some(&handle) = record.body.get(offset..).and_then(<[u8]>::first_chunk)
        {
            let (live, handle) = (self.live.entry(kind).or_default(), u64::from_le_bytes(handle));
            match call.class {
                Class::Create => live.push(handle),
                _ => live.retain(|&other| other != handle),
            }
        }
    }

    /// The records that destroy every live object, those that depend on others first.
    pub fn farewells(&self) -> Vec<Words> {
        let ends = |call: &CallInfo| {
            let Shape::Record { fields: [(_, Shape::Handle(kind))], .. } = call.payload else { return Vec::new() };
            self.live.get(kind).into_iter().flatten().map(|handle| assemble(call.opcode, handle.as_bytes())).collect()
        };
        self.calls.iter().rev().filter(|call| call.class == Class::Destroy).flat_map(ends).collect()
    }

    /// The record, with each handle's generation changed.
    pub fn age(&self, record: &Record<'_>, change: impl Fn(u32) -> u32) -> Words {
        let mut words = assemble(record.opcode, record.body);
        let Some(call) = self.describe(record) else { return words };
        let body = &mut words.as_mut_bytes()[size_of::<Header>()..];
        visit_body(call, record.body.len(), |offset, leaf| {
            if let (Shape::Handle(_), Some(handle)) = (leaf, body[offset..].first_chunk_mut::<8>())
                && let generation @ 1.. = Choices(&handle[4..]).number(4) as u32
            {
                handle[4..].copy_from_slice(&change(generation).to_le_bytes());
            }
        });
        words
    }

    /// Any call of the catalogue.
    pub fn invent(&mut self, choices: &mut Choices) -> Words {
        // By opcode where it can be, so that an input keeps its meaning as calls are appended.
        let opcode = choices.below(128);
        let named = self.calls.iter().find(|call| usize::from(call.opcode) == opcode);
        let call = named.unwrap_or(&self.calls[opcode % self.calls.len()]);
        let tail = match call.tail {
            TailShape::None => 0,
            TailShape::List(element) => element.size() * choices.pick(&[1, 1, 1, 0, 2, 4, 9]),
            TailShape::Bytes => choices.pick(&[4, 0, 1, 16, 64]),
        };
        let mut body = vec![0; call.payload.size() + tail];
        visit_body(call, body.len(), |offset, leaf| self.rewrite(&mut body[offset..], &leaf, choices));
        self.rename(call, &mut body);
        assemble(call.opcode, &body)
    }

    /// The record with a few fields changed. What it creates gets a new name if it is a repeat.
    pub fn alter(&mut self, record: &Record<'_>, is_repeat: bool, choices: &mut Choices) -> Words {
        let mut body = record.body.to_vec();
        if let Some(call) = self.describe(record) {
            let mut leaves = Vec::new();
            visit_body(call, body.len(), |offset, leaf| leaves.push((offset, leaf)));
            for _ in 0..choices.below(4).min(leaves.len()) {
                let (offset, leaf) = choices.pick(&leaves);
                self.rewrite(&mut body[offset..], &leaf, choices);
            }
            if is_repeat {
                self.rename(call, &mut body);
            }
        }
        assemble(record.opcode, &body)
    }

    fn rename(&mut self, call: &CallInfo, body: &mut [u8]) {
        if let (Class::Create, Some((offset, _))) = (call.class, subject(call))
            && let Some(handle) = body.get_mut(offset..).and_then(<[u8]>::first_chunk_mut)
        {
            self.last_slot += 1;
            *handle = (1 << 32 | self.last_slot).to_le_bytes();
        }
    }

    fn rewrite(&self, bytes: &mut [u8], leaf: &Shape, choices: &mut Choices) {
        let old = Choices(bytes).number(leaf.size());
        let value = match *leaf {
            Shape::Bool => choices.below(2) as u64,
            Shape::Float => choices.pick(&FLOATS).to_bits().into(),
            Shape::Double => f64::from(choices.pick(&FLOATS)).to_bits(),
            Shape::Choice { variants, .. } => choices.below(variants.len()) as u64,
            Shape::Flags { bits, .. } => old ^ choices.pick(bits).1,
            Shape::Handle(kind) => match (choices.below(16), self.live.get(kind).filter(|live| !live.is_empty())) {
                (0..13, Some(live)) => choices.pick(live),
                (15, _) => choices.pick(&PLAIN) << 32 | choices.pick(&EDGES) & u64::from(u32::MAX),
                _ => 0,
            },
            _ => match choices.below(16) {
                0..13 => choices.pick(&PLAIN),
                13 => old.wrapping_add(1),
                14 => old.wrapping_sub(1),
                _ => choices.pick(&EDGES),
            },
        };
        bytes[..leaf.size()].copy_from_slice(&value.to_le_bytes()[..leaf.size()]);
    }
}
