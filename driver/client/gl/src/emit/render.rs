//! From GL's fixed state to the pipe's render state. Whatever has no effect is left at zero, so that states that
//! behave alike are one object.

use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::state::*;
use zerocopy::IntoBytes;

use super::tracker;
use crate::api::bits;
use crate::emit;
use crate::emit::prelude::*;
use crate::state::draw::coverage;
use crate::state::enable::Capability;
use crate::state::fragment::stencil_sides;
use crate::state::framebuffer::{self, Facts};
use crate::state::raster::{Winding, device_provokes_first};
use crate::state::viewport::{self, DepthMode};

fn switches(state: &GlState, target: &Facts) -> Switches {
    use Capability::*;
    let depth_test = state.enabled(DepthTest) && target.has_depth;
    let offset = match state.draws.polygon_pass.mode {
        PolygonMode::Fill => PolygonOffsetFill,
        PolygonMode::Line => PolygonOffsetLine,
        PolygonMode::Point => PolygonOffsetPoint,
    };
    let uses_alpha = state.enabled(Multisample) && target.samples > 1 && target.integer & 1 == 0;
    let logic = state.enabled(ColorLogicOperation) && state.color.logic_operation != LogicOperation::Copy;
    let clip = viewport::clip(state);
    let switches = [
        (Switches::DEPTH_TEST, depth_test),
        (Switches::DEPTH_WRITE, depth_test && state.depth.write),
        (Switches::STENCIL_TEST, state.enabled(StencilTest) && target.has_stencil),
        (Switches::DEPTH_BIAS, state.enabled(offset)),
        (Switches::DEPTH_CLAMP, state.enabled(DepthClamp) && state.can(Ability::DEPTH_CLAMP)),
        (Switches::FRONT_CLOCKWISE, (state.polygon.front == Winding::Clockwise) != clip.is_flipped),
        (Switches::DEPTH_ZERO_TO_ONE, clip.depth == DepthMode::FromZero && state.can(Ability::DEPTH_ZERO_TO_ONE)),
        (Switches::RASTERIZER_DISCARD, state.enabled(RasterizerDiscard)),
        (Switches::PROVOKING_FIRST, device_provokes_first(state)),
        (Switches::ALPHA_TO_COVERAGE, uses_alpha && state.enabled(AlphaToCoverage)),
        (Switches::ALPHA_TO_ONE, uses_alpha && state.enabled(AlphaToOne) && state.can(Ability::ALPHA_TO_ONE)),
        (Switches::LOGIC_OPERATION, logic && state.can(Ability::LOGIC_OPERATION)),
    ];
    switches.iter().fold(Switches::empty(), |all, &(switch, on)| if on { all | switch } else { all })
}

fn masked_samples(state: &GlState, samples: u8) -> u32 {
    if samples <= 1 || !state.enabled(Capability::Multisample) {
        return 0;
    }
    let (multisample, low_bits) = (&state.multisample, |count: u32| ((1_u64 << count) - 1) as u32);
    let mut kept = if state.enabled(Capability::SampleMask) { multisample.mask } else { !0 };
    if state.enabled(Capability::SampleCoverage) {
        let covered = low_bits((multisample.coverage * f32::from(samples)).round() as u32);
        kept &= if multisample.inverts_coverage { !covered } else { covered };
    }
    !kept & low_bits(samples.into())
}

fn cull(state: &GlState) -> Cull {
    let culled = state.enabled(Capability::CullFace).then_some(state.polygon.culled);
    let drops =
        |side| [culled, state.draws.polygon_pass.skipped].iter().flatten().any(|faces| faces.sides().contains(&side));
    match (drops(0), drops(1)) {
        (false, false) => Cull::None,
        (true, false) => Cull::Front,
        (false, true) => Cull::Back,
        (true, true) => Cull::All,
    }
}

/// A factor as it acts on a target whose stored alpha must read as one.
fn against_opaque(factor: BlendFactor) -> BlendFactor {
    match factor {
        BlendFactor::TargetAlpha => BlendFactor::One,
        BlendFactor::OneMinusTargetAlpha | BlendFactor::SourceAlphaSaturate => BlendFactor::Zero,
        other => other,
    }
}

/// A factor as it acts on a target whose red is its alpha too.
fn against_intensity(factor: BlendFactor) -> BlendFactor {
    match factor {
        BlendFactor::TargetAlpha => BlendFactor::TargetColor,
        BlendFactor::OneMinusTargetAlpha => BlendFactor::OneMinusTargetColor,
        other => other,
    }
}

