//! Advanced blend equations: their names and errors. The fragment shader [does them](super::color_outputs).

pub use mgpipe_glsl::BlendEquation as Equation;

use super::enable::Capability;
use crate::prelude::*;
use crate::{framebuffer, program};

pub const FEATURE: Features = ext::KHR_blend_equation_advanced.or(ES_3_2);

gl_enum! {
    impl Equation ("unknown blend equation") {
        Multiply = MULTIPLY, Screen = SCREEN, Overlay = OVERLAY, Darken = DARKEN, Lighten = LIGHTEN,
        ColorDodge = COLORDODGE, ColorBurn = COLORBURN, HardLight = HARDLIGHT, SoftLight = SOFTLIGHT,
        Difference = DIFFERENCE, Exclusion = EXCLUSION,
        Hue = HSL_HUE, Saturation = HSL_SATURATION, Color = HSL_COLOR, Luminosity = HSL_LUMINOSITY,
    }
}

/// Fails if the program or the framebuffer cannot go with the blending.
pub fn check(ctx: &Context) -> Result {
    let framebuffer::Facts { colors, unblended, integer, widened, .. } = *framebuffer::facts(ctx);
    let blends_wide_floats = ctx.enabled_mask(Capability::Blend) as u8 & unblended & !integer & !widened != 0;
    require(!blends_wide_floats || ctx.has(DESKTOP), InvalidOperation("blending 32-bit floats needs EXT_float_blend"))?;
    let mut blended = crate::bits((ctx.enabled_mask(Capability::Blend) & u16::from(colors)).into());
    let Some(equation) = blended.find_map(|index| ctx.state.color.outputs[index].advanced) else { return Ok(()) };
    require(colors == 1, InvalidOperation("an advanced blend equation has one draw buffer"))?;
    let supported = program::interface(ctx).map_or(u16::MAX, |program| program.blend_support);
    require(supported >> equation as u8 & 1 != 0, InvalidOperation("the shader does not support the blend equation"))
}

/// Every draw makes its own copy, and so already sees those before it.
#[doc(alias = "glBlendBarrier")]
pub fn barrier(_: &mut Context) {}
