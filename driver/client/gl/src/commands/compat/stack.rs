//! The attribute stacks.

use crate::commands::framebuffer::buffers;
use crate::commands::{self, texture, vertex};
use crate::emit::prelude::*;
use crate::state::buffer::{self, Target};
use crate::state::compat::lighting;
use crate::state::compat::stack::{Saved, SavedClient, Textures};
use crate::state::enable::Capability;

const DEPTH: usize = 16;

const CLIENT_TARGETS: [Target; 3] = [Target::PixelPack, Target::PixelUnpack, Target::Array];

state_table! {
    pub fn get_value(state) {
        ATTRIB_STACK_DEPTH => state.compat.stacks.server.len(),
        CLIENT_ATTRIB_STACK_DEPTH => state.compat.stacks.client.len(),
        MAX_ATTRIB_STACK_DEPTH | MAX_CLIENT_ATTRIB_STACK_DEPTH => DEPTH,
    }
}

pub fn save(state: &mut GlState, mask: u32) -> Saved {
    lighting::store_tracked_color(state);
    Saved::new(state, mask)
}

#[doc(alias = "glPushAttrib")]
pub fn push(state: &mut GlState, mask: u32) -> Result {
    require(state.compat.stacks.server.len() < DEPTH, StackOverflow("the attribute stack is full"))?;
    let saved = save(state, mask);
    state.compat.stacks.server.push(saved);
    Ok(())
}

fn restore_textures(ctx: &mut Context, saved: Textures) {
    ctx.state.textures.active = saved.active;
    for (index, mut unit) in saved.units.into_iter().enumerate() {
        for texture in unit.textures.iter_mut().filter(|texture| texture.is_deleted()) {
            let target = texture.borrow().target;
            *texture = ctx.state.textures.default_texture(target);
        }
        ctx.state.textures.units[index] = unit;
    }
    for (object, parameters, sampler) in saved.parameters {
        let mut texture = object.borrow_mut();
        if (texture.parameters, texture.sampler) != (parameters, sampler) {
            texture::parameter::restore(ctx, &mut texture, parameters, sampler);
        }
    }
}

/// The framebuffer now bound may be of another kind, for which the saved buffers are an error.
fn restore_buffers(state: &mut GlState, saved: &Saved) -> Result {
    if saved.has(gl::PIXEL_MODE_BIT) && state.framebuffers.read.borrow().read_buffer != saved.read_buffer {
        buffers::set_read_buffer(state, &state.framebuffers.read, saved.read_buffer)?;
    }
    if !saved.has(gl::COLOR_BUFFER_BIT) || state.framebuffers.draw.borrow().draw_buffers == saved.draw_buffers {
        return Ok(());
    }
    match saved.draw_buffers.iter().rposition(|&buffer| buffer != gl::NONE) {
        None | Some(0) => buffers::set_draw_buffer(state, &state.framebuffers.draw.clone(), saved.draw_buffers[0]),
        Some(last) => buffers::set_draw_buffers(state, &state.framebuffers.draw.clone(), &saved.draw_buffers[..=last]),
    }
}

#[doc(alias = "glPopAttrib")]
pub fn pop(ctx: &mut Context) -> Result {
    let saved = ctx.state.compat.stacks.server.pop().ok_or(StackUnderflow("no attributes were pushed"))?;
    restore(ctx, saved)
}

pub fn restore(ctx: &mut Context, mut saved: Saved) -> Result {
    lighting::store_tracked_color(&mut ctx.state);
    saved.restore(&mut ctx.state);
    if let Some(textures) = saved.textures.take() {
        restore_textures(ctx, textures);
    }
    ctx.state.dirty = Dirty::all();
    restore_buffers(&mut ctx.state, &saved)
}

#[doc(alias = "glPushClientAttrib")]
pub fn push_client(state: &mut GlState, mask: u32) -> Result {
    require(state.compat.stacks.client.len() < DEPTH, StackOverflow("the client attribute stack is full"))?;
    let saved = SavedClient {
        mask,
        stores: [state.pixels.pack, state.pixels.unpack],
        buffers: CLIENT_TARGETS.map(|target| buffer::binding(state, target)),
        client: state.compat.client.clone(),
        restart: (state.enabled(Capability::PrimitiveRestart), state.draws.restart_index),
        array: state.vertices.bound.clone(),
        arrays: state.vertices.bound.borrow().arrays().clone(),
    };
    state.compat.stacks.client.push(saved);
    Ok(())
}

#[doc(alias = "glPopClientAttrib")]
pub fn pop_client(state: &mut GlState) -> Result {
    let saved = state.compat.stacks.client.pop().ok_or(StackUnderflow("no client attributes were pushed"))?;
    let [pixels, vertices] = [gl::CLIENT_PIXEL_STORE_BIT, gl::CLIENT_VERTEX_ARRAY_BIT].map(|bit| saved.mask & bit != 0);
    for ((target, buffer), is_wanted) in CLIENT_TARGETS.into_iter().zip(saved.buffers).zip([pixels, pixels, vertices]) {
        if is_wanted {
            commands::buffer::set_binding(state, target, buffer.filter(|buffer| !buffer.is_deleted()));
        }
    }
    if pixels {
        [state.pixels.pack, state.pixels.unpack] = saved.stores;
    }
    if vertices && !saved.array.is_deleted() {
        (state.compat.client, state.vertices.bound) = (saved.client, saved.array);
        state.enables.set(Capability::PrimitiveRestart, saved.restart.0);
        state.draws.restart_index = saved.restart.1;
        vertex::change(state, |arrays| *arrays = saved.arrays);
    }
    Ok(())
}
