//! The check at a draw that the program and the framebuffer suit the blending.

use crate::api::bits;
use crate::state::enable::Capability;
use crate::state::prelude::*;
use crate::state::{framebuffer, program};

/// Fails if the program or the framebuffer cannot go with the blending.
pub fn check(state: &GlState) -> Result {
    let framebuffer::Facts { colors, unblended, integer, widened, .. } = *framebuffer::facts(state);
    let blends_wide_floats = state.enabled_mask(Capability::Blend) as u8 & unblended & !integer & !widened != 0;
    require(
        !blends_wide_floats || state.has(DESKTOP),
        InvalidOperation("blending 32-bit floats needs EXT_float_blend"),
    )?;
    let mut blended = bits((state.enabled_mask(Capability::Blend) & u16::from(colors)).into());
    let Some(equation) = blended.find_map(|index| state.color.outputs[index].advanced) else { return Ok(()) };
    require(colors == 1, InvalidOperation("an advanced blend equation has one draw buffer"))?;
    let supported = program::interface(state).map_or(u16::MAX, |program| program.blend_support);
    require(supported >> equation as u8 & 1 != 0, InvalidOperation("the shader does not support the blend equation"))
}