fn blend(state: &GlState, target: &Facts, index: usize) -> Blend {
    let (output, has) = (&state.color.outputs[index], |mask: u8| mask >> index & 1 != 0);
    let mut blend = Blend { write_mask: output.write_mask, ..Default::default() };
    let enabled = state.enabled_mask(Capability::Blend) as u8 & !target.unblended;
    let suits_device =
        output.advanced.is_none() && (state.can(Ability::DUAL_SOURCE_BLEND) || !output.uses_second_color());
    if has(enabled) && suits_device && !state.enabled(Capability::ColorLogicOperation) {
        (blend.enabled, [blend.color, blend.alpha]) = (true, output.equations);
        if has(target.intensity) {
            [blend.color.source, blend.color.target] = [blend.color.source, blend.color.target].map(against_intensity);
        } else if has(target.opaque) {
            blend.color.source = against_opaque(blend.color.source);
            blend.color.target = against_opaque(blend.color.target);
        }
    }
    blend
}

fn render_state(state: &GlState) -> RenderState {
    let target = framebuffer::facts(state);
    let mut render = RenderState {
        switches: switches(state, target),
        masked_samples: masked_samples(state, target.samples),
        cull: cull(state),
        polygon_mode: state.draws.polygon_pass.mode,
        ..Default::default()
    };
    if state.draws.primitive == Topology::Patches {
        render.patch_vertices = state.patch.vertices;
    }
    if target.samples > 1 && state.enabled(Capability::Multisample) && state.enabled(Capability::SampleShading) {
        render.sample_shading = (state.multisample.shaded_share * f32::from(u8::MAX)) as u8;
    }
    if render.switches.contains(Switches::DEPTH_TEST) {
        render.depth_compare = state.depth.compare;
    }
    if render.switches.contains(Switches::LOGIC_OPERATION) {
        render.logic_operation = state.color.logic_operation;
    }
    if render.switches.contains(Switches::STENCIL_TEST) {
        render.stencil = stencil_sides(state).map(|side| {
            let ([fail, depth_fail, pass], compare) = (side.operations, side.compare);
            let (compare_mask, write_mask) = (side.compare_mask as u8, side.write_mask as u8);
            StencilFace { compare, fail, depth_fail, pass, compare_mask, write_mask }
        });
    }
    if state.can(Ability::INDEPENDENT_BLEND) {
        bits(target.colors.into()).for_each(|index| render.blend[index] = blend(state, target, index));
    } else {
        render.blend.fill(blend(state, target, target.colors.trailing_zeros() as usize % COLOR_ATTACHMENTS));
    }
    emit::draw::coverage::adjust_render_state(state, &mut render);
    if let Some(plan) = &state.draws.color_outputs {
        plan.adjust(&mut render);
        state.draws.piece.adjust(&mut render);
    }
    render
}

pub fn emit(ctx: &mut Context) -> Result {
    let state = render_state(&ctx.state);
    let bound = ctx.tracker.pushed.render_state;
    if ctx
        .tracker
        .last_render_state
        .as_ref()
        .is_some_and(|last| last.1 == bound && last.0.as_bytes() == state.as_bytes())
    {
        ctx.tracker.render_states.hits += 1;
        return Ok(());
    }
    let handle = ctx.tracker.render_states.find(&mut ctx.connection, &state, |connection, render_state| {
        connection.pipe.create_render_state(&calls::CreateRenderState { render_state, state });
    })?;
    ctx.tracker.last_render_state = Some((state, handle));
    tracker::bind_render_state(ctx, handle);
    Ok(())
}

pub fn emit_dynamic(ctx: &mut Context) -> Result {
    let finite = |value: f32| if value.is_nan() { 0.0 } else { value.clamp(f32::MIN, f32::MAX) };
    let dynamic = Dynamic {
        blend_color: ctx.state.color.blend_color.map(finite),
        depth_bias: ctx.state.polygon.offset.map(finite),
        line_width: coverage::line_widths(&ctx.state)[1],
        stencil_reference: stencil_sides(&ctx.state).map(|side| side.reference.clamp(0, 255) as u8),
        ..Default::default()
    };
    tracker::set_dynamic(ctx, dynamic);
    Ok(())
}
