//! Draws whose coverage is not the device's own: antialiased primitives, multisampled points, aliased lines where the
//! device has only rectangles, and single-sample rasterisation on a multisampled target.
//!
//! Each is sent with another variant of its program, which the compiler's `coverage` module makes.

use mgpipe_core::limits::BUFFER_BYTES;
use mgpipe_core::state::{Assembly, Cull, DrawRange, IndexType, PolygonMode, RenderState, Switches, Topology};
use mgpipe_glsl::{Coverage, CoverageTraits, Shape, Stage};
use zerocopy::IntoBytes;

use super::{EMITTED, send};
use crate::emit::prelude::*;
use crate::emit::vertex::stream;
use crate::emit::{query, tracker};
use crate::state::draw::coverage::{Pass, State};
use crate::state::draw::indices::{RESTART, read_indices};
use crate::state::draw::primitive::Mode;
use crate::state::draw::{Draw, polygon};
use crate::state::enable::Capability;
use crate::state::raster::device_provokes_first;
use crate::state::{feedback, framebuffer, program, viewport};

/// All that reads the [`Pass`].
const DEPENDENTS: Dirty = Dirty::PROGRAM.union(Dirty::BUILT_INS).union(Dirty::RENDER_STATE).union(Dirty::DYNAMIC);

fn is_multisampled(state: &GlState) -> bool {
    framebuffer::facts(state).samples > 1 && state.enabled(Capability::Multisample)
}

fn is_multisampling_off(state: &GlState) -> bool {
    framebuffer::facts(state).samples > 1 && !state.enabled(Capability::Multisample)
}

fn draws_each_sample(state: &GlState) -> bool {
    is_multisampling_off(state) && !state.can(Ability::MULTISAMPLE_CONTROL)
}

fn point_shape(state: &GlState) -> Option<Shape> {
    let is_round = state.has(COMPAT) && !state.enabled(Capability::PointSprite);
    if !is_multisampled(state) {
        return (is_round && state.enabled(Capability::PointSmooth)).then_some(Shape::SmoothPoints);
    }
    // Fading is optional, so it is left out where the program has done nothing to ask for it.
    let fades = state.point.fade_threshold > 1.0 || state.point.attenuation != [1.0, 0.0, 0.0];
    let tested_samples = match (is_round, state.can(Ability::SAMPLE_SHADING)) {
        (false, _) => 0,
        (true, false) => 1,
        (true, true) => framebuffer::facts(state).samples,
    };
    (is_round || fades).then_some(Shape::MultisampledPoints { tested_samples, fades })
}

/// The best shape for what the rasteriser gets, given whether a geometry stage can be added.
fn shape(state: &GlState, rasterized: Topology, expands: bool) -> Option<Shape> {
    match rasterized {
        Topology::Points => point_shape(state),
        _ if is_multisampled(state) => None,
        Topology::Lines if state.enabled(Capability::LineSmooth) && expands => {
            Some(Shape::SmoothLines { provokes_first: device_provokes_first(state) })
        }
        Topology::Lines if state.enabled(Capability::LineSmooth) && has_wide_lines(state) => {
            Some(Shape::SmoothWideLines)
        }
        Topology::Lines => {
            let are_rectangles = draws_each_sample(state) || !state.can(Ability::ALIASED_LINES);
            are_rectangles.then_some(Shape::AliasedLines)
        }
        _ => (state.enabled(Capability::PolygonSmooth) && expands).then_some(Shape::SmoothPolygons),
    }
}

fn has_wide_lines(state: &GlState) -> bool {
    state.limits().line_width[1] >= 2.0
}

/// What the draw at hand comes to, after its shaders and the polygon mode.
fn rasterized(state: &GlState) -> Topology {
    let output = program::interface(state).and_then(|it| it.geometry.map(|(_, output)| output).or(it.tessellation));
    match state.draws.polygon_pass.mode {
        PolygonMode::Fill => output.unwrap_or(state.draws.primitive),
        outline => polygon::rasterized(outline),
    }
}

/// Whether [`draw`] may do more than send the draw at hand.
pub fn applies(state: &GlState) -> bool {
    let is_changed = draws_each_sample(state) || shape(state, rasterized(state), true).is_some();
    is_changed && !state.enabled(Capability::RasterizerDiscard)
}

/// Whether [`draw`] may need the index buffer's contents to have been fetched.
pub fn reads_indices(state: &GlState) -> bool {
    state.enabled(Capability::PolygonSmooth) && shape(state, rasterized(state), true) == Some(Shape::SmoothPolygons)
}

/// Whether the device could follow a lone vertex stage that has these outputs with a geometry stage.
fn fits_geometry_stage(state: &GlState, traits: CoverageTraits) -> bool {
    let (limits, components) = (state.limits(), u32::from(traits.vertex_components));
    let stage = limits.stages[Stage::Geometry as usize];
    state.can(Ability::GEOMETRY_SHADER)
        && !traits.chooses_target
        && components <= stage.input_components.min(stage.output_components)
        && components * CoverageTraits::VERTICES <= limits.geometry_total_components
}

fn can_expand(state: &GlState, traits: CoverageTraits, topology: Topology) -> bool {
    fits_geometry_stage(state, traits)
        && !(state.draws.rules.amplifies() || topology.has_adjacency())
        && state.draws.polygon_pass.mode == PolygonMode::Fill
}

/// Whether the program's last stage is one whose points the device draws with the size 1.
pub fn loses_point_sizes(state: &GlState) -> bool {
    let amplifies = |it: &program::Interface| it.geometry.is_some() || it.tessellation.is_some();
    !state.can(Ability::LATE_POINT_SIZE) && program::interface(state).is_some_and(amplifies)
}

