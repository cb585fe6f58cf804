//! Runs a program's vertex-processing stages on the device, and waits for their outputs.

use std::rc::Rc;

use mgpipe_core::Format;
use mgpipe_core::limits::BULK_BYTES;
use mgpipe_core::resource::{Aspect, BufferRange, BufferUsage, Image, Rectangle, Region};
use mgpipe_core::state::{ColorMask, PolygonMode, RenderState, Switches, Topology, Viewport};
use mgpipe_glsl::{Record, Recording, Split, Stage};

use super::assemble::{self, BYTES, Vertices};
use super::stored;
use crate::emit::context::Lock;
use crate::emit::draw::lower;
use crate::emit::prelude::*;
use crate::emit::{buffer, query, tracker};
use crate::state::draw::postprocess::set_split;
use crate::state::draw::primitive::Mode;
use crate::state::draw::{Draw, Run, polygon, set_primitive};
use crate::state::pixel::surface::Storage;
use crate::state::program;
use crate::state::query::group::Group;
use crate::state::query::object::Query;
use crate::state::query::target::Target;
use crate::state::raster::device_provokes_first;

/// The state that a recording has of its own.
const OWN: Dirty = Dirty::FRAMEBUFFER.union(Dirty::RENDER_STATE).union(Dirty::VIEWPORTS).union(Dirty::SCISSORS);
/// The least buffer, which is the first guess at what shaders will emit; and the largest that is kept.
const FIRST_BYTES: usize = 1 << 20;
const KEPT_BYTES: usize = 16 << 20;
/// The room for shaders that may write to memory, which should not run twice.
const GENEROUS_BYTES: usize = 64 << 20;
const VECTOR_BYTES: usize = 16;

/// Runs `work` with the recording variant bound, and the application's framebuffer out of the way.
fn with_variant(
    ctx: &mut Context,
    how: Recording,
    work: impl FnOnce(&mut Context, Rc<Record>) -> Result<Vertices>,
) -> Result<Vertices> {
    set_split(&mut ctx.state, Split::Record(how));
    // Fixed function gives sizes only to what it knows to be points.
    let primitive = if polygon::shows(&ctx.state, PolygonMode::Point) { Topology::Points } else { Topology::Triangles };
    set_primitive(&mut ctx.state, primitive);
    let result = tracker::push(ctx, Dirty::all() - OWN - Dirty::VERTICES - Dirty::CHECKS).and_then(|()| {
        let record = program::record(&ctx.state).ok_or(InvalidOperation("there is no vertex stage"))?;
        ctx.state.draws.rules.inputs = program::interface(&ctx.state).map(|interface| interface.inputs);
        ctx.state.dirty |= Dirty::VERTICES;
        work(ctx, record)
    });
    set_split(&mut ctx.state, Split::Whole);
    ctx.state.draws.postprocess.buffer.take_if(|(_, size)| *size > KEPT_BYTES);
    ctx.state.dirty |= OWN | Dirty::VERTICES;
    result
}

/// Draws once, giving each vertex's vectors from `window[2]` on, to `target` or else to no image.
pub fn send(ctx: &mut Context, draw: &Draw, window: [u32; 4], target: Option<&Storage>) -> Result {
    ctx.state.dirty.update(Dirty::BUILT_INS, &mut ctx.state.draws.postprocess.window, window);
    tracker::push(ctx, Dirty::BUILT_INS | Dirty::CONSTANTS)?;
    let mut state = RenderState::default();
    state.switches.set(Switches::RASTERIZER_DISCARD, target.is_none());
    state.switches.set(Switches::PROVOKING_FIRST, device_provokes_first(&ctx.state));
    state.blend.iter_mut().for_each(|blend| blend.write_mask = ColorMask::all());
    state.patch_vertices = if draw.mode == Mode::Patches { ctx.state.patch.vertices } else { 0 };
    let handle = ctx.tracker.render_states.find(&mut ctx.connection, &state, |connection, render_state| {
        connection.pipe.create_render_state(&calls::CreateRenderState { render_state, state });
    })?;
    tracker::bind_render_state(ctx, handle);

    let size = target.map_or([1; 2], |target| [target.shape.size[0], target.shape.size[1]]);
    let image =
        target.map(|it| Image { texture: it.handle(), layers: 1, format: it.shape.format, ..Default::default() });
    tracker::set_framebuffer(ctx, calls::SetFramebuffer { size, samples: 1, ..Default::default() }, image.as_slice());
    let [width, height] = size.map(|side| side as f32);
    tracker::set_viewports(ctx, &[Viewport { width, height, far: 1.0, ..Default::default() }]);
    tracker::set_scissors(ctx, &[Rectangle::EVERYTHING]);
    lower::draw_as_bound(ctx, draw)
}

pub fn as_words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word))
}

