//! Renderbuffers: their names, their storage and its queries.

use crate::emit::framebuffer::attachment::set_renderbuffer_image;
use crate::emit::prelude::*;
use crate::state::framebuffer::attachment::Attachment;
use crate::state::framebuffer::detach;
use crate::state::framebuffer::renderbuffer::{Renderbuffer, named};
use crate::state::pixel::format::{InternalFormat, Part, max_samples};
use crate::state::pixel::surface::Image;

fn check_target(target: u32) -> Result {
    require(target == gl::RENDERBUFFER, InvalidEnum("unknown renderbuffer target"))
}

pub fn bound(state: &GlState, target: u32) -> Result<Object<Renderbuffer>> {
    check_target(target)?;
    state.framebuffers.renderbuffer.clone().ok_or(InvalidOperation("no renderbuffer is bound"))
}

#[doc(alias = "glGenRenderbuffers")]
pub fn generate(state: &mut GlState, names: &mut [u32]) {
    state.shared.framebuffers.renderbuffers.generate(names);
}

#[doc(alias = "glIsRenderbuffer")]
pub fn is_renderbuffer(state: &GlState, name: u32) -> bool {
    named(state, name).is_ok()
}

#[doc(alias = "glDeleteRenderbuffers")]
pub fn delete(state: &mut GlState, names: &[u32]) {
    for &name in names {
        let Some(renderbuffer) = state.shared.framebuffers.renderbuffers.remove(name) else { continue };
        state.framebuffers.renderbuffer.take_if(|bound| *bound == renderbuffer);
        let deleted = Attachment::Renderbuffer(renderbuffer);
        detach(state, |attachment| *attachment == deleted);
    }
}

#[doc(alias = "glBindRenderbuffer{,EXT}")]
pub fn bind(state: &mut GlState, target: u32, name: u32) -> Result {
    check_target(target)?;
    let renderbuffer =
        state.shared.framebuffers.renderbuffers.get_or_make(name, !state.has(CORE), Renderbuffer::default);
    require(name == 0 || renderbuffer.is_some(), InvalidOperation("the name is not from glGenRenderbuffers"))?;
    state.framebuffers.renderbuffer = renderbuffer;
    Ok(())
}

fn validate_storage(state: &GlState, samples: u32, requested: u32, size: [u32; 2]) -> Result<Image> {
    let name = if requested == gl::BGRA && state.has(ES) { gl::BGRA8_EXT } else { requested };
    let format = InternalFormat::of_attachments(state, name).ok_or(InvalidEnum("the format cannot be drawn to"))?;
    let fits = size.iter().all(|&side| side <= state.limits().texture_size);
    require(fits, InvalidValue("the size exceeds GL_MAX_RENDERBUFFER_SIZE"))?;
    if state.has(ES) {
        let may_multisample = !format.is_integer() || state.has(ES_3_1);
        require(samples == 0 || may_multisample, InvalidOperation("an integer format cannot be multisampled"))?;
    } else if !state.has(ext::ARB_internalformat_query) {
        require(samples <= max_samples(&state.capabilities).into(), InvalidValue("the count exceeds GL_MAX_SAMPLES"))?;
    }
    let mut image = Image::new([size[0], size[1], 1], requested, format);
    image.samples = if samples == 0 { 0 } else { format.samples(state, samples)? };
    Ok(image)
}

pub fn specify(
    ctx: &mut Context,
    renderbuffer: &Object<Renderbuffer>,
    samples: u32,
    requested: u32,
    size: [u32; 2],
) -> Result {
    let image = validate_storage(&ctx.state, samples, requested, size)?;
    set_renderbuffer_image(ctx, renderbuffer, image)
}

#[doc(alias = "glRenderbufferStorage")]
pub fn storage(ctx: &mut Context, target: u32, format: u32, width: u32, height: u32) -> Result {
    multisample_storage(ctx, target, 0, format, width, height)
}

#[doc(alias = "glRenderbufferStorageMultisample")]
pub fn multisample_storage(
    ctx: &mut Context,
    target: u32,
    samples: u32,
    format: u32,
    width: u32,
    height: u32,
) -> Result {
    specify(ctx, &bound(&ctx.state, target)?, samples, format, [width, height])
}

pub fn parameter(state: &GlState, renderbuffer: &Renderbuffer, name: u32) -> Result<u32> {
    let of = |value: &dyn Fn(&Image) -> u32| renderbuffer.image.as_ref().map_or(0, value);
    let bits = |part| of(&|image| image.format.bits(part).into());
    let first_format = if state.has(ES) { gl::RGBA4 } else { gl::RGBA };
    Ok(match name {
        gl::RENDERBUFFER_WIDTH => of(&|image| image.size[0]),
        gl::RENDERBUFFER_HEIGHT => of(&|image| image.size[1]),
        gl::RENDERBUFFER_INTERNAL_FORMAT => renderbuffer.image.as_ref().map_or(first_format, |image| image.requested),
        gl::RENDERBUFFER_SAMPLES if state.has(NOT_ES_2) => of(&|image| image.samples.into()),
        gl::RENDERBUFFER_RED_SIZE => bits(Part::Red),
        gl::RENDERBUFFER_GREEN_SIZE => bits(Part::Green),
        gl::RENDERBUFFER_BLUE_SIZE => bits(Part::Blue),
        gl::RENDERBUFFER_ALPHA_SIZE => bits(Part::Alpha),
        gl::RENDERBUFFER_DEPTH_SIZE => bits(Part::Depth),
        gl::RENDERBUFFER_STENCIL_SIZE => bits(Part::Stencil),
        _ => return Err(InvalidEnum("unknown renderbuffer parameter")),
    })
}

#[doc(alias = "glGetRenderbufferParameteriv")]
pub fn get_parameter(state: &GlState, target: u32, name: u32, answer: Answer) -> Result {
    parameter(state, &bound(state, target)?.borrow(), name).map(|value| answer.put(value))
}
