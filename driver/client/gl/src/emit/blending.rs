//! The check at a draw that the program and the framebuffer suit the blending.

use crate::api::bits;
use crate::state::enable::Capability;
use crate::state::prelude::*;
use crate::state::{framebuffer, program};

/// Whether [`check`] could fail, for any program.
#[inline]
pub fn may_fail(state: &GlState) -> bool {
    let (target, enabled) = (framebuffer::facts(state), state.enabled_mask(Capability::Blend) as u8);
    enabled != 0 && (target.colors > 1 || target.unblended != 0 || state.color.outputs[0].advanced.is_some())
}

/// Fails if the program or the framebuffer cannot go with the blending.
pub fn check(state: &GlState) -> Result {
    if !may_fail(state) {
        return Ok(());
    }
    let framebuffer::Facts { colors, unblended, integer, widened, is_front_and_back, .. } = *framebuffer::facts(state);
    let blended = || bits((state.enabled_mask(Capability::Blend) & u16::from(colors)).into());
    require(
        colors <= 1 || is_front_and_back || !blended().any(|index| state.color.outputs[index].uses_second_color()),
        InvalidOperation("dual-source blending has one draw buffer"),
    )?;
    let blends_wide_floats = state.enabled_mask(Capability::Blend) as u8 & unblended & !integer & !widened != 0;
    require(
        !blends_wide_floats || state.has(DESKTOP),
        InvalidOperation("blending 32-bit floats needs EXT_float_blend"),
    )?;
    let Some(equation) = blended().find_map(|index| state.color.outputs[index].advanced) else { return Ok(()) };
    let has_one_buffer = colors == 1 && state.framebuffers.draw.borrow().outputs[1..].iter().all(Option::is_none);
    require(has_one_buffer, InvalidOperation("an advanced blend equation has one draw buffer"))?;
    let supported = program::interface(state).map_or(u16::MAX, |program| program.blend_support);
    require(supported >> equation as u8 & 1 != 0, InvalidOperation("the shader does not support the blend equation"))
}
