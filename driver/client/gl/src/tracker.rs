//! Pushes what changed, at a verb.
//!
//! A setter only sets a dirty bit. [`push`] runs the emitter of each set bit, in the table's order; an emitter works
//! out its part of the pipe's state, and may set the bits of those after it. It sends through the functions here,
//! which drop whatever the server already has.

use std::mem::take;

use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::resource::{BufferRange, Image, Rectangle};
use mgpipe_core::state::{Dynamic, RenderState, TextureBinding, Topology, VertexBuffer, Viewport};

use crate::cache::Cache;
use crate::prelude::*;
use crate::{framebuffer, program, state, texture, vertex};

macro_rules! emitters {
    ($($(#[doc = $doc:literal])* $name:ident => $emitter:path,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "named after the flags that they number")]
        enum Bit { $($name),* }

        bitflags::bitflags! {
            /// The parts of a context that may differ from what the server has.
            #[derive(Clone, Copy, PartialEq, Eq, Debug)]
            pub struct Dirty: u32 { $($(#[doc = $doc])* const $name = 1 << Bit::$name as u32;)* }
        }

        const EMITTERS: &[fn(&mut Context) -> Result] = &[$($emitter),*];
    };
}

emitters! {
    /// The draw framebuffer's binding, attachments or draw buffers, or the storage of an attached image.
    FRAMEBUFFER => framebuffer::emit,
    /// Blending, logical operations and the uses of alpha, of which the fragment shader may have to do a part.
    COLOR_OUTPUTS => state::color_outputs::emit,
    /// The program in use, or state that chooses its variant.
    PROGRAM => program::emit_program,
    /// Sampler uniforms, the bindings of texture units, or a texture or sampler that may be bound.
    /// These may choose another variant, which has its own constants.
    TEXTURES => texture::emit,
    /// GL state that shaders see: the depth range, the point size, matrices, lights and so on.
    BUILT_INS => program::emit_built_ins,
    /// The values of uniforms.
    CONSTANTS => program::emit_constants,
    /// Block bindings, indexed buffer bindings, or a buffer's storage.
    BUFFER_BLOCKS => program::emit_blocks,
    RENDER_STATE => state::render::emit,
    DYNAMIC => state::render::emit_dynamic,
    VIEWPORTS => state::viewport::emit_viewports,
    SCISSORS => state::viewport::emit_scissors,
    /// The vertex array, current attributes, or a buffer's storage. A draw sends them, as it knows their range.
    VERTICES => left_to_the_draw,
    /// Anything else that decides whether a draw is an error.
    CHECKS => left_to_the_draw,
}

fn left_to_the_draw(_: &mut Context) -> Result {
    Ok(())
}

impl Dirty {
    /// Stores `value`, and sets `bits` if that changes anything.
    #[inline]
    pub fn update<T: PartialEq>(&mut self, bits: Self, place: &mut T, value: T) {
        if *place != value {
            *place = value;
            *self |= bits;
        }
    }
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
    pub polygon_pass: state::render::PolygonPass,
    /// What the rasteriser gets from the draw at hand, geometry shaders aside: points, lines or triangles.
    pub primitive: Topology,
    /// Since the statistics were last told.
    pub deferred_calls: u64,
}

/// Directs the pipe's `Context` calls at this context, and learns what others have changed under it.
#[inline]
pub fn take_turn(ctx: &mut Context) {
    let (context, connection) = (ctx.handle.handle(), &mut *ctx.connection);
    ctx.dirty |= std::mem::replace(&mut connection.invalidated[context.slot() as usize], Dirty::empty());
    if connection.turn != context {
        connection.turn = context;
        // A program's constants are shared, and another context may have written its own state there.
        ctx.dirty |= Dirty::BUILT_INS | Dirty::CONSTANTS;
        connection.pipe.switch_context(&calls::SwitchContext { context });
    }
}

/// Brings the server up to date in the `wanted` parts, for a verb other than a draw.
pub fn push(ctx: &mut Context, wanted: Dirty) -> Result {
    take_turn(ctx);
    if ctx.dirty.intersects(wanted) {
        ctx.dirty |= Dirty::CHECKS;
    }
    emit(ctx, wanted)
}

#[inline]
pub(crate) fn emit(ctx: &mut Context, wanted: Dirty) -> Result {
    while let bits @ 1.. = (ctx.dirty & wanted).bits() {
        let index = bits.trailing_zeros();
        EMITTERS[index as usize](ctx)?;
        ctx.dirty -= Dirty::from_bits_retain(1 << index);
    }
    Ok(())
}

/// Runs every emitter again, whatever the dirty bits say. Any difference means that a setter left a bit unset.
#[cold]
pub fn verify(ctx: &mut Context, inputs: vertex::feed::Inputs) -> Result {
    let (pushed, has_vertices) = (ctx.tracker.pushed.clone(), !ctx.dirty.contains(Dirty::VERTICES));
    let (pending, emitted) = (ctx.dirty, Dirty::all() - Dirty::VERTICES - Dirty::CHECKS);
    ctx.dirty |= emitted;
    emit(ctx, emitted)?;
    ctx.dirty = pending;
    let stale_array = vertex::feed::verify(ctx, inputs, has_vertices)?;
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
    let (states, layouts) = (&mut ctx.tracker.render_states, &mut ctx.vertices.feed.layouts);
    ctx.connection.pipe.count("cache_hits", take(&mut states.hits) + take(&mut layouts.hits));
    let connection = &mut *ctx.connection;
    connection.pipe.count("deferred_calls", take(&mut ctx.tracker.deferred_calls));
    connection.pipe.count("pushed_map_bytes", take(&mut connection.pushed_map_bytes));
    ctx.connection.pipe.count("cache_misses", take(&mut states.misses) + take(&mut layouts.misses));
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
#[inline]
fn changed<T: Copy + PartialEq>(pushed: &mut Vec<T>, wanted: &[T]) -> Option<std::ops::Range<usize>> {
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
