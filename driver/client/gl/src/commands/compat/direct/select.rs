//! Runs a command with another object bound, or another unit or matrix chosen. An unused name is given its object.

use std::mem::replace;

use crate::commands::compat::{assembly, immediate};
use crate::commands::{self, vertex};
use crate::emit::prelude::*;
use crate::state::buffer::storage::Buffer;
use crate::state::buffer::{Target, binding};
use crate::state::compat::generate::stale_after_binding;
use crate::state::compat::matrix::Mode;
use crate::state::framebuffer::object::Framebuffer;
use crate::state::framebuffer::renderbuffer::Renderbuffer;
use crate::state::texture::target::ImageTarget;
use crate::state::texture::unit_count;

/// Gives a selector this value for as long as the command runs.
fn with<V, T>(
    ctx: &mut Context,
    selector: fn(&mut GlState) -> &mut V,
    value: V,
    run: impl FnOnce(&mut Context) -> Result<T>,
) -> Result<T> {
    let kept = replace(selector(&mut ctx.state), value);
    let outcome = run(ctx);
    *selector(&mut ctx.state) = kept;
    outcome
}

pub fn unit<T>(ctx: &mut Context, unit: u32, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    let index = unit.wrapping_sub(gl::TEXTURE0) as usize;
    require(index < unit_count(&ctx.state), InvalidOperation("there is no such texture unit"))?;
    with(ctx, |state| &mut state.textures.active, index, run)
}

pub fn coordinate_set<T>(ctx: &mut Context, unit: u32, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    let index = immediate::coordinate_set(unit).or(Err(InvalidOperation("the unit has no texture coordinates")))?;
    with(ctx, |state| &mut state.compat.client.active_set, index, run)
}

/// `name` is a matrix mode, or a texture unit.
pub fn matrix<T>(ctx: &mut Context, name: u32, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    let (mode, unit) = match immediate::coordinate_set(name) {
        Ok(unit) => (Mode::Texture, unit),
        Err(_) => (ctx.state.parse(name)?, ctx.state.textures.active),
    };
    let in_mode = |ctx: &mut Context| with(ctx, |state| &mut state.compat.transform.mode, mode, run);
    with(ctx, |state| &mut state.textures.active, unit, in_mode)
}

pub fn texture<T>(ctx: &mut Context, name: u32, target: u32, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    let ImageTarget { target, is_proxy, .. } = ctx.state.parse(target)?;
    require(name == 0 || !is_proxy, InvalidOperation("a named texture is not a proxy"))?;
    let (unit, kept) = (ctx.state.textures.active, commands::texture::bound(&ctx.state, target));
    commands::texture::bind(&mut ctx.state, target, name)?;
    let outcome = run(ctx);
    if replace(&mut ctx.state.textures.units[unit].textures[target as usize], kept.clone()) != kept {
        ctx.state.dirty |= stale_after_binding(&ctx.state, unit);
    }
    outcome
}

pub fn program<T>(ctx: &mut Context, name: u32, target: u32, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    let target = ctx.state.parse(target)?;
    let program = assembly::named(&ctx.state, target, name)?;
    let kept = replace(&mut ctx.state.compat.assembly.bound[target as usize], program);
    let outcome = run(ctx);
    ctx.state.compat.assembly.bound[target as usize] = kept;
    outcome
}

pub fn buffer<T>(ctx: &mut Context, name: u32, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    ctx.state.shared.buffers.get_or_make(name, true, Buffer::default);
    run(ctx)
}

pub fn two_buffers<T>(
    ctx: &mut Context,
    first: u32,
    second: u32,
    run: impl FnOnce(&mut Context) -> Result<T>,
) -> Result<T> {
    buffer(ctx, first, |ctx| buffer(ctx, second, run))
}

pub fn renderbuffer<T>(ctx: &mut Context, name: u32, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    ctx.state.shared.framebuffers.renderbuffers.get_or_make(name, true, Renderbuffer::default);
    run(ctx)
}

pub fn framebuffer<T>(ctx: &mut Context, name: u32, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    ctx.state.framebuffers.names.get_or_make(name, true, Framebuffer::default);
    run(ctx)
}

pub fn array<T>(ctx: &mut Context, name: u32, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    require(name != 0, InvalidOperation("the name is not from glGenVertexArrays"))?;
    let kept = ctx.state.vertices.bound.clone();
    vertex::bind(&mut ctx.state, name)?;
    let outcome = run(ctx);
    ctx.state.dirty.update(Dirty::VERTICES, &mut ctx.state.vertices.bound, kept);
    outcome
}

pub fn array_and_buffer<T>(
    ctx: &mut Context,
    name: u32,
    buffer: u32,
    run: impl FnOnce(&mut Context) -> Result<T>,
) -> Result<T> {
    let kept = binding(&ctx.state, Target::Array);
    commands::buffer::bind(&mut ctx.state, Target::Array, buffer)?;
    let outcome = array(ctx, name, run);
    commands::buffer::set_binding(&mut ctx.state, Target::Array, kept);
    outcome
}

pub fn array_buffer_and_set<T>(
    ctx: &mut Context,
    name: u32,
    buffer: u32,
    unit: u32,
    run: impl FnOnce(&mut Context) -> Result<T>,
) -> Result<T> {
    array_and_buffer(ctx, name, buffer, |ctx| coordinate_set(ctx, unit, run))
}

/// With no buffer the offset is an address, which may have any sign.
pub fn check_offset(buffer: u32, offset: isize) -> Result {
    require(buffer == 0 || offset >= 0, InvalidValue("the offset is negative"))
}
