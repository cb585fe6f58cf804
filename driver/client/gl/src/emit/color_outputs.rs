//! Shares the operations on a fragment's colours between the device and the fragment shader.
//!
//! The shader does the advanced blend equations, and whatever the device lacks or would get wrong in a format that
//! stands in for another. It reads a draw buffer from a [copy](super::draw::target_copy).

use mgpipe_core::format::Numeric;
use mgpipe_core::state::{BlendEquation, BlendFactor, BlendOperation, LogicOperation};
use mgpipe_glsl::{ColorOperation, ColorOutputs, Encoding};

use crate::emit::prelude::*;
use crate::state::color_outputs::{Logic, Plan};
use crate::state::enable::Capability;
use crate::state::fragment::Color;
use crate::state::framebuffer::{self, Facts};
use crate::state::pixel::surface::Surface;
use crate::{api, emit};

/// What the state asks of the colours.
struct Wanted {
    logic: Option<LogicOperation>,
    /// A bit for each draw buffer.
    blended: u8,
    alpha_to_coverage: bool,
    alpha_to_one: bool,
    /// Whether blending reads a second colour that the device cannot take.
    needs_second_color: bool,
}

impl Wanted {
    #[inline]
    fn new(state: &GlState, target: &Facts) -> Self {
        let has_logic = state.enabled(Capability::ColorLogicOperation);
        let enabled = state.enabled_mask(Capability::Blend) as u8;
        let enabled = if target.is_front_and_back { (enabled & 1) * 0b11 } else { enabled };
        let uses_alpha = target.samples > 1 && target.integer & 1 == 0 && state.enabled(Capability::Multisample);
        let blended = if has_logic { 0 } else { enabled & target.colors & !target.integer };
        Self {
            logic: Some(state.color.logic_operation).filter(|&it| has_logic && it != LogicOperation::Copy),
            blended,
            needs_second_color: blended & 1 != 0
                && !state.can(Ability::DUAL_SOURCE_BLEND)
                && state.color.outputs[0].uses_second_color(),
            alpha_to_coverage: uses_alpha && state.enabled(Capability::AlphaToCoverage),
            alpha_to_one: uses_alpha && state.enabled(Capability::AlphaToOne),
        }
    }
}

pub fn emit(ctx: &mut Context) -> Result {
    if emit::blending::may_fail(&ctx.state) {
        ctx.state.dirty |= Dirty::CHECKS;
    }
    let target = framebuffer::facts(&ctx.state);
    let wanted = Wanted::new(&ctx.state, target);
    let is_plain = wanted.logic.is_none()
        && (target.widened | wanted.blended & target.unblended) == 0
        && (wanted.blended & 1 == 0 || ctx.state.color.outputs[0].advanced.is_none())
        && !(wanted.alpha_to_one || wanted.needs_second_color)
        && !target.is_front_and_back
        || ctx.state.enabled(Capability::RasterizerDiscard);
    if is_plain && ctx.state.draws.color_outputs.is_none() {
        return Ok(());
    }
    let plan = if is_plain { None } else { plan(ctx, &wanted)? };
    ctx.state.dirty.update(
        Dirty::PROGRAM | Dirty::RENDER_STATE | Dirty::CHECKS,
        &mut ctx.state.draws.color_outputs,
        plan,
    );
    Ok(())
}

