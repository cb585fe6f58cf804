//! The parsers of captures and of SPIR-V.

use super::null_server;
use crate::{
    choices::Choices,
    seeds::{captures, parse},
};
use mgpipe_capture::Reader;
use mgpipe_core::{
    calls::{CreateProgram, PrepareProgram},
    capabilities::Features,
    record::Payload,
};
use mgpipe_receiver::replay::{LastFrame, Replay};
use mgpipe_spirv::Program;
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::TryFromBytes;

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
    let _ = Reader::new(input).and_then(|mut reader| reader.next_record().map(drop));
    if let Ok(reader) = Reader::new(repaired.as_slice()) {
        let wanted = Reader::new(repaired.as_slice()).and_then(LastFrame::find).ok().flatten();
        let mut server = null_server();
        let _ = Replay::new(reader, &mut server, wanted).run(|position| assert!(position <= input.len() as u64));
    }
}

/// The body of a `create_program` is accepted within the device's limits, or rejected.
pub fn spirv(input: &[u8]) {
    accept(input);
}

/// The program's handle, of which the checks take no notice, says which features the device lacks.
pub fn accept(input: &[u8]) -> Option<Program> {
    let (call, modules) = CreateProgram::try_read_from_prefix(input).ok()?;
    let capabilities = mgpipe_null::capabilities(!Features::from_bits_truncate(Choices(input).number(8)));
    let program = mgpipe_spirv::accept(&call, modules, &capabilities).ok()?.program;
    let (interface, limits) = (&program.interface, capabilities.limits);
    assert!(interface.constant_bytes <= limits.constant_bytes);
    assert!(interface.vertex_inputs.len() <= limits.vertex_attributes as usize);
    assert!(interface.fragment_outputs.len() <= limits.color_attachments as usize);
    assert!(interface.textures.iter().flatten().count() <= limits.combined_textures as usize);
    Some(program)
}

/// Each captured program, for a device that lacks nothing.
pub fn programs() -> Vec<Vec<u8>> {
    let records = captures().concat();
    let is_program = |opcode| [CreateProgram::INFO.opcode, PrepareProgram::INFO.opcode].contains(&opcode);
    let programs = records.iter().map(parse).filter(|record| is_program(record.opcode));
    programs.map(|record| [&[0; 8], &record.body[8..]].concat()).collect()
}