/// Whether a draw that gives these primitives has its coverage only if they are replayed through a lone vertex stage.
pub fn needs_replay(state: &GlState, mode: Mode, primitive: Topology) -> bool {
    let Some(traits) = program::interface(state).map(|program| program.coverage) else { return false };
    let shows = |mode| primitive == Topology::Triangles && polygon::shows(state, mode);
    if loses_point_sizes(state) && (primitive == Topology::Points || shows(PolygonMode::Point)) {
        let is_sized = traits.writes_point_size && state.enabled(Capability::ProgramPointSize);
        if is_sized || state.point.size.max(state.point.minimum) > 1.0 || point_shape(state).is_some() {
            return true;
        }
    }
    let blocks_expansion = state.draws.rules.amplifies() || mode.has_adjacency();
    let has_lines = blocks_expansion && primitive == Topology::Lines || shows(PolygonMode::Line);
    let needs_expansion = has_lines && state.enabled(Capability::LineSmooth) && !has_wide_lines(state)
        || blocks_expansion && shows(PolygonMode::Fill) && state.enabled(Capability::PolygonSmooth);
    needs_expansion && !is_multisampled(state) && fits_geometry_stage(state, traits)
}

pub fn adjust_render_state(state: &GlState, render: &mut RenderState) {
    let Pass { key, sample, .. } = state.draws.coverage.pass;
    if is_multisampling_off(state) && state.can(Ability::MULTISAMPLE_CONTROL) {
        render.switches |= Switches::MULTISAMPLE_OFF;
    }
    if key.moves_sample_to_center {
        render.masked_samples = ((1 << framebuffer::facts(state).samples) - 1) ^ (1 << sample);
    }
    if let Some(Shape::SmoothLines { .. }) = key.shape {
        // Its triangles are anticlockwise, and a line faces the front.
        render.switches.set(Switches::FRONT_CLOCKWISE, viewport::clip(state).is_flipped);
        render.switches -= Switches::DEPTH_BIAS;
        render.cull = Cull::None;
    }
}

/// Lists each edge of each polygon as [`Shape::SmoothPolygons`] takes it, and says how to draw them.
fn stream_edges(ctx: &mut Context, draw: &Draw, state: &mut State) -> Result<Assembly> {
    let State { read, edges, ranges, stream, .. } = state;
    edges.clear();
    ranges.clear();
    for run in draw.runs {
        read_indices(&ctx.state, draw.index_type, run, read)?;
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
    let writes_memory = program::interface(&ctx.state).is_some_and(|program| program.coverage.writes_memory);
    let samples = if pass.key.moves_sample_to_center { framebuffer::facts(&ctx.state).samples } else { 1 };
    let outcome = (0..samples).try_for_each(|sample| {
        // The pass that writes comes last, so that all read the same.
        (pass.sample, pass.key.drops_writes) = (sample, writes_memory && sample + 1 < samples);
        ctx.state.draws.coverage.pass = pass;
        ctx.state.dirty |= DEPENDENTS;
        tracker::emit(ctx, EMITTED).and_then(|()| send(ctx, draw, assembly, ranges))
    });
    ctx.state.draws.coverage.pass = Pass::default();
    ctx.state.dirty |= DEPENDENTS;
    outcome
}

/// Has the primitives captured and counted as they are, without drawing them.
fn send_unseen(ctx: &mut Context, draw: &Draw, assembly: Assembly, ranges: &[DrawRange]) -> Result {
    ctx.state.enables.set(Capability::RasterizerDiscard, true);
    ctx.state.dirty |= Dirty::RENDER_STATE;
    let outcome = tracker::emit(ctx, EMITTED).and_then(|()| send(ctx, draw, assembly, ranges));
    ctx.state.enables.set(Capability::RasterizerDiscard, false);
    ctx.state.dirty |= Dirty::RENDER_STATE;
    outcome
}

/// Sends a draw that is ready in all else.
pub fn draw(ctx: &mut Context, draw: &Draw, assembly: Assembly, ranges: &[DrawRange]) -> Result {
    if !applies(&ctx.state) {
        return send(ctx, draw, assembly, ranges);
    }
    let traits = program::interface(&ctx.state).map(|program| program.coverage).unwrap_or_default();
    let has_room =
        u32::from(traits.fragment_components) <= ctx.state.limits().stages[Stage::Fragment as usize].input_components;
    let shape = shape(&ctx.state, rasterized(&ctx.state), can_expand(&ctx.state, traits, assembly.topology))
        .filter(|_| has_room);
    let key = Coverage { shape, moves_sample_to_center: draws_each_sample(&ctx.state), drops_writes: false };
    if key == Coverage::default() {
        return send(ctx, draw, assembly, ranges);
    }
    let send_seen = |ctx: &mut Context| {
        if shape != Some(Shape::SmoothPolygons) {
            return send_passes(ctx, draw, assembly, ranges, Pass { key, sample: 0, parts: 1 });
        }
        let parts = if draw.mode == Mode::Polygon { i32::MAX as u32 } else { draw.mode.row().first as u32 };
        let mut state = std::mem::take(&mut ctx.state.draws.coverage);
        let outcome = stream_edges(ctx, draw, &mut state)
            .and_then(|edges| send_passes(ctx, draw, edges, &state.ranges, Pass { key, sample: 0, parts }));
        ctx.state.draws.coverage = state;
        outcome
    };
    if !feedback::is_capturing(&ctx.state) && !ctx.state.queries.device_counts_primitives() {
        return send_seen(ctx);
    }
    send_unseen(ctx, draw, assembly, ranges)?;
    tracker::bind_feedback(ctx, Handle::NULL);
    query::without_counting_primitives(ctx, send_seen)
}
