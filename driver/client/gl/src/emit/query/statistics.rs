//! Counts the pipeline's statistics here, for a device that has none.

use mgpipe_glsl::Stage;

use crate::emit::draw::postprocess::assemble::{count_vertices, read_runs};
use crate::emit::prelude::*;
use crate::state::draw::Draw;
use crate::state::draw::indices::RESTART;
use crate::state::draw::primitive::Mode;
use crate::state::program::{self, variant};
use crate::state::query::target::Target;
use crate::state::query::{self, add};

/// Counts all that a draw's own vertices decide. It may wait for its indices.
pub fn count_draw(ctx: &mut Context, draw: &Draw) -> Result {
    let (runs, state) = (read_runs(ctx, draw)?, &ctx.state);
    let in_strip = |strip: &[u32]| match draw.mode {
        Mode::Patches => strip.len() / usize::from(state.patch.vertices.max(1)),
        mode => mode.basic_primitives(strip.len()),
    };
    let strips = runs.iter().flat_map(|run| run.split(|&element| element == RESTART));
    let primitives = strips.map(in_strip).sum::<usize>().saturating_mul(draw.instances as usize);
    let (vertices, rules) = (count_vertices(&runs, draw.instances), &state.draws.rules);
    let invocations = program::interface(state).map_or(0, |program| program.geometry_invocations.max(1));
    let rows = [
        (Target::Vertices, true, vertices),
        (Target::VertexInvocations, true, vertices),
        (Target::Primitives, true, primitives),
        (Target::ControlPatches, rules.tessellation.is_some(), primitives),
        (Target::GeometryInvocations, rules.geometry.is_some(), primitives.saturating_mul(invocations.into())),
        (Target::ClippingInputs, !rules.amplifies(), primitives),
        (Target::ClippingOutputs, !rules.amplifies(), primitives),
    ];
    rows.into_iter().filter(|row| row.1).for_each(|(target, _, count)| add(state, target, count));
    Ok(())
}

/// Corrects the count of a device that is sent rewritten indices in place of those that the program gave.
pub fn discount_rewrite(state: &GlState, [given, sent]: [usize; 2], instances: u32) {
    let query = Target::Vertices.places().next().and_then(|place| state.queries.active[place].as_ref());
    if let Some(query) = query.filter(|_| state.can(Ability::STATISTICS_QUERY)) {
        let change = (given as u64).wrapping_sub(sent as u64).wrapping_mul(instances.into());
        let counted = &mut query.borrow_mut().counted;
        *counted = counted.wrapping_add(change);
    }
}

/// Counts the primitives that tessellation or a geometry shader has made.
pub fn count_amplified(state: &GlState, has_geometry: bool, primitives: usize) {
    if query::counts_statistics(state) {
        add(state, Target::GeometryPrimitives, if has_geometry { primitives } else { 0 });
        add(state, Target::ClippingInputs, primitives);
        add(state, Target::ClippingOutputs, primitives);
    }
}

/// Counts a dispatch of the program that was last emitted.
pub fn count_dispatch(state: &GlState, groups: [u32; 3]) {
    let program = variant::provider(&state.programs.parts, Stage::Compute);
    let sides = program.map_or([0; 3], |program| program.layouts[Stage::Compute as usize].local_size).into_iter();
    add(state, Target::ComputeInvocations, sides.chain(groups).map(|it| it as usize).fold(1, usize::saturating_mul));
}
