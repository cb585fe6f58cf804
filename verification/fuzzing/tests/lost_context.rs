//! Calls every entry point on a lost context, with the arguments that the `gl_calls` target would choose.

use mgpipe_core::{Handle, calls::DestroyBuffer};
use mgpipe_fuzzing::{
    choices::Choices,
    driver::gl_calls::{APIS, COMMANDS, Memory, start},
};
use mgpipe_gl::{COUNT, Device, Request, Word, c::*, call};
use mgpipe_pipe::WaitReason;
use mgpipe_receiver::Opener;
use mgpipe_registry::{Command, enums::*};
use mgpipe_shell::link::Route;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const ROUTES: [fn(Opener) -> Route; 2] = [Route::Monolith, Route::Inproc];
/// Each command is called this often, so that some of its calls are valid.
const CALLS: usize = 6;
/// With fewer, a comparison would be of errors alone. Most entry points are not in OpenGL ES at all.
const FEWEST_VALID: usize = 400;
/// What the memory for results holds before each call.
const UNTOUCHED: [u32; 16] = [0x5a5a_5a5a; 16];

/// All that a program can see of one call.
#[derive(Debug, PartialEq)]
struct Outcome {
    result: Word,
    memory: Vec<u32>,
    error: u32,
}

/// Has the server end the connection, by naming an object that was never made.
fn lose(device: &Device) {
    let mut connection = device.lock();
    connection.pipe.destroy_buffer(&DestroyBuffer { buffer: Handle::new(9999, 1) });
    connection.flush();
    drop(connection);
    device.waiter.wait(WaitReason::RoundTrip, None, &|| false);
    assert!(device.inbox.is_lost());
}

/// The same calls each time, on the current context.
fn call_everything(memory: &mut Memory) -> Vec<(&'static Command, Outcome)> {
    assert_eq!(COMMANDS.len(), COUNT, "the registry lacks an entry point");
    let mut calls: Vec<_> = (0..CALLS as u64).flat_map(|turn| COMMANDS.iter().map(move |&it| (turn, it))).collect();
    calls.sort_by_key(|&(turn, (_, command))| (turn, xxh3_64_with_seed(command.name.as_bytes(), turn)));
    let run = |(turn, (index, command)): (u64, (usize, &'static Command))| {
        let noise = (0..8).flat_map(|part| xxh3_64_with_seed(command.name.as_bytes(), !turn << 8 | part).to_le_bytes());
        let arguments = memory.arguments(command, &mut Choices(&noise.collect::<Vec<_>>()));
        // SAFETY: `Memory` vouches for the arguments, and the other commands take none.
        unsafe {
            // Choosing the arguments may have asked for state that this API lacks.
            if command.name != "glGetError" {
                glGetError();
            }
            memory.output[..UNTOUCHED.len()].copy_from_slice(&UNTOUCHED);
            let result = call(index, &arguments);
            match command.name {
                "glBegin" => glEnd(),
                "glNewList" => glEndList(),
                _ => {}
            }
            (command, Outcome { result, memory: memory.output[..UNTOUCHED.len()].into(), error: glGetError() })
        }
    };
    calls.into_iter().map(run).collect()
}

fn address<T>(value: &mut T) -> usize {
    std::ptr::from_mut(value).expose_provenance()
}

/// Section 2.3.2 of GL 4.6.
#[test]
fn a_context_that_hears_of_resets_refuses_all_but_polls() {
    let memory = &mut Memory::default();
    for (route, api) in ROUTES.into_iter().cycle().zip(APIS) {
        lose(&start(route, Request { lose_on_reset: true, ..Request::new(api, (3, 2)) }, 1, memory));
        let (mut status, mut available, mut wide) = (0_u32, 0_u32, 0_u64);
        // SAFETY: each pointer has room for its command's one value.
        unsafe {
            assert_eq!([glGetError(), glGetError()], [CONTEXT_LOST, NO_ERROR]);
            assert_eq!(glGetGraphicsResetStatus(), GUILTY_CONTEXT_RESET);
            glGetSynciv(77, SYNC_STATUS, 1, 0, address(&mut status));
            glGetQueryObjectuiv(77, QUERY_RESULT_AVAILABLE, address(&mut available));
            glGetQueryObjectui64v(77, QUERY_RESULT_AVAILABLE, address(&mut wide));
            assert_eq!((status, available, wide, glGetError()), (SIGNALED, 1, 1, CONTEXT_LOST));
            assert_ne!(glGetString(RENDERER), 0);
            assert!((0..100).any(|_| glGetGraphicsResetStatus() == NO_ERROR), "the reset never completes");
        }
        for (command, outcome) in call_everything(memory) {
            let (result, error) = match command.name {
                "glGetError" | "glGetGraphicsResetStatus" => (0, NO_ERROR),
                "glGetString" | "glGetStringi" => (outcome.result, CONTEXT_LOST),
                "glClientWaitSync" => (ALREADY_SIGNALED.into(), CONTEXT_LOST),
                // Zero would be a valid location or index.
                name if name.starts_with("glGet") && (name.ends_with("Location") || name.ends_with("Index")) => {
                    (Word::MAX, CONTEXT_LOST)
                }
                _ => (0, CONTEXT_LOST),
            };
            assert_eq!(outcome, Outcome { result, memory: UNTOUCHED.into(), error }, "{} in {api:?}", command.name);
        }
        mgpipe_gl::release_current();
    }
}

/// Leaves out what differs between two runs: addresses, and the loss itself.
fn comparable(command: &Command, mut outcome: Outcome) -> Outcome {
    if command.returns.pointers > 0 {
        outcome.result = outcome.result.min(1);
    }
    if command.parameters.iter().any(|parameter| parameter.ty.pointers > 1) {
        outcome.memory.clear();
    }
    if outcome.error == CONTEXT_LOST {
        outcome.error = NO_ERROR;
    }
    outcome
}

/// Such a program checks nothing, so every string, map, name and error must be what a live context gives.
#[test]
fn any_other_context_answers_as_a_live_one() {
    let memory = &mut Memory::default();
    for api in APIS {
        start(Route::Monolith, Request::new(api, (3, 2)), 1, memory);
        let live: Vec<_> = call_everything(memory).into_iter().map(|(it, outcome)| comparable(it, outcome)).collect();
        let valid = live.iter().filter(|outcome| outcome.error == NO_ERROR).count();
        assert!(valid >= FEWEST_VALID, "only {valid} calls are valid in {api:?}");
        for route in ROUTES {
            lose(&start(route, Request::new(api, (3, 2)), 1, memory));
            // SAFETY: they take no arguments.
            assert_eq!(unsafe { [glGetError(), glGetError(), glGetGraphicsResetStatus()] }, [CONTEXT_LOST, 0, 0]);
            for ((command, outcome), expected) in call_everything(memory).into_iter().zip(&live) {
                assert_eq!(&comparable(command, outcome), expected, "{} in {api:?}", command.name);
            }
        }
        mgpipe_gl::release_current();
    }
}
