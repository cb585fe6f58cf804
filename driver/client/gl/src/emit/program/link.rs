//! Linking. A program's first link runs on a worker, and the server then compiles it ahead of its first draw.

use std::rc::Rc;

use mgpipe_core::state::Topology;
use mgpipe_glsl::{Key, Primitive, Stage, Stages};
use mgpipe_workers::Job;

use super::{bind, variant};
use crate::emit::prelude::*;
use crate::state::program::link::{Expected, Outcome, Program, check_on_device};

/// Records the outcome of linking, or of loading a binary.
pub fn install(ctx: &mut Context, program: &Object<Program>, outcome: Outcome) {
    let outcome = outcome.and_then(|linked| check_on_device(&ctx.state, &[(&linked).into()]).map(|()| linked));
    let program = &mut *program.borrow_mut();
    program.expected = None;
    program.record(&ctx.state, outcome);
    ctx.connection.invalidate(Dirty::PROGRAM | Dirty::CHECKS);
}

pub fn start(ctx: &mut Context, program: &Object<Program>) {
    let shaders: Vec<_> = program.borrow().shaders.iter().map(|shader| shader.borrow().compiled.clone()).collect();
    let options = program.borrow().options.clone();
    let link = move |compiler: &mgpipe_glsl::Compiler| {
        let shaders: Option<Vec<_>> = shaders.iter().map(|shader| shader.as_ref()?.get()).collect();
        compiler.link(&shaders.ok_or("ERROR: an attached shader has not been compiled\n")?, &options)
    };
    // Wherever the program is in use, the next draw would need the outcome.
    if program.borrow().executable.is_some() {
        let outcome = link(&ctx.state.programs.compiler);
        return install(ctx, program, outcome);
    }
    let keys = [Topology::Triangles, Topology::Points].map(|primitive| usual_key(&ctx.state, primitive));
    let keys = Some(keys).filter(|_| ctx.state.can(Ability::PREPARED_PROGRAMS));
    let capabilities = ctx.state.capabilities.clone();
    program.borrow_mut().linking = Some(ctx.state.programs.start(move |compiler| {
        let outcome =
            link(compiler).and_then(|linked| compiler.check_on(&capabilities, &[(&linked).into()]).map(|()| linked));
        let expected = outcome.as_ref().ok().zip(keys).and_then(|(linked, keys)| expect(linked, keys));
        (outcome, expected)
    }));
    ctx.state.shared.programs.unannounced.borrow_mut().push_back(program.name());
    announce_finished(ctx);
}

/// The key of a plain draw in the present state.
fn usual_key(state: &GlState, rasterized: Topology) -> Key {
    let Key { coverage, split, colors, .. } = Key::default();
    Key { coverage, split, colors, ..bind::key(state, Some(rasterized)) }
}

/// There is none for a program that will be joined with other stages.
fn expect(program: &mgpipe_glsl::Program, [for_triangles, for_points]: [Key; 2]) -> Option<Box<Expected>> {
    let part = mgpipe_glsl::Part::from(program);
    if !(part.has(Stage::Compute) || (part.has(Stage::Vertex) && part.has(Stage::Fragment))) {
        return None;
    }
    let last = [Stage::Geometry, Stage::TessEvaluation].into_iter().find(|&stage| part.has(stage));
    let output = last.and_then(|stage| program.reflection.layouts[stage as usize].output);
    let key = if output == Some(Primitive::Points) { for_points } else { for_triangles }.trimmed([part].into_iter());
    Some(Box::new(Expected { key, composed: mgpipe_glsl::compose(&[part], &key).ok()? }))
}

/// Waits for the program's link, while other threads go on.
pub fn wait(ctx: &mut Context, program: &Object<Program>) {
    let linking = program.borrow().linking.clone();
    if let Some(linking) = linking {
        ctx.wait(|_| linking.wait());
    }
}

/// Gives the server the expected variants of the programs whose links have finished.
pub fn announce_finished(ctx: &mut Context) {
    while let Some(program) = next_finished(&ctx.state) {
        let program = &mut *program.borrow_mut();
        program.finish_linking(&ctx.state);
        if let Some(expected) = program.expected.take()
            && let Some(executable) = program.executable.as_ref().filter(|it| it.variants.borrow().is_empty())
        {
            let computes = executable.reflection().stages.contains(Stage::Compute);
            let stages = if computes { Stage::Compute.into() } else { Stages::GRAPHICS };
            variant::prepare(&mut ctx.connection, &[(Rc::clone(executable), stages)], *expected);
        }
    }
}

fn next_finished(state: &GlState) -> Option<Object<Program>> {
    let shared = &state.shared.programs;
    let names = &mut *shared.unannounced.borrow_mut();
    loop {
        let program = shared.programs.get(*names.front()?);
        if program.as_ref().is_some_and(|program| program.borrow().linking.as_ref().is_some_and(Job::is_pending)) {
            return None;
        }
        names.pop_front();
        if program.is_some() {
            return program;
        }
    }
}
