//! Pushes what changed, at a verb.
//!
//! A setter only sets a dirty bit. [`push`] runs the emitter of each set bit, in the table's order; an emitter works
//! out its part of the pipe's state, and may set the bits of those after it. It sends through the functions here,
//! which drop whatever the server already has.

use std::mem::take;

use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::resource::{BufferRange, Image, Rectangle};
use mgpipe_core::state::{Dynamic, RenderState, TextureBinding, VertexBuffer, Viewport};

use super::vertex::feed;
use super::{color_outputs, framebuffer, program, render, texture, viewport};
use crate::connection::cache::Cache;
use crate::emit::prelude::*;
use crate::state::vertex;

type Emitter = fn(&mut Context) -> Result;

const EMITTERS: &[(Dirty, Emitter)] = &[
    (Dirty::FRAMEBUFFER, framebuffer::emit),
    (Dirty::COLOR_OUTPUTS, color_outputs::emit),
    (Dirty::PROGRAM, program::bind::emit_program),
    (Dirty::PROGRAM_SWITCH, program::bind::emit_switch),
    (Dirty::TEXTURES, texture::sampling::emit),
    (Dirty::BUILT_INS, program::bind::emit_built_ins),
    (Dirty::CONSTANTS, program::bind::emit_constants),
    (Dirty::BUFFER_BLOCKS, program::bind::emit_blocks),
    (Dirty::RENDER_STATE, render::emit),
    (Dirty::DYNAMIC, render::emit_dynamic),
    (Dirty::VIEWPORTS, viewport::emit_viewports),
    (Dirty::SCISSORS, viewport::emit_scissors),
    (Dirty::VERTICES, left_to_the_draw),
    (Dirty::CHECKS, left_to_the_draw),
    (Dirty::MODEL_VIEW, program::bind::emit_built_ins),
    (Dirty::MATERIAL, program::bind::emit_built_ins),
];

const _: () = {
    let mut bit = 0;
    while bit < Dirty::all().bits().count_ones() {
        assert!(EMITTERS[bit as usize].0.bits() == 1 << bit, "the table is in the order of the bits");
        bit += 1;
    }
};

fn left_to_the_draw(_: &mut Context) -> Result {
    Ok(())
}

/// What the server has bound for this context.
#[derive(Clone, Default, Debug)]
pub struct Pushed {
    pub program: Handle<kind::Program>,
    pub render_state: Handle<kind::RenderState>,
    pub vertex_layout: Handle<kind::VertexLayout>,
    /// How often GL state has been sent to a program's constants.
    pub built_ins: u64,
    feedback: Handle<kind::Feedback>,
    framebuffer: Option<(calls::SetFramebuffer, [Image; COLOR_ATTACHMENTS])>,
    dynamic: Option<Dynamic>,
    viewports: Vec<Viewport>,
    scissors: Vec<Rectangle>,
    vertex_buffers: Vec<VertexBuffer>,
    textures: Vec<TextureBinding>,
    images: Vec<Handle<kind::View>>,
    uniform_buffers: Vec<BufferRange>,
    storage_buffers: Vec<BufferRange>,
}

#[derive(Default)]
pub struct Tracker {
    pub pushed: Pushed,
    /// Each is a pipeline's worth of work to the server, and programs use some dozens.
    pub render_states: Cache<RenderState, kind::RenderState, 256>,
    /// The one that GL's state last came to. Programs often switch something off and on again between two draws.
    pub last_render_state: Option<(RenderState, Handle<kind::RenderState>)>,
    /// Since the statistics were last told.
    pub deferred_calls: u64,
}

/// Directs the pipe's `Context` calls at this context, and learns what others have changed under it.
#[inline(always)]
pub fn activate(ctx: &mut Context) {
    let (context, connection) = (ctx.handle.handle(), &*ctx.connection);
    if connection.active_context != context || !connection.invalidated[context.slot() as usize].is_empty() {
        follow_others(ctx);
    }
}

#[inline(never)]
fn follow_others(ctx: &mut Context) {
    let (context, connection) = (ctx.handle.handle(), &mut *ctx.connection);
    ctx.state.dirty |= std::mem::replace(&mut connection.invalidated[context.slot() as usize], Dirty::empty());
    if connection.active_context != context {
        connection.active_context = context;
        // A program's constants are shared, and another context may have written its own state there.
        ctx.state.dirty |= Dirty::BUILT_INS | Dirty::CONSTANTS;
        connection.pipe.switch_context(&calls::SwitchContext { context });
    }
}

/// Brings the server up to date in the `wanted` parts, for a verb other than a draw.
pub fn push(ctx: &mut Context, wanted: Dirty) -> Result {
    activate(ctx);
    if ctx.state.dirty.intersects(wanted) {
        ctx.state.dirty |= Dirty::CHECKS;
    }
    emit(ctx, wanted)
}

#[inline]
pub fn emit(ctx: &mut Context, wanted: Dirty) -> Result {
    while let bits @ 1.. = (ctx.state.dirty & wanted).bits() {
        let index = bits.trailing_zeros();
        EMITTERS[index as usize].1(ctx)?;
        ctx.state.dirty -= Dirty::from_bits_retain(1 << index);
    }
    Ok(())
}

