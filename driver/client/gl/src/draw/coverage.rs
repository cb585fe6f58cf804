//! Draws whose coverage is not the device's own: antialiased primitives, multisampled points, aliased lines where the
//! device has only rectangles, and single-sample rasterisation on a multisampled target.
//!
//! Each is sent with another variant of its program, which the compiler's `coverage` module makes.

use mgpipe_core::limits::BUFFER_BYTES;
use mgpipe_core::state::{
    Assembly, Cull, DrawRange, IndexType, PolygonMode, RenderState, Switches, Topology, Viewport,
};
use mgpipe_glsl::{Coverage, CoverageTraits, Shape, Stage};
use zerocopy::IntoBytes;

use super::lower::{self, RESTART};
use super::{Draw, EMITTED, Mode, outline, send};
use crate::framebuffer::{self, query::sample_position};
use crate::prelude::*;
use crate::state::enable::Capability;
use crate::state::render::device_provokes_first;
use crate::state::viewport;
use crate::vertex::stream::{self, Stream};
use crate::{feedback, program, query, tracker};

/// All that reads the [`Pass`].
const DEPENDENTS: Dirty = Dirty::PROGRAM.union(Dirty::BUILT_INS).union(Dirty::RENDER_STATE).union(Dirty::DYNAMIC);

/// What the emitters must know of the draw at hand. It is the default between draws.
#[derive(Clone, Copy, Default)]
pub struct Pass {
    pub key: Coverage,
    /// The one sample that is written, if the key moves it to the centre.
    pub sample: u8,
    /// How many primitives the device is given for each of GL's.
    pub parts: u32,
}

#[derive(Default)]
pub struct State {
    pub pass: Pass,
    read: Vec<u32>,
    edges: Vec<u32>,
    ranges: Vec<DrawRange>,
    stream: Stream,
}

fn is_multisampled(ctx: &Context) -> bool {
    framebuffer::facts(ctx).samples > 1 && ctx.enabled(Capability::Multisample)
}

fn is_multisampling_off(ctx: &Context) -> bool {
    framebuffer::facts(ctx).samples > 1 && !ctx.enabled(Capability::Multisample)
}

fn draws_each_sample(ctx: &Context) -> bool {
    is_multisampling_off(ctx) && !ctx.can(Ability::MULTISAMPLE_CONTROL)
}

fn point_shape(ctx: &Context) -> Option<Shape> {
    let is_round = ctx.has(COMPAT) && !ctx.enabled(Capability::PointSprite);
    if !is_multisampled(ctx) {
        return (is_round && ctx.enabled(Capability::PointSmooth)).then_some(Shape::SmoothPoints);
    }
    // Fading is optional, so it is left out where the program has done nothing to ask for it.
    let fades = ctx.state.point.fade_threshold > 1.0 || ctx.state.point.attenuation != [1.0, 0.0, 0.0];
    let tested_samples = match (is_round, ctx.can(Ability::SAMPLE_SHADING)) {
        (false, _) => 0,
        (true, false) => 1,
        (true, true) => framebuffer::facts(ctx).samples,
    };
    (is_round || fades).then_some(Shape::MultisampledPoints { tested_samples, fades })
}

/// The best shape for what the rasteriser gets, given whether a geometry stage can be added.
fn shape(ctx: &Context, rasterized: Topology, expands: bool) -> Option<Shape> {
    match rasterized {
        Topology::Points => point_shape(ctx),
        _ if is_multisampled(ctx) => None,
        Topology::Lines if ctx.enabled(Capability::LineSmooth) && expands => {
            Some(Shape::SmoothLines { provokes_first: device_provokes_first(ctx) })
        }
        Topology::Lines if ctx.enabled(Capability::LineSmooth) && has_wide_lines(ctx) => Some(Shape::SmoothWideLines),
        Topology::Lines => {
            let are_rectangles = draws_each_sample(ctx) || !ctx.can(Ability::ALIASED_LINES);
            are_rectangles.then_some(Shape::AliasedLines)
        }
        _ => (ctx.enabled(Capability::PolygonSmooth) && expands).then_some(Shape::SmoothPolygons),
    }
}

fn has_wide_lines(ctx: &Context) -> bool {
    ctx.limits().line_width[1] >= 2.0
}

/// What the draw at hand comes to, after its shaders and the polygon mode.
fn rasterized(ctx: &Context) -> Topology {
    let output = program::interface(ctx).and_then(|it| it.geometry.map(|(_, output)| output).or(it.tessellation));
    match ctx.tracker.polygon_pass.mode {
        PolygonMode::Fill => output.unwrap_or(ctx.tracker.primitive),
        outline => lower::rasterized(outline),
    }
}

/// Whether [`draw`] may do more than send the draw at hand.
pub fn applies(ctx: &Context) -> bool {
    let is_changed = draws_each_sample(ctx) || shape(ctx, rasterized(ctx), true).is_some();
    is_changed && !ctx.enabled(Capability::RasterizerDiscard)
}

