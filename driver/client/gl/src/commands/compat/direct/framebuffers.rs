//! The commands on a named framebuffer that `ARB_direct_state_access` has no counterpart of.

use super::select;
use crate::commands::framebuffer::direct::while_bound;
use crate::commands::framebuffer::{Target, attachment};
use crate::commands::get;
use crate::emit::prelude::*;

fn bound_for(ctx: &mut Context, name: u32, run: impl FnOnce(&mut Context) -> Result) -> Result {
    select::framebuffer(ctx, name, |ctx| while_bound(ctx, ctx.state.parse(name)?, run))
}

#[doc(alias = "glNamedFramebufferTexture1DEXT")]
pub fn texture_1d(ctx: &mut Context, name: u32, point: u32, image: u32, texture: u32, level: i32) -> Result {
    bound_for(ctx, name, |ctx| attachment::texture_1d(&mut ctx.state, Target::Both, point, image, texture, level))
}

#[doc(alias = "glNamedFramebufferTexture2DEXT")]
pub fn texture_2d(ctx: &mut Context, name: u32, point: u32, image: u32, texture: u32, level: i32) -> Result {
    bound_for(ctx, name, |ctx| attachment::texture_2d(&mut ctx.state, Target::Both, point, image, texture, level))
}

#[doc(alias = "glNamedFramebufferTexture3DEXT")]
pub fn texture_3d(ctx: &mut Context, name: u32, point: u32, image: u32, texture: u32, level: i32, z: i32) -> Result {
    bound_for(ctx, name, |ctx| attachment::texture_3d(&mut ctx.state, Target::Both, point, image, texture, level, z))
}

#[doc(alias = "glGetFramebufferParameterivEXT")]
pub fn get_buffer(ctx: &mut Context, name: u32, parameter: u32, answer: Answer) -> Result {
    bound_for(ctx, name, |ctx| match parameter {
        gl::DRAW_BUFFER | gl::READ_BUFFER | gl::DRAW_BUFFER0..=gl::DRAW_BUFFER15 => get::get(ctx, parameter, answer),
        _ => Err(InvalidEnum("unknown framebuffer parameter")),
    })
}