/// Runs every emitter again, whatever the dirty bits say. Any difference means that a setter left a bit unset.
#[cold]
pub fn verify(ctx: &mut Context, inputs: vertex::feed::Inputs) -> Result {
    let (pushed, has_vertices) = (ctx.tracker.pushed.clone(), !ctx.state.dirty.contains(Dirty::VERTICES));
    let (pending, emitted) = (ctx.state.dirty, Dirty::all() - Dirty::VERTICES - Dirty::CHECKS);
    ctx.state.dirty |= emitted;
    emit(ctx, emitted)?;
    ctx.state.dirty = pending;
    let stale_array = feed::verify(ctx, inputs, has_vertices)?;
    let Some(field) = pushed.first_difference(&ctx.tracker.pushed).or(stale_array) else { return Ok(()) };
    tracing::error!("MGPIPE_VERIFY: the pushed state differs from the rebuilt state in {field}");
    Err(InvalidOperation("MGPIPE_VERIFY found stale state"))
}

impl Pushed {
    fn first_difference(&self, rebuilt: &Self) -> Option<String> {
        macro_rules! compare {
            ($($field:ident),*) => {{
                let Self { $($field),* } = self;
                $(if *$field != rebuilt.$field {
                    return Some(format!("{}: {:?}, not {:?}", stringify!($field), $field, rebuilt.$field));
                })*
            }};
        }
        compare!(
            framebuffer,
            program,
            built_ins,
            textures,
            images,
            uniform_buffers,
            storage_buffers,
            render_state,
            dynamic,
            viewports,
            scissors,
            vertex_layout,
            vertex_buffers,
            feedback
        );
        None
    }
}

pub fn report_statistics(ctx: &mut Context) {
    let (states, layouts) = (&mut ctx.tracker.render_states, &mut ctx.state.vertices.feed.layouts);
    let connection = &mut *ctx.connection;
    connection.pipe.count("cache_hits", take(&mut states.hits) + take(&mut layouts.hits));
    connection.pipe.count("deferred_calls", take(&mut ctx.tracker.deferred_calls));
    connection.pipe.count("pushed_map_bytes", take(&mut connection.pushed_map_bytes));
    connection.pipe.count("cache_misses", take(&mut states.misses) + take(&mut layouts.misses));
}

/// Declares the functions that bind one object.
macro_rules! bindings {
    ($($method:ident $call:ident $pushed:ident $field:ident: $kind:ident;)*) => {$(
        #[inline]
        pub fn $method(ctx: &mut Context, $field: Handle<kind::$kind>) {
            if std::mem::replace(&mut ctx.tracker.pushed.$pushed, $field) != $field {
                ctx.connection.pipe.$method(&calls::$call { $field });
            }
        }
    )*};
}

bindings! {
    bind_program BindProgram program program: Program;
    bind_render_state BindRenderState render_state render_state: RenderState;
    bind_feedback BindFeedback feedback feedback: Feedback;
    bind_vertex_layout BindVertexLayout vertex_layout layout: VertexLayout;
}

/// Brings the start of `pushed` level with `wanted`, and returns the run that differed.
#[inline(always)]
fn changed<T: Copy + PartialEq>(pushed: &mut Vec<T>, wanted: &[T]) -> Option<std::ops::Range<usize>> {
    match (&mut pushed[..], wanted) {
        ([first, ..], &[only]) => (std::mem::replace(first, only) != only).then_some(0..1),
        _ => changed_among_several(pushed, wanted),
    }
}

#[inline(never)]
fn changed_among_several<T: Copy + PartialEq>(pushed: &mut Vec<T>, wanted: &[T]) -> Option<std::ops::Range<usize>> {
    let differs = |index: &usize| pushed.get(*index) != Some(&wanted[*index]);
    let first = (0..wanted.len()).find(differs)?;
    let last = (first + 1..wanted.len()).rfind(differs).unwrap_or(first);
    if pushed.len() <= last {
        pushed.resize(last + 1, wanted[last]);
    }
    (first..=last).for_each(|index| pushed[index] = wanted[index]);
    Some(first..last + 1)
}

/// Declares the functions that set slots from the first onwards.
macro_rules! slots {
    ($($method:ident $call:ident $pushed:ident: $element:ty;)*) => {$(
        #[inline]
        pub fn $method(ctx: &mut Context, slots: &[$element]) {
            if let Some(run) = changed(&mut ctx.tracker.pushed.$pushed, slots) {
                ctx.connection.pipe.$method(&calls::$call { first: run.start as u32 }, &slots[run]);
            }
        }
    )*};
}

slots! {
    set_viewports SetViewports viewports: Viewport;
    set_scissors SetScissors scissors: Rectangle;
    set_vertex_buffers SetVertexBuffers vertex_buffers: VertexBuffer;
    set_images SetImages images: Handle<kind::View>;
    set_textures SetTextures textures: TextureBinding;
    set_uniform_buffers SetUniformBuffers uniform_buffers: BufferRange;
    set_storage_buffers SetStorageBuffers storage_buffers: BufferRange;
}

/// Sets slots after those of the program's own samplers.
pub fn set_textures_from(ctx: &mut Context, first: usize, bindings: &[TextureBinding]) {
    let mut slots = ctx.tracker.pushed.textures.clone();
    slots.resize(first, TextureBinding::default());
    slots.extend(bindings);
    set_textures(ctx, &slots);
}

pub fn set_dynamic(ctx: &mut Context, state: Dynamic) {
    if ctx.tracker.pushed.dynamic.replace(state) != Some(state) {
        ctx.connection.pipe.set_dynamic(&calls::SetDynamic { state });
    }
}

pub fn set_framebuffer(ctx: &mut Context, call: calls::SetFramebuffer, colors: &[Image]) {
    let framebuffer = (call, std::array::from_fn(|index| colors.get(index).copied().unwrap_or_default()));
    if ctx.tracker.pushed.framebuffer.replace(framebuffer) != Some(framebuffer) {
        ctx.connection.pipe.set_framebuffer(&call, colors);
    }
}