#[cold]
fn plan(ctx: &mut Context, wanted: &Wanted) -> Result<Option<Plan>> {
    let (target, surfaces) = (*framebuffer::facts(&ctx.state), emit::framebuffer::draw_surfaces(ctx)?);
    let encodes_srgb = emit::framebuffer::encodes_srgb(&ctx.state);
    let takes_logic =
        |surface: &Surface| surface.format.numeric() != Numeric::Float && !surface.image(encodes_srgb).format.is_srgb();
    let uses_alpha = wanted.alpha_to_coverage || wanted.alpha_to_one;
    let all_take_logic = surfaces.iter().flatten().all(takes_logic);
    // A device may do it in a shader, which knows no signed fractions, and whose alpha would then set the coverage.
    let device_suffices = ctx.state.can(Ability::LOGIC_OPERATION) && target.widened | target.signed == 0 && !uses_alpha;
    let logic = match wanted.logic {
        None => Logic::Device,
        Some(LogicOperation::Keep) if all_take_logic => Logic::WriteMask,
        Some(_) if device_suffices => Logic::Device,
        Some(LogicOperation::Invert) if all_take_logic && target.float | target.unblended == 0 => Logic::Blender,
        Some(_) => Logic::Shader,
    };
    // A device may have one blend state for all buffers, so the shader blends all or none.
    let blends = wanted.needs_second_color
        || api::bits(wanted.blended.into()).any(|index| !device_blends(&ctx.state.color, &target, index));

    let buffers = std::array::from_fn(|index| {
        let surface = surfaces[index].as_ref()?;
        let output = &ctx.state.color.outputs[target.state_of(index)];
        let (is_blended, is_widened) = (wanted.blended >> index & 1 != 0, target.widened >> index & 1 != 0);
        let bits = if is_widened { surface.format.natural } else { surface.stored }.info().color_bits;
        let operation = match (logic, wanted.logic, output.advanced) {
            (Logic::Shader, Some(operation), _) if takes_logic(surface) => ColorOperation::Logic(operation, bits),
            (Logic::Blender, ..) => ColorOperation::Logic(LogicOperation::Set, bits),
            (.., Some(equation)) if is_blended => ColorOperation::Advanced(equation),
            _ if is_blended && blends => ColorOperation::Blend(output.equations),
            _ if is_widened && !surface.format.is_integer() => ColorOperation::Clamp,
            _ => return None,
        };
        Some((encoding(surface.format.numeric()), operation))
    });
    // The device would take alpha from what the shader has made of the colour.
    let combines = buffers.iter().flatten().any(|&(_, operation)| operation != ColorOperation::Clamp);
    // A device that does it in a shader may miss the second colour.
    let is_dual = wanted.blended & 1 != 0 && ctx.state.color.outputs[0].uses_second_color();
    let alpha_to_one = wanted.alpha_to_one && (combines || is_dual || !ctx.state.can(Ability::ALPHA_TO_ONE));
    let alpha_to_coverage = wanted.alpha_to_coverage && (combines || alpha_to_one);
    let shader = ColorOutputs {
        buffers,
        repeats_first: target.is_front_and_back,
        alpha_to_coverage,
        alpha_to_one,
        is_layered: target.layers > 0,
        samples: target.samples,
        has_sample_shading: ctx.state.can(Ability::SAMPLE_SHADING),
        is_coherent: ctx.state.enabled(Capability::CoherentBlending),
    };
    let has_share = buffers.iter().any(Option::is_some) || shader.repeats_first || alpha_to_one;
    Ok((has_share || logic != Logic::Device).then_some(Plan { shader, logic }))
}

fn encoding(numeric: Numeric) -> Encoding {
    match numeric {
        Numeric::Unorm | Numeric::Srgb => Encoding::Unorm,
        Numeric::Snorm => Encoding::Snorm,
        Numeric::Float => Encoding::Float,
        Numeric::Uint => Encoding::Uint,
        Numeric::Sint => Encoding::Sint,
    }
}

/// Whether the device's blender gives GL's result in a draw buffer.
fn device_blends(color: &Color, target: &Facts, index: usize) -> bool {
    let (output, has) = (&color.outputs[target.state_of(index)], |mask: u8| mask >> index & 1 != 0);
    // It clamps nothing in a float that stands in for a normalised format.
    let needs_clamping = has(target.widened) && (has(target.float) || !output.equations.iter().all(stays_in_range));
    let has_second_color_for_both = target.is_front_and_back && output.uses_second_color();
    !(has(target.unblended) || needs_clamping || has_second_color_for_both)
}

/// Whether a source and a target from 0 to 1 are sure to give a result from 0 to 1.
fn stays_in_range(equation: &BlendEquation) -> bool {
    use BlendFactor::*;
    match (equation.operation, equation.source.min(equation.target), equation.source.max(equation.target)) {
        (BlendOperation::Minimum | BlendOperation::Maximum, ..) => true,
        (BlendOperation::Add, Zero, other) => other < ConstantColor,
        (BlendOperation::Add, SourceAlpha, OneMinusSourceAlpha) => true,
        (BlendOperation::Add, TargetAlpha, OneMinusTargetAlpha) => true,
        _ => false,
    }
}
