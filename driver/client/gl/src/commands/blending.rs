//! TODO

use mgpipe_glsl::BlendEquation as Equation;

use crate::emit::prelude::*;

pub const FEATURE: Features = ext::KHR_blend_equation_advanced.or(ES_3_2);

gl_enum! {
    impl Equation ("unknown blend equation") {
        Multiply = MULTIPLY, Screen = SCREEN, Overlay = OVERLAY, Darken = DARKEN, Lighten = LIGHTEN,
        ColorDodge = COLORDODGE, ColorBurn = COLORBURN, HardLight = HARDLIGHT, SoftLight = SOFTLIGHT,
        Difference = DIFFERENCE, Exclusion = EXCLUSION,
        Hue = HSL_HUE, Saturation = HSL_SATURATION, Color = HSL_COLOR, Luminosity = HSL_LUMINOSITY,
    }
}

/// Every draw makes its own copy, and so already sees those before it.
#[doc(alias = "glBlendBarrier")]
pub fn barrier(_: &mut GlState) {}
