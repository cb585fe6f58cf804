//! `glFramebufferParameteri` and its query: what a framebuffer with no attachments is like.

use super::direct::while_bound;
use super::{Target, bound};
use crate::commands::get;
use crate::emit::prelude::*;
use crate::state::framebuffer::object::Framebuffer;
use crate::state::pixel::format::max_samples;

/// The place of a parameter among [`Framebuffer::when_empty`], and its greatest value.
fn parameter_named(state: &GlState, framebuffer: &Framebuffer, name: u32) -> Result<(usize, u32)> {
    let index = name.wrapping_sub(gl::FRAMEBUFFER_DEFAULT_WIDTH) as usize;
    let limits = state.limits();
    let greatest = [
        limits.texture_size,
        limits.texture_size,
        limits.array_layers,
        max_samples(&state.capabilities).into(),
        u32::MAX,
    ];
    let greatest = *greatest.get(index).ok_or(InvalidEnum("unknown framebuffer parameter"))?;
    require(!framebuffer.is_default, InvalidOperation("the default framebuffer has no such parameter"))?;
    Ok((index, greatest))
}

#[doc(alias = "glNamedFramebufferParameteri")]
pub fn set_parameter_of(state: &mut GlState, object: Object<Framebuffer>, name: u32, value: u32) -> Result {
    let (index, greatest) = parameter_named(state, &object.borrow(), name)?;
    require(value <= greatest, InvalidValue("the value exceeds the framebuffer's limit"))?;
    let value = if name == gl::FRAMEBUFFER_DEFAULT_FIXED_SAMPLE_LOCATIONS { value.min(1) } else { value };
    state.dirty.update(Dirty::FRAMEBUFFER, &mut object.borrow_mut().when_empty[index], value);
    Ok(())
}

#[doc(alias = "glFramebufferParameteri")]
pub fn set_parameter(state: &mut GlState, target: Target, name: u32, value: u32) -> Result {
    set_parameter_of(state, bound(state, target), name, value)
}

#[doc(alias = "glGetNamedFramebufferParameteriv")]
pub fn get_parameter_of(ctx: &mut Context, object: Object<Framebuffer>, name: u32, answer: Answer) -> Result {
    use gl::{
        DOUBLEBUFFER, IMPLEMENTATION_COLOR_READ_FORMAT, IMPLEMENTATION_COLOR_READ_TYPE, SAMPLE_BUFFERS, SAMPLES, STEREO,
    };
    if matches!(
        name,
        DOUBLEBUFFER
            | STEREO
            | SAMPLES
            | SAMPLE_BUFFERS
            | IMPLEMENTATION_COLOR_READ_FORMAT
            | IMPLEMENTATION_COLOR_READ_TYPE
    ) && ctx.state.has(DESKTOP)
    {
        return while_bound(ctx, object, |ctx| get::get(ctx, name, answer));
    }
    parameter_named(&ctx.state, &object.borrow(), name).map(|(index, _)| answer.put(object.borrow().when_empty[index]))
}

#[doc(alias = "glGetFramebufferParameteriv")]
pub fn get_parameter(ctx: &mut Context, target: Target, name: u32, answer: Answer) -> Result {
    get_parameter_of(ctx, bound(&ctx.state, target), name, answer)
}
