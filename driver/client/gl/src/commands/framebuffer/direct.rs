//! Direct state access: the commands that name a framebuffer or a renderbuffer instead of using a binding.

use super::attachment::{attach, of_layer, of_level, of_renderbuffer};
use super::blit::{Scaling, between};
use super::invalidate::EVERYWHERE;
use super::{Target, buffers, clear, invalidate, query, renderbuffer};
use crate::emit::prelude::*;
use crate::state::framebuffer::object::Framebuffer;
use crate::state::framebuffer::renderbuffer::Renderbuffer;

fn for_reading(state: &GlState, framebuffer: Object<Framebuffer>) -> Object<Framebuffer> {
    if framebuffer.name() == 0 { state.framebuffers.defaults[1].clone() } else { framebuffer }
}

/// Runs a command with `framebuffer` bound, for drawing and for reading.
pub fn while_bound<T>(
    ctx: &mut Context,
    framebuffer: Object<Framebuffer>,
    command: impl FnOnce(&mut Context) -> T,
) -> T {
    let reading = for_reading(&ctx.state, framebuffer.clone());
    let (draw, read) =
        (ctx.state.framebuffers.draw.clone(), std::mem::replace(&mut ctx.state.framebuffers.read, reading));
    ctx.state.dirty.update(Dirty::FRAMEBUFFER, &mut ctx.state.framebuffers.draw, framebuffer);
    let outcome = command(ctx);
    ctx.state.dirty.update(Dirty::FRAMEBUFFER, &mut ctx.state.framebuffers.draw, draw);
    ctx.state.framebuffers.read = read;
    outcome
}

#[doc(alias = "glCreateFramebuffers")]
pub fn create(state: &mut GlState, names: &mut [u32]) {
    names.fill_with(|| state.framebuffers.names.create(Framebuffer::default()).name());
}

#[doc(alias = "glCreateRenderbuffers")]
pub fn create_renderbuffers(state: &mut GlState, names: &mut [u32]) {
    names.fill_with(|| state.shared.framebuffers.renderbuffers.create(Renderbuffer::default()).name());
}

#[doc(alias = "glNamedRenderbufferStorage")]
pub fn storage(ctx: &mut Context, object: Object<Renderbuffer>, format: u32, width: u32, height: u32) -> Result {
    renderbuffer::specify(ctx, &object, 0, format, [width, height])
}

#[doc(alias = "glNamedRenderbufferStorageMultisample")]
pub fn multisample_storage(
    ctx: &mut Context,
    object: Object<Renderbuffer>,
    samples: u32,
    format: u32,
    width: u32,
    height: u32,
) -> Result {
    renderbuffer::specify(ctx, &object, samples, format, [width, height])
}

#[doc(alias = "glGetNamedRenderbufferParameteriv")]
pub fn get_renderbuffer_parameter(state: &GlState, object: Object<Renderbuffer>, name: u32, answer: Answer) -> Result {
    renderbuffer::parameter(state, &object.borrow(), name).map(|value| answer.put(value))
}

#[doc(alias = "glNamedFramebufferRenderbuffer")]
pub fn attach_renderbuffer(
    state: &mut GlState,
    object: Object<Framebuffer>,
    point: u32,
    kind: u32,
    name: u32,
) -> Result {
    attach(state, &object, point, of_renderbuffer(state, kind, name)?)
}

#[doc(alias = "glNamedFramebufferTexture")]
pub fn attach_level(state: &mut GlState, object: Object<Framebuffer>, point: u32, name: u32, level: i32) -> Result {
    attach(state, &object, point, of_level(state, name, level)?)
}

#[doc(alias = "glNamedFramebufferTextureLayer")]
pub fn attach_layer(
    state: &mut GlState,
    object: Object<Framebuffer>,
    point: u32,
    name: u32,
    level: i32,
    layer: i32,
) -> Result {
    attach(state, &object, point, of_layer(state, name, level, layer)?)
}

#[doc(alias = "glGetNamedFramebufferAttachmentParameteriv")]
pub fn get_attachment_parameter(
    state: &GlState,
    object: Object<Framebuffer>,
    point: u32,
    name: u32,
    answer: Answer,
) -> Result {
    query::attachment_parameter(state, &object.borrow(), point, name).map(|value| answer.put(value))
}

#[doc(alias = "glCheckNamedFramebufferStatus")]
pub fn check_status(ctx: &mut Context, object: Object<Framebuffer>, target: Target) -> u32 {
    while_bound(ctx, object, |ctx| super::check_status(&ctx.state, target))
}

#[doc(alias = "glNamedFramebufferDrawBuffer")]
pub fn draw_buffer(ctx: &mut Context, object: Object<Framebuffer>, name: u32) -> Result {
    buffers::choose(ctx, object, |state, object| buffers::set_draw_buffer(state, object, name))
}

#[doc(alias = "glNamedFramebufferDrawBuffers")]
pub fn draw_buffers(ctx: &mut Context, object: Object<Framebuffer>, count: usize, names: In<u32>) -> Result {
    buffers::choose(ctx, object, |state, object| buffers::set_draw_buffers(state, object, &names.elements(count)?))
}

#[doc(alias = "glNamedFramebufferReadBuffer")]
pub fn read_buffer(ctx: &mut Context, object: Object<Framebuffer>, name: u32) -> Result {
    buffers::choose(ctx, for_reading(&ctx.state, object), |state, object| buffers::set_read_buffer(state, object, name))
}

#[doc(alias = "glInvalidateNamedFramebufferData")]
pub fn invalidate(ctx: &mut Context, object: Object<Framebuffer>, count: usize, names: In<u32>) -> Result {
    invalidate::discard(ctx, &object, &names.elements(count)?, EVERYWHERE)
}

#[doc(alias = "glInvalidateNamedFramebufferSubData")]
pub fn invalidate_part(
    ctx: &mut Context,
    object: Object<Framebuffer>,
    count: usize,
    names: In<u32>,
    x: i32,
    y: i32,
    width: u32,
    height: u32,
) -> Result {
    invalidate::discard(ctx, &object, &names.elements(count)?, [x.into(), y.into(), width.into(), height.into()])
}

#[doc(alias = "glClearNamedFramebuffer{f,i,ui}v")]
pub fn clear_buffer(ctx: &mut Context, object: Object<Framebuffer>, buffer: u32, index: i32, value: Params) -> Result {
    while_bound(ctx, object, |ctx| clear::clear_buffer(ctx, buffer, index, value))
}

#[doc(alias = "glClearNamedFramebufferfi")]
pub fn clear_depth_stencil(
    ctx: &mut Context,
    object: Object<Framebuffer>,
    buffer: u32,
    index: i32,
    depth: f32,
    stencil: i32,
) -> Result {
    while_bound(ctx, object, |ctx| clear::clear_depth_stencil(ctx, buffer, index, depth, stencil))
}

#[doc(alias = "glBlitNamedFramebuffer")]
pub fn blit(
    ctx: &mut Context,
    read: Object<Framebuffer>,
    draw: Object<Framebuffer>,
    x0: i32,
    y0: i32,
    x1: i32,
    y1: i32,
    to_x0: i32,
    to_y0: i32,
    to_x1: i32,
    to_y1: i32,
    mask: u32,
    scaling: Scaling,
) -> Result {
    between(
        ctx,
        [&for_reading(&ctx.state, read), &draw],
        [[x0, y0, x1, y1], [to_x0, to_y0, to_x1, to_y1]],
        mask,
        scaling,
    )
}