/// Whether [`draw`] may need the index buffer's contents to have been fetched.
pub fn reads_indices(ctx: &Context) -> bool {
    ctx.enabled(Capability::PolygonSmooth) && shape(ctx, rasterized(ctx), true) == Some(Shape::SmoothPolygons)
}

/// Whether the device could follow a lone vertex stage that has these outputs with a geometry stage.
fn fits_geometry_stage(ctx: &Context, traits: CoverageTraits) -> bool {
    let (limits, components) = (ctx.limits(), u32::from(traits.vertex_components));
    let stage = limits.stages[Stage::Geometry as usize];
    ctx.can(Ability::GEOMETRY_SHADER)
        && !traits.chooses_target
        && components <= stage.input_components.min(stage.output_components)
        && components * CoverageTraits::VERTICES <= limits.geometry_total_components
}

fn can_expand(ctx: &Context, traits: CoverageTraits, topology: Topology) -> bool {
    fits_geometry_stage(ctx, traits)
        && !(ctx.draws.rules.amplifies() || topology.has_adjacency())
        && ctx.tracker.polygon_pass.mode == PolygonMode::Fill
}

/// Whether the program's last stage is one whose points the device draws with the size 1.
pub fn loses_point_sizes(ctx: &Context) -> bool {
    let amplifies = |it: &program::Interface| it.geometry.is_some() || it.tessellation.is_some();
    !ctx.can(Ability::LATE_POINT_SIZE) && program::interface(ctx).is_some_and(amplifies)
}

/// Whether a draw that gives these primitives has its coverage only if they are replayed through a lone vertex stage.
pub fn needs_replay(ctx: &Context, mode: Mode, primitive: Topology) -> bool {
    let Some(traits) = program::interface(ctx).map(|program| program.coverage) else { return false };
    let shows = |mode| primitive == Topology::Triangles && outline::shows(ctx, mode);
    if loses_point_sizes(ctx) && (primitive == Topology::Points || shows(PolygonMode::Point)) {
        let is_sized = traits.writes_point_size && ctx.enabled(Capability::ProgramPointSize);
        if is_sized || ctx.state.point.size.max(ctx.state.point.minimum) > 1.0 || point_shape(ctx).is_some() {
            return true;
        }
    }
    let blocks_expansion = ctx.draws.rules.amplifies() || mode.has_adjacency();
    let has_lines = blocks_expansion && primitive == Topology::Lines || shows(PolygonMode::Line);
    let needs_expansion = has_lines && ctx.enabled(Capability::LineSmooth) && !has_wide_lines(ctx)
        || blocks_expansion && shows(PolygonMode::Fill) && ctx.enabled(Capability::PolygonSmooth);
    needs_expansion && !is_multisampled(ctx) && fits_geometry_stage(ctx, traits)
}

/// The width that GL asks for, and the one that the device must draw.
pub fn line_widths(ctx: &Context) -> [f32; 2] {
    let [thinnest, widest] = ctx.limits().line_width;
    let supported = |width: f32| width.max(thinnest).min(widest);
    let width = supported(ctx.state.line_width);
    match ctx.draws.coverage.pass.key.shape {
        // An aliased line is measured along its minor axis, and may lie half a pixel from the true one.
        Some(Shape::SmoothWideLines) => [width, supported(((width + 1.0) * std::f32::consts::SQRT_2).ceil() + 1.0)],
        Some(Shape::AliasedLines) => [0.0, 1.0].map(|more| supported(width.round().max(1.0) + more)),
        _ => [width; 2],
    }
}

/// Where in its pixel a sample of the draw framebuffer lies.
pub fn sample_location(ctx: &Context, sample: usize) -> [f32; 2] {
    sample_position(framebuffer::facts(ctx).samples, sample).unwrap_or([0.5; 2])
}

/// Half a viewport's width and height, and then its centre.
pub fn viewport_transform(view: &Viewport) -> [f32; 4] {
    [view.width / 2.0, view.height / 2.0, view.x + view.width / 2.0, view.y + view.height / 2.0]
}

pub fn adjust_render_state(ctx: &Context, state: &mut RenderState) {
    let Pass { key, sample, .. } = ctx.draws.coverage.pass;
    if is_multisampling_off(ctx) && ctx.can(Ability::MULTISAMPLE_CONTROL) {
        state.switches |= Switches::MULTISAMPLE_OFF;
    }
    if key.moves_sample_to_center {
        state.masked_samples = ((1 << framebuffer::facts(ctx).samples) - 1) ^ (1 << sample);
    }
    if let Some(Shape::SmoothLines { .. }) = key.shape {
        // Its triangles are anticlockwise, and a line faces the front.
        state.switches.set(Switches::FRONT_CLOCKWISE, viewport::clip(ctx).is_flipped);
        state.switches -= Switches::DEPTH_BIAS;
        state.cull = Cull::None;
    }
}

