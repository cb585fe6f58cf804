//! The advanced blend equations that a fragment shader declares support for, which glslang's tree does not record.

use super::preprocess::Unit;
use super::token::Token;
use crate::BlendEquation;

/// Each equation's qualifier, after `blend_support_`.
const QUALIFIERS: [&str; BlendEquation::COUNT] = [
    "multiply",
    "screen",
    "overlay",
    "darken",
    "lighten",
    "colordodge",
    "colorburn",
    "hardlight",
    "softlight",
    "difference",
    "exclusion",
    "hsl_hue",
    "hsl_saturation",
    "hsl_color",
    "hsl_luminosity",
];

/// The equations that a layout qualifier names.
fn named(token: &Token) -> Option<u16> {
    match token.text.strip_prefix("blend_support_")? {
        "all_equations" => Some((1 << QUALIFIERS.len()) - 1),
        name => QUALIFIERS.iter().position(|&qualifier| qualifier == name).map(|index| 1 << index),
    }
}

/// A bit for each [`BlendEquation`].
pub fn supported(units: &[Unit]) -> u16 {
    let statements = units.iter().flat_map(|unit| unit.tokens.split(|token| token.is(";") || token.is("}")));
    let layouts = statements.filter(|statement| statement.last().is_some_and(|last| last.is("out")));
    layouts.flatten().filter_map(named).fold(0, |all, some| all | some)
}
