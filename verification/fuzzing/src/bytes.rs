//! The parsers: of records, captures and SPIR-V.

use crate::{calls::null_server, choices::Choices};
use mgpipe_backend::Disabled;
use mgpipe_capture::Reader;
use mgpipe_core::{
    Bulk,
    calls::{self, CreateProgram},
    capabilities::Features,
    events, frame,
    record::{self, Payload, Staged, Staging, TailOf},
    text::{Line, Style},
};
use mgpipe_receiver::replay::{LastFrame, Replay};
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::{IntoBytes, TryFromBytes};

/// Encodes again whatever is decoded.
struct Echo(Vec<u8>);

impl Echo {
    fn write<P: Payload>(&mut self, call: &P, tail: TailOf<'_, P>) {
        let length = record::write(call, tail, &mut self.0).expect("it is no longer than it was");
        self.0.truncate(length);
    }
}

impl calls::Sink for Echo {
    fn send<C: calls::Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        self.write(call, tail);
    }
}

impl events::Sink for Echo {
    fn send<C: events::Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        self.write(call, tail);
    }
}

/// One segment, so short that its bytes fit where a reference was.
struct Segment;

impl Staging for Segment {
    fn resolve(&self, staged: Staged) -> Option<Bulk<'_>> {
        Bulk::from(&[7; 12][..]).get(staged.offset as usize..staged.offset.checked_add(staged.length)? as usize)
    }
}

/// What decodes has one encoding, and anything prints.
pub fn decoder(input: &[u8]) {
    let mut words = vec![0u64; input.len().div_ceil(8)];
    let bytes = &mut words.as_mut_bytes()[..input.len()];
    bytes.copy_from_slice(input);
    let _ = (record::peek_length(bytes, 1 << 12), frame::split(bytes, 1 << 12));
    for table in [calls::CALLS, events::CALLS] {
        for style in [Style::Text, Style::Json] {
            assert!(Line::new(table, bytes, style).ok().is_none_or(|line| !line.to_string().contains('\n')));
        }
    }
    for decode in [calls::decode::<Echo>, events::decode::<Echo>] as [fn(&[u8], &Segment, &mut Echo) -> _; 2] {
        let mut echo = Echo(vec![0; bytes.len()]);
        if decode(bytes, &Segment, &mut echo).is_ok()
            && let Ok(record @ record::Record { staged: false, .. }) = record::Record::parse(bytes)
        {
            assert_eq!(record.body, record::Record::parse(&echo.0).unwrap().body);
        }
    }
}

/// A capture replays or is refused. Its checksums are also repaired, so that changes reach what lies behind them.
pub fn capture(input: &[u8]) {
    let mut repaired = input.to_vec();
    let mut rest = repaired.get_mut(16..).unwrap_or_default();
    while let Some((header, after)) = rest.split_first_chunk_mut::<16>()
        && let Some((block, after)) = after.split_at_mut_checked(Choices(header).number(4) as usize)
    {
        if !block.is_empty() {
            header[8..].copy_from_slice(&xxh3_64(block).to_le_bytes());
        }
        rest = after;
    }
    let _ = Reader::new(input).and_then(LastFrame::find);
    if let Ok(reader) = Reader::new(repaired.as_slice()) {
        let wanted = Reader::new(repaired.as_slice()).and_then(LastFrame::find).ok().flatten();
        let mut server = null_server(Features::all(), 0, Disabled::default());
        let _ = Replay::new(reader, &mut server, wanted).run(|position| assert!(position <= input.len() as u64));
    }
}

/// The body of a `create_program` is accepted within the device's limits, or rejected.
pub fn spirv(input: &[u8]) {
    let Ok((call, modules)) = CreateProgram::try_read_from_prefix(input) else { return };
    let capabilities = mgpipe_null::capabilities(Features::all());
    if let Ok(accepted) = mgpipe_spirv::accept(&call, modules, &capabilities) {
        let (interface, limits) = (accepted.program.interface, capabilities.limits);
        assert!(interface.constant_bytes <= limits.constant_bytes);
        assert!(interface.vertex_inputs.len() <= limits.vertex_attributes as usize);
        assert!(interface.fragment_outputs.len() <= limits.color_attachments as usize);
        assert!(interface.textures.iter().flatten().count() <= limits.combined_textures as usize);
    }
}