/// Lists each edge of each polygon as [`Shape::SmoothPolygons`] takes it, and says how to draw them.
fn stream_edges(ctx: &mut Context, draw: &Draw, state: &mut State) -> Result<Assembly> {
    let State { read, edges, ranges, stream, .. } = state;
    edges.clear();
    ranges.clear();
    for run in draw.runs {
        lower::read_indices(ctx, draw.index_type, run, read)?;
        // A strip has three edges for each vertex.
        let (first, most) = (edges.len(), read.len().saturating_mul(3 * 6));
        let fits = most <= BUFFER_BYTES as usize / size_of::<u32>() - first && edges.try_reserve(most).is_ok();
        require(fits, OutOfMemory("the draw has too many polygons to antialias"))?;
        for indices in read.split(|&index| index == RESTART) {
            draw.mode.split(indices, ctx.state.provokes_first, |polygon, provoking| {
                for before in 0..polygon.len() {
                    edges.extend((before..before + 5).map(|place| polygon[place % polygon.len()]));
                    edges.push(polygon[provoking]);
                }
            });
        }
        ranges.push(DrawRange {
            first: first as u32,
            count: (edges.len() - first) as u32,
            base_vertex: run.base_vertex,
        });
    }
    stream.reserve(&mut ctx.connection, 0, edges.as_bytes().len().next_multiple_of(stream::ALIGNMENT))?;
    let first = stream.append(&mut ctx.connection, edges.as_bytes()) / IndexType::U32.bytes();
    ranges.iter_mut().for_each(|range| range.first += first);
    let (index_buffer, topology) = (stream.handle(), Topology::TrianglesAdjacency);
    Ok(Assembly { index_buffer, topology, index_type: IndexType::U32, ..Default::default() })
}

fn send_passes(ctx: &mut Context, draw: &Draw, assembly: Assembly, ranges: &[DrawRange], mut pass: Pass) -> Result {
    let writes_memory = program::interface(ctx).is_some_and(|program| program.coverage.writes_memory);
    let samples = if pass.key.moves_sample_to_center { framebuffer::facts(ctx).samples } else { 1 };
    let outcome = (0..samples).try_for_each(|sample| {
        // The pass that writes comes last, so that all read the same.
        (pass.sample, pass.key.drops_writes) = (sample, writes_memory && sample + 1 < samples);
        ctx.draws.coverage.pass = pass;
        ctx.dirty |= DEPENDENTS;
        tracker::emit(ctx, EMITTED).and_then(|()| send(ctx, draw, assembly, ranges))
    });
    ctx.draws.coverage.pass = Pass::default();
    ctx.dirty |= DEPENDENTS;
    outcome
}

/// Has the primitives captured and counted as they are, without drawing them.
fn send_unseen(ctx: &mut Context, draw: &Draw, assembly: Assembly, ranges: &[DrawRange]) -> Result {
    ctx.state.enables.set(Capability::RasterizerDiscard, true);
    ctx.dirty |= Dirty::RENDER_STATE;
    let outcome = tracker::emit(ctx, EMITTED).and_then(|()| send(ctx, draw, assembly, ranges));
    ctx.state.enables.set(Capability::RasterizerDiscard, false);
    ctx.dirty |= Dirty::RENDER_STATE;
    outcome
}

/// Sends a draw that is ready in all else.
pub fn draw(ctx: &mut Context, draw: &Draw, assembly: Assembly, ranges: &[DrawRange]) -> Result {
    if !applies(ctx) {
        return send(ctx, draw, assembly, ranges);
    }
    let traits = program::interface(ctx).map(|program| program.coverage).unwrap_or_default();
    let has_room =
        u32::from(traits.fragment_components) <= ctx.limits().stages[Stage::Fragment as usize].input_components;
    let shape = shape(ctx, rasterized(ctx), can_expand(ctx, traits, assembly.topology)).filter(|_| has_room);
    let key = Coverage { shape, moves_sample_to_center: draws_each_sample(ctx), drops_writes: false };
    if key == Coverage::default() {
        return send(ctx, draw, assembly, ranges);
    }
    let send_seen = |ctx: &mut Context| {
        if shape != Some(Shape::SmoothPolygons) {
            return send_passes(ctx, draw, assembly, ranges, Pass { key, sample: 0, parts: 1 });
        }
        let parts = if draw.mode == Mode::Polygon { i32::MAX as u32 } else { draw.mode.row().first as u32 };
        let mut state = std::mem::take(&mut ctx.draws.coverage);
        let outcome = stream_edges(ctx, draw, &mut state)
            .and_then(|edges| send_passes(ctx, draw, edges, &state.ranges, Pass { key, sample: 0, parts }));
        ctx.draws.coverage = state;
        outcome
    };
    if !feedback::is_capturing(ctx) && !query::device_counts_primitives(ctx) {
        return send_seen(ctx);
    }
    send_unseen(ctx, draw, assembly, ranges)?;
    tracker::bind_feedback(ctx, Handle::NULL);
    query::without_counting_primitives(ctx, send_seen)
}
