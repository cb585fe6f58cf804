//! Draw-time validation. What depends only on the state is cached as [`Rules`], until [`Dirty::CHECKS`] is set.

use mgpipe_core::state::{PolygonMode, Topology};

use super::{coverage, pieces, postprocess};
use crate::api::bits;
use crate::emit::blending;
use crate::emit::prelude::*;
use crate::state::draw::Rules;
use crate::state::draw::primitive::Mode::{
    self, LineLoop, LineStrip, Lines, Points, TriangleFan, TriangleStrip, Triangles,
};
use crate::state::enable::Capability;
use crate::state::raster::device_provokes_first;
use crate::state::vertex::VertexArray;
use crate::state::{feedback, program, query};

/// Checks the state that has just been pushed, and works out the rules again.
pub fn update(state: &mut GlState) -> Result {
    blending::check(state)?;
    let rules = derive(state);
    if rules.inputs != state.draws.rules.inputs {
        state.dirty |= Dirty::VERTICES;
    }
    (state.draws.rules, state.draws.loaded) = (rules, None);
    state.dirty -= Dirty::CHECKS;
    Ok(())
}

/// Fails if a setter should have had the rules worked out again, and has not.
#[cold]
pub fn verify(state: &GlState) -> Result {
    if blending::check(state).is_ok() && derive(state) == state.draws.rules {
        return Ok(());
    }
    tracing::error!("MGPIPE_VERIFY: the rules for draws differ from the rebuilt ones");
    Err(InvalidOperation("MGPIPE_VERIFY found stale state"))
}

#[inline]
fn derive(state: &GlState) -> Rules {
    let program = program::interface(state);
    let inputs = program.map(|program| program.inputs);
    let geometry = program.and_then(|program| program.geometry);
    let has_flat_varyings = program.is_some_and(|program| program.has_flat_varyings);
    let tessellation = program.and_then(|program| program.tessellation);
    let lacks_convention = device_provokes_first(state) != state.provokes_first;
    let is_rasterized = !state.enabled(Capability::RasterizerDiscard);
    let turns = lacks_convention && has_flat_varyings && is_rasterized && geometry.is_none() && tessellation.is_none();
    let takes_triangles = matches!(geometry, Some((Topology::Triangles | Topology::TrianglesAdjacency, _)));
    let reorders = lacks_convention && (takes_triangles || feedback::is_capturing(state)) && tessellation.is_none();
    let is_plain = !(turns
        || reorders
        || postprocess::may_be_needed(state)
        || state.polygon.modes != [PolygonMode::Fill; 2]
        || feedback::is_capturing(state)
        || query::counts_primitives(state)
        || query::counts_statistics(state)
        || program.is_some_and(|program| !program.wants.is_empty())
        || pieces::outputs(state).is_some()
        || coverage::applies(state));
    let watches = state.shared.buffer_watch.has_watched();
    let merges = is_plain
        && geometry.is_none()
        && tessellation.is_none()
        && program.is_some_and(|it| !(it.reads_vertex_id || it.reads_primitive_id) && it.inputs.doubles == 0)
        && !state.queries.watches_primitives();
    let ready_modes = match (state.draws.primitive, geometry, tessellation) {
        _ if !is_plain || inputs.is_none() || state.draws.polygon_pass != Default::default() => 0,
        (Topology::Triangles, None, None) => const { modes(&[Triangles, TriangleStrip, TriangleFan]) },
        (Topology::Lines, None, None) => const { modes(&[Lines, LineStrip, LineLoop]) },
        (Topology::Points, None, None) => const { modes(&[Points]) },
        _ => 0,
    };
    Rules { inputs, is_plain, merges, watches, ready_modes, turns, reorders, geometry, tessellation }
}

/// A bit for each.
const fn modes(list: &[Mode]) -> u16 {
    match list {
        [] => 0,
        [first, rest @ ..] => 1 << *first as u8 | modes(rest),
    }
}

#[cold]
pub fn check_maps(array: &VertexArray, is_indexed: bool) -> Result {
    let arrays = array.arrays();
    let buffers = bits(arrays.enabled).map(|index| &arrays.binding_of(index).buffer);
    let is_mapped = buffers.chain(is_indexed.then_some(&arrays.indices)).flatten().any(|it| it.borrow().is_mapped());
    require(!is_mapped, InvalidOperation("a buffer that the draw reads is mapped"))
}

/// Checks that the shaders and transform feedback take primitives of this mode.
pub fn check_mode(state: &GlState, mode: Mode) -> Result {
    let Rules { geometry, tessellation, .. } = state.draws.rules;
    require(tessellation.is_some() == (mode == Mode::Patches), InvalidOperation("patches go with tessellation"))?;
    if let Some((input, _)) = geometry {
        let fits = tessellation.unwrap_or(mode.row().list) == input && mode.row().native.is_some();
        require(fits, InvalidOperation("the geometry shader takes other primitives"))?;
    }
    if state.draws.rules.is_plain {
        Ok(())
    } else {
        let fits = state.feedback.accepts(state.draws.rules.output_primitive(mode));
        require(fits, InvalidOperation("transform feedback captures other primitives"))
    }
}
