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

use std::cell::OnceCell;
use std::rc::Rc;

use mgpipe_core::state::{PolygonMode, Topology};
use mgpipe_glsl::{Record, Split, Stage};

use self::assemble::{Primitives, Vertices};
use super::{Draw, Mode, Run, coverage, outline, output_primitive, pieces};
use crate::compat::math::Vector;
use crate::prelude::*;
use crate::query::{self, Group, Target};
use crate::state::enable::Capability;
use crate::state::render::device_provokes_first;
use crate::vertex::VertexArray;
use crate::{feedback, program};

#[derive(Default)]
pub struct State {
    /// Which half of the program the draw at hand runs.
    pub split: Split,
    /// The value of `gl_RecordWindow`.
    pub window: [u32; 4],
    /// The value of `gl_ReplayedVectors`.
    replayed_vectors: Vec<[u32; 4]>,
    fixed_function: OnceCell<Rc<Record>>,
    /// Where the device records, and its size.
    buffer: Option<(Owned<kind::Buffer>, usize)>,
}

impl State {
    #[inline]
    pub fn is_recording(&self) -> bool {
        matches!(self.split, Split::Record(_))
    }

    pub fn replayed_vector(&self, index: usize) -> [u32; 4] {
        self.replayed_vectors.get(index).copied().unwrap_or_default()
    }
}

/// Whether the state at hand may make a draw come here.
pub fn may_be_needed(ctx: &Context) -> bool {
    ctx.enabled(Capability::LineStipple) || ctx.compat.render_mode.is_active() || coverage::loses_point_sizes(ctx)
}

/// Whether the device would write transform feedback's buffers wrongly, or could only by drawing wrongly.
fn captures_here(ctx: &Context, primitive: Topology) -> bool {
    let Some(program) = program::interface(ctx) else { return false };
    let shows_convention = match (program.geometry, program.tessellation) {
        // The device turns every second triangle of a strip to suit its own convention.
        (Some(_), _) => primitive == Topology::Triangles && program.geometry_vertices > 3,
        (None, Some(_)) => false,
        (None, None) => {
            program.has_flat_varyings && primitive != Topology::Points && !ctx.enabled(Capability::RasterizerDiscard)
        }
    };
    program.omits_feedback || shows_convention && device_provokes_first(ctx) != ctx.state.provokes_first
}

/// A recording holds no stream but the first.
fn captures_streams(ctx: &Context) -> bool {
    feedback::is_capturing(ctx) && program::interface(ctx).is_some_and(|program| program.captures_streams)
}

/// Whether only the recording can tell how many primitives shaders generate.
fn counts_here(ctx: &Context) -> bool {
    query::counts_primitives(ctx) && ctx.draws.rules.amplifies() && !captures_streams(ctx)
}

pub fn is_needed(ctx: &Context, draw: &Draw) -> bool {
    if ctx.draws.rules.is_plain || ctx.draws.postprocess.split != Split::Whole {
        return false;
    }
    let primitive = output_primitive(ctx, draw.mode);
    if ctx.compat.render_mode.is_active()
        || feedback::is_capturing(ctx) && captures_here(ctx, primitive)
        || counts_here(ctx)
    {
        return true;
    }
    match primitive {
        _ if ctx.enabled(Capability::RasterizerDiscard) => false,
        _ if coverage::needs_replay(ctx, draw.mode, primitive) && !captures_streams(ctx) => true,
        _ if ctx.draws.rules.amplifies() && pieces::needs_lists(ctx) => true,
        Topology::Lines => stipple::applies(ctx),
        Topology::Triangles => {
            stipple::applies(ctx) && outline::shows(ctx, PolygonMode::Line) || !outline::is_possible(ctx, draw)
        }
        _ => false,
    }
}

/// Whether [`fixed_function`] gives all that the draw needs of its vertices. It does not know the sizes of points.
fn needs_no_device(ctx: &Context, draw: &Draw) -> bool {
    let varies_points = ctx.state.point.attenuation != [1.0, 0.0, 0.0];
    let draws_points = !ctx.compat.render_mode.is_active() && outline::shows(ctx, PolygonMode::Point);
    let is_instanced = (draw.instances, draw.first_instance) != (1, 0);
    ctx.has(COMPAT) && !(program::has_stage(ctx, Stage::Vertex) || is_instanced || draws_points && varies_points)
}

