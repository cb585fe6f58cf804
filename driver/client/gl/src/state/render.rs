//! From GL's fixed state to the pipe's render state. Whatever has no effect is left at zero, so that states that
//! behave alike are one object.

use mgpipe_core::limits::COLOR_ATTACHMENTS;
use mgpipe_core::state::*;

use super::enable::Capability;
use super::raster::{Faces, Winding};
use super::viewport::{self, DepthMode};
use crate::draw::coverage;
use crate::framebuffer::{self, Facts};
use crate::prelude::*;
use crate::tracker;

/// What the draw at hand asks of the render state, where its polygons are not simply filled.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct PolygonPass {
    pub mode: PolygonMode,
    /// Faces to drop besides the culled ones, as another pass draws them.
    pub skipped: Option<Faces>,
}

/// Whether the device takes flat values from a primitive's first vertex, given the program's choice and what it can do.
pub fn device_provokes_first(ctx: &Context) -> bool {
    if ctx.state.provokes_first { ctx.can(Ability::PROVOKING_FIRST) } else { !ctx.can(Ability::PROVOKING_LAST) }
}

fn switches(ctx: &Context, target: &Facts) -> Switches {
    use Capability::*;
    let depth_test = ctx.enabled(DepthTest) && target.has_depth;
    let offset = match ctx.tracker.polygon_pass.mode {
        PolygonMode::Fill => PolygonOffsetFill,
        PolygonMode::Line => PolygonOffsetLine,
        PolygonMode::Point => PolygonOffsetPoint,
    };
    let uses_alpha = ctx.enabled(Multisample) && target.samples > 1 && target.integer & 1 == 0;
    let logic = ctx.enabled(ColorLogicOperation) && ctx.state.color.logic_operation != LogicOperation::Copy;
    let clip = viewport::clip(ctx);
    let switches = [
        (Switches::DEPTH_TEST, depth_test),
        (Switches::DEPTH_WRITE, depth_test && ctx.state.depth.write),
        (Switches::STENCIL_TEST, ctx.enabled(StencilTest) && target.has_stencil),
        (Switches::DEPTH_BIAS, ctx.enabled(offset)),
        (Switches::DEPTH_CLAMP, ctx.enabled(DepthClamp) && ctx.can(Ability::DEPTH_CLAMP)),
        (Switches::FRONT_CLOCKWISE, (ctx.state.polygon.front == Winding::Clockwise) != clip.is_flipped),
        (Switches::DEPTH_ZERO_TO_ONE, clip.depth == DepthMode::FromZero && ctx.can(Ability::DEPTH_ZERO_TO_ONE)),
        (Switches::RASTERIZER_DISCARD, ctx.enabled(RasterizerDiscard)),
        (Switches::PROVOKING_FIRST, device_provokes_first(ctx)),
        (Switches::ALPHA_TO_COVERAGE, uses_alpha && ctx.enabled(AlphaToCoverage)),
        (Switches::ALPHA_TO_ONE, uses_alpha && ctx.enabled(AlphaToOne) && ctx.can(Ability::ALPHA_TO_ONE)),
        (Switches::LOGIC_OPERATION, logic && ctx.can(Ability::LOGIC_OPERATION)),
    ];
    switches.iter().fold(Switches::empty(), |all, &(switch, on)| if on { all | switch } else { all })
}

fn masked_samples(ctx: &Context, samples: u8) -> u32 {
    if samples <= 1 || !ctx.enabled(Capability::Multisample) {
        return 0;
    }
    let (state, low_bits) = (&ctx.state.multisample, |count: u32| ((1_u64 << count) - 1) as u32);
    let mut kept = if ctx.enabled(Capability::SampleMask) { state.mask } else { !0 };
    if ctx.enabled(Capability::SampleCoverage) {
        let covered = low_bits((state.coverage * f32::from(samples)).round() as u32);
        kept &= if state.inverts_coverage { !covered } else { covered };
    }
    !kept & low_bits(samples.into())
}

fn cull(ctx: &Context) -> Cull {
    let culled = ctx.enabled(Capability::CullFace).then_some(ctx.state.polygon.culled);
    let drops =
        |side| [culled, ctx.tracker.polygon_pass.skipped].iter().flatten().any(|faces| faces.sides().contains(&side));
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

fn blend(ctx: &Context, target: &Facts, index: usize) -> Blend {
    let (output, has) = (&ctx.state.color.outputs[index], |mask: u8| mask >> index & 1 != 0);
    let mut blend = Blend { write_mask: output.write_mask, ..Default::default() };
    let enabled = ctx.enabled_mask(Capability::Blend) as u8 & !target.unblended;
    if has(enabled) && output.advanced.is_none() && !ctx.enabled(Capability::ColorLogicOperation) {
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

fn render_state(ctx: &Context) -> RenderState {
    let target = framebuffer::facts(ctx);
    let mut state = RenderState {
        switches: switches(ctx, target),
        masked_samples: masked_samples(ctx, target.samples),
        cull: cull(ctx),
        polygon_mode: ctx.tracker.polygon_pass.mode,
        ..Default::default()
    };
    if ctx.tracker.primitive == Topology::Patches {
        state.patch_vertices = ctx.state.patch.vertices;
    }
    if target.samples > 1 && ctx.enabled(Capability::Multisample) && ctx.enabled(Capability::SampleShading) {
        state.sample_shading = (ctx.state.multisample.shaded_share * f32::from(u8::MAX)) as u8;
    }
    if state.switches.contains(Switches::DEPTH_TEST) {
        state.depth_compare = ctx.state.depth.compare;
    }
    if state.switches.contains(Switches::LOGIC_OPERATION) {
        state.logic_operation = ctx.state.color.logic_operation;
    }
    if state.switches.contains(Switches::STENCIL_TEST) {
        state.stencil = ctx.state.stencil.sides.map(|side| {
            let ([fail, depth_fail, pass], compare) = (side.operations, side.compare);
            let (compare_mask, write_mask) = (side.compare_mask as u8, side.write_mask as u8);
            StencilFace { compare, fail, depth_fail, pass, compare_mask, write_mask }
        });
    }
    if ctx.can(Ability::INDEPENDENT_BLEND) {
        crate::bits(target.colors.into()).for_each(|index| state.blend[index] = blend(ctx, target, index));
    } else {
        state.blend.fill(blend(ctx, target, target.colors.trailing_zeros() as usize % COLOR_ATTACHMENTS));
    }
    coverage::adjust_render_state(ctx, &mut state);
    if let Some(plan) = &ctx.draws.color_outputs {
        plan.adjust(&mut state);
        ctx.draws.piece.adjust(&mut state);
    }
    state
}

pub fn emit(ctx: &mut Context) -> Result {
    let state = render_state(ctx);
    let handle = ctx.tracker.render_states.find(&mut ctx.connection, &state, |connection, render_state| {
        connection.pipe.create_render_state(&calls::CreateRenderState { render_state, state });
    })?;
    tracker::bind_render_state(ctx, handle);
    Ok(())
}

pub fn emit_dynamic(ctx: &mut Context) -> Result {
    let finite = |value: f32| if value.is_nan() { 0.0 } else { value.clamp(f32::MIN, f32::MAX) };
    let dynamic = Dynamic {
        blend_color: ctx.state.color.blend_color.map(finite),
        depth_bias: ctx.state.polygon.offset.map(finite),
        line_width: coverage::line_widths(ctx)[1],
        stencil_reference: ctx.state.stencil.sides.map(|side| side.reference.clamp(0, 255) as u8),
        ..Default::default()
    };
    tracker::set_dynamic(ctx, dynamic);
    Ok(())
}
