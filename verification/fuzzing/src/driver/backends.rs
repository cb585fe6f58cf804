//! The real back ends, and the C++ that translates shaders for one of them.

use crate::{
    choices::Choices,
    generator::{Generator, Words, encode},
    glsl,
    server::{calls::play, files, server_on},
};
use mgpipe_backend::Disabled;
use mgpipe_core::{
    calls::{CALLS, Dispatch, Draw, DrawIndirect, Flush},
    record::{NoStaging, Payload, Record},
};
use mgpipe_server::Server;
use std::{cell::RefCell, collections::HashMap, mem::ManuallyDrop};
use zerocopy::IntoBytes;

/// The generations that one input's handles may use.
const GENERATIONS: u32 = 16;

/// Opening a device takes longer than most inputs, so each serves one after another.
struct Device {
    server: Server,
    inputs: u32,
    flushes: u64,
}

thread_local! {
    /// They are not dropped with the thread, by when the host's drivers may have gone.
    static DEVICES: ManuallyDrop<RefCell<HashMap<[&'static str; 2], Device>>> = ManuallyDrop::default();
}

/// The real back ends survive whatever passes the server's checks.
pub fn serve(input: &[u8]) {
    let mut input = Choices(input);
    let choices = &mut Choices(input.run());
    let kind @ [name, hidden] = [choices.pick(&mgpipe_rig::BACKENDS), choices.pick(&["", "all"])];
    let Device { mut server, inputs, mut flushes } =
        DEVICES.with(|devices| devices.borrow_mut().remove(&kind)).unwrap_or_else(|| {
            let disabled = Disabled::parse(hidden);
            let server = server_on(mgpipe_rig::open(name, &disabled), disabled);
            Device { server, inputs: 0, flushes: 0 }
        });
    let adapt = |record: &Record<'_>| -> Option<Words> {
        if record.opcode == Flush::INFO.opcode {
            flushes += 1;
            return Some(encode(&Flush { serial: flushes }, &[]));
        }
        let age = |generation: u32| inputs * GENERATIONS + generation.min(GENERATIONS);
        is_brief(record).then(|| Generator::new(CALLS).age(record, age))
    };
    if play(&mut server, choices, input.0, adapt) {
        server.leave_thread();
        DEVICES.with(|devices| devices.borrow_mut().insert(kind, Device { server, inputs: inputs + 1, flushes }));
    }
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

/// Any program that the server accepts becomes ESSL, or is declined.
pub fn essl(input: &[u8]) {
    if let Some(program) = files::accept(input)
        && let Ok(sources) = mgpipe_gles::to_essl(&program)
    {
        assert!(sources.len() == program.modules.len() && sources.iter().all(|(_, text)| text.contains("void main")));
    }
}

/// The captured programs, and those of the seeds for GLSL.
pub fn programs() -> Vec<Vec<u8>> {
    let compiled = glsl::seeds().into_iter().filter_map(|text| glsl::compile(&text).ok());
    files::programs().into_iter().chain(compiled.map(|(call, code)| [call.as_bytes(), &code].concat())).collect()
}