/// Runs the vertex-processing stages.
fn process(ctx: &mut Context, draw: &Draw, has_feedback: bool) -> Result<Primitives> {
    let runs = assemble::read_runs(ctx, draw)?;
    if ctx.draws.rules.amplifies() {
        let vertices = record::amplified(ctx, draw, &runs, has_feedback)?;
        return Ok(assemble::from_list(ctx, output_primitive(ctx, draw.mode), vertices));
    }
    let vertices = match needs_no_device(ctx, draw) {
        true => fixed_function::each_vertex(ctx, &runs)?,
        false => record::each_vertex(ctx, draw, &runs, has_feedback)?,
    };
    assemble::from_runs(ctx, draw, &runs, vertices)
}

/// Does a draw that has been prepared.
#[cold]
pub fn draw(ctx: &mut Context, draw: &Draw) -> Result {
    ctx.connection.pipe.count("fallback.postprocessed_draws", 1);
    // The draws made here are not the application's, so the device must neither capture nor count them.
    feedback::without_capture(ctx, |ctx, is_capturing| {
        query::without(ctx, Group::Primitives, |ctx| {
            let amplifies = ctx.draws.rules.amplifies();
            let group = if amplifies { Group::Nothing } else { Group::VertexStatistics };
            let primitives = query::without(ctx, group, |ctx| process(ctx, draw, is_capturing))?;
            let written = if is_capturing { Some(capture(ctx, draw, &primitives)?) } else { None };
            query::without(ctx, Group::VertexStatistics, |ctx| consume(ctx, &primitives))?;
            Ok((primitives.basic_count(), written, (!amplifies).then(|| [primitives.vertices.len(), primitives.len()])))
        })
        .map(|(generated, written, submitted)| count(ctx, generated, written, submitted))
    })
}

/// Writes to transform feedback's buffers. Gives the number of primitives that fitted.
fn capture(ctx: &mut Context, draw: &Draw, primitives: &Primitives) -> Result<usize> {
    let (list, vertices) = (primitives.as_list(ctx.state.provokes_first), &primitives.vertices);
    feedback::append(ctx, draw, &vertices.record.captures, list.iter().map(|&index| vertices.get(index)))
}

fn consume(ctx: &mut Context, primitives: &Primitives) -> Result {
    match (ctx.enabled(Capability::RasterizerDiscard), ctx.compat.render_mode.is_active()) {
        (true, _) => {}
        (false, true) => report::primitives(ctx, primitives),
        (false, false) => replay::draw(ctx, primitives)?,
    }
    Ok(())
}

/// Tells the active queries what the device was kept from counting.
fn count(ctx: &Context, generated: usize, written: Option<usize>, submitted: Option<[usize; 2]>) {
    query::add(ctx, Target::PrimitivesGenerated, generated);
    if let Some(written) = written {
        query::add(ctx, Target::PrimitivesWritten, written);
        query::add(ctx, Target::StreamOverflow, generated - written);
        query::add(ctx, Target::AnyOverflow, generated - written);
    }
    if let Some([vertices, primitives]) = submitted {
        query::add(ctx, Target::Vertices, vertices);
        query::add(ctx, Target::VertexInvocations, vertices);
        query::add(ctx, Target::Primitives, primitives);
        query::add(ctx, Target::ClippingInputs, generated);
        query::add(ctx, Target::ClippingOutputs, generated);
    }
}

/// What the vertex stage makes of one vertex at `position`, with the current values of the other attributes.
pub fn process_position(ctx: &mut Context, position: Vector) -> Result<Vertices> {
    if !program::has_stage(ctx, Stage::Vertex) {
        return fixed_function::one_vertex(ctx, position);
    }
    let mut array = VertexArray::default();
    array.arrays_mut().enabled = 1;
    array.arrays_mut().bindings[0].offset = position.as_ptr().expose_provenance();
    let draw = Draw::arrays(Mode::Points, &[Run { start: 0, count: 1, base_vertex: 0 }]);
    with_array(ctx, array, |ctx| {
        feedback::without_capture(ctx, |ctx, _| {
            query::without(ctx, Group::Primitives, |ctx| {
                query::without(ctx, Group::VertexStatistics, |ctx| record::each_vertex(ctx, &draw, &[vec![0]], false))
            })
        })
    })
}

/// Runs `work` with an array of the driver's own bound.
fn with_array<T>(ctx: &mut Context, array: VertexArray, work: impl FnOnce(&mut Context) -> T) -> T {
    // The core profile draws from no array whose name is 0.
    let bound = std::mem::replace(&mut ctx.vertices.bound, Object::new(u32::MAX, array));
    ctx.dirty |= Dirty::VERTICES;
    let result = work(ctx);
    ctx.vertices.bound = bound;
    ctx.dirty |= Dirty::VERTICES;
    result
}

fn set_split(ctx: &mut Context, split: Split) {
    ctx.dirty.update(Dirty::PROGRAM | Dirty::CHECKS, &mut ctx.draws.postprocess.split, split);
}
