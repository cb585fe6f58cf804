//! Vertex post-processing on the CPU, for draws whose primitives no device handles as GL does.
//!
//! The last vertex-processing stage's outputs are [`record`]ed, or computed here for fixed function. They are
//! [`assemble`]d into primitives, and [`clip`]ped. Then they are written to transform feedback's buffers, reported for
//! selection or feedback, or sent to the rasteriser again, which [`replay`]s them through the program's fragment stage.

pub mod assemble;
pub mod clip;
mod fixed_function;
mod record;
mod replay;
mod report;
mod stipple;
mod stored;
mod streams;

use mgpipe_core::state::{PolygonMode, Topology};
use mgpipe_glsl::{Lacks, Split, Stage};

use super::{coverage, outline, pieces};
use crate::emit;
use crate::emit::prelude::*;
use crate::emit::query::{statistics, suspend};
use crate::state::compat::math::Vector;
use crate::state::draw::primitive::Mode;
use crate::state::draw::{Draw, Run, polygon};
use crate::state::enable::Capability;
use crate::state::query::group::Group;
use crate::state::query::target::{GENERATED, OVERFLOWS, Target, WRITTEN};
use crate::state::raster::device_provokes_first;
use crate::state::vertex::VertexArray;
use crate::state::{feedback, program, query};
use assemble::{Primitives, Vertices};

/// Whether the state at hand may make a draw come here.
pub fn may_be_needed(state: &GlState) -> bool {
    state.enabled(Capability::LineStipple) || state.compat.render_mode.is_active() || coverage::loses_point_sizes(state)
}

/// Whether the device would write transform feedback's buffers wrongly, or could only by drawing wrongly.
fn captures_here(state: &GlState, primitive: Topology) -> bool {
    let Some(program) = program::interface(state) else { return false };
    let shows_convention = match (program.geometry, program.tessellation) {
        // The device turns every second triangle of a strip to suit its own convention.
        (Some(_), _) => primitive == Topology::Triangles && program.geometry_vertices > 3,
        (None, Some(_)) => false,
        (None, None) => {
            program.has_flat_varyings && primitive != Topology::Points && !state.enabled(Capability::RasterizerDiscard)
        }
    };
    program.omits_feedback
        || query::counts_overflows(state)
        || shows_convention && device_provokes_first(state) != state.provokes_first
}

/// Whether only the recording can tell how many primitives shaders generate.
fn counts_here(state: &GlState) -> bool {
    (query::counts_primitives(state) || query::counts_statistics(state)) && state.draws.rules.amplifies()
}

pub fn is_needed(state: &GlState, draw: &Draw) -> bool {
    if state.draws.rules.is_plain || state.draws.postprocess.split != Split::Whole {
        return false;
    }
    let primitive = state.draws.rules.output_primitive(draw.mode);
    if state.compat.render_mode.is_active()
        || feedback::is_capturing(state) && captures_here(state, primitive)
        || counts_here(state)
    {
        return true;
    }
    match primitive {
        _ if state.enabled(Capability::RasterizerDiscard) => false,
        _ if program::interface(state).is_some_and(|program| program.wants.contains(Lacks::VIEWPORTS)) => true,
        _ if coverage::needs_replay(state, draw.mode, primitive) => true,
        _ if state.draws.rules.amplifies() && pieces::needs_lists(state) => true,
        Topology::Lines => stipple::applies(state),
        Topology::Triangles => {
            stipple::applies(state) && polygon::shows(state, PolygonMode::Line) || !outline::is_possible(state, draw)
        }
        _ => false,
    }
}

/// Whether [`fixed_function`] gives all that the draw needs of its vertices. It does not know the sizes of points.
fn needs_no_device(state: &GlState, draw: &Draw) -> bool {
    let varies_points = state.point.attenuation != [1.0, 0.0, 0.0];
    let draws_points = !state.compat.render_mode.is_active() && polygon::shows(state, PolygonMode::Point);
    let is_instanced = (draw.instances, draw.first_instance) != (1, 0);
    state.has(COMPAT) && !(program::has_stage(state, Stage::Vertex) || is_instanced || draws_points && varies_points)
}

/// Runs the vertex-processing stages.
fn process(ctx: &mut Context, draw: &Draw, has_feedback: bool) -> Result<Primitives> {
    let runs = assemble::read_runs(ctx, draw)?;
    if ctx.state.draws.rules.amplifies() {
        let vertices = record::amplified(ctx, draw, &runs, 0, has_feedback)?;
        return Ok(assemble::from_list(&ctx.state, ctx.state.draws.rules.output_primitive(draw.mode), vertices));
    }
    let vertices = match needs_no_device(&ctx.state, draw) {
        true => fixed_function::each_vertex(ctx, &runs)?,
        false => record::each_vertex(ctx, draw, &runs, has_feedback)?,
    };
    assemble::from_runs(ctx, draw, &runs, vertices)
}