/// The most vectors of a vertex that one draw can capture from a stage that gives up to `emitted` vertices at a time.
fn captured_vectors(state: &GlState, stage: Stage, emitted: u32) -> u8 {
    // OpenGL ES captures indexed draws only where it has geometry shaders.
    if !state.can(Ability::TRANSFORM_FEEDBACK | Ability::GEOMETRY_SHADER) {
        return 0;
    }
    let limits = state.limits();
    let mut outputs = limits.stages[stage as usize].output_components;
    if stage == Stage::Geometry {
        outputs = outputs.min(limits.geometry_total_components / emitted.max(1));
    }
    // The position and the point size are outputs too.
    (outputs.saturating_sub(8).min(limits.feedback_components) / 4).clamp(1, 32) as u8
}

/// The bytes that one draw captures of a vertex.
fn stride(state: &GlState, record: &Record) -> usize {
    let most = if let Split::Record(how) = state.draws.postprocess.split { how.captured_vectors } else { 1 };
    (record.words / 4).min(most.into()) * VECTOR_BYTES
}

/// Has the device capture up to `bytes` of a draw: of each vertex, the vectors from `first` on.
fn capture(ctx: &mut Context, draw: &Draw, topology: Topology, first: usize, bytes: usize) -> Result<BufferRange> {
    require(bytes <= BYTES, OutOfMemory("a draw's processed vertices exceed 1 GiB"))?;
    let kept = match ctx.state.draws.postprocess.buffer.take().filter(|(_, size)| *size >= bytes) {
        Some(kept) => kept,
        None => {
            let size = bytes.next_power_of_two().max(FIRST_BYTES);
            (buffer::storage::create(&mut ctx.connection, size, BufferUsage::Readback)?, size)
        }
    };
    let range = BufferRange {
        buffer: ctx.state.draws.postprocess.buffer.insert(kept).0.handle(),
        offset: 0,
        size: bytes as u32,
    };
    let feedback = ctx.connection.mint()?;
    tracker::activate(ctx);
    let call = calls::CreateFeedback { feedback: feedback.handle(), topology, ..Default::default() };
    ctx.connection.pipe.create_feedback(&call, &[range]);
    tracker::bind_feedback(ctx, feedback.handle());
    let sent = send(ctx, draw, [0, 0, first as u32, 0], None);
    tracker::bind_feedback(ctx, Handle::NULL);
    drop(feedback);
    ctx.connection.destroy_queued();
    sent.map(|()| range)
}

/// Reads `count` vertices that were captured from their first vector on, and then captures and reads the rest of each.
fn read_captured(
    ctx: &mut Context,
    draw: &Draw,
    topology: Topology,
    mut range: BufferRange,
    record: Rc<Record>,
    count: usize,
) -> Result<Vertices> {
    let (stride, width) = (stride(&ctx.state, &record), record.words);
    let mut vertices = Vertices::new(record, count)?;
    vertices.words.resize(count * width, 0);
    let batch = BULK_BYTES / stride;
    for first_word in (0..width).step_by(stride / 4).filter(|_| count > 0) {
        if first_word > 0 {
            range = capture(ctx, draw, topology, first_word / 4, count * stride)?;
        }
        for (start, targets) in (0..).step_by(batch).zip(vertices.words.chunks_mut(batch * width)) {
            let size = targets.len() / width * stride;
            let range = BufferRange { offset: (start * stride) as u32, size: size as u32, ..range };
            let reply = ctx.state.device.inbox.expect_reply(size);
            ctx.connection.pipe.read_buffer(&calls::ReadBuffer { range, reply: reply.slot() });
            for (target, bytes) in targets.chunks_mut(width).zip(ctx.wait_for_reply(reply, Lock::Keep)?.chunks(stride))
            {
                target[first_word..].iter_mut().zip(as_words(bytes)).for_each(|(to, word)| *to = word);
            }
        }
    }
    Ok(vertices)
}

/// Without transform feedback, each vector of each vertex is drawn as a point, into a texel of its own.
fn through_texels(ctx: &mut Context, draw: &Draw, runs: &[Vec<u32>], record: Rc<Record>) -> Result<Vertices> {
    let elements = || assemble::in_order(runs, 1).map(|(_, element)| element);
    let (first, last) = (elements().min().unwrap_or(0), elements().max().unwrap_or(0));
    let (span, vectors) = ((last - first) as usize + 1, record.words / 4);
    let rows = span.saturating_mul(draw.instances as usize).saturating_mul(vectors).div_ceil(Record::ROW as usize);
    require(rows <= ctx.state.limits().texture_size as usize, OutOfMemory("a draw has too many vertices to record"))?;
    let target = Storage::plane(ctx, Format::Rgba32Uint, [Record::ROW, rows as u32], 1)?;
    let runs_as_one = [Run { start: first as usize, count: span as u32, base_vertex: 0 }];
    let points = Draw {
        instances: draw.instances,
        first_instance: draw.first_instance,
        ..Draw::arrays(Mode::Points, &runs_as_one)
    };
    query::suspend::without(ctx, Group::Fragments, |ctx| {
        (0..vectors as u32)
            .try_for_each(|vector| send(ctx, &points, [first, span as u32, vector, rows as u32], Some(&target)))
    })?;
    // The target is about to go, and its handle to be used again.
    tracker::set_framebuffer(ctx, calls::SetFramebuffer { size: [1; 2], samples: 1, ..Default::default() }, &[]);

    let (mut texels, row_bytes) = (Vec::new(), Record::ROW as usize * VECTOR_BYTES);
    for row in (0..rows).step_by(BULK_BYTES / row_bytes) {
        let height = (rows - row).min(BULK_BYTES / row_bytes);
        let (origin, size) = ([0, row as u32, 0], [Record::ROW, height as u32, 1]);
        let region = Region { texture: target.handle(), origin, size, aspect: Aspect::Color, ..Default::default() };
        let reply = ctx.state.device.inbox.expect_reply(height * row_bytes);
        ctx.connection.pipe.read_texture(&calls::ReadTexture { region, reply: reply.slot() });
        texels.extend(as_words(&ctx.wait_for_reply(reply, Lock::Keep)?));
    }
    let mut vertices = Vertices::new(record, assemble::count_vertices(runs, draw.instances))?;
    for (instance, element) in assemble::in_order(runs, draw.instances) {
        let number = instance as usize * span + (element - first) as usize;
        vertices.words.extend_from_slice(&texels[number * 4 * vectors..][..4 * vectors]);
    }
    Ok(vertices)
}

