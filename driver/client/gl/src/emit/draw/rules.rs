//! Draw-time validation. What depends only on the state is cached as [`Rules`], until [`Dirty::CHECKS`] is set.

use mgpipe_core::state::{PolygonMode, Topology};

use super::{coverage, pieces, postprocess};
use crate::api::bits;
use crate::emit::blending;
use crate::emit::prelude::*;
use crate::state::draw::Rules;
use crate::state::draw::primitive::Mode;
use crate::state::enable::Capability;
use crate::state::raster::device_provokes_first;
use crate::state::vertex::VertexArray;
use crate::state::{feedback, framebuffer, program, query};

fn check_blending(state: &GlState) -> Result {
    let (target, outputs) = (framebuffer::facts(state), &state.color.outputs);
    let blended = u32::from(state.enabled_mask(Capability::Blend)) & u32::from(target.colors);
    let is_dual = || bits(blended).any(|index| outputs[index].uses_second_color());
    require(
        target.colors <= 1 || target.is_front_and_back || !is_dual(),
        InvalidOperation("dual-source blending has one draw buffer"),
    )
}

/// Checks the state that has just been pushed, and works out the rules again.
pub fn update(state: &mut GlState) -> Result {
    check_blending(state)?;
    blending::check(state)?;
    let program = program::interface(state).copied();
    let inputs = program.map(|program| program.inputs);
    if inputs != state.draws.rules.inputs {
        state.dirty |= Dirty::VERTICES;
    }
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
        || pieces::outputs(state).is_some()
        || coverage::applies(state)
        || state.shared.buffer_watch.has_persistent());
    state.draws.rules = Rules { inputs, is_plain, turns, reorders, geometry, tessellation };
    state.dirty -= Dirty::CHECKS;
    Ok(())
}

#[cold]
pub fn check_maps(array: &VertexArray, is_indexed: bool) -> Result {
    let arrays = array.arrays();
    let buffers = bits(arrays.enabled).map(|index| &arrays.binding_of(index).buffer);
    let is_mapped = buffers.chain(is_indexed.then_some(&arrays.indices)).flatten().any(|it| it.borrow().is_mapped());
    require(!is_mapped, InvalidOperation("a buffer that the draw reads is mapped"))
}

/// Checks that the shaders and transform feedback take primitives of this mode.
#[inline(always)]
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