/// Does a draw that has been prepared.
#[cold]
pub fn draw(ctx: &mut Context, draw: &Draw) -> Result {
    ctx.connection.pipe.count("fallback.postprocessed_draws", 1);
    if streams::are_watched(&ctx.state) {
        if streams::suit_device(&ctx.state) {
            return streams::draw(ctx, draw);
        }
        streams::record_each(ctx, draw)?;
    }
    let (amplifies, has_geometry) = (ctx.state.draws.rules.amplifies(), ctx.state.draws.rules.geometry.is_some());
    // The draws made here are not the application's, so the device must neither capture nor count them.
    emit::feedback::without_capture(ctx, |ctx, is_capturing| {
        suspend::without(ctx, Group::Primitives, |ctx| {
            let group = if amplifies { Group::Nothing } else { Group::VertexStatistics };
            let primitives = suspend::without(ctx, group, |ctx| process(ctx, draw, is_capturing))?;
            let written = if is_capturing { capture(ctx, draw, &primitives)? } else { None };
            suspend::without(ctx, Group::VertexStatistics, |ctx| consume(ctx, &primitives))?;
            Ok((primitives.basic_count(), written, (!amplifies).then(|| [primitives.vertices.len(), primitives.len()])))
        })
        .map(|(generated, written, submitted)| {
            count(&ctx.state, 0, generated, written);
            match submitted {
                Some(submitted) => count_statistics(&ctx.state, generated, submitted),
                None => statistics::count_amplified(&ctx.state, has_geometry, generated),
            }
        })
    })
}

/// Writes to transform feedback's buffers. Gives the number of primitives that fitted.
fn capture(ctx: &mut Context, draw: &Draw, primitives: &Primitives) -> Result<Option<usize>> {
    let (list, vertices) = (primitives.as_list(ctx.state.provokes_first), &primitives.vertices);
    emit::feedback::append(ctx, draw, 0, &vertices.record.captures, list.iter().map(|&index| vertices.get(index)))
}

fn consume(ctx: &mut Context, primitives: &Primitives) -> Result {
    match (ctx.state.enabled(Capability::RasterizerDiscard), ctx.state.compat.render_mode.is_active()) {
        (true, _) => {}
        (false, true) => report::primitives(&mut ctx.state, primitives),
        (false, false) => replay::draw(ctx, primitives)?,
    }
    Ok(())
}

/// Tells the active queries what the device was kept from counting of one stream.
fn count(state: &GlState, stream: usize, generated: usize, written: Option<usize>) {
    query::add_at(state, GENERATED + stream, generated);
    if let Some(written) = written {
        query::add_at(state, WRITTEN + stream, written);
        query::add_at(state, OVERFLOWS + stream, generated - written);
        query::add(state, Target::AnyOverflow, generated - written);
    }
}

/// The same, for the statistics of a lone vertex stage.
fn count_statistics(state: &GlState, generated: usize, [vertices, primitives]: [usize; 2]) {
    query::add(state, Target::Vertices, vertices);
    query::add(state, Target::VertexInvocations, vertices);
    query::add(state, Target::Primitives, primitives);
    query::add(state, Target::ClippingInputs, generated);
    query::add(state, Target::ClippingOutputs, generated);
}

/// What the vertex stage makes of one vertex at `position`, with the current values of the other attributes.
pub fn process_position(ctx: &mut Context, position: Vector) -> Result<Vertices> {
    if !program::has_stage(&ctx.state, Stage::Vertex) {
        return fixed_function::one_vertex(&ctx.state, position);
    }
    let mut array = VertexArray::default();
    array.arrays_mut().enabled = 1;
    array.arrays_mut().bindings[0].offset = position.as_ptr().expose_provenance();
    let draw = Draw::arrays(Mode::Points, &[Run { start: 0, count: 1, base_vertex: 0 }]);
    with_array(ctx, array, |ctx| uncounted(ctx, |ctx| record::each_vertex(ctx, &draw, &[vec![0]], false)))
}

/// Runs `work` while the device neither captures nor counts vertices and primitives.
fn uncounted<T>(ctx: &mut Context, work: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    emit::feedback::without_capture(ctx, |ctx, _| {
        suspend::without(ctx, Group::Primitives, |ctx| suspend::without(ctx, Group::VertexStatistics, work))
    })
}

/// Runs `work` with an array of the driver's own bound.
fn with_array<T>(ctx: &mut Context, array: VertexArray, work: impl FnOnce(&mut Context) -> T) -> T {
    // The core profile draws from no array whose name is 0.
    let bound = std::mem::replace(&mut ctx.state.vertices.bound, Object::new(u32::MAX, array));
    ctx.state.dirty |= Dirty::VERTICES;
    let result = work(ctx);
    ctx.state.vertices.bound = bound;
    ctx.state.dirty |= Dirty::VERTICES;
    result
}
