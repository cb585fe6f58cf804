//! Renderbuffers.

use mgpipe_core::resource::Target;

use super::{Attachment, detach, images_changed};
use crate::pixel::format::Part;
use crate::pixel::{Image, InternalFormat, Storage, Surface};
use crate::prelude::*;

#[derive(Default)]
pub struct Renderbuffer {
    /// None until it is given storage.
    pub image: Option<Image>,
}

pub fn named(ctx: &Context, name: u32) -> Result<Object<Renderbuffer>> {
    ctx.shared.framebuffers.renderbuffers.get(name).ok_or(InvalidOperation("no renderbuffer has this name"))
}

fn check_target(target: u32) -> Result {
    require(target == gl::RENDERBUFFER, InvalidEnum("unknown renderbuffer target"))
}

pub fn bound(ctx: &Context, target: u32) -> Result<Object<Renderbuffer>> {
    check_target(target)?;
    ctx.framebuffers.renderbuffer.clone().ok_or(InvalidOperation("no renderbuffer is bound"))
}

/// The most samples that all of these formats may have.
pub fn most_samples(ctx: &Context, formats: &[u32]) -> u8 {
    let most = |&name: &u32| InternalFormat::named(name).and_then(|format| format.sample_counts(ctx).next());
    formats.iter().map(|name| most(name).unwrap_or(0)).min().unwrap_or(0)
}

/// `GL_MAX_SAMPLES`.
pub fn max_samples(ctx: &Context) -> u8 {
    most_samples(ctx, &[gl::RGBA8, gl::DEPTH24_STENCIL8])
}

#[doc(alias = "glGenRenderbuffers")]
pub fn generate(ctx: &mut Context, names: &mut [u32]) {
    ctx.shared.framebuffers.renderbuffers.generate(names);
}

#[doc(alias = "glIsRenderbuffer")]
pub fn is_renderbuffer(ctx: &mut Context, name: u32) -> bool {
    named(ctx, name).is_ok()
}

#[doc(alias = "glDeleteRenderbuffers")]
pub fn delete(ctx: &mut Context, names: &[u32]) {
    for &name in names {
        let Some(renderbuffer) = ctx.shared.framebuffers.renderbuffers.remove(name) else { continue };
        ctx.framebuffers.renderbuffer.take_if(|bound| *bound == renderbuffer);
        let deleted = Attachment::Renderbuffer(renderbuffer);
        detach(ctx, |attachment| *attachment == deleted);
    }
}

#[doc(alias = "glBindRenderbuffer{,EXT}")]
pub fn bind(ctx: &mut Context, target: u32, name: u32) -> Result {
    check_target(target)?;
    let renderbuffer = ctx.shared.framebuffers.renderbuffers.get_or_make(name, !ctx.has(CORE), Renderbuffer::default);
    require(name == 0 || renderbuffer.is_some(), InvalidOperation("the name is not from glGenRenderbuffers"))?;
    ctx.framebuffers.renderbuffer = renderbuffer;
    Ok(())
}

pub(super) fn specify(
    ctx: &mut Context,
    renderbuffer: &Object<Renderbuffer>,
    samples: u32,
    requested: u32,
    size: [u32; 2],
) -> Result {
    let name = if requested == gl::BGRA && ctx.has(ES) { gl::BGRA8_EXT } else { requested };
    let format = InternalFormat::of_attachments(ctx, name).ok_or(InvalidEnum("the format cannot be drawn to"))?;
    let fits = size.iter().all(|&side| side <= ctx.limits().texture_size);
    require(fits, InvalidValue("the size exceeds GL_MAX_RENDERBUFFER_SIZE"))?;
    if ctx.has(ES) {
        let may_multisample = !format.is_integer() || ctx.has(ES_3_1);
        require(samples == 0 || may_multisample, InvalidOperation("an integer format cannot be multisampled"))?;
    } else if !ctx.has(ext::ARB_internalformat_query) {
        require(samples <= max_samples(ctx).into(), InvalidValue("the count exceeds GL_MAX_SAMPLES"))?;
    }
    let mut image = Image::new([size[0], size[1], 1], requested, format);
    image.samples = if samples == 0 { 0 } else { format.samples(ctx, samples)? };
    if !size.contains(&0) {
        let storage = Storage::plane(ctx, format.storage(ctx, Target::Plane), size, image.samples.max(1))?;
        image.surface = Some(Surface::new(storage, 0, 0, format));
    }
    renderbuffer.borrow_mut().image = Some(image);
    images_changed(ctx);
    Ok(())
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
    specify(ctx, &bound(ctx, target)?, samples, format, [width, height])
}

pub(super) fn parameter(ctx: &Context, renderbuffer: &Renderbuffer, name: u32) -> Result<u32> {
    let of = |value: &dyn Fn(&Image) -> u32| renderbuffer.image.as_ref().map_or(0, value);
    let bits = |part| of(&|image| image.format.bits(part).into());
    let first_format = if ctx.has(ES) { gl::RGBA4 } else { gl::RGBA };
    Ok(match name {
        gl::RENDERBUFFER_WIDTH => of(&|image| image.size[0]),
        gl::RENDERBUFFER_HEIGHT => of(&|image| image.size[1]),
        gl::RENDERBUFFER_INTERNAL_FORMAT => renderbuffer.image.as_ref().map_or(first_format, |image| image.requested),
        gl::RENDERBUFFER_SAMPLES if ctx.has(NOT_ES_2) => of(&|image| image.samples.into()),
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
pub fn get_parameter(ctx: &mut Context, target: u32, name: u32, answer: Answer) -> Result {
    parameter(ctx, &bound(ctx, target)?.borrow(), name).map(|value| answer.put(value))
}