/// What the vertex stage makes of each vertex of [`assemble::in_order`].
pub fn each_vertex(ctx: &mut Context, draw: &Draw, runs: &[Vec<u32>], has_feedback: bool) -> Result<Vertices> {
    let how = Recording {
        captured_vectors: captured_vectors(&ctx.state, Stage::Vertex, 1),
        is_vertex_stage_only: true,
        corners: 1,
        has_feedback,
        stream: 0,
        sizes_points: true,
    };
    let (points, count) = (Draw { mode: Mode::Points, ..*draw }, assemble::count_vertices(runs, draw.instances));
    with_variant(ctx, how, |ctx, record| match (count, how.captured_vectors) {
        (0, _) => Vertices::new(record, 0),
        (_, 0) => through_texels(ctx, draw, runs, record),
        _ => {
            let range = capture(ctx, &points, Topology::Points, 0, count.saturating_mul(stride(&ctx.state, &record)))?;
            read_captured(ctx, &points, Topology::Points, range, record, count)
        }
    })
}

/// The most primitives that tessellation and a geometry shader could make of so many vertices.
fn most_primitives(state: &GlState, vertices: usize) -> usize {
    let Some(program) = program::interface(state) else { return 0 };
    let level = state.limits().tessellation_level as usize + 1;
    let inputs = match program.tessellation {
        Some(_) => (vertices / usize::from(state.patch.vertices.max(1))).saturating_mul(2 * level * level),
        None => vertices,
    };
    inputs.saturating_mul(
        usize::from(program.geometry_vertices.max(1)) * usize::from(program.geometry_invocations.max(1)),
    )
}

/// The list of points, lines or triangles that tessellation or a geometry shader gives to one vertex stream.
pub fn amplified(
    ctx: &mut Context,
    draw: &Draw,
    runs: &[Vec<u32>],
    stream: u8,
    has_feedback: bool,
) -> Result<Vertices> {
    let stage = if ctx.state.draws.rules.geometry.is_some() { Stage::Geometry } else { Stage::TessEvaluation };
    let topology = ctx.state.draws.rules.output_primitive(draw.mode);
    let corners = assemble::corners_of(topology);
    let emitted = program::interface(&ctx.state).map_or(1, |program| program.geometry_vertices);
    let how = Recording {
        captured_vectors: captured_vectors(&ctx.state, stage, emitted.into()),
        is_vertex_stage_only: false,
        corners: corners as u8,
        has_feedback,
        stream,
        sizes_points: topology == Topology::Points && ctx.state.can(Ability::LATE_POINT_SIZE),
    };
    let most = most_primitives(&ctx.state, assemble::count_vertices(runs, draw.instances));
    with_variant(ctx, how, |ctx, record| {
        if most == 0 {
            return Vertices::new(record, 0);
        }
        if how.captured_vectors == 0 {
            let bytes = if program::may_write(&ctx.state) { GENEROUS_BYTES } else { FIRST_BYTES };
            let room = most.saturating_mul(corners).min(bytes / (4 * record.words));
            return stored::primitives(ctx, draw, record, corners, room);
        }
        let (primitive_bytes, kept) =
            (corners * stride(&ctx.state, &record), ctx.state.draws.postprocess.buffer.as_ref());
        let mut bytes =
            if program::may_write(&ctx.state) { GENEROUS_BYTES } else { kept.map_or(FIRST_BYTES, |kept| kept.1) };
        loop {
            let (room, mut written) = ((bytes / primitive_bytes).min(most), Query::new(Target::PrimitivesWritten));
            written.begin(ctx)?;
            let range = capture(ctx, draw, topology, 0, room * primitive_bytes);
            written.end(ctx);
            let (range, written) = (range?, written.result_with(ctx, true, Lock::Keep).unwrap_or(0) as usize);
            if written < room || room == most {
                return read_captured(ctx, draw, topology, range, record, written.min(room) * corners);
            }
            require(bytes < BYTES, OutOfMemory("a draw's processed vertices exceed 1 GiB"))?;
            bytes = (4 * bytes).min(BYTES);
        }
    })
}
