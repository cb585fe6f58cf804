//! The switches, queries and defaults of vertex arrays.

use super::select;
use crate::commands::compat::{arrays, immediate, stack};
use crate::commands::vertex::{self, pointer};
use crate::commands::{buffer, enable};
use crate::emit::prelude::*;
use crate::state::buffer::Target;
use crate::state::compat::COORDINATE_SETS;
use crate::state::vertex::Arrays;

const UNKNOWN: Error = InvalidEnum("unknown vertex array parameter");

/// The state that each set of texture coordinates has.
pub const OF_COORDINATES: [u32; 5] = [
    gl::TEXTURE_COORD_ARRAY,
    gl::TEXTURE_COORD_ARRAY_SIZE,
    gl::TEXTURE_COORD_ARRAY_TYPE,
    gl::TEXTURE_COORD_ARRAY_STRIDE,
    gl::TEXTURE_COORD_ARRAY_BUFFER_BINDING,
];

pub fn in_set<T>(ctx: &mut Context, index: usize, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
    require(index < COORDINATE_SETS, InvalidValue("the index exceeds GL_MAX_TEXTURE_COORDS"))?;
    select::coordinate_set(ctx, gl::TEXTURE0 + index as u32, run)
}

fn set_indexed(ctx: &mut Context, name: u32, index: usize, on: bool) -> Result {
    require(name == gl::TEXTURE_COORD_ARRAY, InvalidEnum("this array has no index"))?;
    in_set(ctx, index, |ctx| arrays::set_switch(&mut ctx.state, name, on))
}

#[doc(alias = "glEnableClientState{i,Indexed}EXT")]
pub fn enable_indexed(ctx: &mut Context, name: u32, index: usize) -> Result {
    set_indexed(ctx, name, index, true)
}

#[doc(alias = "glDisableClientState{i,Indexed}EXT")]
pub fn disable_indexed(ctx: &mut Context, name: u32, index: usize) -> Result {
    set_indexed(ctx, name, index, false)
}

#[doc(alias = "glGetPointer{i_,Indexed}vEXT")]
pub fn get_indexed_pointer(ctx: &mut Context, name: u32, index: usize, pointer: Out<usize>) -> Result {
    require(name == gl::TEXTURE_COORD_ARRAY_POINTER, InvalidEnum("this pointer has no index"))?;
    in_set(ctx, index, |ctx| arrays::address(&ctx.state, name).ok_or(UNKNOWN)).map(|address| pointer.set(address))
}

/// `name` is an array's, or a texture unit.
fn set_in(ctx: &mut Context, array: u32, name: u32, on: bool) -> Result {
    select::array(ctx, array, |ctx| match immediate::coordinate_set(name) {
        Ok(index) => set_indexed(ctx, gl::TEXTURE_COORD_ARRAY, index, on),
        Err(_) => arrays::set_switch(&mut ctx.state, name, on),
    })
}

#[doc(alias = "glEnableVertexArrayEXT")]
pub fn enable_in(ctx: &mut Context, array: u32, name: u32) -> Result {
    set_in(ctx, array, name, true)
}

#[doc(alias = "glDisableVertexArrayEXT")]
pub fn disable_in(ctx: &mut Context, array: u32, name: u32) -> Result {
    set_in(ctx, array, name, false)
}

/// A conventional array's state. Of a pointer, that is its low bits.
fn value(state: &GlState, name: u32) -> Result<Value> {
    let value = match name {
        gl::ARRAY_BUFFER_BINDING | gl::ELEMENT_ARRAY_BUFFER_BINDING => buffer::get_value(state, name),
        _ => arrays::get_value(state, name),
    };
    value.or_else(|| arrays::address(state, name).map(|address| Value::mask(address as u32))).ok_or(UNKNOWN)
}

#[doc(alias = "glGetVertexArrayIntegervEXT")]
pub fn get(ctx: &mut Context, array: u32, name: u32, answer: Answer) -> Result {
    select::array(ctx, array, |ctx| value(&ctx.state, name)).map(|value| answer.put(value))
}

#[doc(alias = "glGetVertexArrayIntegeri_vEXT")]
pub fn get_indexed(ctx: &mut Context, array: u32, index: usize, name: u32, answer: Answer) -> Result {
    let value = select::array(ctx, array, |ctx| match name {
        gl::VERTEX_ATTRIB_ARRAY_POINTER => {
            Ok(Value::mask(pointer::address(&ctx.state, pointer::generic(index)?) as u32))
        }
        _ if name == gl::TEXTURE_COORD_ARRAY_POINTER || OF_COORDINATES.contains(&name) => {
            in_set(ctx, index, |ctx| value(&ctx.state, name))
        }
        _ => pointer::array_state(&ctx.state, pointer::generic(index)?, name).ok_or(UNKNOWN),
    });
    value.map(|value| answer.put(value))
}

#[doc(alias = "glGetVertexArrayPointervEXT")]
pub fn get_pointer(ctx: &mut Context, array: u32, name: u32, pointer: Out<usize>) -> Result {
    select::array(ctx, array, |ctx| arrays::address(&ctx.state, name).ok_or(UNKNOWN))
        .map(|address| pointer.set(address))
}

#[doc(alias = "glGetVertexArrayPointeri_vEXT")]
pub fn get_indexed_pointer_of(ctx: &mut Context, array: u32, index: usize, name: u32, address: Out<usize>) -> Result {
    select::array(ctx, array, |ctx| match name {
        gl::VERTEX_ATTRIB_ARRAY_POINTER => pointer::get_pointer(&ctx.state, index, name, address),
        _ => get_indexed_pointer(ctx, name, index, address),
    })
}

#[doc(alias = "glClientAttribDefaultEXT")]
pub fn reset(state: &mut GlState, mask: u32) -> Result {
    if mask & gl::CLIENT_PIXEL_STORE_BIT != 0 {
        (state.pixels.pack, state.pixels.unpack) = Default::default();
        [Target::PixelPack, Target::PixelUnpack]
            .into_iter()
            .for_each(|target| buffer::set_binding(state, target, None));
    }
    if mask & gl::CLIENT_VERTEX_ARRAY_BIT != 0 {
        [Target::Array, Target::ElementArray].into_iter().for_each(|target| buffer::set_binding(state, target, None));
        vertex::change(state, |arrays| *arrays = Arrays::default());
        (state.compat.client, state.draws.restart_index) = Default::default();
        enable::set(state, gl::PRIMITIVE_RESTART, false)?;
    }
    Ok(())
}

#[doc(alias = "glPushClientAttribDefaultEXT")]
pub fn push_and_reset(state: &mut GlState, mask: u32) -> Result {
    stack::push_client(state, mask)?;
    reset(state, mask)
}
