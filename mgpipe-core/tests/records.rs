//! Every call of the catalogue survives decoding and encoding, and nothing else decodes.

use mgpipe_core::{
    Bulk, Handle,
    calls::{self, CALLS, Screen},
    catalogue::CallInfo,
    field::Shape,
    record::{self, DecodeError, Header, NoStaging, Staged, Staging, TailOf, TailShape},
    text::{Line, Style},
};
use proptest::{collection::vec, prelude::*};
use zerocopy::IntoBytes;

/// Keeps the record of the last call that it was given.
#[derive(Default)]
struct Encoder(Vec<u8>);

impl calls::Sink for Encoder {
    fn send<C: calls::Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        self.0 = vec![0xff; 4096];
        let length = record::write(call, tail, &mut self.0).expect("the record fits");
        self.0.truncate(length);
    }
}

fn reencode(bytes: &[u8], staging: &impl Staging) -> Result<Vec<u8>, DecodeError> {
    let mut aligned = vec![0u64; bytes.len().div_ceil(8)];
    let aligned = &mut aligned.as_mut_bytes()[..bytes.len()];
    aligned.copy_from_slice(bytes);
    let mut encoder = Encoder::default();
    calls::decode(aligned, staging, &mut encoder).map(|()| encoder.0)
}

fn frame(opcode: u16, body: &[u8], staged: bool) -> Vec<u8> {
    let header = Header::new(opcode, body.len(), staged);
    let mut bytes = [header.as_bytes(), body].concat();
    bytes.resize(header.length as usize, 0);
    bytes
}

fn joined(parts: impl Strategy<Value = Vec<Vec<u8>>> + 'static) -> BoxedStrategy<Vec<u8>> {
    parts.prop_map(|parts| parts.concat()).boxed()
}

fn valid(shape: Shape) -> BoxedStrategy<Vec<u8>> {
    match shape {
        Shape::Unsigned(_) | Shape::Signed(_) | Shape::Float | Shape::Double => vec(any::<u8>(), shape.size()).boxed(),
        Shape::Bool => vec(0..2u8, 1).boxed(),
        Shape::Reserved(size) => Just(vec![0; size]).boxed(),
        Shape::Handle(_) => (any::<u32>(), 1u32..).prop_map(|(slot, age)| [slot, age].as_bytes().to_vec()).boxed(),
        Shape::Choice { variants, .. } => vec(0..variants.len() as u8, 1).boxed(),
        Shape::Flags { size, bits, .. } => {
            let named = bits.iter().fold(0, |named, (_, mask)| named | mask);
            any::<u64>().prop_map(move |value| (value & named).to_le_bytes()[..size].to_vec()).boxed()
        }
        Shape::Array(element, count) => joined(vec(valid(*element), count)),
        Shape::Record { fields, .. } => joined(fields.iter().map(|&(_, shape)| valid(shape)).collect::<Vec<_>>()),
    }
}

fn valid_record() -> impl Strategy<Value = Vec<u8>> {
    prop::sample::select(CALLS).prop_flat_map(|call: CallInfo| {
        let tail = match call.tail {
            TailShape::None => Just(Vec::new()).boxed(),
            TailShape::List(element) => joined(vec(valid(element), 0..5)),
            TailShape::Bytes => vec(any::<u8>(), 0..40).boxed(),
        };
        (valid(call.payload), tail)
            .prop_map(move |(payload, tail)| frame(call.opcode, &[payload, tail].concat(), false))
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn a_valid_record_makes_the_round_trip(bytes in valid_record()) {
        prop_assert_eq!(record::peek_length(&bytes, 4096), Ok(Some(bytes.len())));
        prop_assert_eq!(reencode(&bytes, &NoStaging), Ok(bytes));
    }

    #[test]
    fn a_damaged_record_is_refused_or_means_what_it_says(
        mut bytes in valid_record(), place: prop::sample::Index, value: u8,
    ) {
        *place.get_mut(&mut bytes) = value;
        if let Ok(line) = Line::new(CALLS, &bytes, Style::Json) {
            let line = line.to_string();
            prop_assert!(line.starts_with("{\"call\":"), "{}", line);
        }
        if let Ok(again) = reencode(&bytes, &NoStaging) {
            let meaningful = bytes.len() - usize::from(bytes[6]);
            prop_assert_eq!(&again[..meaningful], &bytes[..meaningful]);
        }
    }

    #[test]
    fn a_record_cut_short_is_refused(bytes in valid_record(), cut: prop::sample::Index) {
        let length = cut.index(bytes.len());
        prop_assert_eq!(reencode(&bytes[..length], &NoStaging), Err(DecodeError::Header(length)));
    }
}

#[test]
fn values_outside_their_types_are_refused_by_the_calls_name() {
    let create_buffer = |usage, reserved| frame(4, &[0, 0, 0, 0, 1, 0, 0, 0, 9, 0, 0, 0, usage, reserved, 0, 0], false);
    assert!(reencode(&create_buffer(3, 0), &NoStaging).is_ok());
    for (bytes, error) in [
        (create_buffer(4, 0), DecodeError::Payload("create_buffer")),
        (create_buffer(0, 1), DecodeError::Payload("create_buffer")),
        (frame(53, &[0, 0, 0, 0x80], false), DecodeError::Payload("barrier")),
        (frame(37, &[1, 0, 0, 0, 0, 0, 0, 0], false), DecodeError::Payload("bind_program")),
        (frame(3, &[0; 9], false), DecodeError::Tail("flush")),
        (frame(44, &[0; 4 + 15], false), DecodeError::Tail("set_vertex_buffers")),
        (frame(0, &[], false), DecodeError::Opcode(0)),
    ] {
        assert_eq!(reencode(&bytes, &NoStaging), Err(error));
    }
}

struct Arena([u8; 6]);

impl Staging for Arena {
    fn resolve(&self, staged: Staged) -> Option<Bulk<'_>> {
        Bulk::from(&self.0[..]).get(staged.offset as usize..staged.offset as usize + staged.length as usize)
    }
}

#[test]
fn only_bulk_data_may_be_staged_and_only_inside_its_segment() {
    let arena = Arena(*b"abcdef");
    let staged = |opcode, payload: &[u8], length| {
        reencode(&frame(opcode, &[payload, Staged { segment: 0, offset: 2, length }.as_bytes()].concat(), true), &arena)
    };
    assert_eq!(staged(6, &[0; 16], 4), Ok(frame(6, &[&[0; 16], &b"cdef"[..]].concat(), false)));
    assert_eq!(staged(6, &[0; 16], 5), Err(DecodeError::Staged("write_buffer")));
    assert_eq!(staged(30, &[0; 12], 4), Err(DecodeError::Tail("write_constants")));
}

#[test]
fn a_record_prints_as_text_and_as_json() {
    let mut encoder = Encoder::default();
    let call = calls::WriteBuffer { buffer: Handle::new(3, 2), offset: 16, ..Default::default() };
    encoder.write_buffer(&call, Bulk::from(&[0; 5][..]));
    let line = |style| Line::new(CALLS, &encoder.0, style).unwrap().to_string();
    assert_eq!(line(Style::Text), "write_buffer buffer=Buffer:3.2 offset=16 mode=Ordered bytes=5");
    assert_eq!(
        line(Style::Json),
        r#"{"call":"write_buffer","buffer":"Buffer:3.2","offset":16,"mode":"Ordered","bytes":5}"#
    );
}
